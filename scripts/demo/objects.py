"""The cluster at the end of the week, as `kubectl get` and the visibility API would show it."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kueue_board.model.core import POD_SET_LABEL
from kueue_board.model.fields import Json
from kueue_board.model.quantity import quantity_text
from kueue_board.model.queues import FlavorResource
from kueue_board.model.times import format_time
from kueue_board.scheduler.fair_sharing import share_of
from kueue_board.sources.snapshot_format import QUEUE_ANNOTATION

from .cluster import GPU, HOUR, MODEL, NOW, RACK, condition, item, set_up
from .manifests import reference
from .week import Job, Week
from .workloads import START_UP, ending, is_ready, preemption_message, workload_status

_BETWEEN = {"JobSet": ("batch/v1", "Job", "workers-0"), "RayJob": ("ray.io/v1", "RayCluster", "raycluster")}
"""What an owner makes, which makes its Pods."""


def _owner(job: Job) -> Json:
    each, spec = job.submission, job.owner["spec"]
    spec.get("runPolicy", spec)["suspend"] = job.decision is None
    status: dict[str, Any] = {}
    if job.finished:
        end, said = ending(job)
        end = {"Job": "Complete", "JobSet": "Completed", "RayJob": "Complete"}.get(each.kind, end)
        name, reason = ("Failed", "BackoffLimitExceeded") if each.fault == "fails" else (end, "CompletionsReached")
        status = {"failed" if each.fault == "fails" else "succeeded": each.pods} if each.kind == "Job" else {}
        told = condition(name, True, reason if each.kind == "Job" else name, said, job.ends)
    elif not job.decision:
        told = condition("Suspended", True, f"{each.kind}Suspended", f"{each.kind} suspended", each.created)
    elif each.kind == "Job":
        status = {"active": each.pods, "ready": each.pods * is_ready(job)}
        told = condition("Suspended", False, "JobResumed", "Job resumed", job.admitted)
    elif each.kind == "JobSet":
        told = condition("Suspended", False, "ResumeJobs", "jobset is resumed", job.admitted)
    else:
        name = "Running" if is_ready(job) else "Initializing"
        told = condition(name, True, f"{each.kind}{name}", f"{each.kind} is running.", job.admitted)
    status |= {"startTime": format_time(job.admitted)} if job.decision else {}
    status |= {"jobDeploymentStatus": told["type"]} if each.kind == "RayJob" else {"conditions": [told]}
    return {**job.owner, "status": status}


def _pods(job: Job, unplaced: list[str]) -> Iterator[Json]:
    """`unplaced` has a Node's name for each free GPU that no Topology covers."""
    owner, meta, ready = job.owner, job.workload["metadata"], is_ready(job)
    path = f"{meta['namespace']}/{owner['metadata']['name']}"
    if between := _BETWEEN.get(owner["kind"]):
        path += f"-{between[2]}"
        spec = {"parallelism": job.submission.pods, "template": job.workload["spec"]["podSets"][0]["template"]}
        is_job = between[1] == "Job"
        body: Json = (
            {"spec": spec, "status": {"active": spec["parallelism"]}} if is_job else {"status": {"state": "ready"}}
        )
        yield (owner := item(*between[:2], path, job.admitted, {"ownerReferences": [reference(owner)]}, **body))
    assert job.decision
    for index, pod_set in enumerate(job.workload["spec"]["podSets"]):
        domains = job.decision.placements[index].domains if job.decision.placements else ()
        nodes = [values[-1] for values, pods in domains for _ in range(pods or 0)]
        template = pod_set["template"]
        said = f'Back-off pulling image "{template["spec"]["containers"][0]["image"]}"'
        state = {"running": {}} if ready else {"waiting": {"reason": "ImagePullBackOff", "message": said}}
        status = {
            "phase": "Running" if ready else "Pending",
            "conditions": [
                condition("PodScheduled", True, "", "", job.admitted),
                condition("Ready", ready, "", "", job.admitted + START_UP * ready),
            ],
            "containerStatuses": [{"name": "main", "state": state}],
        }
        annotations = {"kueue.x-k8s.io/workload": meta["name"]}
        if job.submission.one_rack:
            annotations["kueue.x-k8s.io/podset-required-topology"] = RACK
        elif domains:
            annotations["kueue.x-k8s.io/podset-unconstrained-topology"] = "true"
        own = {
            "labels": template["metadata"]["labels"] | {POD_SET_LABEL: pod_set["name"]},
            "annotations": annotations,
            "ownerReferences": [reference(owner)],
        }
        for n in range(pod_set["count"]):
            name = f"{path}-{pod_set['name']}-{n}" if between != _BETWEEN["JobSet"] else f"{path}-{n}"
            spec = template["spec"] | {"nodeName": nodes[n] if nodes else unplaced.pop()}
            yield item("v1", "Pod", name, job.admitted, own, spec=spec, status=status)


