"""Kueue's configuration objects: queues, Cohorts, flavors, topologies, checks and priority classes."""

from collections.abc import Mapping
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
from .quantity import to_amount
from .selectors import Selector, Taint, Toleration, read_selector, read_taints, read_tolerations


class FlavorResource(NamedTuple):
    flavor: str
    resource: str


Usage = Mapping[FlavorResource, int | None]


class Quota(NamedTuple):
    nominal: int | None
    borrowing_limit: int | None = None
    lending_limit: int | None = None
    readable: bool = True


class ResourceGroup(NamedTuple):
    resources: tuple[str, ...]
    flavors: tuple[str, ...]


class ClusterQueue(NamedTuple):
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
    prefers_preemption: bool
    """It prefers a flavor where it preempts to one where it borrows."""
    preempts_within: str
    reclaims: str
    preempts_while_borrowing: bool
    max_priority_threshold: int | None
    """The highest priority that it preempts while it borrows."""
    weight: float | None
    orders_by_usage: bool
    older_api: bool
    active: Condition | None
    reserved: Usage | None
    """None until Kueue has written a status."""
    used: Usage | None
    kueue_pending: int | None
    kueue_admitted: int | None
    weighted_share: int | None

    @property
    def flavors(self) -> tuple[str, ...]:
        return tuple(flavor for group in self.groups for flavor in group.flavors)


class Cohort(NamedTuple):
    name: str
    parent: str | None = None
    quotas: Mapping[FlavorResource, Quota] = {}
    weight: float | None = None
    weighted_share: int | None = None


class LocalQueue(NamedTuple):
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
    name: str
    node_labels: Labels
    taints: tuple[Taint, ...]
    tolerations: tuple[Toleration, ...]
    topology: str | None


class Topology(NamedTuple):
    name: str
    levels: tuple[str, ...]


class AdmissionCheck(NamedTuple):
    name: str
    controller: str | None
    parameters: str | None
    active: Condition | None


class PriorityClass(NamedTuple):
    name: str
    value: int | None
    description: str | None


def ancestry(cohort: str | None, cohorts: Mapping[str, Cohort]) -> tuple[list[str], bool]:
    """A Cohort and those above it, and whether they form a cycle."""
    names: dict[str, None] = {}
    while cohort and cohort not in names:
        names[cohort] = None
        cohort = cohorts[cohort].parent if cohort in cohorts else None
    return list(names), cohort is not None


def _name(item: Json) -> str:
    return share(required(child(item, "metadata"), "name"))


def _active(item: Json) -> Condition | None:
    generation = integer(child(item, "metadata"), "generation")
    return find_condition(conditions(child(item, "status"), generation), "Active")


def _amount(resource: str, holder: Json, key: str, reading: Reading) -> int | None:
    nanos = None if holder.get(key) is None else reading.nanos(f"{key} of {resource}", holder[key])
    return None if nanos is None else to_amount(resource, nanos)


def _read_quotas(spec: Json, reading: Reading) -> dict[FlavorResource, Quota]:
    quotas = {}
    for group in children(spec, "resourceGroups"):
        for flavor in children(group, "flavors"):
            for entry in children(flavor, "resources"):
                resource, faults = required(entry, "name"), len(reading.faults)
                nominal, borrowing, lending = (
                    _amount(resource, entry, key, reading) for key in ("nominalQuota", "borrowingLimit", "lendingLimit")
                )
                readable = nominal is not None and len(reading.faults) == faults
                quotas[share(FlavorResource(required(flavor, "name"), resource))] = Quota(
                    nominal, borrowing, lending, readable
                )
    return quotas


def _read_usage(status: Json, reading: Reading, *keys: str) -> Usage | None:
    if not status:
        return None
    usage = {}
    for key in keys:
        for flavor in children(status, key):
            for entry in children(flavor, "resources"):
                resource = required(entry, "name")
                total = 0 if entry.get("total") is None else _amount(resource, entry, "total", reading)
                usage[share(FlavorResource(required(flavor, "name"), resource))] = total
    return usage


def _weight(spec: Json, reading: Reading) -> float | None:
    weight = child(spec, "fairSharing").get("weight")
    nanos = 10**9 if weight is None else reading.nanos("fairSharing.weight", weight)
    return None if nanos is None else nanos / 10**9


def _stop_policy(spec: Json) -> str | None:
    policy = word(spec, "stopPolicy")
    return None if policy == "None" else policy


def _kueue_count(status: Json, key: str) -> int | None:
    return (count(status, key) or 0) if status else None


