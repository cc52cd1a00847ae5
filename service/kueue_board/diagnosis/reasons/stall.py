"""What keeps a Workload with quota from ever giving it back. It adds to the Workload's reason, which stays."""

from collections.abc import Sequence

from ...model.core import Deletion, Pod
from ...model.workload import Workload
from .codes import Stall, StallKind
from .pods import LASTING_WAITS, Parts

_KUEUE_SECONDS = 120
"""How long Kueue, or the garbage collector, may take over a step."""
_TERMINATION_SECONDS = 600
_REPLACEMENT_SECONDS = 300
_FIRST_TRIES_SECONDS = 120
"""A new Pod's first failures often pass: a registry is slow, or the Pod that it connects to is not up yet."""


def stall_of(workload: Workload, parts: Parts) -> Stall | None:
    """Return the first stall of a Workload that has quota: those of the Workload, of its owner, and of its Pods."""
    if workload.deletion:
        return _deleted(StallKind.WORKLOAD_DELETED, workload.deletion, parts.pods)
    return _owner_stall(workload, parts) or _replacement_stall(workload) or _pod_stall(workload, parts.pods)


def _deleted(kind: StallKind, deletion: Deletion, pods: Sequence[Pod]) -> Stall:
    pods_are_stopping = any(pod.terminating and not pod.ended for pod in pods)
    grace = _TERMINATION_SECONDS if pods_are_stopping else _KUEUE_SECONDS
    return Stall(kind, deletion.at, grace, deletion.finalizers)


def _owner_stall(workload: Workload, parts: Parts) -> Stall | None:
    """Return a stall if the owner is being deleted, has ended or is gone."""
    owner = parts.owner
    job = parts.jobs[0] if parts.jobs and workload.job_kind == "Job" else None
    submitted = job or owner
    if submitted and submitted.deletion:
        return _deleted(StallKind.OWNER_DELETED, submitted.deletion, parts.pods)

    reserved_at = workload.since("QuotaReserved")
    if job and job.ended:
        return Stall(StallKind.OWNER_ENDED, job.ended.since or reserved_at, _KUEUE_SECONDS, stated=job.ended.type)
    if owner and owner.outcome:
        return Stall(StallKind.OWNER_ENDED, owner.since or reserved_at, _KUEUE_SECONDS, stated=owner.state or "")

    is_orphan = workload.job is None and workload.job_uid is not None
    has_pods = any(not pod.ended for pod in parts.pods)
    if is_orphan or (parts.owner_gone and not has_pods):
        return Stall(StallKind.OWNER_GONE, reserved_at, _KUEUE_SECONDS)
    return None


def _replacement_stall(workload: Workload) -> Stall | None:
    replacing = workload.true_condition("WaitingForReplacementPods")
    if replacing is None or workload.true_condition("Evicted"):
        return None
    return Stall(StallKind.AWAITS_REPLACEMENT, replacing.since, _REPLACEMENT_SECONDS)


def _pod_stall(workload: Workload, pods: Sequence[Pod]) -> Stall | None:
    """Return a stall for the oldest Pod that cannot start its containers, or else keeps crashing."""
    troubled = [pod for pod in pods if pod.crash_loop or pod.waiting_reason in LASTING_WAITS]
    live = [pod for pod in troubled if not pod.ended and not pod.terminating]
    if not live or workload.true_condition("Evicted"):
        return None
    pod = min(live, key=lambda pod: (pod.waiting_reason not in LASTING_WAITS, pod.created or 0, pod.name))
    # Each restart changes the Pod's readiness, so its own times would never grow old.
    since = max(pod.created or 0, workload.since("Admitted") or 0) or None
    names = (pod.name,)
    if pod.waiting_reason in LASTING_WAITS:
        return Stall(StallKind.POD_CANNOT_START, since, _FIRST_TRIES_SECONDS, names, pod.waiting_reason, pod.crash_loop)
    return Stall(StallKind.CRASH_LOOP, since, _FIRST_TRIES_SECONDS, names, crash_loop=pod.crash_loop)
