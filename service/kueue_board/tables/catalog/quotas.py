"""`quotas`, `cohort-quotas` and `local-queue-usage`: the same figures for each flavor and resource, at three levels."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Unpack

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.queue_nodes import flavor_has_nodes
from ...diagnosis.cache.totals import is_gpu
from ...model import kinds
from ...model.quantity import base_units, is_bytes
from ...model.queues import FlavorResource, LocalQueue
from ...scheduler.quota import CohortTree, QuotaStatus, most_reserved
from ...scope import ScopedState
from ..declare import ACTIVE_TONES, Column, Columns, Display, Link, Query, RowValues, Table
from .counts import Counts, counts_in, demand_for
from .queue_state import HAS_NODES_DISPLAY, is_active_for, local_queue_is_active
from .queues import cluster_queues, cohorts, root_of

_UNKNOWN_FIGURES = QuotaStatus(**dict.fromkeys(QuotaStatus._fields))


@dataclass
class _QueueWorkloads:
    """A ClusterQueue's Workloads. Its rows share this, and they are counted only if a query needs that."""

    state: QueueState
    scoped: ScopedState

    @cached_property
    def counts(self) -> Counts:
        return counts_in([self.state], self.scoped)


class QuotaRow(NamedTuple):
    """The quota of one flavor and resource, for a ClusterQueue, a Cohort or a LocalQueue."""

    cluster_queue: str | None
    cohort: str | None
    flavor_resource: FlavorResource
    figures: QuotaStatus
    workloads: _QueueWorkloads | None = None
    """Only in a ClusterQueue's row."""
    tree: CohortTree | None = None
    """Only in a Cohort's row."""
    local_queue: LocalQueue | None = None
    """Only in a LocalQueue's row."""

    def in_base_units(self, amount: int | None) -> float | None:
        return base_units(self.flavor_resource.resource, amount)


def _cluster_queue_rows(scoped: ScopedState, query: Query) -> Iterator[QuotaRow]:
    for queue, state in cluster_queues(scoped, query.named("cluster_queue")):
        workloads = _QueueWorkloads(state, scoped)
        for flavor_resource, figures in state.quota.items():
            yield QuotaRow(queue.name, queue.cohort, flavor_resource, figures, workloads=workloads)


def _cohort_rows(scoped: ScopedState, query: Query) -> Iterator[QuotaRow]:
    asked = query.named("cohort")
    for cohort, tree in cohorts(scoped):
        if asked is None or cohort.name in asked:
            for flavor_resource, figures in tree.cohort_status(cohort.name):
                yield QuotaRow(None, cohort.name, flavor_resource, figures, tree=tree)


def _local_queue_rows(scoped: ScopedState, query: Query) -> Iterator[QuotaRow]:
    for namespace in scoped.namespaces(query.named("namespace")):
        local_queues = scoped.view.of(kinds.LOCAL_QUEUES, namespace)
        for name in sorted(local_queues):
            yield from _rows_of_local_queue(local_queues[name], scoped)


def _rows_of_local_queue(local_queue: LocalQueue, scoped: ScopedState) -> Iterator[QuotaRow]:
    """Yield its ClusterQueue's figures, with the LocalQueue's own usage in place of the ClusterQueue's."""
    state = scoped.cluster.queues[local_queue.cluster_queue]
    cohort = state.queue.cohort if state.queue else None
    # It may still hold what the ClusterQueue no longer offers.
    flavor_resources = dict.fromkeys((*state.quota, *(local_queue.reserved or ()), *(local_queue.used or ())))
    for flavor_resource in flavor_resources:
        figures = state.quota.get(flavor_resource, _UNKNOWN_FIGURES)._replace(
            reserved=_usage_of(flavor_resource, local_queue.reserved),
            used=_usage_of(flavor_resource, local_queue.used),
            borrowed=None,
        )
        yield QuotaRow(local_queue.cluster_queue, cohort, flavor_resource, figures, local_queue=local_queue)


def _usage_of(flavor_resource: FlavorResource, usage: Mapping[FlavorResource, int | None] | None) -> int | None:
    return None if usage is None else usage.get(flavor_resource, 0)


def _utilization(row: QuotaRow, _: ScopedState) -> float | None:
    figures = row.figures
    if figures.reserved is None or not figures.nominal:
        return None
    return figures.reserved / figures.nominal


def _lent(figures: QuotaStatus) -> int | None:
    if figures.nominal is None or figures.reserved is None or figures.available is None:
        return None
    unused = figures.nominal - figures.reserved
    return max(0, unused - figures.available)


def _share_of_pool(amount: int | None, row: QuotaRow, scoped: ScopedState) -> float | None:
    """Return an amount as a share of all that the root of the cohort tree has to lend."""
    if not amount:
        return amount
    tree = row.tree or scoped.cluster.tree_of[row.cluster_queue or ""].tree
    root = tree.cohort_nodes[row.cohort or ""].path[-1]
    pool = root.subtree.get(row.flavor_resource)
    if not pool or not tree.complete:
        return None
    return amount / pool


