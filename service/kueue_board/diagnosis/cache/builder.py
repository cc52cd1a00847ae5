"""Making a `ClusterState` of each view, while keeping every part of the last one whose inputs have not changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...model import kinds
from ...model.config import KueueConfig
from ...model.nodes import NodeUsage
from ...model.queues import ClusterQueue, FlavorResource, LocalQueue
from ...model.steps import Steps, finish
from ...model.view import EVERYWHERE, SourceStatus, View
from ...scheduler.domains import Placement, nodes_of
from ...scheduler.quota import CohortTree, group_into_trees
from ...scheduler.snapshot import CohortSnapshot
from ...scheduler.topology import TopologyRoom
from ..reasons.cluster_queue import pods_ready_wait
from ..reasons.codes import Finding, Reason
from ..reasons.evidence import FlavorNodes, QuotaLimit, setup_of
from ..reasons.fit import QueueQuota
from ..reasons.release import flavors_under
from .cluster import ClusterState, TreeState
from .cluster_queue import QueueState, next_cycle
from .differences import changed_namespaces, has_the_same_setup
from .health import kueue_health, signs_by_namespace
from .members import MemberInputs, QueueMembers
from .namespace import NamespaceState, inputs_of
from .ordering import usage_order
from .totals import DEFAULT_GPU_RESOURCES
from .workload import WorkloadInfo

NewMembers = Callable[[MemberInputs], QueueMembers]
_MembersByQueue = Mapping[str | None, QueueMembers]
_NAMESPACED_KINDS: tuple[kinds.Kind[Any], ...] = (
    kinds.WORKLOADS,
    kinds.LOCAL_QUEUES,
    kinds.VISIBILITY,
    kinds.JOBS,
    kinds.HELD_PODS,
    *kinds.OWNERS,
)
_COHORTS_NOT_SAVED = SourceStatus(
    "unavailable",
    message="the files hold none, but Kueue's figures show more quota than the ClusterQueues have",
    unsaved=True,
)


class StateBuilder:
    """Builds a state for each view that it is given."""

    def __init__(
        self,
        gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES,
        last: ClusterState | None = None,
        new_members: NewMembers = QueueMembers,
    ) -> None:
        self._gpu_resources = gpu_resources
        self._last = last
        self._new_members = new_members

    @property
    def cluster(self) -> ClusterState:
        """The state that was built last."""
        assert self._last is not None
        return self._last

    def analyse(self, view: View) -> ClusterState:
        """Build a state in one go."""
        finish(self.steps(view))
        # Many clusters have no Cohorts, so files without any are taken at their word until Kueue's figures disagree.
        cohorts_assumed_absent = view.unsaved(kinds.COHORTS) and view.knows_optional(kinds.COHORTS)
        if cohorts_assumed_absent and _shows_unseen_quota(self.cluster.queues.values()):
            source_statuses = {**view.source_statuses, kinds.COHORTS: {EVERYWHERE: _COHORTS_NOT_SAVED}}
            finish(self.steps(replace(view, source_statuses=source_statuses)))
        return self.cluster

    def steps(self, view: View) -> Steps[None]:
        """Build a state, pausing often. Each phase needs only those before it."""
        if self._last and view.holds_the_same_as(self._last.view):
            health = yield from kueue_health(view, self._last.health_signs)
            self._last = replace(self._last, view=view, health=health)
            return
        cluster = ClusterState(view, setup_of(view), self._gpu_resources)
        last = self._last or ClusterState(view, cluster.setup, self._gpu_resources)
        if cluster.setup == last.setup and has_the_same_setup(view, last.view):
            cluster.setup_memo = last.setup_memo
        yield from _fill_nodes(cluster, last)
        yield from _fill_namespaces(cluster, last)
        yield from _fill_trees(cluster, last)
        members = yield from _members_by_queue(cluster, last, self._new_members)
        _fill_rooms(cluster, last, members)
        yield from _fill_next_cycles(cluster, members)
        yield from _fill_queues(cluster, last, members)
        cluster.health_signs = yield from signs_by_namespace(cluster.namespaces, last.health_signs)
        cluster.health = yield from kueue_health(view, cluster.health_signs)
        self._last = cluster


def _fill_nodes(cluster: ClusterState, last: ClusterState) -> Steps[None]:
    """Find the Nodes of each flavor."""
    view = cluster.view
    if not view.knows(kinds.NODES):
        return
    deciding_kinds = (kinds.FLAVORS, kinds.TOPOLOGIES, kinds.NODES)
    rules = cluster.setup.rules
    same_objects = all(view.records[kind] == last.view.records[kind] for kind in deciding_kinds)
    if last.nodes and same_objects and rules == last.setup.rules:
        cluster.nodes = last.nodes
        return
    by_flavor = {}
    by_nodes: dict[object, FlavorNodes] = {}  # The first flavor that has each Topology and list of Nodes.
    for name, flavor in flavors_under(rules, view.of(kinds.FLAVORS)).items():
        topology = view.of(kinds.TOPOLOGIES).get(flavor.topology or "")
        nodes = nodes_of(flavor, view.of(kinds.NODES).values())
        key = (flavor.topology, *map(id, nodes))
        previous = last.nodes.get(name)
        if previous and previous.inputs == (flavor, topology, nodes, rules):
            by_flavor[name] = previous
        elif key in by_nodes:
            by_flavor[name] = by_nodes[key].for_flavor(flavor)
        else:
            by_flavor[name] = FlavorNodes(flavor, topology, nodes, rules)
        by_nodes.setdefault(key, by_flavor[name])
        yield
    cluster.nodes = by_flavor


def _fill_namespaces(cluster: ClusterState, last: ClusterState) -> Steps[None]:
    names = {name for kind in _NAMESPACED_KINDS for name in cluster.view.namespaces(kind)}
    changed = changed_namespaces(cluster.view, last.view)
    for name in sorted(names):
        previous = last.namespaces.get(name)
        if previous and changed is not None and name not in changed:
            cluster.namespaces[name] = previous
            continue
        inputs = inputs_of(cluster.view, name, cluster.gpu_resources)
        if previous and previous.inputs == inputs:
            cluster.namespaces[name] = previous
        else:
            cluster.namespaces[name] = NamespaceState(inputs)
            yield from cluster.namespaces[name].fill(previous)
        yield


def _fill_trees(cluster: ClusterState, last: ClusterState) -> Steps[None]:
    """Work out what each ClusterQueue has available within its cohort tree."""
    view = cluster.view
    cohorts_known = view.knows_optional(kinds.COHORTS) and not view.skipped_any(kinds.COHORTS)
    with_unknown_usage = _queues_with_unknown_usage(cluster)
    for root, (queues, cohorts) in group_into_trees(view.of(kinds.CLUSTER_QUEUES), view.of(kinds.COHORTS)).items():
        complete = not cohorts or (cohorts_known and cluster.setup.queues_known)
        unknown_usage = [queue.name for queue in queues if queue.name in with_unknown_usage]
        config = view.config or KueueConfig()
        if any(queue.weighted_share is not None for queue in queues):  # Kueue writes it only under fair sharing.
            config = config._replace(fair_sharing=True)

        inputs = queues, cohorts, complete, unknown_usage, config, cluster.setup.rules
        state = last.trees.get(root)
        if state is None or state.inputs != inputs:
            tree = CohortTree(queues, cohorts, complete, unknown_usage)
            quota = {}
            for name in tree.members:
                yield
                quota[name] = tree.queue_status(name)
            state = TreeState(inputs, CohortSnapshot(tree, config, cluster.setup.rules), quota)
        cluster.trees[root] = state
        for name in state.quota:
            cluster.tree_of[name] = state


def _queues_with_unknown_usage(cluster: ClusterState) -> set[str]:
    """Return the queues that have no status yet, unless their Workloads show that they use nothing."""
    without_status = {queue.name for queue in cluster.view.all(kinds.CLUSTER_QUEUES) if queue.reserved is None}
    if without_status and cluster.view.knows(kinds.WORKLOADS):
        return without_status & {info.cluster_queue for info in cluster.affecting_others() if info.after_quota}
    return without_status


def _members_by_queue(cluster: ClusterState, last: ClusterState, new_members: NewMembers) -> Steps[_MembersByQueue]:
    """Return the sorted and grouped Workloads of every ClusterQueue that exists or is named, by name, with None last.

    A queue keeps its last ones where the inputs are equal, so a change of usage alone sorts nothing.
    """
    view = cluster.view
    infos_by_queue = _infos_by_queue(cluster)
    partly_seen = _partly_seen_queues(cluster)
    local_queues = _local_queues_ordered_by_usage(view)
    all_workloads_seen = view.knows(kinds.WORKLOADS)
    # With every LocalQueue known, `partly_seen` has each queue whose Workloads cannot all be read.
    can_see_all = all_workloads_seen or view.knows(kinds.LOCAL_QUEUES)
    waiting_for_pods = _pods_ready_wait(cluster)
    with_topology = {name: nodes for name, nodes in cluster.nodes.items() if nodes.flavor.topology}

    members = {}
    for name in sorted(infos_by_queue, key=lambda name: (name is None, name)):
        tree = cluster.tree_of.get(name or "")
        queue = view.of(kinds.CLUSTER_QUEUES).get(name or "")
        flavors = queue.flavors if queue and with_topology else ()
        previous = last.queues.get(name)
        inputs = MemberInputs(
            name=name,
            queue=_without_usage(queue) if queue else None,
            limits=_limits(tree.quota[name or ""] if tree else {}, previous),
            cyclic=tree is not None and tree.tree.cyclic,
            setup=cluster.setup,
            nodes={flavor: with_topology[flavor] for flavor in flavors if flavor in with_topology},
            usage_order=usage_order(queue, local_queues.get(name, ()), view.config) if queue else None,
            by_namespace=tuple(infos_by_queue[name]),
            all_seen=can_see_all and name not in partly_seen,
            pods_ready_wait=waiting_for_pods,
            preemptors=_own_preemptors(cluster, infos_by_queue[name]) if all_workloads_seen else None,
        )
        if previous and previous.members.inputs == inputs:
            members[name] = previous.members
        else:
            members[name] = new_members(inputs)
            yield from members[name].fill(previous.members if previous else None)
        yield
    return members


def _infos_by_queue(cluster: ClusterState) -> dict[str | None, list[list[WorkloadInfo]]]:
    """Return each queue's Workloads as a list for each namespace, which is the same object while that is unchanged."""
    by_queue: dict[str | None, list[list[WorkloadInfo]]] = {None: []}
    for name in cluster.view.of(kinds.CLUSTER_QUEUES):
        by_queue[name] = []
    for namespace in cluster.namespaces.values():
        for local_queue in namespace.context.local_queues.values():
            by_queue.setdefault(local_queue.cluster_queue, [])
        for queue_name, infos in namespace.by_queue.items():
            by_queue.setdefault(queue_name, []).append(infos)
    return by_queue


