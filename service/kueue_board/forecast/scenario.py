"""One cohort tree as the simulation needs it: who holds what, and who waits in which order."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..diagnosis.cache.cluster import ClusterState, TreeState
from ..diagnosis.cache.cluster_queue import QueueState
from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.codes import Cause, Finding, Reason
from ..diagnosis.why.stuck import is_stuck
from ..history.runs import Traits, is_service, time_allowed, traits_of
from ..model import kinds
from ..model.steps import Steps
from ..scheduler.ordering import Request
from ..scheduler.snapshot import Admitted
from ..scheduler.topology import TopologyRoom
from .clock import Arrival
from .estimate import WorkloadKey, key_of

_MOST_CHECK_DELAYS = 50
_MOST_LEAVES = 1_000
"""In larger topologies, placing Pods in every future would cost too much."""


class Task(NamedTuple):
    """What decides how long a Workload runs. It is the `subject` of the Workload's Request."""

    traits: Traits
    time_limit: int | None
    endless: bool
    key: WorkloadKey | None
    """None for one whose start nobody asks about."""
    seconds: int | None = None
    """For one that repeats a finished Job, how long that ran."""


class Holder(NamedTuple):
    """A Workload that holds quota now, and the seconds for which it has run."""

    admitted: Admitted
    elapsed: int
    stuck: bool
    """It keeps its quota until a person acts, which cannot be foreseen."""


@dataclass(eq=False)
class Queue:
    """One ClusterQueue at the start of every future."""

    name: str
    holders: list[Holder] = field(default_factory=list)
    line: list[Request] = field(default_factory=list)
    """The waiting Workloads that are simulated, in order."""
    returning: list[Arrival] = field(default_factory=list)
    """Those in backoff."""
    check_delays: list[int] = field(default_factory=list)
    """Seconds that its admission checks have taken."""
    too_long: bool = False
    """Whether the line goes on beyond the front that is simulated."""
    blocked_at: int | None = None
    """Under StrictFIFO, the priority of a Workload with no foreseeable start. The line is cut off there."""


def rooms_of(cluster: ClusterState, tree: TreeState) -> Mapping[str, TopologyRoom]:
    """Return the topologies in which the simulation places Pods. Without them it counts quota only."""
    if not cluster.setup.room_known:
        return {}
    rooms = cluster.next_cycles[tree].snapshot.rooms
    leaves = sum(len(room.topology.leaves) for room in rooms.values())
    return rooms if leaves <= _MOST_LEAVES else {}


def obstacle(cluster: ClusterState, info: WorkloadInfo, placing: bool = True) -> Reason | None:
    """Return the reason, if any, for which a Workload's start cannot be simulated.

    The simulation knows of run times and quota, and if `placing` also of room in a topology.
    """
    for finding in cluster.findings(info):
        reason = finding.reason
        if placing and reason is Reason.TOPOLOGY_PLACEMENT_FAILED and _is_room_simulated(cluster, info, finding):
            continue
        if reason.info.ended_by != "queue":
            return reason
        if reason is Reason.WAITING_FOR_QUOTA and finding.from_message:
            return reason
        if reason is Reason.BACKOFF and info.obstacles and not info.workload.requeue_at:
            return reason
    return None


def _is_room_simulated(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> bool:
    """Return whether a failed placement is a lack of room that the objects show, in a topology that is simulated."""
    if not finding.nodes or not finding.nodes.usable or finding.quote:
        return False
    tree = cluster.tree_of.get(info.cluster_queue or "")
    return tree is not None and finding.flavor in rooms_of(cluster, tree)


def request_of(cluster: ClusterState, info: WorkloadInfo, key: WorkloadKey | None = None) -> Request | None:
    """Return the scheduler's request for a Workload, with a Task as its subject. None if its request is unknown."""
    request = cluster.queues[info.cluster_queue].members.request(info)
    if request is None:
        return None
    task = Task(
        traits=traits_of(info.workload, info.job),
        time_limit=time_allowed(info.workload, info.job),
        endless=is_service(info.workload, cluster.view),
        key=key,
    )
    return replace(request, subject=task)


def describe(cluster: ClusterState, tree: TreeState, front: int) -> Steps[list[Queue]]:
    """Return the tree's queues, each with at most `front` of its waiting Workloads."""
    queues = [Queue(name) for name in sorted(tree.quota)]
    for queue in queues:
        state = cluster.queues[queue.name]
        yield from _add_holders(queue, state, cluster)
        yield from _add_line(queue, state, cluster, front)
        if not queue.too_long and queue.blocked_at is None:
            yield from _add_returning(queue, state, cluster, front)
    return queues


def _add_holders(queue: Queue, state: QueueState, cluster: ClusterState) -> Steps[None]:
    """Add the Workloads that hold quota, and the time that their admission checks took."""
    has_checks = bool(state.queue and state.queue.checks)
    for admitted in state.members.admitted:
        info = admitted.request.subject
        admitted_at = info.workload.since("Admitted")
        reserved_at = info.workload.since("QuotaReserved")
        request = request_of(cluster, info)
        if request:
            elapsed = max(cluster.view.now - admitted_at, 0) if admitted_at else 0
            queue.holders.append(Holder(replace(admitted, request=request), elapsed, _keeps_its_quota(cluster, info)))
        if has_checks and admitted_at and reserved_at and len(queue.check_delays) < _MOST_CHECK_DELAYS:
            queue.check_delays.append(max(admitted_at - reserved_at, 0))
        yield


def _keeps_its_quota(cluster: ClusterState, info: WorkloadInfo) -> bool:
    """Return whether a holder is stuck. Where Workloads have neither Jobs nor Pods, something else finishes them."""
    if info not in cluster.not_running or not is_stuck(cluster, info):
        return False
    if info.after_quota and info.after_quota.cause is Cause.NO_PODS and not info.after_quota.stall:
        records = cluster.view.records
        return bool(records[kinds.PODS] or records[kinds.JOBS]) or any(records[kind] for kind in kinds.OWNERS)
    return True


def _add_line(queue: Queue, state: QueueState, cluster: ClusterState, front: int) -> Steps[None]:
    for info in state.members.line:
        if len(queue.line) >= front:
            queue.too_long = True
            return
        request = _foreseeable_request(cluster, info)
        if request:
            queue.line.append(request)
        elif state.strict:
            queue.blocked_at = info.workload.priority or 0
            return
        yield


def _add_returning(queue: Queue, state: QueueState, cluster: ClusterState, front: int) -> Steps[None]:
    in_backoff = [info for info in state.pending if info.obstacles and info.workload.requeue_at]
    for info in in_backoff[:front]:
        request = _foreseeable_request(cluster, info)
        if request:
            delay = (info.workload.requeue_at or 0) - cluster.view.now
            queue.returning.append(Arrival(max(delay, 0), request))
        yield


def _foreseeable_request(cluster: ClusterState, info: WorkloadInfo) -> Request | None:
    if obstacle(cluster, info):
        return None
    return request_of(cluster, info, key_of(info.workload))
