"""The order in which candidates are preempted under fair sharing.

The next candidate comes from the queue that is reached by going down from the root, each time to the child with the
highest share. Shares on the preemptor's side include its request. A candidate of its own queue is always taken, and so
is any if the preemptor stays within its nominal quota. Otherwise a preemption strategy compares the shares of the two
sides. Those that the first strategy refuses are offered to the second, at most one from each queue.

In Kueue: scheduler/preemption/fairsharing/.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from .fair_sharing import NO_SHARE, Share
from .preemption import Preemptor, Victim
from .quota import ResourceNode
from .rules import Rule
from .snapshot import Admitted


class FairOrder:
    """The candidates of one search. A queue's Workloads are looked at only once it may have to give one up."""

    def __init__(self, preemptor: Preemptor) -> None:
        self._preemptor = preemptor
        self._snapshot = preemptor.snapshot
        self._own_path = preemptor.node.path
        short_usage = {pair: preemptor.usage[pair] for pair in preemptor.short}
        self._within_nominal = self._snapshot.usage.within_own_quota(preemptor.node, short_usage)
        self._own_shares: dict[ResourceNode, Share] = {}
        self._rivals: dict[ResourceNode, list[ResourceNode]] = {}
        """By Cohort, the children that may have to give up a Workload."""
        self._untried: dict[ResourceNode, deque[Admitted]] = {}

    def candidates(self) -> Iterator[Victim]:
        """Yield the Workloads that may be preempted. The caller removes each before it asks for the next."""
        for index, strategy in enumerate(self._snapshot.config.preemption_strategies):
            refused: dict[ResourceNode, deque[Admitted]] = defaultdict(deque)
            for queue, workload in self._by_highest_share(one_per_queue=index > 0):
                cause = self._cause(workload, queue, strategy)
                if cause is None:
                    refused[queue].append(workload)
                    continue
                yield Victim(workload, cause)
                self._note_removal(queue)
            for queue, workloads in refused.items():
                self._untried[queue] = workloads + self._untried[queue]

    def _note_removal(self, queue: ResourceNode) -> None:
        self._rivals.clear()
        for node in queue.path:
            self._own_shares.pop(node, None)

    def _by_highest_share(self, one_per_queue: bool) -> Iterator[tuple[ResourceNode, Admitted]]:
        while True:
            queue = self._highest_queue(self._preemptor.node.root)
            if queue is None:
                return
            workload = self._untried[queue].popleft()
            if one_per_queue:
                self._untried[queue].clear()
            yield queue, workload

    def _highest_queue(self, top: ResourceNode) -> ResourceNode | None:
        """Return the queue at or below `top` that gives the next candidate."""
        stack = [top]
        while stack:
            node = stack.pop()
            if node.children:
                stack += reversed(self._children_to_search(node))
            elif self._untried_in(node):
                return node
        return None

    def _untried_in(self, queue: ResourceNode) -> deque[Admitted]:
        if queue not in self._untried:
            is_queue = self._snapshot.tree.is_queue(queue)  # It may be a Cohort without children.
            self._untried[queue] = deque(self._preemptor.candidates_in(queue) if is_queue else ())
        return self._untried[queue]

    def _children_to_search(self, cohort: ResourceNode) -> list[ResourceNode]:
        """Return the rivals that may still have candidates, the highest share first."""
        if cohort not in self._rivals:
            self._rivals[cohort] = self._rivals_in(cohort)
        children = [child for child in self._rivals[cohort] if child.children or self._untried_in(child)]
        self._snapshot.budget.spend(len(children) // 4)
        children.sort(key=self._tie_break)
        children.sort(key=self._share, reverse=True)
        return children

    def _rivals_in(self, cohort: ResourceNode) -> list[ResourceNode]:
        """Return the child that leads to the preemptor, and those that borrow and that a strategy could take from."""
        own_child = next((node for node in self._own_path if node in cohort.children), None)
        if own_child and self._preemptor.spec.reclaims == "Never":
            return [own_child]
        self._snapshot.budget.spend(len(cohort.children) // 4)
        # No strategy takes from a side whose share is below that of the preemptor's.
        least = self._share(own_child) if own_child and not self._reclaims_nominal() else NO_SHARE
        rivals = []
        for child in cohort.children:
            share = self._snapshot.share(child)
            if child is own_child or (share >= least and share.weighted):
                rivals.append(child)
        return rivals

    def _tie_break(self, child: ResourceNode) -> tuple[object, ...]:
        """Order children of equal share: Cohorts first, and then the queues by their first candidates."""
        if child.children:
            return (0,)
        order = self._untried[child][0].order
        return 1, order.running, child is self._preemptor.node, order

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
            once_evicted = self._snapshot.usage.after(queue, workload.usage, -1)
            allowed = own_share <= self._snapshot.share_at(once_evicted, other_top)
        else:
            allowed = own_share < self._share(other_top)
        return "InCohortFairSharing" if allowed else None

    def _share(self, node: ResourceNode) -> Share:
        """Return a node's share, as it would be with the preemptor admitted."""
        if node not in self._own_path:
            return self._snapshot.share(node)
        if node not in self._own_shares:
            self._snapshot.budget.spend(2)
            once_admitted = self._snapshot.usage.after(self._preemptor.node, self._preemptor.usage)
            self._own_shares[node] = self._snapshot.share_at(once_admitted, node)
        return self._own_shares[node]
