"""One ClusterQueue during a simulation: its waiting Workloads, and those that it has admitted."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import accumulate, count

from ..diagnosis.fit import Assignment, assign
from ..model.queues import FlavorResource
from ..scheduler.flavors import FlavorOptions
from ..scheduler.quota import TreeUsage
from .scenario import Queue, Task

EquivalenceClass = list[tuple[float, int, Task]]
"""A heap of Workloads that ask for the same, by rank in the line. If the first does not fit, none does."""


@dataclass(slots=True, eq=False)
class Running:
    line: "PendingQueue"
    task: Task
    usage: Mapping[FlavorResource, int]
    started: float


class FreeQuota(dict[FlavorResource, int]):
    """What a queue can have now. Each figure is worked out when first asked for."""

    __slots__ = ("_queue", "_tree_usage")

    def __init__(self, tree_usage: TreeUsage, queue: Queue) -> None:
        self._tree_usage, self._queue = tree_usage, queue

    def __missing__(self, pair: FlavorResource) -> int:
        free = self[pair] = self._tree_usage.available(self._queue.node, pair) if pair in self._queue.node.quotas else 0
        return free


class PendingQueue:
    def __init__(self, queue: Queue, tree_usage: TreeUsage) -> None:
        self.queue, self.node, self.tree_usage = queue, queue.node, tree_usage
        self.running: dict[Running, None] = {}
        self.claims = queue.spec.reclaims != "Any"
        """For one cycle, Kueue keeps later heads off the quota that its head waits for and could not get back."""
        self._alike: dict[FlavorOptions, EquivalenceClass] = {}
        for rank, task in enumerate(queue.line):
            self._alike.setdefault(task.options, []).append((rank, 0, task))
        self._lowest_ahead = [-lowest for lowest in accumulate((task.priority for task in queue.line), min)]
        self._joined = count(1)
        self._order: list[EquivalenceClass] | None = None

    @property
    def order(self) -> list[EquivalenceClass]:
        """The groups that Kueue would try, in its order."""
        if self._order is None:
            waiting = self._alike.values()
            self._order = [min(waiting, key=_first)] if self.queue.strict and waiting else sorted(waiting, key=_first)
        return self._order

    def join(self, task: Task, keeps_its_place: bool = False) -> bool:
        """Behind those of its priority, or after a preemption in front of them. Returns whether it is worth a try."""
        if self.queue.blocked_at is not None and task.priority <= self.queue.blocked_at:
            return False
        # Newcomers at the same place go by priority, which is an int32.
        rank = bisect_right(self._lowest_ahead, -task.priority - keeps_its_place) - 0.5 - task.priority / 2**33
        alike, place = self._alike.setdefault(task.options, []), (rank, next(self._joined), task)
        heappush(alike, place)
        if alike[0] is place:
            self._order = None
        return alike[0] is place

    def take(self, alike: EquivalenceClass) -> Task:
        task = heappop(alike)[2]
        if not alike:
            del self._alike[task.options]
        self._order = None
        return task

    def hold(self, running: Running) -> None:
        self.running[running] = None
        self.reserve(running.usage)

    def release(self, running: Running) -> None:
        del self.running[running]
        self.reserve(running.usage, -1)

    def reserve(self, usage: Mapping[FlavorResource, int], sign: int = 1) -> None:
        for pair, amount in usage.items():
            self.tree_usage.add(self.node, pair, sign * amount)

    def room(self) -> FreeQuota:
        return FreeQuota(self.tree_usage, self.queue)

    def choose(self, options: FlavorOptions, room: FreeQuota) -> Assignment | None:
        return assign(options, room.__getitem__, self.unborrowed if self.queue.spec.avoids_borrowing else None)

    def awaited_choice(self, options: FlavorOptions) -> Assignment | None:
        """For a Workload that does not fit: the flavors in which it has a claim, as it is within the nominal quota."""
        return assign(options, self.unborrowed) or assign(options, self.nominal)

    def borrowing(self, usage: Mapping[FlavorResource, int]) -> float:
        """Heads with less go first: 1 if it would borrow, or under fair sharing the share that its queue would have."""
        spec = self.queue.spec
        borrowed = {pair: over for pair, amount in usage.items() if (over := amount - self.unborrowed(pair)) > 0}
        if not borrowed or spec.weighted_share is None:
            return float(bool(borrowed))
        lendable = self.node.path()[-1].subtree
        share = max(amount / (lendable.get(pair) or 1) for pair, amount in borrowed.items())
        return share / spec.weight if spec.weight else math.inf

    def nominal(self, pair: FlavorResource) -> int:
        return self.node.subtree.get(pair, 0)

    def unborrowed(self, pair: FlavorResource) -> int:
        """Its own quota that it does not use, whether or not it has been lent out. Negative while it borrows."""
        return self.node.subtree.get(pair, 0) - self.tree_usage.used.get((self.node, pair), 0)


def _first(alike: EquivalenceClass) -> tuple[float, int, Task]:
    return alike[0]
