"""One ClusterQueue as it stands: its members, with what the scheduler says of them at the present usage."""

from collections import Counter
from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

from ..model.queues import ClusterQueue, FlavorResource
from ..model.steps import Steps, batches
from ..scheduler.cycle import Head, kept_for, reservation
from ..scheduler.evaluate import Mode, evaluate
from ..scheduler.ordering import Request
from ..scheduler.snapshot import CohortSnapshot
from .findings import FROM_MESSAGE, RESERVED, Finding
from .fit import QueueQuota
from .inferred_config import Counted
from .members import Alike, QueueMembers
from .reasons import Reason
from .reconcile import free_by_resource, reconcile, still_short
from .tally import Tally, tally_alike
from .workload_info import WorkloadInfo

_NOTHING_IN_THE_WAY = Finding(Reason.PENDING_EVALUATION)
_STATUS_LAG = 30


class NextCycle(NamedTuple):
    """A cohort tree as Kueue's next cycle finds it."""

    snapshot: CohortSnapshot
    reserving: list[Head]
    """The StrictFIFO heads that wait, and for which Kueue keeps quota."""


def next_cycle(snapshot: CohortSnapshot, members: Iterable[QueueMembers]) -> NextCycle:
    requests = (each.strict_head for each in members) if len(snapshot.tree.nodes) > 1 else ()
    heads = (Head(request, evaluate(snapshot, request)) for request in requests if request)
    return NextCycle(snapshot, [h for h in heads if h.decision.mode is Mode.NO_CANDIDATES and reservation(snapshot, h)])


class FlavorDemand(NamedTuple):
    pending: Counter[FlavorResource]
    waiting_for_room: Counter[FlavorResource]
    """The part that waits only for quota, room or its turn."""


class QueueState:
    def __init__(self, members: QueueMembers, queue: ClusterQueue | None, quota: QueueQuota, beyond: object) -> None:
        self.members, self.queue, self.quota = members, queue, quota
        self.beyond = beyond
        """What else the scheduler's answers depend on: the room in its topologies, and its neighbours' heads."""
        self.name, self.whole, self.strict = members.inputs.name, members.inputs.whole, members.strict
        self.infos, self.pending, self.holding = members.infos, members.pending, members.holding
        self.verdicts: dict[WorkloadInfo, tuple[Finding, ...]] = {}
        self._by_scheduler: list[tuple[Finding, ...]] = []
        self.tallies: list[Tally] = []
        """Its Workloads, added up by the traits that they are commonly grouped by."""
        self.contenders: list[WorkloadInfo] = [members.head] if self.strict and members.head else []
        """Those that Kueue tries without waiting for a change: a StrictFIFO head, preemptors, and untried ones."""
        self.flavor_demand: FlavorDemand | None = None
        """Worked out when first asked for, and kept for as long as the verdicts are."""

    def fill(self, cycle: NextCycle | None, previous: "QueueState | None") -> Steps[None]:
        """Each class is evaluated once, without a victim search. Where none comes out differently, nothing is new."""
        classes = self.members.classes
        yield from self._evaluate(cycle, previous)
        if previous and previous.members is self.members and previous._by_scheduler == self._by_scheduler:
            self.verdicts, self.tallies, self.contenders = previous.verdicts, previous.tallies, previous.contenders
            self.flavor_demand = previous.flavor_demand
            return
        shared: dict[object, tuple[Finding, ...]] = {}
        for batch in batches(zip(classes, self._by_scheduler, strict=True), 2048):
            for alike, found in batch:
                if (verdict := shared.get((alike.findings, found))) is None:
                    verdict = shared[alike.findings, found] = self._verdict(alike.findings, found)
                self.verdicts.update(zip(alike.infos, repeat(verdict)))
                self.contenders += () if self.strict else self._contending(alike, verdict[0])
            yield
        self.tallies = yield from tally_alike(zip(self.infos, map(self.finding, self.infos), strict=True))

    def _evaluate(self, cycle: NextCycle | None, previous: "QueueState | None") -> Steps[None]:
        before: dict[Counted, tuple[Finding, ...]] = {}
        if previous and previous.members.setting is self.members.setting:
            pairs = zip(previous.members.classes, previous._by_scheduler, strict=True)
            before = {alike.counted: found for alike, found in pairs if alike.schedulable}
        same = previous and (previous.quota, previous.beyond) == (self.quota, self.beyond)
        same, free = same and cycle and not cycle.reserving, free_by_resource(self.quota)
        for alike in self.members.classes:
            found = before.get(alike.counted)
            if found is None or not (same or still_short(found, alike.counted.demand, free)):
                found = _by_scheduler(self.members, alike, cycle)
            self._by_scheduler.append(found)
            yield

    def _verdict(self, fixed: tuple[Finding, ...], by_scheduler: tuple[Finding, ...]) -> tuple[Finding, ...]:
        found = by_scheduler + fixed
        # Kueue's message alone does not show that it still waits for victims, once it fits.
        if not found or (
            len(found) == 1
            and found[0].reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS
            and found[0].cause == FROM_MESSAGE
        ):
            found = (self.members.inputs.awaited or _NOTHING_IN_THE_WAY,)
        return tuple(sorted(found, key=lambda finding: finding.rank))

    def unsubmitted_findings(self, info: WorkloadInfo, cycle: NextCycle | None) -> tuple[Finding, ...]:
        alike = self.members.diagnose_unsubmitted(info)
        return self._verdict(alike.findings, _by_scheduler(self.members, alike, cycle))

    def finding(self, info: WorkloadInfo) -> Finding:
        return info.outcome or self.verdicts[info][0]

    def _contending(self, alike: Alike, finding: Finding) -> Iterable[WorkloadInfo]:
        if finding.reason is Reason.PENDING_EVALUATION:
            return (info for info in alike.infos if not (info.kueue_message and info.kueue_message.about_shape))
        if finding.reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
            return alike.infos
        return alike.infos[:1] if finding.cause == RESERVED else ()

    def misses_workloads(self, now: int) -> bool:
        """Saved files may hold only some namespaces. A queue's status lags a little, so it may differ a bit."""
        assert self.queue
        unseen = (self.queue.kueue_admitted or 0) - len(self.holding) - len(self.holding) // 3
        if unseen > 0:
            unseen -= sum((info.workload.since("Finished") or 0) >= now - _STATUS_LAG for info in self.infos)
        return (
            not self.whole
            or unseen > 0
            or (self.queue.kueue_pending or 0) > 2 * len(self.pending) + len(self.holding) + 2
        )


def _by_scheduler(members: QueueMembers, alike: Alike, cycle: NextCycle | None) -> tuple[Finding, ...]:
    info = alike.infos[0]
    if not (cycle and alike.schedulable and (evidence := members.evidence(info))):
        return ()
    request = Request(evidence.queue.name, evidence.options, members.order(info), info)
    decision = evaluate(cycle.snapshot, request, preempt=False)
    found = reconcile(decision, evidence, cycle.snapshot.available(request.queue))
    if found or alike.findings or not cycle.reserving:
        return found
    if head := kept_for(cycle.snapshot, cycle.reserving, Head(request, decision)):
        return (
            Finding(Reason.WAITING_FOR_QUOTA, RESERVED, (head.request.queue,), other=head.request.subject.workload),
        )
    return ()
