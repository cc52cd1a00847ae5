"""Reading the record's logs as the Jobs of a replay."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...history.log import EVICTIONS, AdmittedRun, WorkloadLog
from ...model import kinds
from ...model.pod_set import PodSet, Shape, shape_of
from ...model.steps import Steps, batches
from ...model.view import View
from .jobs import RecordedJob, RecordedRun


class RecordedJobs(NamedTuple):
    jobs: list[RecordedJob]
    unreadable: int
    """The Workloads that are left out because the record lacks their pod sets."""


def recorded_jobs(
    logs: Sequence[WorkloadLog], pod_sets: Mapping[int, tuple[PodSet, ...]], start: int, view: View
) -> Steps[RecordedJobs]:
    """Return the Jobs that had not ended by `start`."""
    shapes: dict[int | None, Shape] = {}
    for key, specs in pod_sets.items():
        shapes[key] = shape_of(specs)
        yield
    # Under concurrent admission a Job is its variant that ran, or else its parent.
    ran_as_variant = {(log.namespace, log.variant_of) for log in logs if log.variant_of and log.runs}
    jobs = []
    unreadable = 0
    for batch in batches(logs):
        for log in batch:
            is_spare_variant = log.variant_of is not None and not log.runs
            if is_spare_variant or (log.namespace, log.workload or "") in ran_as_variant:
                continue
            if log.pod_sets not in shapes:
                unreadable += 1
                continue
            job = _job_of(log, shapes[log.pod_sets], view)
            ended = job.runs[-1].ended if job.completed else job.deleted_at
            if ended is None or ended > start or job.submitted >= start:
                jobs.append(job)
        yield
    return RecordedJobs(jobs, unreadable)


def _job_of(log: WorkloadLog, shape: Shape, view: View) -> RecordedJob:
    present = None if log.gone_at else view.of(kinds.WORKLOADS, log.namespace).get(log.workload or "")
    is_held_back = present is not None and (not present.active or present.gated_by is not None)
    last = log.runs[-1] if log.runs else None
    has_ended = last is not None and last.ended is not None
    completed = last is not None and has_ended and (last.ending not in EVICTIONS or is_held_back or _was_stopped(log))
    finish = log.finish
    left_at = finish.time if finish else log.gone_at
    return RecordedJob(
        namespace=log.namespace,
        local_queue=log.local_queue,
        cluster_queue=log.cluster_queue,
        submitted=log.created or 0,
        shape=shape,
        runs=[_run_of(run) for run in log.runs],
        completed=completed,
        deleted_at=None if completed else left_at,
        priority=log.priority,
        priority_class=log.priority_class,
        time_limit=log.time_limit,
        service=log.service,
        held_back=is_held_back and not log.runs,
        check_seconds=_check_seconds(log),
    )


def _was_stopped(log: WorkloadLog) -> bool:
    """Return whether its last eviction was a deactivation, as at its time limit."""
    evictions = [transition for transition in log.observed if transition.kind in EVICTIONS]
    return bool(evictions) and (evictions[-1].reason or "").startswith("Deactivated")


def _run_of(run: AdmittedRun) -> RecordedRun:
    shares = run.holding.shares if run.holding else ()
    held = {(share.flavor, share.resource): share.amount for share in shares}
    return RecordedRun(run.started, run.ended, held, preempted=run.ending == "preempted")


def _check_seconds(log: WorkloadLog) -> int:
    """Return how long it held quota before its first admission."""
    if not log.runs:
        return 0
    admitted = log.runs[0].started
    reserved = [seen.time for seen in log.observed if seen.kind == "quota_reserved" and seen.time <= admitted]
    return admitted - reserved[-1] if reserved else 0
