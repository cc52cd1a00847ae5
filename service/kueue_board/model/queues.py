"""Kueue's configuration objects: queues, Cohorts, flavors, topologies, checks and priority classes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .fields import (
    Condition,
    Json,
    Labels,
    Reading,
    child,
    children,
    conditions,
    count,
    find_condition,
    instant,
    integer,
    labels,
    required,
    share,
    text,
    word,
    words,
)
from .quantity import NANO, to_amount
from .selectors import Selector, Taint, Toleration, read_selector, read_taints, read_tolerations


class FlavorResource(NamedTuple):
    """One resource of one flavor, which is what a quota is for."""

    flavor: str
    resource: str


Usage = Mapping[FlavorResource, int | None]


class Quota(NamedTuple):
    """The quota for one flavor and resource, in amounts. A limit of None is no limit."""

    nominal: int | None
    borrowing_limit: int | None = None
    lending_limit: int | None = None
    readable: bool = True
    """All three values could be read."""


class ResourceGroup(NamedTuple):
    """Resources that a pod set must take from one flavor, and the flavors in the order that they are tried."""

    resources: tuple[str, ...]
    flavors: tuple[str, ...]


class ClusterQueue(NamedTuple):
    """A ClusterQueue's spec, with Kueue's defaults filled in, and its status."""

    name: str
    created: int | None
    cohort: str | None
    groups: tuple[ResourceGroup, ...]
    quotas: Mapping[FlavorResource, Quota]
    strategy: str
    stop_policy: str | None
    namespace_selector: Selector | None
    """None matches no namespace."""
    checks: tuple[str, ...]
    check_flavors: Mapping[str, tuple[str, ...]]
    """The flavors of each check that applies to only some."""
    avoids_borrowing: bool
    """It tries the next flavor before it borrows."""
    avoids_preemption: bool
    """It tries the next flavor before it preempts."""
    preference: str | None
    """Whether it prefers a flavor where it preempts, or one where it borrows."""
    preempts_within: str
    """Its `withinClusterQueue` policy."""
    reclaims: str
    """Its `reclaimWithinCohort` policy."""
    preempts_while_borrowing: bool
    max_priority_threshold: int | None
    """The highest priority that it preempts while it borrows."""
    weight: float | None
    orders_by_usage: bool
    """It asks for admission fair sharing."""
    active: Condition | None
    reserved: Usage | None
    """None until Kueue has written a status."""
    used: Usage | None
    kueue_pending: int | None
    kueue_admitted: int | None
    weighted_share: int | None

    @property
    def prefers_preemption(self) -> bool:
        return self.preference == "PreemptionOverBorrowing"

    @property
    def flavors(self) -> tuple[str, ...]:
        return tuple(flavor for group in self.groups for flavor in group.flavors)


class Cohort(NamedTuple):
    """A Cohort. The defaults are those of one that queues name, but that has no object."""

    name: str
    parent: str | None = None
    quotas: Mapping[FlavorResource, Quota] = {}
    weight: float | None = None
    weighted_share: int | None = None


class LocalQueue(NamedTuple):
    """A LocalQueue's spec and status."""

    namespace: str
    name: str
    created: int | None
    cluster_queue: str | None
    stop_policy: str | None
    active: Condition | None
    reserved: Usage | None
    used: Usage | None
    kueue_pending: int | None
    kueue_admitted: int | None
    weight: float | None
    consumed: Mapping[str, float] | None
    """Its decayed past usage in base units, by which admission fair sharing orders it."""


class Flavor(NamedTuple):
    """A ResourceFlavor."""

    name: str
    node_labels: Labels
    taints: tuple[Taint, ...]
    tolerations: tuple[Toleration, ...]
    topology: str | None


class Topology(NamedTuple):
    """A Topology: the Node label of each level, the widest first."""

    name: str
    levels: tuple[str, ...]
    reconciled: bool = False
    """It has Kueue's finalizer, which Kueue sets only while topology-aware scheduling is on."""


class AdmissionCheck(NamedTuple):
    """An AdmissionCheck. Its `parameters` are written as `Kind/name`."""

    name: str
    controller: str | None
    parameters: str | None
    active: Condition | None


class PriorityClass(NamedTuple):
    """A WorkloadPriorityClass."""

    name: str
    value: int | None
    description: str | None


class Ancestry(NamedTuple):
    """A Cohort and those above it, the nearest first."""

    names: list[str]
    cyclic: bool


def ancestry(cohort: str | None, cohorts: Mapping[str, Cohort]) -> Ancestry:
    """Return a Cohort and those above it, and whether their parents form a cycle."""
    visited: dict[str, None] = {}  # A set that keeps its order.
    while cohort and cohort not in visited:
        visited[cohort] = None
        cohort = cohorts[cohort].parent if cohort in cohorts else None
    return Ancestry(list(visited), cyclic=cohort is not None)


