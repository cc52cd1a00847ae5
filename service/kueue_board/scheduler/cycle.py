"""One scheduling cycle: a head from each queue, in order (scheduler/scheduler.go, fair_sharing_iterator.go).

Evictions are instant here. As in Kueue, a preemptor holds nothing afterwards, and the next cycle evaluates it.
"""

import math
from collections.abc import Collection, Iterable
from heapq import merge
from itertools import islice, takewhile
from typing import NamedTuple

from ..model.steps import Steps, finish
from .domains import Placement
from .evaluate import Decision, Mode, evaluate, place
from .fair_sharing import share_of
from .ordering import Request
from .preemption import may_preempt
from .quota import Quantity, ResourceNode
from .snapshot import Admitted, CandidateOrder, CohortSnapshot
from .topology import Unplaced

_MOST_TAKING_TURNS = 12
"""In a larger tree, heads that cannot start are set aside all at once, and not one in each cycle."""
_MOST_WORK_AT_ONCE = 3_000
"""On setting aside those of one queue. The rest wait for the next cycle, so that a caller can pause."""


class Head(NamedTuple):
    request: Request
    decision: Decision


class Cycle(NamedTuple):
    admitted: dict[Admitted, Decision]
    preemptors: list[Head]
    reserving: list[Head]
    """Heads that wait, and kept later ones off the quota that they wait for."""
    skipped: list[Head]
    """Heads that had room until an earlier one took or reserved it."""
    changed: bool
    """Another cycle could end differently."""


def run_cycle(snapshot: CohortSnapshot, now: float, queues: Collection[str] | None = None) -> Cycle:
    """It changes the snapshot. Victims go back to their queues."""
    return finish(cycle_in_steps(snapshot, now, queues))


