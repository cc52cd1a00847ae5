"""What Kueue would do with one Workload now, found by playing the scheduler's cycles on a copy of its cohort tree."""

from dataclasses import replace
from typing import Literal, NamedTuple

from ..scheduler.cycle import run_cycle
from ..scheduler.evaluate import Decision
from ..scheduler.flavors import UndecidedError
from ..scheduler.preemption import Victim, may_preempt
from ..scheduler.snapshot import Budget, CohortSnapshot
from .findings import FROM_MESSAGE, Finding
from .reasons import Reason
from .state import ClusterState
from .workload_info import WorkloadInfo

Outcome = Literal["starts", "preempts", "waits", "never", "unknown"]
MOST_WORK = 20_000
"""For one answer, with its options."""
_UP_TO_THE_SCHEDULER = (Reason.PENDING_EVALUATION, Reason.WAITING_FOR_QUOTA, Reason.WAITING_FOR_PREEMPTED_WORKLOADS)


class Prediction(NamedTuple):
    outcome: Outcome
    cause: Literal["", "budget", "unseen", "preemptor", "overtaken"] = ""
    """Why it is unknown, or why it waits though it fits."""
    decision: Decision | None = None
    """Its admission."""
    victims: tuple[Victim, ...] = ()


def predict(cluster: ClusterState, info: WorkloadInfo, findings: tuple[Finding, ...], budget: Budget) -> Prediction:
    if any(finding.never_starts for finding in findings):
        return Prediction("never")
    if findings[0].reason is Reason.UNKNOWN:
        return Prediction("unknown")
    snapshot = cluster.snapshot(info.cluster_queue)
    if not snapshot or not all(map(_is_up_to_the_scheduler, findings)):
        return Prediction("waits")
    try:
        return play(cluster, snapshot.copy(budget), info)
    except UndecidedError:
        return Prediction("unknown", "budget")


def _is_up_to_the_scheduler(finding: Finding) -> bool:
    return finding.reason in _UP_TO_THE_SCHEDULER and finding.cause != FROM_MESSAGE


def play(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo) -> Prediction:
    """Those that Kueue has set aside are left out: it requeues them only a second after an eviction."""
    own = cluster.queues[info.cluster_queue]
    request = own.members.request(info)
    assert request
    for name in snapshot.tree.nodes:
        state = cluster.queues[name]
        for other in state.contenders:
            snapshot.budget.spend(2)
            findings = state.verdicts[other]
            if (
                other is info
                or not all(map(_is_up_to_the_scheduler, findings))
                or not (rival := state.members.request(other))
            ):
                continue
            preempting = findings[0].reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS
            if preempting and state is own and rival.order <= request.order:
                return Prediction("unknown", "preemptor")
            snapshot.enqueue(replace(rival, searches=preempting or other.kueue_message is None))
    snapshot.enqueue(request)
    victims: dict[Victim, None] = {}
    overtaken = False
    while True:
        cycle = run_cycle(snapshot, cluster.view.now)
        victims.update(
            (each, None) for head in cycle.preemptors if head.request is request for each in head.decision.targets
        )
        for admitted, decision in cycle.admitted.items():
            if admitted.request is request:
                return Prediction("preempts" if victims else "starts", "", decision, tuple(victims))
        overtaken |= bool(cycle.admitted or cycle.skipped)
        if not cycle.changed:
            unseen = snapshot.admitted is None and may_preempt(snapshot, request.queue)
            return (
                Prediction("unknown", "unseen")
                if unseen
                else Prediction("waits", "overtaken" if overtaken else "", None, tuple(victims))
            )
