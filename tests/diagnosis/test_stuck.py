"""`stuck`, quota that will not come free, and admitted pod sets beside the Pods that exist."""

import pytest

from kueue_board.forecast import Basis
from kueue_board.model import kinds
from kueue_board.model.times import format_time
from tests.diagnosis.test_lasting import LATE, PREEMPTED, SOON, START, gated, made_at_start
from tests.diagnosis.test_owners import BASE, CPU, pod, waiting
from tests.forecast.clusters import NOW, Cluster
from tests.support import recordings, scenes
from tests.support.checks import CASE_NAMES, case_expectations, case_objects, case_scene
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    condition,
    core,
    owned_by,
    owner,
    pick,
    reserved,
    workload,
)

QUEUED = {"kueue.x-k8s.io/queue-name": "lq"}
FULL = (cluster_queue("cq", {"f": CPU}, used={"f": CPU}), *BASE[1:])
READY = {"conditions": [condition("Ready", True)]}
MPI = "mpi-launcher-misses-flavor"


def stuck(scene, job="x", **parameters):
    """The answer of `why`, which `jobs` and `workloads` must share."""
    answer = scene.why(job, **parameters)
    assert scene.one("jobs", job=job)["stuck"] == answer["stuck"]
    assert len(scene.rows("jobs", job=job, stuck="true")) == bool(answer["stuck"])
    if answer["workload"]:
        assert scene.one("workloads", name=answer["workload"])["stuck"] == answer["stuck"]
    return answer["stuck"]


def deleted(item):
    item["metadata"] |= {"deletionTimestamp": START, "finalizers": ["example.com/keep"]}
    return item


def job(name="x", labels=QUEUED, suspend=False, **status):
    return made_at_start(core("Job", name, "team", labels, spec={"suspend": suspend}, status=status))


def running():
    return made_at_start(pod("a", "Running", **READY))


def crashing(state, reason="Error", restarts=6, ran_from="2026-01-01T04:20:00Z", key="containerStatuses"):
    last = {"reason": reason, "exitCode": 137, "startedAt": ran_from, "finishedAt": "2026-01-01T04:25:00Z"}
    container = {"name": "train", "restartCount": restarts, "state": state, "lastState": {"terminated": last}}
    return made_at_start(pod("a", "Running", **{key: [container]}, **READY))


def orphan():
    made = admitted("x", CPU)
    made["metadata"] |= {"ownerReferences": [], "labels": {"kueue.x-k8s.io/job-uid": "gone"}}
    return made


