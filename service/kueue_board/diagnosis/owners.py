"""From a name that somebody submitted to the Workload that answers for it."""

from collections.abc import Sequence

from ..model import kinds
from ..model.core import Job, Pod
from .findings import Finding, PodCount
from .namespace import NamespaceState, Subject
from .reasons import RANK, Reason
from .state import ClusterState
from .workload_info import WorkloadInfo


def _most_blocked(cluster: ClusterState, infos: Sequence[WorkloadInfo]) -> WorkloadInfo:
    if len(infos) == 1:
        return infos[0]
    return min(infos, key=lambda info: (RANK[cluster.reason(info)], -(info.workload.created or 0)))


def _owner(cluster: ClusterState, infos: Sequence[WorkloadInfo]) -> Subject:
    info = _most_blocked(cluster, infos)
    workload = info.workload
    return Subject(workload.namespace, workload.job, workload.job_kind, info, None, info.job, len(infos))


def subjects_in(cluster: ClusterState, state: NamespaceState) -> list[Subject]:
    """Workloads' owners, and the Jobs and Pod groups that look meant for Kueue and have no Workload of their own."""
    if (subjects := state.subjects) is None:
        subjects = _find_subjects(cluster, state)
        # With one Workload each, they depend on nothing outside the namespace and can be kept with it.
        if all(subject.workloads == 1 for subject in subjects):
            state.subjects = subjects
    return subjects


def _find_subjects(cluster: ClusterState, state: NamespaceState) -> list[Subject]:
    owned: dict[tuple[str, str | None], list[WorkloadInfo]] = {}
    for info in state.infos.values():
        if info.workload.job and not _superseded(state, info):
            owned.setdefault((info.workload.job, info.workload.job_kind), []).append(info)
    subjects = [_owner(cluster, infos) for infos in owned.values()]
    by_name = {name: infos for (name, kind), infos in owned.items() if kind != "Job"}
    for job in state.inputs.jobs.values():
        if (job.suspended or job.local_queue) and (job.name, "Job") not in owned:
            if job.parent and job.parent.name in by_name:
                subjects.append(_owner(cluster, by_name[job.parent.name])._replace(name=job.name, kind="Job", job=job))
            else:
                subjects.append(_without_workload(cluster, state, job))
    groups = {pod.group for pod in state.inputs.held_pods.values() if pod.group and pod.group not in state.infos}
    subjects += [_pod_group(cluster, state, group) for group in groups]
    return sorted(subjects, key=lambda subject: (subject.name, subject.kind or ""))


def _superseded(state: NamespaceState, info: WorkloadInfo) -> bool:
    """It has finished, and a newer Job has taken its owner's name."""
    workload = info.workload
    replaced = workload.job_kind == "Job" and info.job is None and workload.job in state.inputs.jobs
    return replaced and workload.status == "finished"


def resolve(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None = None) -> Subject | None:
    """The owner of that name, else the owner of the child of that name, else the Workload of that name."""

    def is_kind(actual: str | None) -> bool:
        return kind is None or kind.lower() == (actual or "").lower()

    named = [info for info in state.infos.values() if info.workload.job == name]
    if own := [info for info in named if is_kind(info.workload.job_kind) and not _superseded(state, info)]:
        return _owner(cluster, own)
    if is_kind("Job") and (job := state.inputs.jobs.get(name)):
        return _from_job(cluster, state, job)
    if is_kind("Pod") and (pod := state.pods.get(name)):
        return _from_pod(cluster, state, pod)
    if is_kind("Pod") and (groups := [info for info in state.infos.values() if name in info.workload.members]):
        return _owner(cluster, groups)
    if is_kind("PodGroup") and any(pod.group == name for pod in state.pods.values()):
        return _pod_group(cluster, state, name)
    for maker, made in (("Deployment", _of_deployment), ("CronJob", _of_cron_job)):
        if is_kind(maker) and (infos := made(state, name)):
            return _owner(cluster, infos)._replace(name=name, kind=maker)
    children = [job for job in state.child_jobs.get(name, ()) if job.parent and is_kind(job.parent.kind)]
    if children and (parent := children[0].parent):
        return _from_job(cluster, state, children[0])._replace(name=name, kind=parent.kind)
    return of_workload(cluster, state, name) if is_kind("Workload") else None


