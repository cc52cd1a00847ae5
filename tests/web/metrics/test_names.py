"""promtool accepts the metrics, and the alerts, the History dashboard and the reference name only what exists."""

import re
from collections import defaultdict

import pytest

from kueue_board.diagnosis.reasons.codes import Reason
from kueue_board.model import kinds
from kueue_board.model.view import STATES
from scripts import metrics_reference
from tests.support import tools
from tests.support.scenes import Scene
from tests.web.metrics.queries import alert_queries, panel_queries, variable_queries
from tests.web.metrics.scrapes import Replica, Scrape

QUERIES = [*alert_queries(), *panel_queries(), *variable_queries()]
FROM_PROMETHEUS = {"cluster", "instance", "job", "exported_namespace"}
VALUES = {"reason": set(Reason), "state": set(STATES), "source": {kind.source for kind in kinds.ALL}}


@pytest.fixture(scope="module")
def text():
    replica = Replica(Scene.of("zoo-v0.19.2"))
    replica.get("/healthz")
    return replica.scrape().text


def unknown_names(text, queries=QUERIES):
    """What the queries name and the scrape lacks."""
    labels_of = defaultdict(set)
    for sample in Scrape(text).samples:
        labels_of[sample.name].update(sample.labels)
    unknown = set()
    for _, expr, shown in queries:
        selectors = re.findall(r"(kueue_\w+)(?:{(.*?)})?", expr)
        for metric, matchers in selectors:
            unknown |= {metric} - labels_of.keys()
            for label, value in re.findall(r'(\w+)\s*[=!]~?=?\s*"(.*?)"', matchers):
                unknown |= {label} - labels_of.get(metric, set()) - FROM_PROMETHEUS
                if label in VALUES and "$" not in value:
                    unknown |= set(value.split("|")) - VALUES[label]
        grouped = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on|without|ignoring)\s*\((.*?)\)", expr)))
        unknown |= {*grouped, *shown}.difference(FROM_PROMETHEUS, *(labels_of.get(name, ()) for name, _ in selectors))
    return unknown


def test_promtool_accepts_a_scrape(text):
    done = tools.run("promtool", "check", "metrics", stdin=text, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [("watch_restarts_total", "watch_restarts", '"_total" suffix'), ("wait_seconds", "wait_minutes", "base unit")],
)
def test_promtool_refuses_a_badly_renamed_metric(text, old, new, complaint):
    done = tools.run("promtool", "check", "metrics", stdin=text.replace(old, new), check=False)
    assert done.returncode != 0
    assert complaint in done.stdout + done.stderr


def test_queries_name_only_what_exists(text):
    assert alert_queries() and panel_queries() and variable_queries()
    assert unknown_names(text) == set()


@pytest.mark.parametrize("metric", sorted({name for each in QUERIES for name in re.findall(r"kueue_\w+", each.expr)}))
def test_a_renamed_metric_is_noticed(text, metric):
    assert metric in unknown_names(re.sub(rf"\b{metric}\b", f"{metric}_renamed", text))


@pytest.mark.parametrize("label", ["cluster_queue", "namespace", "local_queue", "reason", "flavor", "le", "state"])
def test_a_renamed_label_is_noticed(text, label):
    assert label in unknown_names(re.sub(rf'\b{label}="', 'renamed="', text))


def test_a_reason_that_does_not_exist_is_noticed(text):
    query = ("", 'kueue_board_pending_workloads{reason=~"Gated|Gone"}', [])
    assert unknown_names(text, [query]) == {"Gone"}


def test_the_reference_is_current_and_lists_what_is_served(text):
    page = metrics_reference.TARGET.read_text()
    assert page == metrics_reference.page(), "run: python -m scripts.metrics_reference"
    served = set(re.findall(r"^# TYPE (kueue_board_\w+)", text, re.MULTILINE))
    assert set(re.findall(r"^\| `(kueue_board_\w+)`", page, re.MULTILINE)) == served
