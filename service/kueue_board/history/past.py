"""The queries of the record, for one request. Each runs in another thread, and is waited for in steps."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, and_, case, func, null, or_, select, text, tuple_

from ..model import kinds
from ..model.steps import Steps, sorted_in_steps
from ..model.view import View
from .coverage import FOREVER, Period, TimeRange, gaps_in, last_watched
from .keeper import Keeper
from .log import WorkloadLog
from .questions import Alike, Filter, ListedRun, QuotaChange
from .quotas import quota_changes
from .rows import RUN_COLUMNS, load_logs, logs_where, run_from
from .schema import LASTING_SECONDS, quotas, runs, timeline, workloads

_LAG_SECONDS = 5
"""A period that was extended as lately as this is still going on."""
_SEARCHED = ("namespace", "job", "workload", "user", "local_queue", "cluster_queue")


class Moment(NamedTuple):
    """A second in which a Workload had a transition."""

    time: int
    workload_id: int


class TimelinePage(NamedTuple):
    """Some moments, the newest first, and the logs of their Workloads by id."""

    moments: list[Moment]
    logs: dict[int, WorkloadLog]


class Past:
    """A record, and what it covers as of one view."""

    def __init__(self, keeper: Keeper, view: View, periods: list[Period]) -> None:
        self.keeper = keeper
        self._view = view
        self._periods = periods
        self._last_watched: dict[str, int | None] = {}

    # What it covers

    def gaps(self, asked: TimeRange, namespaces: Iterable[str]) -> list[TimeRange]:
        """Return the parts of a range in which any of the namespaces was not watched. EVERYWHERE stands for all."""
        going_on = [
            Period(namespace, self._watched_until(namespace) or 0, FOREVER)
            for namespace in self._view.source_statuses[kinds.WORKLOADS]
            if self.is_watched(namespace)
        ]
        return gaps_in(asked, [*self._periods, *going_on], namespaces)

    def is_watched(self, namespace: str) -> bool:
        """Return whether some process is recording a namespace now."""
        until = self._watched_until(namespace)
        return self._is_current(namespace) and until is not None and until >= self._view.now - _LAG_SECONDS

    def known_until(self, namespace: str) -> int:
        """Return the time up to which a namespace's unfinished runs are known to have run."""
        if self._is_current(namespace):
            return self._view.now
        status = self._view.source_status(kinds.WORKLOADS, namespace)
        last_read = status.last_success if status and not self.keeper.failure else None
        return min(max(self._watched_until(namespace) or 0, last_read or 0), self._view.now)

    def _is_current(self, namespace: str) -> bool:
        status = self._view.source_status(kinds.WORKLOADS, namespace)
        is_read = self._view.from_files or (status is not None and status.state == "ok")
        return is_read and not self.keeper.failure

    def _watched_until(self, namespace: str) -> int | None:
        if namespace not in self._last_watched:
            self._last_watched[namespace] = last_watched(self._periods, namespace)
        return self._last_watched[namespace]

    # Runs

    def usage_rows(
        self, window: TimeRange, wanted: Filter, names: Collection[str], with_cohorts: bool
    ) -> Steps[Sequence[Any]]:
        """Return what `usage.py` sums of the runs that overlap a window; `with_cohorts`, of all that may borrow too.

        Of the columns that hold names, only those in `names` are read, and the others are null. A run that has not
        ended always has its namespace, which tells how long it was watched.
        """
        column = runs.c
        figures = (column.started, column.ended, column.waited, column.ending, column.admissions, column.estimated)
        unread = {"namespace": case((column.ended.is_(None), column.namespace))}
        shared = [column[name] if name in names else unread.get(name, null()) for name in Alike._fields[:-1]]
        conditions = _conditions(runs, wanted)
        if conditions and with_cohorts:
            conditions = [or_(and_(*conditions), _may_borrow(window))]
        statement = select(*figures, column.resizes, *shared, column.holding)
        statement = statement.where(_overlaps(window), *conditions)

        def query(connection: Connection) -> Sequence[Any]:
            with connection.execute(statement) as result:
                # The driver's own tuples are quicker to make and to slice than SQLAlchemy's rows.
                return result.cursor.fetchall()

        return self.keeper.read(query)

    def next_start(self, time: int) -> Steps[int | None]:
        """Return when the first run began that did so at or after a time."""

        def query(connection: Connection) -> int | None:
            first = select(func.min(runs.c.started)).where(runs.c.started >= time)
            starts = [connection.scalar(first.where(runs.c.lasting == lasting)) for lasting in (False, True)]
            return min((start for start in starts if start is not None), default=None)

        return self.keeper.read(query)

    def newest_runs(self, asked: TimeRange, wanted: Filter, most: int) -> Steps[list[ListedRun]]:
        """Return at most so many of the runs that overlap a range, the last to start first."""
        of_workload = [workloads.c[name] for name in ListedRun._fields[:-2]]
        statement = select(*of_workload, runs.c.reason, *RUN_COLUMNS)
        statement = statement.join_from(runs, workloads, runs.c.workload_id == workloads.c.id)
        width = len(of_workload) + 1

        def query(connection: Connection) -> list[ListedRun]:
            matching = statement.where(*_conditions(runs, wanted._replace(search=None)))
            matching = matching.where(*_name_conditions(connection, wanted, runs.c.workload_id, runs.c.cohort))
            found: list[ListedRun] = []
            # Each half of the index is in order of time, and the two together are not.
            for half in _overlapping_halves(asked):
                rows = connection.execute(matching.where(half).order_by(runs.c.started.desc()).limit(most))
                found += (ListedRun._make((*row[:width], run_from(row[width:]))) for row in rows)
            return found

        # To sort them in the other thread would keep the interpreter from the event loop until it was done.
        unsorted = yield from self.keeper.read(query)
        newest_first = yield from sorted_in_steps(unsorted, _newest_first)
        return newest_first[:most]

    def count_untimed_preemptions(self, asked: TimeRange, wanted: Filter) -> Steps[int]:
        """Return how many of the preemptions that usage counts in a range have no known time."""
        in_range = and_(text("untimed_preemptions > 0"), runs.c.ended > asked.start)
        statement = select(func.sum(runs.c.untimed_preemptions)).where(in_range, runs.c.ended <= asked.end)
        statement = statement.join_from(runs, workloads, runs.c.workload_id == workloads.c.id)

        def query(connection: Connection) -> int:
            conditions = [*_conditions(workloads, wanted), *_name_conditions(connection, wanted, runs.c.workload_id)]
            return int(connection.scalar(statement.where(*conditions)) or 0)

        return self.keeper.read(query)

    # Workloads

    def timeline_page(
        self, asked: TimeRange, wanted: Filter, events: Collection[str] | None, after: Moment | None, size: int
    ) -> Steps[TimelinePage]:
        """Return the newest moments of a range that come `after` one of the page before."""
        time = timeline.c.time
        workload_id = timeline.c.workload_id
        statement = select(time, workload_id).distinct().where(time >= asked.start, time < asked.end)
        statement = statement.order_by(time.desc(), workload_id.desc()).limit(size)
        statement = statement.where(*_conditions(timeline, Filter(wanted.namespaces)))
        if after:
            statement = statement.where(time <= after.time, tuple_(time, workload_id) < after)
        if events is not None:
            statement = statement.where(timeline.c.event.in_(events))
        if wanted.values or wanted.search:
            statement = statement.join_from(timeline, workloads, workload_id == workloads.c.id)
            statement = statement.where(*_conditions(workloads, Filter(values=wanted.values)))

        def query(connection: Connection) -> TimelinePage:
            rows = connection.execute(statement.where(*_name_conditions(connection, wanted, workload_id)))
            moments = [Moment(*row) for row in rows]
            return TimelinePage(moments, load_logs(connection, {moment.workload_id for moment in moments}))

        return self.keeper.read(query)

    def logs_by_uid(self, uids: Collection[str]) -> Steps[dict[str | None, WorkloadLog]]:
        """Return the logs of the Workloads with these UIDs. One that is known only from an Event may be forged."""
        was_seen = workloads.c.version != "[]"
        logs = yield from self.keeper.read(partial(logs_where, condition=workloads.c.uid.in_(uids) & was_seen))
        return {log.uid: log for log in logs.values()}

    def last_logs(self, wanted: Filter, most: int) -> Steps[list[WorkloadLog]]:
        """Return the logs of the Workloads of these names that are gone, the last to go first."""
        statement = select(workloads.c.id).where(*_conditions(workloads, wanted), _named(wanted.names or ()))

        def query(connection: Connection) -> list[WorkloadLog]:
            # An expression, so that the index of names is used and not that of times.
            gone_at = workloads.c.gone_at + 0
            ids = connection.scalars(statement.where(gone_at.is_not(None)).order_by(gone_at.desc()).limit(most)).all()
            logs = load_logs(connection, ids)
            return [logs[key] for key in ids if key in logs]

        return self.keeper.read(query)

    # Quota

    def quota_edits(self, asked: TimeRange) -> Steps[list[QuotaChange]]:
        conditions = (quotas.c.is_edit.is_(True), quotas.c.time >= asked.start, quotas.c.time < asked.end)
        return self.keeper.read(lambda connection: quota_changes(connection, *conditions))

    def cluster_queue_quotas(self) -> Steps[list[QuotaChange]]:
        """Return every value that the ClusterQueues' quotas have had, the oldest first."""
        return self.keeper.read(lambda connection: quota_changes(connection, quotas.c.kind == "ClusterQueue"))


