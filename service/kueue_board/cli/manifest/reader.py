"""The Jobs in manifest files, each cut down to what decides admission: nothing else leaves the machine."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...model.errors import MalformedError, excerpt, one_line
from ...model.fields import Json, Reading, children, text
from ...model.job_fields import PATHS as JOB_FIELD_PATHS
from ...model.job_fields import read_job_fields
from ...model.pod_set import read_pod_set
from ...scheduler.rules import ASSUMED_RULES, Rules
from ...sources.files import FileError
from ...sources.files.folders import read_objects
from ...sources.files.text import ContentError
from ...sources.snapshot_content import only
from ...wording.units import listing
from .objects import NoPodsError, Setting, at, merged, name_of, namespace_of, queue_of, replicas
from .pod_group import pod_group_of, pod_group_pod_sets
from .pod_sets import KINDS, JobKind
from .priority import priority_of
from .train_job import runtime_of

_POD_SET_FIELDS = ("name", "count", "minCount", "topologyRequest")
_POD_FIELDS = ("nodeSelector", "tolerations", "overhead", "runtimeClassName", "resources", "resourceClaims")
_CONTAINER_FIELDS = ("resources", "restartPolicy")
_POD_SET_ANNOTATION_PREFIX = "kueue.x-k8s.io/podset-"
_USE_FLAGS = "give --pods and --requests in place of -f"
_MOST_CAUSES_NAMED = 3


class Manifest(NamedTuple):
    """One Job of the files, as a question for the `dry-run` table."""

    kind: str
    name: str | None
    parameters: dict[str, str]
    pod_priority_class: str | None
    """It decides the priority where no WorkloadPriorityClass does."""
    replicas: int
    """How many Workloads like this one Kueue makes."""
    pod_sets_under: Callable[[Rules], str]
    """Returns the parameter `pod_sets` as a release with these rules would make them."""
    runtime_classes: tuple[str, ...]
    """Those that its Pods name, and that the files do not hold."""


class _Job(NamedTuple):
    """What Kueue queues as one: an object, or the Pods of a group."""

    kind: str
    name: str | None
    members: list[Json]

    @property
    def title(self) -> str:
        """Its kind and name, as a message has them after "the"."""
        return f"{self.kind} {excerpt(self.name)}" if self.name else self.kind


def read_manifests(paths: Sequence[Path]) -> tuple[list[Manifest], list[str]]:
    """Return the Jobs in the order of the files, and a sentence on each whose Pods cannot all be worked out."""
    objects: list[Json] = []
    for path in paths:
        read_objects(path, lambda item, _file: objects.append(item))
    return manifests_in(objects, ", ".join(str(path) for path in paths), _USE_FLAGS)


def manifests_in(objects: Sequence[Json], files: str, otherwise: str) -> tuple[list[Manifest], list[str]]:
    """Return the Jobs among some objects, and notes on them.

    `files` says where they are from, and `otherwise` what to do about a Job that cannot be tried.
    """
    with _reported_as(files):
        jobs = _jobs(objects)

    manifests = []
    notes = []
    left_out = []
    for job in jobs:
        with _reported_as(f"{files}: the {job.title}"):
            try:
                manifests.append(_manifest(job, objects))
            except NoPodsError as error:
                left_out.append(f"{job.title} cannot be tried: {error}")
                continue
            if job.kind == "TrainJob" and runtime_of(job.members[0], objects) is None:
                notes.append(
                    f"Only the nodes of the {job.title} are counted; its runtime, given with -f, may add more."
                )

    if not manifests:
        raise FileError(f"{one_line(files)}: {_why_no_job(left_out, objects)}; {otherwise}")
    notes += [f"The {cause}; {otherwise}." for cause in left_out]
    return manifests, notes


@contextmanager
def _reported_as(place: str) -> Iterator[None]:
    """Turn a fault in the files' content into an error that says where it is."""
    try:
        yield
    except (ContentError, MalformedError) as error:
        raise FileError(f"{one_line(place)}: {one_line(error)}") from None