def _is_active(row: QuotaRow, scoped: ScopedState) -> bool | None:
    """Return whether the ClusterQueue can admit Workloads, and in a LocalQueue's row, whether both can."""
    if row.local_queue and local_queue_is_active(row.local_queue, scoped) is False:
        return False
    return is_active_for(scoped.cluster.queues[row.cluster_queue], scoped)


def _has_nodes(row: QuotaRow, scoped: ScopedState) -> bool | None:
    return flavor_has_nodes(scoped.cluster, scoped.cluster.queues[row.cluster_queue], row.flavor_resource.flavor)


def _free_now(row: QuotaRow, scoped: ScopedState) -> float | None:
    if _is_active(row, scoped) is False:
        return 0
    return row.in_base_units(row.figures.available)


def _max_reserved(row: QuotaRow, _: ScopedState) -> float | None:
    if row.figures.potential_available is None or not row.tree or not row.cohort:
        return None
    return row.in_base_units(most_reserved(row.tree, row.cohort, row.flavor_resource))


def _pending_demand(row: QuotaRow, _: ScopedState) -> float | None:
    if row.workloads is None:
        return None
    return demand_for(row.workloads.counts, row.flavor_resource.resource)


def _own_nominal(row: QuotaRow, scoped: ScopedState) -> float | None:
    """Return the quota on the Cohort object itself: 0 if it has none, and None if Cohorts cannot be read."""
    cohort = scoped.view.of(kinds.COHORTS).get(row.cohort or "")
    if cohort and row.flavor_resource in cohort.quotas:
        return row.in_base_units(cohort.quotas[row.flavor_resource].nominal)
    if scoped.view.knows_optional(kinds.COHORTS):
        return row.in_base_units(0)
    return None


def _no_limit(row: RowValues) -> str | None:
    return None if row["nominal"] is None else "no limit"


_column = Columns[QuotaRow]()


def _figure(
    name: str, description: str, read: Callable[[QuotaStatus], int | None], **display: Unpack[Display]
) -> Column[QuotaRow]:
    """Return a column that is one of a row's figures, in base units."""
    return _column.number(
        name, description, lambda row, _: row.in_base_units(read(row.figures)), "base units", **display
    )


def _quota_columns(nominal_description: str) -> list[Column[QuotaRow]]:
    """Return the columns that all three tables have, from `cohort` to `used`."""
    return [
        _column.name("cohort", "The cohort.", lambda row, _: row.cohort, link=Link("cohort")),
        _column.name(
            "root",
            "The top of the cohort's tree.",
            lambda row, scoped: root_of(row.cohort, scoped),
            link=Link("cohort"),
        ),
        _column.name("flavor", "The flavor.", lambda row, _: row.flavor_resource.flavor, link=Link("flavor")),
        _column.name("resource", "The resource.", lambda row, _: row.flavor_resource.resource),
        _figure("nominal", nominal_description, lambda figures: figures.nominal, brief=True),
        _figure(
            "borrowing_limit",
            "The most that may be borrowed; null is no limit.",
            lambda figures: figures.borrowing_limit,
            brief=True,
            if_null=_no_limit,
        ),
        _figure(
            "lending_limit",
            "The most that may be lent; null is no limit.",
            lambda figures: figures.lending_limit,
            brief=True,
            if_null=_no_limit,
        ),
        _figure(
            "reserved",
            "Held by Workloads that have quota. It is not measured consumption.",
            lambda figures: figures.reserved,
        ),
        _figure("used", "The part of that which admitted Workloads hold.", lambda figures: figures.used),
    ]


_CLUSTER_QUEUE = _column.name(
    "cluster_queue", "The ClusterQueue.", lambda row, _: row.cluster_queue, link=Link("cluster_queue"), brief=True
)
_BORROWED = _figure("borrowed", "The part of `reserved` that is borrowed.", lambda figures: figures.borrowed)
_AVAILABLE = _figure(
    "available",
    "The quota within its reach now, with borrowing. Siblings' overlap: never add.",
    lambda figures: figures.available,
)
_MAX_AVAILABLE = _figure(
    "max_available", "The most that could ever be reserved.", lambda figures: figures.potential_available
)
_UTILIZATION = _column.number(
    "utilization",
    "`reserved` over `nominal`; above 1 when borrowing, and null where `nominal` is 0.",
    _utilization,
    "ratio",
    brief=True,
    place="always",
    if_null=lambda row: "all borrowed" if row["reserved"] else "no quota",
    sorted_after=["borrowed_share"],
)
_BORROWED_SHARE = _column.number(
    "borrowed_share",
    "`borrowed` over all that its cohort tree shares. `sort=-borrowed_share,-utilization` puts the largest borrowers "
    "first, also those without quota of their own.",
    lambda row, scoped: _share_of_pool(row.figures.borrowed, row, scoped),
    "ratio",
)
_IS_GPU = _column.flag(
    "is_gpu",
    "`--gpu-resources` names the resource.",
    lambda row, scoped: is_gpu(row.flavor_resource.resource, scoped.cluster.gpu_resources),
)
_IN_BYTES = _column.flag(
    "in_bytes",
    "The resource is counted in bytes: memory, storage or huge pages.",
    lambda row, _: is_bytes(row.flavor_resource.resource),
)
_ACTIVE = _column.flag("active", "The queue can admit Workloads.", _is_active, tones=ACTIVE_TONES)
_HAS_NODES = _column.flag(
    "has_nodes",
    "The flavor has a usable Node; null if that is not known, or an admission check finds the Nodes.",
    _has_nodes,
    **HAS_NODES_DISPLAY,
)
_FREE_NOW = _column.number(
    "free_now", "`available`, or 0 while the queue is stopped or inactive.", _free_now, "base units"
)

