"""Which flavors of a ClusterQueue each pod set may use. It does not depend on how much quota is free."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from ..diagnosis.messages import FlavorComplaint
from ..model.queues import ClusterQueue, Flavor, ResourceGroup, Topology
from ..model.requests import Demand, PodSetDemand
from ..model.selectors import unmet_affinity, untolerated


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    """The flavors that a ClusterQueue offers. Queues that offer the same share one, and so share their plans."""

    groups: tuple[ResourceGroup, ...]
    flavors: Mapping[str, Flavor]
    levels: Mapping[str, tuple[str, ...]]
    """By the name of the Topology."""
    older_affinity: bool

    @property
    def only_topologies(self) -> bool:
        return all(flavor.topology for flavor in self.flavors.values())

    def covers(self, resource: str) -> bool:
        return any(resource in group.resources for group in self.groups)


def layout_of(queue: ClusterQueue, flavors: Mapping[str, Flavor], topologies: Mapping[str, Topology]) -> Layout:
    offered = tuple(flavors[name] for name in queue.flavors if name in flavors)
    used = tuple(topologies[flavor.topology] for flavor in offered if flavor.topology and flavor.topology in topologies)
    return _layout(queue.groups, offered, used, queue.older_api)


@lru_cache(maxsize=4096)
def _layout(
    groups: tuple[ResourceGroup, ...], flavors: tuple[Flavor, ...], topologies: tuple[Topology, ...], older: bool
) -> Layout:
    return Layout(groups, {flavor.name: flavor for flavor in flavors}, dict(topologies), older)


class Rejection(NamedTuple):
    flavor: str
    cause: Literal["taint", "affinity", "no_topology", "only_topology", "level", "kueue"]
    detail: str = ""


class FlavorStep(NamedTuple):
    """One choice of flavor: for a pod set, or a group of them, and one resource group."""

    needs: tuple[tuple[str, int], ...]
    flavors: tuple[str, ...]
    """Those that it may use, in the order in which Kueue tries them."""
    rejections: tuple[Rejection, ...]
    shares: tuple[tuple[str, str, int], ...]
    """Pod set, resource and amount."""


@dataclass(frozen=True, slots=True, eq=False)
class FlavorOptions:
    steps: tuple[FlavorStep, ...]
    uncovered: tuple[tuple[str, str, int], ...]
    """Pod set, resource and amount."""


@lru_cache(maxsize=16384)
def flavor_options(demand: Demand, layout: Layout, refusals: tuple[FlavorComplaint, ...] = ()) -> FlavorOptions:
    """`refusals` are Kueue's own. They count only where the objects cannot show them to be out of date."""
    together: dict[str, list[PodSetDemand]] = {}
    for index, pod_set in enumerate(demand.pod_sets):
        topology = pod_set.spec.topology
        together.setdefault(f"group {topology.group}" if topology and topology.group else str(index), []).append(
            pod_set
        )
    steps, uncovered = [], []
    for pod_sets in together.values():
        shares = [(each.spec.name, name, amount) for each in pod_sets for name, amount in each.amounts.items()]
        uncovered += [share for share in shares if share[2] and not layout.covers(share[1])]
        shares += [(each.spec.name, "pods", each.pods) for each in pod_sets]
        for group in layout.groups:
            if covered := tuple(share for share in shares if share[1] in group.resources):
                steps.append(_step(pod_sets, covered, group, layout, refusals))
    return FlavorOptions(tuple(steps), tuple(uncovered))


def _step(
    pod_sets: list[PodSetDemand],
    shares: tuple[tuple[str, str, int], ...],
    group: ResourceGroup,
    layout: Layout,
    refusals: tuple[FlavorComplaint, ...],
) -> FlavorStep:
    needs: dict[str, int] = {}
    for _, resource, amount in shares:
        needs[resource] = needs.get(resource, 0) + amount
    allowed, rejections = [], []
    for name in group.flavors:
        refused = {complaint.kind for complaint in refusals if complaint.flavor == name}
        if "barred" in refused or (refused and name not in layout.flavors):
            rejection: Rejection | None = Rejection(name, "kueue")
        elif flavor := layout.flavors.get(name):
            older = layout.older_affinity or "affinity" in refused
            rejection = next(filter(None, (_reject(each, flavor, group, layout, older) for each in pod_sets)), None)
        else:
            rejection = None
        if rejection:
            rejections.append(rejection)
        else:
            allowed.append(name)
    return FlavorStep(tuple(needs.items()), tuple(allowed), tuple(rejections), shares)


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
        for level in (spec.topology.level, spec.topology.slice_level):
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
