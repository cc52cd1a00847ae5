"""The Pods step: why an admitted Workload is not running, or that it is, or that its Pods have ended."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...model.core import ADMISSION_GATE, Event, Job, Pod, Reference, same_uid
from ...model.owner_kinds import OwnerObject
from ...model.requests import Demand
from ...model.workload import Workload
from .codes import Cause, Finding, PodCount

LatestEvent = Callable[[str, str], Event | None]
"""Returns the newest Warning about an object, given its kind and name."""
_NOT_CREATED = ("FailedCreate", "FailedToCreate")
"""How the reasons of Kubernetes', Kubeflow's and KubeRay's Events begin."""
_POD_SETS_MADE_LATER = ("launcher", "submitter")
_KINDS_THAT_START_IN_STAGES = ("AppWrapper", "JobSet", "TrainJob")
_ORDINARY_WAITS = (None, "ContainerCreating", "PodInitializing")
LASTING_WAITS = (
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "CreateContainerError",
    "RunContainerError",
    "CreateContainerConfigError",
    "CrashLoopBackOff",
)
"""The kubelet's reasons that waiting does not end."""


class Parts(NamedTuple):
    """The objects between a Workload and its containers."""

    owner: OwnerObject | None
    children: Sequence[OwnerObject]
    """Such as a RayJob's RayCluster."""
    jobs: Sequence[Job]
    """The batch Jobs that make its Pods: its owner, or its owner's children."""
    pods: Sequence[Pod]
    pods_known: bool
    """A Pod that is not among these does not exist."""
    owner_gone: bool
    """The object that the Workload was made for is known not to exist."""


def pods_finding(workload: Workload, demand: Demand | None, parts: Parts, latest_event: LatestEvent) -> Finding:
    """Return the finding of an admitted Workload: that of the Pods which are furthest from running."""
    wanted = demand.pods if demand else 0
    if workload.remote_cluster or any(job.remote for job in parts.jobs) or (parts.owner and parts.owner.remote):
        return Finding(Cause.RUNS_ON_WORKER_CLUSTER, pods=_reported_ready(parts.jobs, wanted))

    live = [pod for pod in parts.pods if not pod.ended and not pod.terminating]
    trouble = (
        _unschedulable(live, wanted)
        or _creation_refused(workload, parts, live, wanted, latest_event)
        or _starting(live, wanted, latest_event)
    )
    if trouble:
        return trouble
    if not live:
        return _without_live_pods(workload, parts, wanted)
    ready = sum(pod.ready for pod in live)
    return _partly_missing(workload, demand, parts) or Finding(Cause.RUNNING, pods=PodCount(ready, len(live)))


def _unschedulable(live: Sequence[Pod], wanted: int) -> Finding | None:
    refusals = {
        pod.name: pod.unscheduled.message
        for pod in live
        if not pod.node and pod.unscheduled and pod.unscheduled.reason != "SchedulingGated"
    }
    if not refusals:
        return None
    first = min(refusals)
    return Finding(Cause.PODS_UNSCHEDULABLE, (first,), refusals[first], pods=PodCount(len(refusals), wanted))


def _creation_refused(
    workload: Workload, parts: Parts, live: Sequence[Pod], wanted: int, latest_event: LatestEvent
) -> Finding | None:
    """Return a finding if Pods are missing, and a controller has failed to create some since the admission."""
    made = max(len(parts.pods), sum(job.active + job.succeeded for job in parts.jobs))
    some_run = bool(live) or any(job.active for job in parts.jobs)
    if made >= wanted and some_run:
        return None

    makers = [Reference("Job", job.name, job.uid) for job in parts.jobs if not job.ended]
    makers += [Reference(child.kind, child.name, child.uid) for child in parts.children]
    makers.append(Reference(workload.job_kind or "", workload.job or "", workload.job_uid))
    admitted_at = workload.since("Admitted") or 0
    for maker in makers:
        event = latest_event(maker.kind, maker.name)
        if event is None or not (event.reason or "").startswith(_NOT_CREATED):
            continue
        if (event.time or admitted_at) >= admitted_at and same_uid(event.subject.uid, maker.uid):
            return Finding(Cause.POD_CREATION_REFUSED, quote=event.message, pods=PodCount(min(made, wanted), wanted))
    return None


def _starting(live: Sequence[Pod], wanted: int, latest_event: LatestEvent) -> Finding | None:
    """Return a finding if some Pods do not run yet. It names one, an unusual wait before an ordinary one."""
    starting = [pod for pod in live if pod.phase != "Running" or pod.waiting_reason]
    if not starting:
        return None
    pod = min(starting, key=lambda pod: (pod.waiting_reason in _ORDINARY_WAITS, not lacks_queue_label(pod), pod.name))
    event = latest_event("Pod", pod.name)
    if event and pod.node and event.reason == "FailedScheduling":
        event = None  # That is over once the Pod has a Node.
    warning = event.message if event else None

    stated = pod.waiting_reason or ""
    mount_missing = event is not None and event.reason == "FailedMount" and "not found" in (warning or "")
    if mount_missing and pod.waiting_reason in _ORDINARY_WAITS:
        stated = "FailedMount"

    if stated or pod.node:
        cause = Cause.POD_AWAITS_KUBELET
    elif lacks_queue_label(pod):
        cause = Cause.POD_LACKS_QUEUE_LABEL
    elif pod.unscheduled or pod.gates:
        cause = Cause.POD_SCHEDULING_GATED
    else:
        cause = Cause.POD_AWAITS_SCHEDULER
    quote = pod.waiting_message or warning
    return Finding(cause, (pod.name, *pod.gates), quote, stated, pods=PodCount(len(starting), wanted))


