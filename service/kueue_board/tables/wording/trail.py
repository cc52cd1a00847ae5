"""The way from a Job to its running Pods, step by step, with every obstacle at the step where it stands."""

from typing import Literal, NamedTuple

from ...analysis.reasons import NEEDS_A_PERSON, Finding, Reason
from .case import Case
from .sentences import words_for
from .units import counted, flavor_names, listing

State = Literal["ok", "blocked", "waiting", "unknown"]
STEPS = ("Job", "Workload", "LocalQueue", "ClusterQueue", "Quota", "Checks", "Pods")

_STEP_OF = {
    reason: step
    for step, reasons in {
        "Job": (Reason.NOT_FOUND,),
        "Workload": (Reason.NOT_QUEUED, Reason.DEACTIVATED, Reason.GATED, Reason.BACKOFF, Reason.INVALID_REQUEST),
        "LocalQueue": (Reason.LOCAL_QUEUE_MISSING, Reason.LOCAL_QUEUE_STOPPED),
        "ClusterQueue": (
            Reason.CLUSTER_QUEUE_MISSING,
            Reason.CLUSTER_QUEUE_STOPPED,
            Reason.CLUSTER_QUEUE_INACTIVE,
            Reason.NAMESPACE_NOT_ALLOWED,
            Reason.WAITING_FOR_PODS_READY,
            Reason.BLOCKED_BY_HEAD,
        ),
        "Checks": (Reason.UNSATISFIED_ADMISSION_CHECKS,),
        "Pods": (
            Reason.PODS_NOT_CREATED,
            Reason.PODS_UNSCHEDULABLE,
            Reason.PODS_STARTING,
            Reason.RUNNING,
            Reason.EVICTING,
            Reason.ADMITTED,
            Reason.FINISHED,
        ),
    }.items()
    for reason in reasons
}
_STEP_OF_UNKNOWN = {
    "ambiguous": "Job",
    **dict.fromkeys(("workloads", "variants", "not_requeued"), "Workload"),
    "localqueues": "LocalQueue",
    **dict.fromkeys(("clusterqueues", "namespaces", "order"), "ClusterQueue"),
}
_BLOCKING = NEEDS_A_PERSON | {
    Reason.NOT_FOUND,
    Reason.BLOCKED_BY_HEAD,
    Reason.WAITING_FOR_QUOTA,
    Reason.TOPOLOGY_PLACEMENT_FAILED,
    Reason.GATED,
    Reason.PODS_UNSCHEDULABLE,
    Reason.PODS_NOT_CREATED,
}


class TrailStep(NamedTuple):
    case: Case
    step: str
    state: State
    reason: Reason | None
    detail: str


def _step_of(finding: Finding) -> str:
    if finding.reason is Reason.UNKNOWN:
        return _STEP_OF_UNKNOWN.get(finding.cause, "Quota")
    return _STEP_OF.get(finding.reason, "Quota")


def _state_of(reason: Reason) -> State:
    if reason in (Reason.UNKNOWN, Reason.ADMITTED):
        return "unknown"
    if reason in (Reason.RUNNING, Reason.FINISHED):
        return "ok"
    return "blocked" if reason in _BLOCKING else "waiting"


def trail(case: Case) -> list[TrailStep]:
    steps = []
    for step in STEPS:
        if here := [finding for finding in case.findings if _step_of(finding) == step]:
            detail = " ".join(words_for(case, finding).summary for finding in here)
            steps.append(TrailStep(case, step, _state_of(here[0].reason), here[0].reason, detail))
            if step == "Job":
                break
        else:
            state, detail = _clear(case, step) if case.subject.entry else _without_workload(case, step)
            steps.append(TrailStep(case, step, state, None, detail))
    return steps


def _without_workload(case: Case, step: str) -> tuple[State, str]:
    if step == "Job":
        return "ok", f"{case.kind} {case.subject.name} exists."
    return "unknown", "Its Workload is gone." if case.reason is Reason.FINISHED else "Not reached."


def _clear(case: Case, step: str) -> tuple[State, str]:
    """A step at which no obstacle was found."""
    entry, queue = case.entry, case.queue.queue
    workload, past = entry.workload, entry.outcome is not None
    match step:
        case "Job":
            if workload.job is None:
                return "ok", "The Workload has no owner."
            several = f", with {case.subject.workloads} Workloads" if case.subject.workloads > 1 else ""
            return "ok", f"{case.kind} {case.subject.name}{several}."
        case "Workload":
            pods = f", {counted(entry.totals.pods, 'Pod')}" if entry.totals.pods is not None else ""
            return "ok", f"{workload.name}: priority {workload.priority}{pods}."
        case "LocalQueue":
            if past or entry.cluster_queue:
                return "ok", f"{workload.local_queue} leads to {case.queue_name}."
            return "unknown", f"{workload.local_queue} cannot be read."
        case "ClusterQueue":
            if queue:
                return "ok", f"{queue.name}: {queue.strategy}{f', in cohort {queue.cohort}' if queue.cohort else ''}."
            return ("ok", f"{case.queue_name}.") if past else ("unknown", "The ClusterQueue is not known.")
        case "Quota":
            return _quota(case)
        case "Checks":
            names = [check.name for check in workload.checks] or (queue.checks if queue else ())
            if not names:
                return ("ok", "No admission checks.") if past or queue else ("unknown", "The checks are not known.")
            return ("ok", f"Passed: {listing(names)}.") if past else ("waiting", f"After quota: {listing(names)}.")
    if any(finding.reason in NEEDS_A_PERSON for finding in case.findings):
        return "waiting", "They start once the above is mended."
    return "waiting", "They start after admission."


def _quota(case: Case) -> tuple[State, str]:
    entry = case.entry
    if entry.outcome:
        held = dict.fromkeys(
            f for each in (entry.demand.pod_sets if entry.demand else ()) for f in each.flavors.values()
        )
        verb = "Was reserved" if entry.workload.status == "finished" else "Reserved"
        return ("ok", f"{verb} in {flavor_names(held)}.") if held else ("ok", "It holds none.")
    if case.queue.judge is None or entry.demand is None:
        return "unknown", "The quota cannot be compared with the request."
    flavors = flavor_names(case.chosen_flavors)
    return "ok", f"It fits in the free quota{f' of {flavors}' if flavors else ''}."
