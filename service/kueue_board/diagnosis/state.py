"""A view with its analysis, and the builder that carries unchanged analysis from one view to the next."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from ..model import kinds
from ..model.config import KueueConfig
from ..model.queues import FlavorResource, LocalQueue
from ..model.steps import Steps
from ..model.view import View
from ..scheduler.quota import CohortTree, group_into_trees
from ..scheduler.snapshot import CohortSnapshot
from ..scheduler.topology import TopologyRoom
from .findings import Finding
from .fit import QueueQuota
from .members import MemberInputs, QueueMembers, awaited_pods
from .namespace import NamespaceState, inputs_of
from .nodes import FlavorNodes, nodes_by_flavor
from .queue import NextCycle, QueueState, next_cycle
from .reasons import NOT_RUNNING, Reason
from .reconcile import Limits
from .setup import Setup, setup_of
from .totals import DEFAULT_GPU_RESOURCES
from .unsaved_cohorts import has_unseen_quota, with_cohorts_unknown
from .usage_order import usage_order
from .workload_info import WorkloadInfo

NewMembers = Callable[[MemberInputs], QueueMembers]
_NOT_RUNNING = {*NOT_RUNNING, Reason.EVICTING}
_NAMESPACED: tuple[kinds.Kind[Any], ...] = (
    kinds.WORKLOADS,
    kinds.LOCAL_QUEUES,
    kinds.VISIBILITY,
    kinds.JOBS,
    kinds.HELD_PODS,
    *kinds.OWNERS,
)


@dataclass(frozen=True, eq=False)
class TreeState:
    inputs: object
    snapshot: CohortSnapshot
    """Without Workloads."""
    quota: Mapping[str, QueueQuota]
    """By ClusterQueue."""

    @property
    def tree(self) -> CohortTree:
        return self.snapshot.tree


@dataclass(eq=False)
class ClusterState:
    """Never changed once it is published."""

    view: View
    setup: Setup
    gpu_resources: tuple[str, ...]
    namespaces: dict[str, NamespaceState] = field(default_factory=dict)
    """In order of name, as are the queues."""
    queues: dict[str | None, QueueState] = field(default_factory=dict)
    trees: dict[tuple[str, str], TreeState] = field(default_factory=dict)
    tree_of: dict[str, TreeState] = field(default_factory=dict)
    """By ClusterQueue."""
    nodes: Mapping[str, FlavorNodes] = field(default_factory=dict)
    """By flavor; empty where Nodes cannot be read."""
    rooms: dict[str, TopologyRoom] = field(default_factory=dict)
    """By flavor, for those with a Topology whose Nodes' sizes are known."""
    next_cycles: dict[TreeState, NextCycle] = field(default_factory=dict)

    _snapshots: dict[TreeState, CohortSnapshot] = field(default_factory=dict)

    def namespace(self, name: str) -> NamespaceState:
        """An empty state for a namespace that has nothing of interest."""
        return self.namespaces.get(name) or NamespaceState(inputs_of(self.view, name, self.gpu_resources))

    def findings(self, info: WorkloadInfo) -> tuple[Finding, ...]:
        """Everything that stands in its way; the first is its reason. It need not have been submitted."""
        if info.outcome:
            return (info.outcome,)
        if found := self.queues[info.cluster_queue].verdicts.get(info):
            return found
        tree = self.tree_of.get(info.cluster_queue or "")
        return self.queues[info.cluster_queue].unsubmitted_findings(info, self.next_cycles[tree] if tree else None)

    def is_whole(self, tree: TreeState) -> bool:
        """Whether every queue of the tree, and every Workload that Kueue counts in them, can be seen."""
        return tree.tree.complete and not any(self.queues[name].misses_workloads(self.view.now) for name in tree.quota)

    def snapshot(self, queue: str | None) -> CohortSnapshot | None:
        """Of a queue's tree, with its admitted Workloads if they can all be seen. Copy it to change it."""
        if (tree := self.tree_of.get(queue or "")) is None:
            return None
        if tree not in self._snapshots:
            # Kueue preempts nothing in a queue that is stopped or inactive.
            active = (members for name in tree.quota if not (members := self.queues[name].members).faults)
            admitted = (each for members in active for each in members.admitted)
            snapshot = self.next_cycles[tree].snapshot
            self._snapshots[tree] = snapshot.with_admitted(admitted) if self.is_whole(tree) else snapshot
        return self._snapshots[tree]

    def reason(self, info: WorkloadInfo) -> Reason:
        return (info.outcome or self.queues[info.cluster_queue].verdicts[info][0]).reason

    def infos(self) -> Iterator[WorkloadInfo]:
        return chain.from_iterable(namespace.infos.values() for namespace in self.namespaces.values())

    @cached_property
    def evicted_for(self) -> Mapping[str | None, list[WorkloadInfo]]:
        """By the preemptor's UID, its victims that still hold quota."""
        found: dict[str | None, list[WorkloadInfo]] = {}
        for info in chain.from_iterable(namespace.notable for namespace in self.namespaces.values()):
            if info.outcome and info.outcome.reason is Reason.EVICTING and (uid := info.workload.preemptor_uid):
                found.setdefault(uid, []).append(info)
        return found

    @cached_property
    def not_running(self) -> Set[WorkloadInfo]:
        """Those that hold quota while their Pods are still to start, or are being stopped."""
        notable = chain.from_iterable(namespace.notable for namespace in self.namespaces.values())
        return {info for info in notable if info.outcome and info.outcome.reason in _NOT_RUNNING}

    @cached_property
    def preemptors(self) -> Mapping[str, WorkloadInfo]:
        """By UID, the Workloads that an eviction names as its cause."""
        wanted = {uid for namespace in self.namespaces.values() for uid in namespace.preemptor_uids}
        return {info.workload.uid: info for info in self.infos() if info.workload.uid in wanted} if wanted else {}


