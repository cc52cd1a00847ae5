"""The pod sets that Kueue makes of each kind of Job. The rules are those of its `pkg/controller/jobs`."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ...model.core import job_pod_set
from ...model.errors import MalformedError, excerpt
from ...model.fields import Json, child, children, count, flag, required, text
from ...model.quantity import parse_nanos

_SUBMITTER = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
_AUTOSCALER = {key: {"cpu": "500m", "memory": "512Mi"} for key in ("requests", "limits")}
_REDIS_CLEANUP = {"cpu": "200m", "memory": "256Mi"}
_TRAINER_STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
_NODE_JOB = {
    "metadata": {"labels": {_TRAINER_STEP: "trainer"}},
    "spec": {"template": {"spec": {"containers": [{"name": "node"}]}}},
}
_ONLY_NODES: Json = {"template": {"spec": {"replicatedJobs": [{"name": "node", "template": _NODE_JOB}]}}}


class NoPodsError(MalformedError):
    """The object may be valid, but the files do not tell which Pods Kueue would queue for it."""


class JobKind(NamedTuple):
    group: str
    pod_sets: Callable[[Json, Sequence[Json]], list[Json]]
    """From the object and the others in its files."""
    replicated: bool = False
    """Each of `spec.replicas` is a Workload of its own."""


def at(parent: Json, *keys: str) -> Json:
    for key in keys:
        parent = child(parent, key)
    return parent


def replicas(parent: Json, key: str = "replicas", default: int = 1) -> int:
    given = count(parent, key)
    return default if given is None else given


def _pod_set(name: str, pods: int, template: Json) -> Json:
    return {"name": name.lower(), "count": pods, "template": template}


def _merged(base: Json, patch: Json) -> Json:
    """Mappings are merged, and other values replaced."""
    nested = {key: _merged(child(base, key), value) for key, value in patch.items() if isinstance(value, dict)}
    return {**base, **patch, **nested}


def _with_containers(template: Json, containers: Sequence[Json]) -> Json:
    return _merged(template, {"spec": {"containers": list(containers)}})


def _job(item: Json, _: Sequence[Json]) -> list[Json]:
    least = text(at(item, "metadata", "annotations"), "kueue.x-k8s.io/job-min-parallelism") or ""
    return [{**job_pod_set(at(item, "spec")), "minCount": int(least) if re.fullmatch("[0-9]{1,9}", least) else None}]


def _job_set(item: Json, _: Sequence[Json]) -> list[Json]:
    jobs = ((job, job_pod_set(at(job, "template", "spec"))) for job in children(at(item, "spec"), "replicatedJobs"))
    return [_pod_set(text(job, "name") or "", one["count"] * replicas(job), at(one, "template")) for job, one in jobs]


def _kubeflow(field: str, *roles: str) -> JobKind:
    """Kueue takes the roles in this order, and no others."""

    def pod_sets(item: Json, _: Sequence[Json]) -> list[Json]:
        specs = at(item, "spec", field)
        if unknown := next((role for role in specs if role not in roles), None):
            raise NoPodsError(f"Kueue counts only {', '.join(roles)} in {field}, and not {excerpt(unknown)}")
        return [
            _pod_set(role, replicas(at(specs, role)), at(specs, role, "template")) for role in roles if role in specs
        ]

    return JobKind("kubeflow.org", pod_sets)


def _ray_head(item: Json, cluster: Json) -> Json:
    """With what KubeRay adds to it: the autoscaler, and room for the Job that later cleans up Redis."""
    template = at(cluster, "headGroupSpec", "template")
    containers = list(children(at(template, "spec"), "containers"))
    if not containers:
        return template
    annotated = (text(at(item, "metadata", "annotations"), "ray.io/ft-enabled") or "").lower() == "true"
    if annotated or cluster.get("gcsFaultToleranceOptions") is not None:
        own = at(containers[0], "resources", "requests")
        larger = {name: max(own.get(name, 0), least, key=parse_nanos) for name, least in _REDIS_CLEANUP.items()}
        containers[0] = _merged(containers[0], {"resources": {"requests": larger}})
    if flag(cluster, "enableInTreeAutoscaling"):
        containers.append({"resources": at(cluster, "autoscalerOptions").get("resources", _AUTOSCALER)})
    if text(at(item, "spec"), "submissionMode") == "SidecarMode":
        containers.append({"resources": _SUBMITTER})
    return _with_containers(template, containers)


def _ray_cluster(item: Json, cluster: Json) -> list[Json]:
    workers = [
        _pod_set(
            required(group, "groupName"),
            replicas(group, default=0) * (count(group, "numOfHosts") or 1),
            at(group, "template"),
        )
        for group in children(cluster, "workerGroupSpecs")
    ]
    return [_pod_set("head", 1, _ray_head(item, cluster)), *workers]


def _ray_job(item: Json, _: Sequence[Json]) -> list[Json]:
    spec = at(item, "spec")
    if at(spec, "clusterSelector"):
        raise NoPodsError(
            "it has a clusterSelector, so it runs on a RayCluster that exists and Kueue does not queue it"
        )
    pod_sets = _ray_cluster(item, at(spec, "rayClusterSpec"))
    if text(spec, "submissionMode") in (None, "K8sJobMode"):
        template = at(spec, "submitterPodTemplate") or _with_containers({}, [{"resources": _SUBMITTER}])
        pod_sets.append(_pod_set("submitter", 1, template))
    return pod_sets


def _leader_worker_set(item: Json, _: Sequence[Json]) -> list[Json]:
    group = at(item, "spec", "leaderWorkerTemplate")
    size, leader, worker = count(group, "size") or 1, at(group, "leaderTemplate"), at(group, "workerTemplate")
    if not leader:
        return [_pod_set("main", size, worker)]
    return [_pod_set("leader", 1, leader), _pod_set("worker", size - 1, worker)]


def runtime_of(item: Json, others: Sequence[Json]) -> Json | None:
    """A TrainJob's runtime. None where it is not given, and the TrainJob tells its own nodes and their size."""
    reference, namespace = at(item, "spec", "runtimeRef"), text(at(item, "metadata"), "namespace")
    kind, name = text(reference, "kind") or "ClusterTrainingRuntime", required(reference, "name")
    for other in others:
        if other["kind"] == kind and text(meta := at(other, "metadata"), "name") == name:
            own = text(meta, "namespace")
            if own is None or namespace is None or own == namespace:
                return at(other, "spec")
    trainer = at(item, "spec", "trainer")
    if count(trainer, "numNodes") and at(trainer, "resourcesPerNode"):
        return None
    raise NoPodsError(f"its Pods are in the {kind} {excerpt(name)}, which must be given with -f too")


