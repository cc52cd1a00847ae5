"""The most that the queues of a Cohort can hold together, by the rules of `quota.py`."""

from math import inf

from ..model.queues import FlavorResource
from .quota import CohortTree, ResourceNode, descendants


def most_reserved(tree: CohortTree, cohort: str, pair: FlavorResource) -> int:
    """What they can draw from the Cohort's pool, and what lending limits keep back for them below it."""
    top = tree.cohort_nodes[cohort]
    drawn: dict[ResourceNode, float] = {}
    kept_back: float = 0
    for node in reversed(descendants(top)[1:]):
        quota = node.quotas.get(pair)
        most = (inf if quota else 0) if tree.nodes.get(node.name) is node else drawn.get(node, 0)
        if quota and quota.borrowing_limit is not None:
            most = min(most, node.subtree[pair] + quota.borrowing_limit)
        own = min(most, node.local_quota.get(pair, 0))
        kept_back += own
        drawn[node.ancestors[0]] = drawn.get(node.ancestors[0], 0) + most - own
    return int(kept_back + min(drawn.get(top, 0), top.potential_available(pair)))
