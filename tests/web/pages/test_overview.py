import json
from pathlib import Path

import pytest

from kueue_board.web.pages.overview import MOST_QUEUES
from tests.support import scenes
from tests.web.pages.reading import Html, page

GPU = "nvidia.com/gpu"
DASHBOARDS = Path(__file__).parents[3] / "dashboards/json"


@pytest.fixture(scope="module")
def crowded(module_serve_objects):
    """More busy queues than the overview has room for, and idle ones that matter."""

    def queue(name, quota, used=0, **spec):
        return scenes.cluster_queue(name, {"f": {"cpu": quota}}, used={"f": {"cpu": used}}, **spec)

    many = {f"example.com/r{index}": 1 for index in range(7)}
    parents = {"top": None, "middle": "top", "yin": "yang", "yang": "yin"}
    return module_serve_objects(
        scenes.flavor(),
        scenes.flavor("g"),
        *(scenes.cohort(name, parent=parent) for name, parent in parents.items()),
        *(queue(f"busy-{index:02}", 1, 1) for index in range(30)),
        *(scenes.local_queue(f"busy-{index:02}", f"lq-{index}") for index in range(30)),
        *(scenes.workload(f"job-{index}", {"cpu": 1}, queueName=f"lq-{index}") for index in range(30)),
        scenes.cluster_queue(
            "pauper", {"f": {"cpu": 0}}, {"g": many}, used={"f": {"cpu": 3}, "g": many}, cohortName="middle"
        ),
        queue("lender", 4, cohortName="top"),
        queue("looped", 1, cohortName="yin"),
        scenes.cluster_queue("flavorless", {"absent": {"cpu": 1}}),
        queue("unselective", 1, namespaceSelector=None),
    )


def test_an_idle_borrower_without_quota_and_its_lender_are_shown(crowded):
    reply = crowded.get("/")
    text = Html(reply.text).text
    assert f"{MOST_QUEUES} of 35 ClusterQueues" in text
    assert "pauper 0 pending · 0 admitted cpu in f 3 of 0" in text
    assert "lender 0 pending · 0 admitted cpu in f 0 of 4, 3 lent" in text
    assert '<rect class="lent" x="0.0%" width="75.0%"' in reply.text


@pytest.fixture(scope="module")
def mixed_resources(module_serve_objects):
    """Idle queues that lend or borrow a little memory or many GPUs, among more busy ones than there is room for."""

    def pair(cohort, resource, quota, borrowed):
        lender = scenes.cluster_queue(f"{cohort}-lender", {"f": {resource: quota}}, cohortName=cohort)
        used = {"f": {resource: borrowed}}
        return lender, scenes.cluster_queue(f"{cohort}-borrower", {"f": {resource: 0}}, used=used, cohortName=cohort)

    others = {f"example.com/r{index}": 1 for index in range(6)}
    return module_serve_objects(
        scenes.flavor(),
        *(scenes.cluster_queue(f"busy-{index:02}", {"f": {"cpu": 1}}) for index in range(26)),
        *(queue for index in range(4) for queue in pair(f"memory-{index}", "memory", "1Gi", "1Gi")),
        *pair("tensor", GPU, 128, 64),
        scenes.cluster_queue("all-round", {"f": others | {GPU: 8}}, used={"f": {GPU: 8}}, cohortName="round"),
        scenes.cluster_queue("thief", {"f": dict.fromkeys(others, 0)}, used={"f": others}, cohortName="round"),
    )


def test_gpus_that_are_lent_or_borrowed_come_before_bytes(mixed_resources):
    text = page(mixed_resources, "/").text
    assert f"tensor-lender – pending · – admitted {GPU} in f 0 of 128, 64 lent" in text
    assert f"tensor-borrower – pending · – admitted {GPU} in f 64 of 0" in text


def test_a_full_gpu_quota_is_among_a_queues_bars(mixed_resources):
    bars, found, _ = page(mixed_resources, "/").text.partition("all-round")[2].partition("All 7 quotas")
    assert found
    assert f"{GPU} in f 8 of 8" in bars


def test_the_dashboard_lists_the_gpu_lender_and_borrower_first(mixed_resources):
    panels = json.loads((DASHBOARDS / "capacity.json").read_text())["panels"]
    for title, first in (("Who lends", "tensor-lender"), ("Who borrows", "tensor-borrower")):
        (panel,) = (panel for panel in panels if panel["title"] == f"{title} (the 100 largest)")
        parameters = panel["targets"][0]["url_options"]["params"]
        rows = mixed_resources.rows("quotas", **{p["key"]: p["value"] for p in parameters if "$" not in p["value"]})
        assert rows[0]["cluster_queue"] == first
        assert not any(row["cluster_queue"].startswith("busy") for row in rows)


def test_sorting_by_utilization_brings_that_borrower_first(crowded):
    html = page(crowded, page(crowded, "/quotas").link("Utilization"))
    assert (html.column("ClusterQueue")[0], html.column("Utilization")[0]) == ("pauper", "all borrowed")


def test_broken_idle_queues_are_shown(crowded):
    text = page(crowded, "/").text
    assert "2 stopped or inactive" in text
    assert "flavorless inactive" in text
    assert "unselective NoNamespaceSelector" in text


def test_cohorts_are_nested_and_a_cycle_is_not(crowded):
    html = page(crowded, "/")
    tree = html.text.partition("All cohorts")[2]
    assert [word for word in tree.split() if word in ("top", "lender", "middle", "pauper")] == [
        *("top", "lender", "middle", "pauper")
    ]
    assert "The parents form a cycle, so Kueue admits nothing here: yin → yang → yin looped inactive" in tree
    assert tree.count("yang") == 1


def test_problems_and_idle_gpus_are_shown_and_lead_to_their_objects(recorded_service):
    gpus = recorded_service("gpus-v0.19.2")
    html = page(gpus, "/")
    assert "racks 16 idle · 28 of 32 free" in html.text
    assert "misspelt no usable Nodes" in html.text
    problem = gpus.rows("problems", name="dangling")[0]["summary"]
    assert problem in html.text
    assert problem in page(gpus, html.link("dangling")).text


def test_what_only_a_side_table_lacks_is_said_beside_it_and_not_at_the_top(crowded):
    text = page(crowded, "/").text
    assert "what depends on them is not checked" in text.partition("Problems in the set-up")[2]
    assert "not checked" not in text.partition("Problems in the set-up")[0]
