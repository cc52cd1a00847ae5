"""The Jobs that a replay starts from, and how long each is taken to run."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, overload

from ...model.pod_set import Shape
from ...model.steps import Steps, batches

_SECONDS_WITHOUT_EVIDENCE = 3600

Amounts = Mapping[tuple[str | None, str], int]
"""By flavor, where that is known, and resource."""
Resizes = Sequence[tuple[int, Amounts]]
"""The times at which some of a run's Pods finished, and what it held from each on."""


class RecordedRun(NamedTuple):
    """One admission of a Job."""

    started: int
    ended: int | None
    held: Amounts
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
    resizes: Sequence[Resizes] = ()
    """Those of each run, or nothing if no run has any. Few have, so a field of the run would waste memory."""

    def run_at(self, time: int) -> RecordedRun | None:
        """Return the run that began before this time and went on after it."""
        for run in self.runs:
            if run.started < time and (run.ended is None or run.ended > time):
                return run
        return None


class _Traits(NamedTuple):
    """The fields of a RecordedJob in which many Jobs are alike."""

    namespace: str
    local_queue: str | None
    cluster_queue: str | None
    completed: bool
    priority: int | None
    priority_class: str | None
    time_limit: int | None
    service: bool
    held_back: bool


class JobColumns(Sequence[RecordedJob]):
    """A list of Jobs that takes a quarter of the memory. It puts each together when it is asked for."""

    def __init__(self) -> None:
        self._shared: dict[_Traits, _Traits] = {}
        self._traits: list[_Traits] = []
        self._submitted = array("q")
        self._shapes: list[Shape] = []
        self._runs: list[Sequence[RecordedRun]] = []
        self._deleted_at: list[int | None] = []
        self._check_seconds: list[int] = []
        self._resizes: dict[int, Sequence[Resizes]] = {}

    def append(self, job: RecordedJob) -> None:
        if job.resizes:
            self._resizes[len(self)] = job.resizes
        traits = _Traits._make(getattr(job, name) for name in _Traits._fields)
        self._traits.append(self._shared.setdefault(traits, traits))
        self._submitted.append(job.submitted)
        self._shapes.append(job.shape)
        self._runs.append(job.runs)
        self._deleted_at.append(job.deleted_at)
        self._check_seconds.append(job.check_seconds)

    def __len__(self) -> int:
        return len(self._traits)

    @overload
    def __getitem__(self, index: int) -> RecordedJob: ...
    @overload
    def __getitem__(self, index: slice) -> list[RecordedJob]: ...
    def __getitem__(self, index: int | slice) -> RecordedJob | list[RecordedJob]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        traits = self._traits[index]
        return RecordedJob(
            traits.namespace,
            traits.local_queue,
            traits.cluster_queue,
            self._submitted[index],
            self._shapes[index],
            self._runs[index],
            traits.completed,
            self._deleted_at[index],
            traits.priority,
            traits.priority_class,
            traits.time_limit,
            traits.service,
            traits.held_back,
            self._check_seconds[index],
            self._resizes.get(index % len(self._traits), ()),
        )


def submitted_before(jobs: Sequence[RecordedJob], time: float) -> int:
    """Return how many of the Jobs, which are in order of submission, were submitted before a time."""
    return bisect_left(jobs, time, key=lambda job: job.submitted)


class RunTime(NamedTuple):
    seconds: float
    resumes: bool = False
    """After a preemption it goes on from where it was."""


class RunTimes(NamedTuple):
    """How long each Job is to run, in a replay that begins at `start`."""

    completed: Mapping[Hashable, Sequence[int]]
    """The run times in each group of Jobs that have completed, the shortest first."""
    start: int
    now: int

    def of(self, job: RecordedJob) -> RunTime:
        """Return a Job's own run time, or else the median of the Jobs most like it that ran for longer than it has."""
        if job.completed:
            return _recorded(job, self.start, self.now)
        return RunTime(_assumed(job, self.completed, self.now))


def run_times(jobs: Sequence[RecordedJob], start: int, now: int) -> Steps[RunTimes]:
    completed: dict[Hashable, list[int]] = defaultdict(list)
    for batch in batches(jobs):
        for job in batch:
            if job.completed:
                length = _length(job.runs[-1], now)
                for likeness in _likenesses(job):
                    completed[likeness].append(length)
        yield
    for lengths in completed.values():
        lengths.sort()
        yield
    return RunTimes(completed, start, now)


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
