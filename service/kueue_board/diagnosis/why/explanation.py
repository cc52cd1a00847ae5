"""Everything that is known about one Job's wait. The wording reads it, and works out nothing itself.

Most facts are worked out when they are first read. Options take much longer, so a table that shows them runs
`search_options` first.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ...model import kinds
from ...model.owner_kinds import OwnerObject
from ...model.requests import Demand
from ...model.steps import Steps, finish
from ...scheduler.evaluate import Decision, Mode, evaluate
from ...scheduler.flavors import FlavorOptions, Rejection, checks_for
from ...scheduler.snapshot import Budget, CohortSnapshot
from ...scheduler.topology import TopologyRoom
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import QueueState
from ..cache.namespace import Subject
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Finding, Reason, Stage, never_starts
from ..reasons.evidence import QuotaEvidence
from ..reasons.fit import FitRow, bottleneck, nearest_assignment, rows_from_complaints
from ..reasons.message import KueueMessage
from ..reasons.pods import Parts
from ..reasons.quota import fit_of
from ..reasons.resource_quota import QuotaRefusal
from .disagreement import contradicts, current_refusal
from .node_holders import Holder, node_holders
from .options import Option
from .placement import TopologyFit, placement_is_hidden, topology_fit
from .prediction import MOST_WORK, Outcome, Prediction, predict_in_steps
from .refused_pods import refusal_of_pods
from .room import (
    UNKNOWN_FIT,
    NodeFit,
    NodeShortage,
    expects_nodes,
    fit_of_prediction,
    fit_with_quota,
    fit_without_admission,
    lack_of_nodes,
)
from .safety import Safety, safety_of
from .since import reason_since

_ABOUT_QUOTA = (
    Reason.RESOURCE_NOT_COVERED,
    Reason.EXCEEDS_MAX_QUOTA,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.WAITING_FOR_PODS_READY,
    Reason.BLOCKED_BY_HEAD,
    Reason.WAITING_FOR_QUOTA,
)


@dataclass(eq=False)
class Explanation:
    """The facts about one Job in one state of the cluster."""

    cluster: ClusterState
    subject: Subject
    findings: tuple[Finding, ...]
    """All that stands in its way, with its reason first."""
    budget: Budget = field(default_factory=lambda: Budget(MOST_WORK), kw_only=True)
    """The work that its prediction and options may take. The rows of one dry run share it."""
    searched_options: list[Option] | None = field(default=None, init=False)
    """None until `search_options` has run."""

    # The Job, and where it stands

    @property
    def reason(self) -> Reason:
        return self.findings[0].reason

    @property
    def stage(self) -> Stage:
        return stage_of(self.subject, self.reason)

    @property
    def info(self) -> WorkloadInfo:
        """Return its Workload. Use it only for the reasons that a Job without one cannot have."""
        assert self.subject.info is not None
        return self.subject.info

    @property
    def owner(self) -> OwnerObject | None:
        """Return the object that was submitted, where it is not a batch Job and can be read."""
        subject = self.subject
        if subject.info:
            return self.cluster.namespace(subject.namespace).owner_of(subject.info.workload)
        return subject.job if isinstance(subject.job, OwnerObject) else None

    @property
    def owner_failed(self) -> bool:
        return self.owner is not None and self.owner.outcome == "Failed"

    @property
    def parts(self) -> Parts:
        """Return the objects between its Workload and its containers."""
        namespace = self.cluster.namespace(self.subject.namespace)
        return namespace.parts_of(self.info.workload, self.info.job)

    @cached_property
    def since(self) -> int | None:
        """Return the time since which its reason has held."""
        if self.subject.info is None:
            return self.subject.since
        return reason_since(self.cluster, self.info, self.findings[0])

    @property
    def queue(self) -> QueueState:
        return self.cluster.queues[self.info.cluster_queue]

    @property
    def waits_for_quota(self) -> bool:
        return self.subject.info is not None and self.info.after_quota is None

    @cached_property
    def ahead(self) -> list[WorkloadInfo]:
        """Return the waiting Workloads that Kueue puts before it."""
        if self.subject.info is None:
            return []
        return list(self.queue.members.ahead_of(self.info))

    @property
    def overtaken_by(self) -> Literal["usage", "boost"] | None:
        """Return what puts a Workload of a lower priority ahead of it, if one is."""
        members = self.queue.members
        priority = self.info.workload.priority or 0
        for other in members.ahead_of(self.info):
            if (other.workload.priority or 0) >= priority:
                continue
            if members.line.order(other).negative_priority <= members.line.order(self.info).negative_priority:
                return "boost"
            return "usage" if members.inputs.usage_order else None
        return None

    @property
    def head_never_starts(self) -> bool:
        head = self.queue.members.line.head
        return head is not None and bool(never_starts(self.cluster.findings(head)))

    # What Kueue would do with it

    @cached_property
    def prediction(self) -> Prediction | None:
        """Return what Kueue would do with it now. It is None once it has quota, and without a Workload."""
        return finish(self.predict())

    def predict(self) -> Steps[Prediction | None]:
        """Work out the `prediction`, with pauses. It spends the budget, so it must run only once."""
        if not self.waits_for_quota:
            return None
        prediction = yield from predict_in_steps(self.cluster, self.info, self.findings, self.budget)
        if placement_is_hidden(self.cluster.nodes, prediction.decision):
            return Prediction("unknown", "topology", prediction.decision, info=self.info)
        if prediction.admitted and current_refusal(self.cluster, self.info):
            return Prediction("unknown", "disputed")
        return prediction

    @cached_property
    def disagreement(self) -> KueueMessage | None:
        """Return Kueue's current message, if it contradicts the reason or the prediction."""
        if not self.prediction:
            return None
        if self.prediction.cause == "disputed" or contradicts(self.queue, self.info, self.findings[0]):
            return current_refusal(self.cluster, self.info)
        return None

    @property
    def outcome(self) -> Outcome | None:
        if self.prediction:
            return self.prediction.outcome
        if self.subject.info or self.reason is Reason.FINISHED:
            return None
        return "unknown" if self.reason in (Reason.UNKNOWN, Reason.NOT_FOUND) else "waits"

    @property
    def never_starts(self) -> bool | None:
        """Return whether it cannot start as submitted, however much quota comes free."""
        never = never_starts(self.findings)
        is_dry_run = self.subject.info is not None and not self.info.submitted
        if is_dry_run and not never and self.placement_hidden:
            return None
        return never

    @property
    def options(self) -> list[Option]:
        """Return the single changes that would start it now, as `search_options` found them."""
        assert self.searched_options is not None, "search_options has not run"
        return self.searched_options

    @property
    def checks(self) -> list[str]:
        """Return the admission checks that it would have to pass, with the flavors that it would get."""
        queue = self.queue.queue
        if queue is None:
            return []
        return checks_for(queue, self.chosen_flavors or queue.flavors)

    @property
    def admitted_pods(self) -> int | None:
        """Return how many of its Pods Kueue would admit, where partial admission leaves some out."""
        decision = self.prediction.decision if self.prediction else None
        if not (decision and decision.options and self.demand):
            return None
        pods = _pod_count(decision.options)
        return None if pods == self.demand.pods else pods

    @cached_property
    def snapshot(self) -> CohortSnapshot | None:
        """Return its cohort tree as the scheduler sees it, if its request can be compared with the quota."""
        return self.cluster.snapshot(self.info.cluster_queue) if self.evidence else None

    @cached_property
    def _decision(self) -> Decision | None:
        """Return its admission; or else, where the quota is free, the attempt that came nearest to placing its Pods."""
        if self.prediction and self.prediction.decision:
            return self.prediction.decision
        if not any(finding.reason is Reason.TOPOLOGY_PLACEMENT_FAILED for finding in self.findings):
            return None
        request = self.queue.members.request(self.info)
        if not (self.snapshot and request):
            return None
        decision = evaluate(self.snapshot, request, preempt=False)
        return decision if decision.unplaced else None

    @cached_property
    def _assigned(self) -> Decision | None:
        """Return a decision with the flavors that `fit` describes, also where it does not fit."""
        if self._decision or not self.evidence:
            return self._decision
        options = self.evidence.options.least
        flavors = nearest_assignment(options, self.queue.quota)
        return Decision(Mode.NO_FIT, options, flavors) if all(flavors) else None

    @cached_property
    def safety(self) -> Safety | None:
        """Return how safe it is from preemption, if it has quota or is a dry run that would get it."""
        if self.subject.info is None:
            return None
        return safety_of(self.cluster, self.info, None if self.info.submitted else self.prediction)

    # Its request beside the quota

    @cached_property
    def demand(self) -> Demand | None:
        """Return the request that Kueue counts for it."""
        demand, _message = self.queue.members.effective_request(self.info)
        return demand

    @cached_property
    def evidence(self) -> QuotaEvidence | None:
        """Return what the rules about quota are given. It is None where request and quota cannot be compared."""
        return self.queue.members.evidence(self.info) if self.waits_for_quota else None

    @cached_property
    def fit(self) -> list[FitRow]:
        """Return a row for each pod set, flavor and resource; from Kueue's message, if the quota cannot be read."""
        if self.evidence:
            return fit_of(self.evidence, self.queue.quota, self._decision)
        if not self.waits_for_quota:
            return []
        demand, message = self.queue.members.effective_request(self.info)
        if not (demand and message):
            return []
        return rows_from_complaints(message.complaints, demand.totals)

    @property
    def chosen_flavors(self) -> list[str]:
        return list(dict.fromkeys(row.flavor for row in self.fit if row.chosen and row.flavor))

    @property
    def rejections(self) -> tuple[Rejection, ...]:
        """Return why each flavor is ruled out, for the first pod set that no flavor suits."""
        if self.evidence:
            for step in self.evidence.options.steps:
                if not step.flavors:
                    return step.rejections
        return ()

    @cached_property
    def short(self) -> FitRow | None:
        """Return the row of the resource that it is shortest of."""
        return bottleneck(self.fit)

    @cached_property
    def shortages(self) -> list[FitRow]:
        """Return a row for each flavor and resource that it is short of, the shortest first."""
        short = [row for row in self.fit if row.chosen and row.flavor and (row.shortfall or row.exceeds)]
        short.sort(key=lambda row: row.severity, reverse=True)
        return list({row.pair: row for row in short}.values())

    @property
    def numbers(self) -> FitRow | None:
        """Return the shortage, where that is what its reason is about."""
        return self.short if self.reason in _ABOUT_QUOTA else None

    # Its Pods beside the Nodes

    @cached_property
    def placement(self) -> TopologyFit | None:
        """Return how its Pods fit the topology now."""
        return self._topology_fit(self.snapshot.rooms) if self.snapshot else None

    @cached_property
    def placement_when_empty(self) -> TopologyFit | None:
        """Return how its Pods would fit the topology if no other Workload were placed there."""
        if not self.evidence:
            return None
        empty_rooms = {flavor: nodes.empty for flavor, nodes in self.evidence.nodes.items() if nodes.empty}
        return self._topology_fit(empty_rooms)

    @property
    def unplaced(self) -> TopologyFit | None:
        """Return the pod set that the topology has no room for now, if there is one."""
        return self.placement if self.placement and not self.placement.fits else None

    @cached_property
    def node_holders(self) -> list[Holder]:
        """Return the Workloads that take the room which it lacks in a topology."""
        if not self.unplaced or self.never_starts:
            return []
        return node_holders(self.cluster, self.unplaced, self.placement_when_empty)

    def _topology_fit(self, rooms: Mapping[str, TopologyRoom]) -> TopologyFit | None:
        if not (self.snapshot and self._assigned and self._assigned.options):
            return None
        return topology_fit(self.snapshot.with_rooms(rooms), self._assigned.options, self._assigned.flavors)

    @property
    def pods_that_fit(self) -> int | None:
        """Return how many of its Pods the best topology domain holds now, or partial admission would let in."""
        room_known = self.cluster.setup.room_known
        if self.placement and not self.placement.fits:
            return self.placement.fitting if room_known else None
        if not (self._assigned and self._assigned.options and self.evidence and self.prediction):
            return None
        pods = _pod_count(self._assigned.options)
        if self.evidence.options.optional_pods and self.prediction.outcome != "unknown":
            return pods if self.prediction.admitted else 0
        return pods if self.placement and room_known else None

    @cached_property
    def node_fit(self) -> NodeFit:
        """Return whether the present Nodes could hold all of its Pods, once its victims are gone."""
        if self.subject.info is None:
            return UNKNOWN_FIT
        if self.info.after_quota:
            return fit_with_quota(self.cluster, self.info)
        if self.prediction and self.prediction.decision:
            return fit_of_prediction(self.cluster, self.prediction)
        if self._assigned is None or self.disagreement:
            return UNKNOWN_FIT
        fit = fit_without_admission(self.cluster, self.info, self._assigned)
        kueue_found_no_room = any(finding.reason is Reason.TOPOLOGY_PLACEMENT_FAILED for finding in self.findings)
        return UNKNOWN_FIT if fit.fits and kueue_found_no_room else fit

    @cached_property
    def lacks_nodes(self) -> bool:
        """Return whether no Job that finishes could make room for it on the Nodes, in any of its flavors."""
        return self.waits_for_quota and lack_of_nodes(self.cluster, self.info) is not None

    @property
    def expects_nodes(self) -> bool:
        """Return whether an autoscaler is in evidence for the Nodes that it lacks."""
        shortage = self.node_fit.shortage
        return shortage is not None and expects_nodes(self.cluster, self.info, shortage.pods.flavors)

    @property
    def lasting_shortage(self) -> NodeShortage | None:
        """Return what its flavor's Nodes would lack even if nothing ran on them, unless an autoscaler may add some."""
        shortage = self.node_fit.shortage
        return shortage if shortage and shortage.lasting and not self.expects_nodes else None

    @cached_property
    def quota_refusal(self) -> QuotaRefusal | None:
        """Return how a ResourceQuota would refuse its Pods: now if Kueue would admit it, and else at any usage."""
        has_quotas = self.cluster.view.of(kinds.RESOURCE_QUOTAS, self.subject.namespace)
        if not (has_quotas and self.prediction and self._assigned):
            return None
        return self.refusal_after(self._assigned, self.prediction)

    def refusal_after(self, decision: Decision, prediction: Prediction) -> QuotaRefusal | None:
        """Return how a ResourceQuota would refuse the Pods of a decision, its own or that of one of its options."""
        if self.subject.kind in ("Pod", "PodGroup"):
            return None  # Its Pods exist already, behind Kueue's gate.
        return refusal_of_pods(self.cluster, self.info, decision, prediction)

    @property
    def nodes_hidden(self) -> bool:
        """Return whether its Pods were not matched against the Nodes of a flavor that it would get."""
        if self._assigned is None:
            return False
        nodes = self.cluster.nodes
        return any(nodes[flavor].hidden for flavor in self._assigned.flavors if flavor in nodes)

    @property
    def placement_hidden(self) -> bool:
        """Return whether its admission depends on Nodes that its Pods were not matched against."""
        return placement_is_hidden(self.cluster.nodes, self._assigned)


def stage_of(subject: Subject, reason: Reason) -> Stage:
    """Return how far a Job has got. `Unknown` can arise before there is a Workload, and after."""
    if subject.info is None and reason is Reason.UNKNOWN:
        return "submission"
    return reason.info.stage


def _pod_count(options: FlavorOptions) -> int:
    return sum(pod_set.pods for pod_set in options.pod_sets)
