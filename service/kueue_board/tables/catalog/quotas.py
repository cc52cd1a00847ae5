"""`quotas`, `cohort-quotas` and `local-queue-usage`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ...diagnosis.cache.cluster_queue import QueueState
from ...model import kinds
from ...model.quantity import base_units
from ...model.queues import FlavorResource, LocalQueue
from ...scheduler.cohort_limit import most_reserved
from ...scheduler.quota import CohortTree, QuotaStatus
from ...scope import ScopedState
from ..declare import Column, Columns, Link, Query, Table
from .counts import Counts, counts_in, demand_for
from .queues import cluster_queues, cohorts, is_active, root_of

_UNKNOWN = QuotaStatus(*[None] * len(QuotaStatus._fields))


@dataclass
class _QueueWorkloads:
    """Shared by a queue's rows, and counted only if a query needs it."""

    state: QueueState
    scoped: ScopedState

    @cached_property
    def counts(self) -> Counts:
        return counts_in([self.state], self.scoped)


class QuotaRow(NamedTuple):
    cluster_queue: str | None
    cohort: str | None
    flavor: str
    resource: str
    figures: QuotaStatus
    local_queue: LocalQueue | None = None
    tree: CohortTree | None = None
    """For a Cohort's row."""
    workloads: _QueueWorkloads | None = None
    """For a ClusterQueue's row."""


def _queue_rows(scoped: ScopedState, query: Query) -> Iterator[QuotaRow]:
    for queue, state in cluster_queues(scoped, query.named("cluster_queue")):
        workloads = _QueueWorkloads(state, scoped)
        yield from (
            QuotaRow(queue.name, queue.cohort, *pair, each, workloads=workloads) for pair, each in state.quota.items()
        )


def _cohort_rows(scoped: ScopedState, query: Query) -> Iterator[QuotaRow]:
    asked = query.named("cohort")
    for cohort, state in cohorts(scoped):
        if asked is None or cohort.name in asked:
            figures = state.tree.cohort_status(cohort.name)
            yield from (QuotaRow(None, cohort.name, *pair, each, tree=state.tree) for pair, each in figures)


def _usage_rows(scoped: ScopedState, query: Query) -> Iterator[QuotaRow]:
    for namespace in scoped.namespaces(query.named("namespace")):
        for _, local in sorted(scoped.view.of(kinds.LOCAL_QUEUES, namespace).items()):
            state = scoped.cluster.queues[local.cluster_queue]
            shared = state.quota
            for pair in dict.fromkeys((*shared, *(local.reserved or ()), *(local.used or ()))):
                reserved, used = (
                    None if usage is None else usage.get(pair, 0) for usage in (local.reserved, local.used)
                )
                figures = shared.get(pair, _UNKNOWN)._replace(reserved=reserved, used=used, borrowed=None)
                cohort = state.queue.cohort if state.queue else None
                yield QuotaRow(local.cluster_queue, cohort, pair.flavor, pair.resource, figures, local)


def _utilization(row: QuotaRow, _: ScopedState) -> float | None:
    reserved, nominal = row.figures.reserved, row.figures.nominal
    return reserved / nominal if nominal and reserved is not None else None


def _lent(figures: QuotaStatus) -> int | None:
    if figures.nominal is None or figures.reserved is None or figures.available is None:
        return None
    return max(0, figures.nominal - figures.reserved - figures.available)


def _borrowed_share(row: QuotaRow, scoped: ScopedState) -> float | None:
    if not (borrowed := row.figures.borrowed):
        return borrowed
    tree = row.tree or scoped.cluster.tree_of[row.cluster_queue or ""].tree
    pool = tree.cohort_nodes[row.cohort or ""].path[-1].subtree.get(FlavorResource(row.flavor, row.resource))
    return borrowed / pool if pool and tree.complete else None


def _active(row: QuotaRow, scoped: ScopedState) -> bool | None:
    local = row.local_queue
    if local and (local.stop_policy or (local.active and local.active.status is False)):
        return False
    return is_active(scoped.cluster.queues[row.cluster_queue])


def _free_now(row: QuotaRow, scoped: ScopedState) -> float | None:
    return 0 if _active(row, scoped) is False else base_units(row.resource, row.figures.available)


def _max_reserved(row: QuotaRow, _: ScopedState) -> float | None:
    if row.figures.potential_available is None or not (row.tree and row.cohort):
        return None
    return base_units(row.resource, most_reserved(row.tree, row.cohort, FlavorResource(row.flavor, row.resource)))


def _pending_demand(row: QuotaRow, _: ScopedState) -> float | None:
    return demand_for(row.workloads.counts, row.resource) if row.workloads else None


def _own_nominal(row: QuotaRow, scoped: ScopedState) -> float | None:
    cohort = scoped.view.of(kinds.COHORTS).get(row.cohort or "")
    quota = cohort.quotas.get(FlavorResource(row.flavor, row.resource)) if cohort else None
    return base_units(
        row.resource, quota.nominal if quota else 0 if scoped.view.knows_optional(kinds.COHORTS) else None
    )


_column = Columns[QuotaRow]()


def _amount(
    name: str, description: str, amount: Callable[[QuotaStatus], int | None], brief: bool = False
) -> Column[QuotaRow]:
    return _column.number(
        name, description, lambda row, _: base_units(row.resource, amount(row.figures)), "base units", brief=brief
    )


