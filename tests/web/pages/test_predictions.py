"""Options, preemptions, what-if and the administrator's other tables, on recorded GPU clusters."""

import pytest

from tests.support import recordings, scenes
from tests.web.pages.reading import page


@pytest.fixture(scope="module")
def gpus(recorded_service):
    return recorded_service("gpus-v0.19.2")


def test_a_readmitted_job_tells_of_its_preemption_and_its_preemptor_of_it(gpus):
    html = page(gpus, "/why", namespace="again", job="victim")
    assert "Preempted by hotfix InClusterQueue" in html.text
    told = [html.text.index(row["detail"]) for row in gpus.rows("timeline", namespace="again", job="victim")]
    assert told == sorted(told, reverse=True)
    assert len(told) == 5
    assert "namespace=again" in page(gpus, html.link("hotfix")).link("victim")


def test_a_waiting_job_lists_its_options(gpus):
    options = gpus.rows("options", namespace="both", job="next")
    listed = page(gpus, "/why", namespace="both", job="next").text.partition("What would start it now")[2]
    assert {row["who"] for row in options} == {"user", "administrator"}
    for row in options:
        assert f"starts {'' if row['who'] == 'user' else 'An administrator: '}{row['detail']}" in listed


def test_blocked_by_leads_to_the_other_namespace(serve):
    service = serve("--from-file", recordings.FOLDER.parent / "cases/head-in-another-namespace/objects.yaml")
    behind = service.rows("jobs", reason="BlockedByHead")[0]
    head = service.rows("jobs", reason="WaitingForQuota")[0]
    assert head["namespace"] != behind["namespace"]
    html = page(service, "/why", namespace=behind["namespace"], job=behind["job"])
    assert html.link(head["job"]) == f"/why?namespace={head['namespace']}&job={head['job']}"


def test_preempted_by_leads_to_the_other_namespace(serve_objects):
    said = "Preempted to accommodate a workload (UID: uid-Workload-owner-wl-rush, JobUID: x) due to reclamation"
    conditions = [
        scenes.condition("Evicted", True, "Preempted", said),
        scenes.condition("Preempted", True, "InCohortReclamation", said),
    ]
    service = serve_objects(
        scenes.workload("victim", {"cpu": 1}, status={"conditions": conditions}),
        scenes.admitted("rush", {"cpu": 1}, namespace="owner"),
    )
    for path in ("/why?job=victim", "/workloads?job=victim&columns=*", "/timeline?job=victim&columns=*"):
        assert page(service, path).link("rush") == "/why?namespace=owner&job=rush"


def test_a_dry_run_that_preempts_says_so_and_leads_to_the_victim(gpus):
    highest = gpus.rows("priority-classes", sort="-value")[0]["name"]
    html = page(gpus, "/dry-run", namespace="again", requests="nvidia.com/gpu=8", priority_class=highest)
    assert "Starts by preempting" in html.text
    assert html.link("again/victim") == "/why?namespace=again&job=victim"


def test_what_if_shows_the_present_quota_then_the_effects_and_keeps_the_form_after_a_mistake(gpus):
    start = page(gpus, "/cluster-queue", name="urgent").link("What if its quota changed?")
    assert page(gpus, start).column("Nominal") == ["8"]
    assert page(gpus, f"{start}&nominal_quota=16").rows[1][:3] == ["victim", "urgent", "starts"]
    assert "more quota than its usable Nodes" in page(gpus, f"{start}&nominal_quota=99").text
    assert "No Job would start" in page(gpus, f"{start}&nominal_quota=9").text
    assert page(gpus, f"{start}&nominal_quota=16&sort=job").column("Effect") == ["starts"]
    assert "No Job would start" in page(gpus, f"{start}&nominal_quota=8").text
    assert "Did you mean urgent?" in page(gpus, "/what-if", cluster_queue="urgnet").text
    mistake = gpus.get("/what-if", cluster_queue="urgnet", nominal_quota="16")
    assert mistake.status_code == 400
    assert "Did you mean urgent?" in mistake.text
    assert 'name="nominal_quota" value="16"' in mistake.text


def test_usage_is_regrouped_and_narrowed_by_a_click(gpus):
    html = page(gpus, page(gpus, "/usage", namespace="racks,oversold").link("Flavor"))
    assert html.column("Flavor") == ["small", "racks"]
    assert html.link("7 days") == "/usage?namespace=racks,oversold&group_by=flavor&from=2026-12-19T00%3A00%3A00Z"


def test_a_flavor_shows_its_nodes_and_domains_and_a_manager_its_workers(gpus, recorded_service):
    rows = page(gpus, "/resource-flavor", name="racks").rows
    assert rows[1][:5] == ["nvidia.com/gpu", "4", "32", "28", "7"]
    assert sum(row[-4:] == ["2", "16", "14", "7"] for row in rows) == 2
    fleet = recorded_service("fleet-v0.19.2/manager")
    workers = page(fleet, page(fleet, "/capacity").link("Workers"))
    assert sorted(workers.column("Active")) == ["no", "no", "yes", "yes"]
