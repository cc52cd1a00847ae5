"""Shapes of load. A shape and a seed make a plan: the queues, and every Job with the time it will really run."""

import math
import random
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Queue:
    name: str
    gpus: tuple[int, ...] = (16,)  # nominal quota, by flavor
    strict: bool = False
    cohort: str | None = None
    borrowing_limit: int | None = None
    lending_limit: int | None = None
    preempts: bool = False
    load: float = 1.0  # work submitted, relative to what its own quota gets through in the run


@dataclass(frozen=True)
class Shape:
    queues: tuple[Queue, ...] = (Queue("open"), Queue("strict", strict=True))
    law: str = "lognormal"  # of run times within a family: lognormal, uniform, pareto or bimodal
    spread: float = 0.25  # standard deviation of the logarithm, for the lognormal law
    family_ratio: float = 2.5  # between the typical times of the slowest family and the quickest
    mean_seconds: float = 40
    named: bool = True  # whether a Job's name gives away its family
    urgent_share: float = 0.0
    limit_share: float = 0.0  # of Jobs that declare a time limit; some of them run into it
    pinned_share: float = 0.0  # of Jobs that select one flavor
    late_share: float = 0.0  # of Jobs that arrive one by one, and not in the opening burst
    keep_workloads: float | None = None  # seconds for which a finished Workload stays
    keep_jobs: float | None = None
    seconds: float = 480
    snapshot_at: float = 190
    stretch: int = 1  # the recording's clock runs this many times slower than the run's


@dataclass(frozen=True)
class Job:
    name: str
    queue: str
    submit_at: float
    seconds: float
    pods: int
    gpus_per_pod: int
    urgent: bool = False
    flavor: int | None = None
    limit: int | None = None
    limit_on_job: bool = False  # activeDeadlineSeconds, and not Kueue's maximum execution time


@dataclass(frozen=True)
class Plan:
    name: str
    shape: Shape
    jobs: list[Job] = field(repr=False)


COHORT = (
    Queue("a", (8,), cohort="all", borrowing_limit=4, load=1.4),
    Queue("b", (8,), cohort="all", strict=True, load=1.2),
    Queue("c", (12,), cohort="all", lending_limit=6, load=0.5),
)
PAIR = (Queue("east", (8,), cohort="all", load=1.2), Queue("west", (8,), cohort="all", load=0.8))
FLAVORS = (Queue("open", (8, 12)), Queue("strict", (8, 8), strict=True))
SHAPES = {
    "even": Shape(queues=(*Shape.queues, *PAIR), law="uniform", family_ratio=1),
    "families": Shape(family_ratio=6, spread=0.15),
    "unnamed": Shape(family_ratio=3, named=False),
    "heavy-tail": Shape(law="pareto", family_ratio=1.5, mean_seconds=32),
    "bimodal": Shape(law="bimodal", family_ratio=1),
    "priorities": Shape(urgent_share=0.3),
    "flavors": Shape(queues=FLAVORS, pinned_share=0.3),
    "cohort": Shape(queues=COHORT),
    "limits": Shape(limit_share=0.8, spread=0.5),
    "little-history": Shape(snapshot_at=62, seconds=340),
    "arrivals": Shape(queues=(*Shape.queues, *PAIR), late_share=0.65),
    "urgent-arrivals": Shape(late_share=0.6, urgent_share=0.25),
    "preemption": Shape(
        queues=(Queue("open", preempts=True), Queue("other", preempts=True)), late_share=0.5, urgent_share=0.15
    ),
    "retention": Shape(keep_workloads=20, stretch=180),
    "jobs-removed": Shape(keep_workloads=60, keep_jobs=60, stretch=60),
    "day-long": Shape(queues=(Queue("open", (24,)), *PAIR), spread=0.35, stretch=2160),
}
FAMILIES = ("render", "index", "train", "align")
SIZES = ((1, 1), (1, 2), (2, 1), (1, 4), (2, 2), (2, 4))  # Pods, and GPUs for each


def _run_time(shape: Shape, typical: float, rng: random.Random) -> float:
    """Draw a time whose mean is about `typical`."""
    if shape.law == "uniform":
        return typical * rng.uniform(0.5, 1.5)
    if shape.law == "pareto":
        return typical * min(0.52 * rng.paretovariate(1.9), 7)
    if shape.law == "bimodal":
        return typical * (0.3 if rng.random() < 0.55 else 1.85) * rng.lognormvariate(0, 0.12)
    return typical * rng.lognormvariate(-(shape.spread**2) / 2, shape.spread)


def make_plan(shape_name: str, seed: int, shape: Shape | None = None) -> Plan:
    shape = shape or SHAPES[shape_name]
    rng = random.Random(f"{shape_name}/{seed}")
    paces = [shape.family_ratio ** (i / (len(FAMILIES) - 1)) for i in range(len(FAMILIES))]
    rng.shuffle(paces)
    typical = {
        family: shape.mean_seconds * pace * len(paces) / sum(paces)
        for family, pace in zip(FAMILIES, paces, strict=True)
    }
    sizes = {family: rng.sample(SIZES, 2) for family in FAMILIES}
    jobs = []
    for queue in shape.queues:
        work = 0.85 * queue.load * sum(queue.gpus) * shape.seconds
        while work > 0:
            family = rng.choice(FAMILIES)
            suffix = "".join(rng.choices("bcdfghjklmnpqrstvwxz2456789", k=5))
            late = rng.random() < shape.late_share
            job = Job(
                f"{family if shape.named else 'run'}-{suffix}",
                queue.name,
                rng.uniform(0, 0.75 * shape.seconds) if late else rng.uniform(0, 20),
                max(_run_time(shape, typical[family], rng), 3),
                *rng.choice(sizes[family]),
                urgent=rng.random() < shape.urgent_share,
                flavor=rng.randrange(len(queue.gpus)) if rng.random() < shape.pinned_share else None,
            )
            if rng.random() < shape.limit_share:
                limit = 10 * math.ceil(typical[family] * rng.choice((1.2, 2, 4)) / 10)
                job = replace(job, limit=limit, limit_on_job=rng.random() < 0.5)
            jobs.append(job)
            work -= job.pods * job.gpus_per_pod * min(job.seconds, job.limit or math.inf)
    return Plan(f"{shape_name}-{seed}", shape, sorted(jobs, key=lambda job: job.submit_at))
