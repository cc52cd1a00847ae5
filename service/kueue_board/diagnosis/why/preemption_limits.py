"""Why Kueue preempts nobody for a Workload that is short of quota."""

from collections.abc import Sequence
from typing import Literal

from ...scheduler.evaluate import evaluate
from ...scheduler.fungibility import fungibility_of
from ...scheduler.ordering import Request
from ...scheduler.preemption import allowed_by
from ...scheduler.snapshot import Admitted, CohortSnapshot
from ..reasons.fit import FitRow
from .explanation import Explanation

PreemptionLimit = Literal[
    "own_policy",
    "own_priority",
    "reclaim_policy",
    "none_borrows",
    "borrowers_priority",
    "would_borrow",
    "share",
    "too_few",
    "preference",
]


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
    limits = (_limit_in_queue(queue.preempts_within, request, own), _limit_in_cohort(snapshot, request, short))
    return [limit for limit in dict.fromkeys(limits) if limit]


def _limit_in_queue(policy: str, request: Request, holders: Sequence[Admitted]) -> PreemptionLimit | None:
    """Return what protects the holders in its own ClusterQueue, whose withinClusterQueue is `policy`."""
    if not holders:
        return None
    if policy == "Never":
        return "own_policy" if allowed_by("LowerPriority", request, holders) else None
    return "too_few" if allowed_by(policy, request, holders) else "own_priority"


def _limit_in_cohort(snapshot: CohortSnapshot, request: Request, short: FitRow) -> PreemptionLimit | None:
    """Return what protects the holders in the other ClusterQueues of its cohort tree."""
    queue = snapshot.tree.members[request.queue]
    nodes = snapshot.tree.nodes
    unused_nominal = snapshot.usage.unused(nodes[queue.name], short.pair)
    has_lent = unused_nominal > (short.available or 0)
    if queue.reclaims == "Never" and not has_lent:
        return None
    others = (admitted for admitted in snapshot.candidates() if admitted.request.queue != queue.name)
    holders = [admitted for admitted in others if admitted.usage.get(short.pair)]
    if not holders:
        return None
    borrowing = {name for name, node in nodes.items() if snapshot.usage.borrows(node, [short.pair])}
    borrowers = [admitted for admitted in holders if admitted.request.queue in borrowing]

    if queue.reclaims == "Never":
        return "reclaim_policy" if borrowers else None
    if not borrowers:
        return "none_borrows"
    if not allowed_by(queue.reclaims, request, borrowers):
        return "borrowers_priority"
    must_borrow = (short.requested or 0) > unused_nominal
    if must_borrow and snapshot.config.fair_sharing:
        return "share"
    if must_borrow and not queue.preempts_while_borrowing:
        return "would_borrow"
    return "too_few"
