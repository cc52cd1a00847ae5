"""What everyone's Pods request of each Node.

A cluster has far more Pods than Workloads, so no record of each is kept: only what it takes to keep the sums right.
"""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from . import pod_set
from .core import MANAGED_LABEL, POD_SET_LABEL
from .fields import Json, Quantities, Reading, child, required, share, text, word
from .nodes import NodeUsage
from .pod_request import pod_request


class PodRequest(NamedTuple):
    """What a Pod takes of its Node. Equal Pods share one."""

    amounts: tuple[tuple[str, int], ...]
    in_topology: bool
    """Kueue placed it by topology."""
    namespace: str | None
    """Only for a Pod without Kueue's labels."""


class BoundPod(NamedTuple):
    """A Pod that has a Node."""

    name: str
    node: str
    request: PodRequest | None
    """None once it has finished or is deleted."""


def read_bound_pod(item: Json, reading: Reading) -> BoundPod | None:
    """Read a Pod for what it takes of its Node, or return None if it has no Node."""
    meta = child(item, "metadata")
    spec = child(item, "spec")
    name = required(meta, "name")
    node = word(spec, "nodeName")
    if node is None:
        return None
    phase = text(child(item, "status"), "phase")
    if phase in ("Succeeded", "Failed"):
        return BoundPod(name, node, None)

    in_topology = pod_set.is_marked_as_placed(meta)
    containers = pod_set.read_containers(spec, reading)
    overhead = reading.quantities(spec, "overhead")
    labels = child(meta, "labels")
    namespace = None
    if POD_SET_LABEL not in labels and MANAGED_LABEL not in labels:
        namespace = word(meta, "namespace") or "default"
    return BoundPod(name, node, _shared_request(containers, overhead, in_topology, namespace))


def read_deleted_pod(item: Json) -> BoundPod | None:
    """Read a deleted Pod as one that requests nothing, or return None if it had no Node."""
    node = word(child(item, "spec"), "nodeName")
    if node is None:
        return None
    name = required(child(item, "metadata"), "name")
    return BoundPod(name, node, None)


@lru_cache(maxsize=8192)
def _shared_request(
    containers: tuple[pod_set.Container, ...], overhead: Quantities, in_topology: bool, namespace: str | None
) -> PodRequest:
    amounts = [(resource, amount) for resource, amount in pod_request(containers, overhead).items() if amount]
    amounts.append(("pods", 1))
    return share(PodRequest(tuple(amounts), in_topology, namespace))


class _PodsOfNode(NamedTuple):
    """One Node's Pods, in two parallel sequences, which take much less memory than a dict."""

    keys: "array[int]"
    """The hashes of their namespaces and names, sorted."""
    requests: list[PodRequest]


class BoundPods:
    """Each Node's Pods, as the least that lets one be subtracted again: a hash of its name, and a shared request.

    A Pod never moves, and the event of its deletion names its Node, so no index by name is needed.
    """

    def __init__(self) -> None:
        self._pods_by_node: dict[str, _PodsOfNode] = {}
        self._changed_nodes: set[str] = set()

    def put(self, namespace: str, pod: BoundPod) -> None:
        """Add a Pod or replace its request. A Pod without a request is taken out."""
        pods = self._pods_by_node.get(pod.node)
        if pods is None:
            pods = _PodsOfNode(array("q"), [])
            self._pods_by_node[pod.node] = pods

        key = hash((namespace, pod.name))
        index = bisect_left(pods.keys, key)
        is_known = index < len(pods.keys) and pods.keys[index] == key
        if is_known:
            if pods.requests[index] == pod.request:
                return
            del pods.keys[index]
            del pods.requests[index]

        if pod.request:
            pods.keys.insert(index, key)
            pods.requests.insert(index, pod.request)
        elif not pods.keys:
            del self._pods_by_node[pod.node]
        self._changed_nodes.add(pod.node)

    def mark_changed(self, nodes: Iterable[str]) -> None:
        """Have the next call of `updated_usage` add these Nodes up afresh."""
        self._changed_nodes.update(nodes)

    def updated_usage(self, usage: Mapping[str, NodeUsage]) -> Mapping[str, NodeUsage]:
        """Return `usage` with the changes since the last call. It is the same mapping if no sum has changed."""
        changes = {}
        for node in self._changed_nodes:
            node_usage = self._add_up(node)
            if node_usage != usage.get(node):
                changes[node] = node_usage
        self._changed_nodes.clear()
        if not changes:
            return usage

        updated = dict(usage)
        for node, node_usage in changes.items():
            if node_usage is None:
                del updated[node]
            else:
                updated[node] = node_usage
        return updated

    def _add_up(self, node: str) -> NodeUsage | None:
        """Return the sums of a Node's Pods, or None if it has none."""
        pods = self._pods_by_node.get(node)
        if pods is None:
            return None
        requested: dict[str, int] = {}
        outside_topology: dict[str, int] = {}
        unlabelled: Counter[tuple[str, str]] = Counter()
        for request in pods.requests:
            for resource, amount in request.amounts:
                requested[resource] = requested.get(resource, 0) + amount
                if not request.in_topology:
                    outside_topology[resource] = outside_topology.get(resource, 0) + amount
                if request.namespace:
                    unlabelled[request.namespace, resource] += amount
        if outside_topology == requested:
            outside_topology = requested  # Most Nodes need only one copy.
        by_namespace = tuple(sorted((*key, amount) for key, amount in unlabelled.items()))
        return NodeUsage(requested, outside_topology, share(by_namespace))  # Most Nodes have the same DaemonSets.
