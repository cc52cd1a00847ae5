"""The counting columns that `summary`, the queue tables and `namespaces` share."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.tally import Tally, add_up
from ...model import kinds
from ...model.quantity import base_units
from ...scope import ScopedState
from ..declare import Column, Columns, Item


class Counts(NamedTuple):
    tally: Tally
    pending_known: bool
    admitted_known: bool


def visible_tallies(queues: Iterable[QueueState], scoped: ScopedState) -> list[Tally]:
    tallies = [tally for queue in queues for tally in queue.tallies]
    if scoped.sees_all:
        return tallies
    return [tally for tally in tallies if tally.sample and scoped.sees(tally.sample.workload.namespace)]


def counts_of(tallies: Iterable[Tally], scoped: ScopedState, namespace: str | None = None) -> Counts:
    """A zero is real only if the Workloads, or at least the visibility API, could be read."""
    return Counts(add_up(tallies), *scoped.can_count(namespace))


def counts_in(queues: Sequence[QueueState], scoped: ScopedState) -> Counts:
    """Without their LocalQueues, waiting Workloads cannot be traced to the ClusterQueues that Kueue counts them in."""
    counts = counts_of(visible_tallies(queues, scoped), scoped)
    if any(state.queue and (state.queue.kueue_pending or 0) > len(state.pending) for state in queues):
        untraced = (tally.sample for tally in visible_tallies([scoped.cluster.queues[None]], scoped) if tally.pending)
        if any(info and not info.context.all_local_queues_known for info in untraced):
            return counts._replace(pending_known=False)
    return counts


def known_sum(counts: Counts, total: float | None) -> float | None:
    return None if not counts.pending_known or (counts.tally.unknown_requests and not total) else total


def demand_for(counts: Counts, resource: str) -> float | None:
    return known_sum(counts, base_units(resource, counts.tally.demand.get(resource, 0)))


_column = Columns[Counts]()
_COLUMNS = (
    _column.number(
        "pending", "Rows of `pending-workloads`.", lambda c, _: c.tally.pending if c.pending_known else None
    ),
    _column.number(
        "admitted", "Rows of `admitted-workloads`.", lambda c, _: c.tally.admitted if c.admitted_known else None
    ),
    _column.number(
        "never_starting",
        "Pending ones that can never start as submitted.",
        lambda c, _: c.tally.never_starting if c.admitted_known and c.pending_known else None,
        brief=True,
    ),
    _column.number(
        "admitted_not_running",
        "Admitted ones whose Pods are missing, unschedulable or still starting.",
        lambda c, scoped: c.tally.not_running if c.admitted_known and scoped.reads(kinds.PODS) else None,
    ),
    _column.number(
        "oldest_wait_seconds",
        "The longest wait of a pending one.",
        lambda c, scoped: c.tally.oldest_wait(scoped.now),
        "seconds",
    ),
    _column.number(
        "pending_cpu", "CPUs that the pending ones ask for.", lambda c, _: demand_for(c, "cpu"), "cores", brief=True
    ),
    _column.number("pending_memory_bytes", "Memory that they ask for.", lambda c, _: demand_for(c, "memory"), "bytes"),
    _column.number(
        "pending_gpu", "GPUs that they ask for.", lambda c, _: known_sum(c, c.tally.pending_gpu), brief=True
    ),
    _column.number(
        "unknown_requests",
        "Pending ones whose request is not wholly known, so that the sums may be low.",
        lambda c, _: c.tally.unknown_requests if c.pending_known else None,
    ),
    _column.number(
        "admitted_gpu",
        "GPUs that the admitted ones hold.",
        lambda c, _: c.tally.admitted_gpu if c.admitted_known else None,
    ),
)


def count_columns(counts: Callable[[Item], Counts]) -> list[Column[Item]]:
    return [column.through(counts) for column in _COLUMNS]
