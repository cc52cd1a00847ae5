"""What Kueue would count for a Workload: by its configuration, and by what it did with others in the same queue.

Kueue can exclude resources and transform them. It reads that configuration only at start-up, and we may not be able to
read it at all, so what Kueue has recorded on the Workloads that it tried outranks the ConfigMap.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ...model.caches import interned
from ...model.config import KueueConfig
from ...model.pod_set import Shape
from ...model.quantity import is_extended
from ...model.queues import ClusterQueue, FlavorResource
from ...model.requests import Demand, configured
from ...model.steps import Steps, batches
from ..reasons.message import KueueMessage
from .workload import WorkloadInfo


class EffectiveRequest(NamedTuple):
    demand: Demand | None
    """The request that Kueue counts for a Workload."""
    message: KueueMessage | None
    """The message of Kueue's that holds for it, which may be that of a tried Workload of the same shape."""


class InferredConfig:
    """What one ClusterQueue's Workloads show of Kueue's configuration. Call `learn` once, and then `apply`."""

    def __init__(self, queue: ClusterQueue | None, config: KueueConfig | None) -> None:
        self._queue = queue
        self._config = config
        self._covered = {name for group in queue.groups for name in group.resources} if queue else set()
        self._tried: dict[tuple[str, Shape | None], WorkloadInfo] = {}
        """By namespace and shape, a pending Workload that Kueue has counted."""
        self._excluded: set[str] = set()
        """The resources that Kueue has left out."""
        self._transformed: set[str] = set()
        """The resources that Kueue has left out while it added others."""
        self._ignores_undeclared = bool(queue and config and config.ignores_undeclared)
        """Whether Kueue passes over the resources that the queue does not cover."""
        unread_mappings = config.device_classes if config and config.device_resources is None else ()
        self._may_map_devices = any(counted_as in self._covered for _, counted_as in unread_mappings)
        """Whether a DeviceClass that cannot be read may turn an extended resource into one that the queue covers."""
        self.refused: set[str | None] = set()
        """The resources for which Kueue has refused a Workload, since the queue does not cover them."""

    def learn(self, infos: Iterable[WorkloadInfo]) -> Steps[None]:
        counted_resources: set[str] = set()
        for batch in batches(infos, 2048):
            # Most Workloads share their request and their message, so each is looked at once in a batch.
            counted = [info for info in batch if self._was_counted_by_kueue(info)]
            for demand in {info.demand for info in counted if info.demand}:
                counted_resources.update(demand.totals)
                self._learn_from_count(demand)
            for info in counted:
                workload = info.workload
                if workload.status == "pending" and not info.obstacles and not workload.reclaimable:
                    self._tried[workload.namespace, workload.shape] = info
            for tried, message in {(info.demand, info.kueue_message) for info in batch}:
                if message and not message.outdated:
                    self._learn_from_message(tried, message)
            yield
        self._excluded -= self._covered & counted_resources
        self._transformed -= self._excluded
        if self.refused:
            self._ignores_undeclared = False

    def _was_counted_by_kueue(self, info: WorkloadInfo) -> bool:
        if info.demand is None or info.demand.source == "estimate":
            return False
        # One that has finished may have been counted under an earlier configuration than the one in sight.
        return self._config is None or info.workload.status != "finished"

    def _learn_from_count(self, demand: Demand) -> None:
        if demand.dropped and demand.added:
            self._transformed.update(_left_out(demand))
        elif demand.dropped:
            self._excluded.update(_left_out(demand))

    def _learn_from_message(self, demand: Demand | None, message: KueueMessage) -> None:
        self.refused.update(complaint.resource for complaint in message.complaints if complaint.kind == "uncovered")
        if self._config is None and self._got_past_undeclared(demand, message):
            self._ignores_undeclared = True

    def _got_past_undeclared(self, demand: Demand | None, message: KueueMessage) -> bool:
        """Return whether a message shows that Kueue passed over a resource which the queue does not cover.

        Kueue stops at the first resource that no flavor could hold, so only a lesser shortage proves anything.
        """
        if demand is None or demand.source != "kueue" or message.obstacle is not None:
            return False
        asked = {resource: amount for resource, amount in demand.totals.items() if amount}
        if self._covered.issuperset(asked):
            return False
        short_flavors = (complaint.flavor or "" for complaint in message.complaints if complaint.kind == "short")
        return any(self._within_nominal_quota(asked, flavor) for flavor in short_flavors)

    def _within_nominal_quota(self, asked: dict[str, int], flavor: str) -> bool:
        if self._queue is None:
            return False
        for resource in asked.keys() & self._covered:
            quota = self._queue.quotas.get(FlavorResource(flavor, resource))
            if quota is None or asked[resource] > (quota.nominal or 0):
                return False
        return True

    def apply(self, info: WorkloadInfo) -> EffectiveRequest:
        """Return what Kueue counts, or would count, for a pending Workload."""
        demand = info.demand
        message = info.kueue_message
        if demand is None:
            return EffectiveRequest(None, message)
        if demand.source == "estimate" and not info.workload.reclaimable:
            twin = self._tried.get((info.context.name, info.workload.shape))
            if twin:
                demand = twin.demand or demand
                message = _message_for_untried(message, twin.kueue_message)
        if self._config:
            demand = configured(demand, self._config)
        if self._excluded or self._transformed or self._ignores_undeclared:
            demand = self._corrected(demand)
        if self._may_map_devices and demand.source == "estimate":
            uncovered = demand.totals.keys() - self._covered - self.refused
            demand = _without(demand, frozenset(filter(is_extended, uncovered)), True)
        return EffectiveRequest(demand, message)

    def _corrected(self, demand: Demand) -> Demand:
        """Return the request without the resources that Kueue has been seen to leave out."""
        ignored = frozenset(demand.totals if self._ignores_undeclared else self._excluded) - self._covered
        if demand.source != "estimate":
            return _without(demand, ignored, False) if self._queue else demand
        known_inputs = {rule.input for rule in self._config.transformations} if self._config else set()
        unexplained = self._transformed - demand.dropped - known_inputs
        unresolved = not unexplained.isdisjoint(demand.totals)
        return _without(demand, ignored | self._excluded | unexplained, unresolved)


