"""Quota in a cohort tree: what a ClusterQueue or Cohort can reserve now, and at most.

Each node lends its quota to its parent, except for the local quota that its lendingLimit withholds. It uses that local
quota first, and only the rest of its usage counts at the parent. What it can have is its unused local quota and what
its parent can have, but no more than its borrowingLimit above its own quota.

In Kueue: cache/scheduler/resource_node.go.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from math import inf
from typing import NamedTuple

from ..model.queues import ClusterQueue, Cohort, FlavorResource, Quota, ancestry

Quantity = Mapping[FlavorResource, int]
"""An amount of each flavor and resource."""

TreeKey = tuple[str, str]
"""Either "cohort" or "queue", and the name of the tree's root."""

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
    """The quota of a ClusterQueue or a Cohort. Its usage is in a TreeUsage."""

    __slots__ = (
        "ancestors",
        "children",
        "height",
        "is_limited",
        "lendable",
        "local_quota",
        "name",
        "quotas",
        "subtree",
        "weight",
    )

    def __init__(self, spec: ClusterQueue | Cohort, parent: "ResourceNode | None") -> None:
        self.name = spec.name
        self.quotas = spec.quotas
        self.weight = 1.0 if spec.weight is None else spec.weight
        self.ancestors: tuple[ResourceNode, ...] = parent.path if parent else ()
        """The parent is first, and the root last."""
        self.is_limited: bool = parent is not None and (parent.is_limited or _has_limits(spec))
        """A borrowing or lending limit stands somewhere between it and the root."""
        self.children: list[ResourceNode] = []
        self.height = 0
        self.subtree: dict[FlavorResource, int] = {}
        """Its nominal quota and what its children lend."""
        self.local_quota: Counter[FlavorResource] = Counter()
        """The part of `subtree` that it does not lend."""
        self.lendable: dict[str, int] = defaultdict(int)
        """For a Cohort, the most that it could hold of each resource, over all flavors."""

    @property
    def path(self) -> tuple["ResourceNode", ...]:
        """The node and its ancestors."""
        return self, *self.ancestors

    @property
    def root(self) -> "ResourceNode":
        return self.ancestors[-1] if self.ancestors else self

    def potential_available(self, pair: FlavorResource) -> int:
        """Return the most that it could hold if nothing else ran."""
        top_down = reversed(self.path)
        most = next(top_down).subtree.get(pair, 0)
        for node in top_down:
            most += node.local_quota.get(pair, 0)
            borrowing_limit = node.quotas.get(pair, _NO_QUOTA).borrowing_limit
            if borrowing_limit is not None:
                most = min(most, node.subtree.get(pair, 0) + borrowing_limit)
        return most


