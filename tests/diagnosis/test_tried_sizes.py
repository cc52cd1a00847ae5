"""Advice for a Job that a topology has no room for, and figures for each resource that a Job is short of."""

import pytest

from tests.diagnosis.test_gpus import gpus
from tests.support.nodes import GPU, HOST, IN_ONE_RACK, cluster, node, running
from tests.support.scenes import Scene, admitted, cluster_queue, core, flavor, local_queue, pick, pod_set, workload


def options(scene, job="waits", namespace="team"):
    rows = scene.rows("options", tenant=namespace, namespace=namespace, job=job)
    return {row["change"]: row["value"] for row in rows}


def waits(gpus=8, pods=1, **spec):
    return workload("waits", pod_set({GPU: gpus}, pods, fields=IN_ONE_RACK), **spec)


def racks(*objects, used):
    return cluster("a1 a2 b1 b2", *objects, used=used, topology=True)


def placed(job, on, gpus=1, **options):
    return running(job, on, gpus=gpus, placed=True, **options)[0]


def test_a_job_is_offered_the_pods_that_fit_and_its_teams_jobs_to_stop():
    assert options(gpus(), "whole-rack", "racks") == {"requests": f"{GPU}=7", "stop": "crumb-2,crumb-3"}
    action = gpus().why("whole-rack", "racks", tenant="racks")["action"]
    assert "7 GPUs in each Pod" in action and "crumb-2 and crumb-3" in action
    stop = gpus().one("options", namespace="racks", job="whole-rack", change="stop")
    assert pick(stop, "who outcome nodes_have_room would_preempt_count") == ("user", "starts", True, 0)


def test_a_job_that_never_starts_is_told_the_size_that_could_and_the_one_that_starts_now():
    action = gpus().why("huge-pod", "racks", tenant="racks")["action"]
    assert "at most 8 GPUs" in action and "ask for 7 GPUs" in action and "fewer" not in action
    assert "at most 2" in gpus().why("three-nodes", "racks")["action"]
    assert options(gpus(), "three-nodes", "racks") == {"requests": f"{GPU}=3"}


def test_the_offered_size_starts_and_the_next_does_not():
    def outcome(gpus_per_pod):
        return racks(*crumbs, waits(gpus_per_pod, 2), used=8).why("waits")["outcome"]

    crumbs = [placed(f"on-{name}", name, 2, namespace="other") for name in ("a1", "a2", "b1", "b2")]
    assert options(racks(*crumbs, waits(8, 2), used=8)) == {"requests": f"{GPU}=6"}
    assert (outcome(6), outcome(7)) == ("starts", "waits")


def test_a_job_that_only_waits_is_not_cut_to_less_than_half():
    crumbs = [placed(f"on-{name}", name, 5, namespace="other") for name in ("a1", "a2", "b1", "b2")]
    assert options(racks(*crumbs, waits(), used=20)) == {}


def test_only_the_jobs_that_must_go_are_stopped():
    """Rack a is the emptier, but another team is in it."""
    others = placed("theirs", "a1", namespace="other")
    own = [placed("useless", "a2"), placed("one", "b1", 5), placed("two", "b2", 5)]
    assert options(racks(others, *own, waits(8, 2), used=12))["stop"] == "one,two"


@pytest.mark.parametrize("holder", [{"namespace": "other"}, {"priority": 100}], ids=str)
def test_neither_another_teams_job_nor_a_more_important_one_is_stopped(holder):
    crumbs = [placed(f"on-{name}", name, **holder) for name in ("a1", "a2", "b1", "b2")]
    assert "stop" not in options(racks(*crumbs, waits(), used=4))


def test_no_job_is_stopped_for_room_that_one_ahead_would_take():
    crumbs = [placed(f"on-{name}", name) for name in ("a1", "a2", "b1", "b2")]
    ahead = workload("ahead", pod_set({GPU: 8}, fields=IN_ONE_RACK), namespace="other", priority=5)
    scene = racks(*crumbs, local_queue(namespace="other"), ahead, waits(), used=4)
    assert "stop" not in options(scene)
    assert options(racks(*crumbs, waits(), used=4))["stop"].count(",") == 0


