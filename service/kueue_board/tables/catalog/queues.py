"""`cluster-queues`, `local-queues`, `cohorts` and `namespaces`."""

from collections.abc import Iterator
from typing import NamedTuple

from ...diagnosis.cache.cluster import TreeState
from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.tally import Tally
from ...diagnosis.reasons.codes import Reason
from ...diagnosis.why.subject import has_subjects
from ...model import kinds
from ...model.queues import ClusterQueue, Cohort, LocalQueue, ancestry
from ...scheduler.quota import descendants
from ...scope import ScopedState
from ...wording.queueing import queue_fault
from ..declare import Columns, Link, Query, Table
from .cohort_tree import COHORT_TREE, queue_names
from .counts import Counts, count_columns, counts_in, counts_of
from .workloads import cohort_of


class ClusterQueueRow(NamedTuple):
    queue: ClusterQueue
    state: QueueState
    counts: Counts


def cluster_queues(scoped: ScopedState, names: frozenset[str] | None) -> Iterator[tuple[ClusterQueue, QueueState]]:
    queues = scoped.cluster.queues
    for state in queues.values() if names is None else (queues[name] for name in sorted(names) if name in queues):
        if state.queue:
            yield state.queue, state


def _cluster_queue_rows(scoped: ScopedState, query: Query) -> Iterator[ClusterQueueRow]:
    for queue, state in cluster_queues(scoped, queue_names(scoped, query, "name")):
        yield ClusterQueueRow(queue, state, counts_in([state], scoped))


def is_active(state: QueueState) -> bool | None:
    """Kueue's condition, unless the objects show a fault: it stays True under a cohort cycle."""
    if state.members.faults:
        return False
    return state.queue.active.status if state.queue and state.queue.active else None


def _cluster_queue_message(row: ClusterQueueRow, _: ScopedState) -> str | None:
    said = row.queue.active
    if row.state.members.faults and not (said and said.status is False):
        fault = row.state.members.faults[0]
        return "It is stopped" if fault.reason is Reason.CLUSTER_QUEUE_STOPPED else queue_fault(fault)
    return said.message if said else None


def root_of(cohort: str | None, scoped: ScopedState) -> str | None:
    ancestors, cyclic = ancestry(cohort, scoped.view.of(kinds.COHORTS))
    return ancestors[-1] if ancestors and not cyclic and scoped.view.knows_optional(kinds.COHORTS) else None


def _share(weighted_share: int | None) -> float | None:
    return None if weighted_share is None else float(weighted_share)


class LocalQueueRow(NamedTuple):
    queue: LocalQueue
    counts: Counts


def _own_tallies(scoped: ScopedState, namespaces: list[str]) -> dict[str, list[Tally]]:
    tallies: dict[str, list[Tally]] = {name: [] for name in namespaces}
    for queue in scoped.queues_behind(namespaces):
        for tally in scoped.cluster.queues[queue].tallies:
            if tally.sample and tally.sample.workload.namespace in tallies:
                tallies[tally.sample.workload.namespace].append(tally)
    return tallies


def _local_queue_rows(scoped: ScopedState, query: Query) -> Iterator[LocalQueueRow]:
    for namespace, tallies in _own_tallies(scoped, scoped.namespaces(query.named("namespace"))).items():
        by_queue: dict[str | None, list[Tally]] = {}
        for tally in tallies:
            by_queue.setdefault(tally.sample.workload.local_queue if tally.sample else None, []).append(tally)
        for name, queue in sorted(scoped.view.of(kinds.LOCAL_QUEUES, namespace).items()):
            yield LocalQueueRow(queue, counts_of(by_queue.get(name, ()), scoped, namespace))


class NamespaceRow(NamedTuple):
    name: str
    local_queues: int | None
    counts: Counts


