"""All the rules for a Workload without quota, put together.

They come in two parts, since the cache keeps the first while usage changes: `fixed_findings` hold however much quota
is free, and `quota.at_present_usage` adds the scheduler's. `ranked` joins the two.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from ...model.requests import Demand
from ...model.workload import Workload
from . import cluster_queue, quota
from .codes import Cause, Finding, Reason
from .evidence import NamespaceContext, QueueEvidence
from .message import KueueMessage
from .workload import invalid_request

_NOTHING_IN_THE_WAY = Finding(Cause.PENDING_EVALUATION)


class PendingEvidence(NamedTuple):
    """What is known of one pending Workload."""

    workload: Workload
    context: NamespaceContext
    obstacles: tuple[Finding, ...]
    """What keeps it out of the line."""
    demand: Demand | None
    message: KueueMessage | None
    behind_head: bool


def fixed_findings(pending: PendingEvidence, queue: QueueEvidence) -> list[Finding]:
    """Return what stands in a Workload's way before its request is compared with the quota."""
    findings = list(pending.obstacles)
    if pending.demand is None:
        findings.append(Finding(Cause.WORKLOADS_UNREADABLE))
    findings += queue.faults
    findings += _access_to_queue(pending, queue)

    invalid = invalid_request(pending.demand, pending.context, pending.message)
    if invalid and not (invalid.from_message and _has_reason(findings, Reason.INVALID_REQUEST)):
        findings.append(invalid)
    from_message = _only_kueue_knows(pending, queue)
    if from_message:
        findings.append(from_message)
    return findings


def _access_to_queue(pending: PendingEvidence, queue: QueueEvidence) -> list[Finding]:
    """Return findings unless the ClusterQueue is known to exist and to admit the Workload's namespace."""
    if queue.spec:
        refusal = cluster_queue.namespace_finding(queue.spec, pending.context, pending.message)
        return [refusal] if refusal else []
    if queue.name and queue.setup.queues_known:
        return [Finding(Cause.CLUSTER_QUEUE_MISSING)]
    if _has_reason(pending.obstacles, Reason.LOCAL_QUEUE_MISSING):
        return []
    local_queue = pending.context.local_queues.get(pending.workload.local_queue or "")
    return cluster_queue.without_cluster_queue(pending.context, local_queue, pending.message)


def _only_kueue_knows(pending: PendingEvidence, queue: QueueEvidence) -> Finding | None:
    """Return what only Kueue's message can tell, as far as the other Workloads do not contradict it."""
    message = pending.message
    if message is None:
        return None
    if message.obstacle is Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
        return quota.waiting_for_victims(pending.workload, message, queue.preemptors, pending.behind_head)
    if message.obstacle is Reason.WAITING_FOR_PODS_READY:
        return queue.pods_ready_wait
    if not message.understood:
        return Finding(Cause.MESSAGE_NOT_UNDERSTOOD, quote=message.text, from_message=True)
    return None


def _has_reason(findings: Sequence[Finding], reason: Reason) -> bool:
    return any(finding.reason is reason for finding in findings)


def ranked(fixed: tuple[Finding, ...], by_scheduler: tuple[Finding, ...], queue: QueueEvidence) -> tuple[Finding, ...]:
    """Return all of a Workload's findings in order of rank. There is always one, and the first gives the reason."""
    findings = by_scheduler + fixed
    if len(findings) == 1 and findings[0].cause is Cause.WAITING_FOR_PREEMPTED_WORKLOADS and findings[0].from_message:
        findings = ()  # It fits by now, so its victims have gone.
    if not findings:
        return (queue.pods_ready_wait or _NOTHING_IN_THE_WAY,)
    return tuple(sorted(findings, key=attrgetter("rank")))
