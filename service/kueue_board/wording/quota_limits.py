"""Wording for the borrowing limits and the weights that decide how much of a cohort's quota a queue gets."""

from ..diagnosis.reasons.fit import FitRow
from ..diagnosis.why.quota_limits import BorrowingLimit, ComparedShares
from .explanation import ScopedExplanation, Words
from .units import decimal, figure, listing


def limit_name(limit: BorrowingLimit) -> str:
    """Return `the borrowingLimit of ClusterQueue guests`, or that of a Cohort."""
    kind = "Cohort" if limit.holder.children else "ClusterQueue"
    return f"the borrowingLimit of {kind} {limit.holder.name}"


def limit_clause(limit: BorrowingLimit, row: FitRow) -> str:
    return f"{limit_name(limit)} is {figure(row.resource, limit.limit)}"


def with_deciding_setting(job: ScopedExplanation, words: Words) -> Words:
    """Return the words of a wait for quota, with the borrowing limit or the weights that cause it."""
    limit = job.limit_on_idle_quota
    if limit and job.short:
        return Words(
            f"{words.summary} The cohort has enough idle quota, but its queue may not borrow enough: "
            f"{limit_clause(limit, job.short)}.",
            f"{words.action} An administrator can raise {limit_name(limit)}.",
        )
    shares = job.compared_shares
    if shares is None:
        return words
    summary = f"{words.summary} {_compared(job, shares)}"
    if not _has_own_weight(job):
        return Words(summary, words.action)
    advice = f"For its weight to count, an administrator should put it on Cohort {shares.own.name}."
    return Words(summary, f"{words.action} {advice}")


def _has_own_weight(job: ScopedExplanation) -> bool:
    return job.queue.queue is not None and job.queue.queue.weight not in (None, 1)


def _weight(weight: float) -> str:
    """Return a weight to the last place that Kueue keeps, since 0 has a meaning of its own."""
    return decimal(weight, places=9)


def _compared(job: ScopedExplanation, shares: ComparedShares) -> str:
    others = "its siblings that borrow"
    if job.scoped.sees_all:
        others = listing([f"{other.name} (weight {_weight(other.weight)})" for other in shares.others])
    own = f"Cohort {shares.own.name} (weight {_weight(shares.own.weight)})"
    return (
        f"Fair sharing compares the share of {own} with that of {others}; the weight of ClusterQueue "
        f"{job.queue_name} counts only within its own Cohort."
    )
