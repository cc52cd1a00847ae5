"""The order in which Kueue 0.11 preempts without fair sharing. It takes no notice of a hierarchy of Cohorts.

Other queues' Workloads go before those of the preemptor's own, for as long as their queue borrows. Taking one means
that the preemptor must end within its own queue's nominal quota, unless borrowWithinCohort covers that Workload.

In Kueue 0.11: scheduler/preemption/preemption.go.
"""

from collections.abc import Iterator

from .preemption import Attempt, Preemptor, Victim
from .snapshot import Admitted


def flat_attempts(preemptor: Preemptor, own: list[Admitted], others: list[Admitted]) -> Iterator[Attempt]:
    """Yield the attempts of one search, among the candidates of its `own` queue and those of `others`."""
    below_nominal = preemptor.is_below_nominal()
    if preemptor.spec.preempts_while_borrowing:
        if not below_nominal:
            others = list(filter(preemptor.may_preempt_while_borrowing, others))
        yield _attempt(preemptor, others + own, may_borrow=True)
        return
    if below_nominal:
        yield _attempt(preemptor, others + own, may_borrow=False)
    yield _attempt(preemptor, own, may_borrow=True)


def _attempt(preemptor: Preemptor, workloads: list[Admitted], may_borrow: bool) -> Attempt:
    def candidates() -> Iterator[Victim]:
        for workload in sorted(workloads, key=lambda workload: workload.order.running):
            queue = preemptor.snapshot.tree.nodes[workload.request.queue]
            if queue is preemptor.node:
                yield Victim(workload, "InClusterQueue")
            elif not preemptor.is_borrower(queue):
                continue
            elif preemptor.may_preempt_while_borrowing(workload):
                yield Victim(workload, "InCohortReclaimWhileBorrowing")
            else:
                attempt.may_borrow = False
                yield Victim(workload, "InCohortReclamation")

    attempt = Attempt(candidates(), may_borrow)
    return attempt
