"""The Jobs in manifest files, each cut down to what decides admission: nothing else leaves the machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...model.core import PRIORITY_LABEL, QUEUE_LABEL
from ...model.errors import MalformedError, excerpt, one_line
from ...model.fields import Json, Reading, children, count, flag, integer, text
from ...model.pod_set import PodSet, read_pod_set
from ...sources.files import FileError
from ...sources.files.documents import objects_in
from ...sources.files.text import ContentError, read_text
from ...wording.units import listing
from .pod_sets import KINDS, JobKind, NoPodsError, at, replicas, runtime_of

_POD_FIELDS = ("nodeSelector", "tolerations", "overhead", "resources", "resourceClaims")
_GROUP = "kueue.x-k8s.io/pod-group-name"
_GROUP_SIZE = "kueue.x-k8s.io/pod-group-total-count"
_BY_HAND = "give --pods and --requests in place of -f"


class Manifest(NamedTuple):
    kind: str
    name: str | None
    parameters: dict[str, str]
    """For the `dry-run` table."""
    pod_priority_class: str | None
    """It decides the priority where no WorkloadPriorityClass does."""
    replicas: int
    """How many Workloads like this one Kueue makes."""


class _Priority(NamedTuple):
    workload_class: str | None
    pod_class: str | None
    value: int | None


def read_manifests(paths: Sequence[Path]) -> tuple[list[Manifest], list[str]]:
    """The Jobs in the order of the files, and a sentence on each whose Pods cannot be worked out."""
    objects: list[Json] = []
    where, manifests, left_out, notes = "", [], [], []
    try:
        for path in paths:
            where = str(path)
            objects += objects_in(read_text(path))
        files = where = ", ".join(map(str, paths))
        for members in _jobs(objects):
            kind = "PodGroup" if _group_of(members[0]) else members[0]["kind"]
            name = _group_of(members[0]) or _name(members[0])
            title = f"the {kind} {excerpt(name)}" if name else f"the {kind}"
            where = f"{files}: {title}"
            try:
                manifests.append(_manifest(kind, name, members, objects))
                if kind == "TrainJob" and runtime_of(members[0], objects) is None:
                    notes.append(f"Only the nodes of {title} are counted; its runtime, given with -f, may add more.")
            except NoPodsError as error:
                left_out.append(f"{title} cannot be tried: {error}")
    except (ContentError, MalformedError) as error:
        raise FileError(f"{one_line(where)}: {one_line(error)}") from None
    if not manifests:
        raise FileError(f"{one_line(files)}: {'; '.join(left_out[:3]) or _no_job(objects)}; {_BY_HAND}")
    return manifests, [*notes, *(f"T{each[1:]}; {_BY_HAND}." for each in left_out)]


def _no_job(objects: Sequence[Json]) -> str:
    found = dict.fromkeys(_full_kind(item) for item in objects if item["kind"] != "List")
    return f"it holds no Job whose Pods can be worked out{f', only {listing(found)}' if found else ''}"


def _full_kind(item: Json) -> str:
    """Other groups have kinds of the same names, such as Volcano's Job."""
    kind, group = item["kind"], (text(item, "apiVersion") or "").rpartition("/")[0]
    return f"{kind}.{group}" if kind in KINDS and "." in group and group != KINDS[kind].group else str(kind)


def _name(item: Json) -> str | None:
    return text(at(item, "metadata"), "name") or text(at(item, "metadata"), "generateName")


def _queue(item: Json) -> str | None:
    return text(at(item, "metadata", "labels"), QUEUE_LABEL)


def _group_of(item: Json) -> str | None:
    holders = (at(item, "metadata", key) for key in ("labels", "annotations") if item["kind"] == "Pod")
    return next(filter(None, (text(holder, _GROUP) for holder in holders)), None)


def _jobs(objects: Sequence[Json]) -> list[list[Json]]:
    """Each Job, or the Pods of each group. What `kubectl get` also saved of a Job's own making is no second Job."""
    owners = {
        (text(at(item, "metadata"), "namespace"), item["kind"], _name(item))
        for item in objects
        if _full_kind(item) in (*KINDS, "ReplicaSet")
    }
    jobs: dict[object, list[Json]] = {}
    for index, item in enumerate(objects):
        namespace = text(at(item, "metadata"), "namespace")
        references = children(at(item, "metadata"), "ownerReferences")
        owned = any((namespace, text(each, "kind"), text(each, "name")) in owners for each in references)
        if not owned and (_full_kind(item) in KINDS or _queue(item)):
            jobs.setdefault((namespace, group) if (group := _group_of(item)) else index, []).append(item)
    return list(jobs.values())


def _declaration(item: Json) -> tuple[JobKind, Json]:
    """How Kueue takes the object, and the part of it whose labels count."""
    kind = _full_kind(item)
    if kind not in KINDS:
        raise NoPodsError(f"the Pods of the kind {one_line(kind)} cannot be worked out")
    if kind == "CronJob":
        return KINDS[kind], at(item, "spec", "jobTemplate")
    if kind in ("Deployment", "StatefulSet") and not _queue(item) and _queue(template := at(item, "spec", "template")):
        # Only its Pods name a queue, so Kueue takes them one by one.
        return KINDS["Deployment"], template
    return KINDS[kind], item


