"""Cohorts, quotas and limits that do not do what they seem to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ....model import kinds
from ....model.queues import ClusterQueue, FlavorResource, ancestry
from ....model.view import View
from ....scheduler.quota import CohortTree, ResourceNode, descendants
from ...cache.cluster import ClusterState, TreeState
from .codes import Problem, ProblemBatches, ProblemCode, QuotaFact
from .spelling import SimilarNames

_MOST_LENDERS = 5
"""Where more cannot reclaim, it is the cohort's way, and is said once."""


def quota_problems(cluster: ClusterState) -> ProblemBatches:
    view = cluster.view
    lone_cohorts = list(_lone_cohorts(cluster))
    yield lone_cohorts
    # What else is wrong in such a cohort follows from its name.
    misspelt = {problem.names[0] for problem in lone_cohorts}
    with_local_queues = None
    if view.knows(kinds.LOCAL_QUEUES):
        with_local_queues = {local_queue.cluster_queue for local_queue in view.all(kinds.LOCAL_QUEUES)}

    for state in cluster.trees.values():
        tree = state.tree
        yield _disabled_settings(state, view)
        if tree.cyclic:
            yield [_cycle(tree)]
        elif tree.complete and cluster.setup.queues_known and misspelt.isdisjoint(tree.cohorts):
            yield from _of_tree(state, view, with_local_queues)


def _of_tree(state: TreeState, view: View, with_local_queues: set[str | None] | None) -> ProblemBatches:
    tree = state.tree
    borrowers = _borrowers(tree.nodes.values())
    for name, node in tree.nodes.items():
        yield _no_quota(name, state, view)
        # A limit without a cohort is refused before it comes to have no effect.
        if node.ancestors or tree.members[name].active:
            yield _idle_limits("ClusterQueue", node, tree, borrowers, [node])
    for cohort in tree.cohort_nodes.values():
        queues_below = [node for node in descendants(cohort) if tree.nodes.get(node.name) is node]
        if cohort.ancestors:
            yield _idle_limits("Cohort", cohort, tree, borrowers, queues_below)
        yield _unusable(cohort, tree, queues_below, view)
    yield _not_reclaimable(tree, with_local_queues)


def _lone_cohorts(cluster: ClusterState) -> Iterator[Problem]:
    """Yield the only members of cohorts that have no object, and a name much like another cohort's."""
    view = cluster.view
    if not cluster.setup.queues_known or not view.knows_optional(kinds.COHORTS) or view.skipped_any(kinds.COHORTS):
        return
    cohorts = view.of(kinds.COHORTS)
    members = [("ClusterQueue", queue.name, queue.cohort) for queue in view.all(kinds.CLUSTER_QUEUES) if queue.cohort]
    members += [("Cohort", cohort.name, cohort.parent) for cohort in cohorts.values() if cohort.parent]
    sizes = Counter(parent for _, _, parent in members)
    names = SimilarNames({*sizes, *cohorts})
    for kind, name, parent in members:
        if sizes[parent] == 1 and parent not in cohorts:
            similar = tuple(other for other in names.to(parent) if kind != "Cohort" or other != name)
            if similar:
                yield Problem("warning", ProblemCode.LONE_COHORT, kind, name, names=(parent,), similar=similar)


def _cycle(tree: CohortTree) -> Problem:
    """Return the problem of a tree whose parents form a cycle, which it lists from the first name on."""
    towards_the_cycle, _ = ancestry(min(tree.cohorts), tree.cohorts)
    in_the_cycle, _ = ancestry(towards_the_cycle[-1], tree.cohorts)
    from_the_first, _ = ancestry(min(in_the_cycle), tree.cohorts)
    return Problem("error", ProblemCode.COHORT_CYCLE, "Cohort", from_the_first[0], names=tuple(from_the_first))


def _disabled_settings(state: TreeState, view: View) -> Iterator[Problem]:
    """Yield the objects that set something which Kueue's configuration does not turn on."""
    if view.config is None:
        return
    tree = state.tree
    config = state.snapshot.config
    for kind, nodes in (("ClusterQueue", tree.nodes), ("Cohort", tree.cohort_nodes)):
        for name, node in nodes.items():
            if node.weight != 1 and node.ancestors and not config.fair_sharing:
                yield Problem("warning", ProblemCode.SETTING_NOT_ENABLED, kind, name, cause="fair_sharing")
    for name, queue in tree.members.items():
        if queue.orders_by_usage and not config.admission_fair_sharing:
            code = ProblemCode.SETTING_NOT_ENABLED
            yield Problem("warning", code, "ClusterQueue", name, cause="admission_fair_sharing")


def _no_quota(name: str, state: TreeState, view: View) -> Iterator[Problem]:
    quota = state.quota[name]
    admits_without_quota = not quota and view.config is not None and view.config.ignores_undeclared
    if not admits_without_quota and all(status.potential_available == 0 for status in quota.values()):
        yield Problem("warning", ProblemCode.NO_QUOTA, "ClusterQueue", name)


