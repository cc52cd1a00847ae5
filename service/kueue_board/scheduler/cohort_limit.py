"""The most that the queues of a Cohort can hold together. Kueue has no such figure; it follows from `quota.py`."""

from collections import defaultdict
from math import inf

from ..model.queues import FlavorResource
from .quota import CohortTree, ResourceNode, descendants


def most_reserved(tree: CohortTree, cohort: str, pair: FlavorResource) -> int:
    """Return what the queues can draw from the Cohort, plus what lending limits withhold for them below it."""
    top = tree.cohort_nodes[cohort]
    drawn_from: dict[ResourceNode, float] = defaultdict(int)
    withheld: float = 0
    for node in reversed(descendants(top)):
        if node is top:
            break
        quota = node.quotas.get(pair)
        most = drawn_from[node]
        if quota and tree.is_queue(node):
            most = inf
        if quota and quota.borrowing_limit is not None:
            most = min(most, node.subtree[pair] + quota.borrowing_limit)
        local = min(most, node.local_quota.get(pair, 0))
        withheld += local
        drawn_from[node.ancestors[0]] += most - local
    return int(withheld + min(drawn_from[top], top.potential_available(pair)))
