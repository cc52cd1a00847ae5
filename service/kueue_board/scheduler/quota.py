"""Quota in a cohort tree: what a queue can have now, and at most (cache/scheduler/resource_node.go)."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..model.queues import ClusterQueue, Cohort, FlavorResource, Quota, ancestry

Quantity = Mapping[FlavorResource, int]
"""An amount of each flavor and resource."""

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
    potential_available: int | None


class ResourceNode:
    """A ClusterQueue or a Cohort."""

    __slots__ = ("ancestors", "children", "height", "lendable", "local_quota", "name", "quotas", "subtree", "weight")

    def __init__(self, spec: ClusterQueue | Cohort, parent: "ResourceNode | None") -> None:
        self.name, self.quotas = spec.name, spec.quotas
        self.weight = 1.0 if spec.weight is None else spec.weight
        self.ancestors: tuple[ResourceNode, ...] = (parent, *parent.ancestors) if parent else ()
        """The root is last."""
        self.children: list[ResourceNode] = []
        self.height = 0
        self.subtree: dict[FlavorResource, int] = {}
        """Its own quota and what its children lend."""
        self.local_quota: Counter[FlavorResource] = Counter()
        """The part of `subtree` that it does not lend."""
        self.lendable: dict[str, int] = defaultdict(int)
        """For a Cohort, its ceilings by resource."""

    @property
    def path(self) -> tuple["ResourceNode", ...]:
        return self, *self.ancestors

    def potential_available(self, pair: FlavorResource) -> int:
        """The most that it could ever hold."""
        if not self.ancestors:
            return self.subtree.get(pair, 0)
        most = self.ancestors[0].potential_available(pair) + self.local_quota.get(pair, 0)
        limit = self.quotas.get(pair, _NO_QUOTA).borrowing_limit
        return most if limit is None else min(most, self.subtree.get(pair, 0) + limit)


class TreeUsage:
    """What is reserved at each node. Only what exceeds the part that a node keeps counts at its parent."""

    __slots__ = ("used",)

    def __init__(self, used: dict[ResourceNode, dict[FlavorResource, int]]) -> None:
        self.used = used

    def copy(self) -> "TreeUsage":
        return TreeUsage({node: dict(used) for node, used in self.used.items()})

    def add(self, node: ResourceNode, usage: Quantity, sign: int = 1) -> None:
        used = self.used[node]
        for pair, amount in usage.items():
            child, before = node, used.get(pair, 0)
            after = used[pair] = before + sign * amount
            for parent in node.ancestors:
                kept = child.local_quota.get(pair)
                change = max(after, kept) - max(before, kept) if kept else after - before
                child, before = parent, self.used[parent].get(pair, 0)
                after = self.used[parent][pair] = before + change

    def unused(self, node: ResourceNode, pair: FlavorResource) -> int:
        """Its own quota that it does not use, whether or not that is lent out. Negative while it borrows."""
        return node.subtree.get(pair, 0) - self.used[node].get(pair, 0)

    def unlent(self, node: ResourceNode, pair: FlavorResource) -> int:
        """The part of that which no other node can have."""
        return max(0, node.local_quota.get(pair, 0) - self.used[node].get(pair, 0))

    def borrows(self, node: ResourceNode, pairs: Iterable[FlavorResource]) -> bool:
        used, subtree = self.used[node], node.subtree
        return any(used.get(pair, 0) > subtree.get(pair, 0) for pair in pairs)

    def available(self, node: ResourceNode, pair: FlavorResource) -> int:
        # A parent may be overdrawn, and that must count against its children: clamp only at the end.
        return max(0, self._balance(node, pair))

    def _balance(self, node: ResourceNode, pair: FlavorResource) -> int:
        used = self.used[node].get(pair, 0)
        if not node.ancestors:
            return node.subtree.get(pair, 0) - used
        free, kept = self._balance(node.ancestors[0], pair), node.local_quota.get(pair, 0)
        if kept > used:
            free += kept - used
        limit = node.quotas.get(pair, _NO_QUOTA).borrowing_limit
        return free if limit is None else min(free, node.subtree.get(pair, 0) - used + limit)

    def lender(self, node: ResourceNode, pair: FlavorResource, amount: int) -> ResourceNode:
        """The lowest node, from this one up, whose own quota holds that much more. Failing all, the root."""
        for parent in node.ancestors:
            if amount <= self.unused(node, pair):
                break
            amount -= self.unlent(node, pair)
            node = parent
        return node


class CohortTree:
    """The ClusterQueues that share quota, or a single one that is in no cohort, with the usage in their status.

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
        for _, name in sorted((len(line), name) for name, (line, _) in lines.items()):
            parent = None if self.cyclic else self.cohort_nodes.get(cohorts[name].parent or "")
            self.cohort_nodes[name] = ResourceNode(cohorts[name], parent)
        self.nodes = {
            name: ResourceNode(queue, self.cohort_nodes.get(queue.cohort or "")) for name, queue in self.members.items()
        }
        upwards = (*self.nodes.values(), *reversed(self.cohort_nodes.values()))
        for node in upwards:
            _lend(node)
        for node in self.cohort_nodes.values():
            for pair in node.path[-1].subtree:
                node.lendable[pair.resource] += node.potential_available(pair)
        self.unreadable = {pair for node in upwards for pair, quota in node.quotas.items() if not quota.readable}
        self.unknown = set(self.unreadable) if self.complete else {pair for node in upwards for pair in node.quotas}
        """Those of which it cannot be told how much is free."""
        self.usage = TreeUsage({node: {} for node in upwards})
        for name, queue in self.members.items():
            usage = dict.fromkeys(queue.quotas) if name in unreported else queue.reserved or {}
            self.unknown.update(pair for pair, amount in usage.items() if amount is None)
            self.usage.add(self.nodes[name], {pair: amount for pair, amount in usage.items() if amount})

    def __del__(self) -> None:
        # A tree is made anew for each change of usage, and its cycles would wait for a full garbage collection.
        for node in self.cohort_nodes.values():
            node.children.clear()

    def _reach(self, node: ResourceNode, pair: FlavorResource) -> tuple[int | None, int | None]:
        available = None if pair in self.unknown else self.usage.available(node, pair)
        return available, node.potential_available(pair) if self.complete and pair not in self.unreadable else None

    def queue_status(self, name: str) -> dict[FlavorResource, QuotaStatus]:
        queue = self.members[name]
        status = {}
        for pair, quota in queue.quotas.items():
            reserved = None if queue.reserved is None else queue.reserved.get(pair, 0)
            used = None if queue.used is None else queue.used.get(pair, 0)
            borrowed = None
            if reserved is not None and quota.nominal is not None:
                borrowed = max(0, reserved - quota.nominal) if queue.cohort else 0
            limits = quota.nominal, quota.borrowing_limit, quota.lending_limit
            status[pair] = QuotaStatus(*limits, reserved, used, borrowed, *self._reach(self.nodes[name], pair))
        return status

    def queues_among(self, nodes: Iterable[ResourceNode]) -> list[ClusterQueue]:
        return [self.members[each.name] for each in nodes if self.nodes.get(each.name) is each]

    def cohort_status(self, name: str) -> Iterator[tuple[FlavorResource, QuotaStatus]]:
        """`nominal`, `reserved` and `used` add up the Cohort and everything below it."""
        node = self.cohort_nodes[name]
        below = descendants(node)
        queues = self.queues_among(below)
        for pair in sorted(node.subtree):
            holders = [queue for queue in queues if pair in queue.quotas]
            own = node.quotas.get(pair, _NO_QUOTA)
            available, ceiling = self._reach(node, pair)
            over = max(0, -self.usage.unused(node, pair)) if node.ancestors else 0
            status = QuotaStatus(
                _total(each.quotas.get(pair, _NO_QUOTA).nominal for each in below) if self.complete else None,
                own.borrowing_limit,
                own.lending_limit,
                _total(None if queue.reserved is None else queue.reserved.get(pair, 0) for queue in holders),
                _total(None if queue.used is None else queue.used.get(pair, 0) for queue in holders),
                None if available is None else over,
                available,
                ceiling,
            )
            yield pair, status


def _lend(node: ResourceNode) -> None:
    """Add a node's own quota to what its children lent, and lend on to its parent."""
    node.subtree |= {pair: node.subtree.get(pair, 0) + (quota.nominal or 0) for pair, quota in node.quotas.items()}
    limited = {pair: quota.lending_limit for pair, quota in node.quotas.items() if quota.lending_limit is not None}
    for parent in node.ancestors[:1]:
        parent.children.append(node)
        parent.height = max(parent.height, node.height + 1)
        node.local_quota.update({pair: max(0, node.subtree[pair] - limit) for pair, limit in limited.items()})
        lent = parent.subtree
        for pair, amount in node.subtree.items():
            lent[pair] = lent.get(pair, 0) + amount
        for pair, amount in node.local_quota.items():
            lent[pair] -= amount


def descendants(node: ResourceNode) -> list[ResourceNode]:
    """With itself."""
    found = [node]
    for each in found:
        found += each.children
    return found


def _total(amounts: Iterable[int | None]) -> int | None:
    values = list(amounts)
    return None if None in values else sum(filter(None, values))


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
