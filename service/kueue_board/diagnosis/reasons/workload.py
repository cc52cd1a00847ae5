"""The Workload and LocalQueue steps: what a Workload's own status says, and what keeps it out of its queue's line."""

from collections.abc import Iterator

from ...model import kinds
from ...model.requests import Demand
from ...model.workload import Workload
from .checks import checks_finding
from .codes import Cause, Finding, Reason
from .evidence import NamespaceContext
from .message import KueueMessage, unmapped_device_classes

_BACKOFF_CAUSES: dict[str | None, Cause] = {
    "PodsReadyTimeout": Cause.BACKOFF_AFTER_PODS_READY_TIMEOUT,
    "AdmissionCheck": Cause.BACKOFF_AFTER_CHECK,
}
"""By the reason of a Requeued condition that is False."""


def finding_from_status(workload: Workload) -> Finding | None:
    """Return the finding of a Workload that has finished, is being evicted or awaits its checks, and else None."""
    finished = workload.true_condition("Finished")
    if finished:
        return Finding(Cause.FINISHED, quote=finished.message, stated=finished.reason or "")
    evicted = workload.true_condition("Evicted")
    if evicted:
        return Finding(Cause.EVICTING, quote=evicted.message, stated=evicted.reason or "")
    if workload.status == "admitted":
        return None if workload.active else Finding(Cause.EVICTING, stated="Deactivated")
    return checks_finding(workload) if workload.active else Finding(Cause.DEACTIVATED)


def obstacles(
    workload: Workload, context: NamespaceContext, message: KueueMessage | None, listed: bool
) -> Iterator[Finding]:
    """Yield all that keeps Kueue from trying the Workload. It is `listed` if the visibility API has it in a queue."""
    if not workload.active:
        yield _deactivated(workload)
    yield from _local_queue_faults(workload, context, message, listed)
    yield from _gates(workload, message)
    if message and message.about_devices:
        yield _refused_device_claims(message.text)
    else:
        yield from _backoff(workload)
    if workload.has_variants:
        yield Finding(Cause.QUEUES_AS_VARIANTS)


def _deactivated(workload: Workload) -> Finding:
    """Quote Kueue where it was Kueue, and not a person, that set `spec.active` to false."""
    evicted = workload.true_condition("Evicted")
    if evicted and (evicted.reason or "").startswith("DeactivatedDueTo"):
        return Finding(Cause.DEACTIVATED, quote=evicted.message)
    return Finding(Cause.DEACTIVATED)


def _local_queue_faults(
    workload: Workload, context: NamespaceContext, message: KueueMessage | None, listed: bool
) -> Iterator[Finding]:
    local_queue = context.local_queues.get(workload.local_queue or "")
    if local_queue:
        if local_queue.stop_policy:
            yield Finding(Cause.LOCAL_QUEUE_STOPPED, stated=local_queue.stop_policy)
    elif context.all_local_queues_known or not workload.local_queue:
        yield Finding(Cause.LOCAL_QUEUE_MISSING)
    elif message and message.obstacle in (Reason.LOCAL_QUEUE_MISSING, Reason.LOCAL_QUEUE_STOPPED) and not listed:
        # LocalQueues cannot be read. Had the Workload been listed in one, that would show the message to be old.
        yield message.as_finding(message.obstacle, kinds.LOCAL_QUEUES)


def _gates(workload: Workload, message: KueueMessage | None) -> Iterator[Finding]:
    if workload.gated_by:
        yield Finding(Cause.ADMISSION_GATE, (workload.gated_by,))
    elif message and message.obstacle is Reason.GATED:
        if message.text.startswith("Admission is gated"):
            pass  # The message has outlived the gate's annotation.
        elif "requires preemption" in message.text:
            yield Finding(Cause.PREEMPTION_GATE, quote=message.text)
        else:
            yield Finding(Cause.ON_HOLD, quote=message.text)
    replacing = workload.true_condition("WaitingForReplacementPods")
    if replacing:
        yield Finding(Cause.AWAITS_REPLACEMENT_PODS, quote=replacing.message)


def _refused_device_claims(text: str) -> Finding:
    """Read Kueue's refusal to count device claims. It tries again only after what it calls an internal error."""
    device_classes = unmapped_device_classes(text)
    if device_classes:
        return Finding(Cause.DEVICE_CLASS_NOT_MAPPED, device_classes, text)
    if "Internal error" in text:
        return Finding(Cause.DEVICE_CLAIMS_UNRESOLVED, quote=text)
    return Finding(Cause.DEVICE_CLAIMS_REFUSED, quote=text)


def _backoff(workload: Workload) -> Iterator[Finding]:
    """Yield the one thing, if any, that has sent the Workload back and keeps it from being queued again."""
    for check in workload.checks:
        if check.state == "Retry":
            yield Finding(Cause.BACKOFF_AFTER_CHECK, (check.name,), check.message)
            return
        if check.state == "Rejected":
            yield Finding(Cause.REJECTED_BY_CHECK, (check.name,), check.message)
            return

    requeued = workload.condition("Requeued")
    if requeued and requeued.status is False:
        otherwise = Cause.BACKOFF if workload.requeue_at else Cause.NOT_REQUEUED
        yield Finding(_BACKOFF_CAUSES.get(requeued.reason, otherwise), quote=requeued.message)
    elif workload.requeue_at:
        last_requeued = requeued.since if requeued else None
        if workload.requeue_at > (last_requeued or 0):
            yield Finding(Cause.BACKOFF)


def invalid_request(demand: Demand | None, context: NamespaceContext, message: KueueMessage | None) -> Finding | None:
    """Return a finding if a request is above its own limit, or outside a LimitRange's bounds."""
    if demand and demand.violation:
        return Finding(Cause.REQUEST_OUT_OF_BOUNDS)
    # With the LimitRanges in sight and none of them broken, the one that Kueue complained of has changed.
    if message and message.obstacle is Reason.INVALID_REQUEST and not message.outdated and context.limits is None:
        return message.as_finding(Reason.INVALID_REQUEST, kinds.LIMIT_RANGES)
    return None
