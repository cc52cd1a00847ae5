"""What Kueue would do with one Workload now, found by playing the scheduler's cycles on a copy of its cohort tree."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from ..scheduler.cycle import Cycle, run_cycle
from ..scheduler.evaluate import Decision
from ..scheduler.flavors import UndecidedError
from ..scheduler.ordering import Request
from ..scheduler.preemption import Victim, may_preempt
from ..scheduler.snapshot import Budget, CohortSnapshot
from .findings import UNLESS_CONFIGURED, Finding
from .reasons import Reason
from .requeue import cycles_after_edit, is_up_to_the_scheduler
from .state import ClusterState
from .workload_info import WorkloadInfo

Outcome = Literal["starts", "preempts", "waits", "never", "unknown"]
MOST_WORK = 20_000
"""For one answer, with its options."""
_MOST_RETURNS = 3


class Prediction(NamedTuple):
    outcome: Outcome
    cause: Literal["", "budget", "unseen", "preemptor", "topology", "overtaken", "returns"] = ""
    """Why it is unknown, or why it waits though it fits."""
    decision: Decision | None = None
    """Its admission."""
    victims: tuple[Victim, ...] = ()

    @property
    def admitted(self) -> bool:
        return self.outcome in ("starts", "preempts")


def predict(cluster: ClusterState, info: WorkloadInfo, findings: tuple[Finding, ...], budget: Budget) -> Prediction:
    if any(finding.never_starts for finding in findings):
        return Prediction("never")
    if findings[0].reason is Reason.UNKNOWN or findings[0].cause == UNLESS_CONFIGURED:
        return Prediction("unknown")
    snapshot = cluster.snapshot(info.cluster_queue)
    others = [finding.cause for finding in findings if not is_up_to_the_scheduler(finding)]
    if snapshot and others == ["usage_order"] and may_preempt(snapshot, info.cluster_queue or ""):
        return Prediction("unknown")
    if others or not snapshot:
        return Prediction("waits")
    try:
        return _play(cluster, snapshot.copy(budget), info)
    except UndecidedError:
        return Prediction("unknown", "budget")


def _play(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo) -> Prediction:
    """Those that Kueue has set aside are left out: it requeues them only a second after an eviction."""
    own = cluster.queues[info.cluster_queue]
    request = own.members.request(info)
    assert request
    for name in snapshot.tree.nodes:
        state = cluster.queues[name]
        for other in state.contenders:
            snapshot.budget.spend(3)
            findings = state.verdicts[other]
            if (
                info.takes_the_place_of(other)
                or not all(map(is_up_to_the_scheduler, findings))
                or not (rival := state.members.request(other))
            ):
                continue
            preempting = findings[0].reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS
            if preempting and state is own and rival.order <= request.order:
                return Prediction("unknown", "preemptor")
            snapshot.enqueue(replace(rival, searches=preempting or other.kueue_message is None))
    snapshot.enqueue(request)

    def cycles() -> Iterator[Cycle]:
        while (cycle := run_cycle(snapshot, cluster.view.now)).changed:
            yield cycle
        yield cycle

    return _follow(cluster, snapshot, info, cycles())


def predict_after_edit(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo) -> Prediction:
    """In a snapshot with another version of its ClusterQueue, which it changes. Raises UndecidedError."""
    if not info.submitted and (request := cluster.queues[info.cluster_queue].members.request(info)):
        snapshot.enqueue(request)
    return _follow(cluster, snapshot, info, filter(None, cycles_after_edit(cluster, snapshot, [info.cluster_queue])))


def _follow(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo, cycles: Iterable[Cycle]) -> Prediction:
    victims: dict[Victim, None] = {}
    times: Counter[Request] = Counter()
    overtaken = False
    for cycle in cycles:
        own = (head.decision for head in cycle.preemptors if head.request.subject is info)
        for victim in (each for decision in own for each in decision.targets):
            times[victim.workload.request] += 1
            if times[victim.workload.request] > _MOST_RETURNS:
                return Prediction("unknown", "returns")
            victims[victim] = None
        for admitted, decision in cycle.admitted.items():
            if admitted.request.subject is info:
                if placement_is_open(cluster, decision):
                    return Prediction("unknown", "topology", decision)
                return Prediction("preempts" if victims else "starts", "", decision, tuple(victims))
        overtaken |= bool(cycle.admitted or cycle.skipped)
    if snapshot.admitted is None and may_preempt(snapshot, info.cluster_queue or ""):
        return Prediction("unknown", "unseen")
    return Prediction("waits", "overtaken" if overtaken else "", None, tuple(victims))


def placement_is_open(cluster: ClusterState, decision: Decision) -> bool:
    """Pods must share a domain, and it is not known what the domains have free."""
    assert decision.options
    placing = [name for name, flavor in decision.options.layout.flavors.items() if flavor.topology]
    unknown = [name for name in placing if name not in cluster.rooms or not cluster.setup.room_known]
    steps = decision.options.to_place(decision.flavors, unknown)
    requests = (pod_set.spec.topology for _, step in steps for pod_set in step.pod_sets)
    return any(each and (each.mode == "required" or each.slices) for each in requests)
