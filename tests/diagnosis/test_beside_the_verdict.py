"""Blockers, advice and sentences that stand beside a verdict, and must agree with the scheduler's rules."""

import pytest

from kueue_board.model import kinds
from tests.diagnosis.test_lasting import LATE, SOME_POD
from tests.diagnosis.test_options import GPU, kueue
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    cohort,
    condition,
    flavor,
    local_queue,
    pick,
    pod_set,
    workload,
)

CPU = {"cpu": 1}
WITHIN = {"withinClusterQueue": "LowerPriority"}


def queue(name, nominal, used=0, **spec):
    return cluster_queue(name, {"f": {GPU: nominal}}, used={"f": {GPU: used}}, **spec)


def without_pods(name, totals, **options):
    """It is stuck by LATE, in a scene with SOME_POD."""
    return admitted(name, totals, kind="RayJob", **options)


def holding(scene):
    return [row["blocker"] for row in scene.rows("blockers", namespace="team", job="waits", relation="holding")]


def test_a_flavor_too_small_for_one_pod_set_keeps_the_blockers_of_another():
    taint = {"key": "gpu", "value": "true", "effect": "NoSchedule"}
    quota = {"cpus": {"cpu": 1, GPU: 0}, "gpus": {"cpu": 8, GPU: 8}}
    scene = Scene(
        flavor("cpus"),
        flavor("gpus", nodeTaints=[taint]),
        cluster_queue("cq", quota, used={"cpus": CPU}),
        local_queue(),
        SOME_POD,
        without_pods("stuck", CPU, in_flavor="cpus"),
        workload(
            "waits",
            pod_set(CPU, name="launcher"),
            pod_set({"cpu": 1, GPU: 8}, name="worker", tolerations=[{**taint, "operator": "Equal"}]),
        ),
        now=LATE,
    )
    row = scene.why("waits")
    assert row["reason"] == "WaitingForQuota"
    assert holding(scene) == ["stuck"]
    assert row["action"].startswith("Do not wait")


def test_a_job_that_preempts_the_stuck_holder_is_not_told_that_the_quota_will_not_come_free():
    cq = queue("cq", 4, used=4, preemption=WITHIN)
    scene = Scene(flavor(), cq, local_queue(), SOME_POD, without_pods("stuck", {GPU: 4}, priority=0), now=LATE)
    row = scene.one("dry-run", namespace="team", requests=f"{GPU}=4", priority_value=100)
    assert row["outcome"] == "preempts"
    assert row["action"].startswith("Submit it")


def test_no_limit_is_called_useless_where_the_cohorts_cannot_be_read():
    message = f"insufficient quota for {GPU} in flavor f, request > maximum capacity (4 > 3)"
    objects = [
        flavor(),
        cohort("all", {"f": {GPU: 8}}),
        queue("cq", (2, 1), cohortName="all"),
        local_queue(),
        workload("waits", {GPU: 4}, message=message),
    ]
    assert "raise the borrowingLimit of ClusterQueue cq from 1 to 2" in Scene(*objects).why("waits")["action"]
    row = Scene(*objects, forbidden=[kinds.COHORTS]).why("waits")
    assert row["reason"] == "ExceedsMaxQuota"
    assert "would not help" not in row["summary"]


@pytest.mark.parametrize(
    ("ours", "theirs", "outside_quota"),
    [(0, (0, None, 0), 1), ((0, 0), 0, 2)],
    ids=["their Cohort lends nothing", "our Cohort borrows nothing"],
)
def test_a_job_beyond_a_cohorts_limit_is_no_blocker(ours, theirs, outside_quota):
    scene = Scene(
        flavor(),
        cohort("all"),
        cohort("ours", {"f": {GPU: ours}}, parent="all"),
        cohort("theirs", {"f": {GPU: theirs}}, parent="all"),
        queue("cq", 1, cohortName="ours"),
        queue("sibling", 0, used=1, cohortName="ours"),
        queue("outside", outside_quota, used=1, cohortName="theirs"),
        local_queue(),
        admitted("borrows", {GPU: 1}, queue="sibling", namespace="other"),
        admitted("unrelated", {GPU: 1}, queue="outside", namespace="other"),
        workload("waits", {GPU: 1}),
    )
    assert holding(scene) == ["borrows"]


def test_a_dry_runs_own_victims_are_not_preempted_before_it():
    scene = Scene(
        flavor(),
        queue("cq", 4, used=4, preemption=WITHIN),
        local_queue(),
        kueue("WorkloadPriorityClass", "high", value=100),
        admitted("low", {GPU: 4}, priority=0),
    )
    row = scene.one("dry-run", namespace="team", requests=f"{GPU}=4", priority_value=50)
    assert pick(row, "outcome preemptible_in_queue") == ("preempts", True)
    assert row["earlier_candidates"] == 0


def test_preempting_for_all_pods_before_partial_admission_is_not_put_down_to_flavor_fungibility():
    scene = Scene(
        flavor(),
        queue("cq", 4, used=2, preemption=WITHIN),
        local_queue(),
        admitted("low", {GPU: 2}, priority=0),
        workload("waits", pod_set({GPU: 1}, 4, fields={"minCount": 2}), priority=100),
    )
    row = scene.why("waits")
    assert row["outcome"] == "preempts"
    assert "flavorFungibility" not in row["summary"]


def test_a_holder_that_is_stuck_in_its_eviction_is_not_counted_on_to_make_way():
    cq = queue("cq", 4, used=4, preemption=WITHIN)
    holder = admitted("stuck", {GPU: 4}, priority=0, conditions=[condition("Evicted", True, "Preempted")])
    scene = Scene(flavor(), cq, local_queue(), SOME_POD, holder, now=LATE)
    row = scene.one("dry-run", namespace="team", requests=f"{GPU}=4", priority_value=100)
    assert row["action"].startswith("Do not wait")
