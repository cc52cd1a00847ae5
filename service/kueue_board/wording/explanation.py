"""A Job's explanation as one caller may read it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..diagnosis.explanation import Explanation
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

    def said(self, speaker: str, message: str | None) -> str:
        """A quotation to append to a sentence, or nothing."""
        words = self.scoped.quote(message)
        return f' {speaker}: "{words.strip()}"' if words else ""
