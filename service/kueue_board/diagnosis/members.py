"""One ClusterQueue's Workloads: their order, and what stands in the way of each however much quota is free."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from heapq import merge
from itertools import chain, filterfalse, takewhile
from operator import is_not
from typing import NamedTuple

from ..model.queues import ClusterQueue, FlavorResource
from ..model.requests import Demand
from ..model.steps import Steps, batches, collect, sorted_in_steps
from ..model.workload import Workload
from ..scheduler.domains import Placement
from ..scheduler.flavors import FlavorOptions, flavor_options, layout_of
from ..scheduler.ordering import MANY_CLASSES, QueueOrder, Request
from ..scheduler.snapshot import Admitted, CandidateOrder
from .findings import FROM_MESSAGE, Finding
from .inferred_config import Counted, InferredConfig, growth_of
from .messages import KueueMessage
from .nodes import FlavorNodes, placements_of
from .reasons import Reason
from .reconcile import Evidence, Limits, from_message_only, settled
from .setup import Setup, admits_namespace, queue_faults
from .usage_order import UsageOrder
from .workload_info import WorkloadInfo

_LAST = 2**62
_BLOCK = 512
_UNKNOWN_ORDER = Finding(Reason.UNKNOWN, "usage_order")
_ABOUT_OTHERS = (Reason.WAITING_FOR_PREEMPTED_WORKLOADS, Reason.WAITING_FOR_PODS_READY)


class MemberInputs(NamedTuple):
    """All that a queue's members are made from. While these are equal, they are kept."""

    name: str | None
    """None gathers the Workloads whose ClusterQueue is not known."""
    queue: ClusterQueue | None
    """Without its usage."""
    limits: Mapping[FlavorResource, Limits]
    cyclic: bool
    setup: Setup
    nodes: Mapping[str, FlavorNodes]
    """Of its flavors that have a Topology."""
    usage_order: UsageOrder | None
    by_namespace: tuple[list[WorkloadInfo], ...]
    whole: bool
    """All of its Workloads can be seen."""
    awaited: Finding | None
    """Set while Kueue admits nothing anywhere until some Pods are ready."""
    preemptors: frozenset[str] | None
    """The UIDs of the Workloads whose victims have not stopped yet, where every victim can be seen."""


class Alike(NamedTuple):
    """Waiting Workloads that share a diagnosis."""

    infos: list[WorkloadInfo]
    findings: tuple[Finding, ...]
    counted: Counted
    options: FlavorOptions | None
    """Holding them keeps them interned. In a queue of very many classes, most make theirs again when asked."""
    schedulable: bool
    """The rest of the diagnosis is the scheduler's."""
    behind: bool
    """The last finding is about what is in front of them."""


def table_order(info: WorkloadInfo) -> tuple[int, int, int]:
    position = info.item.position if info.item else None
    return _LAST if position is None else position, -(info.workload.priority or 0), info.workload.created or 0


