"""A seeded log of Jobs that share one ClusterQueue, and the objects that Kueue would show at any second of it."""

import random
from dataclasses import dataclass, field

from kueue_board.model.times import format_time
from tests.support.scenes import admitted, cluster_queue, condition, flavor, local_queue, workload

GPU, START = "nvidia.com/gpu", 1_767_225_600
NAMESPACES, FLAVORS = ("speech", "vision"), ("a100", "h100")


@dataclass
class LoggedRun:
    start: int
    end: int
    flavor: str


@dataclass
class LoggedJob:
    """Every run but the last ends in preemption. Times are seconds after START."""

    name: str
    namespace: str
    user: str
    gpus: int
    created: int
    runs: list[LoggedRun] = field(default_factory=list)


def seeded_log(count, seed=1, most_runs=3):
    draw, jobs = random.Random(seed), []
    for number in range(count):
        at = draw.randrange(3000)
        job = LoggedJob(f"run-{number}", draw.choice(NAMESPACES), draw.choice("abc"), draw.choice((1, 2, 8)), at)
        for _ in range(draw.randint(1, most_runs)):
            start = at + draw.randrange(5, 400)
            at = start + draw.randrange(5, 900)
            job.runs.append(LoggedRun(start, at, draw.choice(FLAVORS)))
        jobs.append(job)
    return jobs


def setup():
    quotas = {name: {GPU: 1000, "cpu": 4000} for name in FLAVORS}
    return [cluster_queue("cq", quotas), *map(flavor, FLAVORS), *(local_queue(namespace=name) for name in NAMESPACES)]


def workload_at(job, now, preemptor="uid-gone"):
    """With the conditions that Kueue overwrites, and the counts that it keeps."""

    def at(kind, status, reason, seconds, message=""):
        return condition(kind, status, reason, message, format_time(START + seconds))

    totals, options = {GPU: job.gpus, "cpu": f"{job.gpus * 1500}m"}, {"namespace": job.namespace}
    lost = [run for run in job.runs[:-1] if run.end <= now]
    run, status, conditions = job.runs[len(lost)], {}, []
    said = f"Preempted to accommodate a workload (UID: {preemptor}, JobUID: 1) due to reclamation within the cohort"
    if lost:
        status["accumulatedPastExecutionTimeSeconds"] = sum(each.end - each.start for each in lost)
        status["schedulingStats"] = {"evictions": [{"reason": "Preempted", "count": len(lost)}]}
        conditions.append(at("Requeued", True, "Preempted", lost[0].end, said))
    if run.start <= now:
        made = admitted(job.name, totals, in_flavor=run.flavor, status=status, **options)
        conditions += [at(kind, True, kind, run.start) for kind in ("QuotaReserved", "Admitted")]
        conditions += [at("Evicted", False, "QuotaReserved", run.start, f"Previously: {said}")] if lost else []
        conditions += [at("Finished", True, "Succeeded", run.end)] if run.end <= now else []
    else:
        made = workload(job.name, totals, status=status, **options)
        if lost:
            conditions += [at(kind, False, "Pending", lost[-1].end) for kind in ("QuotaReserved", "Admitted")]
            conditions.append(at("Evicted", True, "Preempted", lost[-1].end, said))
    made["status"]["conditions"] = conditions
    made["metadata"] |= {"creationTimestamp": format_time(START + job.created), "labels": {"user": job.user}}
    return made
