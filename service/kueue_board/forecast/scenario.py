"""One cohort tree as the simulation needs it: who holds what, and who waits in which order."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import merge
from itertools import islice
from typing import NamedTuple

from ..diagnosis.queue import QueueState
from ..diagnosis.reasons import FROM_MESSAGE, Finding, Reason
from ..diagnosis.state import ClusterState, TreeState
from ..diagnosis.workload_info import WorkloadInfo
from ..history.runs import Traits, is_service, time_allowed, traits_of
from ..model.queues import ClusterQueue, FlavorResource
from ..model.steps import Steps, batches
from ..scheduler.flavors import FlavorOptions
from ..scheduler.quota import ResourceNode
from .estimate import WorkloadKey, key_of

_ENDS_BY_WAITING = frozenset(
    {
        Reason.BACKOFF,
        Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
        Reason.WAITING_FOR_PODS_READY,
        Reason.BLOCKED_BY_HEAD,
        Reason.WAITING_FOR_QUOTA,
        Reason.PENDING_EVALUATION,
    }
)
_MOST_CHECK_DELAYS = 50
_STATUS_LAG = 30


class Task(NamedTuple):
    """A Workload, as far as admission cares."""

    options: FlavorOptions
    priority: int
    queued_at: float
    traits: Traits
    allowed: int | None
    endless: bool
    key: WorkloadKey | None
    """None for one whose start nobody asks about."""


class Holder(NamedTuple):
    task: Task
    usage: Mapping[FlavorResource, int]
    elapsed: int
    leaving: bool


@dataclass(eq=False)
class Queue:
    spec: ClusterQueue
    node: ResourceNode
    strict: bool
    holders: list[Holder] = field(default_factory=list)
    line: list[Task] = field(default_factory=list)
    returning: list[tuple[int, Task]] = field(default_factory=list)
    """In backoff, each with the seconds until it is queued again."""
    check_delays: list[int] = field(default_factory=list)
    """Seconds that its admission checks have taken."""
    too_long: bool = False
    """The line goes on beyond the front that is simulated."""
    blocked_at: int | None = None
    """Under StrictFIFO, the priority of a Workload with no foreseeable start. The line is cut off there."""


def obstacle(findings: Iterable[Finding], info: WorkloadInfo) -> Reason | None:
    """What keeps its start from following from quota and run times alone."""
    for finding in findings:
        from_message = finding.reason is Reason.WAITING_FOR_QUOTA and finding.cause == FROM_MESSAGE
        open_ended = finding.reason is Reason.BACKOFF and not info.workload.requeue_at
        if finding.reason not in _ENDS_BY_WAITING or from_message or open_ended:
            return finding.reason
    return None


def task_of(
    cluster: ClusterState, state: QueueState, info: WorkloadInfo, key: WorkloadKey | None = None
) -> Task | None:
    workload = info.workload
    demand, kueue_message = (info.demand, None) if info.outcome else state.request(info)
    if demand is None or state.diagnosis is None:
        return None
    return Task(
        state.diagnosis.options(demand, kueue_message),
        workload.priority or 0,
        workload.queued_at,
        traits_of(workload, info.job),
        time_allowed(workload, info.job),
        is_service(workload, cluster.view),
        key,
    )


def is_whole(cluster: ClusterState, tree: TreeState) -> bool:
    """Whether every queue of the tree, and every Workload that Kueue counts in them, can be seen."""
    figures = (each for by_pair in tree.figures.values() for each in by_pair.values())
    if not tree.tree.complete or any(each.ceiling is None for each in figures):
        return False
    states = (cluster.queues[name] for name in tree.figures)
    return all(state.inputs.whole and not _misses_workloads(state, cluster.view.now) for state in states)


def _misses_workloads(state: QueueState, now: int) -> bool:
    """Saved files may hold only some namespaces. A queue's status lags a little, so small differences are normal."""
    assert state.queue
    unseen = (state.queue.kueue_admitted or 0) - len(state.holding) - len(state.holding) // 3
    if unseen > 0:
        unseen -= sum((info.workload.since("Finished") or 0) >= now - _STATUS_LAG for info in state.infos)
    return unseen > 0 or (state.queue.kueue_pending or 0) > 2 * len(state.pending) + len(state.holding) + 2


def describe(cluster: ClusterState, tree: TreeState, front: int) -> Steps[list[Queue]]:
    queues = []
    for name in sorted(tree.figures):
        state = cluster.queues[name]
        assert state.queue
        queue = Queue(state.queue, tree.tree.nodes[name], state.strict)
        yield from _add_holders(queue, state, cluster)
        yield from _add_waiting(queue, state, cluster, front)
        queues.append(queue)
    return queues


def _add_holders(queue: Queue, state: QueueState, cluster: ClusterState) -> Steps[None]:
    now = cluster.view.now
    for batch in batches(state.holding):
        for info in batch:
            if task := task_of(cluster, state, info):
                workload = info.workload
                admitted, reserved = workload.since("Admitted"), workload.since("QuotaReserved")
                leaving = workload.holding("Evicted") is not None
                queue.holders.append(Holder(task, _usage(info), max(now - (admitted or now), 0), leaving))
                if queue.spec.checks and admitted and reserved and len(queue.check_delays) < _MOST_CHECK_DELAYS:
                    queue.check_delays.append(max(admitted - reserved, 0))
        yield


def _usage(info: WorkloadInfo) -> dict[FlavorResource, int]:
    usage: dict[FlavorResource, int] = {}
    if info.demand and info.workload.admission:
        flavors = {assignment.pod_set: assignment.flavors for assignment in info.workload.admission.assignments}
        for pod_set in info.demand.pod_sets:
            for resource, flavor in flavors.get(pod_set.spec.name, ()):
                amount = pod_set.pods if resource == "pods" else pod_set.amounts.get(resource, 0)
                usage[FlavorResource(flavor, resource)] = usage.get(FlavorResource(flavor, resource), 0) + amount
    return usage


def _line(state: QueueState) -> Iterator[WorkloadInfo]:
    """In Kueue's order. Unlike `state.line`, it costs no more than the front that is read."""
    placed = bisect_left(state.pending, True, key=lambda info: info.position is None)
    parts = islice(state.pending, placed), islice(state.pending, placed, None)
    return merge(*parts, key=lambda info: (-(info.workload.priority or 0), info.workload.queued_at))


def _add_waiting(queue: Queue, state: QueueState, cluster: ClusterState, front: int) -> Steps[None]:
    for batch in batches(_line(state)):
        for info in batch:
            if info.outcome or info.holds:
                continue
            findings = cluster.findings(info)
            if any(finding.reason is Reason.NAMESPACE_NOT_ALLOWED for finding in findings):
                continue
            if len(queue.line) >= front:
                queue.too_long = True
                return
            if not obstacle(findings, info) and (task := task_of(cluster, state, info, key_of(info.workload))):
                queue.line.append(task)
            elif queue.strict:
                queue.blocked_at = info.workload.priority or 0
                return
        yield
    backing_off = [info for info in state.pending if info.holds and info.workload.requeue_at]
    for batch in batches(backing_off[:front]):
        for info in batch:
            if not obstacle(cluster.findings(info), info) and (
                task := task_of(cluster, state, info, key_of(info.workload))
            ):
                queue.returning.append((max((info.workload.requeue_at or 0) - cluster.view.now, 0), task))
        yield
