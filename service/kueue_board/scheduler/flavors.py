"""Which flavors of a ClusterQueue each pod set may use, whatever is free.

A pod set needs one flavor from each resource group that covers something that it requests; each such choice is a
step. A flavor is ruled out by a taint that the Pods do not tolerate, by Node labels against their selector or affinity,
or by a topology that does not suit their request. `evaluate.py` chooses among the rest.

In Kueue: scheduler/flavorassigner/.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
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

RejectionCause = Literal["taint", "affinity", "no_topology", "only_topology", "level", "kueue"]

PROVISIONING = "kueue.x-k8s.io/provisioning-request"
_DELAYING_CONTROLLERS = (PROVISIONING, "kueue.x-k8s.io/multikueue")
_MOST_RETRIES = 4_000
"""The tests of one resource that `any_assignment` may make, after each flavor of each step has had its first."""


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Layout:
    """The flavors that a ClusterQueue offers. Queues that offer the same share one, and so share their options."""

    groups: tuple[ResourceGroup, ...]
    flavors: Mapping[str, Flavor]
    levels: Mapping[str, tuple[str, ...]]
    """By the name of the Topology."""
    older_affinity: bool
    """Whether affinity is matched as before 0.17.8 and 0.18.4: on the label keys of every flavor in the group."""
    delayed: frozenset[str]
    """Flavors in which Pods are placed only after an admission check has brought Nodes or chosen a cluster."""

    @property
    def only_topologies(self) -> bool:
        return all(flavor.topology for flavor in self.flavors.values())

    def covers(self, resource: str) -> bool:
        return any(resource in group.resources for group in self.groups)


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
    return _layout(queue.groups, offered, used, Rule.SELECTOR_ON_OWN_LABEL_KEYS not in rules, delayed)


@interned
def _layout(
    groups: tuple[ResourceGroup, ...],
    flavors: tuple[Flavor, ...],
    topologies: tuple[Topology, ...],
    older_affinity: bool,
    delayed: frozenset[str],
) -> Layout:
    return Layout(
        groups=groups,
        flavors={flavor.name: flavor for flavor in flavors},
        levels={topology.name: topology.levels for topology in topologies},
        older_affinity=older_affinity,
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

    def to_place(self, assignment: Assignment, among: Container[str]) -> list[tuple[str, FlavorStep]]:
        """Return the steps whose Pods Kueue places before admission, each with its flavor if that is `among` these."""
        # Pod sets have a step for each resource group, and are placed once.
        by_pod_sets = {}
        for flavor, step in zip(assignment, self.steps, strict=True):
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
    fewest = pod_set.spec.min_pods or pod_set.pods
    return max(0, pod_set.pods - fewest)


@interned
def flavor_options(demand: Demand, layout: Layout, known: tuple[Rejection, ...] = ()) -> FlavorOptions:
    """Return the options that all equal Workloads share.

    `known` are rejections that Kueue has made. They count only where the objects cannot show them to be old.
    """
    return options_for(demand.pod_sets, layout, known)


def options_for(pod_sets: tuple[PodSetDemand, ...], layout: Layout, known: tuple[Rejection, ...] = ()) -> FlavorOptions:
    """Work out the steps of these pod sets, and the flavors that each may use."""
    steps = []
    uncovered = []
    for members in _pod_set_groups(pod_sets):
        for pod_set in members:
            for resource, amount in pod_set.amounts.items():
                if amount and not layout.covers(resource):
                    uncovered.append(PodSetRequest(pod_set.spec.name, resource, amount))
        for group in layout.groups:
            requests = _requests(members, group)
            if requests:
                steps.append(_step(members, requests, group, layout, known))
    return FlavorOptions(
        steps=tuple(steps),
        uncovered=tuple(uncovered),
        pod_sets=pod_sets,
        layout=layout,
        known=known,
        optional_pods=sum(map(_optional_pods, pod_sets)),
    )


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
            older_affinity = layout.older_affinity or "affinity" in causes
            for spec in specs:
                rejection = (
                    _reject_by_topology(spec, flavor, group, layout)
                    or _reject_by_taint(spec, flavor)
                    or _reject_by_affinity(spec, flavor, group, layout, older_affinity)
                )
                if rejection:
                    rejections.append(rejection)
                    break
    return rejections


def _reject_by_topology(spec: PodSet, flavor: Flavor, group: ResourceGroup, layout: Layout) -> Rejection | None:
    if spec.topology is None:
        if flavor.topology and not layout.only_topologies:
            return Rejection(flavor.name, "only_topology")
        return None
    if flavor.topology is None:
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
    return None


def _reject_by_taint(spec: PodSet, flavor: Flavor) -> Rejection | None:
    taint = untolerated(flavor.taints, spec.tolerations + flavor.tolerations)
    return Rejection(flavor.name, "taint", str(taint)) if taint else None


def _reject_by_affinity(
    spec: PodSet, flavor: Flavor, group: ResourceGroup, layout: Layout, older_affinity: bool
) -> Rejection | None:
    """Match the Pods' selector and affinity against the flavor's labels. Label keys that it lacks are ignored."""
    keys_from = [flavor]
    if older_affinity:
        keys_from = [layout.flavors[name] for name in group.flavors if name in layout.flavors]
    keys = {key for peer in keys_from for key, _ in peer.node_labels}
    unmet = unmet_affinity(spec.node_selector, spec.affinity, dict(flavor.node_labels), keys)
    return Rejection(flavor.name, "affinity", str(unmet)) if unmet else None


class UndecidedError(Exception):
    """A search has used up its budget, so the answer is not known."""


def any_assignment(steps: Iterable[FlavorStep], room: Room) -> Assignment | None:
    """Return some assignment that fits in the room, or None if there is none. It may raise UndecidedError.

    Which one Kueue makes depends on what is free at the time.
    """
    steps = list(steps)
    choices = [[flavor for flavor in step.flavors if step.fits(flavor, {}, room)] for step in steps]
    if not all(choices):
        return None
    if len(steps) < 2:
        return tuple(flavors[0] for flavors in choices)
    if _exceeds_all_flavors(steps, choices, room):
        return None
    return _Backtracking(steps, choices, room).assign_from(0, {})


def _exceeds_all_flavors(steps: list[FlavorStep], choices: list[list[str]], room: Room) -> bool:
    """Return whether all flavors together lack some resource: for the sum of the requests, or for their number."""
    requests: dict[str, list[int]] = {}
    pairs: set[FlavorResource] = set()
    for step, flavors in zip(steps, choices, strict=True):
        for flavor in flavors:
            pairs.update(step.flavors[flavor])
        for pair, amount in step.usage(flavors[0], {}).items():
            requests.setdefault(pair.resource, []).append(amount)
    rooms: dict[str, list[int]] = {}
    for pair in pairs:
        rooms.setdefault(pair.resource, []).append(room(pair))
    for resource, amounts in requests.items():
        # No flavor holds more requests than it would of the smallest ones.
        running_totals = list(accumulate(sorted(amounts)))
        most_held = sum(bisect_right(running_totals, amount) for amount in rooms[resource])
        if sum(amounts) > sum(rooms[resource]) or len(amounts) > most_held:
            return True
    return False


class _Backtracking:
    """Tries the combinations of the steps' choices, depth first, for a bounded number of trials."""

    def __init__(self, steps: list[FlavorStep], choices: list[list[str]], room: Room) -> None:
        self._steps = steps
        self._choices = choices
        self._room = room
        most_resources = max(len(step.amounts) for step in steps)
        self._trials_left = sum(map(len, choices)) + _MOST_RETRIES // most_resources

    def assign_from(self, index: int, taken: dict[FlavorResource, int]) -> Assignment | None:
        """Return flavors for the steps from `index` on, given what the earlier ones have `taken`."""
        if index == len(self._steps):
            return ()
        step = self._steps[index]
        for flavor in self._choices[index]:
            if not self._trials_left:
                raise UndecidedError
            self._trials_left -= 1
            if step.fits(flavor, taken, self._room):
                rest = self.assign_from(index + 1, taken | step.usage(flavor, taken))
                if rest is not None:
                    return flavor, *rest
        return None
