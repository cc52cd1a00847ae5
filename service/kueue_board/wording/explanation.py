"""One Job's diagnosis, with everything that its wording may draw on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..diagnosis.fit import FitRow, bottleneck
from ..diagnosis.owners import Subject
from ..diagnosis.queue import QueueState
from ..diagnosis.reasons import STAGE, Finding, Reason
from ..diagnosis.workload_info import WorkloadInfo
from ..model.workload import Workload
from ..scope import ScopedState

_ABOUT_QUOTA = (
    Reason.RESOURCE_NOT_COVERED,
    Reason.EXCEEDS_MAX_QUOTA,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.WAITING_FOR_PODS_READY,
    Reason.BLOCKED_BY_HEAD,
    Reason.WAITING_FOR_QUOTA,
)


class Words(NamedTuple):
    summary: str
    action: str


@dataclass(frozen=True, eq=False)
class Explanation:
    scoped: ScopedState
    subject: Subject
    findings: tuple[Finding, ...]
    submitted: bool = True
    """False in a dry run."""
    worded: dict[int, Words] = field(default_factory=dict)
    """Each finding is worded once, though several columns show it."""

    @property
    def reason(self) -> Reason:
        return self.findings[0].reason

    @property
    def stage(self) -> str:
        return stage_of(self.subject, self.reason)

    @property
    def info(self) -> WorkloadInfo:
        """For the reasons that only a Workload can have."""
        assert self.subject.info is not None
        return self.subject.info

    @property
    def queue(self) -> QueueState:
        return self.scoped.cluster.queues[self.info.cluster_queue]

    @property
    def queue_name(self) -> str:
        return self.info.cluster_queue or "its ClusterQueue"

    @property
    def kind(self) -> str:
        return {"PodGroup": "Pod group"}.get(self.subject.kind or "", self.subject.kind or "Job")

    @cached_property
    def fit(self) -> list[FitRow]:
        return self.queue.fit(self.info) if self.subject.info else []

    @property
    def chosen_flavors(self) -> list[str]:
        return list(dict.fromkeys(row.flavor for row in self.fit if row.chosen and row.flavor))

    @cached_property
    def short(self) -> FitRow | None:
        return bottleneck(self.fit)

    @property
    def numbers(self) -> FitRow | None:
        """The shortage, where it is what the reason is about."""
        return self.short if self.reason in _ABOUT_QUOTA else None

    @cached_property
    def ahead(self) -> list[WorkloadInfo]:
        return self.queue.ahead_of(self.info) if self.subject.info else []

    @property
    def behind_preemptor(self) -> bool:
        return any(self.queue.reason(each) is Reason.WAITING_FOR_PREEMPTED_WORKLOADS for each in self.ahead)

    def mention(self, other: Workload | None) -> str:
        name = self.scoped.job_name(other)
        if other is None or name is None:
            return "a Workload of another namespace"
        return name if other.namespace == self.subject.namespace else f"{name} (namespace {other.namespace})"

    def said(self, speaker: str, message: str | None) -> str:
        """A quotation to append to a sentence, or nothing."""
        words = self.scoped.quote(message)
        return f' {speaker}: "{words.strip()}"' if words else ""


def stage_of(subject: Subject, reason: Reason) -> str:
    return "submission" if subject.info is None and reason is Reason.UNKNOWN else STAGE[reason]
