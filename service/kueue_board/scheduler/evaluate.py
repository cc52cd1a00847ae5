"""Would Kueue admit this Workload now, in which flavors, and at whose cost?

Pod sets get their flavors in order, each on top of the earlier ones, and no choice is taken back. A flavor is as good
as its worst resource, and the queue's flavorFungibility says at which flavor the scan stops. Victims are then searched
once, for all that is short together. If that fails too, partial admission tries with fewer Pods.

In Kueue: scheduler/flavorassigner/, and getAssignments in scheduler/scheduler.go.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from functools import cache, partial
from typing import NamedTuple

from ..model.queues import FlavorResource
from .domains import Placement
from .flavors import Assignment, FlavorOptions, FlavorStep
from .fungibility import Fungibility, fungibility_of
from .ordering import Request
from .preemption import Preemptor, Victim, may_preempt
from .quota import Quantity
from .rules import Rule
from .snapshot import CohortSnapshot
from .topology import Unplaced
from .victims import find_victims


class Mode(IntEnum):
    """How well a request fits, from worst to best. A Decision is never RECLAIM."""

    NO_FIT = 0
    NO_CANDIDATES = 1
    """Evictions could make room, but the policies allow none that would, or the Workloads are not known."""
    PREEMPT = 2
    RECLAIM = 3
    """As PREEMPT, with no victim in its own queue."""
    FIT = 4


class Decision(NamedTuple):
    """What Kueue would do with a Workload at the head of its queue."""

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


class _Rating(NamedTuple):
    """How well one resource, or a whole flavor, fits."""

    mode: Mode
    borrowing: int


def evaluate(snapshot: CohortSnapshot, request: Request, preempt: bool = True) -> Decision:
    """Return Kueue's decision on a request. Without `preempt` no victims are searched, which is much quicker."""
    whole = _evaluate_options(snapshot, request, request.options, preempt)
    if whole.mode >= Mode.PREEMPT or not request.options.optional_pods:
        return whole
    return _partial_admission(snapshot, request, preempt) or whole


def _partial_admission(snapshot: CohortSnapshot, request: Request, preempt: bool) -> Decision | None:
    """Return the decision that gets it in with the fewest Pods left out, found by bisection."""
    options = request.options

    @cache
    def decision_without(pods: int) -> Decision:
        return _evaluate_options(snapshot, request, options.without(pods), preempt)

    def gets_in_without(pods: int) -> bool:
        return decision_without(pods).mode >= Mode.PREEMPT

    fewest = bisect_left(range(options.optional_pods + 1), True, lo=1, key=gets_in_without)
    if fewest > options.optional_pods:
        return None
    return decision_without(fewest)


def _evaluate_options(snapshot: CohortSnapshot, request: Request, options: FlavorOptions, preempt: bool) -> Decision:
    """Return the best decision that Kueue reaches for this number of Pods.

    Where a scan stopped early and that led nowhere, Kueue's next cycle resumes it at the next flavor.
    """
    if options.uncovered or options.refusals or not request.valid:
        return _NO_FIT
    best, resume_at = _assign(snapshot, request, options, [0] * len(options.steps), preempt)
    for _ in options.layout.flavors:
        if best.mode >= Mode.PREEMPT or not any(resume_at) or not snapshot.follows(Rule.FLAVOR_FUNGIBILITY):
            break
        resumed, resume_at = _assign(snapshot, request, options, resume_at, preempt)
        best = max(best, resumed, key=_nearness_to_admission)
    return best


def _nearness_to_admission(decision: Decision) -> tuple[Mode, int]:
    fitting_pods = decision.unplaced.fitting if decision.unplaced else 0
    return decision.mode, fitting_pods


