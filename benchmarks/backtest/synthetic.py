"""Play a plan without a cluster, for many more runs than can be recorded.

This stand-in for Kueue shares no code with the forecast, but it is only a model: it tests the statistics, while the
recorded runs test the admission rules.
"""

import heapq
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.backtest import manifests, recording
from benchmarks.backtest.loads import Job, Plan, Queue, Shape
from benchmarks.backtest.manifests import GPU, KUEUE, Manifest

EPOCH = 1_800_000_000


@dataclass
class Outcome:
    job: Job
    started: float = math.inf
    ended: float = math.inf
    flavor: int = 0

    @property
    def gpus(self) -> int:
        return self.job.pods * self.job.gpus_per_pod

    @property
    def rank(self) -> tuple[bool, int, str]:
        return not self.job.urgent, int(self.job.submit_at), self.job.name[-5:]


def can_play(shape: Shape) -> bool:
    """It knows neither preemption nor how a StrictFIFO head keeps its cohort off the quota that it waits for."""
    return not any(queue.preempts or (queue.strict and queue.cohort) for queue in shape.queues)


def _free(queue: Queue, flavor: int, queues: tuple[Queue, ...], used: Counter[tuple[str, int]]) -> float:
    def kept(each: Queue) -> int:
        return 0 if each.lending_limit is None else each.gpus[flavor] - each.lending_limit

    own = queue.gpus[flavor] - used[queue.name, flavor]
    if queue.cohort is None:
        return own
    members = [each for each in queues if each.cohort == queue.cohort]
    pool = sum(each.gpus[flavor] - max(kept(each), used[each.name, flavor]) for each in members)
    cap = math.inf if queue.borrowing_limit is None else own + queue.borrowing_limit
    return min(max(kept(queue) - used[queue.name, flavor], 0) + pool, cap)


def play(plan: Plan) -> list[Outcome]:
    outcomes, queues = [Outcome(job) for job in plan.jobs], plan.shape.queues
    moments = [job.submit_at for job in plan.jobs]
    while moments:
        now = heapq.heappop(moments)
        while True:
            used: Counter[tuple[str, int]] = Counter()
            for each in outcomes:
                if each.started <= now < each.ended:
                    used[each.job.queue, each.flavor] += each.gpus
            waiting = sorted((o for o in outcomes if o.job.submit_at <= now < o.started), key=lambda o: o.rank)
            fitting = []
            for queue in queues:
                free = [_free(queue, flavor, queues, used) for flavor in range(len(queue.gpus))]
                line = [each for each in waiting if each.job.queue == queue.name]
                fitting += [
                    (used[queue.name, flavor] + each.gpus > queue.gpus[flavor], each.rank, flavor, each)
                    for each in (line[:1] if queue.strict else line)
                    for flavor in range(len(free))
                    if each.gpus <= free[flavor] and each.job.flavor in (None, flavor)
                ][:1]
            if not fitting:
                break
            *_, flavor, chosen = min(fitting, key=lambda info: info[:2])
            chosen.started, chosen.flavor = now, flavor
            chosen.ended = now + min(chosen.job.seconds, chosen.job.limit or math.inf) + 1
            heapq.heappush(moments, chosen.ended + 0.5)
    return outcomes


def _instant(seconds: float) -> str:
    return recording.to_instant(EPOCH + int(seconds))


def _true(condition_type: str, since: float, reason: str) -> dict[str, str]:
    return {"type": condition_type, "status": "True", "reason": reason, "lastTransitionTime": _instant(since)}


def objects_of(plan: Plan, outcome: Outcome, now: float) -> list[Manifest]:
    planned, shape = outcome.job, plan.shape
    job = manifests.job_manifest(plan, planned)
    meta = job["metadata"]
    meta.update(uid=f"{meta['namespace']}/{meta['name']}", creationTimestamp=_instant(planned.submit_at))
    owner = {"kind": "Job", "name": meta["name"], "uid": meta["uid"], "controller": True}
    spec = {
        "queueName": "main",
        "priority": manifests.URGENT if planned.urgent else 0,
        "podSets": [{"name": "main", "count": planned.pods, "template": job["spec"]["template"]}],
        **({"maximumExecutionTimeSeconds": planned.limit} if planned.limit and not planned.limit_on_job else {}),
    }
    status: dict[str, Any] = {}
    if outcome.started <= now:
        flavors = {GPU: manifests.flavor_name(plan, outcome.flavor)}
        assignment = {"name": "main", "count": planned.pods, "flavors": flavors, "resourceUsage": {GPU: outcome.gpus}}
        status["admission"] = {"clusterQueue": meta["namespace"], "podSetAssignments": [assignment]}
        status["conditions"] = [_true(each, outcome.started, each) for each in ("QuotaReserved", "Admitted")]
        job["spec"]["suspend"], job["status"] = False, {"startTime": _instant(outcome.started)}
    if outcome.ended <= now:
        overran = planned.seconds > (planned.limit or math.inf)
        status["conditions"].append(_true("Finished", outcome.ended, "Failed" if overran else "Succeeded"))
        ending = ("Failed", outcome.ended, "DeadlineExceeded") if overran else ("Complete", outcome.ended, "Completed")
        job["status"]["conditions"] = [_true(*ending)]
    workload_meta = {
        **meta,
        "name": f"job-{meta['name']}",
        "uid": f"{meta['name'][-5:]}/{meta['uid']}",
        "ownerReferences": [owner],
    }
    workload = {"apiVersion": KUEUE, "kind": "Workload", "metadata": workload_meta, "spec": spec, "status": status}
    kept = ((job, shape.keep_jobs), (workload, shape.keep_workloads))
    return [manifest for manifest, keep in kept if keep is None or now < outcome.ended + keep]


def snapshot(plan: Plan, outcomes: list[Outcome], now: float) -> list[Manifest]:
    objects = manifests.setup(plan)
    running = [each for each in outcomes if each.started <= now < each.ended]
    for queue in (each for each in objects if each["kind"] == "ClusterQueue"):
        used: Counter[str] = Counter()
        for each in running:
            if manifests.queue_name(plan, each.job.queue) == queue["metadata"]["name"]:
                used[manifests.flavor_name(plan, each.flavor)] += each.gpus
        usage = [{"name": flavor, "resources": [{"name": GPU, "total": gpus}]} for flavor, gpus in used.items()]
        queue["status"] = {
            "conditions": [_true("Active", 0, "Ready")],
            "flavorsReservation": usage,
            "flavorsUsage": usage,
        }
    return objects + [part for each in outcomes if each.job.submit_at <= now for part in objects_of(plan, each, now)]


def write(plan: Plan, folder: Path) -> None:
    outcomes, now = play(plan), plan.shape.snapshot_at
    starts = [
        {
            "namespace": manifests.queue_name(plan, each.job.queue),
            "job": each.job.name,
            "admitted_after_seconds": int(each.started - now),
        }
        for each in outcomes
        if each.job.submit_at <= now < each.started
    ]
    expected = {"kueue": None, "recorded_at": _instant(now), "jobs": [], "starts": starts}
    recording.write(folder, snapshot(plan, outcomes, now), {}, expected, plan.shape.stretch)
