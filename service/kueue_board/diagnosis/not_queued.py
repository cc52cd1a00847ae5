"""Why something that was submitted has no Workload."""

from ..model import kinds
from ..model.core import Job
from ..model.owner_kinds import OWNER_KINDS, OwnerObject
from ..model.selectors import matches
from ..model.view import View
from .findings import Finding, PodCount
from .namespace import NamespaceState, Subject
from .reasons import Reason
from .state import ClusterState

_FRAMEWORKS = {"Job": "batch/job", **{kind.name: f"{kind.group}/{kind.name.lower()}" for kind in OWNER_KINDS}}
"""Each kind's name among Kueue's integrations."""


def unseen(cluster: ClusterState, state: NamespaceState) -> Finding | None:
    name = state.context.name
    known = cluster.view.knows(kinds.WORKLOADS, name) and not cluster.view.skipped_any(kinds.WORKLOADS, name)
    return None if known else Finding(Reason.UNKNOWN, "workloads")


def pod_group(cluster: ClusterState, state: NamespaceState, name: str) -> Subject:
    pods = state.pod_groups[name]
    size = max(pod.group_size or 0 for pod in pods)
    if all(pod.ended for pod in pods):
        failed = any(pod.phase == "Failed" for pod in pods)
        finding = Finding(Reason.FINISHED, "Failed" if failed else "")
    else:
        finding = Finding(Reason.NOT_QUEUED, "group" if len(pods) < size else "", pods=PodCount(len(pods), size))
    since = max(pod.created or 0 for pod in pods) if finding.reason is Reason.NOT_QUEUED else None
    if unknown := unseen(cluster, state):
        finding, since = unknown, None
    return Subject(state.context.name, name, "PodGroup", finding=finding, since=since or None)


def gated_pods(cluster: ClusterState, state: NamespaceState, kind: str | None, name: str | None) -> Subject | None:
    """For an owner whose Pods are queued one by one, or group by group, if some of them have no Workload."""
    pods = state.pods_without_workload.get((kind, name))
    if not pods or unseen(cluster, state):
        return None
    finding = Finding(Reason.NOT_QUEUED, "gated_pods", tuple(pod.name for pod in pods))
    owner = state.owners.get((kind, name))
    return Subject(state.context.name, name, kind, finding=finding, job=owner, since=pods[0].created)


def without_workload(cluster: ClusterState, state: NamespaceState, job: Job | OwnerObject) -> Subject:
    kind = "Job" if isinstance(job, Job) else job.kind
    if isinstance(job, Job) and job.ended:
        outcome = "Succeeded" if job.ended.type == "Complete" else "Failed"
        finding, since = Finding(Reason.FINISHED, outcome, quote=job.ended.message), job.ended.since
    elif isinstance(job, OwnerObject) and job.outcome:
        finding, since = Finding(Reason.FINISHED, job.outcome, quote=job.message), job.since
    elif unknown := unseen(cluster, state):
        finding, since = _in_no_queue(cluster.view, job) or unknown, None
    else:
        finding, since = _not_queued(cluster.view, state, job, kind), job.created
    return Subject(job.namespace, job.name, kind, finding=finding, job=job, since=since)


def _in_no_queue(view: View, job: Job | OwnerObject) -> Finding | None:
    """A file cannot show that a kind has no objects, but the LocalQueue's count can."""
    queue = view.of(kinds.LOCAL_QUEUES, job.namespace).get(job.local_queue or "")
    empty = queue is not None and queue.kueue_pending == 0 and job.suspended
    return Finding(Reason.NOT_QUEUED, "unsaved") if empty and view.unsaved(kinds.WORKLOADS) else None


def _not_queued(view: View, state: NamespaceState, job: Job | OwnerObject, kind: str) -> Finding:
    if job.parent and job.parent.kind != "CronJob" and not job.local_queue:
        return Finding(Reason.NOT_QUEUED, "parent", owner=job.parent)
    if not job.local_queue:
        return Finding(Reason.NOT_QUEUED, "no_label" if job.suspended else "outside")
    if unmanaged := _unmanaged(view, state, kind):
        return unmanaged
    if job.prebuilt_workload:
        return Finding(Reason.NOT_QUEUED, "prebuilt", (job.prebuilt_workload,))
    if job.priority_class and job.priority_class not in view.of(kinds.PRIORITY_CLASSES):
        cause = "priority_class" if view.lacks(kinds.PRIORITY_CLASSES, job.priority_class) else "priority_class_unseen"
        return Finding(Reason.NOT_QUEUED, cause, (job.priority_class,))
    event = state.latest_event(kind, job.name)
    said = event.message if event else None
    if isinstance(job, Job) and job.pod_priority_class and not job.priority_class:
        return Finding(Reason.NOT_QUEUED, "pod_priority_class", (job.pod_priority_class,), said)
    if kind != "Job" and kind not in state.kinds_with_workloads:
        listed = view.config is not None
        return Finding(Reason.NOT_QUEUED, "kind_listed" if listed else "kind", (_FRAMEWORKS[kind],), said)
    return Finding(Reason.NOT_QUEUED, quote=said)


def _unmanaged(view: View, state: NamespaceState, kind: str) -> Finding | None:
    """What Kueue's configuration leaves out."""
    config, context = view.config, state.context
    if config is None:
        return None
    if not any(each == _FRAMEWORKS[kind] or each.startswith(f"{kind}.") for each in config.integrations):
        return Finding(Reason.NOT_QUEUED, "integration", (_FRAMEWORKS[kind],))
    respected = dict(config.feature_gates).get("ManagedJobsNamespaceSelectorAlwaysRespected", True)
    # Before that gate, a queue label overrode the selector; a Workload in the namespace shows that it still does.
    if respected and config.managed_namespaces and context.labels is not None and not state.infos:
        labels = {**context.labels, "kubernetes.io/metadata.name": context.name}
        return None if matches(config.managed_namespaces, labels) else Finding(Reason.NOT_QUEUED, "namespace")
    return None
