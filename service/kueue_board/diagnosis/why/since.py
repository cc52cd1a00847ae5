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
_MOST_COMMON = (Reason.WAITING_FOR_QUOTA, Reason.EXCEEDS_MAX_QUOTA)
_PODS_GONE = (Cause.PODS_ENDED, Cause.PODS_FAILED, Cause.PODS_TERMINATING)


def overdue(finding: Finding, since: int | None, now: int) -> int | None:
    """Return for how many seconds a passing state has lasted, if that is longer than normal."""
    if finding.cause in _KUEUE_IS_NEXT:
        normal_seconds = KUEUE_ACTS_WITHIN
    elif finding.reason in _NORMAL_MINUTES:
        normal_seconds = _NORMAL_MINUTES[finding.reason] * 60
    else:
        return None
    if since is None or now - since <= normal_seconds:
        return None
    return now - since


def reason_since(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> int | None:
    """Return the time since which a Workload's finding has held, or None where the objects do not tell."""
    if info.after_quota:
        return _with_quota_since(cluster, info, finding)
    if not info.submitted:
        return None
    if finding.reason in _MOST_COMMON:  # This spares most rows the comparisons below.
        return _refused_since(info, finding)

    workload = info.workload
    match finding.reason:
        case Reason.DEACTIVATED:
            return _deactivated_since(workload)
        case Reason.GATED:
            return _gated_since(info, finding)
        case Reason.BACKOFF if finding.names:
            return _check_since(workload, finding)
        case Reason.BACKOFF:
            return workload.since("Evicted")
        case Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
            return _earliest(victim.workload.since("Evicted") for victim in victims(cluster, workload))
        case Reason.BLOCKED_BY_HEAD:
            return _latest(info.workload.wait_started, finding.other.wait_started) if finding.other else None
        case Reason.WAITING_FOR_PODS_READY if finding.other:
            return _latest(info.workload.wait_started, finding.other.since("Admitted"))
        case Reason.PENDING_EVALUATION:
            return _untried_since(cluster, info)
        case Reason.CLUSTER_QUEUE_STOPPED | Reason.CLUSTER_QUEUE_INACTIVE:
            return _queue_inactive_since(cluster, info, finding)
    return _refused_since(info, finding)


def victims(cluster: ClusterState, preemptor: Workload) -> list[WorkloadInfo]:
    """Return the Workloads that were preempted for this one and still hold their quota, the earliest first."""
    evicted = cluster.evicted_for.get(preemptor.uid, ())
    return sorted(evicted, key=lambda info: info.workload.since("Evicted") or 0)


def retry_time(workload: Workload) -> int | None:
    """Return when Kueue queues it again, or else the latest time that a check in Retry has asked for."""
    asked_for = [
        check.since + check.retry_after
        for check in workload.checks
        if check.state == "Retry" and check.since and check.retry_after
    ]
    return workload.requeue_at or max(asked_for, default=None)


# Before it has quota


def _refused_since(info: WorkloadInfo, finding: Finding) -> int | None:
    """Return the time of Kueue's refusal, if its message is about this finding.

    The condition's time is that of the first refusal, and stays while the message changes.
    """
    message = info.kueue_message
    if message is None or not info.condition:
        return None
    if finding.quote == message.text or finding.reason in (message.obstacle, message.quota_reason):
        return info.condition.since
    return None


def _deactivated_since(workload: Workload) -> int | None:
    evicted = workload.true_condition("Evicted")
    # Kueue's reasons include Deactivated, DeactivatedDueToAdmissionCheck and the like.
    if evicted and "eactivat" in (evicted.reason or ""):
        return evicted.since
    return None


def _gated_since(info: WorkloadInfo, finding: Finding) -> int | None:
    if finding.cause is Cause.ADMISSION_GATE:
        # Kueue accepts the annotation only at creation.
        return info.workload.created
    if finding.cause is Cause.AWAITS_REPLACEMENT_PODS:
        return info.workload.since("WaitingForReplacementPods")
    if finding.names:
        return _check_since(info.workload, finding)
    if finding.cause is Cause.PREEMPTION_GATE:
        return None
    return _refused_since(info, finding)


def _check_since(workload: Workload, finding: Finding) -> int | None:
    """Return when the first admission check that the finding names last changed."""
    return next((check.since for check in workload.checks if check.name in finding.names), None)


def _queue_inactive_since(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> int | None:
    queue = cluster.queues[info.cluster_queue].queue
    if queue is None:
        return _refused_since(info, finding)
    if queue.active and queue.active.status is False:
        return _latest(info.workload.wait_started, queue.active.since)
    return None


def _untried_since(cluster: ClusterState, info: WorkloadInfo) -> int | None:
    """Return since when Kueue could have admitted it. For one that Kueue has refused, the objects do not tell."""
    if info.kueue_message and info.kueue_message.about_shape:
        return None
    state = cluster.queues[info.cluster_queue]
    times = [info.workload.wait_started, info.workload.since("Requeued")]
    if state.queue and state.queue.active:
        times.append(state.queue.active.since)
    if state.strict:
        # Its turn came when the one in front was admitted.
        times += [other.workload.since("QuotaReserved") for other in state.with_quota]
    return _latest(*times)


# Once it has quota


def _with_quota_since(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> int | None:
    workload = info.workload
    match finding.reason:
        case Reason.FINISHED:
            return workload.since("Finished")
        case Reason.EVICTING | Reason.DEACTIVATED:
            return workload.since("Evicted")
        case Reason.UNSATISFIED_ADMISSION_CHECKS:
            changes = [check.since for check in workload.checks if not finding.names or check.name == finding.names[0]]
            return _latest(workload.since("QuotaReserved"), *changes)
    return _pods_since(cluster, workload, finding)


def _pods_since(cluster: ClusterState, workload: Workload, finding: Finding) -> int | None:
    """Return since when the Pods of an admitted Workload have been as the finding says."""
    admitted = workload.since("Admitted")
    pods = cluster.namespaces[workload.namespace].pods_of(workload)
    live = [pod for pod in pods if not pod.ended and not pod.terminating]
    match finding.reason:
        case Reason.PODS_UNSCHEDULABLE:
            first_refusal = _earliest(pod.unscheduled.since for pod in live if pod.unscheduled)
            return _latest(admitted, first_refusal)
        case Reason.PODS_STARTING:
            named_pod_changed = _earliest(_last_change(pod) for pod in live if pod.name == finding.names[0])
            return _latest(admitted, named_pod_changed)
        case Reason.RUNNING:
            return _latest(admitted, *map(_last_change, live))
        case Reason.ADMITTED if finding.cause in _PODS_GONE:
            return _latest(*(pod.since for pod in pods))
        case Reason.PODS_NOT_CREATED if finding.cause is Cause.POD_SET_WITHOUT_PODS:
            # A launcher is made only once the other Pods are ready.
            return _latest(admitted, *map(_last_change, live))
        case Reason.PODS_NOT_CREATED:
            # Pods that were ready once went missing later than its admission.
            ready = workload.condition("PodsReady")
            return _latest(admitted, ready.since if ready else None)
    return _latest(admitted)


def _last_change(pod: Pod) -> int | None:
    return pod.since or pod.created


def _latest(*times: int | None) -> int | None:
    """Return the latest of the times that are known."""
    return max(filter(None, times), default=None)


def _earliest(times: Iterable[int | None]) -> int | None:
    """Return the earliest of the times that are known."""
    return min(filter(None, times), default=None)
