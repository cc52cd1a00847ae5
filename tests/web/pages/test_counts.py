"""Every count opens exactly the rows that it counts."""

import json
import re
from urllib.parse import urlsplit

import pytest

from tests.support import recordings
from tests.web.pages.reading import page

COUNT = re.compile(r"(?:Pending |Can never start |Admitted |Admitted, not running )?([\d,]+)(?: [a-z ]+)?")
TABLES = ("cluster-queues", "local-queues", "cohorts", "namespaces", "worker-clusters", "summary")
SUMMARIES = (
    *(f"group_by={name}" for name in ("reason", "namespace,stage", "flavors", "priority,job_kind", "cohort", "user")),
    "group_by=reason&status=pending,admitted&pods=1",
    "group_by=cluster_queue&search=er",
)
CASES = recordings.FOLDER.parent / "cases"


def rows_at(service, target):
    path = target.removeprefix(".")
    text = page(service, f"{path}{'&' if '?' in path else '?'}limit=1").text
    return int(re.search(r"([\d,]+) rows?\b", text.partition(" Filter ")[2])[1].replace(",", ""))


def walk(service):
    """Follows each count, and gives the pages that they led to."""
    paths = ["/", *(f"/{table}?columns=*&limit=12" for table in TABLES)]
    paths += [f"/summary?{query}&columns=*&limit=8" for query in SUMMARIES]
    paths += [f"/cohort?name={row['name']}" for row in service.rows("cohorts")]
    counts = set()
    for html in (page(service, path) for path in paths):
        found = ((COUNT.fullmatch(" ".join(text.split())), target) for target, text in html.links)
        counts |= {
            (int(count[1].replace(",", "")), target) for count, target in found if count and "from=" not in target
        }
        totals = re.findall(r"\d+ of (\d+) See all", html.text)
        counts |= {*zip(map(int, totals), (target for target, text in html.links if text == "See all"), strict=True)}
    assert [(count, target, rows) for count, target in counts if (rows := rows_at(service, target)) != count] == []
    return {urlsplit(target).path.removeprefix("./") for _, target in counts}


@pytest.mark.parametrize("name", ["zoo-v0.11.4", "edges-v0.19.2", "gpus-v0.19.2", "fleet-v0.19.2/manager"])
def test_in_a_recording(recorded_service, name):
    opened = walk(recorded_service(name))
    assert opened >= {"workloads", "pending-workloads", "admitted-workloads", "local-queues"}


def test_where_one_job_has_several_workloads(serve):
    case = CASES / "concurrent-variants-running"
    service = serve(
        "--from-file", case / "objects.yaml", "--now", json.loads((case / "expected.json").read_text())["now"]
    )
    assert len(service.rows("workloads", status="admitted")) > service.rows("summary")[0]["admitted"]
    assert "admitted-workloads" in walk(service)


def test_a_parent_cohort_lists_all_that_it_counts(recorded_service):
    edges = recorded_service("edges-v0.19.2")
    html = page(edges, "/cohort", name="company")
    assert html.link("8") == "/pending-workloads?cohort_tree=company"
    assert sum("WaitingForQuota" in row or "ExceedsMaxQuota never starts" in row for row in html.rows) == 8
    assert html.rows[0][:5] == ["Flavor", "Resource", "Nominal", "Reserved", "Max reserved"]
    assert html.rows[1][:5] == ["plain", "cpu", "34", "22", "34"]


def test_a_reason_in_a_summary_opens_its_own_group(recorded_service):
    zoo = recorded_service("zoo-v0.19.2")
    for asked in (
        {"group_by": "namespace,reason", "sort": "-namespace"},
        {"group_by": "reason", "namespace": "vision"},
    ):
        target = page(zoo, "/summary", **asked).link("WaitingForQuota")
        assert page(zoo, target).column("Namespace") == ["vision"]
