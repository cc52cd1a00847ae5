"""Names as people type them, and what is said when one is not there."""

import pytest

from kueue_board.model import kinds
from kueue_board.tables.catalog import TABLES
from tests.support import scenes
from tests.support.scenes import Scene, pick


@pytest.fixture(scope="module")
def zoo():
    return Scene.of("zoo-v0.19.2")


@pytest.mark.parametrize("typed", ["job.batch/giant", "jobs/giant", "Job/giant", "jobs.v1.batch/giant"])
def test_a_name_is_taken_as_kubectl_prints_it(zoo, typed):
    assert pick(zoo.why(typed, "vision"), "job reason") == ("giant", "ExceedsMaxQuota")
    assert zoo.one("jobs", search=typed)["job"] == "giant"


def test_the_kind_in_a_name_counts_and_other_slashes_stay(zoo):
    workload = zoo.why("giant", "vision")["workload"]
    assert zoo.why(f"workload.kueue.x-k8s.io/{workload}", "vision")["job"] == "giant"
    assert "Another kind has that name" in zoo.why("rayjob.ray.io/giant", "vision")["summary"]
    assert {row["resource"] for row in zoo.rows("quotas", search="nvidia.com/gpu")} == {"nvidia.com/gpu"}
    assert zoo.rows("jobs", search="nonsense/giant") == []


def test_a_job_of_another_namespace_is_pointed_to_if_the_caller_may_see_it(zoo):
    verdict = zoo.why("giant", "speech")
    assert pick(verdict, "reason found_in") == ("NotFound", "vision")
    assert "That name exists in vision." in verdict["summary"]
    assert zoo.one("why", job="waiter")["found_in"] == "speech, vision"
    assert "vision" not in str(zoo.why("giant", "speech", tenant="speech"))


@pytest.mark.parametrize(
    ("table", "filters", "said"),
    [
        ("pending-workloads", {"reason": "waitingforqouta"}, "Did you mean WaitingForQuota"),
        ("pending-workloads", {"reason": "WaitingForQuota,Gatd"}, "No reason 'Gatd' is known. Did you mean Gated?"),
        ("workloads", {"status": "running"}, "No status 'running' is known."),
        ("jobs", {"stage": "x1"}, "Choose from: admission, checks, finished, running, scheduling, submission."),
        ("summary", {"namespace": "vison"}, "No namespace 'vison' is known. Did you mean vision?"),
        ("quotas", {"cluster_queue": "baisc"}, "No ClusterQueue 'baisc' is known. Did you mean basic?"),
        ("quotas", {"flavor": "h10"}, "Did you mean h100?"),
        ("cohorts", {"name": "reserch"}, "Did you mean research?"),
        ("workloads", {"local_queue": "mian"}, "No LocalQueue 'mian' is known. Did you mean main"),
        ("workloads", {"namespace": "vision,speec"}, "No namespace 'speec' is known. Did you mean speech"),
        ("workloads", {"namespace": "vision,speec,speach,speeech,vison"}, "Did you mean speech?"),
        ("workloads", {"cohort_tree": "reserch"}, "No Cohort 'reserch' is known. Did you mean research?"),
        ("cluster-queues", {"cohort_tree": "xyz"}, "No Cohort 'xyz' is known. Choose from: "),
        ("cluster-queues", {"flavors": "h10"}, "No ResourceFlavor 'h10' is known. Did you mean h100?"),
        ("cluster-queues", {"strategy": "strictfifo"}, "Did you mean StrictFIFO?"),
        ("problems", {"severity": "Error"}, "No severity 'Error' is known. Did you mean error?"),
        ("problems", {"code": "FlavourMissing"}, "Did you mean FlavorMissing"),
        ("timeline", {"event": "Preempted"}, "No event 'Preempted' is known. Did you mean preempted?"),
        ("quotas", {"resource": "gpu"}, "nvidia.com/gpu"),
        ("quotas", {"resource": "cpu,Memory"}, "No row has the resource 'Memory'. Did you mean memory?"),
        ("jobs", {"job_kind": "job"}, "No row has the job kind 'job'. Did you mean Job?"),
        ("summary", {"job_kind": "job"}, "No row has the job kind 'job'. Did you mean Job?"),
    ],
)
def test_a_filter_that_names_nothing_gets_the_choices(zoo, table, filters, said):
    assert said in zoo.table(table, **filters)["meta"]["warning"]


@pytest.mark.parametrize(
    "filters",
    [
        {"namespace": "vision", "reason": "{Backoff,Evicting}"},
        {"reason": "Backoff, Evicting"},
        {"cluster_queue": "nowhere", "namespace": "vision"},
    ],
)
def test_real_values_that_match_nothing_get_no_warning(zoo, filters):
    reply = zoo.table("pending-workloads", **filters)
    assert (reply["rows"], reply["meta"]["warning"]) == ([], None)


@pytest.mark.parametrize(
    ("table", "filters", "said"),
    [
        ("domains", {"level": "hostname"}, "No row has the level 'hostname'. Did you mean kubernetes.io/hostname?"),
        ("capacity", {"resource": "gpu"}, "nvidia.com/gpu"),
        ("placements", {"domain": "r11"}, "No domain 'r11' is known. Did you mean r1"),
    ],
)
def test_a_mistyped_level_resource_or_domain_gets_the_choices(table, filters, said):
    assert said in Scene.of("gpus-v0.19.2").table(table, **filters)["meta"]["warning"]


@pytest.mark.parametrize(
    ("table", "filters"),
    [
        ("timeline", {"event": "deleted,quota_changed"}),
        ("problems", {"name": "basic"}),
        ("pods", {"job": "waiter"}),
        ("quotas", {"flavor": "h100", "resource": "memory,cpu"}),
    ],
)
def test_a_right_value_without_rows_is_not_called_mistyped(zoo, table, filters):
    assert zoo.table(table, **filters)["meta"]["warning"] == zoo.table(table)["meta"]["warning"]


def test_every_value_in_the_rows_is_among_its_columns_codes(zoo):
    for name in ("workloads", "jobs", "problems", "status", "timeline", "runs", "workload-checks", "cluster-queues"):
        coded = [column for column in TABLES[name].columns if column.type == "string" and column.tones]
        for column in coded:
            assert {row[column.name] for row in zoo.rows(name)} <= {None, *(column.codes or column.tones)}


def test_the_choices_are_the_tenants_own_and_what_cannot_be_read_is_not_called_unknown(zoo):
    mistyped = {"namespace": "speec", "cluster_queue": "trict"}
    assert zoo.table("workloads", **mistyped)["meta"]["warning"].count("Did you mean") == 2
    assert zoo.table("workloads", tenant="vision", **mistyped)["meta"]["warning"] is None
    blind = Scene.of("zoo-v0.19.2", forbidden=[kinds.CLUSTER_QUEUES])
    assert "'basic2'" not in blind.table("workloads", cluster_queue="basic2")["meta"]["warning"]


def test_a_namespace_with_only_an_unqueued_job_is_listed():
    scene = Scene(
        scenes.local_queue(),
        scenes.core("Job", "forgotten", "lonely", spec={"suspend": True}),
        scenes.core("Job", "backup", "system", spec={}),
    )
    assert [pick(row, "name local_queues") for row in scene.rows("namespaces")] == [("lonely", 0), ("team", 1)]