def _figures(nominal: str, borrowed: bool = True) -> list[Column[QuotaRow]]:
    return [
        _column.name("cohort", "The cohort.", lambda r, _: r.cohort),
        _column.name(
            "root", "The top of the cohort's tree.", lambda r, scoped: root_of(r.cohort, scoped), link=Link("cohort")
        ),
        _column.name("flavor", "The flavor.", lambda r, _: r.flavor),
        _column.name("resource", "The resource.", lambda r, _: r.resource),
        _amount("nominal", nominal, lambda f: f.nominal, brief=True),
        _amount(
            "borrowing_limit",
            "The most that may be borrowed; null is no limit.",
            lambda f: f.borrowing_limit,
            brief=True,
        ),
        _amount("lending_limit", "The most that may be lent; null is no limit.", lambda f: f.lending_limit, brief=True),
        _amount("reserved", "Held by Workloads that have quota. It is not measured consumption.", lambda f: f.reserved),
        _amount("used", "The part of that which admitted Workloads hold.", lambda f: f.used),
        *([_amount("borrowed", "The part of `reserved` that is borrowed.", lambda f: f.borrowed)] if borrowed else []),
        _amount(
            "available",
            "The quota within its reach now, with borrowing. Siblings' overlap: never add.",
            lambda f: f.available,
        ),
        _amount("max_available", "The most that could ever be reserved.", lambda f: f.potential_available),
        _column.number(
            "utilization",
            "`reserved` over `nominal`; above 1 when borrowing, and null where `nominal` is 0.",
            _utilization,
            "ratio",
            brief=True,
        ),
    ]


_CLUSTER_QUEUE = _column.name("cluster_queue", "The ClusterQueue.", lambda r, _: r.cluster_queue, brief=True)
_BORROWED_SHARE = _column.number(
    "borrowed_share",
    "`borrowed` over all that its cohort tree shares. `sort=-borrowed_share,-utilization` puts the largest borrowers "
    "first, also those without quota of their own.",
    _borrowed_share,
    "ratio",
)
_ADMITTING = (
    _column.flag("active", "The queue can admit Workloads.", _active),
    _column.number("free_now", "`available`, or 0 while the queue is stopped or inactive.", _free_now, "base units"),
)
_OF_THE_POOL: dict[str, dict[str, Any]] = {
    "available": {"label": "Free in pool", "description": "What is free in the pool that the queues below it share."},
    "max_available": {"label": "Pool size", "description": "The most that this pool could ever hold."},
}
TABLES = (
    Table(
        "quotas",
        "One row for each ClusterQueue, flavor and resource, by Kueue's cohort arithmetic.",
        (
            _CLUSTER_QUEUE,
            *_figures("The queue's own quota."),
            _amount(
                "lent", "Its own unused quota that it cannot have now, because others borrowed it.", _lent, brief=True
            ),
            _column.number(
                "pending_demand",
                "What the queue's pending Workloads ask for of the resource, in whichever flavor.",
                _pending_demand,
                "base units",
                brief=True,
            ),
            _BORROWED_SHARE,
            *_ADMITTING,
        ),
        _queue_rows,
        (kinds.CLUSTER_QUEUES,),
        (kinds.COHORTS, kinds.WORKLOADS),
        lambda row, scoped: scoped.sees_object("ClusterQueue", row.cluster_queue),
        brief="cluster_queue,flavor,resource,nominal,reserved,borrowed,free_now,max_available,utilization",
    ),
    Table(
        "cohort-quotas",
        "One row for each Cohort, flavor and resource, over everything below it. `available` and `max_available` are "
        "of the shared pool, without what lending limits keep back.",
        (
            *(
                replace(each, **_OF_THE_POOL.get(each.name, {}))
                for each in _figures("Its own quota and that of all below it.")
            ),
            _column.number(
                "own_nominal", "The quota on the Cohort object itself.", _own_nominal, "base units", brief=True
            ),
            _column.number(
                "max_reserved",
                "The most that the queues below it could ever hold together, within all limits.",
                _max_reserved,
                "base units",
            ),
            _BORROWED_SHARE,
        ),
        _cohort_rows,
        (kinds.CLUSTER_QUEUES, kinds.COHORTS),
        (),
        lambda row, scoped: (
            scoped.sees_object("Cohort", row.cohort) and scoped.sees_object("ResourceFlavor", row.flavor)
        ),
        brief="cohort,flavor,resource,nominal,reserved,max_reserved,available,utilization",
    ),
    Table(
        "local-queue-usage",
        "One row for each LocalQueue, flavor and resource: its own usage, beside its ClusterQueue's quota.",
        (
            _column.name("namespace", "The namespace.", lambda r, _: r.local_queue and r.local_queue.namespace),
            _column.name("local_queue", "The LocalQueue.", lambda r, _: r.local_queue and r.local_queue.name),
            _CLUSTER_QUEUE,
            *_figures("The ClusterQueue's own quota.", borrowed=False),
            *_ADMITTING,
        ),
        _usage_rows,
        (kinds.LOCAL_QUEUES,),
        (kinds.CLUSTER_QUEUES, kinds.COHORTS),
        lambda row, scoped: row.local_queue is not None and scoped.sees(row.local_queue.namespace),
        brief="namespace,local_queue,flavor,resource,reserved,used,free_now",
    ),
)
