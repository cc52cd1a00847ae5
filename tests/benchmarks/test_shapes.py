"""The awkward clusters are what they say, and the probe can ask everything of one. Nothing is timed."""

import pytest

from benchmarks.speed.shapes import in_new_process
from benchmarks.speed.shapes_clusters import SHAPES
from benchmarks.speed.shapes_probe import measure
from kueue_board.tables.catalog import TABLES
from tests.support.scenes import Scene

OTHER_REASONS = {
    "pod-sets": "ExceedsMaxQuota",
    "untried": "PendingEvaluation",
    "wide": "PendingEvaluation",
    "node-selectors": "TopologyPlacementFailed",
    "flavors": "TopologyPlacementFailed",
}
OTHER_SIZES = {"wide": 2, "backlog": 100}


@pytest.mark.parametrize("name", SHAPES)
def test_the_first_job_of_each_shape_waits_for_its_reason(name):
    scene = Scene(*SHAPES[name].objects(OTHER_SIZES.get(name, 20)))
    assert scene.why("waiting-0", "t0")["reason"] == OTHER_REASONS.get(name, "WaitingForQuota")
    assert not scene.store.view(0).faults


def test_the_probe_gets_a_reply_from_every_table():
    assert {each.work for each in in_new_process(measure, "cohorts", 2).costs} > set(TABLES)
