"""Fitting a plan into quota: now, ever, and by how much it falls short."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

from ..model.queues import FlavorResource
from ..scheduler.flavors import FlavorOptions, FlavorStep, Rejection
from ..scheduler.quota import QuotaStatus
from .messages import FlavorComplaint

Room = Callable[[FlavorResource], int]
"""How much of a flavor and resource there is."""
Assignment = tuple[str, ...]
"""A flavor for each step of a plan."""

_MOST_TRIALS = 5_000


def _fits(step: FlavorStep, flavor: str, taken: Mapping[FlavorResource, int], room: Room) -> bool:
    for resource, amount in step.needs:
        pair = FlavorResource(flavor, resource)
        if amount and amount + taken.get(pair, 0) > room(pair):
            return False
    return True


def _take(taken: dict[FlavorResource, int], step: FlavorStep, flavor: str, sign: int = 1) -> None:
    for resource, amount in step.needs:
        taken[FlavorResource(flavor, resource)] = taken.get(FlavorResource(flavor, resource), 0) + sign * amount


def usage_of(options: FlavorOptions, choice: Assignment) -> dict[FlavorResource, int]:
    taken: dict[FlavorResource, int] = {}
    for step, flavor in zip(options.steps, choice, strict=True):
        _take(taken, step, flavor)
    return taken


def assign(options: FlavorOptions, room: Room, own_room: Room | None = None) -> Assignment | None:
    """Choose as Kueue does: for each step in turn, the first flavor that holds all of it.

    With `own_room`, a flavor that needs no borrowing comes before an earlier one that does.
    """
    taken: dict[FlavorResource, int] = {}
    choice = []
    for step in options.steps:
        fitting = [flavor for flavor in step.flavors if _fits(step, flavor, taken, room)]
        if not fitting:
            return None
        if own_room:
            fitting = [flavor for flavor in fitting if _fits(step, flavor, taken, own_room)] or fitting
        choice.append(fitting[0])
        _take(taken, step, fitting[0])
    return tuple(choice)


def any_choice(options: FlavorOptions, room: Room) -> Assignment | None:
    """Any choice at all that fits. Which one Kueue makes depends on what is free at the time."""
    if (first := assign(options, room)) is not None or len(options.steps) == 1:
        return first
    if not all(any(_fits(step, flavor, {}, room) for flavor in step.flavors) for step in options.steps):
        return None
    taken: dict[FlavorResource, int] = {}
    trials = 0

    def search(index: int) -> Assignment | None:
        nonlocal trials
        trials += 1
        # Past the budget, "never" is not proved and so is not said.
        if index == len(options.steps) or trials > _MOST_TRIALS:
            return tuple(step.flavors[0] for step in options.steps[index:])
        step = options.steps[index]
        for flavor in step.flavors:
            if _fits(step, flavor, taken, room):
                _take(taken, step, flavor)
                if (rest := search(index + 1)) is not None:
                    return (flavor, *rest)
                _take(taken, step, flavor, -1)
        return None

    return search(0)


class FitRow(NamedTuple):
    """The numbers are amounts."""

    pod_set: str | None
    flavor: str | None
    """None where the queue does not cover the resource."""
    resource: str
    own: int | None
    requested: int | None
    """With the other pod sets that would share the flavor."""
    available: int | None
    shortfall: int | None
    ceiling: int | None
    rejection: Rejection | None = None
    chosen: bool = False

    @property
    def exceeds(self) -> bool:
        return self.requested is not None and self.ceiling is not None and self.requested > self.ceiling

    @property
    def excess(self) -> Fraction:
        """The part of the request that lies above the ceiling."""
        return 1 - Fraction(self.ceiling or 0, self.requested or 1) if self.exceeds else Fraction(0)

    @property
    def severity(self) -> tuple[bool, Fraction]:
        return self.exceeds, Fraction(self.shortfall or 0, self.requested or 1)


def fit_rows(options: FlavorOptions, figures: Mapping[FlavorResource, QuotaStatus]) -> list[FitRow]:
    choice = _describing_choice(options, figures)
    taken: dict[FlavorResource, int] = {}
    for step, chosen in zip(options.steps, choice, strict=True):
        _take(taken, step, chosen)
    rows = []
    for pod_set, resource, amount in options.uncovered:
        total = sum(share[2] for share in options.uncovered if share[1] == resource)
        rows.append(FitRow(pod_set, None, resource, amount, total, 0, total, 0, chosen=True))
    for step, chosen in zip(options.steps, choice, strict=True):
        rejections = {rejection.flavor: rejection for rejection in step.rejections}
        for flavor in (*step.flavors, *rejections):
            for pod_set, resource, amount in step.shares:
                requested = taken.get(FlavorResource(flavor, resource), 0) + (
                    0 if flavor == chosen else dict(step.needs)[resource]
                )
                row = _row(flavor, resource, requested, figures)
                rows.append(
                    row._replace(pod_set=pod_set, own=amount, rejection=rejections.get(flavor), chosen=flavor == chosen)
                )
    return rows


def _row(flavor: str, resource: str, requested: int, figures: Mapping[FlavorResource, QuotaStatus]) -> FitRow:
    known = figures.get(FlavorResource(flavor, resource))
    available, ceiling = (known.available, known.ceiling) if known else (0, 0)
    shortfall = None if available is None else max(0, requested - available)
    return FitRow(None, flavor, resource, None, requested, available, shortfall, ceiling)


def _describing_choice(options: FlavorOptions, figures: Mapping[FlavorResource, QuotaStatus]) -> Assignment:
    """The flavors that the numbers are about: able to hold the request if possible, and then the nearest to it."""
    taken: dict[FlavorResource, int] = {}

    def distance(step: FlavorStep, flavor: str) -> tuple[bool, Fraction, Fraction]:
        rows = [
            _row(flavor, name, amount + taken.get(FlavorResource(flavor, name), 0), figures)
            for name, amount in step.needs
        ]
        excess = max(row.excess for row in rows)
        return excess > 0, max(row.severity[1] for row in rows), excess

    def rows_of(choice: Assignment) -> list[FitRow]:
        return [_row(*pair, amount, figures) for pair, amount in usage_of(options, choice).items()]

    nearest: Assignment = ()
    for step in options.steps:
        nearest += (min(step.flavors, key=lambda flavor: distance(step, flavor), default=""),)
        _take(taken, step, nearest[-1])
    if all(nearest) and any(row.exceeds for row in rows_of(nearest)):
        other = any_choice(options, lambda pair: (figures[pair].ceiling or 0) if pair in figures else 0)
        if other and any(row.shortfall for row in rows_of(other)):
            return other
    return nearest


def rows_from_complaints(complaints: tuple[FlavorComplaint, ...], totals: Mapping[str, int]) -> list[FitRow]:
    """What can be told from Kueue's message, where the quota cannot be read."""
    rows = []
    for complaint in complaints:
        if complaint.resource:
            requested = complaint.requested or totals.get(complaint.resource)
            ceiling = 0 if complaint.kind == "uncovered" else complaint.ceiling
            rows.append(
                FitRow(None, complaint.flavor, complaint.resource, None, requested, None, complaint.shortfall, ceiling)
            )
    by_flavor: dict[str | None, tuple[bool, Fraction]] = {}
    for row in rows:
        by_flavor[row.flavor] = max(row.severity, by_flavor.get(row.flavor, row.severity))
    nearest = None if None in by_flavor else min(by_flavor, key=by_flavor.__getitem__, default=None)
    return [row._replace(chosen=row.flavor == nearest) for row in rows]


def bottleneck(rows: list[FitRow]) -> FitRow | None:
    """Of the chosen flavors, the resource that is not covered, else too large, else relatively shortest."""
    short = [row for row in rows if row.chosen and (row.shortfall or row.exceeds or row.flavor is None)]
    return max(short, key=lambda row: (row.flavor is None, row.severity), default=None)
