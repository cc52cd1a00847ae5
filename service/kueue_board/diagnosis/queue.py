"""One ClusterQueue's Workloads: their order, and everything that stands in the way of each."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from heapq import merge
from itertools import chain
from typing import NamedTuple

from ..model.fields import share
from ..model.queues import ClusterQueue, FlavorResource
from ..model.requests import Demand
from ..model.workload import Workload
from ..scheduler.flavors import FlavorOptions
from ..scheduler.quota import QuotaStatus
from .admission import QueueDiagnosis, from_message_only
from .fit import FitRow, rows_from_complaints
from .inferred_config import InferredConfig, growth_of, least_of
from .messages import KueueMessage
from .namespace import SLICE
from .reasons import FROM_MESSAGE, RANK, Finding, Reason
from .setup import Setup
from .tally import Tally, tally_alike
from .workload_info import WorkloadInfo

_LAST = 2**62
_NOTHING_IN_THE_WAY = Finding(Reason.PENDING_EVALUATION)


class QueueInputs(NamedTuple):
    """All that a queue's state is made from. While these are equal, the state is kept."""

    name: str | None
    """None gathers the Workloads whose ClusterQueue is not known."""
    queue: ClusterQueue | None
    figures: Mapping[FlavorResource, QuotaStatus]
    cyclic: bool
    setup: Setup
    members: tuple[list[WorkloadInfo], ...]
    """By namespace."""
    whole: bool
    """All of its Workloads can be seen."""
    awaited: Finding | None
    """Set while Kueue admits nothing anywhere until some Pods are ready."""
    preemptors: frozenset[str] | None
    """The UIDs of the Workloads whose victims have not stopped yet, where every victim can be seen."""


def table_order(info: WorkloadInfo) -> tuple[int, int, int]:
    position = info.item.position if info.item else None
    return _LAST if position is None else position, -(info.workload.priority or 0), info.workload.created or 0


def _own_order(info: WorkloadInfo) -> tuple[int, int]:
    return -(info.workload.priority or 0), info.workload.queued_at


def _rules(inputs: QueueInputs) -> object:
    """Everything that a diagnosis depends on but the amounts that are free."""
    spec = inputs.queue and inputs.queue._replace(reserved=None, used=None, kueue_admitted=None, weighted_share=None)
    bounds = [(pair, each.ceiling, each.available is None) for pair, each in inputs.figures.items()]
    return inputs._replace(queue=spec, figures={}), bounds


class _SharedDiagnosis(NamedTuple):
    """Entries that share a diagnosis. While the rules stay, it turns only on whether their plan fits."""

    infos: list[WorkloadInfo]
    in_front: Finding | None
    options: FlavorOptions | None
    verdicts: dict[bool, tuple[Finding, ...]]


