"""A Workload's Pods beside the Nodes: how many fit, and what is short."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...model import kinds
from ...model.quantity import is_extended
from ...model.queues import FlavorResource
from ...model.requests import PodSetDemand
from ...scheduler.domains import kind_of_pod
from ...scheduler.evaluate import Decision, place
from ...scheduler.flavors import Assignment, FlavorOptions
from ...scheduler.snapshot import CohortSnapshot
from ...scheduler.topology import TopologyRoom, Unplaced
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.evidence import FlavorNodes

ObjectFilter = Callable[[str, str], bool]
"""Returns whether an object counts, given its kind and name."""


# Topology domains


class DomainFigures(NamedTuple):
    """One resource in one domain, or in the whole topology, on the Nodes that accept the Pods."""

    resource: str
    free: int
    allocatable: int
    largest_free: int
    """The most that is free on one leaf."""


class TopologyFit(NamedTuple):
    """How a pod set fits its flavor's topology: the first that does not fit, or else the first that is placed."""

    flavor: str
    pod_set: PodSetDemand
    fitting: int
    """How many of its Pods fit."""
    room: TopologyRoom

    @property
    def fits(self) -> bool:
        return self.fitting == self.pod_set.pods

    @property
    def level(self) -> int | None:
        """Return the level of the domain that must hold all of its Pods, if one must."""
        return self.room.topology.required_level(self.pod_set.spec)

    @property
    def accepting(self) -> list[bool]:
        """Return for each leaf whether its labels and taints accept the Pods, whatever it has free."""
        pod = kind_of_pod(self.pod_set)._replace(requests=(), slices=())
        return self.room.topology.accepting(pod)

    def leaves_by_domain(self) -> dict[int, list[int]]:
        """Return the leaves that accept the Pods, by their domain at the required level. Without one, all are in 0."""
        level = self.level
        domains: dict[int, list[int]] = {}
        for leaf, accepts_pods in enumerate(self.accepting):
            if accepts_pods:
                domain = 0 if level is None else self.room.topology.domain_of[level][leaf]
                domains.setdefault(domain, []).append(leaf)
        return domains

    def figures(self) -> DomainFigures | None:
        """Return the figures of the scarcest resource in the best domain, or None if no Node accepts the Pods."""
        domains = self.leaves_by_domain()
        if not domains:
            return None
        requests = dict(kind_of_pod(self.pod_set).requests)
        leaves = domains[self._best_domain(domains, main_resource=max(requests, key=is_extended))]

        def pods_that_fit(resource: str) -> int:
            return sum(amount // requests[resource] for amount in _on_leaves(self.room.free, resource, leaves))

        scarcest = min(requests, key=lambda resource: (pods_that_fit(resource), not is_extended(resource)))
        free = _on_leaves(self.room.free, scarcest, leaves)
        allocatable = _on_leaves(self.room.topology.usable, scarcest, leaves)
        return DomainFigures(scarcest, free=sum(free), allocatable=sum(allocatable), largest_free=max(free))

    def oversized_requests(self) -> dict[str, int]:
        """Return each resource of which one Pod asks more than any leaf has free, with the most that one has."""
        leaves = [leaf for leaf, accepts_pods in enumerate(self.accepting) if accepts_pods]
        oversized = {}
        for resource in sorted(self.pod_set.per_pod, key=is_extended, reverse=True):
            largest = max(_on_leaves(self.room.free, resource, leaves), default=0)
            if largest < self.pod_set.per_pod[resource]:
                oversized[resource] = largest
        return oversized

    def _best_domain(self, domains: Mapping[int, Sequence[int]], main_resource: str) -> int:
        """Return the domain that holds the most Pods, and of those the one with the most of the resource free."""
        level = self.level
        if level is None:
            return 0
        pods = self.room.counts(self.pod_set).pods[level]
        free = self.room.free.get(main_resource)

        def free_in(domain: int) -> int:
            return sum(free[leaf] for leaf in domains[domain]) if free else 0

        return max(domains, key=lambda domain: (pods[domain], free_in(domain)))


def _on_leaves(amounts: Mapping[str, list[int]], resource: str, leaves: Sequence[int]) -> list[int]:
    """Return the amount of a resource on each of these leaves. One that is overcommitted has none."""
    if resource not in amounts:
        return [0] * len(leaves)
    return [max(0, amounts[resource][leaf]) for leaf in leaves]


def topology_fit(snapshot: CohortSnapshot, options: FlavorOptions, assignment: Assignment) -> TopologyFit | None:
    """Return how the Pods fit these flavors. It is None where Kueue would place no Pod, or the room is not known."""
    steps = options.to_place(assignment, snapshot.rooms)
    if not steps:
        return None
    placed = place(snapshot.copy(), steps)
    if isinstance(placed, Unplaced):
        pod_set = next(pod_set for pod_set in options.pod_sets if pod_set.spec.name == placed.pod_set)
        return TopologyFit(placed.flavor, pod_set, placed.fitting, snapshot.rooms[placed.flavor])
    flavor, first_step = steps[0]
    pod_set = first_step.pod_sets[0]
    return TopologyFit(flavor, pod_set, pod_set.pods, snapshot.rooms[flavor])


def placement_is_hidden(nodes: Mapping[str, FlavorNodes], decision: Decision | None) -> bool:
    """Return whether Kueue would have to place the Pods on Nodes that they must not be matched against."""
    if not (decision and decision.options):
        return False
    hidden = [name for name in decision.flavors if name in nodes and nodes[name].placement_hidden]
    return bool(hidden and decision.options.to_place(decision.flavors, hidden))


# A flavor's Nodes together


class Oversold(NamedTuple):
    """Nominal quota that is more than the flavor's Nodes have."""

    pair: FlavorResource
    nominal: int
    allocatable: int


def nominal_quota(cluster: ClusterState, pair: FlavorResource, counts: ObjectFilter) -> int:
    """Return the sum of the nominal quotas of the ClusterQueues and Cohorts that count."""
    declared = [queue.quotas for queue in cluster.view.all(kinds.CLUSTER_QUEUES) if counts("ClusterQueue", queue.name)]
    declared += [cohort.quotas for cohort in cluster.view.all(kinds.COHORTS) if counts("Cohort", cohort.name)]
    return sum(quotas[pair].nominal or 0 for quotas in declared if pair in quotas)


def exceeds_nodes(cluster: ClusterState, pair: FlavorResource, more: int) -> bool:
    """Return whether that much more, with all that the queues have reserved, is more than the flavor's Nodes have."""
    allocatable = _allocatable(cluster, pair)
    if not allocatable:
        return False
    queues = cluster.view.all(kinds.CLUSTER_QUEUES)
    reserved = sum(queue.reserved.get(pair) or 0 for queue in queues if queue.reserved)
    return reserved + more > allocatable


def oversold(cluster: ClusterState, info: WorkloadInfo, counts: ObjectFilter) -> Iterator[Oversold]:
    """Yield the quotas that a Workload holds part of and that promise more than the Nodes have, GPUs first."""
    pod_sets = info.demand.pod_sets if info.demand else ()
    requested = {resource for pod_set in pod_sets for resource in pod_set.per_pod}
    for pair in sorted(info.usage, key=lambda pair: not is_extended(pair.resource)):
        allocatable = _allocatable(cluster, pair) if pair.resource in requested else None
        if allocatable is None:
            continue
        nominal = nominal_quota(cluster, pair, counts)
        if nominal > allocatable:
            yield Oversold(pair, nominal, allocatable)


def _allocatable(cluster: ClusterState, pair: FlavorResource) -> int | None:
    nodes = cluster.nodes.get(pair.flavor)
    return nodes.allocatable(pair.resource) if nodes else None
