"""Who is on each Node: Kueue's Workloads, and the Pods that Kueue did not admit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...model import kinds
from ...model.nodes import Node, NodeUsage
from ...model.steps import Steps, batches
from ...scheduler.domains import kind_of_pod
from ..cache.cluster import ClusterState
from ..cache.locations import bound_pods, has_unseen_pods, node_names
from ..cache.workload import WorkloadInfo

_Requests = Counter[tuple[str | None, str]]
"""Amounts by namespace and resource."""


class OutsideRequest(NamedTuple):
    """What one namespace's Pods request of one resource on a Node, without Kueue having admitted them."""

    namespace: str | None
    """None in a snapshot that did not record it."""
    resource: str
    amount: int | None
    """None where the Pods may be those of a Workload whose own cannot be seen."""


class Occupancy(NamedTuple):
    """One Node, and who is on it."""

    node: Node
    flavors: Sequence[str]
    workloads: Sequence[WorkloadInfo]
    complete: bool
    """No other Workload can be on it."""
    outside: Sequence[OutsideRequest] | None
    """None without everyone's Pods."""


def occupancies(cluster: ClusterState) -> Steps[dict[str, Occupancy]]:
    """Return every Node's occupancy, by name and in that order."""
    view = cluster.view
    if not view.of(kinds.NODES):
        return {}
    located = _LocatedWorkloads(cluster)
    for info in cluster.affecting_others():
        if info.after_quota and not info.workload.duplicate:
            located.add(info)
            yield
    flavors_by_node: defaultdict[str, list[str]] = defaultdict(list)
    for flavor in sorted(cluster.nodes):
        for node in cluster.nodes[flavor].nodes:
            flavors_by_node[node.name].append(flavor)
        yield

    workloads_known = view.knows(kinds.WORKLOADS)
    found = {}
    for batch in batches(sorted(view.of(kinds.NODES))):
        for name in batch:
            flavors = flavors_by_node[name]
            outside = None
            complete = not any(flavor in located.unseen for flavor in flavors)
            if view.node_usage is not None and workloads_known:
                outside = list(located.outside(name, flavors, view.node_usage.get(name)))
                is_explained = all(request.amount is not None for request in outside)
                complete = complete or (is_explained and view.knows(kinds.PODS))
            node = view.of(kinds.NODES)[name]
            found[name] = Occupancy(node, flavors, located.by_node[name], complete and workloads_known, outside)
        yield
    return found


class _LocatedWorkloads:
    """The Workloads by Node, with what it takes to tell their Pods from the others."""

    def __init__(self, cluster: ClusterState) -> None:
        self._cluster = cluster
        self.by_node: defaultdict[str, list[WorkloadInfo]] = defaultdict(list)
        self.unseen: dict[str, set[tuple[str | None, str]]] = {}
        """By flavor, the namespaces and resources of the admitted Workloads whose Pods cannot be seen."""
        self._counted_as_outside: defaultdict[str, _Requests] = defaultdict(Counter)
        """By Node, the part of `_unlabelled` that belongs to Workloads."""

    def add(self, info: WorkloadInfo) -> None:
        for name in node_names(self._cluster, info):
            self.by_node[name].append(info)
        if has_unseen_pods(self._cluster, info):
            for flavor, resource in info.usage:
                self.unseen.setdefault(flavor, set()).update([(info.workload.namespace, resource), (None, resource)])
        if info.demand and self._cluster.view.node_usage:
            self._add_pods(info, self._cluster.view.node_usage)

    def _add_pods(self, info: WorkloadInfo, usage: Mapping[str, NodeUsage]) -> None:
        assert info.demand
        labelled = self._cluster.view.of(kinds.PODS, info.workload.namespace)
        pod_sets = {pod_set.spec.name: pod_set for pod_set in info.demand.pod_sets}
        for pod in bound_pods(self._cluster, info):
            if pod.node is None or pod.node not in usage:
                continue
            by_namespace = usage[pod.node].unlabelled is not None
            if by_namespace and pod.name in labelled:
                continue
            namespace = pod.namespace if by_namespace else None
            pod_set = pod_sets.get(info.pod_set_name(pod) or "")
            if pod_set is None:
                for flavor, resource in info.usage:
                    self.unseen.setdefault(flavor, set()).add((namespace, resource))
                continue
            for resource, amount in kind_of_pod(pod_set).requests:
                self._counted_as_outside[pod.node][namespace, resource] += amount

    def outside(self, node: str, flavors: Sequence[str], usage: NodeUsage | None) -> Iterator[OutsideRequest]:
        """Yield what is requested on a Node by Pods that neither have Kueue's labels nor belong to a Workload."""
        of_workloads = self._counted_as_outside.get(node, Counter())
        unseen = [self.unseen[flavor] for flavor in flavors if flavor in self.unseen]
        for namespace, resource, amount in _unlabelled(usage):
            left = amount - of_workloads.get((namespace, resource), 0)
            if left > 0:
                in_doubt = any((namespace, resource) in of_flavor for of_flavor in unseen)
                yield OutsideRequest(namespace, resource, None if in_doubt else left)


def _unlabelled(usage: NodeUsage | None) -> Iterable[tuple[str | None, str, int]]:
    """Return the requests that may be outside Kueue. In a snapshot that does not tell them apart, that is all."""
    if usage is None:
        return ()
    if usage.unlabelled is None:
        return [(None, resource, amount) for resource, amount in usage.requested.items()]
    return usage.unlabelled


def outside_by_namespace(on_nodes: Iterable[Occupancy]) -> dict[str, dict[str | None, int | None]]:
    """Return what is requested outside Kueue on some Nodes, by resource and then namespace. None is unknown."""
    sums: dict[str, dict[str | None, int | None]] = {}
    for occupancy in on_nodes:
        for namespace, resource, amount in occupancy.outside or ():
            by_namespace = sums.setdefault(resource, {})
            so_far = by_namespace.get(namespace, 0)
            by_namespace[namespace] = None if so_far is None or amount is None else so_far + amount
    return sums
