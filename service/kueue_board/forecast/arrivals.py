"""Jobs that have not been submitted yet. They take quota that a large Job waits for, and the urgent ones go first.

The future repeats periods of the past, in random order. Where the past is long enough the period is a day, which keeps
the daily rhythm.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from random import Random
from statistics import median_low
from typing import NamedTuple

from ..diagnosis.cache.cluster import ClusterState
from ..diagnosis.cache.workload import WorkloadInfo
from ..history.runs import is_service, run_of_workload
from ..model.steps import Steps, sorted_in_steps
from ..scheduler.ordering import Request
from .clock import Arrival
from .scenario import Queue, obstacle, request_of

_DAY = 86_400
_FEWEST_PERIODS = 3
_MOST_PERIODS = 14
_MOST_LIFETIMES = 50
_BURST = 3
"""A period with more than so many times the usual number of Jobs is a burst, which says nothing about the future."""


class Stream(NamedTuple):
    """The past submissions to one ClusterQueue."""

    periods: Sequence[Sequence[WorkloadInfo]]
    """Each in order of creation."""
    period: float
    """The length of each, in seconds."""
    lifetime: float
    """The median of the seconds for which submissions will go on."""
    repeat: Callable[[WorkloadInfo], Request | None]

    def draw(self, now: int, rng: Random) -> Iterator[Arrival]:
        """Yield the arrivals of one future, in order of time."""
        # The chance that the stream lasts more than n lifetimes is 1 / (1 + n).
        lifetimes = 1 / (1 - rng.random()) - 1
        until = self.lifetime * min(lifetimes, _MOST_LIFETIMES)
        for number in range(1, math.ceil(until / self.period) + 1):
            for info in rng.choice(self.periods):
                before_period_end = (now - _created(info)) % self.period
                time = number * self.period - before_period_end
                if time >= until:
                    continue
                past = self.repeat(info)
                if past:
                    order = past.order._replace(queued_at=now + time)
                    yield Arrival(time, Request(past.queue, past.options, order, past.subject))


class _Submissions(NamedTuple):
    """What one ClusterQueue's Workloads show of its past."""

    infos: list[WorkloadInfo]
    """Those that are worth repeating, in order of creation."""
    known_since: int
    """When the first of them all finished. What ended earlier may have been cleaned away."""


def streams_of(cluster: ClusterState, queues: Sequence[Queue]) -> Steps[list[Stream]]:
    """Return a stream for each queue that has had steady submissions, or none if nothing waits."""
    now = cluster.view.now
    first_queued_at = min((request.order.queued_at for queue in queues for request in queue.line), default=now)
    longest_wait = now - first_queued_at
    if longest_wait <= 0:
        return []
    repeat = cache(partial(_repeat, cluster))
    streams = []
    for queue in queues:
        floor = _priority_floor(cluster, queue, is_alone=len(queues) == 1)
        past = yield from _submissions(cluster, queue, floor)
        days = min((now - past.known_since) // _DAY, _MOST_PERIODS)
        periods = _steady_periods(past.infos, now, _DAY, days) if days >= _FEWEST_PERIODS else []
        if periods:
            streams.append(Stream(periods, period=_DAY, lifetime=_DAY, repeat=repeat))
            continue
        period = longest_wait / (_FEWEST_PERIODS + 1)
        periods = _steady_periods(past.infos, now, period, _FEWEST_PERIODS)
        if periods:
            streams.append(Stream(periods, period=period, lifetime=longest_wait, repeat=repeat))
    return streams


def _priority_floor(cluster: ClusterState, queue: Queue, is_alone: bool) -> float:
    """Return the priority that an arrival must exceed to matter.

    Only the more urgent ones matter behind a line that is too long to simulate, or that nothing can overtake.
    """
    no_overtaking = cluster.queues[queue.name].strict and is_alone and not queue.returning
    if queue.too_long or (no_overtaking and queue.line):
        return min(request.priority for request in queue.line)
    return -math.inf


def _submissions(cluster: ClusterState, queue: Queue, priority_floor: float) -> Steps[_Submissions]:
    state = cluster.queues[queue.name]
    known_since = cluster.view.now
    if state.members.faults:
        return _Submissions([], known_since)
    infos = []
    for info in state.infos:
        finished_at = info.workload.since("Finished")
        if finished_at:
            known_since = min(known_since, finished_at)
        matters = (info.workload.priority or 0) > priority_floor and not is_service(info.workload, cluster.view)
        if matters and (info.after_quota or not obstacle(cluster, info)):
            infos.append(info)
        yield
    infos = yield from sorted_in_steps(infos, lambda info: (_created(info), info.workload.name))
    return _Submissions(infos, known_since)


def _steady_periods(infos: list[WorkloadInfo], now: int, period: float, count: int) -> list[list[WorkloadInfo]]:
    """Return the Workloads of the last periods, without the bursts. Empty unless Jobs came in most of them."""
    boundaries = [bisect_right(infos, now - ago * period, key=_created) for ago in range(count + 1)]
    periods = [infos[first:end] for end, first in pairwise(boundaries)]
    usual = median_low(map(len, periods))
    if not usual:
        return []
    return [submitted for submitted in periods if len(submitted) <= _BURST * usual]


def _created(info: WorkloadInfo) -> int:
    return info.workload.created or 0


def _repeat(cluster: ClusterState, info: WorkloadInfo) -> Request | None:
    """Return the request that repeats a Job. One that has finished is repeated with the time that it ran."""
    request = request_of(cluster, info)
    run = run_of_workload(info.workload, info.job)
    if request and run and run.ended is not None:
        request.subject = request.subject._replace(seconds=run.ended - run.started)
    return request
