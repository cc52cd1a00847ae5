"""The History dashboard's queries under promtool, with replicas that disagree."""

import re

import pytest
import yaml

from tests.support import tools
from tests.web.metrics.queries import panel_queries, variables

BEFORE = {'pending_workloads{reason="WaitingForQuota",': 1, 'pending_oldest_wait_seconds{cluster_queue="gpus",': 900}
AFTER = {'pending_workloads{reason="WaitingForChecks",': 1, 'pending_oldest_wait_seconds{cluster_queue="gpus",': 30}


def check_panels(folder, series, expected, namespace=".*"):
    exprs = {
        query.owner: re.sub(r"\$[a-z]\w*", ".*", query.expr.replace("$namespace", namespace))
        for query in panel_queries()
    }
    checks = [{"expr": exprs[title], "eval_time": "0m", "exp_samples": each} for title, each in expected.items()]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (folder / "test.yaml").write_text(yaml.safe_dump({"tests": [test]}))
    tools.run("promtool", "test", "rules", folder / "test.yaml")


def replica(name, figures, stale, cluster="east"):
    return [
        {"series": f'kueue_board_{start}instance="{name}",cluster="{cluster}"}}', "values": str(value)}
        for start, value in {**figures, "stale{": stale}.items()
    ]


@pytest.mark.parametrize(
    ("series", "reasons", "longest"),
    [
        (replica("a", BEFORE, 1) + replica("b", AFTER, 0), ["WaitingForChecks"], 30),
        (replica("a", BEFORE, 1) + replica("b", BEFORE, 1), ["WaitingForQuota"], 900),
        (replica("a", BEFORE, 1) + replica("b", AFTER, 0, "west"), ["WaitingForChecks", "WaitingForQuota"], 900),
    ],
    ids=["one-stale", "both-stale", "another-cluster"],
)
def test_a_stale_replica_counts_only_where_none_is_current(series, reasons, longest, tmp_path):
    expected = {
        "Pending Workloads by reason": [{"labels": f'{{reason="{each}"}}', "value": 1} for each in reasons],
        "Longest wait by ClusterQueue": [{"labels": '{cluster_queue="gpus"}', "value": longest}],
    }
    check_panels(tmp_path, series, expected)


@pytest.mark.parametrize("label", ["namespace", 'namespace="kueue-board",exported_namespace'])
@pytest.mark.parametrize(
    ("chosen", "shown"), [(".*", {"speech": 2, "vision": 3}), ("vision", {"vision": 3}), ("kueue-board", {})]
)
def test_namespaces_stay_apart_whether_or_not_prometheus_honors_our_label(label, chosen, shown, tmp_path):
    figures = {
        f'pending_workloads{{{label}="{namespace}",local_queue="main",reason="Gated",': count
        for namespace, count in {"speech": 2, "vision": 3}.items()
    }
    total = [{"labels": '{reason="Gated"}', "value": sum(shown.values())}] if shown else []
    by_namespace = [{"labels": f'{{namespace="{name}"}}', "value": count} for name, count in shown.items()]
    expected = {"Pending Workloads by reason": total, "Pending by namespace": by_namespace}
    check_panels(tmp_path, replica("a", figures, 0), expected, chosen)
    pattern = variables()["namespace"]["regex"].strip("/")
    assert [re.search(pattern, series)[1] for series in figures] == ["speech", "vision"]
