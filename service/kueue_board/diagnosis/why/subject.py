"""From a name that somebody submitted to the Workload that answers for it.

A name may be that of a Workload's owner, of a child Job or Pod, or of a Deployment or CronJob above them. Where there
is no Workload, the subject carries the finding that says why.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...model.core import Job, Pod, queued_parent
from ...model.owner_kinds import OwnerObject
from ...model.steps import Steps, batches, collect, sorted_in_steps
from ..cache.cluster import ClusterState
from ..cache.namespace import NamespaceState, Subject
from ..cache.workload import WorkloadInfo
from ..reasons.codes import RANK, Finding, Reason
from ..reasons.job import (
    JobEvidence,
    gated_pods_without_workload,
    job_without_workload,
    name_in_several,
    name_not_found,
    pod_group_without_workload,
    pod_without_workload,
    workloads_unreadable,
)
from .stuck import is_stuck

_MOST_OWNER_LEVELS = 4
"""Owner references may form a cycle."""
_WorkloadsByOwner = dict[tuple[str, str | None], list[WorkloadInfo]]
"""The key is the owner's name and kind."""


class Question(NamedTuple):
    """A name that a caller asks about."""

    name: str
    kind: str | None
    names_a_workload: bool
    namespace: str
    """As it was typed. It may be empty, or a list."""


class SearchedNamespaces(NamedTuple):
    """Where a name is looked for. The caller may see all of these namespaces."""

    asked: Sequence[str]
    """Those that were asked about, or else all. Each holds something."""
    must_be_read: Sequence[str]
    """Those whose Workloads must be readable before a name is called missing. They may hold nothing."""
    others: Sequence[str]
    """Those that were not asked about, and are searched only for a hint."""


class Diagnosed(NamedTuple):
    """A subject, and all that stands in its way."""

    subject: Subject
    findings: tuple[Finding, ...]


# One name, in all the namespaces that were asked about


def find_subject(cluster: ClusterState, question: Question, namespaces: SearchedNamespaces) -> Diagnosed:
    """Return the one subject of that name. If there is none or there are several, the finding says so."""
    subjects = list(_subjects_named(cluster, question, namespaces.asked))
    if len(subjects) == 1:
        return Diagnosed(subjects[0], _findings_of(cluster, subjects[0]))
    if subjects:
        finding = name_in_several(subject.namespace for subject in subjects)
    else:
        finding = _missing_name(cluster, question, namespaces)
    unresolved = Subject(question.namespace, question.name or None, question.kind)
    return Diagnosed(unresolved, (finding,))


def _subjects_named(cluster: ClusterState, question: Question, namespaces: Iterable[str]) -> Iterator[Subject]:
    if not question.name:
        return
    for namespace in namespaces:
        state = cluster.namespaces[namespace]
        if question.names_a_workload:
            subject = _from_workload_name(cluster, state, question.name)
        else:
            subject = resolve(cluster, state, question.name, question.kind)
        if subject:
            yield subject


def _findings_of(cluster: ClusterState, subject: Subject) -> tuple[Finding, ...]:
    if subject.info:
        return cluster.findings(subject.info)
    return (subject.finding,) if subject.finding else ()


def _missing_name(cluster: ClusterState, question: Question, namespaces: SearchedNamespaces) -> Finding:
    """Return the finding for a name that was not found, with what the caller may have meant."""
    if not question.name:
        return name_not_found(cluster.view, namespaces.must_be_read, known_names=(), unfinished=(), elsewhere=())
    for namespace in namespaces.must_be_read:
        unreadable = workloads_unreadable(cluster.view, namespace)
        if unreadable:
            return unreadable

    states = [cluster.namespaces[namespace] for namespace in namespaces.asked]
    workloads = [info.workload for state in states for info in state.infos.values()]
    known_names = [workload.job or workload.name for workload in workloads]
    known_names += [job for state in states for job in state.inputs.jobs]
    known_names += [owner.name for state in states for owner in state.owners.values()]
    unfinished = [workload.job or workload.name for workload in workloads if workload.status != "finished"]
    unfinished += [job.name for state in states for job in state.inputs.jobs.values() if not job.ended]
    elsewhere = [subject.namespace for subject in _subjects_named(cluster, question, namespaces.others)]
    return name_not_found(cluster.view, namespaces.must_be_read, known_names, unfinished, elsewhere)


# One name, in one namespace


