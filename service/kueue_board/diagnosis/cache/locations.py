"""On which Nodes a Workload is: by its bound Pods, and by where Kueue has placed them."""

from collections.abc import Iterator, Sequence

from ...model.admission import Domain, TopologyAssignment
from ...model.core import Pod
from ...model.nodes import Node
from ...scheduler.domains import FlavorTopology
from ..reasons.codes import Reason
from .cluster import ClusterState
from .workload import WorkloadInfo


def bound_pods(cluster: ClusterState, info: WorkloadInfo) -> list[Pod]:
    """Return a Workload's Pods that have a Node and have not ended."""
    pods = cluster.namespace(info.workload.namespace).pods_of(info.workload)
    return [pod for pod in pods if pod.node and not pod.ended]


def has_unseen_pods(cluster: ClusterState, info: WorkloadInfo) -> bool:
    """Return whether an admitted Workload may have Pods on this cluster's Nodes, though none can be seen."""
    workload = info.workload
    if workload.status != "admitted" or workload.remote_cluster or workload.duplicate:
        return False
    if info.after_quota and info.after_quota.reason is Reason.PODS_NOT_CREATED:
        return False
    return not cluster.namespace(workload.namespace).pods_of(workload)


def topology_of(cluster: ClusterState, info: WorkloadInfo, pod_set: str) -> FlavorTopology | None:
    """Return the topology of the flavor that a pod set was given, if it has one and its Nodes are known."""
    assignments = info.workload.admission.assignments if info.workload.admission else ()
    flavors = (flavor for given in assignments if given.pod_set == pod_set for _, flavor in given.flavors)
    topologies = (cluster.nodes[flavor].topology for flavor in flavors if flavor in cluster.nodes)
    return next(filter(None, topologies), None)


def nodes_in(topology: FlavorTopology | None, domain: Domain) -> Sequence[Node]:
    """Return the Nodes of one of the narrowest domains."""
    if topology is None:
        return ()
    leaf = topology.index.get(domain.values[-1:] if topology.by_node else domain.values)
    return () if leaf is None else topology.nodes[leaf]


def placed_domains(
    cluster: ClusterState, info: WorkloadInfo
) -> Iterator[tuple[TopologyAssignment, Domain, Sequence[Node]]]:
    """Yield each domain in which a Workload with quota holds room, with its Nodes."""
    admission = info.workload.admission
    if admission is None or not info.workload.has_quota:
        return
    for assignment in admission.placements:
        topology = topology_of(cluster, info, assignment.pod_set)
        for domain in assignment.domains:
            yield assignment, domain, nodes_in(topology, domain)


def node_names(cluster: ClusterState, info: WorkloadInfo) -> set[str]:
    """Return the Nodes that have a Pod of the Workload, or that its placement leaves no doubt about."""
    names = {pod.node for pod in bound_pods(cluster, info) if pod.node}
    names.update(nodes[0].name for _, _, nodes in placed_domains(cluster, info) if len(nodes) == 1)
    return names
