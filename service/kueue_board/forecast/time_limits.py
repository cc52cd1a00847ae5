"""The latest starts that time limits allow, for a cohort tree with too few finished runs to learn from.

They come from the one future in which every Job runs until its limit, one without a limit never ends, and none arrives.
"""

from collections.abc import Sequence
from random import Random

from ..diagnosis.cache.cluster import ClusterState
from ..model.steps import Steps
from ..scheduler.snapshot import CohortSnapshot
from .free_quota import FreeQuotaTimeline
from .run_times import RunTimeDraws, RunTimeModel
from .scenario import Queue, Task
from .simulation import Simulation

_SLACK_SECONDS = 2
"""Times are stamped in whole seconds, and a controller takes a moment to act on a limit."""


def limits_can_bound(cluster: ClusterState, queues: Sequence[Queue]) -> bool:
    """Return whether a holder has a time limit, and nothing awaits an admission check, whose time has no limit."""
    for queue in queues:
        is_awaited = queue.line or queue.returning or any(not holder.elapsed for holder in queue.holders)
        if is_awaited and has_checks(cluster, queue):
            return False
    return any(holder.admitted.request.subject.time_limit is not None for queue in queues for holder in queue.holders)


def has_checks(cluster: ClusterState, queue: Queue) -> bool:
    cluster_queue = cluster.queues[queue.name].queue
    return bool(cluster_queue and cluster_queue.checks)


def play_to_limits(
    snapshot: CohortSnapshot, queues: Sequence[Queue], now: int, timelines: dict[str, FreeQuotaTimeline], work: int
) -> Steps[Simulation]:
    """Play that future, and return it."""
    rng = Random(0)
    no_run_times = RunTimeDraws(RunTimeModel(now), rng)
    simulation = _RunsToLimits(snapshot, queues, now, no_run_times, rng, timelines)
    returning = [arrival for queue in queues for arrival in queue.returning]
    returning.sort(key=lambda arrival: arrival.time)
    yield from simulation.play(returning, work)
    return simulation


class _RunsToLimits(Simulation):
    """A future in which no run time is drawn, since only its limit ends a run."""

    def _run_time(self, task: Task, elapsed: float = 0) -> float:
        return super()._run_time(task._replace(endless=True), elapsed) + _SLACK_SECONDS
