"""How much work awkward clusters take, counted in calls, which are the same on any machine."""

import json
import sys
from collections import Counter

from benchmarks.speed import shapes_clusters
from tests.support.scenes import Scene, pod_set


def calls_in(work):
    """Return how often each of the service's functions is called, or resumed."""
    calls = Counter()

    def count(frame, event, _):
        if event == "call" and "kueue_board" in frame.f_code.co_filename:
            calls[frame.f_code.co_qualname] += 1

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def growth(shape, size, ask):
    """Return how many times the calls a question takes on a cluster of four times the size."""
    small = Scene(*shape(size))
    large = Scene(*shape(4 * size))
    return calls_in(lambda: ask(large)).total() / calls_in(lambda: ask(small)).total()


def test_a_leader_that_does_not_fit_makes_no_other_job_dearer():
    objects = list(shapes_clusters.leader(100))
    without = [item for item in objects if item["metadata"]["name"] != "wl-waiting-0"]
    assert calls_in(lambda: Scene(*objects)).total() < 1.1 * calls_in(lambda: Scene(*without)).total()
    assert Scene(*objects).why("waiting-0", "t0")["reason"] == "TopologyPlacementFailed"


def test_a_gang_that_must_preempt_on_many_full_nodes_gets_an_answer():
    scene = Scene(*shapes_clusters.racks(2_000))
    assert scene.why("waiting-0", "t0")["outcome"] == "preempts"


def test_namespace_selectors_are_not_tried_against_every_namespace():
    assert growth(shapes_clusters.selectors, 20, lambda scene: scene.rows("problems")) < 4.5


def test_a_dry_run_grows_with_the_number_of_local_queues():
    pod_sets = json.dumps([pod_set({"cpu": 2})])
    assert (
        growth(shapes_clusters.many_queues, 15, lambda scene: scene.rows("dry-run", namespace="t0", pod_sets=pod_sets))
        < 4.8
    )


def test_flavors_with_the_same_nodes_share_their_domains_and_room():
    objects = list(shapes_clusters.flavors(8))
    scenes = []
    calls = calls_in(lambda: scenes.append(Scene(*objects)))
    assert calls["FlavorTopology.__init__"] == 1
    assert len({id(room.free) for room in scenes[0].state.rooms.values()}) == 1
    assert [room.topology.flavor.name for room in scenes[0].state.rooms.values()] == [f"f{n}" for n in range(8)]


def test_a_what_if_of_quota_sorts_no_queue_again():
    scene = Scene(*shapes_clusters.backlog(1_000))
    edit = {"cluster_queue": "t0", "flavor": "f0", "resource": "cpu", "nominal_quota": 54}
    rows = []
    calls = calls_in(lambda: rows.extend(scene.rows("what-if", **edit)))
    assert [row["effect"] for row in rows] == ["starts", "starts"]
    assert calls["table_order"] == 0 < calls_in(lambda: Scene(*shapes_clusters.backlog(100)))["table_order"]
