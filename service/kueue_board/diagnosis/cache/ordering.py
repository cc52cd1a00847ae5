"""The order in which Kueue tries a ClusterQueue's pending Workloads (cache/queue/cluster_queue.go).

The visibility API's positions are believed where there are any. The other Workloads are sorted in by Kueue's rule: the
LocalQueue's usage under admission fair sharing, then priority, then age.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from heapq import merge
from itertools import pairwise, takewhile
from typing import NamedTuple

from ...model.config import KueueConfig
from ...model.queues import ClusterQueue, LocalQueue
from ...model.steps import Steps, collect, sorted_in_steps
from ...scheduler.ordering import QueueOrder
from ...scheduler.rules import Rule, Rules
from .workload import WorkloadInfo

_NO_POSITION = 2**62
_BLOCK_SIZE = 512


class UsageOrder(NamedTuple):
    """The order of a ClusterQueue's LocalQueues under admission fair sharing."""

    ranks: Mapping[tuple[str, str | None], int]
    """By namespace and LocalQueue; 0 goes first. Unlike the usage, which decays, they seldom change."""
    certain: bool


def usage_order(
    queue: ClusterQueue, local_queues: Sequence[LocalQueue], config: KueueConfig | None
) -> UsageOrder | None:
    """Return the order of the queue's LocalQueues, or None where only priority and age count."""
    reported = [local.consumed is not None for local in local_queues]
    if not queue.orders_by_usage or (config and not config.admission_fair_sharing and not any(reported)):
        return None

    def usage_of(local: LocalQueue) -> float:
        return weighted_usage(local, config) or _divided_by_weight(0, local)

    in_order = sorted(local_queues, key=usage_of)
    distinct_usages = dict.fromkeys(usage_of(local) for local in in_order)
    rank_of = {usage: rank for rank, usage in enumerate(distinct_usages)}
    ranks: dict[tuple[str, str | None], int] = {
        (local.namespace, local.name): rank_of[usage_of(local)] for local in local_queues
    }
    # The resources' weights are in the configuration. Without it, the order must be the same for each resource.
    certain = all(reported) and (config is not None or all(_used_no_more(*pair) for pair in pairwise(in_order)))
    return UsageOrder(ranks, certain)


def weighted_usage(queue: LocalQueue, config: KueueConfig | None) -> float | None:
    """Return the figure by which admission fair sharing orders a LocalQueue, if Kueue reports its usage."""
    if queue.consumed is None:
        return None
    weights = dict(config.usage_weights) if config else {}
    usage = sum(weights.get(resource, 1) * amount for resource, amount in queue.consumed.items())
    return _divided_by_weight(usage, queue)


def _divided_by_weight(usage: float, queue: LocalQueue) -> float:
    if queue.weight == 0:
        return math.inf
    return usage / (queue.weight or 1)


def _used_no_more(queue: LocalQueue, other: LocalQueue) -> bool:
    """Return whether a LocalQueue has used no more of any resource than the other, for their weights."""
    others_usage = other.consumed or {}
    return all(
        _divided_by_weight(amount, queue) <= _divided_by_weight(others_usage.get(resource, 0), other)
        for resource, amount in (queue.consumed or {}).items()
    )


def table_order(info: WorkloadInfo) -> tuple[int, int, int]:
    """Return the sort key of the `pending-workloads` table: position, then priority, then creation."""
    position = info.position
    if position is None:
        position = _NO_POSITION
    return position, -(info.workload.priority or 0), info.workload.created or 0


class _Block(NamedTuple):
    """A stretch of the line, with the least and the greatest order in it."""

    infos: list[WorkloadInfo]
    least: QueueOrder
    greatest: QueueOrder


class Line:
    """The Workloads that Kueue may try in one ClusterQueue, in its order."""

    def __init__(self, by_usage: UsageOrder | None, config: KueueConfig | None, rules: Rules) -> None:
        self.by_usage = by_usage
        # Without the configuration, a boost on a Workload is taken as a sign that the feature is on.
        self._boosts = config is None or Rule.PRIORITY_BOOST in rules
        self._requeues_by_creation = config is not None and config.requeues_by_creation
        self._infos: list[WorkloadInfo] = []
        self._blocks: list[_Block] = []

    def fill(self, infos: Sequence[WorkloadInfo]) -> Steps[None]:
        """Put in line the Workloads, which are given in `table_order`."""
        first_without_position = bisect_left(infos, True, key=lambda info: info.position is None)
        with_position = infos[:first_without_position]
        without_position = yield from sorted_in_steps(infos[first_without_position:], self.order)
        self._infos = yield from collect(merge(with_position, without_position, key=self.order))
        for end in range(_BLOCK_SIZE, len(self._infos), _BLOCK_SIZE):
            block = self._infos[end - _BLOCK_SIZE : end]
            orders = [self.order(info) for info in block]
            self._blocks.append(_Block(block, min(orders), max(orders)))
            yield

    def __iter__(self) -> Iterator[WorkloadInfo]:
        return iter(self._infos)

    def __len__(self) -> int:
        return len(self._infos)

    @property
    def head(self) -> WorkloadInfo | None:
        return self._infos[0] if self._infos else None

    def order(self, info: WorkloadInfo) -> QueueOrder:
        """Return a Workload's sort key by Kueue's rule. One that has not been submitted is the youngest."""
        workload = info.workload
        usage_rank = 0
        if self.by_usage:
            usage_rank = self.by_usage.ranks.get((workload.namespace, workload.local_queue), 0)
        priority = workload.priority or 0
        if self._boosts:
            priority += workload.priority_boost
        return QueueOrder(usage_rank, -priority, self._queued_at(info))

    def _queued_at(self, info: WorkloadInfo) -> float:
        if not info.submitted:
            return math.inf
        workload = info.workload
        if self._requeues_by_creation:
            evicted = workload.true_condition("Evicted")
            if evicted and evicted.reason == "PodsReadyTimeout":
                return workload.created or 0
        return workload.queued_at

    def ahead_of(self, info: WorkloadInfo) -> Iterator[WorkloadInfo]:
        """Yield those in front of a Workload that is in the line, or that would be if it were submitted."""
        if info.submitted:
            return takewhile(lambda other: other is not info, self._infos)
        return (other for other in self._not_after(self.order(info)) if not info.takes_the_place_of(other))

    def _not_after(self, order: QueueOrder) -> Iterator[WorkloadInfo]:
        """Yield those that sort no later than this order.

        Positions need not agree with the order, so the line cannot be bisected. Most blocks are taken or passed whole.
        """
        for block in self._blocks:
            if block.greatest <= order:
                yield from block.infos
            elif block.least <= order:
                yield from (info for info in block.infos if self.order(info) <= order)
        rest = self._infos[len(self._blocks) * _BLOCK_SIZE :]
        yield from (info for info in rest if self.order(info) <= order)
