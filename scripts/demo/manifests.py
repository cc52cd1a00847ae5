"""A submission as its owner and its Workload, before anything has happened to them."""

from typing import Any

from kueue_board.model.core import PRIORITY_LABEL, QUEUE_LABEL
from kueue_board.model.fields import Json

from .arrivals import Submission
from .cluster import GPU, KUEUE, LOCAL_QUEUES, MODEL, PRIORITIES, RACK, item

_KINDS = {
    "Job": ("batch/v1", "main"),
    "JobSet": ("jobset.x-k8s.io/v1alpha2", "workers"),
    "PyTorchJob": ("kubeflow.org/v1", "worker"),
    "RayJob": ("ray.io/v1", "gpu-workers"),
}
"""Each one's API version, and its pod set with the GPUs."""


def reference(owner: Json) -> Json:
    named = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **named, "controller": True}


def _pod_set(each: Submission, name: str, pods: int, gpus: int) -> Any:
    requests = {"cpu": str(8 * gpus or 2), "memory": f"{64 * gpus or 8}Gi"} | ({GPU: str(gpus)} if gpus else {})
    image = f"registry.example.com/{each.user}:{'v2.1-rc' if each.fault == 'image' else 'v2.0'}"
    container = {"name": "main", "image": image, "resources": {"requests": requests, "limits": requests}}
    spec = {"restartPolicy": "Never", "containers": [container]}
    template = {
        "metadata": {"labels": {"user": each.user}},
        "spec": spec | ({"nodeSelector": {MODEL: each.model}} if each.model else {}),
    }
    topology = {"topologyRequest": {"required": RACK}} if each.one_rack else {}
    return {"name": name, "count": pods, "template": template, **topology}


def manifests(each: Submission) -> tuple[Any, Any]:
    """An owner other than a Job has only the fields that kueue-board reads."""
    namespace, queue, name = each.path.split("/")
    api, pod_set = _KINDS[each.kind]
    head = [_pod_set(each, "head", 1, 0)] if each.kind == "RayJob" else []
    pod_sets = [*head, _pod_set(each, pod_set, each.pods, each.gpus)]
    labels = {"user": each.user} | ({QUEUE_LABEL: queue, PRIORITY_LABEL: each.priority} if queue else {})
    spec: dict[str, Any] = {"suspend": True}
    if each.kind == "Job":
        spec |= {"parallelism": each.pods, "completions": each.pods, "template": pod_sets[0]["template"]}
    if LOCAL_QUEUES.get((namespace, queue)) == "burst":
        spec["managedBy"] = "kueue.x-k8s.io/multikueue"
    spec = {"runPolicy": spec} if each.kind == "PyTorchJob" else spec
    owner = item(api, each.kind, f"{namespace}/{name}", each.created, {"labels": labels}, spec=spec)
    uid = owner["metadata"]["uid"]
    return owner, item(
        KUEUE,
        "Workload",
        f"{namespace}/{each.kind.lower()}-{name}-{uid[:5]}",
        each.created,
        {"labels": {"kueue.x-k8s.io/job-uid": uid}, "ownerReferences": [reference(owner)]},
        spec={
            "active": each.fault != "deactivated",
            "queueName": queue,
            "priority": PRIORITIES[each.priority],
            "priorityClassRef": {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": each.priority},
            "podSets": pod_sets,
        },
    )
