"""Quota figures that must make sense beside each other."""

import random

import pytest

from kueue_board.model.queues import FlavorResource
from tests.support import scenes
from tests.support.scenes import Scene, pick


def queue(name, quota, used=0, **spec):
    return scenes.cluster_queue(name, {"f": {"cpu": quota}}, used={"f": {"cpu": used}}, **spec)


def test_the_largest_borrower_sorts_first_though_it_has_no_quota():
    scene = Scene(
        queue("lender", 20, 2, cohortName="all"),
        queue("modest", 4, 5, cohortName="all"),
        queue("pauper", 0, 12, cohortName="all"),
        queue("solo", 4, 4),
    )
    rows = scene.rows("quotas", sort="-borrowed_share,-utilization")
    shares = [("pauper", 0.5), ("modest", 1 / 24), ("solo", 0), ("lender", 0)]
    assert [pick(row, "cluster_queue borrowed_share") for row in rows] == shares


def test_a_stopped_queue_has_nothing_free():
    scene = Scene(
        scenes.flavor(),
        queue("cq", 8),
        queue("held", 8, stopPolicy="Hold"),
        scenes.local_queue("cq", "a"),
        scenes.local_queue("cq", "b", stopPolicy="Hold"),
        scenes.local_queue("held", "c"),
    )
    running, stopped = (True, 8, 8), (False, 8, 0)
    assert [pick(row, "active available free_now") for row in scene.rows("quotas")] == [running, stopped]
    rows = scene.rows("local-queue-usage")
    assert [pick(row, "active available free_now") for row in rows] == [running, stopped, stopped]


def test_a_cohort_never_holds_more_than_its_most():
    rows = {row["cohort"]: row for row in Scene.of("edges-v0.19.2").rows("cohort-quotas")}
    assert pick(rows["company"], "nominal reserved max_available max_reserved") == (34, 22, 13, 34)
    assert rows.pop("loop-a")["max_reserved"] is None
    assert all(row["reserved"] <= row["max_reserved"] for row in rows.values())


@pytest.mark.parametrize("seed", range(25))
def test_a_cohorts_most_is_what_its_queues_hold_once_each_has_taken_all_it_can(seed):
    draw, pair = random.Random(seed), FlavorResource("f", "cpu")

    def quota():
        nominal = draw.randint(0, 9)
        return nominal, draw.choice([None, 0, 2, 5]), draw.choice([None, draw.randint(0, nominal)])

    parents = {"a": "top", "b": "top", "c": "a"}
    scene = Scene(
        scenes.cohort("top", {"f": {"cpu": draw.randint(0, 9)}}),
        *(scenes.cohort(name, {"f": {"cpu": quota()}}, parent=parent) for name, parent in parents.items()),
        *(queue(f"q{index}", quota(), cohortName=draw.choice(["top", *parents])) for index in range(5)),
    )
    tree = scene.state.tree_of["q0"].tree
    for row in scene.rows("cohort-quotas"):
        usage, held = tree.usage.copy(), 0
        for below in scene.rows("cluster-queues", cohort_tree=row["cohort"]):
            node = tree.nodes[below["name"]]
            held += (free := usage.available(node, pair))
            usage.add(node, {pair: free})
        assert row["max_reserved"] == held / 1000


def test_cohort_tree_keeps_what_a_cohort_counts_and_combines_with_filters():
    edges = Scene.of("edges-v0.19.2")
    for cohort in edges.rows("cohorts"):
        for state in ("pending", "admitted"):
            assert len(edges.rows(f"{state}-workloads", cohort_tree=cohort["name"])) == cohort[state]
    assert len(edges.rows("workloads", cohort_tree="company")) == 12
    assert len(edges.rows("workloads", cohort_tree="company", namespace="det-a,taints")) == 3
    assert edges.rows("workloads", cohort_tree="company", cluster_queue="taints") == []
