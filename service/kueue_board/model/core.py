"""The objects of Kubernetes itself that explain a wait."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .containers import CrashLoop, container_statuses, read_crash_loop, waiting_state
from .fields import (
    Condition,
    Json,
    Quantities,
    Reading,
    child,
    children,
    conditions,
    count,
    find_condition,
    flag,
    instant,
    integer,
    labels,
    required,
    share,
    text,
    word,
    words,
)
from .pod_set import Shape, is_marked_as_placed, read_shape
from .selectors import Toleration, read_tolerations

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
POD_SET_LABEL = "kueue.x-k8s.io/podset"
ADMISSION_GATE = "kueue.x-k8s.io/admission"
MANAGED_LABEL = "kueue.x-k8s.io/managed"
SLICE_ANNOTATION = "kueue.x-k8s.io/workload-slice-name"
_GROUP_KEY = "kueue.x-k8s.io/pod-group-name"
_GROUP_SIZE_ANNOTATION = "kueue.x-k8s.io/pod-group-total-count"
_PREBUILT_WORKLOAD_KEY = "kueue.x-k8s.io/prebuilt-workload-name"
_ROLE_LABELS = (
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "jobset.sigs.k8s.io/replicatedjob-name",
)
"""Other controllers' labels whose value Kueue takes as the name of the pod set."""
_PARENTS_WITHOUT_WORKLOADS = ("ReplicaSet", "DaemonSet", "Node")
_LONGEST_EVENT = 1024


class Namespace(NamedTuple):
    """A Namespace's labels, and its UID, which tells one cluster from another."""

    name: str
    labels: Mapping[str, str]
    uid: str | None = None


class Limit(NamedTuple):
    """One item of a LimitRange."""

    type: str
    default: Quantities
    default_request: Quantities
    min: Quantities
    max: Quantities


class LimitRange(NamedTuple):
    """The defaults and bounds that a namespace sets for requests."""

    namespace: str
    name: str
    limits: tuple[Limit, ...]


class Reference(NamedTuple):
    """Another object in the same namespace: an owner, or the subject of an Event."""

    kind: str
    name: str
    uid: str | None


def queued_parent(parent: Reference | None) -> Reference | None:
    """Return a Job's parent if that has the Workload in the Job's place. The Jobs of a CronJob have their own."""
    return parent if parent and parent.kind != "CronJob" else None


def same_uid(uid: str | None, other: str | None) -> bool:
    """Return whether two objects of one name are the same. A missing UID matches, since manifests have none."""
    return not uid or not other or uid == other


class Deletion(NamedTuple):
    """An object's deletion, which lasts for as long as it has finalizers."""

    at: int
    finalizers: tuple[str, ...]


class Job(NamedTuple):
    """A batch Job. `active`, `ready`, `succeeded` and `failed` count its Pods."""

    namespace: str
    name: str
    uid: str | None
    created: int | None
    parent: Reference | None
    local_queue: str | None
    priority_class: str | None
    pod_priority_class: str | None
    prebuilt_workload: str | None
    user: str | None
    suspended: bool
    remote: bool
    """Another controller, such as MultiKueue, runs its Pods."""
    shape: Shape | None
    """Only for a Job that names a queue."""
    deadline: int | None
    """Its `activeDeadlineSeconds`."""
    started: int | None
    ended: Condition | None
    """Its Complete or Failed condition, once one is true."""
    active: int
    ready: int | None
    succeeded: int
    failed: int
    deletion: Deletion | None = None


class NodeChoice(NamedTuple):
    """The fields of a Pod to which Kueue adds those of its flavor."""

    node_selector: tuple[tuple[str, str], ...]
    tolerations: tuple[Toleration, ...]


class Pod(NamedTuple):
    """A Pod that Kueue manages, or that belongs to a Workload."""

    namespace: str
    name: str
    uid: str | None
    created: int | None
    parent: Reference | None
    deployment: str | None
    workload: str | None
    group: str | None
    """The name of its Pod group."""
    group_size: int | None
    local_queue: str | None
    pod_set: str | None
    node: str | None
    phase: str | None
    ready: bool
    terminating: bool
    restarts: int
    unscheduled: Condition | None
    """Its PodScheduled condition, while that is false."""
    waiting_reason: str | None
    waiting_message: str | None
    since: int | None = None
    """When it last became ready or not ready, else when it got its Node."""
    gates: tuple[str, ...] = ()
    """Its scheduling gates."""
    marked_as_placed: bool = False
    """Its own metadata says that Kueue has placed it in a topology."""
    crash_loop: CrashLoop | None = None
    node_choice: NodeChoice | None = None
    """Only for a Pod that has neither a Node nor Kueue's labels."""

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


class Event(NamedTuple):
    """A Warning about any object, or Kueue's report of an eviction."""

    namespace: str
    name: str
    subject: Reference
    reason: str | None
    message: str | None
    time: int | None
    repeats: int
    first_time: int | None = None


