"""A request beside a queue's quota, flavor by flavor: how much it needs, and by how much it falls short."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ..model.queues import FlavorResource
from ..scheduler.flavors import Assignment, FlavorOptions, FlavorStep, Rejection, UndecidedError, any_assignment
from ..scheduler.quota import Quantity, QuotaStatus
from .messages import FlavorComplaint

QueueQuota = Mapping[FlavorResource, QuotaStatus]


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
    def excess(self) -> float:
        """The part of the request that lies above the ceiling."""
        return 1 - (self.ceiling or 0) / (self.requested or 1) if self.exceeds else 0

    @property
    def lack(self) -> float:
        """The part of the request that is not free."""
        return (self.shortfall or 0) / (self.requested or 1)

    @property
    def severity(self) -> tuple[bool, float]:
        return self.exceeds, self.lack

    @property
    def pair(self) -> FlavorResource:
        return FlavorResource(self.flavor or "", self.resource)


def fit_rows(options: FlavorOptions, quota: QueueQuota, assignment: Assignment = ()) -> list[FitRow]:
    """`assignment` is Kueue's, where it would make one."""
    assignment = assignment or nearest_assignment(options, quota)
    taken: Counter[FlavorResource] = Counter()
    for step, chosen in zip(options.steps, assignment, strict=True):
        taken.update(step.usage(chosen, {}) if chosen else {})
    uncovered: Counter[str] = Counter()
    for each in options.uncovered:
        uncovered[each.resource] += each.amount
    rows = []
    for pod_set, resource, amount in options.uncovered:
        total = uncovered[resource]
        rows.append(FitRow(pod_set, None, resource, amount, total, 0, total, 0, chosen=True))
    for step, chosen in zip(options.steps, assignment, strict=True):
        rejections = {rejection.flavor: rejection for rejection in step.rejections}
        requests, totals = step.requests, Counter[str]()
        for each in requests:
            totals[each.resource] += each.amount
        for flavor in (*step.flavors, *rejections):
            for pod_set, resource, amount in requests:
                pair = FlavorResource(flavor, resource)
                figures = _row(pair, taken.get(pair, 0) + (0 if flavor == chosen else totals[resource]), quota)[4:8]
                rows.append(FitRow(pod_set, *pair, amount, *figures, rejections.get(flavor), flavor == chosen))
    return rows


def _row(pair: FlavorResource, requested: int, quota: QueueQuota) -> FitRow:
    available, ceiling = (quota[pair].available, quota[pair].ceiling) if pair in quota else (0, 0)
    shortfall = None if available is None else max(0, requested - available)
    return FitRow(None, pair.flavor, pair.resource, None, requested, available, shortfall, ceiling)


def nearest_assignment(options: FlavorOptions, quota: QueueQuota) -> Assignment:
    """The flavors that the numbers are about: able to hold the request if possible, and then the nearest to it."""
    taken: dict[FlavorResource, int] = {}

    def rows_of(usage: Quantity) -> list[FitRow]:
        return [_row(pair, amount, quota) for pair, amount in usage.items()]

    def distance(step: FlavorStep, flavor: str) -> tuple[bool, float, float]:
        rows = rows_of(step.usage(flavor, taken))
        excess = max(row.excess for row in rows)
        return excess > 0, max(row.lack for row in rows), excess

    nearest: Assignment = ()
    for step in options.steps:
        nearest += (min(step.flavors, key=lambda flavor: distance(step, flavor), default=""),)
        taken |= step.usage(nearest[-1], taken) if nearest[-1] else {}
    if all(nearest) and any(row.exceeds for row in rows_of(taken)):
        with suppress(UndecidedError):
            other = any_assignment(options.steps, lambda pair: _row(pair, 0, quota).ceiling or 0)
            if other and any(row.shortfall for row in rows_of(options.usage(other))):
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
    by_flavor: dict[str | None, tuple[bool, float]] = {}
    for row in rows:
        by_flavor[row.flavor] = max(row.severity, by_flavor.get(row.flavor, row.severity))
    nearest = None if None in by_flavor else min(by_flavor, key=by_flavor.__getitem__, default=None)
    return [row._replace(chosen=row.flavor == nearest) for row in rows]


def bottleneck(rows: list[FitRow]) -> FitRow | None:
    """Of the chosen flavors, the resource that is not covered, else too large, else relatively shortest."""
    short = [row for row in rows if row.chosen and (row.shortfall or row.exceeds or row.flavor is None)]
    return max(short, key=lambda row: (row.flavor is None, row.severity), default=None)
