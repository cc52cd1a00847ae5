"""The estimates for one cohort tree, from many simulated futures.

Each future is a sample: it draws its own run times and arrivals, from a fixed seed. A Workload's estimate is the median
and range of its starts over the samples.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from heapq import merge
from random import Random
from typing import NamedTuple

from ..diagnosis.cache.cluster import ClusterState, TreeState
from ..history.runs import LocalQueueKey, Traits
from ..model.steps import Steps
from ..scheduler.cycle import takes_turns
from ..scheduler.snapshot import CohortSnapshot
from .arrivals import Stream, streams_of
from .clock import Arrival
from .decisions import DecisionCache
from .estimate import Basis, Estimate, WorkloadKey, window_of
from .evidence import gather
from .free_quota import FreeQuotaTimeline
from .known_runs import KnownRuns
from .run_times import RunTimeDraws, RunTimeModel
from .scenario import Queue, describe, rooms_of
from .simulation import Simulation
from .time_limits import has_checks, limits_can_bound, play_to_limits

_SAMPLE_COUNTS = range(9, 150, 10)
"""With these numbers of samples, the 10th, 50th and 90th percentiles are each one of them."""
_SAMPLES_FOR_DRY_RUNS = 29
_SEED = 0
_WORK_PER_DRAW = 2
_ENOUGH_WORK = 120_000
"""Samples are drawn until they have cost this much. It is less in a large tree, where a unit of work takes longer."""
_SHORTEST_FRONT = 20
_SMALLEST_RUN_SAMPLE = 120


class QueueForecast(NamedTuple):
    """The estimates of one ClusterQueue."""

    fallback: Estimate
    """The answer for a Workload of this queue that has no estimate of its own."""
    estimates: Mapping[WorkloadKey, Estimate] = {}
    free_quota: FreeQuotaTimeline | None = None
    some_never_start: bool = False
    cut_short: bool = False
    """Whether the simulation ran out of work before everything had ended."""


def forecast_tree(
    cluster: ClusterState, tree: TreeState, known: KnownRuns, work: int, wanted: Collection[str] | None = None
) -> Steps[dict[str, QueueForecast]]:
    """Return the forecast of each ClusterQueue of a tree.

    `work` bounds the cost, in the units of a Budget. Dry runs are prepared for in the `wanted` queues, or in all.
    """
    now = cluster.view.now
    if not _is_fully_known(cluster, tree):
        return _without_estimates(tree, Basis.PARTIAL_VIEW, now)

    # 1. Describe the queues, as far down as the work allows.
    # A small cohort's cycles are dear, and it takes the fewest samples anyway.
    planned_samples = _SAMPLE_COUNTS[0] if takes_turns(tree.snapshot) else _SAMPLE_COUNTS[1]
    work_per_sample = work // planned_samples
    front = max(work_per_sample // (8 * len(tree.quota)), _SHORTEST_FRONT)
    queues = yield from describe(cluster, tree, front)

    # 2. Learn run times and arrivals from the past.
    traits = _distinct_traits(queues)
    most_runs = max(work // 200, _SMALLEST_RUN_SAMPLE)
    evidence = yield from gather(known, _local_queues(cluster, tree), traits, most_runs)
    if evidence is None:
        return (yield from _bounds_from_limits(cluster, tree, queues, work_per_sample, wanted))
    streams = yield from streams_of(cluster, queues)
    model = RunTimeModel(now)
    yield from model.fit(evidence.runs, evidence.known_since, traits)

    # 3. Play the futures.
    snapshot = _snapshot_of(cluster, tree, queues)
    timelines = _timelines_for(tree, queues, wanted)
    futures = _Futures(snapshot, queues, now, model, streams, timelines)
    yield from futures.play(work, work_per_sample)

    # 4. Sum up each Workload's starts.
    forecasts = {}
    for queue in queues:
        forecasts[queue.name] = yield from futures.forecast_of(queue, evidence.finished)
    return forecasts


def _bounds_from_limits(
    cluster: ClusterState, tree: TreeState, queues: Sequence[Queue], work: int, wanted: Collection[str] | None
) -> Steps[dict[str, QueueForecast]]:
    """Return the forecasts of a tree without history: a latest start for each Workload that time limits give one."""
    now = cluster.view.now
    if not limits_can_bound(cluster, queues):
        return _without_estimates(tree, Basis.NO_HISTORY, now)
    without_checks = [queue for queue in queues if not has_checks(cluster, queue)]
    timelines = _timelines_for(tree, without_checks, wanted)
    future = yield from play_to_limits(_snapshot_of(cluster, tree, queues), queues, now, timelines, work)

    fallback = Estimate(Basis.NO_HISTORY, made_at=now)
    forecasts = {}
    for queue in queues:
        requests = queue.line + [arrival.request for arrival in queue.returning]
        keys = [request.subject.key for request in requests]
        bounds = {key: fallback.bounded_by(future.starts[key]) for key in keys if key in future.starts}
        some_unbounded = len(bounds) < len(keys) or queue.too_long or queue.blocked_at is not None
        forecasts[queue.name] = QueueForecast(fallback, bounds, timelines.get(queue.name), some_unbounded)
        yield
    return forecasts


def _snapshot_of(cluster: ClusterState, tree: TreeState, queues: Sequence[Queue]) -> CohortSnapshot:
    holders = [holder.admitted for queue in queues for holder in queue.holders]
    return tree.snapshot.recounted(holders).with_rooms(rooms_of(cluster, tree))


def _timelines_for(
    tree: TreeState, queues: Sequence[Queue], wanted: Collection[str] | None
) -> dict[str, FreeQuotaTimeline]:
    return {queue.name: FreeQuotaTimeline(queue, tree.tree) for queue in queues if not wanted or queue.name in wanted}


def _is_fully_known(cluster: ClusterState, tree: TreeState) -> bool:
    """Return whether all queues, quotas and Workloads of the tree can be read."""
    statuses = (status for quota in tree.quota.values() for status in quota.values())
    return cluster.sees_all_of(tree) and all(status.potential_available is not None for status in statuses)


def _without_estimates(tree: TreeState, basis: Basis, now: int) -> dict[str, QueueForecast]:
    return dict.fromkeys(tree.quota, QueueForecast(Estimate(basis, made_at=now)))


def _distinct_traits(queues: Sequence[Queue]) -> Collection[Traits]:
    """Return the traits of the Jobs that run, and then of those that wait, each once."""
    running = [holder.admitted.request for queue in queues for holder in queue.holders]
    waiting = [request for queue in queues for request in queue.line]
    return dict.fromkeys(request.subject.traits for request in running + waiting)


def _local_queues(cluster: ClusterState, tree: TreeState) -> set[LocalQueueKey]:
    """Return the LocalQueues that feed the tree."""
    keys: set[LocalQueueKey] = set()
    for namespace, state in cluster.namespaces.items():
        for name, local_queue in state.context.local_queues.items():
            if local_queue.cluster_queue in tree.quota:
                keys.add((namespace, name))
    return keys


class _Futures:
    """The simulated futures of one tree, and the starts that they gave."""

    def __init__(
        self,
        snapshot: CohortSnapshot,
        queues: Sequence[Queue],
        now: int,
        model: RunTimeModel,
        streams: Sequence[Stream],
        timelines: dict[str, FreeQuotaTimeline],
    ) -> None:
        self._snapshot = snapshot
        self._queues = queues
        self._now = now
        self._model = model
        self._streams = streams
        self._timelines = timelines
        self._decisions = DecisionCache()
        self._starts: dict[WorkloadKey, array[float]] = defaultdict(lambda: array("d"))
        self._samples = 0
        self._exhausted = False

    def play(self, work: int, work_per_sample: int) -> Steps[None]:
        """Play futures until the work is spent, and then up to the next of the `_SAMPLE_COUNTS`."""
        work_left = min(work, _ENOUGH_WORK) // (1 + len(self._queues) // 16)
        draws = len(self._model.unfinished) + sum(len(queue.holders) for queue in self._queues)
        while self._wants_another(work_left):
            spent = yield from self._play_one(work_per_sample)
            work_left -= spent + _WORK_PER_DRAW * draws

    def _wants_another(self, work_left: int) -> bool:
        if self._samples not in _SAMPLE_COUNTS:
            return True
        most_samples = _SAMPLE_COUNTS[-1] if self._starts else _SAMPLES_FOR_DRY_RUNS
        return work_left > 0 and self._samples < most_samples

    def _play_one(self, most_work: int) -> Steps[int]:
        """Play one more future, and return what its starts cost."""
        rng = Random(_SEED + self._samples)
        run_times = RunTimeDraws(self._model, rng)
        yield from run_times.complete_history()
        timelines = self._timelines if self._samples < _SAMPLES_FOR_DRY_RUNS else {}
        simulation = Simulation(self._snapshot, self._queues, self._now, run_times, rng, timelines, self._decisions)
        yield from simulation.play(self._arrivals(rng), most_work)
        for key, start in simulation.starts.items():
            self._starts[key].append(start)
        self._samples += 1
        self._exhausted |= simulation.exhausted
        return simulation.cost

    def _arrivals(self, rng: Random) -> Iterator[Arrival]:
        """Yield new Jobs and those that return from backoff, in order of time."""
        submitted = [stream.draw(self._now, rng) for stream in self._streams]
        returning = [arrival for queue in self._queues for arrival in queue.returning]
        returning.sort(key=lambda arrival: arrival.time)
        yield from merge(*submitted, returning, key=lambda arrival: arrival.time)

    def forecast_of(self, queue: Queue, finished_runs: int) -> Steps[QueueForecast]:
        """Return a queue's forecast, from the futures that have been played."""
        requests = queue.line + [arrival.request for arrival in queue.returning]
        windows = {}
        for request in requests:
            key = request.subject.key
            window = window_of(self._starts.get(key, ()), self._samples, self._now)
            if window:
                windows[key] = window
            yield
        some_unstarted = len(windows) < len(requests)
        fallback = Estimate(Basis.NO_END_IN_SIGHT, runs=finished_runs, made_at=self._now)
        if queue.too_long or (some_unstarted and self._exhausted):
            fallback = fallback._replace(basis=Basis.BEYOND_FRONT, front=len(windows))
        return QueueForecast(
            fallback=fallback,
            estimates={key: fallback._replace(basis=Basis.SIMULATED, window=window) for key, window in windows.items()},
            free_quota=self._timelines.get(queue.name),
            some_never_start=some_unstarted or queue.blocked_at is not None,
            cut_short=self._exhausted,
        )
