"""The way from a Job to its running Pods, step by step, with every obstacle at the step where it stands."""

from collections.abc import Callable
from typing import NamedTuple

from ..diagnosis.reasons.codes import STEPS, Finding, Reason, Step, Tone
from ..diagnosis.why.stuck import subject_is_stuck
from .explanation import ScopedExplanation
from .multikueue import inactive_worker_note
from .room import resource_quota_note, shortage_clause
from .sentences import words_for
from .topology import placement_unknown, room_text, uses_topology
from .units import counted, flavor_names, listing

_HELD_BY_OTHERS = (Reason.BLOCKED_BY_HEAD, Reason.WAITING_FOR_QUOTA, Reason.TOPOLOGY_PLACEMENT_FAILED)
"""These only need a wait, but the trail marks the step at which the Job stands."""


class TrailStep(NamedTuple):
    """One row of `why-steps`."""

    job: ScopedExplanation
    order: int
    step: str
    state: Tone
    reason: Reason | None
    detail: str


class _Status(NamedTuple):
    """How the Job stands at one step."""

    state: Tone
    detail: str
    reason: Reason | None = None


def trail(job: ScopedExplanation) -> list[TrailStep]:
    """Return the steps that apply to the Job. If the Job itself is not found, that step is the only one."""
    steps: list[TrailStep] = []
    for step in STEPS:
        status = _status_at(job, step)
        if status is None:
            continue
        order = len(steps) + 1
        steps.append(TrailStep(job, order, step, state=status.state, reason=status.reason, detail=status.detail))
        if step == "Job" and status.reason:
            break
    return steps


def _status_at(job: ScopedExplanation, step: Step) -> _Status | None:
    """Return how the Job stands at a step, or None if the step does not apply to it."""
    findings = [finding for finding in job.findings if finding.cause.step == step]
    if findings:
        reason = findings[0].reason
        detail = " ".join(words_for(job, finding).summary for finding in findings)
        return _Status(_state_of(job, findings[0]), detail, reason)
    if step == "Topology" and not _has_topology(job):
        return None
    if not job.subject.info:
        return _without_workload(job, step)
    return _WITHOUT_FINDING[step](job)


def _state_of(job: ScopedExplanation, finding: Finding) -> Tone:
    reason = finding.reason
    if reason in _HELD_BY_OTHERS:
        return "blocked"
    normally_passes = reason.info.tone == "waiting" or reason is Reason.ADMITTED
    if normally_passes and finding is job.findings[0] and subject_is_stuck(job.cluster, job.subject):
        return "blocked"
    if reason is Reason.ADMITTED:
        return "ok" if _reported_ready(job, finding) else "unknown"
    return reason.info.tone


def _reported_ready(job: ScopedExplanation, finding: Finding) -> bool:
    """Return whether the Job counts all of its unseen Pods as ready. A lost worker cluster's count may be old."""
    worker = job.info.workload.remote_cluster
    if worker and inactive_worker_note(job, worker):
        return False
    ready, wanted = finding.pods
    return 0 < wanted <= ready


def _has_topology(job: ScopedExplanation) -> bool:
    if job.subject.info and job.info.after_quota:
        admission = job.info.workload.admission
        if admission and admission.placements:
            return True
    return uses_topology(job)


def _without_workload(job: ScopedExplanation, step: Step) -> _Status:
    if step == "Job":
        return _Status("ok", f"{job.kind} {job.subject.name} exists.")
    if job.reason is Reason.FINISHED:
        return _Status("unknown", "Its Workload is gone.")
    return _Status("unknown", "Not reached.")


def _job(job: ScopedExplanation) -> _Status:
    if job.info.workload.job is None:
        return _Status("ok", "The Workload has no owner.")
    workloads = f", with {job.subject.workloads} Workloads" if job.subject.workloads > 1 else ""
    return _Status("ok", f"{job.kind} {job.subject.name}{workloads}.")


