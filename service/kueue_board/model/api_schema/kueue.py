"""The fields of Kueue's set-up objects, as of Kueue 0.19. v1beta2 comes first, and the older versions by difference.

The rules that need only an object's record, such as that a limit needs a cohort, are in `problems/validation.py`.
"""

from operator import itemgetter
from typing import Any

from ..fields import Json
from ..release import LAST_PATCH, Version
from .kubernetes import (
    KIND,
    LABEL_KEY,
    LABEL_SELECTOR,
    LABEL_VALUE,
    METADATA,
    NAME,
    NAMESPACED_METADATA,
    NODE_LABEL_SYNTAX,
    SHORT_NAME,
    TAINT,
    TOLERATION,
)
from .values import (
    Anything,
    Elsewhere,
    Fields,
    Integer,
    ListOf,
    MapOf,
    OneOf,
    Quantity,
    Required,
    Rule,
    Text,
    Value,
)

DECLARED_RELEASE = Version(0, 19, LAST_PATCH)
"""A later release may have fields that are not declared here."""
_MOST_IN_ALL_GROUPS = 256
_MOST_QUOTAS_IN_A_GROUP = 512
_by_name = itemgetter("name")

# Quotas, which ClusterQueues and Cohorts share


def _has_too_many_quotas(group: Json) -> bool:
    return sum(len(flavor["resources"]) for flavor in group["flavors"]) > _MOST_QUOTAS_IN_A_GROUP


def _too_many_in_all(groups: list[Json]) -> bool:
    flavors = sum(len(group["flavors"]) for group in groups)
    resources = sum(len(group["coveredResources"]) for group in groups)
    return max(flavors, resources) > _MOST_IN_ALL_GROUPS


def _resources_differ(group: Json) -> bool:
    listed = ([quota["name"] for quota in flavor["resources"]] for flavor in group["flavors"])
    return any(resources != group["coveredResources"] for resources in listed)


def _share_a_name(groups: list[Json]) -> bool:
    flavors = [flavor["name"] for group in groups for flavor in group["flavors"]]
    resources = [resource for group in groups for resource in group["coveredResources"]]
    return len(set(flavors)) < len(flavors) or len(set(resources)) < len(resources)


_QUOTA = Fields(
    name=Required(LABEL_KEY), nominalQuota=Required(Quantity()), borrowingLimit=Quantity(), lendingLimit=Quantity()
)
_FLAVOR_QUOTAS = Fields(
    name=Required(NAME), resources=Required(ListOf(_QUOTA, most=64, may_be_empty=False, identity=_by_name))
)
_GROUP_FIELDS = {
    "coveredResources": Required(ListOf(LABEL_KEY, most=64, may_be_empty=False)),
    "flavors": Required(ListOf(_FLAVOR_QUOTAS, most=64, may_be_empty=False, identity=_by_name)),
}
_QUEUE_GROUPS = ListOf(
    Fields(Rule(_has_too_many_quotas, f"has over {_MOST_QUOTAS_IN_A_GROUP} quotas", "Split it."), **_GROUP_FIELDS),
    most=16,
    rules=(Rule(_too_many_in_all, f"has over {_MOST_IN_ALL_GROUPS} flavors or resources", "Split the queue."),),
)
_COHORT_GROUPS = ListOf(
    Fields(
        Rule(
            _resources_differ,
            "has a flavor whose resources differ from its coveredResources",
            "List the same ones, in the same order.",
        ),
        **_GROUP_FIELDS,
    ),
    most=16,
    rules=(Rule(_share_a_name, "lists a flavor or a resource more than once", "List each once."),),
)
_FAIR_SHARING = Fields(weight=Quantity())
_STOP_POLICY = OneOf("None", "Hold", "HoldAndDrain")

# ClusterQueue


def _has_idle_preference(fungibility: Json) -> bool:
    tries_next_before_borrowing = fungibility.get("whenCanBorrow") == "TryNextFlavor"
    tries_next_before_preempting = fungibility.get("whenCanPreempt", "TryNextFlavor") == "TryNextFlavor"
    return "preference" in fungibility and not (tries_next_before_borrowing and tries_next_before_preempting)


