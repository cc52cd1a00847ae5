"""Who is on each Node, inside Kueue and outside it."""

import json

import pytest

from kueue_board.model import kinds
from kueue_board.sources.snapshot_format import write_header
from kueue_board.tables.errors import BadQueryError
from tests.support.nodes import GPU, IN_ONE_RACK, cluster, node, pod, running
from tests.support.scenes import NOW, condition, core, pick, pod_set, workload

MAINTENANCE = {"key": "maintenance", "effect": "NoSchedule"}


def mixed(**options):
    return cluster(
        "a1 a2 b1 b2",
        node("c1", unschedulable=True),
        *running("limited", "a1", gpus=4, maximumExecutionTimeSeconds=3600),
        *running("open", "a2", gpus=2),
        pod("notebook", "b1", 3),
        pod("debug", "a2", 1, "team"),
        used=6,
        **options,
    )


def test_each_node_has_its_gpus_its_jobs_and_its_end():
    columns = "name state flavors gpu free_gpu outside_kueue_gpu jobs empty_by"
    assert [pick(row, columns) for row in mixed().rows("nodes")] == [
        ("a1", "ready", "f", 8, 4, 0, 1, "2026-01-01T01:30:00Z"),
        ("a2", "ready", "f", 8, 5, 1, 1, None),
        ("b1", "ready", "f", 8, 5, 3, 0, None),
        ("b2", "ready", "f", 8, 8, 0, 0, NOW),
        ("c1", "cordoned", "f", 8, 0, 0, 0, NOW),
    ]


def test_without_pods_no_node_looks_free_or_empty():
    row = mixed(forbidden=[kinds.BOUND_PODS, kinds.PODS]).one("nodes", name="a1")
    assert pick(row, "gpu free_gpu outside_kueue_gpu jobs empty_by") == (8, None, None, None, None)


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("rack=a", "a1 a2"),
        ("rack in (b, c),pool", "b1 b2 c1"),
        ("rack notin (a,b), !spot", "c1"),
        ("rack!=a,rack==c", "c1"),
    ],
)
def test_nodes_are_selected_as_by_kubectl(selector, names):
    assert [row["name"] for row in mixed().rows("nodes", selector=selector)] == names.split()


@pytest.mark.parametrize("selector", ["rack in (a", "=a", "rack=a b", "rack=a,", "rack>a"])
def test_a_malformed_selector_is_refused(selector):
    with pytest.raises(BadQueryError, match="is not a label selector"):
        mixed().rows("nodes", selector=selector)


def test_use_outside_kueue_is_told_by_namespace():
    scene = mixed()
    assert scene.one("capacity")["outside_kueue"] == 4
    assert [pick(row, "namespace requested") for row in scene.rows("outside-kueue")] == [("other", 3), ("team", 1)]


def test_a_workloads_pods_without_labels_are_not_outside_kueue():
    made, its_pod = running("old", "a1")
    its_pod["metadata"] |= {"labels": {}, "annotations": {}, "ownerReferences": made["metadata"]["ownerReferences"]}
    assert pick(cluster("a1", made, its_pod, used=8).one("nodes"), "outside_kueue_gpu jobs") == (0, 1)
    its_pod["metadata"]["ownerReferences"] = []
    job = core("Job", "old", "team", spec={}, status={"active": 1, "ready": 1})
    other = running("new", "a2")
    row = cluster("a1 a2", made, its_pod, job, *other, used=16).one("nodes", name="a1")
    assert pick(row, "outside_kueue_gpu jobs") == (None, None)


def test_a_snapshots_header_keeps_the_namespaces_and_no_pods_name():
    header = json.dumps(write_header(mixed().store, 0, "0")["nodeUsage"])
    assert json.loads(header)[2]["unlabelled"] == {"other": {GPU: 3, "pods": 1}}
    assert "notebook" not in header


@pytest.mark.parametrize(("tolerations", "idle"), [([], 2), ([{"key": "maintenance", "operator": "Exists"}], 8)])
def test_tainted_gpus_are_idle_only_for_jobs_that_tolerate_them(tolerations, idle):
    waiting = workload("next", pod_set({GPU: 8}, tolerations=tolerations))
    scene = cluster("a1", node("b1", taints=[MAINTENANCE]), *running("first", "a1", gpus=6), waiting, used=6, quota=8)
    assert pick(scene.one("capacity"), "free idle_while_waiting") == (10, idle)


def racks():
    done, _ = running("done", "a1", placed=True, conditions=[condition("Finished", True)])
    waiting = workload("next", pod_set({GPU: 8}, 2, fields=IN_ONE_RACK))
    jobs = [*running("x", "a1", placed=True), *running("y", "b2", placed=True)]
    return cluster("a1 a2 b1 b2", done, *jobs, waiting, used=16, topology=True)


@pytest.mark.parametrize("asked", [{"domain": "a"}, {"domain": "a1"}, {"domain": "a/a1"}, {"node": "a1"}])
def test_placements_are_found_by_any_level(asked):
    rows = racks().rows("placements", sort="job", **asked)
    assert [pick(row, "job path live") for row in rows] == [("done", "a/a1", False), ("x", "a/a1", True)]


def test_blockers_say_where_each_job_is_in_the_way_to_administrators_only():
    asked = {"namespace": "team", "job": "next", "sort": "blocker"}
    rows = racks().rows("blockers", **asked)
    assert [pick(row, "blocker domains nodes") for row in rows] == [("x", "a", "a1"), ("y", "b", "b2")]
    assert {pick(row, "domains nodes") for row in racks().rows("blockers", tenant="team", **asked)} == {(None, None)}


def test_a_tenant_learns_no_rack_from_placements():
    assert racks().rows("placements", tenant="team", domain="a") == []
    assert racks().one("placements", tenant="team", job="x")["path"] == "a1"
