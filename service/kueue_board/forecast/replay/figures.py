"""The waits and GPU-hours of each ClusterQueue, as recorded or as replayed.

Every scenario counts a Job up to the same time: what the record does not know of it yet, no replay counts either.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from ...history.holdings import spans_of
from ...model.steps import Steps, batches
from .jobs import RecordedJob, RecordedRun, Resizes, submitted_before
from .scenario import Scenario
from .tree import ReplayInput, Run

_HOUR = 3600


@dataclass
class Figures:
    """The Jobs of one ClusterQueue in one scenario."""

    jobs: int = 0
    never_start: int = 0
    waits: list[float] = field(default_factory=list)
    """From submission to first admission, the shortest first."""
    gpu_hours: float = 0
    preempted_gpu_hours: float = 0

    @property
    def mean_wait(self) -> float | None:
        return fmean(self.waits) if self.waits else None

    def wait_percentile(self, percent: int) -> float | None:
        """Return the shortest wait that this share of the waits do not exceed."""
        if not self.waits:
            return None
        return self.waits[math.ceil(len(self.waits) * percent / 100) - 1]


class _Outcome(NamedTuple):
    cluster_queue: str | None
    runs: list[Run]
    never_starts: bool


def recorded_figures(given: ReplayInput, unchanged: Scenario, reached: float) -> Steps[dict[str | None, Figures]]:
    """Return what happened. Of the Jobs that had not started, `unchanged` tells which never could."""

    def outcomes() -> Iterator[tuple[RecordedJob, _Outcome]]:
        for index, job in _counted(given, reached):
            runs = []
            for number, run in enumerate(job.runs):
                ended = math.inf if run.ended is None else run.ended
                gpus: float = given.gpus_in(run.held.items())
                if job.resizes:
                    until = min(ended, _runs_count_until(job, given.today.view.now, reached))
                    gpus = _mean_gpus(given, run, job.resizes[number], int(until))
                runs.append(Run(run.started, ended, gpus, run.preempted))
            never_starts = not runs and not unchanged.runs_of(index) and _never_starts(unchanged, index, job)
            yield job, _Outcome(job.cluster_queue or unchanged.routes[index].cluster_queue, runs, never_starts)

    return _sum_up(outcomes(), given.today.view.now, reached)


def replayed_figures(given: ReplayInput, scenario: Scenario, reached: float) -> Steps[dict[str | None, Figures]]:
    """Return what a scenario gave, up to the time that it `reached`."""

    def outcomes() -> Iterator[tuple[RecordedJob, _Outcome]]:
        for index, job in _counted(given, reached):
            runs = scenario.runs_of(index)
            never_starts = not runs and _never_starts(scenario, index, job)
            yield job, _Outcome(scenario.routes[index].cluster_queue, runs, never_starts)

    return _sum_up(outcomes(), given.today.view.now, reached)


def _mean_gpus(given: ReplayInput, run: RecordedRun, resizes: Resizes, until: int) -> float:
    """Return the GPUs that a run held on average up to a time."""
    spans = spans_of(run.held, resizes, run.started, until)
    gpu_seconds = sum(given.gpus_in(held.items()) * (end - start) for held, start, end in spans)
    return gpu_seconds / (until - run.started) if until > run.started else 0


def _known_until(job: RecordedJob, now: int, reached: float) -> float:
    return min(now if job.deleted_at is None else job.deleted_at, reached)


def _runs_count_until(job: RecordedJob, now: int, reached: float) -> float:
    return reached if job.completed else _known_until(job, now, reached)


def _counted(given: ReplayInput, reached: float) -> Iterator[tuple[int, RecordedJob]]:
    first = submitted_before(given.jobs, given.start)
    last = submitted_before(given.jobs, min(given.end, reached))
    return ((index, given.jobs[index]) for index in range(first, last))


def _never_starts(scenario: Scenario, index: int, job: RecordedJob) -> bool:
    """Return whether a Job that has not run cannot be admitted at all, or still waits when nothing more will happen."""
    route = scenario.routes[index]
    if not route.fits:
        return True
    return scenario.trees[route.cluster_queue or ""].is_over and job.deleted_at is None


def _sum_up(
    outcomes: Iterable[tuple[RecordedJob, _Outcome]], now: int, reached: float
) -> Steps[dict[str | None, Figures]]:
    by_queue: dict[str | None, Figures] = defaultdict(Figures)
    for batch in batches(outcomes):
        for job, outcome in batch:
            _add(by_queue[outcome.cluster_queue], job, outcome, now, reached)
        yield
    for figures in by_queue.values():
        figures.waits.sort()
        yield
    return dict(by_queue)


def _add(figures: Figures, job: RecordedJob, outcome: _Outcome, now: int, reached: float) -> None:
    figures.jobs += 1
    if outcome.never_starts:
        figures.never_start += 1
        return

    known_until = _known_until(job, now, reached)
    runs_count_until = _runs_count_until(job, now, reached)
    wait_counts_until = reached if job.runs else known_until
    started = outcome.runs[0].started if outcome.runs else known_until
    figures.waits.append(max(min(started, wait_counts_until) - job.submitted, 0))
    for run in outcome.runs:
        seconds = max(min(run.ended, runs_count_until) - run.started, 0)
        gpu_hours = run.gpus * seconds / _HOUR
        figures.gpu_hours += gpu_hours
        if run.preempted and run.ended <= runs_count_until:
            figures.preempted_gpu_hours += gpu_hours
