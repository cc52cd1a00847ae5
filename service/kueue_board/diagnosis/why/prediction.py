"""What Kueue would do with one Workload now, found by playing the scheduler's cycles on a copy of its cohort tree."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee
from typing import Literal, NamedTuple

from ...scheduler.cycle import Cycle, run_cycle
from ...scheduler.evaluate import Decision
from ...scheduler.flavors import UndecidedError
from ...scheduler.ordering import Request
from ...scheduler.preemption import Victim, may_preempt
from ...scheduler.snapshot import Budget, CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Cause, Finding, Reason
from .requeue import cycles_after_edit, is_up_to_the_scheduler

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


def predict(
    cluster: ClusterState,
    info: WorkloadInfo,
    findings: tuple[Finding, ...],
    budget: Budget,
    *,
    all_evictions: bool = False,
) -> Prediction:
    """Return what Kueue would do with it. With `all_evictions`, the victims are all the running Workloads it costs."""
    if any(finding.never_starts for finding in findings):
        return Prediction("never")
    if findings[0].uncertain:
        return Prediction("unknown")
    snapshot = cluster.snapshot(info.cluster_queue)
    others = [finding.cause for finding in findings if not is_up_to_the_scheduler(finding)]
    if snapshot and others == [Cause.USAGE_ORDER_UNKNOWN] and may_preempt(snapshot, info.cluster_queue or ""):
        return Prediction("unknown")
    if others or not snapshot:
        return Prediction("waits")
    try:
        return _play(cluster, snapshot.copy(budget), info, all_evictions)
    except UndecidedError:
        return Prediction("unknown", "budget")


def _play(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo, all_evictions: bool) -> Prediction:
    """Those that Kueue has set aside are left out: it requeues them only a second after an eviction."""
    own = cluster.queues[info.cluster_queue]
    request = own.members.request(info)
    assert request
    for name in snapshot.tree.nodes:
        state = cluster.queues[name]
        for other in state.contenders:
            snapshot.budget.spend(3)
            findings = state.findings[other]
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

    follow = _follow_to_the_end if all_evictions else _follow
    return follow(cluster, snapshot, info, cycles())


def predict_after_edit(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo) -> Prediction:
    """Return what Kueue would do in a snapshot with an edited ClusterQueue, with all the evictions that follow.

    It changes the snapshot, and raises UndecidedError when the budget ends.
    """
    if not info.submitted and (request := cluster.queues[info.cluster_queue].members.request(info)):
        snapshot.enqueue(request)
    cycles = cycles_after_edit(cluster, snapshot, snapshot.tree.members)
    return _follow_to_the_end(cluster, snapshot, info, filter(None, cycles))


def _follow_to_the_end(
    cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo, cycles: Iterable[Cycle]
) -> Prediction:
    """Follow the cycles past its admission, and return as victims the running Workloads that anyone preempts."""
    until_admission, from_the_start = tee(cycles)
    prediction = _follow(cluster, snapshot, info, until_admission)
    if not prediction.admitted or not any(may_preempt(snapshot, name) for name in snapshot.tree.members):
        return prediction
    if snapshot.admitted is None:
        return Prediction("unknown", "unseen")
    victims = _victims_by_workload(from_the_start)
    if info in victims and not _holds_quota(snapshot, info):
        return Prediction("waits", "overtaken")
    running = {subject: victim for subject, victim in victims.items() if _was_running(victim)}
    own = {victim.workload.request.subject for victim in prediction.victims}
    if running.keys() - own:
        for subject in _preempted_anyway(cluster, info, snapshot.budget) - own:
            running.pop(subject, None)
    outcome: Outcome = "preempts" if running else "starts"
    return prediction._replace(outcome=outcome, victims=tuple(running.values()))


def _victims_by_workload(cycles: Iterable[Cycle]) -> dict[WorkloadInfo, Victim]:
    """Return each Workload's first preemption. Stop where Workloads keep taking the same room from each other."""
    victims: dict[WorkloadInfo, Victim] = {}
    times: Counter[WorkloadInfo] = Counter()
    for cycle in cycles:
        for head in cycle.preemptors:
            for victim in head.decision.targets:
                subject = victim.workload.request.subject
                victims.setdefault(subject, victim)
                times[subject] += 1
                if times[subject] > _MOST_RETURNS:
                    return victims
    return victims


def _holds_quota(snapshot: CohortSnapshot, info: WorkloadInfo) -> bool:
    return any(held.request.subject is info for held in snapshot.candidates())


def _was_running(victim: Victim) -> bool:
    """Tell whether it holds quota in the cluster, not only in the played cycles, and is not being evicted already."""
    return victim.workload.request.subject.after_quota is not None and victim.workload.order.running


def _preempted_anyway(cluster: ClusterState, info: WorkloadInfo, budget: Budget) -> set[WorkloadInfo]:
    """Return the Workloads of its cohort tree that Kueue is about to preempt if nothing is changed."""
    unchanged = cluster.snapshot(info.cluster_queue)
    assert unchanged
    cycles = cycles_after_edit(cluster, unchanged.copy(budget), ())
    return set(_victims_by_workload(filter(None, cycles)))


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
