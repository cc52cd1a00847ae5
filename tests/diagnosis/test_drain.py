"""A drain, tried beforehand."""

import pytest

from kueue_board.model import kinds
from kueue_board.tables.errors import BadQueryError
from tests.support.nodes import GPU, HOST, IN_ONE_RACK, cluster, pod, running
from tests.support.scenes import pick, pod_set, workload


def drain(scene, selector):
    return {row["job"]: pick(row, "effect starts_again") for row in scene.rows("what-if", drain=selector)}


@pytest.mark.parametrize(("nodes", "starts_again"), [("a1 a2 b1", True), ("a1 a2", False)])
def test_outside_a_topology_a_job_keeps_its_quota(nodes, starts_again):
    scene = cluster(nodes, *running("x", "a1", "a2"), workload("next", {GPU: 8}), used=16, quota=16)
    assert drain(scene, f"{HOST}=a1") == {"x": ("evicted", starts_again)}
    assert scene.one("what-if", drain=f"{HOST}=a1")["nodes_have_room"] is starts_again


def test_it_is_open_which_of_two_jobs_gets_the_last_room():
    scene = cluster("a1 a2 b1", *running("x", "a1"), *running("y", "a2"), used=16)
    assert drain(scene, "rack=a") == {"x": ("evicted", None), "y": ("evicted", None)}


@pytest.mark.parametrize(
    ("nodes", "starts_again", "said"),
    [
        ("a1 a2 a3", True, "Kueue would place them on other Nodes"),
        ("a1 a2 b1 b2", True, "It would start again at once"),
        ("a1 a2 b1", False, "Without these Nodes it can never run"),
    ],
)
def test_kueue_replaces_a_node_in_the_rack_or_requeues(nodes, starts_again, said):
    scene = cluster(nodes, *running("x", "a1", "a2", placed=True), used=16, topology=True)
    row = scene.one("what-if", drain=f"{HOST}=a1")
    assert pick(row, "effect starts_again nodes") == ("evicted", starts_again, "a1")
    assert said in row["detail"]


def test_waiting_jobs_get_the_quota_or_are_shut_out():
    waiting = [workload("small", {GPU: 8}), workload("large", pod_set({GPU: 8}, 2, fields=IN_ONE_RACK))]
    scene = cluster("a1 a2 b1", *running("x", "a1", "a2", placed=True), *waiting, used=16, quota=16, topology=True)
    assert drain(scene, "rack=a") == {
        "x": ("evicted", False),
        "large": ("never_starts", None),
        "small": ("starts", None),
    }


def test_the_warning_tells_of_time_limits_and_of_pods_outside_kueue():
    scene = cluster("a1 a2", *running("x", "a1", maximumExecutionTimeSeconds=3600), pod("notebook", "a2", 2), used=8)
    warning = scene.table("what-if", drain="rack=a")["meta"]["warning"]
    assert "every Job of Kueue's there by 01:30 UTC on 1 Jan 2026" in warning
    assert "hold 2 GPUs there, in other" in warning


def test_a_job_whose_pods_cannot_be_seen_is_not_called_safe():
    scene = cluster("a1 b1", *running("x", "a1"), used=8, forbidden=[kinds.PODS, kinds.BOUND_PODS])
    assert drain(scene, "rack=a") == {"x": ("unknown", None)}


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"drain": "rack=z"}, "No Node matches"),
        ({"drain": "a1"}, f"give {HOST}=a1"),
        ({"drain": "rack=a", "nominal_quota": 1}, "not both"),
    ],
)
def test_a_drain_of_nothing_is_refused(parameters, said):
    with pytest.raises(BadQueryError, match=said):
        cluster("a1").rows("what-if", **parameters)
