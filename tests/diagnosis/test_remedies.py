"""A remedy is one that would help, says who applies it, and gives its figures."""

import gzip
import json

import pytest

from kueue_board.model.times import format_time
from kueue_board.sources.demo import STORED_AT
from scripts.demo.__main__ import TARGET
from tests.diagnosis.test_lasting import LATE, SOME_POD
from tests.diagnosis.test_options import GPU
from tests.diagnosis.test_stuck import deleted
from tests.support.scenes import Scene, admitted, cluster_queue, cohort, flavor, local_queue, pick, pod_set, workload

CPU = {"cpu": 1}


@pytest.fixture(scope="module")
def demo():
    return Scene(*json.loads(gzip.decompress(TARGET.read_bytes()))["items"], now=format_time(STORED_AT))


def borrower(waits, *others, cohorts_limit=None, used=0):
    """Its queue has 2 GPUs and may borrow 2 more, of 10 in all. There are 8 CPUs."""
    return Scene(
        flavor(),
        cohort("all", {"f": {GPU: 8}}),
        cohort("near", {"f": {GPU: (0, cohorts_limit)}}, parent="all"),
        cluster_queue("cq", {"f": {GPU: (2, 2), "cpu": 8}}, used={"f": {GPU: used, "cpu": used}}, cohortName="near"),
        local_queue(),
        workload("waits", waits),
        *others,
    ).why("waits", tenant="team")


@pytest.mark.parametrize(
    ("requests", "cohorts_limit", "raised"),
    [
        ({GPU: 10}, None, "from 2 to 8 GPUs"),
        ({GPU: 11}, None, None),
        ({GPU: 6}, 4, "from 2 to 4 GPUs"),
        ({GPU: 7}, 4, None),
        ({GPU: 10, "cpu": 9}, None, None),
    ],
)
def test_a_limit_is_the_remedy_only_if_raising_it_is_enough(requests, cohorts_limit, raised):
    row = borrower(requests, cohorts_limit=cohorts_limit)
    assert ("borrowingLimit" in row["action"]) is bool(raised)
    assert ("would not help" in row["summary"]) is not bool(raised)
    assert not raised or f"raise the borrowingLimit of ClusterQueue cq {raised} in flavor f." in row["action"]


@pytest.mark.parametrize(("cpu", "cohorts_limit", "named"), [(1, None, True), (1, 2, False), (6, None, False)])
def test_a_limit_on_idle_quota_is_the_remedy_only_if_nothing_else_is_short(cpu, cohorts_limit, named):
    row = borrower({GPU: 3, "cpu": cpu}, cohorts_limit=cohorts_limit, used=3)
    assert row["reason"] == "WaitingForQuota"
    assert ("borrowingLimit" in row["action"]) is named


@pytest.mark.parametrize(("pods", "in_pods"), [(5, ", which is enough for 4 of its 5 Pods"), (9, "")])
def test_a_request_that_is_too_large_is_told_its_bound_and_never_under_half_of_its_pods(pods, in_pods):
    assert f"at most 4 GPUs in flavor f{in_pods}." in borrower(pod_set({GPU: 1}, pods))["action"]


def test_a_job_larger_than_its_nodes_is_not_told_of_a_limit(demo):
    action = demo.why("pretrain-405b", "llm")["action"]
    assert "12 of its 16 Pods" in action
    assert "both quota and Nodes" in action
    assert "borrowingLimit" not in action


@pytest.mark.parametrize(("gpus", "named"), [(16, True), (8, False)])
def test_another_queue_is_advised_only_if_it_would_do(gpus, named):
    other = cluster_queue("other", {"f": {GPU: gpus}}, used={"f": {GPU: gpus}})
    action = borrower({GPU: 12}, other, local_queue("other", "large"))["action"]
    assert ("use the LocalQueue large, where it may have to wait" in action) is named
    assert "another queue" not in action