class StateBuilder:
    """Builds a state for each view, in short slices. Namespaces, trees and queues that did not change are kept."""

    def __init__(
        self,
        gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES,
        last: ClusterState | None = None,
        new_members: NewMembers = QueueMembers,
    ) -> None:
        self._gpu_resources, self._last, self._new_members = gpu_resources, last, new_members

    def analyse(self, view: View) -> ClusterState:
        """Build a state in one go."""
        for _ in self.steps(view):
            pass
        if (
            view.unsaved(kinds.COHORTS)
            and view.knows_optional(kinds.COHORTS)
            and has_unseen_quota(self.cluster.queues.values())
        ):
            return self.analyse(with_cohorts_unknown(view))
        return self.cluster

    @property
    def cluster(self) -> ClusterState:
        assert self._last is not None
        return self._last

    def steps(self, view: View) -> Iterator[None]:
        if self._last and view.holds_the_same_as(self._last.view):
            self._last = replace(self._last, view=view)
            return
        cluster = ClusterState(view, setup_of(view), self._gpu_resources)
        last = self._last or ClusterState(view, cluster.setup, self._gpu_resources)
        cluster.nodes = yield from nodes_by_flavor(view, last.view, last.nodes)
        yield from _fill_namespaces(cluster, last)
        yield from _fill_trees(cluster, last)
        members = yield from _members(cluster, last, self._new_members)
        _fill_rooms(cluster, last, members.values())
        yield from _fill_queues(cluster, last, members)
        self._last = cluster


def _fill_namespaces(cluster: ClusterState, last: ClusterState) -> Iterator[None]:
    for name in sorted({name for kind in _NAMESPACED for name in cluster.view.namespaces(kind)}):
        inputs, previous = inputs_of(cluster.view, name, cluster.gpu_resources), last.namespaces.get(name)
        if previous and previous.inputs == inputs:
            cluster.namespaces[name] = previous
        else:
            cluster.namespaces[name] = NamespaceState(inputs)
            yield from cluster.namespaces[name].fill(previous)
        yield


def _fill_trees(cluster: ClusterState, last: ClusterState) -> Iterator[None]:
    view = cluster.view
    queues = view.of(kinds.CLUSTER_QUEUES)
    cohorts_known = view.knows_optional(kinds.COHORTS) and not view.skipped_any(kinds.COHORTS)
    # A queue with no status yet holds nothing, unless a Workload shows otherwise.
    unreported = {name for name, queue in queues.items() if queue.reserved is None}
    if unreported and view.knows(kinds.WORKLOADS):
        holders = (info for namespace in cluster.namespaces.values() for info in namespace.notable if info.outcome)
        unreported &= {info.cluster_queue for info in holders}
    for key, (members, cohorts) in group_into_trees(queues, view.of(kinds.COHORTS)).items():
        complete = not cohorts or (cohorts_known and cluster.setup.queues_known)
        silent = [queue.name for queue in members if queue.name in unreported]
        config = view.config or KueueConfig()
        if any(queue.weighted_share is not None for queue in members):  # Kueue writes it only under fair sharing.
            config = config._replace(fair_sharing=True)
        inputs = members, cohorts, complete, silent, config
        state = last.trees.get(key)
        if state is None or state.inputs != inputs:
            tree = CohortTree(members, cohorts, complete, silent)
            quota = {}
            for name in tree.members:
                yield
                quota[name] = tree.queue_status(name)
            state = TreeState(inputs, CohortSnapshot(tree, config), quota)
        cluster.trees[key] = state
        cluster.tree_of.update(dict.fromkeys(state.quota, state))


