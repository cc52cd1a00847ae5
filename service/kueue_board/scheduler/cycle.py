"""One scheduling cycle: the head of each ClusterQueue is admitted, preempts, or goes on waiting.

All heads are evaluated against the same usage and then handled in order, so an earlier head can take the room that a
later one counted on. Evictions are instant here. As in Kueue, a preemptor holds nothing afterwards, and the next cycle
evaluates it afresh.

In Kueue: scheduler/scheduler.go and scheduler/fair_sharing_iterator.go.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from heapq import merge
from typing import NamedTuple

from ..model.steps import Steps, finish
from .domains import Placement
from .evaluate import Decision, Mode, evaluate, place
from .fair_sharing import Share
from .ordering import Request
from .preemption import may_preempt
from .quota import Quantity, ResourceNode, descendants
from .rules import Rule
from .snapshot import Admitted, CohortSnapshot
from .topology import Unplaced

_MOST_TAKING_TURNS = 12
"""In a tree of more queues, heads that cannot start are set aside all at once, and not one in each cycle."""
_MOST_SORTED_AGAIN = 12
"""Kueue compares the shares anew for each head. To save work, we do so only once fewer heads than this are left."""
_MOST_WORK_AT_ONCE = 3_000
"""The work spent on setting aside one queue's heads. The rest wait for the next cycle, so that a caller can pause."""


class Head(NamedTuple):
    """The Workload that a queue puts forward in a cycle, with its evaluation."""

    request: Request
    decision: Decision


class Cycle(NamedTuple):
    """What one cycle did."""

    admitted: dict[Admitted, Decision]
    preemptors: list[Head]
    reserving: list[Head]
    """Heads that wait, and kept later ones off the quota that they wait for."""
    skipped: list[Head]
    """Heads that had room until an earlier one took or reserved it."""
    changed: bool
    """Whether another cycle could end differently."""


def run_cycle(snapshot: CohortSnapshot, now: float, queues: Collection[str] | None = None) -> Cycle:
    """Play one cycle without pausing. It changes the snapshot. See `cycle_in_steps`."""
    return finish(cycle_in_steps(snapshot, now, queues))


def cycle_in_steps(snapshot: CohortSnapshot, now: float, queues: Collection[str] | None = None) -> Steps[Cycle]:
    """Play one cycle for these queues, or for all that have pending Workloads. It changes the snapshot."""
    # 1. Take the head of each queue, and find its flavors and victims.
    heads = yield from _evaluate_heads(snapshot, snapshot.pending if queues is None else queues)

    # 2. Order the heads by borrowing or share, then by priority and age.
    heads = _in_order(snapshot, heads)

    # 3. Admit each head, let it preempt, or leave it waiting.
    cycle = _OpenCycle(snapshot, now)
    while heads:
        yield
        was_admitted = cycle.handle(heads.pop(0), is_last=not heads)
        if was_admitted and _admission_reorders(snapshot, heads):
            heads = _in_order(snapshot, heads)

    # 4. Give back the quota and Nodes that were held for this cycle only.
    cycle.release_reservations()

    # 5. Send the victims back to their queues.
    cycle.requeue_victims()
    return cycle.outcome()


