"""A view with its analysis, and the builder that carries unchanged analysis from one view to the next."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from ..model import kinds
from ..model.queues import FlavorResource
from ..model.view import View
from ..scheduler.quota import CohortTree, QuotaStatus, group_into_trees
from .namespace import NamespaceState, inputs_of
from .queue import QueueInputs, QueueState, awaited_pods
from .reasons import Finding, Reason
from .setup import NodeCount, Setup, count_nodes, setup_of
from .totals import DEFAULT_GPU_RESOURCES
from .workload_info import WorkloadInfo

_NAMESPACED: tuple[kinds.Kind[Any], ...] = (
    kinds.WORKLOADS,
    kinds.LOCAL_QUEUES,
    kinds.VISIBILITY,
    kinds.JOBS,
    kinds.HELD_PODS,
)


@dataclass(frozen=True, eq=False)
class TreeState:
    inputs: object
    tree: CohortTree
    figures: Mapping[str, Mapping[FlavorResource, QuotaStatus]]
    """By ClusterQueue."""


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

    def namespace(self, name: str) -> NamespaceState:
        """An empty state for a namespace that has nothing of interest."""
        return self.namespaces.get(name) or NamespaceState(inputs_of(self.view, name, self.gpu_resources))

    def findings(self, info: WorkloadInfo) -> tuple[Finding, ...]:
        """Everything that stands in its way; the first is its reason."""
        return (info.outcome,) if info.outcome else self.queues[info.cluster_queue].verdicts[info]

    def reason(self, info: WorkloadInfo) -> Reason:
        return (info.outcome or self.queues[info.cluster_queue].verdicts[info][0]).reason

    def infos(self) -> Iterator[WorkloadInfo]:
        return chain.from_iterable(namespace.infos.values() for namespace in self.namespaces.values())

    @cached_property
    def preemptors(self) -> Mapping[str, WorkloadInfo]:
        """By UID, the Workloads that an eviction names as its cause."""
        wanted = {uid for namespace in self.namespaces.values() for uid in namespace.preemptor_uids}
        return {info.workload.uid: info for info in self.infos() if info.workload.uid in wanted} if wanted else {}


class StateBuilder:
    """Builds a board for each view, in short slices. Namespaces, trees and queues that did not change are kept."""

    def __init__(self, gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES) -> None:
        self._gpu_resources = gpu_resources
        self._last: ClusterState | None = None
        self._node_inputs: object = None
        self._node_counts: dict[str, NodeCount] = {}

    def analyse(self, view: View) -> ClusterState:
        """Build a board in one go."""
        for _ in self.steps(view):
            pass
        return self.cluster

    @property
    def cluster(self) -> ClusterState:
        assert self._last is not None
        return self._last

    def steps(self, view: View) -> Iterator[None]:
        if self._last and view.holds_the_same_as(self._last.view):
            self._last = replace(self._last, view=view)
            return
        cluster = ClusterState(view, setup_of(view, self._count_nodes(view)), self._gpu_resources)
        last = self._last or ClusterState(view, cluster.setup, self._gpu_resources)
        yield from _fill_namespaces(cluster, last)
        yield from _fill_trees(cluster, last)
        yield from _fill_queues(cluster, last)
        self._last = cluster

    def _count_nodes(self, view: View) -> Mapping[str, NodeCount]:
        inputs = view.of(kinds.FLAVORS), view.of(kinds.TOPOLOGIES), view.of(kinds.NODES), view.knows(kinds.NODES)
        if inputs != self._node_inputs:
            flavors, topologies, nodes, known = self._node_inputs = inputs
            self._node_counts = {
                name: count_nodes(flavor, topologies.get(flavor.topology or ""), nodes.values())
                for name, flavor in flavors.items()
                if known
            }
        return self._node_counts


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
        inputs = members, cohorts, complete, [queue.name for queue in members if queue.name in unreported]
        state = last.trees.get(key)
        if state is None or state.inputs != inputs:
            tree = CohortTree(*inputs)
            state = TreeState(inputs, tree, {name: tree.figures(name) for name in tree.members})
            yield
        cluster.trees[key] = state
        cluster.tree_of.update(dict.fromkeys(state.figures, state))


def _fill_queues(cluster: ClusterState, last: ClusterState) -> Iterator[None]:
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
    for queue_name in sorted(members, key=lambda name: (name is None, name)):
        tree = cluster.tree_of.get(queue_name or "")
        previous = last.queues.get(queue_name)
        inputs = QueueInputs(
            queue_name,
            queues.get(queue_name or ""),
            tree.figures[queue_name or ""] if tree else {},
            bool(tree and tree.tree.cyclic),
            cluster.setup,
            tuple(members[queue_name]),
            (all_seen or routes_seen) and queue_name not in partly_seen,
            awaited,
            _own_preemptors(preemptors, members[queue_name]) if all_seen else None,
        )
        if previous and previous.inputs == inputs:
            cluster.queues[queue_name] = previous
        else:
            state = cluster.queues[queue_name] = QueueState(inputs)
            yield from state.fill(previous)
            if previous is None:
                # Else the first summary would count the whole cluster in one go.
                _ = state.tallies
            yield


def _own_preemptors(uids: frozenset[str], members: list[list[WorkloadInfo]]) -> frozenset[str]:
    """Only a queue's own, so that a preemption elsewhere does not make it look changed."""
    return uids.intersection(info.workload.uid for infos in members for info in infos) if uids else uids
