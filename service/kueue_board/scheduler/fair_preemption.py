"""The order in which candidates are preempted under fair sharing.

The next candidate comes from the queue that is reached by going down from the root, each time to the child with the
highest share. Shares on the preemptor's side include its request. A candidate of its own queue is always taken, and so
is any if the preemptor stays within its nominal quota, in a release with `Rule.FAIR_PREEMPTION_WITHIN_NOMINAL`.
Otherwise a preemption strategy compares the shares of the two sides. Those that the first strategy refuses are offered
to the second, at most one from each queue.

In Kueue: scheduler/preemption/fairsharing/.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from .fair_sharing import NO_SHARE, Share
from .preemption import Preemptor, Victim
from .quota import ResourceNode
from .rules import Rule
from .snapshot import Admitted, CandidateOrder


class FairOrder:
    """The candidates of one search. A queue's Workloads are looked at only once it may have to give one up."""

    def __init__(self, preemptor: Preemptor) -> None:
        self._preemptor = preemptor
        self._snapshot = preemptor.snapshot
        self._own_path = preemptor.node.path
        self._own_children = dict(zip(preemptor.node.ancestors, self._own_path, strict=False))
        """By Cohort, the child that leads to the preemptor."""
        short_usage = {pair: preemptor.usage[pair] for pair in preemptor.short}
        self._within_nominal = self._snapshot.usage.within_own_quota(preemptor.node, short_usage)
        self._own_shares: dict[ResourceNode, Share] = {}
        self._untried: dict[ResourceNode, deque[Admitted]] = {}

    def candidates(self) -> Iterator[Victim]:
        """Yield the Workloads that may be preempted. The caller removes each before it asks for the next."""
        for index, strategy in enumerate(self._snapshot.config.preemption_strategies):
            refused: dict[ResourceNode, deque[Admitted]] = defaultdict(deque)
            while victim := self._next_victim(strategy, refused, one_per_queue=index > 0):
                yield victim
                # The eviction has changed the shares of its queue and of the Cohorts above.
                for node in self._snapshot.tree.nodes[victim.workload.request.queue].path:
                    self._own_shares.pop(node, None)
            for queue, workloads in refused.items():
                self._untried[queue] = workloads + self._untried[queue]

    def _next_victim(
        self, strategy: str, refused: dict[ResourceNode, deque[Admitted]], one_per_queue: bool
    ) -> Victim | None:
        """Return the first candidate that a strategy allows at the present shares. Those before it go to `refused`."""
        for queue in self._by_highest_share():
            workload = self._untried[queue].popleft()
            if one_per_queue:
                self._untried[queue].clear()
            cause = self._cause(workload, queue, strategy)
            if cause:
                return Victim(workload, cause)
            refused[queue].append(workload)
        return None

    def _by_highest_share(self) -> Iterator[ResourceNode]:
        """Yield the queue of each candidate in turn, while no share changes. The caller takes that candidate out."""
        stack = [[self._preemptor.node.root]]
        while stack:
            tied = stack.pop()
            is_cohort = bool(tied[0].children)
            if is_cohort:
                stack += self._rivals_by_share(tied[0])
            else:
                yield from self._by_first_candidate(tied)

    def _by_first_candidate(self, queues: list[ResourceNode]) -> Iterator[ResourceNode]:
        """Yield each of some queues of equal share until it has no candidate left, in the order of their first."""
        with_candidates = [queue for queue in queues if self._untried_in(queue)]
        for queue in sorted(with_candidates, key=self._tie_break):
            while self._untried[queue]:
                yield queue

    def _untried_in(self, queue: ResourceNode) -> deque[Admitted]:
        if queue not in self._untried:
            is_queue = self._snapshot.tree.is_queue(queue)  # It may be a Cohort without children.
            self._untried[queue] = deque(self._preemptor.candidates_in(queue) if is_queue else ())
        return self._untried[queue]

    def _rivals_by_share(self, cohort: ResourceNode) -> list[list[ResourceNode]]:
        """Return a Cohort's rivals, the last to search first. Queues of equal share are together, and Cohorts alone."""
        queues: dict[Share, list[ResourceNode]] = defaultdict(list)
        cohorts: dict[Share, list[list[ResourceNode]]] = defaultdict(list)
        for child, share in self._rivals_in(cohort):
            if child.children:
                cohorts[share].append([child])
            else:
                queues[share].append(child)
        groups = []
        for share in sorted(queues.keys() | cohorts.keys()):
            if share in queues:
                groups.append(queues[share])
            groups += reversed(cohorts.get(share, ()))  # A Cohort is searched before a queue of equal share.
        return groups

    def _rivals_in(self, cohort: ResourceNode) -> list[tuple[ResourceNode, Share]]:
        """Return the child that leads to the preemptor, and those that borrow and that a strategy could take from."""
        own_child = self._own_children.get(cohort)
        if own_child and self._preemptor.spec.reclaims == "Never":
            return [(own_child, self._share(own_child))]
        self._snapshot.budget.spend(len(cohort.children) // 4)
        # No strategy takes from a side whose share is below that of the preemptor's.
        least = self._share(own_child) if own_child and not self._reclaims_nominal() else NO_SHARE
        rivals = []
        for child in cohort.children:
            share = self._share(child) if child is own_child else self._snapshot.share(child)
            if child is own_child or (share >= least and share.weighted):
                rivals.append((child, share))
        return rivals

    def _tie_break(self, queue: ResourceNode) -> tuple[bool, bool, CandidateOrder]:
        order = self._untried[queue][0].order
        return order.running, queue is self._preemptor.node, order

    def _reclaims_nominal(self) -> bool:
        """Return whether the preemptor may take any candidate, since it stays within its nominal quota."""
        return self._within_nominal and self._snapshot.follows(Rule.FAIR_PREEMPTION_WITHIN_NOMINAL)

    def _cause(self, workload: Admitted, queue: ResourceNode, strategy: str) -> str | None:
        """Return the ground on which a Workload may be preempted, or None if the strategy refuses it."""
        if queue is self._preemptor.node:
            return "InClusterQueue"
        if self._reclaims_nominal():
            return "InCohortReclamation"
        self._snapshot.budget.spend(2)
        branches = self._preemptor.branches(queue.name)
        other_top = branches.other_path[-1]
        own_share = self._share(branches.own_top)
        if strategy == "LessThanOrEqualToFinalShare":
            once_evicted = self._snapshot.usage.after(queue, workload.usage, at=other_top, sign=-1)
            allowed = own_share <= self._snapshot.share_at(once_evicted, other_top)
        else:  # LessThanInitialShare
            allowed = own_share < self._share(other_top)
        return "InCohortFairSharing" if allowed else None

    def _share(self, node: ResourceNode) -> Share:
        """Return a node's share, as it would be with the preemptor admitted."""
        if node not in self._own_path:
            return self._snapshot.share(node)
        if node not in self._own_shares:
            self._snapshot.budget.spend(2)
            once_admitted = self._snapshot.usage.after(self._preemptor.node, self._preemptor.usage, at=node)
            self._own_shares[node] = self._snapshot.share_at(once_admitted, node)
        return self._own_shares[node]
