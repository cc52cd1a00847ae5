"""The Workloads that hold what another one needs: quota in its cohort tree, or Nodes in a topology domain."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ...model import kinds
from ...model.nodes import Node
from ...model.queues import FlavorResource
from ...scheduler.domains import Placement
from ...scheduler.quota import CohortTree
from ..cache.cluster import ClusterState
from ..cache.locations import node_names, placed_domains
from ..cache.workload import WorkloadInfo
from ..reasons.fit import FitRow
from .explanation import Explanation
from .placement import TopologyFit


class QuotaHolder(NamedTuple):
    """A Workload, and how much it holds of one resource in one flavor."""

    info: WorkloadInfo
    pair: FlavorResource
    amount: int


def holders(job: Explanation, among: Collection[WorkloadInfo] | None = None) -> list[QuotaHolder]:
    """Return each Workload in the Job's way once, for the most needed resource that it holds; the largest first.

    With `among`, only those Workloads are looked at.
    """
    by_workload: dict[WorkloadInfo, QuotaHolder] = {}
    for pair in _short_pairs(job.fit):
        for holder in _quota_holders(job.cluster, job.info.cluster_queue or "", pair, among):
            by_workload.setdefault(holder.info, holder)
    for holder in _node_holders(job):
        if among is None or holder.info in among:
            by_workload.setdefault(holder.info, holder)
    return list(by_workload.values())


class Location(NamedTuple):
    """Where a Workload is in a Job's way."""

    domains: Sequence[str] = ()
    """Each is its label values from the top level down, joined with slashes."""
    nodes: Sequence[str] = ()


class Locator:
    """Finds where the holders are in one Job's way. If it lacks room in a topology, that is only where it could go."""

    def __init__(self, job: Explanation) -> None:
        self._cluster = job.cluster
        self._fit = job.placement
        self._useful: set[str] | None = None
        if self._fit and not self._fit.fits:
            leaves = _useful_leaves(self._fit, job.placement_when_empty)
            self._useful = {node.name for leaf in leaves for node in self._fit.room.topology.nodes[leaf]}

    def locate(self, holder: QuotaHolder) -> Location:
        known = self._cluster.view.of(kinds.NODES)
        names = sorted(name for name in node_names(self._cluster, holder.info) if self._is_useful(holder, name))
        nodes = [known[name] for name in names if name in known]
        for _, _, in_domain in placed_domains(self._cluster, holder.info):
            nodes += [node for node in in_domain[:1] if self._is_useful(holder, node.name)]
        levels = self._levels(holder.pair.flavor)
        domains = {_path(node, levels) for node in nodes}
        return Location(sorted(domains - {""}), names)

    def _is_useful(self, holder: QuotaHolder, node: str) -> bool:
        if self._fit is None or self._useful is None or holder.pair.flavor != self._fit.flavor:
            return True
        return node in self._useful

    def _levels(self, flavor: str) -> Sequence[str]:
        """Return the levels down to the one that the Job requires, or else all those above the Node."""
        nodes = self._cluster.nodes.get(flavor)
        if nodes is None or nodes.topology is None:
            return ()
        levels = nodes.topology.levels
        if self._fit and self._fit.flavor == flavor and self._fit.level is not None:
            return levels[: self._fit.level + 1]
        return levels[:-1] if nodes.topology.by_node else levels


def _path(node: Node, levels: Sequence[str]) -> str:
    """Return a Node's label values joined with slashes, or nothing if it lacks one."""
    if not all(level in node.labels for level in levels):
        return ""
    return "/".join(node.labels[level] for level in levels)


def _short_pairs(fit: Sequence[FitRow]) -> list[FlavorResource]:
    """Return what it is short of in the flavors that could ever hold it, the most needed first."""
    too_small = {row.flavor for row in fit if row.exceeds}
    short = [row for row in fit if row.shortfall and row.flavor and not row.rejection and row.flavor not in too_small]
    short.sort(key=lambda row: (row.chosen, row.severity), reverse=True)
    return list(dict.fromkeys(row.pair for row in short))


def _quota_holders(
    cluster: ClusterState, queue: str, pair: FlavorResource, among: Iterable[WorkloadInfo] | None
) -> list[QuotaHolder]:
    """Return the Workloads whose usage takes from what the queue could have, the largest first."""
    tree = cluster.tree_of[queue].tree if queue in cluster.tree_of else None
    if among is None:
        names = dict.fromkeys((queue, *(tree.nodes if tree else ())))
        among = (info for name in names for info in cluster.queues[name].with_quota)
    has_rivals = tree is not None and _could_have_more_alone(tree, queue, pair)
    holding = []
    for info in among:
        amount = info.usage.get(pair)
        if amount and (info.cluster_queue == queue or (tree and has_rivals and _takes_shared_quota(tree, info, pair))):
            holding.append(QuotaHolder(info, pair, amount))
    return sorted(holding, key=lambda holder: (-holder.amount, holder.info.cluster_queue != queue))


def _could_have_more_alone(tree: CohortTree, queue: str, pair: FlavorResource) -> bool:
    """Return whether the queue could have more in a tree where it alone holds anything."""
    node = tree.nodes[queue]
    return node.potential_available(pair) - tree.usage.used[node].get(pair, 0) > tree.usage.available(node, pair)


def _takes_shared_quota(tree: CohortTree, info: WorkloadInfo, pair: FlavorResource) -> bool:
    """Return whether a Workload's queue is in the tree, and uses more than its lendingLimit withholds."""
    node = tree.nodes.get(info.cluster_queue or "")
    return node is not None and tree.usage.used[node].get(pair, 0) > node.local_quota.get(pair, 0)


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
