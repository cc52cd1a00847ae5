"""The vocabulary of a diagnosis.

A `Reason` is a stable code that users see. A `Cause` is one of the ways in which a reason comes about: it is private,
one rule finds it, and one sentence tells of it. A `Finding` is a cause together with the facts for that sentence.
"""

from collections.abc import Sequence
from enum import Enum, IntEnum, StrEnum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, get_args

# The command line needs the reasons, and not the records.
if TYPE_CHECKING:
    from ...model.containers import CrashLoop
    from ...model.core import Reference
    from ...model.workload import Workload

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
        reason._value_ = code
        reason.info = info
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
"""A reason is equal to its code, so this also takes the code as text."""
RANK = {reason: rank for rank, reason in enumerate(Reason)}
NEVER_STARTS = frozenset(reason for reason in Reason if reason.info.never_starts)
NEEDS_A_PERSON = frozenset(reason for reason in Reason if reason.info.needs_person)
NOT_RUNNING = frozenset(reason for reason in Reason if reason.info.stage == "scheduling")


class Cause(IntEnum):
    """Each way in which a reason comes about. To find a cause's rule or its sentence, search for its name."""

    reason: Reason
    step: Step
    """That of its reason, unless it names another."""

    def __new__(cls, reason: Reason, step: Step | None = None) -> Self:
        number = len(cls.__members__) + 1
        cause = int.__new__(cls, number)
        cause._value_ = number
        cause.reason = reason
        cause.step = step or reason.info.step
        return cause

    # The rules are in job.py.
    NAME_NOT_FOUND = Reason.NOT_FOUND
    NAME_NOT_FOUND_WITHOUT_JOBS = Reason.NOT_FOUND
    DELETED_UNFINISHED = Reason.NOT_FOUND
    DELETED_UNWATCHED = Reason.NOT_FOUND
    FINISHED_AND_DELETED = Reason.FINISHED, "Job"
    NO_LOCAL_QUEUE_TO_TRY = Reason.NOT_FOUND
    NAME_IN_SEVERAL_NAMESPACES = Reason.UNKNOWN, "Job"
    NO_WORKLOAD_YET = Reason.NOT_QUEUED
    NO_QUEUE_LABEL = Reason.NOT_QUEUED
    RUNS_OUTSIDE_KUEUE = Reason.NOT_QUEUED
    PARENT_NOT_QUEUED = Reason.NOT_QUEUED
    PRIORITY_CLASS_MISSING = Reason.NOT_QUEUED
    PRIORITY_CLASS_MAY_BE_MISSING = Reason.NOT_QUEUED
    POD_PRIORITY_CLASS_MAY_BE_MISSING = Reason.NOT_QUEUED
    PREBUILT_WORKLOAD_MISSING = Reason.NOT_QUEUED
    INTEGRATION_DISABLED = Reason.NOT_QUEUED
    INTEGRATION_MAY_BE_DISABLED = Reason.NOT_QUEUED
    INTEGRATION_NOT_RUNNING = Reason.NOT_QUEUED
    NAMESPACE_NOT_MANAGED = Reason.NOT_QUEUED
    WORKLOAD_NOT_IN_FILES = Reason.NOT_QUEUED
    GATED_PODS_WITHOUT_WORKLOAD = Reason.NOT_QUEUED
    GATED_PODS_LACK_QUEUE_LABEL = Reason.NOT_QUEUED
    POD_GROUP_INCOMPLETE = Reason.NOT_QUEUED
    WORKLOADS_UNREADABLE = Reason.UNKNOWN, "Workload"

    # The rules are in submission.py.
    POD_PRIORITY_CLASS_MISSING = Reason.NOT_QUEUED
    FRACTIONAL_REQUEST = Reason.INVALID_REQUEST
    RUNTIME_CLASS_MISSING = Reason.INVALID_REQUEST
    RUNTIME_CLASS_CONFLICT = Reason.INVALID_REQUEST
    PRIORITY_CLASSES_UNREADABLE = Reason.UNKNOWN
    POD_PRIORITY_CLASSES_UNREADABLE = Reason.UNKNOWN, "Workload"
    DEFAULT_PRIORITY_CLASS_UNKNOWN = Reason.UNKNOWN, "Workload"
    REQUEST_DEPENDS_ON_RELEASE = Reason.UNKNOWN, "Workload"

    # The rules are in webhooks.py.
    WEBHOOK_REFUSES = Reason.INVALID_REQUEST
    WEBHOOK_MAY_REFUSE = Reason.UNKNOWN, "Workload"

    # The rules are in workload.py.
    FINISHED = Reason.FINISHED
    EVICTING = Reason.EVICTING
    DEACTIVATED = Reason.DEACTIVATED
    LOCAL_QUEUE_MISSING = Reason.LOCAL_QUEUE_MISSING
    LOCAL_QUEUE_STOPPED = Reason.LOCAL_QUEUE_STOPPED
    ADMISSION_GATE = Reason.GATED
    PREEMPTION_GATE = Reason.GATED
    ON_HOLD = Reason.GATED
    AWAITS_REPLACEMENT_PODS = Reason.GATED
    REJECTED_BY_CHECK = Reason.GATED
    DEVICE_CLAIMS_UNRESOLVED = Reason.GATED
    BACKOFF = Reason.BACKOFF
    BACKOFF_AFTER_CHECK = Reason.BACKOFF
    BACKOFF_AFTER_PODS_READY_TIMEOUT = Reason.BACKOFF
    REQUEST_OUT_OF_BOUNDS = Reason.INVALID_REQUEST
    DEVICE_CLASS_NOT_MAPPED = Reason.INVALID_REQUEST
    DEVICE_CLAIMS_REFUSED = Reason.INVALID_REQUEST
    NOT_REQUEUED = Reason.UNKNOWN, "Workload"
    QUEUES_AS_VARIANTS = Reason.UNKNOWN, "Workload"

    # The rules are in cluster_queue.py.
    CLUSTER_QUEUE_MISSING = Reason.CLUSTER_QUEUE_MISSING
    CLUSTER_QUEUE_STOPPED = Reason.CLUSTER_QUEUE_STOPPED
    CLUSTER_QUEUE_INACTIVE = Reason.CLUSTER_QUEUE_INACTIVE
    FLAVOR_NOT_FOUND = Reason.CLUSTER_QUEUE_INACTIVE
    TOPOLOGY_NOT_FOUND = Reason.CLUSTER_QUEUE_INACTIVE
    ADMISSION_CHECK_NOT_FOUND = Reason.CLUSTER_QUEUE_INACTIVE
    ADMISSION_CHECK_INACTIVE = Reason.CLUSTER_QUEUE_INACTIVE
    COHORT_CYCLE = Reason.CLUSTER_QUEUE_INACTIVE
    NO_NAMESPACE_SELECTOR = Reason.NAMESPACE_NOT_ALLOWED
    NAMESPACE_NOT_SELECTED = Reason.NAMESPACE_NOT_ALLOWED
    WAITING_FOR_PODS_READY = Reason.WAITING_FOR_PODS_READY
    BLOCKED_BY_HEAD = Reason.BLOCKED_BY_HEAD
    LOCAL_QUEUES_UNREADABLE = Reason.UNKNOWN, "LocalQueue"
    CLUSTER_QUEUES_UNREADABLE = Reason.UNKNOWN, "ClusterQueue"
    NAMESPACES_UNREADABLE = Reason.UNKNOWN, "ClusterQueue"
    ORDER_UNREADABLE = Reason.UNKNOWN, "ClusterQueue"
    USAGE_ORDER_UNKNOWN = Reason.UNKNOWN, "ClusterQueue"

    # The rules are in quota.py.
    RESOURCE_NOT_COVERED = Reason.RESOURCE_NOT_COVERED
    RESOURCE_NOT_COVERED_UNLESS_EXCLUDED = Reason.RESOURCE_NOT_COVERED
    NO_MATCHING_FLAVOR = Reason.NO_MATCHING_FLAVOR
    EXCEEDS_MAX_QUOTA = Reason.EXCEEDS_MAX_QUOTA
    WAITING_FOR_PREEMPTED_WORKLOADS = Reason.WAITING_FOR_PREEMPTED_WORKLOADS
    QUOTA_IN_USE = Reason.WAITING_FOR_QUOTA
    QUOTA_RESERVED_FOR_HEAD = Reason.WAITING_FOR_QUOTA
    QUANTITY_UNREADABLE = Reason.UNKNOWN
    QUOTA_UNREADABLE = Reason.UNKNOWN
    COHORTS_NOT_SAVED = Reason.UNKNOWN
    FLAVORS_UNREADABLE = Reason.UNKNOWN
    REQUEST_UNRESOLVED = Reason.UNKNOWN
    TOO_MANY_FLAVOR_CHOICES = Reason.UNKNOWN
    FLAVOR_CHOICE_DOES_NOT_FIT = Reason.UNKNOWN

    # The rules are in topology.py.
    TOPOLOGY_FULL = Reason.TOPOLOGY_PLACEMENT_FAILED
    TOPOLOGY_TOO_SMALL = Reason.TOPOLOGY_PLACEMENT_FAILED
    FLAVOR_HAS_NO_NODES = Reason.TOPOLOGY_PLACEMENT_FAILED
    ALL_NODES_LACK_LEVELS = Reason.TOPOLOGY_PLACEMENT_FAILED
    SOME_NODES_LACK_LEVELS = Reason.TOPOLOGY_PLACEMENT_FAILED
    PLACEMENT_REFUSED = Reason.TOPOLOGY_PLACEMENT_FAILED
    PLACEMENT_DISPUTED = Reason.TOPOLOGY_PLACEMENT_FAILED
    NO_TOPOLOGY_FLAVOR = Reason.NO_MATCHING_FLAVOR
    SEVERAL_TOPOLOGY_FLAVORS = Reason.NO_MATCHING_FLAVOR
    RELEASE_UNKNOWN = Reason.UNKNOWN, "Topology"

    # The rules are in pending.py.
    MESSAGE_NOT_UNDERSTOOD = Reason.UNKNOWN
    PENDING_EVALUATION = Reason.PENDING_EVALUATION

    # The rules are in checks.py.
    CHECK_OPEN = Reason.UNSATISFIED_ADMISSION_CHECKS
    CHECKS_PASSED = Reason.UNSATISFIED_ADMISSION_CHECKS
    PLACEMENT_DELAYED = Reason.UNSATISFIED_ADMISSION_CHECKS

    # The rules are in pods.py.
    NO_PODS = Reason.PODS_NOT_CREATED
    POD_CREATION_REFUSED = Reason.PODS_NOT_CREATED
    OWNER_STILL_SUSPENDED = Reason.PODS_NOT_CREATED
    CHILD_JOB_WITHOUT_PODS = Reason.PODS_NOT_CREATED
    POD_SET_WITHOUT_PODS = Reason.PODS_NOT_CREATED
    PODS_UNSCHEDULABLE = Reason.PODS_UNSCHEDULABLE
    POD_LACKS_QUEUE_LABEL = Reason.PODS_STARTING
    CHILD_JOB_NOT_READY = Reason.PODS_STARTING
    POD_SCHEDULING_GATED = Reason.PODS_STARTING
    POD_AWAITS_SCHEDULER = Reason.PODS_STARTING
    POD_AWAITS_KUBELET = Reason.PODS_STARTING
    RUNS_ON_WORKER_CLUSTER = Reason.ADMITTED
    ASKS_FOR_NO_PODS = Reason.ADMITTED
    PODS_ENDED = Reason.ADMITTED
    PODS_TERMINATING = Reason.ADMITTED
    PODS_FAILED = Reason.ADMITTED
    PODS_UNREADABLE = Reason.ADMITTED
    RUNNING = Reason.RUNNING