_FUNGIBILITY = Fields(
    Rule(
        _has_idle_preference,
        "has a preference, and does not always try the next flavor",
        "Set whenCanBorrow and whenCanPreempt to TryNextFlavor, or remove the preference.",
    ),
    whenCanBorrow=OneOf("MayStopSearch", "TryNextFlavor"),
    whenCanPreempt=OneOf("MayStopSearch", "TryNextFlavor"),
    preference=OneOf("BorrowingOverPreemption", "PreemptionOverBorrowing"),
)
_PREEMPTION = Fields(
    withinClusterQueue=OneOf("Never", "LowerPriority", "LowerOrNewerEqualPriority"),
    reclaimWithinCohort=OneOf("Never", "LowerPriority", "Any"),
    borrowWithinCohort=Fields(policy=OneOf("Never", "LowerPriority"), maxPriorityThreshold=Integer()),
)
_CHECK = Fields(name=Required(Text(316, may_be_empty=False)), onFlavors=ListOf(NAME, most=64, identity=str))
_MIGRATION = Fields(
    mode=Required(OneOf("TryPreferredFlavors", "RetainFirstAdmission")),
    constraints=Fields(lastAcceptableFlavorName=NAME),
)
_CLUSTER_QUEUE = Fields(
    cohortName=NAME,
    cohort=Elsewhere("Write cohortName."),
    namespaceSelector=LABEL_SELECTOR,
    resourceGroups=_QUEUE_GROUPS,
    queueingStrategy=OneOf("BestEffortFIFO", "StrictFIFO"),
    flavorFungibility=_FUNGIBILITY,
    preemption=_PREEMPTION,
    fairSharing=_FAIR_SHARING,
    admissionScope=Fields(admissionMode=Required(OneOf("UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"))),
    admissionChecksStrategy=Fields(
        admissionChecks=Required(ListOf(_CHECK, most=64, may_be_empty=False, identity=_by_name))
    ),
    admissionChecks=Elsewhere("List the checks under admissionChecksStrategy.admissionChecks, each with its name."),
    concurrentAdmissionPolicy=Fields(migration=Required(_MIGRATION)),
    stopPolicy=_STOP_POLICY,
)
_NEEDS_V1BETA2 = Elsewhere("Use v1beta2.")
_CLUSTER_QUEUE_V1BETA1 = _CLUSTER_QUEUE.but(
    cohort=NAME,
    cohortName=Elsewhere("Write cohort."),
    flavorFungibility=_FUNGIBILITY.but(
        whenCanBorrow=OneOf("MayStopSearch", "TryNextFlavor", "Borrow"),
        whenCanPreempt=OneOf("MayStopSearch", "TryNextFlavor", "Preempt"),
    ),
    admissionScope=Fields(admissionMode=Required(Text())),
    admissionChecks=ListOf(Text(316)),
    admissionChecksStrategy=Fields(admissionChecks=ListOf(Fields(name=Required(Text(316)), onFlavors=ListOf(NAME)))),
    concurrentAdmissionPolicy=_NEEDS_V1BETA2,
)

# LocalQueue, Cohort, ResourceFlavor and Topology

_LOCAL_QUEUE = Fields(clusterQueue=NAME, fairSharing=_FAIR_SHARING, stopPolicy=_STOP_POLICY)
_COHORT = Fields(
    parentName=NAME, parent=Elsewhere("Write parentName."), resourceGroups=_COHORT_GROUPS, fairSharing=_FAIR_SHARING
)
_COHORT_V1ALPHA1 = _COHORT.but(parent=NAME, parentName=Elsewhere("Write parent."))


def _has_only_null_labels(flavor: Json) -> bool:
    """Return whether a flavor with a topology has labels, all of which the API server drops."""
    return "topologyName" in flavor and set(flavor.get("nodeLabels", {}).values()) == {None}


_FLAVOR = Fields(
    Rule(_has_only_null_labels, "names a Topology, and its nodeLabels have no values", "Give them values."),
    nodeLabels=MapOf(LABEL_KEY, LABEL_VALUE, most=8),
    nodeTaints=ListOf(TAINT, most=8, identity=lambda taint: f"{taint['key']}:{taint['effect']}"),
    tolerations=ListOf(TOLERATION, most=8),
    topologyName=NAME,
)
_LEVEL = Fields(nodeLabel=Required(Text(316, NODE_LABEL_SYNTAX)))
_TOPOLOGY = Fields(levels=Required(ListOf(_LEVEL, most=16, may_be_empty=False)))

# Admission checks, and their parameters

_ADMISSION_CHECK = Fields(
    controllerName=Required(Text(253, may_be_empty=False)),
    parameters=Fields(apiGroup=Required(NAME), kind=Required(KIND), name=Required(SHORT_NAME)),
    retryDelayMinutes=Elsewhere("Remove it."),
)
_ADMISSION_CHECK_V1BETA1 = _ADMISSION_CHECK.but(controllerName=Required(Text()), retryDelayMinutes=Integer(64))

