"""`cluster-queues`, `local-queues`, `cohorts` and `namespaces`: each object, with the counts of its Workloads."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.tally import Tally
from ...diagnosis.why.subject import has_subjects
from ...model import kinds
from ...model.queues import ClusterQueue, Cohort, LocalQueue, ancestry
from ...scheduler.quota import CohortTree, descendants
from ...scope import ScopedState
from ..declare import ACTIVE_TONES, Columns, Link, Query, Table, joined, own_parts
from .cohort_tree import COHORT_TREE, queue_names
from .counts import Counts, count_columns, counts_in, counts_of
from .queue_state import HAS_NODES, cluster_queue_message, is_active_for, local_queue_is_active, local_queue_message
from .workloads import cohort_of

_COUNTED_KINDS = (kinds.WORKLOADS, kinds.LOCAL_QUEUES)


class ClusterQueueRow(NamedTuple):
    queue: ClusterQueue
    state: QueueState
    counts: Counts


def cluster_queues(scoped: ScopedState, names: frozenset[str] | None) -> Iterator[tuple[ClusterQueue, QueueState]]:
    """Yield those of the named ClusterQueues that exist, in order, each with its state. None names them all."""
    by_name = scoped.cluster.queues
    states: Iterable[QueueState] = by_name.values()
    if names is not None:
        states = [by_name[name] for name in sorted(names) if name in by_name]
    for state in states:
        if state.queue:
            yield state.queue, state


def _cluster_queue_rows(scoped: ScopedState, query: Query) -> Iterator[ClusterQueueRow]:
    names = queue_names(scoped, query, column="name")
    for queue, state in cluster_queues(scoped, names):
        yield ClusterQueueRow(queue, state, counts_in([state], scoped))


def _weighted_share(owner: ClusterQueue | Cohort) -> float | None:
    return None if owner.weighted_share is None else float(owner.weighted_share)


_cluster = Columns[ClusterQueueRow]()
_CLUSTER_QUEUES = Table(
    "cluster-queues",
    "One row for each ClusterQueue. For a tenant, the counts are of its own Workloads.",
    columns=(
        _cluster.name("name", "Its name.", lambda row, _: row.queue.name, link=Link("cluster_queue")),
        _cluster.name(
            "cohort", "The cohort that it shares quota in.", lambda row, _: row.queue.cohort, link=Link("cohort")
        ),
        _cluster.text(
            "strategy",
            "`BestEffortFIFO` or `StrictFIFO`.",
            lambda row, _: row.queue.strategy,
            codes=("BestEffortFIFO", "StrictFIFO"),
        ),
        _cluster.flag(
            "active",
            "It can admit Workloads; for a tenant, its own.",
            lambda row, scoped: is_active_for(row.state, scoped),
            tones=ACTIVE_TONES,
        ),
        _cluster.text(
            "message",
            "Why it is active or not.",
            lambda row, scoped: cluster_queue_message(row.state, scoped),
            prose=True,
        ),
        _cluster.text(
            "stop_policy", "`Hold` or `HoldAndDrain`, if it is stopped.", lambda row, _: row.queue.stop_policy
        ),
        *own_parts(count_columns(lambda row: row.counts)),
        _cluster.number(
            "kueue_pending",
            "Kueue's own count of the pending, over all namespaces.",
            lambda row, _: row.queue.kueue_pending,
            all_teams=True,
        ),
        _cluster.number(
            "kueue_admitted",
            "Kueue's own count of the admitted, likewise.",
            lambda row, _: row.queue.kueue_admitted,
            all_teams=True,
        ),
        _cluster.text(
            "flavors",
            "The flavors that it offers.",
            lambda row, _: joined(row.queue.flavors),
            link=Link("flavor", many=True),
            brief=True,
        ),
        _cluster.text(
            "admission_checks",
            "Its admission checks.",
            lambda row, _: joined(row.queue.checks),
            link=Link("check", many=True),
        ),
        _cluster.text("preempt_within_queue", "Whom it preempts of its own.", lambda row, _: row.queue.preempts_within),
        _cluster.text(
            "reclaim_within_cohort", "From whom it takes lent quota back.", lambda row, _: row.queue.reclaims
        ),
        _cluster.number("fair_sharing_weight", "Its weight in fair sharing.", lambda row, _: row.queue.weight),
        _cluster.number(
            "weighted_share", "Kueue's fair sharing figure.", lambda row, _: _weighted_share(row.queue), format="share"
        ),
        _cluster.time("created", "When it was made.", lambda row, _: row.queue.created),
        HAS_NODES.through(lambda row: row.queue.name),
    ),
    items=_cluster_queue_rows,
    needs=(kinds.CLUSTER_QUEUES,),
    uses=(*_COUNTED_KINDS, kinds.COHORTS),
    visible=lambda row, scoped: scoped.sees_object("ClusterQueue", row.queue.name),
    parameters=(COHORT_TREE,),
    tenant_note="Only the ClusterQueues that you use are listed, and only your Workloads are counted.",
    brief="name,cohort,strategy,active,pending,admitted,oldest_wait_seconds",
)


class LocalQueueRow(NamedTuple):
    queue: LocalQueue
    counts: Counts


def _tallies_by_namespace(scoped: ScopedState, asked: frozenset[str] | None) -> dict[str, list[Tally]]:
    """Return the tallies of each namespace that the caller sees and has asked for, in order. None asks for all."""
    namespaces = scoped.namespaces(asked)
    tallies: dict[str, list[Tally]] = {name: [] for name in namespaces}
    for queue_name in scoped.queues_behind(namespaces):
        for tally in scoped.cluster.queues[queue_name].tallies:
            if tally.sample and tally.sample.workload.namespace in tallies:
                tallies[tally.sample.workload.namespace].append(tally)
    return tallies


def _local_queue_rows(scoped: ScopedState, query: Query) -> Iterator[LocalQueueRow]:
    for namespace, tallies in _tallies_by_namespace(scoped, query.named("namespace")).items():
        by_local_queue: dict[str | None, list[Tally]] = {}
        for tally in tallies:
            if tally.sample:
                by_local_queue.setdefault(tally.sample.workload.local_queue, []).append(tally)
        for name, queue in sorted(scoped.view.of(kinds.LOCAL_QUEUES, namespace).items()):
            counts = counts_of(by_local_queue.get(name, ()), scoped, namespace)
            yield LocalQueueRow(queue, counts)


_local = Columns[LocalQueueRow]()
_LOCAL_QUEUES = Table(
    "local-queues",
    "One row for each LocalQueue.",
    columns=(
        _local.name("namespace", "Its namespace.", lambda row, _: row.queue.namespace, link=Link("namespace")),
        _local.name("name", "Its name.", lambda row, _: row.queue.name, link=Link("local_queue"), place="first"),
        _local.name(
            "cluster_queue",
            "The ClusterQueue that it leads to.",
            lambda row, _: row.queue.cluster_queue,
            link=Link("cluster_queue"),
        ),
        _local.name(
            "cohort",
            "That ClusterQueue's cohort.",
            lambda row, scoped: cohort_of(row.queue.cluster_queue, scoped),
            link=Link("cohort"),
        ),
        _local.flag(
            "active",
            "Its Workloads can be admitted.",
            lambda row, scoped: local_queue_is_active(row.queue, scoped),
            tones=ACTIVE_TONES,
        ),
        _local.text(
            "message",
            "Why it is active or not.",
            lambda row, scoped: local_queue_message(row.queue, scoped),
            prose=True,
        ),
        _local.text("stop_policy", "`Hold` or `HoldAndDrain`, if it is stopped.", lambda row, _: row.queue.stop_policy),
        *count_columns(lambda row: row.counts),
        _local.number("kueue_pending", "Kueue's own count of the pending.", lambda row, _: row.queue.kueue_pending),
        _local.number("kueue_admitted", "Kueue's own count of the admitted.", lambda row, _: row.queue.kueue_admitted),
        _local.time("created", "When it was made.", lambda row, _: row.queue.created),
        HAS_NODES.through(lambda row: row.queue.cluster_queue),
    ),
    items=_local_queue_rows,
    needs=(kinds.LOCAL_QUEUES,),
    uses=_COUNTED_KINDS,
    visible=lambda row, scoped: scoped.sees(row.queue.namespace),
    brief="namespace,name,cluster_queue,active,pending,admitted,oldest_wait_seconds",
)


class CohortRow(NamedTuple):
    cohort: Cohort
    tree: CohortTree
    counts: Counts


def cohorts(scoped: ScopedState) -> Iterator[tuple[Cohort, CohortTree]]:
    """Yield every Cohort, in order, with the tree that it is in. Those that are only named count too."""
    trees = {name: state.tree for state in scoped.cluster.trees.values() for name in state.tree.cohorts}
    for name in sorted(trees):
        yield trees[name].cohorts[name], trees[name]


def root_of(cohort: str | None, scoped: ScopedState) -> str | None:
    """Return the top of a Cohort's tree, or None if its parents form a cycle or cannot be read."""
    ancestors, cyclic = ancestry(cohort, scoped.view.of(kinds.COHORTS))
    if not ancestors or cyclic or not scoped.view.knows_optional(kinds.COHORTS):
        return None
    return ancestors[-1]


