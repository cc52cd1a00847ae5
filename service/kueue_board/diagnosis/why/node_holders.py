"""The Workloads whose Pods take the room that another one needs in a topology."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ...model.queues import FlavorResource
from ...scheduler.domains import Placement
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from .placement import TopologyFit


class Holder(NamedTuple):
    """A Workload, and how much it holds of one resource in one flavor."""

    info: WorkloadInfo
    pair: FlavorResource
    amount: int


def node_holders(cluster: ClusterState, fit: TopologyFit, when_empty: TopologyFit | None) -> list[Holder]:
    """Return those of any queue with Pods in a domain that could hold the pod set, the emptiest domain's first."""
    figures = fit.figures()
    if not figures:
        return []
    pair = FlavorResource(fit.flavor, figures.resource)
    domain_of = useful_leaves(fit, when_empty)
    free: Counter[int] = Counter()
    for leaf, amount in enumerate(fit.room.free.get(pair.resource, ())):
        if leaf in domain_of:
            free[domain_of[leaf]] += amount

    emptiest_domain: dict[Holder, tuple[int, int]] = {}
    for queue in cluster.queues.values():
        for info, placements in queue.members.placements.items():
            held = _held_by_domain(fit, placements, pair.resource, domain_of)
            if held.total():
                holder = Holder(info, pair, held.total())
                emptiest_domain[holder] = max((free[domain], domain) for domain in held)
    return sorted(emptiest_domain, key=lambda holder: emptiest_domain[holder], reverse=True)


def useful_leaves(fit: TopologyFit, when_empty: TopologyFit | None) -> dict[int, int]:
    """Return the domain of each leaf that accepts the Pods, in the domains that could hold them all when empty."""
    domains = fit.leaves_by_domain()
    if when_empty and fit.level is not None:
        most_pods = when_empty.room.counts(fit.pod_set).pods[fit.level]
        domains = {domain: leaves for domain, leaves in domains.items() if most_pods[domain] >= fit.pod_set.pods}
    return {leaf: domain for domain, leaves in domains.items() for leaf in leaves}


def _held_by_domain(
    fit: TopologyFit, placements: Iterable[Placement], resource: str, domain_of: dict[int, int]
) -> Counter[int]:
    """Return how much of the resource these placements take in each domain, on the given leaves only."""
    held: Counter[int] = Counter()
    for placement in placements:
        per_pod = 1 if resource == "pods" else placement.per_pod.get(resource, 0)
        for leaf, pods in fit.room.topology.leaves_of(placement):
            if leaf in domain_of:
                held[domain_of[leaf]] += pods * per_pod
    return held
