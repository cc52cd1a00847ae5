"""Each flavor's quota beside its Nodes: what they have, what is free, and who waits for it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from ...model import kinds
from ...model.config import KueueConfig
from ...model.fields import share
from ...model.nodes import Node, NodeUsage
from ...model.queues import ClusterQueue, Cohort, FlavorResource
from ...model.selectors import Taint, Toleration, untolerated
from ...model.steps import Steps, batches
from ...scheduler.domains import HOSTNAME, is_usable
from ...scheduler.flavors import FlavorStep
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import FlavorDemand, QueueState
from ..cache.multikueue import dispatches
from ..reasons.codes import Reason
from ..reasons.evidence import FlavorNodes
from .occupancy import Occupancy, outside_by_namespace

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
    """A Workload counts in each flavor that it may use, so this cannot be summed over flavors."""
    idle_while_waiting: int | None
    """What is free, and is asked for by Workloads that tolerate its Nodes and wait only for quota, room or a turn."""
    outside_by_namespace: Mapping[str | None, int | None] | None
    """What Pods that Kueue did not admit request on the usable Nodes."""

    @property
    def outside_kueue(self) -> int | None:
        return None if self.outside_by_namespace is None else _total(self.outside_by_namespace.values())


class DomainCapacity(NamedTuple):
    """One resource in one domain of a flavor's topology."""

    flavor: str
    level: str
    path: tuple[str, ...]
    """Its label values, from the top level down."""
    resource: str
    on_nodes: NodeAmounts


def flavor_capacities(cluster: ClusterState, occupancies: Mapping[str, Occupancy]) -> Steps[list[FlavorCapacity]]:
    """Return the capacity of each flavor and resource that is under quota."""
    view = cluster.view
    nominal = _all_nominal_quotas(cluster)
    demand = yield from _cluster_demand(cluster)
    reserved = yield from _reserved(cluster)
    demand_known = view.knows(kinds.WORKLOADS) and view.knows(kinds.LOCAL_QUEUES)
    queues_known = cluster.setup.queues_known
    quota_known = queues_known and all(state.tree.complete or state.tree.cyclic for state in cluster.trees.values())
    overlaps = [flavors for flavors in flavors_by_node(cluster.nodes) if len(flavors) > 1]

    outside = {}
    for flavor, of_flavor in cluster.nodes.items():
        outside[flavor] = outside_by_namespace(occupancies[node.name] for node in of_flavor.usable)
        yield

    capacities = []
    for pair in nominal:
        nodes = cluster.nodes.get(pair.flavor)
        neighbours = {name for flavors in overlaps if pair.flavor in flavors for name in flavors} - {pair.flavor}
        on_nodes = _on_nodes(cluster, pair)
        idle = None
        by_namespace = None
        if on_nodes.free is not None and demand_known:
            idle = yield from _idle(cluster, pair, on_nodes.free, demand.waiting_for_room[pair])
        if on_nodes.free is not None and view.knows(kinds.WORKLOADS):
            by_namespace = outside[pair.flavor].get(pair.resource, {})
        capacity = FlavorCapacity(
            pair=pair,
            on_nodes=on_nodes,
            unusable_nodes=len(nodes.nodes) - len(nodes.usable) if nodes and nodes.sized else None,
            shares_with=tuple(sorted(name for name in neighbours if (name, pair.resource) in nominal)),
            nominal=nominal[pair] if quota_known else None,
            reserved=_total(reserved.get(pair, ())) if queues_known else None,
            pending=demand.pending[pair] if demand_known else None,
            idle_while_waiting=idle,
            outside_by_namespace=by_namespace,
        )
        capacities.append(capacity)
        yield
    return capacities


def _idle(
    cluster: ClusterState, pair: FlavorResource, free: int, waiting: Mapping[tuple[Toleration, ...], int]
) -> Steps[int]:
    """Return how much of what is free the waiting Workloads ask for, each on the Nodes whose taints it tolerates."""
    if not (free and waiting):
        return 0
    nodes = cluster.nodes[pair.flavor]
    taint_sets = {node.taints for node in nodes.usable}
    if taint_sets == {()}:
        return min(free, sum(waiting.values()))

    added = nodes.flavor.tolerations
    if pair.resource in cluster.node_index.tolerated_by_request:
        added += (Toleration(pair.resource, "Exists", "", "NoSchedule"),)
    by_tolerated: Counter[frozenset[tuple[Taint, ...]]] = Counter()
    for tolerations, amount in waiting.items():
        by_tolerated[frozenset(taints for taints in taint_sets if not untolerated(taints, tolerations + added))] += (
            amount
        )
        yield

    def free_behind(tolerated: frozenset[tuple[Taint, ...]]) -> int:
        return _on_nodes(cluster, pair, lambda node: is_usable(node) and node.taints in tolerated).free or 0

    wanted = 0
    for tolerated, amount in by_tolerated.items():
        wanted += min(amount, free_behind(tolerated))
        yield
    return min(wanted, free_behind(frozenset().union(*by_tolerated)))


