"""When there would be room for a Job that is not in the queue, so that a dry run needs no simulation of its own.

While a future is played, each queue notes the quota that it could offer to a new Job, at a few levels of priority. A
dry run then starts, in that future, at the first offer that holds its request.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import pairwise
from operator import ge
from typing import NamedTuple

from ..model.queues import FlavorResource
from ..model.steps import Steps
from ..scheduler.any_assignment import any_assignment
from ..scheduler.cycle import Head, reservation
from ..scheduler.evaluate import Decision, evaluate
from ..scheduler.flavors import UndecidedError
from ..scheduler.ordering import Request
from ..scheduler.quota import CohortTree, Quantity
from ..scheduler.snapshot import Admitted, CohortSnapshot
from .scenario import Queue

_MOST_OFFERS = 16
_MOST_PRIORITIES = 4


class Offer(NamedTuple):
    """The quota that a new Job could have at one time."""

    time: float
    amounts: tuple[int, ...]
    """For the pairs that had been used by then. The others are wholly free."""


class FreeQuotaTimeline:
    """For one queue: by priority and by sample, each time that a new Job would be offered more than before."""

    def __init__(self, queue: Queue, tree: CohortTree) -> None:
        self.samples = 0
        self._name = queue.name
        self._node = tree.nodes[queue.name]
        self._preempts = tree.members[queue.name].preempts_within != "Never"
        self._pairs: dict[FlavorResource, None] = {}
        """The pairs to which an offer's amounts belong, in order. It only grows."""
        self._offers: dict[float, list[list[Offer]]] = {level: [] for level in self._priority_levels(queue)}
        """By level of priority and then by sample."""
        self._cut_off_priority = queue.line[-1].priority if queue.too_long else queue.blocked_at
        """A new Job of this priority or less would wait behind Workloads that are not simulated."""
        self._interned: dict[tuple[int, ...], tuple[int, ...]] = {}

    def _priority_levels(self, queue: Queue) -> list[float]:
        """Return a few rising levels. Each stands for every priority above the level below it, up to its own."""
        priorities = {request.priority for request in queue.line}
        if self._preempts:
            priorities.update(holder.admitted.request.priority for holder in queue.holders)
        stride = len(priorities) // _MOST_PRIORITIES + 1
        return [*sorted(priorities)[::stride], math.inf]

    def begin_sample(self) -> None:
        self.samples += 1
        for by_sample in self._offers.values():
            by_sample.append([])

    def note(self, time: float, snapshot: CohortSnapshot, admitted: Sequence[Admitted], lent: Quantity) -> None:
        """Note what a new Job would be offered, after a round of admissions.

        It would have come before some of those that the queue has just `admitted`. If it is first in line and within
        the queue's own quota, it would also have come before the borrowers that were `lent` something.
        """
        used = snapshot.usage.used[self._node.root]
        if not used.keys() <= self._pairs.keys():
            self._pairs.update((pair, None) for pair in used if pair in self._node.quotas)
        pending = snapshot.pending.get(self._name)
        preemptible: Collection[Admitted] = ()
        if self._preempts and snapshot.admitted:
            preemptible = snapshot.admitted[self._name]
        snapshot.budget.spend(2 + len(self._pairs) + len(preemptible) // 4)

        for lower_level, level in pairwise([-math.inf, *self._offers]):
            is_behind = pending is not None and bool(pending.firsts) and _is_ahead(pending.firsts[0], level)
            if is_behind and pending and pending.strict:
                continue
            displaced = {workload for workload in preemptible if workload.order.priority <= lower_level}
            displaced.update(workload for workload in admitted if not _is_ahead(workload.request, level))
            amounts = self._amounts_on_offer(snapshot, displaced, {} if is_behind else lent)
            self._add_offer(self._offers[level][-1], time, amounts)

    def _amounts_on_offer(self, snapshot: CohortSnapshot, displaced: set[Admitted], lent: Quantity) -> tuple[int, ...]:
        """Add up what is free, what was just `lent` of the queue's own quota, and what the `displaced` hold."""
        available = snapshot.available(self._name)
        held: Counter[FlavorResource] = Counter()
        for workload in displaced:
            held.update(workload.usage)
        amounts = []
        for pair in self._pairs:
            free = available(pair)
            if pair in lent:
                own = min(snapshot.usage.unused(self._node, pair), free + lent[pair])
                free = max(free, own)
            amounts.append(free + held.get(pair, 0))
        return tuple(amounts)

    def _add_offer(self, offers: list[Offer], time: float, amounts: tuple[int, ...]) -> None:
        """Keep an offer unless an earlier one was as good. A full list drops the one that is soonest followed."""
        if any(all(map(ge, earlier.amounts, amounts)) for earlier in reversed(offers)):
            return
        if len(offers) == _MOST_OFFERS:
            inner = range(1, _MOST_OFFERS - 1)
            shortest = min(inner, key=lambda index: offers[index + 1].time - offers[index].time)
            del offers[shortest]
        offers.append(Offer(time, self._interned.setdefault(amounts, amounts)))

    def starts(self, request: Request) -> list[float]:
        """Return when a new Job would start, in seconds, for each sample in which it does."""
        if self._cut_off_priority is not None and request.priority <= self._cut_off_priority:
            return []
        steps = request.options.least.steps

        @cache
        def fits(amounts: tuple[int, ...]) -> bool:
            offered = dict(zip(self._pairs, amounts, strict=False))
            assignment = any_assignment(steps, lambda pair: offered.get(pair, self._node.potential_available(pair)))
            return assignment is not None

        level = min(level for level in self._offers if level >= request.priority)
        starts = []
        try:
            for offers in self._offers[level]:
                first = next((offer for offer in offers if fits(offer.amounts)), None)
                if first:
                    starts.append(first.time)
        except UndecidedError:
            return []
        return starts


def note_free_quota(
    timelines: Mapping[str, FreeQuotaTimeline],
    time: float,
    snapshot: CohortSnapshot,
    admitted: Mapping[Admitted, Decision],
) -> Steps[None]:
    """Add a moment to each timeline. A new Job comes after what Kueue reserves for other queues' StrictFIFO heads."""
    lent: Counter[FlavorResource] = Counter()
    for decision in admitted.values():
        if decision.borrowing:
            lent.update(decision.usage)
    reserved = yield from _reserve_for_strict_heads(snapshot, lent)
    for name, timeline in timelines.items():
        own_admitted = [workload for workload in admitted if workload.request.queue == name]
        if name in reserved:
            snapshot.reserve(name, reserved[name], -1)
        timeline.note(time, snapshot, own_admitted, lent)
        if name in reserved:
            snapshot.reserve(name, reserved[name])
        yield
    for name, usage in reserved.items():
        snapshot.reserve(name, usage, -1)


def _reserve_for_strict_heads(snapshot: CohortSnapshot, lent: Counter[FlavorResource]) -> Steps[dict[str, Quantity]]:
    """Reserve the free quota that each StrictFIFO head waits for, and return it. What is borrowed goes into `lent`."""
    reserved: dict[str, Quantity] = {}
    if len(snapshot.tree.nodes) < 2:
        return reserved
    for name, pending in snapshot.pending.items():
        request = next(pending.in_turn(), None) if pending.strict else None
        if request is None:
            continue
        decision = evaluate(snapshot, request)
        wanted = reservation(snapshot, Head(request, decision))
        available = snapshot.available(name)
        reserved[name] = {pair: min(amount, available(pair)) for pair, amount in wanted.items()}
        snapshot.reserve(name, reserved[name])
        if decision.borrowing:
            lent.update(reserved[name])
        yield
    return reserved


def _is_ahead(request: Request, level: float) -> bool:
    """Return whether a Workload goes before a new Job. At equal priority it does, unless it is a future arrival."""
    if request.subject.key:
        return request.priority >= level
    return request.priority > level
