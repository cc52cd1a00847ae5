"""What Kueue's treatment of some Workloads in a queue says about those that it has not tried.

Its configuration can exclude or transform resources, and no API shows that configuration.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from ..model.pod_set import Shape
from ..model.requests import Demand
from ..scheduler.flavors import Layout
from .messages import KueueMessage
from .workload_info import WorkloadInfo


class InferredConfig:
    def __init__(self, infos: Iterable[WorkloadInfo], layout: Layout | None) -> None:
        self._layout = layout
        self._tried: dict[tuple[str, Shape | None], WorkloadInfo] = {}
        demands = set()
        for info in infos:
            demand, workload = info.demand, info.workload
            if demand is None or demand.source == "estimate":
                continue
            demands.add(demand)
            if workload.status == "pending" and not info.holds and not workload.reclaimable:
                self._tried[workload.namespace, workload.shape] = info
        self._excluded = frozenset(name for each in demands if not each.added for name in each.dropped)
        self._transformed = frozenset(name for each in demands if each.added for name in each.dropped) - self._excluded

    def apply(self, info: WorkloadInfo) -> tuple[Demand | None, KueueMessage | None]:
        """The request that Kueue would count for an entry, and the word that holds for it."""
        demand, kueue_message = info.demand, info.kueue_message
        if demand is None:
            return None, kueue_message
        if demand.source == "estimate":
            twin = None if info.workload.reclaimable else self._tried.get((info.context.name, info.workload.shape))
            if twin:
                demand = twin.demand or demand
                # The scheduler's other messages are about the twin alone.
                if (
                    twin.kueue_message
                    and twin.kueue_message.about_shape
                    and not (kueue_message and (kueue_message.complaints or kueue_message.obstacle))
                ):
                    kueue_message = twin.kueue_message
        if self._excluded or self._transformed:
            demand = self._corrected(demand)
        return demand, kueue_message

    def _corrected(self, demand: Demand) -> Demand:
        if demand.source == "estimate":
            return _without(demand, self._excluded | self._transformed, bool(self._transformed & demand.totals.keys()))
        layout = self._layout
        ignored = frozenset(name for name in self._excluded if layout and not layout.covers(name))
        return _without(demand, ignored, False)


@lru_cache(maxsize=4096)
def _without(demand: Demand, resources: frozenset[str], unresolved: bool) -> Demand:
    if resources.isdisjoint(demand.totals):
        return demand
    pod_sets = tuple(
        each._replace(amounts={name: amount for name, amount in each.amounts.items() if name not in resources})
        for each in demand.pod_sets
    )
    return replace(demand, pod_sets=pod_sets, unresolved=demand.unresolved or unresolved)


@lru_cache(maxsize=1024)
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
