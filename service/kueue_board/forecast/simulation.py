"""One possible future of a cohort tree: a clock around the scheduler's cycle. Times are seconds from now."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from heapq import heappop, heappush
from itertools import count
from random import Random

from ..model.steps import Steps, sorted_in_steps
from ..scheduler.cycle import hopeful_queues, run_cycle
from ..scheduler.evaluate import Decision, Mode, evaluate
from ..scheduler.fair_sharing import share_of
from ..scheduler.flavors import FlavorOptions
from ..scheduler.ordering import Request
from ..scheduler.preemption import may_preempt
from ..scheduler.snapshot import Admitted, CandidateOrder, CohortSnapshot
from .estimate import WorkloadKey
from .free_quota import FreeQuotaTimeline, note_free_quota
from .run_times import RunTimeDraws
from .scenario import Arrival, Queue, Task

_RETRY_DELAY = 1.0
"""Kueue waits this long after quota comes free, and then retries all that it had set aside. A StrictFIFO head
is never set aside, so it gets there first."""
_MOST_USAGES, _MOST_HEADS = 500, 32

Decisions = dict[Hashable, dict[FlavorOptions, Decision]]
"""By a lone queue's usage. The futures of one tree may share them."""


class Simulation:
    def __init__(
        self,
        snapshot: CohortSnapshot,
        queues: Sequence[Queue],
        now: int,
        run_times: RunTimeDraws,
        rng: Random,
        timelines: dict[str, FreeQuotaTimeline],
        decisions: Decisions | None = None,
    ) -> None:
        """`snapshot` has the queues' holders. With `timelines` to fill, it goes on after the last start."""
        self.starts: dict[WorkloadKey, float] = {}
        self.exhausted = False
        """It ran out of work, or the timelines did."""
        self.work = 0
        """What the starts cost. It is the same with timelines and without."""
        self._snapshot = snapshot.copy()
        self._budget = self._snapshot.budget
        self._queues = {queue.name: queue for queue in queues}
        self._now, self._run_times, self._rng, self._timelines = now, run_times, rng, timelines
        self._strict = [name for name in self._queues if snapshot.tree.members[name].strategy == "StrictFIFO"]
        self._alone = len(queues) == 1 and not (snapshot.rooms or may_preempt(snapshot, queues[0].name))
        self._decisions = {} if decisions is None else decisions
        self._awaited = sum(len(queue.line) + len(queue.returning) for queue in queues)
        self._ends: list[tuple[float, int, Admitted]] = []
        self._serial = count()
        self._time, self._timeline_work = 0.0, 0
        self._admitted: dict[Admitted, Decision] = {}

    def play(self, arrivals: Iterable[Arrival], most_work: int) -> Steps[None]:
        yield from self._set_up()
        # In a large tree a few events that are near in time are handled together, which delays each by up to 5%.
        together = 1 + min(len(self._queues) // 4, len(self._ends) // 30)
        coming, slack = iter(arrivals), 1.05 if together > 1 else 1
        arrival, changed = next(coming, None), True
        while True:
            awaited = self._awaited
            if changed:
                yield from self._admit_all(self._queues, most_work)
                if self._timelines:
                    yield from self._note_free_quota(most_work)
                self._admitted.clear()
            if awaited:
                self.work = self._budget.spent
            if not self._awaited:
                arrival = None
            if not (self._awaited or self._timelines) or not (self._ends or arrival):
                return
            if self._budget.spent > most_work:
                self.exhausted = True
                return
            changed = bool(self._ends) and (arrival is None or self._ends[0][0] <= slack * arrival.time)
            if changed:
                yield from self._release(slack * self._ends[0][0], together)
                if len(self._strict) < len(self._queues):
                    yield from self._admit_all(self._strict, most_work)
                    self._time += _RETRY_DELAY
                    yield from self._release(self._time, 0)
            elif arrival:
                self._time = max(self._time, arrival.time)
            while arrival and arrival.time <= self._time and self._budget.spent <= most_work:
                changed |= self._join(arrival.request)
                arrival = next(coming, None)
                yield

    def _set_up(self) -> Steps[None]:
        for timeline in self._timelines.values():
            timeline.begin_sample()
        for queue in self._queues.values():
            for admitted, elapsed in queue.holders:
                left = self._duration(admitted.request.subject, elapsed) - elapsed if admitted.order.running else 0
                self._end_at(left, admitted)
                yield
            for request in queue.line:
                self._snapshot.enqueue(request)
            yield

    def _note_free_quota(self, most_work: int) -> Steps[None]:
        """On a budget of its own, so that the starts do not depend on it."""
        spent = self._budget.spent
        yield from note_free_quota(self._timelines, self._time, self._snapshot, self._admitted)
        self._timeline_work += self._budget.spent - spent
        self._budget.spent = spent
        if self._timeline_work > most_work:
            self._timelines, self.exhausted = {}, True

    def _join(self, request: Request) -> bool:
        self._budget.spend(1)
        blocked_at = self._queues[request.queue].blocked_at
        return (blocked_at is None or request.priority > blocked_at) and self._snapshot.enqueue(request)

    def _duration(self, task: Task, elapsed: float = 0) -> float:
        seconds = math.inf if task.endless else task.seconds or self._run_times.seconds(task.traits, elapsed)
        return seconds if task.allowed is None else max(min(seconds, task.allowed), elapsed)

    def _end_at(self, time: float, admitted: Admitted) -> None:
        if time < math.inf:
            heappush(self._ends, (time, next(self._serial), admitted))

    def _release(self, until: float, most: int) -> Steps[None]:
        """Up to `most` ends move the clock on."""
        while self._ends and self._ends[0][0] <= (max(until, self._time) if most > 0 else self._time):
            time, _, admitted = heappop(self._ends)
            most, self._time = most - 1, max(self._time, time)
            self._snapshot.remove(admitted)
            self._budget.spend(1 + len(admitted.usage) // 8)
            yield

    def _admit_all(self, names: Collection[str], most_work: int) -> Steps[None]:
        """Kueue's cycles, until one changes nothing. A large tree goes in parts, so that no step is long."""
        snapshot, changed = self._snapshot, True
        if self._alone and names:
            while (yield from self._admit_first_that_fits()) and self._budget.spent <= most_work:
                yield
            return
        snapshot.requeue()
        queues = [name for name in names if name in snapshot.pending]
        while changed and self._budget.spent <= most_work:
            if len(queues) > _MOST_HEADS:
                queues = yield from sorted_in_steps(
                    [name for name in queues if snapshot.pending[name].firsts], self._turn
                )
            parts = [queues[first : first + _MOST_HEADS] for first in range(0, len(queues), _MOST_HEADS)]
            queues, changed, preempted = [], False, False
            for part in parts:
                queues += (hopeful := hopeful_queues(snapshot, part))
                yield
                if hopeful:
                    cycle = run_cycle(snapshot, self._now + self._time, hopeful)
                    for admitted, decision in cycle.admitted.items():
                        self._start(admitted, decision)
                    changed, preempted = changed or cycle.changed, preempted or bool(cycle.preemptors)
                    yield
            if preempted:
                queues = [name for name in names if name in snapshot.pending]

    def _turn(self, name: str) -> tuple[object, ...]:
        """About the order of heads in a cycle: queues with quota of their own left, then by share, priority and age."""
        usage, node = self._snapshot.usage, self._snapshot.tree.nodes[name]
        full = any(amount and usage.unused(node, pair) <= 0 for pair, amount in usage.used[node].items())
        share = share_of(usage, node) if self._snapshot.config.fair_sharing else 0
        return full, share, self._snapshot.pending[name].firsts[0].order[1:]

    def _admit_first_that_fits(self) -> Steps[bool]:
        """All that the cycles come to in a lone queue without preemption or topology. Usage alone decides there."""
        snapshot = self._snapshot
        for name, pending in snapshot.pending.items():
            if len(self._decisions) > _MOST_USAGES:
                self._decisions.clear()
            used, requests = snapshot.usage.used[snapshot.tree.nodes[name]], pending.eligible()
            known = self._decisions.setdefault((*used, *used.values()), {})
            self._budget.spend((len(requests) + len(used)) // 16)
            for request in requests:
                if (decision := known.get(request.options)) is None:
                    decision = known[request.options] = evaluate(snapshot, request, preempt=False)
                    yield
                if decision.mode is Mode.FIT:
                    pending.pop(request)
                    order = CandidateOrder(True, request.priority, -self._now - self._time, "")
                    snapshot.add(admitted := Admitted(request, decision.usage, order))
                    self._start(admitted, decision)
                    return True
        return False

    def _start(self, admitted: Admitted, decision: Decision) -> None:
        task, delays = admitted.request.subject, self._queues[admitted.request.queue].check_delays
        start = self._time + (self._rng.choice(delays) if delays else 0)
        self._end_at(start + self._duration(task), admitted)
        self._admitted[admitted] = decision
        self._budget.spend(2 + len(admitted.usage) // 4)
        if task.key and task.key not in self.starts:
            self.starts[task.key] = start
            self._awaited -= 1
