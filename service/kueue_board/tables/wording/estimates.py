"""Wording for start estimates."""

from functools import lru_cache

from ...analysis.forecast import Basis, Estimate
from ...analysis.reasons import NEEDS_A_PERSON, NEVER_STARTS, Reason
from .units import counted, duration

_WITHOUT = {
    Basis.PARTIAL_VIEW: "No estimate: part of its cohort cannot be seen.",
    Basis.NO_HISTORY: "No estimate: no finished runs to learn from.",
    Basis.NO_END_IN_SIGHT: "No estimate: what it waits for has no foreseeable end.",
    Basis.NOT_YET: "No estimate yet.",
}


def basis_text(estimate: Estimate) -> str | None:
    return _basis_text(estimate.basis, estimate.runs, estimate.front, estimate.obstacle)


@lru_cache(maxsize=4096)
def _basis_text(basis: Basis, runs: int, front: int | None, obstacle: Reason | None) -> str | None:
    if basis is Basis.SIMULATED:
        part = "" if front is None else f" Only the first {front:,} in the queue were simulated."
        return f"Simulated from {counted(runs, 'finished run')}.{part}"
    if basis is Basis.BEYOND_FRONT:
        return f"No estimate: only the first {front or 0:,} in the queue were simulated."
    if basis is not Basis.OBSTACLE:
        return _WITHOUT.get(basis)
    if obstacle in NEVER_STARTS:
        return f"No estimate: it can never start as submitted ({obstacle})."
    if obstacle in NEEDS_A_PERSON:
        return f"No estimate: a person must act first ({obstacle})."
    return f"No estimate: it waits for something other than quota ({obstacle})."


def range_text(low: float, high: float) -> str:
    """`in 2 min to 9 min`. An estimate is only ever shown as a range."""

    def rounded(seconds: float) -> str:
        step = 1 if seconds < 120 else 60 if seconds < 10_800 else 3_600
        return duration(round(seconds / step) * step)

    if high <= 0:
        return "any moment now"
    return f"within {rounded(high)}" if low <= 0 else f"in {rounded(low)} to {rounded(high)}"
