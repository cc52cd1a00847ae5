"""One ClusterQueue's Workloads, with what stands in the way of each however much quota is free.

Usage changes far more often than anything else, and nothing here depends on it, so all of this outlives such a change.
Pending Workloads that must get the same diagnosis form an equivalence class, which is diagnosed once.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ...model.queues import ClusterQueue, FlavorResource
from ...model.requests import Demand
from ...model.steps import Steps, batches, collect, sorted_in_steps
from ...scheduler.domains import Placement
from ...scheduler.flavors import FlavorOptions, Layout, flavor_options, layout_of
from ...scheduler.ordering import MANY_CLASSES, Request
from ...scheduler.snapshot import Admitted, CandidateOrder
from ..reasons.cluster_queue import StrictFifo, admits_namespace, queue_faults
from ..reasons.codes import Finding, Reason
from ..reasons.evidence import FlavorNodes, PendingEvidence, QueueEvidence, QuotaEvidence, QuotaLimit, Setup
from ..reasons.message import KueueMessage
from ..reasons.pending import fixed_findings
from ..reasons.quota import fits_every_flavor, least_by_resource, regardless_of_usage
from .ordering import Line, UsageOrder, table_order
from .requests import EffectiveRequest, InferredConfig, growth_of
from .workload import WorkloadInfo

_ABOUT_OTHER_WORKLOADS = (Reason.WAITING_FOR_PREEMPTED_WORKLOADS, Reason.WAITING_FOR_PODS_READY)


class MemberInputs(NamedTuple):
    """All that a queue's members are made from. While these are equal, they are kept."""

    name: str | None
    """None gathers the Workloads whose ClusterQueue is not known."""
    queue: ClusterQueue | None
    """Without its usage."""
    limits: Mapping[FlavorResource, QuotaLimit]
    cyclic: bool
    """The parents of its Cohort form a cycle."""
    setup: Setup
    nodes: Mapping[str, FlavorNodes]
    """Of its flavors that have a Topology."""
    usage_order: UsageOrder | None
    by_namespace: tuple[list[WorkloadInfo], ...]
    all_seen: bool
    """All of its Workloads can be seen."""
    pods_ready_wait: Finding | None
    """Set while Kueue admits nothing anywhere until some Pods are ready."""
    preemptors: frozenset[str] | None
    """The UIDs of its Workloads whose victims have not stopped yet, where every victim can be seen."""

    def without_workloads(self) -> "MemberInputs":
        """Return the part that stays the same while Workloads come and go."""
        queue = self.queue._replace(kueue_pending=None) if self.queue else None
        return self._replace(queue=queue, by_namespace=(), usage_order=None, pods_ready_wait=None, preemptors=None)


class EquivalenceClass(NamedTuple):
    """Pending Workloads that share a diagnosis."""

    infos: list[WorkloadInfo]
    request: EffectiveRequest
    own_findings: tuple[Finding, ...]
    """What stands in their way wherever they are in the line, and however much quota is free."""
    in_front: Finding | None
    """What is before them in a StrictFIFO queue."""
    schedulable: bool
    """Their request could fit, so the scheduler has the rest of the diagnosis."""
    options: FlavorOptions | None
    """The flavors that they may use, which are cached only while something refers to them.

    To save memory in a queue of very many classes, most have None and work theirs out again when asked.
    """

    @property
    def findings(self) -> tuple[Finding, ...]:
        if self.in_front is None:
            return self.own_findings
        return (*self.own_findings, self.in_front)


