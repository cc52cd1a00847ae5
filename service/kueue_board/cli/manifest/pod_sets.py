"""The pod sets that Kueue makes of each kind of Job. The rules are those of its `pkg/controller/jobs`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...model.core import job_pod_set
from ...model.errors import MalformedError, excerpt
from ...model.fields import Json, children, count, required, text
from ...model.job_fields import MIN_PARALLELISM
from .objects import NoPodsError, Setting, annotation, at, new_pod_set, replicas
from .ray import ray_cluster_pod_sets, ray_job_pod_sets, ray_service_pod_sets
from .train_job import train_job_pod_sets

_PATH_STEP = re.compile(r"([^.\[\]]+)|\[([0-9]{1,9})\]")
"""A key or an index, in a path such as `template.spec.workers[0].template`."""


class JobKind(NamedTuple):
    """How Kueue queues the objects of one kind."""

    group: str
    pod_sets: Callable[[Json, Setting], list[Json]]
    """Returns them, given the object."""
    replicated: bool = False
    """Each of `spec.replicas` is a Workload of its own."""


def _job(item: Json, _setting: Setting) -> list[Json]:
    min_parallelism = annotation(item, MIN_PARALLELISM) or ""
    min_count = int(min_parallelism) if re.fullmatch("[0-9]{1,9}", min_parallelism) else None
    return [{**job_pod_set(at(item, "spec")), "minCount": min_count}]


def _cron_job(item: Json, setting: Setting) -> list[Json]:
    return _job(at(item, "spec", "jobTemplate"), setting)


def _job_set(item: Json, _setting: Setting) -> list[Json]:
    pod_sets = []
    for job in children(at(item, "spec"), "replicatedJobs"):
        one_replica = job_pod_set(at(job, "template", "spec"))
        name = text(job, "name") or ""
        pod_sets.append(new_pod_set(name, one_replica["count"] * replicas(job), at(one_replica, "template")))
    return pod_sets


def _pod(item: Json, _setting: Setting) -> list[Json]:
    return [new_pod_set("main", 1, item)]


def _deployment(item: Json, _setting: Setting) -> list[Json]:
    """Return the pod set of one replica."""
    return [new_pod_set("main", 1, at(item, "spec", "template"))]


def _stateful_set(item: Json, _setting: Setting) -> list[Json]:
    spec = at(item, "spec")
    return [new_pod_set("main", replicas(spec), at(spec, "template"))]


def _leader_worker_set(item: Json, _setting: Setting) -> list[Json]:
    """Return the pod sets of one replica, that is, of one group."""
    group = at(item, "spec", "leaderWorkerTemplate")
    size = count(group, "size") or 1
    leader = at(group, "leaderTemplate")
    worker = at(group, "workerTemplate")
    if not leader:
        return [new_pod_set("main", size, worker)]
    return [new_pod_set("leader", 1, leader), new_pod_set("worker", size - 1, worker)]


def _kubeflow(field: str, *roles: str) -> JobKind:
    """Return the kind whose replica specs are in this field. Kueue takes the roles in this order, and no others."""

    def pod_sets(item: Json, _setting: Setting) -> list[Json]:
        specs = at(item, "spec", field)
        for role in specs:
            if role and role not in roles:
                raise NoPodsError(f"Kueue counts only {', '.join(roles)} in {field}, and not {excerpt(role)}")
        present = [role for role in roles if role in specs]
        return [new_pod_set(role, replicas(at(specs, role)), at(specs, role, "template")) for role in present]

    return JobKind("kubeflow.org", pod_sets)


def _app_wrapper(item: Json, _setting: Setting) -> list[Json]:
    """Return the pod sets of all components, numbered in their order."""
    pod_sets = []
    for component in children(at(item, "spec"), "components"):
        pod_sets += _component_pod_sets(component)
    if not pod_sets:
        raise NoPodsError("none of its components has podSets, or is of a kind whose Pods AppWrapper works out")
    name = text(at(item, "metadata"), "name") or "main"
    return [
        new_pod_set(f"{name}-{index}", pod_set["count"], at(pod_set, "template"))
        for index, pod_set in enumerate(pod_sets)
    ]


def _component_pod_sets(component: Json) -> list[Json]:
    """Return the pod sets that an AppWrapper's component declares, or that AppWrapper works out for a few kinds."""
    declared = children(component, "podSets")
    if declared:
        return [
            new_pod_set("", replicas(entry), _template_at(component, required(entry, "path"))) for entry in declared
        ]
    wrapped = at(component, "template")
    kind = text(wrapped, "kind")
    match kind:
        case "Pod" | "Job" | "JobSet" | "PyTorchJob":
            return KINDS[kind].pod_sets(wrapped, Setting(()))
        case "StatefulSet" | "Deployment":
            # Inside an AppWrapper, a Deployment's replicas are admitted together too.
            return _stateful_set(wrapped, Setting(()))
        case "RayCluster":
            return _wrapped_ray_cluster(at(wrapped, "spec"))
        case "RayJob":
            return _wrapped_ray_cluster(at(wrapped, "spec", "rayClusterSpec"))
    return []


def _wrapped_ray_cluster(cluster_spec: Json) -> list[Json]:
    """Return a RayCluster's groups as AppWrapper counts them: without KubeRay's additions."""
    groups = (at(cluster_spec, "headGroupSpec"), *children(cluster_spec, "workerGroupSpecs"))
    return [new_pod_set("", replicas(group), at(group, "template")) for group in groups]


def _template_at(component: Json, path: str) -> Json:
    """Return the Pod template that a path of an AppWrapper's `podSets` leads to."""
    value: Any = component
    try:
        for key, index in _PATH_STEP.findall(path):
            value = value[key] if key else value[int(index)]
    except (LookupError, TypeError):
        value = None
    if not isinstance(value, dict):
        raise MalformedError(f"the path {excerpt(path)} leads to no Pod template")
    return value


KINDS: Mapping[str, JobKind] = {
    "Job": JobKind("batch", _job),
    "CronJob": JobKind("batch", _cron_job),
    "JobSet": JobKind("jobset.x-k8s.io", _job_set),
    "Pod": JobKind("", _pod),
    "Deployment": JobKind("apps", _deployment, replicated=True),
    "StatefulSet": JobKind("apps", _stateful_set),
    "LeaderWorkerSet": JobKind("leaderworkerset.x-k8s.io", _leader_worker_set, replicated=True),
    "PyTorchJob": _kubeflow("pytorchReplicaSpecs", "Master", "Worker"),
    "TFJob": _kubeflow("tfReplicaSpecs", "Chief", "Master", "PS", "Worker", "Evaluator"),
    "XGBoostJob": _kubeflow("xgbReplicaSpecs", "Master", "Worker"),
    "PaddleJob": _kubeflow("paddleReplicaSpecs", "Master", "Worker"),
    "JAXJob": _kubeflow("jaxReplicaSpecs", "Worker"),
    "MPIJob": _kubeflow("mpiReplicaSpecs", "Launcher", "Worker"),
    "TrainJob": JobKind("trainer.kubeflow.org", train_job_pod_sets),
    "RayJob": JobKind("ray.io", ray_job_pod_sets),
    "RayCluster": JobKind("ray.io", ray_cluster_pod_sets),
    "RayService": JobKind("ray.io", ray_service_pod_sets),
    "AppWrapper": JobKind("workload.codeflare.dev", _app_wrapper),
    "Workload": JobKind("kueue.x-k8s.io", lambda item, _: list(children(at(item, "spec"), "podSets"))),
}
