"""What a Workload asks for in total, worked out as Kueue does.

It starts as an estimate from the spec. Where Kueue has recorded or admitted a total, that takes its place.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from .admission import PodSetAssignment
from .caches import WithMemo, interned, memoized
from .config import KueueConfig, Transformation
from .core import Limit
from .fields import Quantities
from .pod_request import (
    PLAIN_DEFAULTS,
    PodDefaults,
    add_to,
    limit_type,
    pod_nanos,
    readable,
    round_to_amounts,
    with_defaults,
)
from .pod_set import Container, PodSet, Shape
from .quantity import NANO, to_amount, to_nanos
from .workload import Workload

RequestSource = Literal["admission", "kueue", "estimate"]
ViolatedRule = Literal["limit", "max", "min"]
"""A container's own limit, or a LimitRange's maximum or minimum."""
Amounts = Mapping[str, int]
_NO_RESOURCES: frozenset[str] = frozenset()


class Violation(NamedTuple):
    """A request that Kueue refuses outright. The values are amounts."""

    rule: ViolatedRule
    scope: str
    """`Container` or `Pod`."""
    pod_set: str
    resource: str
    value: int
    bound: int


class PodSetDemand(NamedTuple):
    """What one pod set asks for. `amounts` is for all its `pods` together."""

    spec: PodSet
    pods: int
    amounts: Amounts
    flavors: Mapping[str, str] = {}
    """Each resource's flavor, once quota is reserved."""
    per_pod: Mapping[str, int] = {}
    """What one Pod asks of a Node, by its spec and the LimitRanges: Kueue's exclusions and transformations aside."""

    def resized(self, pods: int) -> "PodSetDemand":
        """Return the request for another number of the same Pods."""
        if not self.pods:
            return self._replace(pods=pods, amounts=dict.fromkeys(self.amounts, 0))
        amounts = {resource: amount // self.pods * pods for resource, amount in self.amounts.items()}
        return self._replace(pods=pods, amounts=amounts)


@dataclass(frozen=True, slots=True, eq=False)
class Demand(WithMemo):
    """A Workload's total request. Equal Workloads share one."""

    source: RequestSource
    pod_sets: tuple[PodSetDemand, ...]
    unreadable: frozenset[str] = frozenset()
    """Resources with a quantity that could not be read, whose totals are unknown."""
    unresolved: bool = False
    """Kueue may count more than is known here: device claims, or resources that it transforms."""
    violation: Violation | None = None
    dropped: frozenset[str] = frozenset()
    """Resources of the spec that Kueue did not count."""
    added: frozenset[str] = frozenset()
    """Resources that Kueue counted although the spec does not name them."""
    totals: Amounts = field(init=False)
    pods: int = field(init=False)
    may_shrink: bool = field(init=False)
    """Partial admission may let it in with fewer Pods."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "totals", _totals(self.pod_sets))
        object.__setattr__(self, "pods", sum(pod_set.pods for pod_set in self.pod_sets))
        object.__setattr__(self, "may_shrink", any(pod_set.spec.min_pods is not None for pod_set in self.pod_sets))
        # Where no two Workloads are alike, empty sets of their own cost megabytes.
        for field_name in ("unreadable", "dropped", "added"):
            if not getattr(self, field_name):
                object.__setattr__(self, field_name, _NO_RESOURCES)

    def total(self, resource: str) -> int | None:
        """Return the amount of a resource, or None if it could not be read."""
        if resource in self.unreadable:
            return None
        return self.totals.get(resource, 0)


def _totals(pod_sets: tuple[PodSetDemand, ...]) -> Amounts:
    if len(pod_sets) == 1:
        return pod_sets[0].amounts  # A copy for each Workload would cost megabytes.
    totals: dict[str, int] = {}
    for pod_set in pod_sets:
        add_to(totals, pod_set.amounts)
    return totals


def demand_of(
    workload: Workload, limits: tuple[Limit, ...] = (), defaults: PodDefaults = PLAIN_DEFAULTS
) -> Demand | None:
    """Return a Workload's request: as admitted, else as Kueue recorded it, else from its spec and the `limits`.

    It is None where the spec is unknown.
    """
    if workload.shape is None:
        return None
    # A finished Workload has given everything back; what it had is of more interest.
    reclaimable = () if workload.status == "finished" else workload.reclaimable
    estimated = estimate(workload.shape, limits, reclaimable, defaults)

    if workload.admission and workload.admission.assignments and workload.status != "pending":
        return _as_admitted(estimated, workload.admission.assignments)
    if not workload.recorded:
        return estimated

    recorded = _as_recorded(estimated, workload.recorded)
    last_attempt = workload.condition("QuotaReserved")
    edited_since = last_attempt is not None and last_attempt.outdated
    # After an edit the spec is newer, but it cannot stand in where Kueue counts other resources than it names.
    same_resources = not recorded.dropped and not recorded.added
    if edited_since and same_resources and recorded.totals != estimated.totals:
        return estimated
    return recorded


@memoized
def estimate(
    shape: Shape,
    limits: tuple[Limit, ...],
    reclaimable: tuple[tuple[str, int], ...] = (),
    defaults: PodDefaults = PLAIN_DEFAULTS,
) -> Demand:
    """Return the request of pod sets by their specs and the namespace's `limits`, less the `reclaimable` Pods."""
    reclaimable_pods = dict(reclaimable)
    pod_sets = []
    unreadable: set[str] = set()
    violation = None
    for spec in shape.pod_sets:
        containers = [with_defaults(container, limits, defaults.limit_before_default) for container in spec.containers]
        overhead = spec.overhead or dict(defaults.overheads).get(spec.runtime_class or "", ())
        unreadable.update(_unreadable(overhead))
        for container in containers:
            unreadable.update(_unreadable(container.requests))

        nanos = pod_nanos(containers, overhead, defaults.pod_at_least_containers)
        if violation is None:
            violation = _first_violation(spec.name, containers, nanos, limits)

        per_pod = round_to_amounts(nanos)
        pods = max(0, spec.pods - reclaimable_pods.get(spec.name, 0))
        amounts = per_pod if pods == 1 else _multiplied(per_pod, pods)  # One Pod needs no second mapping.
        pod_sets.append(PodSetDemand(spec, pods, amounts, per_pod=per_pod))

    return Demand(
        source="estimate",
        pod_sets=tuple(pod_sets),
        unreadable=frozenset(unreadable),
        unresolved=any(spec.claims for spec in shape.pod_sets),
        violation=violation,
    )


def _multiplied(per_pod: Amounts, pods: int) -> Amounts:
    return {resource: amount * pods for resource, amount in per_pod.items()}


def _unreadable(quantities: Quantities) -> list[str]:
    """Return the resources whose quantities could not be read."""
    return [resource for resource, nanos in quantities if nanos is None]


def _first_violation(
    pod_set: str, containers: list[Container], per_pod: Mapping[str, int], limits: tuple[Limit, ...]
) -> Violation | None:
    """Return the first request that is above its own limit, or else outside a LimitRange. `per_pod` is in nanos."""
    for container in containers:
        if container.limits:
            requests = readable(container.requests)
            violation = _check_bounds("limit", limit_type(container), pod_set, requests, container.limits)
            if violation:
                return violation

    for limit in limits:
        for values in _values_bounded_by(limit, containers, per_pod):
            above = _check_bounds("max", limit.type, pod_set, values, limit.max)
            violation = above or _check_bounds("min", limit.type, pod_set, values, limit.min)
            if violation:
                return violation
    return None


def _values_bounded_by(
    limit: Limit, containers: list[Container], per_pod: Mapping[str, int]
) -> Iterator[Mapping[str, int]]:
    """Yield the resource lists that must lie between the minimum and the maximum of a LimitRange's item."""
    if limit.type == "Pod":
        yield per_pod
    elif limit.type == "Container":
        for container in containers:
            if container.role != "pod":
                yield readable(container.requests)
                yield readable(container.limits)


def _check_bounds(
    rule: ViolatedRule, scope: str, pod_set: str, values: Mapping[str, int], bounds: Quantities
) -> Violation | None:
    """Return a violation for the first of the `values` that is beyond its bound. Both are in nanos."""
    for resource, bound in bounds:
        value = values.get(resource)
        if value is None or bound is None:
            continue
        is_beyond = value < bound if rule == "min" else value > bound
        if is_beyond:
            return Violation(
                rule=rule,
                scope=scope,
                pod_set=pod_set,
                resource=resource,
                value=to_amount(resource, value),
                bound=to_amount(resource, bound),
            )
    return None


@interned
def configured(demand: Demand, config: KueueConfig) -> Demand:
    """Return an estimate after Kueue's exclusions, transformations and device mappings.

    What Kueue recorded or admitted has had them, and is returned as it is.
    """
    if demand.source != "estimate":
        return demand
    rules = {rule.input: rule for rule in config.transformations}
    pod_sets = tuple(_configured_pod_set(pod_set, config, rules) for pod_set in demand.pod_sets)
    unreadable = _configured_unreadable(demand.unreadable, config, rules)
    if pod_sets == demand.pod_sets and unreadable == demand.unreadable:
        return replace(demand)  # A copy, since the argument itself would not be interned.

    in_spec = {resource for pod_set in demand.pod_sets for resource in pod_set.per_pod}
    counted = {resource for pod_set in pod_sets for resource in pod_set.amounts}
    return replace(
        demand,
        pod_sets=pod_sets,
        unreadable=unreadable,
        dropped=frozenset(resource for resource in in_spec - counted if demand.totals.get(resource)),
        added=frozenset(counted - in_spec),
    )


def _configured_pod_set(
    pod_set: PodSetDemand, config: KueueConfig, rules: Mapping[str, Transformation]
) -> PodSetDemand:
    requested = {resource: to_nanos(resource, amount) for resource, amount in pod_set.per_pod.items()}
    included = {name: nanos for name, nanos in requested.items() if not name.startswith(config.excluded_prefixes)}
    counted = _transformed(included, requested if config.transforms_excluded else included, rules)

    # Devices are counted from the spec, whatever was excluded or transformed.
    devices = [(resource, name) for resource, name in config.device_resources or () if requested.get(resource)]
    for resource, _ in devices:
        counted.pop(resource, None)
    for resource, counted_as in devices:
        add_to(counted, {counted_as: requested[resource]})
    return pod_set._replace(amounts=_multiplied(round_to_amounts(counted), pod_set.pods))


def _configured_unreadable(
    unreadable: frozenset[str], config: KueueConfig, rules: Mapping[str, Transformation]
) -> frozenset[str]:
    """Return the resources whose totals are unknown once those in `unreadable` are excluded or transformed."""
    included = {resource for resource in unreadable if not resource.startswith(config.excluded_prefixes)}
    inputs = unreadable if config.transforms_excluded else included
    affected_rules = [rule for rule in rules.values() if rule.input in inputs or rule.multiply_by in inputs]
    replaced = {rule.input for rule in affected_rules if rule.replaces}
    outputs = {resource for rule in affected_rules for resource, _ in rule.outputs}
    return frozenset((included - replaced) | outputs)


def _transformed(
    included: Mapping[str, int], inputs: Mapping[str, int], rules: Mapping[str, Transformation]
) -> dict[str, int]:
    """Return one Pod's `included` requests after the transformations of its `inputs`, in nanos."""
    counted = {}
    # Each product is of three values in nanos: the input, its multiplier and the output's factor.
    products: dict[str, int] = {}
    for resource, nanos in inputs.items():
        rule = rules.get(resource)
        if resource in included and (rule is None or not rule.replaces):
            counted[resource] = nanos
        if rule is not None:
            multiplier = inputs.get(rule.multiply_by or "", NANO)
            add_to(products, {output: nanos * multiplier * factor for output, factor in rule.outputs})

    for output, product in products.items():
        nanos = (product + NANO**2 - 1) // NANO**2  # Rounded up.
        # Outputs may cancel each other, but never reduce what the Pod asks for itself.
        counted[output] = counted.get(output, 0) + max(0, nanos)
    return counted


@interned
def _as_recorded(estimated: Demand, recorded: tuple[tuple[str, Quantities], ...]) -> Demand:
    """Return the request with the totals that Kueue recorded, or the estimate if some pod set has none."""
    totals_by_pod_set = dict(recorded)
    pod_sets = []
    for pod_set in estimated.pod_sets:
        totals = totals_by_pod_set.get(pod_set.spec.name)
        if totals is None:
            return estimated
        pod_sets.append(pod_set._replace(amounts=_kueue_amounts(totals)))
    return _from_kueue("kueue", estimated, pod_sets, totals_by_pod_set.values())


@interned
def _as_admitted(estimated: Demand, assignments: tuple[PodSetAssignment, ...]) -> Demand:
    """Return the request with the usage and flavors of its admission, or the estimate if some usage is missing."""
    assignments_by_pod_set = {assignment.pod_set: assignment for assignment in assignments}
    pod_sets = []
    for requested in estimated.pod_sets:
        assignment = assignments_by_pod_set.get(requested.spec.name)
        if assignment is None:
            return estimated
        if assignment.flavors and not assignment.usage and any(requested.amounts.values()):
            return estimated

        pods = requested.spec.pods if assignment.pods is None else assignment.pods
        amounts = _kueue_amounts(assignment.usage)
        admitted = PodSetDemand(requested.spec, pods, amounts, dict(assignment.flavors), requested.per_pod)
        if requested.pods < pods:
            # Kueue never rewrites the usage, and scales it as Pods finish.
            admitted = admitted.resized(requested.pods)
        pod_sets.append(admitted)
    return _from_kueue("admission", estimated, pod_sets, [assignment.usage for assignment in assignments])


def _from_kueue(
    source: RequestSource, estimated: Demand, pod_sets: list[PodSetDemand], kueue_totals: Iterable[Quantities]
) -> Demand:
    """Return the request of pod sets whose amounts are Kueue's, noting where its resources differ from the spec's."""
    unreadable = frozenset(resource for totals in kueue_totals for resource in _unreadable(totals))
    counted = {resource for pod_set in pod_sets for resource in pod_set.amounts} | unreadable
    requested = {resource for resource, amount in estimated.totals.items() if amount}
    # Device claims account for resources that the spec does not name.
    added = _NO_RESOURCES if estimated.unresolved else frozenset(counted - estimated.totals.keys())
    return Demand(
        source=source,
        pod_sets=tuple(pod_sets),
        unreadable=unreadable,
        violation=estimated.violation,
        dropped=frozenset(requested - counted),
        added=added,
    )


def _kueue_amounts(quantities: Quantities) -> dict[str, int]:
    """Return the readable amounts, without `pods`, which some releases record and which is counted apart."""
    amounts = {}
    for resource, nanos in quantities:
        if nanos is not None and resource != "pods":
            amounts[resource] = to_amount(resource, nanos)
    return amounts
