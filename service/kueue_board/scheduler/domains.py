"""A flavor's Nodes as a tree of topology domains (cache/scheduler/tas_nodes_cache.go)."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from ..model.admission import Domain
from ..model.caches import make_room
from ..model.nodes import Node
from ..model.pod_set import PodSet, SliceLayer
from ..model.queues import Flavor
from ..model.requests import Amounts, PodSetDemand
from ..model.selectors import Selector, Toleration, matches, untolerated

HOSTNAME = "kubernetes.io/hostname"
_CONDITION_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")

LeafAmounts = dict[str, list[int]]
"""By resource and leaf."""


class Placement(NamedTuple):
    """The room that one pod set takes."""

    flavor: str
    per_pod: Amounts
    by_node: bool
    """Its domains are Nodes, which other flavors may share."""
    domains: Sequence[Domain]


class PlacedPods(NamedTuple):
    leaf: int
    pods: int


class PodKind(NamedTuple):
    """All that decides how many of a pod set's Pods a domain holds."""

    requests: tuple[tuple[str, int], ...]
    node_selector: Selector
    affinity: tuple[Selector, ...]
    tolerations: tuple[Toleration, ...]
    slices: tuple[SliceLayer, ...]


def kind_of_pod(pod_set: PodSetDemand) -> PodKind:
    spec, requests = pod_set.spec, (*(each for each in pod_set.per_pod.items() if each[1]), ("pods", 1))
    return PodKind(
        requests, spec.node_selector, spec.affinity, spec.tolerations, spec.topology.slices if spec.topology else ()
    )


def accepts(node: Node, pod: PodKind, flavor: Flavor) -> bool:
    """By its taints and labels."""
    if node.taints and untolerated(node.taints, pod.tolerations + flavor.tolerations):
        return False
    return matches(pod.node_selector, node.labels) and (
        not pod.affinity or any(matches(t, node.labels) for t in pod.affinity)
    )


def is_usable(node: Node) -> bool:
    return node.ready and not node.cordoned


def in_service(node: Node) -> Node:
    """Without the taints that Kubernetes sets while a Node is cordoned, not ready or under pressure."""
    lasting = tuple(each for each in node.taints if not each.key.startswith(_CONDITION_TAINTS))
    return node if lasting == node.taints else node._replace(taints=lasting)


def nodes_of(flavor: Flavor, nodes: Iterable[Node]) -> list[Node]:
    wanted = dict(flavor.node_labels).items()
    return [node for node in nodes if wanted <= node.labels.items()]


class FlavorTopology:
    """Levels are numbered from the top, and the domains of each in the order of their labels."""

    def __init__(self, flavor: Flavor, levels: tuple[str, ...], nodes: Iterable[Node]) -> None:
        self.flavor, self.levels, self.by_node = flavor, levels, levels[-1] == HOSTNAME
        by_leaf: dict[tuple[str, ...], list[Node]] = {}
        for node in nodes:
            if all(level in node.labels for level in levels):
                by_leaf.setdefault(tuple(node.labels[level] for level in levels), []).append(node)
        self.leaves = sorted(by_leaf)
        self.nodes = [by_leaf[leaf] for leaf in self.leaves]
        self.index = {leaf[-1:] if self.by_node else leaf: number for number, leaf in enumerate(self.leaves)}
        self.first_leaves: list[list[int]] = []
        """By level, each domain's first leaf, and then the end."""
        self.domain_of: list[list[int]] = []
        """By level and leaf."""
        for depth in range(1, len(levels) + 1):
            sizes = [len([*leaves]) for _, leaves in groupby(leaf[:depth] for leaf in self.leaves)]
            self.first_leaves.append([*accumulate(sizes, initial=0)])
            self.domain_of.append([number for number, size in enumerate(sizes) for _ in range(size)])
        self._accepting: dict[PodKind, list[bool]] = {}

    def accepting(self, pod: PodKind) -> list[bool]:
        """Kueue looks at taints and selectors only where each leaf is one Node."""
        if (known := self._accepting.pop(pod, None)) is None:
            make_room(self._accepting, pod)
            known = [not self.by_node] * len(self.nodes)
            for leaf in self._selectable(pod.node_selector) if self.by_node else ():
                known[leaf] = accepts(self.nodes[leaf][0], pod, self.flavor)
        self._accepting[pod] = known
        return known

    def _selectable(self, selector: Selector) -> Sequence[int]:
        """The leaves that meet the first of its requirements, which are all equalities."""
        if not selector:
            return range(len(self.nodes))
        key, value = selector[0].key, selector[0].values[0]
        return [leaf for leaf, nodes in enumerate(self.nodes) if nodes[0].labels.get(key) == value]

    def allocatable(self, usable_only: bool) -> LeafAmounts:
        columns: LeafAmounts = {}
        for leaf, nodes in enumerate(self.nodes):
            for node in filter(is_usable, nodes) if usable_only else nodes:
                for name, amount in (node.allocatable or {}).items():
                    (columns.get(name) or columns.setdefault(name, [0] * len(self.leaves)))[leaf] += amount
        return columns

    @cached_property
    def usable(self) -> LeafAmounts:
        return self.allocatable(usable_only=True)

    def children(self, level: int, domain: int) -> range:
        first, end = self.first_leaves[level][domain : domain + 2]
        return range(self.domain_of[level + 1][first], self.domain_of[level + 1][end - 1] + 1)

    def leaves_of(self, placement: Placement) -> Iterator[PlacedPods]:
        if placement.flavor == self.flavor.name or (placement.by_node and self.by_node):
            for values, pods in placement.domains:
                if (leaf := self.index.get(values[-1:] if self.by_node else values)) is not None:
                    yield PlacedPods(leaf, pods or 0)

    def shares_nodes(self, placement: Placement) -> bool:
        return next(self.leaves_of(placement), None) is not None

    def required_level(self, spec: PodSet) -> int | None:
        request = spec.topology
        return self.levels.index(request.level) if request and request.mode == "required" and request.level else None
