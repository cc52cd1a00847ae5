"""A Workload's Pods beside the Nodes: how many fit, and what is short."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ...model import kinds
from ...model.quantity import is_extended
from ...model.queues import FlavorResource
from ...model.requests import PodSetDemand
from ...scheduler.domains import accepts, in_service, kind_of_pod, nodes_of
from ...scheduler.evaluate import Decision, place
from ...scheduler.flavors import Assignment, FlavorOptions
from ...scheduler.snapshot import CohortSnapshot
from ...scheduler.topology import TopologyRoom, Unplaced
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.evidence import FlavorNodes

ObjectFilter = Callable[[str, str], bool]
"""It takes an object's kind and name."""


class DomainFigures(NamedTuple):
    """One resource in one domain, or in the whole topology, on the Nodes that accept the Pods."""

    resource: str
    free: int
    allocatable: int
    largest_free: int
    """On one leaf."""


class TopologyFit(NamedTuple):
    """For the first pod set that does not fit; else for the first that is placed."""

    flavor: str
    pod_set: PodSetDemand
    fitting: int
    room: TopologyRoom

    @property
    def fits(self) -> bool:
        return self.fitting == self.pod_set.pods

    @property
    def level(self) -> int | None:
        """That of the domain which must hold all."""
        return self.room.topology.required_level(self.pod_set.spec)

    @property
    def accepting(self) -> list[bool]:
        return self.room.topology.accepting(kind_of_pod(self.pod_set)._replace(requests=(), slices=()))

    def figures(self) -> DomainFigures | None:
        """Of the resource that is scarcest in the best domain. None if no Node accepts the Pods."""
        topology, free, level, accepting = self.room.topology, self.room.free, self.level, self.accepting
        domains: dict[int, list[int]] = {}
        for leaf in filter(accepting.__getitem__, range(len(accepting))):
            domains.setdefault(0 if level is None else topology.domain_of[level][leaf], []).append(leaf)
        if not domains:
            return None
        nothing, pods = [0] * len(accepting), self.room.counts(self.pod_set).pods
        asked = dict(kind_of_pod(self.pod_set).requests)
        first = max(asked, key=is_extended)
        best = max(
            domains,
            key=lambda each: (
                level is None or pods[level][each],
                sum(free.get(first, nothing)[n] for n in domains[each]),
            ),
        )

        def amounts(columns: Mapping[str, list[int]], resource: str) -> list[int]:
            column = columns.get(resource, nothing)
            return [max(0, column[leaf]) for leaf in domains[best]]

        name = min(asked, key=lambda name: (sum(n // asked[name] for n in amounts(free, name)), not is_extended(name)))
        left = amounts(free, name)
        return DomainFigures(name, sum(left), sum(amounts(topology.usable, name)), max(left))


def topology_fit(snapshot: CohortSnapshot, options: FlavorOptions, assignment: Assignment) -> TopologyFit | None:
    """None where Kueue would place no Pod, or the room is not known."""
    if not (steps := options.to_place(assignment, snapshot.rooms)):
        return None
    placed = place(snapshot.copy(), steps)
    if isinstance(placed, Unplaced):
        pod_set = next(each for each in options.pod_sets if each.spec.name == placed.pod_set)
        return TopologyFit(placed.flavor, pod_set, placed.fitting, snapshot.rooms[placed.flavor])
    flavor, step = steps[0]
    return TopologyFit(flavor, step.pod_sets[0], step.pod_sets[0].pods, snapshot.rooms[flavor])


class NoNode(NamedTuple):
    """A pod set that Kueue would admit, though none of the present Nodes could hold one of its Pods."""

    pod_set: PodSetDemand
    flavors: tuple[str, ...]
    nodes: int
    """How many have the flavors' labels."""
    resource: str | None = None
    """One that no Node which accepts the Pods has enough of."""
    largest: int = 0


def without_a_node(nodes: Mapping[str, FlavorNodes], options: FlavorOptions, assignment: Assignment) -> NoNode | None:
    for pod_set in options.pod_sets:
        steps = zip(assignment, options.steps, strict=True)
        names = tuple(name for name, step in steps if any(each is pod_set for each in step.pod_sets))
        if not names or not pod_set.pods or any(n not in nodes or n in options.layout.delayed for n in names):
            continue
        flavors, selected = [nodes[name].flavor for name in names], nodes[names[0]].nodes
        for flavor in flavors[1:]:
            selected = nodes_of(flavor, selected)
        pod = kind_of_pod(pod_set)
        pod = pod._replace(tolerations=pod.tolerations + tuple(each for f in flavors for each in f.tolerations))
        hidden = any(nodes[name].hidden for name in names)
        sizes = []
        for node in (each for each in selected if hidden or accepts(in_service(each), pod, flavors[0])):
            if node.allocatable is None or all(
                node.allocatable.get(name, 0) >= n for name, n in pod_set.per_pod.items()
            ):
                break
            sizes.append(node.allocatable)
        else:
            largest = {name: max((each.get(name, 0) for each in sizes), default=0) for name in pod_set.per_pod}
            short = [name for name, amount in pod_set.per_pod.items() if sizes and largest[name] < amount]
            resource = max(short, key=is_extended, default=None)
            return NoNode(pod_set, names, len(selected), resource, largest.get(resource or "", 0))
    return None


def placement_is_hidden(nodes: Mapping[str, FlavorNodes], decision: Decision | None) -> bool:
    """Return whether Kueue would have to place the Pods on Nodes that they must not be matched against."""
    if not (decision and decision.options):
        return False
    hidden = [name for name in decision.flavors if name in nodes and nodes[name].placement_hidden]
    return bool(hidden and decision.options.to_place(decision.flavors, hidden))


class Oversold(NamedTuple):
    pair: FlavorResource
    nominal: int
    allocatable: int


def nominal_quota(cluster: ClusterState, pair: FlavorResource, counts: ObjectFilter) -> int:
    """Return the sum over the ClusterQueues and Cohorts that count."""
    quotas = [queue.quotas for queue in cluster.view.all(kinds.CLUSTER_QUEUES) if counts("ClusterQueue", queue.name)]
    quotas += [cohort.quotas for cohort in cluster.view.all(kinds.COHORTS) if counts("Cohort", cohort.name)]
    return sum(each[pair].nominal or 0 for each in quotas if pair in each)


def exceeds_nodes(cluster: ClusterState, pair: FlavorResource, more: int) -> bool:
    """Whether that much more, with all that the queues have reserved, is more than the flavor's Nodes have."""
    nodes = cluster.nodes.get(pair.flavor)
    reserved = sum((each.reserved or {}).get(pair) or 0 for each in cluster.view.all(kinds.CLUSTER_QUEUES))
    return bool(nodes and (allocatable := nodes.allocatable(pair.resource)) and reserved + more > allocatable)


def oversold(cluster: ClusterState, info: WorkloadInfo, counts: ObjectFilter) -> Iterator[Oversold]:
    """The quotas that it holds part of, and that promise more than the flavor's Nodes have."""
    asked = {name for each in (info.demand.pod_sets if info.demand else ()) for name in each.per_pod}
    for pair in sorted(info.usage, key=lambda each: not is_extended(each.resource)):
        nodes = cluster.nodes.get(pair.flavor)
        allocatable = nodes.allocatable(pair.resource) if nodes and pair.resource in asked else None
        if allocatable is not None and (nominal := nominal_quota(cluster, pair, counts)) > allocatable:
            yield Oversold(pair, nominal, allocatable)
