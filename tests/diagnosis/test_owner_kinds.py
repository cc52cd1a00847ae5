"""Owners other than batch Jobs, elastic Jobs and concurrent admission."""

import json

import pytest

from kueue_board.model import kinds
from kueue_board.model.owner_kinds import OWNER_KINDS
from tests.diagnosis.test_owners import BASE, CPU, pod
from tests.support.checks import case_objects, case_scene
from tests.support.scenes import Scene, admitted, condition, core, owned_by, owner, pick, pod_set, workload

SUSPENDED = {
    **{name: {"suspend": True} for name in ("AppWrapper", "JobSet", "RayCluster", "RayJob", "TrainJob")},
    **{f"{name}Job": {"runPolicy": {"suspend": True}} for name in ("JAX", "MPI", "Paddle", "PyTorch", "TF", "XGBoost")},
    "RayService": {"rayClusterConfig": {"suspend": True}},
}
SOME_POD = core("Pod", "unrelated", "elsewhere", {"kueue.x-k8s.io/podset": "main"})
SOME_WORKLOAD = workload("unrelated", CPU, namespace="elsewhere")


@pytest.mark.parametrize("kind", SUSPENDED)
def test_an_admitted_owner_that_is_still_suspended_has_no_pods(kind):
    row = Scene(*BASE, admitted("x", CPU, kind=kind), owner(kind, "x", spec=SUSPENDED[kind])).why("x")
    assert pick(row, "job_kind reason reason_since") == (kind, "PodsNotCreated", "2026-01-01T00:30:00Z")
    assert f"The {kind} is still suspended. Its quota has been unused for 30 min." in row["summary"]
    assert "Wait" not in row["action"]


@pytest.mark.parametrize("kind", [kind.name for kind in OWNER_KINDS])
def test_an_owner_without_a_workload_is_found_listed_and_offered(kind):
    scene = Scene(*BASE, SOME_WORKLOAD, owner(kind, "tuning"))
    assert pick(scene.why("tuning"), "job_kind reason") == (kind, "NotQueued")
    assert f"/{kind.lower()} is in integrations.frameworks" in scene.why("tuning")["action"]
    assert pick(scene.one("jobs", namespace="team"), "job job_kind local_queue") == ("tuning", kind, "lq")
    assert scene.why("tunning")["did_you_mean"] == "tuning"


def configuration(**settings):
    document = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **settings}
    data = {"controller_manager_config.yaml": json.dumps(document)}
    return core("ConfigMap", "kueue-manager-config", "kueue-system", data=data)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "ray.io/rayjob is not among its integrations"),
        ({"integrations": {"frameworks": ["ray.io/rayjob"]}}, "Its configuration lists ray.io/rayjob"),
        ({"integrations": {"externalFrameworks": ["RayJob.v1.ray.io"]}}, "Kueue has made no Workload"),
        (
            {
                "integrations": {"frameworks": ["ray.io/rayjob"]},
                "managedJobsNamespaceSelector": {"matchLabels": {"queued": "yes"}},
            },
            "Kueue does not manage namespace team",
        ),
    ],
)
def test_kueues_configuration_says_why_there_is_no_workload(settings, words):
    scene = Scene(*BASE, SOME_WORKLOAD, core("Namespace", "team"), configuration(**settings), owner("RayJob", "x"))
    assert words in scene.why("x")["summary"]


@pytest.mark.parametrize(
    ("objects", "conditions", "reason"),
    [
        ((SOME_POD,), (), "PodsNotCreated"),
        ((), (), "Admitted"),
        ((SOME_POD,), (condition("PodsReady", True),), "Admitted"),
        ((SOME_POD, owner("RayJob", "x", status={"jobDeploymentStatus": "Running"})), (), "Admitted"),
        ((SOME_POD, owner("RayJob", "x", spec={"managedBy": "kueue.x-k8s.io/multikueue"})), (), "Admitted"),
    ],
)
def test_pods_are_missing_only_where_they_can_be_read_and_nothing_says_that_they_run(objects, conditions, reason):
    scene = Scene(*BASE, admitted("x", CPU, kind="RayJob", conditions=conditions), *objects)
    assert scene.why("x")["reason"] == reason


def test_an_old_kueue_that_labels_no_pod_shows_none_missing():
    old = {**admitted("x", CPU, kind="RayJob"), "apiVersion": "kueue.x-k8s.io/v1beta1"}
    assert Scene(*BASE, old, core("Pod", "x-head", "team")).why("x")["reason"] == "Admitted"


def test_a_child_leads_to_its_owner_and_its_status_and_events_are_quoted():
    job = owner("RayJob", "x", status={"jobDeploymentStatus": "Initializing"})
    failure = {"conditions": [condition("ReplicaFailure", True, message="no such ServiceAccount")]}
    objects = (*BASE, SOME_POD, admitted("x", CPU, kind="RayJob"), job)
    child = owner("RayCluster", "x-abcde", queue=None, parent=job, status=failure)
    scene = Scene(*objects, child)
    row = scene.why("x-abcde")
    assert pick(row, "job job_kind reason") == ("x", "RayJob", "PodsNotCreated")
    assert "The RayJob's status is Initializing." in row["summary"]
    assert 'is ReplicaFailure: "no such ServiceAccount"' in row["summary"]
    assert [row["job"] for row in scene.rows("jobs")] == ["x"]
    about = {"involvedObject": {"kind": "RayCluster", "name": "x-abcde"}, "lastTimestamp": "2026-01-01T00:31:00Z"}
    event = core("Event", "e", "team", type="Warning", reason="FailedToCreateHeadPod", message="over quota", **about)
    assert '"over quota"' in Scene(*objects, child, event).why("x")["summary"]


