"""One possible future of a cohort tree: a clock around the scheduler's cycle.

The clock jumps from event to event. An event is the end of a Workload or the arrival of one, and after it the
scheduler's cycles are played until nothing more can start. Times are seconds from now.
"""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import NamedTuple

from ..model.steps import Steps, sorted_in_steps
from ..scheduler.cycle import queues_worth_a_cycle, run_cycle
from ..scheduler.evaluate import Decision, Mode, evaluate
from ..scheduler.fair_sharing import NO_SHARE, share_of
from ..scheduler.flavors import FlavorOptions
from ..scheduler.preemption import may_preempt
from ..scheduler.snapshot import Admitted, CohortSnapshot
from .estimate import WorkloadKey
from .free_quota import FreeQuotaTimeline, note_free_quota
from .run_times import RunTimeDraws
from .scenario import Arrival, Queue, Task

_RETRY_DELAY = 1.0
"""Kueue waits this long after quota comes free, and then retries all that it had set aside. A StrictFIFO head
is never set aside, so it gets there first."""
_BATCH_SLACK = 1.05
"""In a large tree a few ends that are near in time are handled together, which delays each by up to 5%."""
_MOST_CACHED_USAGES = 500
_MOST_HEADS_PER_CYCLE = 32

DecisionCache = dict[Hashable, dict[FlavorOptions, Decision]]
"""The decisions in a lone queue, by its usage and the request. The futures of one tree may share them."""


class _End(NamedTuple):
    """When an admitted Workload will finish. The serial number breaks ties."""

    time: float
    serial: int
    workload: Admitted


