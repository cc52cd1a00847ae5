"""Which flavors of a ClusterQueue each pod set may use, whatever is free.

A pod set needs one flavor from each resource group that covers something that it requests; each such choice is a
step. A flavor is ruled out by a taint that the Pods do not tolerate, by Node labels against their selector or affinity,
or by a topology that does not suit their request. `evaluate.py` chooses among the rest.

In Kueue: scheduler/flavorassigner/.
"""

from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import le
from typing import Literal, NamedTuple

from ..model.caches import interned
from ..model.fields import share
from ..model.pod_set import PodSet
from ..model.queues import AdmissionCheck, ClusterQueue, Flavor, FlavorResource, ResourceGroup, Topology
from ..model.requests import Demand, PodSetDemand
from ..model.selectors import unmet_affinity, untolerated
from .rules import Rule, Rules

Assignment = tuple[str, ...]
"""A flavor for each step."""

Room = Callable[[FlavorResource], int]
"""Gives the amount that there is of a flavor and resource."""

RejectionCause = Literal["taint", "affinity", "no_topology", "only_topology", "level", "slice_level", "kueue"]

PROVISIONING = "kueue.x-k8s.io/provisioning-request"
_DELAYING_CONTROLLERS = (PROVISIONING, "kueue.x-k8s.io/multikueue")


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Layout:
    """The flavors that a ClusterQueue offers. Queues that offer the same share one, and so share their options."""

    groups: tuple[ResourceGroup, ...]
    flavors: Mapping[str, Flavor]
    levels: Mapping[str, tuple[str, ...]]
    """By the name of the Topology."""
    rules: Rules
    delayed: frozenset[str]
    """Flavors in which Pods are placed only after an admission check has brought Nodes or chosen a cluster."""

    @property
    def only_topologies(self) -> bool:
        return all(flavor.topology for flavor in self.flavors.values())

    def covers(self, resource: str) -> bool:
        return any(resource in group.resources for group in self.groups)

    def oldest(self) -> "Layout":
        """Return the layout without the rules that the cluster may lack. By these, no more flavors are allowed."""
        return replace(self, rules=Rules(self.rules.on - self.rules.unknown))


def checks_for(queue: ClusterQueue, flavors: Collection[str]) -> list[str]:
    """Return the admission checks that a Workload with these flavors must pass."""
    checks = []
    for name in queue.checks:
        on_flavors = queue.check_flavors.get(name)
        if not on_flavors or any(flavor in flavors for flavor in on_flavors):
            checks.append(name)
    return checks


def layout_of(
    queue: ClusterQueue,
    flavors: Mapping[str, Flavor],
    topologies: Mapping[str, Topology],
    checks: Mapping[str, AdmissionCheck],
    rules: Rules,
) -> Layout:
    offered = tuple(flavors[name] for name in queue.flavors if name in flavors)
    used = tuple(topologies[flavor.topology] for flavor in offered if flavor.topology and flavor.topology in topologies)
    delaying = {name for name in queue.checks if name not in checks or checks[name].controller in _DELAYING_CONTROLLERS}
    delayed = frozenset(name for name in queue.flavors if delaying.intersection(checks_for(queue, [name])))
    return _layout(queue.groups, offered, used, rules, delayed)


@interned
def _layout(
    groups: tuple[ResourceGroup, ...],
    flavors: tuple[Flavor, ...],
    topologies: tuple[Topology, ...],
    rules: Rules,
    delayed: frozenset[str],
) -> Layout:
    return Layout(
        groups=groups,
        flavors={flavor.name: flavor for flavor in flavors},
        levels={topology.name: topology.levels for topology in topologies},
        rules=rules,
        delayed=delayed,
    )


class Rejection(NamedTuple):
    """Why a pod set may not use a flavor. The cause `kueue` is for what only Kueue's message shows."""

    flavor: str
    cause: RejectionCause
    detail: str = ""


class PodSetRequest(NamedTuple):
    """What all Pods of a pod set together request of one resource."""

    pod_set: str
    resource: str
    amount: int


class Unplaceable(NamedTuple):
    """A pod set that must be placed in a topology, and does not get exactly one flavor with a Topology."""

    pod_set: str
    groups: tuple[ResourceGroup, ...]
    """The resource groups that would each give it such a flavor: none, or several."""