def _why_no_job(left_out: Sequence[str], objects: Sequence[Json]) -> str:
    if left_out:
        return "; ".join(f"the {cause}" for cause in left_out[:_MOST_CAUSES_NAMED])
    kinds = dict.fromkeys(_full_kind(item) for item in objects if item["kind"] != "List")
    only = f", only {listing(kinds)}" if kinds else ""
    return f"it holds no Job whose Pods can be worked out{only}"


def _full_kind(item: Json) -> str:
    """Return the kind, with its group if it only shares its name with one of `KINDS`, as Volcano's Job does."""
    kind = str(item["kind"])
    api_version = text(item, "apiVersion") or ""
    group, _, _version = api_version.rpartition("/")
    if kind in KINDS and "." in group and group != KINDS[kind].group:
        return f"{kind}.{group}"
    return kind


def _jobs(objects: Sequence[Json]) -> list[_Job]:
    """Return each Job and each Pod group, in the order of the files."""
    jobs = []
    pod_groups: dict[tuple[str | None, str], _Job] = {}
    for item in _without_owned(objects):
        if _full_kind(item) not in KINDS and not queue_of(item):
            continue
        group_name = pod_group_of(item)
        if not group_name:
            jobs.append(_Job(item["kind"], name_of(item), [item]))
            continue
        key = (namespace_of(item), group_name)
        if key not in pod_groups:
            pod_groups[key] = _Job("PodGroup", group_name, [])
            jobs.append(pod_groups[key])
        pod_groups[key].members.append(item)
    return jobs


def _without_owned(objects: Sequence[Json]) -> Iterator[Json]:
    """Yield the objects but for those of a Job's own making, which `kubectl get` may have saved beside it."""
    owner_kinds = (*KINDS, "ReplicaSet")
    owners = {(namespace_of(item), item["kind"], name_of(item)) for item in objects if _full_kind(item) in owner_kinds}
    for item in objects:
        namespace = namespace_of(item)
        references = children(at(item, "metadata"), "ownerReferences")
        if not any((namespace, text(owner, "kind"), text(owner, "name")) in owners for owner in references):
            yield item


def _manifest(job: _Job, objects: Sequence[Json]) -> Manifest:
    """Work out the Workload that Kueue would make of a Job."""
    item = job.members[0]
    job_kind, labelled = _how_queued(item)
    spec = at(item, "spec")

    def pod_sets_under(rules: Rules) -> list[Json]:
        if job.kind == "PodGroup":
            made = pod_group_pod_sets(job.members)
        else:
            made = job_kind.pod_sets(item, Setting(objects, rules))
        return [_with_runtime_class(pod_set, objects) for pod_set in made]

    def encoded_pod_sets(rules: Rules) -> str:
        return orjson.dumps([_reduced(pod_set) for pod_set in pod_sets_under(rules)]).decode()

    pod_sets = pod_sets_under(ASSUMED_RULES)
    pod_specs = [at(pod_set, "template", "spec") for pod_set in pod_sets]
    _check_pod_sets(pod_sets, pod_specs)
    workloads = replicas(spec) if job_kind.replicated else 1
    if not workloads:
        raise NoPodsError("it has 0 replicas, so there is nothing to queue")

    priority = priority_of(item, labelled, pod_specs, objects)
    local_queue = queue_of(labelled)
    if not local_queue and job.kind == "Workload":
        local_queue = text(spec, "queueName")
    parameters = {
        "namespace": namespace_of(item),
        "local_queue": local_queue,
        "priority_class": priority.workload_class,
        "priority_value": None if priority.value is None else str(priority.value),
        "pod_sets": encoded_pod_sets(ASSUMED_RULES),
        "kind": _kind_for_kueue(item, labelled),
        "job_fields": _job_fields(labelled),
    }
    runtime_classes = [text(pod_spec, "runtimeClassName") for pod_spec in pod_specs]
    return Manifest(
        kind=job.kind,
        name=job.name,
        parameters={name: value for name, value in parameters.items() if value},
        pod_priority_class=priority.pod_class,
        replicas=workloads,
        pod_sets_under=encoded_pod_sets,
        runtime_classes=tuple(name for name in dict.fromkeys(runtime_classes) if name),
    )


