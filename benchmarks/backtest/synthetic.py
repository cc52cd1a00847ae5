"""Play a plan without a cluster, for many more runs than can be recorded.

It is played by the forecast's own clock and scheduler, with the true run times. So it tests the statistics, while the
recorded runs test the admission rules.
"""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.backtest import manifests, recording
from benchmarks.backtest.loads import Job, Plan, Shape
from benchmarks.backtest.manifests import GPU, KUEUE, Manifest
from kueue_board.forecast.playback import Playback, PlayedJob
from kueue_board.model.steps import finish
from tests.support.states import state_of

EPOCH = 1_800_000_000
_START_AND_STOP_SECONDS = 1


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
    """Return whether its outcomes can be written as objects, which here tell of no eviction."""
    return not any(queue.preempts for queue in shape.queues)


def play(plan: Plan) -> list[Outcome]:
    """Return when each Job of the plan starts and ends, and in which flavor."""
    outcomes = [Outcome(job) for job in plan.jobs]
    cluster = state_of(snapshot(plan, outcomes, now=plan.shape.seconds), EPOCH)
    infos = {(info.workload.namespace, info.workload.job): info for info in cluster.infos()}
    played: dict[PlayedJob, Outcome] = {}
    for position, outcome in enumerate(sorted(outcomes, key=lambda outcome: outcome.rank)):
        queue = manifests.queue_name(plan, outcome.job.queue)
        request = cluster.queues[queue].members.request(infos[queue, outcome.job.name])
        assert request
        request.order = request.order._replace(queued_at=position)
        seconds = min(outcome.job.seconds, outcome.job.limit or math.inf) + _START_AND_STOP_SECONDS
        played[PlayedJob(request, outcome.job.submit_at, seconds)] = outcome

    for tree in cluster.trees.values():
        playback = Playback(tree.snapshot.recounted(()), start=0)
        finish(playback.play(job for job in played if job.request.queue in tree.quota))

    for job, outcome in played.items():
        for run in job.runs:
            outcome.started = run.started
            outcome.ended = run.ended
            offered = cluster.tree_of[job.request.queue].tree.members[job.request.queue].flavors
            outcome.flavor = list(offered).index(run.decision.flavors[0])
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
    if outcome.started <= now < outcome.ended:
        status["conditions"].append(_true("PodsReady", outcome.started, "Started"))
        job["status"] |= {"active": planned.pods, "ready": planned.pods}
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
