"""Since when a reason has held, and whether that is longer than such a state normally lasts."""

from collections.abc import Iterable

from ...model.core import Pod
from ...model.workload import Workload
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Cause, Finding, Reason

_NORMAL_MINUTES = {
    Reason.NOT_QUEUED: 2,
    Reason.GATED: 15,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS: 10,
    Reason.WAITING_FOR_PODS_READY: 15,
    Reason.PENDING_EVALUATION: 2,
    Reason.UNSATISFIED_ADMISSION_CHECKS: 15,
    Reason.PODS_NOT_CREATED: 2,
    Reason.PODS_UNSCHEDULABLE: 10,
    Reason.PODS_STARTING: 10,
    Reason.EVICTING: 10,
}
KUEUE_ACTS_WITHIN = 120
"""In seconds, for a step that waits for nothing but Kueue."""
_KUEUE_IS_NEXT = (Cause.CHECKS_PASSED, Cause.PODS_ENDED)
_COMMON = (Reason.WAITING_FOR_QUOTA, Reason.EXCEEDS_MAX_QUOTA)
_OF_THE_QUEUE = (Reason.CLUSTER_QUEUE_STOPPED, Reason.CLUSTER_QUEUE_INACTIVE)


def overdue(finding: Finding, since: int | None, now: int) -> int | None:
    """How long a passing state has lasted, if that is longer than normal."""
    kueue_is_next = finding.cause in _KUEUE_IS_NEXT
    normal = KUEUE_ACTS_WITHIN if kueue_is_next else _NORMAL_MINUTES.get(finding.reason, 0) * 60
    return now - since if normal and since is not None and now - since > normal else None


def reason_since(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> int | None:
    if info.after_quota:
        return _with_quota(cluster, info, finding)
    if not info.submitted:
        return None
    if finding.reason in _COMMON:  # It spares most rows a dozen comparisons.
        return _refused_since(info, finding)
    workload, reason, waiting = info.workload, finding.reason, info.wait_started
    match reason:
        case Reason.DEACTIVATED:
            evicted = workload.true_condition("Evicted")
            return evicted.since if evicted and "eactivat" in (evicted.reason or "") else None
        case Reason.GATED if finding.cause is Cause.ADMISSION_GATE:
            # Kueue accepts the annotation only at creation.
            return workload.created
        case Reason.GATED if finding.cause is Cause.AWAITS_REPLACEMENT_PODS:
            return workload.since("WaitingForReplacementPods")
        case Reason.BACKOFF | Reason.GATED if finding.names:
            return next((check.since for check in workload.checks if check.name in finding.names), None)
        case Reason.BACKOFF:
            return workload.since("Evicted")
        case Reason.GATED if finding.cause is Cause.PREEMPTION_GATE:
            return None
        case Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
            return _earliest(each.workload.since("Evicted") for each in victims(cluster, workload))
        case Reason.BLOCKED_BY_HEAD:
            return _latest(waiting, finding.other.wait_started) if finding.other else None
        case Reason.WAITING_FOR_PODS_READY if finding.other:
            return _latest(waiting, finding.other.since("Admitted"))
        case Reason.PENDING_EVALUATION:
            return _untried_since(cluster, info)
        case _ if reason in _OF_THE_QUEUE and (queue := cluster.queues[info.cluster_queue].queue):
            return _latest(waiting, queue.active.since) if queue.active and queue.active.status is False else None
    return _refused_since(info, finding)


def _refused_since(info: WorkloadInfo, finding: Finding) -> int | None:
    said, reason = info.kueue_message, finding.reason
    # The condition's time is that of Kueue's first refusal, and stays while its message changes.
    agrees = said is not None and (finding.quote == said.text or reason in (said.obstacle, said.quota_reason))
    return info.condition.since if agrees and info.condition else None


def _latest(*times: int | None) -> int | None:
    return max(filter(None, times), default=None)


def _earliest(times: Iterable[int | None]) -> int | None:
    return min(filter(None, times), default=None)


def _untried_since(cluster: ClusterState, info: WorkloadInfo) -> int | None:
    """Of one that Kueue has refused, the objects do not tell since when it fits."""
    queue = cluster.queues[info.cluster_queue]
    if info.kueue_message and info.kueue_message.about_shape:
        return None
    # In a StrictFIFO queue its turn came when the one in front was admitted.
    in_front = (each.workload.since("QuotaReserved") for each in queue.with_quota if queue.strict)
    opened = queue.queue and queue.queue.active and queue.queue.active.since
    return _latest(info.wait_started, info.workload.since("Requeued"), opened, *in_front)


def _with_quota(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> int | None:
    workload = info.workload
    match finding.reason:
        case Reason.FINISHED:
            return workload.since("Finished")
        case Reason.EVICTING | Reason.DEACTIVATED:
            return workload.since("Evicted")
        case Reason.UNSATISFIED_ADMISSION_CHECKS:
            changes = (check.since for check in workload.checks if finding.names[:1] in ((), (check.name,)))
            return _latest(workload.since("QuotaReserved"), *changes)
    admitted, pods = workload.since("Admitted"), cluster.namespaces[workload.namespace].pods_of(workload)
    live = [pod for pod in pods if not pod.ended and not pod.terminating]
    match finding.reason:
        case Reason.PODS_UNSCHEDULABLE:
            return _latest(admitted, _earliest(pod.unscheduled.since for pod in live if pod.unscheduled))
        case Reason.PODS_STARTING:
            return _latest(admitted, _earliest(_changed(pod) for pod in live if pod.name == finding.names[0]))
        case Reason.RUNNING:
            return _latest(admitted, *map(_changed, live))
        case Reason.ADMITTED if finding.cause in (Cause.PODS_ENDED, Cause.PODS_FAILED, Cause.PODS_TERMINATING):
            return _latest(*(pod.since for pod in pods))
    # Pods that were ready once went missing later than its admission.
    ready = workload.condition("PodsReady")
    return _latest(admitted, ready.since if ready and finding.reason is Reason.PODS_NOT_CREATED else None)


def _changed(pod: Pod) -> int | None:
    return pod.since or pod.created


def victims(cluster: ClusterState, preemptor: Workload) -> list[WorkloadInfo]:
    """Those that were preempted for it and still hold their quota, the earliest first."""
    found = cluster.evicted_for.get(preemptor.uid, ())
    return sorted(found, key=lambda info: info.workload.since("Evicted") or 0)


def retry_time(workload: Workload) -> int | None:
    """When Kueue queues it again, or else the latest time that a check in Retry has asked for."""
    asked = (
        check.since + check.retry_after
        for check in workload.checks
        if check.state == "Retry" and check.since and check.retry_after
    )
    return workload.requeue_at or max(asked, default=None)
