"""A quick test that rules out most of the Workloads which cannot start, so that few need the scheduler's evaluation.

It works out the most that a Workload could get, by free quota and by preemption. It may overrate that, and never
underrates it.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from operator import le
from typing import NamedTuple

from ..model.queues import ClusterQueue, FlavorResource
from ..scheduler.fair_sharing import NO_SHARE, Share
from ..scheduler.flavors import FlavorOptions, FlavorStep, Room
from ..scheduler.ordering import Request
from ..scheduler.preemption import may_preempt
from ..scheduler.quota import Quantity, ResourceNode
from ..scheduler.snapshot import Admitted, CohortSnapshot


class _Need(NamedTuple):
    """What a request needs of the rest of the tree. It depends only on the usage of its own branch."""

    free: list[list[Quantity]]
    """For each step and each of its flavors, the quota that must be available since preemption cannot bring it."""
    lowest_shares: dict[ResourceNode, Share]
    """Under fair sharing, for each Cohort above, the least share that its side would have there once it is admitted."""


_Needs = dict[tuple[str, FlavorOptions, int], _Need]
"""By ClusterQueue, request and priority."""


class Reach:
    """Follows one snapshot. It must be told of each Workload that gets or loses quota."""

    def __init__(self, snapshot: CohortSnapshot) -> None:
        self._snapshot = snapshot
        self._preempting = {name for name in snapshot.tree.members if may_preempt(snapshot, name)}
        self._held: dict[str, dict[int, Counter[FlavorResource]]] = defaultdict(lambda: defaultdict(Counter))
        """By ClusterQueue and priority."""
        self._running_by_priority: Counter[int] = Counter()
        self._needs = _shared_by_branch(snapshot.tree.nodes)
        self._highest_shares: dict[ResourceNode, Share] = {}
        """By Cohort, the highest share among its children."""

    def count(self, workload: Admitted, sign: int) -> None:
        """Note that a Workload has got quota, or with a `sign` of -1 that it has lost it."""
        self._needs[workload.request.queue].clear()
        self._highest_shares.clear()
        self._running_by_priority[workload.order.priority] += sign
        if workload.request.queue in self._preempting:
            held = self._held[workload.request.queue][workload.order.priority]
            for pair, amount in workload.usage.items():
                held[pair] += sign * amount

    def may_start(self, request: Request) -> bool:
        """Return False only if the request neither fits nor can preempt."""
        available = self._snapshot.available(request.queue)
        if request.queue not in self._preempting:
            return _fits(request.options.least, available)
        need = self._need(request)
        if _each_has_room(need.free, available):
            return True
        spec = self._snapshot.tree.members[request.queue]
        if spec.reclaims == "Never":
            return False
        if self._snapshot.config.fair_sharing:
            return any(map(le, need.lowest_shares.values(), map(self._highest_share, need.lowest_shares)))
        return spec.preempts_while_borrowing and self._holds_lower_priority(request.priority)

    def _need(self, request: Request) -> _Need:
        needs = self._needs[request.queue]
        key = (request.queue, request.options, request.priority)
        need = needs.get(key)
        if need is None:
            spec = self._snapshot.tree.members[request.queue]
            growth = [self._growth(spec, request.priority, step) for step in request.options.least.steps]
            need = _Need(
                free=[[self._not_reclaimable(spec, amounts) for amounts in flavors] for flavors in growth],
                lowest_shares=self._lowest_shares(spec, growth) if self._snapshot.config.fair_sharing else {},
            )
            needs[key] = need
        return need

    def _growth(self, spec: ClusterQueue, priority: int, step: FlavorStep) -> list[Quantity]:
        """Return, for each flavor of a step, the least by which the queue's usage grows if it preempts within."""
        evictable = self._evictable(spec, priority)
        growth: list[Quantity] = []
        for flavor in step.flavors:
            amounts = step.usage(flavor, {})
            for held in evictable:
                for pair in amounts:
                    amounts[pair] -= held.get(pair, 0)
            growth.append(amounts)
        return growth

    def _evictable(self, spec: ClusterQueue, priority: int) -> list[Quantity]:
        """Return what the Workloads hold that one of this priority may preempt in its own queue."""
        if spec.preempts_within == "Never":
            return []
        highest = priority - 1 if spec.preempts_within == "LowerPriority" else priority
        return [held for level, held in self._held[spec.name].items() if level <= highest]

    def _not_reclaimable(self, spec: ClusterQueue, growth: Quantity) -> Quantity:
        """Return the amounts that neither the queue nor a Cohort below the root could take back as its own."""
        usage = self._snapshot.usage
        remaining = {pair: amount for pair, amount in growth.items() if amount > 0}
        if spec.reclaims == "Never":
            return remaining
        queue = self._snapshot.tree.nodes[spec.name]
        root = queue.root
        return {pair: amount for pair, amount in remaining.items() if usage.lender(queue, pair, amount) is root}

    def _lowest_shares(self, spec: ClusterQueue, growth: list[list[Quantity]]) -> dict[ResourceNode, Share]:
        snapshot = self._snapshot
        queue = snapshot.tree.nodes[spec.name]
        if len(growth) != 1:
            return dict.fromkeys(queue.ancestors, NO_SHARE)
        lowest = {}
        for node in queue.path[:-1] if growth[0] else ():
            usages = [snapshot.usage.after(queue, amounts, at=node) for amounts in growth[0]]
            lowest[node.ancestors[0]] = min([snapshot.share_at(usage, node) for usage in usages])
        return lowest

    def _holds_lower_priority(self, priority: int) -> bool:
        return any(count and level < priority for level, count in self._running_by_priority.items())

    def _highest_share(self, cohort: ResourceNode) -> Share:
        if cohort not in self._highest_shares:
            self._highest_shares[cohort] = max(map(self._snapshot.share, cohort.children))
        return self._highest_shares[cohort]


def _shared_by_branch(queues: Mapping[str, ResourceNode]) -> dict[str, _Needs]:
    """Return an empty cache for each queue. The queues below the same child of the root share one."""
    by_branch: dict[ResourceNode, _Needs] = defaultdict(dict)
    return {name: by_branch[queue.path[-2] if queue.ancestors else queue] for name, queue in queues.items()}


def _each_has_room(steps: list[list[Quantity]], room: Room) -> bool:
    """Return whether each step has a flavor whose amounts are within the room."""
    for flavors in steps:
        for amounts in flavors:
            if all(map(le, amounts.values(), map(room, amounts))):
                break
        else:
            return False
    return True


def _fits(options: FlavorOptions, room: Room) -> bool:
    """Return whether each step, taken alone, has a flavor within the room."""
    for step in options.steps:
        for flavor in step.flavors:
            if step.fits(flavor, {}, room):
                break
        else:
            return False
    return True
