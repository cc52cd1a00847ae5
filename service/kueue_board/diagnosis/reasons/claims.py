"""Which admitted Workloads the preemption policies expose to a Workload of any size.

`scheduler/preemption.py` and its neighbours give the candidates of one request. These are the same conditions with the
request left open. A queue has a *claim* on a flavor and resource if some request for it could take quota from others.
That the cohort has quota idle protects nobody, since the next Job can take it.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...model.queues import ClusterQueue, FlavorResource
from ...scheduler.fair_sharing import NO_SHARE, Share
from ...scheduler.quota import ResourceNode, descendants
from ...scheduler.rules import Rule
from ...scheduler.snapshot import CohortSnapshot


class Claim(NamedTuple):
    """What a queue's policies let it take from queues that borrow."""

    pair: FlavorResource
    needs_higher_priority: bool
    highest_victim: float
    """The highest priority that it reaches."""
    can_be_short: bool
    """One request could lack this now."""
    covered: frozenset[FlavorResource]
    """All that the queue may request. A victim's queue must borrow some of it."""


class _Claimant(NamedTuple):
    """A Cohort's child, at or below which a queue has a claim."""

    least_share: Share | None
    """Under fair sharing, the least that its share can be when it is compared. None where shares do not matter."""
    top: ResourceNode


