"""Why Kueue preempts nobody for a Workload that is short of quota."""

from typing import Literal

from ...scheduler.evaluate import evaluate
from ...scheduler.ordering import Request
from ...scheduler.preemption import allowed_by
from ...scheduler.snapshot import CohortSnapshot
from ..reasons.fit import FitRow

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


def preemption_limits(snapshot: CohortSnapshot, request: Request, short: FitRow) -> list[PreemptionLimit]:
    """One for its own queue and one for the cohort, where there is anybody to preempt."""
    spec, usage, nodes, pair = snapshot.tree.members[request.queue], snapshot.usage, snapshot.tree.nodes, short.pair
    if spec.prefers_preemption and evaluate(snapshot.copy(), request).taken_to_fit:
        return ["preference"]
    holding = [each for each in snapshot.candidates() if each.usage.get(pair)]
    own = [each for each in holding if each.request.queue == spec.name]
    borrowing = {name for name, node in nodes.items() if name != spec.name and usage.borrows(node, [pair])}
    borrowers = [each for each in holding if each.request.queue in borrowing]
    unused = usage.unused(nodes[spec.name], pair)
    limits: list[PreemptionLimit] = []
    if spec.preempts_within == "Never":
        limits += ["own_policy"] if allowed_by("LowerPriority", request, own) else []
    elif own:
        limits.append("too_few" if allowed_by(spec.preempts_within, request, own) else "own_priority")
    if spec.reclaims == "Never":
        limits += ["reclaim_policy"] if borrowers and unused > (short.available or 0) else []
    elif not borrowers:
        limits += ["none_borrows"] if len(holding) > len(own) else []
    elif not allowed_by(spec.reclaims, request, borrowers):
        limits.append("borrowers_priority")
    elif (short.requested or 0) > unused and (snapshot.config.fair_sharing or not spec.preempts_while_borrowing):
        limits.append("share" if snapshot.config.fair_sharing else "would_borrow")
    else:
        limits.append("too_few")
    return list(dict.fromkeys(limits))
