"""From a name that somebody submitted to the Workload that answers for it."""

from collections.abc import Iterator, Sequence

from ...model.core import Job, Pod
from ...model.owner_kinds import OwnerObject
from ...model.steps import Steps, batches, collect, sorted_in_steps
from ..cache.cluster import ClusterState
from ..cache.namespace import NamespaceState, Subject
from ..cache.workload import WorkloadInfo
from ..reasons.codes import RANK, Reason
from ..reasons.job import (
    JobEvidence,
    gated_pods_without_workload,
    job_without_workload,
    pod_group_without_workload,
    pod_without_workload,
)

_DEEPEST = 4
"""Owner references may form a cycle."""
_Owned = dict[tuple[str, str | None], list[WorkloadInfo]]
"""By the name and kind of their owner."""


def pod_group(cluster: ClusterState, state: NamespaceState, name: str) -> Subject:
    finding, since = pod_group_without_workload(cluster.view, state.pod_groups[name])
    return Subject(state.context.name, name, "PodGroup", finding=finding, since=since)


def gated_pods(cluster: ClusterState, state: NamespaceState, kind: str | None, name: str | None) -> Subject | None:
    """Return the subject for an owner whose Pods are queued one by one, if some of them have no Workload."""
    found = gated_pods_without_workload(cluster.view, state.pods_without_workload.get((kind, name), ()))
    if found is None:
        return None
    owner = state.owners.get((kind, name))
    return Subject(state.context.name, name, kind, finding=found.finding, job=owner, since=found.since)


def without_workload(cluster: ClusterState, state: NamespaceState, job: Job | OwnerObject) -> Subject:
    kind = "Job" if isinstance(job, Job) else job.kind
    evidence = JobEvidence(job, kind, state.context, state.latest_event(kind, job.name), state.kinds_with_workloads)
    finding, since = job_without_workload(cluster.view, evidence)
    return Subject(job.namespace, job.name, kind, finding=finding, job=job, since=since)


def _prospects(cluster: ClusterState, info: WorkloadInfo) -> tuple[bool, bool]:
    reason = cluster.reason(info)
    return not reason.info.needs_person, reason is Reason.PENDING_EVALUATION


def _most_blocked(cluster: ClusterState, infos: Sequence[WorkloadInfo]) -> WorkloadInfo:
    if len(infos) == 1:
        return infos[0]
    if variants := [info for info in infos if info.workload.variant_of]:
        # A Job starts through any one of its variants.
        counted = next((info for info in infos if not info.workload.duplicate), variants[0])
        waiting = [info for info in variants if info.workload.active and not info.after_quota]
        return counted if counted not in waiting else max((counted, *waiting), key=lambda it: _prospects(cluster, it))
    return min(infos, key=lambda info: (RANK[cluster.reason(info)], -(info.workload.created or 0)))


def _owner(cluster: ClusterState, infos: Sequence[WorkloadInfo]) -> Subject:
    info = _most_blocked(cluster, infos)
    workload = info.workload
    return Subject(workload.namespace, workload.job, workload.job_kind, info, None, info.job, len(infos))


def _whole(cluster: ClusterState, state: NamespaceState, subject: Subject) -> Subject:
    """An owner's Pods that have no Workload come before any Workload that it has."""
    stuck = gated_pods(cluster, state, subject.kind, subject.name)
    return stuck._replace(workloads=subject.workloads) if stuck else subject


def subjects_in(cluster: ClusterState, state: NamespaceState) -> Steps[list[Subject]]:
    """Workloads' owners, and the Jobs and Pod groups that look meant for Kueue and have no Workload of their own."""
    if (subjects := state.subjects) is None:
        owned: _Owned = {}
        for batch in batches(state.infos.values(), 4096):
            for info in batch:
                if info.workload.job and not _superseded(state, info):
                    owned.setdefault((info.workload.job, info.workload.job_kind), []).append(info)
            yield
        subjects = yield from collect(_find_subjects(cluster, state, owned))
        subjects = yield from sorted_in_steps(subjects, lambda subject: (subject.name, subject.kind or ""))
        # With one Workload each, they depend on nothing outside the namespace and can be kept with it.
        if all(subject.workloads == 1 for subject in subjects):
            state.subjects = subjects
    return subjects


def has_subjects(cluster: ClusterState, state: NamespaceState) -> bool:
    return bool(state.infos) or any(_find_subjects(cluster, state, {}))


