"""The bars that are drawn beside some figures."""

from collections.abc import Sequence
from typing import NamedTuple

from ...tables.reply import Row


class Segment(NamedTuple):
    """In percent of the bar's length."""

    style: str
    start: float
    width: float


Bar = Sequence[Segment]
GAUGES = {
    **dict.fromkeys(("quotas", "cohort-quotas", "local-queue-usage"), "utilization"),
    **dict.fromkeys(("capacity", "domains"), "free"),
    "usage": "gpu_hours",
    "fair-share": "held",
}
"""By table, the column that has a bar."""


def bar_of(whole: float, **amounts: float | None) -> Bar:
    segments, start = [], 0.0
    for style, amount in amounts.items():
        if amount and whole:
            segments.append(Segment(style, round(start, 1), round(100 * amount / whole, 1)))
            start += 100 * amount / whole
    return segments


def _against(held: float | None, quota: float | None, lent: float | None = None) -> Bar | None:
    if held is None or quota is None:
        return None
    return bar_of(max(held, quota), own=min(held, quota), borrowed=max(0, held - quota), lent=lent)


def gauge(table: str, row: Row, rows: Sequence[Row]) -> Bar | None:
    match GAUGES[table]:
        case "utilization":
            return _against(row["reserved"], row["nominal"], row.get("lent"))
        case "held":
            return _against(row["held"], row["entitled"])
        case "free" if row["free"] is not None and row["allocatable"] is not None:
            return bar_of(row["allocatable"], own=row["allocatable"] - row["free"], idle=row.get("idle_while_waiting"))
        case "gpu_hours" if row["gpu_hours"] is not None:
            most, lost = max(each["gpu_hours"] or 0 for each in (row, *rows)), row["preempted_gpu_hours"] or 0
            return bar_of(most, own=row["gpu_hours"] - lost, lost=lost)
    return None
