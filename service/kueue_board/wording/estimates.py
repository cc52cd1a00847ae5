"""Wording for start estimates."""

import math
from functools import lru_cache

from ..diagnosis.reasons.codes import NEEDS_A_PERSON, NEVER_STARTS, Reason
from ..forecast import Basis, Estimate
from .units import counted

_RANGE_UNITS = ((86_400, "days"), (3_600, "h"), (60, "min"), (1, "s"))
_WITHOUT = {
    Basis.PARTIAL_VIEW: "No estimate: some queues or Workloads that share its quota cannot be read.",
    Basis.NO_HISTORY: "No estimate: too few finished runs to learn from.",
    Basis.NO_END_IN_SIGHT: "No estimate: it waits for Workloads or Pods whose end cannot be predicted.",
    Basis.NOT_YET: "No estimate yet: ask again in a moment.",
    Basis.FAILED: "No estimate: kueue-board failed to make one; see its log.",
}


def basis_text(estimate: Estimate) -> str | None:
    return _basis_text(estimate.basis, estimate.runs, estimate.front, estimate.obstacle)


@lru_cache(maxsize=4096)
def _basis_text(basis: Basis, runs: int, front: int | None, obstacle: Reason | None) -> str | None:
    if basis is Basis.SIMULATED:
        return f"Simulated from {counted(runs, 'finished run')}."
    if basis is Basis.BEYOND_FRONT:
        others = f" It covers {counted(front, 'Workload')} of this queue." if front else ""
        return f"No estimate: its start is further ahead than the simulation reaches.{others}"
    if basis is not Basis.OBSTACLE:
        return _WITHOUT.get(basis)
    if obstacle is Reason.RESOURCE_NOT_COVERED:  # Kueue's configuration may leave the resource out.
        return f"No estimate: its queue has no quota for a resource that it asks for ({obstacle})."
    if obstacle in NEVER_STARTS:
        return f"No estimate: it can never start as submitted ({obstacle})."
    if obstacle in NEEDS_A_PERSON:
        return f"No estimate: a person must act first ({obstacle})."
    if obstacle is Reason.WAITING_FOR_QUOTA:
        return _WITHOUT[Basis.PARTIAL_VIEW]
    if obstacle is Reason.UNKNOWN:
        return "No estimate: the reason for its wait is not known."
    return f"No estimate: it waits for something other than quota ({obstacle})."


def range_text(low: float, high: float) -> str:
    """`in 2 to 9 min`, rounded outwards. An estimate is only ever shown as a range."""
    if high <= 0:
        return "any moment now"
    span, unit = next((span, unit) for span, unit in _RANGE_UNITS if high >= 2 * span or span == 1)
    near, far = math.floor(low / span), math.ceil(high / span)
    return f"in {near} to {max(far, near + 1)} {unit}" if near > 0 else f"within {far} {unit}"