def _workload(job: ScopedExplanation) -> _Status:
    workload = job.info.workload
    pod_count = job.info.totals.pods
    pods = "" if pod_count is None else f", {counted(pod_count, 'Pod')}"
    return _Status("ok", f"{workload.name}: priority {workload.priority}{pods}.")


def _local_queue(job: ScopedExplanation) -> _Status:
    name = job.info.workload.local_queue
    if job.info.cluster_queue:
        return _Status("ok", f"LocalQueue {name} feeds ClusterQueue {job.info.cluster_queue}.")
    if job.info.after_quota:
        return _Status("ok", f"LocalQueue {name} feeds its ClusterQueue.")
    return _Status("unknown", f"{name} cannot be read.")


def _cluster_queue(job: ScopedExplanation) -> _Status:
    queue = job.queue.queue
    if queue:
        cohort = f", and is in cohort {queue.cohort}" if queue.cohort else ""
        order = "Jobs strictly in order" if job.queue.strict else "whichever Job fits first"
        return _Status("ok", f"{queue.name} starts {order} ({queue.strategy}){cohort}.")
    if job.info.after_quota:
        return _Status("ok", f"{job.queue_name}.")
    return _Status("unknown", "The ClusterQueue is not known.")


def _quota(job: ScopedExplanation) -> _Status:
    if job.info.after_quota:
        return _reserved_quota(job)
    if job.evidence is None:
        return _Status("unknown", "The quota cannot be compared with the request.")
    if job.short:
        return _Status("waiting", "It is also short of free quota.")
    flavors = job.chosen_flavors
    of_flavors = f" of {flavor_names(flavors)}" if flavors else ""
    return _Status("ok", f"It fits in the free quota{of_flavors}.")


def _reserved_quota(job: ScopedExplanation) -> _Status:
    pod_sets = job.info.demand.pod_sets if job.info.demand else ()
    flavors = dict.fromkeys(flavor for pod_set in pod_sets for flavor in pod_set.flavors.values())
    if not flavors:
        return _Status("ok", "It holds no quota.")
    reserved = "Was reserved" if job.info.workload.status == "finished" else "Reserved"
    return _Status("ok", f"{reserved} in {flavor_names(flavors)}.")


def _topology(job: ScopedExplanation) -> _Status:
    if job.info.after_quota:
        return _Status("ok", "Kueue has chosen a place for its Pods.")
    if job.placement and not job.placement.fits:
        return _Status("waiting", room_text(job, job.placement))
    if placement_unknown(job):
        return _Status("unknown", "Only Kueue can tell whether its Pods fit.")
    return _Status("ok", "Its Pods fit.")


def _checks(job: ScopedExplanation) -> _Status:
    names = [check.name for check in job.info.workload.checks] or job.checks
    if names and job.info.after_quota:
        return _Status("ok", f"Passed: {listing(names)}.")
    if names:
        return _Status("waiting", f"Once it has quota, it must pass {listing(names)}.")
    if job.info.after_quota or job.queue.queue:
        return _Status("ok", "No admission checks.")
    return _Status("unknown", "The checks are not known.")


def _pods(job: ScopedExplanation) -> _Status:
    if any(finding.reason.info.needs_person or finding.never_starts for finding in job.findings):
        return _Status("waiting", "They start once the above is mended.")
    shortage = job.node_fit.shortage
    if shortage and (shortage.lasting or job.outcome in ("starts", "preempts")):
        return _Status("blocked", f"They would stay Pending: {shortage_clause(shortage)}.")
    if job.quota_refusal:
        return _Status("blocked", resource_quota_note(job).strip())
    return _Status("waiting", "They start after admission.")


_WITHOUT_FINDING: dict[Step, Callable[[ScopedExplanation], _Status]] = {
    "Job": _job,
    "Workload": _workload,
    "LocalQueue": _local_queue,
    "ClusterQueue": _cluster_queue,
    "Quota": _quota,
    "Topology": _topology,
    "Checks": _checks,
    "Pods": _pods,
}
"""What is said of a step at which no obstacle was found."""
