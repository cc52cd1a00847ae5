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
from .scenario import Arrival, Queue, obstacle, request_of

_DAY = 86_400
_FEWEST_PERIODS, _MOST_PERIODS, _MOST_LIFETIMES = 3, 14, 50
_BURST = 3
"""A period with more than so many times the usual number of Jobs is a burst, which says nothing about the future."""


class Stream(NamedTuple):
    """The past submissions to one ClusterQueue."""

    periods: Sequence[Sequence[WorkloadInfo]]
    """Each in order of creation."""
    period: float
    lifetime: float
    """The stream is as likely to stop before this as after."""
    repeat: Callable[[WorkloadInfo], Request | None]

    def draw(self, now: int, rng: Random) -> Iterator[Arrival]:
        """In order of time."""
        until = self.lifetime * min(1 / (1 - rng.random()) - 1, _MOST_LIFETIMES)
        for ahead in range(1, math.ceil(until / self.period) + 1):
            for info in rng.choice(self.periods):
                time = ahead * self.period - (now - _created(info)) % self.period
                if time < until and (past := self.repeat(info)):
                    order = past.order._replace(queued_at=now + time)
                    yield Arrival(time, Request(past.queue, past.options, order, past.subject))


def streams_of(cluster: ClusterState, queues: Sequence[Queue]) -> Steps[list[Stream]]:
    now, streams, repeat = cluster.view.now, [], cache(partial(_repeat, cluster))
    longest_wait = now - min((each.order.queued_at for queue in queues for each in queue.line), default=now)
    for queue in queues if longest_wait > 0 else ():
        state = cluster.queues[queue.name]
        # Only the more urgent ones matter behind a line that is too long to simulate, or that nothing can overtake.
        closed = queue.too_long or (state.strict and len(queues) == 1 and queue.line and not queue.returning)
        floor = min(each.priority for each in queue.line) if closed else -math.inf
        infos, first_end = [], now
        for info in () if state.members.faults else state.infos:
            first_end = min(first_end, info.workload.since("Finished") or now)
            matters = (info.workload.priority or 0) > floor and not is_service(info.workload, cluster.view)
            if matters and (info.after_quota or not obstacle(cluster, info)):
                infos.append(info)
            yield
        infos = yield from sorted_in_steps(infos, lambda info: (_created(info), info.workload.name))
        days = min((now - first_end) // _DAY, _MOST_PERIODS)
        short = longest_wait / (_FEWEST_PERIODS + 1)
        if days >= _FEWEST_PERIODS and (periods := _steady_periods(infos, now, _DAY, days)):
            streams.append(Stream(periods, _DAY, _DAY, repeat))
        elif periods := _steady_periods(infos, now, short, _FEWEST_PERIODS):
            streams.append(Stream(periods, short, longest_wait, repeat))
    return streams


def _steady_periods(infos: list[WorkloadInfo], now: int, period: float, count: int) -> list[list[WorkloadInfo]]:
    """The last periods, without the bursts. Empty unless Jobs came in most of them."""
    ends = [bisect_right(infos, now - ago * period, key=_created) for ago in range(count + 1)]
    periods = [infos[first:end] for end, first in pairwise(ends)]
    usual = median_low(map(len, periods))
    return [each for each in periods if len(each) <= _BURST * usual] if usual else []


def _created(info: WorkloadInfo) -> int:
    return info.workload.created or 0


def _repeat(cluster: ClusterState, info: WorkloadInfo) -> Request | None:
    """A Job that has finished is repeated with the time that it ran."""
    request, run = request_of(cluster, info), run_of_workload(info.workload, info.job)
    if request and run and run.ended is not None:
        request.subject = request.subject._replace(seconds=run.ended - run.started)
    return request
