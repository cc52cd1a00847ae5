"""Small clusters, many after public bug reports, each with its model-labelled right answer."""

import pytest

from tests.support.checks import CASE_NAMES, assert_check, case_expectations, case_scene


@pytest.mark.parametrize("name", CASE_NAMES)
def test_a_case_gets_its_right_answer(name):
    scene = case_scene(name)
    for check in case_expectations(name)["checks"]:
        assert_check(scene, check)
