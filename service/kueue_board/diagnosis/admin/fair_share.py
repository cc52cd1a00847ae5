"""Each Cohort's, ClusterQueue's and usage-ordered LocalQueue's share, and its rank among its siblings."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...model.config import KueueConfig
from ...model.queues import LocalQueue
from ...model.steps import Steps
from ...scheduler.fair_sharing import borrowed_shares, share_of
from ...scheduler.quota import CohortTree, ResourceNode, descendants
from ..cache.cluster import TreeState
from ..cache.ordering import UsageOrder, weighted_usage
from ..cache.totals import is_gpu
from .entitlement import parts_of_cohorts_quota

_AmountsByNode = dict[ResourceNode, Counter[str]]


class FairShare(NamedTuple):
    """One row of `fair-share`. The amounts are of `resource`, over all flavors."""

    kind: str
    namespace: str | None
    name: str
    parent: str | None
    weight: float | None
    share: float | None
    dominant_resource: str | None
    rank: int | None
    resource: str | None = None
    nominal: int | None = None
    entitled: int | None = None
    held: int | None = None
    consumed: Mapping[str, float] | None = None
    depth: int | None = None

    @property
    def over_by(self) -> int | None:
        if self.held is None or self.entitled is None:
            return None
        return max(0, self.held - self.entitled)


def tree_shares(state: TreeState, gpu_resources: tuple[str, ...]) -> Steps[list[FairShare]]:
    """Return a row for each Cohort and ClusterQueue of a tree, each followed by those below it."""
    tree = state.tree
    roots = [node for node in tree.cohort_nodes.values() if not node.ancestors]
    nodes = [node for root in roots for node in descendants(root)]
    known = tree.complete and not tree.unknown
    nominal, held = yield from _nominal_and_held(tree, nodes)
    parts = yield from parts_of_cohorts_quota(tree, nodes)
    # Without fair sharing the shares decide nothing, so they have no rank.
    ranks = _ranks(tree, nodes) if known and state.snapshot.config.fair_sharing else {}

    rows = []
    for node in _depth_first(roots, ranks):
        borrowed = borrowed_shares(tree.usage, node) if known else {}
        dominant = max(sorted(borrowed), key=borrowed.__getitem__, default=None)
        entitled = nominal[node].copy()
        entitled.update(parts[node])
        resource = dominant or _most_telling_resource(held[node], entitled, gpu_resources)
        row = FairShare(
            kind="ClusterQueue" if tree.nodes.get(node.name) is node else "Cohort",
            namespace=None,
            name=node.name,
            parent=node.ancestors[0].name if node.ancestors else None,
            weight=node.weight,
            share=share_of(tree.usage, node).weighted if known else None,
            dominant_resource=dominant,
            rank=ranks.get(node),
            resource=resource,
            depth=len(node.ancestors),
        )
        if known and resource:
            row = row._replace(nominal=nominal[node][resource], entitled=entitled[resource], held=held[node][resource])
        rows.append(row)
        yield
    return rows


def _depth_first(roots: Sequence[ResourceNode], ranks: Mapping[ResourceNode, int]) -> Iterator[ResourceNode]:
    """Yield each node before its children, and siblings by rank."""
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        yield node
        children = sorted(node.children, key=lambda child: ranks.get(child, 0))
        stack += reversed(children)


def _ranks(tree: CohortTree, nodes: Sequence[ResourceNode]) -> dict[ResourceNode, int]:
    """Return each node's place among its siblings, from 1 for the lowest share. Equal shares have one place."""
    ranks = {}
    for parent in nodes:
        shares = {child: share_of(tree.usage, child) for child in parent.children}
        rank_of = {share: rank for rank, share in enumerate(sorted(set(shares.values())), 1)}
        for child, share in shares.items():
            ranks[child] = rank_of[share]
    return ranks


def _most_telling_resource(held: Counter[str], entitled: Counter[str], gpu_resources: tuple[str, ...]) -> str | None:
    """Return the resource to show for a node that borrows nothing: GPUs before all else, and then the fullest."""

    def weight(resource: str) -> tuple[bool, float]:
        return is_gpu(resource, gpu_resources), held[resource] / (entitled[resource] or 1)

    return max(entitled, key=weight, default=None)


def _nominal_and_held(tree: CohortTree, nodes: Sequence[ResourceNode]) -> Steps[tuple[_AmountsByNode, _AmountsByNode]]:
    """Return the nominal quota and the reservations of each node, with all that is below it."""
    nominal: _AmountsByNode = {node: Counter() for node in nodes}
    held: _AmountsByNode = {node: Counter() for node in nodes}
    for node in nodes:
        own_usage = {} if node.children else tree.usage.used[node]
        for ancestor in node.path:
            for pair, quota in node.quotas.items():
                nominal[ancestor][pair.resource] += quota.nominal or 0
            for pair, amount in own_usage.items():
                held[ancestor][pair.resource] += amount
        yield
    return nominal, held


def local_share(queue: LocalQueue, order: UsageOrder, config: KueueConfig | None) -> FairShare:
    """Return the row of a LocalQueue under admission fair sharing."""
    weights = dict(config.usage_weights) if config else {}
    consumed = sorted((queue.consumed or {}).items())
    weighted = {resource: amount * weights.get(resource, 1) for resource, amount in consumed if amount}
    dominant = None
    if config or len(weighted) == 1:  # Among several, it depends on the weights in Kueue's configuration.
        dominant = max(weighted, key=weighted.__getitem__, default=None)
    return FairShare(
        kind="LocalQueue",
        namespace=queue.namespace,
        name=queue.name,
        parent=queue.cluster_queue,
        weight=queue.weight,
        share=weighted_usage(queue, config) if config else None,
        dominant_resource=dominant,
        rank=order.ranks[queue.namespace, queue.name] + 1 if order.certain else None,
        consumed=queue.consumed,
    )
