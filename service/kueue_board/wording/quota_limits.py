"""Wording for the borrowing limits and the weights that decide how much of a cohort's quota a queue gets."""

from collections.abc import Iterable, Sequence

from ..diagnosis.reasons.fit import FitRow
from ..diagnosis.why.quota_limits import (
    BorrowingLimit,
    ComparedShares,
    RaisedLimit,
    compared_shares,
    limit_on_idle_quota,
    raises_for_idle_quota,
)
from .explanation import ScopedExplanation, Words
from .units import decimal, figure, flavor_names, listing, quantity


def limit_name(limit: BorrowingLimit) -> str:
    """Return `the borrowingLimit of ClusterQueue guests`, or that of a Cohort."""
    kind = "Cohort" if limit.holder.children else "ClusterQueue"
    return f"the borrowingLimit of {kind} {limit.holder.name}"


def limit_clause(limit: BorrowingLimit, row: FitRow) -> str:
    return f"{limit_name(limit)} is {figure(row.resource, limit.limit)}"


def from_to(resource: str, present: int, raised: int) -> str:
    """Return `from 24 to 28 GPUs`."""
    return f"from {figure(resource, present)} to {quantity(resource, raised)}"


def in_flavors(amounts: Iterable[tuple[str, str]]) -> str:
    """Return `2 GPUs and 4 CPUs in flavor a, and 1 GPU in flavor b`, from each amount's flavor and text."""
    by_flavor: dict[str, list[str]] = {}
    for flavor, amount in amounts:
        by_flavor.setdefault(flavor, []).append(amount)
    return ", and ".join(f"{listing(texts)} in {flavor_names([flavor])}" for flavor, texts in by_flavor.items())


def raise_clause(limit: BorrowingLimit, raises: Sequence[RaisedLimit]) -> str:
    """Return `raise the borrowingLimit of ClusterQueue guests from 2 to 4 GPUs in flavor a`."""
    amounts = ((pair.flavor, from_to(pair.resource, present, needed)) for pair, present, needed in raises)
    return f"raise {limit_name(limit)} {in_flavors(amounts)}"


def with_deciding_setting(job: ScopedExplanation, words: Words) -> Words:
    """Return the words of a wait for quota, with the borrowing limit or the weights that cause it."""
    limit = limit_on_idle_quota(job)
    if limit and job.short and raises_for_idle_quota(job, limit):
        return Words(
            f"{words.summary} The cohort has enough idle quota, but its queue is not allowed to borrow enough: "
            f"{limit_clause(limit, job.short)}.",
            f"{words.action} An administrator can raise {limit_name(limit)}.",
        )
    shares = compared_shares(job)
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
