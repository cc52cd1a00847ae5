"""A Job's explanation as one caller may read it, with the phrases that the wording of every reason uses."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..diagnosis.why.explanation import Explanation
from ..diagnosis.why.safety import limit_at
from ..history.similar_runs import SimilarRuns
from ..model.owner_kinds import OwnerObject
from ..model.workload import Workload
from ..scope import ScopedState
from .commands import command, without_backticks


class Words(NamedTuple):
    """What holds, and what to do about it."""

    summary: str
    action: str


@dataclass(eq=False)
class ScopedExplanation(Explanation):
    """An explanation, and the caller whom it is worded for."""

    scoped: ScopedState
    worded: dict[int, Words] = field(default_factory=dict)
    """By the finding's `id`. Each is worded once, though several columns show it."""
    similar_runs: SimilarRuns | None = None
    """Set from the record, for a Job that has quota or would get it."""

    @property
    def likely_end(self) -> int | None:
        """Return when it will likely finish, which is no later than its time limit."""
        end = self.similar_runs.likely_end if self.similar_runs else None
        if end is None:
            return None
        return min(end, limit_at(self.info) or end)

    @property
    def queue_name(self) -> str:
        return self.info.cluster_queue or "its ClusterQueue"

    @property
    def kind(self) -> str:
        """Return its kind as a sentence names it."""
        if self.subject.kind == "PodGroup":
            return "Pod group"
        return without_backticks(self.subject.kind or "Job")

    def mention(self, other: Workload | None) -> str:
        """Return how a sentence names another Workload, which the caller may not be allowed to see."""
        name = self.scoped.job_name(other)
        if other is None or name is None:
            return "a Workload of another namespace"
        name = without_backticks(name)
        if other.namespace == self.subject.namespace:
            return name
        return f"{name} (namespace {other.namespace})"

    @property
    def own_status(self) -> str:
        """Return what its owner says of itself, if that is not a batch Job, to append to a sentence."""
        return self.status_of(self.owner)

    def status_of(self, owner: OwnerObject | None) -> str:
        """Return an owner's state and message, to append to a sentence."""
        if owner is None or not (owner.state or owner.message):
            return ""
        status = f"The {owner.kind}'s status"
        if owner.state:
            status += f" is {owner.state}"
        return self.said(status, owner.message) or f" {status}."

    def kubectl(self, verb: str) -> str:
        """Return a command about the object that was submitted, or about its Workload where kubectl knows no such."""
        subject = self.subject
        is_an_object = subject.name and subject.kind not in (None, "PodGroup")
        if subject.info and not is_an_object:
            return command("kubectl", verb, "workload", subject.info.workload.name, "-n", subject.namespace)
        kind = (subject.kind or "job").lower()
        return command("kubectl", verb, kind, subject.name, "-n", subject.namespace)

    def said(self, speaker: str, message: str | None) -> str:
        """Return a quotation to append to a sentence, or nothing if there is no message."""
        quotation = self.scoped.quote(message)
        return f' {speaker}: "{quotation.strip()}"' if quotation else ""
