"""The order of a ClusterQueue's LocalQueues under admission fair sharing (cache/queue/cluster_queue.go)."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..model.config import KueueConfig
from ..model.queues import ClusterQueue, LocalQueue


class UsageOrder(NamedTuple):
    ranks: Mapping[tuple[str, str | None], int]
    """By namespace and LocalQueue; 0 goes first. Unlike the usage, which decays, they seldom change."""
    certain: bool


def weighted_usage(queue: LocalQueue, config: KueueConfig | None) -> float | None:
    if queue.consumed is None:
        return None
    weights = dict(config.usage_weights) if config else {}
    return _by_weight(queue, sum(weights.get(name, 1) * amount for name, amount in queue.consumed.items()))


def _by_weight(queue: LocalQueue, usage: float) -> float:
    return math.inf if queue.weight == 0 else usage / (queue.weight or 1)


def usage_order(queue: ClusterQueue, local: Sequence[LocalQueue], config: KueueConfig | None) -> UsageOrder | None:
    """None where only priority and age count."""
    reported = any(each.consumed is not None for each in local)
    if not queue.orders_by_usage or (config and not config.admission_fair_sharing and not reported):
        return None
    usage = {(each.namespace, each.name): weighted_usage(each, config) or _by_weight(each, 0) for each in local}
    rank = {amount: index for index, amount in enumerate(sorted(set(usage.values())))}
    # Without the resources' weights, the order is certain if it is the same for each resource.
    in_order = sorted(local, key=lambda each: usage[each.namespace, each.name])
    certain = all(each.consumed is not None for each in local) and (
        config is not None
        or all(
            _by_weight(less, amount) <= _by_weight(more, (more.consumed or {}).get(name, 0))
            for less, more in pairwise(in_order)
            for name, amount in (less.consumed or {}).items()
        )
    )
    return UsageOrder({key: rank[amount] for key, amount in usage.items()}, certain)
