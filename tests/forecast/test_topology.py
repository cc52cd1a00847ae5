"""Two Nodes of 8 GPUs each run a Job of 4. Quota for a Job of 8 is free, and no Node is."""

import pytest

from kueue_board.forecast import Basis, Forecaster
from kueue_board.model import kinds
from tests.support.scenes import Scene, admitted, cluster_queue, condition, flavor, local_queue, workload
from tests.support.setups import GPU, bound_pod, node, topology


def at(minute):
    return f"2026-01-01T00:{minute:02}:00Z"


def run(name, on, started, ended=None):
    made = admitted(name, {GPU: 4})
    made["status"]["conditions"] = [condition(each, True, at=at(started)) for each in ("QuotaReserved", "Admitted")]
    made["status"]["conditions"] += [condition("Finished", True, "Succeeded", at=at(ended))] if ended else []
    placement = {"levels": ["kubernetes.io/hostname"], "domains": [{"values": [on], "count": 1}]}
    made["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] = placement
    return made


def estimate(*pods, **options):
    state = Scene(
        *(topology(), flavor(topologyName="hall"), local_queue(), node("a", rack="r"), node("b", rack="r")),
        cluster_queue("cq", {"f": {GPU: 16}}, used={"f": {GPU: 8}}),
        *(run(f"train-{index}", "a", 0, 20) for index in range(10)),
        *(run("train-20", "a", 45), run("train-21", "b", 40), workload("whole", {GPU: 8})),
        *(bound_pod("agent", "a", 0), *pods),
        now=at(50),
        **options,
    ).state
    return Forecaster().complete(state).estimate(state, state.namespace("team").infos["wl-whole"])


def test_a_job_starts_when_a_node_empties():
    found = estimate()
    assert found.window.median - found.made_at == pytest.approx(600, rel=0.1)


def test_pods_from_outside_kueue_are_not_expected_to_end():
    found = estimate(bound_pod("server", "b", 1))
    assert found.window.median - found.made_at == pytest.approx(900, rel=0.1)
    assert estimate(bound_pod("one", "a", 1), bound_pod("two", "b", 1)).basis is Basis.NO_END_IN_SIGHT


def test_there_is_no_estimate_where_the_pods_on_the_nodes_are_unknown():
    assert estimate(forbidden=[kinds.BOUND_PODS]).basis is Basis.OBSTACLE