def read_cluster_queue(item: Json, reading: Reading) -> ClusterQueue:
    spec, status = child(item, "spec"), child(item, "status")
    groups = tuple(
        ResourceGroup(words(group, "coveredResources"), tuple(required(f, "name") for f in children(group, "flavors")))
        for group in children(spec, "resourceGroups")
    )
    strategy_checks = children(child(spec, "admissionChecksStrategy"), "admissionChecks")
    preemption = child(spec, "preemption")
    fungibility, borrowing = child(spec, "flavorFungibility"), child(preemption, "borrowWithinCohort")
    selects = spec.get("namespaceSelector") is not None
    return ClusterQueue(
        name=_name(item),
        created=instant(child(item, "metadata"), "creationTimestamp"),
        cohort=word(spec, "cohortName") or word(spec, "cohort"),
        groups=share(groups),
        quotas=_read_quotas(spec, reading),
        strategy=word(spec, "queueingStrategy") or "BestEffortFIFO",
        stop_policy=_stop_policy(spec),
        namespace_selector=read_selector(child(spec, "namespaceSelector")) if selects else None,
        checks=words(spec, "admissionChecks") + tuple(required(check, "name") for check in strategy_checks),
        check_flavors={required(each, "name"): on for each in strategy_checks if (on := words(each, "onFlavors"))},
        avoids_borrowing=text(fungibility, "whenCanBorrow") == "TryNextFlavor",
        avoids_preemption=text(fungibility, "whenCanPreempt") in (None, "TryNextFlavor"),
        prefers_preemption=text(fungibility, "preference") == "PreemptionOverBorrowing",
        preempts_while_borrowing=text(borrowing, "policy") not in (None, "Never"),
        max_priority_threshold=integer(borrowing, "maxPriorityThreshold"),
        preempts_within=word(preemption, "withinClusterQueue") or "Never",
        reclaims=word(preemption, "reclaimWithinCohort") or "Never",
        weight=_weight(spec, reading),
        orders_by_usage=text(child(spec, "admissionScope"), "admissionMode") == "UsageBasedAdmissionFairSharing",
        older_api=(text(item, "apiVersion") or "").endswith("/v1beta1"),
        active=_active(item),
        reserved=_read_usage(status, reading, "flavorsReservation"),
        used=_read_usage(status, reading, "flavorsUsage"),
        kueue_pending=_kueue_count(status, "pendingWorkloads"),
        kueue_admitted=_kueue_count(status, "admittedWorkloads"),
        weighted_share=integer(child(status, "fairSharing"), "weightedShare"),
    )


def read_cohort(item: Json, reading: Reading) -> Cohort:
    spec = child(item, "spec")
    return Cohort(
        name=_name(item),
        parent=word(spec, "parentName") or word(spec, "parent"),
        quotas=_read_quotas(spec, reading),
        weight=_weight(spec, reading),
        weighted_share=integer(child(child(item, "status"), "fairSharing"), "weightedShare"),
    )


def read_local_queue(item: Json, reading: Reading) -> LocalQueue:
    meta, spec, status = child(item, "metadata"), child(item, "spec"), child(item, "status")
    return LocalQueue(
        namespace=word(meta, "namespace") or "default",
        name=_name(item),
        created=instant(meta, "creationTimestamp"),
        cluster_queue=word(spec, "clusterQueue"),
        stop_policy=_stop_policy(spec),
        active=_active(item),
        reserved=_read_usage(status, reading, "flavorsReservation"),
        used=_read_usage(status, reading, "flavorUsage", "flavorsUsage"),
        kueue_pending=_kueue_count(status, "pendingWorkloads"),
        kueue_admitted=_kueue_count(status, "admittedWorkloads"),
        weight=_weight(spec, reading),
        consumed=_consumed(status, reading),
    )


def _consumed(status: Json, reading: Reading) -> dict[str, float] | None:
    usage = child(child(status, "fairSharing"), "admissionFairSharingStatus")
    consumed = {
        name: nanos / 10**9 for name, nanos in reading.quantities(usage, "consumedResources") if nanos is not None
    }
    return consumed if usage and len(consumed) == len(child(usage, "consumedResources")) else None


def read_flavor(item: Json, _: Reading) -> Flavor:
    spec = child(item, "spec")
    taints = read_taints(spec, "nodeTaints")
    return Flavor(_name(item), labels(spec, "nodeLabels"), taints, read_tolerations(spec), word(spec, "topologyName"))


def read_topology(item: Json, _: Reading) -> Topology:
    levels = children(child(item, "spec"), "levels")
    return Topology(_name(item), tuple(required(level, "nodeLabel") for level in levels))


def read_admission_check(item: Json, _: Reading) -> AdmissionCheck:
    spec = child(item, "spec")
    parameters = child(spec, "parameters")
    reference = f"{text(parameters, 'kind')}/{text(parameters, 'name')}" if parameters else None
    return AdmissionCheck(_name(item), text(spec, "controllerName"), reference, _active(item))


def read_priority_class(item: Json, _: Reading) -> PriorityClass:
    return PriorityClass(_name(item), integer(item, "value"), text(item, "description"))
