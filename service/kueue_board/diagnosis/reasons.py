"""The reason codes, and what a diagnosis says about one obstacle."""

from enum import StrEnum
from typing import NamedTuple

from ..model.workload import Workload


class Reason(StrEnum):
    """Where several hold, the first wins."""

    NOT_FOUND = "NotFound"
    NOT_QUEUED = "NotQueued"
    DEACTIVATED = "Deactivated"
    LOCAL_QUEUE_MISSING = "LocalQueueMissing"
    LOCAL_QUEUE_STOPPED = "LocalQueueStopped"
    CLUSTER_QUEUE_MISSING = "ClusterQueueMissing"
    CLUSTER_QUEUE_STOPPED = "ClusterQueueStopped"
    CLUSTER_QUEUE_INACTIVE = "ClusterQueueInactive"
    GATED = "Gated"
    BACKOFF = "Backoff"
    NAMESPACE_NOT_ALLOWED = "NamespaceNotAllowed"
    INVALID_REQUEST = "InvalidRequest"
    RESOURCE_NOT_COVERED = "ResourceNotCovered"
    NO_MATCHING_FLAVOR = "NoMatchingFlavor"
    EXCEEDS_MAX_QUOTA = "ExceedsMaxQuota"
    WAITING_FOR_PREEMPTED_WORKLOADS = "WaitingForPreemptedWorkloads"
    WAITING_FOR_PODS_READY = "WaitingForPodsReady"
    BLOCKED_BY_HEAD = "BlockedByHead"
    WAITING_FOR_QUOTA = "WaitingForQuota"
    TOPOLOGY_PLACEMENT_FAILED = "TopologyPlacementFailed"
    UNKNOWN = "Unknown"
    PENDING_EVALUATION = "PendingEvaluation"
    UNSATISFIED_ADMISSION_CHECKS = "UnsatisfiedAdmissionChecks"
    PODS_NOT_CREATED = "PodsNotCreated"
    PODS_UNSCHEDULABLE = "PodsUnschedulable"
    PODS_STARTING = "PodsStarting"
    EVICTING = "Evicting"
    ADMITTED = "Admitted"
    RUNNING = "Running"
    FINISHED = "Finished"


RANK = {reason: rank for rank, reason in enumerate(Reason)}

NEVER_STARTS = frozenset(
    {
        Reason.NAMESPACE_NOT_ALLOWED,
        Reason.INVALID_REQUEST,
        Reason.RESOURCE_NOT_COVERED,
        Reason.NO_MATCHING_FLAVOR,
        Reason.EXCEEDS_MAX_QUOTA,
    }
)
"""It cannot start as submitted, however much quota comes free."""

NEEDS_A_PERSON = NEVER_STARTS | {
    Reason.NOT_QUEUED,
    Reason.DEACTIVATED,
    Reason.LOCAL_QUEUE_MISSING,
    Reason.LOCAL_QUEUE_STOPPED,
    Reason.CLUSTER_QUEUE_MISSING,
    Reason.CLUSTER_QUEUE_STOPPED,
    Reason.CLUSTER_QUEUE_INACTIVE,
}
"""Waiting alone will not end it."""

NOT_RUNNING = frozenset({Reason.PODS_NOT_CREATED, Reason.PODS_UNSCHEDULABLE, Reason.PODS_STARTING})
"""Kueue is done, and the Pods are not running."""

STAGES = ("submission", "admission", "checks", "scheduling", "running", "finished")
STAGE: dict[Reason, str] = {
    **dict.fromkeys(Reason, "admission"),
    **dict.fromkeys((Reason.NOT_FOUND, Reason.NOT_QUEUED), "submission"),
    Reason.UNSATISFIED_ADMISSION_CHECKS: "checks",
    **dict.fromkeys(NOT_RUNNING, "scheduling"),
    **dict.fromkeys((Reason.EVICTING, Reason.ADMITTED, Reason.RUNNING), "running"),
    Reason.FINISHED: "finished",
}


class Finding(NamedTuple):
    reason: Reason
    cause: str = ""
    """Which of the reason's variants it is."""
    names: tuple[str, ...] = ()
    """What the cause is about: flavors, checks, labels, resources."""
    quote: str | None = None
    """The words of Kueue or of another controller."""
    other: Workload | None = None
    """The Workload that stands in the way."""
    counts: tuple[int, ...] = ()


FROM_MESSAGE = "message"
"""The cause of a finding that rests on Kueue's message alone."""