def _assign(
    snapshot: CohortSnapshot, request: Request, options: FlavorOptions, start_at: list[int], preempt: bool
) -> tuple[Decision, list[int]]:
    """Choose a flavor for each step. Return the decision, and the index at which each step's scan would resume."""
    usage: dict[FlavorResource, int] = {}
    flavors = []
    resume_at = [0] * len(start_at)
    for index, step in enumerate(options.steps):
        flavor, resume_at[index] = _scan(snapshot, request, step, start_at[index], usage, preempt)
        if flavor is None:
            return _NO_FIT, resume_at
        flavors.append(flavor)
        usage |= step.usage(flavor, usage)
    return _decide(snapshot, request, options, tuple(flavors), usage, preempt), resume_at


def _decide(
    snapshot: CohortSnapshot,
    request: Request,
    options: FlavorOptions,
    flavors: Assignment,
    usage: Quantity,
    preempt: bool,
) -> Decision:
    """Check the chosen flavors against quota and then topology, and search victims if either has no room."""
    available = snapshot.available(request.queue)
    free = {}
    short = {}
    for pair, amount in usage.items():
        if amount > available(pair):
            short[pair] = amount
        else:
            free[pair] = amount
    to_place = options.to_place(flavors, snapshot.rooms) if snapshot.rooms else []
    unplaced = None if short else _first_unplaced(snapshot, to_place)

    mode = Mode.NO_CANDIDATES if short or unplaced else Mode.FIT
    taken_to_fit = preempt and bool(short) and _is_taken_to_fit(snapshot, request, options, flavors)
    targets: tuple[Victim, ...] = ()
    if preempt and mode is not Mode.FIT and not taken_to_fit:
        contested = set(short)
        if to_place and (unplaced or snapshot.follows(Rule.TOPOLOGY_CONTESTS_WHOLE_FLAVOR)):
            for flavor, step in to_place:
                contested.update(step.flavors[flavor])  # Any Workload of the flavor may be in the way of a placement.
        targets = _targets(snapshot, request, usage, contested, lambda: not _first_unplaced(snapshot, to_place))
        if targets:
            mode = Mode.PREEMPT

    return Decision(
        mode=mode,
        options=options,
        flavors=flavors,
        usage=usage,
        borrowing=max(_borrowing(snapshot, request, free), _borrowing(snapshot, request, short, targets)),
        targets=targets,
        unplaced=unplaced,
        taken_to_fit=taken_to_fit,
    )


def _is_taken_to_fit(snapshot: CohortSnapshot, request: Request, options: FlavorOptions, flavors: Assignment) -> bool:
    """Return whether Kueue rates these flavors as fitting, though some resource is short.

    Under PreemptionOverBorrowing a resource that borrows is worse than one that preempts, and Kueue 0.19 rates the
    flavor by it alone. Its last check before the admission then fails, in every cycle.
    """
    fungibility = fungibility_of(snapshot, request.queue)
    if not fungibility.prefers_preemption:
        return False
    taken: dict[FlavorResource, int] = {}
    for step, flavor in zip(options.steps, flavors, strict=True):
        usage = step.usage(flavor, taken)
        if _rate_flavor(snapshot, request, usage, fungibility).mode is not Mode.FIT:
            return False
        taken |= usage
    return True