def read_namespace(item: Json, _: Reading) -> Namespace:
    meta = child(item, "metadata")
    name = share(required(meta, "name"))
    return Namespace(name, dict(labels(meta, "labels")), text(meta, "uid"))


def read_limit_range(item: Json, reading: Reading) -> LimitRange:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    limits = tuple(_read_limit(limit, reading) for limit in children(spec, "limits"))
    return LimitRange(namespace=word(meta, "namespace") or "default", name=required(meta, "name"), limits=limits)


def _read_limit(limit: Json, reading: Reading) -> Limit:
    return Limit(
        type=required(limit, "type"),
        default=reading.quantities(limit, "default"),
        default_request=reading.quantities(limit, "defaultRequest"),
        min=reading.quantities(limit, "min"),
        max=reading.quantities(limit, "max"),
    )


def _read_reference(reference: Json) -> Reference:
    kind = share(required(reference, "kind"))
    return Reference(kind, required(reference, "name"), text(reference, "uid"))


def controlling_reference(references: Sequence[Json]) -> Json | None:
    """Return the owner reference that is marked as the controller, else the first, else None."""
    for reference in references:
        if reference.get("controller"):
            return reference
    return references[0] if references else None


def read_parent(meta: Json) -> Reference | None:
    """Return the owner of the object with this metadata. Of several, it is the controller."""
    owner = controlling_reference(children(meta, "ownerReferences"))
    return share(_read_reference(owner)) if owner else None


def read_deletion(meta: Json) -> Deletion | None:
    """Return the deletion of the object with this metadata, or None unless one is under way."""
    deleted_at = instant(meta, "deletionTimestamp")
    if deleted_at is None:
        return None
    return Deletion(deleted_at, words(meta, "finalizers"))


def prebuilt_workload(meta: Json) -> str | None:
    """Return the name of the existing Workload that a Job is told to use, by annotation or by label."""
    annotated = text(child(meta, "annotations"), _PREBUILT_WORKLOAD_KEY)
    return annotated or text(child(meta, "labels"), _PREBUILT_WORKLOAD_KEY)


def job_pod_set(spec: Json) -> Json:
    """Return the pod set that Kueue makes of a batch Job's spec."""
    parallelism = count(spec, "parallelism")
    completions = count(spec, "completions")
    pods = 1 if parallelism is None else parallelism
    if completions is not None:
        pods = min(pods, completions)
    return {"count": pods, "template": spec.get("template")}


def read_job(item: Json, reading: Reading) -> Job:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    status = child(item, "status")
    job_labels = child(meta, "labels")
    template = child(spec, "template")
    local_queue = word(job_labels, QUEUE_LABEL) or word(child(meta, "annotations"), QUEUE_LABEL)
    ended = _terminal_condition(status)
    return Job(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        uid=text(meta, "uid"),
        created=instant(meta, "creationTimestamp"),
        parent=read_parent(meta),
        local_queue=local_queue,
        priority_class=word(job_labels, PRIORITY_LABEL),
        pod_priority_class=word(child(template, "spec"), "priorityClassName"),
        prebuilt_workload=prebuilt_workload(meta),
        user=reading.user(meta, child(template, "metadata")),
        suspended=bool(flag(spec, "suspend")),
        remote=text(spec, "managedBy") not in (None, "kubernetes.io/job-controller"),
        shape=read_shape([job_pod_set(spec)], reading) if local_queue else None,
        deadline=integer(spec, "activeDeadlineSeconds"),
        started=instant(status, "startTime"),
        ended=ended,
        active=count(status, "active") or 0,
        ready=count(status, "ready"),
        succeeded=count(status, "succeeded") or 0,
        failed=count(status, "failed") or 0,
        deletion=read_deletion(meta),
    )


def _terminal_condition(job_status: Json) -> Condition | None:
    for condition in conditions(job_status):
        if condition.status and condition.type in ("Complete", "Failed"):
            return condition
    return None


def read_pod(item: Json, _: Reading) -> Pod | None:
    """Read a Pod, or return None if it has none of Kueue's labels."""
    pod_labels = child(child(item, "metadata"), "labels")
    if POD_SET_LABEL not in pod_labels and MANAGED_LABEL not in pod_labels:
        return None
    return _read_pod(item)


def read_unlabelled_pod(item: Json, _: Reading) -> Pod | None:
    """Read a Pod that lacks Kueue's labels, or return None if it has ended or cannot belong to a Workload."""
    pod = _read_pod(item)
    may_be_owned = pod.parent is not None and pod.parent.kind not in _PARENTS_WITHOUT_WORKLOADS
    if pod.ended or not (may_be_owned or ADMISSION_GATE in pod.gates):
        return None
    if pod.node:
        return pod
    spec = child(item, "spec")
    node_choice = NodeChoice(labels(spec, "nodeSelector"), read_tolerations(spec))
    return pod._replace(node_choice=share(node_choice))


