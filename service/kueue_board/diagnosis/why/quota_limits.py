"""The settings that decide how much of a cohort's quota a ClusterQueue gets: borrowing limits and weights."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...model.queues import FlavorResource
from ...scheduler.quota import ResourceNode, TreeUsage
from ...scheduler.snapshot import CohortSnapshot
from ..reasons.fit import FitRow


class BorrowingLimit(NamedTuple):
    """The borrowingLimit of a ClusterQueue, or of a Cohort above it."""

    holder: ResourceNode
    limit: int


class RaisedLimit(NamedTuple):
    """A borrowingLimit for one flavor and resource, and the least value at which it lets a request through."""

    pair: FlavorResource
    present: int
    needed: int


class ComparedShares(NamedTuple):
    """The siblings whose shares fair sharing compares, where a Cohort stands for the ClusterQueue."""

    own: ResourceNode
    others: list[ResourceNode]


def _borrowing_limit(node: ResourceNode, pair: FlavorResource) -> int | None:
    quota = node.quotas.get(pair)
    return quota.borrowing_limit if quota and node.ancestors else None


def limit_on_maximum(snapshot: CohortSnapshot, queue: str, short: FitRow) -> BorrowingLimit | None:
    """Return the borrowing limit that rules a request out, however much quota the cohort tree had."""
    pair = short.pair
    withheld_below = 0
    for node in snapshot.tree.nodes[queue].path:
        limit = _borrowing_limit(node, pair)
        if limit is not None and node.subtree.get(pair, 0) + limit + withheld_below < (short.requested or 0):
            return BorrowingLimit(node, limit)
        withheld_below += node.local_quota.get(pair, 0)
    return None


def limit_on_idle_quota(snapshot: CohortSnapshot, queue: str, short: FitRow) -> BorrowingLimit | None:
    """Return the borrowing limit that keeps a queue from quota which is idle, and which would do for the request."""
    pair = short.pair
    usage = snapshot.usage
    needed = short.requested or 0
    for node in snapshot.tree.nodes[queue].path:
        limit = _borrowing_limit(node, pair)
        if limit is not None and usage.unused(node, pair) + limit < needed:
            is_idle = usage.available(node.root, pair) + usage.unlent(node, pair) >= needed
            return BorrowingLimit(node, limit) if is_idle else None
        needed -= usage.unlent(node, pair)
    return None


def raises_for_maximum(
    snapshot: CohortSnapshot, queue: str, holder: ResourceNode, shortages: Sequence[FitRow]
) -> list[RaisedLimit]:
    """Return the limits of `holder` to raise for a request to fit an idle tree, or none if that is not enough."""
    return _raises(TreeUsage(defaultdict(dict)), snapshot.tree.nodes[queue], holder, shortages)


def raises_for_idle_quota(
    snapshot: CohortSnapshot, queue: str, holder: ResourceNode, shortages: Sequence[FitRow]
) -> list[RaisedLimit]:
    """Return the limits of `holder` to raise for a request to fit now, or none if that is not enough."""
    return _raises(snapshot.usage, snapshot.tree.nodes[queue], holder, shortages)


def _raises(
    usage: TreeUsage, queue: ResourceNode, holder: ResourceNode, shortages: Sequence[FitRow]
) -> list[RaisedLimit]:
    raises = []
    for short in shortages:
        pair = short.pair
        needed = short.requested or 0
        for node in queue.path:
            to_borrow = needed - usage.unused(node, pair)
            limit = _borrowing_limit(node, pair) if node.ancestors else 0  # The root has nothing to borrow from.
            if limit is not None and to_borrow > limit:
                if node is not holder:
                    return []
                raises.append(RaisedLimit(pair, limit, to_borrow))
            needed -= usage.unlent(node, pair)
    return raises


def compared_shares(snapshot: CohortSnapshot, queue: str, short: FitRow) -> ComparedShares | None:
    """Return the lowest Cohort above a queue that would borrow, whose share is set against others that borrow.

    It is None without fair sharing, and where the queue's own share is compared with all of them.
    """
    node = snapshot.tree.nodes[queue]
    usage = snapshot.usage
    if not snapshot.config.fair_sharing or (short.requested or 0) <= usage.unused(node, short.pair):
        return None
    for own, parent in zip(node.ancestors, node.ancestors[1:], strict=False):
        others = [child for child in parent.children if child is not own and usage.borrows(child, [short.pair])]
        if others:
            return ComparedShares(own, sorted(others, key=lambda other: other.name))
    return None
