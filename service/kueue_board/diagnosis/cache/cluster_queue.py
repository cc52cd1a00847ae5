"""One ClusterQueue as it stands: its members, with what the scheduler says of them at the present usage."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import NamedTuple

from ...model.queues import ClusterQueue, FlavorResource
from ...model.selectors import Toleration
from ...model.steps import Steps, batches
from ...scheduler.cycle import Head, blocking_reservation, reservation, reserved_room
from ...scheduler.evaluate import Mode, evaluate
from ...scheduler.ordering import Request
from ...scheduler.snapshot import CohortSnapshot
from ..reasons.codes import Cause, Finding, Reason
from ..reasons.fit import QueueQuota
from ..reasons.pending import all_findings
from ..reasons.quota import at_present_usage, by_totals, free_by_resource, least_by_resource, reserved_for, still_short
from ..reasons.topology import disputed
from .members import EquivalenceClass, QueueMembers
from .tally import Tally, tally_by_traits
from .workload import WorkloadInfo

_STATUS_LAG_SECONDS = 30
_QUOTAS_PER_EVALUATION = 32
"""Going through so many quotas takes about as long as to evaluate one class."""


class NextCycle(NamedTuple):
    """A cohort tree as Kueue's next cycle finds it."""

    snapshot: CohortSnapshot
    reserving: list[Head]
    """The StrictFIFO heads that wait, and for which Kueue keeps quota or Nodes."""


def next_cycle(snapshot: CohortSnapshot, queues: Iterable[QueueMembers]) -> NextCycle:
    if len(snapshot.tree.nodes) <= 1:
        return NextCycle(snapshot, [])  # A reservation only keeps other queues off.
    reserving = []
    for members in queues:
        if members.strict_head:
            head = Head(members.strict_head, evaluate(snapshot, members.strict_head))
            waits = head.decision.mode is Mode.NO_CANDIDATES
            if waits and (reservation(snapshot, head) or reserved_room(snapshot, head)):
                reserving.append(head)
    return NextCycle(snapshot, reserving)


class FlavorDemand(NamedTuple):
    """What a queue's pending Workloads ask of each flavor."""

    pending: Counter[FlavorResource]
    waiting_for_room: defaultdict[FlavorResource, Counter[tuple[Toleration, ...]]]
    """The part that waits only for quota, room or its turn, by what its Pods tolerate."""