HOLDERS = {
    "workload deleted": (lambda: (deleted(admitted("x", CPU)), running()), "example.com/keep", "remove the finalizer"),
    "reservation deleted": (
        lambda: (deleted(reserved("x", {"name": "c", "state": "Pending"})),),
        "example.com/keep",
        "remove the finalizer",
    ),
    "job deleted": (lambda: (admitted("x", CPU), deleted(job())), "Job was deleted", "finalizer's controller"),
    "job finished": (
        lambda: (admitted("x", CPU), job(conditions=[condition("Complete", True)])),
        "has ended (Complete)",
        "kubectl delete workload wl-x -n team",
    ),
    "validation failed": (
        lambda: (
            admitted("x", CPU, kind="RayJob"),
            owner("RayJob", "x", status={"jobDeploymentStatus": "ValidationFailed"}),
        ),
        "has ended (ValidationFailed)",
        "Delete the RayJob",
    ),
    "job gone": (lambda: (admitted("x", CPU), job("another", {})), "is gone", "Delete the Workload"),
    "owner gone": (lambda: (admitted("x", CPU, kind="JobSet"), owner("JobSet", "y")), "is gone", "Delete the Workload"),
    "awaits replacements": (
        lambda: (admitted("x", CPU, conditions=[condition("WaitingForReplacementPods", True)]), running()),
        "waits for replacement Pods",
        "Create replacement Pods",
    ),
    "no pod left": (
        lambda: (admitted("x", CPU), pod("a", "Failed", conditions=[condition("Ready", False)])),
        "No new Pod has come",
        "delete the Job",
    ),
    "eviction does not end": (lambda: (admitted("x", CPU, conditions=[PREEMPTED]), running()), "stuck", "Pod a"),
    "missing image": (
        lambda: (admitted("x", CPU), made_at_start(pod("a", "Pending", **waiting("ImagePullBackOff", "")))),
        "ImagePullBackOff",
        "image's name",
    ),
    "lacks the queue label": (
        lambda: (admitted("x", CPU), gated("kueue.x-k8s.io/admission")),
        "lacks the queue label",
        "kubectl label pod a -n team kueue.x-k8s.io/queue-name=lq",
    ),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_holder_becomes_stuck_with_its_own_remedy_and_those_behind_it_are_told(holder):
    objects, fact, remedy = HOLDERS[holder]
    early, late = (Scene(*FULL, *objects(), workload("next", CPU), now=now) for now in (SOON, LATE))
    assert not stuck(early)
    assert early.why("next")["action"].startswith("Wait")

    assert stuck(late) is True
    assert late.why("x")["reason"] == early.why("x")["reason"]
    assert fact in late.why("x")["summary"]
    assert remedy in late.why("x")["action"]
    assert stuck(late, "next") is False
    assert "held but not used by x" in late.why("next")["summary"]
    assert late.why("next")["action"].startswith("Do not wait")


def test_a_workload_that_lost_its_owner_reference_is_listed_as_stuck():
    scene = Scene(*FULL, orphan(), running(), now=LATE)
    assert pick(scene.one("jobs", stuck="true"), "job job_kind") == ("wl-x", "Workload")
    assert "is gone" in scene.why("wl-x")["summary"]


def test_an_owner_that_cannot_be_read_is_not_gone():
    scene = Scene(*BASE, admitted("x", CPU), job("another", {}), now=LATE, forbidden=[kinds.JOBS])
    assert stuck(scene) is None


def test_waiting_is_still_advised_where_healthy_jobs_hold_enough():
    queue = cluster_queue("cq", {"f": {"cpu": 2}}, used={"f": {"cpu": 2}})
    holders = (deleted(admitted("x", CPU)), admitted("sound", CPU))
    scene = Scene(queue, *BASE[1:], *holders, workload("small", CPU), workload("large", {"cpu": 2}), now=LATE)
    assert scene.why("small")["action"].startswith("Wait")
    assert scene.why("large")["action"].startswith("Do not wait")


def test_a_tenant_learns_only_that_anothers_holder_is_stuck():
    def told(holder):
        scene = Scene(*FULL, holder, workload("next", CPU), now=LATE)
        return pick(scene.why("next", tenant="team"), "summary action")

    replacing = [condition("WaitingForReplacementPods", True)]
    summary, action = told(deleted(admitted("secret", CPU, namespace="other")))
    assert "a Workload of another namespace, which has been stuck for 4 h" in summary
    assert (summary, action) == told(admitted("hidden", CPU, namespace="far", conditions=replacing))


RESTARTED = {"running": {"startedAt": "2026-01-01T04:28:00Z"}}


@pytest.mark.parametrize(
    ("crashed", "expected"),
    [
        (crashing({"waiting": {"reason": "CrashLoopBackOff"}}), True),
        (crashing({"waiting": {"reason": "CrashLoopBackOff"}}, key="initContainerStatuses"), True),
        (crashing(RESTARTED), True),
        (crashing({"terminated": {"exitCode": 1}}), True),
        (crashing(RESTARTED, restarts=1), False),
        (crashing(RESTARTED, ran_from="2026-01-01T01:00:00Z"), False),
        (crashing(RESTARTED, ran_from="2026-01-01T04:24:55Z"), False),
        (crashing({"terminated": {"exitCode": 0}}, key="initContainerStatuses"), False),
    ],
)
def test_a_crash_loop_is_stuck_between_its_backoffs_too_and_not_once_it_is_over(crashed, expected):
    assert stuck(Scene(*BASE, admitted("x", CPU), crashed, now=LATE)) is expected


def test_a_loop_for_want_of_memory_says_so():
    row = Scene(*BASE, admitted("x", CPU), crashing(RESTARTED, "OOMKilled"), now=LATE).why("x")
    assert row["reason"] == "Running"
    assert "6 restarts, the last after OOMKilled" in row["summary"]
    assert "memory limit" in row["action"]


@pytest.mark.parametrize(
    ("reason", "times", "past_run", "expected"),
    [
        ("PodsReadyTimeout", 5, 1500, True),
        ("PodsReadyTimeout", 2, 600, False),
        ("AdmissionCheck", 12, 0, True),
        ("NodeFailures", 30, 900, True),
        ("Preempted", 30, 900, True),
        ("Preempted", 30, 30 * 7200, False),
        ("Preempted", 5, 0, False),
    ],
)
def test_evictions_without_a_useful_run_are_a_loop(reason, times, past_run, expected):
    status = {
        "conditions": [condition("Evicted", True, reason)],
        "schedulingStats": {"evictions": [{"reason": reason, "count": times}]},
        "accumulatedPastExecutionTimeSeconds": past_run,
    }
    scene = Scene(*FULL, workload("x", CPU, status=status))
    assert stuck(scene) is expected
    assert ("Waiting will not help" in scene.why("x")["action"]) is expected


@pytest.mark.parametrize(("pods_ready", "expected"), [(False, True), (True, False)])
def test_a_loop_of_timeouts_lasts_through_an_admission_until_the_pods_are_ready(pods_ready, expected):
    conditions = [condition("Evicted", False, "QuotaReserved"), condition("PodsReady", pods_ready)]
    again = admitted("x", CPU, conditions=conditions, status={"requeueState": {"count": 9}})
    assert stuck(Scene(*BASE, again, running(), now=SOON)) is expected


@pytest.mark.parametrize(
    ("objects", "soon", "late"),
    [
        ((job(suspend=True), workload("y", CPU)), False, True),
        ((job(labels={}, suspend=True), workload("y", CPU)), True, True),
        ((job(active=1), workload("y", CPU)), False, False),
        ((job(conditions=[condition("Failed", True)]), workload("y", CPU)), False, False),
        ((workload("x", {"cpu": 9}),), True, True),
        ((workload("x", CPU, queueName="typo"),), True, True),
        ((admitted("x", CPU), running()), False, False),
        ((admitted("x", CPU),), None, None),
        ((reserved("x", {"name": "nodes", "state": "Pending"}),), False, False),
        ((admitted("x", CPU), made_at_start(pod("a", "Pending", **waiting("ContainerCreating", "")))), False, True),
    ],
)
def test_what_else_is_stuck_and_from_when(objects, soon, late):
    assert [stuck(Scene(*BASE, *objects, now=now)) for now in (SOON, LATE)] == [soon, late]


def test_a_recording_has_no_running_finished_or_queueing_job_stuck():
    rows = Scene.of("zoo-v0.19.2").rows("jobs", reason="Running,Finished,WaitingForQuota,BlockedByHead")
    assert {row["stuck"] for row in rows} == {False}


def mpi_job(change):
    items = [item for item in case_objects(MPI) if item["kind"] != "List"]
    objects = [item for item in items if change(item["metadata"]["name"], item) is not False]
    return Scene(*objects, now=case_expectations(MPI)["now"]).why("ocean", "climate")


def test_a_launcher_without_kueues_changes_is_found_by_its_owner():
    row = case_scene(MPI).why("ocean", "climate")
    assert pick(row, "reason stuck") == ("PodsUnschedulable", True)
    assert "flavor compute: it lacks the node selector pool=compute and the toleration of dedicated" in row["summary"]
    assert "upgrade the MPI operator" in row["action"]


def test_a_launcher_that_was_never_made_or_cannot_be_seen_is_named():
    never_made = mpi_job(lambda name, _: not name.startswith("ocean-launcher"))
    assert never_made["reason"] == "PodsNotCreated"
    assert "none for the pod set launcher" in never_made["summary"]
    unseen = mpi_job(lambda name, _: not name.startswith("ocean-launcher-"))
    assert "the Job ocean-launcher has no ready Pod" in unseen["summary"]


def test_a_pod_set_with_too_few_pods_is_named():
    def one_worker_and_a_running_launcher(name, item):
        if name.startswith("ocean-launcher-"):
            item["status"] = {"phase": "Running", **READY}
        return name != "ocean-worker-1"

    row = mpi_job(one_worker_and_a_running_launcher)
    assert row["reason"] == "Running"
    assert "pod set worker has 1 of 2" in row["summary"]


def test_gated_pods_without_the_queue_label_or_a_workload_are_listed():
    parent = core("StatefulSet", "web", "team")
    spec = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}
    held = owned_by(parent, core("Pod", "web-0", "team", spec=spec, status={"phase": "Pending"}))
    scene = Scene(*BASE, workload("y", CPU), held, now=LATE)
    assert stuck(scene, "web") is True
    assert "Without the label kueue.x-k8s.io/queue-name" in scene.why("web")["summary"]