def test_a_teams_job_in_another_queue_on_the_same_nodes_can_be_stopped():
    side = cluster_queue("side", {"f": {GPU: 8}}, used={"f": {GPU: 1}})
    crumb = placed("crumb", "a1", queue="side", queueName="side")
    scene = cluster("a1", side, local_queue("side", "side"), crumb, waits(), topology=True)
    assert options(scene)["stop"] == "crumb"


def one_node(*objects, topology="t"):
    small = node("a1")
    small["status"]["allocatable"] |= {"cpu": 32, "memory": "64Gi"}
    return Scene(
        flavor(nodeLabels={"pool": "gpu"}, topologyName=topology),
        {**flavor("t", levels=[{"nodeLabel": "rack"}, {"nodeLabel": HOST}]), "kind": "Topology"},
        cluster_queue("cq", {"f": {GPU: 64, "cpu": 999, "memory": "9Ti"}}),
        local_queue(),
        core("Pod", "dns", "kube-system", spec={"nodeName": "a1", "containers": [{}]}, status={"phase": "Running"}),
        small,
        *objects,
    )


def test_every_request_that_is_too_large_is_named_and_lowered():
    scene = one_node(workload("waits", pod_set({GPU: 10, "cpu": 40, "memory": "10Gi"}, fields=IN_ONE_RACK)))
    assert set(options(scene)["requests"].split(",")) == {f"{GPU}=8", "cpu=32"}
    assert "10 GPUs and 40 CPUs, and the largest Node of flavor f has 8 and 32" in scene.why("waits")["summary"]


def test_a_pods_size_covers_its_containers_limits_and_init_containers():
    spec = pod_set({}, fields=IN_ONE_RACK)
    half = {"resources": {"limits": {GPU: 5}}}
    spec["template"]["spec"] = {"containers": [half, half], "initContainers": [{"resources": {"limits": {GPU: 10}}}]}
    assert options(one_node(workload("waits", spec))) == {"requests": f"{GPU}=8"}


def test_a_limit_ranges_minimum_for_another_resource_hides_no_size():
    limits = core("LimitRange", "least", "team", spec={"limits": [{"type": "Container", "min": {"cpu": 8}}]})
    scene = one_node(limits, workload("waits", pod_set({"cpu": 8, "memory": "100Gi"}, fields=IN_ONE_RACK)))
    assert options(scene) == {"requests": "memory=64Gi"}


def test_outside_a_topology_one_pod_is_not_told_to_be_fewer():
    row = cluster("a1", *running("runs", "a1", gpus=4), used=4).one("dry-run", namespace="team", requests=f"{GPU}=8")
    assert "a smaller Pod" in row["action"] and "fewer" not in row["action"]
    row = one_node(topology=None).one("dry-run", namespace="team", requests=f"{GPU}=10,cpu=40")
    assert "10 GPUs and 40 CPUs" in row["summary"]


def test_each_resource_that_is_short_has_its_figures_and_its_holders():
    summary = gpus().why("next", "both", tenant="both")["summary"]
    assert all(figures in summary for figures in ("2 CPUs", "1 of 8", "8 GPUs", "4 of 8"))
    rows = gpus().rows("blockers", tenant="both", job="next")
    assert [pick(row, "blocker resource held") for row in rows] == [("holder", "cpu", 7), ("holder", GPU, 4)]


def test_other_teams_hold_a_sum_of_each_resource_and_each_excess_is_named():
    held = {"cpu": 7, GPU: 6}
    queue = cluster_queue("cq", {"f": {"cpu": 8, GPU: 8}}, used={"f": held})
    jobs = workload("waits", {"cpu": 4, GPU: 4}), workload("giant", {"cpu": 20, GPU: 10})
    scene = Scene(queue, flavor(), local_queue(), admitted("runs", held, namespace="other"), *jobs)
    rows = scene.rows("blockers", tenant="team", job="waits", relation="holding")
    assert {pick(row, "blocker count resource held") for row in rows} == {(None, 1, "cpu", 7), (None, 1, GPU, 6)}
    summary = scene.why("giant")["summary"]
    assert "20 CPUs" in summary and "10 GPUs" in summary