def _cohort_rows(scoped: ScopedState, _: Query) -> Iterator[CohortRow]:
    for cohort, tree in cohorts(scoped):
        queues_below = tree.queues_among(descendants(tree.cohort_nodes[cohort.name]))
        states = [scoped.cluster.queues[queue.name] for queue in queues_below]
        yield CohortRow(cohort, tree, counts_in(states, scoped))


def _is_implicit(row: CohortRow, scoped: ScopedState) -> bool | None:
    if not scoped.view.knows_optional(kinds.COHORTS):
        return None
    return row.cohort.name not in scoped.view.of(kinds.COHORTS)


def _count_member_queues(row: CohortRow, scoped: ScopedState) -> int | None:
    """Return how many of the ClusterQueues directly in a Cohort the caller sees."""
    if not scoped.view.knows(kinds.CLUSTER_QUEUES):
        return None
    children = row.tree.cohort_nodes[row.cohort.name].children
    return sum(scoped.sees_object("ClusterQueue", queue.name) for queue in row.tree.queues_among(children))


_cohort = Columns[CohortRow]()
_COHORTS = Table(
    "cohorts",
    "One row for each Cohort, with those that are only named. The counts cover every queue below it.",
    columns=(
        _cohort.name("name", "Its name.", lambda row, _: row.cohort.name, link=Link("cohort")),
        _cohort.name("parent", "The Cohort above it.", lambda row, _: row.cohort.parent, link=Link("cohort")),
        _cohort.name(
            "root",
            "The top of its tree; null if the parents form a cycle.",
            lambda row, scoped: root_of(row.cohort.name, scoped),
            link=Link("cohort"),
        ),
        _cohort.flag("implicit", "It is named, and has no object.", _is_implicit),
        _cohort.number(
            "cluster_queues", "How many ClusterQueues are directly in it.", _count_member_queues, own_part=True
        ),
        *own_parts(count_columns(lambda row: row.counts)),
        _cohort.number("fair_sharing_weight", "Its weight in fair sharing.", lambda row, _: row.cohort.weight),
        _cohort.number(
            "weighted_share", "Kueue's fair sharing figure.", lambda row, _: _weighted_share(row.cohort), format="share"
        ),
    ),
    items=_cohort_rows,
    needs=(kinds.CLUSTER_QUEUES, kinds.COHORTS),
    uses=_COUNTED_KINDS,
    visible=lambda row, scoped: scoped.sees_object("Cohort", row.cohort.name),
    tenant_note="Only the Cohorts above your queues are listed, and only your queues and Workloads are counted.",
    brief="name,parent,root,cluster_queues,pending,admitted",
)


