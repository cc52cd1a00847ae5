"""Why Kueue preempts nobody for a Workload that is short of quota."""

from collections.abc import Mapping, Sequence
from typing import Literal

from ...scheduler.evaluate import evaluate
from ...scheduler.fungibility import fungibility_of
from ...scheduler.ordering import Request
from ...scheduler.preemption import Preemptor, allowed_by
from ...scheduler.rules import Rule
from ...scheduler.snapshot import Admitted, CohortSnapshot
from ..cache.cluster_queue import QueueState
from ..reasons.fit import FitRow
from .explanation import Explanation

PreemptionLimit = Literal[
    "own_policy",
    "own_priority",
    "reclaim_policy",
    "none_borrows",
    "inactive_borrower",
    "borrowers_priority",
    "would_borrow",
    "share",
    "too_few",
    "preference",
]
"""A rule that keeps Kueue from preempting. `wording/preemption.py` says in a sentence what each one means."""


def preemption_limits(job: Explanation) -> list[PreemptionLimit]:
    """Return one limit for its own queue and one for the cohort, each only where there is anybody to preempt."""
    snapshot = job.snapshot
    short = job.short
    request = job.queue.members.request(job.info)
    if not (snapshot and request and short and job.outcome == "waits"):
        return []
    queue = snapshot.tree.members[request.queue]
    if fungibility_of(snapshot, queue.name).prefers_preemption and evaluate(snapshot.copy(), request).taken_to_fit:
        return ["preference"]
    own = [admitted for admitted in (snapshot.admitted or {}).get(queue.name, ()) if admitted.usage.get(short.pair)]
    in_queue = _limit_in_queue(queue.preempts_within, request, own)
    in_cohort = _limit_in_cohort(snapshot, request, short, job.cluster.queues)
    return [limit for limit in dict.fromkeys([in_queue, in_cohort]) if limit]


def _limit_in_queue(policy: str, request: Request, holders: Sequence[Admitted]) -> PreemptionLimit | None:
    """Return what protects the holders in its own ClusterQueue, whose withinClusterQueue is `policy`."""
    if not holders:
        return None
    if policy == "Never":
        return "own_policy" if allowed_by("LowerPriority", request, holders) else None
    return "too_few" if allowed_by(policy, request, holders) else "own_priority"


def _limit_in_cohort(
    snapshot: CohortSnapshot, request: Request, short: FitRow, queues: Mapping[str | None, QueueState]
) -> PreemptionLimit | None:
    """Return what protects the holders in the other ClusterQueues of its tree, or None if there is nothing to tell.

    The scheduler has already found no victims. This only names the first rule in the way, for the resource that is
    shortest, and falls back on "too_few", which is always true.
    """
    preemptor = Preemptor(snapshot, request, {short.pair: short.requested or 0}, [short.pair])
    queue = preemptor.spec
    unused_nominal = snapshot.usage.unused(preemptor.node, short.pair)
    has_lent = unused_nominal > (short.available or 0)  # Others hold the difference.
    if queue.reclaims == "Never" and not has_lent:
        return None

    other_queues = snapshot.tree.members.keys() - {queue.name}
    borrowing = {name for name in other_queues if preemptor.is_borrower(snapshot.tree.nodes[name])}
    others = (admitted for admitted in snapshot.candidates() if admitted.request.queue in other_queues)
    holders = [admitted for admitted in others if admitted.usage.get(short.pair)]
    borrowers = [admitted for admitted in holders if admitted.request.queue in borrowing]
    if queue.reclaims == "Never":
        return "reclaim_policy" if borrowers else None

    candidates = allowed_by(queue.reclaims, request, borrowers)
    if not candidates:
        if any(queues[name].members.faults for name in borrowing):
            return "inactive_borrower"
        if borrowers:
            return "borrowers_priority"
        return "none_borrows" if holders else None

    must_borrow = (short.requested or 0) > unused_nominal
    if must_borrow and snapshot.config.fair_sharing:
        return "share"
    if must_borrow and not queue.preempts_while_borrowing and not _its_cohort_may_reclaim(preemptor, candidates):
        return "would_borrow"
    return "too_few"


def _its_cohort_may_reclaim(preemptor: Preemptor, candidates: Sequence[Admitted]) -> bool:
    """Return whether a Cohort above its queue has the quota for it, and so may take some candidate's back."""
    if not preemptor.snapshot.follows(Rule.HIERARCHICAL_PREEMPTION):
        return False
    return bool(preemptor.reclaimable({admitted.request.queue for admitted in candidates}))