def _message_for_untried(own: KueueMessage | None, twins: KueueMessage | None) -> KueueMessage | None:
    """Return the message of a Workload of the same shape, if that is about the shape and its own says nothing."""
    if own and (own.complaints or own.obstacle):
        return own
    return twins if twins and twins.about_shape else own


def _left_out(demand: Demand) -> set[str]:
    """Return the resources of the Workload's own spec that Kueue did not count.

    A request that a LimitRange adds is not among them, since the LimitRange may be newer than Kueue's count.
    """
    asked: set[str] = set()
    for pod_set in demand.pod_sets:
        for container in pod_set.spec.containers:
            asked.update(resource for resource, _ in (*container.requests, *container.limits))
    return asked & demand.dropped


@interned
def _without(demand: Demand, resources: frozenset[str], unresolved: bool) -> Demand:
    if resources.isdisjoint(demand.totals):
        return demand
    pod_sets = []
    for pod_set in demand.pod_sets:
        amounts = {resource: amount for resource, amount in pod_set.amounts.items() if resource not in resources}
        pod_sets.append(pod_set._replace(amounts=amounts))
    return replace(demand, pod_sets=tuple(pod_sets), unresolved=demand.unresolved or unresolved)


@interned
def growth_of(demand: Demand, running: Demand) -> Demand:
    """Return what a new slice of an elastic Job needs beyond the running slice that it replaces."""
    running_pod_sets = {pod_set.spec.name: pod_set for pod_set in running.pod_sets}
    pod_sets = []
    for pod_set in demand.pod_sets:
        old = running_pod_sets.get(pod_set.spec.name)
        if old is None:
            pod_sets.append(pod_set)
            continue
        amounts = {name: max(0, amount - old.amounts.get(name, 0)) for name, amount in pod_set.amounts.items()}
        pod_sets.append(pod_set._replace(pods=max(0, pod_set.pods - old.pods), amounts=amounts))
    return replace(demand, pod_sets=tuple(pod_sets))
