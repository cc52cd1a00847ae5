"""Borrowed hours: what a ClusterQueue held above its nominal quota.

Kueue does not say which Workload borrows, so at each moment the excess is shared among the runs by what they hold.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .coverage import TimeRange
from .questions import QuotaChange


class Pool(NamedTuple):
    """The quota of one flavor and resource in one ClusterQueue."""

    cluster_queue: str | None
    flavor: str | None
    resource: str


class Borrower(NamedTuple):
    """Runs that each held the same amount of a pool, from their start to their end."""

    amount: int
    starts: Sequence[int]
    ends: Sequence[int]

    def within(self, extent: TimeRange) -> "Borrower":
        """Return the parts of these runs that lie in a range."""
        starts = [min(max(time, extent.start), extent.end) for time in self.starts]
        ends = [min(max(time, extent.start), extent.end) for time in self.ends]
        return Borrower(self.amount, starts, ends)


def extent_of(borrowers: Sequence[Borrower]) -> TimeRange:
    """Return the range from the first start of some runs to their last end."""
    start = min((time for borrower in borrowers for time in borrower.starts), default=0)
    end = max((time for borrower in borrowers for time in borrower.ends), default=0)
    return TimeRange(start, end)


class NominalQuotas:
    """The nominal quota of each pool over time."""

    def __init__(self) -> None:
        self._by_pool: dict[Pool, dict[int, int]] = defaultdict(dict)

    def add(self, changes: Iterable[QuotaChange]) -> None:
        """Note changes of quota, the oldest first."""
        for change in changes:
            # Runs outlive a quota that is removed, and borrow no more for that.
            if change.after and change.after.nominal is not None:
                self._by_pool[Pool(change.name, change.flavor, change.resource)][change.time] = change.after.nominal

    def of(self, pool: Pool) -> dict[int, int]:
        """Return a pool's values by the time at which each was first seen, the oldest first."""
        return self._by_pool.get(pool, {})


def borrowed_seconds(borrowers: Sequence[Borrower], nominal_since: dict[int, int]) -> list[float] | None:
    """Return each borrower's part of the excess, in amount times seconds, or None if the quota is unknown."""
    if not nominal_since:
        return None
    usage_changes = dict.fromkeys(nominal_since, 0)
    for amount, starts, ends in borrowers:
        for time in starts:
            usage_changes[time] = usage_changes.get(time, 0) + amount
        for time in ends:
            usage_changes[time] = usage_changes.get(time, 0) - amount

    # For each time, the seconds up to it that one unit which was held throughout would have been borrowed for.
    borrowed_until = {}
    borrowed = 0.0
    usage = 0
    previous = 0
    nominal = next(iter(nominal_since.values()))  # Before it was first seen, it is taken to have been the same.
    for time in sorted(usage_changes):
        if usage > nominal:
            borrowed += (time - previous) * (usage - nominal) / usage
        borrowed_until[time] = borrowed
        usage += usage_changes[time]
        nominal = nominal_since.get(time, nominal)
        previous = time

    until = borrowed_until.__getitem__
    return [amount * max(0.0, sum(map(until, ends)) - sum(map(until, starts))) for amount, starts, ends in borrowers]
