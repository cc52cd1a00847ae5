"""`jobs`: the names that `why` can answer for."""

from ...diagnosis.cache.namespace import Subject
from ...diagnosis.reasons.codes import STAGES, Reason
from ...diagnosis.why.explanation import stage_of
from ...diagnosis.why.stuck import subject_is_stuck
from ...diagnosis.why.stuck_search import stuck_subjects
from ...diagnosis.why.subject import subjects_in
from ...model.steps import Steps
from ...scope import ScopedState
from ..declare import REASON_DISPLAY, Columns, InSteps, Link, Query, Selection, Table
from .workloads import NEEDS, USES, WORKLOADS, queues_asked


def _subjects(scoped: ScopedState, query: Query) -> Steps[Selection[Subject]]:
    """Return the subjects of the namespaces asked for, less those that `stuck=` or `reason=` is sure to drop."""
    namespaces = scoped.namespaces(query.named("namespace"))
    if query.named("stuck") == frozenset({str(True)}):
        stuck = yield from stuck_subjects(scoped.cluster, namespaces)
        return Selection(stuck)
    reasons = query.named("reason")
    with_reason = None if reasons is None else _namespaces_with(reasons, scoped, query)
    selected: list[Subject] = []
    for namespace in namespaces:
        subjects = yield from subjects_in(scoped.cluster, scoped.cluster.namespaces[namespace])
        if with_reason is not None and namespace not in with_reason:
            subjects = [subject for subject in subjects if not subject.info]
        selected += subjects
        yield
    return Selection(selected)


def _namespaces_with(reasons: frozenset[str], scoped: ScopedState, query: Query) -> set[str]:
    """Return the namespaces where some Workload has one of these reasons. The tallies tell, without a look at each."""
    namespaces = set()
    for queue in queues_asked(scoped, query):
        for tally in queue.tallies:
            if tally.sample and scoped.cluster.reason(tally.sample) in reasons:
                namespaces.add(tally.sample.workload.namespace)
    return namespaces


def _reason(subject: Subject, scoped: ScopedState) -> Reason:
    if subject.info:
        return scoped.cluster.reason(subject.info)
    return subject.finding.reason if subject.finding else Reason.UNKNOWN


def _stage(subject: Subject, scoped: ScopedState) -> str:
    return stage_of(subject, _reason(subject, scoped))


def _stuck(subject: Subject, scoped: ScopedState) -> bool | None:
    return subject_is_stuck(scoped.cluster, subject)


def _workload_name(subject: Subject, _: ScopedState) -> str | None:
    return subject.info.workload.name if subject.info else None


def _local_queue(subject: Subject, _: ScopedState) -> str | None:
    if subject.info:
        return subject.info.workload.local_queue
    return subject.job.local_queue if subject.job else None


def _user(subject: Subject, _: ScopedState) -> str | None:
    if subject.info:
        return subject.info.user
    return subject.job.user if subject.job else None


def _created(subject: Subject, _: ScopedState) -> int | None:
    if subject.job:
        return subject.job.created
    return subject.info.workload.created if subject.info else None


def _age_seconds(subject: Subject, scoped: ScopedState) -> int | None:
    created = _created(subject, scoped)
    return None if created is None else max(0, scoped.now - created)


_column = Columns[Subject]()
TABLES = (
    Table(
        name="jobs",
        description="The names that `why` can answer for: Workloads' owners, and suspended or queue-labelled Jobs "
        "without one.",
        columns=(
            _column.name("namespace", "Its namespace.", lambda subject, _: subject.namespace, link=Link("namespace")),
            _column.name("job", "The name that was submitted.", lambda subject, _: subject.name, link=Link("job")),
            _column.text("job_kind", "Its kind, or `PodGroup`.", lambda subject, _: subject.kind),
            _column.text("stage", "How far it has got.", _stage, codes=STAGES),
            _column.text("reason", "The reason that `why` gives.", _reason, **REASON_DISPLAY),
            _column.name("workload", "The Workload that answers for it.", _workload_name, link=Link("workload")),
            _column.name("local_queue", "The LocalQueue that it names.", _local_queue, link=Link("local_queue")),
            WORKLOADS.by_name["cluster_queue"].through(lambda subject: subject.info),
            _column.name("user", WORKLOADS.by_name["user"].description, _user, brief=True, link=Link("user")),
            _column.time("created", "When it, or else its Workload, was made.", _created),
            _column.number("age_seconds", "From `created` to now.", _age_seconds, "seconds"),
            WORKLOADS.by_name["wait_seconds"].through(lambda subject: subject.info),
            _column.flag("stuck", WORKLOADS.by_name["stuck"].description, _stuck),
            WORKLOADS.by_name["never_starts"].through(lambda subject: subject.info),
        ),
        items=InSteps(_subjects),
        needs=NEEDS,
        uses=USES,
        visible=lambda subject, scoped: scoped.sees(subject.namespace),
        lists_jobs=True,
        brief="namespace,job,job_kind,stage,reason,local_queue,age_seconds,stuck",
    ),
)
