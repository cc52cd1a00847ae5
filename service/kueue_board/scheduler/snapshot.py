"""One cohort tree with its Workloads, on which admissions can be played (cache/scheduler/snapshot.go)."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from ..model.config import KueueConfig
from ..model.queues import ClusterQueue, FlavorResource
from .domains import Placement
from .flavors import UndecidedError
from .ordering import MANY_CLASSES, PendingQueue, Request
from .quota import CohortTree, Quantity, ResourceNode, TreeUsage
from .topology import TopologyRoom


class CandidateOrder(NamedTuple):
    """The least is preempted first."""

    running: bool
    """False once it is being evicted."""
    priority: int
    negative_reserved_at: float
    uid: str


@dataclass(slots=True, eq=False)
class Admitted:
    """A Workload that holds quota."""

    request: Request
    usage: Quantity
    order: CandidateOrder
    placements: Sequence[Placement] = ()


class Budget:
    """Counts work, in units of about one test of whether something fits. Unlike time, it is the same on any machine."""

    def __init__(self, most: float = math.inf) -> None:
        self.spent, self.most = 0, most

    def spend(self, units: int) -> None:
        self.spent += units
        if self.spent > self.most:
            raise UndecidedError


class _Available(dict[FlavorResource, int]):
    __slots__ = ("node", "usage")
    node: ResourceNode
    usage: TreeUsage

    def __missing__(self, pair: FlavorResource) -> int:
        free = self[pair] = self.usage.available(self.node, pair)
        return free


class CohortSnapshot:
    """Usage starts from the ClusterQueues' status, so it is right also where Workloads cannot be read.

    Preemption needs the admitted Workloads themselves, and is unknown until `with_admitted` has given them.
    """

    def __init__(self, tree: CohortTree, config: KueueConfig) -> None:
        self.tree, self.config, self.usage = tree, config, tree.usage
        self.rooms: dict[str, TopologyRoom] = {}
        """By flavor. The Pods of a flavor without one are not placed."""
        self._own_rooms: set[str] = set()
        self.admitted: dict[str, dict[Admitted, None]] | None = None
        self.pending: dict[str, PendingQueue] = {}
        self.budget = Budget()
        self._available: dict[str, _Available] = {}
        self._candidates: list[Admitted] | None = None

    def copy(self, budget: Budget | None = None) -> "CohortSnapshot":
        """To change. It has no pending Workloads."""
        other = copy(self)
        other.usage, other.pending, other._available = self.usage.copy(), {}, {}
        other.admitted = self.admitted and {name: dict(held) for name, held in self.admitted.items()}
        other.rooms, other._own_rooms, other.budget = dict(self.rooms), set(), budget or Budget()
        other.budget.spend(len(self.tree.nodes) // 4 + len(self._candidates or ()) // 64)
        self._own_rooms = set()
        return other

    def with_rooms(self, rooms: Mapping[str, TopologyRoom]) -> "CohortSnapshot":
        """The same usage, with topologies in which to place Pods."""
        other = copy(self)
        other.rooms, other._own_rooms = dict(rooms), set()
        return other

    def with_admitted(self, workloads: Iterable[Admitted]) -> "CohortSnapshot":
        """A copy that knows who holds its usage."""
        other = self.copy()
        other.admitted, other._candidates = {name: {} for name in self.tree.nodes}, None
        for each in workloads:
            other.admitted[each.request.queue][each] = None
        other.candidates()
        return other

    def recounted(self, workloads: Iterable[Admitted]) -> "CohortSnapshot":
        """A copy whose usage is exactly theirs, as the status may lag behind them. It counts quota only."""
        other = self.with_admitted(())
        other.usage, other.rooms = TreeUsage({node: {} for node in self.usage.used}), {}
        for each in workloads:
            other.add(each)
        return other

    def available(self, queue: str) -> Callable[[FlavorResource], int]:
        """What the queue could reserve, until the usage changes."""
        if (known := self._available.get(queue)) is None:
            known = self._available[queue] = _Available()
            known.node, known.usage = self.tree.nodes[queue], self.usage
        return known.__getitem__

    def fits(self, queue: str, usage: Quantity) -> bool:
        available = self.available(queue)
        return all(amount <= available(pair) for pair, amount in usage.items())

    def reserve(self, queue: str, usage: Quantity, sign: int = 1) -> None:
        self.usage.add(self.tree.nodes[queue], usage, sign)
        self._available.clear()

    def count(self, workload: Admitted, sign: int) -> None:
        """Add or take away a Workload's usage only, as a victim search does."""
        self.reserve(workload.request.queue, workload.usage, sign)
        self.occupy(workload.placements, sign)

    def occupy(self, placements: Sequence[Placement], sign: int) -> None:
        for placement in placements:
            for name in [name for name, room in self.rooms.items() if room.topology.shares_nodes(placement)]:
                if name not in self._own_rooms:
                    self._own_rooms.add(name)
                    self.rooms[name] = self.rooms[name].copy()
                    self.budget.spent += len(self.rooms[name].topology.leaves) // 50
                self.rooms[name].add(placement, sign)
                self.budget.spent += len(placement.domains)

    @contextmanager
    def without(self, workloads: Collection[Admitted]) -> Iterator[None]:
        for each in workloads:
            self.count(each, -1)
        try:
            yield
        finally:
            for each in workloads:
                self.count(each, 1)

    def add(self, workload: Admitted) -> None:
        self.count(workload, 1)
        if self.admitted is not None:
            self.admitted[workload.request.queue][workload] = self._candidates = None

    def remove(self, workload: Admitted) -> None:
        """Nothing happens if it has gone already."""
        if self.admitted and self.admitted[workload.request.queue].pop(workload, True) is None:
            self.count(workload, -1)
            self._candidates = None

    def candidates(self) -> list[Admitted]:
        """All admitted Workloads, in the order of preemption."""
        if self._candidates is None:
            everyone = [each for held in (self.admitted or {}).values() for each in held]
            self._candidates = sorted(everyone, key=attrgetter("order"))
            self.budget.spend(len(everyone) // 16)
        return self._candidates

    def with_queue(self, spec: ClusterQueue, budget: Budget) -> "CohortSnapshot":
        """A copy in which one ClusterQueue's quota or policies are different."""
        other = self.copy(budget)
        budget.spend(sum(10 + len(each.quotas) // 8 for each in self.tree.members.values()))
        other.tree = CohortTree((self.tree.members | {spec.name: spec}).values(), self.tree.cohorts)
        other.usage = other.tree.usage.copy()
        return other

    def enqueue(self, request: Request) -> bool:
        """Returns whether it is worth a try."""
        if request.queue not in self.pending:
            self.pending[request.queue] = PendingQueue(self.tree.members[request.queue].strategy == "StrictFIFO")
        if self.pending[request.queue].classes > MANY_CLASSES:
            self.budget.spend(10)
        return self.pending[request.queue].push(request)

    def requeue(self) -> None:
        """As Kueue does, a second after quota has come free or a queue has changed."""
        for queue in self.pending.values():
            queue.requeue()
