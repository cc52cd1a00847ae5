"""Why a Workload has no quota, in cases beyond the recordings."""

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
    pick,
    pod_set,
    workload,
)

GPU = "nvidia.com/gpu"
ENVELOPE = "couldn't assign flavors to pod set main: "
SHORT = ENVELOPE + "insufficient unused quota for cpu in flavor f, 2 more needed"
TOO_BIG = ENVELOPE + "insufficient quota for cpu in flavor f, request > maximum capacity (6 > 5)"
NUMBERS = "reason flavor resource requested available shortfall max_available"


def scene(*objects, quota=8, used=0, flavors=None, forbidden=(), **spec):
    groups = flavors or {"f": {"cpu": quota}}
    queue = cluster_queue("cq", groups, used=used if isinstance(used, dict) else {"f": {"cpu": used}}, **spec)
    return Scene(queue, local_queue(), *map(flavor, groups), *objects, forbidden=forbidden)


def test_the_sentence_of_the_recorded_single_queue():
    row = Scene.of("single-queue-v0.19.2").why("sample-job-3", "default")
    assert (
        row["summary"]
        == "Needs 3 CPUs (3 Pods × 1); cluster-queue has 0 of 9 free in default-flavor. Nothing is ahead of it."
    )


def test_pod_sets_that_fit_alone_are_not_blamed_alone():
    made = workload("job", pod_set({GPU: 16}, name="big"), pod_set({GPU: 8}, name="small"))
    row = scene(made, flavors={"f": {GPU: 16}}).why("job")
    assert pick(row, NUMBERS) == ("ExceedsMaxQuota", "f", GPU, 24, 16, 8, 16)
    assert row["summary"] == (
        "It can never start as submitted. Needs 24 GPUs in total (big 16 + small 8); cq can never give more than 16 "
        "in flavor f."
    )


def test_a_pod_set_is_never_split_but_pod_sets_are():
    flavors = {"f": {"cpu": 4}, "g": {"cpu": 4}}
    halves = workload("halves", pod_set({"cpu": 3}, name="a"), pod_set({"cpu": 3}, name="b"))
    both = scene(workload("whole", pod_set({"cpu": 3}, 2)), halves, flavors=flavors)
    assert [both.why(job)["reason"] for job in ("whole", "halves")] == ["ExceedsMaxQuota", "PendingEvaluation"]


def test_pod_sets_of_one_group_share_a_flavor():
    together = {"topologyRequest": {"preferred": "rack", "podSetGroupName": "g"}}
    grouped = workload("job", *(pod_set({"cpu": 3}, name=name, fields=together) for name in "ab"))
    queue = cluster_queue("cq", {"f": {"cpu": 4}, "g": {"cpu": 4}})
    flavors = [flavor(name, topologyName="t") for name in "fg"]
    assert pick(Scene(queue, local_queue(), grouped, *flavors).why("job"), "reason requested") == ("ExceedsMaxQuota", 6)


def test_never_is_not_said_while_some_choice_of_flavors_would_do():
    made = workload("job", pod_set({"cpu": 2}, name="small"), pod_set({"cpu": 6}, name="big"))
    row = scene(made, flavors={"f": {"cpu": 6}, "g": {"cpu": 2}}, used=1).why("job")
    assert pick(row, NUMBERS) == ("WaitingForQuota", "f", "cpu", 6, 5, 1, 6)


def test_the_numbers_are_of_a_flavor_that_could_hold_it_and_of_its_shortest_resource():
    flavors = {"near": {"cpu": 7, "memory": 100}, "f": {"cpu": 8, "memory": 100}}
    made = workload("job", {"cpu": 8, "memory": 10})
    row = scene(made, flavors=flavors, used={"f": {"cpu": 4, "memory": 99}}).why("job")
    assert pick(row, NUMBERS) == ("WaitingForQuota", "f", "memory", 10, 1, 9, 100)
    assert "also needs 8 CPUs" in row["summary"]


@pytest.mark.parametrize(
    ("message", "quota", "used", "reason"),
    [(TOO_BIG, 8, 0, "PendingEvaluation"), (TOO_BIG, 8, 4, "WaitingForQuota"), (SHORT, 5, 0, "ExceedsMaxQuota")],
)
def test_a_message_from_before_a_quota_change_is_overruled(message, quota, used, reason):
    assert scene(workload("job", {"cpu": 6}, message=message), quota=quota, used=used).why("job")["reason"] == reason


