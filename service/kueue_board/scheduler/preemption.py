"""Which admitted Workloads a pending one may preempt.

The preemptor's ClusterQueue decides: withinClusterQueue for its own Workloads, and reclaimWithinCohort for those of
queues that borrow. A candidate must also use something that the preemptor is short of. `victims.py` chooses among them.

In Kueue: scheduler/preemption/common/.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from ..model.queues import FlavorResource
from .ordering import Request
from .quota import Quantity, ResourceNode
from .snapshot import Admitted, CohortSnapshot


class Victim(NamedTuple):
    """A Workload to be preempted."""

    workload: Admitted
    cause: str
    """The reason in its Preempted condition."""


@dataclass(slots=True)
class Attempt:
    """One search for victims."""

    candidates: Iterable[Victim]
    """They are drawn one at a time, since each depends on the removals before it."""
    may_borrow: bool
    """Whether the preemptor may end up borrowing. Drawing a candidate may withdraw that."""


class Branches(NamedTuple):
    """The two sides below the lowest Cohort that the preemptor's queue shares with another."""

    own_top: ResourceNode
    """That Cohort's child on the preemptor's side."""
    other_path: list[ResourceNode]
    """From the other queue up to that Cohort's child on its side."""


def may_preempt(snapshot: CohortSnapshot, queue: str) -> bool:
    """Return whether the queue's policies let it preempt anything at all."""
    spec = snapshot.tree.members[queue]
    return spec.preempts_within != "Never" or (spec.reclaims != "Never" and spec.cohort is not None)


def allowed_by(policy: str, request: Request, among: Iterable[Admitted]) -> list[Admitted]:
    """Return the Workloads that a preemption policy lets the request preempt."""
    priority = request.priority
    if policy == "Any":
        return list(among)
    if policy == "LowerPriority":
        return [workload for workload in among if workload.order.priority < priority]
    if policy == "LowerOrNewerEqualPriority":
        queued_at = request.order.queued_at
        return [
            workload
            for workload in among
            if workload.order.priority < priority
            or (workload.order.priority == priority and workload.request.order.queued_at > queued_at)
        ]
    return []


class Preemptor:
    """A pending Workload that needs `usage`, of which the pairs in `short` do not fit."""

    def __init__(
        self, snapshot: CohortSnapshot, request: Request, usage: Quantity, short: Iterable[FlavorResource]
    ) -> None:
        self.snapshot = snapshot
        self.request = request
        self.usage = usage
        self.short = frozenset(short)
        self.spec = snapshot.tree.members[request.queue]
        self.node = snapshot.tree.nodes[request.queue]
        self._branches: dict[str, Branches] = {}

    def own_candidates(self) -> list[Admitted]:
        """Return the candidates in its own queue, in the order of preemption."""
        admitted = (self.snapshot.admitted or {}).get(self.spec.name, ())
        allowed = allowed_by(self.spec.preempts_within, self.request, admitted)
        # Under admission fair sharing, the LocalQueue that has used the most goes first.
        allowed.sort(key=lambda workload: (workload.order.running, -workload.request.order.usage, workload.order))
        self.snapshot.budget.spend(1 + len(admitted) // 16)
        return self._using_what_is_short(allowed)

    def cohort_candidates(self) -> list[Admitted]:
        """Return the candidates in other queues, in the order of preemption."""
        if self.spec.reclaims == "Never":
            return []
        nodes = self.snapshot.tree.nodes
        borrowers = {name for name, node in nodes.items() if node is not self.node and self.is_borrower(node)}
        admitted = self.snapshot.candidates() if borrowers else []
        of_borrowers = [workload for workload in admitted if workload.request.queue in borrowers]
        self.snapshot.budget.spend(len(nodes) // 4 + len(admitted) // 16)
        return self._using_what_is_short(allowed_by(self.spec.reclaims, self.request, of_borrowers))

    def candidates_in(self, queue: ResourceNode) -> list[Admitted]:
        """Return the candidates in one queue, its own or another, in the order of preemption."""
        if queue is self.node:
            return self.own_candidates()
        if not self.is_borrower(queue):
            return []
        admitted = (self.snapshot.admitted or {}).get(queue.name, ())
        allowed = allowed_by(self.spec.reclaims, self.request, admitted)
        allowed.sort(key=attrgetter("order"))
        self.snapshot.budget.spend(1 + len(admitted) // 16)
        return self._using_what_is_short(allowed)

    def _using_what_is_short(self, workloads: list[Admitted]) -> list[Admitted]:
        return [workload for workload in workloads if not self.short.isdisjoint(workload.usage)]

    def is_borrower(self, node: ResourceNode) -> bool:
        """Return whether a node borrows something that the preemptor is short of."""
        return self.snapshot.usage.borrows(node, self.short)

    def is_below_nominal(self) -> bool:
        """Return whether its queue has unused quota of its own in everything that it is short of."""
        return all(self.snapshot.usage.unused(self.node, pair) > 0 for pair in self.short)

    def may_preempt_while_borrowing(self, workload: Admitted) -> bool:
        """Return whether borrowWithinCohort covers a Workload of another queue."""
        priority = workload.order.priority
        if not self.spec.preempts_while_borrowing or priority >= self.request.priority:
            return False
        return self.spec.max_priority_threshold is None or priority <= self.spec.max_priority_threshold

    def reclaimable(self, queues: Iterable[str]) -> set[str]:
        """Return those of some other queues against which its side of the hierarchy has the quota for its request."""
        entitled = self._entitled_nodes()
        return {queue for queue in queues if self.branches(queue).own_top in entitled}

    def _entitled_nodes(self) -> tuple[ResourceNode, ...]:
        """Return the lowest node whose own quota holds the whole request, and those above it. They may take it back."""
        usage = self.snapshot.usage
        needed = self.usage
        for node in self.node.path:
            if usage.within_own_quota(node, needed):
                return node.path
            needed = {pair: max(0, amount - usage.unlent(node, pair)) for pair, amount in needed.items()}
        return ()

    def branches(self, other_queue: str) -> Branches:
        if other_queue not in self._branches:
            own_path = self.node.path
            other_path = self.snapshot.tree.nodes[other_queue].path
            only_own = [node for node in own_path if node not in other_path]
            only_other = [node for node in other_path if node not in own_path]
            self._branches[other_queue] = Branches(own_top=only_own[-1], other_path=only_other)
        return self._branches[other_queue]
