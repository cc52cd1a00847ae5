"""Writes changes to the record. Each transaction loads some logs, folds the news into them, and saves them.

Transactions that write take turns, among all processes. A watched period is extended last, so it never claims more
than has been written.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from time import thread_time
from typing import NamedTuple, TypeVar
from uuid import uuid4

from sqlalchemy import Connection, exists, select

from ..model.core import same_uid
from ..model.pod_set import Shape
from ..model.view import EVERYWHERE
from . import folding, schema
from .changes import Census, Changes, Deletion, EndedJob, EvictionReport, Sighting, id_of
from .coverage import Period, last_watched
from .database import Database
from .log import WorkloadLog, digest, job_log_id, log_id
from .pod_sets import encode_pod_sets
from .quotas import write_quotas
from .rows import delete_logs, load_logs, logs_where, save_logs

Item = TypeVar("Item")

_CHUNK = 500
"""The most logs in one transaction."""
_PRUNE_EVERY_SECONDS = 600
_MOST_CHUNKS_PRUNED = 10


class Retention(NamedTuple):
    """How much is kept of the Workloads that are gone."""

    seconds: int
    most_workloads: int | None = None


class Writer:
    """One process's writes to one database."""

    def __init__(self, database: Database, retention: Retention | None, is_stopping: Callable[[], bool]) -> None:
        """Without `retention` nothing is deleted, and no period is claimed: the changes are those of a single look."""
        self._database = database
        self._retention = retention
        self._is_stopping = is_stopping
        self._name = uuid4().hex
        self._pruned_at = 0

    def write(self, changes: Changes, rest: Callable[[float], object]) -> None:
        """Write the changes. If that fails halfway, they can be written again.

        After each transaction, `rest` is given the seconds of CPU that it took.
        """
        for transaction in self._transactions(changes):
            if self._is_stopping():
                return
            started = thread_time()
            with self._database.writing() as connection:
                transaction(connection)
            rest(thread_time() - started)

    def _transactions(self, changes: Changes) -> Iterator[Callable[[Connection], object]]:
        now = changes.time
        for quotas in changes.quotas:
            yield partial(write_quotas, sighting=quotas, now=now)
        for sightings in _chunks(changes.sightings):
            yield partial(_write_sightings, sightings=sightings)
        for reports in _chunks(changes.evictions):
            yield partial(_write_evictions, reports=reports, now=now)
        for deletions in _chunks(changes.deletions):
            yield partial(_write_deletions, deletions=deletions)
        for ids in _chunks(changes.missing):
            yield partial(_write_missing, ids=ids)
        for census in changes.censuses:
            for ids in _chunks(self._missing_from(census)):
                yield partial(_write_missing, ids=ids)
        for ended_jobs in _chunks(changes.ended_jobs):
            yield partial(_write_ended_jobs, ended_jobs=ended_jobs, now=now)

        if self._retention is None:
            return
        yield partial(self._write_periods, periods=changes.periods)
        if changes.periods and now - self._pruned_at >= _PRUNE_EVERY_SECONDS:
            yield partial(self._prune, retention=self._retention, now=now)

    def _missing_from(self, census: Census) -> list[int]:
        """Return the ids of the Workloads that exist by the record, and not by the census."""
        columns = schema.workloads.c
        statement = select(columns.id, columns.namespace, columns.workload, columns.uid)
        statement = statement.where(columns.gone_at.is_(None), columns.first_seen <= census.known_by)
        if census.namespace != EVERYWHERE:
            statement = statement.where(columns.namespace == census.namespace)
        missing = []
        with self._database.reading() as connection:
            for stored_id, namespace, name, uid in connection.execute(statement):
                workload = census.workloads.get(namespace, {}).get(name)
                is_there = workload is not None and workload.uid == uid
                if not is_there and (namespace, name) not in census.malformed:
                    missing.append(stored_id)
        return missing

    def _write_periods(self, connection: Connection, periods: Sequence[Period]) -> None:
        watched = schema.watched
        for period in periods:
            key = {"writer": self._name, "namespace": period.namespace, "since": period.since}
            update = watched.update().filter_by(**key).values(until=period.until)
            if not connection.execute(update).rowcount:
                connection.execute(watched.insert().values(**key, until=period.until))

    def _prune(self, connection: Connection, retention: Retention, now: int) -> None:
        """Delete some of what is too old to keep. If more is left, the next write goes on with it."""
        workloads = schema.workloads.c
        kept_since = now - retention.seconds
        if retention.most_workloads is not None:
            newest_first = (
                select(workloads.gone_at).where(workloads.gone_at.is_not(None)).order_by(workloads.gone_at.desc())
            )
            first_surplus = connection.scalar(newest_first.offset(retention.most_workloads).limit(1))
            kept_since = max(kept_since, 0 if first_surplus is None else first_surplus + 1)

        most = _CHUNK * _MOST_CHUNKS_PRUNED
        ids = connection.scalars(select(workloads.id).where(workloads.gone_at < kept_since).limit(most)).all()
        shapes = set(connection.scalars(select(workloads.pod_sets).where(workloads.id.in_(ids))))
        delete_logs(connection, ids)
        is_used = exists().where(workloads.pod_sets == schema.pod_sets.c.id)
        connection.execute(schema.pod_sets.delete().where(schema.pod_sets.c.id.in_(shapes), ~is_used))

        connection.execute(schema.watched.delete().where(schema.watched.c.until < kept_since))
        if ids:
            forgotten = schema.cluster.c.kept_since
            connection.execute(schema.cluster.update().where(forgotten < kept_since).values(kept_since=kept_since))
        if len(ids) < most:
            self._pruned_at = now


