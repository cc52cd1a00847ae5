"""From a name that somebody submitted to the Workload that answers for it."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..model import kinds
from ..model.core import Job, Pod
from .board import Board
from .entry import Entry
from .namespace import NamespaceState
from .reasons import RANK, Finding, Reason


class Subject(NamedTuple):
    """Something that `why` can answer for. It has either an entry or a finding of its own."""

    namespace: str
    name: str | None
    kind: str | None
    entry: Entry | None = None
    finding: Finding | None = None
    job: Job | None = None
    workloads: int = 0


def _most_blocked(board: Board, entries: Sequence[Entry]) -> Entry:
    if len(entries) == 1:
        return entries[0]
    return min(entries, key=lambda entry: (RANK[board.reason(entry)], -(entry.workload.created or 0)))


def _owner(board: Board, entries: Sequence[Entry]) -> Subject:
    entry = _most_blocked(board, entries)
    workload = entry.workload
    return Subject(workload.namespace, workload.job, workload.job_kind, entry, None, entry.job, len(entries))


_PLAIN: WeakKeyDictionary[NamespaceState, list[Subject]] = WeakKeyDictionary()


def subjects_in(board: Board, state: NamespaceState) -> list[Subject]:
    """Workloads' owners, and the Jobs and Pod groups that look meant for Kueue and have no Workload of their own."""
    if (subjects := _PLAIN.get(state)) is None:
        subjects = _find_subjects(board, state)
        # With one Workload each, they depend on nothing outside the namespace and can be kept with it.
        if all(subject.workloads == 1 for subject in subjects):
            _PLAIN[state] = subjects
    return subjects


def _find_subjects(board: Board, state: NamespaceState) -> list[Subject]:
    owned: dict[tuple[str, str | None], list[Entry]] = {}
    for entry in state.entries.values():
        if entry.workload.job and not _superseded(state, entry):
            owned.setdefault((entry.workload.job, entry.workload.job_kind), []).append(entry)
    subjects = [_owner(board, entries) for entries in owned.values()]
    by_name = {name: entries for (name, kind), entries in owned.items() if kind != "Job"}
    for job in state.inputs.jobs.values():
        if (job.suspended or job.local_queue) and (job.name, "Job") not in owned:
            if job.parent and job.parent.name in by_name:
                subjects.append(_owner(board, by_name[job.parent.name])._replace(name=job.name, kind="Job", job=job))
            else:
                subjects.append(_without_workload(board, state, job))
    groups = {pod.group for pod in state.inputs.held_pods.values() if pod.group and pod.group not in state.entries}
    subjects += [_pod_group(board, state, group) for group in groups]
    return sorted(subjects, key=lambda subject: (subject.name, subject.kind or ""))


def _superseded(state: NamespaceState, entry: Entry) -> bool:
    """It has finished, and a newer Job has taken its owner's name."""
    workload = entry.workload
    replaced = workload.job_kind == "Job" and entry.job is None and workload.job in state.inputs.jobs
    return replaced and workload.status == "finished"


def resolve(board: Board, state: NamespaceState, name: str, kind: str | None = None) -> Subject | None:
    """The owner of that name, else the owner of the child of that name, else the Workload of that name."""

    def is_kind(actual: str | None) -> bool:
        return kind is None or kind.lower() == (actual or "").lower()

    named = [entry for entry in state.entries.values() if entry.workload.job == name]
    if own := [entry for entry in named if is_kind(entry.workload.job_kind) and not _superseded(state, entry)]:
        return _owner(board, own)
    if is_kind("Job") and (job := state.inputs.jobs.get(name)):
        return _from_job(board, state, job)
    if is_kind("Pod") and (pod := state.pods.get(name)):
        return _from_pod(board, state, pod)
    if is_kind("Pod") and (groups := [entry for entry in state.entries.values() if name in entry.workload.members]):
        return _owner(board, groups)
    if is_kind("PodGroup") and any(pod.group == name for pod in state.pods.values()):
        return _pod_group(board, state, name)
    for maker, made in (("Deployment", _of_deployment), ("CronJob", _of_cron_job)):
        if is_kind(maker) and (entries := made(state, name)):
            return _owner(board, entries)._replace(name=name, kind=maker)
    children = [job for job in state.child_jobs.get(name, ()) if job.parent and is_kind(job.parent.kind)]
    if children and (parent := children[0].parent):
        return _from_job(board, state, children[0])._replace(name=name, kind=parent.kind)
    return of_workload(board, state, name) if is_kind("Workload") else None


