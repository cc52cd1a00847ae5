"""The pod sets of a TrainJob: the JobSet in its runtime, with the TrainJob's nodes, resources and overrides."""

from collections.abc import Sequence

from ...model.errors import excerpt
from ...model.fields import Json, children, count, flag, required, text
from ...scheduler.rules import Rule
from .objects import NoPodsError, Setting, at, merged, namespace_of, new_pod_set, replicas, with_containers

_STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
_PLACEMENT_FIELDS = ("nodeSelector", "affinity", "tolerations")
_NODE_JOB = {
    "metadata": {"labels": {_STEP_LABEL: "trainer"}},
    "spec": {"template": {"spec": {"containers": [{"name": "node"}]}}},
}
_ASSUMED_RUNTIME: Json = {"template": {"spec": {"replicatedJobs": [{"name": "node", "template": _NODE_JOB}]}}}
"""A runtime that has only the training nodes."""


def train_job_pod_sets(item: Json, setting: Setting) -> list[Json]:
    """Return a pod set for each replicated Job of the TrainJob's runtime, which is in its files."""
    spec = at(item, "spec")
    runtime = runtime_of(item, setting.objects) or _ASSUMED_RUNTIME
    policy = at(runtime, "mlPolicy")
    trainer = at(spec, "trainer")
    resources = at(trainer, "resourcesPerNode")
    launcher_is_node = _launcher_is_node(policy)
    merges = Rule.TRAINER_MERGES_RESOURCES in setting.rules

    pod_sets = []
    for job in children(at(runtime, "template", "spec"), "replicatedJobs"):
        name = required(job, "name")
        template = _patched_template(spec, job)
        if resources and (_is_trainer(job) or (launcher_is_node and name == "node")):
            template = _with_node_resources(template, resources, merges)
        pod_sets.append(new_pod_set(name, _pod_count(job, policy, trainer), template))
    return pod_sets


def runtime_of(item: Json, objects: Sequence[Json]) -> Json | None:
    """Return the spec of a TrainJob's runtime.

    Where the files lack it, return None if the TrainJob tells its own nodes and their size, and else raise.
    """
    reference = at(item, "spec", "runtimeRef")
    namespace = namespace_of(item)
    kind = text(reference, "kind") or "ClusterTrainingRuntime"
    name = required(reference, "name")
    for other in objects:
        if other["kind"] != kind or text(at(other, "metadata"), "name") != name:
            continue
        if namespace_of(other) in (None, namespace) or namespace is None:
            return at(other, "spec")
    trainer = at(item, "spec", "trainer")
    if count(trainer, "numNodes") and at(trainer, "resourcesPerNode"):
        return None
    raise NoPodsError(f"its Pods are in the {kind} {excerpt(name)}, which must be given with -f too")


def _is_trainer(job: Json) -> bool:
    return text(at(job, "template", "metadata", "labels"), _STEP_LABEL) == "trainer"


def _launcher_is_node(policy: Json) -> bool:
    return bool(flag(at(policy, "mpi"), "runLauncherAsNode"))


def _pod_count(job: Json, policy: Json, trainer: Json) -> int:
    """Return the Pods of one replicated Job. The TrainJob's `numNodes` outranks the runtime's numbers."""
    is_trainer = _is_trainer(job)
    if is_trainer and policy:
        pods = replicas(policy, "numNodes")
    else:
        pods = replicas(at(job, "template", "spec"), "parallelism")

    # With MPI the trainer is the launcher, and the nodes are a Job of their own.
    uses_mpi = policy.get("mpi") is not None
    holds_the_nodes = text(job, "name") == "node" if uses_mpi else is_trainer
    nodes = count(trainer, "numNodes")
    if nodes is not None and holds_the_nodes:
        pods = max(nodes - 1, 1) if _launcher_is_node(policy) else nodes
    return pods if is_trainer else pods * replicas(job)


def _with_node_resources(template: Json, resources: Json, merges: bool) -> Json:
    """Return the Pod template with these resources merged into, or in place of, those of its container `node`."""
    containers = []
    for container in children(at(template, "spec"), "containers"):
        if container.get("name") == "node":
            kept = at(container, "resources") if merges else {}
            container = {**container, "resources": merged(kept, resources)}
        containers.append(container)
    return with_containers(template, containers)


def _patched_template(spec: Json, job: Json) -> Json:
    """Return a replicated Job's Pod template with the metadata and placement that the TrainJob overrides."""
    template = at(job, "template", "spec", "template")
    for patch in _patches(spec, text(job, "name")):
        pod_spec = at(patch, "spec")
        placement = {field: pod_spec[field] for field in _PLACEMENT_FIELDS if pod_spec.get(field) is not None}
        template = merged(template, {"metadata": dict(at(patch, "metadata")), "spec": placement})
    return template


def _patches(spec: Json, job_name: str | None) -> list[Json]:
    """Return the TrainJob's patches to a Job's Pod template. Their field differs between Trainer's releases."""
    patches: list[Json] = []
    for override in children(spec, "podSpecOverrides"):
        if _targets(override, job_name):
            patches.append({"spec": override})
    for override in children(spec, "podTemplateOverrides"):
        if _targets(override, job_name):
            patches.append(override)
    for runtime_patch in children(spec, "runtimePatches"):
        for job in children(at(runtime_patch, "trainingRuntimeSpec", "template", "spec"), "replicatedJobs"):
            if text(job, "name") == job_name:
                patches.append(at(job, "template", "spec", "template"))
    return patches


def _targets(override: Json, job_name: str | None) -> bool:
    return any(text(target, "name") == job_name for target in children(override, "targetJobs"))