class TreeUsage:
    """What is reserved at each node of a tree."""

    __slots__ = ("used",)

    def __init__(self, used: dict[ResourceNode, dict[FlavorResource, int]]) -> None:
        self.used = used

    def copy(self) -> "TreeUsage":
        return TreeUsage({node: dict(used) for node, used in self.used.items()})

    def add(self, node: ResourceNode, usage: Quantity, sign: int = 1) -> None:
        """Add usage at a node and at its ancestors, or with a `sign` of -1 take it away."""
        path = node.path
        if not node.is_limited:
            for member in path:
                used = self.used[member]
                for pair, amount in usage.items():
                    used[pair] = used.get(pair, 0) + sign * amount
            return
        for pair, amount in usage.items():
            change = sign * amount
            for member in path:
                used = self.used[member]
                before = used.get(pair, 0)
                used[pair] = before + change
                local = member.local_quota.get(pair)
                if local:
                    # Only what exceeds the local quota counts at the parent.
                    change = max(before + change, local) - max(before, local)

    def after(self, queue: ResourceNode, usage: Quantity, at: ResourceNode, sign: int = 1) -> "TreeUsage":
        """Return the usage as `add` would leave it `at` the queue or at a Cohort above. It knows no other nodes."""
        if queue.is_limited and at is not queue:
            other = TreeUsage({member: self.used[member].copy() for member in queue.path})
            other.add(queue, usage, sign)
            return other
        used = self.used[at].copy()
        for pair, amount in usage.items():
            used[pair] = used.get(pair, 0) + sign * amount
        return TreeUsage({at: used})

    def unused(self, node: ResourceNode, pair: FlavorResource) -> int:
        """Return its own quota that it does not use, whether or not that is lent out. Negative while it borrows."""
        return node.subtree.get(pair, 0) - self.used[node].get(pair, 0)

    def unlent(self, node: ResourceNode, pair: FlavorResource) -> int:
        """Return the unused quota that its lendingLimit withholds."""
        return max(0, node.local_quota.get(pair, 0) - self.used[node].get(pair, 0))

    def within_own_quota(self, node: ResourceNode, usage: Quantity) -> bool:
        """Return whether it could add the usage without borrowing."""
        return all(amount <= self.unused(node, pair) for pair, amount in usage.items())

    def borrows(self, node: ResourceNode, pairs: Iterable[FlavorResource]) -> bool:
        """Return whether it uses more than its own quota of any of the pairs."""
        used = self.used[node]
        return any(used.get(pair, 0) > node.subtree.get(pair, 0) for pair in pairs)

    def available(self, node: ResourceNode, pair: FlavorResource) -> int:
        """Return what it could reserve now, borrowing included."""
        if node.is_limited:
            return max(0, self._balance(node, pair))
        root = node.root
        return max(0, root.subtree.get(pair, 0) - self.used[root].get(pair, 0))

    def _balance(self, node: ResourceNode, pair: FlavorResource) -> int:
        """Return what is available, or a negative amount: an overdrawn parent counts against its children."""
        top_down = reversed(node.path)
        balance = self.unused(next(top_down), pair)
        for member in top_down:
            used = self.used[member].get(pair, 0)
            local = member.local_quota.get(pair, 0)
            if local > used:
                balance += local - used
            borrowing_limit = member.quotas.get(pair, _NO_QUOTA).borrowing_limit
            if borrowing_limit is not None:
                balance = min(balance, member.subtree.get(pair, 0) - used + borrowing_limit)
        return balance

    def lender(self, node: ResourceNode, pair: FlavorResource, amount: int) -> ResourceNode:
        """Return the lowest node, from this one up, whose own quota holds that much more. Failing all, the root."""
        for parent in node.ancestors:
            if amount <= node.subtree.get(pair, 0) - self.used[node].get(pair, 0):
                break
            if node.local_quota:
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
        self.cyclic = False
        self.cohort_nodes: dict[str, ResourceNode] = {}
        """Each comes after its parent."""
        self.nodes: dict[str, ResourceNode] = {}
        """The nodes of the ClusterQueues."""
        self._make_nodes()
        self.complete = complete and not self.cyclic

        bottom_up = (*self.nodes.values(), *reversed(self.cohort_nodes.values()))
        self._pool_quota(bottom_up)
        self.unreadable = {pair for node in bottom_up for pair, quota in node.quotas.items() if not quota.readable}
        self.unknown = set(self.unreadable)
        """The pairs of which it cannot be told how much is free."""
        if not self.complete:
            self.unknown.update(pair for node in bottom_up for pair in node.quotas)

        self.usage = TreeUsage({node: {} for node in bottom_up})
        self._add_reported_usage(unreported)

    def _make_nodes(self) -> None:
        depths = {}
        for name in self.cohorts:
            line, cyclic = ancestry(name, self.cohorts)
            depths[name] = len(line)
            self.cyclic |= cyclic
        for name in sorted(depths, key=lambda name: (depths[name], name)):
            cohort = self.cohorts[name]
            parent = None if self.cyclic else self.cohort_nodes.get(cohort.parent or "")
            self.cohort_nodes[name] = ResourceNode(cohort, parent)
        for name, queue in self.members.items():
            self.nodes[name] = ResourceNode(queue, self.cohort_nodes.get(queue.cohort or ""))

    def _pool_quota(self, bottom_up: Iterable[ResourceNode]) -> None:
        for node in bottom_up:
            for pair, quota in node.quotas.items():
                node.subtree[pair] = node.subtree.get(pair, 0) + (quota.nominal or 0)
            if node.ancestors:
                _lend_to_parent(node)
        for node in self.cohort_nodes.values():
            for pair in node.root.subtree:
                node.lendable[pair.resource] += node.potential_available(pair)

    def _add_reported_usage(self, unreported: Collection[str]) -> None:
        for name, queue in self.members.items():
            if name in unreported:
                self.unknown.update(queue.quotas)
            elif queue.reserved:
                self.unknown.update(pair for pair, amount in queue.reserved.items() if amount is None)
                self.usage.add(self.nodes[name], {pair: amount for pair, amount in queue.reserved.items() if amount})

    def __del__(self) -> None:
        # A tree is made anew for each change of usage, and its cycles would wait for a full garbage collection.
        for node in self.cohort_nodes.values():
            node.children.clear()

    def is_queue(self, node: ResourceNode) -> bool:
        """Return whether a node is a ClusterQueue. Its name does not tell, since a Cohort may have the same."""
        return self.nodes.get(node.name) is node

    def queues_among(self, nodes: Iterable[ResourceNode]) -> list[ClusterQueue]:
        return [self.members[node.name] for node in nodes if self.is_queue(node)]

    def queue_status(self, name: str) -> dict[FlavorResource, QuotaStatus]:
        """Return the figures of each flavor and resource of a ClusterQueue."""
        queue = self.members[name]
        node = self.nodes[name]
        statuses = {}
        for pair, quota in queue.quotas.items():
            reserved = _reported(queue.reserved, pair)
            borrowed = None
            if reserved is not None and quota.nominal is not None:
                borrowed = max(0, reserved - quota.nominal) if queue.cohort else 0
            statuses[pair] = QuotaStatus(
                nominal=quota.nominal,
                borrowing_limit=quota.borrowing_limit,
                lending_limit=quota.lending_limit,
                reserved=reserved,
                used=_reported(queue.used, pair),
                borrowed=borrowed,
                available=self._available(node, pair),
                potential_available=self._potential_available(node, pair),
            )
        return statuses

    def cohort_status(self, name: str) -> Iterator[tuple[FlavorResource, QuotaStatus]]:
        """Yield a Cohort's figures. `nominal`, `reserved` and `used` add up the Cohort and everything below it."""
        node = self.cohort_nodes[name]
        members = descendants(node)
        queues = self.queues_among(members)
        for pair in sorted(node.subtree):
            quota = node.quotas.get(pair, _NO_QUOTA)
            with_quota = [queue for queue in queues if pair in queue.quotas]
            nominal = _total(member.quotas.get(pair, _NO_QUOTA).nominal for member in members)
            available = self._available(node, pair)
            borrowed = max(0, -self.usage.unused(node, pair)) if node.ancestors else 0
            status = QuotaStatus(
                nominal=nominal if self.complete else None,
                borrowing_limit=quota.borrowing_limit,
                lending_limit=quota.lending_limit,
                reserved=_total(_reported(queue.reserved, pair) for queue in with_quota),
                used=_total(_reported(queue.used, pair) for queue in with_quota),
                borrowed=None if available is None else borrowed,
                available=available,
                potential_available=self._potential_available(node, pair),
            )
            yield pair, status

    def _available(self, node: ResourceNode, pair: FlavorResource) -> int | None:
        if pair in self.unknown:
            return None
        return self.usage.available(node, pair)

    def _potential_available(self, node: ResourceNode, pair: FlavorResource) -> int | None:
        if not self.complete or pair in self.unreadable:
            return None
        return node.potential_available(pair)


