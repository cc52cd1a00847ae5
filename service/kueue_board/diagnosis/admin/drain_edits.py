"""What draining some Nodes does at once, before Kueue's scheduler has a turn.

A Workload keeps its quota, and its controller makes the lost Pods again. Only one that Kueue has placed Node by Node is
treated otherwise: Kueue replaces one lost Node within the required domain if it can, and else requeues the Workload.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...model import kinds
from ...model.admission import Domain, TopologyAssignment
from ...model.core import Pod
from ...model.nodes import Node, NodeUsage
from ...model.queues import FlavorResource
from ...model.requests import Amounts, PodSetDemand
from ...model.steps import Steps
from ...model.view import EVERYWHERE
from ...model.workload import Workload
from ...scheduler.domains import HOSTNAME, kind_of_pod, nodes_of
from ...scheduler.flavors import UndecidedError
from ...scheduler.snapshot import Budget
from ..cache.cluster import ClusterState
from ..cache.locations import bound_pods, nodes_in, placed_domains, topology_of
from ..cache.node_room import PodsToBind, RoomLeft, groups_of, room_left
from ..cache.suitable_nodes import flavors_of
from ..cache.workload import WorkloadInfo
from ..reasons.evidence import FlavorNodes
from ..reasons.packing import EqualPods
from ..why.room import UNKNOWN_FIT, NodeFit, fit_in
from .edited_state import Edit, EditedState, state_after_events, with_records
from .what_if import Displacement, Fate

_MOST_NODES_TRIED = 1_000_000


class Drain(NamedTuple):
    """Some Nodes, drained."""

    nodes: Sequence[Node]
    displaced: dict[WorkloadInfo, Displacement]
    state: EditedState


def drained(before: ClusterState, nodes: Sequence[Node]) -> Steps[Drain]:
    """Return the state once the Nodes are empty and take no Pods, and what has become of each Workload on them."""
    # A Pod may tolerate a cordon, but none goes to a Node that is not ready.
    closed = [Edit(kinds.NODES, EVERYWHERE, node.name, node._replace(cordoned=True, ready=False)) for node in nodes]
    cluster = yield from _with_nodes(before, closed)
    names = {node.name for node in nodes}
    lost_nodes = {}
    for info in cluster.affecting_others():
        if info.after_quota and not info.workload.duplicate:
            lost_nodes[info] = _lost_nodes(cluster, info, names)
            yield

    recovery = _Recovery(cluster, names)
    on_the_nodes = [info for info, lost in lost_nodes.items() if lost]
    # Kubernetes makes Pods again sooner than Kueue finds a Node to be lost.
    for info in sorted(on_the_nodes, key=_is_placed_by_node):
        recovery.add(info, lost_nodes[info])
        yield
    edits = [*closed, *recovery.edits()]
    state = yield from state_after_events(before, edits, recovery.usage)
    return Drain(nodes, recovery.displacements(), state)


def _with_nodes(cluster: ClusterState, edits: Collection[Edit]) -> Steps[ClusterState]:
    """Return a state with other Nodes and the old diagnoses, which is good only for packing Pods."""
    view = with_records(cluster.view, edits)
    by_flavor = {}
    for name, old in cluster.nodes.items():
        flavor, topology, _, rules = old.inputs
        by_flavor[name] = FlavorNodes(flavor, topology, nodes_of(flavor, view.all(kinds.NODES)), rules)
        yield
    return replace(cluster, view=view, nodes=by_flavor)


def _lost_nodes(cluster: ClusterState, info: WorkloadInfo, names: set[str]) -> list[str]:
    """Return those of the Nodes that have a Pod of the Workload, or make up a whole domain of its placement."""
    lost = {pod.node for pod in bound_pods(cluster, info) if pod.node in names}
    for _, _, nodes in placed_domains(cluster, info):
        if all(node.name in names for node in nodes):
            lost.update(node.name for node in nodes)
    return sorted(filter(None, lost))


def _is_placed_by_node(info: WorkloadInfo) -> bool:
    admission = info.workload.admission
    return admission is not None and any(placed.levels[-1:] == (HOSTNAME,) for placed in admission.placements)


def _placement_of(workload: Workload, pod_set: PodSetDemand) -> TopologyAssignment | None:
    placements = workload.admission.placements if workload.admission else ()
    return next((placed for placed in placements if placed.pod_set == pod_set.spec.name), None)


class _Recovery:
    """Gives the lost Pods of one Workload after another the room on the remaining Nodes."""

    def __init__(self, cluster: ClusterState, drained_nodes: set[str]) -> None:
        self._cluster = cluster
        self._drained = drained_nodes
        self.usage = None if cluster.view.node_usage is None else dict(cluster.view.node_usage)
        self._left: RoomLeft | None = None
        """The room before any lost Pod has taken some; None where it is unknown."""
        if self.usage is not None:
            with suppress(UndecidedError):
                self._left = room_left(cluster, Budget(_MOST_NODES_TRIED))
        self._room = self._left.room.copy() if self._left else None
        self._displaced: dict[WorkloadInfo, Displacement] = {}
        self._rewritten: dict[WorkloadInfo, Workload | None] = {}
        self._contested: set[str] = set()
        """The flavors in which some lost Pods find no room only because others came first."""

    def add(self, info: WorkloadInfo, nodes: Sequence[str]) -> None:
        """Work out what becomes of a Workload that loses these Nodes."""
        try:
            fate, fit = self._recover(info, nodes)
        except UndecidedError:
            fate = "requeued" if _is_placed_by_node(info) else "keeps_quota"
            fit = UNKNOWN_FIT
        if fate in ("requeued", "ends"):
            self._release(info)
            self._rewritten[info] = _requeued(info) if fate == "requeued" else None
        self._displaced[info] = Displacement(nodes, fate, fit)

    def _recover(self, info: WorkloadInfo, nodes: Sequence[str]) -> tuple[Fate, NodeFit]:
        workload = info.workload
        if not workload.has_quota:
            return "ends", UNKNOWN_FIT
        if workload.true_condition("Evicted"):
            return "requeued", UNKNOWN_FIT
        if workload.job_kind == "Pod" and not workload.members:
            # The Workload ends with its Pod. An owner makes another Pod, which gets a Workload of its own.
            has_owner = any(pod.parent for pod in bound_pods(self._cluster, info))
            return ("requeued" if has_owner else "ends"), UNKNOWN_FIT
        if workload.job_kind == "PodGroup" and not all(pod.parent for pod in self._drained_pods(info)):
            return "awaits_replacement", UNKNOWN_FIT
        if not _is_placed_by_node(info):
            return "keeps_quota", self._bind_again(list(self._lost_pods(info)))
        if len(nodes) == 1 and self._replace_node(info):
            return "node_replaced", NodeFit(True)
        return "requeued", UNKNOWN_FIT

    def _drained_pods(self, info: WorkloadInfo) -> list[Pod]:
        return [pod for pod in bound_pods(self._cluster, info) if pod.node in self._drained]

    # Pods that kube-scheduler binds again

    def _lost_pods(self, info: WorkloadInfo) -> Iterator[PodsToBind]:
        """Yield the Pods that were on the Nodes. Those with a placement must return to its domains."""
        pods = self._drained_pods(info)
        for pod_set in info.demand.pod_sets if info.demand else ():
            on_nodes = Counter(pod.node for pod in pods if info.pod_set_name(pod) == pod_set.spec.name)
            placement = _placement_of(info.workload, pod_set)
            topology = topology_of(self._cluster, info, pod_set.spec.name)
            domains = []
            for domain in placement.domains if placement else ():
                names = {node.name for node in nodes_in(topology, domain)}
                lost = domain.pods if names <= self._drained else sum(on_nodes[name] for name in names)
                if names and lost:
                    domains.append(Domain(domain.values, lost))
            count = sum(domain.pods or 0 for domain in domains) or on_nodes.total()
            if count:
                yield PodsToBind(pod_set, count, flavors_of(pod_set), domains)

    def _bind_again(self, wanted: Sequence[PodsToBind]) -> NodeFit:
        """Put the Pods on the remaining Nodes, and return how they would fit if they were the only ones."""
        alone = fit_in(self._cluster, self._left, wanted)
        for pods in wanted:
            if self._room is None or not (pods.flavors and self._cluster.node_index.knows(pods.flavors)):
                continue
            for group in groups_of(self._cluster, pods, self._suitable(pods.pod_set)):
                pods_by_node = self._room.take_by_node(group)
                self._count(pods.pod_set, pods_by_node, placed=bool(pods.domains))
                if alone.fits and sum(pods_by_node.values()) < group.pods:
                    self._contested.update(pods.flavors)
        return alone

    def _suitable(self, pod_set: PodSetDemand) -> list[Node]:
        return self._cluster.node_index.suitable(pod_set, flavors_of(pod_set)).usable

    # A Node that Kueue replaces

    def _replace_node(self, info: WorkloadInfo) -> bool:
        """Move the placement off its one lost Node, and return whether there was room for that."""
        admission = info.workload.admission
        if self._room is None or self._left is None or admission is None:
            return False
        wanted = list(self._lost_pods(info))
        if not (wanted and all(pods.domains for pods in wanted)):
            return False
        groups = [self._replacement(info, pods) for pods in wanted]
        if self._left.room.refuses(groups):
            return False
        if self._room.refuses(groups):
            self._contested.update(flavor for pods in wanted for flavor in pods.flavors)
            return False

        placements = {placed.pod_set: placed for placed in admission.placements}
        for pods, group in zip(wanted, groups, strict=True):
            pods_by_node = self._room.take_by_node(group)
            if bound_pods(self._cluster, info):
                self._count(pods.pod_set, pods_by_node, placed=True)
            name = pods.pod_set.spec.name
            placements[name] = self._moved(placements[name], pods.domains, pods_by_node)
        moved = admission._replace(placements=tuple(placements.values()))
        self._rewritten[info] = info.workload._replace(admission=moved)
        return True

    def _replacement(self, info: WorkloadInfo, pods: PodsToBind) -> EqualPods:
        """Return the lost Pods with the Nodes that may take them: those of the domain that its other Pods require."""
        nodes = self._suitable(pods.pod_set)
        topology = topology_of(self._cluster, info, pods.pod_set.spec.name)
        request = pods.pod_set.spec.topology
        assert topology
        required = [layer.level for layer in request.slices] if request else []
        if request and request.mode == "required" and request.level and pods.pods < pods.pod_set.pods:
            required.append(request.level)
        depths = (topology.levels.index(level) + 1 for level in required if level in topology.levels[:-1])
        levels = topology.levels[: max(depths, default=0)]
        lost = nodes_in(topology, pods.domains[0])[0]
        domain = {level: lost.labels[level] for level in levels}.items()
        in_topology = (node for node in nodes if all(level in node.labels for level in topology.levels))
        in_domain = [node for node in in_topology if domain <= node.labels.items()]
        requests = kind_of_pod(pods.pod_set).requests
        if request and request.mode == "required" and request.level == HOSTNAME:
            assert self._room
            room = self._room
            in_domain = [
                node for node in in_domain if room.fitting(EqualPods(pods.pods, requests, [node])) == pods.pods
            ]
        return EqualPods(pods.pods, requests, in_domain)

    def _moved(self, placed: TopologyAssignment, lost: Sequence[Domain], pods_by_node: Amounts) -> TopologyAssignment:
        nodes = self._cluster.view.of(kinds.NODES)
        counts = Counter({domain.values: domain.pods or 0 for domain in placed.domains if domain not in lost})
        for name, pods in pods_by_node.items():
            counts[tuple(nodes[name].labels.get(level, "") for level in placed.levels)] += pods
        return placed._replace(domains=tuple(Domain(values, pods) for values, pods in counts.items()))

    # The objects afterwards

    def _release(self, info: WorkloadInfo) -> None:
        """Take all of a Workload's Pods off their Nodes."""
        pods = bound_pods(self._cluster, info)
        for pod_set in info.demand.pod_sets if info.demand else ():
            on_nodes = Counter(pod.node for pod in pods if info.pod_set_name(pod) == pod_set.spec.name)
            taken_off = {node: -count for node, count in on_nodes.items() if node}
            self._count(pod_set, taken_off, placed=_placement_of(info.workload, pod_set) is not None)

    def _count(self, pod_set: PodSetDemand, pods_by_node: Amounts, placed: bool) -> None:
        """Add Pods to the Nodes' usage, or with negative numbers take them off."""
        if self.usage is None:
            return
        for node, pods in pods_by_node.items():
            old = self.usage.get(node, NodeUsage({}, {}))
            outside_topology = old.outside_topology if placed else _plus(old.outside_topology, pod_set, pods)
            self.usage[node] = old._replace(
                requested=_plus(old.requested, pod_set, pods), outside_topology=outside_topology
            )

    def displacements(self) -> dict[WorkloadInfo, Displacement]:
        """Return each Workload's fate. Where lost Pods compete for too little room, it is open which of them get it."""
        found = dict(self._displaced)
        for info, displaced in self._displaced.items():
            if displaced.fit.fits and any(pair.flavor in self._contested for pair in info.usage):
                found[info] = displaced._replace(fit=UNKNOWN_FIT, contested=True)
        return found

    def edits(self) -> Iterator[Edit]:
        """Yield the changed Workloads, and the ClusterQueues without the quota that those have given back."""
        released: dict[str, Counter[FlavorResource]] = {}
        for info, workload in self._rewritten.items():
            yield Edit(kinds.WORKLOADS, info.workload.namespace, info.workload.name, workload)
            if info.workload.has_quota and info.cluster_queue and not (workload and workload.has_quota):
                released.setdefault(info.cluster_queue, Counter()).update(info.usage)
        for name, amounts in released.items():
            queue = self._cluster.view.of(kinds.CLUSTER_QUEUES).get(name)
            if queue and queue.reserved:
                reserved = {pair: held and max(0, held - amounts[pair]) for pair, held in queue.reserved.items()}
                changed = queue._replace(reserved=reserved, used=reserved, kueue_admitted=None)
                yield Edit(kinds.CLUSTER_QUEUES, EVERYWHERE, name, changed)


def _plus(amounts: Amounts, pod_set: PodSetDemand, pods: int) -> Amounts:
    total = dict(amounts)
    for resource, amount in kind_of_pod(pod_set).requests:
        total[resource] = max(0, total.get(resource, 0) + pods * amount)
    return total


def _requeued(info: WorkloadInfo) -> Workload:
    """Return the Workload as it waits again, with the request that Kueue counted for it."""
    workload = info.workload
    pod_sets = info.demand.pod_sets if info.demand else ()
    assignments = workload.admission.assignments if workload.admission else ()
    is_whole = not workload.reclaimable and all(pod_set.spec.min_pods is None for pod_set in pod_sets)
    recorded = tuple((given.pod_set, given.usage) for given in assignments) if is_whole else ()
    return workload._replace(status="pending", admission=None, conditions=(), checks=(), recorded=recorded)
