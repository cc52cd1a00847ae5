"""The ClusterQueue step: whether the queue admits anything, this namespace, and this Workload before the others."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ...model import kinds
from ...model.kinds import Kind
from ...model.queues import AdmissionCheck, ClusterQueue
from ...model.selectors import matches
from ...model.workload import Workload
from .codes import Cause, Finding, Reason
from .evidence import NAME_LABEL, LocalQueueSettings, NamespaceContext, PendingEvidence, QueueEvidence, Setup
from .message import KueueMessage

_ABOUT_THE_QUEUE = (Reason.CLUSTER_QUEUE_MISSING, Reason.CLUSTER_QUEUE_STOPPED, Reason.CLUSTER_QUEUE_INACTIVE)
_ABOUT_THE_WORKLOAD = (Reason.NAMESPACE_NOT_ALLOWED, Reason.TOPOLOGY_PLACEMENT_FAILED)
_LOCAL_QUEUE_CONDITIONS: dict[str | None, Cause] = {
    "ClusterQueueDoesNotExist": Cause.CLUSTER_QUEUE_MISSING,
    "ClusterQueueIsInactive": Cause.CLUSTER_QUEUE_INACTIVE,
}
_USAGE_ORDER_UNKNOWN = Finding(Cause.USAGE_ORDER_UNKNOWN)


def queue_faults(queue: ClusterQueue, setup: Setup, cyclic: bool) -> tuple[Finding, ...]:
    """Return why a ClusterQueue admits nothing. It is `cyclic` if the parents of its Cohort form a cycle."""
    faults = []
    if queue.stop_policy:
        faults.append(Finding(Cause.CLUSTER_QUEUE_STOPPED, stated=queue.stop_policy))
    references = list(_checked_references(queue, setup))
    faults += [reference for reference in references if reference.names]
    if cyclic:
        faults.append(Finding(Cause.COHORT_CYCLE, (queue.cohort or "",), stated="CohortCycle"))

    # A fault that was looked for above, and not found, has been mended since Kueue wrote its condition.
    looked_for = ["Stopped", *(reference.stated for reference in references)]
    if cyclic:
        looked_for.append("CohortCycleDetected")
    condition = queue.active
    if condition and condition.status is False and condition.reason not in looked_for:
        faults.append(Finding(Cause.CLUSTER_QUEUE_INACTIVE, quote=condition.message or condition.reason))
    return tuple(faults)


def _checked_references(queue: ClusterQueue, setup: Setup) -> Iterator[Finding]:
    """Yield a finding for each kind of broken reference that can be checked. It has no names if none is broken."""
    if setup.flavors is not None:
        missing = tuple(name for name in queue.flavors if name not in setup.flavors)
        yield Finding(Cause.FLAVOR_NOT_FOUND, missing, stated="FlavorNotFound")

    if setup.flavors is not None and setup.topologies is not None:
        topologies = dict.fromkeys(setup.flavors[name].topology for name in queue.flavors if name in setup.flavors)
        missing = tuple(name for name in topologies if name and name not in setup.topologies)
        yield Finding(Cause.TOPOLOGY_NOT_FOUND, missing, stated="TopologyNotFound")

    if setup.checks is not None:
        missing = tuple(name for name in queue.checks if name not in setup.checks)
        yield Finding(Cause.ADMISSION_CHECK_NOT_FOUND, missing, stated="AdmissionCheckNotFound")
        checks = [setup.checks[name] for name in queue.checks if name in setup.checks]
        inactive = tuple(check.name for check in checks if _is_inactive(check, queue))
        yield Finding(Cause.ADMISSION_CHECK_INACTIVE, inactive, stated="AdmissionCheckInactive")


def _is_inactive(check: AdmissionCheck, queue: ClusterQueue) -> bool:
    if check.active:
        return not check.active.status
    # Kueue takes a check without a status for inactive. So would we a mere manifest, hence the queue's word for it.
    return queue.active is not None and not queue.active.status


def selects_by_labels(queue: ClusterQueue) -> bool:
    """Return whether the queue's namespaceSelector needs more of a namespace than its name."""
    return any(requirement.key != NAME_LABEL for requirement in queue.namespace_selector or ())


def admits_namespace(
    queue: ClusterQueue, context: NamespaceContext, message: KueueMessage | None = None
) -> bool | None:
    """Return whether the queue's namespaceSelector matches, or None if that depends on labels that cannot be read."""
    selector = queue.namespace_selector
    if selector is None:
        return False
    if not selector:
        return True
    if context.labels is not None or not selects_by_labels(queue):
        return matches(selector, {**(context.labels or {}), NAME_LABEL: context.name})
    if message and message.obstacle is Reason.NAMESPACE_NOT_ALLOWED:
        return False
    if message and message.about_shape:
        return True  # Kueue looks at the namespace before it looks at flavors.
    return None


def namespace_finding(queue: ClusterQueue, context: NamespaceContext, message: KueueMessage | None) -> Finding | None:
    """Return a finding unless the queue is known to admit the namespace."""
    admitted = admits_namespace(queue, context, message)
    if admitted:
        return None
    if admitted is None:
        return Finding(Cause.NAMESPACES_UNREADABLE)
    if queue.namespace_selector is None:
        return Finding(Cause.NO_NAMESPACE_SELECTOR)
    requirements = tuple(str(requirement) for requirement in queue.namespace_selector)
    only_kueue_says_so = admits_namespace(queue, context) is None
    stands_in_for = kinds.NAMESPACES.title if only_kueue_says_so else None
    return Finding(Cause.NAMESPACE_NOT_SELECTED, requirements, stands_in_for=stands_in_for)