def _has_limits(spec: ClusterQueue | Cohort) -> bool:
    return any(quota.borrowing_limit is not None or quota.lending_limit is not None for quota in spec.quotas.values())


def _lend_to_parent(node: ResourceNode) -> None:
    """Make a node its parent's child, and lend the parent all that its lending limits do not withhold."""
    parent = node.ancestors[0]
    parent.children.append(node)
    parent.height = max(parent.height, node.height + 1)
    for pair, quota in node.quotas.items():
        if quota.lending_limit is not None:
            node.local_quota[pair] = max(0, node.subtree[pair] - quota.lending_limit)
    for pair, amount in node.subtree.items():
        parent.subtree[pair] = parent.subtree.get(pair, 0) + amount - node.local_quota.get(pair, 0)


def descendants(node: ResourceNode) -> list[ResourceNode]:
    """Return the node and its descendants, breadth first."""
    nodes = [node]
    for member in nodes:  # The list grows as it is read.
        nodes += member.children
    return nodes


def most_reserved(tree: CohortTree, cohort: str, pair: FlavorResource) -> int:
    """Return what the queues can draw from the Cohort, plus what lending limits withhold for them below it.

    Kueue has no such figure, but it follows from the rules above.
    """
    top = tree.cohort_nodes[cohort]
    drawn_from: dict[ResourceNode, float] = defaultdict(int)
    withheld: float = 0
    for node in reversed(descendants(top)):
        if node is top:
            break
        quota = node.quotas.get(pair)
        most = drawn_from[node]
        if quota and tree.is_queue(node):
            most = inf
        if quota and quota.borrowing_limit is not None:
            most = min(most, node.subtree[pair] + quota.borrowing_limit)
        local = min(most, node.local_quota.get(pair, 0))
        withheld += local
        drawn_from[node.ancestors[0]] += most - local
    return int(withheld + min(drawn_from[top], top.potential_available(pair)))


