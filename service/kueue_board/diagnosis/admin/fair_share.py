"""Each Cohort's, ClusterQueue's and usage-ordered LocalQueue's share, and its rank among its siblings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...model.config import KueueConfig
from ...model.queues import LocalQueue
from ...model.steps import Steps
from ...scheduler.fair_sharing import borrowed_parts, share_of
from ...scheduler.quota import CohortTree, ResourceNode, descendants
from ..cache.cluster import TreeState
from ..cache.ordering import UsageOrder, weighted_usage
from ..cache.totals import is_gpu


class FairShare(NamedTuple):
    """The amounts are of `resource`, over all flavors."""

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


def tree_shares(state: TreeState, gpu_resources: tuple[str, ...]) -> Steps[list[FairShare]]:
    """From the root down. Without fair sharing the shares decide nothing, so they have no rank."""
    tree = state.tree
    roots = [node for node in tree.cohort_nodes.values() if not node.ancestors]
    known = tree.complete and not tree.unknown
    nodes = [node for root in roots for node in descendants(root)]
    nominal, held = yield from _totals(tree, nodes)
    entitled = yield from _entitlements(nodes, nominal)
    shares = {node: share_of(tree.usage, node) for node in nodes}
    ranks = {}
    for parent in nodes if known and state.snapshot.config.fair_sharing else ():
        in_order = {share: rank for rank, share in enumerate(sorted({shares[each] for each in parent.children}), 1)}
        ranks.update({each: in_order[shares[each]] for each in parent.children})
    rows = []
    for node in nodes:
        parts = borrowed_parts(tree.usage, node) if known else {}
        dominant = max(sorted(parts), key=parts.__getitem__, default=None)
        fullest = {
            name: (is_gpu(name, gpu_resources), held[node].get(name, 0) / (n or 1))
            for name, n in entitled[node].items()
        }
        resource = dominant or max(fullest, key=fullest.__getitem__, default=None)
        amounts = [each[node].get(resource, 0) if known and resource else None for each in (nominal, entitled, held)]
        row = FairShare(
            "ClusterQueue" if tree.nodes.get(node.name) is node else "Cohort",
            None,
            node.name,
            node.ancestors[0].name if node.ancestors else None,
            node.weight,
            shares[node].weighted if known else None,
            dominant,
            ranks.get(node),
            resource,
            amounts[0],
            amounts[1],
            amounts[2],
        )
        rows.append(row)
        yield
    return rows


_ByResource = dict[ResourceNode, dict[str, int]]


def _totals(tree: CohortTree, nodes: Sequence[ResourceNode]) -> Steps[tuple[_ByResource, _ByResource]]:
    """The nominal quota and the reservations of each node, with all that is below it."""
    nominal: _ByResource = {node: {} for node in nodes}
    held: _ByResource = {node: {} for node in nodes}
    for node in nodes:
        quotas = {pair: quota.nominal or 0 for pair, quota in node.quotas.items()}
        for totals, own in ((nominal, quotas), (held, {} if node.children else tree.usage.used[node])):
            for each in node.path:
                for pair, amount in own.items():
                    totals[each][pair.resource] = totals[each].get(pair.resource, 0) + amount
        yield
    return nominal, held


def _entitlements(nodes: Sequence[ResourceNode], nominal: _ByResource) -> Steps[_ByResource]:
    """What each would hold if all wanted more: its own quota, and by weight a part of what its parent has besides."""
    entitled = {node: dict(nominal[node]) for node in nodes}
    ceilings = {node: Counter[str]() for node in nodes}
    for node in nodes:
        for pair in node.subtree:
            ceilings[node][pair.resource] += node.potential_available(pair)
        yield
    for parent in nodes:
        for resource, amount in entitled[parent].items():
            yield
            room = {
                each: ceilings[each][resource] - own
                for each in parent.children
                if (own := nominal[each].get(resource)) is not None and each.weight
            }
            spare = amount - sum(nominal[each].get(resource, 0) for each in parent.children)
            weights = sum(each.weight for each in room)
            # What a borrowing limit keeps from one goes to the others.
            for each in sorted(room, key=lambda each: room[each] / each.weight):
                part = max(0, min(room[each], round(spare * each.weight / weights)))
                entitled[each][resource] += part
                spare, weights = spare - part, weights - each.weight
    return entitled


def local_share(queue: LocalQueue, order: UsageOrder, config: KueueConfig | None) -> FairShare:
    weights, consumed = dict(config.usage_weights) if config else {}, queue.consumed or {}
    weighted = {name: amount * weights.get(name, 1) for name, amount in sorted(consumed.items()) if amount}
    return FairShare(
        "LocalQueue",
        queue.namespace,
        queue.name,
        queue.cluster_queue,
        queue.weight,
        weighted_usage(queue, config) if config else None,
        max(weighted, key=weighted.__getitem__, default=None) if config or len(weighted) == 1 else None,
        order.ranks[queue.namespace, queue.name] + 1 if order.certain else None,
        consumed=queue.consumed,
    )