def cycle_in_steps(snapshot: CohortSnapshot, now: float, queues: Collection[str] | None = None) -> Steps[Cycle]:
    pending = snapshot.pending
    snapshot.budget.spend(sum(pending[name].inadmissible for name in queues or pending) // 128)
    firsts = (request for name in queues or pending for request in islice(pending[name].in_turn(), 1))
    heads = []
    for request in firsts:
        heads.append(Head(request, evaluate(snapshot, request)))
        yield
    heads = _in_order(snapshot, heads)
    cycle, moved_on = Cycle({}, [], [], [], False), False
    reserved: list[tuple[str, Quantity]] = []
    evicted: dict[Admitted, None] = {}
    kept_room: list[Placement] = []
    while heads:
        yield
        request, decision = head = heads.pop(0)
        victims = [target.workload for target in decision.targets]
        snapshot.budget.spend(1)
        if decision.mode < Mode.PREEMPT:
            moved_on |= pending[request.queue].set_aside(request)
            if usage := reservation(snapshot, head):
                cycle.reserving.append(head)
                reserved.append((request.queue, usage))
                snapshot.reserve(request.queue, usage)
        elif not evicted.keys().isdisjoint(victims) or (placements := _placed(snapshot, head, victims)) is None:
            cycle.skipped.append(head)
        elif victims:
            for victim in victims:
                evicted[victim] = None
                snapshot.remove(victim)
            cycle.preemptors.append(head)
            pending[request.queue].keep_at_head(request)
            reserved.append((request.queue, decision.usage))
            snapshot.reserve(request.queue, decision.usage)
            kept_room += placements
            snapshot.occupy(placements, 1)
        else:
            pending[request.queue].pop(request)
            admitted = Admitted(request, decision.usage, CandidateOrder(True, request.priority, -now, ""), placements)
            snapshot.add(admitted)
            cycle.admitted[admitted] = decision._replace(placements=placements) if placements else decision
            if snapshot.config.fair_sharing and len(snapshot.tree.cohorts) > 1 and len(heads) < _MOST_TAKING_TURNS:
                heads = _in_order(snapshot, heads)  # Its Cohorts' shares have changed.
    for queue, usage in reserved:
        snapshot.reserve(queue, usage, -1)
    snapshot.occupy(kept_room, -1)
    for victim in evicted:
        snapshot.enqueue(victim.request)
    return cycle._replace(changed=moved_on or bool(cycle.admitted or evicted))


def _placed(snapshot: CohortSnapshot, head: Head, victims: list[Admitted]) -> tuple[Placement, ...] | None:
    """Where its Pods go. None if an earlier head has taken its quota or its Nodes."""
    decision = head.decision
    assert decision.options
    with snapshot.without(victims):
        if not snapshot.fits(head.request.queue, decision.usage):
            return None
        placed = place(snapshot, decision.options.to_place(decision.flavors, snapshot.rooms)) if snapshot.rooms else ()
    return None if isinstance(placed, Unplaced) else placed


def reservation(snapshot: CohortSnapshot, head: Head) -> Quantity:
    """What Kueue keeps, for one cycle, for a head that waits and could not take it back from a borrower."""
    spec, node = snapshot.tree.members[head.request.queue], snapshot.tree.nodes[head.request.queue]
    if spec.reclaims == "Any" or not spec.cohort:
        return {}
    kept = {}
    for pair, amount in head.decision.usage.items():
        limit = spec.quotas[pair].borrowing_limit if head.decision.borrowing and pair in spec.quotas else 0
        kept[pair] = amount if limit is None else min(amount, snapshot.usage.unused(node, pair) + limit)
    return {pair: amount for pair, amount in kept.items() if amount > 0}


def kept_for(snapshot: CohortSnapshot, waiting: list[Head], head: Head) -> Head | None:
    """Of other queues' heads that wait, the one whose reservation leaves no room in any cycle for a head that fits."""
    snapshot = snapshot.copy()
    others = [each for each in waiting if each.request.queue != head.request.queue]
    for earlier in takewhile(lambda each: each is not head, _in_order(snapshot, [*others, head])):
        snapshot.reserve(earlier.request.queue, reservation(snapshot, earlier))
        if not snapshot.fits(head.request.queue, head.decision.usage):
            return earlier
    return None


def _in_order(snapshot: CohortSnapshot, heads: list[Head]) -> list[Head]:
    """Less borrowing goes first, or under fair sharing the lower share at each Cohort; then priority; then age."""

    def by_age(head: Head) -> tuple[int, float]:
        return head.request.order.negative_priority, head.request.order.queued_at

    if len(heads) < 2 or not snapshot.config.fair_sharing:
        return sorted(heads, key=lambda head: (head.decision.borrowing, *by_age(head)))
    usage, nodes = snapshot.usage, snapshot.tree.nodes
    by_node = {nodes[head.request.queue]: head for head in heads}

    def rank(head: Head, at: ResourceNode) -> tuple[object, ...]:
        queue, wanted = nodes[head.request.queue], head.decision.usage
        snapshot.budget.spend(2)
        usage.add(queue, wanted)
        found = usage.borrows(at, (pair for pair in wanted if wanted[pair])), share_of(usage, at), *by_age(head)
        usage.add(queue, wanted, -1)
        return found

    def below(node: ResourceNode) -> Iterable[Head]:
        if node in by_node:
            return [by_node[node]]
        ranked = [[(rank(head, child), head) for head in below(child)] for child in node.children]
        return [head for _, head in merge(*ranked, key=lambda each: each[0])]

    return list(below(next(iter(by_node)).path[-1]))


def takes_turns(snapshot: CohortSnapshot) -> bool:
    """Whether the cycles that are spent on heads that cannot start are played too."""
    return 1 < len(snapshot.tree.nodes) <= _MOST_TAKING_TURNS


def hopeful_queues(snapshot: CohortSnapshot, queues: Iterable[str]) -> list[str]:
    """The queues that still matter to the next cycles; none if nothing could start. It spares most of the cycles."""
    in_turns = takes_turns(snapshot)
    hopeful, strict = [], []
    for name in queues:
        queue, preempts = snapshot.pending[name], may_preempt(snapshot, name)
        enough = math.inf if in_turns else snapshot.budget.spent + _MOST_WORK_AT_ONCE
        for request in queue.in_turn():
            if snapshot.budget.spent > enough or evaluate(snapshot, request, preempts).mode >= Mode.PREEMPT:
                hopeful.append(name)
                break
            if queue.strict:
                strict.append(name)
            elif not in_turns:
                queue.set_aside(request)
    return hopeful and hopeful + strict