def _reported(amounts: Mapping[FlavorResource, int | None] | None, pair: FlavorResource) -> int | None:
    """Return one amount of a ClusterQueue's status, or None if it has no status."""
    return None if amounts is None else amounts.get(pair, 0)


def _total(amounts: Iterable[int | None]) -> int | None:
    """Return the sum, or None if any amount is unknown."""
    total = 0
    for amount in amounts:
        if amount is None:
            return None
        total += amount
    return total


class TreeMembers(NamedTuple):
    """The objects that make up one cohort tree."""

    queues: list[ClusterQueue]
    cohorts: dict[str, Cohort]


def group_into_trees(queues: Mapping[str, ClusterQueue], cohorts: Mapping[str, Cohort]) -> dict[TreeKey, TreeMembers]:
    """Return each tree's queues and Cohorts, under a key that stays the same while its root does."""
    trees: dict[TreeKey, TreeMembers] = {}
    key_of_cohort: dict[str, TreeKey] = {}
    named_by_queues = {queue.cohort for queue in queues.values() if queue.cohort}
    for name in sorted({*cohorts, *named_by_queues}):
        line, cyclic = ancestry(name, cohorts)
        root = line[-1]
        if cyclic:
            # From the last Cohort of a line that runs in a circle, only the circle is reached.
            circle, _ = ancestry(root, cohorts)
            root = min(circle)
        key_of_cohort[name] = ("cohort", root)
        tree = trees.setdefault(key_of_cohort[name], TreeMembers([], {}))
        for member in line:
            tree.cohorts[member] = cohorts.get(member) or Cohort(member)
    # By name, so that neither rows nor ties depend on the order in which the queues arrived.
    for _, queue in sorted(queues.items()):
        key = key_of_cohort[queue.cohort] if queue.cohort else ("queue", queue.name)
        trees.setdefault(key, TreeMembers([], {})).queues.append(queue)
    return trees
