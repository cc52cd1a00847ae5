"""A view of the cluster together with its analysis: all that a request reads."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from ...model.memo import Memo
from ...model.view import View
from ...scheduler.quota import CohortTree
from ...scheduler.snapshot import CohortSnapshot
from ...scheduler.topology import TopologyRoom
from ..reasons.codes import NOT_RUNNING, Cause, Finding, Reason
from ..reasons.evidence import FlavorNodes, Setup
from ..reasons.fit import QueueQuota
from ..reasons.health import KueueHealth
from .cluster_queue import NextCycle, QueueState
from .exposure import UNKNOWN_EXPOSURE, Exposure, QueueExposure, TreeExposure
from .health import NamespaceSigns
from .namespace import NamespaceState, inputs_of
from .suitable_nodes import NodeIndex
from .workload import WorkloadInfo

_QUOTA_UNUSED = {*NOT_RUNNING, Reason.EVICTING}
_NO_POD_LEFT = (Cause.PODS_ENDED, Cause.PODS_FAILED, Cause.PODS_TERMINATING)


def _leaves_quota_unused(finding: Finding) -> bool:
    return finding.reason in _QUOTA_UNUSED or finding.cause in _NO_POD_LEFT or finding.stall is not None


@dataclass(frozen=True, eq=False)
class TreeState:
    """The quota and usage of one cohort tree, or of a ClusterQueue that is in no cohort."""

    inputs: object
    """While these are equal, it is kept."""
    snapshot: CohortSnapshot
    """Without Workloads."""
    quota: Mapping[str, QueueQuota]
    """By ClusterQueue."""

    @property
    def tree(self) -> CohortTree:
        return self.snapshot.tree


@dataclass(eq=False)
class ClusterState:
    """Every Workload's diagnosis at one moment. The builder fills it, and it is never changed once it is published."""

    view: View
    setup: Setup
    gpu_resources: tuple[str, ...]
    namespaces: dict[str, NamespaceState] = field(default_factory=dict)
    """In order of name, as are the queues."""
    queues: dict[str | None, QueueState] = field(default_factory=dict)
    """None gathers the Workloads whose ClusterQueue is not known."""
    trees: dict[tuple[str, str], TreeState] = field(default_factory=dict)
    """By the kind and name of the root."""
    tree_of: dict[str, TreeState] = field(default_factory=dict)
    """By ClusterQueue."""
    nodes: Mapping[str, FlavorNodes] = field(default_factory=dict)
    """By flavor; empty where Nodes cannot be read."""
    rooms: dict[str, TopologyRoom] = field(default_factory=dict)
    """By flavor, for those with a Topology whose Nodes' sizes are known."""
    next_cycles: dict[TreeState, NextCycle] = field(default_factory=dict)
    health: KueueHealth = field(default_factory=KueueHealth)
    """Whether Kueue works. Every diagnosis and prediction assumes that it does."""
    health_signs: dict[str, NamespaceSigns] = field(default_factory=dict)
    """By namespace."""
    setup_memo: Memo = field(default_factory=Memo)
    """For results that follow from the set-up alone. States share it for as long as `has_the_same_setup` holds."""
    _snapshots: dict[TreeState, CohortSnapshot] = field(default_factory=dict)
    _exposures: dict[TreeState, TreeExposure] = field(default_factory=dict)

    def namespace(self, name: str) -> NamespaceState:
        """Return a namespace's state, which is empty if the namespace has nothing of Kueue's."""
        return self.namespaces.get(name) or NamespaceState(inputs_of(self.view, name, self.gpu_resources))

    def infos(self) -> Iterator[WorkloadInfo]:
        return chain.from_iterable(namespace.infos.values() for namespace in self.namespaces.values())

    def affecting_others(self) -> Iterator[WorkloadInfo]:
        """Yield the Workloads that have quota, and those that show that Kueue waits for Pods."""
        return chain.from_iterable(namespace.affecting_others for namespace in self.namespaces.values())

    def findings(self, info: WorkloadInfo) -> tuple[Finding, ...]:
        """Return all that stands in a Workload's way, with its reason first. It need not have been submitted."""
        if info.after_quota:
            return (info.after_quota,)
        queue = self.queues[info.cluster_queue]
        findings = queue.findings.get(info)
        if findings:
            return findings
        tree = self.tree_of.get(info.cluster_queue or "")
        return queue.unsubmitted_findings(info, self.next_cycles[tree] if tree else None)

    def reason(self, info: WorkloadInfo) -> Reason:
        finding = info.after_quota or self.queues[info.cluster_queue].findings[info][0]
        return finding.cause.reason

    def sees_all_of(self, tree: TreeState) -> bool:
        """Return whether every queue of the tree, and every Workload that Kueue counts in them, can be seen."""
        if not tree.tree.complete:
            return False
        return not any(self.queues[name].misses_workloads(self.view.now) for name in tree.quota)

    def snapshot(self, queue: str | None) -> CohortSnapshot | None:
        """Return a queue's tree for the scheduler, with its admitted Workloads if all can be seen.

        It is shared, so copy it to change it.
        """
        tree = self.tree_of.get(queue or "")
        if tree is None:
            return None
        if tree not in self._snapshots:
            self._snapshots[tree] = self._snapshot_of(tree)
        return self._snapshots[tree]

    def _snapshot_of(self, tree: TreeState) -> CohortSnapshot:
        snapshot = self.next_cycles[tree].snapshot
        if not self.sees_all_of(tree):
            return snapshot
        queues = [self.queues[name].members for name in tree.quota]
        # Kueue preempts nothing in a queue that is stopped or inactive.
        return snapshot.with_admitted(chain.from_iterable(queue.admitted for queue in queues if not queue.faults))

    def queue_exposure(self, queue: str) -> QueueExposure:
        """Return what threatens the Workloads of a ClusterQueue that can be read."""
        tree = self.tree_of[queue]
        if tree not in self._exposures:
            self._exposures[tree] = TreeExposure(self.view, tree.snapshot, self.queues)
        return self._exposures[tree].of_queue(queue)

    def exposure(self, info: WorkloadInfo) -> Exposure:
        """Return who could have a Workload preempted. All is unknown unless it has quota."""
        queue = info.cluster_queue
        if not info.workload.has_quota or queue is None or queue not in self.tree_of:
            return UNKNOWN_EXPOSURE
        return self.queue_exposure(queue).by_workload.get(info, UNKNOWN_EXPOSURE)

    @cached_property
    def evicted_for(self) -> Mapping[str | None, list[WorkloadInfo]]:
        """By the preemptor's UID, its victims that still have quota."""
        victims: dict[str | None, list[WorkloadInfo]] = {}
        for info in self.affecting_others():
            if info.after_quota and info.after_quota.reason is Reason.EVICTING and info.workload.preemptor_uid:
                victims.setdefault(info.workload.preemptor_uid, []).append(info)
        return victims

    @cached_property
    def not_running(self) -> Set[WorkloadInfo]:
        """The Workloads that have quota while their Pods are still to start, have stopped, or may be stalled."""
        return {info for info in self.affecting_others() if info.after_quota and _leaves_quota_unused(info.after_quota)}

    @cached_property
    def awaiting_nodes(self) -> list[WorkloadInfo]:
        """The admitted Workloads that may have Pods without a Node, or Pods that are still to be made."""
        return [info for info in self.affecting_others() if _may_await_nodes(info)]

    @cached_property
    def node_index(self) -> NodeIndex:
        return NodeIndex(self.view, self.nodes, self.namespaces)

    @cached_property
    def preemptors(self) -> Mapping[str, WorkloadInfo]:
        """By UID, the Workloads that an eviction names as its cause."""
        uids = {uid for namespace in self.namespaces.values() for uid in namespace.preemptor_uids}
        if not uids:
            return {}
        return {info.workload.uid: info for info in self.infos() if info.workload.uid in uids}


def _may_await_nodes(info: WorkloadInfo) -> bool:
    finding = info.after_quota
    if finding is None or info.demand is None:
        return False
    if finding.reason is Reason.RUNNING:
        return finding.pods.of < info.demand.pods and not info.workload.true_condition("PodsReady")
    return finding.reason in NOT_RUNNING