class TreeClaims:
    """The claims in one cohort tree, under the rules of one release. Each Cohort's are gathered once."""

    def __init__(
        self, snapshot: CohortSnapshot, highest_priority: Mapping[str, float], with_topology: frozenset[str]
    ) -> None:
        """`highest_priority` has the queues that admit Workloads, and `with_topology` names flavors."""
        self._snapshot = snapshot
        self._usage = snapshot.usage
        self._highest_priority = highest_priority
        self._with_topology = with_topology
        self._fair = snapshot.config.fair_sharing
        self._by_cohort: dict[ResourceNode, dict[Claim, list[_Claimant]]] = {}

    def contested_in_queue(self, queue: str) -> set[FlavorResource]:
        """Return the pairs for which a Workload of the queue could get as far as a search for victims."""
        spec = self._snapshot.tree.members[queue]
        node = self._snapshot.tree.nodes[queue]
        if spec.preempts_while_borrowing or (self._fair and spec.reclaims != "Never"):
            return set(spec.quotas)
        owners = [node]
        if len(node.ancestors) > 1 and self._snapshot.follows(Rule.HIERARCHICAL_PREEMPTION):
            owners += node.ancestors[:-1]
        return {
            pair
            for pair in spec.quotas
            if pair.flavor in self._with_topology or any(owner.subtree.get(pair) for owner in owners)
        }

    def against(self, queue: str) -> set[Claim]:
        """Return the other queues' claims that reach this queue's Workloads."""
        node = self._snapshot.tree.nodes[queue]
        borrowed = {pair for pair in self._usage.used[node] if self._usage.borrows(node, [pair])}
        claims: set[Claim] = set()
        if not borrowed:
            return claims
        own_side: list[ResourceNode] = []
        for own_top, cohort in zip(node.path, node.ancestors, strict=False):
            own_side.append(own_top)
            share = self._snapshot.share(own_top) if self._fair else NO_SHARE
            if self._fair and not share.weighted:
                break
            for claim, claimants in self._claims_below(cohort).items():
                # A queue that borrows one resource can lose a Workload for another, to a request that lacks both.
                if claim.pair not in borrowed and not claim.can_be_short:
                    continue
                if self._side_borrows(own_side, claim) and _any_prevails(claimants, own_top, share):
                    claims.add(claim)
        return claims

    def _side_borrows(self, side: list[ResourceNode], claim: Claim) -> bool:
        """Return whether a queue, and where that is asked the Cohorts above it, borrow what a claimant may lack."""
        if len(side) > 1 and (self._fair or not self._snapshot.follows(Rule.HIERARCHICAL_PREEMPTION)):
            side = side[:1]
        return all(self._usage.borrows(node, claim.covered) for node in side)

    def _claims_below(self, cohort: ResourceNode) -> dict[Claim, list[_Claimant]]:
        if cohort not in self._by_cohort:
            claims: dict[Claim, list[_Claimant]] = {}
            for top in cohort.children:
                for queue in self._snapshot.tree.queues_among(descendants(top)):
                    if queue.reclaims == "Never" or queue.name not in self._highest_priority:
                        continue
                    for claim, least_share in self._claims_of(queue, top):
                        claims.setdefault(claim, []).append(_Claimant(least_share, top))
            for claimants in claims.values():
                claimants.sort(key=lambda claimant: claimant.least_share or NO_SHARE)
            self._by_cohort[cohort] = claims
        return self._by_cohort[cohort]

    def _claims_of(self, queue: ClusterQueue, top: ResourceNode) -> Iterator[tuple[Claim, Share | None]]:
        """Yield a queue's claims on those beside `top`, each with the share that must not exceed theirs."""
        node = self._snapshot.tree.nodes[queue.name]
        side = list(node.path[: node.path.index(top) + 1])
        covered = frozenset(queue.quotas)
        highest_lower = self._highest_priority[queue.name] - 1
        by_priority = queue.reclaims != "Any"
        by_policy = highest_lower if by_priority else math.inf
        threshold = math.inf if queue.max_priority_threshold is None else queue.max_priority_threshold
        least_share = self._least_share(queue, top) if self._fair else None

        for pair in queue.quotas:
            available = self._usage.available(node, pair)
            in_topology = pair.flavor in self._with_topology
            # So much it gets without taking any from the other side, unless it is Nodes that it lacks.
            withheld = sum(self._usage.unlent(member, pair) for member in side)
            uncontested = 0 if in_topology else min(withheld, available)

            entitled = self._entitlement(side, pair)
            if entitled > uncontested:
                yield Claim(pair, by_priority, by_policy, in_topology or entitled > available, covered), None

            headroom = node.potential_available(pair) - self._usage.used[node].get(pair, 0)
            if headroom <= uncontested and not (in_topology and queue.preempts_within != "Never"):
                continue
            can_be_short = in_topology or headroom > available
            if self._fair:
                yield Claim(pair, by_priority, by_policy, can_be_short, covered), least_share
            elif queue.preempts_while_borrowing:
                yield Claim(pair, True, min(highest_lower, threshold), can_be_short, covered), None
            if not self._fair and self._may_return_to_nominal(queue, pair):
                yield Claim(pair, by_priority, by_policy, can_be_short, covered), None

    def _entitlement(self, side: list[ResourceNode], pair: FlavorResource) -> int:
        """Return the most that a queue may take back, by its own quota or that of a Cohort on its side."""
        if self._fair and not self._snapshot.follows(Rule.FAIR_PREEMPTION_WITHIN_NOMINAL):
            return 0
        if len(side) > 1 and (self._fair or not self._snapshot.follows(Rule.HIERARCHICAL_PREEMPTION)):
            side = side[:1]
        most = 0
        withheld_below = 0
        for node in side:
            most = max(most, withheld_below + max(0, self._usage.unused(node, pair)))
            withheld_below += self._usage.unlent(node, pair)
        return most

    def _may_return_to_nominal(self, queue: ClusterQueue, pair: FlavorResource) -> bool:
        """Return whether it could get within its nominal quota by its own victims, and still need others' too.

        That takes Nodes that they occupy, or a Cohort that holds more than its quota.
        """
        node = self._snapshot.tree.nodes[queue.name]
        if not queue.preempts_while_borrowing or queue.preempts_within == "Never" or not node.subtree.get(pair):
            return False
        return pair.flavor in self._with_topology or self._usage.borrows(node.root, [pair])

    def _least_share(self, queue: ClusterQueue, top: ResourceNode) -> Share:
        """Return how low the share of a queue's side can fall. Victims on that side lower it, if it has any."""
        if top.children or queue.preempts_within != "Never":
            return NO_SHARE
        return self._snapshot.share(top)


def _any_prevails(claimants: list[_Claimant], own_top: ResourceNode, own_share: Share) -> bool:
    """Return whether one on another side may preempt. They are in order of share, so the first of them decides."""
    for claimant in claimants:
        if claimant.top is not own_top:
            return claimant.least_share is None or claimant.least_share <= own_share
    return False