def _patched_template(spec: Json, job: Json) -> Json:
    """A replicated Job's Pod template with the TrainJob's overrides, whose field differs between Trainer's releases."""
    name = text(job, "name")

    def targeted(field: str) -> list[Json]:
        return [
            each
            for each in children(spec, field)
            if name in (text(target, "name") for target in children(each, "targetJobs"))
        ]

    patches = [*({"spec": each} for each in targeted("podSpecOverrides")), *targeted("podTemplateOverrides")]
    for patch in children(spec, "runtimePatches"):
        jobs = children(at(patch, "trainingRuntimeSpec", "template", "spec"), "replicatedJobs")
        patches += [at(each, "template", "spec", "template") for each in jobs if text(each, "name") == name]
    template = at(job, "template", "spec", "template")
    for patch in patches:
        placing = {key: at(patch, "spec").get(key) for key in ("nodeSelector", "affinity", "tolerations")}
        given = {key: value for key, value in placing.items() if value is not None}
        template = _merged(template, {"metadata": dict(at(patch, "metadata")), "spec": given})
    return template


def _train_job(item: Json, others: Sequence[Json]) -> list[Json]:
    spec, runtime = at(item, "spec"), runtime_of(item, others) or _ONLY_NODES
    policy, nodes = at(runtime, "mlPolicy"), count(at(spec, "trainer"), "numNodes")
    mpi, resources = policy.get("mpi") is not None, at(spec, "trainer", "resourcesPerNode")
    launcher_is_node = bool(flag(at(policy, "mpi"), "runLauncherAsNode"))
    pod_sets = []
    for job in children(at(runtime, "template", "spec"), "replicatedJobs"):
        name, template = required(job, "name"), _patched_template(spec, job)
        trains = text(at(job, "template", "metadata", "labels"), _TRAINER_STEP) == "trainer"
        pods = (
            replicas(policy, "numNodes") if trains and policy else replicas(at(job, "template", "spec"), "parallelism")
        )
        if nodes is not None and (name == "node" if mpi else trains):
            pods = max(nodes - 1, 1) if launcher_is_node else nodes
        if resources and (trains or (launcher_is_node and name == "node")):
            containers = children(at(template, "spec"), "containers")
            sized = [{**each, "resources": resources} if each.get("name") == "node" else each for each in containers]
            template = _with_containers(template, sized)
        pod_sets.append(_pod_set(name, pods * (1 if trains else replicas(job)), template))
    return pod_sets


