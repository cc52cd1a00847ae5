"""`timeline`: what happened to Workloads and to quota, newest first."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from ...diagnosis.reasons.codes import Tone
from ...diagnosis.why.subject import resolve
from ...history.past import JOINED_KINDS, Past, QuotaChange
from ...history.workload_log import Transition, WorkloadLog
from ...model import kinds
from ...model.steps import Steps
from ...model.times import format_time
from ...model.workload import preemption_in
from ...scope import ScopedState
from ...wording.timeline import describe_quota_change, describe_transition
from ..declare import Column, Columns, InSteps, Link, Parameter, Query, Selection, Table, everyone, stored
from ..select import keep_found, keep_matching
from ..time_range import RANGE_PARAMETERS, TimeRange, coverage_notes, log_column, logs_asked, range_asked

MOST_ENTRIES = 5_000
_NO_LOG = WorkloadLog("", None)
_TONES: dict[str, Tone] = {"admitted": "ok", "finished": "ok", "preempted": "blocked", "evicted": "blocked"}
_TONES |= {"created": "waiting", "quota_reserved": "waiting", "pods_ready": "ok"}


class TimelineEntry(NamedTuple):
    time: int
    event: str
    log: WorkloadLog
    what: Transition | QuotaChange
    past: Past


def _preemptor(entry: TimelineEntry) -> WorkloadLog | None:
    if isinstance(entry.what, Transition) and entry.event == "preempted":
        return entry.past.logs.get(preemption_in(entry.what.message).preemptor_uid or "")
    return None


def _visible_preemptor(entry: TimelineEntry, scoped: ScopedState) -> WorkloadLog:
    preemptor = _preemptor(entry)
    return preemptor if preemptor and scoped.sees(preemptor.namespace) else _NO_LOG


def _detail(entry: TimelineEntry, scoped: ScopedState) -> str:
    if isinstance(entry.what, QuotaChange):
        return describe_quota_change(entry.what)
    return describe_transition(entry.what, entry.log, _preemptor(entry), scoped)


def _cluster_queue(entry: TimelineEntry, _: ScopedState) -> str | None:
    if isinstance(entry.what, QuotaChange):
        return entry.what.name if entry.what.kind == "ClusterQueue" else None
    return entry.what.run.cluster_queue if entry.what.run else entry.log.cluster_queue


_column = Columns[TimelineEntry]()
_COLUMNS: tuple[Column[TimelineEntry], ...] = (
    stored("time", "time", "When it happened; for a deletion or a change of quota, when it was seen.", "time"),
    _column.name(
        "namespace", "The Workload's namespace.", lambda e, _: e.log.namespace or None, link=Link("namespace")
    ),
    log_column("job", "The name that was submitted.", "log.", link=Link("job")),
    stored("job_kind", "string", "The owner's kind, or `PodGroup`.", "log.job_kind"),
    log_column("workload", "The Workload's name.", "log.", link=Link("workload")),
    log_column("user", "From the label or annotation that `--user-label` names.", "log.", link=Link("user")),
    log_column("local_queue", "The LocalQueue that it names.", "log.", link=Link("local_queue")),
    _column.name(
        "cluster_queue",
        "Its ClusterQueue, or the one whose quota changed.",
        _cluster_queue,
        link=Link("cluster_queue"),
        brief=True,
    ),
    stored(
        "event",
        "string",
        "`created`, `quota_reserved` (if admission did not follow at once), `admitted`, `pods_ready`, `preempted`, "
        "`evicted` (for any other reason), `finished`, `deleted` (before it finished) or `quota_changed`.",
        "event",
        tones=_TONES,
    ),
    _column.text("detail", "What happened, in a sentence or two.", _detail, prose=True),
    _column.text(
        "preempted_by",
        "The Job that it was preempted for.",
        lambda e, s: _visible_preemptor(e, s).job,
        link=Link("job", "preempted_by_namespace"),
    ),
    _column.text(
        "preempted_by_namespace", "That Job's namespace.", lambda e, s: _visible_preemptor(e, s).namespace or None
    ),
)
_OF_LOGS = {name: log_column(name, "") for name in ("job", "workload", "user", "local_queue")}
_SEARCHED = (*_OF_LOGS.values(), log_column("namespace", ""), log_column("cluster_queue", ""))


def _entries(logs: Sequence[WorkloadLog], asked: TimeRange, query: Query, past: Past) -> Iterator[TimelineEntry]:
    """Only the logs that can match are taken apart. Each one's newest first, which a stable sort keeps."""
    events = query.named("event")
    for log in logs:
        if log.last_time >= asked.start:
            for each in reversed(log.transitions()):
                if asked.start <= each.time < asked.end and (events is None or each.kind in events):
                    yield TimelineEntry(each.time, each.kind, log, each, past)


