"""One cohort tree as the simulation needs it: who holds what, and who waits in which order."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import merge
from itertools import islice
from typing import NamedTuple

from ...model.queues import ClusterQueue, Pair
from ..board import Board, TreeState
from ..entry import Entry
from ..plan import Plan
from ..queue import QueueState
from ..quota import Node
from ..reasons import FROM_MESSAGE, Finding, Reason
from .estimate import WorkloadKey, key_of
from .runs import Traits, is_service, time_allowed, traits_of
from .steps import Steps, batches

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

    plan: Plan
    priority: int
    queued_at: float
    traits: Traits
    allowed: int | None
    endless: bool
    key: WorkloadKey | None
    """None for one whose start nobody asks about."""


class Holder(NamedTuple):
    task: Task
    usage: Mapping[Pair, int]
    elapsed: int
    leaving: bool


@dataclass(eq=False)
class Queue:
    spec: ClusterQueue
    node: Node
    strict: bool
    holders: list[Holder] = field(default_factory=list)
    line: list[Task] = field(default_factory=list)
    returning: list[tuple[int, Task]] = field(default_factory=list)
    """In backoff, each with the seconds until it is queued again."""
    check_delays: list[int] = field(default_factory=list)
    """Seconds that its admission checks have taken."""
    too_long: bool = False
    """The line goes on beyond the front that is simulated."""
    jammed_at: int | None = None
    """Under StrictFIFO, the priority of a Workload with no foreseeable start. The line is cut off there."""


def obstacle(findings: Iterable[Finding], entry: Entry) -> Reason | None:
    """What keeps its start from following from quota and run times alone."""
    for finding in findings:
        on_hearsay = finding.reason is Reason.WAITING_FOR_QUOTA and finding.cause == FROM_MESSAGE
        open_ended = finding.reason is Reason.BACKOFF and not entry.workload.requeue_at
        if finding.reason not in _ENDS_BY_WAITING or on_hearsay or open_ended:
            return finding.reason
    return None


def task_of(board: Board, state: QueueState, entry: Entry, key: WorkloadKey | None = None) -> Task | None:
    workload = entry.workload
    demand, word = (entry.demand, None) if entry.outcome else state.request(entry)
    if demand is None or state.judge is None:
        return None
    return Task(
        state.judge.plan(demand, word),
        workload.priority or 0,
        workload.queued_at,
        traits_of(workload, entry.job),
        time_allowed(workload, entry.job),
        is_service(workload, board.view),
        key,
    )


def is_whole(board: Board, tree: TreeState) -> bool:
    """Whether every queue of the tree, and every Workload that Kueue counts in them, can be seen."""
    figures = (each for by_pair in tree.figures.values() for each in by_pair.values())
    if not tree.tree.complete or any(each.ceiling is None for each in figures):
        return False
    states = (board.queues[name] for name in tree.figures)
    return all(state.inputs.whole and not _misses_workloads(state, board.view.now) for state in states)


def _misses_workloads(state: QueueState, now: int) -> bool:
    """Saved files may hold only some namespaces. A queue's status lags a little, so small differences are normal."""
    assert state.queue
    unseen = (state.queue.kueue_admitted or 0) - len(state.holding) - len(state.holding) // 3
    if unseen > 0:
        unseen -= sum((entry.workload.since("Finished") or 0) >= now - _STATUS_LAG for entry in state.entries)
    return unseen > 0 or (state.queue.kueue_pending or 0) > 2 * len(state.pending) + len(state.holding) + 2


def describe(board: Board, tree: TreeState, front: int) -> Steps[list[Queue]]:
    queues = []
    for name in sorted(tree.figures):
        state = board.queues[name]
        assert state.queue
        queue = Queue(state.queue, tree.tree.nodes[name], state.strict)
        yield from _add_holders(queue, state, board)
        yield from _add_waiting(queue, state, board, front)
        queues.append(queue)
    return queues


def _add_holders(queue: Queue, state: QueueState, board: Board) -> Steps[None]:
    now = board.view.now
    for batch in batches(state.holding):
        for entry in batch:
            if task := task_of(board, state, entry):
                workload = entry.workload
                admitted, reserved = workload.since("Admitted"), workload.since("QuotaReserved")
                leaving = workload.holding("Evicted") is not None
                queue.holders.append(Holder(task, _usage(entry), max(now - (admitted or now), 0), leaving))
                if queue.spec.checks and admitted and reserved and len(queue.check_delays) < _MOST_CHECK_DELAYS:
                    queue.check_delays.append(max(admitted - reserved, 0))
        yield


def _usage(entry: Entry) -> dict[Pair, int]:
    usage: dict[Pair, int] = {}
    if entry.demand and entry.workload.admission:
        flavors = {assignment.pod_set: assignment.flavors for assignment in entry.workload.admission.assignments}
        for pod_set in entry.demand.pod_sets:
            for resource, flavor in flavors.get(pod_set.spec.name, ()):
                amount = pod_set.pods if resource == "pods" else pod_set.amounts.get(resource, 0)
                usage[flavor, resource] = usage.get((flavor, resource), 0) + amount
    return usage


def _line(state: QueueState) -> Iterator[Entry]:
    """In Kueue's order. Unlike `state.line`, it costs no more than the front that is read."""
    placed = bisect_left(state.pending, True, key=lambda entry: entry.position is None)
    parts = islice(state.pending, placed), islice(state.pending, placed, None)
    return merge(*parts, key=lambda entry: (-(entry.workload.priority or 0), entry.workload.queued_at))


def _add_waiting(queue: Queue, state: QueueState, board: Board, front: int) -> Steps[None]:
    for batch in batches(_line(state)):
        for entry in batch:
            if entry.outcome or entry.holds:
                continue
            findings = board.findings(entry)
            if any(finding.reason is Reason.NAMESPACE_NOT_ALLOWED for finding in findings):
                continue
            if len(queue.line) >= front:
                queue.too_long = True
                return
            if not obstacle(findings, entry) and (task := task_of(board, state, entry, key_of(entry.workload))):
                queue.line.append(task)
            elif queue.strict:
                queue.jammed_at = entry.workload.priority or 0
                return
        yield
    backing_off = [entry for entry in state.pending if entry.holds and entry.workload.requeue_at]
    for batch in batches(backing_off[:front]):
        for entry in batch:
            if not obstacle(board.findings(entry), entry) and (
                task := task_of(board, state, entry, key_of(entry.workload))
            ):
                queue.returning.append((max((entry.workload.requeue_at or 0) - board.view.now, 0), task))
        yield
