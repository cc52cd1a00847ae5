"""Measure what the estimates cost at 50,000 Workloads: python -m benchmarks.backtest.cost"""

import gc
import pickle
import time
import tracemalloc
from collections.abc import Iterable
from itertools import pairwise
from random import Random
from statistics import quantiles

from benchmarks.backtest import synthetic
from benchmarks.backtest.loads import FAMILIES, SIZES, Job, Plan, Queue, Shape
from kueue_board.diagnosis.cache.cluster import ClusterState
from kueue_board.forecast import Forecaster
from tests.support.states import state_of

WORKLOADS, NOW = 50_000, 100_000
LAYOUTS = {
    "One queue": [Queue("q", (256,))],
    "100 separate queues": [Queue(f"q{index}", (32,)) for index in range(100)],
    "One cohort of 100 queues": [Queue(f"q{index}", (32,), cohort="all") for index in range(100)],
}


def crowded_cluster(queues: list[Queue]) -> ClusterState:
    """Every queue is full. A fifth of the Workloads have finished, and nearly all the others wait."""
    rng, outcomes = Random(0), []
    for queue in queues:
        free = queue.gpus[0]
        for index in range(WORKLOADS // len(queues)):
            name, seconds = f"{rng.choice(FAMILIES)}-{index:05}", rng.lognormvariate(7, 0.4)
            outcome = synthetic.Outcome(Job(name, queue.name, rng.uniform(0, NOW), seconds, *rng.choice(SIZES)))
            if index % 5 == 0:
                outcome.started = rng.uniform(0, NOW - seconds)
            elif outcome.gpus <= free:
                outcome.started, free = NOW - seconds * rng.random(), free - outcome.gpus
            outcome.ended = outcome.started + seconds
            outcomes.append(outcome)
    plan = Plan("crowd", Shape(queues=tuple(queues)), [])
    return state_of(synthetic.snapshot(plan, outcomes, NOW), synthetic.EPOCH + NOW)


def slices(steps: Iterable[None]) -> list[float]:
    """The CPU time of each."""
    marks = [time.process_time(), *(time.process_time() for _ in steps), time.process_time()]
    return [after - before for before, after in pairwise(marks)]


def main() -> None:
    print("| Layout | First look | Every tree once | 99% of slices within | Memory kept | Estimates |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, queues in LAYOUTS.items():
        cluster, forecaster = crowded_cluster(queues), Forecaster()
        gc.collect()
        gc.freeze()
        looking = slices(forecaster.observe(cluster))
        simulating = [each for _ in cluster.trees for each in slices(forecaster.refresh(cluster))]
        estimates = sum(len(queue_forecast.estimates) for queue_forecast in forecaster.forecast.queues.values())
        # A copy shows the size without the tracing slowing what is timed.
        tracemalloc.start()
        kept = pickle.loads(pickle.dumps((forecaster.forecast, forecaster.known_runs.runs)))
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        del kept
        pause = quantiles(looking + simulating, n=100)[-1] * 1000
        print(
            f"| {name} | {sum(looking):.1f} s | {sum(simulating):.1f} s | {pause:.0f} ms | {size / 2**20:.0f} MiB "
            f"| {estimates:,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
