"""Would Kueue admit this Workload? (scheduler/flavorassigner/, and getAssignments in scheduler/scheduler.go)

Pod sets get their flavors in order. Each flavor is as good as its worst resource, and the queue's flavorFungibility
says at which the scan stops. Victims are then searched for all that is short together.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from functools import cache
from itertools import repeat
from operator import add, le
from typing import NamedTuple

from ..model.queues import FlavorResource
from .domains import Placement
from .flavors import Assignment, FlavorOptions, FlavorStep
from .ordering import Request
from .preemption import Victim, VictimSearch, may_preempt
from .quota import Quantity
from .snapshot import CohortSnapshot
from .topology import Unplaced


class Mode(IntEnum):
    """From worst to best. A Decision is NO_FIT, NO_CANDIDATES, PREEMPT or FIT."""

    NO_FIT = 0
    NO_CANDIDATES = 1
    """Evictions could make room, but the policies allow none that would, or the Workloads are not known."""
    PREEMPT = 2
    RECLAIM = 3
    """As PREEMPT, with no victim in its own queue."""
    FIT = 4


class Decision(NamedTuple):
    mode: Mode
    options: FlavorOptions | None = None
    """Under partial admission, with fewer Pods than were asked for."""
    flavors: Assignment = ()
    usage: Mapping[FlavorResource, int] = {}
    borrowing: int = 0
    """The height in the tree of the Cohort that it would borrow from; 0 for none."""
    targets: tuple[Victim, ...] = ()
    placements: tuple[Placement, ...] = ()
    """Set by the cycle that admits it."""
    unplaced: Unplaced | None = None
    """Set where the quota is free, and the topology has no room."""
    taken_to_fit: bool = False
    """It is short of quota, and Kueue searches no victims since it has rated its flavors as fitting."""


_NO_FIT = Decision(Mode.NO_FIT)


class _Attempt(NamedTuple):
    mode: Mode
    borrowing: int


def evaluate(snapshot: CohortSnapshot, request: Request, preempt: bool = True) -> Decision:
    """Without `preempt` it only tells whether it fits, which is much quicker."""
    options = request.options
    whole = _evaluate(snapshot, request, options, preempt)
    if whole.mode >= Mode.PREEMPT or not options.optional_pods:
        return whole
    without = cache(lambda pods: _evaluate(snapshot, request, options.without(pods), preempt))
    fewest = bisect_left(range(options.optional_pods + 1), True, 1, key=lambda pods: without(pods).mode >= Mode.PREEMPT)
    return without(fewest) if fewest <= options.optional_pods else whole


def _evaluate(snapshot: CohortSnapshot, request: Request, options: FlavorOptions, preempt: bool) -> Decision:
    """Where a scan stopped early and that led nowhere, Kueue's next cycle resumes it at the next flavor."""
    if options.uncovered or not request.valid:
        return _NO_FIT
    decision, resume = _assign(snapshot, request, options, (0,) * len(options.steps), preempt)
    cycles = 0
    while decision.mode < Mode.PREEMPT and any(resume) and (cycles := cycles + 1) <= len(options.layout.flavors):
        later, resume = _assign(snapshot, request, options, resume, preempt)
        decision = max(decision, later, key=lambda each: (each.mode, each.unplaced.fitting if each.unplaced else 0))
    return decision


def _assign(
    snapshot: CohortSnapshot, request: Request, options: FlavorOptions, firsts: tuple[int, ...], preempt: bool
) -> tuple[Decision, tuple[int, ...]]:
    """With the index of the flavor at which each step would resume."""
    usage: dict[FlavorResource, int] = {}
    flavors, resume = [], [0] * len(firsts)
    for index, step in enumerate(options.steps):
        flavor, resume[index] = _scan(snapshot, request, step, firsts[index], usage, preempt)
        if flavor is None:
            return _NO_FIT, tuple(resume)
        flavors.append(flavor)
        usage |= step.usage(flavor, usage)
    available = snapshot.available(request.queue)
    short = tuple(pair for pair, amount in usage.items() if amount > available(pair))
    to_place = options.to_place(tuple(flavors), snapshot.rooms) if snapshot.rooms else []
    unplaced = None if short else _unplaced(snapshot, to_place)
    targets: tuple[Victim, ...] = ()
    taken_to_fit = (
        preempt and bool(short) and _taken_to_fit(snapshot, request, zip(options.steps, flavors, strict=True))
    )
    if preempt and (short or unplaced) and not taken_to_fit:
        # Any Workload of the flavor may be in the way of a placement.
        contested = {*short, *(pair for name, step in to_place for pair in step.flavors[name])}
        targets = _targets(snapshot, request, usage, contested, lambda: not _unplaced(snapshot, to_place))
    mode = Mode.PREEMPT if targets else Mode.NO_CANDIDATES if short or unplaced else Mode.FIT
    borrowing = max(
        _borrowing(snapshot, request, {pair: usage[pair] for pair in usage if pair not in short}),
        _borrowing(snapshot, request, {pair: usage[pair] for pair in short}, targets),
    )
    decision = Decision(mode, options, tuple(flavors), usage, borrowing, targets, (), unplaced, taken_to_fit)
    return decision, tuple(resume)


def _taken_to_fit(snapshot: CohortSnapshot, request: Request, assigned: Iterable[tuple[FlavorStep, str]]) -> bool:
    """Under PreemptionOverBorrowing a resource that borrows is worse than one that preempts, and Kueue 0.19 rates the
    flavor by it alone. Its last check before the admission then fails, in every cycle.
    """
    if not snapshot.tree.members[request.queue].prefers_preemption:
        return False
    taken: dict[FlavorResource, int] = {}
    for step, flavor in assigned:
        usage = step.usage(flavor, taken)
        if min(_attempts(snapshot, request, usage), key=_borrowing_first).mode is not Mode.FIT:
            return False
        taken |= usage
    return True


