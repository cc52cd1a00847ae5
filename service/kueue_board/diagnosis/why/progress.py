"""How far a Job has come, as plain facts for scripts."""

from ..reasons.codes import Cause, Reason
from .explanation import Explanation

_SUCCESSES = ("Succeeded", "")
"""The reasons of a finish that mean success. A finished group of Pods without a Workload has none."""
_REPLACED = "WorkloadSliceReplaced"
_PODS_UNSEEN = (Cause.PODS_UNREADABLE, Cause.RUNS_ON_WORKER_CLUSTER)


def has_succeeded(job: Explanation) -> bool | None:
    """Return whether a finished Job succeeded, or None if it has not finished."""
    if job.reason is not Reason.FINISHED:
        return None
    if job.owner and job.owner.outcome == "Failed":
        return False
    return means_success(job.findings[0].stated or "")


def means_success(finish_reason: str) -> bool | None:
    """Return whether a Workload that finished for this reason succeeded, or None if its Job goes on in another."""
    if finish_reason == _REPLACED:
        return None
    return finish_reason in _SUCCESSES


def is_running(job: Explanation) -> bool | None:
    """Return whether its Pods run. Where they cannot be seen, its Job's count or Kueue's PodsReady stands in."""
    finding = job.findings[0]
    if finding.cause not in _PODS_UNSEEN:
        return job.reason is Reason.RUNNING
    if job.info.workload.true_condition("PodsReady") or (job.owner and job.owner.running):
        return True
    if not finding.pods.of:
        return None
    return finding.pods.some >= finding.pods.of
