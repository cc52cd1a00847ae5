"""Everything that is known about one Job's wait. The wording reads it, and works out nothing itself."""

from dataclasses import dataclass, field
from functools import cached_property

from ..model.owner_kinds import OwnerObject
from ..model.requests import Demand
from ..scheduler.flavors import Rejection
from ..scheduler.snapshot import Budget
from .after_quota import Parts
from .findings import Finding
from .fit import FitRow, bottleneck, rows_from_complaints
from .lasting import reason_since
from .namespace import Subject
from .prediction import MOST_WORK, Outcome, Prediction, predict
from .queue import QueueState
from .reasons import Reason, Stage
from .reconcile import Evidence, fit_of
from .state import ClusterState
from .workload_info import WorkloadInfo

_ABOUT_QUOTA = (
    Reason.RESOURCE_NOT_COVERED,
    Reason.EXCEEDS_MAX_QUOTA,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.WAITING_FOR_PODS_READY,
    Reason.BLOCKED_BY_HEAD,
    Reason.WAITING_FOR_QUOTA,
)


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
        return self.subject.info is not None and self.info.outcome is None

    @cached_property
    def demand(self) -> Demand | None:
        """What Kueue counts for it."""
        return self.queue.members.counted(self.info)[0]

    @cached_property
    def evidence(self) -> Evidence | None:
        return self.queue.members.evidence(self.info) if self.waits_for_quota else None

    @cached_property
    def prediction(self) -> Prediction | None:
        """None once it has quota, and for what has no Workload."""
        return predict(self.cluster, self.info, self.findings, self.budget) if self.waits_for_quota else None

    @property
    def outcome(self) -> Outcome | None:
        if self.subject.info is None and self.reason is not Reason.FINISHED:
            return "unknown" if self.reason in (Reason.UNKNOWN, Reason.NOT_FOUND) else "waits"
        return self.prediction and self.prediction.outcome

    @cached_property
    def fit(self) -> list[FitRow]:
        if self.evidence:
            return fit_of(self.evidence, self.queue.quota, self.prediction and self.prediction.decision)
        demand, message = self.queue.members.counted(self.info) if self.waits_for_quota else (None, None)
        return rows_from_complaints(message.complaints, demand.totals) if demand and message else []

    @property
    def chosen_flavors(self) -> list[str]:
        return list(dict.fromkeys(row.flavor for row in self.fit if row.chosen and row.flavor))

    @property
    def checks(self) -> list[str]:
        """The admission checks that apply in the flavors that it would get."""
        queue, decision = self.queue.queue, self.prediction and self.prediction.decision
        flavors = set(decision.flavors if decision else self.chosen_flavors)
        return [each for each in queue.checks if flavors & {*queue.check_flavors.get(each, flavors)}] if queue else []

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
    def head_never_starts(self) -> bool:
        head = self.queue.members.head
        return head is not None and self.queue.finding(head).never_starts


def stage_of(subject: Subject, reason: Reason) -> Stage:
    return "submission" if subject.info is None and reason is Reason.UNKNOWN else reason.info.stage
