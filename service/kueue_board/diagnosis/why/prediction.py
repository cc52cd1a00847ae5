"""What Kueue would do with one Workload now, found by playing the scheduler's cycles on a copy of its cohort tree."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee
from typing import Literal, NamedTuple

from ...model.steps import Steps, finish
from ...scheduler.cycle import Cycle, run_cycle
from ...scheduler.evaluate import Decision
from ...scheduler.flavors import UndecidedError, options_for
from ...scheduler.ordering import Request
from ...scheduler.preemption import Victim, may_preempt
from ...scheduler.snapshot import Admitted, Budget, CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Cause, Finding, Reason
from .requeue import WORK_TO_ENQUEUE, cycles_after_edit, is_up_to_the_scheduler

Outcome = Literal["starts", "preempts", "waits", "never", "unknown"]
MOST_WORK = 20_000
"""The budget of one answer, with its options."""
_WORK_PER_CANDIDATE = 12
"""What it costs to remove an admitted Workload from a topology, and to put it back, with a test after each."""
_MOST_RETURNS = 3
"""A Workload that is preempted more often than this keeps taking its room back."""


class Prediction(NamedTuple):
    """What Kueue would do with a Workload."""

    outcome: Outcome
    cause: Literal["", "budget", "unseen", "preemptor", "topology", "overtaken", "returns", "release", "disputed"] = ""
    """Why it is unknown, or why it waits though it fits."""
    decision: Decision | None = None
    """Its admission."""
    victims: tuple[Victim, ...] = ()
    info: WorkloadInfo | None = None
    """The Workload as it is admitted, which for an option is the changed one."""
    admitted_before: tuple[Decision, ...] = ()
    """The admissions of others that come first, and whose Pods take room on the Nodes."""
    stopped: tuple[WorkloadInfo, ...] = ()
    """The Workloads that their own team stops first, for an option."""

    @property
    def gone(self) -> set[WorkloadInfo]:
        """The Workloads that have left by the time that it starts."""
        return {*self.stopped, *(victim.workload.request.subject for victim in self.victims)}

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
    return finish(predict_in_steps(cluster, info, findings, budget, all_evictions))


def predict_in_steps(
    cluster: ClusterState,
    info: WorkloadInfo,
    findings: tuple[Finding, ...],
    budget: Budget,
    all_evictions: bool = False,
) -> Steps[Prediction]:
    """Do as `predict`, with a pause after each cycle."""
    if any(finding.never_starts for finding in findings):
        return Prediction("never")
    if findings[0].uncertain:
        return Prediction("unknown")
    snapshot = cluster.snapshot(info.cluster_queue)
    if not snapshot:
        return Prediction("waits")
    obstacles = [finding.cause for finding in findings if not is_up_to_the_scheduler(finding)]
    if obstacles == [Cause.USAGE_ORDER_UNKNOWN] and may_preempt(snapshot, info.cluster_queue or ""):
        return Prediction("unknown")
    if obstacles:
        return Prediction("waits")
    try:
        return (yield from _play_each_release(cluster, snapshot, info, budget, all_evictions))
    except UndecidedError:
        return Prediction("unknown", "budget")


def predict_after_edit(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo) -> Prediction:
    """Return what Kueue would do in a snapshot with an edited ClusterQueue, with all the evictions that follow.

    It changes the snapshot, and raises UndecidedError when the budget ends.
    """
    if not info.submitted:
        request = cluster.queues[info.cluster_queue].members.request(info)
        if request:
            snapshot.enqueue(request)
    cycles = cycles_after_edit(cluster, snapshot, edited=snapshot.tree.members)
    return finish(_follow_to_the_end(cluster, snapshot, info, _without_pauses(cycles)))


def _play_each_release(
    cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo, budget: Budget, all_evictions: bool
) -> Steps[Prediction]:
    """Return the prediction on which all releases that may be running agree, or else an unknown one.

    A release is passed over if it has, of the rules that mattered, the same as one that was played.
    """
    newest = snapshot.under(snapshot.rules, budget)
    prediction = yield from _play(cluster, newest, info, all_evictions)
    played = [newest]
    for rules in snapshot.rules.alternatives:
        if any(earlier.consulted.isdisjoint(earlier.rules.on ^ rules.on) for earlier in played):
            continue
        played.append(snapshot.under(rules, budget))
        other = yield from _play(cluster, played[-1], info, all_evictions)
        if _effects(other) != _effects(prediction):
            return Prediction("unknown", "release")
    return prediction


def _effects(prediction: Prediction) -> object:
    """Return what is told of a prediction: its outcome, and for an admission the victims, flavors and size."""
    if not prediction.admitted or prediction.decision is None:
        return prediction.outcome
    victims = {victim.workload.request.subject for victim in prediction.victims}
    return prediction.outcome, victims, prediction.decision.flavors, prediction.decision.usage


def _play(
    cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo, all_evictions: bool
) -> Steps[Prediction]:
    """Enqueue the Workload with its rivals, and follow the cycles."""
    request = cluster.queues[info.cluster_queue].members.request(info)
    assert request
    if snapshot.rooms and may_preempt(snapshot, request.queue):
        # Candidates are ordered without regard to their place, so Kueue may remove nearly all to free one domain.
        placed = sum(len(cluster.queues[name].members.placements) for name in snapshot.tree.members)
        snapshot.budget.allow_once(snapshot.rules.on, _WORK_PER_CANDIDATE * placed)
    for rival, is_preempting in _rivals(cluster, snapshot, info):
        if is_preempting and rival.queue == request.queue and rival.order <= request.order:
            return Prediction("unknown", "preemptor")
        snapshot.enqueue(rival)
    snapshot.enqueue(request)

    cycles = _cycles_until_settled(snapshot, cluster.view.now)
    if all_evictions:
        return (yield from _follow_to_the_end(cluster, snapshot, info, cycles))
    return (yield from _follow_to_admission(cluster, snapshot, info, cycles))


class _Rival(NamedTuple):
    request: Request
    is_preempting: bool


def _rivals(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo) -> Iterator[_Rival]:
    """Yield the other Workloads of the cohort tree that Kueue is about to try.

    The inadmissible ones are left out: Kueue requeues them only a second after an eviction.
    """
    for name in snapshot.tree.nodes:
        queue = cluster.queues[name]
        for other in queue.contenders:
            snapshot.budget.spend(WORK_TO_ENQUEUE)
            findings = queue.findings[other]
            if info.takes_the_place_of(other) or not all(map(is_up_to_the_scheduler, findings)):
                continue
            request = queue.members.request(other)
            if not request:
                continue
            is_preempting = findings[0].reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS
            # One that Kueue has tried and refused found no victims.
            searches = is_preempting or other.kueue_message is None
            yield _Rival(replace(request, searches=searches), is_preempting)


def _cycles_until_settled(snapshot: CohortSnapshot, now: int) -> Iterator[Cycle]:
    """Yield the scheduler's cycles, up to and including the first that changes nothing."""
    while True:
        cycle = run_cycle(snapshot, now)
        yield cycle
        if not cycle.changed:
            return