class FlavorStep(NamedTuple):
    """One choice of flavor: for a pod set, or a group of them, and one resource group."""

    pod_sets: tuple[PodSetDemand, ...]
    group: ResourceGroup
    amounts: tuple[int, ...]
    """The totals, by resource."""
    flavors: Mapping[str, tuple[FlavorResource, ...]]
    """Those that it may use, in Kueue's order, each with a pair for each of the amounts."""
    rejections: tuple[Rejection, ...]

    @property
    def requests(self) -> list[PodSetRequest]:
        return _requests(self.pod_sets, self.group)

    def usage(self, flavor: str, taken: Mapping[FlavorResource, int]) -> dict[FlavorResource, int]:
        """Return what the step uses in a flavor, plus what earlier steps have `taken` of the same pairs."""
        usage = dict(zip(self.flavors[flavor], self.amounts, strict=True))
        if taken:
            for pair in usage:
                usage[pair] += taken.get(pair, 0)
        return usage

    def fits(self, flavor: str, taken: Mapping[FlavorResource, int], room: Room) -> bool:
        """Return whether the step's `usage` in a flavor is within the room."""
        amounts = self.usage(flavor, taken).values() if taken else self.amounts
        # This is the innermost test of every evaluation, so it stays out of Python's own loops.
        return all(map(le, amounts, map(room, self.flavors[flavor])))


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class FlavorOptions:
    """A request against one Layout. It compares by identity, so that equal Workloads are one equivalence class."""

    steps: tuple[FlavorStep, ...]
    uncovered: tuple[PodSetRequest, ...]
    """Requests for resources that no resource group covers."""
    unplaceable: tuple[Unplaceable, ...]
    pod_sets: tuple[PodSetDemand, ...]
    layout: Layout
    known: tuple[Rejection, ...]
    """Rejections that Kueue has made."""
    optional_pods: int
    """How many Pods partial admission may leave out."""

    def without(self, pods: int) -> "FlavorOptions":
        """Return the options with so many of the optional Pods left out, from each pod set in proportion."""
        if not pods:
            return self
        smaller = []
        for pod_set in self.pod_sets:
            left_out = _optional_pods(pod_set) * pods // self.optional_pods
            smaller.append(pod_set.resized(pod_set.pods - left_out))
        return options_for(tuple(smaller), self.layout, self.known)

    @property
    def least(self) -> "FlavorOptions":
        """The options for the fewest Pods that partial admission allows."""
        return self.without(self.optional_pods)

    @property
    def refusals(self) -> tuple[Unplaceable, ...]:
        """The pod sets for whose sake Kueue refuses the request."""
        return self.unplaceable if self.unplaceable and Rule.POD_SET_NEEDS_ONE_TOPOLOGY in self.layout.rules else ()

    def allows(self, assignment: Assignment) -> bool:
        """Return whether Kueue could give these flavors, were enough quota free."""
        if self.uncovered or self.refusals or len(assignment) != len(self.steps):
            return False
        return all(flavor in step.flavors for flavor, step in zip(assignment, self.steps, strict=True))

    def to_place(self, assignment: Assignment, among: Container[str]) -> list[tuple[str, FlavorStep]]:
        """Return the steps whose Pods Kueue places before admission, each with its flavor if that is `among` these."""
        # Pod sets have a step for each resource group, and are placed once.
        by_pod_sets = {}
        left_out = {unplaceable.pod_set for unplaceable in self.unplaceable}
        for flavor, step in zip(assignment, self.steps, strict=True):
            if left_out and left_out.issuperset(pod_set.spec.name for pod_set in step.pod_sets):
                continue
            if flavor in among and flavor not in self.layout.delayed and any(pod_set.pods for pod_set in step.pod_sets):
                by_pod_sets[id(step.pod_sets)] = (flavor, step)
        return list(by_pod_sets.values())

    def usage(self, assignment: Assignment) -> dict[FlavorResource, int]:
        """Return the quota that all steps take in these flavors."""
        taken: dict[FlavorResource, int] = {}
        for step, flavor in zip(self.steps, assignment, strict=True):
            taken |= step.usage(flavor, taken)
        return taken


def _optional_pods(pod_set: PodSetDemand) -> int:
    if pod_set.spec.min_pods is None:
        return 0
    return max(0, pod_set.pods - pod_set.spec.min_pods)


@interned
def flavor_options(demand: Demand, layout: Layout, known: tuple[Rejection, ...] = ()) -> FlavorOptions:
    """Return the options that all equal Workloads share.

    `known` are rejections that Kueue has made. They count only where the objects cannot show them to be old.
    """
    return options_for(demand.pod_sets, layout, known)


