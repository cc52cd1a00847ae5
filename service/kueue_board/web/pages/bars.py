"""The bars that are drawn beside some figures."""

from collections.abc import Sequence
from typing import NamedTuple

from ...tables.reply import Row


class Segment(NamedTuple):
    """One coloured part of a bar. Its start and width are in percent of the bar's length."""

    style: str
    start: float
    width: float


Bar = Sequence[Segment]
GAUGES = {
    "quotas": "utilization",
    "cohort-quotas": "utilization",
    "local-queue-usage": "utilization",
    "capacity": "free",
    "domains": "free",
    "usage": "gpu_hours",
    "fair-share": "held",
}
"""By table, the column that has a bar."""


def bar_of(whole: float, **amounts: float | None) -> Bar:
    """Return a bar of length `whole`, with a segment for each amount that is not zero. Their names are the styles."""
    segments = []
    start = 0.0
    for style, amount in amounts.items():
        if amount and whole:
            width = 100 * amount / whole
            segments.append(Segment(style, round(start, 1), round(width, 1)))
            start += width
    return segments


def gauge(table: str, row: Row, rows: Sequence[Row]) -> Bar | None:
    """Return the bar of a row in one of the `GAUGES`, or None if its figures are unknown."""
    match GAUGES[table]:
        case "utilization":
            return _quota_bar(row["reserved"], row["nominal"], row.get("lent"))
        case "held":
            return _quota_bar(row["held"], row["entitled"])
        case "free":
            return _capacity_bar(row)
        case "gpu_hours":
            return _usage_bar(row, rows)
    return None


def _quota_bar(held: float | None, quota: float | None, lent: float | None = None) -> Bar | None:
    """Return what is held within a quota, what is borrowed beyond it, and what is lent out of it."""
    if held is None or quota is None:
        return None
    return bar_of(max(held, quota), own=min(held, quota), borrowed=max(0, held - quota), lent=lent)


def _capacity_bar(row: Row) -> Bar | None:
    """Return what is free of the allocatable amount, beginning with the part that is idle while Jobs wait."""
    if row["free"] is None or row["allocatable"] is None:
        return None
    idle = row.get("idle_while_waiting") or 0
    return bar_of(row["allocatable"], idle=idle, free=max(0, row["free"] - idle))


def _usage_bar(row: Row, rows: Sequence[Row]) -> Bar | None:
    """Return the GPU hours that were used and those lost to preemption, scaled to the largest of the rows."""
    if row["gpu_hours"] is None:
        return None
    largest = max(other["gpu_hours"] or 0 for other in (row, *rows))
    preempted = row["preempted_gpu_hours"] or 0
    return bar_of(largest, own=row["gpu_hours"] - preempted, lost=preempted)