def read_cluster_queue(item: Json, reading: Reading) -> ClusterQueue:
    spec = child(item, "spec")
    status = child(item, "status")
    groups = tuple(_read_resource_group(group) for group in children(spec, "resourceGroups"))
    strategy_checks = children(child(spec, "admissionChecksStrategy"), "admissionChecks")
    preemption = child(spec, "preemption")
    fungibility = child(spec, "flavorFungibility")
    borrow_within_cohort = child(preemption, "borrowWithinCohort")
    return ClusterQueue(
        name=_read_name(item),
        created=instant(child(item, "metadata"), "creationTimestamp"),
        cohort=word(spec, "cohortName") or word(spec, "cohort"),
        groups=share(groups),
        quotas=_read_quotas(spec, reading),
        strategy=word(spec, "queueingStrategy") or "BestEffortFIFO",
        stop_policy=_read_stop_policy(spec),
        namespace_selector=_read_namespace_selector(spec),
        checks=words(spec, "admissionChecks") + tuple(required(check, "name") for check in strategy_checks),
        check_flavors=_read_check_flavors(strategy_checks),
        avoids_borrowing=text(fungibility, "whenCanBorrow") == "TryNextFlavor",
        avoids_preemption=text(fungibility, "whenCanPreempt") in (None, "TryNextFlavor"),
        preference=word(fungibility, "preference"),
        preempts_while_borrowing=text(borrow_within_cohort, "policy") not in (None, "Never"),
        max_priority_threshold=integer(borrow_within_cohort, "maxPriorityThreshold"),
        preempts_within=word(preemption, "withinClusterQueue") or "Never",
        reclaims=word(preemption, "reclaimWithinCohort") or "Never",
        weight=_read_weight(spec, reading),
        orders_by_usage=text(child(spec, "admissionScope"), "admissionMode") == "UsageBasedAdmissionFairSharing",
        active=_read_active(item),
        reserved=_read_usage(status, reading, "flavorsReservation"),
        used=_read_usage(status, reading, "flavorsUsage"),
        kueue_pending=_read_workload_count(status, "pendingWorkloads"),
        kueue_admitted=_read_workload_count(status, "admittedWorkloads"),
        weighted_share=integer(child(status, "fairSharing"), "weightedShare"),
    )


def read_cohort(item: Json, reading: Reading) -> Cohort:
    spec = child(item, "spec")
    status = child(item, "status")
    return Cohort(
        name=_read_name(item),
        parent=word(spec, "parentName") or word(spec, "parent"),
        quotas=_read_quotas(spec, reading),
        weight=_read_weight(spec, reading),
        weighted_share=integer(child(status, "fairSharing"), "weightedShare"),
    )


def read_local_queue(item: Json, reading: Reading) -> LocalQueue:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    status = child(item, "status")
    return LocalQueue(
        namespace=word(meta, "namespace") or "default",
        name=_read_name(item),
        created=instant(meta, "creationTimestamp"),
        cluster_queue=word(spec, "clusterQueue"),
        stop_policy=_read_stop_policy(spec),
        active=_read_active(item),
        reserved=_read_usage(status, reading, "flavorsReservation"),
        used=_read_usage(status, reading, "flavorUsage", "flavorsUsage"),
        kueue_pending=_read_workload_count(status, "pendingWorkloads"),
        kueue_admitted=_read_workload_count(status, "admittedWorkloads"),
        weight=_read_weight(spec, reading),
        consumed=_read_consumed(status, reading),
    )


def read_flavor(item: Json, _: Reading) -> Flavor:
    spec = child(item, "spec")
    return Flavor(
        name=_read_name(item),
        node_labels=labels(spec, "nodeLabels"),
        taints=read_taints(spec, "nodeTaints"),
        tolerations=read_tolerations(spec),
        topology=word(spec, "topologyName"),
    )


def read_topology(item: Json, _: Reading) -> Topology:
    levels = children(child(item, "spec"), "levels")
    return Topology(
        name=_read_name(item),
        levels=tuple(required(level, "nodeLabel") for level in levels),
        reconciled="kueue.x-k8s.io/resource-in-use" in words(child(item, "metadata"), "finalizers"),
    )


def read_admission_check(item: Json, _: Reading) -> AdmissionCheck:
    spec = child(item, "spec")
    parameters = child(spec, "parameters")
    reference = f"{text(parameters, 'kind')}/{text(parameters, 'name')}" if parameters else None
    return AdmissionCheck(
        name=_read_name(item),
        controller=text(spec, "controllerName"),
        parameters=reference,
        active=_read_active(item),
    )


