"""The Kubernetes objects for a plan. A Job's true run time is never among their fields."""

from typing import Any

from benchmarks.backtest.loads import Job, Plan

Manifest = dict[str, Any]

KUEUE = "kueue.x-k8s.io/v1beta2"
GPU = "nvidia.com/gpu"
RUN_LABEL = "kueue-board.example/run"
URGENT = 100


def queue_name(plan: Plan, queue: str) -> str:
    """Name a ClusterQueue and the one namespace that uses it."""
    return f"{plan.name}-{queue}"


def flavor_name(plan: Plan, index: int) -> str:
    return f"{plan.name}-gpu{index}"


def _object(plan: Plan, api_version: str, kind: str, name: str, namespace: str | None = None, **body: Any) -> Manifest:
    metadata = {"name": name, "labels": {RUN_LABEL: plan.name}, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def setup(plan: Plan) -> list[Manifest]:
    objects = [_object(plan, KUEUE, "WorkloadPriorityClass", f"{plan.name}-urgent", value=URGENT)]
    for index in range(max(len(queue.gpus) for queue in plan.shape.queues)):
        spec = {"nodeLabels": {"accelerator": f"gpu{index}"}}
        objects.append(_object(plan, KUEUE, "ResourceFlavor", flavor_name(plan, index), spec=spec))
    for queue in plan.shape.queues:
        name = queue_name(plan, queue.name)
        limits = {"borrowingLimit": queue.borrowing_limit, "lendingLimit": queue.lending_limit}
        limits = {key: value for key, value in limits.items() if value is not None}
        flavors = [
            {"name": flavor_name(plan, index), "resources": [{"name": GPU, "nominalQuota": gpus, **limits}]}
            for index, gpus in enumerate(queue.gpus)
        ]
        queue_spec = {
            "namespaceSelector": {},
            "queueingStrategy": "StrictFIFO" if queue.strict else "BestEffortFIFO",
            "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}],
            "preemption": {"withinClusterQueue": "LowerPriority" if queue.preempts else "Never"},
            **({"cohortName": queue_name(plan, queue.cohort)} if queue.cohort else {}),
        }
        objects += [
            _object(plan, "v1", "Namespace", name),
            _object(plan, KUEUE, "ClusterQueue", name, spec=queue_spec),
            _object(plan, KUEUE, "LocalQueue", "main", name, spec={"clusterQueue": name}),
        ]
    return objects


def job_manifest(plan: Plan, job: Job) -> Manifest:
    gpus = {GPU: str(job.gpus_per_pod)}
    pod = {
        "restartPolicy": "Never",
        "schedulerName": "nobody",  # the Pods are never bound, so nothing really runs
        "containers": [
            {"name": "main", "image": "example.com/work:1", "resources": {"limits": gpus, "requests": gpus}}
        ],
        **({} if job.flavor is None else {"nodeSelector": {"accelerator": f"gpu{job.flavor}"}}),
    }
    template = {"metadata": {"labels": {RUN_LABEL: plan.name}}, "spec": pod}
    spec = {"suspend": True, "parallelism": job.pods, "completions": job.pods, "template": template}
    manifest = _object(plan, "batch/v1", "Job", job.name, queue_name(plan, job.queue), spec=spec)
    labels = manifest["metadata"]["labels"]
    labels["kueue.x-k8s.io/queue-name"] = "main"
    if job.urgent:
        labels["kueue.x-k8s.io/priority-class"] = f"{plan.name}-urgent"
    if job.limit and job.limit_on_job:
        spec["activeDeadlineSeconds"] = job.limit
    elif job.limit:
        labels["kueue.x-k8s.io/max-exec-time-seconds"] = str(job.limit)
    return manifest