class QueueMembers:
    """A ClusterQueue's Workloads. It is complete once `fill` has run, and is not changed after that."""

    def __init__(self, inputs: MemberInputs) -> None:
        queue = inputs.queue
        setup = inputs.setup
        self.inputs = inputs
        self.layout = None
        self.faults: tuple[Finding, ...] = ()
        """Why the queue admits nothing."""
        if queue:
            self.layout = layout_of(queue, setup.flavors or {}, setup.topologies or {}, setup.checks or {}, setup.rules)
            self.faults = queue_faults(queue, setup, inputs.cyclic)
        self.queue_evidence = QueueEvidence(
            inputs.name, queue, setup, self.faults, inputs.pods_ready_wait, inputs.preemptors
        )
        self.strict = queue is not None and queue.strategy == "StrictFIFO"
        self.infos: list[WorkloadInfo] = []
        """All of them, by namespace and name."""
        self.pending: list[WorkloadInfo] = []
        """Neither admitted nor finished, in the order of the `pending-workloads` table."""
        self.with_quota: list[WorkloadInfo] = []
        self.line = Line(inputs.usage_order, setup.config, setup.rules)
        self.classes: list[EquivalenceClass] = []
        self.admitted: list[Admitted] = []
        """Those with quota, as the scheduler sees them."""
        self.placements: dict[WorkloadInfo, Sequence[Placement]] = {}
        self.generation = object()
        """Members of one generation give an equal request the same diagnosis."""
        self._inferred = InferredConfig(queue, setup.config)

    def fill(self, previous: "QueueMembers | None") -> Steps[None]:
        """Sort and diagnose the Workloads, keeping what `previous` worked out unless the set-up has changed."""
        yield from self._sort_by_status()
        yield from self._inferred.learn(self.infos)
        in_line = yield from collect(filter(self.in_line, self.pending))
        yield from self.line.fill(in_line)

        old_classes: Iterable[EquivalenceClass] = ()
        old_admitted: Iterable[Admitted] = ()
        if previous and self._has_the_setup_of(previous):
            self.generation = previous.generation
            old_classes = previous.classes
            old_admitted = previous.admitted
        yield from self._fill_classes(old_classes)
        yield from self._fill_admitted(old_admitted)

    def fill_under_other_limits(self, other: "QueueMembers") -> Steps[None]:
        """Take over the order and classes of members that differ only in quota and policies, and diagnose each anew."""
        self.infos = other.infos
        self.pending = other.pending
        self.with_quota = other.with_quota
        self.line = other.line
        self.admitted = other.admitted
        self.placements = other.placements
        self._inferred = other._inferred
        least = self._least_potential()
        for batch in batches(other.classes):
            for old in batch:
                info = old.infos[0]
                request = self.effective_request(info)
                if least and old.schedulable and request.demand and fits_every_flavor(request.demand, least):
                    findings = self._fixed_findings(info, request, old.in_front)
                    new = EquivalenceClass(old.infos, request, findings, old.in_front, schedulable=True, options=None)
                else:
                    new = self.diagnose(info, old.in_front)
                    options = new.options if len(self.classes) <= MANY_CLASSES else None
                    new = new._replace(infos=old.infos, options=options)
                    yield
                self.classes.append(new)
            yield

    def _least_potential(self) -> Mapping[str, int] | None:
        """Return what the queue could have at least in each flavor, if a request within that is sure to fit."""
        if not (self.inputs.queue and self.decided_by_totals):
            return None
        known = {pair: limit.potential_available for pair, limit in self.inputs.limits.items() if limit.usage_known}
        return least_by_resource(self.inputs.queue, known)

    @property
    def decided_by_totals(self) -> bool:
        """Whether the queue is known to have no topology, so that quota alone decides if a request fits its flavors."""
        if self.layout is None or self.inputs.setup.flavors is None:
            return False
        return not any(flavor.topology for flavor in self.layout.flavors.values())

    def _sort_by_status(self) -> Steps[None]:
        self.infos = list(chain.from_iterable(self.inputs.by_namespace))
        pending: list[WorkloadInfo] = []
        for batch in batches(self.infos, 4096):
            pending += [info for info in batch if info.workload.waiting]
            self.with_quota += [info for info in batch if info.after_quota and info.workload.has_quota]
            yield
        self.pending = yield from sorted_in_steps(pending, table_order)

    def _has_the_setup_of(self, other: "QueueMembers") -> bool:
        same_objects = other.inputs.without_workloads() == self.inputs.without_workloads()
        return same_objects and other._inferred.refused == self._inferred.refused

    def _fill_classes(self, old_classes: Iterable[EquivalenceClass]) -> Steps[None]:
        """Group the Workloads that have no quota, and diagnose each class unless an old class's diagnosis applies."""
        old_by_demand = {old.request.demand: old for old in old_classes}
        classes: dict[object, EquivalenceClass] = {}
        for batch in batches(self.pending):
            for info in batch:
                if info.after_quota:
                    continue
                request = self.effective_request(info)
                in_front = self._in_front(info)
                key = _class_key(info, request, in_front)
                if key in classes:
                    classes[key].infos.append(info)
                    continue
                old = old_by_demand.get(request.demand)
                if old and _diagnosis_applies(old, info, request):
                    new = EquivalenceClass(
                        [info], old.request, old.own_findings, in_front, old.schedulable, old.options
                    )
                else:
                    new = self.diagnose(info, in_front)
                    yield
                if new.options and len(classes) > MANY_CLASSES:
                    new = new._replace(options=None)
                classes[key] = new
            yield
        self.classes = list(classes.values())

    def _fill_admitted(self, old_admitted: Iterable[Admitted]) -> Steps[None]:
        # Under admission fair sharing a Workload's order changes with the usage, so it must be made anew.
        reusable = {}
        if not self.inputs.usage_order:
            reusable = {old.request.subject: old for old in old_admitted if not old.request.order.usage}
        flavors = self.inputs.setup.flavors or {}
        for info in self.with_quota:
            old = reusable.get(info)
            if info.workload.admission and info.workload.admission.placements:
                self.placements[info] = (
                    old.placements if old else list(info.placements(flavors, self.inputs.setup.rules))
                )
            admitted = old or self._as_admitted(info)
            if admitted:
                self.admitted.append(admitted)
            yield

    def _as_admitted(self, info: WorkloadInfo) -> Admitted | None:
        request = self.request(info)
        if request is None:
            return None
        workload = info.workload
        not_evicted = not workload.true_condition("Evicted")
        reserved_at = workload.since("QuotaReserved") or 0
        order = CandidateOrder(not_evicted, request.priority, -reserved_at, workload.uid or "")
        return Admitted(request, info.usage, order, self.placements.get(info, ()))

    def effective_request(self, info: WorkloadInfo) -> EffectiveRequest:
        """Return what Kueue counts for a Workload. For a new slice of an elastic Job, that is only its growth."""
        if info.after_quota:
            return EffectiveRequest(info.demand, None)
        request = self._inferred.apply(info)
        if info.workload.replaces and request.demand:
            running = self._demand_with_quota.get((info.context.name, info.workload.replaces))
            if running:
                return request._replace(demand=growth_of(request.demand, running))
        return request

    @cached_property
    def _demand_with_quota(self) -> Mapping[tuple[str, str], Demand | None]:
        return {(info.context.name, info.workload.name): info.demand for info in self.with_quota}

    @cached_property
    def pending_without_duplicates(self) -> list[WorkloadInfo]:
        """The pending Workloads, with one for each Job under concurrent admission."""
        counted = [info for info in self.pending if not info.workload.duplicate]
        return counted if len(counted) < len(self.pending) else self.pending

    def flavor_options(self, request: EffectiveRequest) -> FlavorOptions | None:
        """Return the flavors that each pod set may use, or None where the queue or the request cannot be read."""
        if self.layout is None or request.demand is None:
            return None
        rejections = request.message.rejections if request.message else ()
        layout = self._oldest_layout if _was_refused_for_zero(request) else self.layout
        return flavor_options(request.demand, layout, rejections)

    @cached_property
    def _oldest_layout(self) -> Layout:
        assert self.layout
        return self.layout.oldest()

    def evidence(self, info: WorkloadInfo) -> QuotaEvidence | None:
        """Return what the quota rules need, or None where the queue or the request cannot be read."""
        inputs = self.inputs
        request = self.effective_request(info)
        options = self.flavor_options(request)
        if inputs.queue is None or request.demand is None or options is None:
            return None
        return QuotaEvidence(
            queue=inputs.queue,
            setup=inputs.setup,
            demand=request.demand,
            message=request.message,
            options=options,
            limits=inputs.limits,
            nodes=inputs.nodes,
            refused=self._inferred.refused,
            submitted=info.submitted,
        )

    def request(self, info: WorkloadInfo) -> Request | None:
        """Return the Workload as the scheduler sees it, or None where the queue or the request cannot be read."""
        options = self.flavor_options(self.effective_request(info))
        if self.inputs.queue is None or options is None:
            return None
        return Request(self.inputs.queue.name, options, self.line.order(info), info)

    @cached_property
    def strict_head(self) -> Request | None:
        """The head of a StrictFIFO queue, if only the scheduler holds it back. Kueue tries it in every cycle."""
        head = self.line.head
        if not self.strict or head is None:
            return None
        if not any(group.infos[0] is head and group.schedulable and not group.findings for group in self.classes):
            return None
        request = self.request(head)
        return replace(request, searches=False) if request else None

    @cached_property
    def smallest_request(self) -> Mapping[str, int]:
        """By resource, what even the smallest of the pending Workloads needs."""
        smallest: dict[str, int] | None = None
        # In one pass, since it cannot pause and a queue may have 50,000 classes.
        for group in self.classes:
            demand = group.request.demand
            if demand is None:
                continue
            for pod_set in demand.pod_sets:
                if pod_set.spec.min_pods is not None:
                    return {}  # Partial admission may let it in with less.
            if smallest is None:
                smallest = dict(demand.totals)
            for resource, least in smallest.items():
                amount = demand.totals.get(resource, 0)
                if amount < least:
                    smallest[resource] = amount
        return smallest or {}

    @cached_property
    def oldest_waiting(self) -> Mapping[int, float]:
        """For each priority in the line, since when its oldest Workload has been queued."""
        oldest: dict[int, float] = {}
        for order in map(self.line.order, self.line):
            priority = -order.negative_priority
            oldest[priority] = min(order.queued_at, oldest.get(priority, order.queued_at))
        return oldest

    @cached_property
    def highest_priority(self) -> int:
        """The highest priority in the line, and at least that of a Job without a class."""
        if self.inputs.usage_order:
            return max([0, *self.oldest_waiting])
        head = self.line.head
        return max(0, -self.line.order(head).negative_priority) if head else 0

    @cached_property
    def last_release(self) -> int:
        """When one of its Workloads last gave quota back, as far as they tell; 0 if none has."""
        times = (info.workload.since("Finished") or info.workload.since("Evicted") or 0 for info in self.infos)
        return max(times, default=0)

    @cached_property
    def refused_at(self) -> Mapping[KueueMessage | None, int]:
        """For each of Kueue's messages, when the latest Workload that has it was first refused."""
        times: dict[KueueMessage | None, int] = {}
        for info in self.pending:
            if info.kueue_message and info.condition:
                times[info.kueue_message] = max(times.get(info.kueue_message, 0), info.condition.since or 0)
        return times

    def in_line(self, info: WorkloadInfo) -> bool:
        """Return whether Kueue may try the Workload, as far as is known."""
        if info.after_quota or info.obstacles:
            return False
        queue = self.inputs.queue
        return queue is None or admits_namespace(queue, info.context, info.kueue_message) is not False

    def ahead_of(self, info: WorkloadInfo) -> Iterator[WorkloadInfo]:
        """Yield those that can be seen in front of a Workload, which need not have been submitted."""
        return self.line.ahead_of(info) if self.in_line(info) else iter(())

    @cached_property
    def _strict_fifo(self) -> StrictFifo:
        inputs = self.inputs
        first = self.line.head
        first_is_head = True
        some_unseen = False
        if not inputs.all_seen:
            position = (first.position or 0) if first else 0
            seen_before = sum(info.position is not None and info.position < position for info in self.pending)
            first_is_head = position <= seen_before
            some_unseen = inputs.queue is not None and (inputs.queue.kueue_pending or 0) > len(self.line)
        order_certain = inputs.usage_order is None or inputs.usage_order.certain
        return StrictFifo(first.workload if first else None, first_is_head, some_unseen, order_certain)

    def _in_front(self, info: WorkloadInfo) -> Finding | None:
        if not self.strict or not self.in_line(info):
            return None
        if info.submitted:
            return self._strict_fifo.finding(info.workload, info.position, info.kueue_message)
        ahead = (other.workload for other in self.line.ahead_of(info))
        return self._strict_fifo.finding_if_submitted(info.workload, ahead)

    def diagnose_unsubmitted(self, info: WorkloadInfo) -> EquivalenceClass:
        return self.diagnose(info, self._in_front(info))

    def diagnose(self, info: WorkloadInfo, in_front: Finding | None) -> EquivalenceClass:
        """Apply the rules that do not depend on usage, and return a new class with this one Workload."""
        request = self.effective_request(info)
        findings = self._fixed_findings(info, request, in_front)
        evidence = self.evidence(info)
        if evidence is None:
            return EquivalenceClass([info], request, findings, in_front, schedulable=False, options=None)
        about_quota = regardless_of_usage(evidence)
        return EquivalenceClass([info], request, (*findings, *about_quota), in_front, not about_quota, evidence.options)

    def _fixed_findings(
        self, info: WorkloadInfo, request: EffectiveRequest, in_front: Finding | None
    ) -> tuple[Finding, ...]:
        pending = PendingEvidence(
            info.workload, info.context, info.obstacles, request.demand, request.message, in_front is not None
        )
        return tuple(fixed_findings(pending, self.queue_evidence))