def _namespace_rows(scoped: ScopedState, query: Query) -> Iterator[NamespaceRow]:
    for name, tallies in _own_tallies(scoped, scoped.namespaces(query.named("name"))).items():
        context = scoped.cluster.namespaces[name].context
        if tallies or context.local_queues or has_subjects(scoped.cluster, scoped.cluster.namespaces[name]):
            yield NamespaceRow(
                name,
                len(context.local_queues) if context.all_local_queues_known else None,
                counts_of(tallies, scoped, name),
            )


class CohortRow(NamedTuple):
    cohort: Cohort
    tree: TreeState
    counts: Counts


def cohorts(scoped: ScopedState) -> list[tuple[Cohort, TreeState]]:
    found = [(cohort, state) for state in scoped.cluster.trees.values() for cohort in state.tree.cohorts.values()]
    return sorted(found, key=lambda each: each[0].name)


def _cohort_rows(scoped: ScopedState, _: Query) -> Iterator[CohortRow]:
    for cohort, state in cohorts(scoped):
        below = state.tree.queues_among(descendants(state.tree.cohort_nodes[cohort.name]))
        yield CohortRow(cohort, state, counts_in([scoped.cluster.queues[each.name] for each in below], scoped))


def _members(row: CohortRow, scoped: ScopedState) -> int | None:
    queues = row.tree.tree.queues_among(row.tree.tree.cohort_nodes[row.cohort.name].children)
    own = sum(scoped.sees_object("ClusterQueue", queue.name) for queue in queues)
    return own if scoped.view.knows(kinds.CLUSTER_QUEUES) else None


