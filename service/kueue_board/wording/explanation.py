"""A Job's explanation as one caller may read it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..diagnosis.why.explanation import Explanation
from ..model.owner_kinds import OwnerObject
from ..model.workload import Workload
from ..scope import ScopedState


class Words(NamedTuple):
    summary: str
    action: str


@dataclass(frozen=True, eq=False)
class ScopedExplanation(Explanation):
    scoped: ScopedState
    worded: dict[int, Words] = field(default_factory=dict)
    """Each finding is worded once, though several columns show it."""

    @property
    def queue_name(self) -> str:
        return self.info.cluster_queue or "its ClusterQueue"

    @property
    def kind(self) -> str:
        return {"PodGroup": "Pod group"}.get(self.subject.kind or "", self.subject.kind or "Job")

    def mention(self, other: Workload | None) -> str:
        name = self.scoped.job_name(other)
        if other is None or name is None:
            return "a Workload of another namespace"
        return name if other.namespace == self.subject.namespace else f"{name} (namespace {other.namespace})"

    @property
    def own_status(self) -> str:
        """What an owner that is not a batch Job says of itself, to append to a sentence."""
        return self.status_of(self.owner)

    def status_of(self, owner: OwnerObject | None) -> str:
        if owner is None or not (owner.state or owner.message):
            return ""
        speaker = f"The {owner.kind}'s status{f' is {owner.state}' if owner.state else ''}"
        return self.said(speaker, owner.message) or f" {speaker}."

    def kubectl(self, verb: str) -> str:
        """A command about the object that was submitted."""
        subject, workload = self.subject, self.subject.info and self.subject.info.workload
        if workload and (subject.kind in (None, "PodGroup") or not subject.name):
            return f"kubectl {verb} workload {workload.name} -n {subject.namespace}"
        return f"kubectl {verb} {(subject.kind or 'job').lower()} {subject.name} -n {subject.namespace}"

    def said(self, speaker: str, message: str | None) -> str:
        """A quotation to append to a sentence, or nothing."""
        words = self.scoped.quote(message)
        return f' {speaker}: "{words.strip()}"' if words else ""
