"""Would the Pods get Nodes? Outside a Topology Kueue admits by quota alone, so an admitted Job may not run."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ...model import kinds
from ...model.quantity import is_extended
from ...model.requests import PodSetDemand
from ...scheduler.domains import Placement, kind_of_pod
from ...scheduler.evaluate import Decision, place
from ...scheduler.flavors import PROVISIONING, FlavorStep, UndecidedError, checks_for
from ...scheduler.snapshot import Budget
from ...scheduler.topology import Unplaced
from ..cache.cluster import ClusterState
from ..cache.created_pods import with_devices_claimed, with_own_limits, with_runtime_class
from ..cache.node_room import PodsToBind, RoomLeft, groups_of, room_left, unbound_pods
from ..cache.suitable_nodes import SuitableNodes
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason
from ..reasons.packing import EqualPods, NodeRoom, pods_within
from .prediction import Prediction

MOST_NODES_TRIED = 100_000
"""The budget of one Job's packing."""
_MULTIKUEUE = "kueue.x-k8s.io/multikueue"


class NodeShortage(NamedTuple):
    """A pod set that the Nodes have no room for."""

    pods: PodsToBind
    fitting: int
    """How many of its Pods they hold."""
    nodes: SuitableNodes
    lasting: bool
    """They would not hold it even if nothing ran on them."""
    room_out_of_service: int
    """How many of its Pods the Nodes that are cordoned or not ready would hold."""

    @property
    def is_due_to_outage(self) -> bool:
        """Whether the Nodes that are cordoned or not ready would make up for it."""
        return self.room_out_of_service > 0 and self.fitting + self.room_out_of_service >= self.pods.pods

    def oversized_requests(self) -> dict[str, int]:
        """Return each resource of which a Pod asks more than any suitable Node has, with the most that one has."""
        sizes = [node.allocatable or {} for node in (*self.nodes.usable, *self.nodes.out_of_service)]
        per_pod = self.pods.pod_set.per_pod
        if not sizes:
            return {}
        oversized = {}
        for resource in sorted(per_pod, key=is_extended, reverse=True):
            largest = max(size.get(resource, 0) for size in sizes)
            if largest < per_pod[resource]:
                oversized[resource] = largest
        return oversized


class NodeFit(NamedTuple):
    """Whether the present Nodes could hold all of a Job's Pods."""

    fits: bool | None
    shortage: NodeShortage | None = None
    """Set where they could not."""


UNKNOWN_FIT = NodeFit(None)


# One Job


def fit_of_prediction(cluster: ClusterState, prediction: Prediction) -> NodeFit:
    """Return how the Pods fit once Kueue has done as predicted: its victims gone, and others admitted before it."""
    assert prediction.decision and prediction.info
    return _fit_of_decision(cluster, prediction.info, prediction.decision, prediction.gone, prediction.admitted_before)


def fit_without_admission(cluster: ClusterState, info: WorkloadInfo, decision: Decision) -> NodeFit:
    """Return how the Pods of a Workload that must wait would fit now, in the flavors that it is nearest to getting."""
    assert decision.options
    snapshot = cluster.snapshot(info.cluster_queue)
    steps = decision.options.to_place(decision.flavors, snapshot.rooms) if snapshot else []
    victims = cluster.evicted_for.get(info.workload.uid, []) if info.submitted else []
    if not (snapshot and steps):
        return _fit_of_decision(cluster, info, decision, victims)

    placed = place(snapshot.copy(), steps)
    if not isinstance(placed, Unplaced):
        return _fit_of_decision(cluster, info, decision._replace(placements=placed), victims)
    wanted = pods_of_decision(decision)
    if runs_elsewhere(cluster, info, decision.flavors) or not _can_be_tried(cluster, wanted):
        return UNKNOWN_FIT
    shortage = _lasting_shortage(cluster, _as_created(cluster, wanted))
    if shortage:
        return NodeFit(False, shortage)
    if victims:
        return UNKNOWN_FIT
    unplaced = next(pods for pods in wanted if pods.pod_set.spec.name == placed.pod_set)
    room = NodeRoom(cluster.view.node_usage or {}, Budget())
    return NodeFit(False, _shortage_now(cluster, room, unplaced, placed.fitting))


