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
    pair: FlavorResource
    on_nodes: NodeAmounts
    unusable_nodes: int | None
    shares_with: tuple[str, ...]
    """The other flavors with quota for the resource that have some of the same Nodes."""
    nominal: int | None
    reserved: int | None
    pending: int | None
    wanted: int | None
    """The part of `pending` that waits only for quota, room or its turn, and would run in this cluster."""

    @property
    def idle_while_waiting(self) -> int | None:
        free = self.on_nodes.free
        return None if free is None or self.wanted is None else min(free, self.wanted)


class DomainCapacity(NamedTuple):
    flavor: str
    level: str
    path: tuple[str, ...]
    """Its label values, from the top level down."""
    resource: str
    on_nodes: NodeAmounts


def is_on_nodes(resource: str, config: KueueConfig | None) -> bool:
    """False for a name that Kueue's configuration makes up, for devices or as a transformation's output."""
    made_up = [name for _, name in config.device_classes] if config else []
    made_up += [name for each in (config.transformations if config else ()) for name, _ in each.outputs]
    return resource not in made_up


def _free(node: Node, resource: str, usage: Mapping[str, NodeUsage]) -> int:
    requested = usage[node.name].requested.get(resource, 0) if node.name in usage else 0
    return max(0, (node.allocatable or {}).get(resource, 0) - requested)


def _amounts(cluster: ClusterState, nodes: list[Node], resource: str, unplaced: int | None = None) -> NodeAmounts:
    """`unplaced` is what Kueue has not given away, to Pods that may not be bound yet."""
    allocatable, usage = sum((node.allocatable or {}).get(resource, 0) for node in nodes), cluster.view.node_usage
    if usage is None:
        return NodeAmounts(len(nodes), allocatable)
    each = [_free(node, resource, usage) for node in nodes]
    free = sum(each) if unplaced is None else min(sum(each), max(0, unplaced))
    return NodeAmounts(len(nodes), allocatable, free, min(free, max(each, default=0)))


def _by_leaf(cluster: ClusterState, pair: FlavorResource) -> list[NodeAmounts]:
    room = cluster.rooms[pair.flavor]
    usable = ([*filter(is_usable, nodes)] for nodes in room.topology.nodes)
    if not is_on_nodes(pair.resource, cluster.view.config):
        return [NodeAmounts(len(nodes)) for nodes in usable]
    unplaced = room.free.get(pair.resource) or [0] * len(room.topology.leaves)
    return [_amounts(cluster, nodes, pair.resource, left) for nodes, left in zip(usable, unplaced, strict=True)]


def _together(parts: list[NodeAmounts]) -> NodeAmounts:
    if len(parts) == 1:
        return parts[0]
    nodes, allocatable, free, largest = zip(*parts, strict=True)
    return NodeAmounts(_total(nodes), _total(allocatable), _total(free), None if None in largest else max(largest))


def _total(amounts: Iterable[int | None]) -> int | None:
    known = list(amounts)
    return None if None in known else sum(filter(None, known))


def _on_nodes(cluster: ClusterState, pair: FlavorResource) -> NodeAmounts:
    if (nodes := cluster.nodes.get(pair.flavor)) is None or not nodes.sized:
        return NodeAmounts()
    if not is_on_nodes(pair.resource, cluster.view.config):
        return NodeAmounts(len(nodes.usable))
    if pair.flavor in cluster.rooms and nodes.usable:
        return _together(_by_leaf(cluster, pair))
    return _amounts(cluster, nodes.usable, pair.resource)


def nominal_quotas(holders: Iterable[ClusterQueue | Cohort]) -> dict[FlavorResource, int | None]:
    parts: dict[FlavorResource, list[int | None]] = {}
    for holder in holders:
        for pair, quota in holder.quotas.items():
            parts.setdefault(pair, []).append(quota.nominal)
    return {pair: _total(parts[pair]) for pair in sorted(parts)}


def _under_quota(cluster: ClusterState) -> dict[FlavorResource, int | None]:
    return nominal_quotas((*cluster.view.all(kinds.CLUSTER_QUEUES), *cluster.view.all(kinds.COHORTS)))


