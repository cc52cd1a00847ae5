"""Plays one possible future of a cohort tree by Kueue's rules. Times are seconds from now."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import NamedTuple, Protocol

from ..diagnosis.fit import assign, usage_of
from ..history.runs import Traits
from ..model.queues import FlavorResource
from ..model.steps import Steps
from ..scheduler.flavors import FlavorOptions
from ..scheduler.quota import TreeUsage
from .estimate import WorkloadKey
from .free_quota import FreeQuotaTimeline
from .pending_queue import EquivalenceClass, PendingQueue, Running
from .preemption import may_preempt, victims_for
from .scenario import Queue, Task

_RETRY_DELAY = 1.0
"""Kueue waits this long after quota comes free, and then retries all that it had put aside. A StrictFIFO head
is never put aside, so it gets there first."""
_MOST_TAKING_TURNS = 12
"""In a larger tree, heads that do not fit are put aside all at once, and not one in each cycle."""
_WORK_PER_STEP = 400


class RunTimes(Protocol):
    def seconds(self, traits: Traits, elapsed: float = 0) -> float: ...


class _Head(NamedTuple):
    """A queue's candidate in one scheduling cycle."""

    rank: tuple[float, int, float]
    line: PendingQueue
    alike: EquivalenceClass
    usage: Mapping[FlavorResource, int]
    fits: bool


