"""Kueue's message outranks the model, and an answer names the setting or the controller that decides."""

import pytest

from kueue_board.forecast import Forecast
from kueue_board.model.steps import finish
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.web.metrics.samples import QueueSamples, SampleCollector
from tests.diagnosis.test_options import GPU, RACK, racks
from tests.support.checks import case_objects, case_scene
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

NO_ROOM = 'couldn\'t assign flavors to pod set main: topology "racks" allows to fit only 1 out of 2 pod(s)'
SHORT = f"couldn't assign flavors to pod set main: insufficient unused quota for {GPU} in flavor f, 1 more needed"
TOO_LARGE = f"insufficient quota for {GPU} in flavor f, request > maximum capacity (4 > 2)"


def disagreements(scene):
    samples = QueueSamples()
    finish(SampleCollector().fill(samples, ScopedState(scene.state, Forecast(), EVERYTHING)))
    return sum(queue.disagreements or 0 for queue in samples.queues)


def refused(message):
    return workload("waits", pod_set({GPU: 8}, 2, fields={"topologyRequest": {"required": RACK}}), message=message)


def finished(at):
    return admitted("done", {GPU: 1}, conditions=[condition("Finished", True, at=f"2026-01-01T{at}Z")])


@pytest.mark.parametrize("message", [NO_ROOM, SHORT])
@pytest.mark.parametrize("others", [[], [finished("00:10:00")], [finished("00:45:00")]])
def test_a_refusal_that_the_objects_do_not_explain_is_quoted_and_counted(message, others):
    scene = racks(refused(message), *others)
    row = scene.why("waits")
    assert message in row["summary"]
    assert row["action"].startswith("Go by Kueue's message")
    assert row["outcome"] in ("waits", "unknown")
    assert row["nodes_have_room"] is None
    assert not scene.rows("options", job="waits")
    assert disagreements(scene) == 1


def test_a_refused_placement_keeps_kueues_reason():
    assert racks(refused(NO_ROOM)).why("waits")["reason"] == "TopologyPlacementFailed"


@pytest.mark.parametrize("message", [NO_ROOM, SHORT])
def test_a_refusal_from_before_a_job_just_ended_is_old(message):
    scene = racks(refused(message), finished("00:59:58"))
    assert pick(scene.why("waits"), "reason outcome") == ("PendingEvaluation", "starts")
    assert disagreements(scene) == 0


def full(waiting, quota=8, **spec):
    queue = cluster_queue("cq", {"f": {GPU: quota}}, used={"f": {GPU: quota}}, **spec)
    return Scene(flavor(), queue, local_queue(), admitted("low", {GPU: quota}, priority=0), waiting)


@pytest.mark.parametrize(
    ("message", "quota", "disagrees"),
    [(SHORT, 8, False), (TOO_LARGE, 8, True), (SHORT, 2, True), (TOO_LARGE, 2, False)],
)
def test_waiting_and_never_contradict_each_other(message, quota, disagrees):
    scene = full(workload("waits", {GPU: 4}, message=message), quota)
    assert ("Kueue's own figures differ" in scene.why("waits")["summary"]) is disagrees
    assert disagreements(scene) == disagrees


def test_no_preemption_is_promised_where_kueue_has_found_no_victim():
    waiting = workload("waits", {GPU: 4}, message=SHORT, priority=10)
    row = full(waiting, preemption={"withinClusterQueue": "LowerPriority"}).why("waits")
    assert pick(row, "outcome would_preempt") == ("unknown", None)
    assert SHORT in row["summary"]


@pytest.mark.parametrize(
    ("own_limit", "cohorts_limit", "used", "reason", "named"),
    [
        (1, None, 0, "ExceedsMaxQuota", "ClusterQueue cq is 1"),
        (None, 1, 0, "ExceedsMaxQuota", "Cohort near is 1"),
        (2, None, 1, "WaitingForQuota", "ClusterQueue cq is 2"),
        (None, 2, 1, "WaitingForQuota", "Cohort near is 2"),
        (8, None, 7, "WaitingForQuota", None),
    ],
)
def test_the_borrowing_limit_that_decides_is_named(own_limit, cohorts_limit, used, reason, named):
    scene = Scene(
        flavor(),
        cohort("all", {"f": {GPU: 8}}),
        cohort("near", {"f": {GPU: (0, cohorts_limit)}}, parent="all"),
        cluster_queue("cq", {"f": {GPU: (0, own_limit)}}, used={"f": {GPU: used}}, cohortName="near"),
        local_queue(),
    )
    row = scene.one("dry-run", namespace="team", requests=f"{GPU}=2", tenant="team")
    assert row["reason"] == reason
    assert ("borrowingLimit" in row["action"]) is bool(named)
    assert not named or f"the borrowingLimit of {named}" in row["summary"]


def test_the_compared_cohorts_are_named_but_not_to_a_tenant():
    scene = case_scene("fair-weight-below-equal-cohorts")
    row = scene.why("ranking-c", namespace="ranking")
    assert "Cohort products (weight 1) with that of science (weight 1)" in row["summary"]
    assert "put it on Cohort products" in row["action"]
    assert "science" not in str(scene.why("ranking-c", namespace="ranking", tenant="ranking"))


@pytest.mark.parametrize("cordoned", [False, True])
def test_a_provisioning_check_tells_whether_the_nodes_that_are_up_would_do(cordoned):
    objects = case_objects("provisioning-pending-nodes-idle")
    for item in objects:
        if item["kind"] == "Node":
            item["spec"] = {**item.get("spec", {}), "unschedulable": cordoned}
    row = Scene(*objects, now="2026-12-01T09:40:00Z").why("trial-a", namespace="sweeps")
    assert row["nodes_have_room"] is not cordoned
    assert ("More Nodes would not help" in row["action"]) is not cordoned
    assert "autoscaler and its ProvisioningRequest" in row["action"]