def test_kueue_wins_about_a_resource_that_only_its_configuration_knows():
    said = ENVELOPE + "insufficient unused quota for x.io/credits in flavor f, 5 more needed"
    row = scene(workload("job", {"cpu": 1}, message=said), flavors={"f": {"cpu": 8, "x.io/credits": 9}}).why("job")
    assert pick(row, "reason resource shortfall") == ("WaitingForQuota", "x.io/credits", 5)


def test_a_resource_that_kueue_left_out_for_another_workload_is_not_held_against_this_one():
    running = admitted("running", {"cpu": 1}, spec=pod_set({"cpu": 1, "x.io/nic": 1}))
    untried = workload("job", {"cpu": 2, "x.io/nic": 1})
    assert scene(untried).why("job")["reason"] == "ResourceNotCovered"
    assert scene(untried, running).why("job")["reason"] == "PendingEvaluation"


def test_a_request_of_zero_needs_no_quota():
    assert scene(workload("job", {"cpu": 1, GPU: 0})).why("job")["reason"] == "PendingEvaluation"


def test_unresolved_claims_are_never_said_to_fit():
    made = workload("job", pod_set({"cpu": 4}, resourceClaims=[{"resourceClaimTemplateName": "two"}]))
    assert [scene(made, used=used).why("job")["reason"] for used in (0, 8)] == ["Unknown", "WaitingForQuota"]


def test_a_new_slice_needs_only_the_difference():
    grown = workload("job", pod_set({"cpu": 2}, 4))
    grown["metadata"]["annotations"] = {"kueue.x-k8s.io/workload-slice-replacement-for": "team/wl-old"}
    old = admitted("old", {"cpu": 6}, 3, spec=pod_set({"cpu": 2}, 3))
    assert pick(scene(grown, old, used=7).why("job"), "reason requested shortfall") == ("WaitingForQuota", 2, 1)


def test_older_releases_match_affinity_on_the_keys_of_every_flavor():
    objects = [workload("job", pod_set({"cpu": 4}, nodeSelector={"model": "a100"})), local_queue()]
    objects += [flavor("a100", nodeLabels={"model": "a100"}), flavor("plain")]
    queue = cluster_queue("cq", {"a100": {"cpu": 2}, "plain": {"cpu": 8}})
    assert Scene(queue, *objects).why("job")["reason"] == "PendingEvaluation"
    assert Scene({**queue, "apiVersion": "kueue.x-k8s.io/v1beta1"}, *objects).why("job")["reason"] == "ExceedsMaxQuota"


def test_a_topology_request_needs_a_flavor_with_that_level():
    made = workload("job", pod_set({"cpu": 1}, fields={"topologyRequest": {"required": "rack"}}))
    row = scene(made).why("job")
    assert (row["reason"], "f has no Topology" in row["summary"]) == ("NoMatchingFlavor", True)


def test_a_parked_workload_is_not_the_head_of_a_strict_queue():
    backoff = {"conditions": [condition("Requeued", False, "PodsReadyTimeout")]}
    parked = [
        workload("off", {"cpu": 1}, active=False, priority=9),
        workload("later", {"cpu": 1}, status=backoff, priority=9),
    ]
    strict = scene(
        *parked, workload("head", {"cpu": 9}, priority=5), workload("job", {"cpu": 1}), queueingStrategy="StrictFIFO"
    )
    row = strict.why("job")
    assert pick(row, "reason blocked_by position_in_cluster_queue") == ("BlockedByHead", "head", None)
    assert "The Job at the head can never start" in row["summary"]


def test_an_absent_namespace_selector_admits_nobody():
    assert scene(workload("job", {"cpu": 1}), namespaceSelector=None).why("job")["reason"] == "NamespaceNotAllowed"


