"""`reason_since`, and the advice once a passing state has lasted too long."""

import pytest

from tests.diagnosis.test_owner_kinds import SOME_POD
from tests.diagnosis.test_owners import BASE, CPU, pod, waiting
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    condition,
    core,
    flavor,
    local_queue,
    pick,
    reserved,
    workload,
)

START, SOON, LATE = "2026-01-01T00:30:00Z", "2026-01-01T00:30:20Z", "2026-01-01T04:30:00Z"
PREEMPTED = condition("Evicted", True, "Preempted", "Preempted to accommodate a workload (UID: uid-Workload-team-wl-x)")


def made_at_start(item, **annotations):
    item["metadata"]["creationTimestamp"] = START
    item["metadata"].setdefault("annotations", {}).update(annotations)
    return item


def gated(*gates):
    made = made_at_start(pod("a", "Pending", None))
    made["spec"]["schedulingGates"] = [{"name": gate} for gate in gates]
    return made


PASSING = {
    "PendingEvaluation": ((made_at_start(workload("x", CPU)),), "Kueue is running"),
    "NotQueued": (
        (workload("y", CPU), made_at_start(core("Job", "x", "team", {"kueue.x-k8s.io/queue-name": "lq"}))),
        "manages this namespace",
    ),
    "Gated": (
        (made_at_start(workload("x", CPU), **{"kueue.x-k8s.io/admission-gated-by": "example.com/budget"}),),
        "example.com/budget is running",
    ),
    "UnsatisfiedAdmissionChecks": ((reserved("x", {"name": "nodes", "state": "Pending"}),), "of the check nodes"),
    "UnsatisfiedAdmissionChecks, all ready": (
        (reserved("x", {"name": "nodes", "state": "Ready"}),),
        "Kueue is running",
    ),
    "PodsNotCreated": ((admitted("x", CPU), SOME_POD), "Job's controller"),
    "PodsStarting": (
        (admitted("x", CPU), made_at_start(pod("a", "Pending", **waiting("ContainerCreating", "")))),
        "describe pod a",
    ),
    "PodsStarting, gated": ((admitted("x", CPU), gated("kueue.x-k8s.io/topology")), "its gate from Pod a"),
    "Evicting": ((admitted("x", CPU, conditions=[PREEMPTED]), pod("a", "Running")), "Pod a of x"),
    "WaitingForPreemptedWorkloads": (
        (workload("x", CPU, message="Pending the preemption of 1"), admitted("victim", CPU, conditions=[PREEMPTED])),
        "look at victim",
    ),
    "Backoff": (
        (
            workload(
                "x", CPU, status={"admissionChecks": [{"name": "c", "state": "Retry", "lastTransitionTime": START}]}
            ),
        ),
        "controller of any check",
    ),
    "Admitted": ((admitted("x", CPU), pod("a", "Succeeded", conditions=[condition("Ready", False)])), "describe job x"),
}


@pytest.mark.parametrize("state", PASSING)
def test_a_passing_state_that_lasts_says_how_long_what_is_stuck_and_who_should_look(state):
    objects, advice = PASSING[state]
    early, late = (Scene(*BASE, *objects, now=now).why("x") for now in (SOON, LATE))
    assert pick(early, "reason reason_since") == pick(late, "reason reason_since") == (state.split(",")[0], START)
    assert "20 s" not in early["summary"].replace("20 s ago", "")
    assert " 4 h" in late["summary"]
    assert advice in late["action"]
    assert "administrator" in late["action"]
    assert late["action"] != early["action"]
    assert not any(words in late["action"] for words in ("Wait", "a moment"))


def test_the_time_is_null_where_the_objects_do_not_tell():
    full = cluster_queue("cq", {"f": CPU}, used={"f": CPU})
    refusal = "insufficient unused quota for cpu in flavor f, 1 more needed"
    assert Scene(full, *BASE[1:], workload("x", CPU)).one("workloads")["reason_since"] is None
    assert Scene(full, *BASE[1:], workload("x", CPU, message=refusal)).one("workloads")["reason_since"] == START
    fits_by_now = Scene(*BASE, workload("x", CPU, message=refusal), now=LATE).why("x")
    assert pick(fits_by_now, "reason reason_since") == ("PendingEvaluation", None)


