"""`worker-clusters`: a MultiKueue manager's workers."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...diagnosis.cache.multikueue import worker_names
from ...model import kinds
from ...model.multikueue import WorkerCluster
from ...scope import ScopedState
from ..declare import ACTIVE_TONES, Columns, Query, Table, joined


class WorkerLoad(NamedTuple):
    """A worker, with the caller's Workloads on it. The counts are None where Workloads cannot be read."""

    cluster: WorkerCluster
    admitted: int | None
    offered: int | None


def _workers(scoped: ScopedState, _: Query) -> Iterator[WorkerLoad]:
    admitted: Counter[str | None] = Counter()
    offered: Counter[str] = Counter()
    for namespace in scoped.namespaces():
        for info in scoped.cluster.namespaces[namespace].affecting_others:
            workload = info.workload
            if workload.status == "admitted":
                admitted[workload.remote_cluster] += 1
            elif workload.status == "quota_reserved":
                offered.update(workload.offered_to)

    workloads_known = scoped.reads(kinds.WORKLOADS)
    for name, cluster in sorted(scoped.view.of(kinds.WORKER_CLUSTERS).items()):
        if workloads_known:
            yield WorkerLoad(cluster, admitted=admitted[name], offered=offered[name])
        else:
            yield WorkerLoad(cluster, admitted=None, offered=None)


def _admission_checks(worker: WorkerLoad, scoped: ScopedState) -> str | None:
    """Return the visible AdmissionChecks that send Workloads to a worker."""
    checks = []
    for check in sorted(scoped.view.of(kinds.ADMISSION_CHECKS)):
        if scoped.sees_object("AdmissionCheck", check) and worker.cluster.name in worker_names(scoped.view, [check]):
            checks.append(check)
    return joined(checks)


_column = Columns[WorkerLoad]()
_WORKER_CLUSTERS = Table(
    "worker-clusters",
    "One row for each MultiKueueCluster of a MultiKueue manager.",
    columns=(
        _column.name("name", "Its name.", lambda worker, _: worker.cluster.name),
        _column.flag(
            "active",
            "Kueue is connected to it.",
            lambda worker, _: worker.cluster.active.status if worker.cluster.active else None,
            tones=ACTIVE_TONES,
        ),
        _column.text(
            "message",
            "Its fault, in Kueue's words.",
            lambda worker, _: worker.cluster.active.message if worker.cluster.active else None,
            prose=True,
        ),
        _column.time(
            "since",
            "When `active` last changed.",
            lambda worker, _: worker.cluster.active.since if worker.cluster.active else None,
        ),
        _column.text(
            "admission_checks",
            "The AdmissionChecks that send Workloads to it.",
            _admission_checks,
            is_list=True,
            own_part=True,
        ),
        _column.number(
            "admitted", "This manager's Workloads that run on it.", lambda worker, _: worker.admitted, own_part=True
        ),
        _column.number(
            "offered",
            "Those offered to it that no worker has admitted.",
            lambda worker, _: worker.offered,
            own_part=True,
        ),
    ),
    items=_workers,
    needs=(kinds.WORKER_CLUSTERS,),
    uses=(kinds.WORKER_GROUPS, kinds.ADMISSION_CHECKS, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.WORKLOADS),
    visible=lambda worker, scoped: scoped.sees_object("MultiKueueCluster", worker.cluster.name),
    tenant_note="Only the workers of your queues are listed, and only your Workloads are counted.",
)

TABLES = (_WORKER_CLUSTERS,)