def _borrowers(queues: Iterable[ResourceNode]) -> Counter[FlavorResource]:
    """Return how many of the queues may borrow each flavor and resource."""
    return Counter(pair for queue in queues for pair, quota in queue.quotas.items() if quota.borrowing_limit != 0)


def _idle_limits(
    kind: str, node: ResourceNode, tree: CohortTree, borrowers: Counter[FlavorResource], inside: list[ResourceNode]
) -> Iterator[Problem]:
    """Yield borrowing limits above all that could be lent, and lending limits where nobody outside may borrow."""
    borrowers_inside = _borrowers(inside)
    borrowing = []
    lending = []
    for pair, quota in node.quotas.items():
        if pair in tree.unreadable:
            continue
        lendable = 0
        if node.ancestors:
            lendable = node.ancestors[0].potential_available(pair) - _shared_quota(node, pair)
        if quota.borrowing_limit and quota.borrowing_limit > lendable >= 0:
            borrowing.append(QuotaFact(pair, quota.borrowing_limit, lendable))
        if quota.lending_limit and borrowers[pair] == borrowers_inside[pair]:
            lending.append(QuotaFact(pair, quota.lending_limit))
    if borrowing:
        yield Problem("warning", ProblemCode.BORROWING_LIMIT_HAS_NO_EFFECT, kind, node.name, quotas=tuple(borrowing))
    if lending:
        yield Problem("warning", ProblemCode.LENDING_LIMIT_HAS_NO_EFFECT, kind, node.name, quotas=tuple(lending))


def _shared_quota(node: ResourceNode, pair: FlavorResource) -> int:
    """Return how much of its quota a node lets the rest of the tree borrow."""
    return node.subtree[pair] - node.local_quota[pair]


def _unusable(cohort: ResourceNode, tree: CohortTree, below: list[ResourceNode], view: View) -> Iterator[Problem]:
    """Yield a Cohort's quotas that no ClusterQueue within reach lists."""
    unusable = []
    for pair, quota in cohort.quotas.items():
        if not quota.nominal or view.lacks(kinds.FLAVORS, pair.flavor):
            continue
        within_reach = below if quota.lending_limit == 0 else tree.nodes.values()
        if not any(pair in queue.quotas for queue in within_reach):
            unusable.append(QuotaFact(pair, quota.nominal))
    if unusable:
        yield Problem("warning", ProblemCode.QUOTA_UNUSABLE, "Cohort", cohort.name, quotas=tuple(unusable))


class _Borrowing:
    """Which children of each Cohort may borrow from it, for themselves or for a queue below them."""

    def __init__(self, tree: CohortTree) -> None:
        self._pairs: dict[ResourceNode, set[FlavorResource]] = {}
        """What each node may borrow from its parent."""
        self._children: defaultdict[ResourceNode, Counter[FlavorResource]] = defaultdict(Counter)
        for node in (*tree.nodes.values(), *reversed(tree.cohort_nodes.values())):
            wanted = node.quotas if tree.is_queue(node) else self._children[node]
            barred = {pair for pair, quota in node.quotas.items() if quota.borrowing_limit == 0}
            self._pairs[node] = wanted.keys() - barred
            if node.ancestors:
                self._children[node.ancestors[0]].update(self._pairs[node])

    def reaches(self, queue: ResourceNode, pair: FlavorResource) -> bool:
        """Return whether another queue may borrow some of this one's quota, given the limits between them."""
        for child, cohort in pairwise(queue.path):
            if not _shared_quota(child, pair):
                return False
            borrowing_siblings = self._children[cohort][pair] - (pair in self._pairs[child])
            if borrowing_siblings:
                return True
        return False


def _not_reclaimable(tree: CohortTree, with_local_queues: set[str | None] | None) -> Iterator[Problem]:
    """Yield the queues whose quota others may borrow, and that may not take it back."""
    borrowing = _Borrowing(tree)

    def lent(queue: ClusterQueue) -> Iterator[QuotaFact]:
        node = tree.nodes[queue.name]
        for pair in queue.quotas:
            if borrowing.reaches(node, pair):
                yield QuotaFact(pair, _shared_quota(node, pair))

    lenders = []
    for name, queue in tree.members.items():
        only_lends = with_local_queues is not None and name not in with_local_queues
        if queue.cohort and queue.reclaims == "Never" and not only_lends and any(lent(queue)):
            lenders.append(name)

    code = ProblemCode.QUOTA_NOT_RECLAIMABLE
    if len(lenders) > _MOST_LENDERS:
        root = tree.nodes[min(lenders)].ancestors[-1]
        yield Problem("warning", code, "Cohort", root.name, names=tuple(sorted(lenders)))
    else:
        for name in lenders:
            yield Problem("warning", code, "ClusterQueue", name, quotas=tuple(lent(tree.members[name])))