def _partly_seen_queues(cluster: ClusterState) -> set[str | None]:
    """Return the ClusterQueues that are fed from a namespace whose Workloads cannot be read."""
    names: set[str | None] = set()
    for name, namespace in cluster.namespaces.items():
        if not cluster.view.knows(kinds.WORKLOADS, name):
            names.update(local_queue.cluster_queue for local_queue in namespace.context.local_queues.values())
    return names


def _local_queues_ordered_by_usage(view: View) -> Mapping[str | None, list[LocalQueue]]:
    """Return the LocalQueues of each ClusterQueue, or nothing where none is under admission fair sharing."""
    by_cluster_queue: defaultdict[str | None, list[LocalQueue]] = defaultdict(list)
    if any(queue.orders_by_usage for queue in view.all(kinds.CLUSTER_QUEUES)):
        for local_queue in view.all(kinds.LOCAL_QUEUES):
            by_cluster_queue[local_queue.cluster_queue].append(local_queue)
    return by_cluster_queue


def _pods_ready_wait(cluster: ClusterState) -> Finding | None:
    """Return the finding, if any, that Kueue admits nothing in the cluster until some Job's Pods are ready."""
    # The only pending Workloads that affect others are those whose message tells of this wait.
    quotes = [
        info.kueue_message.text for info in cluster.affecting_others() if info.kueue_message and not info.obstacles
    ]
    config = cluster.view.config
    if not quotes and not (config and config.blocks_admission):
        return None
    with_quota = (info.workload for info in cluster.affecting_others() if info.workload.has_quota)
    return pods_ready_wait(quotes[-1] if quotes else None, with_quota, cluster.view.knows(kinds.WORKLOADS))


