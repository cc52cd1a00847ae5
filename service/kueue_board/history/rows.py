"""Loading and saving logs. A log is a row of `workloads`, and its rows of `runs` and `timeline`."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, select

from . import schema
from .holdings import decode_holding, encode_holding
from .log import AdmittedRun, Resize, Transition, WorkloadLog
from .runs import stem, tells_run_time

Row = dict[str, Any]

_PLAIN_FIELDS = WorkloadLog._fields[:-3]
_WORKLOAD_COLUMNS = [schema.workloads.c[name] for name in (*_PLAIN_FIELDS, "version", "observed")]
RUN_COLUMNS = [schema.runs.c[name] for name in AdmittedRun._fields]


def load_logs(connection: Connection, ids: Collection[int]) -> dict[int, WorkloadLog]:
    """Return the logs that the record has of these ids."""
    return logs_where(connection, schema.workloads.c.id.in_(ids)) if ids else {}


def logs_where(connection: Connection, condition: ColumnElement[bool]) -> dict[int, WorkloadLog]:
    """Return, by id, the logs whose row of `workloads` meets a condition."""
    runs = schema.runs
    joined = schema.workloads.outerjoin(runs, runs.c.workload_id == schema.workloads.c.id)
    # One statement, so that a write between two cannot part a log from its runs.
    statement = select(*_WORKLOAD_COLUMNS, runs.c.number, *RUN_COLUMNS).select_from(joined).where(condition)
    width = len(_WORKLOAD_COLUMNS)
    workload_rows = {}
    runs_by_id: dict[int, dict[int, AdmittedRun]] = defaultdict(dict)
    for row in connection.execute(statement):
        workload_rows[row[0]] = row[:width]
        number = row[width]
        if number is not None:
            runs_by_id[row[0]][number] = run_from(row[width + 1 :])
    return {log_id: _log_from(row, runs_by_id[log_id]) for log_id, row in workload_rows.items()}


def _log_from(row: Sequence[Any], runs: Mapping[int, AdmittedRun]) -> WorkloadLog:
    *plain, version, observed = row
    transitions = tuple(Transition(*fields) for fields in json.loads(observed))
    in_order = tuple(runs[number] for number in sorted(runs))
    return WorkloadLog._make((*plain, tuple(json.loads(version)), transitions, in_order))


def run_from(row: Sequence[Any]) -> AdmittedRun:
    """Return the run in the values of `RUN_COLUMNS`."""
    started, ended, holding, cluster_queue, cohort, waited, ending, resizes, *rest = row
    return AdmittedRun(
        started, ended, decode_holding(holding), cluster_queue, cohort, waited, ending, _decode_resizes(resizes), *rest
    )


def _decode_resizes(text: str | None) -> tuple[Resize, ...]:
    if text is None:
        return ()
    return tuple(Resize(time, decode_holding(holding)) for time, holding in json.loads(text))


def save_logs(connection: Connection, logs: Iterable[WorkloadLog], stored: Mapping[int, WorkloadLog]) -> None:
    """Replace the rows of those logs that differ from what is `stored`."""
    changed = [log for log in logs if log != stored.get(log.id)]
    delete_logs(connection, [log.id for log in changed if log.id in stored])
    run_rows = []
    timeline_rows = []
    for log in changed:
        transitions = log.transitions()
        run_rows += _run_rows(log, transitions)
        timeline_rows += _timeline_rows(log, transitions)
    _insert(connection, schema.workloads, [_workload_row(log) for log in changed])
    _insert(connection, schema.runs, run_rows)
    _insert(connection, schema.timeline, timeline_rows)


def delete_logs(connection: Connection, ids: Collection[int]) -> None:
    if ids:
        for key in (schema.workloads.c.id, schema.runs.c.workload_id, schema.timeline.c.workload_id):
            connection.execute(key.table.delete().where(key.in_(ids)))


def _insert(connection: Connection, table: Table, rows: list[Row]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def _workload_row(log: WorkloadLog) -> Row:
    row = dict(zip(_PLAIN_FIELDS, log, strict=False))
    row["version"] = json.dumps(log.version)
    row["observed"] = json.dumps([(seen.time, seen.kind, seen.reason, seen.message) for seen in log.observed])
    return row


def _run_rows(log: WorkloadLog, transitions: list[Transition]) -> list[Row]:
    endings: dict[int, list[Transition]] = defaultdict(list)
    for transition in transitions:
        if transition.run and transition.kind != "admitted":
            endings[id(transition.run)].append(transition)
    return [_run_row(log, number, run, endings[id(run)]) for number, run in enumerate(log.runs)]


def _run_row(log: WorkloadLog, number: int, run: AdmittedRun, endings: list[Transition]) -> Row:
    """Return a run's row. `endings` are the transitions that ended it, or the runs that it stands for."""
    reason = endings[-1].reason if endings else None
    resizes = [(resize.time, encode_holding(resize.holding)) for resize in run.resizes]
    return run._asdict() | {
        "workload_id": log.id,
        "number": number,
        "holding": encode_holding(run.holding),
        "resizes": json.dumps(resizes) if resizes else None,
        "namespace": log.namespace,
        "job": log.job,
        "user": log.user,
        "local_queue": log.local_queue,
        "reason": reason,
        "family": stem(log.job or log.workload or "") if tells_run_time(log, run, reason) else None,
        "lasting": run.ended is None or run.ended - run.started > schema.LASTING_SECONDS,
        "untimed_preemptions": run.admissions - len(endings) if run.ending == "preempted" else 0,
    }


def _timeline_rows(log: WorkloadLog, transitions: list[Transition]) -> list[Row]:
    moments = dict.fromkeys((transition.time, transition.kind) for transition in transitions)
    return [{"workload_id": log.id, "time": time, "event": kind, "namespace": log.namespace} for time, kind in moments]