def test_owners_that_own_each_other_get_an_answer():
    first = owner("RayJob", "a")
    second = owner("RayCluster", "b", parent=first)
    assert Scene(*BASE, SOME_WORKLOAD, owned_by(second, first), second).why("a")["reason"] == "NotQueued"


def test_a_failed_owner_is_finished_with_or_without_its_workload():
    failed = owner("PyTorchJob", "x", status={"conditions": [condition("Failed", True, message="exit code 137")]})
    finished = admitted(
        "x", CPU, kind="PyTorchJob", conditions=[condition("Finished", True, "Failed", "exit code 137")]
    )
    for scene in (Scene(*BASE, SOME_WORKLOAD, failed), Scene(*BASE, finished)):
        row = scene.why("x")
        assert (row["reason"], "exit code 137" in row["summary"]) == ("Finished", True)
        assert "kubectl describe pytorchjob x -n team" in row["action"]


def with_second_part(kind, name):
    made = admitted("x", CPU, kind=kind)
    made["spec"]["podSets"].append(pod_set(CPU, name=name))
    assignments = made["status"]["admission"]["podSetAssignments"]
    assignments.append({**assignments[0], "name": name})
    return made


@pytest.mark.parametrize(
    ("kind", "part", "reason"),
    [("RayCluster", "workers", "PodsNotCreated"), ("MPIJob", "launcher", "Running"), ("JobSet", "later", "Running")],
)
def test_an_owner_with_a_part_that_has_no_pods_is_not_running(kind, part, reason):
    row = Scene(*BASE, with_second_part(kind, part), pod("a", "Running")).why("x")
    assert (row["reason"], f"pod set {part}" in row["summary"]) == (reason, reason != "Running")


def test_a_child_job_that_makes_no_pods_is_named():
    parent = owner("JobSet", "x")
    busy = owned_by(parent, core("Job", "x-main-0", "team", status={"active": 1}))
    idle = owned_by(parent, core("Job", "x-workers-0", "team"))
    row = Scene(*BASE, with_second_part("JobSet", "workers"), busy, idle, owned_by(busy, pod("a", "Running"))).why("x")
    assert (row["reason"], "none for the Job x-workers-0" in row["summary"]) == ("PodsNotCreated", True)


@pytest.mark.parametrize("name", ["decoder", "decoder-1", "leaderworkerset-decoder-1-9ab42"])
@pytest.mark.parametrize("forbidden", [(), kinds.OWNERS], ids=["all rights", "no owners"])
def test_a_gated_pod_without_a_workload_is_found_by_any_name(name, forbidden):
    scene = case_scene("lws-surge-pod-without-workload", forbidden=forbidden)
    row = scene.why(name, "llm")
    assert pick(row, "job reason reason_since") == ("decoder", "NotQueued", "2026-12-01T09:00:00Z")
    assert "Pod decoder-1" in row["summary"]
    assert scene.one("jobs", job="decoder")["reason"] == "NotQueued"
    assert scene.why("decoder-0", "llm")["reason"] == "Running"


def test_every_pod_of_an_elastic_job_belongs_to_its_newest_slice():
    rows = case_scene("elastic-job-resized-twice").rows("pods", namespace="t", workload="job-e-3")
    assert len(rows) == 3


@pytest.mark.parametrize(("case", "waiting"), [("concurrent-variants-waiting", 1), ("concurrent-variants-running", 0)])
def test_variants_are_one_job_in_every_table(case, waiting):
    scene = case_scene(case)
    assert pick(scene.one("jobs"), "job job_kind reason") == ("v", "Job", "WaitingForQuota" if waiting else "Running")
    assert len(scene.rows("pending-workloads")) == waiting
    assert [row["job"] for row in scene.rows("workloads")] == ["v"] * 4
    for table in ("cluster-queues", "local-queues", "namespaces"):
        assert pick(scene.one(table), "pending admitted") == (waiting, 1 - waiting), table


def test_a_job_waits_as_long_as_one_variant_can_start():
    objects = case_objects("concurrent-variants-waiting")
    (first,) = (item for item in objects if item.get("metadata", {}).get("name") == "job-v-variant-od")
    (refusal,) = first["status"]["conditions"]
    (queue,) = (item for item in objects if item["kind"] == "ClusterQueue")
    queue["spec"]["resourceGroups"][0]["flavors"][1]["resources"][0]["nominalQuota"] = 2
    too_large = "insufficient quota for cpu in flavor od, request > maximum capacity (4 > 2)"
    unused = "insufficient unused quota for cpu in flavor od, 4 more needed"
    refusal.update(reason="Pending", message=refusal["message"].replace(unused, too_large))
    scene = Scene(*objects)
    assert scene.one("workloads", name="job-v-variant-od")["reason"] == "ExceedsMaxQuota"
    assert pick(scene.why("v", "t"), "reason never_starts") == ("WaitingForQuota", False)
    assert pick(scene.one("summary"), "pending never_starting") == (1, 0)
