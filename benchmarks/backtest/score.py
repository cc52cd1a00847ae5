"""Compare a recording's estimates, and the simple rule's, with the starts that really followed."""

import gzip
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.backtest.recording import to_seconds
from kueue_board.diagnosis.cache.cluster import ClusterState
from kueue_board.diagnosis.cache.cluster_queue import QueueState
from kueue_board.forecast import Forecaster, Window
from kueue_board.model import kinds
from tests.support.states import state_of


class Outcome(NamedTuple):
    """For one queued Job, in seconds from the recording."""

    real: float
    simple: float
    window: Window | None


class Score(NamedTuple):
    jobs: int
    estimated: float
    """The share of Jobs with an estimate. The figures below are about those."""
    error: float
    """The mean absolute error, relative to the simple rule's."""
    held: float
    """The share of real starts within the range."""
    width: float
    """The mean width of the range, relative to the mean wait."""


def meets_targets(result: Score) -> bool:
    return result.estimated >= 0.95 and result.error <= 0.5 and result.held >= 0.7 and result.width <= 0.8


def meets_log_targets(result: Score) -> bool:
    """Real run times scatter far more than those of the recordings."""
    return result.estimated >= 0.95 and result.error <= 0.75 and 0.7 <= result.held <= 0.92 and result.width <= 2.5


def _admission_rate(state: QueueState, cluster: ClusterState) -> float:
    """Admissions a second, since the first one known. Jobs whose Workloads are gone count too."""
    admitted = {info.workload.job_uid: info.workload.since("Admitted") for info in state.infos}
    for job in cluster.view.all(kinds.JOBS):
        route = cluster.namespace(job.namespace).context.local_queues.get(job.local_queue or "")
        if job.ended and route and route.cluster_queue == state.name:
            admitted.setdefault(job.uid, job.started)
    times = [time for time in admitted.values() if time] or [cluster.view.now]
    return len(times) / max(cluster.view.now - min(times), 1)


def outcomes_of(folder: Path) -> list[Outcome]:
    expected = json.loads((folder / "expected.json").read_bytes())
    objects = json.loads(gzip.decompress((folder / "objects.json.gz").read_bytes()))["items"]
    now = int(to_seconds(expected["recorded_at"]))
    cluster = state_of(objects, now, json.loads((folder / "visibility.json").read_bytes()))
    real = {(start["namespace"], start["job"]): start["admitted_after_seconds"] for start in expected["starts"]}
    return outcomes_in(cluster, real)


def outcomes_in(cluster: ClusterState, real: Mapping[tuple[str, str], int]) -> list[Outcome]:
    """`real` has the waits that followed, by namespace and Job."""
    now, forecast, outcomes = cluster.view.now, Forecaster().complete(cluster), []
    for state in cluster.queues.values():
        rate = _admission_rate(state, cluster)
        for position, info in enumerate(state.pending):
            if (wait := real.get((info.workload.namespace, info.workload.job or ""))) is not None:
                window = forecast.estimate(cluster, info).window
                outcomes.append(Outcome(wait, (position + 1) / rate, window and Window(*(end - now for end in window))))
    return outcomes


def score(runs: Sequence[Sequence[Outcome]]) -> Score:
    """Times count relative to their run's mean wait, or runs of days would drown out runs of minutes."""
    errors = simple_errors = widths = waits = 0.0
    held = estimated = 0
    for run in filter(None, runs):
        unit = max(fmean(each.real for each in run), 1)
        for real, simple, window in run:
            if window:
                estimated += 1
                held += window.low <= real <= window.high
                errors += abs(window.median - real) / unit
                simple_errors += abs(simple - real) / unit
                widths += (window.high - window.low) / unit
                waits += real / unit
    jobs = sum(map(len, runs))
    if not estimated:
        return Score(jobs, 0, float("nan"), float("nan"), float("nan"))
    return Score(jobs, estimated / jobs, errors / simple_errors, held / estimated, widths / waits)
