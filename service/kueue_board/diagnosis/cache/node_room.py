"""The room on the Nodes as the next Job would find it.

A bound Pod counts where it is. The Pods that admitted Workloads have yet to get bound are packed first, since they are
ahead of any new one, and the Pods of Workloads that are taken to be gone are left out.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...model import kinds
from ...model.admission import Domain
from ...model.nodes import Node
from ...model.requests import PodSetDemand
from ...model.steps import Steps, batches, finish
from ...scheduler.domains import kind_of_pod
from ...scheduler.snapshot import Budget
from ..reasons.codes import NOT_RUNNING, Reason
from ..reasons.packing import EqualPods, NodeRoom
from .cluster import ClusterState
from .created_pods import with_own_limits
from .suitable_nodes import flavors_of
from .workload import WorkloadInfo


class PodsToBind(NamedTuple):
    """Pods of one pod set that need Nodes."""

    pod_set: PodSetDemand
    pods: int
    flavors: tuple[str, ...]
    domains: Sequence[Domain] = ()
    """Where Kueue has placed them, if it has."""


class RoomLeft(NamedTuple):
    room: NodeRoom
    exact: bool
    """False if some Workload that is gone has Pods that cannot be seen, so that there is more room than this."""


class _Awaiting(NamedTuple):
    """The Pods of one pod set that an admitted Workload has yet to get bound."""

    info: WorkloadInfo
    domains: int
    groups: list[EqualPods]


_AWAITING: WeakKeyDictionary[ClusterState, list[_Awaiting]] = WeakKeyDictionary()


def find_awaiting_pods(cluster: ClusterState) -> Steps[list[_Awaiting]]:
    """Return the Pods that `room_left` packs first. They are found once for each state."""
    if cluster in _AWAITING:
        return _AWAITING[cluster]
    awaiting = []
    for batch in batches(cluster.awaiting_nodes if cluster.nodes else ()):
        for info in batch:
            for pods in unbound_pods(cluster, info):
                if pods.flavors and cluster.node_index.knows(pods.flavors):
                    suitable = cluster.node_index.suitable(pods.pod_set, pods.flavors)
                    groups = groups_of(cluster, pods, suitable.usable, suitable.usable_names)
                    awaiting.append(_Awaiting(info, len(pods.domains), groups))
        yield
    _AWAITING[cluster] = awaiting
    return awaiting


def room_left(
    cluster: ClusterState, budget: Budget, gone: Collection[WorkloadInfo] = (), asking: WorkloadInfo | None = None
) -> RoomLeft:
    """Return the room without the Workloads that are `gone`, and without the unbound Pods of the one that is `asking`.

    The Pods on the Nodes must be known. It raises UndecidedError when the budget ends.
    """
    assert cluster.view.node_usage is not None
    room = NodeRoom(cluster.view.node_usage, budget)
    released = [_release(room, cluster, info) for info in gone]
    for info, domains, groups in finish(find_awaiting_pods(cluster)):
        if info is not asking and info not in gone:
            budget.spend(10 + domains)
            room.take_all(groups)
    return RoomLeft(room, all(released))


def _release(room: NodeRoom, cluster: ClusterState, info: WorkloadInfo) -> bool:
    """Take a Workload's Pods off their Nodes. Return whether it is known where all of them are."""
    pods = cluster.namespace(info.workload.namespace).pods_of(info.workload)
    if not pods or info.demand is None:
        has_no_pods = info.after_quota is not None and info.after_quota.reason is Reason.PODS_NOT_CREATED
        return has_no_pods or info.workload.status != "admitted"
    requests = {pod_set.spec.name: _requests_of(pod_set) for pod_set in info.demand.pod_sets}
    bound = Counter((pod.node, info.pod_set_name(pod)) for pod in pods if pod.node and not pod.ended)
    for (node, pod_set), count in bound.items():
        if pod_set in requests:
            room.add(node, requests[pod_set], -count)
    return all(pod_set in requests for _, pod_set in bound)


def unbound_pods(cluster: ClusterState, info: WorkloadInfo) -> Iterator[PodsToBind]:
    """Yield, for each pod set of a Workload with quota, the Pods that have no Node yet or do not exist yet."""
    if info.demand is None or info.workload.admission is None:
        return
    pods = cluster.namespace(info.workload.namespace).pods_of(info.workload)
    placements = {placement.pod_set: placement for placement in info.workload.admission.placements}
    is_short_of_pods = info.after_quota is not None and info.after_quota.reason in NOT_RUNNING
    for pod_set in info.demand.pod_sets:
        own = [pod for pod in pods if info.pod_set_name(pod) == pod_set.spec.name]
        bound = [pod.node for pod in own if pod.node and not pod.ended]
        # Beside Pods that run, those that have succeeded may be all that was left to do.
        done = 0 if is_short_of_pods and not bound else sum(pod.phase == "Succeeded" for pod in own)
        unscheduled = sum(not (pod.node or pod.ended or pod.terminating) for pod in own)
        missing = max(unscheduled, pod_set.pods - len(bound) - done)
        if not missing:
            continue
        placement = placements.get(pod_set.spec.name)
        domains = _unfilled(cluster, placement.levels, placement.domains, bound) if placement else ()
        yield PodsToBind(pod_set, missing, flavors_of(pod_set), domains)


def _unfilled(
    cluster: ClusterState, levels: Sequence[str], domains: Sequence[Domain], bound: Sequence[str]
) -> list[Domain]:
    """Return the domains of a placement, each less the Pods that are bound to its Nodes."""
    nodes = cluster.view.of(kinds.NODES)
    filled = Counter(tuple(nodes[name].labels.get(level) for level in levels) for name in bound if name in nodes)
    left = (Domain(values, (pods or 0) - filled[values]) for values, pods in domains)
    return [domain for domain in left if (domain.pods or 0) > 0]


def _requests_of(pod_set: PodSetDemand) -> tuple[tuple[str, int], ...]:
    """Return what each of its Pods asks of a Node."""
    return kind_of_pod(with_own_limits(pod_set)).requests


def groups_of(
    cluster: ClusterState, pods: PodsToBind, nodes: Sequence[Node], names: Collection[str] = ()
) -> list[EqualPods]:
    """Return the Pods with those of these Nodes that each may go to: any, or the ones of its topology domain.

    A caller that asks for many Workloads gives the Nodes' `names`, which are otherwise gathered here.
    """
    requests = _requests_of(pods.pod_set)
    topologies = (cluster.nodes[name].topology for name in pods.flavors)
    topology = next(filter(None, topologies), None)
    if not (pods.domains and topology):
        return [EqualPods(pods.pods, requests, nodes)]

    allowed = names or {node.name for node in nodes}
    groups = []
    left = pods.pods
    for values, count in pods.domains:
        leaf = topology.index.get(values[-1:] if topology.by_node else values)
        in_domain = [] if leaf is None else [node for node in topology.nodes[leaf] if node.name in allowed]
        wanted = min(left, count or 0)
        if wanted:
            groups.append(EqualPods(wanted, requests, in_domain))
            left -= wanted
    return groups
