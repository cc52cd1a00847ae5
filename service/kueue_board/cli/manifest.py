"""A manifest as the parameters of a dry run. Only what decides admission leaves the machine."""

from pathlib import Path
from typing import Any

import orjson

from ..model.core import PRIORITY_LABEL, QUEUE_LABEL, job_pod_set
from ..model.errors import MalformedError, one_line
from ..model.fields import Json, child, children, count, text
from ..sources.files import FileError
from ..sources.files.documents import objects_in
from ..sources.files.text import ContentError, read_text

_KINDS = ("Job", "CronJob", "JobSet", "Pod", "Workload")
_POD_FIELDS = ("nodeSelector", "tolerations", "overhead", "resources", "resourceClaims")


def parameters_from(path: Path) -> tuple[dict[str, str], str | None]:
    """The parameters, and a Pod PriorityClass that decides its priority and that they cannot carry."""
    try:
        found = [item for item in objects_in(read_text(path)) if item["kind"] in _KINDS]
        if len(found) != 1:
            raise MalformedError(f"it must hold one {', '.join(_KINDS[:-1])} or {_KINDS[-1]}, and holds {len(found)}")
        return _parameters(found[0])
    except (ContentError, MalformedError) as error:
        raise FileError(f"{one_line(path)}: {one_line(error)}") from None


def _parameters(item: Json) -> tuple[dict[str, str], str | None]:
    if item["kind"] == "CronJob":
        template = child(child(item, "spec"), "jobTemplate")
        metadata = {**child(template, "metadata"), "namespace": text(child(item, "metadata"), "namespace")}
        item = {"kind": "Job", "metadata": metadata, "spec": template.get("spec")}
    meta, spec = child(item, "metadata"), child(item, "spec")
    pod_sets = _pod_sets(item)
    pod_specs = [child(child(pod_set, "template"), "spec") for pod_set in pod_sets]
    if not pod_specs or not all(children(pod, "containers") for pod in pod_specs):
        raise MalformedError(f"the {item['kind']} has no containers")
    own_class = text(child(spec, "priorityClassRef"), "name") if item["kind"] == "Workload" else None
    parameters = {
        "namespace": text(meta, "namespace"),
        "local_queue": text(child(meta, "labels"), QUEUE_LABEL) or text(spec, "queueName"),
        "priority_class": text(child(meta, "labels"), PRIORITY_LABEL) or own_class,
        "pod_sets": orjson.dumps([_reduced(pod_set) for pod_set in pod_sets]).decode(),
    }
    pod_class = next(filter(None, (text(pod, "priorityClassName") for pod in pod_specs)), None)
    return {name: value for name, value in parameters.items() if value}, pod_class


def _pod_sets(item: Json) -> list[Json]:
    spec = child(item, "spec")
    if item["kind"] == "Workload":
        return list(children(spec, "podSets"))
    if item["kind"] == "Pod":
        return [{"template": dict(item)}]
    if item["kind"] == "Job":
        least = text(child(child(item, "metadata"), "annotations"), "kueue.x-k8s.io/job-min-parallelism") or ""
        return [{**job_pod_set(spec), "minCount": int(least) if least.isdecimal() and len(least) < 10 else None}]
    pod_sets: list[Json] = []
    for replicated in children(spec, "replicatedJobs"):
        one, replicas = job_pod_set(child(child(replicated, "template"), "spec")), count(replicated, "replicas")
        pod_sets.append(
            {**one, "name": text(replicated, "name"), "count": one["count"] * (1 if replicas is None else replicas)}
        )
    return pod_sets


def _reduced(pod_set: Json) -> Json:
    template = child(pod_set, "template")
    pod, annotations = child(template, "spec"), child(child(template, "metadata"), "annotations")
    spec: dict[str, Any] = {key: pod[key] for key in _POD_FIELDS if key in pod}
    for key in ("initContainers", "containers"):
        spec[key] = [{k: each[k] for k in ("resources", "restartPolicy") if k in each} for each in children(pod, key)]
    if nodes := child(child(pod, "affinity"), "nodeAffinity"):
        spec["affinity"] = {"nodeAffinity": nodes}
    own = {key: value for key, value in annotations.items() if key.startswith("kueue.x-k8s.io/podset-")}
    kept = {
        key: pod_set[key] for key in ("name", "count", "minCount", "topologyRequest") if pod_set.get(key) is not None
    }
    return {**kept, "template": {"metadata": {"annotations": own}, "spec": spec}}