def _read_pod(item: Json) -> Pod:
    meta = child(item, "metadata")
    status = child(item, "status")
    pod_labels = child(meta, "labels")
    annotations = child(meta, "annotations")
    spec = child(item, "spec")

    pod_conditions = conditions(status)
    scheduled = find_condition(pod_conditions, "PodScheduled")
    ready = find_condition(pod_conditions, "Ready")
    last_change = ready or scheduled

    containers = container_statuses(status)
    waiting = waiting_state(containers)
    parent = _read_pod_parent(meta, pod_labels)
    gates = tuple(required(gate, "name") for gate in children(spec, "schedulingGates"))

    return Pod(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        uid=text(meta, "uid"),
        created=instant(meta, "creationTimestamp"),
        parent=parent,
        deployment=_deployment_name(parent, pod_labels),
        workload=word(annotations, SLICE_ANNOTATION) or word(annotations, "kueue.x-k8s.io/workload"),
        group=word(pod_labels, _GROUP_KEY) or word(annotations, _GROUP_KEY),
        group_size=_group_size(annotations),
        local_queue=word(pod_labels, QUEUE_LABEL),
        pod_set=_pod_set_name(pod_labels),
        node=word(spec, "nodeName"),
        phase=word(status, "phase"),
        ready=ready is not None and ready.status is True,
        terminating=meta.get("deletionTimestamp") is not None,
        restarts=sum(count(container, "restartCount") or 0 for container in containers),
        unscheduled=scheduled if scheduled and scheduled.status is False else None,
        waiting_reason=word(waiting, "reason"),
        waiting_message=word(waiting, "message"),
        since=last_change.since if last_change else None,
        gates=share(gates),
        marked_as_placed=is_marked_as_placed(meta),
        crash_loop=read_crash_loop(containers),
    )


def _pod_set_name(pod_labels: Json) -> str | None:
    """Return a Pod's pod set by Kueue's label, or else by the role that its controller gave it."""
    for key in (POD_SET_LABEL, *_ROLE_LABELS):
        name = word(pod_labels, key)
        if name:
            return name
    return None


def _read_pod_parent(meta: Json, pod_labels: Json) -> Reference | None:
    """Return a Pod's owner. A LeaderWorkerSet stands in for the StatefulSet between them, which is not read."""
    parent = read_parent(meta)
    leader_worker_set = word(pod_labels, "leaderworkerset.sigs.k8s.io/name")
    if leader_worker_set:
        return share(Reference("LeaderWorkerSet", leader_worker_set, None))
    return parent


def _deployment_name(parent: Reference | None, pod_labels: Json) -> str | None:
    """Return the name of a Pod's Deployment, which is that of its ReplicaSet without the template's hash."""
    template_hash = text(pod_labels, "pod-template-hash")
    if parent is None or parent.kind != "ReplicaSet" or not template_hash:
        return None
    return share(parent.name.removesuffix(f"-{template_hash}"))


def _group_size(annotations: Json) -> int | None:
    """Return the number of Pods that a Pod's group should have, or None if the annotation is no such number."""
    digits = text(annotations, _GROUP_SIZE_ANNOTATION) or ""
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def event_time(item: Json) -> int | None:
    """Return when an Event last happened. Which field says so depends on its API and on what reported it."""
    return (
        instant(child(item, "series"), "lastObservedTime")
        or instant(item, "lastTimestamp")
        or instant(item, "deprecatedLastTimestamp")
        or instant(item, "eventTime")
        or instant(child(item, "metadata"), "creationTimestamp")
    )


def read_event(item: Json, _: Reading) -> Event | None:
    """Read an Event, or return None if it is not a Warning."""
    if item.get("type") != "Warning":
        return None
    return _read_event(item)


def read_eviction_event(item: Json, _: Reading) -> Event | None:
    """Read the Normal Event in which Kueue reports a Workload's eviction, or return None for any other."""
    reason = str(item.get("reason"))
    if reason == "EvictedDueToPreempted":
        return None  # Newer releases report a preemption twice, and the Preempted Event is enough.
    if reason != "Preempted" and not reason.startswith("EvictedDueTo"):
        return None
    event = _read_event(item)
    if event is None or event.subject.kind != "Workload":
        return None
    return event


def _read_event(item: Json) -> Event | None:
    """Read an Event of `v1` or `events.k8s.io/v1`, or return None if it names no object."""
    meta = child(item, "metadata")
    subject = child(item, "involvedObject") or child(item, "regarding")
    if not subject.get("kind") or not subject.get("name"):
        return None
    message = text(item, "message") or text(item, "note")
    return Event(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        subject=_read_reference(subject),
        reason=word(item, "reason"),
        message=share(message[:_LONGEST_EVENT]) if message else None,
        time=event_time(item),
        repeats=count(child(item, "series"), "count") or count(item, "count") or 1,
        first_time=instant(item, "firstTimestamp") or instant(meta, "creationTimestamp"),
    )