def fit_with_quota(cluster: ClusterState, info: WorkloadInfo) -> NodeFit:
    """Return how the Pods that a Workload with quota still needs bound fit."""
    assert info.after_quota
    flavors = [pair.flavor for pair in info.usage]
    is_settled = info.after_quota.reason.info.stage in ("running", "finished")
    if (is_settled and info.after_quota.reason is not Reason.RUNNING) or runs_elsewhere(cluster, info, flavors):
        return UNKNOWN_FIT
    wanted = list(unbound_pods(cluster, info))
    if not wanted:
        return NodeFit(True)
    fit = _fit(cluster, wanted, asking=info)
    if fit.fits and info.after_quota.reason is Reason.PODS_UNSCHEDULABLE:
        return UNKNOWN_FIT  # The scheduler knows of something that is not read here, such as a volume.
    return fit


def _fit_of_decision(
    cluster: ClusterState,
    info: WorkloadInfo,
    decision: Decision,
    victims: Collection[WorkloadInfo],
    earlier: Iterable[Decision] = (),
) -> NodeFit:
    if runs_elsewhere(cluster, info, decision.flavors):
        return UNKNOWN_FIT
    return _fit(cluster, pods_of_decision(decision), victims, earlier)


def _fit(
    cluster: ClusterState,
    wanted: Sequence[PodsToBind],
    gone: Collection[WorkloadInfo] = (),
    earlier: Iterable[Decision] = (),
    asking: WorkloadInfo | None = None,
) -> NodeFit:
    def room_for_it() -> RoomLeft:
        left = room_left(cluster, Budget(MOST_NODES_TRIED), set(gone), asking)
        for decision in earlier:
            take_room(cluster, left.room, pods_of_decision(decision))
        return left

    fit = fit_in(cluster, None, wanted)
    if fit.fits is False or cluster.view.node_usage is None or not _can_be_tried(cluster, wanted):
        return fit
    try:
        return fit_in(cluster, room_for_it(), wanted)
    except UndecidedError:
        return UNKNOWN_FIT


# Pods in a given room


def pods_of_decision(decision: Decision) -> list[PodsToBind]:
    """Return the Pods that Kueue would let in, each pod set with its flavors and its placement."""
    assert decision.options
    wanted = []
    for pod_set in decision.options.pod_sets:
        steps = zip(decision.flavors, decision.options.steps, strict=True)
        flavors = tuple(dict.fromkeys(flavor for flavor, step in steps if _is_in_step(pod_set, step)))
        placement = _placement_of(pod_set, decision.placements)
        if pod_set.pods:
            wanted.append(PodsToBind(pod_set, pod_set.pods, flavors, placement.domains if placement else ()))
    return wanted


def _is_in_step(pod_set: PodSetDemand, step: FlavorStep) -> bool:
    return any(member is pod_set for member in step.pod_sets)


def _placement_of(pod_set: PodSetDemand, placements: Iterable[Placement]) -> Placement | None:
    """Return a pod set's placement, which has no name but shares the pod set's `per_pod`."""
    return next((placement for placement in placements if placement.per_pod is pod_set.per_pod), None)


def fit_in(cluster: ClusterState, left: RoomLeft | None, wanted: Sequence[PodsToBind]) -> NodeFit:
    """Return how the Pods fit the room. Without one, only the Nodes' sizes can tell. It may raise UndecidedError."""
    if not _can_be_tried(cluster, wanted):
        return UNKNOWN_FIT
    wanted = _as_created(cluster, wanted)
    shortage = _lasting_shortage(cluster, wanted)
    if shortage:
        return NodeFit(False, shortage)
    if left is None:
        return UNKNOWN_FIT

    owners: list[PodsToBind] = []
    groups: list[EqualPods] = []
    for pods in wanted:
        if pods.flavors:
            own_groups = groups_of(cluster, pods, _suitable(cluster, pods).usable)
            groups += own_groups
            owners += [pods] * len(own_groups)
    unpacked = left.room.refuses(groups)
    if unpacked is None:
        return NodeFit(True) if all(_is_decided_by_packing(cluster, pods) for pods in wanted) else UNKNOWN_FIT
    if not (unpacked.certain and left.exact):
        return UNKNOWN_FIT
    pods = owners[unpacked.group]
    missing = groups[unpacked.group].pods - unpacked.fitting
    if pods.domains:
        of_pod_set = (group for group, owner in zip(groups, owners, strict=True) if owner is pods)
        missing = max(missing, sum(group.pods - left.room.fitting(group) for group in of_pod_set))
    return NodeFit(False, _shortage_now(cluster, left.room, pods, pods.pods - missing))