def test_a_strict_queues_head_is_late_only_from_its_turn():
    strict = cluster_queue("cq", {"f": {"cpu": 8}}, queueingStrategy="StrictFIFO")
    in_front = admitted("y", CPU)
    in_front["status"]["conditions"][0]["lastTransitionTime"] = LATE
    row = Scene(strict, flavor(), local_queue(), in_front, workload("x", CPU), now=LATE).why("x")
    assert (row["reason"], row["reason_since"], row["action"][:4]) == ("PendingEvaluation", LATE, "Wait")


def test_kueues_last_words_and_a_checks_retry_are_quoted():
    row = Scene(*BASE, workload("x", CPU, message="Workload no longer fits after processing another workload")).why("x")
    assert 'Kueue last said: "Workload no longer fits' in row["summary"]
    retry = {"name": "nodes", "state": "Retry", "message": "out of stock", "requeueAfterSeconds": 600}
    queued = workload("x", CPU, status={"admissionChecks": [{**retry, "lastTransitionTime": START}]})
    for item in (queued, reserved("x", retry)):
        summary = Scene(*BASE, item, now=SOON).why("x")["summary"]
        assert all(words in summary for words in ("nodes", '"out of stock"', "00:40 UTC on 1 Jan 2026")), summary
        assert "not got to it" not in summary + row["summary"]


@pytest.mark.parametrize(
    ("stuck", "advice"),
    [
        (pod("a", "Pending", **waiting("ImagePullBackOff", "")), "image's name or tag"),
        (pod("a", "Pending", **waiting("CreateContainerConfigError", "")), "Create the Secret"),
        (pod("a", "Running", **waiting("CrashLoopBackOff", "")), "kubectl logs --previous a -n team"),
        (pod("a", "Failed"), "kubectl logs a -n team"),
        (gated("kueue.x-k8s.io/topology", "example.com/scan"), "example.com/scan is not Kueue's gate"),
    ],
)
@pytest.mark.parametrize("now", [SOON, LATE])
def test_pods_that_will_not_heal_are_not_told_to_wait(stuck, advice, now):
    action = Scene(*BASE, admitted("x", CPU), stuck, now=now).why("x")["action"]
    assert advice in action
    assert "Wait" not in action


def test_a_missing_secret_in_a_volume_is_read_from_the_event():
    about = {"involvedObject": {"kind": "Pod", "name": "a"}, "message": 'secret "keys" not found'}
    event = core("Event", "e", "team", type="Warning", reason="FailedMount", **about)
    row = Scene(*BASE, admitted("x", CPU), pod("a", "Pending", **waiting("ContainerCreating", "")), event).why("x")
    assert 'secret "keys" not found' in row["summary"]
    assert "will not pass by itself" in row["action"]


@pytest.mark.parametrize(("strategy", "job"), [("BestEffortFIFO", "first"), ("StrictFIFO", "second")])
def test_those_behind_a_job_without_pods_are_told(strategy, job):
    full = cluster_queue("cq", {"f": CPU}, used={"f": CPU}, queueingStrategy=strategy)
    idle = admitted("idle", CPU, kind="RayJob", namespace="other")
    objects = (full, *BASE[1:], SOME_POD, idle, workload("first", CPU, priority=1), workload("second", CPU))
    late, lasted = Scene(*objects, now=LATE), "which has been missing Pods for 4 h"
    assert f"idle (namespace other), {lasted}" in late.why(job)["summary"]
    assert f"a Workload of another namespace, {lasted}" in late.why(job, tenant="team")["summary"]
    assert "fix or delete the stuck Job" in late.why(job)["action"]
    assert "not used" not in Scene(*objects, now=SOON).why(job)["summary"]
