"""The Workloads that hold what another one needs: quota in its cohort tree, or Nodes in a topology domain."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...model.queues import FlavorResource
from ...scheduler.domains import Placement
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.fit import FitRow
from .explanation import Explanation
from .placement import TopologyFit


class QuotaHolder(NamedTuple):
    """A Workload, and how much it holds of one resource in one flavor."""

    info: WorkloadInfo
    pair: FlavorResource
    amount: int


def holders(job: Explanation) -> list[QuotaHolder]:
    """Return each Workload in the Job's way once, for the most needed resource that it holds; the largest first."""
    by_workload: dict[WorkloadInfo, QuotaHolder] = {}
    for pair in _short_pairs(job.fit):
        for holder in _quota_holders(job.cluster, job.info.cluster_queue or "", pair):
            by_workload.setdefault(holder.info, holder)
    for holder in _node_holders(job):
        by_workload.setdefault(holder.info, holder)
    return list(by_workload.values())


def _short_pairs(fit: Sequence[FitRow]) -> list[FlavorResource]:
    """Return what it is short of in the flavors that could ever hold it, the most needed first."""
    too_small = {row.flavor for row in fit if row.exceeds}
    short = [row for row in fit if row.shortfall and row.flavor and not row.rejection and row.flavor not in too_small]
    short.sort(key=lambda row: (row.chosen, row.severity), reverse=True)
    return list(dict.fromkeys(row.pair for row in short))


def _quota_holders(cluster: ClusterState, queue: str, pair: FlavorResource) -> list[QuotaHolder]:
    """Return the Workloads whose usage takes from what the queue could have, the largest first."""
    holding = []
    for name in (queue, *_rival_queues(cluster, queue, pair)):
        for info in cluster.queues[name].with_quota:
            amount = info.usage.get(pair)
            if amount:
                holding.append(QuotaHolder(info, pair, amount))
    return sorted(holding, key=lambda holder: -holder.amount)


def _rival_queues(cluster: ClusterState, queue: str, pair: FlavorResource) -> list[str]:
    """Return the other queues of its cohort tree whose usage takes from what it could have."""
    if queue not in cluster.tree_of:
        return []
    tree = cluster.tree_of[queue].tree
    others_usage = {node: tree.usage.used[node].get(pair, 0) for name, node in tree.nodes.items() if name != queue}
    # The others matter only if the queue could have more in a tree where it alone holds anything.
    alone = tree.usage.copy()
    for node, amount in others_usage.items():
        alone.add(node, {pair: amount}, -1)
    if alone.available(tree.nodes[queue], pair) <= tree.usage.available(tree.nodes[queue], pair):
        return []
    return [node.name for node, amount in others_usage.items() if amount > node.local_quota.get(pair, 0)]


def _node_holders(job: Explanation) -> list[QuotaHolder]:
    """Return those of any queue with Pods in a domain that could hold the Job, those in the emptiest domain first."""
    fit = job.placement
    if not fit or fit.fits or job.never_starts:
        return []
    figures = fit.figures()
    if not figures:
        return []
    pair = FlavorResource(fit.flavor, figures.resource)
    domain_of = _useful_leaves(fit, job.placement_when_empty)
    free: Counter[int] = Counter()
    for leaf, amount in enumerate(fit.room.free.get(pair.resource, ())):
        if leaf in domain_of:
            free[domain_of[leaf]] += amount

    emptiest_domain: dict[QuotaHolder, tuple[int, int]] = {}
    for queue in job.cluster.queues.values():
        for info, placements in queue.members.placements.items():
            held = _held_by_domain(fit, placements, pair.resource, domain_of)
            if held.total():
                holder = QuotaHolder(info, pair, held.total())
                emptiest_domain[holder] = max((free[domain], domain) for domain in held)
    return sorted(emptiest_domain, key=lambda holder: emptiest_domain[holder], reverse=True)


def _useful_leaves(fit: TopologyFit, when_empty: TopologyFit | None) -> dict[int, int]:
    """Return the domain of each leaf that accepts the Pods, in the domains that could hold them all when empty."""
    domains = fit.leaves_by_domain()
    if when_empty and fit.level is not None:
        most_pods = when_empty.room.counts(fit.pod_set).pods[fit.level]
        domains = {domain: leaves for domain, leaves in domains.items() if most_pods[domain] >= fit.pod_set.pods}
    return {leaf: domain for domain, leaves in domains.items() for leaf in leaves}


def _held_by_domain(
    fit: TopologyFit, placements: Iterable[Placement], resource: str, domain_of: dict[int, int]
) -> Counter[int]:
    """Return how much of the resource these placements take in each domain, on the given leaves only."""
    held: Counter[int] = Counter()
    for placement in placements:
        per_pod = 1 if resource == "pods" else placement.per_pod.get(resource, 0)
        for leaf, pods in fit.room.topology.leaves_of(placement):
            if leaf in domain_of:
                held[domain_of[leaf]] += pods * per_pod
    return held