def _sees_change(change: QuotaChange, scoped: ScopedState) -> bool:
    # A Cohort may also hold quota in flavors that only other queues offer.
    if change.kind == "Cohort" and not scoped.sees_object("ResourceFlavor", change.flavor):
        return False
    return scoped.sees_object(change.kind, change.name)


def _job_names(scoped: ScopedState, query: Query) -> frozenset[str] | None:
    """With those of the owners that `why` would answer for."""
    names, namespaces, cluster = query.named("job"), query.named("namespace"), scoped.cluster
    if names is None or namespaces is None or len(names) * len(namespaces) > 1:
        return names
    found = (resolve(cluster, cluster.namespaces[each], *names) for each in scoped.namespaces(namespaces))
    return names | {subject.name for subject in found if subject and subject.name}


def _select(scoped: ScopedState, query: Query) -> Steps[Selection[TimelineEntry]]:
    asked = left = range_asked(query)
    past = yield from scoped.past()
    filters = {_OF_LOGS[column.name]: wanted for column, wanted in query.filters.items() if column.name in _OF_LOGS}
    names = _job_names(scoped, query)
    changes = (
        TimelineEntry(change.time, "quota_changed", _NO_LOG, change, past)
        for change in past.quota_changes
        if not names and asked.start <= change.time < asked.end and _sees_change(change, scoped)
    )
    kept = keep_found(keep_matching(changes, _COLUMNS, query, scoped), _COLUMNS, query, scoped)
    cut = False
    for logs in logs_asked(past, scoped, query, 512):
        named = [log for log in logs if log.job in names or log.workload in names] if names else logs
        found = keep_found(keep_matching(named, _SEARCHED, Query(filters), scoped), _SEARCHED, query, scoped)
        kept += keep_matching(_entries(found, left, query, past), _COLUMNS, query, scoped)
        yield
        if len(kept) > 2 * MOST_ENTRIES:
            kept.sort(key=attrgetter("time"), reverse=True)
            del kept[MOST_ENTRIES:]
            cut, left = True, left._replace(start=kept[-1].time + 1)
            yield
    kept.sort(key=attrgetter("time"), reverse=True)
    yield
    if cut or len(kept) > MOST_ENTRIES:
        del kept[MOST_ENTRIES:]
        reach = format_time(kept[-1].time)
        note = f"Only the newest {MOST_ENTRIES:,} rows are given, back to {reach}. For earlier ones, set to or filter."
        return Selection(kept, [note, *coverage_notes(past, asked._replace(start=kept[-1].time), scoped)])
    if names and kept:  # A Job's story begins with its creation.
        asked = asked._replace(start=max(asked.start, min(each.log.created or asked.start for each in kept)))
    return Selection(kept, coverage_notes(past, asked, scoped))


TIMELINE = Table(
    "timeline",
    "What happened to Workloads and to quota in a range of time, newest first.",
    _COLUMNS,
    InSteps(_select),
    (kinds.WORKLOADS,),
    (*JOINED_KINDS, kinds.EVICTION_EVENTS),
    everyone,
    (
        Parameter(
            "job",
            "The name that was submitted, or its Workload's. With one `namespace`, also that of a child Job or Pod.",
            is_list=True,
        ),
        *RANGE_PARAMETERS,
    ),
    brief="time,namespace,job,event,detail",
)
