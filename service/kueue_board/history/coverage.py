"""The periods in which Workloads were watched, and the gaps between them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..model.view import EVERYWHERE

FOREVER = 2**62


class TimeRange(NamedTuple):
    """Seconds since the epoch. A range includes its start and not its end, so that adjacent ones add up."""

    start: int = -FOREVER
    end: int = FOREVER


class Period(NamedTuple):
    """A time in which one process saw every change to the Workloads of a namespace, or of all."""

    namespace: str
    since: int
    until: int


def gaps_in(asked: TimeRange, periods: Collection[Period], namespaces: Iterable[str]) -> list[TimeRange]:
    """Return the parts of a range in which any of the namespaces was not watched, in order of time."""
    watched_apart = {period.namespace for period in periods}
    sources = {namespace if namespace in watched_apart else EVERYWHERE for namespace in namespaces}
    gaps = set()
    for source in sources:
        own_periods = [period for period in periods if period.namespace in (source, EVERYWHERE)]
        gaps.update(_uncovered(asked, own_periods))
    return sorted(gaps)


def _uncovered(asked: TimeRange, periods: list[Period]) -> list[TimeRange]:
    gaps = []
    covered_until = asked.start
    for period in sorted(periods, key=lambda period: period.since):
        gaps.append(TimeRange(covered_until, min(period.since, asked.end)))
        covered_until = max(covered_until, period.until)
    gaps.append(TimeRange(covered_until, asked.end))
    return [gap for gap in gaps if gap.start < gap.end]


def last_watched(periods: Iterable[Period], namespace: str) -> int | None:
    """Return the last time at which a namespace was watched, or None if it never was."""
    return max((period.until for period in periods if period.namespace in (namespace, EVERYWHERE)), default=None)