def test_a_job_that_waits_on_a_failed_kueue_is_stuck():
    scene = case_scene("kueue-crash-looping")
    assert {row["stuck"] for row in scene.rows("jobs", stage="submission,admission")} == {True}


def test_no_estimate_assumes_that_a_stuck_holder_ends():
    cluster = Cluster()
    cluster.queue()
    cluster.history("train", 1000)
    holder = cluster.running("train-0", since=-400)
    cluster.waiting("train-1")
    assert cluster.estimates()["train-1"].basis is Basis.SIMULATED
    holder["metadata"]["deletionTimestamp"] = format_time(NOW - 300)
    assert cluster.estimates()["train-1"].basis is Basis.NO_END_IN_SIGHT


def test_files_with_the_jobs_of_one_namespace_do_not_call_anothers_owner_gone():
    queue = scenes.cluster_queue("cq", {"f": {"cpu": 1}}, used={"f": {"cpu": 1}})
    holder = scenes.admitted("holder", {"cpu": 1}, namespace="other")
    own_job = scenes.core("Job", "mine", "team", spec={"suspend": True})
    scene = Scene(scenes.flavor(), queue, scenes.local_queue(), holder, own_job, scenes.workload("mine", {"cpu": 1}))
    assert "gone" not in scene.why("holder", "other")["summary"]
    assert "Do not wait" not in scene.why("mine")["action"]


@pytest.mark.parametrize("name", [*CASE_NAMES, *recordings.NAMES])
def test_the_filter_finds_every_stuck_job(name):
    """The filter passes over Jobs and namespaces that are plainly in order, which the column does not."""
    scene = case_scene(name) if name in CASE_NAMES else Scene.of(name)
    assert scene.rows("jobs", stuck="true") == [row for row in scene.rows("jobs") if row["stuck"]]
