"""What is said once a passing state has lasted longer than normal: for how long, what is stuck, and who should look."""

from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.codes import Cause, Finding, Reason
from ..diagnosis.why.causes import stuck_holders
from ..diagnosis.why.since import overdue, victims
from ..model import kinds
from .explanation import ScopedExplanation, Words
from .multikueue import dispatching
from .running import WILL_NOT_HEAL
from .units import duration, listing

_KUEUE = "An administrator should check that Kueue is running, and read its log."
_HOLDERS = {
    Reason.PODS_NOT_CREATED: "has been missing Pods",
    Reason.PODS_UNSCHEDULABLE: "has had Pods that no Node takes",
    Reason.PODS_STARTING: "has had Pods that do not start",
    Reason.EVICTING: "has been stuck in its eviction",
}


def with_time(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    if finding is not job.findings[0]:
        return words
    if finding.reason in (Reason.WAITING_FOR_QUOTA, Reason.BLOCKED_BY_HEAD):
        return _behind_stuck(job, words)
    if (seconds := overdue(finding, job.since, job.scoped.now)) is None:
        return words
    note, action = _stuck(job, finding, duration(seconds))
    return Words(f"{words.summary} {note}", action or words.action)


def _behind_stuck(job: ScopedExplanation, words: Words) -> Words:
    if not (stuck := stuck_holders(job)):
        return words
    # Its own come first, so that the choice among equals does not depend on names that the caller may not see.
    first = min(stuck, key=lambda each: (-each.seconds, not job.scoped.sees(each.info.workload.namespace)))
    state = _HOLDERS[job.cluster.reason(first.info)]
    more = f" In all, {len(stuck):,} Workloads hold it without running." if len(stuck) > 1 else ""
    return Words(
        f"{words.summary} Some quota is held but not used by {job.mention(first.info.workload)}, which {state} for "
        f"{duration(first.seconds)}.{more}",
        f"{words.action} To free the unused quota, ask an administrator to fix or delete the stuck Job.",
    )


def _stuck(job: ScopedExplanation, finding: Finding, lasted: str) -> tuple[str, str | None]:
    """A sentence to add, and the advice if it changes."""
    plain = f"This has lasted {lasted}."
    match finding.reason:
        case Reason.NOT_QUEUED if finding.cause is Cause.NO_WORKLOAD_YET:
            return plain, "An administrator should check that Kueue runs and manages this namespace, and read its log."
        case Reason.GATED if finding.cause is Cause.ADMISSION_GATE:
            return plain, (
                f"Ask an administrator whether the controller {finding.names[0]} is running, and what it waits for. "
                "Kueue does not remove the annotation kueue.x-k8s.io/admission-gated-by."
            )
        case Reason.PENDING_EVALUATION:
            return f"It has waited like this for {lasted}, where Kueue normally takes seconds.", _KUEUE
        case Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
            stuck = victims(job.cluster, job.info.workload)
            names = listing(sorted({job.mention(each.workload) for each in stuck})) or "those Workloads"
            seen = next((each for each in stuck if job.scoped.sees(each.workload.namespace)), None)
            return f"The eviction of {names} has not finished in {lasted}, so it looks stuck.", _evictee(job, seen)
        case Reason.EVICTING:
            return f"The eviction has not finished in {lasted}, so it looks stuck.", _evictee(job, job.info)
        case Reason.WAITING_FOR_PODS_READY:
            return plain, (
                f"An administrator should find out why the Pods of {job.mention(finding.other)} are not ready, or "
                "deactivate it."
            )
        case Reason.UNSATISFIED_ADMISSION_CHECKS:
            return f"{plain} It holds its quota meanwhile.", _check(job, finding)
        case Reason.PODS_NOT_CREATED:
            quota = "The quota of the missing Pods" if finding.pods.some else "Its quota"
            return f"{quota} has been unused for {lasted}.", _no_pods(job, finding)
        case Reason.PODS_STARTING if finding.cause is Cause.POD_SCHEDULING_GATED:
            gates = finding.names[1:]
            kueues = gates and all(gate.startswith(f"{kinds.KUEUE_GROUP}/") for gate in gates)
            action = f"Kueue should have removed its gate from Pod {finding.names[0]}. {_KUEUE}"
            return plain, action if kueues else None
        case Reason.PODS_STARTING if finding.stated not in WILL_NOT_HEAL:
            cause = (
                "whether its scheduler runs"
                if finding.cause is Cause.POD_AWAITS_SCHEDULER
                else "its Node, volumes and network"
            )
            return f"Pod {finding.names[0]} has been in that state for {lasted}, which is longer than normal.", (
                f"Read its events: kubectl describe pod {finding.names[0]} -n {job.subject.namespace}. Unless a large "
                f"image or an init container explains it, an administrator should check {cause}."
            )
        case Reason.ADMITTED:
            return plain, f"Look at its status: {job.kubectl('describe')}. If it has ended, tell an administrator."
    return plain, None


def _evictee(job: ScopedExplanation, info: WorkloadInfo | None) -> str:
    if info is None:
        return "An administrator should look at the preempted Workloads, and at Pods that are stuck terminating."
    workload = info.workload
    name = job.mention(workload)
    if worker := workload.remote_cluster:
        return (
            f"An administrator should look at {name} on the worker cluster {worker} and on this manager, which keeps "
            "its quota until the Job's status counts no active Pod."
        )
    parts = job.cluster.namespaces[workload.namespace].parts_of(workload, info.job)
    if left := sorted(pod.name for pod in parts.pods if not pod.ended):
        return (
            f"Unless its termination grace period is that long, an administrator should look at Pod {left[0]} of "
            f"{name}, its finalizers and its Node: kubectl describe pod {left[0]} -n {workload.namespace}"
        )
    return f"An administrator should look at {name}, whose status may still count active Pods, and read Kueue's log."


def _check(job: ScopedExplanation, finding: Finding) -> str | None:
    if finding.cause is Cause.PLACEMENT_DELAYED:
        return "An administrator should check that the Nodes have come up, with the labels of the Topology."
    if finding.stated != "Pending":
        return _KUEUE
    if dispatching(job, finding):
        return None
    name = finding.names[0]
    check = job.scoped.view.of(kinds.ADMISSION_CHECKS).get(name)
    controller = f"{check.controller}, the controller" if check and check.controller else "the controller"
    return f"An administrator should look at {controller} of the check {name}: whether it runs, and what it waits for."


def _no_pods(job: ScopedExplanation, finding: Finding) -> str | None:
    if finding.cause is Cause.OWNER_STILL_SUSPENDED:
        return (
            f"Kueue should have resumed the {job.kind}. An administrator should read Kueue's log, and check that the "
            f"installed version of {job.kind} is one that this Kueue supports."
        )
    if finding.cause is Cause.POD_CREATION_REFUSED:
        return None
    if job.info.workload.from_manager and job.info.workload.job_uid is None:
        return "An administrator should read Kueue's log on the manager, and check its connection and rights here."
    if job.info.workload.job is None:
        return "Create the Job that names this prebuilt Workload, or delete the Workload to free its quota."
    return (
        f"Read its status and events: {job.kubectl('describe')}. If they name no cause, an administrator should check "
        f"that the {job.kind}'s controller is running, and read its log."
    )