def _without_pauses(cycles: Iterable[Cycle | None]) -> Iterator[Cycle]:
    return (cycle for cycle in cycles if cycle is not None)


def _follow_to_admission(
    cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo, cycles: Iterable[Cycle]
) -> Steps[Prediction]:
    """Follow the cycles until the Workload is admitted or they end. The victims are those that it preempts itself."""
    victims: list[Victim] = []
    times_preempted: Counter[Request] = Counter()
    overtaken = False
    earlier: dict[Admitted, Decision] = {}
    for cycle in cycles:
        yield
        for victim in _preempted_by(info, cycle):
            times_preempted[victim.workload.request] += 1
            if times_preempted[victim.workload.request] > _MOST_RETURNS:
                return Prediction("unknown", "returns")
            victims.append(victim)
            earlier.pop(victim.workload, None)
        for admitted, decision in cycle.admitted.items():
            if admitted.request.subject is info:
                prediction = _admission(cluster, decision, victims)
                return prediction._replace(info=info, admitted_before=tuple(earlier.values()))
            earlier[admitted] = decision
        if cycle.admitted or cycle.skipped:
            overtaken = True
    if snapshot.admitted is None and may_preempt(snapshot, info.cluster_queue or ""):
        return Prediction("unknown", "unseen")
    return Prediction("waits", "overtaken" if overtaken else "", victims=tuple(victims))


def _preempted_by(info: WorkloadInfo, cycle: Cycle) -> Iterator[Victim]:
    for head in cycle.preemptors:
        if head.request.subject is info:
            yield from head.decision.targets