def _without_usage(queue: ClusterQueue) -> ClusterQueue:
    return queue._replace(reserved=None, used=None, kueue_admitted=None, weighted_share=None)


def _limits(quota: QueueQuota, previous: QueueState | None) -> Mapping[FlavorResource, QuotaLimit]:
    """Return a queue's limits, as the same object while they are equal, since each kept diagnosis refers to it."""
    if previous and previous.quota is quota:
        return previous.members.inputs.limits
    limits = {
        pair: QuotaLimit(status.potential_available, usage_known=status.available is not None)
        for pair, status in quota.items()
    }
    if previous and previous.members.inputs.limits == limits:
        return previous.members.inputs.limits
    return limits


def _own_preemptors(cluster: ClusterState, by_namespace: list[list[WorkloadInfo]]) -> frozenset[str]:
    """Return the UIDs of a queue's Workloads that have victims. Others' must not make it look changed."""
    if not cluster.evicted_for:
        return frozenset()
    uids = (info.workload.uid for infos in by_namespace for info in infos)
    return frozenset(uid for uid in uids if uid and uid in cluster.evicted_for)


def _fill_rooms(cluster: ClusterState, last: ClusterState, members: _MembersByQueue) -> None:
    """Work out what is free in each flavor's topology, which all queues share."""
    topologies = {name: nodes.topology for name, nodes in cluster.nodes.items() if nodes.topology}
    if not topologies:
        return
    placements: list[Placement] = []
    for queue in members.values():
        for of_one_workload in queue.placements.values():
            placements += of_one_workload
    usage = _usage_beside_placements(cluster)
    samples = {(placement.flavor, placement.by_node): placement for placement in placements}.values()
    shared: dict[int, TopologyRoom] = {}
    for name, topology in topologies.items():
        inputs = topology, usage, placements
        previous = last.rooms.get(name)
        # Flavors with the same leaves have the same room, unless a placement counts in one of them alone.
        may_share = all(topology.counts_in_any_flavor(sample) for sample in samples if sample.flavor == name)
        if previous and previous.inputs == inputs:
            cluster.rooms[name] = previous
        else:
            cluster.rooms[name] = TopologyRoom(*inputs, shared.get(id(topology.leaves)) if may_share else None)
        if may_share:
            shared.setdefault(id(topology.leaves), cluster.rooms[name])


