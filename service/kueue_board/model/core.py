"""The objects of Kubernetes itself that explain a wait."""

from collections.abc import Mapping
from typing import NamedTuple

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
)
from .pod_set import Shape, read_shape

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
POD_SET_LABEL = "kueue.x-k8s.io/podset"
ADMISSION_GATE = "kueue.x-k8s.io/admission"
MANAGED_LABEL = "kueue.x-k8s.io/managed"
SLICE_ANNOTATION = "kueue.x-k8s.io/workload-slice-name"
_GROUP_KEY = "kueue.x-k8s.io/pod-group-name"
_LONGEST_EVENT = 1024


class Labelled(NamedTuple):
    """A Namespace."""

    name: str
    labels: Mapping[str, str]


class Limit(NamedTuple):
    """One item of a LimitRange."""

    type: str
    default: Quantities
    default_request: Quantities
    min: Quantities
    max: Quantities


class LimitRange(NamedTuple):
    namespace: str
    name: str
    limits: tuple[Limit, ...]


class Reference(NamedTuple):
    kind: str
    name: str
    uid: str | None


def same_uid(uid: str | None, other: str | None) -> bool:
    """Return whether two objects of one name are the same. A missing UID matches, since manifests have none."""
    return not uid or not other or uid == other


class Job(NamedTuple):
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
    started: int | None
    ended: Condition | None
    active: int
    ready: int | None
    succeeded: int
    failed: int


class Pod(NamedTuple):
    namespace: str
    name: str
    uid: str | None
    created: int | None
    parent: Reference | None
    deployment: str | None
    workload: str | None
    group: str | None
    group_size: int | None
    local_queue: str | None
    pod_set: str | None
    node: str | None
    phase: str | None
    ready: bool
    terminating: bool
    restarts: int
    unscheduled: Condition | None
    waiting_reason: str | None
    waiting_message: str | None
    since: int | None = None
    """When it last became ready or not ready, else when it got its Node."""
    gates: tuple[str, ...] = ()
    """Its scheduling gates."""

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


class Event(NamedTuple):
    namespace: str
    name: str
    subject: Reference
    reason: str | None
    message: str | None
    time: int | None
    repeats: int


def read_labelled(item: Json, _: Reading) -> Labelled:
    meta = child(item, "metadata")
    return Labelled(share(required(meta, "name")), dict(labels(meta, "labels")))


def read_limit_range(item: Json, reading: Reading) -> LimitRange:
    meta = child(item, "metadata")
    limits = tuple(
        Limit(
            type=required(limit, "type"),
            default=reading.quantities(limit, "default"),
            default_request=reading.quantities(limit, "defaultRequest"),
            min=reading.quantities(limit, "min"),
            max=reading.quantities(limit, "max"),
        )
        for limit in children(child(item, "spec"), "limits")
    )
    return LimitRange(word(meta, "namespace") or "default", required(meta, "name"), limits)


def _read_reference(reference: Json) -> Reference:
    return Reference(share(required(reference, "kind")), required(reference, "name"), text(reference, "uid"))


def read_parent(meta: Json) -> Reference | None:
    references = children(meta, "ownerReferences")
    owner = next((each for each in references if each.get("controller")), references[0] if references else None)
    return share(_read_reference(owner)) if owner else None


def prebuilt_workload(meta: Json) -> str | None:
    key = "kueue.x-k8s.io/prebuilt-workload-name"
    return text(child(meta, "annotations"), key) or text(child(meta, "labels"), key)


def job_pod_set(spec: Json) -> Json:
    """The pod set that Kueue makes of a batch Job's spec."""
    parallelism, completions = count(spec, "parallelism"), count(spec, "completions")
    pods = 1 if parallelism is None else parallelism
    return {"count": pods if completions is None else min(pods, completions), "template": spec.get("template")}