def _scan(
    snapshot: CohortSnapshot, request: Request, step: FlavorStep, start_at: int, taken: Quantity, preempt: bool
) -> tuple[str | None, int]:
    """Choose a flavor for one step, on top of what earlier steps have `taken`.

    Return it with the index at which a later scan would resume, which is 0 if this one went to the end.
    """
    fungibility = fungibility_of(snapshot, request.queue)
    names = list(step.flavors)
    if start_at:
        names = [name for name in step.group.flavors[start_at:] if name in step.flavors]
    snapshot.budget.spend(1 + len(names) // 4 + len(step.amounts) // 8)
    if not preempt or (fungibility.avoids_preemption and not fungibility.prefers_preemption):
        # Any flavor that fits wins, so the others need no victim search.
        available = snapshot.available(request.queue)
        fitting = []
        for name in names:
            if step.fits(name, taken, available):
                if not fungibility.avoids_borrowing:
                    return name, _index_after(step, name)
                fitting.append(name)
        if fitting:
            names = fitting
        elif not preempt:
            return None, 0
    return _scan_by_rating(snapshot, request, step, names, taken)


def _scan_by_rating(
    snapshot: CohortSnapshot, request: Request, step: FlavorStep, names: list[str], taken: Quantity
) -> tuple[str | None, int]:
    """Stop at the first flavor that flavorFungibility accepts. Failing that, take the best, and of equals the first."""
    fungibility = fungibility_of(snapshot, request.queue)
    acceptable_mode = Mode.FIT if fungibility.avoids_preemption else Mode.PREEMPT
    ranks = {}
    for name in names:
        usage = step.usage(name, taken)
        snapshot.budget.spend(len(usage) // 4)
        if not all(_within_reach(snapshot, request, pair, amount) for pair, amount in usage.items()):
            continue
        if len(step.flavors) == 1 and (len(step.group.flavors) == 1 or len(request.options.steps) == 1):
            return name, 0
        worst = _rate_flavor(snapshot, request, usage, fungibility)
        if worst.mode >= acceptable_mode and not (worst.borrowing and fungibility.avoids_borrowing):
            return name, _index_after(step, name)
        ranks[name] = _rank(snapshot, fungibility, worst)
    best = max(ranks, key=lambda name: ranks[name], default=None)
    return best, 0


def _index_after(step: FlavorStep, flavor: str) -> int:
    """Return the index of the group's next flavor, whether or not the step may use it, or 0 after the last."""
    names = step.group.flavors
    return (names.index(flavor) + 1) % len(names)


def _rank(snapshot: CohortSnapshot, fungibility: Fungibility, rating: _Rating) -> tuple[int, ...]:
    """Return a sort key by which the better rating is the greater."""
    mode, borrowing = rating
    if borrowing and not snapshot.follows(Rule.FLAVOR_RATED_BY_BORROWING):
        borrowing = 0
    if borrowing > 1 and not snapshot.follows(Rule.FLAVOR_RATED_BY_NEAREST_LENDER):
        borrowing = 1
    if not fungibility.prefers_preemption:
        return mode, -borrowing
    ranks_last = mode is Mode.NO_CANDIDATES and snapshot.follows(Rule.FLAVOR_WITHOUT_VICTIMS_RANKS_LAST)
    return not ranks_last, -borrowing, mode


def _within_reach(snapshot: CohortSnapshot, request: Request, pair: FlavorResource, amount: int) -> bool:
    """Return whether the amount is within the queue's nominal quota, is free, or may be borrowed by preempting."""
    node = snapshot.tree.nodes[request.queue]
    if amount <= node.subtree.get(pair, 0):
        return True
    available = snapshot.available(request.queue)
    if amount <= available(pair):
        return True
    if amount > node.potential_available(pair):
        return False
    spec = snapshot.tree.members[request.queue]
    if spec.preempts_while_borrowing or (snapshot.config.fair_sharing and spec.reclaims != "Never"):
        return True
    return _held_below_the_root(snapshot, request, pair, amount)


def _held_below_the_root(snapshot: CohortSnapshot, request: Request, pair: FlavorResource, amount: int) -> bool:
    """Return whether a Cohort other than the root has that much quota of its own left, and so may take it back."""
    node = snapshot.tree.nodes[request.queue]
    return snapshot.usage.lender(node, pair, amount) is not node.root and snapshot.follows(Rule.HIERARCHICAL_PREEMPTION)


def _rate_flavor(snapshot: CohortSnapshot, request: Request, usage: Quantity, fungibility: Fungibility) -> _Rating:
    """Rate a flavor as its worst resource."""
    ratings = _rate_resources(snapshot, request, usage)
    worst = min(ratings, key=partial(_rank, snapshot, fungibility))
    if snapshot.follows(Rule.FLAVOR_RATED_BY_BORROWING):
        return worst
    return _Rating(worst.mode, max(rating.borrowing for rating in ratings))


def _rate_resources(snapshot: CohortSnapshot, request: Request, usage: Quantity) -> list[_Rating]:
    """Rate each resource of a flavor. One that is short gets a victim search of its own."""
    available = snapshot.available(request.queue)
    ratings = []
    for pair, amount in usage.items():
        alone = {pair: amount}
        mode = Mode.FIT
        targets: tuple[Victim, ...] = ()
        if amount > available(pair):
            targets = _targets(snapshot, request, alone, [pair])
            if snapshot.follows(Rule.FLAVOR_RATED_BY_VICTIMS):
                mode = _preemption_mode(request, targets)
            else:
                mode = _mode_by_quota(snapshot, request, alone, targets)
        ratings.append(_Rating(mode, _borrowing(snapshot, request, alone, targets)))
    return ratings


def _preemption_mode(request: Request, targets: tuple[Victim, ...]) -> Mode:
    if not targets:
        return Mode.NO_CANDIDATES
    if any(target.workload.request.queue == request.queue for target in targets):
        return Mode.PREEMPT
    return Mode.RECLAIM


def _mode_by_quota(snapshot: CohortSnapshot, request: Request, usage: Quantity, targets: tuple[Victim, ...]) -> Mode:
    """Rate a shortage as older releases do, which take it for granted that there are victims."""
    within_own_quota = snapshot.usage.within_own_quota(snapshot.tree.nodes[request.queue], usage)
    if within_own_quota and _preemption_mode(request, targets) is not Mode.PREEMPT:
        return Mode.RECLAIM
    return Mode.PREEMPT


def _targets(
    snapshot: CohortSnapshot,
    request: Request,
    usage: Quantity,
    short: Iterable[FlavorResource],
    pods_fit: Callable[[], bool] = lambda: True,
) -> tuple[Victim, ...]:
    if not request.searches or not may_preempt(snapshot, request.queue):
        return ()
    return find_victims(Preemptor(snapshot, request, usage, short), pods_fit)


def _borrowing(snapshot: CohortSnapshot, request: Request, usage: Quantity, victims: Iterable[Victim] = ()) -> int:
    """Return the height of the highest Cohort that the usage would borrow from once the victims are gone, or 0."""
    node = snapshot.tree.nodes[request.queue]
    if not usage or not node.ancestors:
        return 0
    gone = [victim.workload for victim in victims]
    if gone and snapshot.follows(Rule.FLAVOR_RATED_BY_BORROWING):
        with snapshot.without(gone):
            return _borrowing(snapshot, request, usage)
    height = max([snapshot.usage.lender(node, pair, amount).height for pair, amount in usage.items()])
    if height > 1 and not snapshot.follows(Rule.HIERARCHICAL_PREEMPTION):
        return 1
    return height


def place(snapshot: CohortSnapshot, steps: list[tuple[str, FlavorStep]]) -> tuple[Placement, ...] | Unplaced:
    """Place each step's Pods in its flavor's topology, on top of the earlier ones. It leaves the room as it was."""
    placements: list[Placement] = []
    for flavor, step in steps:
        snapshot.occupy(placements, 1)
        placed = snapshot.rooms[flavor].place([pod_set for pod_set in step.pod_sets if pod_set.pods])
        snapshot.occupy(placements, -1)
        snapshot.budget.spend(1 + snapshot.rooms[flavor].take_work())
        if isinstance(placed, Unplaced):
            return placed
        placements += placed
    return tuple(placements)


def _first_unplaced(snapshot: CohortSnapshot, steps: list[tuple[str, FlavorStep]]) -> Unplaced | None:
    """Return a pod set that finds no room. Counting is enough, unless there are several and each fits alone."""
    pod_sets = 0
    for flavor, step in steps:
        room = snapshot.rooms[flavor]
        unplaced = room.refuses(step.pod_sets)
        snapshot.budget.spend(2 * len(step.pod_sets) + room.take_work())
        if unplaced:
            return unplaced
        pod_sets += len(step.pod_sets)
    if pod_sets < 2:
        return None
    placed = place(snapshot, steps)
    return placed if isinstance(placed, Unplaced) else None
