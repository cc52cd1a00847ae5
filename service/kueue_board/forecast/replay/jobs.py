"""The Jobs that a replay starts from, and how long each is taken to run."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from ...model.pod_set import Shape
from ...model.steps import Steps, batches

_SECONDS_WITHOUT_EVIDENCE = 3600


class RecordedRun(NamedTuple):
    """One admission of a Job."""

    started: int
    ended: int | None
    held: Mapping[tuple[str | None, str], int]
    """By flavor, where that is known, and resource."""
    preempted: bool = False


class RecordedJob(NamedTuple):
    """A Job as it was submitted, and what became of it."""

    namespace: str
    local_queue: str | None
    cluster_queue: str | None
    """The one that it was last in."""
    submitted: int
    shape: Shape
    runs: Sequence[RecordedRun] = ()
    completed: bool = False
    """Its last run was to its end, so that is its run time."""
    deleted_at: int | None = None
    """When it was deleted or finished, if it had not `completed`."""
    priority: int | None = None
    priority_class: str | None = None
    time_limit: int | None = None
    service: bool = False
    """It runs until someone stops it."""
    held_back: bool = False
    """It has not run, and is deactivated or gated, which no set-up would change."""
    check_seconds: int = 0
    """The time from its reservation of quota to its admission."""

    def run_at(self, time: int) -> RecordedRun | None:
        """Return the run that began before this time and went on after it."""
        for run in self.runs:
            if run.started < time and (run.ended is None or run.ended > time):
                return run
        return None


class RunTime(NamedTuple):
    seconds: float
    resumes: bool = False
    """After a preemption it goes on from where it was."""


def run_times(jobs: Sequence[RecordedJob], start: int, now: int) -> Steps[list[RunTime]]:
    """Return how long each Job is to run, in a replay that begins at `start`.

    A Job that has not completed gets the median of the completed Jobs that are most like it and ran for longer than
    it has.
    """
    completed: dict[Hashable, list[int]] = defaultdict(list)
    for batch in batches(jobs):
        for job in batch:
            if job.completed:
                for likeness in _likenesses(job):
                    completed[likeness].append(_length(job.runs[-1], now))
        yield
    for lengths in completed.values():
        lengths.sort()
        yield

    found = []
    for batch in batches(jobs):
        for job in batch:
            found.append(_recorded(job, start, now) if job.completed else RunTime(_assumed(job, completed, now)))
        yield
    return found


def _likenesses(job: RecordedJob) -> tuple[Hashable, ...]:
    """Return the keys of the groups that a Job is in, the narrowest first."""
    local_queue = (job.namespace, job.local_queue)
    return (local_queue, job.shape), local_queue, None


def _length(run: RecordedRun, now: int) -> int:
    ended = now if run.ended is None else run.ended
    return max(ended - run.started, 0)


def _recorded(job: RecordedJob, start: int, now: int) -> RunTime:
    """Return the last run's length. If a preempted run was longer, the Job must have resumed, so its runs add up."""
    last = job.runs[-1]
    preempted = [run for run in job.runs[:-1] if run.preempted]
    if all(_length(run, now) <= _length(last, now) for run in preempted):
        return RunTime(_length(last, now))
    still_to_run = [run for run in (*preempted, last) if run.ended is None or run.ended > start]
    return RunTime(sum(_length(run, now) for run in still_to_run), resumes=True)


def _assumed(job: RecordedJob, completed: Mapping[Hashable, Sequence[int]], now: int) -> float:
    if job.service:
        return math.inf
    elapsed = max((_length(run, now) for run in job.runs), default=0)
    seconds = 2 * elapsed or _SECONDS_WITHOUT_EVIDENCE
    for likeness in _likenesses(job):
        lengths = completed.get(likeness, ())
        first_longer = bisect_right(lengths, elapsed)
        if first_longer < len(lengths):
            seconds = lengths[(first_longer + len(lengths) - 1) // 2]
            break
    return max(min(seconds, job.time_limit or math.inf), elapsed)
