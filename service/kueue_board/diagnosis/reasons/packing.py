"""Packing Pods on Nodes by their requests, as kube-scheduler must once Kueue has admitted them.

For Pods of one size the answer is exact. Pods of several sizes are packed first fit, the hardest first, and a failure
is certain only where no other packing could have done better.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

from ...model.nodes import Node, NodeUsage
from ...model.quantity import is_extended
from ...model.requests import Amounts
from ...scheduler.snapshot import Budget

Requests = tuple[tuple[str, int], ...]
"""What one Pod takes of its Node. No amount is 0, and one of them is `pods`."""


class EqualPods(NamedTuple):
    """A number of Pods with the same requests, and the Nodes that accept them."""

    pods: int
    requests: Requests
    nodes: Sequence[Node]


class Unpacked(NamedTuple):
    """Pods that found no Node."""

    group: int
    """Their index among the groups that were packed."""
    fitting: int
    certain: bool
    """No other packing holds them all."""


def pods_within(allocatable: Amounts, requests: Requests) -> int:
    """Return how many such Pods an empty Node of this size holds."""
    return min(_allocatable(allocatable, resource) // amount for resource, amount in requests)


def _allocatable(allocatable: Amounts, resource: str) -> int:
    if resource == "pods":
        return allocatable.get(resource, sys.maxsize)  # A Node that is written by hand often leaves it out.
    return allocatable.get(resource, 0)


class NodeRoom:
    """What each Node has free: its allocatable, less its bound Pods and less those that were added here.

    Making one costs nothing, since a Node is worked out only when it is tried. Each try spends a unit of the budget,
    whose end raises UndecidedError.
    """

    def __init__(self, usage: Mapping[str, NodeUsage], budget: Budget) -> None:
        self._usage = usage
        self._budget = budget
        self._requested: dict[str, Amounts] = {}
        """By Node, where that differs from `usage`. The values are replaced and never changed."""
        self._full_until: dict[tuple[int, Requests], tuple[Sequence[Node], int]] = {}
        """By a list of Nodes and a Pod's requests, that list and how many at its front hold no such Pod."""

    def copy(self) -> "NodeRoom":
        """Return a room that can be changed without changing this one. They share the budget."""
        other = copy(self)
        other._requested = dict(self._requested)
        other._full_until = dict(self._full_until)
        return other

    def _requested_on(self, node: str) -> Amounts:
        if node in self._requested:
            return self._requested[node]
        return self._usage[node].requested if node in self._usage else {}

    def free(self, node: Node, resource: str) -> int:
        """Return how much of a resource a Node has free."""
        requested = self._requested_on(node.name).get(resource, 0)
        return max(0, _allocatable(node.allocatable or {}, resource) - requested)

    def _pods_on(self, node: Node, requests: Requests) -> int:
        """Return how many more such Pods a Node holds."""
        self._budget.spend(1)
        allocatable = node.allocatable or {}
        requested = self._requested_on(node.name)
        most = sys.maxsize
        for resource, amount in requests:
            free = _allocatable(allocatable, resource) - requested.get(resource, 0)
            if free < amount:
                return 0
            most = min(most, free // amount)
        return most

    def add(self, node: str, requests: Requests, pods: int) -> None:
        """Put Pods on a Node, or with a negative number take them off."""
        requested = dict(self._requested_on(node))
        for resource, amount in requests:
            requested[resource] = max(0, requested.get(resource, 0) + pods * amount)
        self._requested[node] = requested
        if pods < 0:
            self._full_until.clear()

    def _first_fit(self, group: EqualPods) -> dict[str, int]:
        """Return, by Node, where as many of the Pods as possible would go."""
        key = (id(group.nodes), group.requests)
        _, full = self._full_until.get(key, (group.nodes, 0))
        pods_by_node: dict[str, int] = {}
        left = group.pods
        for index in range(full, len(group.nodes)):
            if not left:
                break
            node = group.nodes[index]
            pods = min(left, self._pods_on(node, group.requests))
            if pods:
                pods_by_node[node.name] = pods
                left -= pods
            elif not pods_by_node:
                full = index + 1
        self._full_until[key] = (group.nodes, full)
        return pods_by_node

    def fitting(self, group: EqualPods) -> int:
        """Return how many of the Pods fit, without taking their room."""
        return sum(self._first_fit(group).values())

    def take(self, group: EqualPods) -> int:
        """Put as many of the Pods on Nodes as fit, and return their number."""
        return sum(self.take_by_node(group).values())

    def take_by_node(self, group: EqualPods) -> dict[str, int]:
        """Put as many of the Pods on Nodes as fit, and return how many each Node got."""
        pods_by_node = self._first_fit(group)
        for node, pods in pods_by_node.items():
            self.add(node, group.requests, pods)
        return pods_by_node

    def take_all(self, groups: Iterable[EqualPods]) -> None:
        """Put as many Pods of each group on Nodes as fit."""
        for group in sorted(groups, key=_hardest_first):
            self.take(group)

    def refuses(self, groups: Sequence[EqualPods]) -> Unpacked | None:
        """Return Pods that find no Node if all the groups are packed together, or None. The room is not taken."""
        for index, group in enumerate(groups):
            fitting = self.fitting(group)
            if fitting < group.pods:
                return Unpacked(index, fitting, certain=True)
        if len(groups) < 2:
            return None

        trial = self.copy()
        had_choice = False
        for index in sorted(range(len(groups)), key=lambda index: _hardest_first(groups[index])):
            group = groups[index]
            fitting = trial.fitting(group._replace(pods=group.pods + 1))
            if fitting < group.pods:
                return Unpacked(index, fitting, certain=not had_choice or self._is_outnumbered(groups))
            had_choice = had_choice or fitting > group.pods
            trial.take(group)
        return None

    def _is_outnumbered(self, groups: Sequence[EqualPods]) -> bool:
        """Return whether one resource alone rules out every packing, for the Pods that ask at least some amount."""
        thresholds = {request for group in groups for request in group.requests}
        for resource, least in thresholds:
            large = [group for group in groups if dict(group.requests).get(resource, 0) >= least]
            nodes = {node.name: node for group in large for node in group.nodes}
            self._budget.spend(len(nodes))
            free = [self.free(node, resource) for node in nodes.values()]
            usable = [amount for amount in free if amount >= least]
            if sum(group.pods for group in large) > sum(amount // least for amount in usable):
                return True
            if sum(group.pods * dict(group.requests)[resource] for group in large) > sum(usable):
                return True
        return False


def _hardest_first(group: EqualPods) -> tuple[int, ...]:
    """Return a sort key: the Pods with the fewest Nodes to choose from, and then the largest."""
    requests = dict(group.requests)
    devices = sum(amount for resource, amount in group.requests if is_extended(resource))
    return len(group.nodes), -devices, -requests.get("cpu", 0), -requests.get("memory", 0)