_SELECTOR_UPDATE = Fields(
    key=Required(Text(317, NODE_LABEL_SYNTAX)),
    valueFromProvisioningClassDetail=Required(Text(32_768, may_be_empty=False)),
)
_PROVISIONING = Fields(
    provisioningClassName=Required(NAME),
    parameters=MapOf(Text(), Text(255), most=100),
    managedResources=ListOf(Text(), most=100, identity=str),
    retryStrategy=Fields(backoffLimitCount=Integer(), backoffBaseSeconds=Integer(), backoffMaxSeconds=Integer()),
    podSetUpdates=Fields(nodeSelector=ListOf(_SELECTOR_UPDATE, most=8, identity=itemgetter("key"))),
    podSetMergePolicy=OneOf("IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"),
)
_PROVISIONING_V1BETA1 = _PROVISIONING.but(podSetUpdates=Fields(nodeSelector=ListOf(_SELECTOR_UPDATE, most=8)))

_WORKER_GROUP = Fields(
    clusters=Required(ListOf(Text(256), most=20, may_be_empty=False, identity=str)),
    quotaManagement=OneOf("Manual", "Automated"),
)
_WORKER_GROUP_V1BETA1 = Fields(
    clusters=Required(ListOf(Text(), most=20, may_be_empty=False, identity=str)), quotaManagement=_NEEDS_V1BETA2
)

_KUBECONFIG = Fields(location=Required(Text(256, may_be_empty=False)), locationType=OneOf("Secret", "Path"))
_CLUSTER_PROFILE = Fields(name=Required(Text(256, may_be_empty=False)))
_CLUSTER_SOURCE = Fields(
    Rule(
        lambda source: ("kubeConfig" in source) == ("clusterProfileRef" in source),
        "must have either kubeConfig or clusterProfileRef",
        "Give exactly one.",
    ),
    kubeConfig=_KUBECONFIG,
    clusterProfileRef=_CLUSTER_PROFILE,
)
_WORKER_CLUSTER = Fields(clusterSource=Required(_CLUSTER_SOURCE))
_WORKER_CLUSTER_V1BETA1 = Fields(
    kubeConfig=Required(_KUBECONFIG.but(location=Required(Text()))),
    clusterProfileRef=_CLUSTER_PROFILE,
    clusterSource=_NEEDS_V1BETA2,
)


def _object(**fields: Value) -> Fields:
    return Fields(apiVersion=Text(), kind=Text(), metadata=Required(METADATA)).but(**fields)


def _versions(spec: Fields, older_specs: dict[str, Fields] | None = None, **others: Any) -> dict[str, Fields]:
    """Return a kind's declaration in each version. v1beta1 is as v1beta2, unless it is given."""
    specs = {"v1beta2": spec, "v1beta1": spec, **(older_specs or {})}
    return {version: _object(spec=its_spec, **others) for version, its_spec in specs.items()}


_STATUS = Anything()
DECLARATIONS: dict[str, dict[str, Fields]] = {
    "ClusterQueue": _versions(_CLUSTER_QUEUE, {"v1beta1": _CLUSTER_QUEUE_V1BETA1}, status=_STATUS),
    "LocalQueue": _versions(_LOCAL_QUEUE, metadata=Required(NAMESPACED_METADATA), status=_STATUS),
    "Cohort": _versions(_COHORT, {"v1alpha1": _COHORT_V1ALPHA1}, status=_STATUS),
    "ResourceFlavor": _versions(_FLAVOR),
    "Topology": _versions(_TOPOLOGY, {"v1alpha1": _TOPOLOGY}),
    "AdmissionCheck": _versions(_ADMISSION_CHECK, {"v1beta1": _ADMISSION_CHECK_V1BETA1}, status=_STATUS),
    "ProvisioningRequestConfig": _versions(_PROVISIONING, {"v1beta1": _PROVISIONING_V1BETA1}),
    "MultiKueueConfig": _versions(_WORKER_GROUP, {"v1beta1": _WORKER_GROUP_V1BETA1}),
    "MultiKueueCluster": _versions(_WORKER_CLUSTER, {"v1beta1": _WORKER_CLUSTER_V1BETA1}, status=_STATUS),
    "WorkloadPriorityClass": {
        "v1beta2": _object(value=Required(Integer()), description=Text(2048)),
        "v1beta1": _object(value=Required(Integer()), description=Text()),
    },
}
"""By kind and version."""
