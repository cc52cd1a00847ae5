"""Why a Workload that has its quota is not running, or that it is."""

from collections.abc import Callable, Sequence

from ..model.core import Event, Job, Pod
from ..model.fields import share
from ..model.workload import Workload
from .findings import Finding, PodCount
from .reasons import Reason

LatestEvent = Callable[[str, str], Event | None]
"""The newest Warning about an object, by its kind and name."""


def settled_finding(workload: Workload) -> Finding | None:
    """For a Workload whose Pods do not matter: it has finished, is being evicted, or awaits its checks."""
    if finished := workload.holding("Finished"):
        return share(Finding(Reason.FINISHED, finished.reason or "", quote=finished.message))
    if evicted := workload.holding("Evicted"):
        return Finding(Reason.EVICTING, evicted.reason or "", quote=evicted.message)
    if not workload.active:
        return Finding(Reason.EVICTING if workload.status == "admitted" else Reason.DEACTIVATED, "Deactivated")
    if workload.status == "admitted":
        return None
    open_checks = sorted(
        (check for check in workload.checks if check.state != "Ready"), key=lambda check: check.state == "Pending"
    )
    if open_checks:
        names = tuple(check.name for check in open_checks)
        first = open_checks[0]
        return share(Finding(Reason.UNSATISFIED_ADMISSION_CHECKS, first.state or "Pending", names, first.message))
    delayed = workload.admission is not None and workload.admission.awaits_topology
    return Finding(Reason.UNSATISFIED_ADMISSION_CHECKS, "topology" if delayed else "passed")


def pods_finding(
    workload: Workload, wanted: int, pods: Sequence[Pod], jobs: Sequence[Job], latest_event: LatestEvent
) -> Finding:
    """`jobs` are the batch Jobs that make its Pods: its owner, or its owner's children."""
    if workload.remote_cluster or any(job.remote for job in jobs):
        return Finding(Reason.ADMITTED, "remote", (workload.remote_cluster,) if workload.remote_cluster else ())
    live = [pod for pod in pods if not pod.ended and not pod.terminating]
    refusal = _creation_failure(workload, jobs, latest_event)
    unplaced = [pod for pod in live if not pod.node and pod.unscheduled and pod.unscheduled.reason != "SchedulingGated"]
    if unplaced:
        said = next((pod.unscheduled.message for pod in unplaced if pod.unscheduled), None)
        return Finding(Reason.PODS_UNSCHEDULABLE, quote=said, pods=PodCount(len(unplaced), wanted))
    made = max(len(pods), sum(job.active + job.succeeded for job in jobs))
    if refusal and (made < wanted or not (live or any(job.active for job in jobs))):
        return Finding(
            Reason.PODS_NOT_CREATED, "refused", quote=refusal.message, pods=PodCount(min(made, wanted), wanted)
        )
    if starting := [pod for pod in live if pod.phase != "Running" or pod.waiting_reason]:
        return _starting(starting, wanted, latest_event)
    if live:
        return share(Finding(Reason.RUNNING, pods=PodCount(sum(pod.ready for pod in live), len(live))))
    if jobs and not pods and not any(job.active or job.succeeded or job.failed or job.ended for job in jobs):
        suspended = all(job.suspended for job in jobs)
        return share(Finding(Reason.PODS_NOT_CREATED, "suspended" if suspended else "", pods=PodCount(0, wanted)))
    if pods and not any(job.active for job in jobs):
        return Finding(Reason.ADMITTED, "ended")
    ready = [job.ready for job in jobs if job.ready is not None]
    return share(Finding(Reason.ADMITTED, "unseen", pods=PodCount(sum(ready), wanted if ready else 0)))


def _creation_failure(workload: Workload, jobs: Sequence[Job], latest_event: LatestEvent) -> Event | None:
    admitted = workload.since("Admitted") or 0
    subjects = [("Job", job.name, job.uid) for job in jobs if not job.ended]
    subjects.append((workload.job_kind or "", workload.job or "", workload.job_uid))
    for kind, name, uid in subjects:
        event = latest_event(kind, name)
        recent = event and event.reason == "FailedCreate" and (event.time or admitted) >= admitted
        if event and recent and (not uid or event.subject.uid in (None, uid)):
            return event
    return None


def _starting(pods: list[Pod], wanted: int, latest_event: LatestEvent) -> Finding:
    ordinary = (None, "ContainerCreating", "PodInitializing")
    pod = min(pods, key=lambda each: (each.waiting_reason in ordinary, each.name))
    event = latest_event("Pod", pod.name)
    # A scheduling failure is over once the Pod has a Node.
    warning = event.message if event and not (pod.node and event.reason == "FailedScheduling") else None
    cause = pod.waiting_reason or ("" if pod.node else "SchedulingGated" if pod.unscheduled else "unscheduled")
    return Finding(
        Reason.PODS_STARTING, cause, (pod.name,), pod.waiting_message or warning, pods=PodCount(len(pods), wanted)
    )
