"""The status that Kueue 0.19 writes on a Workload, in its words."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from kueue_board.model.fields import Json
from kueue_board.model.quantity import quantity_text
from kueue_board.scheduler.domains import is_usable
from kueue_board.scheduler.evaluate import Decision, evaluate
from kueue_board.scheduler.flavors import FlavorStep
from kueue_board.scheduler.ordering import Request
from kueue_board.scheduler.snapshot import CohortSnapshot

from .cluster import HOST, WORKER, condition
from .week import Job, Week

START_UP = 45
"""Seconds from admission until the Pods are ready."""
_CAUSES = {
    "InClusterQueue": "prioritization in the ClusterQueue",
    "InCohortReclamation": "reclamation within the cohort",
    "InCohortFairSharing": "Fair Sharing within the cohort",
}


def _complaints(snapshot: CohortSnapshot, request: Request, step: FlavorStep, taken: Json) -> list[list[str]]:
    """For each flavor; none for one that has the quota."""
    node, available = snapshot.tree.nodes[request.queue], snapshot.available(request.queue)
    by_flavor = {each.flavor: [f"flavor {each.flavor} doesn't match node affinity"] for each in step.rejections}
    for flavor, pairs in step.flavors.items():
        said = by_flavor[flavor] = []
        for pair, amount in zip(pairs, step.amounts, strict=True):
            name, before, most = pair.resource, taken.get(pair.resource, 0), node.potential_available(pair)
            if before + amount > most:
                earlier, own, limit = (quantity_text(name, each) for each in (before, amount, most))
                said[:] = [
                    f"insufficient quota for {name} in flavor {flavor}, previously considered podsets requests "
                    f"({earlier}) + current podset request ({own}) > maximum capacity ({limit})"
                ]
                break
            if (short := before + amount - max(0, available(pair))) > 0:
                said.append(
                    f"insufficient unused quota for {name} in flavor {flavor}, {quantity_text(name, short)} more needed"
                )
    return list(by_flavor.values())


def _refusal(snapshot: CohortSnapshot, request: Request) -> str:
    """Where a flavor's quota is kept for another queue's head, the last attempt is at the other flavors."""
    taken: dict[str, int] = {}
    for step in request.options.steps:
        if all(by_flavor := _complaints(snapshot, request, step, taken)):
            break
        taken = {each.resource: each.amount for each in step.requests}
    if not (unplaced := evaluate(snapshot, request).unplaced):
        said = ", ".join(sorted(each for complaints in by_flavor for each in complaints))
        return f"couldn't assign flavors to pod set {step.pod_sets[0].spec.name}: {said}"
    room, pod_set = snapshot.rooms[unplaced.flavor], request.options.pod_sets[-1]
    nodes = [leaf for leaf, (node,) in enumerate(room.topology.nodes) if is_usable(node)]
    lacking = ([name for name, n in pod_set.per_pod.items() if room.free[name][leaf] < n] for leaf in nodes)
    excluded = Counter(min(names) for names in lacking if names)
    counts = ", ".join(f'resource "{name}": {n}' for name, n in sorted(excluded.items()))
    fits = f"allows to fit only {unplaced.fitting} out of" if unplaced.fitting else "doesn't allow to fit any of"
    return (
        f'couldn\'t assign flavors to pod set {unplaced.pod_set}: topology "racks" {fits} {unplaced.pods} pod(s). '
        f"Total nodes: {len(nodes)}; excluded: {counts}"
    )


def _attempt(week: Week, job: Job) -> tuple[str, str] | None:
    """The reason and message of its last attempt. Behind a StrictFIFO head there has been none."""
    if not job.queue:
        return "Inadmissible", f"LocalQueue {job.local_queue[1]} doesn't exist"
    snapshot = week.snapshots[job.queue]
    if not job.request or (
        snapshot.tree.members[job.queue].strategy == "StrictFIFO" and job is not week.line(job.queue)[0]
    ):
        return None
    return "Pending", _refusal(snapshot, job.request)


def preemption_message(week: Week, job: Job) -> str:
    _, preemptor, cause = job.evictions[-1]
    nodes = week.snapshots[job.queue or ""].tree.nodes
    theirs, own = ("/".join(node.name for node in reversed(nodes[each.queue or ""].path)) for each in (preemptor, job))
    return (
        f"Preempted to accommodate a workload (UID: {preemptor.workload['metadata']['uid']}, JobUID: "
        f"{preemptor.owner['metadata']['uid']}) due to {_CAUSES[cause]}; "
        f"preemptor path: /{theirs}; preemptee path: /{own}"
    )


def _assignments(decision: Decision) -> Iterator[Json]:
    assert decision.options
    for index, (step, flavor) in enumerate(zip(decision.options.steps, decision.flavors, strict=True)):
        usage = {each.resource: quantity_text(each.resource, each.amount) for each in step.requests}
        pod_set = step.pod_sets[0]
        assignment: dict[str, Any] = {"name": pod_set.spec.name, "count": pod_set.pods}
        if decision.placements:
            slices = [
                {"domainCount": 1, "podCounts": {"universal": pods}, "valuesPerLevel": [{"universal": values[-1]}]}
                for values, pods in decision.placements[index].domains
            ]
            assignment["topologyAssignment"] = {"levels": [HOST], "slices": slices}
        yield assignment | {"flavors": dict.fromkeys(usage, flavor), "resourceUsage": usage}


def is_ready(job: Job) -> bool:
    return job.decision is not None and job.submission.fault not in ("image", "no_pods")


def ending(job: Job) -> tuple[str, str]:
    if job.submission.fault == "fails":
        return "Failed", "Job has reached the specified backoff limit"
    return "Succeeded", {
        "Job": "Reached expected number of succeeded pods",
        "JobSet": "jobset completed successfully",
        "PyTorchJob": f"PyTorchJob {job.owner['metadata']['name']} is successfully completed.",
        "RayJob": "Job finished successfully.",
    }[job.submission.kind]


def workload_status(week: Week, job: Job) -> Json:
    status: dict[str, Any] = {}
    since = job.admitted if job.decision else job.evictions[-1].time if job.evictions else job.submission.created
    found = []
    if job.decision:
        status["admission"] = {"clusterQueue": job.queue, "podSetAssignments": [*_assignments(job.decision)]}
        found += [
            condition("QuotaReserved", True, "QuotaReserved", f"Quota reserved in ClusterQueue {job.queue}", since),
            condition("Admitted", True, "Admitted", "The workload is admitted", since),
        ]
    elif attempt := _attempt(week, job):
        found.append(condition("QuotaReserved", False, *attempt, since))
        if job.request:
            status["resourceRequests"] = [
                {
                    "name": each.spec.name,
                    "resources": {name: quantity_text(name, n) for name, n in each.amounts.items()},
                }
                for each in job.request.options.pod_sets
            ]
    if job.evictions:
        said, count = preemption_message(week, job), len(job.evictions)
        status["accumulatedPastExecutionTimeSeconds"] = job.ran
        status["schedulingStats"] = {"evictions": [{"count": count, "reason": "Preempted", "underlyingCause": ""}]}
        found.append(condition("Requeued", True, "Preempted", said, job.evictions[0].time))
        for name, reason in (("Evicted", "Preempted"), ("Preempted", job.evictions[-1].cause)):
            told = ("QuotaReserved", f"Previously: {said}") if job.decision else (reason, said)
            found.append(condition(name, not job.decision, *told, since))
        if not job.decision:
            found.append(condition("Admitted", False, "NoReservation", "The workload has no reservation", since))
    if is_ready(job):
        said = "All pods reached readiness and the workload is running"
        found.append(condition("PodsReady", True, "Started", said, since + START_UP))
    else:
        found.append(condition("PodsReady", False, "WaitForStart", "Not all pods are ready or succeeded", since))
    if job.finished:
        found.append(condition("Finished", True, *ending(job), job.ends))
    if job.queue == "burst":
        state, said = ("Ready", f'The workload was admitted on "{WORKER}"') if job.decision else ("Pending", "")
        time = found[0]["lastTransitionTime"]
        status["admissionChecks"] = [{"name": "dispatch", "state": state, "message": said, "lastTransitionTime": time}]
        status |= {"clusterName": WORKER} if job.decision else {}
    return status | {"conditions": found}
