"""The dominant resource share of a ClusterQueue or Cohort.

For each resource, what it borrows is set against what its parent could lend. The largest of those ratios, divided by
its fair sharing weight, is its share. One that borrows nothing has a share of 0.

In Kueue: cache/scheduler/fair_sharing.go.
"""

import math
from typing import NamedTuple

from .quota import ResourceNode, TreeUsage


class Share(NamedTuple):
    """A dominant resource share. It sorts as Kueue compares shares."""

    weighted: float
    """In thousandths of what its parent could lend, divided by its weight."""
    unweighted: float = 0
    """Set only where the weight is 0, to order the infinite shares."""


NO_SHARE = Share(0)


def borrowed_shares(usage: TreeUsage, node: ResourceNode) -> dict[str, float]:
    """Return what a node borrows of each resource, over all flavors, in thousandths of what its parent could lend."""
    if not node.ancestors:
        return {}
    borrowed: dict[str, int] = {}
    for pair, amount in usage.used[node].items():
        excess = amount - node.subtree.get(pair, amount)
        if excess > 0:
            borrowed[pair.resource] = borrowed.get(pair.resource, 0) + excess
    lendable = node.ancestors[0].lendable
    return {name: amount * 1000 / lendable[name] for name, amount in borrowed.items() if lendable.get(name)}


def share_of(usage: TreeUsage, node: ResourceNode) -> Share:
    shares = borrowed_shares(usage, node)
    if not shares:
        return NO_SHARE
    dominant = max(shares.values())
    if not node.weight:
        return Share(math.inf, dominant)
    return Share(dominant / node.weight)


def rounded_share_of(usage: TreeUsage, node: ResourceNode, least: int) -> Share:
    """Return the share in whole numbers, as older releases keep it. A node that borrows has at least `least`."""
    shares = borrowed_shares(usage, node)
    if not shares:
        return NO_SHARE
    if not node.weight:
        return Share(math.inf)
    dominant = math.floor(max(shares.values()))
    weight_in_thousandths = max(1, round(node.weight * 1000))
    return Share(max(least, dominant * 1000 // weight_in_thousandths))