def options_for(pod_sets: tuple[PodSetDemand, ...], layout: Layout, known: tuple[Rejection, ...] = ()) -> FlavorOptions:
    """Work out the steps of these pod sets, and the flavors that each may use."""
    pod_sets = _as_understood(pod_sets, layout.rules)
    counts_zero = Rule.ZERO_REQUEST_NEEDS_NO_QUOTA not in layout.rules
    steps = []
    uncovered = []
    for members in _pod_set_groups(pod_sets):
        for pod_set in members:
            for resource, amount in pod_set.amounts.items():
                if (amount or counts_zero) and not layout.covers(resource):
                    uncovered.append(PodSetRequest(pod_set.spec.name, resource, amount))
        for group in layout.groups:
            requests = _requests(members, group)
            if requests:
                steps.append(_step(members, requests, group, layout, known))
    return FlavorOptions(
        steps=tuple(steps),
        uncovered=tuple(uncovered),
        unplaceable=() if uncovered else tuple(_unplaceable(pod_sets, steps, layout)),
        pod_sets=pod_sets,
        layout=layout,
        known=known,
        optional_pods=sum(map(_optional_pods, pod_sets)),
    )


def _as_understood(pod_sets: tuple[PodSetDemand, ...], rules: Rules) -> tuple[PodSetDemand, ...]:
    """Return the pod sets without the fields that this Kueue ignores."""
    if all(pod_set.spec.topology is None and pod_set.spec.min_pods is None for pod_set in pod_sets):
        return pod_sets
    understood = tuple(pod_set._replace(spec=_understood_spec(pod_set.spec, rules)) for pod_set in pod_sets)
    return pod_sets if understood == pod_sets else understood  # The usual case keeps no copy.


def _understood_spec(spec: PodSet, rules: Rules) -> PodSet:
    if Rule.PARTIAL_ADMISSION not in rules or (spec.min_pods == 0 and Rule.MIN_COUNT_MAY_BE_ZERO not in rules):
        spec = spec._replace(min_pods=None)
    request = spec.topology
    if request is None or Rule.TOPOLOGY not in rules:
        return spec._replace(topology=None)
    if Rule.TOPOLOGY_SLICES_AND_GROUPS in rules:
        return spec
    if request.slices and not request.level:
        return spec._replace(topology=None)
    return spec._replace(topology=request._replace(slices=(), group=None))


def _unplaceable(pod_sets: tuple[PodSetDemand, ...], steps: list[FlavorStep], layout: Layout) -> Iterator[Unplaceable]:
    """Yield the pod sets for which Kueue finds no single topology, whichever flavors it chooses."""
    with_topology = {name for name, flavor in layout.flavors.items() if flavor.topology}
    if not with_topology or not all(step.flavors and layout.flavors.keys() >= set(step.flavors) for step in steps):
        return
    for pod_set in pod_sets:
        if not pod_set.pods or not (pod_set.spec.topology or layout.only_topologies):
            continue
        own_steps = _steps_of(pod_set, steps, layout.rules)
        certain = tuple(step.group for step in own_steps if with_topology.issuperset(step.flavors))
        if len(certain) > 1 or all(with_topology.isdisjoint(step.flavors) for step in own_steps):
            yield Unplaceable(pod_set.spec.name, certain)


def _steps_of(pod_set: PodSetDemand, steps: list[FlavorStep], rules: Rules) -> list[FlavorStep]:
    """Return the steps whose flavor a pod set gets. In a group, those are only for what it requests itself."""
    of_its_group = [step for step in steps if any(member is pod_set for member in step.pod_sets)]
    own = [step for step in of_its_group if _requests((pod_set,), step.group)]
    if not own and Rule.GROUP_GIVES_FLAVOR_WITHOUT_REQUESTS in rules:
        return of_its_group
    return own


def _pod_set_groups(pod_sets: tuple[PodSetDemand, ...]) -> list[tuple[PodSetDemand, ...]]:
    """Group the pod sets that must get the same flavors: those that have the same pod set group name."""
    groups: dict[str | int, list[PodSetDemand]] = {}
    for index, pod_set in enumerate(pod_sets):
        topology = pod_set.spec.topology
        key = topology.group if topology and topology.group else index
        groups.setdefault(key, []).append(pod_set)
    if len(groups) == 1:
        return [pod_sets]  # The usual case keeps no second tuple.
    return [tuple(members) for members in groups.values()]


def _requests(pod_sets: tuple[PodSetDemand, ...], group: ResourceGroup) -> list[PodSetRequest]:
    """Return the requests that a resource group covers. The number of Pods is one, if it covers `pods`."""
    requests = []
    for pod_set in pod_sets:
        for resource, amount in pod_set.amounts.items():
            if resource in group.resources:
                requests.append(PodSetRequest(pod_set.spec.name, resource, amount))
    if "pods" in group.resources:
        requests += [PodSetRequest(pod_set.spec.name, "pods", pod_set.pods) for pod_set in pod_sets]
    return requests


