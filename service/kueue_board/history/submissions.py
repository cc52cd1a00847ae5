"""The queries that a replay starts from: the Workloads of a range, and those that were there as it began."""

from array import array
from collections.abc import Container, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, or_, select

from ..model.pod_set import PodSet
from .coverage import TimeRange
from .log import WorkloadLog
from .pod_sets import decode_pod_sets
from .rows import load_logs
from .schema import pod_sets, runs, workloads


class Submissions(NamedTuple):
    ids: Sequence[int]
    """Of their logs, in order of creation."""
    ran_as_variant: set[tuple[str, str]]
    """With concurrent admission, the namespaces and names of those of which a variant has run."""
    until: int
    """The end of the range, or an earlier time if it holds too many Workloads."""


class Batch(NamedTuple):
    logs: list[WorkloadLog]
    pod_sets: dict[int, tuple[PodSet, ...]]
    """By id."""


def submissions(connection: Connection, asked: TimeRange, most: int) -> Submissions:
    """Return the Workloads that existed at the start of a range, and at most so many that were created in it."""
    created = workloads.c.created
    in_range = select(created).where(created >= asked.start, created < asked.end)
    first_too_many = connection.scalar(in_range.order_by(created).offset(most).limit(1))
    until = asked.end if first_too_many is None else first_too_many

    outlasts_start = or_(workloads.c.gone_at.is_(None), workloads.c.gone_at >= asked.start)
    is_wanted = (created < until) & outlasts_start
    # Names break the ties within a second. The ids would, too, but they follow the order in which the objects arrived.
    name = func.coalesce(workloads.c.workload, workloads.c.job, "")
    rows = select(created, workloads.c.namespace, name, workloads.c.id).where(is_wanted)
    ids = array("q")
    for _, same_second in groupby(connection.execute(rows.order_by(created, workloads.c.id)), key=itemgetter(0)):
        # They are sorted here, since each database collates text in its own way. A space sorts before any name.
        named = [(f"{namespace} {workload}", log_id) for _, namespace, workload, log_id in same_second]
        named.sort(key=itemgetter(0))
        ids.extend(log_id for _, log_id in named)

    has_run = exists().where(runs.c.workload_id == workloads.c.id)
    variants = select(workloads.c.namespace, workloads.c.variant_of).where(workloads.c.variant_of.is_not(None))
    ran_as_variant = {
        (namespace, parent) for namespace, parent in connection.execute(variants.where(is_wanted, has_run))
    }
    return Submissions(ids, ran_as_variant, until)


def load_batch(connection: Connection, ids: Sequence[int], known_pod_sets: Container[int | None]) -> Batch:
    """Return the logs of these ids, in their order, and those of their pod sets that are not known yet."""
    logs = load_logs(connection, ids)
    wanted = {log.pod_sets for log in logs.values() if log.pod_sets is not None and log.pod_sets not in known_pod_sets}
    specs = connection.execute(select(pod_sets.c.id, pod_sets.c.spec).where(pod_sets.c.id.in_(wanted)))
    # A log may have become too old to keep since its id was read.
    in_order = [logs[key] for key in ids if key in logs]
    return Batch(in_order, {key: decode_pod_sets(spec) for key, spec in specs})
