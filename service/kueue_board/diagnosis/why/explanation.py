"""Everything that is known about one Job's wait. The wording reads it, and works out nothing itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ...model.owner_kinds import OwnerObject
from ...model.requests import Demand
from ...scheduler.evaluate import Decision, Mode, evaluate
from ...scheduler.flavors import Rejection, checks_for
from ...scheduler.snapshot import Budget, CohortSnapshot
from ...scheduler.topology import TopologyRoom
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import QueueState
from ..cache.namespace import Subject
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Finding, Reason, Stage, never_starts
from ..reasons.evidence import QuotaEvidence
from ..reasons.fit import FitRow, bottleneck, nearest_assignment, rows_from_complaints
from ..reasons.pods import Parts
from ..reasons.quota import fit_of
from .options import Option, OptionSearch
from .placement import NoNode, TopologyFit, placement_is_hidden, topology_fit, without_a_node
from .prediction import MOST_WORK, Outcome, Prediction, predict
from .preemption_limits import PreemptionLimit, preemption_limits
from .since import reason_since

_ABOUT_QUOTA = (
    Reason.RESOURCE_NOT_COVERED,
    Reason.EXCEEDS_MAX_QUOTA,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.WAITING_FOR_PODS_READY,
    Reason.BLOCKED_BY_HEAD,
    Reason.WAITING_FOR_QUOTA,
)
_NO_OPTIONS = (Reason.NOT_QUEUED, Reason.INVALID_REQUEST, Reason.WAITING_FOR_PREEMPTED_WORKLOADS)


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each fact is worked out when it is first read."""

    cluster: ClusterState
    subject: Subject
    findings: tuple[Finding, ...]
    budget: Budget = field(default_factory=lambda: Budget(MOST_WORK), kw_only=True)

    @property
    def reason(self) -> Reason:
        return self.findings[0].reason

    @property
    def stage(self) -> Stage:
        return stage_of(self.subject, self.reason)

    @property
    def info(self) -> WorkloadInfo:
        """For the reasons that only a Workload can have."""
        assert self.subject.info is not None
        return self.subject.info

    @property
    def owner(self) -> OwnerObject | None:
        """The object that was submitted, where it is not a batch Job and can be read."""
        subject = self.subject
        if subject.info:
            return self.cluster.namespace(subject.namespace).owner_of(subject.info.workload)
        return subject.job if isinstance(subject.job, OwnerObject) else None

    @property
    def parts(self) -> Parts:
        return self.cluster.namespace(self.subject.namespace).parts_of(self.info.workload, self.info.job)

    @cached_property
    def since(self) -> int | None:
        """Since when its reason has held."""
        return reason_since(self.cluster, self.info, self.findings[0]) if self.subject.info else self.subject.since

    @property
    def queue(self) -> QueueState:
        return self.cluster.queues[self.info.cluster_queue]

    @property
    def waits_for_quota(self) -> bool:
        return self.subject.info is not None and self.info.after_quota is None

    @cached_property
    def demand(self) -> Demand | None:
        """What Kueue counts for it."""
        return self.queue.members.effective_request(self.info)[0]

    @cached_property
    def evidence(self) -> QuotaEvidence | None:
        return self.queue.members.evidence(self.info) if self.waits_for_quota else None

    @cached_property
    def prediction(self) -> Prediction | None:
        """None once it has quota, and for what has no Workload."""
        if not self.waits_for_quota:
            return None
        prediction = predict(self.cluster, self.info, self.findings, self.budget)
        if placement_is_hidden(self.cluster.nodes, prediction.decision):
            return Prediction("unknown", "topology", prediction.decision)
        return prediction

    @property
    def outcome(self) -> Outcome | None:
        if self.subject.info is None and self.reason is not Reason.FINISHED:
            return "unknown" if self.reason in (Reason.UNKNOWN, Reason.NOT_FOUND) else "waits"
        return self.prediction and self.prediction.outcome

    @property
    def never_starts(self) -> bool | None:
        if self.subject.info and not self.info.submitted and self.placement_hidden:
            return never_starts(self.findings) or None
        return never_starts(self.findings)

    @cached_property
    def options(self) -> list[Option]:
        """Empty unless it has to wait."""
        if not self.prediction or self.reason in _NO_OPTIONS:
            return []
        if self.outcome not in ("waits", "never") and self.reason is not Reason.RESOURCE_NOT_COVERED:
            return []
        found = OptionSearch(self.cluster, self.info, self.fit, self.budget).options()
        return [option for option in found if not placement_is_hidden(self.cluster.nodes, option.prediction.decision)]

    @cached_property
    def _snapshot(self) -> CohortSnapshot | None:
        return self.cluster.snapshot(self.info.cluster_queue) if self.evidence else None

    @cached_property
    def _decision(self) -> Decision | None:
        """Its admission; or else, where the quota is free, the attempt that came nearest to placing its Pods."""
        if self.prediction and self.prediction.decision:
            return self.prediction.decision
        unplaced = any(each.reason is Reason.TOPOLOGY_PLACEMENT_FAILED for each in self.findings)
        request = self.queue.members.request(self.info) if unplaced else None
        decision = evaluate(self._snapshot, request, preempt=False) if self._snapshot and request else None
        return decision if decision and decision.unplaced else None

    @cached_property
    def _assigned(self) -> Decision | None:
        """With the flavors that `fit` describes, also where it does not fit."""
        if self._decision or not self.evidence:
            return self._decision
        options = self.evidence.options.least
        flavors = nearest_assignment(options, self.queue.quota)
        return Decision(Mode.NO_FIT, options, flavors) if all(flavors) else None

    def _topology_fit(self, rooms: Mapping[str, TopologyRoom]) -> TopologyFit | None:
        if not (self._snapshot and self._assigned and self._assigned.options):
            return None
        return topology_fit(self._snapshot.with_rooms(rooms), self._assigned.options, self._assigned.flavors)

    @cached_property
    def placement(self) -> TopologyFit | None:
        return self._topology_fit(self._snapshot.rooms if self._snapshot else {})

    @cached_property
    def placement_when_empty(self) -> TopologyFit | None:
        nodes = self.evidence.nodes if self.evidence else {}
        return self._topology_fit({name: each.empty for name, each in nodes.items() if each.empty})

    @property
    def pods_that_fit(self) -> int | None:
        if self.placement and not self.placement.fits:
            return self.placement.fitting if self.cluster.setup.room_known else None
        options = self._assigned and self._assigned.options
        if not (options and self.evidence and self.prediction):
            return None
        pods = sum(each.pods for each in options.pod_sets)
        if self.evidence.options.optional_pods and self.prediction.outcome != "unknown":
            return pods if self.prediction.admitted else 0
        return pods if self.placement and self.cluster.setup.room_known else None

    @cached_property
    def no_node(self) -> NoNode | None:
        assigned = self._assigned
        return (
            without_a_node(self.cluster.nodes, assigned.options, assigned.flavors)
            if assigned and assigned.options
            else None
        )

    @property
    def nodes_hidden(self) -> bool:
        """Whether its Pods were not matched against the Nodes of a flavor that it would get."""
        nodes = self.cluster.nodes
        return self._assigned is not None and any(
            nodes[name].hidden for name in self._assigned.flavors if name in nodes
        )

    @property
    def placement_hidden(self) -> bool:
        """Whether its admission depends on those Nodes."""
        return placement_is_hidden(self.cluster.nodes, self._assigned)

    @property
    def preemption_limits(self) -> list[PreemptionLimit]:
        request = self.queue.members.request(self.info)
        if not (self._snapshot and request and self.short and self.outcome == "waits"):
            return []
        return preemption_limits(self._snapshot, request, self.short)

    @property
    def checks(self) -> list[str]:
        """Those that it would have to pass, with the flavors that it would get."""
        queue = self.queue.queue
        return checks_for(queue, self.chosen_flavors or queue.flavors) if queue else []

    @cached_property
    def fit(self) -> list[FitRow]:
        if self.evidence:
            return fit_of(self.evidence, self.queue.quota, self._decision)
        demand, message = self.queue.members.effective_request(self.info) if self.waits_for_quota else (None, None)
        return rows_from_complaints(message.complaints, demand.totals) if demand and message else []

    @property
    def chosen_flavors(self) -> list[str]:
        return list(dict.fromkeys(row.flavor for row in self.fit if row.chosen and row.flavor))

    @property
    def admitted_pods(self) -> int | None:
        """How many of its Pods Kueue would admit, where partial admission leaves some out."""
        options = self.prediction and self.prediction.decision and self.prediction.decision.options
        pods = sum(each.pods for each in options.pod_sets) if options else None
        return pods if self.demand and pods != self.demand.pods else None

    @property
    def rejections(self) -> tuple[Rejection, ...]:
        """Those of the first pod set that no flavor suits."""
        steps = self.evidence.options.steps if self.evidence else ()
        return next((step.rejections for step in steps if not step.flavors), ())

    @cached_property
    def short(self) -> FitRow | None:
        return bottleneck(self.fit)

    @property
    def numbers(self) -> FitRow | None:
        """The shortage, where it is what the reason is about."""
        return self.short if self.reason in _ABOUT_QUOTA else None

    @cached_property
    def ahead(self) -> list[WorkloadInfo]:
        return list(self.queue.members.ahead_of(self.info)) if self.subject.info else []

    @property
    def overtaken_by(self) -> Literal["usage", "boost"] | None:
        """What puts a Workload of a lower priority ahead of it."""
        members, priority = self.queue.members, self.info.workload.priority or 0
        lower = next((each for each in members.ahead_of(self.info) if (each.workload.priority or 0) < priority), None)
        if lower and members.line.order(lower).negative_priority <= members.line.order(self.info).negative_priority:
            return "boost"
        return "usage" if lower and members.inputs.usage_order else None

    @property
    def head_never_starts(self) -> bool:
        head = self.queue.members.line.head
        return head is not None and bool(never_starts(self.cluster.findings(head)))


def stage_of(subject: Subject, reason: Reason) -> Stage:
    return "submission" if subject.info is None and reason is Reason.UNKNOWN else reason.info.stage