def free_on_node(cluster: ClusterState, node: Node, flavors: Iterable[str], resource: str) -> int | None:
    """Return what a new Pod could have of a Node, less what Kueue has placed there in any of its flavors."""
    if cluster.view.node_usage is None:
        return None
    free = _free(node, resource, cluster.view.node_usage) if is_usable(node) else 0
    for room in filter(None, map(cluster.rooms.get, flavors)):
        leaf = room.topology.index.get((node.labels.get(HOSTNAME, ""),)) if room.topology.by_node else None
        if leaf is not None and resource in room.free:
            free = min(free, max(0, room.free[resource][leaf]))
    return free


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
            # Many domains are alike. A copy for each takes so long to free that it stalls the server.
            amounts = share(_together(by_leaf[first:end]))
            yield DomainCapacity(pair.flavor, level, path, pair.resource, amounts)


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


def _on_nodes(cluster: ClusterState, pair: FlavorResource, counts: Callable[[Node], bool] = is_usable) -> NodeAmounts:
    nodes = cluster.nodes.get(pair.flavor)
    if nodes is None or not nodes.sized:
        return NodeAmounts()
    if not is_on_nodes(pair.resource, cluster.view.config):
        return NodeAmounts(len(nodes.usable))
    if pair.flavor in cluster.rooms and nodes.usable:
        return _together(_by_leaf(cluster, pair, counts))
    return _amounts(cluster, list(filter(counts, nodes.usable)), pair.resource)


def _by_leaf(
    cluster: ClusterState, pair: FlavorResource, counts: Callable[[Node], bool] = is_usable
) -> list[NodeAmounts]:
    """Return the amounts in each of the narrowest domains of the flavor's topology."""
    room = cluster.rooms[pair.flavor]
    usable_by_leaf = [[node for node in nodes if counts(node)] for nodes in room.topology.nodes]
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
    total = FlavorDemand(Counter(), defaultdict(Counter))
    for state in cluster.queues.values():
        if state.queue is None:
            continue
        if state.flavor_demand is None:
            state.flavor_demand = yield from _queue_demand(state)
        total.pending.update(state.flavor_demand.pending)
        runs_elsewhere = any(dispatches(cluster.view, check) for check in state.queue.checks)
        if not runs_elsewhere:
            for pair, by_tolerations in state.flavor_demand.waiting_for_room.items():
                total.waiting_for_room[pair].update(by_tolerations)
        yield
    return total


class _StepSum(NamedTuple):
    """The requests of all pod sets that may use the same flavors, and have the same tolerations."""

    step: FlavorStep
    tolerations: tuple[Toleration, ...]
    waits_for_room: bool
    amounts: list[int]


def _queue_demand(state: QueueState) -> Steps[FlavorDemand]:
    """Return a queue's demand. A Workload counts in every flavor that it may use; with quota, in those that it has."""
    demand = FlavorDemand(Counter(), defaultdict(Counter))
    for info in state.with_quota:
        if info.workload.waiting and not info.workload.duplicate:
            demand.pending.update(info.usage)
    for step, tolerations, waits_for_room, amounts in (yield from _sums_by_flavor_choice(state)):
        for pairs in step.flavors.values():
            for pair, amount in zip(pairs, amounts, strict=True):
                demand.pending[pair] += amount
                if waits_for_room:
                    demand.waiting_for_room[pair][tolerations] += amount
    return demand


def _sums_by_flavor_choice(state: QueueState) -> Steps[Iterable[_StepSum]]:
    """Add up the pending requests before they are spread over flavors, which is the costly part in a wide queue."""
    sums: dict[tuple[int, tuple[Toleration, ...], bool], _StepSum] = {}
    none_is_duplicate = state.members.pending_without_duplicates is state.pending
    for batch in batches(state.members.classes):
        for group in batch:
            count = len(group.infos) if none_is_duplicate else sum(not info.workload.duplicate for info in group.infos)
            finding = state.finding(group.infos[0])
            waits_for_room = finding.reason in _WAITS_FOR_ROOM and not finding.never_starts
            options = group.options or state.members.flavor_options(group.request)
            for step in options.steps if options else ():
                tolerations: tuple[Toleration, ...] = ()
                for pod_set in step.pod_sets:
                    tolerations += pod_set.spec.tolerations
                # Steps that may use the same flavors share one mapping.
                key = id(step.flavors), tolerations, waits_for_room
                if key not in sums:
                    sums[key] = _StepSum(step, tolerations, waits_for_room, [0] * len(step.amounts))
                amounts = sums[key].amounts
                for index, amount in enumerate(step.amounts):
                    amounts[index] += count * amount
        yield
    return sums.values()
