"""A problem: its stable code, the object to change, and the facts that its sentence needs."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Literal, NamedTuple

from ....model.api_schema import Refusal
from ....model.queues import FlavorResource

Severity = Literal["error", "warning"]


class ProblemCode(StrEnum):
    ADMISSION_CHECK_INACTIVE = "AdmissionCheckInactive"
    ADMISSION_CHECK_MISSING = "AdmissionCheckMissing"
    ADMISSION_CHECKS_CONFLICT = "AdmissionChecksConflict"
    BORROWING_LIMIT_HAS_NO_EFFECT = "BorrowingLimitHasNoEffect"
    CLUSTER_QUEUE_INACTIVE = "ClusterQueueInactive"
    CLUSTER_QUEUE_MISSING = "ClusterQueueMissing"
    COHORT_CYCLE = "CohortCycle"
    DEFINED_TWICE = "DefinedTwice"
    FLAVOR_HAS_NO_NODES = "FlavorHasNoNodes"
    FLAVOR_MISSING = "FlavorMissing"
    INVALID_SPEC = "InvalidSpec"
    KUEUE_NOT_WORKING = "KueueNotWorking"
    LENDING_LIMIT_HAS_NO_EFFECT = "LendingLimitHasNoEffect"
    LONE_COHORT = "LoneCohort"
    MULTIKUEUE_CONFIG_MISSING = "MultiKueueConfigMissing"
    NAMESPACE_NOT_ALLOWED = "NamespaceNotAllowed"
    NO_MATCHING_NAMESPACE = "NoMatchingNamespace"
    NO_NAMESPACE_SELECTOR = "NoNamespaceSelector"
    NO_QUOTA = "NoQuota"
    NODES_LACK_TOPOLOGY_LABEL = "NodesLackTopologyLabel"
    PROVISIONING_CONFIG_MISSING = "ProvisioningConfigMissing"
    QUEUE_STOPPED = "QueueStopped"
    QUOTA_EXCEEDS_NODES = "QuotaExceedsNodes"
    QUOTA_EXCEEDS_SHARED_NODES = "QuotaExceedsSharedNodes"
    QUOTA_NOT_RECLAIMABLE = "QuotaNotReclaimable"
    QUOTA_UNUSABLE = "QuotaUnusable"
    SETTING_NOT_ENABLED = "SettingNotEnabled"
    TOPOLOGY_FLAVORS_CONFLICT = "TopologyFlavorsConflict"
    TOPOLOGY_MISSING = "TopologyMissing"
    UNREADABLE = "Unreadable"
    WORKER_CLUSTER_INACTIVE = "WorkerClusterInactive"
    WORKER_CLUSTER_MISSING = "WorkerClusterMissing"


class QuotaFact(NamedTuple):
    """A quota or a limit that a problem is about."""

    pair: FlavorResource
    amount: int
    """The quota or the limit."""
    bound: int = 0
    """What it exceeds."""


class Problem(NamedTuple):
    """A fault, reported on the object that should be changed."""

    severity: Severity
    code: ProblemCode
    kind: str
    name: str
    namespace: str = ""
    cause: str = ""
    """Which of the code's variants it is."""
    names: tuple[str, ...] = ()
    """The objects, labels or resources that it is about."""
    similar: tuple[str, ...] = ()
    """Names that exist, and may have been meant."""
    quotas: tuple[QuotaFact, ...] = ()
    nodes: tuple[str, ...] = ()
    """The Nodes at fault."""
    quote: str | None = None
    refusal: Refusal | None = None
    origin: "Problem | None" = None
    """Where it is reported on a queue that it spoils: the problem on the object to change."""

    @property
    def key(self) -> tuple[str, ...]:
        """What identifies the fault while its figures change, and sorts errors first."""
        return self.severity, self.code, self.kind, self.namespace, self.name, self.cause


def most_urgent_first(problem: Problem) -> tuple[bool, tuple[str, ...]]:
    """Return a sort key: Kueue's own problem first, and then errors."""
    return problem.code is not ProblemCode.KUEUE_NOT_WORKING, problem.key


ProblemBatches = Iterator[Iterable[Problem]]
"""Each batch is little work, and is read before the next is asked for."""