def _find_subjects(cluster: ClusterState, state: NamespaceState, owned: _Owned) -> Iterator[Subject]:
    parents: dict[str, Subject] = {}
    for (name, kind), infos in owned.items():
        subject = _owner(cluster, infos)
        if kind != "Job":
            parents[name] = subject
        yield _whole(cluster, state, subject)
    for job in state.inputs.jobs.values():
        if (job.suspended or job.local_queue) and (job.name, "Job") not in owned:
            if job.parent and job.parent.name in parents:
                yield parents[job.parent.name]._replace(name=job.name, kind="Job", job=job)
            elif job.parent and (owner := state.owners.get((job.parent.kind, job.parent.name))):
                yield _from_owner(cluster, state, owner)._replace(name=job.name, kind="Job", job=job)
            else:
                yield without_workload(cluster, state, job)
    for owner in state.owners.values():
        meant = (owner.suspended or owner.local_queue) and not _has_parent(state, owner)
        if meant and (owner.name, owner.kind) not in owned:
            yield _from_owner(cluster, state, owner)._replace(name=owner.name, kind=owner.kind, job=owner)
    groups = {pod.group for pod in state.inputs.held_pods.values() if pod.group and pod.group not in state.infos}
    yield from (pod_group(cluster, state, group) for group in groups)


def _superseded(state: NamespaceState, info: WorkloadInfo) -> bool:
    """It has finished, and a newer Job has taken its owner's name."""
    workload = info.workload
    if workload.status != "finished":
        return False
    if workload.job_kind == "Job":
        return info.job is None and workload.job in state.inputs.jobs
    return (workload.job_kind, workload.job) in state.owners and state.owner_of(workload) is None


def _has_parent(state: NamespaceState, owner: OwnerObject) -> bool:
    return owner.parent is not None and (owner.parent.kind, owner.parent.name) in state.owners


def _from_owner(cluster: ClusterState, state: NamespaceState, owner: OwnerObject) -> Subject:
    """The Workloads of the nearest owner at or above it that has any, as a RayJob has for its RayCluster."""
    for _ in range(_DEEPEST):
        names = {(owner.kind, owner.name), *([(owner.parent.kind, owner.parent.name)] if owner.parent else ())}
        own = [info for key in names for info in state.by_owner.get(key, ()) if not _superseded(state, info)]
        if prebuilt := state.infos.get(owner.prebuilt_workload or ""):
            own = own or [prebuilt]
        if own:
            return _whole(cluster, state, _owner(cluster, own))
        if not (owner.parent and _has_parent(state, owner)):
            break
        owner = state.owners[owner.parent.kind, owner.parent.name]
    return without_workload(cluster, state, owner)


def resolve(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None = None) -> Subject | None:
    """The owner of that name, else the owner of the child of that name, else the Workload of that name."""

    def is_kind(actual: str | None) -> bool:
        return kind is None or kind.lower() == (actual or "").lower()

    named = [info for info in state.infos.values() if info.workload.job == name]
    if own := [info for info in named if is_kind(info.workload.job_kind) and not _superseded(state, info)]:
        return _whole(cluster, state, _owner(cluster, own))
    if owners := [each for each in state.owners.values() if each.name == name and is_kind(each.kind)]:
        return _from_owner(cluster, state, owners[0])
    if is_kind("Job") and (job := state.inputs.jobs.get(name)):
        return _from_job(cluster, state, job)
    if is_kind("Pod") and (pod := state.pods.get(name)):
        return _from_pod(cluster, state, pod)
    if is_kind("Pod") and (groups := [info for info in state.infos.values() if name in info.workload.members]):
        return _owner(cluster, groups)
    if is_kind("PodGroup") and name in state.pod_groups:
        return _from_pod(cluster, state, state.pod_groups[name][0])
    for maker, made in (("Deployment", _of_deployment), ("CronJob", _of_cron_job)):
        if is_kind(maker) and (infos := made(state, name)):
            return _whole(cluster, state, _owner(cluster, infos)._replace(name=name, kind=maker))
    for made_by, made_for in state.pods_without_workload:
        if made_for == name and is_kind(made_by):
            return gated_pods(cluster, state, made_by, name)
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
    if not infos and parent and (owner := state.owners.get((parent.kind, parent.name))):
        return _from_owner(cluster, state, owner)
    return _owner(cluster, infos) if infos else without_workload(cluster, state, job)


def _from_pod(cluster: ClusterState, state: NamespaceState, pod: Pod) -> Subject:
    if subject := of_workload(cluster, state, pod.workload or pod.group or ""):
        return subject
    for (kind, name), pods in state.pods_without_workload.items():
        if pod in pods and (subject := gated_pods(cluster, state, kind, name)):
            return subject
    if pod.group:
        return pod_group(cluster, state, pod.group)
    parent = pod.parent
    if parent and parent.kind.lower() != "pod" and (subject := resolve(cluster, state, parent.name, parent.kind)):
        return subject
    return Subject(pod.namespace, pod.name, "Pod", finding=pod_without_workload(cluster.view, pod))