def resolve(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None = None) -> Subject | None:
    """Return the subject for an owner of that name, else for a child of that name, else for a Workload of that name."""
    for look_up in _LOOK_UPS:
        subject = look_up(cluster, state, name, kind)
        if subject:
            return subject
    return None


def _is_kind(asked: str | None, actual: str | None) -> bool:
    """Return whether a kind is the one asked for, in any case. Every kind is, if none was asked for."""
    return asked is None or asked.lower() == (actual or "").lower()


def _as_workloads_owner(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    named = [info for info in state.infos.values() if info.workload.job == name]
    owned = [info for info in named if _is_kind(kind, info.workload.job_kind) and not _superseded(state, info)]
    if not owned:
        return None
    return _gated_pods_first(cluster, state, _from_workloads(cluster, owned))


def _as_owner_object(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    for owner in state.owners.values():
        if owner.name == name and _is_kind(kind, owner.kind):
            return _from_owner(cluster, state, owner)
    return None


def _as_job(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    if _is_kind(kind, "Job") and name in state.inputs.jobs:
        return _from_job(cluster, state, state.inputs.jobs[name])
    return None


def _as_pod(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    if not _is_kind(kind, "Pod"):
        return None
    if name in state.pods:
        return _from_pod(cluster, state, state.pods[name])
    groups = [info for info in state.infos.values() if name in info.workload.members]
    return _from_workloads(cluster, groups) if groups else None


def _as_pod_group(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    if _is_kind(kind, "PodGroup") and name in state.pod_groups:
        return _from_pod(cluster, state, state.pod_groups[name][0])
    return None


def _as_deployment(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    if not _is_kind(kind, "Deployment"):
        return None
    pods = {pod.name for pod in state.pods.values() if pod.deployment == name}
    infos = [info for info in state.infos.values() if info.workload.job_kind == "Pod" and info.workload.job in pods]
    if not infos:
        return None
    subject = _from_workloads(cluster, infos)._replace(name=name, kind="Deployment")
    return _gated_pods_first(cluster, state, subject)


def _as_cron_job(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    if not _is_kind(kind, "CronJob"):
        return None
    infos = []
    for info in state.infos.values():
        parent = info.job.parent if info.job else None
        if parent and parent.kind == "CronJob" and parent.name == name:
            infos.append(info)
    if not infos:
        return None
    subject = _from_workloads(cluster, infos)._replace(name=name, kind="CronJob")
    return _gated_pods_first(cluster, state, subject)


def _as_gated_pods_owner(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    for owner_kind, owner_name in state.pods_without_workload:
        if owner_name == name and _is_kind(kind, owner_kind):
            return _gated_pods(cluster, state, owner_kind, name)
    return None


def _as_parent_of_jobs(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    """Return the subject for an owner that cannot be read, and is known from its Jobs' owner references."""
    for job in state.child_jobs.get(name, ()):
        if job.parent and _is_kind(kind, job.parent.kind):
            return _from_job(cluster, state, job)._replace(name=name, kind=job.parent.kind)
    return None


def _as_workload(cluster: ClusterState, state: NamespaceState, name: str, kind: str | None) -> Subject | None:
    return _from_workload_name(cluster, state, name) if _is_kind(kind, "Workload") else None


_LOOK_UPS: tuple[Callable[[ClusterState, NamespaceState, str, str | None], Subject | None], ...] = (
    _as_workloads_owner,
    _as_owner_object,
    _as_job,
    _as_pod,
    _as_pod_group,
    _as_deployment,
    _as_cron_job,
    _as_gated_pods_owner,
    _as_parent_of_jobs,
    _as_workload,
)


# All the names of a namespace


def subjects_in(cluster: ClusterState, state: NamespaceState) -> Steps[list[Subject]]:
    """Return Workloads' owners, and the Jobs and Pod groups that look meant for Kueue and have no Workload."""
    if state.subjects is not None:
        return state.subjects
    owned: _WorkloadsByOwner = {}
    for batch in batches(state.infos.values(), 4096):
        for info in batch:
            if info.workload.job and not _superseded(state, info):
                owned.setdefault((info.workload.job, info.workload.job_kind), []).append(info)
        yield
    subjects = yield from collect(_all_subjects(cluster, state, owned))
    subjects = yield from sorted_in_steps(subjects, lambda subject: (subject.name, subject.kind or ""))
    # With one Workload each, they depend on nothing outside the namespace and can be kept with it.
    if all(subject.workloads == 1 for subject in subjects):
        state.subjects = subjects
    return subjects


def has_subjects(cluster: ClusterState, state: NamespaceState) -> bool:
    return bool(state.infos) or any(_all_subjects(cluster, state, {}))


def _all_subjects(cluster: ClusterState, state: NamespaceState, owned: _WorkloadsByOwner) -> Iterator[Subject]:
    """Yield all that belongs in a namespace's list of Jobs, whether or not Kueue has made a Workload for it.

    First come the owners of Workloads. Then come Jobs, other owners and owners of gated Pods that have none, Workloads
    without an owner, and Pod groups without a Workload.
    """
    parents: dict[str, Subject] = {}
    for (name, kind), infos in owned.items():
        subject = _from_workloads(cluster, infos)
        if kind != "Job":
            parents[name] = subject
        yield _gated_pods_first(cluster, state, subject)

    for job in state.inputs.jobs.values():
        meant_for_kueue = job.suspended or job.local_queue
        if meant_for_kueue and (job.name, "Job") not in owned:
            yield _listed_job(cluster, state, job, parents)

    for owner in state.owners.values():
        meant_for_kueue = owner.suspended or owner.local_queue
        if meant_for_kueue and (owner.name, owner.kind) not in owned and not _parent_of(state, owner):
            yield _from_owner(cluster, state, owner)._replace(name=owner.name, kind=owner.kind, job=owner)

    for owner_kind, owner_name in state.pods_without_workload:
        is_listed = (owner_name, owner_kind) in owned or (owner_kind, owner_name) in state.owners or owner_kind == "Job"
        subject_of_pods = None if is_listed else _gated_pods(cluster, state, owner_kind, owner_name)
        if subject_of_pods:
            yield subject_of_pods

    # A Workload that holds quota without an owner would otherwise be in no list of Jobs.
    for info in state.affecting_others:
        if info.after_quota and info.workload.job is None and not info.workload.from_manager:
            yield Subject(info.workload.namespace, info.workload.name, "Workload", info, workloads=1)

    groups = {pod.group for pod in state.inputs.held_pods.values() if pod.group and pod.group not in state.infos}
    for group in groups:
        yield _pod_group_without_workload(cluster, state, group)


def _listed_job(cluster: ClusterState, state: NamespaceState, job: Job, parents: dict[str, Subject]) -> Subject:
    """Return the subject for a Job that owns no Workload: its parent's, if it has one, under the Job's own name."""
    parent = queued_parent(job.parent)
    if parent and parent.name in parents:
        return parents[parent.name]._replace(name=job.name, kind="Job", job=job)
    owner = _parent_of(state, job)
    if owner:
        return _from_owner(cluster, state, owner)._replace(name=job.name, kind="Job", job=job)
    return _without_workload(cluster, state, job)


# From an object to its Workloads


def _from_workload_name(cluster: ClusterState, state: NamespaceState, name: str) -> Subject | None:
    return _from_workloads(cluster, [state.infos[name]]) if name in state.infos else None


def _from_workloads(cluster: ClusterState, infos: Sequence[WorkloadInfo]) -> Subject:
    """Return the subject for the owner of these Workloads."""
    info = infos[0] if len(infos) == 1 else _representative(cluster, infos)
    workload = info.workload
    return Subject(workload.namespace, workload.job, workload.job_kind, info, job=info.job, workloads=len(infos))


def _representative(cluster: ClusterState, infos: Sequence[WorkloadInfo]) -> WorkloadInfo:
    """Return the Workload that answers for its owner: the most blocked, and of those the newest.

    A Job with variants starts through any one of them, so there it is the least blocked.
    """
    variants = [info for info in infos if info.workload.variant_of]
    if not variants:
        return min(infos, key=lambda info: _most_blocked_first(cluster, info))
    counted = next((info for info in infos if not info.workload.duplicate), variants[0])
    waiting = [info for info in variants if info.workload.active and not info.after_quota]
    if counted not in waiting:
        return counted
    return max([counted, *waiting], key=lambda info: _nearness_to_admission(cluster.reason(info)))


def _most_blocked_first(cluster: ClusterState, info: WorkloadInfo) -> tuple[bool, int, int]:
    return not is_stuck(cluster, info), RANK[cluster.reason(info)], -(info.workload.created or 0)


def _nearness_to_admission(reason: Reason) -> tuple[bool, bool]:
    return not reason.info.needs_person, reason is Reason.PENDING_EVALUATION


def _from_owner(cluster: ClusterState, state: NamespaceState, owner: OwnerObject) -> Subject:
    """Return the subject of the nearest owner at or above this one that has Workloads, as a RayJob has."""
    for _ in range(_MOST_OWNER_LEVELS):
        infos = _workloads_of(state, owner)
        if infos:
            return _gated_pods_first(cluster, state, _from_workloads(cluster, infos))
        parent = _parent_of(state, owner)
        if parent is None:
            break
        owner = parent
    return _without_workload(cluster, state, owner)


def _workloads_of(state: NamespaceState, owner: OwnerObject) -> list[WorkloadInfo]:
    """Return the Workloads of an owner and of its parent, or else its prebuilt one."""
    keys = {(owner.kind, owner.name)}
    if owner.parent:
        keys.add((owner.parent.kind, owner.parent.name))
    infos = [info for key in keys for info in state.by_owner.get(key, ()) if not _superseded(state, info)]
    if not infos and owner.prebuilt_workload in state.infos:
        return [state.infos[owner.prebuilt_workload]]
    return infos


def _from_job(cluster: ClusterState, state: NamespaceState, job: Job) -> Subject:
    parent = queued_parent(job.parent)
    infos = [
        info
        for info in state.infos.values()
        # By name, since an owner's owner (a TrainJob above its JobSet) shares the name and cannot be read.
        if (parent and info.workload.job == parent.name and info.workload.job_kind != "Job")
        or info.job is job
        or info.workload.name == job.prebuilt_workload
    ]
    if infos:
        return _from_workloads(cluster, infos)
    owner = _parent_of(state, job)
    if owner:
        return _from_owner(cluster, state, owner)
    return _without_workload(cluster, state, job)


def _from_pod(cluster: ClusterState, state: NamespaceState, pod: Pod) -> Subject:
    subject = _from_workload_name(cluster, state, pod.workload or pod.group or "")
    if subject:
        return subject
    for (kind, name), pods in state.pods_without_workload.items():
        subject = _gated_pods(cluster, state, kind, name) if pod in pods else None
        if subject:
            return subject
    if pod.group:
        return _pod_group_without_workload(cluster, state, pod.group)
    if pod.parent and pod.parent.kind.lower() != "pod":
        subject = resolve(cluster, state, pod.parent.name, pod.parent.kind)
        if subject:
            return subject
    return Subject(pod.namespace, pod.name, "Pod", finding=pod_without_workload(cluster.view, pod))


def _parent_of(state: NamespaceState, child: Job | OwnerObject) -> OwnerObject | None:
    """Return the object that owns this one, if it can be read."""
    if child.parent is None:
        return None
    return state.owners.get((child.parent.kind, child.parent.name))


def _superseded(state: NamespaceState, info: WorkloadInfo) -> bool:
    """Return whether a Workload has finished, and a newer Job has taken its owner's name."""
    workload = info.workload
    if workload.status != "finished":
        return False
    if workload.job_kind == "Job":
        return info.job is None and workload.job in state.inputs.jobs
    return (workload.job_kind, workload.job) in state.owners and state.owner_of(workload) is None


# Objects without a Workload


def _without_workload(cluster: ClusterState, state: NamespaceState, job: Job | OwnerObject) -> Subject:
    kind = "Job" if isinstance(job, Job) else job.kind
    evidence = JobEvidence(job, kind, state.context, state.latest_event(kind, job.name), state.kinds_with_workloads)
    finding, since = job_without_workload(cluster.view, evidence)
    return Subject(job.namespace, job.name, kind, finding=finding, job=job, since=since)


def _pod_group_without_workload(cluster: ClusterState, state: NamespaceState, name: str) -> Subject:
    finding, since = pod_group_without_workload(cluster.view, state.pod_groups[name])
    return Subject(state.context.name, name, "PodGroup", finding=finding, since=since)


def _gated_pods(cluster: ClusterState, state: NamespaceState, kind: str | None, name: str | None) -> Subject | None:
    """Return the subject for an owner whose Pods are queued one by one, if some of them have no Workload."""
    gated = gated_pods_without_workload(cluster.view, state.pods_without_workload.get((kind, name), ()))
    if gated is None:
        return None
    owner = state.owners.get((kind, name))
    return Subject(state.context.name, name, kind, finding=gated.finding, job=owner, since=gated.since)


def _gated_pods_first(cluster: ClusterState, state: NamespaceState, subject: Subject) -> Subject:
    """Return the subject for the owner's Pods that have no Workload, if there are any, and else the one given."""
    gated = _gated_pods(cluster, state, subject.kind, subject.name)
    return gated._replace(workloads=subject.workloads) if gated else subject
