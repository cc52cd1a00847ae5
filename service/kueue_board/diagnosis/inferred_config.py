"""What Kueue would count for a Workload: by its configuration, and by what it did with others in the same queue.

Kueue reads its configuration only at start-up, so what it has done since outranks the ConfigMap.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ..model.caches import interned
from ..model.config import KueueConfig
from ..model.pod_set import Shape
from ..model.queues import ClusterQueue, FlavorResource
from ..model.requests import Demand, configured
from ..model.steps import Steps, batches
from .messages import KueueMessage
from .workload_info import WorkloadInfo


class Counted(NamedTuple):
    demand: Demand | None
    """The request that Kueue counts for a Workload."""
    message: KueueMessage | None
    """The message of Kueue's that holds for it."""


class InferredConfig:
    def __init__(self, queue: ClusterQueue | None, config: KueueConfig | None) -> None:
        self._queue, self._config = queue, config
        self._covered = {name for group in queue.groups for name in group.resources} if queue else set()
        self._tried: dict[tuple[str, Shape | None], WorkloadInfo] = {}
        self._excluded: set[str] = set()
        self._transformed: set[str] = set()
        self._ignores_undeclared = bool(queue and config and config.ignores_undeclared)
        self.refused: set[str | None] = set()
        """The resources for which Kueue has refused a Workload, since the queue does not cover them."""

    def learn(self, infos: Iterable[WorkloadInfo]) -> Steps[None]:
        counted: set[str] = set()
        for batch in batches(infos, 2048):
            demands: set[Demand] = set()
            attempts: set[tuple[Demand | None, KueueMessage]] = set()
            for info in batch:
                demand, workload = info.demand, info.workload
                if info.kueue_message and not info.kueue_message.outdated:
                    attempts.add((demand, info.kueue_message))
                if demand is None or demand.source == "estimate" or (self._config and workload.status == "finished"):
                    continue
                demands.add(demand)
                if workload.status == "pending" and not info.holds and not workload.reclaimable:
                    self._tried[workload.namespace, workload.shape] = info
            for each in demands:
                counted.update(each.totals)
                if each.dropped:
                    (self._transformed if each.added else self._excluded).update(_left_out(each))
            for demand, message in attempts:
                self.refused.update(each.resource for each in message.complaints if each.kind == "uncovered")
                self._ignores_undeclared |= not self._config and self._got_past_undeclared(demand, message)
            yield
        self._excluded -= self._covered & counted
        self._transformed -= self._excluded
        self._ignores_undeclared &= not self.refused

    def _got_past_undeclared(self, demand: Demand | None, message: KueueMessage) -> bool:
        """Kueue stops at the first resource that no flavor could hold, so only a lesser shortage proves anything."""
        queue = self._queue
        if not (demand and queue and demand.source == "kueue" and message.obstacle is None):
            return False
        asked = {name: amount for name, amount in demand.totals.items() if amount}

        def within_nominal(flavor: str) -> bool:
            quotas = (
                (queue.quotas.get(FlavorResource(flavor, name)), asked[name]) for name in asked.keys() & self._covered
            )
            return all(quota and amount <= (quota.nominal or 0) for quota, amount in quotas)

        short = (each.flavor or "" for each in message.complaints if each.kind == "short")
        return not self._covered.issuperset(asked) and any(map(within_nominal, short))

    def apply(self, info: WorkloadInfo) -> Counted:
        demand, message = info.demand, info.kueue_message
        if demand is None:
            return Counted(None, message)
        if demand.source == "estimate":
            twin = None if info.workload.reclaimable else self._tried.get((info.context.name, info.workload.shape))
            if twin:
                demand = twin.demand or demand
                # The scheduler's other messages are about the twin alone.
                if (
                    twin.kueue_message
                    and twin.kueue_message.about_shape
                    and not (message and (message.complaints or message.obstacle))
                ):
                    message = twin.kueue_message
        if self._config:
            demand = configured(demand, self._config)
        if self._excluded or self._transformed or self._ignores_undeclared:
            demand = self._corrected(demand)
        return Counted(demand, message)

    def _corrected(self, demand: Demand) -> Demand:
        ignored = frozenset(demand.totals if self._ignores_undeclared else self._excluded) - self._covered
        if demand.source != "estimate":
            return _without(demand, ignored, False) if self._queue else demand
        unexplained = (
            self._transformed - demand.dropped - {rule.input for rule in (self._config or _DEFAULTS).transformations}
        )
        return _without(demand, ignored | self._excluded | unexplained, not unexplained.isdisjoint(demand.totals))


_DEFAULTS = KueueConfig()


def _left_out(demand: Demand) -> set[str]:
    """Of the Workload's own spec. A LimitRange that adds a request may be newer than Kueue's count."""
    containers = (each for pod_set in demand.pod_sets for each in pod_set.spec.containers)
    return {name for each in containers for name, _ in (*each.requests, *each.limits) if name in demand.dropped}


@interned
def _without(demand: Demand, resources: frozenset[str], unresolved: bool) -> Demand:
    if resources.isdisjoint(demand.totals):
        return demand
    pod_sets = tuple(
        each._replace(amounts={name: amount for name, amount in each.amounts.items() if name not in resources})
        for each in demand.pod_sets
    )
    return replace(demand, pod_sets=pod_sets, unresolved=demand.unresolved or unresolved)


@interned
def growth_of(demand: Demand, running: Demand) -> Demand:
    """What a new slice of an elastic Job needs beyond the slice that it replaces."""
    held = {each.spec.name: each for each in running.pod_sets}
    pod_sets = []
    for each in demand.pod_sets:
        if old := held.get(each.spec.name):
            amounts = {name: max(0, amount - old.amounts.get(name, 0)) for name, amount in each.amounts.items()}
            each = each._replace(pods=max(0, each.pods - old.pods), amounts=amounts)
        pod_sets.append(each)
    return replace(demand, pod_sets=tuple(pod_sets))
