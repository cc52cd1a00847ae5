"""The order in which candidates are preempted without fair sharing.

Those already being evicted come first. Among them, and then among the rest, there are three groups:

1. Workloads of other queues, where the preemptor's side of the hierarchy has the quota for its whole request.
2. The other queues' remaining Workloads. A preemptor that ends up borrowing may take them only under
   borrowWithinCohort.
3. Workloads of its own queue.

Another queue is left alone as soon as it, or a Cohort on its side, has stopped borrowing.

In Kueue: scheduler/preemption/classical/.
"""

from collections.abc import Iterator

from .preemption import Attempt, Preemptor, Victim
from .snapshot import Admitted


class ClassicalOrder:
    """The candidates of one search: those of its `own` queue and those of `others`."""

    def __init__(self, preemptor: Preemptor, own: list[Admitted], others: list[Admitted]) -> None:
        self._preemptor = preemptor
        other_queues = {workload.request.queue for workload in others}
        self._borrowers = {queue for queue in other_queues if self._still_borrows(queue)}
        self._reclaimable = preemptor.reclaimable(self._borrowers)
        remaining = self._borrowers - self._reclaimable
        by_hierarchy = [workload for workload in others if workload.request.queue in self._reclaimable]
        by_priority = [workload for workload in others if workload.request.queue in remaining]
        self._ordered = sorted(by_hierarchy + by_priority + own, key=lambda workload: workload.order.running)

    def attempts(self) -> Iterator[Attempt]:
        for may_borrow in self._borrowing_by_attempt():
            yield Attempt(self._candidates(may_borrow), may_borrow)

    def _borrowing_by_attempt(self) -> tuple[bool, ...]:
        """Return, for each attempt that Kueue makes, whether the preemptor may end up borrowing."""
        preemptor = self._preemptor
        if not self._borrowers:
            return (True,)
        if preemptor.spec.preempts_while_borrowing:
            return (True, False)
        if not preemptor.is_below_nominal():
            return (True,)
        if self._reclaimable:
            return (True, False)
        return (False, True)

    def _candidates(self, may_borrow: bool) -> Iterator[Victim]:
        """Yield the candidates of one attempt. The caller removes each before it asks for the next."""
        for workload in self._ordered:
            cause = self._cause(workload, may_borrow)
            if cause:
                yield Victim(workload, cause)

    def _cause(self, workload: Admitted, may_borrow: bool) -> str | None:
        """Return the ground on which a Workload may be preempted as usage now stands, if there is one."""
        queue = workload.request.queue
        if queue == self._preemptor.spec.name:
            return "InClusterQueue"
        if not self._still_borrows(queue):
            return None
        if queue in self._reclaimable:
            return "InCohortReclamation"
        if self._preemptor.may_preempt_while_borrowing(workload):
            return "InCohortReclaimWhileBorrowing"
        return None if may_borrow else "InCohortReclamation"

    def _still_borrows(self, queue: str) -> bool:
        return all(map(self._preemptor.is_borrower, self._preemptor.branches(queue).other_path))
