"""Which flavors of a ClusterQueue each pod set may use, whatever is free (scheduler/flavorassigner/)."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from operator import le
from typing import Literal, NamedTuple

from ..model.caches import interned
from ..model.fields import share
from ..model.queues import AdmissionCheck, ClusterQueue, Flavor, FlavorResource, ResourceGroup, Topology
from ..model.requests import Demand, PodSetDemand
from ..model.selectors import unmet_affinity, untolerated

Assignment = tuple[str, ...]
"""A flavor for each step."""

RejectionCause = Literal["taint", "affinity", "no_topology", "only_topology", "level", "kueue"]

PROVISIONING = "kueue.x-k8s.io/provisioning-request"
_DELAYING = (PROVISIONING, "kueue.x-k8s.io/multikueue")
_MOST_RETRIES = 4_000
"""Tests of one resource, after each flavor of each step has had its first."""


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Layout:
    """The flavors that a ClusterQueue offers. Queues that offer the same share one, and so share their options."""

    groups: tuple[ResourceGroup, ...]
    flavors: Mapping[str, Flavor]
    levels: Mapping[str, tuple[str, ...]]
    """By the name of the Topology."""
    older_affinity: bool
    delayed: frozenset[str]
    """Flavors in which Pods are placed only after an admission check has brought Nodes or chosen a cluster."""

    @property
    def only_topologies(self) -> bool:
        return all(flavor.topology for flavor in self.flavors.values())

    def covers(self, resource: str) -> bool:
        return any(resource in group.resources for group in self.groups)


def checks_for(queue: ClusterQueue, flavors: Collection[str]) -> list[str]:
    """The admission checks that a Workload with these flavors must pass."""
    only_on = queue.check_flavors
    return [name for name in queue.checks if not only_on.get(name) or any(each in flavors for each in only_on[name])]


def layout_of(
    queue: ClusterQueue,
    flavors: Mapping[str, Flavor],
    topologies: Mapping[str, Topology],
    checks: Mapping[str, AdmissionCheck],
) -> Layout:
    offered = tuple(flavors[name] for name in queue.flavors if name in flavors)
    used = tuple(topologies[flavor.topology] for flavor in offered if flavor.topology and flavor.topology in topologies)
    delaying = {name for name in queue.checks if name not in checks or checks[name].controller in _DELAYING}
    delayed = frozenset(name for name in queue.flavors if delaying.intersection(checks_for(queue, [name])))
    return _layout(queue.groups, offered, used, queue.older_api, delayed)


@interned
def _layout(
    groups: tuple[ResourceGroup, ...],
    flavors: tuple[Flavor, ...],
    topologies: tuple[Topology, ...],
    older: bool,
    delayed: frozenset[str],
) -> Layout:
    levels = {each.name: each.levels for each in topologies}
    return Layout(groups, {each.name: each for each in flavors}, levels, older, delayed)


class Rejection(NamedTuple):
    """Why a pod set may not use a flavor. `kueue` is for what only the caller knows."""

    flavor: str
    cause: RejectionCause
    detail: str = ""


class PodSetRequest(NamedTuple):
    pod_set: str
    resource: str
    amount: int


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
        """With what earlier steps have taken of the same."""
        pairs = zip(self.flavors[flavor], self.amounts, strict=True)
        return {pair: amount + taken.get(pair, 0) for pair, amount in pairs} if taken else dict(pairs)


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class FlavorOptions:
    """A request against one Layout. It compares by identity, so that equal Workloads are one equivalence class."""

    steps: tuple[FlavorStep, ...]
    uncovered: tuple[PodSetRequest, ...]
    pod_sets: tuple[PodSetDemand, ...]
    layout: Layout
    known: tuple[Rejection, ...]
    optional_pods: int
    """How many Pods partial admission may leave out."""

    def without(self, pods: int) -> "FlavorOptions":
        """With so many of the optional Pods left out, from each pod set in proportion."""
        if not pods:
            return self
        fewer = (each.resized(each.pods - _optional(each) * pods // self.optional_pods) for each in self.pod_sets)
        return options_for(tuple(fewer), self.layout, self.known)

    @property
    def least(self) -> "FlavorOptions":
        return self.without(self.optional_pods)

    def to_place(self, assignment: Assignment, among: Container[str]) -> list[tuple[str, FlavorStep]]:
        """The steps whose Pods Kueue places before it admits them, each with its flavor, among those given."""
        steps = zip(assignment, self.steps, strict=True)
        placed = {
            id(step.pod_sets): (name, step) for name, step in steps if name in among and name not in self.layout.delayed
        }
        return [each for each in placed.values() if any(pod_set.pods for pod_set in each[1].pod_sets)]

    def usage(self, assignment: Assignment) -> dict[FlavorResource, int]:
        taken: dict[FlavorResource, int] = {}
        for step, flavor in zip(self.steps, assignment, strict=True):
            taken |= step.usage(flavor, taken)
        return taken


def _optional(pod_set: PodSetDemand) -> int:
    return max(0, pod_set.pods - (pod_set.spec.min_pods or pod_set.pods))


@interned
def flavor_options(demand: Demand, layout: Layout, known: tuple[Rejection, ...] = ()) -> FlavorOptions:
    """`known` are rejections that Kueue has made. They count only where the objects cannot show them to be old."""
    return options_for(demand.pod_sets, layout, known)


def options_for(pod_sets: tuple[PodSetDemand, ...], layout: Layout, known: tuple[Rejection, ...] = ()) -> FlavorOptions:
    together: dict[str | int, list[PodSetDemand]] = {}
    for index, pod_set in enumerate(pod_sets):
        together.setdefault((pod_set.spec.topology and pod_set.spec.topology.group) or index, []).append(pod_set)
    steps, uncovered = [], []
    for members in map(tuple, together.values()) if len(together) != 1 else [pod_sets]:
        for each in members:
            outside = (name for name, amount in each.amounts.items() if amount and not layout.covers(name))
            uncovered += [PodSetRequest(each.spec.name, name, each.amounts[name]) for name in outside]
        for group in layout.groups:
            if covered := _requests(members, group):
                steps.append(_step(members, covered, group, layout, known))
    return FlavorOptions(tuple(steps), tuple(uncovered), pod_sets, layout, known, sum(map(_optional, pod_sets)))


def _requests(pod_sets: tuple[PodSetDemand, ...], group: ResourceGroup) -> list[PodSetRequest]:
    asked = [(each.spec.name, *request) for each in pod_sets for request in each.amounts.items()]
    asked += [(each.spec.name, "pods", each.pods) for each in pod_sets]
    return [PodSetRequest(*each) for each in asked if each[1] in group.resources]


def _step(
    pod_sets: tuple[PodSetDemand, ...],
    requests: list[PodSetRequest],
    group: ResourceGroup,
    layout: Layout,
    known: tuple[Rejection, ...],
) -> FlavorStep:
    totals: dict[str, int] = {}
    for each in requests:
        totals[each.resource] = totals.get(each.resource, 0) + each.amount
    rejections: list[Rejection] = []
    picky = any(each.spec.topology or each.spec.node_selector or each.spec.affinity for each in pod_sets)
    told: dict[str, set[RejectionCause]] = {}
    for rejection in known:
        told.setdefault(rejection.flavor, set()).add(rejection.cause)
    for name in group.flavors:
        causes = told.get(name, ())
        if "kueue" in causes or (causes and name not in layout.flavors):
            rejections.append(Rejection(name, "kueue"))
        elif (flavor := layout.flavors.get(name)) and (picky or flavor.topology or flavor.taints):
            older = layout.older_affinity or "affinity" in causes
            found = (_reject(each, flavor, group, layout, older) for each in pod_sets)
            rejections += [each for each in found if each][:1]
    rejected = {each.flavor for each in rejections}
    allowed = tuple(name for name in group.flavors if name not in rejected)
    return FlavorStep(pod_sets, group, tuple(totals.values()), _pairs(allowed, tuple(totals)), tuple(rejections))


class _Pairs(dict[str, tuple[FlavorResource, ...]]):
    """Unlike a plain dict, it can be interned."""


@interned
def _pairs(flavors: tuple[str, ...], resources: tuple[str, ...]) -> Mapping[str, tuple[FlavorResource, ...]]:
    return _Pairs((flavor, tuple(share(FlavorResource(flavor, name)) for name in resources)) for flavor in flavors)


def _reject(
    pod_set: PodSetDemand, flavor: Flavor, group: ResourceGroup, layout: Layout, older_affinity: bool
) -> Rejection | None:
    spec = pod_set.spec
    if spec.topology is None:
        if flavor.topology and not layout.only_topologies:
            return Rejection(flavor.name, "only_topology")
    elif flavor.topology is None:
        own = {name for container in spec.containers for name, _ in (*container.requests, *container.limits)}
        if own.intersection(group.resources):
            return Rejection(flavor.name, "no_topology")
    elif levels := layout.levels.get(flavor.topology):
        for level in (spec.topology.level, *(layer.level for layer in spec.topology.slices)):
            if level and level not in levels:
                return Rejection(flavor.name, "level", level)
    if taint := untolerated(flavor.taints, spec.tolerations + flavor.tolerations):
        return Rejection(flavor.name, "taint", str(taint))
    # Releases before 0.17.8 and 0.18.4 look at the label keys of every flavor in the group.
    peers = [layout.flavors[name] for name in group.flavors if name in layout.flavors] if older_affinity else [flavor]
    keys = {key for peer in peers for key, _ in peer.node_labels}
    if unmet := unmet_affinity(spec.node_selector, spec.affinity, dict(flavor.node_labels), keys):
        return Rejection(flavor.name, "affinity", str(unmet))
    return None


class UndecidedError(Exception):
    """A search has used up its budget, so the answer is not known."""


def any_assignment(steps: Iterable[FlavorStep], room: Callable[[FlavorResource], int]) -> Assignment | None:
    """Any assignment at all that fits in the room. Which one Kueue makes depends on what is free at the time."""
    steps = list(steps)
    choices = [
        [name for name, pairs in step.flavors.items() if all(map(le, step.amounts, map(room, pairs)))] for step in steps
    ]
    if not all(choices):
        return None
    if len(steps) < 2:
        return tuple(names[0] for names in choices)
    if _overfull(steps, choices, room):
        return None
    trials = iter(range(sum(map(len, choices)) + _MOST_RETRIES // max(len(step.amounts) for step in steps)))
    return _search(steps, choices, {}, room, trials)


def _overfull(steps: list[FlavorStep], choices: list[list[str]], room: Callable[[FlavorResource], int]) -> bool:
    """Whether all flavors together lack some resource: for the sum of the requests, or for their number."""
    amounts: dict[str, list[int]] = {}
    pairs: set[FlavorResource] = set()
    for step, names in zip(steps, choices, strict=True):
        pairs.update(*map(step.flavors.__getitem__, names))
        for pair, amount in zip(step.flavors[names[0]], step.amounts, strict=True):
            amounts.setdefault(pair.resource, []).append(amount)
    rooms: dict[str, list[int]] = {}
    for pair in pairs:
        rooms.setdefault(pair.resource, []).append(room(pair))
    for resource, asked in amounts.items():
        sums = list(accumulate(sorted(asked)))
        if sums[-1] > sum(rooms[resource]) or len(asked) > sum(bisect_right(sums, each) for each in rooms[resource]):
            return True
    return False


def _search(
    steps: list[FlavorStep],
    choices: list[list[str]],
    taken: dict[FlavorResource, int],
    room: Callable[[FlavorResource], int],
    trials: Iterator[int],
) -> Assignment | None:
    if not steps:
        return ()
    for flavor in choices[0]:
        if next(trials, None) is None:
            raise UndecidedError
        usage = steps[0].usage(flavor, taken)
        fits = all(map(le, usage.values(), map(room, usage)))
        if fits and (rest := _search(steps[1:], choices[1:], taken | usage, room, trials)) is not None:
            return flavor, *rest
    return None
