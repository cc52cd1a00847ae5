"""Small clusters, many after public bug reports, each with its model-labelled right answer."""

import pytest

from tests.support.checks import CASE_NAMES, assert_check, case_expectations, case_scene

NOT_YET = {
    "default-priority-class",
    "neighbour-adds-limitrange",
    "neighbour-head-blocks-borrowing",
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
