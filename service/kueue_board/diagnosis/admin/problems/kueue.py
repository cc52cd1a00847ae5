"""The problem that Kueue itself is not working. Its evidence is in the cluster's `health`."""

from ...cache.cluster import ClusterState
from .codes import Problem, ProblemBatches, ProblemCode

_NOT_WORKING = Problem("error", ProblemCode.KUEUE_NOT_WORKING, kind="Controller", name="kueue")


def kueue_problems(cluster: ClusterState) -> ProblemBatches:
    if cluster.health.not_working:
        yield [_NOT_WORKING]
