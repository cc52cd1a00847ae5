"""`timeline`: what happened to Workloads and to quota, newest first."""

from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from ...diagnosis.reasons.codes import Tone
from ...diagnosis.why.subject import resolve
from ...history.changes import JOINED_KINDS
from ...history.coverage import TimeRange
from ...history.log import Transition, WorkloadLog
from ...history.questions import Filter, QuotaChange
from ...model import kinds
from ...model.steps import Steps, collect
from ...model.times import format_time
from ...model.workload import preemption_in
from ...scope import ScopedState
from ...wording.timeline import describe_quota_change, describe_transition
from ...wording.units import counted, is_or_are
from ..declare import Column, Columns, Link, Parameter, Query, Selection, Table, everyone, stored
from ..past import coverage_notes, filter_of, from_record, gaps_asked, name_column
from ..select import keep_found, keep_matching
from ..time_range import RANGE_PARAMETERS

if TYPE_CHECKING:
    from ...history.past import Past, TimelinePage

MOST_ENTRIES = 5_000
_PAGE = 1_000
_FILTERED_BY_THE_RECORD = ("workload", "user", "local_queue", "cluster_queue", "job_kind")
_NO_LOG = WorkloadLog(0, "", None)
_TONES: dict[str, Tone] = {
    "created": "waiting",
    "quota_reserved": "waiting",
    "admitted": "ok",
    "pods_ready": "ok",
    "finished": "ok",
    "preempted": "blocked",
    "evicted": "blocked",
}


class TimelineEntry(NamedTuple):
    """A row of `timeline`."""

    time: int
    event: str
    log: WorkloadLog
    what: Transition | QuotaChange
    preemptor: WorkloadLog = _NO_LOG
    """The Workload that it was preempted for, if the caller may see that."""


def _detail(entry: TimelineEntry, scoped: ScopedState) -> str:
    if isinstance(entry.what, QuotaChange):
        return describe_quota_change(entry.what)
    preemptor = None if entry.preemptor is _NO_LOG else entry.preemptor
    return describe_transition(entry.what, entry.log, preemptor, scoped)


def _cluster_queue(entry: TimelineEntry, _: ScopedState) -> str | None:
    if isinstance(entry.what, QuotaChange):
        return entry.what.name if entry.what.kind == "ClusterQueue" else None
    return entry.what.run.cluster_queue if entry.what.run else entry.log.cluster_queue


_column = Columns[TimelineEntry]()
_COLUMNS: tuple[Column[TimelineEntry], ...] = (
    stored("time", "time", "When it happened; for a deletion or a change of quota, when it was seen.", "time"),
    _column.name(
        "namespace", "The Workload's namespace.", lambda entry, _: entry.log.namespace or None, link=Link("namespace")
    ),
    name_column("job", "The name that was submitted.", "log.", link=Link("job")),
    stored("job_kind", "string", "The owner's kind, or `PodGroup`.", "log.job_kind"),
    name_column("workload", "The Workload's name.", "log.", link=Link("workload")),
    name_column("user", "From the label or annotation that `--user-label` names.", "log.", link=Link("user")),
    name_column("local_queue", "The LocalQueue that it names.", "log.", link=Link("local_queue")),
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
        codes=(*_TONES, "deleted", "quota_changed"),
    ),
    _column.text("detail", "What happened, in a sentence or two.", _detail, prose=True),
    _column.text(
        "preempted_by",
        "The Job that it was preempted for.",
        lambda entry, _: entry.preemptor.job,
        link=Link("job", "preempted_by_namespace"),
    ),
    _column.text("preempted_by_namespace", "That Job's namespace.", lambda entry, _: entry.preemptor.namespace or None),
)


def _select(past: "Past", asked: TimeRange, scoped: ScopedState, query: Query) -> Steps[Selection[TimelineEntry]]:
    wanted = filter_of(scoped, query, _FILTERED_BY_THE_RECORD)._replace(names=_job_names(scoped, query))
    entries = yield from _workload_entries(past, asked, wanted, scoped, query)
    if wanted.names is None:
        entries += yield from _quota_entries(past, asked, scoped, query)
    entries.sort(key=attrgetter("time"), reverse=True)

    notes = []
    if len(entries) > MOST_ENTRIES:
        del entries[MOST_ENTRIES:]
        asked = asked._replace(start=entries[-1].time)
        reach = format_time(asked.start)
        notes.append(
            f"Only the newest {MOST_ENTRIES:,} rows are given, back to {reach}. "
            "For earlier ones, end the range earlier with to=, or filter."
        )
    elif wanted.names and entries:
        # A Job's story begins with its creation.
        created = min(entry.log.created or asked.start for entry in entries)
        asked = asked._replace(start=max(asked.start, created))
    notes += coverage_notes(gaps_asked(past, asked, scoped, query), asked, scoped)

    events = query.named("event")
    if events is None or "preempted" in events:
        untimed = yield from past.count_untimed_preemptions(asked, wanted)
        if untimed:
            subject = f"{counted(untimed, 'preemption')} that usage counts {is_or_are(untimed)}"
            notes.append(f"{subject} not listed, since Kueue has overwritten the time.")
    return Selection(entries, notes)