def lacks_queue_label(pod: Pod) -> bool:
    """Return whether a Pod has Kueue's admission gate, and not the label without which Kueue leaves it there."""
    return ADMISSION_GATE in pod.gates and not pod.local_queue


def _without_live_pods(workload: Workload, parts: Parts, wanted: int) -> Finding:
    """Return the finding where no live Pod is seen. The owner's and Kueue's own counts show whether there are any."""
    owner = parts.owner
    jobs = parts.jobs
    unreadable = Finding(Cause.PODS_UNREADABLE, pods=_reported_ready(jobs, wanted))
    if any(job.active for job in jobs):
        return unreadable
    if not wanted and workload.shape is not None:  # Without a shape, the number is unknown and not zero.
        return Finding(Cause.ASKS_FOR_NO_PODS)
    if (owner and owner.outcome) or (jobs and all(job.ended for job in jobs)):
        return Finding(Cause.PODS_ENDED)
    if _is_suspended(parts):
        return Finding(Cause.OWNER_STILL_SUSPENDED, pods=PodCount(0, wanted))
    if parts.pods:
        return _ending(parts.pods)

    no_job_has_begun = bool(jobs) and all(_has_not_begun(job) for job in jobs)
    said_to_run = workload.true_condition("PodsReady") or (owner and owner.running)
    if no_job_has_begun or (parts.pods_known and not said_to_run):
        return Finding(Cause.NO_PODS, pods=PodCount(0, wanted))
    return unreadable


def _is_suspended(parts: Parts) -> bool:
    if parts.owner:
        return parts.owner.suspended
    return bool(parts.jobs) and all(job.suspended for job in parts.jobs)


def _ending(pods: Sequence[Pod]) -> Finding:
    """Return the finding for Pods of which each has ended or is being deleted."""
    terminating = [pod.name for pod in pods if not pod.ended]
    if terminating:
        return Finding(Cause.PODS_TERMINATING, (min(terminating),))
    failed = [pod.name for pod in pods if pod.phase == "Failed"]
    if failed:
        return Finding(Cause.PODS_FAILED, (min(failed),))
    return Finding(Cause.PODS_ENDED)


def _partly_missing(workload: Workload, demand: Demand | None, parts: Parts) -> Finding | None:
    """Return a finding if some Pods run, while a whole child Job or pod set has none."""
    if demand is None or len(parts.pods) >= demand.pods or workload.true_condition("PodsReady"):
        return None
    count = PodCount(len(parts.pods), demand.pods)
    if len(parts.jobs) > 1:
        jobs_with_pods = {pod.parent.name for pod in parts.pods if pod.parent}
        idle_jobs = sorted(job.name for job in parts.jobs if _has_not_begun(job) and job.name not in jobs_with_pods)
        if idle_jobs:
            return Finding(Cause.CHILD_JOB_WITHOUT_PODS, tuple(idle_jobs), pods=count)
    if workload.job_kind not in _KINDS_THAT_START_IN_STAGES:
        unseen_jobs = _unready_jobs_without_pods(parts)
        if unseen_jobs:
            return Finding(Cause.CHILD_JOB_NOT_READY, unseen_jobs, pods=count)
        empty_pod_sets = _pod_sets_without_pods(demand, parts)
        if empty_pod_sets:
            return Finding(Cause.POD_SET_WITHOUT_PODS, empty_pod_sets, pods=count)
    return None


def _has_not_begun(job: Job) -> bool:
    return not (job.active or job.succeeded or job.failed or job.ended)


def _unready_jobs_without_pods(parts: Parts) -> tuple[str, ...]:
    """Return the child Jobs, such as a launcher, that count a Pod which is not ready and cannot be seen."""
    jobs_with_pods = {pod.parent.name for pod in parts.pods if pod.parent}
    unready = [job.name for job in parts.jobs if job.parent and job.active and job.ready == 0]
    return tuple(sorted(set(unready) - jobs_with_pods))


def _pod_sets_without_pods(demand: Demand, parts: Parts) -> tuple[str, ...]:
    with_pods = {pod.pod_set for pod in parts.pods}
    if not with_pods <= {pod_set.spec.name for pod_set in demand.pod_sets}:
        return ()  # Some Pod does not say which pod set it is of.
    expected = [pod_set.spec.name for pod_set in demand.pod_sets if pod_set.pods]
    # A launcher is made once the others are ready, and its Job accounts for a Pod that is not seen.
    has_launched = any(job.active or job.succeeded for job in parts.jobs)
    launcher_is_due = all(pod.ready for pod in parts.pods) and not has_launched
    if not launcher_is_due:
        expected = [name for name in expected if name not in _POD_SETS_MADE_LATER]
    return tuple(name for name in expected if name not in with_pods)


def _reported_ready(jobs: Sequence[Job], wanted: int) -> PodCount:
    """Return how many Pods the Jobs' own statuses count as ready, as 0 of 0 where none has a count."""
    counts = [job.ready for job in jobs if job.ready is not None]
    if not counts:
        return PodCount()
    return PodCount(sum(counts), wanted)
