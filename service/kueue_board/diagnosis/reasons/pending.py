"""All the rules for a Workload without quota, put together.

They come in two parts, since the cache keeps the first while usage changes: `fixed_findings` hold however much quota
is free, and `quota.at_present_usage` adds the scheduler's. `all_findings` joins the two.
"""

from collections.abc import Sequence
from operator import attrgetter

from . import cluster_queue, quota
from .codes import Cause, Finding, Reason
from .evidence import PendingEvidence, QueueEvidence
from .unread import unread_title
from .workload import invalid_request

_NOTHING_IN_THE_WAY = Finding(Cause.PENDING_EVALUATION)


def fixed_findings(pending: PendingEvidence, queue: QueueEvidence) -> list[Finding]:
    """Return what stands in a Workload's way before its request is compared with the quota."""
    findings = list(pending.obstacles)
    if pending.demand is None:
        findings.append(Finding(Cause.WORKLOADS_UNREADABLE))
    findings += queue.faults
    findings += cluster_queue.access_findings(pending, queue)

    invalid = invalid_request(pending.demand, pending.context, pending.message)
    if invalid and not (invalid.from_message and _has_reason(findings, Reason.INVALID_REQUEST)):
        findings.append(invalid)
    from_message = _only_kueue_knows(pending, queue)
    if from_message:
        findings.append(from_message)
    return findings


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


def all_findings(
    fixed: tuple[Finding, ...], by_scheduler: tuple[Finding, ...], queue: QueueEvidence
) -> tuple[Finding, ...]:
    """Join the two parts, and return the findings in order of rank. The first gives the reason.

    Where nothing stands in its way, that is a finding too: Kueue has yet to get to it.
    """
    findings = by_scheduler + fixed
    if len(findings) == 1 and findings[0].cause is Cause.WAITING_FOR_PREEMPTED_WORKLOADS and findings[0].from_message:
        findings = ()  # It fits by now, so its victims have gone.
    if not findings:
        findings = (queue.pods_ready_wait or _NOTHING_IN_THE_WAY,)
    ranked = sorted(findings, key=attrgetter("rank"))
    unread = unread_title(ranked, queue)
    if unread:
        ranked[0] = ranked[0]._replace(unread=unread)
    return tuple(ranked)