_QUOTAS = Table(
    "quotas",
    "One row for each ClusterQueue, flavor and resource, by Kueue's cohort arithmetic.",
    columns=(
        _CLUSTER_QUEUE,
        *_quota_columns("The queue's own quota."),
        _BORROWED,
        _AVAILABLE,
        _MAX_AVAILABLE,
        _UTILIZATION,
        _figure("lent", "Its own unused quota that it cannot have now, because others borrowed it.", _lent, brief=True),
        _column.number(
            "pending_demand",
            "What the queue's pending Workloads ask for of the resource, in whichever flavor.",
            _pending_demand,
            "base units",
            own_part=True,
            brief=True,
        ),
        _BORROWED_SHARE,
        _ACTIVE,
        _FREE_NOW,
        _IS_GPU,
        _column.number(
            "lent_share",
            "`lent` over all that its cohort tree shares. Unlike `lent`, it compares between resources.",
            lambda row, scoped: _share_of_pool(_lent(row.figures), row, scoped),
            "ratio",
        ),
        _HAS_NODES,
        _IN_BYTES,
    ),
    items=_cluster_queue_rows,
    needs=(kinds.CLUSTER_QUEUES,),
    uses=(kinds.COHORTS, kinds.WORKLOADS),
    visible=lambda row, scoped: scoped.sees_object("ClusterQueue", row.cluster_queue),
    tenant_note="Only your queues are listed. What is reserved covers every team, and the pending demand only yours.",
    brief="cluster_queue,flavor,resource,nominal,reserved,borrowed,free_now,max_available,utilization",
)


def _sees_cohort_row(row: QuotaRow, scoped: ScopedState) -> bool:
    return scoped.sees_object("Cohort", row.cohort) and scoped.sees_object("ResourceFlavor", row.flavor_resource.flavor)


_COHORT_QUOTAS = Table(
    "cohort-quotas",
    "One row for each Cohort, flavor and resource, over everything below it. `available` and `max_available` are "
    "of the shared pool, without what lending limits keep back.",
    columns=(
        *_quota_columns("Its own quota and that of all below it."),
        _BORROWED,
        replace(
            _AVAILABLE, label="Free in pool", description="What is free in the pool that the queues below it share."
        ),
        replace(_MAX_AVAILABLE, label="Pool size", description="The most that this pool could ever hold."),
        _UTILIZATION,
        _column.number("own_nominal", "The quota on the Cohort object itself.", _own_nominal, "base units", brief=True),
        _column.number(
            "max_reserved",
            "The most that the queues below it could ever hold together, within all limits.",
            _max_reserved,
            "base units",
        ),
        _BORROWED_SHARE,
        _IS_GPU,
        _IN_BYTES,
    ),
    items=_cohort_rows,
    needs=(kinds.CLUSTER_QUEUES, kinds.COHORTS),
    visible=_sees_cohort_row,
    tenant_note="Only your Cohorts and flavors are listed. Their figures cover every team.",
    brief="cohort,flavor,resource,nominal,reserved,max_reserved,available,utilization",
)

_LOCAL_QUEUE_USAGE = Table(
    "local-queue-usage",
    "One row for each LocalQueue, flavor and resource: its own usage, beside its ClusterQueue's quota.",
    columns=(
        _column.name(
            "namespace",
            "The namespace.",
            lambda row, _: row.local_queue.namespace if row.local_queue else None,
            link=Link("namespace"),
        ),
        _column.name(
            "local_queue",
            "The LocalQueue.",
            lambda row, _: row.local_queue.name if row.local_queue else None,
            link=Link("local_queue"),
        ),
        _CLUSTER_QUEUE,
        *_quota_columns("The ClusterQueue's own quota."),
        _AVAILABLE,
        _MAX_AVAILABLE,
        _UTILIZATION,
        _ACTIVE,
        _FREE_NOW,
        _IS_GPU,
        _HAS_NODES,
        _IN_BYTES,
    ),
    items=_local_queue_rows,
    needs=(kinds.LOCAL_QUEUES,),
    uses=(kinds.CLUSTER_QUEUES, kinds.COHORTS),
    visible=lambda row, scoped: row.local_queue is not None and scoped.sees(row.local_queue.namespace),
    brief="namespace,local_queue,flavor,resource,reserved,used,free_now",
)

TABLES = (_QUOTAS, _COHORT_QUOTAS, _LOCAL_QUEUE_USAGE)
