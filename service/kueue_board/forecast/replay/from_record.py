"""Reading the record's logs as the Jobs of a replay."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from ...history.coverage import TimeRange
from ...history.holdings import Holding
from ...history.log import EVICTIONS, AdmittedRun, WorkloadLog
from ...model import kinds
from ...model.fields import share
from ...model.pod_set import Shape, shape_of
from ...model.steps import Steps
from ...model.view import View
from .jobs import Amounts, JobColumns, RecordedJob, RecordedRun, Resizes

if TYPE_CHECKING:
    from ...history.keeper import Keeper

_LOGS_AT_ONCE = 500
"""A log takes many times the memory of its Job, so only so many are held."""


class RecordedJobs(NamedTuple):
    jobs: Sequence[RecordedJob]
    """In order of submission."""
    unreadable: int
    """The Workloads that are left out because the record lacks their pod sets."""
    until: int
    """The end of the range, or an earlier time if it holds too many Workloads."""


def recorded_jobs(keeper: "Keeper", asked: TimeRange, most: int, view: View) -> Steps[RecordedJobs]:
    """Return the Jobs that had not ended by the start of a range, and at most so many that were submitted in it."""
    from ...history.submissions import load_batch, submissions

    found = yield from keeper.read(partial(submissions, asked=asked, most=most))
    shapes: dict[int | None, Shape] = {}
    jobs = JobColumns()
    unreadable = 0
    for first in range(0, len(found.ids), _LOGS_AT_ONCE):
        ids = list(found.ids[first : first + _LOGS_AT_ONCE])
        logs, pod_sets = yield from keeper.read(partial(load_batch, ids=ids, known_pod_sets=shapes))
        for key, specs in pod_sets.items():
            shapes[key] = shape_of(specs)
            yield
        for log in logs:
            # Under concurrent admission a Job is its variant that ran, or else its parent.
            is_spare_variant = log.variant_of is not None and not log.runs
            if is_spare_variant or (log.namespace, log.workload or "") in found.ran_as_variant:
                continue
            if log.pod_sets not in shapes:
                unreadable += 1
                continue
            job = _job_of(log, shapes[log.pod_sets], view)
            ended = job.runs[-1].ended if job.completed else job.deleted_at
            if ended is None or ended > asked.start or job.submitted >= asked.start:
                jobs.append(job)
            yield
    return RecordedJobs(jobs, unreadable, found.until)


def _job_of(log: WorkloadLog, shape: Shape, view: View) -> RecordedJob:
    present = None if log.gone_at else view.of(kinds.WORKLOADS, log.namespace).get(log.workload or "")
    is_held_back = present is not None and (not present.active or present.gated_by is not None)
    last = log.runs[-1] if log.runs else None
    has_ended = last is not None and last.ended is not None
    completed = last is not None and has_ended and (last.ending not in EVICTIONS or is_held_back or _was_stopped(log))
    finish = log.finish
    left_at = finish.time if finish else log.gone_at
    return RecordedJob(
        namespace=share(log.namespace),
        local_queue=share(log.local_queue),
        cluster_queue=share(log.cluster_queue),
        submitted=log.created or 0,
        shape=shape,
        runs=tuple(map(_run_of, log.runs)),
        completed=completed,
        deleted_at=None if completed else left_at,
        priority=log.priority,
        priority_class=share(log.priority_class),
        time_limit=log.time_limit,
        service=log.service,
        held_back=is_held_back and not log.runs,
        check_seconds=_check_seconds(log),
        resizes=tuple(map(_resizes_of, log.runs)) if any(run.resizes for run in log.runs) else (),
    )


def _was_stopped(log: WorkloadLog) -> bool:
    """Return whether its last eviction was a deactivation, as at its time limit."""
    evictions = [transition for transition in log.observed if transition.kind in EVICTIONS]
    return bool(evictions) and (evictions[-1].reason or "").startswith("Deactivated")


def _run_of(run: AdmittedRun) -> RecordedRun:
    return RecordedRun(run.started, run.ended, _amounts_of(run.holding), preempted=run.ending == "preempted")


def _resizes_of(run: AdmittedRun) -> Resizes:
    return tuple((resize.time, _amounts_of(resize.holding)) for resize in run.resizes)


@lru_cache(maxsize=256)
def _amounts_of(holding: Holding | None) -> Amounts:
    """Return the amounts by flavor and resource, as a mapping that many runs share."""
    shares = holding.shares if holding else ()
    return {(part.flavor, part.resource): part.amount for part in shares}


def _check_seconds(log: WorkloadLog) -> int:
    """Return how long it held quota before its first admission."""
    if not log.runs:
        return 0
    admitted = log.runs[0].started
    reserved = [seen.time for seen in log.observed if seen.kind == "quota_reserved" and seen.time <= admitted]
    return admitted - reserved[-1] if reserved else 0
