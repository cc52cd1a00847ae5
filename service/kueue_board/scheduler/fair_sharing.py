"""A queue's or Cohort's dominant resource share (cache/scheduler/fair_sharing.go)."""

import math
from typing import NamedTuple

from .quota import ResourceNode, TreeUsage


class Share(NamedTuple):
    """It sorts as Kueue compares shares."""

    weighted: float
    """In thousandths of what its parent could lend, divided by its weight."""
    unweighted: float = 0
    """Only to order those whose weight is 0."""


_NOTHING = Share(0)


def borrowed_parts(usage: TreeUsage, node: ResourceNode) -> dict[str, float]:
    """By resource, over all flavors, in thousandths of what its parent could lend."""
    parts: dict[str, int] = {}
    for pair, amount in usage.used[node].items() if node.ancestors else ():
        if (over := amount - node.subtree.get(pair, amount)) > 0:
            parts[pair.resource] = parts.get(pair.resource, 0) + over
    return {name: over * 1000 / most for name, over in parts.items() if (most := node.ancestors[0].lendable.get(name))}


def share_of(usage: TreeUsage, node: ResourceNode) -> Share:
    if not (parts := borrowed_parts(usage, node)):
        return _NOTHING
    largest = max(parts.values())
    return Share(largest / node.weight) if node.weight else Share(math.inf, largest)
