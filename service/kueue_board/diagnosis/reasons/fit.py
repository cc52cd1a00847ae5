"""A request beside a queue's quota, flavor by flavor: how much it needs, and by how much it falls short."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...model.queues import FlavorResource
from ...scheduler.any_assignment import any_assignment
from ...scheduler.flavors import Assignment, FlavorOptions, FlavorStep, Rejection, UndecidedError
from ...scheduler.quota import Quantity, QuotaStatus
from .message import FlavorComplaint

QueueQuota = Mapping[FlavorResource, QuotaStatus]


class FitRow(NamedTuple):
    """One pod set's request for one resource in one flavor. The numbers are amounts."""

    pod_set: str | None
    flavor: str | None
    """None where the queue does not cover the resource."""
    resource: str
    own: int | None
    """This pod set's part of what is requested."""
    requested: int | None
    """With the other pod sets that would share the flavor."""
    available: int | None
    shortfall: int | None
    potential_available: int | None
    """The most that the queue could ever reserve."""
    rejection: Rejection | None = None
    chosen: bool = False

    @property
    def exceeds(self) -> bool:
        """Whether it asks for more than the queue could ever reserve."""
        if self.requested is None or self.potential_available is None:
            return False
        return self.requested > self.potential_available

    @property
    def excess(self) -> float:
        """The fraction of the request that the queue could never reserve."""
        if not self.exceeds:
            return 0
        return 1 - (self.potential_available or 0) / (self.requested or 1)

    @property
    def lack(self) -> float:
        """The fraction of the request that is not free."""
        return (self.shortfall or 0) / (self.requested or 1)

    @property
    def severity(self) -> tuple[bool, float]:
        """A sort key by which the row that is furthest from fitting is the greatest."""
        return self.exceeds, self.lack

    @property
    def pair(self) -> FlavorResource:
        return FlavorResource(self.flavor or "", self.resource)


def fit_rows(options: FlavorOptions, quota: QueueQuota, assignment: Assignment = ()) -> list[FitRow]:
    """Return a row for each pod set, flavor and resource. Without Kueue's `assignment`, the nearest one is chosen."""
    assignment = assignment or nearest_assignment(options, quota)
    assigned_usage: Counter[FlavorResource] = Counter()
    for step, chosen in zip(options.steps, assignment, strict=True):
        if chosen:
            assigned_usage.update(step.usage(chosen, {}))

    rows = list(_uncovered_rows(options))
    for step, chosen in zip(options.steps, assignment, strict=True):
        rows += _rows_of_step(step, chosen, assigned_usage, quota)
    return rows


def _uncovered_rows(options: FlavorOptions) -> Iterator[FitRow]:
    totals: Counter[str] = Counter()
    for request in options.uncovered:
        totals[request.resource] += request.amount
    for pod_set, resource, amount in options.uncovered:
        total = totals[resource]
        yield FitRow(
            pod_set, None, resource, amount, total, available=0, shortfall=total, potential_available=0, chosen=True
        )


def _rows_of_step(
    step: FlavorStep, chosen: str, assigned_usage: Counter[FlavorResource], quota: QueueQuota
) -> Iterator[FitRow]:
    """Yield the rows of the pod sets that get one flavor together, for each flavor that they might get."""
    rejections = {rejection.flavor: rejection for rejection in step.rejections}
    requests = step.requests
    totals: Counter[str] = Counter()
    for request in requests:
        totals[request.resource] += request.amount

    for flavor in (*step.flavors, *rejections):
        for pod_set, resource, amount in requests:
            pair = FlavorResource(flavor, resource)
            requested = assigned_usage[pair]
            if flavor != chosen:
                requested += totals[resource]  # As if they moved here, and the other pod sets stayed.
            row = _row(pair, requested, quota)
            yield row._replace(pod_set=pod_set, own=amount, rejection=rejections.get(flavor), chosen=flavor == chosen)


def _row(pair: FlavorResource, requested: int, quota: QueueQuota) -> FitRow:
    status = quota.get(pair)
    available = status.available if status else 0
    potential_available = status.potential_available if status else 0
    shortfall = None if available is None else max(0, requested - available)
    return FitRow(None, pair.flavor, pair.resource, None, requested, available, shortfall, potential_available)


def _rows(usage: Quantity, quota: QueueQuota) -> list[FitRow]:
    return [_row(pair, amount, quota) for pair, amount in usage.items()]


def nearest_assignment(options: FlavorOptions, quota: QueueQuota) -> Assignment:
    """Return the flavors whose figures best explain a wait: able to hold the request, and then the nearest to it.

    Pod sets that no flavor suits get an empty name.
    """
    usage: dict[FlavorResource, int] = {}
    nearest: list[str] = []
    for step in options.steps:
        distances = {flavor: _distance(step.usage(flavor, usage), quota) for flavor in step.flavors}
        flavor = min(distances, key=distances.__getitem__, default="")
        nearest.append(flavor)
        if flavor:
            usage |= step.usage(flavor, usage)

    # Choosing for one pod set at a time can exceed a maximum where another assignment would only have to wait.
    if all(nearest) and any(row.exceeds for row in _rows(usage, quota)):
        return _assignment_that_waits(options, quota) or tuple(nearest)
    return tuple(nearest)


def _distance(usage: Quantity, quota: QueueQuota) -> tuple[bool, float, float]:
    rows = _rows(usage, quota)
    excess = max(row.excess for row in rows)
    lack = max(row.lack for row in rows)
    return excess > 0, lack, excess


def _assignment_that_waits(options: FlavorOptions, quota: QueueQuota) -> Assignment | None:
    """Return an assignment that is within the maximums and short of free quota, if the first one found is such."""
    try:
        assignment = any_assignment(options.steps, lambda pair: _row(pair, 0, quota).potential_available or 0)
    except UndecidedError:
        return None
    if assignment and any(row.shortfall for row in _rows(options.usage(assignment), quota)):
        return assignment
    return None


def rows_from_complaints(complaints: tuple[FlavorComplaint, ...], totals: Mapping[str, int]) -> list[FitRow]:
    """Return the rows that Kueue's message gives, for where the quota cannot be read."""
    rows = [
        FitRow(
            pod_set=None,
            flavor=complaint.flavor,
            resource=complaint.resource,
            own=None,
            requested=complaint.requested or totals.get(complaint.resource),
            available=None,
            shortfall=complaint.shortfall,
            potential_available=0 if complaint.kind == "uncovered" else complaint.potential_available,
        )
        for complaint in complaints
        if complaint.resource
    ]
    worst: dict[str | None, tuple[bool, float]] = {}
    for row in rows:
        worst[row.flavor] = max(row.severity, worst.get(row.flavor, row.severity))
    # A resource that no flavor covers has the flavor None, and outweighs any shortage.
    nearest = None if None in worst else min(worst, key=worst.__getitem__, default=None)
    return [row._replace(chosen=row.flavor == nearest) for row in rows]


def bottleneck(rows: list[FitRow]) -> FitRow | None:
    """Return the chosen row that matters most: not covered, else too large, else relatively shortest."""
    short = [row for row in rows if row.chosen and (row.shortfall or row.exceeds or row.flavor is None)]
    return max(short, key=lambda row: (row.flavor is None, row.severity), default=None)
