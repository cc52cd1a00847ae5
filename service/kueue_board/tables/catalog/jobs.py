"""`jobs`: the names that `why` can answer for."""

from ...diagnosis.cache.namespace import Subject
from ...diagnosis.reasons.codes import Reason
from ...diagnosis.why.explanation import stage_of
from ...diagnosis.why.subject import subjects_in
from ...model.steps import Steps
from ...scope import ScopedState
from ..declare import REASON_TONES, Columns, InSteps, Query, Selection, Table
from .workloads import NEEDS, USES, WORKLOADS, queues_asked


def _subjects(scoped: ScopedState, query: Query) -> Steps[Selection[Subject]]:
    reasons = query.named("reason")
    promising = None if reasons is None else _namespaces_with(reasons, scoped, query)
    found: list[Subject] = []
    for name in scoped.namespaces(query.named("namespace")):
        subjects = yield from subjects_in(scoped.cluster, scoped.cluster.namespaces[name])
        found += subjects if promising is None or name in promising else [s for s in subjects if not s.info]
        yield
    return Selection(found)


def _namespaces_with(reasons: frozenset[str], scoped: ScopedState, query: Query) -> set[str]:
    """Where some Workload has one of these reasons. The tallies say so without a look at each."""
    samples = (tally.sample for queue in queues_asked(scoped, query) for tally in queue.tallies)
    return {sample.workload.namespace for sample in samples if sample and scoped.cluster.reason(sample) in reasons}


def _reason(subject: Subject, scoped: ScopedState) -> Reason:
    if subject.info:
        return scoped.cluster.reason(subject.info)
    return subject.finding.reason if subject.finding else Reason.UNKNOWN


def _local_queue(subject: Subject, _: ScopedState) -> str | None:
    return subject.info.workload.local_queue if subject.info else subject.job.local_queue if subject.job else None


def _created(subject: Subject, _: ScopedState) -> int | None:
    return subject.job.created if subject.job else subject.info.workload.created if subject.info else None


def _user(subject: Subject, _: ScopedState) -> str | None:
    return subject.info.user if subject.info else subject.job.user if subject.job else None


_column = Columns[Subject]()
TABLES = (
    Table(
        "jobs",
        "The names that `why` can answer for: Workloads' owners, and suspended or queue-labelled Jobs without one.",
        (
            _column.name("namespace", "Its namespace.", lambda s, _: s.namespace),
            _column.name("job", "The name that was submitted.", lambda s, _: s.name),
            _column.text("job_kind", "Its kind, or `PodGroup`.", lambda s, _: s.kind),
            _column.text("stage", "How far it has got.", lambda s, scoped: stage_of(s, _reason(s, scoped))),
            _column.text("reason", "The reason that `why` gives.", _reason, tones=REASON_TONES),
            _column.name(
                "workload", "The Workload that answers for it.", lambda s, _: s.info.workload.name if s.info else None
            ),
            _column.name("local_queue", "The LocalQueue that it names.", _local_queue),
            WORKLOADS.by_name["cluster_queue"].through(lambda subject: subject.info),
            _column.name("user", WORKLOADS.by_name["user"].description, _user, brief=True),
            _column.time("created", "When it, or else its Workload, was made.", _created, brief=True),
            WORKLOADS.by_name["wait_seconds"].through(lambda subject: subject.info),
        ),
        InSteps(_subjects),
        NEEDS,
        USES,
        lambda subject, scoped: scoped.sees(subject.namespace),
        brief="namespace,job,job_kind,stage,reason,local_queue,wait_seconds",
    ),
)
