"""The administrator's answers where nested Cohorts, flavors, a queue's head or a Pod's owner decide."""

import json

import pytest

from kueue_board.model import kinds
from kueue_board.model.core import POD_SET_LABEL
from tests.support.nodes import GPU, HOST, cluster, pod, running
from tests.support.scenes import Scene, admitted, cluster_queue, cohort, flavor, local_queue, pick, workload

SHORT = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor f, 2 more needed"


def what_if(scene, *objects):
    return scene.table("what-if", objects=json.dumps(objects))


def test_a_change_that_puts_a_job_behind_a_head_that_can_never_start_blocks_it():
    def queue(**spec):
        return cluster_queue("cq", {"f": {"cpu": 4}}, used={"f": {"cpu": 4}}, **spec)

    jobs = admitted("runs", {"cpu": 4}), workload("giant", {"cpu": 7}, priority=5), workload("waits", {"cpu": 2})
    reply = what_if(Scene(queue(), flavor(), local_queue(), *jobs), queue(queueingStrategy="StrictFIFO"))
    assert {row["job"]: row["effect"] for row in reply["rows"]} == {"waits": "blocked"}
    assert "would wait as before" not in (reply["meta"]["warning"] or "")


def test_a_preemption_that_only_awaits_the_next_change_in_the_cohort_is_named():
    def guest(**spec):
        return cluster_queue("guest", {"f": {"cpu": 0}}, used={"f": {"cpu": 2}}, **spec)

    preemption = {"withinClusterQueue": "LowerPriority"}
    own = cluster_queue("cq", {"f": {"cpu": 4}}, used={"f": {"cpu": 2}}, cohortName="all", preemption=preemption)
    jobs = (
        admitted("victim", {"cpu": 2}),
        admitted("borrows", {"cpu": 2}, queue="guest", queueName="guests"),
        workload("urgent", {"cpu": 4}, priority=5, message=SHORT),
    )
    scene = Scene(own, guest(cohortName="all"), flavor(), local_queue(), local_queue("guest", "guests"), *jobs)
    (row,) = what_if(scene, guest())["rows"]
    assert pick(row, "job effect") == ("urgent", "can_start")
    assert row["detail"].endswith("It would then preempt team/victim.")


def test_a_drained_group_of_pods_without_owners_is_not_promised_to_start_again():
    group, *pods = running("group", "a1", "a2")
    group["metadata"]["annotations"] = {"kueue.x-k8s.io/is-group-workload": "true"}
    group["metadata"]["ownerReferences"] = [
        {"kind": "Pod", "name": each["metadata"]["name"], "uid": each["metadata"]["uid"]} for each in pods
    ]
    row = cluster("a1 a2 b1", group, *pods, used=16).one("what-if", drain=f"{HOST}=a1")
    assert row["effect"] == "evicted"
    assert row["starts_again"] is None
    assert "only if somebody creates others" in row["detail"]


def test_a_requeued_pod_is_not_promised_to_start_again_where_the_room_is_unknown():
    web = pod("web", "a1", 8, "team", {POD_SET_LABEL: "main"})
    web["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web-1", "uid": "rs", "controller": True}]
    objects = admitted("web", {GPU: 8}, kind="Pod"), web, pod("fills-the-other-node", "a2", 8)
    row = cluster("a1 a2", *objects, used=8, forbidden=[kinds.BOUND_PODS]).one("what-if", drain=f"{HOST}=a1")
    assert pick(row, "effect nodes_have_room starts_again") == ("evicted", None, None)


def share_of(name, *objects):
    (row,) = (row for row in Scene(*objects).rows("fair-share") if row["name"] == name)
    return pick(row, "entitled held over_by")


def test_what_the_queues_of_a_nested_cohort_may_not_borrow_goes_to_the_others():
    objects = (
        flavor(),
        cohort("all", {"f": {GPU: 12}}),
        cohort("inner", parent="all"),
        cluster_queue("a", {"f": {GPU: (4, 0)}}, cohortName="inner"),
        cluster_queue("b", {"f": {GPU: 4}}, used={"f": {GPU: 16}}, cohortName="all"),
    )
    assert share_of("b", *objects) == (16, 16, 0)


def test_a_cohorts_quota_is_divided_only_among_the_queues_that_list_its_flavor():
    objects = (
        flavor("h100"),
        flavor("t4"),
        cohort("all", {"h100": {GPU: 8}}),
        cluster_queue("a", {"h100": {GPU: 0}}, used={"h100": {GPU: 8}}, cohortName="all"),
        *(cluster_queue(name, {"t4": {GPU: 4}}, cohortName="all") for name in "bc"),
    )
    assert share_of("a", *objects) == (8, 8, 0)


@pytest.mark.parametrize(
    ("listed", "entitled"),
    [
        ({"a": ["h100"], "b": ["h100"], "c": ["t4"]}, {"a": 4, "b": 4, "c": 8}),
        ({"a": ["h100"], "b": ["h100", "t4"]}, {"a": 8, "b": 8}),
    ],
    ids=["flavors apart", "one queue lists both"],
)
def test_flavors_are_divided_together_only_where_a_queue_lists_both(listed, entitled):
    queues = [
        cluster_queue(name, {each: {GPU: 0} for each in flavors}, cohortName="all") for name, flavors in listed.items()
    ]
    shared = cohort("all", {"h100": {GPU: 8}, "t4": {GPU: 8}})
    rows = Scene(flavor("h100"), flavor("t4"), shared, *queues).rows("fair-share", kind="ClusterQueue")
    assert {row["name"]: row["entitled"] for row in rows} == entitled


@pytest.mark.parametrize(
    ("own_limits", "other_limits"),
    [((0, None, 0), 0), (0, (0, 0))],
    ids=["its Cohort lends nothing", "the other Cohort borrows nothing"],
)
def test_quota_that_a_cohorts_limit_keeps_from_all_others_needs_no_reclaiming(own_limits, other_limits):
    scene = Scene(
        flavor(),
        cohort("org"),
        cohort("vision", {"f": {GPU: own_limits}}, parent="org"),
        cohort("speech", {"f": {GPU: other_limits}}, parent="org"),
        cluster_queue("cq", {"f": {GPU: 8}}, cohortName="vision"),
        cluster_queue("other", {"f": {GPU: 8}}, cohortName="speech", preemption={"reclaimWithinCohort": "Any"}),
        local_queue(),
        local_queue("other", "second"),
    )
    assert scene.rows("problems", code="QuotaNotReclaimable") == []