class Simulation:
    """One future, to be played once.

    The usage of `snapshot` must be that of the queues' holders. With `timelines` to fill, the simulation goes on after
    the last start.
    """

    def __init__(
        self,
        snapshot: CohortSnapshot,
        queues: Sequence[Queue],
        now: int,
        run_times: RunTimeDraws,
        rng: Random,
        timelines: dict[str, FreeQuotaTimeline],
        decisions: DecisionCache | None = None,
    ) -> None:
        self.starts: dict[WorkloadKey, float] = {}
        """When each of the Workloads that wait today first starts."""
        self.exhausted = False
        """Whether it ran out of work, or the timelines did."""
        self.work = 0
        """What the starts cost. It is the same with timelines and without."""

        self._snapshot = snapshot.copy()
        self._queues = {queue.name: queue for queue in queues}
        self._now = now
        self._run_times = run_times
        self._rng = rng
        self._timelines = timelines
        self._decisions = {} if decisions is None else decisions
        self._strict_queues = [name for name in self._queues if snapshot.tree.members[name].strategy == "StrictFIFO"]
        self._is_lone_queue = len(queues) == 1 and not snapshot.rooms and not may_preempt(snapshot, queues[0].name)

        self._budget = self._snapshot.budget
        self._most_work = 0
        self._timeline_work = 0

        self._time = 0.0
        self._ends: list[_End] = []
        """A heap."""
        self._serial = count()
        self._arrivals: Iterator[Arrival] = iter(())
        self._next_arrival: Arrival | None = None
        self._unstarted = sum(len(queue.line) + len(queue.returning) for queue in queues)
        self._just_admitted: dict[Admitted, Decision] = {}
        """Those admitted since the timelines last took note."""

    def play(self, arrivals: Iterable[Arrival], most_work: int) -> Steps[None]:
        """Run the clock until all that wait have started, no event is left, or `most_work` is spent.

        The `arrivals` must be in order of time.
        """
        self._most_work = most_work
        yield from self._set_up(arrivals)
        ends_per_batch = 1 + min(len(self._queues) // 4, len(self._ends) // 30)
        slack = _BATCH_SLACK if ends_per_batch > 1 else 1
        may_admit = True
        while True:
            # 1. Admit all that can start at this time.
            had_unstarted = self._unstarted > 0
            if may_admit:
                yield from self._admit_all(self._queues)
                yield from self._note_free_quota()
            if had_unstarted:
                self.work = self._budget.spent

            # 2. Stop if there is nothing more to learn, or no work left.
            if not self._unstarted:
                self._next_arrival = None  # The timelines go on without later arrivals.
            if self._is_over():
                return
            if not self._has_work_left():
                self.exhausted = True
                return

            # 3. Move the clock to the next event.
            quota_comes_free = self._an_end_is_next(slack)
            if quota_comes_free:
                yield from self._finish_next(slack * self._ends[0].time, ends_per_batch)
                yield from self._wait_for_retry()
            elif self._next_arrival:
                self._time = max(self._time, self._next_arrival.time)

            # 4. Queue the Workloads that have arrived by now.
            has_new_class = yield from self._enqueue_arrivals()
            may_admit = quota_comes_free or has_new_class

    def _set_up(self, arrivals: Iterable[Arrival]) -> Steps[None]:
        """Draw an end for each Workload that holds quota, and queue those that wait."""
        for timeline in self._timelines.values():
            timeline.begin_sample()
        for queue in self._queues.values():
            for workload, elapsed, stuck in queue.holders:
                if stuck:
                    continue
                remaining = 0.0
                if workload.order.running:
                    remaining = self._run_time(workload.request.subject, elapsed) - elapsed
                self._schedule_end(remaining, workload)
                yield
            for request in queue.line:
                self._snapshot.enqueue(request)
            yield
        self._arrivals = iter(arrivals)
        self._next_arrival = next(self._arrivals, None)

    def _has_work_left(self) -> bool:
        return self._budget.spent <= self._most_work

    def _is_over(self) -> bool:
        if not self._unstarted and not self._timelines:
            return True
        return not self._ends and self._next_arrival is None

    def _an_end_is_next(self, slack: float) -> bool:
        if not self._ends:
            return False
        return self._next_arrival is None or self._ends[0].time <= slack * self._next_arrival.time

    def _finish_next(self, until: float, most: int) -> Steps[None]:
        """Move the clock over at most so many ends, none later than `until`. Finish all that have ended by then."""
        while self._ends:
            deadline = max(until, self._time) if most > 0 else self._time
            if self._ends[0].time > deadline:
                return
            end = heappop(self._ends)
            most -= 1
            self._time = max(self._time, end.time)
            self._snapshot.remove(end.workload)
            self._budget.spend(1 + len(end.workload.usage) // 8)
            yield

    def _wait_for_retry(self) -> Steps[None]:
        """Play the delay before Kueue retries inadmissible Workloads. Only StrictFIFO queues admit meanwhile."""
        if len(self._strict_queues) == len(self._queues):
            return
        yield from self._admit_all(self._strict_queues)
        self._time += _RETRY_DELAY
        yield from self._finish_next(self._time, most=0)

    def _enqueue_arrivals(self) -> Steps[bool]:
        """Queue the arrivals that are due. Return whether any is the first of its class, and so worth a cycle."""
        has_new_class = False
        while self._next_arrival and self._next_arrival.time <= self._time and self._has_work_left():
            request = self._next_arrival.request
            self._budget.spend(1)
            blocked_at = self._queues[request.queue].blocked_at
            if blocked_at is None or request.priority > blocked_at:
                has_new_class |= self._snapshot.enqueue(request)
            self._next_arrival = next(self._arrivals, None)
            yield
        return has_new_class

    def _note_free_quota(self) -> Steps[None]:
        """Add this moment to the timelines. They have a budget of their own, so that no start depends on them."""
        if self._timelines:
            spent_before = self._budget.spent
            yield from note_free_quota(self._timelines, self._time, self._snapshot, self._just_admitted)
            self._timeline_work += self._budget.spent - spent_before
            self._budget.spent = spent_before
            if self._timeline_work > self._most_work:
                self._timelines = {}
                self.exhausted = True
        self._just_admitted.clear()

    def _admit_all(self, names: Collection[str]) -> Steps[None]:
        """Admit all that can start now in these queues."""
        if self._is_lone_queue and names:
            return self._admit_in_lone_queue()
        return self._admit_by_cycles(names)

    def _admit_by_cycles(self, names: Collection[str]) -> Steps[None]:
        """Play Kueue's cycles until one changes nothing. A large tree goes in parts, so that no step is long."""
        snapshot = self._snapshot
        snapshot.requeue()
        active = self._with_pending(names)
        changed = True
        while changed and self._has_work_left():
            parts = yield from self._in_parts(active)
            active = []
            changed = False
            preempted = False
            for part in parts:
                queues = queues_worth_a_cycle(snapshot, part)
                active += queues
                yield
                if not queues:
                    continue
                cycle = run_cycle(snapshot, self._now + self._time, queues)
                for workload, decision in cycle.admitted.items():
                    self._start(workload, decision)
                changed |= cycle.changed
                preempted |= bool(cycle.preemptors)
                yield
            if preempted:
                active = self._with_pending(names)  # The victims are back in their queues.

    def _with_pending(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self._snapshot.pending]

    def _in_parts(self, names: list[str]) -> Steps[list[list[str]]]:
        """Split queues into the parts that share a cycle. The queues that Kueue would serve first come first."""
        size = _MOST_HEADS_PER_CYCLE
        if len(names) > size:
            with_heads = [name for name in names if self._snapshot.pending[name].firsts]
            names = yield from sorted_in_steps(with_heads, self._approximate_rank)
        return [names[first : first + size] for first in range(0, len(names), size)]

    def _approximate_rank(self, name: str) -> tuple[object, ...]:
        """Rank a queue without evaluating its head: those with quota left first, then by share, priority and age."""
        usage = self._snapshot.usage
        node = self._snapshot.tree.nodes[name]
        is_full = any(amount and usage.unused(node, pair) <= 0 for pair, amount in usage.used[node].items())
        share = share_of(usage, node) if self._snapshot.config.fair_sharing else NO_SHARE
        order = self._snapshot.pending[name].firsts[0].order
        return is_full, share, order.negative_priority, order.queued_at

    def _admit_in_lone_queue(self) -> Steps[None]:
        """Admit the first that fits, again and again. Without a cohort, preemption or topology, cycles do no more."""
        while True:
            was_admitted = yield from self._admit_first_that_fits()
            if not was_admitted or not self._has_work_left():
                return
            yield

    def _admit_first_that_fits(self) -> Steps[bool]:
        """Return whether a Workload of the lone queue was admitted. Usage alone decides, so decisions are cached."""
        snapshot = self._snapshot
        (name,) = self._queues
        if name not in snapshot.pending:
            return False
        if len(self._decisions) > _MOST_CACHED_USAGES:
            self._decisions.clear()
        used = snapshot.usage.used[snapshot.tree.nodes[name]]
        decisions = self._decisions.setdefault((*used, *used.values()), {})
        requests = list(snapshot.pending[name].in_turn())
        self._budget.spend((len(requests) + len(used)) // 16)
        for request in requests:
            decision = decisions.get(request.options)
            if decision is None:
                decision = evaluate(snapshot, request, preempt=False)
                decisions[request.options] = decision
                yield
            if decision.mode is Mode.FIT:
                workload = snapshot.admit(request, decision.usage, self._now + self._time)
                self._start(workload, decision)
                return True
        return False

    def _start(self, workload: Admitted, decision: Decision) -> None:
        """Record the start of a Workload that has got quota, and draw its end. Its admission checks come first."""
        task = workload.request.subject
        check_delays = self._queues[workload.request.queue].check_delays
        start = self._time
        if check_delays:
            start += self._rng.choice(check_delays)
        self._schedule_end(start + self._run_time(task), workload)
        self._just_admitted[workload] = decision
        self._budget.spend(2 + len(workload.usage) // 4)
        if task.key and task.key not in self.starts:
            self.starts[task.key] = start
            self._unstarted -= 1

    def _run_time(self, task: Task, elapsed: float = 0) -> float:
        """Draw the whole run time of a Workload that has run for `elapsed`, within its time limit."""
        if task.endless:
            seconds = math.inf
        elif task.seconds:
            seconds = task.seconds
        else:
            seconds = self._run_times.seconds(task.traits, elapsed)
        if task.time_limit is None:
            return seconds
        return max(min(seconds, task.time_limit), elapsed)

    def _schedule_end(self, time: float, workload: Admitted) -> None:
        if time < math.inf:
            heappush(self._ends, _End(time, next(self._serial), workload))