def test_every_obstacle_shows_in_the_trail_and_the_first_is_the_reason():
    stuck = scene(workload("job", {"cpu": 9}, active=False), stopPolicy="Hold")
    assert pick(stuck.why("job"), "reason never_starts") == ("Deactivated", True)
    assert [pick(row, "step state reason") for row in stuck.rows("why-steps", job="job")] == [
        ("Job", "ok", None),
        ("Workload", "blocked", "Deactivated"),
        ("LocalQueue", "ok", None),
        ("ClusterQueue", "blocked", "ClusterQueueStopped"),
        ("Quota", "blocked", "ExceedsMaxQuota"),
        ("Checks", "ok", None),
        ("Pods", "waiting", None),
    ]


def test_a_wait_for_victims_or_for_pods_ends_when_they_are_gone():
    preempting = workload("a", {"cpu": 6}, message=SHORT + ". Pending the preemption of 1 workload(s)")
    blocked = workload("b", {"cpu": 1}, message="waiting for all admitted workloads to be in PodsReady condition")
    assert [row["reason"] for row in scene(preempting, blocked, used=4).rows("workloads")] == [
        "WaitingForQuota",
        "PendingEvaluation",
    ]


def test_a_wait_for_pods_holds_up_those_that_do_not_say_so():
    blocked = workload("b", {"cpu": 1}, message="waiting for all admitted workloads to be in PodsReady condition")
    row = scene(blocked, admitted("slow", {"cpu": 1}), workload("job", {"cpu": 2})).why("job")
    assert pick(row, "reason blocked_by") == ("WaitingForPodsReady", "slow")


def test_a_message_that_is_not_understood_is_quoted():
    row = scene(workload("job", {"cpu": 1}, message="the moon is in the wrong phase")).why("job")
    assert (row["reason"], '"the moon is in the wrong phase"' in row["summary"]) == ("Unknown", True)


@pytest.mark.parametrize("kind", [kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.FLAVORS])
def test_what_cannot_be_read_is_not_taken_for_missing(kind):
    row = scene(workload("job", {"cpu": 1}), forbidden=[kind]).why("job")
    assert (row["reason"], f"{kind.title} cannot be read" in row["summary"]) == ("Unknown", True)


@pytest.mark.parametrize(
    ("message", "numbers"),
    [
        (SHORT, ("WaitingForQuota", "f", "cpu", 6, None, 2, None)),
        (TOO_BIG, ("ExceedsMaxQuota", "f", "cpu", 6, None, None, 5)),
    ],
)
def test_without_the_cluster_queue_kueues_message_answers(message, numbers):
    assert (
        pick(scene(workload("job", {"cpu": 6}, message=message), forbidden=[kinds.CLUSTER_QUEUES]).why("job"), NUMBERS)
        == numbers
    )


def test_a_selector_on_labels_that_cannot_be_read_is_unknown():
    objects = (workload("job", {"cpu": 1}), core("Namespace", "team", labels={"tier": "gold"}))
    selector = {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}
    assert scene(*objects, **selector).why("job")["reason"] == "PendingEvaluation"
    assert scene(*objects, **selector, forbidden=[kinds.NAMESPACES]).why("job")["reason"] == "Unknown"


def test_fit_and_blockers_of_a_lender():
    zoo = Scene.of("zoo-v0.19.2")
    where = {"namespace": "team-b", "job": "lent-out"}
    assert pick(zoo.one("fit", **where), "flavor requested available shortfall max_available verdict") == (
        "h100",
        4,
        2,
        2,
        8,
        "short",
    )
    assert pick(zoo.one("blockers", **where), "blocker relation blocker_namespace held") == (
        "borrower",
        "holding",
        "team-a",
        6,
    )
    assert [pick(row, "blocker relation") for row in zoo.rows("blockers", namespace="etl", job="sidecars")] == [
        ("backfill", "ahead"),
        ("small", "ahead"),
    ]


def test_a_sibling_is_no_blocker_where_the_queues_own_limit_is():
    borrower = cluster_queue("cq", {"f": {"cpu": (2, 0)}}, used={"f": {"cpu": 2}}, cohortName="c")
    sibling = cluster_queue("other", {"f": {"cpu": 8}}, used={"f": {"cpu": 8}}, cohortName="c")
    running = [admitted("ours", {"cpu": 2}), admitted("theirs", {"cpu": 8}, queue="other")]
    rows = Scene(borrower, sibling, flavor(), local_queue(), workload("job", {"cpu": 1}), *running).rows(
        "blockers", job="job"
    )
    assert [row["blocker"] for row in rows] == ["ours"]
