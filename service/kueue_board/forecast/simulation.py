"""One possible future of a cohort tree: a clock around the scheduler's cycle. Times are seconds from now."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import NamedTuple, Protocol

from ..history.runs import Traits
from ..model.steps import Steps, batches
from ..scheduler.cycle import Cycle, hopeful_queues, run_cycle
from ..scheduler.ordering import Request
from ..scheduler.snapshot import Admitted, CohortSnapshot
from .estimate import WorkloadKey
from .free_quota import FreeQuotaTimeline, note_free_quota
from .scenario import Arrival, Queue, Task

_RETRY_DELAY = 1.0
"""Kueue waits this long after quota comes free, and then retries all that it had set aside. A StrictFIFO head
is never set aside, so it gets there first."""
_WORK_PER_STEP = 400


class RunTimes(Protocol):
    def seconds(self, traits: Traits, elapsed: float = 0) -> float: ...


class _End(NamedTuple):
    time: float
    serial: int
    admitted: Admitted


class Simulation:
    def __init__(
        self,
        snapshot: CohortSnapshot,
        queues: Sequence[Queue],
        now: int,
        run_times: RunTimes,
        rng: Random,
        timelines: Mapping[str, FreeQuotaTimeline],
    ) -> None:
        """`snapshot` has the queues' holders. With `timelines` to fill, it goes on after the last start."""
        self.starts: dict[WorkloadKey, float] = {}
        self.exhausted = False
        self._snapshot = snapshot.copy()
        self.budget = self._snapshot.budget
        self._queues = {queue.name: queue for queue in queues}
        self._now, self._run_times, self._rng, self._timelines = now, run_times, rng, timelines
        self._strict = [name for name in self._queues if snapshot.tree.members[name].strategy == "StrictFIFO"]
        self._awaited = sum(len(queue.line) + len(queue.returning) for queue in queues)
        self._ends: list[_End] = []
        self._serial = count()
        self._time = 0.0
        self._paused_at = 0
        self._cycles: list[Cycle] = []

    def play(self, arrivals: Iterable[Arrival], most_work: int) -> Steps[None]:
        for timeline in self._timelines.values():
            timeline.begin_sample()
        for queue in self._queues.values():
            for batch in batches(queue.holders, 100):
                for admitted, elapsed in batch:
                    left = self._duration(admitted.request.subject, elapsed) - elapsed if admitted.order.running else 0
                    self._end_at(left, admitted)
                yield
            for request in queue.line:
                self._snapshot.enqueue(request)
        # In a large tree a few ends are handled together. Each then idles for a small fraction of a run.
        together = 1 + min(len(self._queues) // 4, len(self._ends) // 30)
        coming = iter(arrivals)
        arrival, changed = next(coming, None), True
        self.budget.spent = 0
        while True:
            if changed:
                yield from self._admit_all(self._queues, most_work)
                note_free_quota(self._timelines, self._time, self._snapshot, self._cycles)
                self._cycles.clear()
            yield from self._pause()
            if not self._awaited:
                arrival = None
            if not (self._awaited or self._timelines) or not (self._ends or arrival):
                return
            if self.budget.spent > most_work:
                self.exhausted = True
                return
            changed = bool(self._ends) and (arrival is None or together > 1 or self._ends[0].time <= arrival.time)
            if changed:
                self._release(together)
                if len(self._strict) < len(self._queues):
                    yield from self._admit_all(self._strict, most_work)
                    self._time += _RETRY_DELAY
                    self._release(0)
            elif arrival:
                self._time = max(self._time, arrival.time)
            while arrival and arrival.time <= self._time and self.budget.spent <= most_work:
                changed |= self._join(arrival.request)
                arrival = next(coming, None)

    def _pause(self) -> Steps[None]:
        if self.budget.spent - self._paused_at > _WORK_PER_STEP:
            self._paused_at = self.budget.spent
            yield

    def _join(self, request: Request) -> bool:
        self.budget.spend(1)
        blocked_at = self._queues[request.queue].blocked_at
        return (blocked_at is None or request.priority > blocked_at) and self._snapshot.enqueue(request)

    def _duration(self, task: Task, elapsed: float = 0) -> float:
        seconds = math.inf if task.endless else self._run_times.seconds(task.traits, elapsed)
        return seconds if task.allowed is None else max(min(seconds, task.allowed), elapsed)

    def _end_at(self, time: float, admitted: Admitted) -> None:
        if time < math.inf:
            heappush(self._ends, _End(time, next(self._serial), admitted))

    def _release(self, at_least: int) -> None:
        while self._ends and (at_least > 0 or self._ends[0].time <= self._time):
            end = heappop(self._ends)
            if at_least > 0:
                at_least -= 1
                self._time = max(self._time, end.time)
            self._snapshot.remove(end.admitted)
            self.budget.spend(1)

    def _admit_all(self, names: Collection[str], most_work: int) -> Steps[None]:
        """Kueue's cycles, until one changes nothing."""
        snapshot = self._snapshot
        snapshot.requeue()
        queues = [name for name in names if name in snapshot.pending]
        while self.budget.spent <= most_work and (queues := hopeful_queues(snapshot, queues)):
            cycle = run_cycle(snapshot, self._now + self._time, queues)
            self._cycles.append(cycle)
            for admitted in cycle.admitted:
                self._start(admitted)
            if cycle.preemptors:
                queues = [name for name in names if name in snapshot.pending]
            if not cycle.changed:
                break
            yield from self._pause()

    def _start(self, admitted: Admitted) -> None:
        task, delays = admitted.request.subject, self._queues[admitted.request.queue].check_delays
        start = self._time + (self._rng.choice(delays) if delays else 0)
        self._end_at(start + self._duration(task), admitted)
        self.budget.spend(2)
        if task.key and task.key not in self.starts:
            self.starts[task.key] = start
            self._awaited -= 1