def read_job(item: Json, reading: Reading) -> Job:
    meta, spec, status = child(item, "metadata"), child(item, "spec"), child(item, "status")
    own_labels, template = child(meta, "labels"), child(spec, "template")
    queue = word(own_labels, QUEUE_LABEL) or word(child(meta, "annotations"), QUEUE_LABEL)
    ends = (each for each in conditions(status) if each.status and each.type in ("Complete", "Failed"))
    return Job(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        uid=text(meta, "uid"),
        created=instant(meta, "creationTimestamp"),
        parent=read_parent(meta),
        local_queue=queue,
        priority_class=word(own_labels, PRIORITY_LABEL),
        pod_priority_class=word(child(template, "spec"), "priorityClassName"),
        prebuilt_workload=prebuilt_workload(meta),
        user=reading.user(meta, child(template, "metadata")),
        suspended=bool(flag(spec, "suspend")),
        remote=text(spec, "managedBy") not in (None, "kubernetes.io/job-controller"),
        shape=read_shape([job_pod_set(spec)], reading) if queue else None,
        deadline=integer(spec, "activeDeadlineSeconds"),
        started=instant(status, "startTime"),
        ended=next(ends, None),
        active=count(status, "active") or 0,
        ready=count(status, "ready"),
        succeeded=count(status, "succeeded") or 0,
        failed=count(status, "failed") or 0,
    )


def read_pod(item: Json, _: Reading) -> Pod | None:
    meta, status = child(item, "metadata"), child(item, "status")
    own_labels, annotations = child(meta, "labels"), child(meta, "annotations")
    if POD_SET_LABEL not in own_labels and MANAGED_LABEL not in own_labels:
        return None
    found = conditions(status)
    scheduled, ready = find_condition(found, "PodScheduled"), find_condition(found, "Ready")
    containers = [*children(status, "initContainerStatuses"), *children(status, "containerStatuses")]
    waits = [wait for each in containers if (wait := child(child(each, "state"), "waiting"))]
    # One container's trouble makes the others report PodInitializing.
    waiting = min(waits, key=lambda wait: wait.get("reason") == "PodInitializing", default={})
    parent, template_hash = read_parent(meta), text(own_labels, "pod-template-hash")
    from_deployment = parent and parent.kind == "ReplicaSet" and template_hash
    if leader_worker_set := word(own_labels, "leaderworkerset.sigs.k8s.io/name"):
        # In place of the StatefulSet between them, which is not read.
        parent = share(Reference("LeaderWorkerSet", leader_worker_set, None))
    size = text(annotations, "kueue.x-k8s.io/pod-group-total-count") or ""
    return Pod(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        uid=text(meta, "uid"),
        created=instant(meta, "creationTimestamp"),
        parent=parent,
        deployment=share(parent.name.removesuffix(f"-{template_hash}")) if parent and from_deployment else None,
        workload=word(annotations, SLICE_ANNOTATION) or word(annotations, "kueue.x-k8s.io/workload"),
        group=word(own_labels, _GROUP_KEY) or word(annotations, _GROUP_KEY),
        group_size=int(size) if size.isdecimal() and len(size) < 10 else None,
        local_queue=word(own_labels, QUEUE_LABEL),
        pod_set=word(own_labels, POD_SET_LABEL),
        node=word(child(item, "spec"), "nodeName"),
        phase=word(status, "phase"),
        ready=bool(ready and ready.status),
        terminating=meta.get("deletionTimestamp") is not None,
        restarts=sum(count(each, "restartCount") or 0 for each in containers),
        unscheduled=scheduled if scheduled and scheduled.status is False else None,
        waiting_reason=word(waiting, "reason"),
        waiting_message=word(waiting, "message"),
        since=changed.since if (changed := ready or scheduled) else None,
        gates=share(tuple(required(gate, "name") for gate in children(child(item, "spec"), "schedulingGates"))),
    )


def event_time(item: Json) -> int | None:
    return (
        instant(child(item, "series"), "lastObservedTime")
        or instant(item, "lastTimestamp")
        or instant(item, "deprecatedLastTimestamp")
        or instant(item, "eventTime")
        or instant(child(item, "metadata"), "creationTimestamp")
    )


def read_event(item: Json, _: Reading) -> Event | None:
    """A Warning Event of `v1` or `events.k8s.io/v1`."""
    return _read_event(item) if item.get("type") == "Warning" else None


def read_eviction_event(item: Json, _: Reading) -> Event | None:
    """Kueue reports evictions in Normal Events. Newer releases report a preemption twice, and one is enough."""
    reason = str(item.get("reason"))
    wanted = reason == "Preempted" or (reason.startswith("EvictedDueTo") and reason != "EvictedDueToPreempted")
    event = _read_event(item) if wanted else None
    return event if event and event.subject.kind == "Workload" else None


def _read_event(item: Json) -> Event | None:
    meta, subject = child(item, "metadata"), child(item, "involvedObject") or child(item, "regarding")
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
    )