def _newest_first(listed: ListedRun) -> tuple[int, str, str]:
    return -listed.run.started, listed.namespace, listed.job or ""


def _overlapping_halves(asked: TimeRange) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    """Return the conditions that a short run, and a lasting one, overlaps a range. A run of no length may."""
    column = runs.c
    reaches_in = or_(column.ended > asked.start, column.ended.is_(None), column.started >= asked.start)
    overlaps = and_(column.started < asked.end, reaches_in)
    short = and_(column.lasting == False, column.started >= asked.start - LASTING_SECONDS, overlaps)  # noqa: E712
    return short, and_(column.lasting == True, overlaps)  # noqa: E712  (PostgreSQL uses no index for IS)


def _overlaps(asked: TimeRange) -> ColumnElement[bool]:
    return or_(*_overlapping_halves(asked))


def _may_borrow(window: TimeRange) -> ColumnElement[bool]:
    """Return the condition that a run's ClusterQueue has a run with a cohort in a window."""
    has_cohort = runs.c.cohort.is_not(None)
    queues = select(runs.c.cluster_queue).where(_overlaps(window), has_cohort).correlate(None)
    # The first test spares the subquery where every run has a cohort.
    return or_(has_cohort, runs.c.cluster_queue.in_(queues))


def _conditions(table: Table, wanted: Filter) -> list[ColumnElement[bool]]:
    """Return the conditions for a filter's namespaces and values, of those columns that the table has."""
    values = dict(wanted.values)
    if wanted.namespaces is not None:
        values["namespace"] = wanted.namespaces
    return [table.c[name].in_(allowed) for name, allowed in values.items() if name in table.c]


def _named(names: Collection[str]) -> ColumnElement[bool]:
    return or_(workloads.c.job.in_(names), workloads.c.workload.in_(names))


def _name_conditions(
    connection: Connection, wanted: Filter, workload_id: ColumnElement[int], *also_searched: ColumnElement[str]
) -> list[ColumnElement[bool]]:
    """Return the conditions for a filter's names and its search. A search needs `workloads` joined."""
    conditions: list[ColumnElement[bool]] = []
    if wanted.names is not None:
        conditions.append(workload_id.in_(select(workloads.c.id).where(_named(wanted.names)).correlate(None)))
    search = wanted.search
    if search and search.isascii():
        searched = [*(workloads.c[name] for name in _SEARCHED), *also_searched]
        conditions.append(or_(*(column.icontains(search, autoescape=True) for column in searched)))
    elif search:
        # Only a user's name can hold such text, and SQLite knows the cases of no other letters than ASCII's.
        users = connection.scalars(select(workloads.c.user).distinct())
        conditions.append(workloads.c.user.in_([user for user in users if user and search in user.casefold()]))
    return conditions