class NamespaceRow(NamedTuple):
    name: str
    local_queues: int | None
    """None if its LocalQueues cannot be read."""
    counts: Counts


def _namespace_rows(scoped: ScopedState, query: Query) -> Iterator[NamespaceRow]:
    for name, tallies in _tallies_by_namespace(scoped, query.named("name")).items():
        namespace = scoped.cluster.namespaces[name]
        context = namespace.context
        if tallies or context.local_queues or has_subjects(scoped.cluster, namespace):
            local_queues = len(context.local_queues) if context.all_local_queues_known else None
            yield NamespaceRow(name, local_queues, counts_of(tallies, scoped, name))


_namespace = Columns[NamespaceRow]()
_NAMESPACES = Table(
    "namespaces",
    "One row for each namespace that has a LocalQueue, a Workload or a row in `jobs`.",
    columns=(
        _namespace.name("name", "Its name.", lambda row, _: row.name, link=Link("namespace")),
        _namespace.number("local_queues", "How many LocalQueues it has.", lambda row, _: row.local_queues),
        *count_columns(lambda row: row.counts),
    ),
    items=_namespace_rows,
    needs=(kinds.LOCAL_QUEUES, kinds.WORKLOADS, kinds.VISIBILITY),
    visible=lambda row, scoped: scoped.sees(row.name),
    brief="name,local_queues,pending,admitted,oldest_wait_seconds",
)

TABLES = (_CLUSTER_QUEUES, _LOCAL_QUEUES, _COHORTS, _NAMESPACES)
