"""Each flavor's quota beside its Nodes: what they have, what is free, and who waits for it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from ...model import kinds
from ...model.config import KueueConfig
from ...model.nodes import Node, NodeUsage
from ...model.queues import ClusterQueue, Cohort, FlavorResource
from ...model.steps import Steps, batches
from ...scheduler.domains import is_usable
from ...scheduler.flavors import FlavorStep
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import FlavorDemand, QueueState
from ..cache.multikueue import dispatches
from ..reasons.codes import Reason
from ..reasons.evidence import FlavorNodes

_WAITS_FOR_ROOM = (
    Reason.WAITING_FOR_QUOTA,
    Reason.BLOCKED_BY_HEAD,
    Reason.TOPOLOGY_PLACEMENT_FAILED,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.WAITING_FOR_PODS_READY,
    Reason.PENDING_EVALUATION,
)


class NodeAmounts(NamedTuple):
    """One resource on some usable Nodes. None is unknown."""

    nodes: int | None = None
    allocatable: int | None = None
    free: int | None = None
    largest_free: int | None = None


class FlavorCapacity(NamedTuple):
    """One resource of one flavor: what its Nodes have, its quota, and the demand for it. None is unknown."""

    pair: FlavorResource
    on_nodes: NodeAmounts
    unusable_nodes: int | None
    shares_with: tuple[str, ...]
    """The other flavors with quota for the resource that have some of the same Nodes."""
    nominal: int | None
    reserved: int | None
    pending: int | None
    waiting_for_room: int | None
    """The part of `pending` that waits only for quota, room or its turn, and would run in this cluster."""

    @property
    def idle_while_waiting(self) -> int | None:
        if self.on_nodes.free is None or self.waiting_for_room is None:
            return None
        return min(self.on_nodes.free, self.waiting_for_room)


class DomainCapacity(NamedTuple):
    """One resource in one domain of a flavor's topology."""

    flavor: str
    level: str
    path: tuple[str, ...]
    """Its label values, from the top level down."""
    resource: str
    on_nodes: NodeAmounts


def flavor_capacities(cluster: ClusterState) -> Steps[list[FlavorCapacity]]:
    """Return the capacity of each flavor and resource that is under quota."""
    view = cluster.view
    nominal = _all_nominal_quotas(cluster)
    demand = yield from _cluster_demand(cluster)
    reserved = yield from _reserved(cluster)
    demand_known = view.knows(kinds.WORKLOADS) and view.knows(kinds.LOCAL_QUEUES)
    queues_known = cluster.setup.queues_known
    quota_known = queues_known and all(state.tree.complete or state.tree.cyclic for state in cluster.trees.values())
    overlaps = [flavors for flavors in flavors_by_node(cluster.nodes) if len(flavors) > 1]

    capacities = []
    for pair in nominal:
        nodes = cluster.nodes.get(pair.flavor)
        neighbours = {name for flavors in overlaps if pair.flavor in flavors for name in flavors} - {pair.flavor}
        capacity = FlavorCapacity(
            pair=pair,
            on_nodes=_on_nodes(cluster, pair),
            unusable_nodes=len(nodes.nodes) - len(nodes.usable) if nodes and nodes.sized else None,
            shares_with=tuple(sorted(name for name in neighbours if (name, pair.resource) in nominal)),
            nominal=nominal[pair] if quota_known else None,
            reserved=_total(reserved.get(pair, ())) if queues_known else None,
            pending=demand.pending[pair] if demand_known else None,
            waiting_for_room=demand.waiting_for_room[pair] if demand_known else None,
        )
        capacities.append(capacity)
        yield
    return capacities


def topology_pairs(cluster: ClusterState) -> list[FlavorResource]:
    """Return the flavors and resources under quota whose flavor has a Topology and Nodes of known size."""
    return [pair for pair in _all_nominal_quotas(cluster) if pair.flavor in cluster.rooms]


def domain_capacities(cluster: ClusterState, pair: FlavorResource) -> Iterator[DomainCapacity]:
    """Yield the capacity of every domain of the flavor's topology, level by level from the top."""
    topology = cluster.rooms[pair.flavor].topology
    by_leaf = _by_leaf(cluster, pair)
    for index, level in enumerate(topology.levels):
        for first, end in pairwise(topology.first_leaves[index]):
            path = topology.leaves[first][: index + 1]
            yield DomainCapacity(pair.flavor, level, path, pair.resource, _together(by_leaf[first:end]))


def is_on_nodes(resource: str, config: KueueConfig | None) -> bool:
    """Return False for a name that Kueue's configuration makes up, for devices or as a transformation's output."""
    if config is None:
        return True
    made_up = [name for _, name in config.device_classes]
    made_up += [name for transformation in config.transformations for name, _ in transformation.outputs]
    return resource not in made_up


def nominal_quotas(holders: Iterable[ClusterQueue | Cohort]) -> dict[FlavorResource, int | None]:
    """Return the sum of their nominal quotas, in order of flavor and resource."""
    parts: dict[FlavorResource, list[int | None]] = {}
    for holder in holders:
        for pair, quota in holder.quotas.items():
            parts.setdefault(pair, []).append(quota.nominal)
    return {pair: _total(parts[pair]) for pair in sorted(parts)}


def _all_nominal_quotas(cluster: ClusterState) -> dict[FlavorResource, int | None]:
    return nominal_quotas((*cluster.view.all(kinds.CLUSTER_QUEUES), *cluster.view.all(kinds.COHORTS)))


def flavors_by_node(flavors: Mapping[str, FlavorNodes]) -> set[frozenset[str]]:
    """Return each set of flavors that some usable Node is in."""
    by_node: dict[str, list[str]] = {}
    for flavor, nodes in flavors.items():
        for node in nodes.usable:
            by_node.setdefault(node.name, []).append(flavor)
    return {frozenset(names) for names in by_node.values()}