def _mode_first(attempt: _Attempt) -> tuple[int, ...]:
    return attempt.mode > Mode.NO_CANDIDATES, attempt.mode, -attempt.borrowing


def _borrowing_first(attempt: _Attempt) -> tuple[int, ...]:
    return attempt.mode > Mode.NO_CANDIDATES, -attempt.borrowing, attempt.mode


def place(snapshot: CohortSnapshot, steps: list[tuple[str, FlavorStep]]) -> tuple[Placement, ...] | Unplaced:
    """Each pod set on top of the earlier ones."""
    placements: list[Placement] = []
    for flavor, step in steps:
        snapshot.occupy(placements, 1)
        placed = snapshot.rooms[flavor].place([each for each in step.pod_sets if each.pods])
        snapshot.occupy(placements, -1)
        snapshot.budget.spend(1 + snapshot.rooms[flavor].take_work())
        if isinstance(placed, Unplaced):
            return placed
        placements += placed
    return tuple(placements)


def _unplaced(snapshot: CohortSnapshot, steps: list[tuple[str, FlavorStep]]) -> Unplaced | None:
    """As `place`, which is spared while some pod set does not fit even alone, and for a single one."""
    for flavor, step in steps:
        room = snapshot.rooms[flavor]
        unplaced = room.refuses(step.pod_sets)
        snapshot.budget.spend(2 * len(step.pod_sets) + room.take_work())
        if unplaced:
            return unplaced
    placed = place(snapshot, steps) if sum(len(step.pod_sets) for _, step in steps) > 1 else None
    return placed if isinstance(placed, Unplaced) else None


def _targets(
    snapshot: CohortSnapshot,
    request: Request,
    usage: Quantity,
    short: Iterable[FlavorResource],
    also_fits: Callable[[], bool] = lambda: True,
) -> tuple[Victim, ...]:
    searches = request.searches and may_preempt(snapshot, request.queue)
    return VictimSearch(snapshot, request, usage, short, also_fits).targets() if searches else ()


def _borrowing(snapshot: CohortSnapshot, request: Request, usage: Quantity, without: Iterable[Victim] = ()) -> int:
    node = snapshot.tree.nodes[request.queue]
    if not (usage and node.ancestors):
        return 0
    with snapshot.without([target.workload for target in without]):
        return max(snapshot.usage.lender(node, pair, amount).height for pair, amount in usage.items())


def _scan(
    snapshot: CohortSnapshot, request: Request, step: FlavorStep, first: int, taken: Quantity, preempt: bool
) -> tuple[str | None, int]:
    """The flavor, and the index after it if the scan stopped there."""
    spec, available, names = snapshot.tree.members[request.queue], snapshot.available(request.queue), [*step.flavors]
    tried = names[first:]
    snapshot.budget.spend(1 + len(tried) // 4 + len(step.amounts) // 8)
    if not preempt or (spec.avoids_preemption and not spec.prefers_preemption):
        # Any flavor that fits wins, so the others need no victim search.
        fitting = []
        for name in tried:
            pairs = step.flavors[name]
            amounts = map(add, step.amounts, map(taken.get, pairs, repeat(0))) if taken else step.amounts
            if all(map(le, amounts, map(available, pairs))):
                if not spec.avoids_borrowing:
                    return name, (names.index(name) + 1) % len(names)
                fitting.append(name)
        if not (fitting or preempt):
            return None, 0
        tried = fitting or tried
    rank = _borrowing_first if spec.prefers_preemption else _mode_first
    ranks = {}
    for name in tried:
        usage = step.usage(name, taken)
        snapshot.budget.spend(len(usage) // 4)
        if all(_within_reach(snapshot, request, *each) for each in usage.items()):
            if len(names) == 1:
                return name, 0
            worst = min(_attempts(snapshot, request, usage), key=rank)
            enough = Mode.FIT if spec.avoids_preemption else Mode.PREEMPT
            if worst.mode >= enough and not (worst.borrowing and spec.avoids_borrowing):
                return name, (names.index(name) + 1) % len(names)
            ranks[name] = rank(worst)
    return max(ranks, key=ranks.__getitem__, default=None), 0


def _within_reach(snapshot: CohortSnapshot, request: Request, pair: FlavorResource, amount: int) -> bool:
    """It is free, or the queue has a right to it, or may preempt in order to borrow it."""
    spec, node = snapshot.tree.members[request.queue], snapshot.tree.nodes[request.queue]
    if amount <= node.subtree.get(pair, 0) or amount <= snapshot.available(request.queue)(pair):
        return True
    while_borrowing = spec.preempts_while_borrowing or (snapshot.config.fair_sharing and spec.reclaims != "Never")
    below_root = bool(snapshot.usage.lender(node, pair, amount).ancestors)
    return (while_borrowing or below_root) and amount <= node.potential_available(pair)


def _attempts(snapshot: CohortSnapshot, request: Request, usage: Quantity) -> Iterator[_Attempt]:
    """For each resource of a flavor, by a victim search for it alone."""
    for pair, amount in usage.items():
        fits = amount <= snapshot.available(request.queue)(pair)
        targets = () if fits else _targets(snapshot, request, {pair: amount}, [pair])
        own = any(target.workload.request.queue == request.queue for target in targets)
        mode = Mode.FIT if fits else Mode.PREEMPT if own else Mode.RECLAIM if targets else Mode.NO_CANDIDATES
        yield _Attempt(mode, _borrowing(snapshot, request, {pair: amount}, targets))
