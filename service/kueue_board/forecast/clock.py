"""The one clock around the scheduler's cycle.

The clock jumps from event to event. An event is the end of a Workload or the arrival of one, and after it the
scheduler's cycles are played until nothing more can start. A subclass says how long each Workload runs: `Simulation`
draws run times, and `Playback` knows them.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from ..model.steps import Steps, sorted_in_steps
from ..scheduler.cycle import Cycle, queues_worth_a_cycle, run_cycle
from ..scheduler.evaluate import Decision, Mode, evaluate
from ..scheduler.fair_sharing import NO_SHARE, share_of
from ..scheduler.ordering import Request
from ..scheduler.preemption import may_preempt
from ..scheduler.snapshot import Admitted, CohortSnapshot
from .decisions import DecisionCache

RETRY_DELAY = 1.0
"""Kueue waits this long after quota comes free, and then retries all that it had set aside. A StrictFIFO head
is never set aside, so it gets there first."""
_MOST_HEADS_PER_CYCLE = 32


class Arrival(NamedTuple):
    """A Workload that joins its queue, at a time of the clock."""

    time: float
    request: Request


class Batching(NamedTuple):
    """How many ends that are near in time may share one round of cycles. It spares cycles, and delays events."""

    most_ends: int = 1
    lateness: float = 1.0
    """An end or an arrival may be handled as late as its time multiplied by this. Above 1, time 0 must be now."""


class _End(NamedTuple):
    """When an admitted Workload will finish. The serial number breaks ties."""

    time: float
    serial: int
    workload: Admitted


class Clock(ABC):
    """Plays one cohort tree forward in time, once. It works on a copy of the snapshot.

    `time` counts seconds from `epoch`.
    """

    def __init__(self, snapshot: CohortSnapshot, epoch: int = 0, decisions: DecisionCache | None = None) -> None:
        self.snapshot = snapshot.copy()
        self.time = 0.0

        self._epoch = epoch
        self._decisions = decisions or DecisionCache()
        self._names = sorted(snapshot.tree.members)
        self._strict_names = [name for name in self._names if snapshot.tree.members[name].strategy == "StrictFIFO"]
        is_alone = len(self._names) == 1
        self._is_lone_queue = is_alone and not snapshot.rooms and not may_preempt(snapshot, self._names[0])

        self._budget = self.snapshot.budget
        self._budget_limit = math.inf
        self._retry_delay = RETRY_DELAY
        self._batching = Batching()

        self._ends: list[_End] = []
        """A heap."""
        self._serial = count()
        self._arrivals: Iterator[Arrival] = iter(())
        self._next_arrival: Arrival | None = None

    @abstractmethod
    def _start(self, workload: Admitted, decision: Decision) -> None:
        """Note that a Workload has got quota, and schedule its end."""

    def _arrive(self, arrival: Arrival) -> bool:
        """Queue a Workload. Return whether that is worth a cycle, as it is for the first of its class."""
        return self.snapshot.enqueue(arrival.request)

    def _finish(self, workload: Admitted) -> None:
        """Give back a Workload's quota. Nothing happens if it has been preempted since its end was scheduled."""
        self.snapshot.remove(workload)

    def _is_over(self) -> bool:
        """Return whether no event is left. A subclass that sets a limit to the budget must also stop at that."""
        return not self._ends and self._next_arrival is None

    def _schedule_end(self, time: float, workload: Admitted) -> None:
        if time < math.inf:
            heappush(self._ends, _End(time, next(self._serial), workload))

    def _has_budget_left(self) -> bool:
        return self._budget.spent <= self._budget_limit

    def _run(self, arrivals: Iterable[Arrival]) -> Steps[None]:
        """Go from event to event until `_is_over`. The arrivals must be in order of time."""
        self._arrivals = iter(arrivals)
        self._next_arrival = next(self._arrivals, None)
        may_admit = True
        while True:
            # 1. Admit all that can start at this time.
            yield from self._settle(may_admit)
            if self._is_over():
                return

            # 2. Move the clock to the next event. After an end, StrictFIFO queues admit before the others are retried.
            quota_comes_free = self._an_end_is_next()
            if quota_comes_free:
                yield from self._finish_next(self._batching.lateness * self._ends[0].time, self._batching.most_ends)
                yield from self._wait_for_retry()
            elif self._next_arrival:
                self.time = max(self.time, self._next_arrival.time)

            # 3. Queue the Workloads that have arrived by now.
            worth_a_cycle = yield from self._enqueue_arrivals()
            may_admit = quota_comes_free or worth_a_cycle

    def _settle(self, may_admit: bool) -> Steps[None]:
        """Bring the tree to rest after an event. Unless it `may_admit` anything, it is at rest already."""
        if may_admit:
            yield from self._admit_all(self._names)

    def _an_end_is_next(self) -> bool:
        if not self._ends:
            return False
        return self._next_arrival is None or self._ends[0].time <= self._batching.lateness * self._next_arrival.time

    def _finish_next(self, until: float, most: int) -> Steps[None]:
        """Move the clock over at most so many ends, none later than `until`. Finish all that have ended by then."""
        while self._ends:
            deadline = max(until, self.time) if most > 0 else self.time
            if self._ends[0].time > deadline:
                return
            end = heappop(self._ends)
            most -= 1
            self.time = max(self.time, end.time)
            self._finish(end.workload)
            self._budget.spend(1 + len(end.workload.usage) // 8)
            yield

    def _wait_for_retry(self) -> Steps[None]:
        """Play the delay before Kueue retries inadmissible Workloads. Only StrictFIFO queues admit meanwhile."""
        if not self._retry_delay or len(self._strict_names) == len(self._names):
            return
        yield from self._admit_all(self._strict_names)
        self.time += self._retry_delay
        yield from self._finish_next(self.time, most=0)

    def _enqueue_arrivals(self) -> Steps[bool]:
        """Queue the arrivals that are due. Return whether any is worth a cycle."""
        worth_a_cycle = False
        while self._next_arrival and self._next_arrival.time <= self.time and self._has_budget_left():
            self._budget.spend(1)
            worth_a_cycle |= self._arrive(self._next_arrival)
            self._next_arrival = next(self._arrivals, None)
            yield
        return worth_a_cycle

    def _admit_all(self, names: Collection[str]) -> Steps[None]:
        """Admit all that can start now in these queues."""
        if self._is_lone_queue and names:
            return self._admit_in_lone_queue()
        return self._admit_by_cycles(names)

    def _admit_by_cycles(self, names: Collection[str]) -> Steps[None]:
        """Play Kueue's cycles until one changes nothing. A large tree goes in parts, so that no step is long."""
        self._requeue()
        active = self._with_pending(names)
        changed = True
        while changed and self._has_budget_left():
            parts = yield from self._in_parts(active)
            active = []
            changed = False
            preempted = False
            for part in parts:
                queues = self._worth_a_cycle(part)
                active += queues
                yield
                if not queues:
                    continue
                cycle = run_cycle(self.snapshot, self._epoch + self.time, queues)
                self._note_cycle(cycle)
                changed |= cycle.changed
                preempted |= bool(cycle.preemptors)
                yield
            if preempted:
                active = self._with_pending(names)  # The victims are back in their queues.

    def _requeue(self) -> None:
        """Give the inadmissible Workloads another try, before a round of cycles."""
        self.snapshot.requeue()

    def _worth_a_cycle(self, names: list[str]) -> list[str]:
        return queues_worth_a_cycle(self.snapshot, names)

    def _note_cycle(self, cycle: Cycle) -> None:
        for workload, decision in cycle.admitted.items():
            self._start(workload, decision)

    def _with_pending(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.snapshot.pending]

    def _in_parts(self, names: list[str]) -> Steps[list[list[str]]]:
        """Split queues into the parts that share a cycle. The queues that Kueue would serve first come first."""
        size = _MOST_HEADS_PER_CYCLE
        if len(names) > size:
            with_heads = [name for name in names if self.snapshot.pending[name].firsts]
            names = yield from sorted_in_steps(with_heads, self._approximate_rank)
        return [names[first : first + size] for first in range(0, len(names), size)]

    def _approximate_rank(self, name: str) -> tuple[object, ...]:
        """Rank a queue without evaluating its head: those with quota left first, then by share, priority and age."""
        usage = self.snapshot.usage
        node = self.snapshot.tree.nodes[name]
        is_full = any(amount and usage.unused(node, pair) <= 0 for pair, amount in usage.used[node].items())
        share = share_of(usage, node) if self.snapshot.config.fair_sharing else NO_SHARE
        order = self.snapshot.pending[name].firsts[0].order
        return is_full, share, order.negative_priority, order.queued_at

    def _admit_in_lone_queue(self) -> Steps[None]:
        """Admit the first that fits, again and again. Without a cohort, preemption or topology, cycles do no more."""
        while True:
            was_admitted = yield from self._admit_first_that_fits()
            if not was_admitted or not self._has_budget_left():
                return
            yield

    def _admit_first_that_fits(self) -> Steps[bool]:
        """Return whether a Workload of the lone queue was admitted. Usage alone decides, so decisions are cached."""
        snapshot = self.snapshot
        (name,) = self._names
        if name not in snapshot.pending:
            return False
        used = snapshot.usage.used[snapshot.tree.nodes[name]]
        decisions = self._decisions.at(used)
        requests = list(snapshot.pending[name].in_turn())
        self._budget.spend((len(requests) + len(used)) // 16)
        for request in requests:
            decision = decisions.get(request.options)
            if decision is None:
                decision = evaluate(snapshot, request, preempt=False)
                self._decisions.add(used, request.options, decision)
                yield
            if decision.mode is Mode.FIT:
                workload = snapshot.admit(request, decision.usage, self._epoch + self.time)
                self._start(workload, decision)
                return True
        return False
