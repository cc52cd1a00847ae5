"""The Job step: why a name leads to nothing, and why something that was submitted has no Workload."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ...model import kinds
from ...model.core import Event, Job, Pod, queued_parent
from ...model.owner_kinds import OwnerObject
from ...model.view import View
from .codes import Cause, Finding, PodCount
from .evidence import NamespaceContext
from .managed import FRAMEWORKS, leaves_out_namespace, manages_kind
from .pods import lacks_queue_label
from .submission import pod_priority


class JobEvidence(NamedTuple):
    """A Job, or another owner, that has no Workload, and what else its namespace shows."""

    job: Job | OwnerObject
    kind: str
    context: NamespaceContext
    warning: Event | None
    """The newest Warning about it."""
    kinds_with_workloads: Collection[str | None]
    """The kinds for which Kueue has made a Workload in this namespace."""


class DatedFinding(NamedTuple):
    finding: Finding
    since: int | None = None


def name_not_found(
    view: View,
    namespaces: Iterable[str],
    known_names: Iterable[str],
    unfinished: Iterable[str],
    elsewhere: Iterable[str],
) -> Finding:
    """Return the finding for a name that none of these namespaces has, and that the ones `elsewhere` do."""
    jobs_known = all(view.knows_optional(kinds.JOBS, namespace) for namespace in namespaces)
    cause = Cause.NAME_NOT_FOUND if jobs_known else Cause.NAME_NOT_FOUND_WITHOUT_JOBS
    return Finding(cause, tuple(known_names), elsewhere=tuple(elsewhere), unfinished=tuple(unfinished))


def finished_and_deleted(reason: str | None, message: str | None) -> Finding:
    return Finding(Cause.FINISHED_AND_DELETED, quote=message, stated=reason or "")


def deleted_unfinished(was_seen: bool) -> Finding:
    """Return the finding for a Job that is gone and was not seen to finish. Unless it `was_seen` to go, it may have."""
    return Finding(Cause.DELETED_UNFINISHED if was_seen else Cause.DELETED_UNWATCHED)


def name_in_several(namespaces: Iterable[str]) -> Finding:
    return Finding(Cause.NAME_IN_SEVERAL_NAMESPACES, tuple(namespaces))


def workloads_unreadable(view: View, namespace: str) -> Finding | None:
    """Return a finding if the namespace may have Workloads that cannot be seen. Then a missing one proves nothing."""
    if view.knows(kinds.WORKLOADS, namespace) and not view.skipped_any(kinds.WORKLOADS, namespace):
        return None
    return Finding(Cause.WORKLOADS_UNREADABLE)


def job_without_workload(view: View, evidence: JobEvidence) -> DatedFinding:
    """Return why a Job, or another owner, has no Workload."""
    job = evidence.job
    if isinstance(job, Job) and job.ended:
        outcome = "Succeeded" if job.ended.type == "Complete" else "Failed"
        return DatedFinding(Finding(Cause.FINISHED, quote=job.ended.message, stated=outcome), job.ended.since)
    if isinstance(job, OwnerObject) and job.outcome:
        return DatedFinding(Finding(Cause.FINISHED, quote=job.message, stated=job.outcome), job.since)
    unreadable = workloads_unreadable(view, evidence.context.name)
    if unreadable:
        return DatedFinding(_not_in_files(view, job) or unreadable)
    return DatedFinding(_not_queued(view, evidence), job.created)


def _not_in_files(view: View, job: Job | OwnerObject) -> Finding | None:
    """Files cannot show that there are no Workloads, but a LocalQueue that counts none can."""
    queue = view.of(kinds.LOCAL_QUEUES, job.namespace).get(job.local_queue or "")
    if queue is not None and queue.kueue_pending == 0 and job.suspended and view.unsaved(kinds.WORKLOADS):
        return Finding(Cause.WORKLOAD_NOT_IN_FILES)
    return None


def _not_queued(view: View, evidence: JobEvidence) -> Finding:
    """Return the first thing that keeps Kueue from making the Workload, from the surest to the vaguest."""
    job = evidence.job
    if not job.local_queue:
        if queued_parent(job.parent):
            return Finding(Cause.PARENT_NOT_QUEUED, owner=job.parent)
        return Finding(Cause.NO_QUEUE_LABEL if job.suspended else Cause.RUNS_OUTSIDE_KUEUE)

    unmanaged = _unmanaged(view, evidence)
    if unmanaged:
        return unmanaged
    if job.prebuilt_workload:
        return Finding(Cause.PREBUILT_WORKLOAD_MISSING, (job.prebuilt_workload,))
    if job.priority_class and job.priority_class not in view.of(kinds.PRIORITY_CLASSES):
        if view.lacks(kinds.PRIORITY_CLASSES, job.priority_class):
            return Finding(Cause.PRIORITY_CLASS_MISSING, (job.priority_class,))
        return Finding(Cause.PRIORITY_CLASS_MAY_BE_MISSING, (job.priority_class,))

    warning = evidence.warning.message if evidence.warning else None
    pod_class = job.pod_priority_class if isinstance(job, Job) and not job.priority_class else None
    if pod_class and pod_priority(view, pod_class) is None:
        if view.lacks(kinds.POD_PRIORITY_CLASSES, pod_class):
            return Finding(Cause.POD_PRIORITY_CLASS_MISSING, (pod_class,))
        return Finding(Cause.POD_PRIORITY_CLASS_MAY_BE_MISSING, (pod_class,), warning)
    if evidence.kind != "Job" and evidence.kind not in evidence.kinds_with_workloads:
        cause = Cause.INTEGRATION_MAY_BE_DISABLED if view.config is None else Cause.INTEGRATION_NOT_RUNNING
        return Finding(cause, (FRAMEWORKS[evidence.kind],), warning)
    return Finding(Cause.NO_WORKLOAD_YET, quote=warning)


def _unmanaged(view: View, evidence: JobEvidence) -> Finding | None:
    """Return a finding if Kueue's configuration leaves out the kind or the namespace."""
    config = view.config
    if config is None:
        return None
    if not manages_kind(config, evidence.kind):
        return Finding(Cause.INTEGRATION_DISABLED, (FRAMEWORKS[evidence.kind],))

    # Before this gate, a queue label overrode the selector. A Workload in the namespace shows that it still does.
    selector_decides = dict(config.feature_gates).get("ManagedJobsNamespaceSelectorAlwaysRespected", True)
    if selector_decides and not evidence.kinds_with_workloads and leaves_out_namespace(config, evidence.context):
        return Finding(Cause.NAMESPACE_NOT_MANAGED)
    return None


