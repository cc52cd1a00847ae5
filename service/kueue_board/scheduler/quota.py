"""Kueue's quota arithmetic over one cohort tree."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..model.queues import ClusterQueue, Cohort, FlavorResource, Quota, ancestry

_NO_QUOTA = Quota(0)


class QuotaStatus(NamedTuple):
    """One flavor and resource at one node of the tree, as amounts. None is unknown, or for a limit, no limit."""

    nominal: int | None
    borrowing_limit: int | None
    lending_limit: int | None
    reserved: int | None
    used: int | None
    borrowed: int | None
    available: int | None
    ceiling: int | None


@dataclass(slots=True, eq=False)
class ResourceNode:
    parent: "ResourceNode | None"
    quotas: Mapping[FlavorResource, Quota]
    subtree: dict[FlavorResource, int] = field(default_factory=dict)
    """Its own quota and what its children lend."""
    kept: dict[FlavorResource, int] = field(default_factory=dict)
    """The part of `subtree` that it does not lend."""

    def ceiling(self, pair: FlavorResource) -> int:
        """The most that it could ever hold."""
        path = self.path()
        most = path[-1].subtree.get(pair, 0)
        for node in reversed(path[:-1]):
            most += node.kept.get(pair, 0)
            if (limit := node.quotas.get(pair, _NO_QUOTA).borrowing_limit) is not None:
                most = min(most, node.subtree.get(pair, 0) + limit)
        return most

    def path(self) -> list["ResourceNode"]:
        """Itself and its ancestors, the root last."""
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes


class TreeUsage:
    """What is reserved at each node. A simulation copies it and plays admissions on the copy."""

    __slots__ = ("used",)

    def __init__(self, used: dict[tuple[ResourceNode, FlavorResource], int] | None = None) -> None:
        self.used = used or {}

    def copy(self) -> "TreeUsage":
        return TreeUsage(dict(self.used))

    def add(self, queue: ResourceNode, pair: FlavorResource, amount: int) -> None:
        """Reserve quota, or with a negative amount release it. Only what exceeds a node's own share goes up."""
        node: ResourceNode | None = queue
        while node and amount:
            before, kept = self.used.get((node, pair), 0), node.kept.get(pair, 0)
            self.used[node, pair] = before + amount
            amount = max(0, before + amount - kept) - max(0, before - kept)
            node = node.parent

    def available(self, queue: ResourceNode, pair: FlavorResource) -> int:
        # A parent may be overdrawn, and that must count against its children: clamp only at the end.
        path = queue.path()
        root = path.pop()
        free = root.subtree.get(pair, 0) - self.used.get((root, pair), 0)
        for node in reversed(path):
            used, kept = self.used.get((node, pair), 0), node.kept.get(pair, 0)
            if (limit := node.quotas.get(pair, _NO_QUOTA).borrowing_limit) is not None:
                free = min(free, node.subtree.get(pair, 0) - max(used, kept) + limit)
            free += max(0, kept - used)
        return max(0, free)


