"""Nodes, and the sums of what the Pods bound to each of them request."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from .fields import Json, Quantities, Reading, child, children, flag, labels, required, share, text, word
from .pod_set import Container, read_containers
from .quantity import to_amount
from .requests import Amounts, pod_request
from .selectors import Taint, read_taints

_TOPOLOGY_ANNOTATIONS = frozenset(
    f"kueue.x-k8s.io/podset-{name}"
    for name in (
        "required-topology",
        "preferred-topology",
        "unconstrained-topology",
        "slice-required-topology",
        "slice-required-topology-constraints",
    )
)
"""Kueue takes a Pod with any of these for one whose room its Workload's topology assignment holds."""
SAVED_PATHS = (
    *(("metadata", key) for key in ("name", "labels")),
    *(("spec", key) for key in ("unschedulable", "taints")),
    ("status", "allocatable"),
    *(("status", "conditions", key) for key in ("type", "status")),
    # Every Node has this, so that one that has never reported is not taken for bare metadata.
    ("status", "nodeInfo", "kubeletVersion"),
)


class Node(NamedTuple):
    name: str
    labels: Mapping[str, str]
    allocatable: Amounts | None = None
    """None where it is unknown. With only the metadata, the fields below keep their defaults."""
    ready: bool = True
    cordoned: bool = False
    taints: tuple[Taint, ...] = ()


class NodeUsage(NamedTuple):
    """The requests of a Node's bound, unfinished Pods, with one `pods` for each."""

    requested: Amounts
    outside_topology: Amounts
    """Of those that Kueue did not place by topology."""


class PodRequest(NamedTuple):
    amounts: tuple[tuple[str, int], ...]
    in_topology: bool


class BoundPod(NamedTuple):
    name: str
    node: str
    request: PodRequest | None
    """None once it has finished."""


@lru_cache(maxsize=1024)
def _shared_amounts(values: Quantities) -> Amounts | None:
    amounts = {name: to_amount(name, nanos) for name, nanos in values if nanos is not None}
    return amounts if len(amounts) == len(values) else None


def read_node(item: Json, reading: Reading) -> Node:
    meta, spec, status = child(item, "metadata"), child(item, "spec"), child(item, "status")
    ready = (text(each, "status") for each in children(status, "conditions") if each.get("type") == "Ready")
    return Node(
        name=share(required(meta, "name")),
        labels=dict(labels(meta, "labels")),
        allocatable=_shared_amounts(reading.quantities(status, "allocatable")) if status else None,
        ready=not status or next(ready, None) in ("True", "true"),
        cordoned=bool(flag(spec, "unschedulable")),
        taints=share(read_taints(spec, "taints")),
    )


@lru_cache(maxsize=8192)
def _request(containers: tuple[Container, ...], overhead: Quantities, in_topology: bool) -> PodRequest:
    amounts = {name: amount for name, amount in pod_request(containers, overhead).items() if amount}
    return share(PodRequest((*amounts.items(), ("pods", 1)), in_topology))


def read_bound_pod(item: Json, reading: Reading) -> BoundPod | None:
    meta, spec = child(item, "metadata"), child(item, "spec")
    name, node = required(meta, "name"), word(spec, "nodeName")
    if node is None:
        return None
    if text(child(item, "status"), "phase") in ("Succeeded", "Failed"):
        return BoundPod(name, node, None)
    in_topology = not _TOPOLOGY_ANNOTATIONS.isdisjoint(child(meta, "annotations"))
    request = _request(read_containers(spec, reading), reading.quantities(spec, "overhead"), in_topology)
    return BoundPod(name, node, request)


def read_deleted_pod(item: Json) -> BoundPod | None:
    node = word(child(item, "spec"), "nodeName")
    return BoundPod(required(child(item, "metadata"), "name"), node, None) if node else None


class _PodsOfNode(NamedTuple):
    keys: "array[int]"
    """Sorted."""
    requests: list[PodRequest]


class BoundPods:
    """Each Node's Pods, as the least that lets one be subtracted again: a hash of its name, and a shared request.

    A Pod never moves, and the event of its deletion names its Node, so no index by name is needed.
    """

    def __init__(self) -> None:
        self._nodes: dict[str, _PodsOfNode] = {}
        self._changed: set[str] = set()

    def put(self, namespace: str, pod: BoundPod) -> None:
        pods = self._nodes.get(pod.node) or self._nodes.setdefault(pod.node, _PodsOfNode(array("q"), []))
        key = hash((namespace, pod.name))
        at = bisect_left(pods.keys, key)
        if at < len(pods.keys) and pods.keys[at] == key:
            if pods.requests[at] == pod.request:
                return
            del pods.keys[at], pods.requests[at]
        if pod.request:
            pods.keys.insert(at, key)
            pods.requests.insert(at, pod.request)
        elif not pods.keys:
            del self._nodes[pod.node]
        self._changed.add(pod.node)

    def mark_changed(self, nodes: Iterable[str]) -> None:
        self._changed.update(nodes)

    def update(self, usage: Mapping[str, NodeUsage]) -> Mapping[str, NodeUsage]:
        """The sums with the changes since the last call. It is the same mapping if none has changed."""
        sums = ((node, self._sum(node)) for node in self._changed)
        changed = {node: each for node, each in sums if each != usage.get(node)}
        self._changed.clear()
        return {node: each for node, each in {**usage, **changed}.items() if each} if changed else usage

    def _sum(self, node: str) -> NodeUsage | None:
        if node not in self._nodes:
            return None
        requested: dict[str, int] = {}
        outside: dict[str, int] = {}
        for request in self._nodes[node].requests:
            for total in (requested,) if request.in_topology else (requested, outside):
                for name, amount in request.amounts:
                    total[name] = total.get(name, 0) + amount
        return NodeUsage(requested, requested if outside == requested else outside)
