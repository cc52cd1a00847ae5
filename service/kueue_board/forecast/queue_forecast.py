"""The estimates for one cohort tree, from many simulated futures."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping
from heapq import merge
from itertools import chain
from random import Random
from typing import NamedTuple

from ..diagnosis.cache.cluster import ClusterState, TreeState
from ..history.history import History
from ..model.steps import Steps
from ..scheduler.cycle import takes_turns
from .arrivals import streams_of
from .estimate import Basis, Estimate, WorkloadKey, window_of
from .evidence import gather
from .free_quota import FreeQuotaTimeline
from .run_times import RunTimeDraws, RunTimeModel
from .scenario import describe, rooms_of
from .simulation import Decisions, Simulation

_SAMPLES = range(9, 150, 10)
"""With these numbers of samples, the 10th, 50th and 90th percentiles are each one of them."""
_SAMPLES_FOR_DRY_RUNS = 29
_SEED = 0
_WORK_PER_DRAW = 2
_ENOUGH_WORK = 120_000
"""Samples are drawn until they have cost this much. It is less in a large tree, where a unit of work takes longer."""


class QueueForecast(NamedTuple):
    without: Estimate
    """For a Workload of this queue that has no start."""
    estimates: Mapping[WorkloadKey, Estimate] = {}
    free_quota: FreeQuotaTimeline | None = None
    some_never_start: bool = False
    cut_short: bool = False
    """The simulation ran out of work before everything had ended."""


def forecast_tree(
    cluster: ClusterState, tree: TreeState, history: History, work: int, wanted: Collection[str] | None = None
) -> Steps[dict[str, QueueForecast]]:
    """By ClusterQueue. `work` bounds the cost, in the simulation's units. Dry runs are served in `wanted` queues."""
    now = cluster.view.now
    ceilings = (each.potential_available for quota in tree.quota.values() for each in quota.values())
    if not cluster.sees_all_of(tree) or None in ceilings:
        return dict.fromkeys(tree.quota, QueueForecast(Estimate(Basis.PARTIAL_VIEW, made_at=now)))
    # A small cohort's cycles are dear, and it takes the fewest samples anyway.
    work_per_sample = work // _SAMPLES[0 if takes_turns(tree.snapshot) else 1]
    queues = yield from describe(cluster, tree, front=max(work_per_sample // (8 * len(tree.quota)), 20))
    holders = [holder.admitted for queue in queues for holder in queue.holders]
    requests = chain((each.request for each in holders), *(queue.line for queue in queues))
    traits = dict.fromkeys(request.subject.traits for request in requests)
    evidence = yield from gather(history, _local_queues(cluster, tree), traits, most=max(work // 200, 120))
    if evidence is None:
        return dict.fromkeys(tree.quota, QueueForecast(Estimate(Basis.NO_HISTORY, made_at=now)))
    streams = yield from streams_of(cluster, queues)
    model = RunTimeModel(now)
    yield from model.fit(evidence.runs, evidence.known_since, traits)

    timelines = {each.name: FreeQuotaTimeline(each, tree.tree) for each in queues if not wanted or each.name in wanted}
    snapshot = tree.snapshot.recounted(holders).with_rooms(rooms_of(cluster, tree))
    starts: dict[WorkloadKey, array[float]] = defaultdict(lambda: array("d"))
    decisions: Decisions = {}
    samples, exhausted, work_left = 0, False, min(work, _ENOUGH_WORK) // (1 + len(queues) // 16)
    while samples not in _SAMPLES or (work_left > 0 and samples < (_SAMPLES[-1] if starts else _SAMPLES_FOR_DRY_RUNS)):
        rng = Random(_SEED + samples)
        run_times = RunTimeDraws(model, rng)
        yield from run_times.complete_history()
        noted = timelines if samples < _SAMPLES_FOR_DRY_RUNS else {}
        simulation = Simulation(snapshot, queues, now, run_times, rng, noted, decisions)
        arrivals = [stream.draw(now, rng) for stream in streams]
        arrivals += [iter([arrival]) for queue in queues for arrival in queue.returning]
        yield from simulation.play(merge(*arrivals, key=lambda arrival: arrival.time), work_per_sample)
        for key, start in simulation.starts.items():
            starts[key].append(start)
        samples += 1
        exhausted |= simulation.exhausted
        work_left -= simulation.work + _WORK_PER_DRAW * (len(model.unfinished) + len(holders))

    queue_forecasts = {}
    for queue in queues:
        windows = {}
        for request in chain(queue.line, (arrival.request for arrival in queue.returning)):
            if window := window_of(starts.get(request.subject.key, ()), samples, now):
                windows[request.subject.key] = window
            yield
        some_left = len(windows) < len(queue.line) + len(queue.returning)
        whole = not (queue.too_long or (some_left and exhausted))
        basis, front = (Basis.NO_END_IN_SIGHT, None) if whole else (Basis.BEYOND_FRONT, len(windows))
        without = Estimate(basis, runs=evidence.finished, front=front, made_at=now)
        estimates = {key: without._replace(basis=Basis.SIMULATED, window=window) for key, window in windows.items()}
        stuck = some_left or queue.blocked_at is not None
        queue_forecasts[queue.name] = QueueForecast(without, estimates, timelines.get(queue.name), stuck, exhausted)
    return queue_forecasts


def _local_queues(cluster: ClusterState, tree: TreeState) -> set[tuple[str, str | None]]:
    routes = (
        (name, *route) for name, state in cluster.namespaces.items() for route in state.context.local_queues.items()
    )
    return {(namespace, name) for namespace, name, route in routes if route.cluster_queue in tree.quota}