class CohortTree:
    """The ClusterQueues that share quota, or a single one that is in no cohort.

    `cohorts` holds every Cohort of the tree, implicit ones too. `complete` is false where members may be unseen,
    and `unreported` names the queues that hold quota without a status to say how much.
    """

    def __init__(
        self,
        queues: Iterable[ClusterQueue],
        cohorts: Mapping[str, Cohort],
        complete: bool = True,
        unreported: Collection[str] = (),
    ) -> None:
        self.members = {queue.name: queue for queue in queues}
        self.cohorts = cohorts
        lines = {name: ancestry(name, cohorts) for name in cohorts}
        self.cyclic = any(cyclic for _, cyclic in lines.values())
        self.complete = complete and not self.cyclic
        self.cohort_nodes: dict[str, ResourceNode] = {}
        for name in sorted(cohorts, key=lambda name: len(lines[name][0])):
            parent = None if self.cyclic else self.cohort_nodes.get(cohorts[name].parent or "")
            self.cohort_nodes[name] = ResourceNode(parent, cohorts[name].quotas)
        self.nodes = {
            name: ResourceNode(self.cohort_nodes.get(queue.cohort or ""), queue.quotas)
            for name, queue in self.members.items()
        }
        self._unreadable: set[FlavorResource] = set()
        for node in (*self.nodes.values(), *reversed(self.cohort_nodes.values())):
            self._pool(node)
        self.tree_usage = TreeUsage()
        self._uncounted: set[FlavorResource] = set()
        for name, queue in self.members.items():
            usage = dict.fromkeys(queue.quotas) if name in unreported else queue.reserved or {}
            for pair, amount in usage.items():
                if amount is None:
                    self._uncounted.add(pair)
                else:
                    self.tree_usage.add(self.nodes[name], pair, amount)

    def _pool(self, node: ResourceNode) -> None:
        """Add a node's own quota to what its children lent, and lend on to its parent."""
        for pair, quota in node.quotas.items():
            node.subtree[pair] = node.subtree.get(pair, 0) + (quota.nominal or 0)
            if not quota.readable:
                self._unreadable.add(pair)
        if node.parent:
            for pair, amount in node.subtree.items():
                limit = node.quotas.get(pair, _NO_QUOTA).lending_limit
                node.kept[pair] = 0 if limit is None else max(0, amount - limit)
                node.parent.subtree[pair] = node.parent.subtree.get(pair, 0) + amount - node.kept[pair]

    def _reach(self, node: ResourceNode, pair: FlavorResource) -> tuple[int | None, int | None]:
        if not self.complete or pair in self._unreadable:
            return None, None
        return None if pair in self._uncounted else self.tree_usage.available(node, pair), node.ceiling(pair)

    def figures(self, name: str) -> dict[FlavorResource, QuotaStatus]:
        queue = self.members[name]
        figures = {}
        for pair, quota in queue.quotas.items():
            reserved = None if queue.reserved is None else queue.reserved.get(pair, 0)
            used = None if queue.used is None else queue.used.get(pair, 0)
            borrowed = None
            if reserved is not None and quota.nominal is not None:
                borrowed = max(0, reserved - quota.nominal) if queue.cohort else 0
            figures[pair] = QuotaStatus(*quota[:3], reserved, used, borrowed, *self._reach(self.nodes[name], pair))
        return figures

    def cohort_figures(self, name: str) -> dict[FlavorResource, QuotaStatus]:
        """`nominal`, `reserved` and `used` add up the Cohort and everything below it."""
        node = self.cohort_nodes[name]
        queues = [queue for queue in self.members.values() if node in self.nodes[queue.name].path()]
        below = [each for each in (*self.nodes.values(), *self.cohort_nodes.values()) if node in each.path()]
        figures = {}
        for pair in sorted(node.subtree):
            holders = [queue for queue in queues if pair in queue.quotas]
            own = node.quotas.get(pair, _NO_QUOTA)
            available, ceiling = self._reach(node, pair)
            over = max(0, self.tree_usage.used.get((node, pair), 0) - node.subtree[pair]) if node.parent else 0
            figures[pair] = QuotaStatus(
                _total(each.quotas.get(pair, _NO_QUOTA).nominal for each in below) if self.complete else None,
                own.borrowing_limit,
                own.lending_limit,
                _total(None if queue.reserved is None else queue.reserved.get(pair, 0) for queue in holders),
                _total(None if queue.used is None else queue.used.get(pair, 0) for queue in holders),
                None if available is None else over,
                available,
                ceiling,
            )
        return figures


def _total(amounts: Iterable[int | None]) -> int | None:
    total = 0
    for amount in amounts:
        if amount is None:
            return None
        total += amount
    return total


def group_into_trees(
    queues: Mapping[str, ClusterQueue], cohorts: Mapping[str, Cohort]
) -> dict[tuple[str, str], tuple[list[ClusterQueue], dict[str, Cohort]]]:
    """Each tree's queues and Cohorts, under a key that stays the same while its root does."""
    trees: dict[tuple[str, str], tuple[list[ClusterQueue], dict[str, Cohort]]] = {}
    keys: dict[str, tuple[str, str]] = {}
    for name in sorted({*cohorts, *(queue.cohort for queue in queues.values() if queue.cohort)}):
        line, cyclic = ancestry(name, cohorts)
        # From the last Cohort of a line that runs in a circle, only the circle is reached.
        keys[name] = ("cohort", min(ancestry(line[-1], cohorts)[0]) if cyclic else line[-1])
        members = trees.setdefault(keys[name], ([], {}))[1]
        members.update((each, cohorts.get(each) or Cohort(each)) for each in line)
    for queue in queues.values():
        key = keys[queue.cohort] if queue.cohort else ("queue", queue.name)
        trees.setdefault(key, ([], {}))[0].append(queue)
    return trees