def watched_periods(connection: Connection) -> list[Period]:
    """Return the periods that the record covers: those that were watched, less what has been deleted since."""
    watched = schema.watched.c
    kept_since = connection.scalar(select(schema.cluster.c.kept_since)) or 0
    rows = connection.execute(
        select(watched.namespace, watched.since, watched.until).where(watched.until >= kept_since)
    )
    return [Period(namespace, max(since, kept_since), until) for namespace, since, until in rows]


def _chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), _CHUNK):
        yield items[start : start + _CHUNK]


def save_pod_sets(connection: Connection, shapes: Iterable[Shape | None]) -> dict[Shape | None, int]:
    """Store those of the shapes that the record lacks, and return the id of each."""
    specs = {shape: encode_pod_sets(shape.pod_sets) for shape in set(shapes) if shape}
    ids: dict[Shape | None, int] = {shape: digest(spec) for shape, spec in specs.items()}
    stored = set(connection.scalars(select(schema.pod_sets.c.id).where(schema.pod_sets.c.id.in_(ids.values()))))
    new_specs = {ids[shape]: spec for shape, spec in specs.items() if ids[shape] not in stored}
    if new_specs:
        connection.execute(schema.pod_sets.insert(), [{"id": key, "spec": spec} for key, spec in new_specs.items()])
    return ids


def _write_sightings(connection: Connection, sightings: Sequence[Sighting]) -> None:
    ids = [id_of(sighting.workload) for sighting in sightings]
    stored = load_logs(connection, ids)
    pod_sets = save_pod_sets(connection, (sighting.workload.shape for sighting in sightings))
    watched_until = _watched_until(connection, sightings)
    logs = dict(stored)
    for key, sighting in zip(ids, sightings, strict=True):
        workload = sighting.workload
        log = logs.get(key) or WorkloadLog(
            key, workload.namespace, workload.name, workload.uid, first_seen=sighting.time
        )
        until = watched_until.get(workload.namespace, 0)
        logs[key] = folding.with_sighting(log, sighting, pod_sets.get(workload.shape), until)
    save_logs(connection, logs.values(), stored)
    had_runs = {key for key, log in stored.items() if log.runs}
    _delete_job_logs(connection, (log for log in logs.values() if log.runs and log.id not in had_runs))


def _watched_until(connection: Connection, sightings: Sequence[Sighting]) -> dict[str, int]:
    """Return when each namespace was last watched, of those in which a Workload has earlier runs to place."""
    namespaces = {sighting.workload.namespace for sighting in sightings if sighting.workload.past_run_seconds}
    periods = watched_periods(connection) if namespaces else []
    return {namespace: last_watched(periods, namespace) or 0 for namespace in namespaces}


def _delete_job_logs(connection: Connection, logs: Iterable[WorkloadLog]) -> None:
    """Delete the logs that stood in for these, where a Job's end was written before its Workload was seen."""
    ids = [job_log_id(log.namespace, log.job, log.job_uid) for log in logs if log.job and log.job_kind == "Job"]
    delete_logs(connection, ids)


def _write_evictions(connection: Connection, reports: Sequence[EvictionReport], now: int) -> None:
    # The namespace is part of the id, so an Event cannot add to the log of a Workload in another.
    ids = [log_id(event.namespace, event.subject.name, uid) for event, uid in reports]
    stored = load_logs(connection, ids)
    logs = dict(stored)
    for key, (event, uid) in zip(ids, reports, strict=True):
        log = logs.get(key) or WorkloadLog(key, event.namespace, event.subject.name, uid, first_seen=now, gone_at=now)
        logs[key] = folding.with_event(log, event)
    save_logs(connection, logs.values(), stored)


def _write_deletions(connection: Connection, deletions: Sequence[Deletion]) -> None:
    ids = [id_of(deletion.workload) for deletion in deletions]
    stored = load_logs(connection, ids)
    logs = dict(stored)
    for key, deletion in zip(ids, deletions, strict=True):
        if key in logs:
            logs[key] = folding.with_deletion(logs[key], deletion.time, seen=True)
    save_logs(connection, logs.values(), stored)


def _write_missing(connection: Connection, ids: Sequence[int]) -> None:
    """End the logs of Workloads that went while nobody watched, at the last time that somebody did."""
    stored = load_logs(connection, ids)
    periods = watched_periods(connection)
    logs = [
        folding.with_deletion(log, last_watched(periods, log.namespace) or 0, seen=False) for log in stored.values()
    ]
    save_logs(connection, logs, stored)


def _write_ended_jobs(connection: Connection, ended_jobs: Sequence[EndedJob], now: int) -> None:
    """Finish the logs of these Jobs' Workloads that are gone, and make one for each Job that has none."""
    workloads = schema.workloads.c
    names = {ended.job.name for ended in ended_jobs}
    namespaces = {ended.job.namespace for ended in ended_jobs}
    stored = logs_where(connection, workloads.job.in_(names) & workloads.namespace.in_(namespaces))
    by_job: dict[tuple[str, str | None], list[WorkloadLog]] = {}
    for log in stored.values():
        by_job.setdefault((log.namespace, log.job), []).append(log)

    logs = []
    without_log = []
    for ended in ended_jobs:
        job = ended.job
        own_logs = [log for log in by_job.get((job.namespace, job.name), ()) if same_uid(log.job_uid, job.uid)]
        if own_logs:
            # Variants go at the same time, and only one of them has run.
            latest = max(own_logs, key=lambda log: (log.last_time, len(log.runs)))
            logs.append(folding.with_job_end(latest, ended))
        elif not job.prebuilt_workload:
            without_log.append(ended)

    pod_sets = save_pod_sets(connection, (ended.job.shape for ended in without_log))
    logs += filter(None, (folding.log_of_job(ended, pod_sets.get(ended.job.shape), now) for ended in without_log))
    save_logs(connection, logs, stored)
