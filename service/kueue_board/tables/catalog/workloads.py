"""`workloads`, `pending-workloads` and `admitted-workloads`: three selections of Workloads, with the same columns.

Their getters run for each of up to 50,000 rows, so they first rule out the common case, a pending Workload, cheaply.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import merge
from itertools import chain

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import STAGES, Tone, never_starts
from ...diagnosis.why.since import reason_since
from ...diagnosis.why.stuck import is_stuck
from ...model import kinds
from ...model.workload import Workload
from ...scope import ScopedState
from ..declare import REASON_DISPLAY, Column, Columns, Link, Query, Table, joined, stored
from ..select import reachable_queues
from . import safety
from .cohort_tree import COHORT_TREE, queue_names
from .estimates import estimate_columns

NEEDS = (kinds.WORKLOADS, kinds.VISIBILITY)
USES = kinds.WATCHED


def is_visible(info: WorkloadInfo, scoped: ScopedState) -> bool:
    return scoped.sees(info.workload.namespace)


def queues_asked(scoped: ScopedState, query: Query) -> list[QueueState]:
    """Return the ClusterQueues that can hold a match, in order, so that a narrow query is quick on a large cluster.

    The last may be the state that holds the Workloads without a ClusterQueue.
    """
    names = reachable_queues(queue_names(scoped, query), query.named("namespace"), scoped)
    states = scoped.cluster.queues
    if names is None:
        return list(states.values())
    in_order = sorted(names, key=lambda name: (name is None, name))
    return [states[name] for name in in_order if name in states]


def infos_asked(scoped: ScopedState, query: Query) -> Iterable[WorkloadInfo]:
    """Return the Workloads that can match, by namespace and name. It reads only the queues or namespaces asked for."""
    namespaces = query.named("namespace")
    names_only_queues = namespaces is None and query.named("cluster_queue") is not None
    if names_only_queues or COHORT_TREE.name in query.arguments:
        infos_by_queue = [queue.infos for queue in queues_asked(scoped, query)]
        return merge(*infos_by_queue, key=lambda info: (info.workload.namespace, info.workload.name))
    states = [scoped.cluster.namespaces[name] for name in scoped.namespaces(namespaces)]
    return chain.from_iterable(state.infos.values() for state in states)


def _pending_infos(scoped: ScopedState, query: Query) -> Iterator[WorkloadInfo]:
    return chain.from_iterable(queue.members.pending_without_duplicates for queue in queues_asked(scoped, query))


def _admitted_infos(scoped: ScopedState, query: Query) -> Iterator[WorkloadInfo]:
    for queue in queues_asked(scoped, query):
        for info in queue.with_quota:
            if info.workload.status == "admitted" and not info.workload.duplicate:
                yield info


def cohort_of(cluster_queue: str | None, scoped: ScopedState) -> str | None:
    queue = scoped.cluster.queues[cluster_queue].queue
    return queue.cohort if queue else None


def flavors_held(info: WorkloadInfo, _: ScopedState) -> str | None:
    """Return the flavors that a Workload was given, joined with commas."""
    if info.after_quota is None or info.demand is None:
        return None
    flavors = {flavor for pod_set in info.demand.pod_sets for flavor in pod_set.flavors.values()}
    return joined(sorted(flavors))


def _reason_since(info: WorkloadInfo, scoped: ScopedState) -> int | None:
    main_finding = scoped.cluster.findings(info)[0]
    return reason_since(scoped.cluster, info, main_finding)


def _position_as_of(info: WorkloadInfo, scoped: ScopedState) -> int | None:
    item = info.item
    if item is None or item.position is None:
        return None
    poll = scoped.view.polls.get(item.listed_by) if item.listed_by else None
    return poll.read_at if poll else scoped.now


def _wait_seconds(info: WorkloadInfo, scoped: ScopedState) -> int | None:
    """Return how long a Workload has waited, or did wait until it was admitted or ended."""
    started = info.wait_started
    ended: int | None = scoped.now
    if info.after_quota and not info.workload.waiting:
        ended = info.workload.since("Admitted") or info.workload.since("Finished")
    if not started or not ended:
        return None
    return ended - started if ended > started else 0


def _run_seconds(info: WorkloadInfo, scoped: ScopedState) -> int | None:
    if info.after_quota is None:
        return None
    started = info.workload.since("Admitted")
    if started is None:
        return None
    ended = info.workload.since("Finished") or scoped.now
    return max(0, ended - started)


def _message(info: WorkloadInfo, scoped: ScopedState) -> str | None:
    condition = info.condition
    if condition is None:
        return None
    return condition.message if scoped.sees_all else scoped.quote(condition.message)


def _evicted_reason(info: WorkloadInfo, _: ScopedState) -> str | None:
    evicted = info.workload.true_condition("Evicted")
    return evicted.reason if evicted else None


def _preemptor(info: WorkloadInfo, scoped: ScopedState) -> Workload | None:
    """Return the Workload that this one was last preempted for, if it is still there."""
    preemption = info.workload.preemption
    if preemption is None:
        return None
    preemptor = scoped.cluster.preemptors.get(preemption.preemptor_uid or "")
    return preemptor.workload if preemptor else None


def _only_if_evicted(column: Column[WorkloadInfo]) -> Column[WorkloadInfo]:
    """Return the column as one that is null for a Workload that was never evicted, without a call of its getter."""

    def get(info: WorkloadInfo, scoped: ScopedState) -> object:
        return None if info.workload.evictions == 0 else column.get(info, scoped)

    def many(infos: Sequence[WorkloadInfo], scoped: ScopedState) -> list[object]:
        return [None if info.workload.evictions == 0 else column.get(info, scoped) for info in infos]

    return replace(column, get=get, many=many)


_STATUS_TONES: dict[str, Tone] = {"pending": "waiting", "quota_reserved": "waiting", "admitted": "ok", "finished": "ok"}
_column = Columns[WorkloadInfo]()
_EVICTION_COLUMNS = (
    _column.text("evicted_reason", "The Evicted condition's reason, while that is True.", _evicted_reason),
    _column.name(
        "preempted_by",
        "The Job that it was last preempted for.",
        lambda info, scoped: scoped.job_name(_preemptor(info, scoped)),
        link=Link("job", namespace="preempted_by_namespace"),
    ),
    _column.name(
        "preempted_by_namespace",
        "That Job's namespace.",
        lambda info, scoped: scoped.namespace_of(_preemptor(info, scoped)),
        link=Link("namespace"),
    ),
    _column.time(
        "preempted_at",
        "When it was last preempted.",
        lambda info, _: info.workload.preemption.at if info.workload.preemption else None,
    ),
    _column.text(
        "preemption_cause",
        "Kueue's cause: `InClusterQueue`, `InCohortReclamation`, `InCohortFairSharing` or "
        "`InCohortReclaimWhileBorrowing`.",
        lambda info, _: info.workload.preemption.cause if info.workload.preemption else None,
    ),
)
COLUMNS: tuple[Column[WorkloadInfo], ...] = (
    stored(
        "namespace", "string", "The Workload's namespace.", "workload.namespace", searched=True, link=Link("namespace")
    ),
    stored("name", "string", "The Workload's name.", "workload.name", searched=True, link=Link("workload")),
    stored(
        "job",
        "string",
        "The name that was submitted: its owner's, or a Pod group's.",
        "workload.job",
        searched=True,
        link=Link("job"),
    ),
    stored("job_kind", "string", "The owner's kind, or `PodGroup`.", "workload.job_kind"),
    stored(
        "status",
        "string",
        "`pending`, `quota_reserved`, `admitted` or `finished`.",
        "workload.status",
        tones=_STATUS_TONES,
        codes=tuple(_STATUS_TONES),
    ),
    _column.text(
        "stage",
        "The stage that its reason belongs to.",
        lambda info, scoped: scoped.cluster.reason(info).info.stage,
        codes=STAGES,
    ),
    _column.text(
        "reason",
        "Why it waits, or that it does not, as a stable code.",
        lambda info, scoped: scoped.cluster.reason(info),
        **REASON_DISPLAY,
    ),
    _column.time("reason_since", "Since when that reason has held, where the objects tell.", _reason_since),
    stored(
        "local_queue",
        "string",
        "The LocalQueue that it names.",
        "workload.local_queue",
        searched=True,
        link=Link("local_queue"),
    ),
    stored(
        "cluster_queue",
        "string",
        "The ClusterQueue that it waits or runs in.",
        "cluster_queue",
        searched=True,
        link=Link("cluster_queue"),
    ),
    _column.name(
        "cohort",
        "That ClusterQueue's cohort.",
        lambda info, scoped: cohort_of(info.cluster_queue, scoped),
        link=Link("cohort"),
    ),
    stored("priority", "number", "Higher goes first.", "workload.priority"),
    stored("priority_class", "string", "The class that its priority comes from.", "workload.priority_class"),
    _column.number(
        "position_in_cluster_queue",
        "How many are ahead of it in the ClusterQueue, from Kueue's visibility API.",
        lambda info, _: info.item.position if info.item else None,
        is_position=True,
        label="Position",
        smallest_first=True,
    ),
    _column.number(
        "position_in_local_queue",
        "How many of those are in its own LocalQueue.",
        lambda info, _: info.item.local_position if info.item else None,
        is_position=True,
        smallest_first=True,
    ),
    _column.time("position_as_of", "When the positions were read.", _position_as_of),
    stored("created", "time", "When the Workload was made.", "workload.created"),
    _column.time(
        "admitted_at",
        "When it was last admitted.",
        lambda info, _: info.workload.since("Admitted") if info.after_quota else None,
    ),
    _column.time(
        "finished_at",
        "When it finished.",
        lambda info, _: info.workload.since("Finished") if info.after_quota else None,
    ),
    _column.number(
        "wait_seconds", "From creation or the last eviction, to admission or now.", _wait_seconds, "seconds"
    ),
    _column.number(
        "run_seconds", "From admission to its end or now.", _run_seconds, "seconds", label="Run time", brief=True
    ),
    stored("pods", "number", "How many Pods it asks for, or holds quota for.", "totals.pods", place="last"),
    stored("cpu", "number", "CPUs over all Pods.", "totals.cpu", "cores", place="last"),
    stored("memory_bytes", "number", "Memory over all Pods.", "totals.memory", "bytes", brief=True, place="last"),
    stored("gpu", "number", "Whole GPUs of all vendors; null while device claims are unresolved.", "totals.gpu"),
    stored("accelerators", "string", "All extended resources, as `name=total`.", "totals.accelerators", is_list=True),
    stored(
        "requests_source",
        "string",
        "Where the totals come from: `admission`, `kueue` (its recorded total) or `estimate` (the spec).",
        "totals.source",
    ),
    stored("worker_cluster", "string", "The worker that MultiKueue sent it to.", "workload.remote_cluster"),
    _column.text("flavors", "The flavors that it was given.", flavors_held, link=Link("flavor", many=True)),
    stored(
        "user",
        "string",
        "From the label or annotation that `--user-label` names.",
        "user",
        searched=True,
        link=Link("user"),
        brief=True,
    ),
    _column.text(
        "kueue_reason",
        "Kueue's own reason for the present status.",
        lambda info, _: info.condition.reason if info.condition else None,
    ),
    _column.text("message", "Kueue's own message, word for word. It may be old.", _message, prose=True),
    stored("evictions", "number", "How often it has been evicted.", "workload.evictions"),
    *map(_only_if_evicted, _EVICTION_COLUMNS),
    _column.flag(
        "never_starts",
        "It cannot start as submitted, however much quota comes free.",
        lambda info, scoped: never_starts(scoped.cluster.findings(info)),
        rests_on="node_sizes",
    ),
    _column.flag(
        "stuck",
        "It has not finished, waiting will not help, and a person must act.",
        lambda info, scoped: is_stuck(scoped.cluster, info),
    ),
    *safety.WORKLOAD_COLUMNS,
    *estimate_columns(lambda infos, scoped: scoped.estimates(infos)),
)

WORKLOADS = Table(
    "workloads",
    "One row for each Workload.",
    columns=COLUMNS,
    items=infos_asked,
    needs=NEEDS,
    uses=USES,
    visible=is_visible,
    parameters=(COHORT_TREE,),
    brief="namespace,job,status,cluster_queue,priority,wait_seconds,pods,cpu,gpu,reason",
    lists_workloads=True,
)
_PENDING = replace(
    WORKLOADS,
    name="pending-workloads",
    description="The Workloads that are neither admitted nor finished, by ClusterQueue, position, priority and "
    "creation. A Job with concurrent admission has one row.",
    items=_pending_infos,
    brief="namespace,job,cluster_queue,position_in_cluster_queue,priority,wait_seconds,pods,cpu,gpu,reason",
)
_ADMITTED = replace(
    WORKLOADS,
    name="admitted-workloads",
    description="The Workloads that are admitted and not finished, by ClusterQueue. "
    "A Job with concurrent admission has one row.",
    items=_admitted_infos,
    # The visibility API lists only pending Workloads, so it cannot stand in here.
    needs=(kinds.WORKLOADS,),
    brief="namespace,job,cluster_queue,flavors,priority,run_seconds,pods,cpu,gpu,reason",
)

TABLES = (WORKLOADS, _PENDING, _ADMITTED)
