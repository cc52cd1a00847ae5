"""The way from a Job to its running Pods, step by step, with every obstacle at the step where it stands."""

from typing import NamedTuple

from ..diagnosis.reasons.codes import NEEDS_A_PERSON, STEPS, Reason, Tone
from .explanation import ScopedExplanation
from .sentences import words_for
from .topology import in_topology, placed_unseen, room_text
from .units import counted, flavor_names, listing

_HELD_BY_OTHERS = (Reason.BLOCKED_BY_HEAD, Reason.WAITING_FOR_QUOTA, Reason.TOPOLOGY_PLACEMENT_FAILED)
"""These only need a wait, but the trail marks the step at which the Job stands."""


class TrailStep(NamedTuple):
    job: ScopedExplanation
    order: int
    step: str
    state: Tone
    reason: Reason | None
    detail: str


def _state_of(reason: Reason) -> Tone:
    return "blocked" if reason in _HELD_BY_OTHERS else "unknown" if reason is Reason.ADMITTED else reason.info.tone


def trail(job: ScopedExplanation) -> list[TrailStep]:
    steps: list[TrailStep] = []
    for step in STEPS:
        order = len(steps) + 1
        if here := [finding for finding in job.findings if finding.cause.step == step]:
            detail = " ".join(words_for(job, finding).summary for finding in here)
            steps.append(TrailStep(job, order, step, _state_of(here[0].reason), here[0].reason, detail))
            if step == "Job":
                break
        elif step != "Topology" or _has_topology(job):
            state, detail = _clear(job, step) if job.subject.info else _without_workload(job, step)
            steps.append(TrailStep(job, order, step, state, None, detail))
    return steps


def _has_topology(job: ScopedExplanation) -> bool:
    admission = job.subject.info and job.info.after_quota and job.info.workload.admission
    return bool(admission and admission.placements) or in_topology(job)


def _without_workload(job: ScopedExplanation, step: str) -> tuple[Tone, str]:
    if step == "Job":
        return "ok", f"{job.kind} {job.subject.name} exists."
    return "unknown", "Its Workload is gone." if job.reason is Reason.FINISHED else "Not reached."


def _clear(job: ScopedExplanation, step: str) -> tuple[Tone, str]:
    """A step at which no obstacle was found."""
    info, queue = job.info, job.queue.queue
    workload, past = info.workload, info.after_quota is not None
    match step:
        case "Job":
            if workload.job is None:
                return "ok", "The Workload has no owner."
            several = f", with {job.subject.workloads} Workloads" if job.subject.workloads > 1 else ""
            return "ok", f"{job.kind} {job.subject.name}{several}."
        case "Workload":
            pods = f", {counted(info.totals.pods, 'Pod')}" if info.totals.pods is not None else ""
            return "ok", f"{workload.name}: priority {workload.priority}{pods}."
        case "LocalQueue":
            if past or info.cluster_queue:
                return "ok", f"{workload.local_queue} leads to {job.queue_name}."
            return "unknown", f"{workload.local_queue} cannot be read."
        case "ClusterQueue":
            if queue:
                return "ok", f"{queue.name}: {queue.strategy}{f', in cohort {queue.cohort}' if queue.cohort else ''}."
            return ("ok", f"{job.queue_name}.") if past else ("unknown", "The ClusterQueue is not known.")
        case "Quota":
            return _quota(job)
        case "Topology":
            return _topology(job)
        case "Checks":
            names = [check.name for check in workload.checks] or job.checks
            if not names:
                return ("ok", "No admission checks.") if past or queue else ("unknown", "The checks are not known.")
            return ("ok", f"Passed: {listing(names)}.") if past else ("waiting", f"After quota: {listing(names)}.")
    if any(finding.reason in NEEDS_A_PERSON or finding.never_starts for finding in job.findings):
        return "waiting", "They start once the above is mended."
    return "waiting", "They start after admission."


def _quota(job: ScopedExplanation) -> tuple[Tone, str]:
    info = job.info
    if info.after_quota:
        held = dict.fromkeys(f for each in (info.demand.pod_sets if info.demand else ()) for f in each.flavors.values())
        verb = "Was reserved" if info.workload.status == "finished" else "Reserved"
        return ("ok", f"{verb} in {flavor_names(held)}.") if held else ("ok", "It holds none.")
    if job.evidence is None:
        return "unknown", "The quota cannot be compared with the request."
    if job.short:
        return "waiting", "It is also short of free quota."
    flavors = flavor_names(job.chosen_flavors)
    return "ok", f"It fits in the free quota{f' of {flavors}' if flavors else ''}."


def _topology(job: ScopedExplanation) -> tuple[Tone, str]:
    if job.info.after_quota:
        return "ok", "Kueue has placed its Pods."
    if job.placement and not job.placement.fits:
        return "waiting", room_text(job, job.placement)
    return ("unknown", "Only Kueue can tell whether its Pods fit.") if placed_unseen(job) else ("ok", "Its Pods fit.")
