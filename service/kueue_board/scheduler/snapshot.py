"""One cohort tree with its usage and its Workloads, on which admissions and evictions can be played.

In Kueue: cache/scheduler/snapshot.go.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from operator import attrgetter, le
from typing import NamedTuple

from ..model.config import KueueConfig
from ..model.queues import ClusterQueue, FlavorResource
from .domains import Placement
from .fair_sharing import Share, rounded_share_of, share_of
from .flavors import UndecidedError
from .ordering import MANY_CLASSES, PendingQueue, Request
from .quota import CohortTree, Quantity, ResourceNode, TreeUsage
from .rules import ASSUMED_RULES, Rule, Rules
from .topology import TopologyRoom


class CandidateOrder(NamedTuple):
    """The sort key of an admitted Workload. The least is preempted first."""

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
        self.spent = 0
        self.most = most
        self._allowed_for: frozenset[object] = frozenset()

    def allow_once(self, purpose: object, units: int) -> None:
        """Add units for work that must grow with the cluster, unless some were added for this purpose before."""
        if purpose not in self._allowed_for:
            self._allowed_for |= {purpose}
            self.most += units

    def spend(self, units: int) -> None:
        """Count the work, and raise UndecidedError if the budget is used up."""
        self.spent += units
        if self.spent > self.most:
            raise UndecidedError


class _Available(dict[FlavorResource, int]):
    """What one queue could reserve, worked out for each pair when it is first asked for."""

    __slots__ = ("node", "usage")
    node: ResourceNode
    usage: TreeUsage

    def __missing__(self, pair: FlavorResource) -> int:
        amount = self.usage.available(self.node, pair)
        self[pair] = amount
        return amount


class CohortSnapshot:
    """The state that the scheduler decides on. Take a `copy` before changing it.

    Usage starts from the ClusterQueues' status, so it is right also where Workloads cannot be read. Preemption needs
    the admitted Workloads themselves, and is unknown until `with_admitted` has given them.
    """

    def __init__(self, tree: CohortTree, config: KueueConfig, rules: Rules = ASSUMED_RULES) -> None:
        self.tree = tree
        self.config = config
        self.rules = rules
        self.consulted: set[Rule] = set()
        """The rules that have mattered since `under`. Copies add to the same set."""
        self.usage = tree.usage
        self.rooms: dict[str, TopologyRoom] = {}
        """By flavor. The Pods of a flavor without one are not placed."""
        self._own_rooms: set[str] = set()
        """The flavors whose room no other snapshot shares. The others are copied on their first change."""
        self.admitted: dict[str, dict[Admitted, None]] | None = None
        """By ClusterQueue, each as an ordered set."""
        self.pending: dict[str, PendingQueue] = {}
        self.budget = Budget()
        self._available: dict[ResourceNode, _Available] = {}
        self._shares: dict[ResourceNode, Share] = {}
        self._candidates: list[Admitted] | None = None

    def copy(self, budget: Budget | None = None) -> "CohortSnapshot":
        """Return a mutable copy whose pending queues are empty."""
        budget = budget or Budget()
        budget.spend(len(self.tree.nodes) // 4 + len(self._candidates or ()) // 64)
        other = copy(self)
        other.usage = self.usage.copy()
        other.pending = {}
        other._available = {}
        other._shares = {}
        if self.admitted:
            other.admitted = {queue: dict(workloads) for queue, workloads in self.admitted.items()}
        other.rooms = dict(self.rooms)
        other._own_rooms = set()
        other.budget = budget
        self._own_rooms = set()
        return other

    def under(self, rules: Rules, budget: Budget) -> "CohortSnapshot":
        """Return a mutable copy that follows these rules, and notes which of them matter."""
        other = self.copy(budget)
        other.rules = rules
        other.consulted = set()
        return other

    def follows(self, rule: Rule) -> bool:
        """Return whether a rule is on. Ask only where it matters, since an unknown one causes a second prediction."""
        self.consulted.add(rule)
        return rule in self.rules.on

    def share(self, node: ResourceNode) -> Share:
        """Return a node's dominant resource share. It is kept until the node's usage changes."""
        share = self._shares.get(node)
        if share is None:
            share = self.share_at(self.usage, node)
            self._shares[node] = share
        return share

    def share_at(self, usage: TreeUsage, node: ResourceNode) -> Share:
        """Return the share that a node would have at some usage, as this release works it out."""
        if not node.weight and node.ancestors and not self.follows(Rule.ZERO_WEIGHT_COUNTS_ONLY_IF_BORROWING):
            return Share(math.inf)
        if self.follows(Rule.PRECISE_SHARES):
            return share_of(usage, node)
        return rounded_share_of(usage, node, least=1 if self.follows(Rule.BORROWER_HAS_A_SHARE) else 0)

    def with_rooms(self, rooms: Mapping[str, TopologyRoom]) -> "CohortSnapshot":
        """Return a snapshot that shares this one's usage, and places Pods in these topologies."""
        other = copy(self)
        other.rooms = dict(rooms)
        other._own_rooms = set()
        return other

    def with_admitted(self, workloads: Iterable[Admitted]) -> "CohortSnapshot":
        """Return a copy that knows which Workloads hold its usage."""
        other = self.copy()
        other.admitted = {queue: {} for queue in self.tree.nodes}
        for workload in workloads:
            other.admitted[workload.request.queue][workload] = None
        other._candidates = None
        other.candidates()  # Sorted now, so that all copies share the list.
        return other

    def recounted(self, workloads: Iterable[Admitted]) -> "CohortSnapshot":
        """Return a copy whose usage is exactly these Workloads', since the status may lag. It has no topologies."""
        other = self.with_admitted(())
        other.usage = TreeUsage({node: {} for node in self.usage.used})
        other.rooms = {}
        for workload in workloads:
            other.add(workload)
        return other

    def with_queue(self, spec: ClusterQueue, budget: Budget) -> "CohortSnapshot":
        """Return a copy in which one ClusterQueue's quota or policies are different."""
        other = self.copy(budget)
        budget.spend(sum(10 + len(queue.quotas) // 8 for queue in self.tree.members.values()))
        members = self.tree.members | {spec.name: spec}
        other.tree = CohortTree(members.values(), self.tree.cohorts)
        other.usage = other.tree.usage.copy()
        return other

    def available(self, queue: str) -> Callable[[FlavorResource], int]:
        """Return a function that gives what the queue could reserve. It is valid until the usage changes."""
        node = self.tree.nodes[queue]
        if not node.is_limited and node.ancestors:
            node = node.ancestors[-1]  # All queues without limits can have what the root has left.
        amounts = self._available.get(node)
        if amounts is None:
            amounts = _Available()
            amounts.node = node
            amounts.usage = self.usage
            self._available[node] = amounts
        return amounts.__getitem__

    def fits(self, queue: str, usage: Quantity) -> bool:
        return all(map(le, usage.values(), map(self.available(queue), usage)))

    def reserve(self, queue: str, usage: Quantity, sign: int = 1) -> None:
        """Add to a queue's usage, or with a `sign` of -1 take away from it."""
        node = self.tree.nodes[queue]
        self.usage.add(node, usage, sign)
        self._available.clear()
        if self._shares:
            for member in node.path:
                self._shares.pop(member, None)

    def occupy(self, placements: Sequence[Placement], sign: int) -> None:
        """Take the placements' room in every flavor that has their Nodes, or with a `sign` of -1 give it back."""
        for placement in placements:
            flavors = [flavor for flavor, room in self.rooms.items() if room.topology.shares_nodes(placement)]
            for flavor in flavors:
                self._own_room(flavor).add(placement, sign)
                self.budget.spent += len(placement.domains)  # Not `spend`, which could raise halfway through.

    def _own_room(self, flavor: str) -> TopologyRoom:
        if flavor not in self._own_rooms:
            self._own_rooms.add(flavor)
            self.rooms[flavor] = self.rooms[flavor].copy()
            self.budget.spent += len(self.rooms[flavor].topology.leaves) // 50
        return self.rooms[flavor]

    def count(self, workload: Admitted, sign: int) -> None:
        """Add or take away a Workload's quota and room, and leave the set of admitted Workloads alone."""
        self.reserve(workload.request.queue, workload.usage, sign)
        self.occupy(workload.placements, sign)

    @contextmanager
    def without(self, workloads: Collection[Admitted]) -> Iterator[None]:
        """Leave out these Workloads' quota and room for the length of the block."""
        for workload in workloads:
            self.count(workload, -1)
        try:
            yield
        finally:
            for workload in workloads:
                self.count(workload, 1)

    def admit(self, head: Request, usage: Quantity, now: float, placements: Sequence[Placement] = ()) -> Admitted:
        """Take a head out of its pending queue, and give it quota."""
        self.pending[head.queue].pop(head)
        order = CandidateOrder(running=True, priority=head.priority, negative_reserved_at=-now, uid="")
        workload = Admitted(head, usage, order, placements)
        self.add(workload)
        return workload

    def add(self, workload: Admitted) -> None:
        self.count(workload, 1)
        if self.admitted is not None:
            self.admitted[workload.request.queue][workload] = None
            self._candidates = None

    def remove(self, workload: Admitted) -> None:
        """Take away an admitted Workload. Nothing happens if it has gone already."""
        if self.admitted and workload in self.admitted[workload.request.queue]:
            del self.admitted[workload.request.queue][workload]
            self.count(workload, -1)
            self._candidates = None

    def candidates(self) -> list[Admitted]:
        """Return all admitted Workloads, in the order of preemption."""
        if self._candidates is None:
            workloads: list[Admitted] = []
            for of_queue in (self.admitted or {}).values():
                workloads += of_queue
            self._candidates = sorted(workloads, key=attrgetter("order"))
            self.budget.spend(len(workloads) // 16)
        return self._candidates

    def enqueue(self, request: Request) -> bool:
        """Add a pending Workload. Return whether it is the first of its class, and so worth a try."""
        if request.queue not in self.pending:
            strict = self.tree.members[request.queue].strategy == "StrictFIFO"
            self.pending[request.queue] = PendingQueue(strict)
        pending = self.pending[request.queue]
        if pending.classes > MANY_CLASSES:
            self.budget.spend(10)
        return pending.push(request)

    def requeue(self) -> None:
        """Give the inadmissible Workloads another try, as Kueue does after quota comes free or a queue changes."""
        for pending in self.pending.values():
            pending.requeue()