def _kind_for_kueue(item: Json, labelled: Json) -> str:
    """Return the kind whose integration takes the object: that of the part of it whose labels count."""
    if labelled is item:
        return str(item["kind"])
    return "Job" if item["kind"] == "CronJob" else "Pod"


def _job_fields(labelled: Json) -> str:
    """Return the fields that Kueue's webhook checks, as JSON. It raises for a fault in them."""
    fields = only(labelled, JOB_FIELD_PATHS)
    read_job_fields(fields)
    return orjson.dumps(fields).decode()


def _with_runtime_class(pod_set: Json, objects: Sequence[Json]) -> Json:
    """Return the pod set with the overhead of its RuntimeClass in place of the name, if the files hold that class."""
    pod_spec = at(pod_set, "template", "spec")
    name = text(pod_spec, "runtimeClassName")
    for item in objects:
        if name and item["kind"] == "RuntimeClass" and name_of(item) == name:
            overhead = at(pod_spec, "overhead") or at(item, "overhead", "podFixed")
            return merged(pod_set, {"template": {"spec": {"runtimeClassName": None, "overhead": overhead}}})
    return pod_set


def _how_queued(item: Json) -> tuple[JobKind, Json]:
    """Return the rules by which Kueue takes the object, and the part of it whose labels count."""
    kind = _full_kind(item)
    if kind not in KINDS:
        raise NoPodsError(f"the Pods of the kind {one_line(kind)} cannot be worked out")
    if kind == "CronJob":
        return KINDS[kind], at(item, "spec", "jobTemplate")
    if kind in ("Deployment", "StatefulSet") and not queue_of(item):
        template = at(item, "spec", "template")
        if queue_of(template):
            # Only its Pods name a queue, so Kueue takes them one by one.
            return KINDS["Deployment"], template
    return KINDS[kind], item


def _check_pod_sets(pod_sets: Sequence[Json], pod_specs: Sequence[Json]) -> None:
    """Raise for the first fault here, where the message can still name the file."""
    if not pod_specs or not all(children(pod_spec, "containers") for pod_spec in pod_specs):
        raise MalformedError("it has no containers")
    reading = Reading()
    for pod_set in pod_sets:
        read_pod_set(pod_set, reading)
    if reading.faults:
        raise MalformedError(reading.faults[0])


def _reduced(pod_set: Json) -> Json:
    """Return only the fields of a pod set that bear on admission."""
    pod_spec = at(pod_set, "template", "spec")
    spec = _only(pod_spec, _POD_FIELDS)
    for field in ("initContainers", "containers"):
        spec[field] = [_only(container, _CONTAINER_FIELDS) for container in children(pod_spec, field)]
    node_affinity = at(pod_spec, "affinity", "nodeAffinity")
    if node_affinity:
        spec["affinity"] = {"nodeAffinity": node_affinity}

    all_annotations = at(pod_set, "template", "metadata", "annotations")
    annotations = {key: value for key, value in all_annotations.items() if key.startswith(_POD_SET_ANNOTATION_PREFIX)}
    reduced = {field: pod_set[field] for field in _POD_SET_FIELDS if pod_set.get(field) is not None}
    reduced["template"] = {"metadata": {"annotations": annotations}, "spec": spec}
    return reduced


def _only(mapping: Json, fields: Sequence[str]) -> dict[str, Any]:
    return {field: mapping[field] for field in fields if field in mapping}
