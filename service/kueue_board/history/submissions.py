"""The query that a replay starts from: the Workloads of a range, and those that were there as it began."""

from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from ..model.pod_set import PodSet
from .coverage import TimeRange
from .log import WorkloadLog
from .pod_sets import decode_pod_sets
from .rows import logs_where
from .schema import pod_sets, workloads


class Submissions(NamedTuple):
    logs: list[WorkloadLog]
    pod_sets: dict[int, tuple[PodSet, ...]]
    """By id."""
    until: int
    """The end of the range, or an earlier time if it holds too many Workloads."""


def submissions(connection: Connection, asked: TimeRange, most: int) -> Submissions:
    """Return the Workloads that existed at the start of a range, and at most so many that were created in it."""
    created = workloads.c.created
    in_range = select(created).where(created >= asked.start, created < asked.end)
    first_too_many = connection.scalar(in_range.order_by(created).offset(most).limit(1))
    until = asked.end if first_too_many is None else first_too_many

    outlasts_start = or_(workloads.c.gone_at.is_(None), workloads.c.gone_at >= asked.start)
    is_wanted = (created < until) & outlasts_start
    logs = logs_where(connection, is_wanted)
    used = select(workloads.c.pod_sets).where(is_wanted)
    specs = connection.execute(select(pod_sets.c.id, pod_sets.c.spec).where(pod_sets.c.id.in_(used)))
    # Names break the ties within a second. The ids would, too, but they follow the order in which the objects arrived.
    in_order = sorted(logs.values(), key=lambda log: (log.created or 0, log.namespace, log.workload or log.job or ""))
    return Submissions(in_order, {key: decode_pod_sets(spec) for key, spec in specs}, until)
