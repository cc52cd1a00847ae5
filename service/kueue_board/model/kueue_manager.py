"""Kueue's own controller manager: its Pods, and the Lease that its leader holds."""

from collections.abc import Sequence
from typing import NamedTuple

from .fields import Json, Reading, child, children, conditions, count, find_condition, instant, required, text, texts

POD_SELECTOR = "control-plane=controller-manager"
"""Kueue's manifests and its chart both set this label. The chart lets `app.kubernetes.io/name` be changed."""
LEASE_NAME = "c1f6bfd2.kueue.x-k8s.io"
LEASE_GROUP = "coordination.k8s.io"
_VERSION_LABEL = "app.kubernetes.io/version"
_NAME_LABEL = "app.kubernetes.io/name"
_GATES_FLAG = "--feature-gates"
POD_PATHS = (
    *(("metadata", key) for key in ("name", "namespace", "creationTimestamp", "deletionTimestamp")),
    *(("metadata", "labels", key) for key in ("control-plane", _NAME_LABEL, _VERSION_LABEL)),
    *(("spec", "containers", key) for key in ("name", "image", "args")),
    ("spec", "hostNetwork"),
    ("spec", "hostname"),
    ("status", "phase"),
    *(("status", "conditions", key) for key in ("type", "status", "reason", "lastTransitionTime")),
    *(("status", "containerStatuses", key) for key in ("name", "restartCount")),
    ("status", "containerStatuses", "state", "waiting", "reason"),
    *(("status", "containerStatuses", "lastState", "terminated", key) for key in ("reason", "finishedAt")),
)
LEASE_PATHS = (
    ("metadata", "name"),
    ("metadata", "namespace"),
    *(("spec", key) for key in ("holderIdentity", "renewTime", "leaseDurationSeconds")),
)


class KueuePod(NamedTuple):
    """A Pod of Kueue's controller manager. What is said of a container is about the manager's."""

    namespace: str
    name: str
    created: int | None
    image: str | None
    args: tuple[str, ...]
    """A snapshot keeps only `--feature-gates`."""
    version_label: str | None
    hostname: str | None
    """The name under which it would hold the Lease. None on the host's network, where its Node decides that."""
    phase: str | None
    terminating: bool
    ready: bool | None
    """None if no kubelet has reported on it."""
    since: int | None
    """When it last became ready or not ready."""
    restarts: int
    waiting_reason: str | None
    """Why it does not run, such as CrashLoopBackOff or Unschedulable."""
    last_exit_reason: str | None
    last_exit_at: int | None


class Lease(NamedTuple):
    """The Lease by which Kueue's replicas elect the one that works."""

    namespace: str
    name: str
    holder: str | None
    renewed: int | None
    duration: int | None


def is_kueue_pod(item: Json) -> bool:
    """Return whether a Pod, however malformed, is one of Kueue's controller manager."""
    meta = item.get("metadata")
    if not isinstance(meta, dict):
        return False
    pod_labels = meta.get("labels")
    if not isinstance(pod_labels, dict):
        pod_labels = {}
    if "kueue.x-k8s.io/podset" in pod_labels or "kueue.x-k8s.io/managed" in pod_labels:
        return False
    if "kueue-controller-manager" in str(meta.get("name")):
        return True
    if pod_labels.get("control-plane") != "controller-manager":
        return False
    return pod_labels.get(_NAME_LABEL) == "kueue" or _has_kueue_image(item)


def _has_kueue_image(item: Json) -> bool:
    spec = item.get("spec")
    containers = spec.get("containers") if isinstance(spec, dict) else None
    if not isinstance(containers, list):
        return False
    images = [str(container.get("image")) for container in containers if isinstance(container, dict)]
    return any(image.rpartition("/")[2].startswith(("kueue:", "kueue@")) for image in images)


def is_kueue_lease(item: Json) -> bool:
    """Return whether a saved Lease is Kueue's."""
    meta = item.get("metadata")
    return isinstance(meta, dict) and meta.get("name") == LEASE_NAME


def names_webhook(message: str | None) -> bool:
    """Return whether a message says that Kueue's webhook could not be called. Others' share names like mpod.kb.io."""
    _, _, call = (message or "").partition("failed calling webhook")
    return "kueue" in call


def _manager(containers: Sequence[Json]) -> Json:
    """Return the container, or its status, that is named `manager`, else the first."""
    for container in containers:
        if container.get("name") == "manager":
            return container
    return containers[0] if containers else {}


def read_kueue_pod(item: Json, _: Reading) -> KueuePod | None:
    """Read a Pod, or return None if it is another controller's."""
    if not is_kueue_pod(item):
        return None
    meta = child(item, "metadata")
    spec = child(item, "spec")
    status = child(item, "status")
    name = required(meta, "name")
    container = _manager(children(spec, "containers"))
    container_status = _manager(children(status, "containerStatuses"))
    last_exit = child(child(container_status, "lastState"), "terminated")

    pod_conditions = conditions(status)
    ready = find_condition(pod_conditions, "Ready")
    scheduled = find_condition(pod_conditions, "PodScheduled")
    waiting_reason = text(child(child(container_status, "state"), "waiting"), "reason")
    if scheduled and scheduled.status is False:
        waiting_reason = scheduled.reason or "Unschedulable"

    hostname = text(spec, "hostname") or name
    return KueuePod(
        namespace=text(meta, "namespace") or "default",
        name=name,
        created=instant(meta, "creationTimestamp"),
        image=text(container, "image"),
        args=texts(container, "args"),
        version_label=text(child(meta, "labels"), _VERSION_LABEL),
        hostname=None if spec.get("hostNetwork") else hostname,
        phase=text(status, "phase"),
        terminating=meta.get("deletionTimestamp") is not None,
        ready=ready.status is True if ready else None,
        since=ready.since if ready else None,
        restarts=count(container_status, "restartCount") or 0,
        waiting_reason=waiting_reason,
        last_exit_reason=text(last_exit, "reason"),
        last_exit_at=instant(last_exit, "finishedAt"),
    )


def read_lease(item: Json, _: Reading) -> Lease:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    return Lease(
        namespace=text(meta, "namespace") or "default",
        name=required(meta, "name"),
        holder=text(spec, "holderIdentity"),
        renewed=instant(spec, "renewTime"),
        duration=count(spec, "leaseDurationSeconds"),
    )


def feature_gate_args(args: Sequence[object]) -> list[str]:
    """Return the arguments that set feature gates, each as `--feature-gates=...`."""
    found = []
    previous = None
    for arg in map(str, args):
        if arg.startswith(f"{_GATES_FLAG}="):
            found.append(arg)
        elif previous == _GATES_FLAG:
            found.append(f"{_GATES_FLAG}={arg}")
        previous = arg
    return found