def test_flavors_that_are_ruled_out_alike_share_a_plural(demo):
    row = demo.why("video-gen", "vision")
    assert "a100 and h100 do not meet" in row["summary"]
    assert "queue" not in row["action"].lower()


def behind(*holders, needs=1):
    quota = {"f": {"cpu": len(holders)}}
    waits = workload("waits", {"cpu": needs})
    return Scene(flavor(), cluster_queue("cq", quota, used=quota), local_queue(), SOME_POD, *holders, waits, now=LATE)


def without_pods(name, **options):
    return admitted(name, CPU, kind="RayJob", **options)


def test_a_teams_own_stuck_job_is_named_first_and_offered_to_stop():
    scene = behind(without_pods("alien", namespace="other"), without_pods("ours"))
    row = scene.why("waits", tenant="team")
    assert "not used by ours" in row["summary"]
    assert "by 1 other Workload." in row["summary"]
    assert "by alien (namespace other)." in scene.why("waits")["summary"]
    assert "ours is your team's own, so fix or delete it" in row["action"]
    stop = scene.one("options", tenant="team", job="waits", change="stop")
    assert pick(stop, "value outcome") == ("ours", "starts")


@pytest.mark.parametrize(
    ("holders", "needs"),
    [
        (lambda: [without_pods("alien", namespace="other")], 1),
        (lambda: [deleted(without_pods("going"))], 1),
        (lambda: [without_pods("ours"), without_pods("alien", namespace="other")], 2),
    ],
)
def test_no_stop_is_offered_that_the_team_cannot_make_or_that_would_not_do(holders, needs):
    assert not behind(*holders(), needs=needs).rows("options", job="waits", change="stop")


def test_a_job_that_lacks_nodes_is_not_told_of_quota_to_free(demo):
    row = demo.why("asr-large", "speech")
    assert "Some room on the Nodes is held but not used by vocoder" in row["summary"]
    assert "retrieval (namespace recsys)" in row["summary"]
    assert "quota" not in row["action"]


@pytest.mark.parametrize("tenant", [None, "recsys"])
def test_the_head_of_a_strict_queue_is_the_first_blocker(demo, tenant):
    first, *others = demo.rows("blockers", tenant=tenant, namespace="recsys", job="embeddings-p5cj2")
    assert pick(first, "blocker relation") == ("train-ranker", "ahead")
    assert others


def test_a_head_of_another_namespace_is_the_first_blocker_too():
    scene = Scene(
        flavor(),
        cluster_queue("cq", {"f": CPU}, used={"f": CPU}, queueingStrategy="StrictFIFO"),
        local_queue(),
        local_queue(namespace="other"),
        workload("head", CPU, namespace="other", priority=2),
        workload("second", CPU, priority=1),
        workload("waits", CPU),
    )
    assert [row["blocker"] for row in scene.rows("blockers", tenant="team", job="waits")] == [None, "second"]


def test_an_option_gives_the_present_quota_and_says_whose_consent_it_needs(demo):
    quota = demo.one("options", namespace="recsys", job="train-ranker", change="quota")
    assert "from 24 to 28 GPUs" in quota["detail"]
    priority = demo.one("options", namespace="recsys", job="embeddings-p5cj2", change="priority_class")
    assert "needs an administrator's consent" in priority["detail"]


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ("Job", "`kubectl label job lost -n team kueue.x-k8s.io/queue-name=main --overwrite`"),
        ("JobSet", "`kubectl label jobset lost -n team kueue.x-k8s.io/queue-name=main --overwrite`"),
        ("StatefulSet", "Submit it again with the label"),
    ],
)
def test_a_missing_queue_is_corrected_in_place_where_kueue_allows_that(kind, advice):
    lost = workload("lost", CPU, kind=kind, queueName="mian")
    scene = Scene(flavor(), cluster_queue("cq", {"f": CPU}), local_queue(name="a"), local_queue(name="main"), lost)
    assert advice in scene.why("lost")["action"]