def _follow(component: Json, path: str) -> Json:
    found: Any = component
    try:
        for key, index in re.findall(r"([^.\[\]]+)|\[([0-9]{1,9})\]", path):
            found = found[key or int(index)]
    except (LookupError, TypeError):
        found = None
    if not isinstance(found, dict):
        raise MalformedError(f"the path {excerpt(path)} leads to no Pod template")
    return found


def _component(component: Json) -> list[Json]:
    """AppWrapper works out the Pods of a few kinds. It counts none of KubeRay's additions."""
    if declared := children(component, "podSets"):
        return [_pod_set("", replicas(each), _follow(component, required(each, "path"))) for each in declared]
    wrapped = at(component, "template")
    match kind := text(wrapped, "kind"):
        case "Pod" | "Job" | "JobSet" | "PyTorchJob" | "StatefulSet" | "Deployment":
            return KINDS["StatefulSet" if kind == "Deployment" else kind].pod_sets(wrapped, ())
        case "RayCluster" | "RayJob":
            cluster = at(wrapped, "spec", "rayClusterSpec") if kind == "RayJob" else at(wrapped, "spec")
            groups = (at(cluster, "headGroupSpec"), *children(cluster, "workerGroupSpecs"))
            return [_pod_set("", replicas(group), at(group, "template")) for group in groups]
    return []


def _app_wrapper(item: Json, _: Sequence[Json]) -> list[Json]:
    found = [each for component in children(at(item, "spec"), "components") for each in _component(component)]
    if not found:
        raise NoPodsError("none of its components has podSets, or is of a kind whose Pods AppWrapper works out")
    name = text(at(item, "metadata"), "name") or "main"
    return [_pod_set(f"{name}-{index}", each["count"], at(each, "template")) for index, each in enumerate(found)]


KINDS: Mapping[str, JobKind] = {
    "Job": JobKind("batch", _job),
    "CronJob": JobKind("batch", lambda item, others: _job(at(item, "spec", "jobTemplate"), others)),
    "JobSet": JobKind("jobset.x-k8s.io", _job_set),
    "Pod": JobKind("", lambda item, _: [_pod_set("main", 1, item)]),
    "Deployment": JobKind("apps", lambda item, _: [_pod_set("main", 1, at(item, "spec", "template"))], replicated=True),
    "StatefulSet": JobKind(
        "apps", lambda item, _: [_pod_set("main", replicas(at(item, "spec")), at(item, "spec", "template"))]
    ),
    "LeaderWorkerSet": JobKind("leaderworkerset.x-k8s.io", _leader_worker_set, replicated=True),
    "PyTorchJob": _kubeflow("pytorchReplicaSpecs", "Master", "Worker"),
    "TFJob": _kubeflow("tfReplicaSpecs", "Chief", "Master", "PS", "Worker", "Evaluator"),
    "XGBoostJob": _kubeflow("xgbReplicaSpecs", "Master", "Worker"),
    "PaddleJob": _kubeflow("paddleReplicaSpecs", "Master", "Worker"),
    "JAXJob": _kubeflow("jaxReplicaSpecs", "Worker"),
    "MPIJob": _kubeflow("mpiReplicaSpecs", "Launcher", "Worker"),
    "TrainJob": JobKind("trainer.kubeflow.org", _train_job),
    "RayJob": JobKind("ray.io", _ray_job),
    "RayCluster": JobKind("ray.io", lambda item, _: _ray_cluster(item, at(item, "spec"))),
    "RayService": JobKind("ray.io", lambda item, _: _ray_cluster(item, at(item, "spec", "rayClusterConfig"))),
    "AppWrapper": JobKind("workload.codeflare.dev", _app_wrapper),
    "Workload": JobKind("kueue.x-k8s.io", lambda item, _: list(children(at(item, "spec"), "podSets"))),
}