def _pod_outside_kueue(node: str) -> Json:
    """Return a Pod that no queue knows of, on a Node that has CPUs to spare."""
    container = {"name": "main", "image": "registry.example.com/tensorboard", "resources": {"requests": {"cpu": "4"}}}
    spec = {"containers": [container], "nodeName": node}
    pod: Json = item("v1", "Pod", "vision/tensorboard", spec=spec, status={"phase": "Running"})
    return pod


def _event(subject: Json, kind: str, reason: str, message: str, time: int) -> Any:
    namespace = subject["metadata"]["namespace"]
    about = {key: value for key, value in reference(subject).items() if key != "controller"} | {"namespace": namespace}
    body = {"type": kind, "reason": reason, "message": message, "lastTimestamp": format_time(time)}
    return item(
        "v1", "Event", f"{namespace}/{about['name']}.{reason.lower()}", time, None, involvedObject=about, **body
    )


def _job(week: Week, job: Job, unplaced: list[str]) -> Iterator[Json]:
    yield _owner(job)
    if not job.local_queue[1]:
        return
    status = workload_status(week, job)
    yield job.workload | {"status": status}
    if job in week.running and job.queue != "burst" and job.submission.fault != "no_pods":
        yield from _pods(job, unplaced)
    # Events live for an hour.
    if job.evictions and job.evictions[-1].time > NOW - HOUR:
        yield _event(job.workload, "Normal", "Preempted", preemption_message(week, job), job.evictions[-1].time)
    if "resourceRequests" in status:
        yield _event(job.workload, "Warning", "Pending", status["conditions"][0]["message"], NOW - 30)


def _queue_status(week: Week, queue: str, local: tuple[str, str] | None = None) -> dict[str, Any]:
    def own(job: Job) -> bool:
        return job.queue == queue and local in (None, job.local_queue)

    held = [admitted for job, admitted in week.running.items() if own(job)]
    used = sum((Counter(each.usage) for each in held), Counter[FlavorResource]())
    flavors: dict[str, list[Json]] = {}
    for pair, quota in week.snapshots[queue].tree.members[queue].quotas.items():
        amounts = {"total": used[pair]} | ({} if local else {"borrowed": max(0, used[pair] - (quota.nominal or 0))})
        texts = {key: quantity_text(pair.resource, amount) for key, amount in amounts.items()}
        flavors.setdefault(pair.flavor, []).append({"name": pair.resource, **texts})
    usage = [{"name": name, "resources": resources} for name, resources in flavors.items()]
    counts = {"pendingWorkloads": sum(map(own, week.waiting)), "reservingWorkloads": len(held)}
    return {**counts, "admittedWorkloads": len(held), "flavorsReservation": usage, "flavorsUsage": usage}


def _with_status(week: Week, each: Json) -> Json:
    kind, name, status = each["kind"], each["metadata"]["name"], dict(each.get("status", {}))
    if kind in ("ClusterQueue", "Cohort"):
        snapshot = week.snapshots[name if kind == "ClusterQueue" else "llm"]
        node = next(node for node in snapshot.usage.used if node.name == name)
        status["fairSharing"] = {"weightedShare": math.ceil(share_of(snapshot.usage, node).weighted)}
        status |= _queue_status(week, name) if kind == "ClusterQueue" else {}
    elif kind == "LocalQueue" and each["spec"]["clusterQueue"] in week.snapshots:
        key = each["metadata"]["namespace"], name
        usage = {"consumedResources": {GPU: f"{week.consumed[key] * 1000:.0f}m"}, "lastUpdate": format_time(NOW - 90)}
        status |= _queue_status(week, each["spec"]["clusterQueue"], key)
        status["fairSharing"] = {"admissionFairSharingStatus": usage, "weightedShare": 0}
    elif kind == "LocalQueue":
        status |= {"pendingWorkloads": 0, "reservingWorkloads": 0, "admittedWorkloads": 0}
    return {**each, "status": status} if status else each


def _visibility(week: Week, queue: str) -> Json:
    line = week.line(queue)
    items = [
        {
            "metadata": {key: value for key, value in job.workload["metadata"].items() if key not in ("uid", "labels")},
            "priority": job.workload["spec"]["priority"],
            "localQueueName": job.local_queue[1],
            "positionInClusterQueue": position,
            "positionInLocalQueue": sum(other.local_queue == job.local_queue for other in line[:position]),
        }
        for position, job in enumerate(line)
    ]
    api, meta = "visibility.kueue.x-k8s.io/v1beta2", {"annotations": {QUEUE_ANNOTATION: queue}}
    return {"apiVersion": api, "kind": "PendingWorkloadsSummary", "metadata": meta, "items": items}


def objects(week: Week) -> Iterator[Json]:
    nodes = [each for each in set_up() if each["kind"] == "Node" and each["metadata"]["labels"][MODEL] == "l4"]
    unplaced = [each["metadata"]["name"] for each in nodes for _ in range(int(each["status"]["allocatable"][GPU]))]
    yield from (_with_status(week, each) for each in set_up())
    yield from (_visibility(week, queue) for queue in week.snapshots)
    yield _pod_outside_kueue(nodes[0]["metadata"]["name"])
    for job in week.jobs:
        yield from _job(week, job, unplaced)
