"""`jobs`: the names that `why` can answer for."""

from collections.abc import Iterator

from ...analysis.owners import Subject, subjects_in
from ...analysis.reasons import Reason
from ..declare import Columns, Query, Table
from ..lens import Lens
from ..wording.case import stage_of
from .workloads import NEEDS, USES, WORKLOADS, queues_asked


def _subjects(lens: Lens, query: Query) -> Iterator[Subject]:
    reasons = query.named("reason")
    promising = None if reasons is None else _namespaces_with(reasons, lens, query)
    for name in lens.namespaces(query.named("namespace")):
        subjects = subjects_in(lens.board, lens.board.namespaces[name])
        yield from subjects if promising is None or name in promising else [s for s in subjects if not s.entry]


def _namespaces_with(reasons: frozenset[str], lens: Lens, query: Query) -> set[str]:
    """Where some Workload has one of these reasons. The tallies say so without a look at each."""
    samples = (tally.sample for queue in queues_asked(lens, query) for tally in queue.tallies)
    return {sample.workload.namespace for sample in samples if sample and lens.board.reason(sample) in reasons}


def _reason(subject: Subject, lens: Lens) -> Reason:
    if subject.entry:
        return lens.board.reason(subject.entry)
    return subject.finding.reason if subject.finding else Reason.UNKNOWN


def _local_queue(subject: Subject, _: Lens) -> str | None:
    return subject.entry.workload.local_queue if subject.entry else subject.job.local_queue if subject.job else None


def _created(subject: Subject, _: Lens) -> int | None:
    return subject.job.created if subject.job else subject.entry.workload.created if subject.entry else None


def _user(subject: Subject, _: Lens) -> str | None:
    return subject.entry.user if subject.entry else subject.job.user if subject.job else None


_column = Columns[Subject]()
TABLES = (
    Table(
        "jobs",
        "The names that `why` can answer for: Workloads' owners, and suspended or queue-labelled Jobs without one.",
        (
            _column.name("namespace", "Its namespace.", lambda s, _: s.namespace),
            _column.name("job", "The name that was submitted.", lambda s, _: s.name),
            _column.text("job_kind", "Its kind, or `PodGroup`.", lambda s, _: s.kind),
            _column.text("stage", "How far it has got.", lambda s, lens: stage_of(s, _reason(s, lens))),
            _column.text("reason", "The reason that `why` gives.", _reason),
            _column.name(
                "workload", "The Workload that answers for it.", lambda s, _: s.entry.workload.name if s.entry else None
            ),
            _column.name("local_queue", "The LocalQueue that it names.", _local_queue),
            WORKLOADS.by_name["cluster_queue"].through(lambda subject: subject.entry),
            _column.name("user", WORKLOADS.by_name["user"].description, _user),
            _column.time("created", "When it, or else its Workload, was made.", _created),
            WORKLOADS.by_name["wait_seconds"].through(lambda subject: subject.entry),
        ),
        _subjects,
        NEEDS,
        USES,
        lambda subject, lens: lens.sees(subject.namespace),
    ),
)