_NEVER_STARTING_CAUSES = frozenset(
    {cause for cause in Cause if cause.reason.info.never_starts or cause is Cause.TOPOLOGY_TOO_SMALL}
    - {Cause.RESOURCE_NOT_COVERED_UNLESS_EXCLUDED}
)
_UNCERTAIN_CAUSES = frozenset(
    {cause for cause in Cause if cause.reason in (Reason.UNKNOWN, Reason.NOT_FOUND)}
    | {Cause.RESOURCE_NOT_COVERED_UNLESS_EXCLUDED}
)


class PodCount(NamedTuple):
    """Some of a Workload's Pods, as in "3 of 8"."""

    some: int = 0
    """Those that the reason is about: made, unschedulable, starting or ready."""
    of: int = 0


class NodeCount(NamedTuple):
    """The Nodes that a flavor's labels select."""

    selected: int = 0
    usable: int = 0
    """Those that also have a label for every level of its Topology."""
    missing: tuple[str, ...] = ()
    """The level labels that some of them lack."""


class StallKind(Enum):
    """The ways in which a Workload keeps its quota without end. The rules are in stall.py."""

    WORKLOAD_DELETED = auto()
    OWNER_DELETED = auto()
    OWNER_ENDED = auto()
    OWNER_GONE = auto()
    AWAITS_REPLACEMENT = auto()
    POD_CANNOT_START = auto()
    CRASH_LOOP = auto()