def _manifest(kind: str, name: str | None, members: Sequence[Json], objects: Sequence[Json]) -> Manifest:
    item = members[0]
    (declared, labelled), spec = _declaration(item), at(item, "spec")
    pod_sets = _pod_group(members) if kind == "PodGroup" else declared.pod_sets(item, objects)
    pod_specs = [at(pod_set, "template", "spec") for pod_set in pod_sets]
    if not pod_specs or not all(children(pod, "containers") for pod in pod_specs):
        raise MalformedError("it has no containers")
    reading = Reading()
    for pod_set in pod_sets:
        read_pod_set(pod_set, reading)
    if reading.faults:
        raise MalformedError(reading.faults[0])
    copies = replicas(spec) if declared.replicated else 1
    if not copies:
        raise NoPodsError("it has 0 replicas, so there is nothing to queue")
    priority = _priority(item, labelled, pod_specs, objects)
    parameters = {
        "namespace": text(at(item, "metadata"), "namespace"),
        "local_queue": _queue(labelled) or (text(spec, "queueName") if kind == "Workload" else None),
        "priority_class": priority.workload_class,
        "priority_value": None if priority.value is None else str(priority.value),
        "pod_sets": orjson.dumps([_reduced(pod_set) for pod_set in pod_sets]).decode(),
    }
    return Manifest(kind, name, {key: value for key, value in parameters.items() if value}, priority.pod_class, copies)


def _priority(item: Json, labelled: Json, pod_specs: Sequence[Json], objects: Sequence[Json]) -> _Priority:
    spec = at(item, "spec")
    if item["kind"] == "Workload":
        reference = at(spec, "priorityClassRef")
        name = text(reference, "name") or text(spec, "priorityClassName")
        own = "workloadpriorityclass" in f"{reference.get('kind')}{spec.get('priorityClassSource')}".lower()
        # Kueue keeps a Workload's priority at the value of its WorkloadPriorityClass.
        return _Priority(name, None, None) if own and name else _Priority(None, None, integer(spec, "priority"))
    if label := text(at(labelled, "metadata", "labels"), PRIORITY_LABEL):
        return _Priority(label, None, None)
    names = [text(at(spec, "runPolicy", "schedulingPolicy"), "priorityClass")]
    name = next(filter(None, (*names, *(text(pod, "priorityClassName") for pod in pod_specs))), None)
    classes = (each for each in objects if each["kind"] == "PriorityClass")
    given = next((each for each in classes if (_name(each) == name if name else flag(each, "globalDefault"))), None)
    return _Priority(None, name, integer(given, "value") if given else None)


def _pod_group(pods: Sequence[Json]) -> list[Json]:
    """A pod set for each shape. Where all are of one shape, they stand for the Pods that are still to be made."""
    sizes = {count(at(pod, "metadata", "annotations"), _GROUP_SIZE) for pod in pods}
    if len(set(map(_queue, pods))) > 1:
        raise MalformedError(f"its Pods must have the same {QUEUE_LABEL}")
    if len(sizes) > 1 or not (size := sizes.pop()):
        raise MalformedError(f"its Pods must have the same annotation {_GROUP_SIZE}, of at least 1")
    if text(at(pods[0], "metadata", "annotations"), "kueue.x-k8s.io/pod-group-fast-admission") == "true":
        pods = pods[:1]
    # Kueue removes the Pods beyond the group's size.
    shapes: dict[PodSet, list[Json]] = {}
    for pod in pods[:size]:
        shapes.setdefault(read_pod_set({"template": pod}, Reading()), []).append(pod)
    if len(shapes) > 1 and len(pods) < size:
        raise NoPodsError(f"only {len(pods)} of its {size} Pods are given, and they differ")
    return [
        {"name": f"role-{index}", "count": len(alike) if len(shapes) > 1 else size, "template": alike[0]}
        for index, alike in enumerate(shapes.values(), 1)
    ]


def _reduced(pod_set: Json) -> Json:
    pod, annotations = at(pod_set, "template", "spec"), at(pod_set, "template", "metadata", "annotations")
    spec: dict[str, Any] = {key: pod[key] for key in _POD_FIELDS if key in pod}
    for key in ("initContainers", "containers"):
        spec[key] = [{k: each[k] for k in ("resources", "restartPolicy") if k in each} for each in children(pod, key)]
    if nodes := at(pod, "affinity", "nodeAffinity"):
        spec["affinity"] = {"nodeAffinity": nodes}
    own = {key: value for key, value in annotations.items() if key.startswith("kueue.x-k8s.io/podset-")}
    kept = {
        key: pod_set[key] for key in ("name", "count", "minCount", "topologyRequest") if pod_set.get(key) is not None
    }
    return {**kept, "template": {"metadata": {"annotations": own}, "spec": spec}}