class QueueState:
    """A ClusterQueue with every Workload's diagnosis. It is complete once `fill` has run."""

    def __init__(
        self, members: QueueMembers, queue: ClusterQueue | None, quota: QueueQuota, scheduler_inputs: object
    ) -> None:
        self.members = members
        self.queue = queue
        self.quota = quota
        self.scheduler_inputs = scheduler_inputs
        """What else the scheduler's answers depend on: the room in its topologies, and its neighbours' heads."""
        self.name = members.inputs.name
        self.all_seen = members.inputs.all_seen
        self.strict = members.strict
        self.infos = members.infos
        self.pending = members.pending
        self.with_quota = members.with_quota
        self.findings: dict[WorkloadInfo, tuple[Finding, ...]] = {}
        """Of those without quota, in order of rank."""
        self.tallies: list[Tally] = []
        """Its Workloads, added up by the traits that they are commonly grouped by."""
        self.contenders: list[WorkloadInfo] = []
        """Those that Kueue tries without waiting for a change: a StrictFIFO head, preemptors, and untried ones."""
        self.flavor_demand: FlavorDemand | None = None
        """Worked out when first asked for, and kept for as long as the findings are."""
        self.maybe_stuck: list[WorkloadInfo] | None = None
        """Those that do not plainly wait for quota, run or have finished. It is kept in the same way."""
        self._by_scheduler: list[tuple[Finding, ...]] = []
        """The scheduler's findings for each of the members' classes."""

    def fill(self, cycle: NextCycle | None, previous: "QueueState | None") -> Steps[None]:
        """Evaluate each class, and take over all that `previous` has if none comes out differently."""
        yield from self._evaluate_classes(cycle, previous)
        if previous and previous.members is self.members and previous._by_scheduler == self._by_scheduler:
            self.findings = previous.findings
            self.tallies = previous.tallies
            self.contenders = previous.contenders
            self.flavor_demand = previous.flavor_demand
            self.maybe_stuck = previous.maybe_stuck
            return
        yield from self._rank_findings()
        self.tallies = yield from tally_by_traits(self.infos, self.findings)

    def _evaluate_classes(self, cycle: NextCycle | None, previous: "QueueState | None") -> Steps[None]:
        """Ask the scheduler about each class, unless its last answer must still hold."""
        old_answers: Iterable[tuple[Finding, ...] | None] = repeat(None)
        nothing_changed = False
        if previous and previous.members.generation is self.members.generation:
            old_answers = previous._answers_for(self.members)
            same_inputs = previous.quota == self.quota and previous.scheduler_inputs == self.scheduler_inputs
            nothing_changed = same_inputs and cycle is not None and not cycle.reserving

        free = free_by_resource(self.quota)
        least_free = self._least_free(cycle)
        for batch in batches(zip(self.members.classes, old_answers, strict=False)):
            for group, answer in batch:
                demand, message = group.request
                if answer is not None and not (nothing_changed or still_short(answer, demand, free)):
                    answer = None
                if answer is None and least_free and demand and group.schedulable:
                    answer = by_totals(demand, message, free, least_free)
                if answer is None:
                    answer = self._ask_scheduler(group, cycle)
                    yield
                self._by_scheduler.append(answer)
            yield

    def _answers_for(self, members: QueueMembers) -> Iterable[tuple[Finding, ...] | None]:
        """Return what the scheduler said here of the request of each class of these members, if it was asked."""
        if members is self.members:
            return self._by_scheduler
        answers = zip(self.members.classes, self._by_scheduler, strict=True)
        by_request = {group.request: answer for group, answer in answers if group.schedulable}
        return (by_request.get(group.request) for group in members.classes)

    def _least_free(self, cycle: NextCycle | None) -> Mapping[str, int] | None:
        """Return what each flavor has free at least, where quota alone decides and that saves time."""
        if not (self.queue and cycle and self.members.decided_by_totals) or cycle.reserving:
            return None
        if len(self.quota) > _QUOTAS_PER_EVALUATION * len(self.members.classes):
            return None
        return least_by_resource(self.queue, {pair: status.available for pair, status in self.quota.items()})

    def _ask_scheduler(self, group: EquivalenceClass, cycle: NextCycle | None) -> tuple[Finding, ...]:
        """Return what keeps a class from fitting now. It searches for no victims: a prediction does, on request."""
        if cycle is None or not group.schedulable:
            return ()
        info = group.infos[0]
        evidence = self.members.evidence(info)
        if evidence is None:
            return ()
        request = Request(evidence.queue.name, evidence.options, self.members.line.order(info), info)
        decision = evaluate(cycle.snapshot, request, preempt=False)
        findings = at_present_usage(decision, evidence, cycle.snapshot)
        if findings or group.findings:
            return findings
        if cycle.reserving:
            head = blocking_reservation(cycle.snapshot, cycle.reserving, Head(request, decision))
            if head:
                return (reserved_for(head),)
        refusal = disputed(evidence)
        # After a release the refusal may be old, which only the clock and the Events can tell: see `why/disagreement`.
        if refusal and self.members.last_release < self.members.refused_at.get(evidence.message, 0):
            return (refusal,)
        return ()

    def _rank_findings(self) -> Steps[None]:
        """Give each Workload its class's findings, and note the contenders."""
        if self.strict and self.members.line.head:
            self.contenders.append(self.members.line.head)
        # Even where no two requests are equal, most classes have equal findings, and can share one tuple.
        shared: dict[object, tuple[Finding, ...]] = {}
        for batch in batches(zip(self.members.classes, self._by_scheduler, strict=True), 2048):
            for group, by_scheduler in batch:
                key = group.findings, by_scheduler
                findings = shared.get(key)
                if findings is None:
                    findings = shared[key] = all_findings(group.findings, by_scheduler, self.members.queue_evidence)
                for info in group.infos:
                    self.findings[info] = findings
                if not self.strict:
                    self.contenders += _contenders(group, findings[0])
            yield

    def unsubmitted_findings(self, info: WorkloadInfo, cycle: NextCycle | None) -> tuple[Finding, ...]:
        """Return the findings that a Workload would have if it joined the queue now."""
        group = self.members.diagnose_unsubmitted(info)
        return all_findings(group.findings, self._ask_scheduler(group, cycle), self.members.queue_evidence)

    def finding(self, info: WorkloadInfo) -> Finding:
        """Return the finding that gives a Workload's reason."""
        return info.after_quota or self.findings[info][0]

    def misses_workloads(self, now: int) -> bool:
        """Return whether Kueue counts Workloads here that cannot be seen, as when files hold only some namespaces.

        A queue's status lags a little behind its Workloads, so the counts are allowed to differ somewhat.
        """
        assert self.queue
        if not self.all_seen:
            return True
        most_pending = 2 * len(self.pending) + len(self.with_quota) + 2
        if (self.queue.kueue_pending or 0) > most_pending:
            return True
        most_admitted = len(self.with_quota) + len(self.with_quota) // 3
        surplus = (self.queue.kueue_admitted or 0) - most_admitted
        if surplus <= 0:
            return False
        just_finished = sum((info.workload.since("Finished") or 0) >= now - _STATUS_LAG_SECONDS for info in self.infos)
        return surplus > just_finished


def _contenders(group: EquivalenceClass, finding: Finding) -> Iterable[WorkloadInfo]:
    """Return those of a BestEffortFIFO queue's class that Kueue has not set aside as inadmissible."""
    reason = finding.reason
    if reason is Reason.PENDING_EVALUATION:
        return [info for info in group.infos if not (info.kueue_message and info.kueue_message.about_shape)]
    if reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
        return group.infos
    if finding.cause is Cause.QUOTA_RESERVED_FOR_HEAD:
        return group.infos[:1]
    return ()