def take_room(cluster: ClusterState, room: NodeRoom, wanted: Iterable[PodsToBind]) -> None:
    """Put as many of the Pods on Nodes as fit."""
    groups = []
    for pods in _as_created(cluster, wanted):
        if pods.flavors and cluster.node_index.knows(pods.flavors):
            groups += groups_of(cluster, pods, cluster.node_index.suitable(pods.pod_set, pods.flavors).usable)
    room.take_all(groups)


def _as_created(cluster: ClusterState, wanted: Iterable[PodsToBind]) -> list[PodsToBind]:
    """Return the Pods as the API server would complete them, and without the requests that DRA may serve."""
    created = []
    for pods in wanted:
        pod_set = with_runtime_class(cluster.view, with_own_limits(pods.pod_set))
        if cluster.view.of(kinds.DEVICE_CLASSES) and _can_be_tried(cluster, [pods]):
            nodes = _suitable(cluster, pods._replace(pod_set=pod_set)).usable
            pod_set = with_devices_claimed(cluster.view, pod_set, nodes)
        created.append(pods._replace(pod_set=pod_set))
    return created


def _can_be_tried(cluster: ClusterState, wanted: Sequence[PodsToBind]) -> bool:
    flavors = [flavor for pods in wanted for flavor in pods.flavors]
    return bool(flavors) and cluster.node_index.knows(flavors)


def _is_hidden(cluster: ClusterState, pods: PodsToBind) -> bool:
    return any(cluster.nodes[flavor].hidden for flavor in pods.flavors)


def _suitable(cluster: ClusterState, pods: PodsToBind) -> SuitableNodes:
    return cluster.node_index.suitable(pods.pod_set, pods.flavors, matched=not _is_hidden(cluster, pods))


def _is_decided_by_packing(cluster: ClusterState, pods: PodsToBind) -> bool:
    """Return whether room for the Pods' requests is all that they need, as far as their spec is read."""
    spec = pods.pod_set.spec
    if spec.claims or _is_hidden(cluster, pods):
        return False
    if not pods.flavors:
        return not (spec.node_selector or spec.affinity)  # It takes no room, on any Node of the cluster.
    must_share_a_domain = spec.topology is not None and (spec.topology.mode == "required" or spec.topology.slices)
    return bool(pods.domains) or not must_share_a_domain


def _shortage_now(cluster: ClusterState, room: NodeRoom, pods: PodsToBind, fitting: int) -> NodeShortage:
    nodes = _suitable(cluster, pods)
    out_of_service = EqualPods(pods.pods, kind_of_pod(pods.pod_set).requests, nodes.out_of_service)
    return NodeShortage(pods, fitting, nodes, lasting=False, room_out_of_service=room.fitting(out_of_service))


# What no Job that finishes would change


