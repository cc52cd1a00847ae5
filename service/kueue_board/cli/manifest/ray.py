"""The pod sets of KubeRay's kinds, with the containers and Pods that KubeRay adds to those in the manifest."""

from ...model.fields import Json, children, count, flag, required, text
from ...model.quantity import parse_nanos
from ...scheduler.rules import Rule, Rules
from .objects import NoPodsError, Setting, annotation, at, merged, new_pod_set, replicas, with_containers

_SUBMITTER = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
_AUTOSCALER = {"requests": {"cpu": "500m", "memory": "512Mi"}, "limits": {"cpu": "500m", "memory": "512Mi"}}
_REDIS_CLEANUP = {"cpu": "200m", "memory": "256Mi"}


def ray_cluster_pod_sets(item: Json, setting: Setting) -> list[Json]:
    return _cluster_pod_sets(item, at(item, "spec"), setting.rules)


def ray_service_pod_sets(item: Json, setting: Setting) -> list[Json]:
    return _cluster_pod_sets(item, at(item, "spec", "rayClusterConfig"), setting.rules)


def _cluster_pod_sets(item: Json, cluster_spec: Json, rules: Rules) -> list[Json]:
    """Return the head and each worker group of the RayCluster that `item` is or makes."""
    workers = []
    for group in children(cluster_spec, "workerGroupSpecs"):
        name = required(group, "groupName")
        hosts = count(group, "numOfHosts") or 1
        workers.append(new_pod_set(name, replicas(group, default=0) * hosts, at(group, "template")))
    head = new_pod_set("head", 1, _head_template(item, cluster_spec, rules))
    return [head, *workers]


def ray_job_pod_sets(item: Json, setting: Setting) -> list[Json]:
    """Return the pod sets of a RayJob's cluster, and its submitter if that is a Pod of its own."""
    spec = at(item, "spec")
    if at(spec, "clusterSelector"):
        raise NoPodsError(
            "it has a clusterSelector, so it runs on a RayCluster that exists and Kueue does not queue it"
        )
    pod_sets = _cluster_pod_sets(item, at(spec, "rayClusterSpec"), setting.rules)
    if text(spec, "submissionMode") in (None, "K8sJobMode"):
        template = at(spec, "submitterPodTemplate") or with_containers({}, [{"resources": _SUBMITTER}])
        pod_sets.append(new_pod_set("submitter", 1, template))
    return pod_sets


def _head_template(item: Json, cluster_spec: Json, rules: Rules) -> Json:
    """Return the head's Pod template with what this release counts of its sidecars and of the Redis cleanup Job."""
    template = at(cluster_spec, "headGroupSpec", "template")
    containers = list(children(at(template, "spec"), "containers"))
    if not containers:
        return template
    if _is_fault_tolerant(item, cluster_spec) and Rule.RAY_REDIS_CLEANUP_COUNTED in rules:
        containers[0] = _with_room_for_cleanup(containers[0])
    if flag(cluster_spec, "enableInTreeAutoscaling") and Rule.RAY_AUTOSCALER_COUNTED in rules:
        resources = at(cluster_spec, "autoscalerOptions").get("resources", _AUTOSCALER)
        containers.append({"resources": resources})
    if text(at(item, "spec"), "submissionMode") == "SidecarMode" and Rule.RAY_SIDECAR_SUBMITTER_COUNTED in rules:
        containers.append({"resources": _SUBMITTER})
    return with_containers(template, containers)


def _is_fault_tolerant(item: Json, cluster_spec: Json) -> bool:
    enabled = annotation(item, "ray.io/ft-enabled") or ""
    return enabled.lower() == "true" or cluster_spec.get("gcsFaultToleranceOptions") is not None


def _with_room_for_cleanup(container: Json) -> Json:
    """Return the container with its requests raised to those of the Redis cleanup Job."""
    requests = at(container, "resources", "requests")
    raised = {
        resource: max(requests.get(resource, 0), least, key=parse_nanos) for resource, least in _REDIS_CLEANUP.items()
    }
    return merged(container, {"resources": {"requests": raised}})