def _evaluate_heads(snapshot: CohortSnapshot, queues: Collection[str]) -> Steps[list[Head]]:
    inadmissible = sum(snapshot.pending[name].inadmissible for name in queues)
    snapshot.budget.spend(inadmissible // 128)
    heads = []
    for name in queues:
        request = next(snapshot.pending[name].in_turn(), None)
        if request is not None:
            heads.append(Head(request, evaluate(snapshot, request)))
            yield
    return heads


def _admission_reorders(snapshot: CohortSnapshot, remaining: list[Head]) -> bool:
    """Return whether to sort the heads again, since an admission raises the shares of the Cohorts above it."""
    return snapshot.config.fair_sharing and len(snapshot.tree.cohorts) > 1 and len(remaining) < _MOST_SORTED_AGAIN


class _OpenCycle:
    """A cycle under way: what became of the heads so far, and what they hold until it ends."""

    def __init__(self, snapshot: CohortSnapshot, now: float) -> None:
        self._snapshot = snapshot
        self._now = now
        self._admitted: dict[Admitted, Decision] = {}
        self._preemptors: list[Head] = []
        self._reserving: list[Head] = []
        self._skipped: list[Head] = []
        self._victims: dict[Admitted, None] = {}
        self._reserved_quota: list[tuple[str, Quantity]] = []
        self._reserved_placements: list[Placement] = []
        self._has_new_head = False

    def handle(self, head: Head, is_last: bool) -> bool:
        """Act on a head's decision, if it still holds. Return whether the head was admitted."""
        self._snapshot.budget.spend(1)
        if head.decision.mode < Mode.PREEMPT:
            self._leave_waiting(head)
            if not is_last:
                self._reserve_room(reserved_room(self._snapshot, head))
            return False
        victims = [target.workload for target in head.decision.targets]
        placements = self._recheck(head, victims)
        if placements is None:
            self._skipped.append(head)
            return False
        if victims:
            self._preempt(head, victims, placements)
            return False
        self._admit(head, placements)
        return True

    def _recheck(self, head: Head, victims: list[Admitted]) -> tuple[Placement, ...] | None:
        """Return where its Pods go, or None if an earlier head has taken its victims, its quota or its Nodes."""
        snapshot = self._snapshot
        decision = head.decision
        assert decision.options
        if not self._victims.keys().isdisjoint(victims):
            return None
        with snapshot.without(victims):
            if not snapshot.fits(head.request.queue, decision.usage):
                return None
            if not snapshot.rooms:
                return ()
            placements = place(snapshot, decision.options.to_place(decision.flavors, snapshot.rooms))
        return None if isinstance(placements, Unplaced) else placements

    def _leave_waiting(self, head: Head) -> None:
        if self._snapshot.pending[head.request.queue].set_aside(head.request):
            self._has_new_head = True
        usage = reservation(self._snapshot, head)
        if usage:
            self._reserving.append(head)
            self._reserve(head.request.queue, usage)

    def _preempt(self, head: Head, victims: list[Admitted], placements: tuple[Placement, ...]) -> None:
        """Evict the victims, and keep later heads of this cycle out of the room that they leave."""
        for victim in victims:
            self._victims[victim] = None
            self._snapshot.remove(victim)
        self._preemptors.append(head)
        if self._snapshot.follows(Rule.PREEMPTOR_STAYS_HEAD):
            self._snapshot.pending[head.request.queue].keep_at_head(head.request)
        self._reserve(head.request.queue, head.decision.usage)
        self._reserve_room(placements)

    def _admit(self, head: Head, placements: tuple[Placement, ...]) -> None:
        request, decision = head
        admitted = self._snapshot.admit(request, decision.usage, self._now, placements)
        if placements:
            decision = decision._replace(placements=placements)
        self._admitted[admitted] = decision

    def _reserve(self, queue: str, usage: Quantity) -> None:
        self._reserved_quota.append((queue, usage))
        self._snapshot.reserve(queue, usage)

    def _reserve_room(self, placements: tuple[Placement, ...]) -> None:
        self._reserved_placements += placements
        self._snapshot.occupy(placements, 1)

    def release_reservations(self) -> None:
        for queue, usage in self._reserved_quota:
            self._snapshot.reserve(queue, usage, -1)
        self._snapshot.occupy(self._reserved_placements, -1)

    def requeue_victims(self) -> None:
        for victim in self._victims:
            self._snapshot.enqueue(victim.request)

    def outcome(self) -> Cycle:
        return Cycle(
            admitted=self._admitted,
            preemptors=self._preemptors,
            reserving=self._reserving,
            skipped=self._skipped,
            changed=bool(self._has_new_head or self._admitted or self._victims),
        )


def reservation(snapshot: CohortSnapshot, head: Head) -> Quantity:
    """Return the quota that Kueue holds, for one cycle, for a head that waits.

    It holds none where the queue could take the quota back from any borrower.
    """
    spec = snapshot.tree.members[head.request.queue]
    if not spec.cohort or not head.decision.usage or _can_always_reclaim(snapshot, head):
        return {}
    node = snapshot.tree.nodes[head.request.queue]
    reserved = {}
    for pair, amount in head.decision.usage.items():
        borrows = head.decision.borrowing and pair in spec.quotas
        borrowing_limit = spec.quotas[pair].borrowing_limit if borrows else 0
        if borrowing_limit is not None:
            amount = min(amount, snapshot.usage.unused(node, pair) + borrowing_limit)
        if amount > 0:
            reserved[pair] = amount
    return reserved


def reserved_room(snapshot: CohortSnapshot, head: Head) -> tuple[Placement, ...]:
    """Return the room that Kueue holds, for one cycle, for a head that waits: where it would go if no Workload ran."""
    options = head.decision.options
    if options is None or not snapshot.rooms or _can_always_reclaim(snapshot, head):
        return ()
    steps = options.to_place(head.decision.flavors, snapshot.rooms)
    if not steps:
        return ()
    vacated = snapshot.with_rooms({flavor: room.vacated for flavor, room in snapshot.rooms.items()})
    placements = place(vacated, steps)
    return () if isinstance(placements, Unplaced) else placements


def _can_always_reclaim(snapshot: CohortSnapshot, head: Head) -> bool:
    reclaims_any = snapshot.tree.members[head.request.queue].reclaims == "Any"
    return reclaims_any and snapshot.follows(Rule.RECLAIMING_HEAD_RESERVES_NOTHING)


def blocking_reservation(snapshot: CohortSnapshot, waiting: list[Head], head: Head) -> Head | None:
    """Return the waiting head of another queue whose reservation, in every cycle, leaves no room for `head`."""
    snapshot = snapshot.copy()
    others = [other for other in waiting if other.request.queue != head.request.queue]
    options = head.decision.options
    to_place = options.to_place(head.decision.flavors, snapshot.rooms) if options else []
    for earlier in _in_order(snapshot, [*others, head]):
        if earlier is head:
            break
        snapshot.reserve(earlier.request.queue, reservation(snapshot, earlier))
        if not snapshot.fits(head.request.queue, head.decision.usage):
            return earlier
        if to_place:
            snapshot.occupy(reserved_room(snapshot, earlier), 1)
            if isinstance(place(snapshot, to_place), Unplaced):
                return earlier
    return None


def _in_order(snapshot: CohortSnapshot, heads: list[Head]) -> list[Head]:
    """Sort the heads: less borrowing first, or under fair sharing the lower share; then by priority and age."""
    if len(heads) < 2 or not snapshot.config.fair_sharing:
        return sorted(heads, key=lambda head: (head.decision.borrowing, *_priority_and_age(snapshot, head)))
    nodes = snapshot.tree.nodes
    head_of = {nodes[head.request.queue]: head for head in heads}
    return _in_fair_order(snapshot, nodes[heads[0].request.queue].root, head_of)


def _priority_and_age(snapshot: CohortSnapshot, head: Head) -> tuple[int, float]:
    order = head.request.order
    negative_priority = order.negative_priority if snapshot.follows(Rule.HEADS_ORDERED_BY_PRIORITY) else 0
    return negative_priority, order.queued_at


def _in_fair_order(snapshot: CohortSnapshot, root: ResourceNode, head_of: Mapping[ResourceNode, Head]) -> list[Head]:
    """Return a tree's heads. From the queues up, each child orders its own, and siblings compete by their shares."""
    heads_below = {queue: [head] for queue, head in head_of.items()}
    for node in reversed(descendants(root)):
        rivals = [child for child in node.children if child in heads_below]
        if len(rivals) == 1:
            heads_below[node] = heads_below[rivals[0]]
        elif rivals:
            heads_below[node] = _merged_by_share(snapshot, {child: heads_below[child] for child in rivals})
    return heads_below[root]


def _merged_by_share(snapshot: CohortSnapshot, heads_by_child: Mapping[ResourceNode, list[Head]]) -> list[Head]:
    ranks: dict[Request, _FairRank] = {}
    for child, heads in heads_by_child.items():
        for head in heads:
            ranks[head.request] = _fair_rank(snapshot, head, child)
    return list(merge(*heads_by_child.values(), key=lambda head: ranks[head.request]))


class _FairRank(NamedTuple):
    """The least goes first."""

    borrows: bool
    share: Share
    negative_priority: int
    queued_at: float


def _fair_rank(snapshot: CohortSnapshot, head: Head, node: ResourceNode) -> _FairRank:
    """Rank a head by how `node`, its queue or a Cohort above it, would stand once the head is admitted."""
    snapshot.budget.spend(2)
    queue = snapshot.tree.nodes[head.request.queue]
    requested = head.decision.usage
    once_admitted = snapshot.usage.after(queue, requested, at=node)
    borrows = once_admitted.borrows(node, (pair for pair in requested if requested[pair]))
    share = snapshot.share_at(once_admitted, node)
    if not snapshot.follows(Rule.FAIR_ORDER_NON_BORROWING_FIRST):
        borrows = False
    elif not snapshot.follows(Rule.FAIR_ORDER_BORROWING_BY_LEVEL):
        borrows = head.decision.borrowing > 0
    return _FairRank(borrows, share, *_priority_and_age(snapshot, head))


def takes_turns(snapshot: CohortSnapshot) -> bool:
    """Return whether the tree is a cohort small enough to also play the cycles spent on heads that cannot start."""
    return 1 < len(snapshot.tree.nodes) <= _MOST_TAKING_TURNS


def queues_worth_a_cycle(snapshot: CohortSnapshot, queues: Iterable[str]) -> list[str]:
    """Return the queues that still matter to the next cycles, or none if nothing could start.

    A StrictFIFO queue whose head cannot start matters only for the quota that it reserves. Unless the queues take
    turns, other heads that cannot start are set aside here, which spares most of the cycles.
    """
    in_turns = takes_turns(snapshot)
    may_start = []
    blocked = []
    for name in queues:
        pending = snapshot.pending[name]
        preempts = may_preempt(snapshot, name)
        work_limit = math.inf if in_turns else snapshot.budget.spent + _MOST_WORK_AT_ONCE
        for request in pending.in_turn():
            if snapshot.budget.spent > work_limit or evaluate(snapshot, request, preempts).mode >= Mode.PREEMPT:
                may_start.append(name)
                break
            if pending.strict:
                blocked.append(name)
            elif not in_turns:
                pending.set_aside(request)
    if not may_start:
        return []
    return may_start + blocked
