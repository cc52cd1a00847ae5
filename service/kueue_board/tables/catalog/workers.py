"""`worker-clusters`: a MultiKueue manager's workers."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...diagnosis.cache.multikueue import worker_names
from ...model import kinds
from ...model.multikueue import WorkerCluster
from ...scope import ScopedState
from ..declare import Columns, Query, Table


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
            if info.workload.status == "admitted":
                admitted[info.workload.remote_cluster] += 1
            elif info.workload.status == "quota_reserved":
                offered.update(info.workload.offered_to)
    counted = scoped.reads(kinds.WORKLOADS)
    for name, cluster in sorted(scoped.view.of(kinds.WORKER_CLUSTERS).items()):
        yield WorkerLoad(cluster, admitted[name] if counted else None, offered[name] if counted else None)


def _checks(worker: WorkerLoad, scoped: ScopedState) -> str | None:
    visible = (name for name in scoped.view.of(kinds.ADMISSION_CHECKS) if scoped.sees_object("AdmissionCheck", name))
    names = (name for name in visible if worker.cluster.name in worker_names(scoped.view, [name]))
    return ", ".join(sorted(names)) or None


_column = Columns[WorkerLoad]()
TABLES = (
    Table(
        "worker-clusters",
        "One row for each MultiKueueCluster of a MultiKueue manager.",
        (
            _column.name("name", "Its name.", lambda w, _: w.cluster.name),
            _column.flag("active", "Kueue is connected to it.", lambda w, _: (a := w.cluster.active) and a.status),
            _column.text("message", "Its fault, in Kueue's words.", lambda w, _: (a := w.cluster.active) and a.message),
            _column.time("since", "When `active` last changed.", lambda w, _: (a := w.cluster.active) and a.since),
            _column.text("admission_checks", "The AdmissionChecks that send Workloads to it.", _checks),
            _column.number("admitted", "This manager's Workloads that run on it.", lambda w, _: w.admitted),
            _column.number("offered", "Those offered to it that no worker has admitted.", lambda w, _: w.offered),
        ),
        _workers,
        (kinds.WORKER_CLUSTERS,),
        (kinds.WORKER_GROUPS, kinds.ADMISSION_CHECKS, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.WORKLOADS),
        lambda worker, scoped: scoped.sees_object("MultiKueueCluster", worker.cluster.name),
    ),
)
