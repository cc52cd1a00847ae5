"""One ClusterQueue during a simulation: its waiting Workloads, and those that it has admitted."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import accumulate, count

from ...model.queues import Pair
from ..fit import Choice, assign
from ..plan import Plan
from ..quota import Ledger
from .scenario import Queue, Task

Alike = list[tuple[float, int, Task]]
"""A heap of Workloads that ask for the same, by rank in the line. If the first does not fit, none does."""


@dataclass(slots=True, eq=False)
class Running:
    line: "Line"
    task: Task
    usage: Mapping[Pair, int]
    started: float


class Room(dict[Pair, int]):
    """What a queue can have now. Each figure is worked out when first asked for."""

    __slots__ = ("_ledger", "_queue")

    def __init__(self, ledger: Ledger, queue: Queue) -> None:
        self._ledger, self._queue = ledger, queue

    def __missing__(self, pair: Pair) -> int:
        free = self[pair] = self._ledger.available(self._queue.node, pair) if pair in self._queue.node.quotas else 0
        return free


class Line:
    def __init__(self, queue: Queue, ledger: Ledger) -> None:
        self.queue, self.node, self.ledger = queue, queue.node, ledger
        self.running: dict[Running, None] = {}
        self.claims = queue.spec.reclaims != "Any"
        """For one cycle, Kueue keeps later heads off the quota that its head waits for and could not get back."""
        self._alike: dict[Plan, Alike] = {}
        for rank, task in enumerate(queue.line):
            self._alike.setdefault(task.plan, []).append((rank, 0, task))
        self._lowest_ahead = [-lowest for lowest in accumulate((task.priority for task in queue.line), min)]
        self._joined = count(1)
        self._order: list[Alike] | None = None

    @property
    def order(self) -> list[Alike]:
        """The groups that Kueue would try, in its order."""
        if self._order is None:
            waiting = self._alike.values()
            self._order = [min(waiting, key=_first)] if self.queue.strict and waiting else sorted(waiting, key=_first)
        return self._order

    def join(self, task: Task, keeps_its_place: bool = False) -> bool:
        """Behind those of its priority, or after a preemption in front of them. Returns whether it is worth a try."""
        if self.queue.jammed_at is not None and task.priority <= self.queue.jammed_at:
            return False
        # Newcomers at the same place go by priority, which is an int32.
        rank = bisect_right(self._lowest_ahead, -task.priority - keeps_its_place) - 0.5 - task.priority / 2**33
        alike, place = self._alike.setdefault(task.plan, []), (rank, next(self._joined), task)
        heappush(alike, place)
        if alike[0] is place:
            self._order = None
        return alike[0] is place

    def take(self, alike: Alike) -> Task:
        task = heappop(alike)[2]
        if not alike:
            del self._alike[task.plan]
        self._order = None
        return task

    def hold(self, running: Running) -> None:
        self.running[running] = None
        self.reserve(running.usage)

    def release(self, running: Running) -> None:
        del self.running[running]
        self.reserve(running.usage, -1)

    def reserve(self, usage: Mapping[Pair, int], sign: int = 1) -> None:
        for pair, amount in usage.items():
            self.ledger.add(self.node, pair, sign * amount)

    def room(self) -> Room:
        return Room(self.ledger, self.queue)

    def choose(self, plan: Plan, room: Room) -> Choice | None:
        return assign(plan, room.__getitem__, self.unborrowed if self.queue.spec.avoids_borrowing else None)

    def awaited_choice(self, plan: Plan) -> Choice | None:
        """For a Workload that does not fit: the flavors in which it has a claim, as it is within the nominal quota."""
        return assign(plan, self.unborrowed) or assign(plan, self.nominal)

    def borrowing(self, usage: Mapping[Pair, int]) -> float:
        """Heads with less go first: 1 if it would borrow, or under fair sharing the share that its queue would have."""
        spec = self.queue.spec
        borrowed = {pair: over for pair, amount in usage.items() if (over := amount - self.unborrowed(pair)) > 0}
        if not borrowed or spec.weighted_share is None:
            return float(bool(borrowed))
        lendable = self.node.path()[-1].subtree
        share = max(amount / (lendable.get(pair) or 1) for pair, amount in borrowed.items())
        return share / spec.weight if spec.weight else math.inf

    def nominal(self, pair: Pair) -> int:
        return self.node.subtree.get(pair, 0)

    def unborrowed(self, pair: Pair) -> int:
        """Its own quota that it does not use, whether or not it has been lent out. Negative while it borrows."""
        return self.node.subtree.get(pair, 0) - self.ledger.used.get((self.node, pair), 0)


def _first(alike: Alike) -> tuple[float, int, Task]:
    return alike[0]
