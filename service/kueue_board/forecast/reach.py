"""A quick test that rules out most of the Workloads which cannot start, so that few need the scheduler's evaluation.

It works out the most that a Workload could get, by free quota and by preemption. It may overrate that, and never
underrates it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable

from ..model.queues import ClusterQueue, FlavorResource
from ..scheduler.fair_sharing import Share
from ..scheduler.flavors import FlavorOptions, Room
from ..scheduler.ordering import Request
from ..scheduler.preemption import may_preempt
from ..scheduler.quota import Quantity, ResourceNode
from ..scheduler.snapshot import Admitted, CohortSnapshot


class _Amounts(dict[FlavorResource, int]):
    """Amounts that are worked out when they are first asked for."""

    __slots__ = ("work_out",)
    work_out: Callable[[FlavorResource], int]

    def __missing__(self, pair: FlavorResource) -> int:
        amount = self.work_out(pair)
        self[pair] = amount
        return amount


class Reach:
    """Follows one snapshot. It must be told of each Workload that gets or loses quota."""

    def __init__(self, snapshot: CohortSnapshot) -> None:
        self._snapshot = snapshot
        self._preempting = {name for name in snapshot.tree.members if may_preempt(snapshot, name)}
        self._held: dict[str, dict[int, Counter[FlavorResource]]] = defaultdict(lambda: defaultdict(Counter))
        """By ClusterQueue and priority."""
        self._running_by_priority: Counter[int] = Counter()
        self._rooms: dict[tuple[str, int], Room] = {}
        self._highest_shares: dict[ResourceNode, Share] = {}
        """By Cohort, the highest share among its children."""

    def count(self, workload: Admitted, sign: int) -> None:
        """Note that a Workload has got quota, or with a `sign` of -1 that it has lost it."""
        self._rooms.clear()
        self._highest_shares.clear()
        self._running_by_priority[workload.order.priority] += sign
        if workload.request.queue in self._preempting:
            held = self._held[workload.request.queue][workload.order.priority]
            for pair, amount in workload.usage.items():
                held[pair] += sign * amount

    def may_start(self, request: Request) -> bool:
        """Return False only if the request neither fits nor can preempt."""
        options = request.options.least if request.options.optional_pods else request.options
        if request.queue not in self._preempting:
            return _fits(options, self._snapshot.available(request.queue))
        if _fits(options, self._room(request)):
            return True
        spec = self._snapshot.tree.members[request.queue]
        if spec.reclaims == "Never":
            return False
        if self._snapshot.config.fair_sharing:
            return self._may_have_lower_share(request, options)
        return spec.preempts_while_borrowing and self._holds_lower_priority(request.priority)

    def _room(self, request: Request) -> Room:
        """Return the most that a request could get from what is free, from its own queue and by reclaiming."""
        key = (request.queue, request.priority)
        room = self._rooms.get(key)
        if room is None:
            amounts = _Amounts()
            amounts.work_out = lambda pair: self._most(request, pair)
            room = amounts.__getitem__
            self._rooms[key] = room
        return room

    def _most(self, request: Request, pair: FlavorResource) -> int:
        snapshot = self._snapshot
        spec = snapshot.tree.members[request.queue]
        most = snapshot.available(request.queue)(pair)
        if spec.reclaims != "Never":
            unlent_below = 0
            for node in snapshot.tree.nodes[request.queue].path[:-1]:
                most = max(most, unlent_below + snapshot.usage.unused(node, pair))
                unlent_below += snapshot.usage.unlent(node, pair)
        return most + self._evictable(spec, request.priority, pair)

    def _evictable(self, spec: ClusterQueue, priority: int, pair: FlavorResource) -> int:
        """Return what the Workloads hold that one of this priority may preempt in its own queue."""
        if spec.preempts_within == "Never":
            return 0
        highest = priority - 1 if spec.preempts_within == "LowerPriority" else priority
        return sum(held[pair] for level, held in self._held[spec.name].items() if level <= highest)

    def _holds_lower_priority(self, priority: int) -> bool:
        return any(count and level < priority for level, count in self._running_by_priority.items())

    def _may_have_lower_share(self, request: Request, options: FlavorOptions) -> bool:
        """Return whether, in some flavor, the request could leave its side with no higher a share than another's."""
        if len(options.steps) != 1:
            return True
        (step,) = options.steps
        spec = self._snapshot.tree.members[request.queue]
        for pairs in step.flavors.values():
            growth = {}
            for pair, amount in zip(pairs, step.amounts, strict=True):
                growth[pair] = amount - self._evictable(spec, request.priority, pair)
            if self._is_not_above_others(self._snapshot.tree.nodes[request.queue], growth):
                return True
        return False

    def _is_not_above_others(self, queue: ResourceNode, growth: Quantity) -> bool:
        snapshot = self._snapshot
        highest = [self._highest_share(cohort) for cohort in queue.ancestors]
        snapshot.usage.add(queue, growth)
        is_not_above = any(snapshot.share(node) <= share for node, share in zip(queue.path, highest, strict=False))
        snapshot.usage.add(queue, growth, -1)
        return is_not_above

    def _highest_share(self, cohort: ResourceNode) -> Share:
        if cohort not in self._highest_shares:
            self._highest_shares[cohort] = max(map(self._snapshot.share, cohort.children))
        return self._highest_shares[cohort]


def _fits(options: FlavorOptions, room: Room) -> bool:
    """Return whether each step, taken alone, has a flavor within the room."""
    for step in options.steps:
        for flavor in step.flavors:
            if step.fits(flavor, {}, room):
                break
        else:
            return False
    return True
