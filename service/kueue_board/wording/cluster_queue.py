"""The ClusterQueue step: sentences for a queue that admits nothing, or not this namespace, or not this Job yet."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..model import kinds
from .explanation import ScopedExplanation, Words
from .multikueue import worker_faults_note
from .phrases import NEVER, Sentence, kueue_quote, never, position_note, stopped_queue
from .quota import shortage_text
from .units import did_you_mean, listing
from .unreadable import cohort_unreadable, kind_unreadable

_OUT_OF_ORDER = "It cannot start, because its queue is out of order."
_IN_ORDER = "starts Jobs strictly in order (StrictFIFO)"
_FAULTS = {
    Cause.FLAVOR_NOT_FOUND: "it lists the missing ResourceFlavor {names}",
    Cause.TOPOLOGY_NOT_FOUND: "one of its flavors names the missing Topology {names}",
    Cause.ADMISSION_CHECK_NOT_FOUND: "it lists the missing AdmissionCheck {names}",
    Cause.ADMISSION_CHECK_INACTIVE: "its AdmissionCheck {names} is not active",
    Cause.COHORT_CYCLE: "the parents of its Cohort {names} form a cycle",
}


def queue_fault(finding: Finding) -> str | None:
    """Return a clause that says what makes a ClusterQueue inactive, or None if the finding names no such fault."""
    if finding.cause not in _FAULTS:
        return None
    return _FAULTS[finding.cause].format(names=listing(finding.names))


def _the_queue(job: ScopedExplanation) -> str:
    """Return the ClusterQueue as the subject of a sentence."""
    return f"ClusterQueue {job.info.cluster_queue}" if job.info.cluster_queue else "Its ClusterQueue"


def _cluster_queue_missing(job: ScopedExplanation, _: Finding) -> Words:
    name = job.info.cluster_queue
    local_queue = job.info.workload.local_queue
    action = "An administrator must create the ClusterQueue, or make the LocalQueue again with the right name."
    if not name:
        return Words(f"{_OUT_OF_ORDER} LocalQueue {local_queue} points to a ClusterQueue that does not exist.", action)

    existing = job.scoped.view.of(kinds.CLUSTER_QUEUES)
    visible = [queue for queue in existing if job.scoped.sees_object("ClusterQueue", queue)]
    suggestion = did_you_mean(name, visible)
    fault = f"LocalQueue {local_queue} points to ClusterQueue {name}, which does not exist."
    return Words(f"{_OUT_OF_ORDER} {fault}{suggestion}", action)


def _cluster_queue_stopped(job: ScopedExplanation, finding: Finding) -> Words:
    return stopped_queue(_the_queue(job), finding)


def _cluster_queue_inactive(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"{_OUT_OF_ORDER} {_the_queue(job)} is not active.{kueue_quote(job, finding)}",
        "An administrator must look at the ClusterQueue's Active condition.",
    )


def _flavor_not_found(job: ScopedExplanation, finding: Finding) -> Words:
    return _admits_nothing(job, finding, remedy="create the flavor or take it out of the queue")


def _topology_not_found(job: ScopedExplanation, finding: Finding) -> Words:
    return _admits_nothing(job, finding, remedy="create the Topology")


def _admission_check_not_found(job: ScopedExplanation, finding: Finding) -> Words:
    return _admits_nothing(job, finding, remedy="create the check or take it out")


def _admission_check_inactive(job: ScopedExplanation, finding: Finding) -> Words:
    worker_faults = worker_faults_note(job, finding.names)
    if worker_faults:
        return _admits_nothing(job, finding, remedy="mend the connection to a worker cluster", note=worker_faults)
    condition = job.scoped.view.of(kinds.ADMISSION_CHECKS)[finding.names[0]].active
    quote = job.said("The check", condition.message) if condition else ""
    return _admits_nothing(job, finding, remedy="look at the check's controller", note=quote)


def _cohort_cycle(job: ScopedExplanation, finding: Finding) -> Words:
    return _admits_nothing(job, finding, remedy="correct the Cohorts' parents")


def _admits_nothing(job: ScopedExplanation, finding: Finding, remedy: str, note: str = "") -> Words:
    return Words(
        f"{_OUT_OF_ORDER} {_the_queue(job)} admits nothing: {queue_fault(finding)}.{note}",
        f"An administrator must {remedy}.",
    )


def _no_namespace_selector(job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        f"{NEVER} {_the_queue(job)} admits no namespace, since it has no namespaceSelector.",
        "An administrator must give it one; an empty one, {}, admits all.",
    )


def _namespace_not_selected(job: ScopedExplanation, finding: Finding) -> Words:
    namespace = job.info.workload.namespace
    # A selector may list other teams' namespaces.
    selector = f" ({', '.join(finding.names)})" if finding.names and job.scoped.sees_all else ""
    return Words(
        f"{never(finding)} Its queue does not take Jobs from this namespace: {namespace} does not match the "
        f"namespaceSelector of {job.queue_name}{selector}.",
        "Ask an administrator to label the namespace or to widen the selector.",
    )


def _waiting_for_pods_ready(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        "It waits until another Job's Pods are ready. Kueue admits nothing until the Pods of every admitted Workload "
        f"are ready, and those of {job.mention(finding.other)} are not.",
        "Wait for them to start or to time out. An administrator can turn off waitForPodsReady.blockAdmission.",
    )


def _blocked_by_head(job: ScopedExplanation, finding: Finding) -> Words:
    summary = (
        f"It waits behind {job.mention(finding.other)}, which is at the head of {job.queue_name}. "
        f"That queue {_IN_ORDER}.{position_note(job)}"
    )
    if len(job.findings) == 1 and job.fit:
        summary += " It would fit in the quota that is free now."
    elif job.short and job.short.available is not None:
        summary += f" {shortage_text(job, job.short)}"

    if finding.other and job.head_never_starts:
        return Words(
            f"{summary} The Job at the head can never start, so the queue will not move by itself.",
            "The owner of the Job at the head, or an administrator, must delete or deactivate it.",
        )
    return Words(summary, "Wait for its turn.")


def _local_queues_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    return kind_unreadable(
        job,
        finding,
        kinds.LOCAL_QUEUES,
        if_unreadable="LocalQueues cannot be read, so its ClusterQueue is not known.",
        if_unsaved="The files hold no LocalQueues, so its ClusterQueue is not known.",
    )


def _cluster_queues_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    return kind_unreadable(
        job,
        finding,
        kinds.CLUSTER_QUEUES,
        if_unreadable="ClusterQueues cannot be read, so the quota is not known.",
        if_unsaved="The files hold no ClusterQueues, so the quota is not known.",
    )


def _namespaces_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    return kind_unreadable(
        job,
        finding,
        kinds.NAMESPACES,
        if_unreadable="Namespaces cannot be read, so whether the ClusterQueue admits this one is not known.",
        if_unsaved="The files hold no Namespaces, so whether the ClusterQueue admits this one is not known.",
    )


def _order_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    summary = f"The queue {_IN_ORDER}, and neither positions nor other namespaces' Workloads can be read."
    return cohort_unreadable(job, finding, summary)


def _usage_order_unknown(job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        f"Whether it is its turn is not known. {job.queue_name} {_IN_ORDER}, under admission fair sharing. So whether "
        "it goes before the Workloads of other LocalQueues depends on their usage, which is not known.",
        "Its position shows once Kueue lists it.",
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.CLUSTER_QUEUE_MISSING: _cluster_queue_missing,
    Cause.CLUSTER_QUEUE_STOPPED: _cluster_queue_stopped,
    Cause.CLUSTER_QUEUE_INACTIVE: _cluster_queue_inactive,
    Cause.FLAVOR_NOT_FOUND: _flavor_not_found,
    Cause.TOPOLOGY_NOT_FOUND: _topology_not_found,
    Cause.ADMISSION_CHECK_NOT_FOUND: _admission_check_not_found,
    Cause.ADMISSION_CHECK_INACTIVE: _admission_check_inactive,
    Cause.COHORT_CYCLE: _cohort_cycle,
    Cause.NO_NAMESPACE_SELECTOR: _no_namespace_selector,
    Cause.NAMESPACE_NOT_SELECTED: _namespace_not_selected,
    Cause.WAITING_FOR_PODS_READY: _waiting_for_pods_ready,
    Cause.BLOCKED_BY_HEAD: _blocked_by_head,
    Cause.LOCAL_QUEUES_UNREADABLE: _local_queues_unreadable,
    Cause.CLUSTER_QUEUES_UNREADABLE: _cluster_queues_unreadable,
    Cause.NAMESPACES_UNREADABLE: _namespaces_unreadable,
    Cause.ORDER_UNREADABLE: _order_unreadable,
    Cause.USAGE_ORDER_UNKNOWN: _usage_order_unknown,
}