class Simulation:
    def __init__(
        self, queues: Sequence[Queue], run_times: RunTimes, rng: Random, free_quota: Mapping[Queue, FreeQuotaTimeline]
    ) -> None:
        """With `openings` to fill, it goes on after the last waiting Workload has started."""
        self.starts: dict[WorkloadKey, float] = {}
        self.work = 0
        """In units of about one test of whether something fits. Unlike time, it is the same on every machine."""
        self.exhausted = False
        self._run_times, self._rng, self._free_quota = run_times, rng, free_quota
        tree_usage = TreeUsage()
        self._lines = {queue: PendingQueue(queue, tree_usage) for queue in queues}
        self._preempting = {line for line in self._lines.values() if may_preempt(line)}
        self._strict = [line for line in self._lines.values() if line.queue.strict]
        self._mixed = 0 < len(self._strict) < len(self._lines)
        self._takes_turns = 1 < len(queues) <= _MOST_TAKING_TURNS
        self._awaited = sum(len(queue.line) + len(queue.returning) for queue in queues)
        self._ends: list[tuple[float, int, Running]] = []
        self._serial = count()
        self._time = 0.0
        self._admitted: list[Running] = []
        self._lent: Counter[FlavorResource] = Counter()

    def play(self, arrivals: Iterable[tuple[float, Queue, Task]], most_work: int) -> Steps[None]:
        for free_quota in self._free_quota.values():
            free_quota.begin_sample()
        yield from self._start_holders()
        yield from self._run(arrivals, most_work)
        for line in self._lines.values():
            line.running.clear()  # They refer to each other, and would be left to the garbage collector.

    def _run(self, arrivals: Iterable[tuple[float, Queue, Task]], most_work: int) -> Steps[None]:
        # In a large tree a few ends are handled together. Each then idles for a small fraction of a run.
        together = 1 + min(len(self._lines) // 4, len(self._ends) // 30)
        coming = iter(arrivals)
        arrival = next(coming, None)
        paused_at = self.work = 0
        changed = True
        while True:
            if changed:
                yield from self._admit_all(self._lines.values())
                self._note_free_quota()
            if self.work - paused_at > _WORK_PER_STEP:
                paused_at = self.work
                yield
            if not self._awaited:
                arrival = None
            if not (self._awaited or self._free_quota) or not (self._ends or arrival):
                return
            if self.work > most_work:
                self.exhausted = True
                return
            changed = bool(self._ends) and (arrival is None or together > 1 or self._ends[0][0] <= arrival[0])
            if changed:
                self._release(together)
                if self._mixed:
                    yield from self._admit_all(self._strict)
                if len(self._strict) < len(self._lines):
                    self._time += _RETRY_DELAY
                    self._release(0)
            elif arrival:
                self._time = max(self._time, arrival[0])
            while arrival and arrival[0] <= self._time and self.work <= most_work:
                changed |= self._lines[arrival[1]].join(arrival[2])
                arrival = next(coming, None)
                self.work += 1

    def _start_holders(self) -> Steps[None]:
        for queue, line in self._lines.items():
            for holder in queue.holders:
                running = Running(line, holder.task, holder.usage, -holder.elapsed)
                self._start(
                    running, 0 if holder.leaving else self._duration(holder.task, holder.elapsed) - holder.elapsed
                )
                if self.work % 200 == 0:
                    yield

    def _duration(self, task: Task, elapsed: float = 0) -> float:
        seconds = math.inf if task.endless else self._run_times.seconds(task.traits, elapsed)
        return seconds if task.allowed is None else max(min(seconds, task.allowed), elapsed)

    def _start(self, running: Running, end: float) -> None:
        running.line.hold(running)
        self.work += 2
        if end < math.inf:
            heappush(self._ends, (end, next(self._serial), running))

    def _release(self, at_least: int) -> None:
        while self._ends and (at_least > 0 or self._ends[0][0] <= self._time):
            end, _, running = heappop(self._ends)
            if at_least > 0:
                at_least -= 1
                self._time = max(self._time, end)
            if running in running.line.running:
                running.line.release(running)
            self.work += 1

    def _admit_all(self, lines: Iterable[PendingQueue]) -> Steps[None]:
        """Kueue's cycles, until one changes nothing. A head that does not fit is put aside, except under StrictFIFO."""
        aside: dict[PendingQueue, set[FlavorOptions]] = {line: set() for line in lines if line.order}
        paused_at = self.work
        while aside:
            hopeful = {line for line, tried in aside.items() if self._has_hope(line, tried)}
            aside = {line: tried for line, tried in aside.items() if line in hopeful or line.queue.strict}
            if not hopeful or not self._cycle(aside):
                break
            if self.work - paused_at > _WORK_PER_STEP:
                paused_at = self.work
                yield

    def _note_free_quota(self) -> None:
        """A newcomer comes after the claims of other queues' StrictFIFO heads, as if they had been admitted."""
        claims: dict[PendingQueue, Mapping[FlavorResource, int]] = {}
        for line in self._strict if self._free_quota and len(self._lines) > 1 else ():
            if line.claims and (head := self._head(line, set())):
                room = line.room()
                claims[line] = {pair: min(amount, room[pair]) for pair, amount in head.usage.items()}
                line.reserve(claims[line])
                self._lent.update(claims[line] if head.rank[0] else {})
        for queue, free_quota in self._free_quota.items():
            line = self._lines[queue]
            own_claim = claims.get(line, {})
            line.reserve(own_claim, -1)
            free_quota.note(self._time, line, [each for each in self._admitted if each.line is line], self._lent)
            line.reserve(own_claim)
            self.work += 2 + len(queue.node.quotas)
        for line, claim in claims.items():
            line.reserve(claim, -1)
        self._admitted.clear()
        self._lent.clear()

    def _has_hope(self, line: PendingQueue, tried: set[FlavorOptions]) -> bool:
        """Whether anything in the line could start."""
        room = line.room()
        for alike in line.order:
            task = alike[0][2]
            if task.options not in tried:
                self.work += 1
                if assign(task.options, room.__getitem__) is not None or self._victims(task, line):
                    return True
                if not (self._takes_turns or line.queue.strict):
                    tried.add(task.options)
        return False

    def _victims(self, task: Task, line: PendingQueue) -> list[Running]:
        if line not in self._preempting:
            return []
        self.work += 2 + len(line.running) // 8
        return victims_for(task, line, self._lines.values())

    def _cycle(self, aside: dict[PendingQueue, set[FlavorOptions]]) -> bool:
        """One head from each queue. Returns whether anything changed."""
        heads = [head for line, tried in aside.items() if (head := self._head(line, tried))]
        heads.sort(key=lambda head: head.rank)
        claims, changed = [], False
        for head in heads:
            line, task = head.line, head.alike[0][2]
            self.work += 2
            if head.fits:
                room = line.room()
                if all(amount <= room[pair] for pair, amount in head.usage.items()):
                    if head.rank[0]:
                        self._lent.update(head.usage)
                    self._admit(head)
                    changed = True
            elif victims := self._victims(task, line):
                for victim in victims:
                    victim.line.release(victim)
                    victim.line.join(victim.task._replace(key=None), keeps_its_place=True)
                self._admit(head)
                changed = True
            else:
                if not line.queue.strict:
                    aside[line].add(task.options)
                    changed = True
                if line.claims:
                    line.reserve(head.usage)
                    claims.append(head)
        for head in claims:
            head.line.reserve(head.usage, -1)
        return changed

    def _head(self, line: PendingQueue, tried: set[FlavorOptions]) -> _Head | None:
        alike = next((alike for alike in line.order if alike[0][2].options not in tried), None)
        if alike is None:
            return None
        task = alike[0][2]
        choice = line.choose(task.options, line.room())
        wanted = choice if choice is not None else line.awaited_choice(task.options)
        usage = {} if wanted is None else usage_of(task.options, wanted)
        return _Head((line.borrowing(usage), -task.priority, task.queued_at), line, alike, usage, choice is not None)

    def _admit(self, head: _Head) -> None:
        task, delays = head.line.take(head.alike), head.line.queue.check_delays
        start = self._time + (self._rng.choice(delays) if delays else 0)
        running = Running(head.line, task, head.usage, start)
        self._start(running, start + self._duration(task))
        self._admitted.append(running)
        if task.key:
            self.starts[task.key] = start
            self._awaited -= 1