def of_workload(cluster: ClusterState, state: NamespaceState, name: str) -> Subject | None:
    return _owner(cluster, [state.infos[name]]) if name in state.infos else None


def _of_deployment(state: NamespaceState, name: str) -> list[WorkloadInfo]:
    pods = {pod.name for pod in state.pods.values() if pod.deployment == name}
    return [info for info in state.infos.values() if info.workload.job_kind == "Pod" and info.workload.job in pods]


def _of_cron_job(state: NamespaceState, name: str) -> list[WorkloadInfo]:
    infos = state.infos.values()
    return [
        each for each in infos if (made := each.job and each.job.parent) and (made.kind, made.name) == ("CronJob", name)
    ]


def _from_job(cluster: ClusterState, state: NamespaceState, job: Job) -> Subject:
    parent = job.parent
    infos = [
        info
        for info in state.infos.values()
        # By name, since an owner's owner (a TrainJob above its JobSet) shares the name and cannot be read.
        if (parent and info.workload.job == parent.name and info.workload.job_kind != "Job")
        or info.job is job
        or info.workload.name == job.prebuilt_workload
    ]
    return _owner(cluster, infos) if infos else _without_workload(cluster, state, job)


def _from_pod(cluster: ClusterState, state: NamespaceState, pod: Pod) -> Subject:
    if subject := of_workload(cluster, state, pod.workload or pod.group or ""):
        return subject
    if pod.group:
        return _pod_group(cluster, state, pod.group)
    parent = pod.parent
    if parent and parent.kind.lower() != "pod" and (subject := resolve(cluster, state, parent.name, parent.kind)):
        return subject
    ended = Finding(Reason.FINISHED, pod.phase or "") if pod.ended else None
    return Subject(
        pod.namespace, pod.name, "Pod", finding=ended or _unseen(cluster, state) or Finding(Reason.NOT_QUEUED)
    )


def _unseen(cluster: ClusterState, state: NamespaceState) -> Finding | None:
    name = state.context.name
    known = cluster.view.knows(kinds.WORKLOADS, name) and not cluster.view.skipped_any(kinds.WORKLOADS, name)
    return None if known else Finding(Reason.UNKNOWN, "workloads")


def _pod_group(cluster: ClusterState, state: NamespaceState, name: str) -> Subject:
    pods = [pod for pod in state.pods.values() if pod.group == name]
    size = max(pod.group_size or 0 for pod in pods)
    if all(pod.ended for pod in pods):
        finding = Finding(Reason.FINISHED)
    else:
        finding = Finding(Reason.NOT_QUEUED, "group" if len(pods) < size else "", pods=PodCount(len(pods), size))
    return Subject(state.context.name, name, "PodGroup", finding=_unseen(cluster, state) or finding)


def _without_workload(cluster: ClusterState, state: NamespaceState, job: Job) -> Subject:
    if job.ended:
        outcome = "Succeeded" if job.ended.type == "Complete" else "Failed"
        finding = Finding(Reason.FINISHED, outcome, quote=job.ended.message)
    else:
        finding = _unseen(cluster, state) or _not_queued(cluster, state, job)
    return Subject(job.namespace, job.name, "Job", finding=finding, job=job)


def _not_queued(cluster: ClusterState, state: NamespaceState, job: Job) -> Finding:
    view = cluster.view
    if job.parent and job.parent.kind != "CronJob" and not job.local_queue:
        return Finding(Reason.NOT_QUEUED, "parent", owner=job.parent)
    if not job.local_queue:
        return Finding(Reason.NOT_QUEUED, "no_label" if job.suspended else "outside")
    if job.prebuilt_workload:
        return Finding(Reason.NOT_QUEUED, "prebuilt", (job.prebuilt_workload,))
    if job.priority_class and job.priority_class not in view.of(kinds.PRIORITY_CLASSES):
        cause = "priority_class" if view.lacks(kinds.PRIORITY_CLASSES, job.priority_class) else "priority_class_unseen"
        return Finding(Reason.NOT_QUEUED, cause, (job.priority_class,))
    event = state.latest_event("Job", job.name)
    said = event.message if event else None
    if job.pod_priority_class and not job.priority_class:
        return Finding(Reason.NOT_QUEUED, "pod_priority_class", (job.pod_priority_class,), said)
    return Finding(Reason.NOT_QUEUED, quote=said)
