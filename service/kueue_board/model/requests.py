"""What a Workload asks for in total, worked out as Kueue does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from .admission import PodSetAssignment
from .caches import WithMemo, interned, memoized
from .config import KueueConfig, Transformation
from .core import Limit
from .fields import Quantities
from .pod_set import Container, PodSet, Shape
from .quantity import NANO, to_amount, to_nanos
from .workload import Workload

RequestSource = Literal["admission", "kueue", "estimate"]
Amounts = Mapping[str, int]
_NO_RESOURCES: frozenset[str] = frozenset()


class Violation(NamedTuple):
    """A request that Kueue refuses outright. The values are amounts."""

    rule: Literal["limit", "max", "min"]
    scope: str
    pod_set: str
    resource: str
    value: int
    bound: int


class PodSetDemand(NamedTuple):
    spec: PodSet
    pods: int
    amounts: Amounts
    flavors: Mapping[str, str] = {}
    """Each resource's flavor, once quota is reserved."""
    per_pod: Mapping[str, int] = {}
    """What one Pod asks of a Node, by its spec and the LimitRanges: Kueue's exclusions and transformations aside."""

    def resized(self, pods: int) -> "PodSetDemand":
        amounts = {name: amount // self.pods * pods if self.pods else 0 for name, amount in self.amounts.items()}
        return self._replace(pods=pods, amounts=amounts)


@dataclass(frozen=True, slots=True, eq=False)
class Demand(WithMemo):
    """A Workload's total request. Equal Workloads share one."""

    source: RequestSource
    pod_sets: tuple[PodSetDemand, ...]
    unreadable: frozenset[str] = frozenset()
    unresolved: bool = False
    """Kueue may count more than is known here: device claims, or resources that it transforms."""
    violation: Violation | None = None
    dropped: frozenset[str] = frozenset()
    """Resources of the spec that Kueue did not count."""
    added: frozenset[str] = frozenset()
    """Resources that Kueue counted although the spec does not name them."""
    totals: Amounts = field(init=False)
    pods: int = field(init=False)

    def __post_init__(self) -> None:
        totals: dict[str, int] = {}
        for pod_set in self.pod_sets:
            _add(totals, pod_set.amounts)
        # Where no two Workloads are alike, each copy and each empty set costs megabytes.
        object.__setattr__(self, "totals", self.pod_sets[0].amounts if len(self.pod_sets) == 1 else totals)
        for name in ("unreadable", "dropped", "added"):
            object.__setattr__(self, name, getattr(self, name) or _NO_RESOURCES)
        object.__setattr__(self, "pods", sum(pod_set.pods for pod_set in self.pod_sets))

    def total(self, resource: str) -> int | None:
        return None if resource in self.unreadable else self.totals.get(resource, 0)


def demand_of(workload: Workload, limits: tuple[Limit, ...] = ()) -> Demand | None:
    """The request as admitted, else as Kueue recorded it, else from the spec and the namespace's `limits`."""
    if workload.shape is None:
        return None
    # A finished Workload has given everything back; what it had is of more interest.
    reclaimable = () if workload.status == "finished" else workload.reclaimable
    estimated = estimate(workload.shape, limits, reclaimable)
    if workload.admission and workload.admission.assignments and workload.status != "pending":
        return _admitted(estimated, workload.admission.assignments)
    if workload.recorded:
        recorded = _recorded(estimated, workload.recorded)
        attempt = workload.condition("QuotaReserved")
        edited = attempt is not None and attempt.outdated and not (recorded.dropped or recorded.added)
        if not edited or recorded.totals == estimated.totals:
            return recorded
    return estimated


@memoized
def estimate(shape: Shape, limits: tuple[Limit, ...], reclaimable: tuple[tuple[str, int], ...] = ()) -> Demand:
    pod_sets = []
    violations: list[Violation] = []
    unreadable: set[str] = set()
    for spec in shape.pod_sets:
        containers = [_with_defaults(container, limits) for container in spec.containers]
        for values in (spec.overhead, *(container.requests for container in containers)):
            unreadable.update(name for name, value in values if value is None)
        per_pod = _pod_request(containers, spec.overhead)
        violations += _violations(spec.name, containers, per_pod, limits)
        pods = max(0, spec.pods - dict(reclaimable).get(spec.name, 0))
        one = _rounded(per_pod)
        amounts = one if pods == 1 else {name: amount * pods for name, amount in one.items()}
        pod_sets.append(PodSetDemand(spec, pods, amounts, per_pod=one))
    claims = any(spec.claims for spec in shape.pod_sets)
    return Demand("estimate", tuple(pod_sets), frozenset(unreadable), claims, violations[0] if violations else None)


@interned
def configured(demand: Demand, config: KueueConfig) -> Demand:
    """An estimate after Kueue's exclusions and transformations. What Kueue recorded or admitted has had them."""
    if demand.source != "estimate":
        return demand
    rules = {rule.input: rule for rule in config.transformations}
    pod_sets = []
    for each in demand.pod_sets:
        kept = {
            name: to_nanos(name, amount)
            for name, amount in each.per_pod.items()
            if not name.startswith(config.excluded_prefixes)
        }
        counted = _rounded(_transformed(kept, rules))
        pod_sets.append(each._replace(amounts={name: amount * each.pods for name, amount in counted.items()}))
    unreadable = {name for name in demand.unreadable if not name.startswith(config.excluded_prefixes)}
    affected = [rule for rule in rules.values() if rule.input in unreadable or rule.multiply_by in unreadable]
    unreadable -= {rule.input for rule in affected if rule.replaces}
    unreadable |= {name for rule in affected for name, _ in rule.outputs}
    if tuple(pod_sets) == demand.pod_sets and unreadable == demand.unreadable:
        return replace(demand)  # The argument itself would not be interned.
    asked = {name: amount for each in demand.pod_sets for name, amount in each.per_pod.items()}
    names = {name for each in pod_sets for name in each.amounts}
    return replace(
        demand,
        pod_sets=tuple(pod_sets),
        unreadable=frozenset(unreadable),
        dropped=frozenset(name for name in asked.keys() - names if demand.totals.get(name)),
        added=frozenset(names - asked.keys()),
    )


def _transformed(requests: Mapping[str, int], rules: Mapping[str, Transformation]) -> dict[str, int]:
    """In nanos. Outputs may cancel each other, but never reduce what the Pod asks for itself."""
    products: dict[str, int] = {}
    for rule in (rules[name] for name in requests if name in rules):
        scaled = requests[rule.input] * requests.get(rule.multiply_by or "", NANO)
        _add(products, {name: scaled * factor for name, factor in rule.outputs})
    retained = {name: nanos for name, nanos in requests.items() if name not in rules or not rules[name].replaces}
    return _add(retained, {name: max(0, -(-product // NANO**2)) for name, product in products.items()})


def pod_request(containers: Iterable[Container], overhead: Quantities) -> Amounts:
    """What a Pod that exists asks of its Node."""
    return _rounded(_pod_request([_with_defaults(container, ()) for container in containers], overhead))


def _rounded(nanos: Mapping[str, int]) -> dict[str, int]:
    return {name: to_amount(name, value) for name, value in sorted(nanos.items())}


@interned
def _recorded(estimated: Demand, recorded: tuple[tuple[str, Quantities], ...]) -> Demand:
    by_name = dict(recorded)
    if any(each.spec.name not in by_name for each in estimated.pod_sets):
        return estimated
    pod_sets = [each._replace(amounts=_amounts(by_name[each.spec.name])) for each in estimated.pod_sets]
    return _from_kueue("kueue", estimated, pod_sets, by_name.values())


@interned
def _admitted(estimated: Demand, assignments: tuple[PodSetAssignment, ...]) -> Demand:
    by_name = {assignment.pod_set: assignment for assignment in assignments}
    pod_sets = []
    for wanted in estimated.pod_sets:
        assignment = by_name.get(wanted.spec.name)
        if assignment is None or (not assignment.usage and any(wanted.amounts.values()) and assignment.flavors):
            return estimated
        pods = wanted.spec.pods if assignment.pods is None else assignment.pods
        held = PodSetDemand(wanted.spec, pods, _amounts(assignment.usage), dict(assignment.flavors), wanted.per_pod)
        # Kueue never rewrites the usage, and scales it as Pods finish.
        pod_sets.append(held.resized(wanted.pods) if wanted.pods < pods else held)
    return _from_kueue("admission", estimated, pod_sets, (assignment.usage for assignment in assignments))


def _from_kueue(
    source: RequestSource, estimated: Demand, pod_sets: list[PodSetDemand], raw: Iterable[Quantities]
) -> Demand:
    unreadable = frozenset(name for values in raw for name, value in values if value is None)
    counted = {name for pod_set in pod_sets for name in pod_set.amounts} | unreadable
    asked = {name for name, amount in estimated.totals.items() if amount}
    added = frozenset() if estimated.unresolved else frozenset(counted - estimated.totals.keys())
    return Demand(source, tuple(pod_sets), unreadable, False, estimated.violation, frozenset(asked - counted), added)


def _amounts(values: Quantities) -> dict[str, int]:
    """The readable amounts, without `pods`, which some releases record and which is counted apart."""
    return {name: to_amount(name, nanos) for name, nanos in values if nanos is not None and name != "pods"}


def _readable(values: Quantities) -> dict[str, int]:
    return {name: nanos for name, nanos in values if nanos is not None}


def _add(total: dict[str, int], more: Amounts) -> dict[str, int]:
    for name, value in more.items():
        total[name] = total.get(name, 0) + value
    return total


def _with_defaults(container: Container, limits: tuple[Limit, ...]) -> Container:
    """The container with defaults filled in. A LimitRange's default request comes before its own limit."""
    own_requests, own_limits = dict(container.requests), dict(container.limits)
    for limit in limits:
        if limit.type == ("Pod" if container.role == "pod" else "Container"):
            own_limits = dict(limit.default) | own_limits
            own_requests = dict(limit.default_request) | own_requests
    return Container(container.role, tuple((own_limits | own_requests).items()), tuple(own_limits.items()))


def _pod_request(containers: list[Container], overhead: Quantities) -> dict[str, int]:
    running: dict[str, int] = {}
    starting: dict[str, int] = {}
    pod_level: dict[str, int] = {}
    # Init containers come first, so `running` holds just the sidecars that were declared before each.
    for container in containers:
        requests = _readable(container.requests)
        if container.role == "init":
            for name, nanos in _add(requests, running).items():
                starting[name] = max(starting.get(name, 0), nanos)
        elif container.role == "pod":
            pod_level = {n: v for n, v in requests.items() if n in ("cpu", "memory") or n.startswith("hugepages-")}
        else:
            _add(running, requests)
    total = {name: max(running.get(name, 0), starting.get(name, 0)) for name in running | starting}
    return _add(total | pod_level, _readable(overhead))


def _violations(
    pod_set: str, containers: list[Container], per_pod: Amounts, limits: tuple[Limit, ...]
) -> list[Violation]:
    def check(rule: Literal["limit", "max", "min"], scope: str, values: Amounts, bounds: Quantities) -> None:
        for name, bound in _readable(bounds).items():
            if name in values and (values[name] < bound if rule == "min" else values[name] > bound):
                found.append(
                    Violation(rule, scope, pod_set, name, to_amount(name, values[name]), to_amount(name, bound))
                )

    found: list[Violation] = []
    for container in containers:
        check(
            "limit", "Pod" if container.role == "pod" else "Container", _readable(container.requests), container.limits
        )
    own = [_readable(values) for each in containers if each.role != "pod" for values in (each.requests, each.limits)]
    bounded: dict[str, Sequence[Amounts]] = {"Container": own, "Pod": [per_pod]}
    for limit in limits:
        for values in bounded.get(limit.type, ()):
            check("max", limit.type, values, limit.max)
            check("min", limit.type, values, limit.min)
    return found
