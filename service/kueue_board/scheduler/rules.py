"""The table of the rules in which Kueue's releases differ, and those that hold in one cluster.

To support a new release, add a row for each rule that it changes, test for that row where the rule applies, and raise
NEWEST_KNOWN. The rows up to 0.19.2 come from Kueue's source at each tag, and the later ones from its release notes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Self

from ..model.config import KueueConfig
from ..model.release import ASSUMED_RELEASE, LAST_PATCH, Release, Version

NEWEST_KNOWN = Version(0, 20, LAST_PATCH)
"""A later release is taken to have the rules of this one."""
_ALWAYS = "0.0.0"
_NEVER = ""


class Rule(IntEnum):
    """A switch: the releases from which it is on by default, and the feature gate that overrides that.

    A fix that went into several minor releases names the first patch of each. Later minor releases have it throughout.
    """

    since: tuple[Version, ...]
    gate: str | None

    def __new__(cls, since: str, gate: str | None = None) -> Self:
        number = len(cls.__members__) + 1
        rule = int.__new__(cls, number)
        rule._value_ = number
        rule.since = tuple(Version(*map(int, first.split("."))) for first in since.split())
        rule.gate = gate
        return rule

    # What a Job requests, and whether Kueue takes it.
    DEFAULT_LOCAL_QUEUE = "0.12.0", "LocalQueueDefaulting"
    NAMESPACE_SELECTOR_ALWAYS_RESPECTED = "0.15.0", "ManagedJobsNamespaceSelectorAlwaysRespected"
    DEFAULT_WORKLOAD_PRIORITY_CLASS = "0.20.0", "WorkloadPriorityClassDefaulting"
    ELASTIC_JOBS = "0.18.0", "ElasticJobsViaWorkloadSlices"
    RAY_AUTOSCALER_COUNTED = "0.19.0"
    RAY_SIDECAR_SUBMITTER_COUNTED = "0.17.7 0.18.3"
    RAY_REDIS_CLEANUP_COUNTED = "0.17.6 0.18.2"
    TRAINER_MERGES_RESOURCES = "0.20.0"
    LIMIT_BEFORE_LIMIT_RANGE_DEFAULT = "0.19.3"
    EXCLUDED_RESOURCE_FEEDS_TRANSFORMATION = "0.20.0"
    POD_REQUESTS_AT_LEAST_CONTAINERS = "0.20.0"
    DRA_EXTENDED_RESOURCES = "0.19.0", "KueueDRAIntegrationExtendedResource"

    # What Kueue's webhooks refuse.
    TEN_POD_SETS = "0.18.0"
    EIGHTEEN_POD_SETS = "0.19.0"
    ELASTIC_RAY_JOBS = "0.14.7 0.15.2"
    ELASTIC_KINDS_CHECKED = "0.18.0"
    ELASTIC_TOPOLOGY_CHECKED = "0.17.0"
    TOPOLOGY_CHECKED_ONLY_IF_ON = "0.13.0"
    UNCONSTRAINED_VALUE_CHECKED = "0.13.0"
    POD_SET_GROUPS_CHECKED = "0.14.2"
    SLICE_LAYERS_CHECKED = "0.17.0"
    SLICE_LAYERS = "0.19.0", "TASMultiLayerTopology"
    RAY_SERVICE_UPGRADE_CHECKED = "0.20.0", "RayServiceValidateUpgradeStrategy"

    # Flavors.
    PARTIAL_ADMISSION = _ALWAYS, "PartialAdmission"
    MIN_COUNT_MAY_BE_ZERO = "0.20.0"
    ZERO_REQUEST_NEEDS_NO_QUOTA = "0.16.0"
    SELECTOR_ON_OWN_LABEL_KEYS = "0.17.6 0.18.2"
    """Before, a selector is matched on the label keys of all flavors of the group."""
    FLAVOR_FUNGIBILITY = _ALWAYS, "FlavorFungibility"
    FLAVOR_RATED_BY_VICTIMS = "0.12.3"
    """Before, a flavor counts as one to preempt in whether or not there are victims."""
    FLAVOR_RATED_BY_BORROWING = "0.13.0"
    """Of flavors that fit equally well, one that would not borrow once its victims are gone wins."""
    FLAVOR_RATED_BY_NEAREST_LENDER = "0.13.5"
    FLAVOR_WITHOUT_VICTIMS_RANKS_LAST = "0.18.5 0.19.1"
    PREFERENCE_AS_NAMED = "0.16.2"
    """Before, the two values of `flavorFungibility.preference` have each other's meaning."""
    IMPLICIT_PREFERENCE = _NEVER, "FlavorFungibilityImplicitPreferenceDefault"
    """`whenCanBorrow: TryNextFlavor` stands for PreemptionOverBorrowing."""

    # Preemption and fair sharing.
    HIERARCHICAL_PREEMPTION = "0.12.0"
    """Before, only a ClusterQueue's own quota counts for preemption, and not that of the Cohorts above it."""
    ZERO_WEIGHT_COUNTS_ONLY_IF_BORROWING = "0.11.4"
    BORROWER_HAS_A_SHARE = "0.12.8 0.13.3"
    """Before, a small share is rounded down to 0."""
    PRECISE_SHARES = "0.13.5"
    FAIR_PREEMPTION_WITHIN_NOMINAL = "0.15.6 0.16.3", "FairSharingPreemptWithinNominal"

    # The order of Workloads, and the cycle.
    PRIORITY_BOOST = _NEVER, "PriorityBoost"
    PRIORITY_CLASS_VALUE_REACHES_WORKLOADS = "0.15.3"
    """Before, a Workload keeps the value that its WorkloadPriorityClass had when it was created."""
    HEADS_ORDERED_BY_PRIORITY = _ALWAYS, "PrioritySortingWithinCohort"
    FAIR_ORDER_NON_BORROWING_FIRST = "0.15.5 0.16.2", "FairSharingPrioritizeNonBorrowing"
    FAIR_ORDER_BORROWING_BY_LEVEL = "0.15.8 0.16.5"
    """Before, only the head's own queue is asked whether it borrows."""
    RECLAIMING_HEAD_RESERVES_NOTHING = "0.11.2"
    PREEMPTOR_STAYS_HEAD = "0.13.6 0.14.1"

    # Topology.
    TOPOLOGY = "0.14.0", "TopologyAwareScheduling"
    TOPOLOGY_NODE_SELECTOR = "0.11.4"
    TOPOLOGY_NODE_AFFINITY = "0.13.10 0.14.5"
    TOPOLOGY_SLICES_AND_GROUPS = "0.13.0"
    UNCONSTRAINED_FILLS_FULLEST = "0.15.0", "TASProfileMixed"
    QUOTA_ONLY_FLAVOR_BESIDE_TOPOLOGY = "0.15.6 0.16.3"
    TOPOLOGY_CONTESTS_WHOLE_FLAVOR = "0.15.8 0.16.5"
    """Before, a Workload that is short of quota may preempt only those that hold what it is short of."""
    POD_SET_NEEDS_ONE_TOPOLOGY = "0.17.5 0.18.1"
    """Before, a pod set that gets no flavor with a Topology, or several, is admitted and not placed."""
    FLAVORS_SHARE_NODES = "0.18.0", "TASHandleOverlappingFlavors"
    GROUP_GIVES_FLAVOR_WITHOUT_REQUESTS = "0.18.5 0.19.1"
    TOPOLOGY_CHECKS_EACH_NODE = "0.20.0", "TASNodeFeasibilityForAllLevels"
    FINISHED_POD_SET_FREES_NODES = "0.20.0"
    PARTIAL_SLICES = "0.20.0", "TASPartialSlices"
    SLICES_IN_GROUPS = "0.20.0", "TASGroupedPodSetSlicing"

    def is_default_in(self, version: Version) -> bool:
        if self.since and version >= self.since[-1]:
            return True
        return any(version[:2] == first[:2] and version >= first for first in self.since)


