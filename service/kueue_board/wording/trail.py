"""The way from a Job to its running Pods, step by step, with every obstacle at the step where it stands."""

from typing import Literal, NamedTuple

from ..diagnosis.reasons import NEEDS_A_PERSON, Finding, Reason
from .explanation import Explanation
from .sentences import words_for
from .units import counted, flavor_names, listing

StepState = Literal["ok", "blocked", "waiting", "unknown"]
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
    explanation: Explanation
    step: str
    state: StepState
    reason: Reason | None
    detail: str


def _step_of(finding: Finding) -> str:
    if finding.reason is Reason.UNKNOWN:
        return _STEP_OF_UNKNOWN.get(finding.cause, "Quota")
    return _STEP_OF.get(finding.reason, "Quota")


def _state_of(reason: Reason) -> StepState:
    if reason in (Reason.UNKNOWN, Reason.ADMITTED):
        return "unknown"
    if reason in (Reason.RUNNING, Reason.FINISHED):
        return "ok"
    return "blocked" if reason in _BLOCKING else "waiting"


def trail(explanation: Explanation) -> list[TrailStep]:
    steps = []
    for step in STEPS:
        if here := [finding for finding in explanation.findings if _step_of(finding) == step]:
            detail = " ".join(words_for(explanation, finding).summary for finding in here)
            steps.append(TrailStep(explanation, step, _state_of(here[0].reason), here[0].reason, detail))
            if step == "Job":
                break
        else:
            state, detail = (
                _clear(explanation, step) if explanation.subject.info else _without_workload(explanation, step)
            )
            steps.append(TrailStep(explanation, step, state, None, detail))
    return steps


def _without_workload(explanation: Explanation, step: str) -> tuple[StepState, str]:
    if step == "Job":
        return "ok", f"{explanation.kind} {explanation.subject.name} exists."
    return "unknown", "Its Workload is gone." if explanation.reason is Reason.FINISHED else "Not reached."


def _clear(explanation: Explanation, step: str) -> tuple[StepState, str]:
    """A step at which no obstacle was found."""
    info, queue = explanation.info, explanation.queue.queue
    workload, past = info.workload, info.outcome is not None
    match step:
        case "Job":
            if workload.job is None:
                return "ok", "The Workload has no owner."
            several = f", with {explanation.subject.workloads} Workloads" if explanation.subject.workloads > 1 else ""
            return "ok", f"{explanation.kind} {explanation.subject.name}{several}."
        case "Workload":
            pods = f", {counted(info.totals.pods, 'Pod')}" if info.totals.pods is not None else ""
            return "ok", f"{workload.name}: priority {workload.priority}{pods}."
        case "LocalQueue":
            if past or info.cluster_queue:
                return "ok", f"{workload.local_queue} leads to {explanation.queue_name}."
            return "unknown", f"{workload.local_queue} cannot be read."
        case "ClusterQueue":
            if queue:
                return "ok", f"{queue.name}: {queue.strategy}{f', in cohort {queue.cohort}' if queue.cohort else ''}."
            return ("ok", f"{explanation.queue_name}.") if past else ("unknown", "The ClusterQueue is not known.")
        case "Quota":
            return _quota(explanation)
        case "Checks":
            names = [check.name for check in workload.checks] or (queue.checks if queue else ())
            if not names:
                return ("ok", "No admission checks.") if past or queue else ("unknown", "The checks are not known.")
            return ("ok", f"Passed: {listing(names)}.") if past else ("waiting", f"After quota: {listing(names)}.")
    if any(finding.reason in NEEDS_A_PERSON for finding in explanation.findings):
        return "waiting", "They start once the above is mended."
    return "waiting", "They start after admission."


def _quota(explanation: Explanation) -> tuple[StepState, str]:
    info = explanation.info
    if info.outcome:
        held = dict.fromkeys(f for each in (info.demand.pod_sets if info.demand else ()) for f in each.flavors.values())
        verb = "Was reserved" if info.workload.status == "finished" else "Reserved"
        return ("ok", f"{verb} in {flavor_names(held)}.") if held else ("ok", "It holds none.")
    if explanation.queue.diagnosis is None or info.demand is None:
        return "unknown", "The quota cannot be compared with the request."
    flavors = flavor_names(explanation.chosen_flavors)
    return "ok", f"It fits in the free quota{f' of {flavors}' if flavors else ''}."
