"""The Workloads that hold what another one needs."""

from collections.abc import Iterator
from typing import NamedTuple

from ..model.queues import FlavorResource
from .fit import FitRow
from .state import ClusterState
from .workload_info import WorkloadInfo


class QuotaHolder(NamedTuple):
    info: WorkloadInfo
    pair: FlavorResource
    amount: int


def held_by(info: WorkloadInfo, pair: FlavorResource) -> int:
    flavor, resource = pair
    pod_sets = info.demand.pod_sets if info.demand else ()
    held = (each for each in pod_sets if each.flavors.get(resource) == flavor)
    return sum(each.pods if resource == "pods" else each.amounts.get(resource, 0) for each in held)


def holders(cluster: ClusterState, queue: str, fit: list[FitRow]) -> list[QuotaHolder]:
    """Each once, for the resource that is most needed among those it holds; the largest holdings first."""
    usable = [row for row in fit if row.shortfall and row.flavor and not row.rejection]
    too_small = {row.flavor for row in fit if row.exceeds}
    usable.sort(key=lambda row: (row.chosen, row.severity), reverse=True)
    found: dict[WorkloadInfo, QuotaHolder] = {}
    for pair in dict.fromkeys(
        FlavorResource(row.flavor or "", row.resource) for row in usable if row.flavor not in too_small
    ):
        holding = (info for name in _rivals(cluster, queue, pair) for info in cluster.queues[name].holding)
        amounts = [QuotaHolder(info, pair, amount) for info in holding if (amount := held_by(info, pair))]
        for holder in sorted(amounts, key=lambda each: -each.amount):
            found.setdefault(holder.info, holder)
    return list(found.values())


def _rivals(cluster: ClusterState, queue: str, pair: FlavorResource) -> Iterator[str]:
    """The queue itself, and those of its cohort whose usage takes from what it could have."""
    yield queue
    if (state := cluster.tree_of.get(queue)) is None:
        return
    tree, own = state.tree, state.tree.nodes[queue]
    others = {name: (queue.reserved or {}).get(pair) or 0 for name, queue in tree.members.items()}
    del others[queue]
    # Start from a cohort in which only this queue holds anything, and see which others can make a difference.
    alone = tree.tree_usage.copy()
    for name, amount in others.items():
        alone.add(tree.nodes[name], pair, -amount)
    if alone.available(own, pair) > tree.tree_usage.available(own, pair):
        yield from (name for name, amount in others.items() if amount > tree.nodes[name].kept.get(pair, 0))


def may_preempt(cluster: ClusterState, info: WorkloadInfo, short: FitRow) -> bool:
    """Whether the queue's policy lets it take quota from some Workload. Whether that would be enough is not known."""
    state = cluster.queues[info.cluster_queue]
    queue, pair = state.queue, FlavorResource(short.flavor or "", short.resource)
    figures = state.inputs.figures.get(pair)
    if queue is None or figures is None or short.requested is None:
        return False
    priority = info.workload.priority or 0
    lower = (each for each in state.holding if (each.workload.priority or 0) < priority)
    if queue.preempts_within != "Never" and any(held_by(each, pair) for each in lower):
        return True
    return queue.reclaims != "Never" and (figures.reserved or 0) + short.requested <= (figures.nominal or 0)