@dataclass(frozen=True, slots=True)
class Rules:
    """The rules of one cluster. `rule in rules` answers for the newest release that it may run, and `get` for all."""

    on: frozenset[Rule]
    unknown: frozenset[Rule] = frozenset()
    """Those that differ between the releases that it may run."""
    alternatives: tuple["Rules", ...] = ()
    """The other sets of rules that it may have, the newest first."""
    assumed: bool = False
    """Nothing tells the release."""

    def __contains__(self, rule: Rule) -> bool:
        return rule in self.on

    def get(self, rule: Rule) -> bool | None:
        """Return whether a rule holds, or None if that depends on which release runs."""
        return None if rule in self.unknown else rule in self.on


@lru_cache(maxsize=16)
def rules_of(release: Release, config: KueueConfig | None = None, seen_on: tuple[Rule, ...] = ()) -> Rules:
    """Return the rules of a release, under the feature gates of its configuration and its command line.

    `seen_on` are rules that the cluster's objects show, so that their gates must be set where they cannot be read.
    """
    gates = {rule.gate: True for rule in seen_on if rule.gate}
    gates.update(config.feature_gates if config else ())
    gates.update(release.command_line_gates or ())
    possible = list(dict.fromkeys(_rules_in(version, gates) for version in _turning_points(release)))
    newest, *others = possible
    unknown = frozenset(rule for other in others for rule in other ^ newest)
    return Rules(newest, unknown, tuple(Rules(other) for other in others), release.assumed)


def _rules_in(version: Version, gates: Mapping[str, bool]) -> frozenset[Rule]:
    return frozenset(rule for rule in Rule if gates.get(rule.gate or "", rule.is_default_in(version)))


def _turning_points(release: Release) -> list[Version]:
    """Return the releases of a range at which some rule may change, the newest first."""
    versions = {release.oldest}
    for rule in Rule:
        for first in rule.since:
            versions.add(first)
            versions.add(Version(first.major, first.minor + 1, 0))
    return sorted((version for version in versions if release.oldest <= version <= release.newest), reverse=True)


ASSUMED_RULES = rules_of(ASSUMED_RELEASE)