def _lasting_shortage(cluster: ClusterState, wanted: Sequence[PodsToBind]) -> NodeShortage | None:
    """Return the first pod set that the usable Nodes would not hold even if nothing ran on them."""
    with_nodes = [(pods, _suitable(cluster, pods)) for pods in wanted if pods.flavors]
    for pods, nodes in with_nodes:
        requests = kind_of_pod(pods.pod_set).requests
        # Each Pod of another pod set that is at least as large takes the place of one of these.
        on_same_nodes = [other for other, its_nodes in with_nodes if its_nodes is nodes]
        rivals = [other for other in on_same_nodes if other is not pods and other.flavors == pods.flavors]
        taken = sum(other.pods for other in rivals if _is_at_least(other.pod_set, pods.pod_set))
        fitting = max(0, nodes.pods_when_empty(requests, pods.pods + taken) - taken)
        fitting = min(fitting, _pods_in_empty_topology(cluster, pods))
        if fitting < pods.pods:
            elsewhere = sum(pods_within(node.allocatable or {}, requests) for node in nodes.out_of_service)
            return NodeShortage(pods, fitting, nodes, lasting=True, room_out_of_service=elsewhere)
    return None


def _is_at_least(pod_set: PodSetDemand, other: PodSetDemand) -> bool:
    return all(pod_set.per_pod.get(resource, 0) >= amount for resource, amount in other.per_pod.items())


def _pods_in_empty_topology(cluster: ClusterState, pods: PodsToBind) -> int:
    """Return how many of the Pods the usable Nodes of one domain hold, where Kueue has yet to place them."""
    request = pods.pod_set.spec.topology
    if pods.domains or request is None or _is_hidden(cluster, pods):
        return pods.pods
    levels = {request.level, *(layer.level for layer in request.slices)} - {None}
    for flavor in pods.flavors:
        room = cluster.nodes[flavor].usable_when_empty
        if room and levels <= set(room.topology.levels):
            return room.fitting(pods.pod_set)
    return pods.pods


def lack_of_nodes(cluster: ClusterState, info: WorkloadInfo) -> NodeShortage | None:
    """Return a lasting shortage if a waiting Workload has one in each flavor that it may get, and no autoscaler."""
    evidence = cluster.queues[info.cluster_queue].members.evidence(info) if cluster.nodes else None
    if evidence is None:
        return None
    steps = evidence.options.least.steps

    def shortage_in(flavor: str, step: FlavorStep) -> NodeShortage | None:
        # The pod sets that can get no other flavor compete for its Nodes.
        sharing = [other for other in steps if other is step or list(other.flavors) == [flavor]]
        pod_sets = {id(pod_set): pod_set for other in sharing for pod_set in other.pod_sets if pod_set.pods}
        wanted = [PodsToBind(pod_set, pod_set.pods, (flavor,)) for pod_set in pod_sets.values()]
        if not _can_be_tried(cluster, wanted) or runs_elsewhere(cluster, info, [flavor]):
            return None
        shortage = _lasting_shortage(cluster, _as_created(cluster, wanted))
        return shortage if shortage and not expects_nodes(cluster, info, [flavor]) else None

    for step in steps:
        with_quota = [flavor for flavor in step.flavors if step.fits(flavor, {}, evidence.potential_available)]
        shortages = [shortage_in(flavor, step) for flavor in with_quota]
        if shortages and all(shortages):
            return shortages[0]
    return None


# Nodes that are not here


def _check_controllers(cluster: ClusterState, info: WorkloadInfo, flavors: Collection[str]) -> set[str | None]:
    """Return the controllers of the admission checks for these flavors, with None for one that cannot be read."""
    queue = cluster.queues[info.cluster_queue].queue
    checks = cluster.view.of(kinds.ADMISSION_CHECKS)
    names = checks_for(queue, flavors) if queue else [check.name for check in info.workload.checks]
    return {checks[name].controller if name in checks else None for name in names}


def runs_elsewhere(cluster: ClusterState, info: WorkloadInfo, flavors: Collection[str]) -> bool:
    """Return whether MultiKueue sends the Pods to another cluster, or may do so."""
    return bool(info.workload.remote_cluster or _check_controllers(cluster, info, flavors) & {_MULTIKUEUE, None})


def expects_nodes(cluster: ClusterState, info: WorkloadInfo, flavors: Collection[str]) -> bool:
    """Return whether an autoscaler is in evidence for these flavors: a provisioning check, or its marks on Nodes."""
    if PROVISIONING in _check_controllers(cluster, info, flavors):
        return True
    return any(cluster.node_index.is_autoscaled(flavor) for flavor in flavors if flavor in cluster.nodes)
