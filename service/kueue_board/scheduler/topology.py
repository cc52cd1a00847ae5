"""Where Pods fit in a flavor's topology (cache/scheduler/tas_flavor_snapshot.go).

A leaf holds as many Pods as its scarcest resource allows, and a domain as many as its children, in whole slices.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate, chain, filterfalse, islice, pairwise, repeat
from operator import floordiv, itemgetter, mul
from typing import NamedTuple

from ..model.admission import Domain
from ..model.caches import make_room
from ..model.nodes import NodeUsage
from ..model.requests import Amounts, PodSetDemand
from .domains import FlavorTopology, LeafAmounts, Placement, PodKind, in_service, is_usable, kind_of_pod

_MOST_REMEMBERED = 512


class Unplaced(NamedTuple):
    """A pod set that does not fit."""

    flavor: str
    pod_set: str
    pods: int
    fitting: int
    """How many of them the best domain holds."""


class PodCounts:
    """How many Pods of one kind each domain holds: in all, and in whole slices."""

    def __init__(self, topology: FlavorTopology, free: LeafAmounts, pod: PodKind) -> None:
        self._topology, self._pod = topology, pod
        self._accepting = topology.accepting(pod._replace(requests=(), slices=()))
        sizes = {layer.level: max(1, layer.size) for layer in pod.slices}
        self._sizes = [sizes.get(level, 1) for level in topology.levels]
        nothing = [0] * len(topology.leaves)
        by_resource = [map(floordiv, free.get(name, nothing), repeat(amount)) for name, amount in pod.requests]
        totals = [*map(mul, map(max, map(min, zip(*by_resource, strict=True)), nothing), self._accepting)]
        self.totals: list[list[int]] = []
        self.pods: list[list[int]] = []
        for level in reversed(range(len(topology.levels))):
            if self.pods:
                sums, below = (
                    [*accumulate(self.pods[0], initial=0)],
                    [*topology.domain_of[level + 1], len(self.pods[0])],
                )
                totals = [
                    sums[below[end]] - sums[below[first]] for first, end in pairwise(topology.first_leaves[level])
                ]
            size = self._sizes[level]
            self.totals.insert(0, totals)
            self.pods.insert(0, [total - total % size for total in totals] if size > 1 else totals[:])

    def copy(self) -> "PodCounts":
        other = copy(self)
        other.totals, other.pods = [each[:] for each in self.totals], [each[:] for each in self.pods]
        return other

    def update(self, free: LeafAmounts, leaf: int) -> None:
        fitting = min(free[name][leaf] // amount if name in free else 0 for name, amount in self._pod.requests)
        change = max(0, fitting) * self._accepting[leaf] - self.totals[-1][leaf]
        for level in reversed(range(len(self.pods))):
            domain = self._topology.domain_of[level][leaf]
            total = self.totals[level][domain] = self.totals[level][domain] + change
            change = total - total % self._sizes[level] - self.pods[level][domain]
            self.pods[level][domain] += change


class TopologyRoom:
    """What is free in a topology: allocatable, less Workloads' placements and the Pods that Kueue did not place."""

    def __init__(self, topology: FlavorTopology, usage: Mapping[str, NodeUsage], placed: Sequence[Placement]) -> None:
        self.inputs = self.topology, self._usage, self._placed = topology, usage, placed
        self._counts: dict[PodKind, PodCounts] = {}
        self._by_free: dict[str, tuple[list[int], list[int]]] = {}
        """By resource, the leaves with the most free first, and how much that was. Copies share it."""
        self._changed: set[int] = set()
        """The leaves whose place in that order may be wrong."""
        self._leaves_seen = 0
        self._fitting: dict[tuple[PodKind, int | None, int], int] = {}

    @cached_property
    def free(self) -> LeafAmounts:
        free = {name: column[:] for name, column in self.topology.usable.items()}
        for leaf, nodes in enumerate(self.topology.nodes if self._usage else ()):
            for node in nodes:
                if node.name in self._usage and is_usable(node):
                    _take(free, leaf, self._usage[node.name].outside_topology, 1)
        for placement in self._placed:
            for leaf, pods in self.topology.leaves_of(placement):
                _take(free, leaf, {**placement.per_pod, "pods": 1}, pods)
        return free

    def copy(self) -> "TopologyRoom":
        free, other = self.free, copy(self)
        other.free = {name: column[:] for name, column in free.items()}
        other._changed, other._fitting = set(self._changed), {}
        other._counts = {pod: counts.copy() for pod, counts in [*self._counts.items()][-2:]}
        return other

    def add(self, placement: Placement, sign: int = 1) -> None:
        self._fitting.clear()
        for name in self.free.keys() - self._by_free.keys():
            self._in_order(name)
        for leaf, pods in self.topology.leaves_of(placement):
            self._changed.add(leaf)
            _take(self.free, leaf, {**placement.per_pod, "pods": 1}, sign * pods)
            for counts in self._counts.values():
                counts.update(self.free, leaf)

    def take_work(self) -> int:
        """Since the last call, in the units of a Budget."""
        seen, self._leaves_seen = self._leaves_seen, 0
        return seen // 4

    def counts(self, pod_set: PodSetDemand) -> PodCounts:
        pod = kind_of_pod(pod_set)
        if (known := self._counts.pop(pod, None)) is None:
            make_room(self._counts, pod)
            known = PodCounts(self.topology, self.free, pod)
            self._leaves_seen += len(self.topology.leaves)
        self._counts[pod] = known
        return known

    def fitting(self, pod_set: PodSetDemand) -> int:
        """How many of its Pods the best domain holds, or without a required level all of them."""
        pod, level = kind_of_pod(pod_set), self.topology.required_level(pod_set.spec)
        if pod in self._counts or pod.slices:
            pods = self.counts(pod_set).pods
            return min(pod_set.pods, sum(pods[0]) if level is None else max(pods[level], default=0))
        if (key := (pod, level, pod_set.pods)) not in self._fitting:
            make_room(self._fitting, key, _MOST_REMEMBERED)
            before = self._leaves_seen
            self._fitting[key] = self._count_up_to(pod_set.pods, pod, level)
            if self._changed and self._leaves_seen - before > len(self.topology.leaves) // 8:
                self.counts(pod_set)  # A victim search asks again and again, and these follow each change.
        return self._fitting[key]

    def _count_up_to(self, wanted: int, pod: PodKind, level: int | None) -> int:
        """It looks only at leaves with enough of the scarcest resource, and so is quick both when full and empty."""
        if any(name not in self.free for name, _ in pod.requests):
            return 0
        needs = [(self.free[name], amount) for name, amount in pod.requests]
        accepting = self.topology.accepting(pod._replace(requests=()))
        leaves, enough = min((self._leaves_with(*each) for each in pod.requests), key=itemgetter(1))
        held: Counter[int] = Counter()
        for leaf in chain(self._changed, filterfalse(self._changed.__contains__, islice(leaves, enough))):
            self._leaves_seen += 1
            if accepting[leaf]:
                domain = 0 if level is None else self.topology.domain_of[level][leaf]
                held[domain] += max(0, min(free[leaf] // amount for free, amount in needs))
                if held[domain] >= wanted:
                    return wanted
        return max(held.values(), default=0)

    def _leaves_with(self, resource: str, amount: int) -> tuple[list[int], int]:
        """All leaves, of which the first so many had that much free."""
        leaves, amounts = self._in_order(resource)
        return leaves, bisect_left(amounts, True, key=lambda each: each < amount)

    def _in_order(self, resource: str) -> tuple[list[int], list[int]]:
        if resource not in self._by_free:
            free = self.free[resource]
            leaves = sorted(range(len(free)), key=free.__getitem__, reverse=True)
            self._by_free[resource] = leaves, [free[leaf] for leaf in leaves]
        return self._by_free[resource]

    def refuses(self, pod_sets: Iterable[PodSetDemand]) -> Unplaced | None:
        """The first that does not fit even alone."""
        for each in pod_sets:
            if (fitting := self.fitting(each)) < each.pods:
                return Unplaced(self.topology.flavor.name, each.spec.name, each.pods, fitting)
        return None

    def holds(self, group: Sequence[PodSetDemand]) -> bool:
        group = [each for each in group if each.pods]
        return not self.refuses(group) and (len(group) < 2 or not isinstance(self.place(group), Unplaced))

    def place(self, group: Sequence[PodSetDemand]) -> list[Placement] | Unplaced:
        """One pod set, or a leader with its workers, which share their required domain."""
        *leaders, workers = sorted(group, key=lambda each: each.pods)
        if unplaced := self.refuses((workers, *leaders)):
            return unplaced
        if not leaders:
            return [self._placement(workers, self._leaves_for(workers))]
        level, counts = self.topology.required_level(workers.spec), self.counts(workers)
        best = 0
        for leaf in (leaf for leaf, pods in enumerate(self.counts(leaders[0]).totals[-1]) if pods):
            domain = None if level is None else self.topology.domain_of[level][leaf]
            self.add(leader := self._placement(leaders[0], {leaf: leaders[0].pods}))
            best = max(best, sum(counts.pods[0]) if level is None or domain is None else counts.pods[level][domain])
            leaves = self._leaves_for(workers, domain) if best >= workers.pods else None
            self.add(leader, -1)
            if leaves:
                return [leader, self._placement(workers, leaves)]
        return Unplaced(self.topology.flavor.name, workers.spec.name, workers.pods, best)

    def _placement(self, pod_set: PodSetDemand, leaves: Mapping[int, int]) -> Placement:
        topology = self.topology
        domains = [Domain(topology.leaves[leaf], pods) for leaf, pods in sorted(leaves.items())]
        return Placement(topology.flavor.name, pod_set.per_pod, topology.by_node, domains)

    def _leaves_for(self, pod_set: PodSetDemand, domain: int | None = None) -> dict[int, int]:
        """Required and preferred take the tightest domain that holds all; unconstrained takes the fullest first."""
        topology, counts, request = self.topology, self.counts(pod_set), pod_set.spec.topology
        self._leaves_seen += len(topology.leaves) // 12
        fullest_first = request is None or request.mode == "unconstrained"
        sliced = topology.levels.index(request.slices[0].level) if request and request.slices else len(counts.pods) - 1
        level = (
            topology.levels.index(request.level)
            if request and request.level
            else 0
            if request and request.slices
            else sliced
        )
        while level and not fullest_first and domain is None and max(counts.pods[level]) < pod_set.pods:
            level -= 1

        def divide(level: int, domains: Iterable[int], wanted: int) -> dict[int, int]:
            pods, totals, sign = counts.pods[level], counts.totals[level], 1 if fullest_first else -1
            rest = sorted((each for each in domains if pods[each]), key=lambda each: (sign * pods[each], totals[each]))
            taken: dict[int, int] = {}
            for at, each in enumerate(rest):
                if pods[each] >= wanted:
                    return taken | {min((e for e in rest[at:] if pods[e] >= wanted), key=pods.__getitem__): wanted}
                taken[each], wanted = pods[each], wanted - pods[each]
            return taken

        domains = range(len(counts.pods[level])) if domain is None else [domain]
        holding = [each for each in domains if counts.pods[level][each] >= pod_set.pods]
        taken = divide(level, holding or domains, pod_set.pods)
        for above in range(level, len(counts.pods) - 1):
            if above < sliced:
                taken = divide(above + 1, [c for each in taken for c in topology.children(above, each)], pod_set.pods)
            else:
                parts = [divide(above + 1, topology.children(above, each), pods) for each, pods in taken.items()]
                taken = {each: pods for part in parts for each, pods in part.items()}
        return taken


def empty_room(topology: FlavorTopology) -> TopologyRoom:
    """The most that there could be: every Node in service, with no Pod on it."""
    nodes = [node for leaf in topology.nodes for node in leaf]
    if any(in_service(node) is not node for node in nodes):
        topology = FlavorTopology(topology.flavor, topology.levels, map(in_service, nodes))
    room = TopologyRoom(topology, {}, ())
    room.free = topology.allocatable(usable_only=False)
    return room


def _take(free: LeafAmounts, leaf: int, amounts: Amounts, times: int) -> None:
    for name, amount in amounts.items():
        if name in free:
            free[name][leaf] -= amount * times
