"""The scheduler's cycles after an edit, when Kueue tries every waiting Workload of the cohort tree again."""

from collections.abc import Container, Iterator

from ...scheduler.cycle import Cycle, cycle_in_steps, takes_turns
from ...scheduler.preemption import may_preempt
from ...scheduler.snapshot import CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import QueueState
from ..reasons.codes import Finding, Reason

_UP_TO_THE_SCHEDULER = (
    Reason.PENDING_EVALUATION,
    Reason.WAITING_FOR_QUOTA,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.TOPOLOGY_PLACEMENT_FAILED,
)
_UP_TO_THE_QUEUE = (Reason.BLOCKED_BY_HEAD, Reason.EXCEEDS_MAX_QUOTA)


def is_up_to_the_scheduler(finding: Finding) -> bool:
    return finding.reason in _UP_TO_THE_SCHEDULER and not (finding.from_message or finding.never_starts)


def is_up_to_the_queue(finding: Finding) -> bool:
    """Other quota or policies of its ClusterQueue could end it."""
    return is_up_to_the_scheduler(finding) or (finding.reason in _UP_TO_THE_QUEUE and not finding.from_message)


class _Backlog:
    """A queue's waiting Workloads, given to the scheduler only as their turn comes: most never have one."""

    def __init__(self, state: QueueState, snapshot: CohortSnapshot, edited: bool) -> None:
        assert state.name
        self._state, self._snapshot, self._edited, self._name = state, snapshot, edited, state.name
        self._spec, self._line = snapshot.tree.members[state.name], iter(state.members.line)
        self._next = next(self._line, None)
        self._strict = self._spec.strategy == "StrictFIFO"
        searches = may_preempt(snapshot, self._name) and (edited or state.contenders)
        self._only_fit_matters = not (self._strict or searches or takes_turns(snapshot))

    def has_head(self) -> bool:
        """It enqueues Workloads until the next one would not be the head."""
        snapshot, members = self._snapshot, self._state.members
        while True:
            pending = snapshot.pending.get(self._name)
            head = next(pending.in_turn(), None) if pending else None
            if not (info := self._next) or (head and head.order <= members.line.order(info)) or self._none_fits():
                return head is not None
            self._next = next(self._line, None)
            snapshot.budget.spend(3)
            valid = all(map(is_up_to_the_queue, self._state.findings[info]))
            if (valid or self._strict) and (request := members.request(info)):
                request.valid, request.searches = valid, self._edited or info.kueue_message is None
                snapshot.enqueue(request)

    def _none_fits(self) -> bool:
        if not self._only_fit_matters:
            return False
        self._snapshot.budget.spend(len(self._spec.quotas) // 2)
        available, least, free = (
            self._snapshot.available(self._name),
            self._state.members.smallest_request,
            dict[str, int](),
        )
        for pair in self._spec.quotas:
            free[pair.resource] = free.get(pair.resource, 0) + available(pair)
        return any(least.get(resource, 0) > amount for resource, amount in free.items())


def cycles_after_edit(
    cluster: ClusterState, snapshot: CohortSnapshot, edited: Container[object]
) -> Iterator[Cycle | None]:
    """Only the `edited` queues may find victims for Workloads that Kueue has tried. None is a pause."""
    backlogs = {name: _Backlog(cluster.queues[name], snapshot, name in edited) for name in snapshot.tree.members}
    evicted = False
    while True:
        queues = [name for name, backlog in backlogs.items() if backlog.has_head()]
        if queues and (cycle := (yield from cycle_in_steps(snapshot, cluster.view.now, queues))).changed:
            evicted |= bool(cycle.preemptors)
            yield cycle
        elif evicted:
            evicted = False
            snapshot.requeue()
        else:
            return