def _was_refused_for_zero(request: EffectiveRequest) -> bool:
    """Return whether Kueue has refused a request of 0 for want of quota, as only older releases do."""
    if request.demand is None or request.message is None:
        return False
    uncovered = (complaint.resource for complaint in request.message.complaints if complaint.kind == "uncovered")
    return any(request.demand.totals.get(resource or "") == 0 for resource in uncovered)


def _class_key(info: WorkloadInfo, request: EffectiveRequest, in_front: Finding | None) -> object:
    """Return all that a pending Workload's diagnosis depends on within its queue."""
    workload = info.workload
    # Whether its victims have stopped differs from one preemptor to the next.
    preempting = request.message is not None and request.message.obstacle is Reason.WAITING_FOR_PREEMPTED_WORKLOADS
    own_uid = workload.uid if preempting else None
    # `in_front` is one of a few shared findings, and hashing it would hash the whole head.
    return workload.namespace, workload.local_queue, request, info.obstacles, id(in_front), own_uid


def _diagnosis_applies(old: EquivalenceClass, info: WorkloadInfo, request: EffectiveRequest) -> bool:
    """Return whether an old class of the same demand and generation has this Workload's own findings."""
    message = request.message
    if message is not old.request.message or (message and message.obstacle in _ABOUT_OTHER_WORKLOADS):
        return False
    sample = old.infos[0]
    same_local_queue = sample.context is info.context and sample.workload.local_queue == info.workload.local_queue
    return same_local_queue and sample.obstacles == info.obstacles