def read_priority_class(item: Json, _: Reading) -> PriorityClass:
    return PriorityClass(name=_read_name(item), value=integer(item, "value"), description=text(item, "description"))


def _read_name(item: Json) -> str:
    return share(required(child(item, "metadata"), "name"))


def _read_active(item: Json) -> Condition | None:
    generation = integer(child(item, "metadata"), "generation")
    status = child(item, "status")
    return find_condition(conditions(status, generation), "Active")


def _read_resource_group(group: Json) -> ResourceGroup:
    resources = words(group, "coveredResources")
    flavors = tuple(required(flavor, "name") for flavor in children(group, "flavors"))
    return ResourceGroup(resources, flavors)


def _read_namespace_selector(spec: Json) -> Selector | None:
    """Return the selector, or None if there is none. An empty one matches every namespace, and a missing one none."""
    if spec.get("namespaceSelector") is None:
        return None
    return read_selector(child(spec, "namespaceSelector"))


def _read_check_flavors(strategy_checks: Sequence[Json]) -> dict[str, tuple[str, ...]]:
    check_flavors = {}
    for check in strategy_checks:
        flavors = words(check, "onFlavors")
        if flavors:
            check_flavors[required(check, "name")] = flavors
    return check_flavors


def _flavor_resources(flavors: Sequence[Json]) -> Iterator[tuple[FlavorResource, Json]]:
    """Yield each entry in the `resources` of each flavor, as both quotas and usage list them."""
    for flavor in flavors:
        for entry in children(flavor, "resources"):
            resource = required(entry, "name")
            flavor_resource = FlavorResource(required(flavor, "name"), resource)
            yield share(flavor_resource), entry


def _read_amount(resource: str, entry: Json, key: str, reading: Reading) -> int | None:
    """Return a quantity of a resource as an amount, or None if it is missing or cannot be read."""
    quantity = entry.get(key)
    if quantity is None:
        return None
    nanos = reading.nanos(f"{key} of {resource}", quantity)
    return None if nanos is None else to_amount(resource, nanos)


def _read_quotas(spec: Json, reading: Reading) -> dict[FlavorResource, Quota]:
    quotas = {}
    for group in children(spec, "resourceGroups"):
        for flavor_resource, entry in _flavor_resources(children(group, "flavors")):
            quotas[flavor_resource] = _read_quota(flavor_resource.resource, entry, reading)
    return quotas


def _read_quota(resource: str, entry: Json, reading: Reading) -> Quota:
    faults_before = len(reading.faults)
    nominal = _read_amount(resource, entry, "nominalQuota", reading)
    borrowing_limit = _read_amount(resource, entry, "borrowingLimit", reading)
    lending_limit = _read_amount(resource, entry, "lendingLimit", reading)
    readable = nominal is not None and len(reading.faults) == faults_before
    return Quota(nominal, borrowing_limit, lending_limit, readable)


def _read_usage(status: Json, reading: Reading, *keys: str) -> Usage | None:
    """Return the usage in a status, or None if there is no status. `keys` are its names in the API's versions."""
    if not status:
        return None
    usage: dict[FlavorResource, int | None] = {}
    for key in keys:
        for flavor_resource, entry in _flavor_resources(children(status, key)):
            if entry.get("total") is None:
                usage[flavor_resource] = 0
            else:
                usage[flavor_resource] = _read_amount(flavor_resource.resource, entry, "total", reading)
    return usage


def _read_weight(spec: Json, reading: Reading) -> float | None:
    """Return the fair sharing weight, which is 1 by default, or None if it cannot be read."""
    weight = child(spec, "fairSharing").get("weight")
    if weight is None:
        return 1.0
    nanos = reading.nanos("fairSharing.weight", weight)
    return None if nanos is None else nanos / NANO


def _read_stop_policy(spec: Json) -> str | None:
    policy = word(spec, "stopPolicy")
    return None if policy == "None" else policy


def _read_workload_count(status: Json, key: str) -> int | None:
    """Return one of Kueue's counts, or None if there is no status. A status leaves out a count of 0."""
    if not status:
        return None
    return count(status, key) or 0


def _read_consumed(status: Json, reading: Reading) -> dict[str, float] | None:
    """Return a LocalQueue's past usage in base units, or None if Kueue keeps none or some of it cannot be read."""
    fair_sharing_status = child(child(status, "fairSharing"), "admissionFairSharingStatus")
    if not fair_sharing_status:
        return None
    consumed = {}
    for resource, nanos in reading.quantities(fair_sharing_status, "consumedResources"):
        if nanos is None:
            return None
        consumed[resource] = nanos / NANO
    return consumed