def _usage_beside_placements(cluster: ClusterState) -> Mapping[str, NodeUsage]:
    """Return each Node's usage, in which no Pod that a placement stands for counts as outside the topology."""
    usage = cluster.view.node_usage or {}
    corrected: dict[str, NodeUsage] = {}
    for namespace in cluster.namespaces.values():
        for node, per_pod in namespace.placed_without_annotation:
            if node in usage:
                so_far = corrected.get(node, usage[node])
                taken = {**per_pod, "pods": 1}
                outside = {
                    resource: max(0, amount - taken.get(resource, 0))
                    for resource, amount in so_far.outside_topology.items()
                }
                corrected[node] = so_far._replace(outside_topology=outside)
    return {**usage, **corrected} if corrected else usage


def _fill_next_cycles(cluster: ClusterState, members: _MembersByQueue) -> Steps[None]:
    for tree in cluster.trees.values():
        queues = [members[name] for name in tree.quota]
        flavors = (flavor for queue in queues for flavor in queue.inputs.nodes)
        rooms = {flavor: cluster.rooms[flavor] for flavor in flavors if flavor in cluster.rooms}
        snapshot = tree.snapshot.with_rooms(rooms) if rooms else tree.snapshot
        cluster.next_cycles[tree] = next_cycle(snapshot, queues)
        yield


def _fill_queues(cluster: ClusterState, last: ClusterState, members_by_queue: _MembersByQueue) -> Steps[None]:
    """Ask the scheduler about the pending Workloads of each queue in which anything has changed."""
    for name, members in members_by_queue.items():
        queue = cluster.view.of(kinds.CLUSTER_QUEUES).get(name or "")
        tree = cluster.tree_of.get(name or "")
        quota = tree.quota[name or ""] if tree else {}
        cycle = cluster.next_cycles[tree] if tree else None
        rooms = [cluster.rooms.get(flavor) for flavor in members.inputs.nodes]
        reserving_heads = [(tree, head.request) for head in cycle.reserving] if cycle else []
        scheduler_inputs = rooms, reserving_heads

        previous = last.queues.get(name)
        if (
            previous
            and previous.members is members
            and previous.queue == queue
            and previous.quota == quota
            and previous.scheduler_inputs == scheduler_inputs
        ):
            cluster.queues[name] = previous
        else:
            cluster.queues[name] = QueueState(members, queue, quota, scheduler_inputs)
            yield from cluster.queues[name].fill(cycle, previous)
        yield


def _shows_unseen_quota(queues: Iterable[QueueState]) -> bool:
    """Return whether a cohort uses more than its queues have, or Kueue lets wait what they could never give."""
    unused: Counter[tuple[str, FlavorResource]] = Counter()
    for state in queues:
        if state.queue is None or not state.queue.cohort:
            continue
        for pair, status in state.quota.items():
            unused[state.queue.cohort, pair] += (status.nominal or 0) - (status.reserved or 0)
        for group in state.members.classes:
            info = group.infos[0]
            message = info.kueue_message
            kueue_waits = message and not message.outdated and message.quota_reason is Reason.WAITING_FOR_QUOTA
            if kueue_waits and state.finding(info).reason is Reason.EXCEEDS_MAX_QUOTA:
                return True
    return any(amount < 0 for amount in unused.values())
