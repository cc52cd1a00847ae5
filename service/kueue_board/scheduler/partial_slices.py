"""Placing a pod set whose last slice is smaller than the others, which Kueue allows from 0.20.

The whole slices are placed as ever. The remaining Pods go together into one domain of the slices' level.
"""

from ..model.requests import PodSetDemand
from .domains import FlavorTopology
from .pod_counts import PodCounts, PodsByDomain
from .rules import Rule


def has_partial_slice(topology: FlavorTopology, pod_set: PodSetDemand) -> bool:
    request = pod_set.spec.topology
    if request is None or len(request.slices) != 1 or Rule.PARTIAL_SLICES not in topology.rules:
        return False
    return pod_set.pods % max(1, request.slices[0].size) > 0


class PartialSlices:
    """Counts and places the Pods of a pod set that `has_partial_slice`."""

    def __init__(self, topology: FlavorTopology, counts: PodCounts, pod_set: PodSetDemand) -> None:
        assert pod_set.spec.topology
        (layer,) = pod_set.spec.topology.slices
        self._topology = topology
        self._counts = counts
        self._pod_set = pod_set
        self._size = layer.size
        self._slice_level = topology.levels.index(layer.level)
        self._required_level = topology.required_level(pod_set.spec)

    def capacities(self) -> dict[int | None, int]:
        """Return how many Pods each domain of the required level holds. Without one, None is the whole topology."""
        in_slices: dict[int | None, int] = {}
        largest_rest: dict[int | None, int] = {}
        for slice_domain, pods in enumerate(self._counts.totals[self._slice_level]):
            domain = self._required_domain(slice_domain)
            rest = pods % self._size
            in_slices[domain] = in_slices.get(domain, 0) + pods - rest
            largest_rest[domain] = max(largest_rest.get(domain, 0), rest)
        return {domain: pods + largest_rest[domain] for domain, pods in in_slices.items()}

    def choose_leaves(self, domain: int | None) -> PodsByDomain:
        """Return how many Pods go to each leaf. They must fit: in `domain` of their required level, if it is given."""
        wanted = self._pod_set.pods
        if domain is None:
            large_enough = {candidate: pods for candidate, pods in self.capacities().items() if pods >= wanted}
            domain = min(large_enough, key=lambda candidate: large_enough[candidate])
        rest = wanted % self._size
        chosen: PodsByDomain = {}
        if wanted > rest:
            chosen = self._counts.choose_leaves(self._pod_set._replace(pods=wanted - rest), domain)

        spare = [pods - chosen.get(leaf, 0) for leaf, pods in enumerate(self._counts.totals[-1])]
        for leaf in self._tightest_leaves(spare, rest, domain):
            taken = min(rest, spare[leaf])
            if taken:
                chosen[leaf] = chosen.get(leaf, 0) + taken
                rest -= taken
        return chosen

    def _tightest_leaves(self, spare: list[int], pods: int, domain: int | None) -> range:
        """Return the leaves of the slice's domain that has the least to spare, and still enough for the Pods."""
        first_leaves = self._topology.first_leaves[self._slice_level]
        spare_in = {}
        for slice_domain in range(len(first_leaves) - 1):
            leaves = range(first_leaves[slice_domain], first_leaves[slice_domain + 1])
            total = sum(spare[leaf] for leaf in leaves)
            if total >= pods and self._required_domain(slice_domain) == domain:
                spare_in[leaves] = total
        return min(spare_in, key=lambda leaves: spare_in[leaves])

    def _required_domain(self, slice_domain: int) -> int | None:
        if self._required_level is None:
            return None
        first_leaf = self._topology.first_leaves[self._slice_level][slice_domain]
        return self._topology.domain_of[self._required_level][first_leaf]
