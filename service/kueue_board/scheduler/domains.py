"""A flavor's Nodes as a tree of topology domains.

A Node belongs if it has the flavor's labels and a label for every level of the Topology. Nodes with the same values at
all levels form a leaf. Where the lowest level is the hostname a leaf is one Node. Before Kueue 0.20, only then does
it look at each Node's taints, labels and size.

In Kueue: cache/scheduler/tas_nodes_cache.go.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

from ..model.admission import Domain
from ..model.caches import make_room
from ..model.nodes import Node
from ..model.pod_set import PodSet, SliceLayer
from ..model.queues import Flavor
from ..model.requests import Amounts, PodSetDemand
from ..model.selectors import NODE_NAME_FIELD, Selector, Toleration, matches, untolerated
from .rules import ASSUMED_RULES, Rule, Rules

HOSTNAME = "kubernetes.io/hostname"
_CONDITION_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")

LeafAmounts = dict[str, list[int]]
"""Amounts by resource and then by the number of the leaf."""


class Placement(NamedTuple):
    """The room that one pod set takes."""

    flavor: str
    per_pod: Amounts
    by_node: bool
    """Its domains are Nodes, which other flavors may share."""
    domains: Sequence[Domain]


class PlacedPods(NamedTuple):
    """The Pods that a placement has in one leaf."""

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
    spec = pod_set.spec
    requests = [(resource, amount) for resource, amount in pod_set.per_pod.items() if amount]
    requests.append(("pods", 1))
    slices = spec.topology.slices if spec.topology else ()
    return PodKind(tuple(requests), spec.node_selector, spec.affinity, spec.tolerations, slices)


def accepts(node: Node, pod: PodKind, flavor: Flavor) -> bool:
    """Return whether a Node's taints and labels allow the Pod. The flavor's tolerations count as the Pod's."""
    if node.taints and untolerated(node.taints, pod.tolerations + flavor.tolerations):
        return False
    if not matches(pod.node_selector, node.labels):
        return False
    if not pod.affinity:
        return True
    labels_and_name = {**node.labels, NODE_NAME_FIELD: node.name}
    return any(matches(term, labels_and_name) for term in pod.affinity)


def checks_each_node(levels: tuple[str, ...], rules: Rules) -> bool:
    """Return whether Kueue matches Pods against single Nodes in a Topology of these levels."""
    return bool(levels) and (levels[-1] == HOSTNAME or Rule.TOPOLOGY_CHECKS_EACH_NODE in rules)


def is_usable(node: Node) -> bool:
    return node.ready and not node.cordoned


def in_service(node: Node) -> Node:
    """Return the Node as ready and not cordoned, and without the taints that Kubernetes sets for its conditions."""
    lasting = tuple(taint for taint in node.taints if not taint.key.startswith(_CONDITION_TAINTS))
    if lasting == node.taints and is_usable(node):
        return node
    return node._replace(ready=True, cordoned=False, taints=lasting)


def nodes_of(flavor: Flavor, nodes: Iterable[Node]) -> list[Node]:
    """Return the Nodes that have all of the flavor's labels."""
    labels = dict(flavor.node_labels).items()
    return [node for node in nodes if labels <= node.labels.items()]


