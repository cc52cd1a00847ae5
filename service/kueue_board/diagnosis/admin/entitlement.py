"""How the Cohorts' own quota would be divided if every queue wanted more.

Kueue's shares add up a resource over all flavors. So the flavors that queues can use in place of each other are
divided as one pool, by weight, and no node gets more than its limits and its flavors allow.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from ...model.queues import FlavorResource
from ...model.steps import Steps
from ...scheduler.quota import CohortTree, ResourceNode


class _Pool(NamedTuple):
    """One resource in some flavors, which are linked by the queues that list several of them."""

    resource: str
    pairs: frozenset[FlavorResource]


_Pools = Mapping[FlavorResource, _Pool]


def parts_of_cohorts_quota(
    tree: CohortTree, nodes: Sequence[ResourceNode]
) -> Steps[Mapping[ResourceNode, Counter[str]]]:
    """Return each node's part of the quota of the Cohorts above it, by resource. Parents come first in `nodes`."""
    pools = yield from _pools(tree)
    borrowable = yield from _borrowable(tree, nodes, pools)
    by_pool: defaultdict[ResourceNode, Counter[_Pool]] = defaultdict(Counter)
    by_resource: defaultdict[ResourceNode, Counter[str]] = defaultdict(Counter)
    for parent in nodes:
        if not parent.children:
            continue
        for pool, spare in (by_pool[parent] + _own_quota(parent, pools)).items():
            yield
            limits = {child: borrowable[child][pool] for child in parent.children if child.weight}
            for child, part in _divide_by_weight(spare, limits):
                by_pool[child][pool] += part
                by_resource[child][pool.resource] += part
    return by_resource


def _pools(tree: CohortTree) -> Steps[_Pools]:
    """Return the pool of each flavor and resource that a queue lists."""
    pools: dict[FlavorResource, _Pool] = {}
    for queue in tree.nodes.values():
        pairs_by_resource = defaultdict(list)
        for pair in queue.quotas:
            pairs_by_resource[pair.resource].append(pair)
        for resource, pairs in pairs_by_resource.items():
            linked = {pools[pair].pairs for pair in pairs if pair in pools}
            pool = _Pool(resource, frozenset(pairs).union(*linked))
            if pool.pairs not in linked:
                pools.update(dict.fromkeys(pool.pairs, pool))
        yield
    return pools


def _own_quota(cohort: ResourceNode, pools: _Pools) -> Counter[_Pool]:
    amounts: Counter[_Pool] = Counter()
    for pair, quota in cohort.quotas.items():
        if pair in pools:
            amounts[pools[pair]] += quota.nominal or 0
    return amounts


def _borrowable(
    tree: CohortTree, nodes: Sequence[ResourceNode], pools: _Pools
) -> Steps[Mapping[ResourceNode, Counter[_Pool]]]:
    """Return the most that each node could use of the quota of the Cohorts above it."""
    borrowable: dict[ResourceNode, Counter[_Pool]] = {}
    for node in reversed(nodes):
        above: Counter[FlavorResource] = Counter()
        for cohort in node.ancestors:
            above.update({pair: quota.nominal or 0 for pair, quota in cohort.quotas.items()})

        amounts: Counter[_Pool] = Counter()
        for pair in above.keys() & node.subtree.keys() & pools.keys():
            within_limits = node.potential_available(pair) - node.subtree[pair]
            amounts[pools[pair]] += min(within_limits, above[pair])

        if not tree.is_queue(node):
            wanted_below: Counter[_Pool] = Counter()
            for child in node.children:
                wanted_below.update(borrowable[child])
            amounts &= wanted_below - _own_quota(node, pools)
        borrowable[node] = amounts
        yield
    return borrowable


def _divide_by_weight(amount: int, limits: Mapping[ResourceNode, int]) -> Iterator[tuple[ResourceNode, int]]:
    """Yield each node's part of an amount. What its limit keeps from one goes to the others."""
    most_limited_first = sorted(limits, key=lambda node: limits[node] / node.weight)
    # Summed from the end: subtracting a large weight from the total could round the small ones away.
    weights_left = list(accumulate(node.weight for node in reversed(most_limited_first)))
    for node in most_limited_first:
        fair_part = round(amount * node.weight / weights_left.pop())
        part = max(0, min(limits[node], fair_part))
        yield node, part
        amount -= part