class QueueState:
    def __init__(self, inputs: QueueInputs) -> None:
        self.inputs = inputs
        self.name, self.queue = inputs.name, inputs.queue
        self.diagnosis = (
            QueueDiagnosis(inputs.queue, inputs.figures, inputs.setup, inputs.cyclic) if inputs.queue else None
        )
        self.strict = inputs.queue is not None and inputs.queue.strategy == "StrictFIFO"
        self.infos: list[WorkloadInfo] = []
        """By namespace and name."""
        self.pending: list[WorkloadInfo] = []
        """Neither admitted nor finished, in the order of the `pending-workloads` table."""
        self.holding: list[WorkloadInfo] = []
        self.verdicts: dict[WorkloadInfo, tuple[Finding, ...]] = {}
        self._inferred = InferredConfig((), None)
        self._alike: list[_SharedDiagnosis] | None = None
        self._tallies: list[Tally] | None = None

    @cached_property
    def line(self) -> list[WorkloadInfo]:
        """Those that Kueue may try, in its order: by position, and by priority and age where there is none."""
        in_line = [info for info in self.pending if self._in_line(info)]
        placed = [info for info in in_line if info.position is not None]
        return list(merge(placed, sorted(in_line[len(placed) :], key=_own_order), key=_own_order))

    def _in_line(self, info: WorkloadInfo) -> bool:
        if info.outcome or info.holds:
            return False
        return self.diagnosis is None or self.diagnosis.admits(info.context, info.kueue_message) is not False

    def fill(self, previous: "QueueState | None") -> Iterator[None]:
        """Diagnose every Workload that waits for quota."""
        if previous and previous._alike is not None and _rules(previous.inputs) == _rules(self.inputs):
            self._take_over(previous)
            return
        self.infos = list(chain.from_iterable(self.inputs.members))
        self.pending = sorted((info for info in self.infos if info.workload.waiting), key=table_order)
        yield
        self.holding = [info for info in self.infos if info.outcome and info.workload.holds_quota]
        self._inferred = InferredConfig(self.infos, self.diagnosis.layout if self.diagnosis else None)
        groups: dict[object, tuple[_SharedDiagnosis, tuple[Finding, ...]]] = {}
        for index, info in enumerate(self.pending):
            if index % SLICE == 0:
                yield
            if info.outcome is None:
                workload = info.workload
                demand, kueue_message = self.request(info)
                in_front = self._in_front(info) if self.strict else None
                preempting = (
                    workload.uid
                    if kueue_message and kueue_message.obstacle is Reason.WAITING_FOR_PREEMPTED_WORKLOADS
                    else None
                )
                key = (
                    workload.namespace,
                    workload.local_queue,
                    demand,
                    kueue_message,
                    info.holds,
                    id(in_front),
                    preempting,
                )
                if key not in groups:
                    options = self.diagnosis.options(demand, kueue_message) if self.diagnosis and demand else None
                    group = _SharedDiagnosis([info], in_front, options, {})
                    groups[key] = group, self._verdict(group)
                else:
                    groups[key][0].infos.append(info)
                self.verdicts[info] = groups[key][1]
        # Only in a cohort does free quota change while the queue's own Workloads do not.
        if self.queue and self.queue.cohort:
            self._alike = [group for group, _ in groups.values()]

    def _take_over(self, previous: "QueueState") -> None:
        self.infos, self.pending, self.holding = previous.infos, previous.pending, previous.holding
        self._inferred, self._alike = previous._inferred, previous._alike
        self.verdicts, self._tallies = previous.verdicts, previous._tallies
        for group in self._alike or ():
            if (verdict := self._verdict(group)) is not self.verdicts[group.infos[0]]:
                if self.verdicts is previous.verdicts:
                    self.verdicts, self._tallies = dict(previous.verdicts), None
                self.verdicts.update(dict.fromkeys(group.infos, verdict))

    def _verdict(self, group: _SharedDiagnosis) -> tuple[Finding, ...]:
        fits = self.diagnosis is not None and group.options is not None and self.diagnosis.fits(group.options)
        if fits not in group.verdicts:
            info = group.infos[0]
            group.verdicts[fits] = self._findings(info, *self.request(info), group.in_front)
        return group.verdicts[fits]

    @property
    def tallies(self) -> list[Tally]:
        """Its entries, added up by the traits that they are commonly grouped by."""
        if self._tallies is None:
            self._tallies = tally_alike(zip(self.infos, map(self.reason, self.infos), strict=True))
        return self._tallies

    def reason(self, info: WorkloadInfo) -> Reason:
        return (info.outcome or self.verdicts[info][0]).reason

    def request(self, info: WorkloadInfo) -> tuple[Demand | None, KueueMessage | None]:
        """The least that an entry needs in order to start, and the word of Kueue's that holds for it."""
        demand, kueue_message = self._inferred.apply(info)
        if demand is None:
            return None, kueue_message
        if info.workload.replaces:
            running = self._running_slices.get((info.context.name, info.workload.replaces))
            demand = growth_of(demand, running) if running else demand
        return least_of(demand), kueue_message

    @cached_property
    def _running_slices(self) -> Mapping[tuple[str, str], Demand | None]:
        return {(info.context.name, info.workload.name): info.demand for info in self.holding}

    def fit(self, info: WorkloadInfo) -> list[FitRow]:
        demand, kueue_message = self.request(info)
        if demand is None or info.outcome:
            return []
        if self.diagnosis:
            return self.diagnosis.fit(demand, kueue_message)
        return rows_from_complaints(kueue_message.complaints, demand.totals) if kueue_message else []

    def ahead_of(self, info: WorkloadInfo) -> list[WorkloadInfo]:
        """Those that can be seen in front of an entry, or of a newcomer that is not in the queue."""
        if info in self.verdicts:
            return self.line[: self.line.index(info)] if self._in_line(info) else []
        if info.outcome or not self._in_line(info):
            return []
        return [other for other in self.line if (other.workload.priority or 0) >= (info.workload.priority or 0)]

    def dry_run_findings(self, info: WorkloadInfo) -> tuple[Finding, ...]:
        in_front = None
        if self.strict and self._in_line(info):
            ahead = self.ahead_of(info)
            in_front = Finding(Reason.BLOCKED_BY_HEAD, other=ahead[0].workload) if ahead else self._unseen_in_front
        return self._findings(info, *self.request(info), in_front)

    def _in_front(self, info: WorkloadInfo) -> Finding | None:
        if not self._in_line(info):
            return None
        if info is not self.line[0] or self._head_is_unseen:
            return self._behind_head
        tried = info.kueue_message is not None and info.kueue_message.about_shape
        return None if tried or info.position is not None else self._unseen_in_front

    @cached_property
    def _head_is_unseen(self) -> bool:
        position = self.line[0].position
        if self.inputs.whole or position is None:
            return False
        return position > sum(each.position is not None and each.position < position for each in self.pending)

    @cached_property
    def _behind_head(self) -> Finding:
        return Finding(Reason.BLOCKED_BY_HEAD, other=None if self._head_is_unseen else self.line[0].workload)

    @cached_property
    def _unseen_in_front(self) -> Finding | None:
        counted = (self.queue.kueue_pending or 0) if self.queue else 0
        return Finding(Reason.UNKNOWN, "order") if not self.inputs.whole and counted > len(self.line) else None

    def _findings(
        self, info: WorkloadInfo, demand: Demand | None, kueue_message: KueueMessage | None, in_front: Finding | None
    ) -> tuple[Finding, ...]:
        found = list(info.holds)
        if demand is None:
            found.append(Finding(Reason.UNKNOWN, "workloads"))
        if self.diagnosis:
            found += self.diagnosis.findings(info.context, demand, kueue_message)
        elif self.name and self.inputs.setup.queues_known:
            found.append(Finding(Reason.CLUSTER_QUEUE_MISSING))
        elif not any(each.reason is Reason.LOCAL_QUEUE_MISSING for each in found):
            found += from_message_only(info.context, info.workload.local_queue, kueue_message)
        if demand and demand.violation:
            found.append(Finding(Reason.INVALID_REQUEST, demand.violation.rule))
        if kueue_message:
            found += self._from_scheduler(info, kueue_message, found, behind=in_front is not None)
        if in_front:
            found.append(in_front)
        if not found:
            return (self.inputs.awaited or _NOTHING_IN_THE_WAY,)
        if len(found) == 1 and found[0].other is None:
            return share((found[0],))
        return tuple(sorted(found, key=lambda finding: RANK[finding.reason]))

    def _from_scheduler(
        self, info: WorkloadInfo, kueue_message: KueueMessage, found: list[Finding], behind: bool
    ) -> Iterable[Finding]:
        """What only Kueue's message can tell, as far as the live objects do not contradict it."""
        match kueue_message.obstacle:
            case Reason.INVALID_REQUEST if not kueue_message.outdated and not any(
                f.reason is kueue_message.obstacle for f in found
            ):
                # With the LimitRanges in sight and none of them broken, the one that it broke has changed.
                if info.context.limits is None:
                    return [Finding(Reason.INVALID_REQUEST, FROM_MESSAGE, quote=kueue_message.message)]
            case Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
                preemptors = self.inputs.preemptors
                if (bool(found) and not behind) if preemptors is None else info.workload.uid in preemptors:
                    return [Finding(Reason.WAITING_FOR_PREEMPTED_WORKLOADS, quote=kueue_message.message)]
            case Reason.WAITING_FOR_PODS_READY if self.inputs.awaited:
                return [self.inputs.awaited]
        return [] if kueue_message.understood else [Finding(Reason.UNKNOWN, FROM_MESSAGE, quote=kueue_message.message)]


def awaited_pods(notable: Iterable[WorkloadInfo], all_seen: bool) -> Finding | None:
    """With `blockAdmission` the whole scheduler waits for starting Pods, though only one Workload says so."""
    said = None
    starting: list[Workload] = []
    for info in notable:
        if info.kueue_message and not info.holds:
            said = info.kueue_message.message
        elif info.workload.status == "admitted" and not info.workload.holding("PodsReady"):
            starting.append(info.workload)
    if said is None or (all_seen and not starting):
        return None
    first = min(starting, key=lambda each: (each.since("Admitted") or 0, each.namespace, each.name), default=None)
    return Finding(Reason.WAITING_FOR_PODS_READY, quote=said, other=first)