class QueueMembers:
    def __init__(self, inputs: MemberInputs) -> None:
        self.inputs = inputs
        queue, setup = inputs.queue, inputs.setup
        self.layout = (
            layout_of(queue, setup.flavors or {}, setup.topologies or {}, setup.checks or {}) if queue else None
        )
        self.faults = queue_faults(queue, setup, inputs.cyclic) if queue else ()
        self.strict = queue is not None and queue.strategy == "StrictFIFO"
        self.infos: list[WorkloadInfo] = []
        """By namespace and name."""
        self.pending: list[WorkloadInfo] = []
        """Neither admitted nor finished, in the order of the `pending-workloads` table."""
        self.holding: list[WorkloadInfo] = []
        self.classes: list[Alike] = []
        self.admitted: list[Admitted] = []
        """Those that hold quota, for the scheduler."""
        self.placements: dict[WorkloadInfo, Sequence[Placement]] = {}
        self.setting = object()
        """The same object for as long as an equal request gets the same diagnosis."""
        self._line: list[WorkloadInfo] = []
        self._blocks: list[tuple[QueueOrder, QueueOrder]] = []
        """The least and the greatest order in each block of the line but the last."""
        self._inferred = InferredConfig(queue, setup.config)
        self._boosts = setup.config is None or dict(setup.config.feature_gates).get("PriorityBoost", False)

    def fill(self, previous: "QueueMembers | None") -> Steps[None]:
        """What `previous` has worked out for a request is kept, unless the queue or the set-up has changed."""
        self.infos = list(chain.from_iterable(self.inputs.by_namespace))
        for batch in batches(self.infos, 4096):
            self.pending += [info for info in batch if info.workload.waiting]
            self.holding += [info for info in batch if info.outcome and info.workload.holds_quota]
            yield
        self.pending = yield from sorted_in_steps(self.pending, table_order)
        yield from self._inferred.learn(self.infos)
        if previous and (previous._set_up(), previous._inferred.refused) != (self._set_up(), self._inferred.refused):
            previous = None
        self.setting = previous.setting if previous else self.setting
        yield from self._fill_line()
        yield from self._fill_classes(previous.classes if previous else ())
        yield from self._fill_admitted(previous.admitted if previous and not self.inputs.usage_order else ())

    def _set_up(self) -> MemberInputs:
        queue = self.inputs.queue and self.inputs.queue._replace(kueue_pending=None)
        return self.inputs._replace(queue=queue, by_namespace=(), usage_order=None, awaited=None, preemptors=None)

    def _fill_line(self) -> Steps[None]:
        in_line: list[WorkloadInfo] = []
        for batch in batches(self.pending, 2048):
            in_line += filter(self.in_line, batch)
            yield
        placed = bisect_left(in_line, True, key=lambda info: info.position is None)
        unplaced = yield from sorted_in_steps(in_line[placed:], self.order)
        self._line = yield from collect(merge(in_line[:placed], unplaced, key=self.order))
        for end in range(_BLOCK, len(self._line), _BLOCK):
            orders = list(map(self.order, self._line[end - _BLOCK : end]))
            self._blocks.append((min(orders), max(orders)))
            yield

    def _fill_classes(self, before: Iterable[Alike]) -> Steps[None]:
        known = {each.counted.demand: each for each in before}
        classes: dict[object, Alike] = {}
        for batch in batches(self.pending):
            for info in batch:
                if info.outcome:
                    continue
                workload, (demand, message) = info.workload, self.counted(info)
                in_front = self._in_front(info) if self.strict else None
                preempting = (
                    workload.uid if message and message.obstacle is Reason.WAITING_FOR_PREEMPTED_WORKLOADS else None
                )
                key = workload.namespace, workload.local_queue, demand, message, info.holds, id(in_front), preempting
                old = known.get(demand)
                if alike := classes.get(key):
                    if alike is old:
                        alike = classes[key] = alike._replace(infos=[*alike.infos])
                    alike.infos.append(info)
                    continue
                if not (old and _still_holds(old, info, message)):
                    alike = self.diagnose(info, in_front)
                    yield
                elif old.infos == [info] and not (in_front or old.behind):
                    alike = old
                else:
                    own = old.findings[:-1] if old.behind else old.findings
                    findings = (*own, in_front) if in_front else own
                    alike = Alike([info], findings, old.counted, old.options, old.schedulable, bool(in_front))
                classes[key] = alike._replace(options=None) if alike.options and len(classes) > MANY_CLASSES else alike
            yield
        self.classes = list(classes.values())

    def _fill_admitted(self, before: Iterable[Admitted]) -> Steps[None]:
        known = {each.request.subject: each for each in before if not each.request.order.usage}
        for info in self.holding:
            workload, held = info.workload, known.get(info)
            if workload.admission and workload.admission.placements:
                flavors = self.inputs.setup.flavors or {}
                self.placements[info] = held.placements if held else list(placements_of(info, flavors))
            if held is None and (request := self.request(info)):
                reserved_at = workload.since("QuotaReserved") or 0
                order = CandidateOrder(
                    not workload.holding("Evicted"), request.priority, -reserved_at, workload.uid or ""
                )
                held = Admitted(request, info.usage, order, self.placements.get(info, ()))
            if held:
                self.admitted.append(held)
            yield

    def counted(self, info: WorkloadInfo) -> Counted:
        if info.outcome:
            return Counted(info.demand, None)
        demand, message = self._inferred.apply(info)
        running = self._running.get((info.context.name, info.workload.replaces)) if info.workload.replaces else None
        return Counted(growth_of(demand, running) if demand and running else demand, message)

    @cached_property
    def pending_without_duplicates(self) -> list[WorkloadInfo]:
        kept = [info for info in self.pending if not info.workload.duplicate]
        return kept if len(kept) < len(self.pending) else self.pending

    @cached_property
    def _running(self) -> Mapping[tuple[str, str], Demand | None]:
        return {(info.context.name, info.workload.name): info.demand for info in self.holding}

    def evidence(self, info: WorkloadInfo) -> Evidence | None:
        queue, (demand, message) = self.inputs.queue, self.counted(info)
        if not (queue and self.layout and demand):
            return None
        options = flavor_options(demand, self.layout, message.rejections if message else ())
        setup, limits, nodes = self.inputs.setup, self.inputs.limits, self.inputs.nodes
        return Evidence(queue, setup, demand, message, options, limits, nodes, self._inferred.refused)

    def order(self, info: WorkloadInfo) -> QueueOrder:
        workload, by_usage = info.workload, self.inputs.usage_order
        return QueueOrder(
            by_usage.ranks.get((workload.namespace, workload.local_queue), 0) if by_usage else 0,
            -(workload.priority or 0) - workload.priority_boost * self._boosts,
            workload.queued_at if info.submitted else math.inf,
        )

    def request(self, info: WorkloadInfo) -> Request | None:
        """The Workload for the scheduler."""
        queue, (demand, message) = self.inputs.queue, self.counted(info)
        if not (queue and self.layout and demand):
            return None
        options = flavor_options(demand, self.layout, message.rejections if message else ())
        return Request(queue.name, options, self.order(info), info)

    @cached_property
    def strict_head(self) -> Request | None:
        """A StrictFIFO head that only the scheduler holds back. Kueue tries it in every cycle."""
        head = self.head if self.strict else None
        free = head and any(each.infos[0] is head and each.schedulable and not each.findings for each in self.classes)
        request = self.request(head) if head and free else None
        return request and replace(request, searches=False)

    def line(self) -> Iterator[WorkloadInfo]:
        """Those that Kueue may try, in its order: by position, and by its rules where there is none."""
        return iter(self._line)

    @property
    def head(self) -> WorkloadInfo | None:
        return self._line[0] if self._line else None

    @cached_property
    def least(self) -> Mapping[str, int]:
        """By resource, what even the smallest of its waiting Workloads needs."""
        least: dict[str, int] | None = None
        # In one pass, since it cannot pause and a queue may have 50,000 classes.
        for demand in filter(None, (each.counted.demand for each in self.classes)):
            for pod_set in demand.pod_sets:
                if pod_set.spec.min_pods:
                    return {}
            least = dict(demand.totals) if least is None else least
            for name, amount in least.items():
                if (own := demand.totals.get(name, 0)) < amount:
                    least[name] = own
        return least or {}

    def in_line(self, info: WorkloadInfo) -> bool:
        return not (info.outcome or info.holds) and self._admits(info, info.kueue_message) is not False

    def _admits(self, info: WorkloadInfo, message: KueueMessage | None) -> bool | None:
        allowed = admits_namespace(self.inputs.queue, info.context) if self.inputs.queue else True
        if allowed is None and message:
            # The scheduler looks at the namespace before it looks at flavors.
            return False if message.obstacle is Reason.NAMESPACE_NOT_ALLOWED else message.about_shape or None
        return allowed

    def ahead_of(self, info: WorkloadInfo) -> Iterator[WorkloadInfo]:
        """Those that can be seen in front of a Workload, also of one that has not been submitted."""
        if not self.in_line(info):
            return iter(())
        if info.submitted:
            return takewhile(partial(is_not, info), self._line)
        return filterfalse(info.takes_the_place_of, self._not_after(self.order(info)))

    def _not_after(self, order: QueueOrder) -> Iterator[WorkloadInfo]:
        """Positions need not agree with the order, so the line cannot be bisected."""
        for index, start in enumerate(range(0, len(self._line), _BLOCK)):
            least, most = self._blocks[index] if index < len(self._blocks) else (order, None)
            if most and most <= order:
                yield from self._line[start : start + _BLOCK]
            elif least <= order:
                yield from (each for each in self._line[start : start + _BLOCK] if self.order(each) <= order)

    def diagnose_unsubmitted(self, info: WorkloadInfo) -> Alike:
        in_front = None
        if self.strict and self.in_line(info):
            head = next(self.ahead_of(info), None)
            in_front = Finding(Reason.BLOCKED_BY_HEAD, other=head.workload) if head else self._unseen_in_front
            if not any(self._order_is_known(info, each) for each in self.ahead_of(info)):
                in_front = self._unknown_order(info) or in_front
        return self.diagnose(info, in_front)

    def _order_is_known(self, info: WorkloadInfo, other: WorkloadInfo) -> bool:
        """Between two LocalQueues, it may depend on usage that cannot be read."""
        certain = self.inputs.usage_order is None or self.inputs.usage_order.certain
        return certain or (other.context.name, other.workload.local_queue) == (
            info.context.name,
            info.workload.local_queue,
        )

    def _unknown_order(self, info: WorkloadInfo) -> Finding | None:
        head = self.head
        return _UNKNOWN_ORDER if head and info.position is None and not self._order_is_known(info, head) else None

    def _in_front(self, info: WorkloadInfo) -> Finding | None:
        if not self.in_line(info):
            return None
        if info is not self.head or self._behind_head.other is None:
            return self._unknown_order(info) or self._behind_head
        tried = info.kueue_message is not None and info.kueue_message.about_shape
        return None if tried or info.position is not None else self._unseen_in_front

    @cached_property
    def _behind_head(self) -> Finding:
        """It names no Workload where the head is one that cannot be seen."""
        assert self.head
        position = 0 if self.inputs.whole else self.head.position or 0
        unseen = position > sum(each.position is not None and each.position < position for each in self.pending)
        return Finding(Reason.BLOCKED_BY_HEAD, other=None if unseen else self.head.workload)

    @cached_property
    def _unseen_in_front(self) -> Finding | None:
        counted = (self.inputs.queue.kueue_pending or 0) if self.inputs.queue else 0
        return Finding(Reason.UNKNOWN, "order") if not self.inputs.whole and counted > len(self._line) else None

    def diagnose(self, info: WorkloadInfo, in_front: Finding | None) -> Alike:
        queue, (demand, message), evidence = self.inputs.queue, self.counted(info), self.evidence(info)
        found = [*info.holds, *([] if demand else [Finding(Reason.UNKNOWN, "workloads")]), *self.faults]
        if queue and (allowed := self._admits(info, message)) is None:
            found.append(Finding(Reason.UNKNOWN, "namespaces"))
        elif queue and not allowed:
            cause = "no_selector" if queue.namespace_selector is None else "selector"
            found.append(Finding(Reason.NAMESPACE_NOT_ALLOWED, cause, tuple(map(str, queue.namespace_selector or ()))))
        elif not queue and self.inputs.name and self.inputs.setup.queues_known:
            found.append(Finding(Reason.CLUSTER_QUEUE_MISSING))
        elif not queue and not any(each.reason is Reason.LOCAL_QUEUE_MISSING for each in found):
            found += from_message_only(info.context, info.workload.local_queue, message)
        quota = settled(evidence) if evidence else ()
        if demand and demand.violation:
            found.append(Finding(Reason.INVALID_REQUEST, demand.violation.rule))
        if message:
            found += self._from_scheduler(info, message, found, behind=in_front is not None)
        findings, options = (*found, *quota, *([in_front] if in_front else ())), evidence.options if evidence else None
        return Alike([info], findings, Counted(demand, message), options, bool(evidence and not quota), bool(in_front))

    def _from_scheduler(
        self, info: WorkloadInfo, message: KueueMessage, found: list[Finding], behind: bool
    ) -> Iterable[Finding]:
        """What only Kueue's message can tell, as far as the live objects do not contradict it."""
        match message.obstacle:
            case Reason.INVALID_REQUEST if not message.outdated and all(f.reason != message.obstacle for f in found):
                # With the LimitRanges in sight and none of them broken, the one that it broke has changed.
                if info.context.limits is None:
                    return [Finding(Reason.INVALID_REQUEST, FROM_MESSAGE, quote=message.text)]
            case Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
                preemptors = self.inputs.preemptors
                if not behind if preemptors is None else info.workload.uid in preemptors:
                    cause = FROM_MESSAGE if preemptors is None else ""
                    return [Finding(Reason.WAITING_FOR_PREEMPTED_WORKLOADS, cause, quote=message.text)]
            case Reason.WAITING_FOR_PODS_READY if self.inputs.awaited:
                return [self.inputs.awaited]
        return [] if message.understood else [Finding(Reason.UNKNOWN, FROM_MESSAGE, quote=message.text)]


def _still_holds(old: Alike, info: WorkloadInfo, message: KueueMessage | None) -> bool:
    """Whether the diagnosis of an equal request, in the same setting, is that of this Workload too."""
    first = old.infos[0]
    same = first.context is info.context and first.workload.local_queue == info.workload.local_queue
    about_others = message is not None and message.obstacle in _ABOUT_OTHERS
    return same and first.holds == info.holds and old.counted.message is message and not about_others


def awaited_pods(notable: Iterable[WorkloadInfo], all_seen: bool) -> Finding | None:
    """With `blockAdmission` the whole scheduler waits for starting Pods, though only one Workload says so."""
    said = None
    starting: list[Workload] = []
    for info in notable:
        if info.kueue_message and not info.holds:
            said = info.kueue_message.text
        elif info.workload.status == "admitted" and not info.workload.holding("PodsReady"):
            starting.append(info.workload)
    if said is None or (all_seen and not starting):
        return None
    first = min(starting, key=lambda each: (each.since("Admitted") or 0, each.namespace, each.name), default=None)
    return Finding(Reason.WAITING_FOR_PODS_READY, quote=said, other=first)
