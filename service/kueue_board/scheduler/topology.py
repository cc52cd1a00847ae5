"""What is free in a flavor's topology, and whether a pod set fits there.

The room of a leaf is what its usable Nodes offer, less the topology assignments of admitted Workloads and less the
Pods that Kueue did not place. A pod set with a required level must fit in one domain of it; any other may spread.

In Kueue: cache/scheduler/tas_flavor_snapshot.go.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from ..model.admission import Domain
from ..model.caches import make_room
from ..model.nodes import Node, NodeUsage
from ..model.requests import Amounts, PodSetDemand
from .domains import FlavorTopology, LeafAmounts, Placement, PodKind, accepts, in_service, is_usable, kind_of_pod
from .partial_slices import PartialSlices, has_partial_slice
from .pod_counts import PodCounts, PodsByDomain
from .rules import Rule

_MOST_REMEMBERED = 512
_COUNTS_COPIED = 2
"""A copy of a room takes over the counts of so many kinds of Pod, the latest used."""


class Unplaced(NamedTuple):
    """A pod set that does not fit."""

    flavor: str
    pod_set: str
    pods: int
    fitting: int
    """How many of them the best domain holds."""


class _LeafRanking(NamedTuple):
    """The leaves by what they had free of one resource when they were sorted, the most first."""

    leaves: list[int]
    amounts: list[int]

    def count_with(self, wanted: int) -> int:
        """Return how many leaves had at least that much."""
        return bisect_left(self.amounts, True, key=lambda amount: amount < wanted)


class TopologyRoom:
    """What is free in a topology, given the Pods on each Node and the placements of admitted Workloads."""

    def __init__(
        self,
        topology: FlavorTopology,
        usage: Mapping[str, NodeUsage],
        placed: Sequence[Placement],
        same_as: "TopologyRoom | None" = None,
    ) -> None:
        """`same_as` is another flavor's room with the same leaves and the same amounts free, which are then shared."""
        self._same_as = same_as
        self.topology = topology
        self.inputs = (topology, usage, placed)
        self._usage = usage
        self._placed = placed
        self._checks_pooled_nodes = not topology.by_node and Rule.TOPOLOGY_CHECKS_EACH_NODE in topology.rules
        self._vacated: list[TopologyRoom] = []
        """Holds `vacated` once it is made. Copies share the list."""
        self._counts: dict[PodKind, PodCounts] = {}
        self._rankings: dict[str, _LeafRanking] = same_as._rankings if same_as else {}
        """By resource. Copies share them."""
        self._changed: set[int] = set()
        """The leaves whose place in the rankings may be wrong."""
        self._leaves_seen = 0
        self._seen_since_change = 0
        """The leaves that were counted one by one since the room first changed, or since it last made counts."""
        self._fitting: dict[tuple[PodKind, int | None, int], int] = {}
        if same_as and same_as.topology.flavor.tolerations == topology.flavor.tolerations:
            self._counts = same_as._counts
            self._fitting = same_as._fitting

    @cached_property
    def free(self) -> LeafAmounts:
        if self._same_as:
            return self._same_as.free
        free = _copy_amounts(self.topology.usable)
        if self._usage:
            for leaf, nodes in enumerate(self.topology.nodes):
                for node in nodes:
                    if node.name in self._usage and is_usable(node):
                        _subtract(free, leaf, self._usage[node.name].outside_topology, 1)
        for placement in self._placed:
            for leaf, pods in self.topology.leaves_of(placement):
                _subtract(free, leaf, _taken_per_pod(placement), pods)
        return free

    @property
    def vacated(self) -> "TopologyRoom":
        """The room that there would be without any Workload's placement."""
        if not self._vacated:
            same_as = self._same_as.vacated if self._same_as else None
            self._vacated.append(TopologyRoom(self.topology, self._usage, (), same_as))
        return self._vacated[0]

    @cached_property
    def counts_other_flavors(self) -> bool:
        """Whether Workloads of another flavor take some of its room."""
        others = (placement for placement in self._placed if placement.flavor != self.topology.flavor.name)
        return any(map(self.topology.shares_nodes, others))

    def copy(self) -> "TopologyRoom":
        """Return a room that can be changed without changing this one."""
        other = copy(self)
        other.free = _copy_amounts(self.free)
        other._changed = set(self._changed)
        other._fitting = {}
        latest = list(self._counts)[-_COUNTS_COPIED:]
        other._counts = {pod: self._counts[pod].copy() for pod in latest}
        return other

    def add(self, placement: Placement, sign: int = 1) -> None:
        """Take a placement's room, or with a `sign` of -1 give it back. Only a `copy` may be changed."""
        self._fitting.clear()
        if not self._changed:
            # Copies share the rankings, so all must be made from the amounts before any change.
            for resource in self.free:
                self._ranking(resource)
        per_pod = _taken_per_pod(placement)
        for leaf, pods in self.topology.leaves_of(placement):
            self._changed.add(leaf)
            _subtract(self.free, leaf, per_pod, sign * pods)
            for counts in self._counts.values():
                counts.update(self.free, leaf)

    def take_work(self) -> int:
        """Return the work done since the last call, in the units of a Budget."""
        work = self._leaves_seen // 4
        self._leaves_seen = 0
        return work

    def counts(self, pod_set: PodSetDemand) -> PodCounts:
        """Return how many such Pods each domain holds. The latest counts are cached, and follow each change."""
        return self._counts_of(kind_of_pod(pod_set))

    def _counts_of(self, pod: PodKind) -> PodCounts:
        counts = self._counts.pop(pod, None)
        if counts is None:
            make_room(self._counts, pod)
            counts = PodCounts(self.topology, self.free, pod, self._on_nodes(pod))
            self._leaves_seen += len(self.topology.leaves)
        self._counts[pod] = counts
        return counts

    def _on_nodes(self, pod: PodKind) -> list[int] | None:
        """Return how many Pods each leaf's Nodes hold one by one, where a leaf pools Nodes and Kueue checks each.

        A placement names only the leaf, so it counts against the leaf's total and against no single Node.
        """
        if not self._checks_pooled_nodes:
            return None
        self._leaves_seen += sum(map(len, self.topology.nodes))
        return [sum(self._on_node(node, pod) for node in nodes) for nodes in self.topology.nodes]

    def _on_node(self, node: Node, pod: PodKind) -> int:
        if not is_usable(node) or not accepts(node, pod, self.topology.flavor):
            return 0
        allocatable = node.allocatable or {}
        taken = self._usage[node.name].outside_topology if node.name in self._usage else {}
        fitting = min((allocatable.get(name, 0) - taken.get(name, 0)) // amount for name, amount in pod.requests)
        return max(0, fitting)

    def fitting(self, pod_set: PodSetDemand) -> int:
        """Return how many of its Pods fit: in the best domain of its required level, or else in the whole topology."""
        pod = kind_of_pod(pod_set)
        level = self.topology.required_level(pod_set.spec)
        if has_partial_slice(self.topology, pod_set):
            capacities = PartialSlices(self.topology, self.counts(pod_set), pod_set).capacities()
            self._leaves_seen += len(self.topology.leaves)
            return min(pod_set.pods, max(capacities.values(), default=0))
        if pod in self._counts or pod.slices or self._checks_pooled_nodes:
            pods = self._counts_of(pod).pods
            most = sum(pods[0]) if level is None else max(pods[level], default=0)
            return min(pod_set.pods, most)
        key = (pod, level, pod_set.pods)
        if key not in self._fitting:
            make_room(self._fitting, key, _MOST_REMEMBERED)
            seen_before = self._leaves_seen
            self._fitting[key] = self._count_up_to(pod_set.pods, pod, level)
            if self._changed:
                self._seen_since_change += self._leaves_seen - seen_before
            if self._seen_since_change > len(self.topology.leaves) // 2:
                self._seen_since_change = 0
                self._counts_of(pod)  # A victim search asks again and again, and the counts follow each change.
        return self._fitting[key]

    def _count_up_to(self, wanted: int, pod: PodKind, level: int | None) -> int:
        """Count as `fitting` does, but stop at `wanted`. It is quick both in a full topology and in an empty one."""
        if any(resource not in self.free for resource, _ in pod.requests):
            return 0
        needs = [(self.free[resource], amount) for resource, amount in pod.requests]
        accepting = self.topology.accepting(pod._replace(requests=()))
        pods_in: Counter[int] = Counter()
        for leaf in self._promising_leaves(pod):
            self._leaves_seen += 1
            if accepting[leaf]:
                domain = 0 if level is None else self.topology.domain_of[level][leaf]
                pods_in[domain] += max(0, min(free[leaf] // amount for free, amount in needs))
                if pods_in[domain] >= wanted:
                    return wanted
        return max(pods_in.values(), default=0)

    def _promising_leaves(self, pod: PodKind) -> Iterable[int]:
        """Return the leaves that have changed, and then those that had enough of the Pod's scarcest resource."""
        with_enough = [self._ranking(resource).count_with(amount) for resource, amount in pod.requests]
        fewest = min(with_enough)
        scarcest, _ = pod.requests[with_enough.index(fewest)]
        ranked = islice(self._ranking(scarcest).leaves, fewest)
        return chain(self._changed, (leaf for leaf in ranked if leaf not in self._changed))

    def _ranking(self, resource: str) -> _LeafRanking:
        if resource not in self._rankings:
            free = self.free[resource]
            leaves = sorted(range(len(free)), key=lambda leaf: free[leaf], reverse=True)
            self._rankings[resource] = _LeafRanking(leaves, [free[leaf] for leaf in leaves])
        return self._rankings[resource]

    def refuses(self, pod_sets: Iterable[PodSetDemand]) -> Unplaced | None:
        """Return the first pod set that does not fit even alone."""
        for pod_set in pod_sets:
            fitting = self.fitting(pod_set)
            if fitting < pod_set.pods:
                return self._unplaced(pod_set, fitting)
        return None

    def holds(self, group: Sequence[PodSetDemand]) -> bool:
        """Return whether the pod sets of a group fit together."""
        group = [pod_set for pod_set in group if pod_set.pods]
        if self.refuses(group):
            return False
        return len(group) < 2 or not isinstance(self.place(group), Unplaced)

    def place(self, group: Sequence[PodSetDemand]) -> list[Placement] | Unplaced:
        """Find Nodes for one pod set, or for a leader and its workers. The room is not taken."""
        *leaders, workers = sorted(group, key=lambda pod_set: pod_set.pods)
        unplaced = self.refuses((workers, *leaders))
        if unplaced:
            return unplaced
        if leaders:
            return self._place_with_leader(leaders[0], workers)
        return [self._placement(workers, self._choose_leaves(workers, self.counts(workers)))]

    def _place_with_leader(self, leader: PodSetDemand, workers: PodSetDemand) -> list[Placement] | Unplaced:
        """Put the leader in the first leaf that leaves room for the workers, in the same required domain."""
        level = self.topology.required_level(workers.spec)
        counts = self.counts(workers).copy()
        self._leaves_seen += len(self.topology.leaves) // 4
        without_leader = self._capacities(workers, counts)
        taken = {resource: amount * leader.pods for resource, amount in kind_of_pod(leader).requests}
        worker = kind_of_pod(workers)
        free = [self.free[resource] for resource, _ in worker.requests if resource in self.free]
        tried = set()
        most_workers = 0
        for leaf, fitting_leaders in enumerate(self.counts(leader).totals[-1]):
            domain = None if level is None else self.topology.domain_of[level][leaf]
            if not fitting_leaders or without_leader[domain] <= most_workers:
                continue
            # Without slices, these alone decide how many workers the leader displaces. Most leaves are alike.
            traits = (without_leader[domain], counts.totals[-1][leaf], *[amounts[leaf] for amounts in free])
            if traits in tried and not worker.slices:
                continue
            tried.add(traits)
            self._leaves_seen += 1
            counts.update(self.free, leaf, taken)
            most_workers = max(most_workers, self._capacity(workers, counts, level, domain))
            if most_workers >= workers.pods:
                leaves = self._choose_leaves(workers, counts, domain)
                return [self._placement(leader, {leaf: leader.pods}), self._placement(workers, leaves)]
            counts.update(self.free, leaf)
        return self._unplaced(workers, most_workers)

    def _capacities(self, pod_set: PodSetDemand, counts: PodCounts) -> dict[int | None, int]:
        """Return how many Pods each domain of the required level holds. Without one, None is the whole topology."""
        if has_partial_slice(self.topology, pod_set):
            return PartialSlices(self.topology, counts, pod_set).capacities()
        level = self.topology.required_level(pod_set.spec)
        return {None: sum(counts.pods[0])} if level is None else dict(enumerate(counts.pods[level]))

    def _capacity(self, pod_set: PodSetDemand, counts: PodCounts, level: int | None, domain: int | None) -> int:
        """Return one of the `_capacities`, without the others where that is possible."""
        if level is None or domain is None or has_partial_slice(self.topology, pod_set):
            return self._capacities(pod_set, counts)[domain]
        return counts.pods[level][domain]

    def _choose_leaves(self, pod_set: PodSetDemand, counts: PodCounts, domain: int | None = None) -> PodsByDomain:
        self._leaves_seen += len(self.topology.leaves) // 12
        if has_partial_slice(self.topology, pod_set):
            return PartialSlices(self.topology, counts, pod_set).choose_leaves(domain)
        return counts.choose_leaves(pod_set, domain)

    def _placement(self, pod_set: PodSetDemand, leaves: PodsByDomain) -> Placement:
        topology = self.topology
        domains = [Domain(topology.leaves[leaf], pods) for leaf, pods in sorted(leaves.items())]
        return Placement(topology.flavor.name, pod_set.per_pod, topology.by_node, domains)

    def _unplaced(self, pod_set: PodSetDemand, fitting: int) -> Unplaced:
        return Unplaced(self.topology.flavor.name, pod_set.spec.name, pod_set.pods, fitting)


def empty_room(topology: FlavorTopology) -> TopologyRoom:
    """Return the most room that there could be: every Node in service, with no Pod on it."""
    nodes = list(chain.from_iterable(topology.nodes))
    if any(in_service(node) is not node for node in nodes):
        topology = FlavorTopology(topology.flavor, topology.levels, map(in_service, nodes), topology.rules)
    return TopologyRoom(topology, {}, ())


def _copy_amounts(amounts: LeafAmounts) -> LeafAmounts:
    return {resource: by_leaf.copy() for resource, by_leaf in amounts.items()}


def _taken_per_pod(placement: Placement) -> Amounts:
    return {**placement.per_pod, "pods": 1}


def _subtract(free: LeafAmounts, leaf: int, amounts: Amounts, times: int) -> None:
    for resource, amount in amounts.items():
        if resource in free:
            free[resource][leaf] -= amount * times
