"""A view with its analysis, and the builder that carries unchanged analysis from one view to the next."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from ..model import kinds
from ..model.config import KueueConfig
from ..model.view import View
from ..scheduler.quota import CohortTree, group_into_trees
from ..scheduler.snapshot import CohortSnapshot
from .findings import Finding, NodeCount
from .fit import QueueQuota
from .members import MemberInputs, QueueMembers, awaited_pods
from .namespace import NamespaceState, inputs_of
from .queue import QueueState
from .reasons import Reason
from .reconcile import Limits
from .setup import Setup, count_nodes, setup_of
from .totals import DEFAULT_GPU_RESOURCES
from .unsaved_cohorts import has_unseen_quota, with_cohorts_unknown
from .workload_info import WorkloadInfo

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
        return self.queues[info.cluster_queue].unsubmitted_findings(info, tree.snapshot if tree else None)

    def is_whole(self, tree: TreeState) -> bool:
        """Whether every queue of the tree, and every Workload that Kueue counts in them, can be seen."""
        return tree.tree.complete and not any(self.queues[name].misses_workloads(self.view.now) for name in tree.quota)

    def snapshot(self, queue: str | None) -> CohortSnapshot | None:
        """Of a queue's tree, with its admitted Workloads if they can all be seen. Copy it to change it."""
        if (tree := self.tree_of.get(queue or "")) is None:
            return None
        if tree not in self._snapshots:
            admitted = (each for name in tree.quota for each in self.queues[name].members.admitted)
            self._snapshots[tree] = tree.snapshot.with_admitted(admitted) if self.is_whole(tree) else tree.snapshot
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
    def preemptors(self) -> Mapping[str, WorkloadInfo]:
        """By UID, the Workloads that an eviction names as its cause."""
        wanted = {uid for namespace in self.namespaces.values() for uid in namespace.preemptor_uids}
        return {info.workload.uid: info for info in self.infos() if info.workload.uid in wanted} if wanted else {}


class StateBuilder:
    """Builds a state for each view, in short slices. Namespaces, trees and queues that did not change are kept."""

    def __init__(self, gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES) -> None:
        self._gpu_resources = gpu_resources
        self._last: ClusterState | None = None
        self._node_inputs: object = None
        self._node_counts: dict[str, NodeCount] = {}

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
        silent = [queue.name for queue in members if queue.name in unreported]
        # Kueue writes shares only under fair sharing.
        config = KueueConfig(fair_sharing=any(queue.weighted_share is not None for queue in members))
        inputs = members, cohorts, complete, silent, config
        state = last.trees.get(key)
        if state is None or state.inputs != inputs:
            tree = CohortTree(members, cohorts, complete, silent)
            state = TreeState(
                inputs, CohortSnapshot(tree, config), {name: tree.queue_status(name) for name in tree.members}
            )
            yield
        cluster.trees[key] = state
        cluster.tree_of.update(dict.fromkeys(state.quota, state))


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
        tree, queue = cluster.tree_of.get(queue_name or ""), queues.get(queue_name or "")
        quota = tree.quota[queue_name or ""] if tree else {}
        inputs = MemberInputs(
            queue_name,
            queue and queue._replace(reserved=None, used=None, kueue_admitted=None, weighted_share=None),
            {pair: Limits(each.ceiling, each.available is not None) for pair, each in quota.items()},
            bool(tree and tree.tree.cyclic),
            cluster.setup,
            tuple(members[queue_name]),
            (all_seen or routes_seen) and queue_name not in partly_seen,
            awaited,
            _own_preemptors(preemptors, members[queue_name]) if all_seen else None,
        )
        previous = last.queues.get(queue_name)
        same = previous if previous and previous.members.inputs == inputs else None
        if same and same.queue == queue and same.quota == quota:
            cluster.queues[queue_name] = same
            continue
        if same is None:
            yield from (new := QueueMembers(inputs)).fill()
        state = cluster.queues[queue_name] = QueueState(same.members if same else new, queue, quota)
        yield from state.fill(tree.snapshot if tree else None, same)
        if previous is None:
            # Else the first summary would count the whole cluster in one go.
            _ = state.tallies


def _own_preemptors(uids: frozenset[str], members: list[list[WorkloadInfo]]) -> frozenset[str]:
    """Only a queue's own, so that a preemption elsewhere does not make it look changed."""
    return uids.intersection(info.workload.uid for infos in members for info in infos) if uids else uids
