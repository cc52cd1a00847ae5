"""A recorded GPU cluster with racks, preemptions and usage-based order, against its model-labelled checks."""

from functools import cache

import pytest

from tests.support import recordings
from tests.support.checks import assert_check
from tests.support.scenes import Scene

CHECKS = recordings.load("gpus-v0.19.2").expected["checks"]


@cache
def gpus():
    return Scene.of("gpus-v0.19.2")


@pytest.mark.parametrize(
    "check", CHECKS, ids=lambda check: "-".join(map(str, (check["table"], *check["params"].values())))
)
def test_a_check_holds(check):
    assert_check(gpus(), check)
