"""A Workload that has not been submitted, judged as if it joined the queue now."""

from ..model.pod_set import Shape
from ..model.workload import Workload
from .namespace import NamespaceState
from .reasons import Finding
from .state import ClusterState
from .workload_info import WorkloadInfo, workload_info


def dry_run(
    cluster: ClusterState,
    namespace: NamespaceState,
    local_queue: str,
    shape: Shape,
    priority: int,
    name: str | None = None,
) -> tuple[WorkloadInfo, tuple[Finding, ...]]:
    workload = Workload(namespace.context.name, "", cluster.view.now, local_queue, priority, name, None, shape=shape)
    info = workload_info(workload, namespace.context)
    return info, cluster.queues[info.cluster_queue].dry_run_findings(info)