def pod_group_without_workload(view: View, pods: Sequence[Pod]) -> DatedFinding:
    """Return why a group of Pods has no Workload. Kueue makes one only when all of them exist."""
    unreadable = workloads_unreadable(view, pods[0].namespace)
    if unreadable:
        return DatedFinding(unreadable)
    if all(pod.ended for pod in pods):
        failed = any(pod.phase == "Failed" for pod in pods)
        return DatedFinding(Finding(Cause.FINISHED, stated="Failed" if failed else ""))
    size = max(pod.group_size or 0 for pod in pods)
    cause = Cause.POD_GROUP_INCOMPLETE if len(pods) < size else Cause.NO_WORKLOAD_YET
    last_created = max(pod.created or 0 for pod in pods)
    return DatedFinding(Finding(cause, pods=PodCount(len(pods), size)), last_created or None)


def gated_pods_without_workload(view: View, pods: Sequence[Pod]) -> DatedFinding | None:
    """Return a finding for Pods, oldest first, that wait behind Kueue's gate with no Workload to release them."""
    if not pods or workloads_unreadable(view, pods[0].namespace):
        return None
    names = tuple(pod.name for pod in pods)
    unlabelled = tuple(pod.name for pod in pods if lacks_queue_label(pod))
    if unlabelled:
        return DatedFinding(Finding(Cause.GATED_PODS_LACK_QUEUE_LABEL, unlabelled), pods[0].created)
    return DatedFinding(Finding(Cause.GATED_PODS_WITHOUT_WORKLOAD, names), pods[0].created)


def pod_without_workload(view: View, pod: Pod) -> Finding:
    if pod.ended:
        return Finding(Cause.FINISHED, stated=pod.phase or "")
    return workloads_unreadable(view, pod.namespace) or Finding(Cause.NO_WORKLOAD_YET)


def no_local_queue_to_try(context: NamespaceContext | None) -> Finding:
    """Return the finding of a dry run in a namespace where no LocalQueue is seen."""
    if context and not context.all_local_queues_known:
        return Finding(Cause.LOCAL_QUEUES_UNREADABLE)
    return Finding(Cause.NO_LOCAL_QUEUE_TO_TRY)
