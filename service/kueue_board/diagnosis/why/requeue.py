"""The scheduler's cycles after an edit, when Kueue tries every waiting Workload of the cohort tree again."""

from collections.abc import Container, Iterator

from ...model.steps import batches
from ...scheduler.cycle import Cycle, cycle_in_steps, takes_turns
from ...scheduler.ordering import Request
from ...scheduler.preemption import may_preempt
from ...scheduler.snapshot import CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import QueueState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Finding, Reason

WORK_TO_ENQUEUE = 3
"""What one waiting Workload costs of a budget, before it is evaluated."""
_UP_TO_THE_SCHEDULER = (
    Reason.PENDING_EVALUATION,
    Reason.WAITING_FOR_QUOTA,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.TOPOLOGY_PLACEMENT_FAILED,
)
_UP_TO_THE_QUEUE = (Reason.BLOCKED_BY_HEAD, Reason.EXCEEDS_MAX_QUOTA)


def is_up_to_the_scheduler(finding: Finding) -> bool:
    """Return whether the scheduler's cycles alone could end the finding."""
    return finding.reason in _UP_TO_THE_SCHEDULER and not (finding.from_message or finding.never_starts)


def is_up_to_the_queue(finding: Finding) -> bool:
    """Return whether other quota or policies of the ClusterQueue could end the finding."""
    return is_up_to_the_scheduler(finding) or (finding.reason in _UP_TO_THE_QUEUE and not finding.from_message)


def cycles_after_edit(
    cluster: ClusterState, snapshot: CohortSnapshot, edited: Container[object]
) -> Iterator[Cycle | None]:
    """Yield each cycle that changes the snapshot, and None for a pause.

    Only the `edited` queues may find victims for Workloads that Kueue has tried.
    """
    backlogs = {name: _Backlog(cluster.queues[name], snapshot, name in edited) for name in snapshot.tree.members}
    evicted = False
    while True:
        queues = []
        for batch in batches(backlogs.items()):
            queues += [name for name, backlog in batch if backlog.enqueue_head()]
            yield None
        cycle = None
        if queues:
            cycle = yield from cycle_in_steps(snapshot, cluster.view.now, queues)
        if cycle and cycle.changed:
            evicted = evicted or bool(cycle.preemptors)
            yield cycle
        elif evicted:
            # An eviction makes Kueue try the inadmissible Workloads again.
            evicted = False
            snapshot.requeue()
        else:
            return


class _Backlog:
    """A queue's waiting Workloads, given to the scheduler only as their turn comes: most never have one."""

    def __init__(self, state: QueueState, snapshot: CohortSnapshot, edited: bool) -> None:
        assert state.name
        self._name = state.name
        self._state = state
        self._snapshot = snapshot
        self._edited = edited
        self._queue = snapshot.tree.members[state.name]
        self._strict = self._queue.strategy == "StrictFIFO"
        self._line = iter(state.members.line)
        self._next = next(self._line, None)
        may_find_victims = may_preempt(snapshot, self._name) and bool(edited or state.contenders)
        self._only_fit_matters = not (self._strict or may_find_victims or takes_turns(snapshot))

    def enqueue_head(self) -> bool:
        """Enqueue Workloads until the next one would not be the head. Return whether the queue has a head."""
        while True:
            head = self._head()
            info = self._next
            if info is None:
                return head is not None
            if head and head.order <= self._state.members.line.order(info):
                return True
            if self._only_fit_matters and self._none_fits():
                return head is not None
            self._next = next(self._line, None)
            self._enqueue(info)

    def _head(self) -> Request | None:
        pending = self._snapshot.pending.get(self._name)
        return next(pending.in_turn(), None) if pending else None

    def _enqueue(self, info: WorkloadInfo) -> None:
        """Give a Workload to the scheduler. One that cannot be admitted matters only where it blocks those behind."""
        self._snapshot.budget.spend(WORK_TO_ENQUEUE)
        valid = all(map(is_up_to_the_queue, self._state.findings[info]))
        if not valid and not self._strict:
            return
        request = self._state.members.request(info)
        if request:
            request.valid = valid
            request.searches = self._edited or info.kueue_message is None
            self._snapshot.enqueue(request)

    def _none_fits(self) -> bool:
        """Return whether even the smallest request for some resource is more than all flavors have available."""
        self._snapshot.budget.spend(len(self._queue.quotas) // 2)
        available = self._snapshot.available(self._name)
        free: dict[str, int] = {}
        for pair in self._queue.quotas:
            free[pair.resource] = free.get(pair.resource, 0) + available(pair)
        smallest = self._state.members.smallest_request
        return any(smallest.get(resource, 0) > amount for resource, amount in free.items())
