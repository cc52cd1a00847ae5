"""Small clusters, many after public bug reports, each with its model-labelled right answer."""

import pytest

from tests.support.checks import CASE_NAMES, assert_check, case_expectations, case_scene

NOT_YET = {
    "admitted-owner-still-suspended",
    "concurrent-variants-running",
    "concurrent-variants-waiting",
    "default-priority-class",
    "device-class-not-mapped",
    "elastic-job-resized-twice",
    "head-in-another-namespace",
    "integration-not-running",
    "limitrange-default-not-covered",
    "lws-surge-pod-without-workload",
    "multikueue-eviction-never-ends",
    "neighbour-adds-limitrange",
    "neighbour-head-blocks-borrowing",
    "owner-failed-validation-on-hold",
    "topology-ignores-node-taint",
    "undeclared-resource-ignored",
    "usage-based-order",
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.xfail(strict=True)] if name in NOT_YET else []) for name in CASE_NAMES],
)
def test_a_case_gets_its_right_answer(name):
    scene = case_scene(name)
    for check in case_expectations(name)["checks"]:
        assert_check(scene, check)
