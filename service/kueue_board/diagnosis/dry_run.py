"""A Workload that has not been submitted, diagnosed as if it joined its queue now."""

from ..model import kinds
from ..model.pod_set import Shape
from ..model.workload import Workload
from .findings import Finding
from .reasons import Reason
from .state import ClusterState
from .workload_info import NamespaceContext, WorkloadInfo, workload_info


def dry_run(
    cluster: ClusterState,
    context: NamespaceContext,
    local_queue: str,
    shape: Shape,
    priority_class: str | None = None,
    priority: int = 0,
) -> tuple[WorkloadInfo, tuple[Finding, ...]]:
    view = cluster.view
    found = view.of(kinds.PRIORITY_CLASSES).get(priority_class or "")
    workload = Workload(
        context.name, "", view.now, local_queue, (found.value or 0) if found else priority, None, None, shape=shape
    )
    info = workload_info(workload, context)
    if priority_class and not found:
        if view.knows_optional(kinds.PRIORITY_CLASSES):
            return info, (Finding(Reason.NOT_QUEUED, "priority_class", (priority_class,)),)
        return info, (Finding(Reason.UNKNOWN, "workloadpriorityclasses"),)
    if fractions := _fractions(shape):
        return info, (Finding(Reason.INVALID_REQUEST, "fraction", fractions),)
    return info, cluster.findings(info)


def _fractions(shape: Shape) -> tuple[str, ...]:
    """Kubernetes refuses a Pod that asks for part of an extended resource."""
    containers = (container for pod_set in shape.pod_sets for container in pod_set.containers)
    asked = (each for container in containers for each in (*container.requests, *container.limits))
    parts = (name for name, nanos in asked if nanos and nanos % 10**9)
    return tuple(dict.fromkeys(name for name in parts if "/" in name and "kubernetes.io/" not in name))
