"""The settings that decide how much of a cohort's quota a ClusterQueue gets: borrowing limits and weights."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...model.queues import FlavorResource
from ...scheduler.quota import ResourceNode, TreeUsage
from ..reasons.fit import FitRow
from .explanation import Explanation
from .options import smaller_counts
from .preemption_limits import preemption_limits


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


def _node_of(job: Explanation) -> ResourceNode:
    assert job.snapshot
    return job.snapshot.tree.nodes[job.queue.name or ""]


def limit_on_maximum(job: Explanation) -> BorrowingLimit | None:
    """Return the borrowing limit that rules its request out, however much quota the cohort tree had."""
    short = job.short
    if not (job.snapshot and short):
        return None
    pair = short.pair
    withheld_below = 0
    for node in _node_of(job).path:
        limit = _borrowing_limit(node, pair)
        if limit is not None and node.subtree.get(pair, 0) + limit + withheld_below < (short.requested or 0):
            return BorrowingLimit(node, limit)
        withheld_below += node.local_quota.get(pair, 0)
    return None


def limit_on_idle_quota(job: Explanation) -> BorrowingLimit | None:
    """Return the borrowing limit that keeps its queue from quota which is idle, and which would do for its request."""
    short = job.short
    if not (job.snapshot and short and short.available is not None):
        return None
    pair = short.pair
    usage = job.snapshot.usage
    needed = short.requested or 0
    for node in _node_of(job).path:
        limit = _borrowing_limit(node, pair)
        if limit is not None and usage.unused(node, pair) + limit < needed:
            is_idle = usage.available(node.root, pair) + usage.unlent(node, pair) >= needed
            return BorrowingLimit(node, limit) if is_idle else None
        needed -= usage.unlent(node, pair)
    return None


def raises_for_maximum(job: Explanation, limit: BorrowingLimit) -> list[RaisedLimit]:
    """Return how far to raise a limit for its request to fit an idle tree, or nothing if that is not enough."""
    return _raises(TreeUsage(defaultdict(dict)), _node_of(job), limit.holder, job.shortages)


def raises_for_idle_quota(job: Explanation, limit: BorrowingLimit) -> list[RaisedLimit]:
    """Return how far to raise a limit for its request to fit now, or nothing if that is not enough."""
    assert job.snapshot
    return _raises(job.snapshot.usage, _node_of(job), limit.holder, job.shortages)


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


def pods_within_maximum(job: Explanation) -> int | None:
    """Return the most Pods of its only pod set that its queue could ever hold, if that many are worth advising."""
    if job.demand is None or len(job.demand.pod_sets) != 1 or job.info.workload.replaces:
        return None
    pod_set = job.demand.pod_sets[0]
    too_large = [row for row in job.shortages if row.exceeds]
    if not too_large or pod_set.spec.min_pods is not None:
        return None
    most = min(pod_set.pods * (row.potential_available or 0) // (row.requested or 1) for row in too_large)
    pods = next((count for count in smaller_counts(pod_set.spec) if count <= most), None)
    shortage = job.lasting_shortage
    return None if pods and shortage and shortage.fitting < pods else pods


def compared_shares(job: Explanation) -> ComparedShares | None:
    """Return the lowest Cohort above its queue that would borrow, whose share is set against others that borrow.

    It is None without fair sharing, where the queue's own share is compared with all of them, and where the shares
    have no bearing on its wait.
    """
    snapshot = job.snapshot
    short = job.short
    if not (snapshot and short and job.queue.queue):
        return None
    if job.queue.queue.weight in (None, 1) and "share" not in preemption_limits(job):
        return None
    node = _node_of(job)
    usage = snapshot.usage
    if not snapshot.config.fair_sharing or (short.requested or 0) <= usage.unused(node, short.pair):
        return None
    for own, parent in zip(node.ancestors, node.ancestors[1:], strict=False):
        others = [child for child in parent.children if child is not own and usage.borrows(child, [short.pair])]
        if others:
            return ComparedShares(own, sorted(others, key=lambda other: other.name))
    return None