def of_workload(board: Board, state: NamespaceState, name: str) -> Subject | None:
    return _owner(board, [state.entries[name]]) if name in state.entries else None


def _of_deployment(state: NamespaceState, name: str) -> list[Entry]:
    pods = {pod.name for pod in state.pods.values() if pod.deployment == name}
    return [
        entry for entry in state.entries.values() if entry.workload.job_kind == "Pod" and entry.workload.job in pods
    ]


def _of_cron_job(state: NamespaceState, name: str) -> list[Entry]:
    entries = state.entries.values()
    return [each for each in entries if each.job and each.job.parent and each.job.parent[:2] == ("CronJob", name)]


def _from_job(board: Board, state: NamespaceState, job: Job) -> Subject:
    parent = job.parent
    entries = [
        entry
        for entry in state.entries.values()
        # By name, since an owner's owner (a TrainJob above its JobSet) shares the name and cannot be read.
        if (parent and entry.workload.job == parent.name and entry.workload.job_kind != "Job")
        or entry.job is job
        or entry.workload.name == job.prebuilt_workload
    ]
    return _owner(board, entries) if entries else _without_workload(board, state, job)


def _from_pod(board: Board, state: NamespaceState, pod: Pod) -> Subject:
    if subject := of_workload(board, state, pod.workload or pod.group or ""):
        return subject
    if pod.group:
        return _pod_group(board, state, pod.group)
    parent = pod.parent
    if parent and parent.kind.lower() != "pod" and (subject := resolve(board, state, parent.name, parent.kind)):
        return subject
    ended = Finding(Reason.FINISHED, pod.phase or "") if pod.ended else None
    return Subject(pod.namespace, pod.name, "Pod", finding=ended or _unseen(board, state) or Finding(Reason.NOT_QUEUED))


def _unseen(board: Board, state: NamespaceState) -> Finding | None:
    name = state.home.name
    known = board.view.knows(kinds.WORKLOADS, name) and not board.view.skipped_any(kinds.WORKLOADS, name)
    return None if known else Finding(Reason.UNKNOWN, "workloads")


def _pod_group(board: Board, state: NamespaceState, name: str) -> Subject:
    pods = [pod for pod in state.pods.values() if pod.group == name]
    size = max(pod.group_size or 0 for pod in pods)
    if all(pod.ended for pod in pods):
        finding = Finding(Reason.FINISHED)
    else:
        finding = Finding(Reason.NOT_QUEUED, "group" if len(pods) < size else "", counts=(len(pods), size))
    return Subject(state.home.name, name, "PodGroup", finding=_unseen(board, state) or finding)


def _without_workload(board: Board, state: NamespaceState, job: Job) -> Subject:
    if job.ended:
        outcome = "Succeeded" if job.ended.type == "Complete" else "Failed"
        finding = Finding(Reason.FINISHED, outcome, quote=job.ended.message)
    else:
        finding = _unseen(board, state) or _not_queued(board, state, job)
    return Subject(job.namespace, job.name, "Job", finding=finding, job=job)


def _not_queued(board: Board, state: NamespaceState, job: Job) -> Finding:
    view = board.view
    if job.parent and job.parent.kind != "CronJob" and not job.local_queue:
        return Finding(Reason.NOT_QUEUED, "parent", job.parent[:2])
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