_COUNTED = (kinds.WORKLOADS, kinds.LOCAL_QUEUES)
_cluster, _local = Columns[ClusterQueueRow](), Columns[LocalQueueRow]()
_namespace, _cohort = Columns[NamespaceRow](), Columns[CohortRow]()
TABLES = (
    Table(
        "cluster-queues",
        "One row for each ClusterQueue. For a tenant, the counts are of its own Workloads.",
        (
            _cluster.name("name", "Its name.", lambda r, _: r.queue.name, link=Link("cluster_queue")),
            _cluster.name("cohort", "The cohort that it shares quota in.", lambda r, _: r.queue.cohort),
            _cluster.text("strategy", "`BestEffortFIFO` or `StrictFIFO`.", lambda r, _: r.queue.strategy),
            _cluster.flag("active", "It can admit Workloads.", lambda r, _: is_active(r.state)),
            _cluster.text("message", "Why it is active or not.", _cluster_queue_message),
            _cluster.text(
                "stop_policy", "`Hold` or `HoldAndDrain`, if it is stopped.", lambda r, _: r.queue.stop_policy
            ),
            *count_columns(lambda row: row.counts),
            _cluster.number(
                "kueue_pending",
                "Kueue's own count of the pending, over all namespaces.",
                lambda r, _: r.queue.kueue_pending,
            ),
            _cluster.number(
                "kueue_admitted", "Kueue's own count of the admitted, likewise.", lambda r, _: r.queue.kueue_admitted
            ),
            _cluster.text(
                "flavors", "The flavors that it offers.", lambda r, _: ", ".join(r.queue.flavors) or None, brief=True
            ),
            _cluster.text(
                "admission_checks",
                "Its admission checks.",
                lambda r, _: ", ".join(r.queue.checks) or None,
                link=Link("check", many=True),
            ),
            _cluster.text("preempt_within_queue", "Whom it preempts of its own.", lambda r, _: r.queue.preempts_within),
            _cluster.text(
                "reclaim_within_cohort", "From whom it takes lent quota back.", lambda r, _: r.queue.reclaims
            ),
            _cluster.number("fair_sharing_weight", "Its weight in fair sharing.", lambda r, _: r.queue.weight),
            _cluster.number(
                "weighted_share", "Kueue's fair sharing figure.", lambda r, _: _share(r.queue.weighted_share)
            ),
            _cluster.time("created", "When it was made.", lambda r, _: r.queue.created),
        ),
        _cluster_queue_rows,
        (kinds.CLUSTER_QUEUES,),
        _COUNTED,
        lambda row, scoped: scoped.sees_object("ClusterQueue", row.queue.name),
        (COHORT_TREE,),
        brief="name,cohort,strategy,active,pending,admitted,oldest_wait_seconds",
    ),
    Table(
        "local-queues",
        "One row for each LocalQueue.",
        (
            _local.name("namespace", "Its namespace.", lambda r, _: r.queue.namespace),
            _local.name("name", "Its name.", lambda r, _: r.queue.name, link=Link("local_queue")),
            _local.name("cluster_queue", "The ClusterQueue that it leads to.", lambda r, _: r.queue.cluster_queue),
            _local.name(
                "cohort", "That ClusterQueue's cohort.", lambda r, scoped: cohort_of(r.queue.cluster_queue, scoped)
            ),
            _local.flag(
                "active", "Its Workloads can be admitted.", lambda r, _: r.queue.active and r.queue.active.status
            ),
            _local.text("message", "Why it is active or not.", lambda r, _: r.queue.active and r.queue.active.message),
            _local.text("stop_policy", "`Hold` or `HoldAndDrain`, if it is stopped.", lambda r, _: r.queue.stop_policy),
            *count_columns(lambda row: row.counts),
            _local.number("kueue_pending", "Kueue's own count of the pending.", lambda r, _: r.queue.kueue_pending),
            _local.number("kueue_admitted", "Kueue's own count of the admitted.", lambda r, _: r.queue.kueue_admitted),
            _local.time("created", "When it was made.", lambda r, _: r.queue.created),
        ),
        _local_queue_rows,
        (kinds.LOCAL_QUEUES,),
        _COUNTED,
        lambda row, scoped: scoped.sees(row.queue.namespace),
        brief="namespace,name,cluster_queue,active,pending,admitted,oldest_wait_seconds",
    ),
    Table(
        "cohorts",
        "One row for each Cohort, with those that are only named. The counts cover every queue below it.",
        (
            _cohort.name("name", "Its name.", lambda r, _: r.cohort.name, link=Link("cohort")),
            _cohort.name("parent", "The Cohort above it.", lambda r, _: r.cohort.parent, link=Link("cohort")),
            _cohort.name(
                "root",
                "The top of its tree; null if the parents form a cycle.",
                lambda r, scoped: root_of(r.cohort.name, scoped),
                link=Link("cohort"),
            ),
            _cohort.flag(
                "implicit",
                "It is named, and has no object.",
                lambda r, scoped: (
                    r.cohort.name not in scoped.view.of(kinds.COHORTS)
                    if scoped.view.knows_optional(kinds.COHORTS)
                    else None
                ),
            ),
            _cohort.number("cluster_queues", "How many ClusterQueues are directly in it.", _members),
            *count_columns(lambda row: row.counts),
            _cohort.number("fair_sharing_weight", "Its weight in fair sharing.", lambda r, _: r.cohort.weight),
            _cohort.number(
                "weighted_share", "Kueue's fair sharing figure.", lambda r, _: _share(r.cohort.weighted_share)
            ),
        ),
        _cohort_rows,
        (kinds.CLUSTER_QUEUES, kinds.COHORTS),
        _COUNTED,
        lambda row, scoped: scoped.sees_object("Cohort", row.cohort.name),
        brief="name,parent,root,cluster_queues,pending,admitted",
    ),
    Table(
        "namespaces",
        "One row for each namespace that has a LocalQueue, a Workload or a row in `jobs`.",
        (
            _namespace.name("name", "Its name.", lambda r, _: r.name, link=Link("namespace")),
            _namespace.number("local_queues", "How many LocalQueues it has.", lambda r, _: r.local_queues),
            *count_columns(lambda row: row.counts),
        ),
        _namespace_rows,
        (kinds.LOCAL_QUEUES, kinds.WORKLOADS, kinds.VISIBILITY),
        (),
        lambda row, scoped: scoped.sees(row.name),
        brief="name,local_queues,pending,admitted,oldest_wait_seconds",
    ),
)
