"""The reason codes: one row for each."""

from enum import StrEnum
from typing import Literal, NamedTuple, Self, get_args

Stage = Literal["submission", "admission", "checks", "scheduling", "running", "finished"]
Step = Literal["Job", "Workload", "LocalQueue", "ClusterQueue", "Quota", "Topology", "Checks", "Pods"]
Tone = Literal["ok", "waiting", "blocked", "unknown"]
STAGES: tuple[Stage, ...] = get_args(Stage)
STEPS: tuple[Step, ...] = get_args(Step)


class ReasonInfo(NamedTuple):
    """All that the tables, the forecast and the renderers know of a reason."""

    stage: Stage
    step: Step
    """Where it stands in the trail from a Job to its Pods."""
    tone: Tone
    ended_by: Literal["queue", "person", "never", "other"]
    """The queue moving on; a person's change; nothing, as the Job was submitted; or something outside Kueue."""

    @property
    def never_starts(self) -> bool:
        return self.ended_by == "never"

    @property
    def needs_person(self) -> bool:
        return self.ended_by in ("person", "never")


class Reason(StrEnum):
    """The stable codes. Where several hold, the first wins."""

    info: ReasonInfo

    def __new__(cls, code: str, info: ReasonInfo) -> Self:
        reason = str.__new__(cls, code)
        reason._value_, reason.info = code, info
        return reason

    NOT_FOUND = "NotFound", ReasonInfo("submission", "Job", "blocked", "other")
    NOT_QUEUED = "NotQueued", ReasonInfo("submission", "Workload", "blocked", "person")
    DEACTIVATED = "Deactivated", ReasonInfo("admission", "Workload", "blocked", "person")
    LOCAL_QUEUE_MISSING = "LocalQueueMissing", ReasonInfo("admission", "LocalQueue", "blocked", "person")
    LOCAL_QUEUE_STOPPED = "LocalQueueStopped", ReasonInfo("admission", "LocalQueue", "blocked", "person")
    CLUSTER_QUEUE_MISSING = "ClusterQueueMissing", ReasonInfo("admission", "ClusterQueue", "blocked", "person")
    CLUSTER_QUEUE_STOPPED = "ClusterQueueStopped", ReasonInfo("admission", "ClusterQueue", "blocked", "person")
    CLUSTER_QUEUE_INACTIVE = "ClusterQueueInactive", ReasonInfo("admission", "ClusterQueue", "blocked", "person")
    GATED = "Gated", ReasonInfo("admission", "Workload", "blocked", "other")
    BACKOFF = "Backoff", ReasonInfo("admission", "Workload", "waiting", "queue")
    NAMESPACE_NOT_ALLOWED = "NamespaceNotAllowed", ReasonInfo("admission", "ClusterQueue", "blocked", "never")
    INVALID_REQUEST = "InvalidRequest", ReasonInfo("admission", "Workload", "blocked", "never")
    RESOURCE_NOT_COVERED = "ResourceNotCovered", ReasonInfo("admission", "Quota", "blocked", "never")
    NO_MATCHING_FLAVOR = "NoMatchingFlavor", ReasonInfo("admission", "Quota", "blocked", "never")
    EXCEEDS_MAX_QUOTA = "ExceedsMaxQuota", ReasonInfo("admission", "Quota", "blocked", "never")
    WAITING_FOR_PREEMPTED_WORKLOADS = (
        "WaitingForPreemptedWorkloads",
        ReasonInfo("admission", "Quota", "waiting", "queue"),
    )
    WAITING_FOR_PODS_READY = "WaitingForPodsReady", ReasonInfo("admission", "ClusterQueue", "waiting", "queue")
    BLOCKED_BY_HEAD = "BlockedByHead", ReasonInfo("admission", "ClusterQueue", "waiting", "queue")
    WAITING_FOR_QUOTA = "WaitingForQuota", ReasonInfo("admission", "Quota", "waiting", "queue")
    TOPOLOGY_PLACEMENT_FAILED = "TopologyPlacementFailed", ReasonInfo("admission", "Topology", "waiting", "other")
    UNKNOWN = "Unknown", ReasonInfo("admission", "Quota", "unknown", "other")
    PENDING_EVALUATION = "PendingEvaluation", ReasonInfo("admission", "Quota", "waiting", "queue")
    UNSATISFIED_ADMISSION_CHECKS = "UnsatisfiedAdmissionChecks", ReasonInfo("checks", "Checks", "waiting", "other")
    PODS_NOT_CREATED = "PodsNotCreated", ReasonInfo("scheduling", "Pods", "blocked", "other")
    PODS_UNSCHEDULABLE = "PodsUnschedulable", ReasonInfo("scheduling", "Pods", "blocked", "other")
    PODS_STARTING = "PodsStarting", ReasonInfo("scheduling", "Pods", "waiting", "other")
    EVICTING = "Evicting", ReasonInfo("running", "Pods", "waiting", "other")
    ADMITTED = "Admitted", ReasonInfo("running", "Pods", "ok", "other")
    RUNNING = "Running", ReasonInfo("running", "Pods", "ok", "other")
    FINISHED = "Finished", ReasonInfo("finished", "Pods", "ok", "other")


REASONS = {reason: reason.info for reason in Reason}
"""Also found by the code as text."""
RANK = {reason: rank for rank, reason in enumerate(Reason)}
NEVER_STARTS = frozenset(reason for reason in Reason if reason.info.never_starts)
NEEDS_A_PERSON = frozenset(reason for reason in Reason if reason.info.needs_person)
NOT_RUNNING = frozenset(reason for reason in Reason if reason.info.stage == "scheduling")
