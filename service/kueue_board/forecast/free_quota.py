"""When there would be room for a Job that is not in the queue, so that a dry run needs no simulation of its own."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from operator import ge
from typing import NamedTuple

from ..model.queues import FlavorResource
from ..model.steps import Steps
from ..scheduler.cycle import Head, reservation
from ..scheduler.evaluate import Decision, evaluate
from ..scheduler.flavors import UndecidedError, any_assignment
from ..scheduler.ordering import Request
from ..scheduler.quota import CohortTree, Quantity
from ..scheduler.snapshot import Admitted, CohortSnapshot
from .scenario import Queue

_MOST_OFFERS = 16
_MOST_PRIORITIES = 4


class Offer(NamedTuple):
    time: float
    amounts: tuple[int, ...]
    """For the pairs that had been used by then. The others are wholly free."""


class FreeQuotaTimeline:
    """For one queue: by priority and by sample, each time that a new Job would be offered more than before."""

    def __init__(self, queue: Queue, tree: CohortTree) -> None:
        self._name, self._node = queue.name, tree.nodes[queue.name]
        self._preempts = tree.members[queue.name].preempts_within != "Never"
        self._pairs: dict[FlavorResource, None] = {}
        others = [*queue.line, *(holder.admitted.request for holder in queue.holders if self._preempts)]
        priorities = sorted({request.priority for request in others})
        # A level stands for every priority above the level below it, up to its own.
        levels: list[float] = [*priorities[:: len(priorities) // _MOST_PRIORITIES + 1], math.inf]
        self._samples: dict[float, list[list[Offer]]] = {level: [] for level in levels}
        self._unsimulated = queue.line[-1].priority if queue.too_long else queue.blocked_at
        self._shared: dict[tuple[int, ...], tuple[int, ...]] = {}
        self.samples = 0

    def begin_sample(self) -> None:
        self.samples += 1
        for samples in self._samples.values():
            samples.append([])

    def note(self, time: float, snapshot: CohortSnapshot, admitted: Sequence[Admitted], lent: Quantity) -> None:
        """After a round of admissions. A new Job would have come before some of those that the queue `admitted`, and
        if it is first in line and within the queue's own quota, before the borrowers that were `lent` something.
        """
        node, available = self._node, snapshot.available(self._name)
        used = snapshot.usage.used[node.path[-1]]
        if not used.keys() <= self._pairs.keys():
            self._pairs.update((pair, None) for pair in used if pair in node.quotas)
        pending = snapshot.pending.get(self._name)
        running = (snapshot.admitted or {})[self._name] if self._preempts else ()
        snapshot.budget.spend(2 + len(self._pairs) + len(running) // 4)
        for lower, level in pairwise([-math.inf, *self._samples]):
            is_first = not (pending and pending.firsts and _is_ahead(pending.firsts[0], level))
            if pending and pending.strict and not is_first:
                continue
            passed = {each for each in running if each.order.priority <= lower}
            passed.update(each for each in admitted if not _is_ahead(each.request, level))
            amounts, theirs = [], Counter[FlavorResource]()
            for each in passed:
                theirs.update(each.usage)
            for pair in self._pairs:
                free = available(pair)
                own = min(snapshot.usage.unused(node, pair), free + lent[pair]) if is_first and pair in lent else 0
                amounts.append(max(free, own) + theirs.get(pair, 0))
            offers = self._samples[level][-1]
            if not any(all(map(ge, earlier.amounts, amounts)) for earlier in reversed(offers)):
                if len(offers) == _MOST_OFFERS:
                    del offers[min(range(1, _MOST_OFFERS - 1), key=lambda at: offers[at + 1].time - offers[at].time)]
                offers.append(Offer(time, self._shared.setdefault(tuple(amounts), tuple(amounts))))

    def starts(self, request: Request) -> list[float]:
        """In seconds, for those samples in which it starts."""
        steps = request.options.least.steps

        @cache
        def fits(amounts: tuple[int, ...]) -> bool:
            offer = dict(zip(self._pairs, amounts, strict=False))
            return any_assignment(steps, lambda pair: offer.get(pair, self._node.potential_available(pair))) is not None

        if self._unsimulated is None or request.priority > self._unsimulated:
            samples = self._samples[min(level for level in self._samples if level >= request.priority)]
            with suppress(UndecidedError):
                firsts = [next((offer for offer in offers if fits(offer.amounts)), None) for offers in samples]
                return [offer.time for offer in firsts if offer]
        return []


def note_free_quota(
    timelines: Mapping[str, FreeQuotaTimeline],
    time: float,
    snapshot: CohortSnapshot,
    admitted: Mapping[Admitted, Decision],
) -> Steps[None]:
    """A new Job comes after what Kueue reserves for other queues' StrictFIFO heads."""
    lent: dict[FlavorResource, int] = {}

    def lend(usage: Quantity, decision: Decision) -> None:
        for pair, amount in usage.items() if decision.borrowing else ():
            lent[pair] = lent.get(pair, 0) + amount

    for decision in admitted.values():
        lend(decision.usage, decision)
    reserved: dict[str, Quantity] = {}
    for name, pending in snapshot.pending.items() if len(snapshot.tree.nodes) > 1 else ():
        for request in pending.eligible() if pending.strict else ():
            head, available = Head(request, evaluate(snapshot, request)), snapshot.available(name)
            reserved[name] = {pair: min(n, available(pair)) for pair, n in reservation(snapshot, head).items()}
            snapshot.reserve(name, reserved[name])
            lend(reserved[name], head.decision)
            yield
    for name, timeline in timelines.items():
        if name in reserved:
            snapshot.reserve(name, reserved[name], -1)
        timeline.note(time, snapshot, [each for each in admitted if each.request.queue == name], lent)
        if name in reserved:
            snapshot.reserve(name, reserved[name])
        yield
    for name, usage in reserved.items():
        snapshot.reserve(name, usage, -1)


def _is_ahead(request: Request, level: float) -> bool:
    """Jobs that the simulation made up come after the new one."""
    return request.priority >= level if request.subject.key else request.priority > level
