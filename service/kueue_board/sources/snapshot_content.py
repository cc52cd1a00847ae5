"""What a snapshot keeps of each object. People attach snapshots to bug reports, so it keeps little of bystanders."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..model import kinds
from ..model.core import ADMISSION_GATE, PRIORITY_LABEL, Job, queued_parent
from ..model.fields import Json
from ..model.kinds import Kind
from ..model.kueue_manager import feature_gate_args, names_webhook
from ..model.owner_kinds import OwnerObject
from ..model.store import Store

_DEEPEST = 90
"""Nothing that is read lies deeper, and one absurd object must not spoil the file."""
_DROPPED_LISTS = ("managedFields", "command", "args")
_NAMED_VALUES = ("env", "httpHeaders")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_JOB_KINDS: tuple[Kind[Any], ...] = (kinds.JOBS, *kinds.OWNERS)
_UNMANAGED_JOB_PATHS = (
    ("apiVersion",),
    ("kind",),
    *(("metadata", key) for key in ("name", "namespace", "uid", "creationTimestamp", "ownerReferences")),
    ("metadata", "labels", PRIORITY_LABEL),
    *(("spec", key) for key in ("suspend", "managedBy", "activeDeadlineSeconds", "runPolicy", "rayClusterConfig")),
    ("spec", "template", "spec", "priorityClassName"),
    ("status",),
)
"""Enough for `why` to say that a Job of any kind has ended, or runs outside Kueue."""


def redacted(value: Any, depth: int = 0) -> Any:
    """Return a copy without environment values, commands and arguments, in any Pod template, probe or hook."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, list):
        return [redacted(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, inner in value.items():
        if isinstance(inner, list) and key in _NAMED_VALUES:
            kept[key] = [{"name": entry.get("name")} for entry in inner if isinstance(entry, dict)]
        elif key != _LAST_APPLIED and not (isinstance(inner, list) and key in _DROPPED_LISTS):
            kept[key] = redacted(inner, depth + 1)
    return kept


def only(value: Any, paths: Sequence[tuple[str, ...]]) -> Any:
    """Return a copy with the fields at these paths, and no others. A path through a list applies to each item."""
    if isinstance(value, list):
        return [only(item, paths) for item in value if isinstance(item, dict)]
    kept = {}
    for key, inner in value.items():
        deeper = [path[1:] for path in paths if path[0] == key]
        if () in deeper:
            kept[key] = inner
        elif deeper and isinstance(inner, dict | list):
            kept[key] = only(inner, deeper)
    return kept


def saved_fields(kind: Kind[Any], item: Json) -> Json:
    """Return the fields of an object that a snapshot may hold. Of all arguments, only Kueue's feature gates stay."""
    kept = only(item, kind.saved_paths) if kind.saved_paths else item
    saved: Json = redacted(kept)
    if kind is kinds.KUEUE_PODS:
        for container, saved_container in zip(_containers(kept), _containers(saved), strict=True):
            saved_container["args"] = feature_gate_args(container.get("args") or ())
    return saved


def _containers(pod: Json) -> list[dict[str, Any]]:
    return list(pod.get("spec", {}).get("containers", ()))


def _without_subject(event: Json) -> Json:
    """Return an Event about Kueue's webhook without the name of the bystander whose request failed."""
    meta = event["metadata"]
    _, _, suffix = str(meta.get("name")).rpartition(".")
    _, words, call = str(event["message"]).partition("failed calling webhook")
    return {
        **event,
        "metadata": {**meta, "name": f"withheld.{suffix}"},
        "involvedObject": {"kind": "Withheld", "name": "withheld"},
        "message": words + call,
    }


class _ObjectName(NamedTuple):
    namespace: str
    kind: str
    name: str


class ManagedObjects:
    """The Jobs of any kind and the Pods that Kueue manages, or that look meant for it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._names: set[_ObjectName] = set()
        for kind in (kinds.PODS, kinds.HELD_PODS):
            self._names.update(_ObjectName(pod.namespace, "Pod", pod.name) for pod in store.all(kind))
        listed = [item.as_workload() for item in store.all(kinds.VISIBILITY)]
        for workload in (*store.all(kinds.WORKLOADS), *listed):
            if workload.job and workload.job_kind:
                self._names.add(_ObjectName(workload.namespace, workload.job_kind, workload.job))
        self._add_jobs()
        self._add_unlabelled_pods()

    def _add_jobs(self) -> None:
        """Add the Jobs that name a queue or a Workload or are suspended, and then all that managed Jobs have made."""
        # By the parent's name alone, as the diagnosis finds them: a TrainJob's Jobs belong to a JobSet of its name.
        children: dict[tuple[str, str], list[_ObjectName]] = defaultdict(list)
        for kind in _JOB_KINDS:
            jobs: Sequence[Job | OwnerObject] = self._store.all(kind)
            for job in jobs:
                name = _ObjectName(job.namespace, kind.name, job.name)
                if job.local_queue or job.prebuilt_workload or job.suspended:
                    self._names.add(name)
                owner = queued_parent(job.parent)
                if owner:
                    children[job.namespace, owner.name].append(name)
        parents = list(self._names)
        while parents:
            parent = parents.pop()
            made = children.pop((parent.namespace, parent.name), [])
            self._names.update(made)
            parents += made

    def _add_unlabelled_pods(self) -> None:
        """Add the Pods that lack Kueue's labels, but have its gate or were made by a managed Job."""
        for kind in kinds.UNLABELLED_PODS:
            for pod in self._store.all(kind):
                parent = _ObjectName(pod.namespace, pod.parent.kind, pod.parent.name) if pod.parent else None
                if ADMISSION_GATE in pod.gates or parent in self._names:
                    self._names.add(_ObjectName(pod.namespace, "Pod", pod.name))

    def saved_part(self, kind: Kind[Any], namespace: str, name: str, item: Json) -> Json | None:
        """Return what the answers need of an object, or None if they need nothing of it."""
        record = self._store.of(kind, namespace).get(name)
        if kind is kinds.EVENTS:
            subject = item.get("involvedObject") or {}
            about = _ObjectName(namespace, str(subject.get("kind")), str(subject.get("name")))
            if about.kind == "Workload" or about in self._names:
                return item
            return _without_subject(item) if names_webhook(str(item.get("message"))) else None
        if kind in kinds.UNLABELLED_PODS:
            return item if _ObjectName(namespace, "Pod", name) in self._names else None
        # A malformed Job has no record to tell whose it is. It stays whole, and so gives the same warning.
        if isinstance(record, Job | OwnerObject) and _ObjectName(namespace, kind.name, name) not in self._names:
            part: Json = only(item, _UNMANAGED_JOB_PATHS)
            return part
        return item
