"""Pod groups: plain Pods that Kueue admits together, as one Workload."""

from collections.abc import Sequence

from ...model.core import QUEUE_LABEL
from ...model.errors import MalformedError
from ...model.fields import Json, Reading, count, text
from ...model.job_fields import GROUP_NAME, GROUP_SIZE
from ...model.pod_set import PodSet, read_pod_set
from .objects import NoPodsError, annotation, at, new_pod_set, queue_of

_FAST_ADMISSION = "kueue.x-k8s.io/pod-group-fast-admission"


def pod_group_of(item: Json) -> str | None:
    """Return the name of the group that the object is in, if it is a Pod."""
    if item["kind"] != "Pod":
        return None
    return text(at(item, "metadata", "labels"), GROUP_NAME) or annotation(item, GROUP_NAME)


def pod_group_pod_sets(pods: Sequence[Json]) -> list[Json]:
    """Return a pod set for each shape of Pod. Where all are of one shape, they stand for those still to be made."""
    size = _agreed_size(pods)
    if annotation(pods[0], _FAST_ADMISSION) == "true":
        pods = pods[:1]

    pods_by_shape: dict[PodSet, list[Json]] = {}
    for pod in pods[:size]:  # Kueue removes the Pods beyond the group's size.
        shape = read_pod_set({"template": pod}, Reading())
        pods_by_shape.setdefault(shape, []).append(pod)

    if len(pods_by_shape) == 1:
        return [new_pod_set("role-1", size, pods[0])]
    if len(pods) < size:
        raise NoPodsError(f"only {len(pods)} of its {size} Pods are given, and they differ")
    roles = enumerate(pods_by_shape.values(), start=1)
    return [new_pod_set(f"role-{number}", len(role), role[0]) for number, role in roles]


def _agreed_size(pods: Sequence[Json]) -> int:
    """Return the group's size. Raise unless its Pods agree on that and on their queue."""
    sizes = {count(at(pod, "metadata", "annotations"), GROUP_SIZE) for pod in pods}
    queues = {queue_of(pod) for pod in pods}
    if len(queues) > 1:
        raise MalformedError(f"its Pods must have the same {QUEUE_LABEL}")
    size = sizes.pop() if len(sizes) == 1 else None
    if not size:
        raise MalformedError(f"its Pods must have the same annotation {GROUP_SIZE}, of at least 1")
    return size