def _admission(cluster: ClusterState, decision: Decision, victims: Iterable[Victim]) -> Prediction:
    """Return the prediction for a Workload that a cycle admits.

    A Workload that got quota only in the played cycles is no victim: it is waiting now, and will go on waiting.
    """
    if placement_is_open(cluster, decision):
        return Prediction("unknown", "topology", decision)
    if not _allowed_in_every_release(decision):
        return Prediction("unknown", "release")
    evicted = tuple(victim for victim in dict.fromkeys(victims) if _has_quota_in_cluster(victim))
    return Prediction("preempts" if evicted else "starts", decision=decision, victims=evicted)


def _allowed_in_every_release(decision: Decision) -> bool:
    """Return whether the oldest release that may be running would let the pod sets use these flavors too."""
    options = decision.options
    assert options
    if not options.layout.rules.unknown:
        return True
    return options_for(options.pod_sets, options.layout.oldest(), options.known).allows(decision.flavors)


def _follow_to_the_end(
    cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo, cycles: Iterable[Cycle]
) -> Steps[Prediction]:
    """Follow the cycles past its admission, and return as victims the running Workloads that anyone preempts."""
    until_admission, from_the_start = tee(cycles)
    prediction = yield from _follow_to_admission(cluster, snapshot, info, until_admission)
    if not prediction.admitted or not any(may_preempt(snapshot, name) for name in snapshot.tree.members):
        return prediction
    if snapshot.admitted is None:
        return Prediction("unknown", "unseen")

    victims = _victims_by_workload(from_the_start)
    if info in victims and not _has_quota_in(snapshot, info):
        return Prediction("waits", "overtaken")
    running = {subject: victim for subject, victim in victims.items() if _is_running(victim)}
    own_victims = {victim.workload.request.subject for victim in prediction.victims}
    if running.keys() - own_victims:
        for subject in _preempted_anyway(cluster, info, snapshot.budget) - own_victims:
            running.pop(subject, None)
    outcome: Outcome = "preempts" if running else "starts"
    return prediction._replace(outcome=outcome, victims=tuple(running.values()))


def _victims_by_workload(cycles: Iterable[Cycle]) -> dict[WorkloadInfo, Victim]:
    """Return each Workload's first preemption. Stop where Workloads keep taking the same room from each other."""
    victims: dict[WorkloadInfo, Victim] = {}
    times_preempted: Counter[WorkloadInfo] = Counter()
    for cycle in cycles:
        for head in cycle.preemptors:
            for victim in head.decision.targets:
                subject = victim.workload.request.subject
                victims.setdefault(subject, victim)
                times_preempted[subject] += 1
                if times_preempted[subject] > _MOST_RETURNS:
                    return victims
    return victims


def _has_quota_in(snapshot: CohortSnapshot, info: WorkloadInfo) -> bool:
    return any(admitted.request.subject is info for admitted in snapshot.candidates())


def _has_quota_in_cluster(victim: Victim) -> bool:
    """Return whether it holds quota in the cluster, and not only in the played cycles."""
    return victim.workload.request.subject.after_quota is not None


def _is_running(victim: Victim) -> bool:
    """Return whether it holds quota in the cluster, and is not being evicted already."""
    return _has_quota_in_cluster(victim) and victim.workload.order.running


def _preempted_anyway(cluster: ClusterState, info: WorkloadInfo, budget: Budget) -> set[WorkloadInfo]:
    """Return the Workloads of its cohort tree that Kueue is about to preempt if nothing is changed."""
    unchanged = cluster.snapshot(info.cluster_queue)
    assert unchanged
    cycles = cycles_after_edit(cluster, unchanged.copy(budget), edited=())
    return set(_victims_by_workload(_without_pauses(cycles)))


def placement_is_open(cluster: ClusterState, decision: Decision) -> bool:
    """Return whether Pods must share a topology domain, and it is not known what the domains have free."""
    assert decision.options
    with_topology = [name for name, flavor in decision.options.layout.flavors.items() if flavor.topology]
    room_unknown = [name for name in with_topology if name not in cluster.rooms or not cluster.setup.room_known]
    for _flavor, step in decision.options.to_place(decision.flavors, room_unknown):
        for pod_set in step.pod_sets:
            request = pod_set.spec.topology
            if request and (request.mode == "required" or request.slices):
                return True
    return False
