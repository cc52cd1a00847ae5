"""The Workloads that hold what another one needs."""

from collections.abc import Iterator
from typing import NamedTuple

from ..model.queues import FlavorResource
from ..scheduler.quota import CohortTree
from .explanation import Explanation
from .workload_info import WorkloadInfo


class QuotaHolder(NamedTuple):
    info: WorkloadInfo
    pair: FlavorResource
    amount: int


def holders(job: Explanation) -> list[QuotaHolder]:
    """Each once, for the resource that is most needed among those it holds; the largest holdings first."""
    cluster, queue = job.cluster, job.info.cluster_queue or ""
    usable = [row for row in job.fit if row.shortfall and row.flavor and not row.rejection]
    too_small = {row.flavor for row in job.fit if row.exceeds}
    usable.sort(key=lambda row: (row.chosen, row.severity), reverse=True)
    found: dict[WorkloadInfo, QuotaHolder] = {}
    for pair in dict.fromkeys(row.pair for row in usable if row.flavor not in too_small):
        rivals = _rivals(cluster.tree_of[queue].tree, queue, pair) if queue in cluster.tree_of else ()
        holding = (info for name in (queue, *rivals) for info in cluster.queues[name].holding)
        amounts = [QuotaHolder(info, pair, amount) for info in holding if (amount := info.usage.get(pair))]
        for holder in sorted(amounts, key=lambda each: -each.amount):
            found.setdefault(holder.info, holder)
    return list(found.values())


def _rivals(tree: CohortTree, queue: str, pair: FlavorResource) -> Iterator[str]:
    """The other queues of its cohort whose usage takes from what it could have."""
    others = {node: tree.usage.used[node].get(pair, 0) for name, node in tree.nodes.items() if name != queue}
    # Start from a cohort in which only this queue holds anything, and see which others can make a difference.
    alone = tree.usage.copy()
    for node, amount in others.items():
        alone.add(node, {pair: amount}, -1)
    if alone.available(tree.nodes[queue], pair) > tree.usage.available(tree.nodes[queue], pair):
        yield from (node.name for node, amount in others.items() if amount > node.kept.get(pair, 0))
