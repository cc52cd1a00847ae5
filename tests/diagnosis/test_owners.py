"""From a name to its answer, and what is said once Kueue has admitted it."""

import pytest

from kueue_board.model import kinds
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    condition,
    core,
    flavor,
    local_queue,
    owned_by,
    pick,
    pod_set,
    workload,
)

CPU = {"cpu": 1}
BASE = (cluster_queue("cq", {"f": {"cpu": 8}}), flavor(), local_queue())


def test_a_clash_of_names_is_settled_by_kind_or_namespace():
    ray = workload("x", {"cpu": 9}, kind="RayJob")
    ray["metadata"]["name"] = "rayjob-x"
    scene = Scene(*BASE, workload("x", CPU), ray, workload("x", CPU, namespace="other"))
    assert pick(scene.why("x"), "job_kind reason") == ("RayJob", "ExceedsMaxQuota")
    assert pick(scene.why("x", job_kind="Job"), "job_kind reason") == ("Job", "PendingEvaluation")
    assert "several namespaces: other and team" in scene.one("why", job="x")["summary"]
    assert scene.one("why", workload="rayjob-x")["job"] == "x"


def test_a_cron_jobs_job_is_not_answered_by_another_kind_of_the_same_name():
    job = core("Job", "train-123", "team", spec={"suspend": True})
    scene = Scene(*BASE, workload("train", CPU, kind="JobSet"), owned_by(core("CronJob", "train", "team"), job))
    assert scene.why("train-123")["reason"] == "NotQueued"
    assert scene.one("jobs", job="train-123")["reason"] == "NotQueued"


def test_of_several_workloads_the_most_blocked_unfinished_one_answers():
    slices = [
        admitted("x", CPU, conditions=[condition("Finished", True)]),
        admitted("x", CPU),
        workload("x", {"cpu": 9}),
    ]
    for index, each in enumerate(slices):
        each["metadata"]["name"] = f"slice-{index}"
    assert Scene(*BASE, *slices).why("x")["workload"] == "slice-2"
    assert Scene(*BASE, *slices[:2]).why("x")["workload"] == "slice-1"


def test_a_job_made_again_is_not_answered_by_its_predecessors_workload():
    again = core("Job", "x", "team", {"kueue.x-k8s.io/queue-name": "lq"}, spec={"suspend": True})
    again["metadata"]["uid"] = "new"
    assert (
        Scene(*BASE, again, admitted("x", CPU, conditions=[condition("Finished", True)])).why("x")["reason"]
        == "NotQueued"
    )


def test_a_deployment_a_child_job_and_a_groups_pod_lead_on():
    assert pick(Scene.of("edges-v0.19.2").why("web", "serving"), "job_kind reason") == ("Deployment", "WaitingForQuota")
    owners = Scene.of("owners-v0.19.2")
    assert pick(owners.why("llm-worker-1", "train"), "job job_kind") == ("llm", "JobSet")
    assert pick(owners.why("ring-2", "train"), "job job_kind") == ("ring", "PodGroup")


def test_an_unknown_name_gets_the_near_ones_and_no_name_is_no_error():
    zoo = Scene.of("zoo-v0.19.2")
    row = zoo.why("waitr", "vision")
    assert pick(row, "stage reason") == ("submission", "NotFound")
    assert "Did you mean waiter?" in row["summary"]
    assert (
        "No RayJob named giant is known in namespace vision. Another kind"
        in zoo.why("giant", "vision", job_kind="RayJob")["summary"]
    )
    assert zoo.one("why")["reason"] == "NotFound"


def test_the_near_name_is_found_among_thousands():
    scene = Scene(*(workload(f"sweep-{index:05}", CPU) for index in range(1000)), workload("finetune-llama", CPU))
    assert "Did you mean finetune-llama?" in scene.why("fintune-lama")["summary"]


def pod(name, phase, node="n", **status):
    made = core(
        "Pod",
        name,
        "team",
        {"kueue.x-k8s.io/podset": "main"},
        spec={"nodeName": node},
        status={"phase": phase, **status},
    )
    made["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": "wl-x"}
    return made


def job(**status):
    return core("Job", "x", "team", spec={}, status=status)


def refusal(time):
    subject = {"kind": "Job", "name": "x"}
    return core(
        "Event",
        "e",
        "team",
        type="Warning",
        reason="FailedCreate",
        message="no room",
        involvedObject=subject,
        lastTimestamp=time,
    )


def waiting(reason, message):
    return {"containerStatuses": [{"state": {"waiting": {"reason": reason, "message": message}}}]}


RUNNING = (pod("a", "Running"), pod("b", "Running"))
UNSCHEDULABLE = pod("b", "Pending", None, conditions=[condition("PodScheduled", False, "Unschedulable", "0/3 nodes")])


@pytest.mark.parametrize(
    ("objects", "stage", "reason", "words"),
    [
        ((*RUNNING, refusal("2026-01-01T00:31:00Z"), job(active=2)), "running", "Running", "with 2 Pods"),
        ((RUNNING[0], UNSCHEDULABLE), "scheduling", "PodsUnschedulable", '1 of its 2 Pods. The scheduler: "0/3 nodes"'),
        (
            (pod("a", "Pending", **waiting("ImagePullBackOff", "no such tag")),),
            "scheduling",
            "PodsStarting",
            "no such tag",
        ),
        (
            (pod("a", "Running", **waiting("CrashLoopBackOff", "exit 1")),),
            "scheduling",
            "PodsStarting",
            "CrashLoopBackOff",
        ),
        ((RUNNING[0], job(active=1), refusal("2026-01-01T00:31:00Z")), "scheduling", "PodsNotCreated", '"no room"'),
        ((RUNNING[0], job(active=1), refusal("2026-01-01T00:01:00Z")), "running", "Running", "with 1 Pod"),
        ((job(),), "scheduling", "PodsNotCreated", "its 2 Pods are missing"),
        ((job(active=2, ready=2),), "running", "Admitted", "reports 2 of 2 ready"),
        ((), "running", "Admitted", "cannot be seen"),
    ],
)
def test_once_admitted_others_have_the_word(objects, stage, reason, words):
    row = Scene(*BASE, admitted("x", {"cpu": 2}, 2, spec=pod_set(CPU, 2)), *objects).why("x")
    assert pick(row, "stage reason") == (stage, reason)
    assert words in row["summary"]


def test_without_workloads_the_visibility_api_gives_rows_and_no_guesses():
    zoo = Scene.of("zoo-v0.19.2", forbidden=[kinds.WORKLOADS])
    assert pick(
        zoo.one("pending-workloads", namespace="vision", job="waiter"), "position_in_cluster_queue cpu reason"
    ) == (1, None, "Unknown")
    assert pick(zoo.why("small", "etl"), "reason blocked_by") == ("BlockedByHead", "backfill")
    assert zoo.why("hog", "vision")["reason"] == "Unknown"
    assert pick(zoo.one("summary"), "pending admitted pending_gpu") == (21, None, None)
