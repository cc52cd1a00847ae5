"""Cohorts, quotas and limits that do not do what they seem to."""

from collections import Counter
from collections.abc import Iterable, Iterator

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
    lone = list(_lone_cohorts(cluster))
    yield lone
    # What else is wrong in such a cohort follows from its name.
    misspelt = {problem.names[0] for problem in lone}
    routed = {local.cluster_queue for local in view.all(kinds.LOCAL_QUEUES)} if view.knows(kinds.LOCAL_QUEUES) else None
    for state in cluster.trees.values():
        tree = state.tree
        yield _disabled_settings(state, view)
        if tree.cyclic:
            yield [_cycle(tree)]
        elif tree.complete and cluster.setup.queues_known and misspelt.isdisjoint(tree.cohorts):
            borrowers = _borrowers(tree.nodes.values())
            for name, node in tree.nodes.items():
                yield _no_quota(name, state, view)
                # A limit without a cohort is refused before it comes to have no effect.
                if node.ancestors or tree.members[name].active:
                    yield _limits("ClusterQueue", node, tree, borrowers, [node])
            for node in tree.cohort_nodes.values():
                below = [each for each in descendants(node) if tree.nodes.get(each.name) is each]
                yield _limits("Cohort", node, tree, borrowers, below) if node.ancestors else ()
                yield _unusable(node, tree, below, view)
            yield _not_reclaimable(tree, borrowers, routed)


def _lone_cohorts(cluster: ClusterState) -> Iterator[Problem]:
    view, cohorts = cluster.view, cluster.view.of(kinds.COHORTS)
    if not cluster.setup.queues_known or not view.knows_optional(kinds.COHORTS) or view.skipped_any(kinds.COHORTS):
        return
    members = [("ClusterQueue", each.name, each.cohort) for each in view.all(kinds.CLUSTER_QUEUES) if each.cohort]
    members += [("Cohort", each.name, each.parent) for each in cohorts.values() if each.parent]
    sizes = Counter(cohort for _, _, cohort in members)
    names = SimilarNames({*sizes, *cohorts})
    for kind, name, cohort in members:
        if sizes[cohort] == 1 and cohort not in cohorts:
            similar = tuple(each for each in names.to(cohort) if (kind, name) != ("Cohort", each))
            if similar:
                yield Problem("warning", ProblemCode.LONE_COHORT, kind, name, names=(cohort,), similar=similar)


def _cycle(tree: CohortTree) -> Problem:
    inside = ancestry(min(tree.cohorts), tree.cohorts)[0][-1]
    circle = ancestry(min(ancestry(inside, tree.cohorts)[0]), tree.cohorts)[0]
    return Problem("error", ProblemCode.COHORT_CYCLE, "Cohort", circle[0], names=tuple(circle))


def _disabled_settings(state: TreeState, view: View) -> Iterator[Problem]:
    if view.config is None:
        return
    tree, config, code = state.tree, state.snapshot.config, ProblemCode.SETTING_NOT_ENABLED
    for kind, nodes in (("ClusterQueue", tree.nodes), ("Cohort", tree.cohort_nodes)):
        for name, node in nodes.items():
            if node.weight != 1 and node.ancestors and not config.fair_sharing:
                yield Problem("warning", code, kind, name, cause="fair_sharing")
    for queue in tree.members.values():
        if queue.orders_by_usage and not config.admission_fair_sharing:
            yield Problem("warning", code, "ClusterQueue", queue.name, cause="admission_fair_sharing")


def _no_quota(name: str, state: TreeState, view: View) -> Iterator[Problem]:
    quota = state.quota[name]
    lets_through = not quota and view.config is not None and view.config.ignores_undeclared
    if all(each.potential_available == 0 for each in quota.values()) and not lets_through:
        yield Problem("warning", ProblemCode.NO_QUOTA, "ClusterQueue", name)


def _borrowers(queues: Iterable[ResourceNode]) -> Counter[FlavorResource]:
    """How many of them may borrow each."""
    return Counter(pair for node in queues for pair, quota in node.quotas.items() if quota.borrowing_limit != 0)


def _limits(
    kind: str, node: ResourceNode, tree: CohortTree, borrowers: Counter[FlavorResource], inside: list[ResourceNode]
) -> Iterator[Problem]:
    borrowing, lending, own_borrowers = [], [], _borrowers(inside)
    for pair, quota in node.quotas.items():
        if pair in tree.unreadable:
            continue
        own = node.subtree[pair]
        lendable = node.ancestors[0].potential_available(pair) + node.local_quota[pair] - own if node.ancestors else 0
        if quota.borrowing_limit and quota.borrowing_limit > lendable >= 0:
            borrowing.append(QuotaFact(pair, quota.borrowing_limit, lendable))
        if quota.lending_limit and borrowers[pair] == own_borrowers[pair]:
            lending.append(QuotaFact(pair, quota.lending_limit))
    if borrowing:
        yield Problem("warning", ProblemCode.BORROWING_LIMIT_HAS_NO_EFFECT, kind, node.name, quotas=tuple(borrowing))
    if lending:
        yield Problem("warning", ProblemCode.LENDING_LIMIT_HAS_NO_EFFECT, kind, node.name, quotas=tuple(lending))


def _unusable(cohort: ResourceNode, tree: CohortTree, below: list[ResourceNode], view: View) -> Iterator[Problem]:
    unusable = tuple(
        QuotaFact(pair, quota.nominal)
        for pair, quota in cohort.quotas.items()
        if quota.nominal
        and not view.lacks(kinds.FLAVORS, pair.flavor)
        and not any(pair in each.quotas for each in (below if quota.lending_limit == 0 else tree.nodes.values()))
    )
    if unusable:
        yield Problem("warning", ProblemCode.QUOTA_UNUSABLE, "Cohort", cohort.name, quotas=unusable)


def _not_reclaimable(
    tree: CohortTree, borrowers: Counter[FlavorResource], routed: set[str | None] | None
) -> Iterator[Problem]:
    def lent(queue: ClusterQueue) -> Iterator[QuotaFact]:
        node = tree.nodes[queue.name]
        for pair, quota in queue.quotas.items():
            amount = node.subtree[pair] - node.local_quota[pair]
            if amount and borrowers[pair] > (quota.borrowing_limit != 0):
                yield QuotaFact(pair, amount)

    # A queue that no LocalQueue leads to is there only to lend.
    lenders = [
        name
        for name, queue in tree.members.items()
        if queue.cohort and queue.reclaims == "Never" and (routed is None or name in routed) and any(lent(queue))
    ]
    code = ProblemCode.QUOTA_NOT_RECLAIMABLE
    if len(lenders) > _MOST_LENDERS:
        root = tree.nodes[min(lenders)].ancestors[-1]
        yield Problem("warning", code, "Cohort", root.name, names=tuple(sorted(lenders)))
    else:
        for name in lenders:
            yield Problem("warning", code, "ClusterQueue", name, quotas=tuple(lent(tree.members[name])))