def _members(
    cluster: ClusterState, last: ClusterState, new_members: NewMembers
) -> Steps[dict[str | None, QueueMembers]]:
    view = cluster.view
    queues = view.of(kinds.CLUSTER_QUEUES)
    members: dict[str | None, list[list[WorkloadInfo]]] = {name: [] for name in queues}
    partly_seen: set[str | None] = set()
    for name, namespace in cluster.namespaces.items():
        for route in namespace.context.routes.values():
            members.setdefault(route.cluster_queue, [])
            if not view.knows(kinds.WORKLOADS, name):
                partly_seen.add(route.cluster_queue)
        for queue_name, infos in namespace.by_queue.items():
            members.setdefault(queue_name, []).append(infos)
    members.setdefault(None, [])
    all_seen, routes_seen = view.knows(kinds.WORKLOADS), view.knows(kinds.LOCAL_QUEUES)
    notable = [info for namespace in cluster.namespaces.values() for info in namespace.notable]
    awaited = awaited_pods(notable, all_seen) if any(info.kueue_message for info in notable) else None
    evicting = (info.workload for info in notable if info.outcome and info.outcome.reason is Reason.EVICTING)
    preemptors = frozenset(uid for workload in evicting if (uid := workload.preemptor_uid))
    local: dict[str | None, list[LocalQueue]] = {}
    for each in view.all(kinds.LOCAL_QUEUES) if any(queue.orders_by_usage for queue in queues.values()) else ():
        local.setdefault(each.cluster_queue, []).append(each)
    placing = {name: nodes for name, nodes in cluster.nodes.items() if nodes.flavor.topology}
    found = {}
    for queue_name in sorted(members, key=lambda name: (name is None, name)):
        tree, queue = cluster.tree_of.get(queue_name or ""), queues.get(queue_name or "")
        quota = tree.quota[queue_name or ""] if tree else {}
        previous = last.queues.get(queue_name)
        inputs = MemberInputs(
            queue_name,
            queue and queue._replace(reserved=None, used=None, kueue_admitted=None, weighted_share=None),
            _limits(quota, previous),
            bool(tree and tree.tree.cyclic),
            cluster.setup,
            {name: placing[name] for name in queue.flavors if name in placing} if queue and placing else {},
            queue and usage_order(queue, local.get(queue_name, ()), view.config),
            tuple(members[queue_name]),
            (all_seen or routes_seen) and queue_name not in partly_seen,
            awaited,
            _own_preemptors(preemptors, members[queue_name]) if all_seen else None,
        )
        if previous and previous.members.inputs == inputs:
            found[queue_name] = previous.members
        else:
            found[queue_name] = new_members(inputs)
            yield from found[queue_name].fill(previous.members if previous else None)
        yield
    return found


def _limits(quota: QueueQuota, previous: QueueState | None) -> Mapping[FlavorResource, Limits]:
    """The same object while they are equal, since each diagnosis that is kept refers to it."""
    if previous and previous.quota is quota:
        return previous.members.inputs.limits
    limits = {pair: Limits(each.ceiling, each.available is not None) for pair, each in quota.items()}
    return previous.members.inputs.limits if previous and previous.members.inputs.limits == limits else limits


def _fill_rooms(cluster: ClusterState, last: ClusterState, members: Iterable[QueueMembers]) -> None:
    topologies = {name: nodes.topology for name, nodes in cluster.nodes.items() if nodes.topology}
    placed = [each for queue in members for held in queue.placements.values() for each in held] if topologies else []
    for name, topology in topologies.items():
        inputs, room = (topology, cluster.view.node_usage or {}, placed), last.rooms.get(name)
        cluster.rooms[name] = room if room and room.inputs == inputs else TopologyRoom(*inputs)


def _fill_queues(cluster: ClusterState, last: ClusterState, members: Mapping[str | None, QueueMembers]) -> Steps[None]:
    for each in cluster.trees.values():
        rooms = {flavor: cluster.rooms.get(flavor) for name in each.quota for flavor in members[name].inputs.nodes}
        snapshot = each.snapshot.with_rooms({flavor: room for flavor, room in rooms.items() if room})
        cluster.next_cycles[each] = next_cycle(snapshot, map(members.__getitem__, each.quota))
        yield
    for name, own in members.items():
        tree, queue = cluster.tree_of.get(name or ""), cluster.view.of(kinds.CLUSTER_QUEUES).get(name or "")
        quota, cycle = (tree.quota[name or ""], cluster.next_cycles[tree]) if tree else ({}, None)
        heads = [(tree, head.request) for head in cycle.reserving] if cycle else []
        beyond = [cluster.rooms.get(flavor) for flavor in own.inputs.nodes], heads
        previous = last.queues.get(name)
        same = previous if previous and previous.members is own else None
        if same and (same.queue, same.quota, same.beyond) == (queue, quota, beyond):
            cluster.queues[name] = same
        else:
            cluster.queues[name] = QueueState(own, queue, quota, beyond)
            yield from cluster.queues[name].fill(cycle, previous)
        yield


def _own_preemptors(uids: frozenset[str], members: list[list[WorkloadInfo]]) -> frozenset[str]:
    """Only a queue's own, so that a preemption elsewhere does not make it look changed."""
    return uids.intersection(info.workload.uid for infos in members for info in infos) if uids else uids