def _total(amounts: Iterable[int | None]) -> int | None:
    """Return the sum, which is unknown if any part is."""
    total = 0
    for amount in amounts:
        if amount is None:
            return None
        total += amount
    return total


def _on_nodes(cluster: ClusterState, pair: FlavorResource) -> NodeAmounts:
    nodes = cluster.nodes.get(pair.flavor)
    if nodes is None or not nodes.sized:
        return NodeAmounts()
    if not is_on_nodes(pair.resource, cluster.view.config):
        return NodeAmounts(len(nodes.usable))
    if pair.flavor in cluster.rooms and nodes.usable:
        return _together(_by_leaf(cluster, pair))
    return _amounts(cluster, nodes.usable, pair.resource)


def _by_leaf(cluster: ClusterState, pair: FlavorResource) -> list[NodeAmounts]:
    """Return the amounts in each of the narrowest domains of the flavor's topology."""
    room = cluster.rooms[pair.flavor]
    usable_by_leaf = [[node for node in nodes if is_usable(node)] for nodes in room.topology.nodes]
    if not is_on_nodes(pair.resource, cluster.view.config):
        return [NodeAmounts(len(nodes)) for nodes in usable_by_leaf]
    unassigned_by_leaf = room.free.get(pair.resource) or [0] * len(room.topology.leaves)
    return [
        _amounts(cluster, nodes, pair.resource, unassigned)
        for nodes, unassigned in zip(usable_by_leaf, unassigned_by_leaf, strict=True)
    ]


def _amounts(cluster: ClusterState, nodes: list[Node], resource: str, unassigned: int | None = None) -> NodeAmounts:
    """Return what some Nodes have, and have free.

    In a topology, Kueue assigns room to Pods before they are bound, so no more than `unassigned` is free.
    """
    allocatable = sum((node.allocatable or {}).get(resource, 0) for node in nodes)
    usage = cluster.view.node_usage
    if usage is None:
        return NodeAmounts(len(nodes), allocatable)
    free_by_node = [_free(node, resource, usage) for node in nodes]
    free = sum(free_by_node)
    if unassigned is not None:
        free = min(free, max(0, unassigned))
    largest_free = min(free, max(free_by_node, default=0))
    return NodeAmounts(len(nodes), allocatable, free, largest_free)


def _free(node: Node, resource: str, usage: Mapping[str, NodeUsage]) -> int:
    requested = usage[node.name].requested.get(resource, 0) if node.name in usage else 0
    return max(0, (node.allocatable or {}).get(resource, 0) - requested)


def _together(parts: list[NodeAmounts]) -> NodeAmounts:
    if len(parts) == 1:
        return parts[0]
    nodes, allocatable, free, largest_free = zip(*parts, strict=True)
    largest = None if None in largest_free else max(largest_free)
    return NodeAmounts(_total(nodes), _total(allocatable), _total(free), largest)


def _reserved(cluster: ClusterState) -> Steps[dict[FlavorResource, list[int | None]]]:
    """Return what each ClusterQueue has reserved of each flavor and resource."""
    reserved: dict[FlavorResource, list[int | None]] = {}
    for state in cluster.queues.values():
        for pair, status in state.quota.items():
            reserved.setdefault(pair, []).append(status.reserved)
        yield
    return reserved


def _cluster_demand(cluster: ClusterState) -> Steps[FlavorDemand]:
    total = FlavorDemand(Counter(), Counter())
    for state in cluster.queues.values():
        if state.queue is None:
            continue
        if state.flavor_demand is None:
            state.flavor_demand = yield from _queue_demand(state)
        total.pending.update(state.flavor_demand.pending)
        runs_elsewhere = any(dispatches(cluster.view, check) for check in state.queue.checks)
        if not runs_elsewhere:
            total.waiting_for_room.update(state.flavor_demand.waiting_for_room)
        yield
    return total


class _StepSum(NamedTuple):
    """The requests of all pod sets that may use the same flavors."""

    step: FlavorStep
    waits_for_room: bool
    amounts: list[int]


def _queue_demand(state: QueueState) -> Steps[FlavorDemand]:
    """Return a queue's demand. A Workload counts in every flavor that it may use; with quota, in those that it has."""
    demand = FlavorDemand(Counter(), Counter())
    for info in state.with_quota:
        if info.workload.waiting and not info.workload.duplicate:
            demand.pending.update(info.usage)
    for step, waits_for_room, amounts in (yield from _sums_by_flavor_choice(state)):
        for pairs in step.flavors.values():
            for pair, amount in zip(pairs, amounts, strict=True):
                demand.pending[pair] += amount
                if waits_for_room:
                    demand.waiting_for_room[pair] += amount
    return demand


def _sums_by_flavor_choice(state: QueueState) -> Steps[Iterable[_StepSum]]:
    """Add up the pending requests before they are spread over flavors, which is the costly part in a wide queue."""
    sums: dict[tuple[int, bool], _StepSum] = {}
    for batch in batches(state.members.classes):
        for group in batch:
            count = sum(not info.workload.duplicate for info in group.infos)
            finding = state.finding(group.infos[0])
            waits_for_room = finding.reason in _WAITS_FOR_ROOM and not finding.never_starts
            options = group.options or state.members.flavor_options(group.request)
            for step in options.steps if options else ():
                # Steps that may use the same flavors share one mapping.
                key = id(step.flavors), waits_for_room
                if key not in sums:
                    sums[key] = _StepSum(step, waits_for_room, [0] * len(step.amounts))
                amounts = sums[key].amounts
                for index, amount in enumerate(step.amounts):
                    amounts[index] += count * amount
        yield
    return sums.values()
