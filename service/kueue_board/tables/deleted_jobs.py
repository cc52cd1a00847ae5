"""What `why` says of a name that the cluster no longer holds, and the record does."""

from contextlib import suppress

from ..diagnosis.cache.namespace import Subject
from ..diagnosis.reasons.codes import Finding
from ..diagnosis.reasons.job import deleted_unfinished, finished_and_deleted, name_in_several
from ..diagnosis.why.subject import Diagnosed, Question
from ..history.log import WorkloadLog
from ..history.questions import Filter, RecordError
from ..history.runs import NOT_AN_END
from ..model.steps import Steps
from ..scope import ScopedState

_MOST_LOGS = 200


def find_deleted(scoped: ScopedState, question: Question, namespaces: frozenset[str] | None) -> Steps[Diagnosed | None]:
    """Return the last Job of a name that was deleted from these namespaces, or None if the record tells of none."""
    logs: list[WorkloadLog] = []
    with suppress(RecordError):
        past = yield from scoped.record.past_if_kept(scoped.view)
        if past:
            logs = yield from past.last_logs(Filter(namespaces, names=[question.name]), _MOST_LOGS)
    logs = [log for log in logs if _is_meant(log, question)]
    if not logs:
        return None

    found_in = {log.namespace for log in logs}
    if len(found_in) > 1:
        unresolved = Subject(question.namespace, question.name, question.kind)
        return Diagnosed(unresolved, (name_in_several(sorted(found_in)),))
    log = max(logs, key=lambda log: (log.variant_of is None, log.created or 0))
    finding, since = _ending_of(log)
    subject = Subject(log.namespace, log.job or log.workload, log.job_kind, finding=finding, since=since)
    return Diagnosed(subject, (finding,))


def _is_meant(log: WorkloadLog, question: Question) -> bool:
    if log.created is None:  # Only an Event has told of it.
        return False
    if question.names_a_workload:
        return log.workload == question.name
    return question.kind is None or question.kind.lower() == (log.job_kind or "").lower()


def _ending_of(log: WorkloadLog) -> tuple[Finding, int | None]:
    """Return how a Workload that is gone ended, and when, if that is known."""
    finish = log.finish
    if finish and finish.reason not in NOT_AN_END:
        return finished_and_deleted(finish.reason, finish.message), finish.time
    return deleted_unfinished(log.deletion_seen), log.gone_at if log.deletion_seen else None
