"""A recorded GPU cluster with racks, preemptions and usage-based order, against its model-labelled checks."""

from functools import cache

import pytest

from tests.support import recordings
from tests.support.checks import assert_check
from tests.support.scenes import Scene
from tests.support.waiting import eventually_equal

CHECKS = recordings.load("gpus-v0.19.2").expected["checks"]


@cache
def gpus():
    return Scene.of("gpus-v0.19.2")


@pytest.mark.parametrize(
    "check", CHECKS, ids=lambda check: "-".join(map(str, (check["table"], *check["params"].values())))
)
def test_a_check_holds(check):
    assert_check(gpus(), check)


def test_the_checks_hold_through_an_api_server(new_cluster, serve):
    cluster = new_cluster("gpus-v0.19.2")
    service = serve("--kubeconfig", cluster.kubeconfig)
    eventually_equal(lambda: service.rows("status", source="boundpods")[0]["state"], "ok")
    for check in CHECKS:
        assert_check(service, check)
