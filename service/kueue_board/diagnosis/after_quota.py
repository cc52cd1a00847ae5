"""Why a Workload that has its quota is not running, or that it is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..model.core import Event, Job, Pod
from ..model.fields import share
from ..model.owner_kinds import OwnerObject
from ..model.requests import Demand
from ..model.workload import Workload
from .findings import Finding, PodCount
from .reasons import Reason

LatestEvent = Callable[[str, str], Event | None]
"""The newest Warning about an object, by its kind and name."""
_NOT_CREATED = ("FailedCreate", "FailedToCreate")
"""How the reasons of Kubernetes', Kubeflow's and KubeRay's Events begin."""
_MADE_LATER = ("launcher", "submitter")
_IN_STEPS = ("AppWrapper", "JobSet", "TrainJob")
"""The pod sets, and the kinds, that may rightly have no Pods while others run."""


class Parts(NamedTuple):
    """The objects between a Workload and its containers."""

    owner: OwnerObject | None
    children: Sequence[OwnerObject]
    """Such as a RayJob's RayCluster."""
    jobs: Sequence[Job]
    """The batch Jobs that make its Pods: its owner, or its owner's children."""
    pods: Sequence[Pod]
    pods_known: bool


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


def pods_finding(workload: Workload, demand: Demand | None, parts: Parts, latest_event: LatestEvent) -> Finding:
    owner, jobs, pods, wanted = parts.owner, parts.jobs, parts.pods, demand.pods if demand else 0
    if workload.remote_cluster or any(job.remote for job in jobs) or (owner and owner.remote):
        return share(Finding(Reason.ADMITTED, "remote", pods=_reported_ready(jobs, wanted)))
    live = [pod for pod in pods if not pod.ended and not pod.terminating]
    refusal = _creation_failure(workload, parts, latest_event)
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
    if not live:
        return share(_without_pods(workload, wanted, parts))
    if demand and len(pods) < wanted and not workload.holding("PodsReady"):
        counts = PodCount(len(pods), wanted)
        with_pods = {pod.parent.name for pod in pods if pod.parent} if len(jobs) > 1 else {job.name for job in jobs}
        if idle := sorted(job.name for job in jobs if _has_not_begun(job) and job.name not in with_pods):
            return Finding(Reason.PODS_NOT_CREATED, "child_job", tuple(idle), pods=counts)
        if workload.job_kind not in _IN_STEPS and (empty := _pod_sets_without_pods(demand, pods)):
            return Finding(Reason.PODS_NOT_CREATED, "pod_set", empty, pods=counts)
    return share(Finding(Reason.RUNNING, pods=PodCount(sum(pod.ready for pod in live), len(live))))


def _has_not_begun(job: Job) -> bool:
    return not (job.active or job.succeeded or job.failed or job.ended)


def _pod_sets_without_pods(demand: Demand, pods: Sequence[Pod]) -> tuple[str, ...]:
    present, names = {pod.pod_set for pod in pods}, {each.spec.name for each in demand.pod_sets}
    wanted = (each.spec.name for each in demand.pod_sets if each.pods and each.spec.name not in _MADE_LATER)
    return tuple(name for name in wanted if name not in present) if present <= names else ()


def _without_pods(workload: Workload, wanted: int, parts: Parts) -> Finding:
    """No Pod that is seen is alive. The owner's and Kueue's own counts show whether there are others."""
    owner, jobs = parts.owner, parts.jobs
    if not any(job.active for job in jobs):
        if not wanted and workload.shape:
            return Finding(Reason.ADMITTED, "empty")
        if (owner and owner.outcome) or (jobs and all(job.ended for job in jobs)):
            return Finding(Reason.ADMITTED, "ended")
        if owner.suspended if owner else jobs and all(job.suspended for job in jobs):
            return Finding(Reason.PODS_NOT_CREATED, "suspended", pods=PodCount(0, wanted))
        if terminating := [pod.name for pod in parts.pods if not pod.ended]:
            return Finding(Reason.ADMITTED, "terminating", (min(terminating),))
        if failed := [pod.name for pod in parts.pods if pod.phase == "Failed"]:
            return Finding(Reason.ADMITTED, "failed", (min(failed),))
        if parts.pods:
            return Finding(Reason.ADMITTED, "ended")
        said_to_run = workload.holding("PodsReady") or (owner and owner.running)
        if (jobs and all(map(_has_not_begun, jobs))) or (parts.pods_known and not said_to_run):
            return Finding(Reason.PODS_NOT_CREATED, pods=PodCount(0, wanted))
    return Finding(Reason.ADMITTED, "unseen", pods=_reported_ready(jobs, wanted))


def _reported_ready(jobs: Sequence[Job], wanted: int) -> PodCount:
    ready = [job.ready for job in jobs if job.ready is not None]
    return PodCount(sum(ready), wanted if ready else 0)


def _creation_failure(workload: Workload, parts: Parts, latest_event: LatestEvent) -> Event | None:
    admitted = workload.since("Admitted") or 0
    subjects = [("Job", job.name, job.uid) for job in parts.jobs if not job.ended]
    subjects += [(child.kind, child.name, child.uid) for child in parts.children]
    subjects.append((workload.job_kind or "", workload.job or "", workload.job_uid))
    for kind, name, uid in subjects:
        event = latest_event(kind, name)
        recent = event and (event.reason or "").startswith(_NOT_CREATED) and (event.time or admitted) >= admitted
        if event and recent and (not uid or event.subject.uid in (None, uid)):
            return event
    return None


def _starting(pods: list[Pod], wanted: int, latest_event: LatestEvent) -> Finding:
    ordinary = (None, "ContainerCreating", "PodInitializing")
    pod = min(pods, key=lambda each: (each.waiting_reason in ordinary, each.name))
    event = latest_event("Pod", pod.name)
    # A scheduling failure is over once the Pod has a Node.
    warning = event.message if event and not (pod.node and event.reason == "FailedScheduling") else None
    gated = pod.unscheduled or pod.gates
    cause = pod.waiting_reason or ("" if pod.node else "SchedulingGated" if gated else "unscheduled")
    if pod.waiting_reason in ordinary and event and event.reason == "FailedMount" and "not found" in (warning or ""):
        cause = "FailedMount"
    return Finding(
        Reason.PODS_STARTING,
        cause,
        (pod.name, *pod.gates),
        pod.waiting_message or warning,
        pods=PodCount(len(pods), wanted),
    )
