"""Jobs that have not been submitted yet. They take quota that a large Job waits for, and the urgent ones go first.

The future repeats periods of the past, in random order. Where the past is long enough the period is a day, which keeps
the daily rhythm.
"""

import math
from collections.abc import Iterator, Sequence
from random import Random
from statistics import median_low

from ..diagnosis.state import ClusterState
from ..diagnosis.workload_info import WorkloadInfo
from ..history.runs import run_of_workload
from ..model.steps import Steps
from ..scheduler.ordering import Request
from .scenario import Arrival, Queue, obstacle, request_of

_DAY = 86_400
_FEWEST_PERIODS, _MOST_PERIODS = 3, 14
_BURST = 3
"""A period with more than so many times the usual number of Jobs is a burst, which says nothing about the future."""


class Stream:
    """The past submissions to one ClusterQueue."""

    def __init__(self, cluster: ClusterState, period: float, lifetime: float) -> None:
        self._cluster, self._period, self._lifetime = cluster, period, lifetime
        self.periods: list[list[WorkloadInfo]] = []
        """Each in order of creation."""
        self._requests: dict[WorkloadInfo, Request | None] = {}

    def draw(self, rng: Random) -> Iterator[Arrival]:
        """In order of time. It is as likely to stop before its lifetime as after."""
        now, until, begins = self._cluster.view.now, self._lifetime * (1 / (1 - rng.random()) - 1), 0.0
        while begins < until:
            for info in rng.choice(self.periods):
                time = begins + self._period - (now - (info.workload.created or 0)) % self._period
                if time < until and (past := self._request(info)):
                    order = past.order._replace(queued_at=now + time)
                    yield Arrival(time, Request(past.queue, past.options, order, past.subject))
            begins += self._period

    def _request(self, info: WorkloadInfo) -> Request | None:
        if info not in self._requests:
            request = self._requests[info] = request_of(self._cluster, info)
            if request and (run := run_of_workload(info.workload, info.job)) and run.ended is not None:
                request.subject = request.subject._replace(seconds=run.ended - run.started)
        request = self._requests[info]
        return None if request is None or request.subject.endless else request


def streams_of(cluster: ClusterState, queues: Sequence[Queue]) -> Steps[list[Stream]]:
    now, streams = cluster.view.now, []
    longest_wait = now - min((each.order.queued_at for queue in queues for each in queue.line), default=now)
    for queue in queues if longest_wait > 0 else ():
        state = cluster.queues[queue.name]
        if state.members.faults:
            continue
        # Only the more urgent ones matter behind a line that is too long to simulate, or that nothing can overtake.
        closed = queue.too_long or (state.strict and len(queues) == 1 and queue.line and not queue.returning)
        floor = min(each.priority for each in queue.line) if closed else -math.inf
        infos, first_end = [], now
        for info in state.infos:
            first_end = min(first_end, info.workload.since("Finished") or now)
            if (info.workload.priority or 0) > floor and (info.outcome or not obstacle(cluster.findings(info), info)):
                infos.append(info)
            yield
        days = min((now - first_end) // _DAY, _MOST_PERIODS)
        stream = None
        if days >= _FEWEST_PERIODS:
            stream = yield from _steady_stream(cluster, infos, _DAY, days, lifetime=_DAY)
        if stream is None:
            period = longest_wait / (_FEWEST_PERIODS + 1)
            stream = yield from _steady_stream(cluster, infos, period, _FEWEST_PERIODS, lifetime=longest_wait)
        streams += [stream] if stream else []
    return streams


def _steady_stream(
    cluster: ClusterState, infos: Sequence[WorkloadInfo], period: float, count: int, lifetime: float
) -> Steps[Stream | None]:
    """None unless Jobs came in most of the last periods."""
    periods: list[list[WorkloadInfo]] = [[] for _ in range(count)]
    for info in infos:
        if 0 <= (index := int((cluster.view.now - (info.workload.created or 0)) // period)) < count:
            periods[index].append(info)
        yield
    if not (usual := median_low(map(len, periods))):
        return None
    stream = Stream(cluster, period, lifetime)
    for each in periods:
        if len(each) <= _BURST * usual:
            stream.periods.append(sorted(each, key=lambda info: (info.workload.created, info.workload.name)))
            yield
    return stream
