"""One cohort tree as the simulation needs it: who holds what, and who waits in which order."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..diagnosis.cache.cluster import ClusterState, TreeState
from ..diagnosis.cache.cluster_queue import QueueState
from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.codes import Reason
from ..history.runs import Traits, is_service, time_allowed, traits_of
from ..model.steps import Steps
from ..scheduler.ordering import Request
from ..scheduler.snapshot import Admitted
from ..scheduler.topology import TopologyRoom
from .estimate import WorkloadKey, key_of

_MOST_CHECK_DELAYS, _MOST_LEAVES = 50, 1_000


class Task(NamedTuple):
    """What decides how long a Workload runs. It is the `subject` of the Workload's Request."""

    traits: Traits
    allowed: int | None
    endless: bool
    key: WorkloadKey | None
    """None for one whose start nobody asks about."""
    seconds: int | None = None
    """For one that repeats a finished Job, how long that ran."""


class Holder(NamedTuple):
    admitted: Admitted
    elapsed: int


class Arrival(NamedTuple):
    time: float
    request: Request


@dataclass(eq=False)
class Queue:
    name: str
    holders: list[Holder] = field(default_factory=list)
    line: list[Request] = field(default_factory=list)
    returning: list[Arrival] = field(default_factory=list)
    """Those in backoff."""
    check_delays: list[int] = field(default_factory=list)
    """Seconds that its admission checks have taken."""
    too_long: bool = False
    """The line goes on beyond the front that is simulated."""
    blocked_at: int | None = None
    """Under StrictFIFO, the priority of a Workload with no foreseeable start. The line is cut off there."""


def rooms_of(cluster: ClusterState, tree: TreeState) -> Mapping[str, TopologyRoom]:
    """The topologies in which the simulation places Pods. Without them it counts quota only."""
    rooms = cluster.next_cycles[tree].snapshot.rooms if cluster.setup.room_known else {}
    return rooms if sum(len(room.topology.leaves) for room in rooms.values()) <= _MOST_LEAVES else {}


def obstacle(cluster: ClusterState, info: WorkloadInfo, placing: bool = True) -> Reason | None:
    """What keeps its start from following from run times, quota and, if `placing`, room in a topology."""
    for finding in cluster.findings(info):
        reason = finding.reason
        no_room = reason is Reason.TOPOLOGY_PLACEMENT_FAILED and finding.nodes and finding.nodes.usable
        tree = placing and no_room and not finding.quote and cluster.tree_of.get(info.cluster_queue or "")
        if tree and finding.flavor in rooms_of(cluster, tree):
            continue
        if reason.info.ended_by != "queue" or (finding.from_message and reason is Reason.WAITING_FOR_QUOTA):
            return reason
        if info.obstacles and reason is Reason.BACKOFF and not info.workload.requeue_at:
            return reason
    return None


def request_of(cluster: ClusterState, info: WorkloadInfo, key: WorkloadKey | None = None) -> Request | None:
    workload, request = info.workload, cluster.queues[info.cluster_queue].members.request(info)
    task = Task(
        traits_of(workload, info.job), time_allowed(workload, info.job), is_service(workload, cluster.view), key
    )
    return request and replace(request, subject=task)


def describe(cluster: ClusterState, tree: TreeState, front: int) -> Steps[list[Queue]]:
    queues = [Queue(name) for name in sorted(tree.quota)]
    for queue in queues:
        yield from _add_holders(queue, cluster.queues[queue.name], cluster)
        yield from _add_waiting(queue, cluster.queues[queue.name], cluster, front)
    return queues


def _add_holders(queue: Queue, state: QueueState, cluster: ClusterState) -> Steps[None]:
    now, checked = cluster.view.now, state.queue and state.queue.checks
    for held in state.members.admitted:
        info = held.request.subject
        admitted, reserved = info.workload.since("Admitted"), info.workload.since("QuotaReserved")
        if request := request_of(cluster, info):
            queue.holders.append(Holder(replace(held, request=request), max(now - (admitted or now), 0)))
        if checked and admitted and reserved and len(queue.check_delays) < _MOST_CHECK_DELAYS:
            queue.check_delays.append(max(admitted - reserved, 0))
        yield


def _add_waiting(queue: Queue, state: QueueState, cluster: ClusterState, front: int) -> Steps[None]:
    def foreseeable(info: WorkloadInfo) -> Request | None:
        return None if obstacle(cluster, info) else request_of(cluster, info, key_of(info.workload))

    for info in state.members.line:
        if len(queue.line) >= front:
            queue.too_long = True
            return
        if request := foreseeable(info):
            queue.line.append(request)
        elif state.strict:
            queue.blocked_at = info.workload.priority or 0
            return
        yield
    for info in [info for info in state.pending if info.obstacles and info.workload.requeue_at][:front]:
        if request := foreseeable(info):
            queue.returning.append(Arrival(max((info.workload.requeue_at or 0) - cluster.view.now, 0), request))
        yield