def flavors_by_node(flavors: Mapping[str, FlavorNodes]) -> set[frozenset[str]]:
    """Each set of flavors that some usable Node is in."""
    found: dict[str, list[str]] = {}
    for name, each in flavors.items():
        for node in each.usable:
            found.setdefault(node.name, []).append(name)
    return set(map(frozenset, found.values()))


def _flavor_demand(state: QueueState) -> Steps[FlavorDemand]:
    """A Workload counts in every flavor that it may use; once it has quota, in those that it has."""
    pending, wanted = demand = FlavorDemand(Counter(), Counter())
    for info in state.with_quota:
        if info.workload.waiting and not info.workload.duplicate:
            pending.update(info.usage)
    # Steps that may use the same flavors share one mapping, so their amounts are added up before they are spread.
    sums: dict[tuple[int, bool], tuple[FlavorStep, list[int]]] = {}
    for batch in batches(state.members.classes):
        for alike in batch:
            count, finding = sum(not info.workload.duplicate for info in alike.infos), state.finding(alike.infos[0])
            waits = finding.reason in _WAITS_FOR_ROOM and not finding.never_starts
            options = alike.options or ((request := state.members.request(alike.infos[0])) and request.options)
            for step in options.steps if options else ():
                _, amounts = sums.setdefault((id(step.flavors), waits), (step, [0] * len(step.amounts)))
                for index, amount in enumerate(step.amounts):
                    amounts[index] += count * amount
        yield
    for (_, waits), (step, amounts) in sums.items():
        for pairs in step.flavors.values():
            for pair, amount in zip(pairs, amounts, strict=True):
                pending[pair] += amount
                wanted[pair] += amount * waits
    return demand


def flavor_capacities(cluster: ClusterState) -> Steps[list[FlavorCapacity]]:
    view, nominal = cluster.view, _under_quota(cluster)
    pending: Counter[FlavorResource] = Counter()
    wanted: Counter[FlavorResource] = Counter()
    reserved: dict[FlavorResource, list[int | None]] = {}
    for state in cluster.queues.values():
        if state.queue:
            state.flavor_demand = state.flavor_demand or (yield from _flavor_demand(state))
            pending.update(state.flavor_demand.pending)
            if not any(dispatches(view, name) for name in state.queue.checks):
                wanted.update(state.flavor_demand.waiting_for_room)
            for pair, status in state.quota.items():
                reserved.setdefault(pair, []).append(status.reserved)
            yield
    demand_known = view.knows(kinds.WORKLOADS) and view.knows(kinds.LOCAL_QUEUES)
    queues_known = cluster.setup.queues_known
    quota_known = queues_known and all(each.tree.complete or each.tree.cyclic for each in cluster.trees.values())
    overlaps = [each for each in flavors_by_node(cluster.nodes) if len(each) > 1]
    found = []
    for pair, quota in nominal.items():
        nodes = cluster.nodes.get(pair.flavor)
        others = {name for each in overlaps if pair.flavor in each for name in each} - {pair.flavor}
        found.append(
            FlavorCapacity(
                pair,
                _on_nodes(cluster, pair),
                len(nodes.nodes) - len(nodes.usable) if nodes and nodes.sized else None,
                tuple(sorted(name for name in others if (name, pair.resource) in nominal)),
                quota if quota_known else None,
                _total(reserved.get(pair, ())) if queues_known else None,
                pending[pair] if demand_known else None,
                wanted[pair] if demand_known else None,
            )
        )
        yield
    return found


def topology_pairs(cluster: ClusterState) -> list[FlavorResource]:
    """Those under quota whose flavor has a Topology and Nodes of known size."""
    return [pair for pair in _under_quota(cluster) if pair.flavor in cluster.rooms]


def domain_capacities(cluster: ClusterState, pair: FlavorResource) -> Iterator[DomainCapacity]:
    topology, leaves = cluster.rooms[pair.flavor].topology, _by_leaf(cluster, pair)
    for depth, (level, firsts) in enumerate(zip(topology.levels, topology.first_leaves, strict=True), 1):
        for first, end in pairwise(firsts):
            path = topology.leaves[first][:depth]
            yield DomainCapacity(pair.flavor, level, path, pair.resource, _together(leaves[first:end]))