class Stall(NamedTuple):
    """A state in which a Workload will not give back its quota, unless it passes within `grace_seconds`."""

    kind: StallKind
    since: int | None
    grace_seconds: int
    names: tuple[str, ...] = ()
    """The finalizers, or the Pod."""
    stated: str = ""
    """The owner's last state, or the kubelet's reason."""
    crash_loop: "CrashLoop | None" = None

    def holds_at(self, now: int) -> bool:
        over_at = self.crash_loop.over_at if self.crash_loop else None
        if self.kind is StallKind.CRASH_LOOP and over_at and now > over_at:
            return False
        return self.since is None or now - self.since > self.grace_seconds


class Finding(NamedTuple):
    """One thing that stands in a Job's way, or that nothing does, with the facts that its sentence needs."""

    cause: Cause
    names: tuple[str, ...] = ()
    """The objects, of one kind, that the cause is about."""
    quote: str | None = None
    """The words of Kueue or of another controller."""
    stated: str = ""
    """The cluster's own code for it: a stop policy, a check's state, or a condition's or a container's reason."""
    from_message: bool = False
    """It rests on Kueue's message alone, which may be old."""
    stands_in_for: str | None = None
    """The title of a kind that cannot be read, and that could show Kueue's message to be old. It settles no verdict."""
    other: "Workload | None" = None
    """The Workload that stands in the way."""
    owner: "Reference | None" = None
    pods: PodCount = PodCount()
    flavor: str | None = None
    nodes: NodeCount = NodeCount()
    elsewhere: tuple[str, ...] = ()
    """For a name that is not found: the other namespaces that have it."""
    unfinished: tuple[str, ...] = ()
    """For a name that is not found: those of the `names` that have not finished."""
    stall: Stall | None = None
    unread: str | None = None
    """On a Job's first finding: the title of a kind without which it is not known whether the Job can ever start."""

    @property
    def reason(self) -> Reason:
        return self.cause.reason

    @property
    def never_starts(self) -> bool:
        """Whether this alone keeps the Job from ever starting as it was submitted."""
        return self.cause in _NEVER_STARTING_CAUSES and not self.stands_in_for

    @property
    def uncertain(self) -> bool:
        """Whether it depends on something that cannot be read."""
        return self.cause in _UNCERTAIN_CAUSES or self.stands_in_for is not None

    @property
    def rank(self) -> int:
        """Its place among a Job's findings, of which the first gives the reason."""
        if self.cause is Cause.TOPOLOGY_TOO_SMALL:
            return RANK[Reason.EXCEEDS_MAX_QUOTA]  # What can never start comes before any wait.
        return RANK[self.cause.reason]


def never_starts(findings: Sequence[Finding]) -> bool | None:
    """Return whether a Job with these ranked findings can never start as submitted, or None if that is unknown.

    All of them count: a Job that is too large for a stopped queue will not start when the queue runs again.
    """
    causes = [finding.cause for finding in findings]
    if not _NEVER_STARTING_CAUSES.isdisjoint(causes) and any(finding.never_starts for finding in findings):
        return True
    if findings[0].uncertain or findings[0].unread or Cause.RESOURCE_NOT_COVERED_UNLESS_EXCLUDED in causes:
        return None
    return False
