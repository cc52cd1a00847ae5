"""The wording of each reason."""

from collections.abc import Callable

from ..diagnosis.reasons.codes import Finding, Reason
from . import queueing, quota, running, submission, topology
from .causes import with_cause
from .explanation import ScopedExplanation, Words
from .lasting import with_time
from .nodes import hidden_nodes, no_node
from .options import offers
from .preemption import preempted

_WORDING: dict[Reason, Callable[[ScopedExplanation, Finding], Words]] = {
    Reason.NOT_FOUND: submission.not_found,
    Reason.NOT_QUEUED: submission.not_queued,
    Reason.UNKNOWN: submission.unknown,
    Reason.DEACTIVATED: queueing.deactivated,
    Reason.LOCAL_QUEUE_MISSING: queueing.local_queue_missing,
    Reason.LOCAL_QUEUE_STOPPED: queueing.local_queue_stopped,
    Reason.CLUSTER_QUEUE_MISSING: queueing.cluster_queue_missing,
    Reason.CLUSTER_QUEUE_STOPPED: queueing.cluster_queue_stopped,
    Reason.CLUSTER_QUEUE_INACTIVE: queueing.cluster_queue_inactive,
    Reason.GATED: queueing.gated,
    Reason.BACKOFF: queueing.backoff,
    Reason.NAMESPACE_NOT_ALLOWED: queueing.namespace_not_allowed,
    Reason.INVALID_REQUEST: queueing.invalid_request,
    Reason.RESOURCE_NOT_COVERED: quota.resource_not_covered,
    Reason.NO_MATCHING_FLAVOR: quota.no_matching_flavor,
    Reason.EXCEEDS_MAX_QUOTA: quota.exceeds_max_quota,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS: quota.waiting_for_preempted,
    Reason.WAITING_FOR_PODS_READY: quota.waiting_for_pods_ready,
    Reason.BLOCKED_BY_HEAD: quota.blocked_by_head,
    Reason.WAITING_FOR_QUOTA: quota.waiting_for_quota,
    Reason.TOPOLOGY_PLACEMENT_FAILED: topology.topology_placement_failed,
    Reason.PENDING_EVALUATION: quota.pending_evaluation,
    Reason.UNSATISFIED_ADMISSION_CHECKS: running.unsatisfied_checks,
    Reason.PODS_NOT_CREATED: running.pods_not_created,
    Reason.PODS_UNSCHEDULABLE: running.pods_unschedulable,
    Reason.PODS_STARTING: running.pods_starting,
    Reason.RUNNING: running.running,
    Reason.EVICTING: running.evicting,
    Reason.ADMITTED: running.admitted,
    Reason.FINISHED: running.finished,
}


def words_for(job: ScopedExplanation, finding: Finding | None = None) -> Words:
    """For the case's reason, or for another of its findings."""
    finding = finding or job.findings[0]
    if id(finding) not in job.worded:
        words = with_cause(job, finding, _WORDING[finding.reason](job, finding))
        job.worded[id(finding)] = with_time(job, finding, words)
    return job.worded[id(finding)]


def summary_of(job: ScopedExplanation) -> str:
    warning = no_node(job) if job.outcome in ("starts", "preempts") or job.reason is Reason.WAITING_FOR_QUOTA else ""
    return words_for(job).summary + warning + hidden_nodes(job) + preempted(job)


def action_of(job: ScopedExplanation) -> str:
    return words_for(job).action + offers(job)