def access_findings(pending: PendingEvidence, queue: QueueEvidence) -> list[Finding]:
    """Return findings unless the ClusterQueue is known to exist and to admit the Workload's namespace."""
    if queue.spec:
        refusal = namespace_finding(queue.spec, pending.context, pending.message)
        return [refusal] if refusal else []
    if queue.name and queue.setup.queues_known:
        return [Finding(Cause.CLUSTER_QUEUE_MISSING)]
    if any(obstacle.reason is Reason.LOCAL_QUEUE_MISSING for obstacle in pending.obstacles):
        return []
    local_queue = pending.context.local_queues.get(pending.workload.local_queue or "")
    return without_cluster_queue(pending.context, local_queue, pending.message)


def without_cluster_queue(
    context: NamespaceContext, local_queue: LocalQueueSettings | None, message: KueueMessage | None
) -> list[Finding]:
    """Return what the LocalQueue's condition and Kueue's message tell, where the ClusterQueue cannot be read."""
    inactive = local_queue.inactive if local_queue else None
    if inactive and inactive.reason in _LOCAL_QUEUE_CONDITIONS:
        return [Finding(_LOCAL_QUEUE_CONDITIONS[inactive.reason], quote=inactive.message, from_message=True)]

    cluster_queue_is_named = local_queue or context.all_local_queues_known
    unread: Kind[Any] = kinds.CLUSTER_QUEUES if cluster_queue_is_named else kinds.LOCAL_QUEUES
    findings = []
    if message:
        # A LocalQueue that is in order shows that any message against the ClusterQueue is old.
        believed = _ABOUT_THE_WORKLOAD if local_queue else _ABOUT_THE_WORKLOAD + _ABOUT_THE_QUEUE
        if message.obstacle and message.obstacle in believed:
            findings.append(message.as_finding(message.obstacle, unread))
        if message.quota_reason:
            findings.append(message.as_finding(message.quota_reason, unread))
    if findings:
        return findings

    quote = message.text if message else None
    if cluster_queue_is_named:
        return [Finding(Cause.CLUSTER_QUEUES_UNREADABLE, quote=quote)]
    return [Finding(Cause.LOCAL_QUEUES_UNREADABLE, quote=quote)]


def pods_ready_wait(quote: str | None, admitted: Iterable[Workload], all_seen: bool) -> Finding | None:
    """Return what holds up every queue under `waitForPodsReady.blockAdmission`.

    `quote` is the message of a Workload that says so, if one does. It is old if every admitted Workload can be seen to
    be ready.
    """
    starting = [workload for workload in admitted if not workload.true_condition("PodsReady")]
    if not starting and (all_seen or quote is None):
        return None
    first = min(starting, key=_admission_order, default=None)
    return Finding(Cause.WAITING_FOR_PODS_READY, quote=quote, other=first)


def _admission_order(workload: Workload) -> tuple[bool, int, str, str]:
    """Return a sort key that puts those which have Pods to start before those which have only reserved quota."""
    return workload.status != "admitted", workload.since("Admitted") or 0, workload.namespace, workload.name


class StrictFifo:
    """The rule of a StrictFIFO queue: Kueue tries only the head, and so the others are blocked by it."""

    def __init__(self, first: Workload | None, first_is_head: bool, some_unseen: bool, order_certain: bool) -> None:
        """Take what is known of the line.

        `first` is the first Workload that can be seen, and `first_is_head` is false where positions show an unseen one
        before it. `some_unseen` says that Kueue counts more than can be seen. `order_certain` is false where the order
        between LocalQueues depends on usage that cannot be read.
        """
        self._first = first
        self._first_is_head = first_is_head
        self._order_certain = order_certain
        # All Workloads of the queue share these two.
        self._blocked = Finding(Cause.BLOCKED_BY_HEAD, other=first if first_is_head else None)
        self._maybe_blocked = Finding(Cause.ORDER_UNREADABLE) if some_unseen else None

    def finding(self, workload: Workload, position: int | None, message: KueueMessage | None) -> Finding | None:
        """Return what is in front of a Workload that is in the line."""
        if workload is not self._first or not self._first_is_head:
            if position is None and self._may_precede_first(workload):
                return _USAGE_ORDER_UNKNOWN
            return self._blocked
        tried = message is not None and message.about_shape
        if tried or position is not None:
            return None
        return self._maybe_blocked

    def finding_if_submitted(self, workload: Workload, ahead: Iterator[Workload]) -> Finding | None:
        """Return what would be in front of a new Workload, given those that sort before it."""
        head = next(ahead, None)
        surely_behind = head is not None and any(
            self._order_is_known(workload, other) for other in chain([head], ahead)
        )
        if not surely_behind and self._may_precede_first(workload):
            return _USAGE_ORDER_UNKNOWN
        if head:
            return Finding(Cause.BLOCKED_BY_HEAD, other=head)
        return self._maybe_blocked

    def _may_precede_first(self, workload: Workload) -> bool:
        return self._first is not None and not self._order_is_known(workload, self._first)

    def _order_is_known(self, workload: Workload, other: Workload) -> bool:
        if self._order_certain:
            return True
        return workload.namespace == other.namespace and workload.local_queue == other.local_queue
