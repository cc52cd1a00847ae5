"""The estimates for one cohort tree, from many simulated futures."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import merge
from random import Random
from typing import NamedTuple

from ..diagnosis.state import ClusterState, TreeState
from ..history.history import History
from ..model.steps import Steps, batches
from .arrivals import draw_arrivals, streams_of
from .estimate import Basis, Estimate, Window, WorkloadKey, window_of
from .evidence import gather
from .free_quota import FreeQuotaTimeline
from .run_times import WARM_UP_STEPS, PosteriorDraw, RunTimeModel
from .scenario import Queue, describe
from .simulation import Simulation

FEWEST_SAMPLES, _MOST_SAMPLES = 29, 149
_SEED = 0
_WORK_PER_RUN = 2
"""What a run of the history costs in each sample."""


class QueueForecast(NamedTuple):
    without: Estimate
    """For a Workload of this queue that has no start."""
    estimates: Mapping[WorkloadKey, Estimate] = {}
    free_quota: FreeQuotaTimeline | None = None
    some_never_start: bool = False
    cut_short: bool = False
    """The simulation ran out of work before everything had ended."""


def forecast_tree(
    cluster: ClusterState, tree: TreeState, history: History, work: int
) -> Steps[dict[str, QueueForecast]]:
    """By ClusterQueue. `work` bounds the cost, in the simulation's units."""
    now, rng = cluster.view.now, Random(_SEED)
    if not cluster.is_whole(tree) or any(
        each.ceiling is None for quota in tree.quota.values() for each in quota.values()
    ):
        return dict.fromkeys(tree.quota, QueueForecast(Estimate(Basis.PARTIAL_VIEW, made_at=now)))
    work_per_sample = work // FEWEST_SAMPLES
    queues = yield from describe(cluster, tree, front=max(work_per_sample // (8 * len(tree.quota)), 20))
    evidence = yield from gather(history, _local_queues(cluster, tree), _families(queues), most=max(work // 1000, 120))
    if evidence is None:
        return dict.fromkeys(tree.quota, QueueForecast(Estimate(Basis.NO_HISTORY, made_at=now)))
    streams = yield from streams_of(cluster, queues)
    model = RunTimeModel(evidence.runs, now, rng)
    for _ in range(WARM_UP_STEPS):
        yield from model.step()

    free_quota = {queue.name: FreeQuotaTimeline(queue, tree.tree.members[queue.name]) for queue in queues}
    snapshot = tree.snapshot.recounted(holder.admitted for queue in queues for holder in queue.holders)
    starts: dict[WorkloadKey, array[float]] = defaultdict(lambda: array("d"))
    samples, exhausted = 0, False
    while samples < FEWEST_SAMPLES or (starts and work > 0 and samples < _MOST_SAMPLES):
        yield from model.step()
        simulation = Simulation(
            snapshot, queues, now, PosteriorDraw(model, rng), rng, free_quota if samples < FEWEST_SAMPLES else {}
        )
        arrivals = [draw_arrivals(stream, now, rng) for stream in streams]
        arrivals += [iter([arrival]) for queue in queues for arrival in queue.returning]
        yield from simulation.play(merge(*arrivals, key=lambda arrival: arrival.time), work_per_sample)
        for key, start in simulation.starts.items():
            starts[key].append(start)
        samples += 1
        exhausted |= simulation.exhausted
        work -= simulation.budget.spent + _WORK_PER_RUN * (
            len(evidence.runs) + sum(len(queue.holders) for queue in queues)
        )

    queue_forecasts = {}
    for queue in queues:
        windows = yield from _windows(queue, starts, samples, now)
        some_left = len(windows) < len(queue.line) + len(queue.returning)
        whole = not (queue.too_long or (some_left and exhausted))
        without = Estimate(
            Basis.NO_END_IN_SIGHT if whole else Basis.BEYOND_FRONT,
            runs=evidence.finished,
            front=None if whole else len(windows),
            made_at=now,
        )
        estimates = {key: without._replace(basis=Basis.SIMULATED, window=window) for key, window in windows.items()}
        queue_forecasts[queue.name] = QueueForecast(
            without, estimates, free_quota[queue.name], some_left or queue.blocked_at is not None, exhausted
        )
    return queue_forecasts


def _local_queues(cluster: ClusterState, tree: TreeState) -> set[tuple[str, str | None]]:
    routes = ((name, *route) for name, state in cluster.namespaces.items() for route in state.context.routes.items())
    return {(namespace, name) for namespace, name, route in routes if route.cluster_queue in tree.quota}


def _families(queues: Sequence[Queue]) -> dict[tuple[str, str], None]:
    """Those that run, and then those that wait."""
    requests = [holder.admitted.request for queue in queues for holder in queue.holders]
    requests += [request for queue in queues for request in queue.line]
    return dict.fromkeys(request.subject.traits.family for request in requests)


def _windows(
    queue: Queue, starts: Mapping[WorkloadKey, Sequence[float]], samples: int, now: int
) -> Steps[dict[WorkloadKey, Window]]:
    windows = {}
    for batch in batches([*queue.line, *(arrival.request for arrival in queue.returning)], 64):
        for task in (request.subject for request in batch):
            if task.key and (window := window_of(starts.get(task.key, ()), samples, now)):
                windows[task.key] = window
        yield
    return windows
