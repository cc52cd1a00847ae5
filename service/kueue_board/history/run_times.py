"""The recorded runs that the start estimates learn from. They are bounded, however long the record is."""

from sqlalchemy import Connection, func, select

from .pod_sets import decode_pod_sets
from .runs import OUT_OF_TIME, RecordedRuns, Run, identity_of, is_cut_short, shared_traits, size_of
from .schema import pod_sets, runs, workloads

MOST_RUNS = 10_000
_MOST_CONSIDERED = 50_000


def recorded_runs(connection: Connection) -> RecordedRuns:
    """Return the latest runs of each family of Jobs, so that a flood of one kind does not crowd out a rare one."""
    run = runs.c
    workload = workloads.c
    # Going by start, and not by end, favours no run time.
    starts = select(run.started).where(run.lasting == False).order_by(run.started.desc())  # noqa: E712
    since = connection.scalar(starts.offset(_MOST_CONSIDERED).limit(1)) or 0
    rank = func.row_number().over(partition_by=(run.namespace, run.family), order_by=run.started.desc()).label("rank")
    chosen = (
        select(run.workload_id, run.family, run.started, run.ended, run.reason, rank)
        .where(run.lasting.in_((False, True)), run.started >= since, run.family.is_not(None))
        .order_by(rank, run.started.desc())
        .limit(MOST_RUNS)
        .subquery()
    )
    names = (workload.namespace, workload.workload, workload.uid, workload.job_kind, workload.job_uid, workload.job)
    traits = (workload.local_queue, workload.pod_sets, workload.time_limit, workload.priority_class, workload.user)
    statement = select(chosen, *names, *traits, workload.created)
    rows = connection.execute(statement.join_from(chosen, workloads, chosen.c.workload_id == workload.id)).all()

    specs = select(pod_sets).where(pod_sets.c.id.in_({row.pod_sets for row in rows}))
    sizes = {key: size_of(decode_pod_sets(spec)) for key, spec in connection.execute(specs)}
    found: dict[str, dict[str, Run]] = {}
    for row in rows:
        queue = (row.namespace, row.local_queue)
        size = sizes.get(row.pod_sets)
        shared = shared_traits(queue, row.family, size, row.time_limit, row.priority_class, row.user)
        cut_short = row.reason in (OUT_OF_TIME, "DeadlineExceeded") or is_cut_short(
            row.ended - row.started, row.time_limit
        )
        waited = row.started - (row.created or row.started)
        identity = identity_of(row.job_kind, row.job_uid, row.uid, row.workload or row.job)
        found.setdefault(row.namespace, {})[identity] = Run(shared, row.started, row.ended, cut_short, waited)
    return found
