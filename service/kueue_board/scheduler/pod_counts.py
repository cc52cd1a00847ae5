"""How many Pods of one kind each topology domain holds, and which domains get them.

A leaf holds as many Pods as its scarcest resource allows, and a domain as many as its children, in whole slices.
A required or preferred request takes the tightest domain that holds it, and else the largest first. An unconstrained
one fills the fullest domains first.

In Kueue: cache/scheduler/tas_flavor_snapshot.go.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from itertools import accumulate, pairwise

from ..model.requests import Amounts, PodSetDemand
from .domains import FlavorTopology, LeafAmounts, PodKind
from .rules import Rule

PodsByDomain = dict[int, int]
_NOTHING: Amounts = {}


class PodCounts:
    """How many Pods of one kind each domain holds."""

    def __init__(
        self, topology: FlavorTopology, free: LeafAmounts, pod: PodKind, on_nodes: Sequence[int] | None = None
    ) -> None:
        """Count from what is `free`. `on_nodes` is the most that each leaf's single Nodes hold, if that is checked."""
        self._on_nodes = on_nodes
        self._topology = topology
        self._pod = pod
        self._accepting = topology.accepting(pod._replace(requests=(), slices=()))
        slice_sizes = {layer.level: max(1, layer.size) for layer in pod.slices}
        self._slice_sizes = [slice_sizes.get(level, 1) for level in topology.levels]
        self.totals: list[list[int]] = []
        """By level and domain, before rounding down to whole slices at that level."""
        self.pods: list[list[int]] = []
        """By level and domain, in whole slices."""
        totals = self._count_leaves(free)
        for level in reversed(range(len(topology.levels))):
            size = self._slice_sizes[level]
            pods = [total - total % size for total in totals] if size > 1 else totals.copy()
            self.totals.insert(0, totals)
            self.pods.insert(0, pods)
            if level:
                totals = self._sum_by_parent(level, pods)

    def _count_leaves(self, free: LeafAmounts) -> list[int]:
        nothing = [0] * len(self._topology.leaves)
        by_resource = []
        for resource, per_pod in self._pod.requests:
            by_resource.append([amount // per_pod for amount in free.get(resource, nothing)])
        if self._on_nodes is not None:
            by_resource.append(list(self._on_nodes))
        by_scarcest = map(min, zip(*by_resource, strict=True))
        return [pods if accepts and pods > 0 else 0 for pods, accepts in zip(by_scarcest, self._accepting, strict=True)]

    def _sum_by_parent(self, level: int, pods: list[int]) -> list[int]:
        """Add up the `pods` of a level's domains for each domain of the level above. Siblings are adjacent."""
        running_totals = list(accumulate(pods, initial=0))
        domain_of = [*self._topology.domain_of[level], len(pods)]
        at_boundaries = [running_totals[domain_of[leaf]] for leaf in self._topology.first_leaves[level - 1]]
        return [end - start for start, end in pairwise(at_boundaries)]

    def copy(self) -> "PodCounts":
        other = copy(self)
        other.totals = [counts.copy() for counts in self.totals]
        other.pods = [counts.copy() for counts in self.pods]
        return other

    def update(self, free: LeafAmounts, leaf: int, taken: Amounts = _NOTHING) -> None:
        """Count one leaf again, less what is `taken` of it, and pass the change up through its domains."""
        fitting = 0
        if self._accepting[leaf]:
            fitting = min(
                (free[name][leaf] - taken.get(name, 0)) // amount if name in free else 0
                for name, amount in self._pod.requests
            )
        if self._on_nodes is not None:
            fitting = min(fitting, self._on_nodes[leaf])
        change = max(0, fitting) - self.totals[-1][leaf]
        for level in reversed(range(len(self.pods))):
            domain = self._topology.domain_of[level][leaf]
            total = self.totals[level][domain] + change
            in_whole_slices = total - total % self._slice_sizes[level]
            change = in_whole_slices - self.pods[level][domain]
            self.totals[level][domain] = total
            self.pods[level][domain] = in_whole_slices

    def choose_leaves(self, pod_set: PodSetDemand, domain: int | None = None) -> PodsByDomain:
        """Return how many Pods go to each leaf. They must fit: in `domain` of their required level, if it is given."""
        request = pod_set.spec.topology
        unconstrained = request is None or request.mode == "unconstrained"
        fullest_first = unconstrained and Rule.UNCONSTRAINED_FILLS_FULLEST in self._topology.rules
        level, slice_level = self._requested_levels(pod_set)
        if domain is None and not unconstrained:
            # A preferred level gives way to the next higher one.
            while level and max(self.pods[level]) < pod_set.pods:
                level -= 1

        domains = range(len(self.pods[level])) if domain is None else [domain]
        large_enough = [candidate for candidate in domains if self.pods[level][candidate] >= pod_set.pods]
        chosen = self._divide(level, large_enough or domains, pod_set.pods, fullest_first)

        for parent_level in range(level, len(self.pods) - 1):
            parents = chosen
            if parent_level < slice_level:
                # Above the slices, the children of all chosen domains compete together.
                children = [child for parent in parents for child in self._topology.children(parent_level, parent)]
                chosen = self._divide(parent_level + 1, children, pod_set.pods, fullest_first)
            else:
                chosen = {}
                for parent, pods in parents.items():
                    own_children = self._topology.children(parent_level, parent)
                    chosen |= self._divide(parent_level + 1, own_children, pods, fullest_first)
        return chosen

    def _requested_levels(self, pod_set: PodSetDemand) -> tuple[int, int]:
        """Return the level at which the choice starts, and that of the slices. Without slices, that is the lowest."""
        levels = self._topology.levels
        request = pod_set.spec.topology
        level = len(levels) - 1
        slice_level = len(levels) - 1
        if request and request.slices:
            level = 0
            slice_level = levels.index(request.slices[0].level)
        if request and request.level:
            level = levels.index(request.level)
        return level, slice_level

    def _divide(self, level: int, domains: Iterable[int], wanted: int, fullest_first: bool) -> PodsByDomain:
        """Fill domains in order until one could hold all the remaining Pods. Those go to the tightest that can."""
        pods = self.pods[level]
        ordered = sorted(filter(pods.__getitem__, domains), key=self.totals[level].__getitem__)
        ordered.sort(key=pods.__getitem__, reverse=not fullest_first)
        chosen = {}
        for index, domain in enumerate(ordered):
            if pods[domain] >= wanted:
                large_enough = [other for other in ordered[index:] if pods[other] >= wanted]
                tightest = min(large_enough, key=pods.__getitem__)
                chosen[tightest] = wanted
                break
            chosen[domain] = pods[domain]
            wanted -= pods[domain]
        return chosen
