"""Wording for an answer that lacks evidence. The remedy is either a right to read, or more objects in the files."""

from typing import Any

from ..diagnosis.reasons.codes import Finding
from ..model import kinds
from ..model.view import View
from .commands import command
from .explanation import ScopedExplanation, Words
from .phrases import last_kueue_quote, position_note

_INCOMPLETE = "Too little is known for a full answer."
_SNAPSHOT = command("kueue-board", "snapshot", "cluster.json.gz")


def kind_unreadable(
    job: ScopedExplanation, finding: Finding, kind: kinds.Kind[Any], *, if_unreadable: str, if_unsaved: str
) -> Words:
    """Word the lack of one kind, with the summary that suits: it cannot be read, or the files leave it out."""
    if job.scoped.view.unsaved(kind):
        return _unsaved(job, finding, kind, if_unsaved)
    return _unreadable(job, finding, if_unreadable)


def cohort_unreadable(job: ScopedExplanation, finding: Finding, summary: str) -> Words:
    """Word the lack of facts about other queues and their Workloads, which several kinds contribute to."""
    candidates: list[kinds.Kind[Any]] = [kinds.COHORTS, kinds.WORKLOADS, kinds.LOCAL_QUEUES]
    for kind in candidates:
        if job.scoped.view.unsaved(kind):
            return _unsaved(job, finding, kind, summary)
    return _unreadable(job, finding, summary)


def with_doubt(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Add that a fault may have been mended, where only Kueue's last message tells of it."""
    if not (finding.stands_in_for and finding.reason.info.needs_person):
        return words
    absence = "the files do not hold" if job.scoped.view.from_files else "cannot be read"
    note = f" Whether that still holds is not known without the {finding.stands_in_for}, which {absence}."
    return Words(words.summary + note, words.action)


def _unsaved(job: ScopedExplanation, finding: Finding, kind: kinds.Kind[Any], summary: str) -> Words:
    if kind is kinds.WORKLOADS and job.subject.job:
        summary += " Either they were not saved, or Kueue made none, as in a namespace that it does not manage."
    all_namespaces = ["-A"] if kind.namespaced else []
    get_kind = command("kubectl", "get", kind.plural, *all_namespaces, "-o", "yaml")
    return Words(
        f"{_INCOMPLETE} {summary}{_notes_from_kueue(job, finding)}",
        f"Add the {kind.title} to the files: {get_kind}. Or save all that is needed: {_SNAPSHOT}.",
    )


def _unreadable(job: ScopedExplanation, finding: Finding, summary: str) -> Words:
    summary = f"{_INCOMPLETE} {summary}{_notes_from_kueue(job, finding)}"
    if not _lacks_rights(job.scoped.view):
        return Words(summary, f"Save the whole cluster, and ask again: {_SNAPSHOT}.")
    return Words(
        summary,
        "The status table says what cannot be read. An administrator can grant the right, or may run a "
        "kueue-board service that has it.",
    )


def _notes_from_kueue(job: ScopedExplanation, finding: Finding) -> str:
    """Return what is known even so: the position that Kueue lists, and its last message."""
    quote = last_kueue_quote(job, finding)
    if job.subject.info is None or job.info.position is None:
        return quote
    return position_note(job) + quote


def _lacks_rights(view: View) -> bool:
    """Return whether a right would help: on a live cluster, or where whoever saved the files was refused."""
    if not view.from_files:
        return True
    statuses = (status for by_namespace in view.source_statuses.values() for status in by_namespace.values())
    return any(status.state == "forbidden" for status in statuses)
