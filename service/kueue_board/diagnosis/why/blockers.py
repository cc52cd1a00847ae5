"""The Workloads that hold what another one needs: quota in its cohort tree, or Nodes in a topology domain."""

from collections.abc import Collection, Iterable, Sequence, Set
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ...model import kinds
from ...model.nodes import Node
from ...model.queues import FlavorResource
from ...scheduler.quota import CohortTree, ResourceNode
from ..cache.cluster import ClusterState
from ..cache.locations import node_names, placed_domains
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason
from ..reasons.fit import FitRow
from .explanation import Explanation
from .node_holders import Holder, useful_leaves


def holders(job: Explanation, among: Collection[WorkloadInfo] | None = None) -> list[Holder]:
    """Return each Workload in the Job's way, once for each resource that it holds and the Job is short of.

    The most needed resource comes first, and for each the largest holder. Where the Nodes decide, their holders
    come before all those. With `among`, only those are looked at.
    """
    found: dict[tuple[WorkloadInfo, FlavorResource], Holder] = {}
    for pair in _short_pairs(job.fit):
        for holder in _quota_holders(job.cluster, job.info.cluster_queue or "", pair, among):
            found[holder.info, pair] = holder
    for holder in job.node_holders:
        if among is None or holder.info in among:
            found.setdefault((holder.info, holder.pair), holder)
    if job.reason is not Reason.TOPOLOGY_PLACEMENT_FAILED:
        return list(found.values())
    on_its_nodes = {(holder.info, holder.pair) for holder in job.node_holders}
    return sorted(found.values(), key=lambda holder: (holder.info, holder.pair) not in on_its_nodes)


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
            leaves = useful_leaves(self._fit, job.placement_when_empty)
            self._useful = {node.name for leaf in leaves for node in self._fit.room.topology.nodes[leaf]}

    def locate(self, holder: Holder) -> Location:
        known = self._cluster.view.of(kinds.NODES)
        names = sorted(name for name in node_names(self._cluster, holder.info) if self._is_useful(holder, name))
        nodes = [known[name] for name in names if name in known]
        for _, _, in_domain in placed_domains(self._cluster, holder.info):
            nodes += [node for node in in_domain[:1] if self._is_useful(holder, node.name)]
        levels = self._levels(holder.pair.flavor)
        domains = {_path(node, levels) for node in nodes}
        return Location(sorted(domains - {""}), names)

    def _is_useful(self, holder: Holder, node: str) -> bool:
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
    """Return what it is short of in the flavors that could ever hold a pod set, the most needed first."""
    too_small = {(row.pod_set, row.flavor) for row in fit if row.exceeds}
    usable = [row for row in fit if row.flavor and not row.rejection and (row.pod_set, row.flavor) not in too_small]
    short = [row for row in usable if row.shortfall]
    short.sort(key=lambda row: (row.chosen, row.severity), reverse=True)
    return list(dict.fromkeys(row.pair for row in short))


def _quota_holders(
    cluster: ClusterState, queue: str, pair: FlavorResource, among: Iterable[WorkloadInfo] | None
) -> list[Holder]:
    """Return the Workloads whose usage takes from what the queue could have, the largest first."""
    tree = cluster.tree_of[queue].tree if queue in cluster.tree_of else None
    if among is None and tree:
        # The scheduler's records have each Workload's usage worked out already.
        queues = (cluster.queues[name].members for name in dict.fromkeys((queue, *tree.nodes)))
        usages = ((admitted.request.subject, admitted.usage) for members in queues for admitted in members.admitted)
    else:
        usages = ((info, info.usage) for info in (cluster.queues[queue].with_quota if among is None else among))
    cohorts = _cohorts_with_rivals(tree, queue, pair) if tree else set()

    @cache
    def competes(other: str | None) -> bool:
        return other == queue or (tree is not None and _takes_quota_from(tree, cohorts, other, pair))

    holding = []
    for info, usage in usages:
        amount = usage.get(pair)
        if amount and competes(info.cluster_queue):
            holding.append(Holder(info, pair, amount))
    return sorted(holding, key=lambda holder: (-holder.amount, holder.info.cluster_queue != queue))


def _cohorts_with_rivals(tree: CohortTree, queue: str, pair: FlavorResource) -> set[ResourceNode]:
    """Return the Cohorts above a queue whose other children hold quota that it could have, given the limits between."""
    cohorts = set()
    node = tree.nodes[queue]
    for child, cohort in pairwise(node.path):
        available_alone = child.potential_available(pair) - tree.usage.used[child].get(pair, 0)
        if available_alone <= tree.usage.available(child, pair):
            break
        cohorts.add(cohort)
    return cohorts


def _takes_quota_from(tree: CohortTree, cohorts: Set[ResourceNode], queue: str | None, pair: FlavorResource) -> bool:
    """Return whether a queue's usage counts at one of the Cohorts. What a lendingLimit withholds counts no higher."""
    if queue not in tree.nodes:
        return False
    for child, cohort in pairwise(tree.nodes[queue].path):
        if tree.usage.used[child].get(pair, 0) <= child.local_quota.get(pair, 0):
            return False
        if cohort in cohorts:
            return True
    return False