def _job_names(scoped: ScopedState, query: Query) -> frozenset[str] | None:
    """Return the names asked for. One name in one namespace also means the owner that `why` would answer for."""
    names = query.named("job")
    namespaces = query.named("namespace")
    if names is None or namespaces is None or len(names) * len(namespaces) > 1:
        return names
    cluster = scoped.cluster
    subjects = [resolve(cluster, cluster.namespaces[namespace], *names) for namespace in scoped.namespaces(namespaces)]
    return names | {subject.name for subject in subjects if subject and subject.name}


def _workload_entries(
    past: "Past", asked: TimeRange, wanted: Filter, scoped: ScopedState, query: Query
) -> Steps[list[TimelineEntry]]:
    """Return the newest entries that pass the query's filters, reading pages until there are more than can be given."""
    events = query.named("event")
    if query.named("preempted_by") or query.named("preempted_by_namespace"):
        events = frozenset({"preempted"})
    kept: list[TimelineEntry] = []
    after = None
    while len(kept) <= MOST_ENTRIES:
        page = yield from past.timeline_page(asked, wanted, events, after, _PAGE)
        entries = yield from collect(_entries_of(page))
        entries = yield from _with_preemptors(entries, past, scoped)
        kept += keep_matching(entries, _COLUMNS, query, scoped)
        if len(page.moments) < _PAGE:
            break
        after = page.moments[-1]
    return kept


def _entries_of(page: "TimelinePage") -> Iterator[TimelineEntry]:
    """Yield a page's entries. Within one second, a Workload's latest transition comes first."""
    transitions: dict[int, list[Transition]] = {}
    for time, workload_id in page.moments:
        log = page.logs.get(workload_id)
        if log is None:  # It has just been pruned.
            continue
        if workload_id not in transitions:
            transitions[workload_id] = log.transitions()
        for transition in reversed(transitions[workload_id]):
            if transition.time == time:
                yield TimelineEntry(time, transition.kind, log, transition)


def _with_preemptors(entries: list[TimelineEntry], past: "Past", scoped: ScopedState) -> Steps[list[TimelineEntry]]:
    uids = {}
    for index, entry in enumerate(entries):
        if isinstance(entry.what, Transition) and entry.event == "preempted":
            uids[index] = preemption_in(entry.what.message).preemptor_uid
    if not any(uids.values()):
        return entries
    preemptors = yield from past.logs_by_uid(set(filter(None, uids.values())))
    for index, uid in uids.items():
        preemptor = preemptors.get(uid)
        if preemptor and scoped.sees(preemptor.namespace):
            entries[index] = entries[index]._replace(preemptor=preemptor)
    return entries


def _quota_entries(past: "Past", asked: TimeRange, scoped: ScopedState, query: Query) -> Steps[list[TimelineEntry]]:
    edits = yield from past.quota_edits(asked)
    entries = [TimelineEntry(edit.time, "quota_changed", _NO_LOG, edit) for edit in edits if _sees_edit(edit, scoped)]
    return keep_found(keep_matching(entries, _COLUMNS, query, scoped), _COLUMNS, query, scoped)


def _sees_edit(edit: QuotaChange, scoped: ScopedState) -> bool:
    # A Cohort may also hold quota in flavors that only other queues offer.
    if edit.kind == "Cohort" and not scoped.sees_object("ResourceFlavor", edit.flavor):
        return False
    return scoped.sees_object(edit.kind, edit.name)


TIMELINE = Table(
    name="timeline",
    description="What happened to Workloads and to quota in a range of time, newest first.",
    columns=_COLUMNS,
    items=from_record(_select),
    needs=(kinds.WORKLOADS,),
    uses=(*JOINED_KINDS, kinds.EVICTION_EVENTS),
    visible=everyone,
    parameters=(
        Parameter(
            "job",
            "The name that was submitted, or its Workload's. With one `namespace`, also that of a child Job or Pod.",
            is_list=True,
        ),
        *RANGE_PARAMETERS,
    ),
    keeps_order=True,
    brief="time,namespace,job,event,detail",
)
