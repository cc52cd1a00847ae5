"""Whom Kueue would evict to make room (scheduler/preemption/, with classical/ and fairsharing/).

Candidates are removed in order until the Workload fits, and those that turn out not to be needed are put back.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ..model.queues import FlavorResource
from .fair_sharing import Share, share_of
from .ordering import Request
from .quota import Quantity, ResourceNode
from .snapshot import Admitted, CohortSnapshot


class Victim(NamedTuple):
    workload: Admitted
    cause: str
    """As in the victim's Preempted condition."""


def may_preempt(snapshot: CohortSnapshot, queue: str) -> bool:
    spec = snapshot.tree.members[queue]
    return spec.preempts_within != "Never" or (spec.reclaims != "Never" and spec.cohort is not None)


def allowed_by(policy: str, request: Request, among: Iterable[Admitted]) -> list[Admitted]:
    priority, queued_at = request.priority, request.order.queued_at
    if policy == "LowerOrNewerEqualPriority":
        return [each for each in among if (each.order.priority, queued_at) < (priority, each.request.order.queued_at)]
    if policy == "LowerPriority":
        return [each for each in among if each.order.priority < priority]
    return list(among) if policy == "Any" else []


class VictimSearch:
    """For `usage`, of which the pairs in `short` do not fit. `also_fits` is a further condition."""

    def __init__(
        self,
        snapshot: CohortSnapshot,
        request: Request,
        usage: Quantity,
        short: Iterable[FlavorResource],
        also_fits: Callable[[], bool],
    ) -> None:
        self._snapshot, self._request, self._usage, self._also_fits = snapshot, request, usage, also_fits
        self._short = frozenset(short)
        self._spec, self._node = snapshot.tree.members[request.queue], snapshot.tree.nodes[request.queue]
        self._removed: list[Victim] = []

    def targets(self) -> tuple[Victim, ...]:
        """Empty if no eviction that the policies allow would make room."""
        own, others = self.candidates()
        if not own and not others:
            return ()
        if self._snapshot.config.fair_sharing:
            return self._remove_until_it_fits(self._by_share(others + own), may_borrow=True)
        for may_borrow, candidates in self._classical_attempts(own, others):
            if found := self._remove_until_it_fits(candidates, may_borrow):
                return found
        return ()

    def candidates(self) -> tuple[list[Admitted], list[Admitted]]:
        """Those that use what is short and that the policies allow: of its own queue, and of queues that borrow."""
        snapshot, short, spec = self._snapshot, self._short, self._spec
        held = (snapshot.admitted or {}).get(spec.name, ())
        own = allowed_by(spec.preempts_within, self._request, held)
        own.sort(key=lambda each: (each.order.running, -each.request.order.usage, each.order))
        snapshot.budget.spend(1 + len(held) // 16)
        others: list[Admitted] = []
        if spec.reclaims != "Never":
            borrowers = {name for name, node in snapshot.tree.nodes.items() if self._borrows(node)} - {spec.name}
            everyone = snapshot.candidates() if borrowers else []
            others = allowed_by(spec.reclaims, self._request, [w for w in everyone if w.request.queue in borrowers])
            snapshot.budget.spend(len(snapshot.tree.nodes) // 4 + len(everyone) // 16)
        return [w for w in own if not short.isdisjoint(w.usage)], [w for w in others if not short.isdisjoint(w.usage)]

    def _borrows(self, node: ResourceNode) -> bool:
        return self._snapshot.usage.borrows(node, self._short)

    def _fits(self, may_borrow: bool) -> bool:
        snapshot = self._snapshot
        snapshot.budget.spend(2)
        if not may_borrow and any(n > snapshot.usage.unused(self._node, pair) for pair, n in self._usage.items()):
            return False
        return snapshot.fits(self._node.name, self._usage) and self._also_fits()

    def _remove_until_it_fits(self, candidates: Iterable[Victim], may_borrow: bool) -> tuple[Victim, ...]:
        count = self._snapshot.count
        removed: dict[Victim, None] = {}
        try:
            for target in candidates:
                count(target.workload, -1)
                removed[target] = None
                if self._fits(may_borrow):
                    break
            else:
                return ()
            for target in list(removed)[-2::-1]:
                count(target.workload, 1)
                del removed[target]
                if not self._fits(may_borrow):
                    count(target.workload, -1)
                    removed[target] = None
            return tuple(removed)
        finally:
            for target in removed:
                count(target.workload, 1)

    def _branch(self, queue: str) -> tuple[ResourceNode, list[ResourceNode]]:
        """Below the common ancestor with another queue: the top node on this side, and all on that side, upwards."""
        ours, theirs = self._node.path, self._snapshot.tree.nodes[queue].path
        return [node for node in ours if node not in theirs][-1], [node for node in theirs if node not in ours]

    def _entitled(self) -> tuple[ResourceNode, ...]:
        """The lowest node whose own quota holds the whole request, and those above it. They may take it back."""
        usage, rest = self._snapshot.usage, self._usage
        for node in self._node.path:
            if all(amount <= usage.unused(node, pair) for pair, amount in rest.items()):
                return node.path
            rest = {pair: max(0, amount - usage.unlent(node, pair)) for pair, amount in rest.items()}
        return ()

    def _classical_attempts(
        self, own: list[Admitted], others: list[Admitted]
    ) -> Iterator[tuple[bool, Iterator[Victim]]]:
        usage, spec, branch = self._snapshot.usage, self._spec, cache(self._branch)
        entitled = self._entitled()
        still_borrowing = {
            name for name in {w.request.queue for w in others} if all(map(self._borrows, branch(name)[1]))
        }
        reclaimable = {name for name in still_borrowing if branch(name)[0] in entitled}
        by_right = [each for each in others if each.request.queue in reclaimable]
        by_priority = [
            each for each in others if each.request.queue in still_borrowing and each.request.queue not in reclaimable
        ]
        ordered = sorted(by_right + by_priority + own, key=lambda each: each.order.running)
        threshold = self._request.priority - 1
        if spec.max_priority_threshold is not None:
            threshold = min(threshold, spec.max_priority_threshold)

        def candidates(may_borrow: bool) -> Iterator[Victim]:
            for each in ordered:
                queue = each.request.queue
                if queue == spec.name:
                    yield Victim(each, "InClusterQueue")
                elif all(map(self._borrows, branch(queue)[1])):
                    if queue not in reclaimable and spec.preempts_while_borrowing and each.order.priority <= threshold:
                        yield Victim(each, "InCohortReclaimWhileBorrowing")
                    elif queue in reclaimable or not may_borrow:
                        yield Victim(each, "InCohortReclamation")

        below_nominal = all(usage.unused(self._node, pair) > 0 for pair in self._short)
        if not still_borrowing or not (spec.preempts_while_borrowing or below_nominal):
            attempts: tuple[bool, ...] = (True,)
        else:
            attempts = (True, False) if spec.preempts_while_borrowing or by_right else (False, True)
        return ((may_borrow, candidates(may_borrow)) for may_borrow in attempts)

    def _by_share(self, candidates: list[Admitted]) -> Iterator[Victim]:
        """From the queue with the highest share each time. The shares on this side count the new Workload."""
        snapshot, node = self._snapshot, self._node
        within_nominal = all(self._usage[pair] <= snapshot.usage.unused(node, pair) for pair in self._short)
        shares: dict[ResourceNode, Share] = {}

        def share(of: ResourceNode, without: Admitted | None = None) -> Share:
            snapshot.budget.spend(2)
            changes = [(node, self._usage, 1)] if of in node.path else []
            changes += [(snapshot.tree.nodes[without.request.queue], without.usage, -1)] if without else []
            for changed, amounts, sign in changes:
                snapshot.usage.add(changed, amounts, sign)
            found = share_of(snapshot.usage, of)
            for changed, amounts, sign in changes:
                snapshot.usage.add(changed, amounts, -sign)
            return found

        def highest(top: ResourceNode) -> ResourceNode | None:
            if not top.children:
                return top if waiting.get(top) else None
            children = [each for each in top.children if each.children or waiting.get(each)]
            snapshot.budget.spend(len(children) // 4)
            shares.update({each: share(each) for each in children if each not in shares})
            # Of equal shares, a Cohort goes first, and then the queue with the first candidate.
            children.sort(
                key=lambda each: (
                    (0,) if each.children else (1, waiting[each][0].order.running, each is node, waiting[each][0].order)
                )
            )
            children.sort(key=shares.__getitem__, reverse=True)
            found = (highest(each) for each in children if shares[each].weighted or each in node.path)
            return next(filter(None, found), None)

        for turn, strategy in enumerate(snapshot.config.preemption_strategies):
            waiting: dict[ResourceNode, deque[Admitted]] = {}
            for each in candidates:
                waiting.setdefault(snapshot.tree.nodes[each.request.queue], deque()).append(each)
            candidates = []
            while queue := highest(node.path[-1]):
                victim = waiting[queue].popleft()
                if turn:
                    del waiting[queue]
                if queue is node or within_nominal:
                    yield Victim(victim, "InClusterQueue" if queue is node else "InCohortReclamation")
                else:
                    ours, (*_, theirs) = self._branch(queue.name)
                    final = strategy == "LessThanOrEqualToFinalShare"
                    if not (share(ours) <= share(theirs, victim) if final else share(ours) < shares[theirs]):
                        candidates.append(victim)
                        continue
                    yield Victim(victim, "InCohortFairSharing")
                for changed in queue.path:
                    shares.pop(changed, None)
