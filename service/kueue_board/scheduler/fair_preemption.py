"""The order in which candidates are preempted under fair sharing.

The next candidate comes from the queue that is reached by going down from the root, each time to the child with the
highest share. Shares on the preemptor's side include its request. A candidate of its own queue is always taken, and so
is any if the preemptor stays within its nominal quota. Otherwise a preemption strategy compares the shares of the two
sides. Those that the first strategy refuses are offered to the second, at most one from each queue.

In Kueue: scheduler/preemption/fairsharing/.
"""

from collections import deque
from collections.abc import Iterator

from .fair_sharing import Share
from .preemption import Preemptor, Victim
from .quota import ResourceNode
from .rules import Rule
from .snapshot import Admitted


class FairOrder:
    """The candidates of one search, and the shares as they stand after the removals so far."""

    def __init__(self, preemptor: Preemptor) -> None:
        self._preemptor = preemptor
        self._snapshot = preemptor.snapshot
        self._own_path = preemptor.node.path
        short_usage = {pair: preemptor.usage[pair] for pair in preemptor.short}
        self._within_nominal = self._snapshot.usage.within_own_quota(preemptor.node, short_usage)
        self._shares: dict[ResourceNode, Share] = {}
        self._untried: dict[ResourceNode, deque[Admitted]] = {}

    def candidates(self, workloads: list[Admitted]) -> Iterator[Victim]:
        """Yield the Workloads that may be preempted. The caller removes each before it asks for the next."""
        for index, strategy in enumerate(self._snapshot.config.preemption_strategies):
            self._group_by_queue(workloads)
            refused = []
            for queue, workload in self._by_highest_share(one_per_queue=index > 0):
                cause = self._cause(workload, queue, strategy)
                if cause is None:
                    refused.append(workload)
                    continue
                yield Victim(workload, cause)
                for node in queue.path:
                    self._shares.pop(node, None)
            workloads = refused

    def _group_by_queue(self, workloads: list[Admitted]) -> None:
        self._untried = {}
        for workload in workloads:
            queue = self._snapshot.tree.nodes[workload.request.queue]
            self._untried.setdefault(queue, deque()).append(workload)

    def _by_highest_share(self, one_per_queue: bool) -> Iterator[tuple[ResourceNode, Admitted]]:
        while True:
            queue = self._highest_queue(self._preemptor.node.root)
            if queue is None:
                return
            workload = self._untried[queue].popleft()
            if one_per_queue:
                del self._untried[queue]
            yield queue, workload

    def _highest_queue(self, top: ResourceNode) -> ResourceNode | None:
        """Return the queue at or below `top` that gives the next candidate."""
        stack = [top]
        while stack:
            node = stack.pop()
            if node.children:
                stack += reversed(self._children_to_search(node))
            elif self._untried.get(node):
                return node
        return None

    def _children_to_search(self, top: ResourceNode) -> list[ResourceNode]:
        """Return the children that borrow or lead to the preemptor, the highest share first."""
        children = [child for child in top.children if child.children or self._untried.get(child)]
        self._snapshot.budget.spend(len(children) // 4)
        for child in children:
            if child not in self._shares:
                self._shares[child] = self._share(child)
        children.sort(key=self._tie_break)
        children.sort(key=lambda child: self._shares[child], reverse=True)
        return [child for child in children if self._shares[child].weighted or child in self._own_path]

    def _tie_break(self, child: ResourceNode) -> tuple[object, ...]:
        """Order children of equal share: Cohorts first, and then the queues by their first candidates."""
        if child.children:
            return (0,)
        order = self._untried[child][0].order
        return 1, order.running, child is self._preemptor.node, order

    def _cause(self, workload: Admitted, queue: ResourceNode, strategy: str) -> str | None:
        """Return the ground on which a Workload may be preempted, or None if the strategy refuses it."""
        if queue is self._preemptor.node:
            return "InClusterQueue"
        if self._within_nominal and self._snapshot.follows(Rule.FAIR_PREEMPTION_WITHIN_NOMINAL):
            return "InCohortReclamation"
        branches = self._preemptor.branches(queue.name)
        other_top = branches.other_path[-1]
        own_share = self._share(branches.own_top)
        if strategy == "LessThanOrEqualToFinalShare":
            allowed = own_share <= self._share_without(other_top, workload)
        else:
            allowed = own_share < self._shares[other_top]
        return "InCohortFairSharing" if allowed else None

    def _share(self, node: ResourceNode) -> Share:
        """Return a node's share, as it would be with the preemptor admitted."""
        self._snapshot.budget.spend(2)
        usage = self._snapshot.usage
        if node not in self._own_path:
            return self._snapshot.share(node)
        usage.add(self._preemptor.node, self._preemptor.usage)
        share = self._snapshot.share(node)
        usage.add(self._preemptor.node, self._preemptor.usage, -1)
        return share

    def _share_without(self, node: ResourceNode, workload: Admitted) -> Share:
        """Return the share of a node on the other side, as it would be with the Workload gone."""
        self._snapshot.budget.spend(2)
        usage = self._snapshot.usage
        queue = self._snapshot.tree.nodes[workload.request.queue]
        usage.add(queue, workload.usage, -1)
        share = self._snapshot.share(node)
        usage.add(queue, workload.usage)
        return share
