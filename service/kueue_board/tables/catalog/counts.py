"""The counting columns that `summary`, the queue tables and `namespaces` share.

A count is null, and not zero, where the Workloads that it counts cannot be read.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.tally import Tally, add_up
from ...model import kinds
from ...model.quantity import base_units
from ...scope import ScopedState
from ..declare import Column, Columns, Item


class Counts(NamedTuple):
    """The sums over some Workloads, and which of them can be trusted."""

    tally: Tally
    pending_known: bool
    """The Workloads, or at least the visibility API, could be read."""
    admitted_known: bool
    """The Workloads could be read."""


def visible_tallies(queues: Iterable[QueueState], scoped: ScopedState) -> list[Tally]:
    """Return these queues' tallies of the namespaces that the caller sees."""
    tallies = [tally for queue in queues for tally in queue.tallies]
    if scoped.sees_all:
        return tallies
    return [tally for tally in tallies if tally.sample and scoped.sees(tally.sample.workload.namespace)]


def counts_of(tallies: Iterable[Tally], scoped: ScopedState, namespace: str | None = None) -> Counts:
    """Return the sum of tallies. With a namespace, only its own sources decide what is known."""
    pending_known, admitted_known = scoped.can_count(namespace)
    return Counts(add_up(tallies), pending_known, admitted_known)


def counts_in(queues: Sequence[QueueState], scoped: ScopedState) -> Counts:
    """Return the counts of the caller's Workloads in these ClusterQueues."""
    counts = counts_of(visible_tallies(queues, scoped), scoped)
    return counts._replace(pending_known=False) if may_miss_pending(queues, scoped) else counts


def may_miss_pending(queues: Iterable[QueueState], scoped: ScopedState) -> bool:
    """Return whether pending Workloads whose ClusterQueue is not known may belong to these."""
    return any(map(kueue_may_count_more_pending, queues)) and has_untraced_pending(scoped)


def kueue_may_count_more_pending(state: QueueState) -> bool:
    """Return whether a ClusterQueue's status leaves room for more pending Workloads than are traced to it."""
    if state.name is None:
        return False
    if state.queue is None or state.queue.kueue_pending is None:
        return True
    return state.queue.kueue_pending > len(state.pending)


def has_untraced_pending(scoped: ScopedState) -> bool:
    """Return whether some pending Workload's ClusterQueue is unknown because its LocalQueue cannot be read."""
    without_queue = scoped.cluster.queues[None]
    for tally in visible_tallies([without_queue], scoped):
        if tally.pending and tally.sample and not tally.sample.context.all_local_queues_known:
            return True
    return False


def demand_for(counts: Counts, resource: str) -> float | None:
    """Return what the pending Workloads ask for of a resource, in base units, or None if that is not known."""
    total = base_units(resource, counts.tally.demand.get(resource, 0))
    return _pending_sum_if_known(counts, total)


def _pending_sum_if_known(counts: Counts, total: float | None) -> float | None:
    if not counts.pending_known:
        return None
    # Where some requests are unknown, a sum above zero is still a lower bound, but zero would mislead.
    if counts.tally.unknown_requests and not total:
        return None
    return total


def _never_starting(counts: Counts, _: ScopedState) -> int | None:
    if not (counts.admitted_known and counts.pending_known):
        return None
    # As with the sums, a count above zero is still a lower bound.
    if counts.tally.may_never_start and not counts.tally.never_starting:
        return None
    return counts.tally.never_starting


_FOR_REASONS = kinds.WATCHED
"""What a column uses that counts Workloads by their reasons: all that a reason can rest on."""
_column = Columns[Counts]()
_COLUMNS = (
    _column.number(
        "pending",
        "Rows of `pending-workloads`.",
        lambda counts, _: counts.tally.pending if counts.pending_known else None,
    ),
    _column.number(
        "admitted",
        "Rows of `admitted-workloads`.",
        lambda counts, _: counts.tally.admitted if counts.admitted_known else None,
    ),
    _column.number(
        "never_starting",
        "Pending ones that are known never to start as submitted; null, and not 0, if that is open for some.",
        _never_starting,
        brief=True,
        rests_on="node_sizes",
        uses=_FOR_REASONS,
    ),
    _column.number(
        "admitted_not_running",
        "Admitted ones whose Pods are missing, unschedulable or still starting.",
        lambda counts, scoped: counts.tally.not_running if counts.admitted_known and scoped.reads(kinds.PODS) else None,
        uses=_FOR_REASONS,
    ),
    _column.number(
        "oldest_wait_seconds",
        "The longest wait of a pending one.",
        lambda counts, scoped: counts.tally.oldest_wait(scoped.now),
        "seconds",
    ),
    _column.number(
        "pending_cpu",
        "CPUs that the pending ones ask for.",
        lambda counts, _: demand_for(counts, "cpu"),
        "cores",
        brief=True,
    ),
    _column.number(
        "pending_memory_bytes", "Memory that they ask for.", lambda counts, _: demand_for(counts, "memory"), "bytes"
    ),
    _column.number(
        "pending_gpu",
        "GPUs that they ask for.",
        lambda counts, _: _pending_sum_if_known(counts, counts.tally.pending_gpu),
        brief=True,
    ),
    _column.number(
        "unknown_requests",
        "Pending ones whose request is not wholly known, so that the sums may be low.",
        lambda counts, _: counts.tally.unknown_requests if counts.pending_known else None,
    ),
    _column.number(
        "admitted_gpu",
        "GPUs that the admitted ones hold.",
        lambda counts, _: counts.tally.admitted_gpu if counts.admitted_known else None,
    ),
    _column.number(
        "may_never_start",
        "Pending ones whose `never_starts` is null, so that `never_starting` may be low.",
        lambda counts, _: counts.tally.may_never_start if counts.pending_known else None,
        uses=_FOR_REASONS,
    ),
)


def count_columns(counts: Callable[[Item], Counts]) -> list[Column[Item]]:
    """Return the counting columns for a table, given how to reach the counts of one of its items."""
    return [column.through(counts) for column in _COLUMNS]