def _step(
    pod_sets: tuple[PodSetDemand, ...],
    requests: list[PodSetRequest],
    group: ResourceGroup,
    layout: Layout,
    known: tuple[Rejection, ...],
) -> FlavorStep:
    totals: dict[str, int] = {}
    for request in requests:
        totals[request.resource] = totals.get(request.resource, 0) + request.amount
    rejections = _rejections(pod_sets, group, layout, known)
    rejected = {rejection.flavor for rejection in rejections}
    allowed = tuple(name for name in group.flavors if name not in rejected)
    return FlavorStep(pod_sets, group, tuple(totals.values()), _pairs(allowed, tuple(totals)), tuple(rejections))


class _Pairs(dict[str, tuple[FlavorResource, ...]]):
    """The pairs of each flavor. Unlike a plain dict, it can be interned."""


@interned
def _pairs(flavors: tuple[str, ...], resources: tuple[str, ...]) -> Mapping[str, tuple[FlavorResource, ...]]:
    pairs = _Pairs()
    for flavor in flavors:
        pairs[flavor] = tuple(share(FlavorResource(flavor, resource)) for resource in resources)
    return pairs


def _rejections(
    pod_sets: tuple[PodSetDemand, ...], group: ResourceGroup, layout: Layout, known: tuple[Rejection, ...]
) -> list[Rejection]:
    """Return the first objection to each flavor of the group that the pod sets may not use."""
    specs = [pod_set.spec for pod_set in pod_sets]
    constrained = any(spec.topology or spec.node_selector or spec.affinity for spec in specs)
    known_causes: dict[str, set[RejectionCause]] = {}
    for known_rejection in known:
        known_causes.setdefault(known_rejection.flavor, set()).add(known_rejection.cause)
    rejections = []
    for name in group.flavors:
        flavor = layout.flavors.get(name)
        causes = known_causes.get(name, ())
        if "kueue" in causes or (causes and flavor is None):
            rejections.append(Rejection(name, "kueue"))
        elif flavor and (constrained or flavor.topology or flavor.taints):
            on_group_keys = _matches_on_group_keys(layout.rules, rejected_by_kueue="affinity" in causes)
            for spec in specs:
                rejection = (
                    _reject_by_topology(spec, flavor, group, layout)
                    or _reject_by_taint(spec, flavor)
                    or _reject_by_affinity(spec, flavor, group, layout, on_group_keys)
                )
                if rejection:
                    rejections.append(rejection)
                    break
    return rejections


def _matches_on_group_keys(rules: Rules, rejected_by_kueue: bool) -> bool:
    """Return whether a selector is matched on the label keys of all flavors of the group, as in older releases."""
    if rejected_by_kueue and (rules.assumed or Rule.SELECTOR_ON_OWN_LABEL_KEYS in rules.unknown):
        return True
    return Rule.SELECTOR_ON_OWN_LABEL_KEYS not in rules


def _reject_by_topology(spec: PodSet, flavor: Flavor, group: ResourceGroup, layout: Layout) -> Rejection | None:
    if spec.topology is None:
        if flavor.topology and not layout.only_topologies:
            return Rejection(flavor.name, "only_topology")
        return None
    if flavor.topology is None:
        if Rule.QUOTA_ONLY_FLAVOR_BESIDE_TOPOLOGY not in layout.rules:
            return Rejection(flavor.name, "no_topology")
        for container in spec.containers:
            if any(resource in group.resources for resource, _ in (*container.requests, *container.limits)):
                return Rejection(flavor.name, "no_topology")
        return None
    levels = layout.levels.get(flavor.topology)
    if not levels:
        return None
    slice_levels = [layer.level for layer in spec.topology.slices]
    for level in (spec.topology.level, *slice_levels):
        if level and level not in levels:
            return Rejection(flavor.name, "level", level)
    if spec.topology.level and slice_levels and levels.index(slice_levels[0]) < levels.index(spec.topology.level):
        return Rejection(flavor.name, "slice_level", slice_levels[0])
    return None


def _reject_by_taint(spec: PodSet, flavor: Flavor) -> Rejection | None:
    taint = untolerated(flavor.taints, spec.tolerations + flavor.tolerations)
    return Rejection(flavor.name, "taint", str(taint)) if taint else None


def _reject_by_affinity(
    spec: PodSet, flavor: Flavor, group: ResourceGroup, layout: Layout, on_group_keys: bool
) -> Rejection | None:
    """Match the Pods' selector and affinity against the flavor's labels. Label keys that it lacks are ignored."""
    keys_from = [flavor]
    if on_group_keys:
        keys_from = [layout.flavors[name] for name in group.flavors if name in layout.flavors]
    keys = {key for peer in keys_from for key, _ in peer.node_labels}
    unmet = unmet_affinity(spec.node_selector, spec.affinity, dict(flavor.node_labels), keys)
    return Rejection(flavor.name, "affinity", str(unmet)) if unmet else None


class UndecidedError(Exception):
    """A search has used up its budget, so the answer is not known."""
