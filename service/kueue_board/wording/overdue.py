"""What is said once a passing state has lasted longer than normal: for how long, what is stuck, and who should look."""

from collections.abc import Callable
from typing import NamedTuple

from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.codes import Cause, Finding, Reason
from ..diagnosis.why.since import overdue, victims
from ..model import kinds
from .commands import command
from .explanation import ScopedExplanation, Words
from .multikueue import awaits_worker
from .pods import KUBELET_REMEDIES, foreign_gates, pod_command
from .units import duration, listing

_CHECK_KUEUE = "An administrator should check that Kueue is running, and read its log."


class _Overdue(NamedTuple):
    sentence: str
    """To follow the summary."""
    action: str | None = None
    """To replace the action, unless that still holds."""


def with_overdue(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Return the words with what has lasted too long.

    Only the first finding has a known start, so the others are left as they are.
    """
    if finding is not job.findings[0]:
        return words
    seconds = overdue(finding, job.since, job.scoped.now)
    if seconds is None:
        return words

    lasted = duration(seconds)
    if finding.reason not in _OVERDUE:
        return Words(f"{words.summary} {_has_lasted(lasted)}", words.action)
    addition = _OVERDUE[finding.reason](job, finding, lasted)
    return Words(f"{words.summary} {addition.sentence}", addition.action or words.action)


def _has_lasted(lasted: str) -> str:
    return f"This has lasted {lasted}."


def _not_queued(_: ScopedExplanation, finding: Finding, lasted: str) -> _Overdue:
    if finding.cause is not Cause.NO_WORKLOAD_YET:
        return _Overdue(_has_lasted(lasted))
    action = "An administrator should check that Kueue runs and manages this namespace, and read its log."
    return _Overdue(_has_lasted(lasted), action)


def _gated(_: ScopedExplanation, finding: Finding, lasted: str) -> _Overdue:
    if finding.cause is not Cause.ADMISSION_GATE:
        return _Overdue(_has_lasted(lasted))
    return _Overdue(
        _has_lasted(lasted),
        f"Ask an administrator whether the controller {finding.names[0]} is running, and what it waits for. "
        "Kueue does not remove the annotation kueue.x-k8s.io/admission-gated-by.",
    )


def _pending_evaluation(_job: ScopedExplanation, _: Finding, lasted: str) -> _Overdue:
    return _Overdue(f"It has waited like this for {lasted}, where Kueue normally takes seconds.", _CHECK_KUEUE)


def _waiting_for_preempted_workloads(job: ScopedExplanation, _: Finding, lasted: str) -> _Overdue:
    evicted = victims(job.cluster, job.info.workload)
    names = sorted({job.mention(victim.workload) for victim in evicted})
    sentence = f"The eviction of {listing(names) or 'those Workloads'} has not finished in {lasted}, so it looks stuck."
    for victim in evicted:
        if job.scoped.sees(victim.workload.namespace):
            return _Overdue(sentence, _eviction_advice(job, victim))
    action = "An administrator should look at the preempted Workloads, and at Pods that are stuck terminating."
    return _Overdue(sentence, action)


def _evicting(job: ScopedExplanation, _: Finding, lasted: str) -> _Overdue:
    return _Overdue(f"The eviction has not finished in {lasted}, so it looks stuck.", _eviction_advice(job, job.info))


def _eviction_advice(job: ScopedExplanation, evicted: WorkloadInfo) -> str:
    """Return where to look for what keeps an eviction from finishing."""
    workload = evicted.workload
    name = job.mention(workload)
    if workload.remote_cluster:
        return (
            f"An administrator should look at {name} on the worker cluster {workload.remote_cluster} and on this "
            "manager, which keeps its quota until the Job's status counts no active Pod."
        )
    parts = job.cluster.namespaces[workload.namespace].parts_of(workload, evicted.job)
    remaining_pods = [pod.name for pod in parts.pods if not pod.ended]
    if remaining_pods:
        first_pod = min(remaining_pods)
        describe = command("kubectl", "describe", "pod", first_pod, "-n", workload.namespace)
        return (
            f"Unless its termination grace period is that long, an administrator should look at Pod {first_pod} of "
            f"{name}, its finalizers and its Node: {describe}."
        )
    return f"An administrator should look at {name}, whose status may still count active Pods, and read Kueue's log."


def _waiting_for_pods_ready(job: ScopedExplanation, finding: Finding, lasted: str) -> _Overdue:
    return _Overdue(
        _has_lasted(lasted),
        f"An administrator should find out why the Pods of {job.mention(finding.other)} are not ready, or "
        "deactivate it.",
    )


def _unsatisfied_admission_checks(job: ScopedExplanation, finding: Finding, lasted: str) -> _Overdue:
    return _Overdue(f"{_has_lasted(lasted)} It holds its quota meanwhile.", _check_advice(job, finding))


def _check_advice(job: ScopedExplanation, finding: Finding) -> str | None:
    if finding.cause is Cause.PLACEMENT_DELAYED:
        return "An administrator should check that the Nodes have come up, with the labels of the Topology."
    if finding.stated != "Pending":
        return _CHECK_KUEUE
    if awaits_worker(job, finding):
        return None
    name = finding.names[0]
    check = job.scoped.view.of(kinds.ADMISSION_CHECKS).get(name)
    controller = f"{check.controller}, the controller" if check and check.controller else "the controller"
    return f"An administrator should look at {controller} of the check {name}: whether it runs, and what it waits for."


def _pods_not_created(job: ScopedExplanation, finding: Finding, lasted: str) -> _Overdue:
    quota = "The quota of the missing Pods" if finding.pods.some else "Its quota"
    return _Overdue(f"{quota} has been unused for {lasted}.", _missing_pods_advice(job, finding))


def _missing_pods_advice(job: ScopedExplanation, finding: Finding) -> str | None:
    if finding.cause is Cause.OWNER_STILL_SUSPENDED:
        return (
            f"Kueue should have resumed the {job.kind}. An administrator should read Kueue's log, and check that the "
            f"installed version of {job.kind} is one that this Kueue supports."
        )
    if finding.cause is Cause.POD_CREATION_REFUSED:
        return None
    workload = job.info.workload
    if workload.from_manager and workload.job_uid is None:
        return "An administrator should read Kueue's log on the manager, and check its connection and rights here."
    if workload.job is None:
        return "Create the Job that names this prebuilt Workload, or delete the Workload to free its quota."
    return (
        f"Read its status and events: {job.kubectl('describe')}. If they name no cause, an administrator should check "
        f"that the {job.kind}'s controller is running, and read its log."
    )


def _pods_starting(job: ScopedExplanation, finding: Finding, lasted: str) -> _Overdue:
    pod, *gates = finding.names
    if finding.cause is Cause.POD_SCHEDULING_GATED:
        if not gates or foreign_gates(gates):
            return _Overdue(_has_lasted(lasted))
        return _Overdue(_has_lasted(lasted), f"Kueue should have removed its gate from Pod {pod}. {_CHECK_KUEUE}")
    if finding.stated in KUBELET_REMEDIES or finding.cause in (Cause.POD_LACKS_QUEUE_LABEL, Cause.CHILD_JOB_NOT_READY):
        return _Overdue(_has_lasted(lasted))

    awaits_scheduler = finding.cause is Cause.POD_AWAITS_SCHEDULER
    to_check = "whether its scheduler runs" if awaits_scheduler else "its Node, volumes and network"
    return _Overdue(
        f"Pod {pod} has been in that state for {lasted}, which is longer than normal.",
        f"Read its events: {pod_command('describe pod', job, finding)}. Unless a large image or an init container "
        f"explains it, an administrator should check {to_check}.",
    )


def _admitted(job: ScopedExplanation, _: Finding, lasted: str) -> _Overdue:
    action = f"Look at its status: {job.kubectl('describe')}. If it has ended, tell an administrator."
    return _Overdue(_has_lasted(lasted), action)


_OVERDUE: dict[Reason, Callable[[ScopedExplanation, Finding, str], _Overdue]] = {
    Reason.NOT_QUEUED: _not_queued,
    Reason.GATED: _gated,
    Reason.PENDING_EVALUATION: _pending_evaluation,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS: _waiting_for_preempted_workloads,
    Reason.EVICTING: _evicting,
    Reason.WAITING_FOR_PODS_READY: _waiting_for_pods_ready,
    Reason.UNSATISFIED_ADMISSION_CHECKS: _unsatisfied_admission_checks,
    Reason.PODS_NOT_CREATED: _pods_not_created,
    Reason.PODS_STARTING: _pods_starting,
    Reason.ADMITTED: _admitted,
}
"""The reasons of which there is more to say than how long they have lasted."""
