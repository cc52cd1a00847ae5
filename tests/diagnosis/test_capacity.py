"""`capacity` and `domains`, and their metrics, against sums made by hand."""

import pytest

from kueue_board.model import kinds
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    cohort,
    flavor,
    local_queue,
    multikueue,
    pick,
    pod_set,
    workload,
)
from tests.support.setups import GPU, bound_pod, configuration, node, topology
from tests.web.metrics.scrapes import scrape

ON_NODES = "nodes allocatable free largest_free"
NODES = [
    node("a0", pool="a", block="x", rack="r0"),
    node("a1", pool="a", block="y", rack="r0"),
    node("a2", pool="a", block="y", rack="r0"),
    node("cordoned", cordoned=True, pool="a", block="y", rack="r1"),
    node("down", ready=False, pool="a", block="y", rack="r1"),
    node("b0", 4, pool="b"),
    bound_pod("some", "a0", 3),
    bound_pod("more-than-it-has", "a1", 9),
    bound_pod("draining", "cordoned", 1),
]
A = flavor("a", nodeLabels={"pool": "a"})
FULL = [A, cluster_queue("cq", {"a": {GPU: 4}}, used={"a": {GPU: 4}}), local_queue()]


def test_only_usable_nodes_count_and_flavors_that_share_them_say_so():
    scene = Scene(
        *NODES,
        A,
        flavor("any"),
        flavor("b", nodeLabels={"pool": "b"}),
        cohort("all", {"a": {GPU: 5}}),
        cluster_queue("cq", {"a": {GPU: 8}, "any": {GPU: 1}, "b": {GPU: 2}}, cohortName="all", used={"a": {GPU: 3}}),
    )
    columns = f"flavor {ON_NODES} unusable_nodes nominal reserved shares_nodes_with"
    assert [pick(row, columns) for row in scene.rows("capacity")] == [
        ("a", 3, 24, 13, 8, 2, 13, 3, "any"),
        ("any", 4, 28, 17, 8, 2, 1, 0, "a, b"),
        ("b", 1, 4, 4, 4, 0, 2, 0, "any"),
    ]


@pytest.mark.parametrize(
    ("waiting", "pending", "idle"),
    [
        ([], 0, 0),
        ([workload("one", pod_set({GPU: 2}, 2))], 4, 4),
        ([workload(f"job-{index}", {GPU: 4}) for index in range(4)], 16, 13),
        ([workload("never", {GPU: 5})], 5, 0),
        ([workload("off", {GPU: 1}, active=False)], 1, 0),
        ([workload("elsewhere", pod_set({GPU: 1}, nodeSelector={"pool": "b"}))], 0, 0),
        (
            [
                *multikueue("dispatch", {"east": None}),
                cluster_queue("cq", {"a": {GPU: 4}}, used={"a": {GPU: 4}}, admissionChecks=["dispatch"]),
                workload("remote", {GPU: 1}),
            ],
            1,
            0,
        ),
    ],
)
def test_free_gpus_are_idle_only_while_jobs_wait_that_could_use_them(waiting, pending, idle):
    scene = Scene(*NODES, *FULL, admitted("holder", {GPU: 4}, in_flavor="a"), *waiting)
    assert pick(scene.one("capacity"), "free pending_demand idle_while_waiting") == (13, pending, idle)
    assert scrape(scene).sums("flavor_gpus_idle_while_waiting", "flavor resource") == {("a", GPU): idle}


def test_domains_of_the_same_name_stay_apart_and_placed_pods_take_room_before_they_are_bound():
    placed = admitted("placed", {GPU: 6}, in_flavor="a")
    assignment = {"levels": ["kubernetes.io/hostname"], "domains": [{"values": ["a2"], "count": 1}]}
    placed["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] = assignment
    scene = Scene(
        *NODES,
        *FULL,
        node("unlabelled", pool="a"),
        flavor("a", nodeLabels={"pool": "a"}, topologyName="hall"),
        topology("hall", "block", "rack", "kubernetes.io/hostname"),
        placed,
    )
    assert [pick(row, f"parent domain {ON_NODES}") for row in scene.rows("domains", level="rack")] == [
        ("x", "r0", 1, 8, 5, 5),
        ("y", "r0", 2, 16, 2, 2),
        ("y", "r1", 0, 0, 0, 0),
    ]
    assert pick(scene.one("capacity"), f"{ON_NODES} unusable_nodes") == (3, 24, 7, 5, 3)


def test_the_largest_piece_is_on_one_node_where_the_lowest_level_is_a_rack():
    racked = flavor("a", nodeLabels={"pool": "a"}, topologyName="hall")
    scene = Scene(*NODES, *FULL, racked, topology("hall", "rack"))
    assert pick(scene.one("domains", domain="r0"), "nodes allocatable largest_free") == (3, 24, 8)


@pytest.mark.parametrize(
    ("kind", "unknown"),
    [
        (kinds.NODES, f"{ON_NODES} idle_while_waiting"),
        (kinds.FLAVORS, f"{ON_NODES} idle_while_waiting"),
        (kinds.WORKLOADS, "pending_demand idle_while_waiting"),
        (kinds.LOCAL_QUEUES, "pending_demand idle_while_waiting"),
        (kinds.COHORTS, "nominal"),
    ],
    ids=lambda each: getattr(each, "source", ""),
)
def test_what_cannot_be_read_is_null_and_mentioned(kind, unknown):
    shared = cluster_queue("cq", {"a": {GPU: 4}}, cohortName="all")
    reply = Scene(*NODES, *FULL, shared, workload("one", {GPU: 1}), forbidden=[kind]).table("capacity")
    figures = f"{ON_NODES} nominal pending_demand idle_while_waiting".split()
    assert {name for name in figures if reply["rows"][0][name] is None} == set(unknown.split())
    assert kind.title in reply["meta"]["warning"]


def test_without_pods_nothing_is_called_free():
    scene = Scene(*(each for each in NODES if each["kind"] == "Node"), *FULL)
    assert pick(scene.one("capacity"), ON_NODES) == (3, 24, None, None)
    assert "What is free is not known" in scene.table("capacity")["meta"]["warning"]
    assert [scrape(scene).total(f"flavor_{name}") for name in ("allocatable", "free")] == [24, None]


def test_devices_that_kueue_counts_under_a_name_of_its_own_are_unknown_and_not_zero():
    mapping = {"deviceClassMappings": [{"name": "whole-gpus", "deviceClassNames": ["gpu.nvidia.com"]}]}
    scene = Scene(*NODES, A, cluster_queue("cq", {"a": {"whole-gpus": 4}}), configuration(resources=mapping))
    assert pick(scene.one("capacity"), ON_NODES) == (3, None, None, None)


def test_the_metrics_of_a_recorded_cluster():
    gpus = scrape(Scene.of("gpus-v0.19.2"))
    assert gpus.sums("problems", "severity") == {"error": 2, "warning": 5}
    idle = {"large": 36, "misspelt": 0, "racks": 16, "small": 0}
    assert gpus.sums("flavor_gpus_idle_while_waiting", "flavor") == idle
    assert gpus.total("flavor_allocatable", resource="cpu") == 640
    assert scrape(Scene(*FULL)).sums("problems", "severity") == {"error": 0, "warning": 0}
    assert scrape(Scene(*FULL, forbidden=[kinds.CLUSTER_QUEUES])).total("problems") is None
