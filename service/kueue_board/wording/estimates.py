"""What a start estimate rests on, or why there is none."""

from functools import lru_cache

from ..diagnosis.reasons.codes import NEEDS_A_PERSON, NEVER_STARTS, Reason
from ..forecast import Basis, Estimate
from .units import counted

_NO_ESTIMATE = {
    Basis.PARTIAL_VIEW: "No estimate: some queues or Workloads that share its quota cannot be read.",
    Basis.NO_HISTORY: "No estimate: too few finished runs to learn from.",
    Basis.NO_END_IN_SIGHT: "No estimate: it waits for Workloads or Pods whose end cannot be predicted.",
    Basis.KUEUE_NOT_WORKING: "No estimate: Kueue is not working.",
    Basis.NO_NODES: "No estimate: the present Nodes could not hold its Pods.",
    Basis.DISPUTED: "No estimate: Kueue's message contradicts what can be read.",
    Basis.NOT_YET: "No estimate yet: ask again in a moment.",
    Basis.FAILED: "No estimate: kueue-board failed to make one; see its log.",
}


def basis_text(estimate: Estimate) -> str | None:
    """Return what an estimate rests on, or why there is none. Rows with the same basis share one string."""
    return _basis_text(estimate.basis, estimate.runs, estimate.front, estimate.obstacle)


@lru_cache(maxsize=4096)
def _basis_text(basis: Basis, runs: int, front: int | None, obstacle: Reason | None) -> str | None:
    if basis is Basis.SIMULATED:
        return f"Simulated from {counted(runs, 'finished run')}."
    if basis is Basis.TIME_LIMITS:
        return (
            "This is a bound from time limits alone, since too few runs have finished. "
            "It starts later only if another Job, waiting or new, takes that quota first, or Pods are slow to stop."
        )
    if basis is Basis.BEYOND_FRONT:
        coverage = f" It covers {counted(front, 'Workload')} of this queue." if front else ""
        return f"No estimate: its start is further ahead than the simulation reaches.{coverage}"
    if basis is Basis.OBSTACLE:
        return _obstacle_text(obstacle)
    return _NO_ESTIMATE.get(basis)


def _obstacle_text(obstacle: Reason | None) -> str:
    if obstacle is Reason.RESOURCE_NOT_COVERED:  # Kueue's configuration may leave the resource out.
        return f"No estimate: its queue has no quota for a resource that it asks for ({obstacle})."
    if obstacle in NEVER_STARTS:
        return f"No estimate: it can never start as submitted ({obstacle})."
    if obstacle in NEEDS_A_PERSON:
        return f"No estimate: a person must act first ({obstacle})."
    if obstacle is Reason.WAITING_FOR_QUOTA:
        return _NO_ESTIMATE[Basis.PARTIAL_VIEW]
    if obstacle is Reason.UNKNOWN:
        return "No estimate: the reason for its wait is not known."
    return f"No estimate: it waits for something other than quota ({obstacle})."
