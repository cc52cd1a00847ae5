"""The Workloads that hold what another one needs."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...model.queues import FlavorResource
from ...scheduler.quota import CohortTree
from ..cache.workload import WorkloadInfo
from .explanation import Explanation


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
        holding = (info for name in (queue, *rivals) for info in cluster.queues[name].with_quota)
        amounts = [QuotaHolder(info, pair, amount) for info in holding if (amount := info.usage.get(pair))]
        for holder in sorted(amounts, key=lambda each: -each.amount):
            found.setdefault(holder.info, holder)
    for holder in _in_the_way(job):
        found.setdefault(holder.info, holder)
    return list(found.values())


def _in_the_way(job: Explanation) -> list[QuotaHolder]:
    """Those with Pods in a domain that could hold it, in any queue; those in the emptiest domain first."""
    fit = job.placement
    if not fit or fit.fits or job.never_starts or not (figures := fit.figures()):
        return []
    topology, level, accepting = fit.room.topology, fit.level, fit.accepting
    domain_of = topology.domain_of[level] if level is not None else [0] * len(accepting)
    free = Counter[int]()
    for leaf, amount in enumerate(fit.room.free.get(figures.resource, ())):
        free[domain_of[leaf]] += amount * accepting[leaf]
    empty = job.placement_when_empty
    most = empty.room.counts(fit.pod_set).pods[level] if empty and level is not None else None
    found = []
    for info, placements in (
        each for queue in job.cluster.queues.values() for each in queue.members.placements.items()
    ):
        held = Counter[int]()
        for placement in placements:
            for leaf, pods in topology.leaves_of(placement):
                if accepting[leaf] and (most is None or most[domain_of[leaf]] >= fit.pod_set.pods):
                    held[domain_of[leaf]] += pods * {**placement.per_pod, "pods": 1}.get(figures.resource, 0)
        if held.total():
            holder = QuotaHolder(info, FlavorResource(fit.flavor, figures.resource), held.total())
            found.append((max((free[each], each) for each in held), holder))
    return [holder for _, holder in sorted(found, key=lambda each: each[0], reverse=True)]


def _rivals(tree: CohortTree, queue: str, pair: FlavorResource) -> Iterator[str]:
    """The other queues of its cohort whose usage takes from what it could have."""
    others = {node: tree.usage.used[node].get(pair, 0) for name, node in tree.nodes.items() if name != queue}
    # Start from a cohort in which only this queue holds anything, and see which others can make a difference.
    alone = tree.usage.copy()
    for node, amount in others.items():
        alone.add(node, {pair: amount}, -1)
    if alone.available(tree.nodes[queue], pair) > tree.usage.available(tree.nodes[queue], pair):
        yield from (node.name for node, amount in others.items() if amount > node.local_quota.get(pair, 0))