class FlavorTopology:
    """The domains of one flavor. Levels are numbered from the top, and their domains in the order of their labels."""

    def __init__(
        self, flavor: Flavor, levels: tuple[str, ...], nodes: Iterable[Node], rules: Rules = ASSUMED_RULES
    ) -> None:
        self.flavor = flavor
        self.levels = levels
        self.rules = rules
        self.by_node = levels[-1] == HOSTNAME
        nodes_by_leaf: dict[tuple[str, ...], list[Node]] = {}
        for node in nodes:
            if all(level in node.labels for level in levels):
                values = tuple(node.labels[level] for level in levels)
                nodes_by_leaf.setdefault(values, []).append(node)
        self.leaves = sorted(nodes_by_leaf)
        """The label values of each leaf."""
        self.nodes = [nodes_by_leaf[values] for values in self.leaves]
        self.index = {self._leaf_key(values): leaf for leaf, values in enumerate(self.leaves)}
        self.first_leaves: list[list[int]] = []
        """By level, each domain's first leaf, and then the number of leaves."""
        self.domain_of: list[list[int]] = []
        """By level and leaf."""
        for depth in range(1, len(levels) + 1):
            self._add_level(depth)
        self._accepting: dict[PodKind, list[bool]] = {}

    def for_flavor(self, flavor: Flavor) -> "FlavorTopology":
        """Return the topology of another flavor with the same Nodes and levels, which shares these domains."""
        other = copy(self)
        other.flavor = flavor
        other.usable = self.usable
        if flavor.tolerations != self.flavor.tolerations:
            other._accepting = {}
        return other

    def _leaf_key(self, values: tuple[str, ...]) -> tuple[str, ...]:
        """Return the values that identify a leaf. For a Node, Kueue may record the hostname alone."""
        return values[-1:] if self.by_node else values

    def _add_level(self, depth: int) -> None:
        """Number the domains whose leaves agree in their first `depth` values."""
        first_leaves = []
        domain_of = []
        previous = None
        for leaf, values in enumerate(self.leaves):
            if values[:depth] != previous:
                previous = values[:depth]
                first_leaves.append(leaf)
            domain_of.append(len(first_leaves) - 1)
        self.first_leaves.append([*first_leaves, len(self.leaves)])
        self.domain_of.append(domain_of)

    def accepting(self, pod: PodKind) -> list[bool]:
        """Return, for each leaf, whether its taints and labels allow the Pod. The latest answers are cached."""
        accepting = self._accepting.pop(pod, None)
        if accepting is None:
            make_room(self._accepting, pod)
            accepting = self._find_accepting(pod)
        self._accepting[pod] = accepting
        return accepting

    def _find_accepting(self, pod: PodKind) -> list[bool]:
        if not checks_each_node(self.levels, self.rules):
            return [True] * len(self.nodes)
        if Rule.TOPOLOGY_NODE_SELECTOR not in self.rules:
            pod = pod._replace(node_selector=())
        if Rule.TOPOLOGY_NODE_AFFINITY not in self.rules:
            pod = pod._replace(affinity=())
        if not self.by_node:
            return [any(accepts(node, pod, self.flavor) for node in nodes) for nodes in self.nodes]
        accepting = [False] * len(self.nodes)
        for leaf in self._selectable(pod.node_selector):
            accepting[leaf] = accepts(self.nodes[leaf][0], pod, self.flavor)
        return accepting

    def _selectable(self, selector: Selector) -> Sequence[int]:
        """Return the leaves that have the first label of a nodeSelector, which rules out most at little cost."""
        if not selector:
            return range(len(self.nodes))
        key = selector[0].key
        value = selector[0].values[0]
        return [leaf for leaf, nodes in enumerate(self.nodes) if nodes[0].labels.get(key) == value]

    @cached_property
    def usable(self) -> LeafAmounts:
        """What the Nodes of each leaf offer together, if they are ready and not cordoned."""
        amounts: LeafAmounts = {}
        for leaf, nodes in enumerate(self.nodes):
            for node in filter(is_usable, nodes):
                for resource, amount in (node.allocatable or {}).items():
                    if resource not in amounts:
                        amounts[resource] = [0] * len(self.leaves)
                    amounts[resource][leaf] += amount
        return amounts

    def children(self, level: int, domain: int) -> range:
        """Return the domains of the next level that lie in this one."""
        first_leaf = self.first_leaves[level][domain]
        last_leaf = self.first_leaves[level][domain + 1] - 1
        child_of = self.domain_of[level + 1]
        return range(child_of[first_leaf], child_of[last_leaf] + 1)

    def leaves_of(self, placement: Placement) -> Iterator[PlacedPods]:
        """Yield the leaves in which a placement has Pods. Another flavor's counts only where both name Nodes."""
        if placement.flavor != self.flavor.name and not self.counts_in_any_flavor(placement):
            return
        for values, pods in placement.domains:
            leaf = self.index.get(self._leaf_key(values))
            if leaf is not None:
                yield PlacedPods(leaf, pods or 0)

    def counts_in_any_flavor(self, placement: Placement) -> bool:
        """Return whether a placement takes room on these Nodes, whichever flavor it is of."""
        return placement.by_node and self.by_node and Rule.FLAVORS_SHARE_NODES in self.rules

    def shares_nodes(self, placement: Placement) -> bool:
        return next(self.leaves_of(placement), None) is not None

    def required_level(self, spec: PodSet) -> int | None:
        """Return the level at which one domain must hold all of the pod set, if it requires one."""
        request = spec.topology
        if request and request.mode == "required" and request.level:
            return self.levels.index(request.level)
        return None
