"""`workloads` and `pending-workloads`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import merge
from itertools import chain

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import Reason, Tone, never_starts
from ...diagnosis.why.since import reason_since
from ...model import kinds
from ...model.workload import Preemption, Workload
from ...scope import ScopedState
from ..declare import REASON_TONES, Column, Columns, Link, Query, Table, stored
from .cohort_tree import COHORT_TREE, queue_names
from .estimates import estimate_columns

NEEDS = (kinds.WORKLOADS, kinds.VISIBILITY)
USES = kinds.WATCHED
_UNKNOWN = Reason.UNKNOWN  # Looking up an enum's member is slow, and this is done for each row.


def is_visible(info: WorkloadInfo, scoped: ScopedState) -> bool:
    return scoped.sees(info.workload.namespace)


def queues_asked(scoped: ScopedState, query: Query) -> list[QueueState]:
    """The queues that can hold a match, in order, so that the size of the cluster does not show."""
    names: set[str | None] | None = None if (named := queue_names(scoped, query)) is None else {*named}
    if (namespaces := query.named("namespace")) is not None or not scoped.sees_all:
        behind = scoped.queues_behind(scoped.namespaces(namespaces))
        names = behind if names is None else names & behind
    queues = scoped.cluster.queues
    if names is None:
        return list(queues.values())
    return [queues[name] for name in sorted(names, key=lambda name: (name is None, name)) if name in queues]


def infos_asked(scoped: ScopedState, query: Query) -> Iterable[WorkloadInfo]:
    """By namespace and name."""
    namespaces = query.named("namespace")
    if COHORT_TREE.name in query.arguments or (namespaces is None and query.named("cluster_queue") is not None):
        members = (queue.infos for queue in queues_asked(scoped, query))
        return merge(*members, key=lambda info: (info.workload.namespace, info.workload.name))
    states = (scoped.cluster.namespaces[name] for name in scoped.namespaces(namespaces))
    return chain.from_iterable(state.infos.values() for state in states)


def cohort_of(queue: str | None, scoped: ScopedState) -> str | None:
    record = scoped.cluster.queues[queue].queue
    return record.cohort if record else None


def _wait_seconds(info: WorkloadInfo, scoped: ScopedState) -> int | None:
    started, ended = info.wait_started, scoped.now
    if info.after_quota and not (workload := info.workload).waiting:
        ended = workload.since("Admitted") or workload.since("Finished") or 0
    return (ended - started if ended > started else 0) if started and ended else None


def _run_seconds(info: WorkloadInfo, scoped: ScopedState) -> int | None:
    if info.after_quota is None or (started := info.workload.since("Admitted")) is None:
        return None
    return max(0, (info.workload.since("Finished") or scoped.now) - started)


def _position_as_of(info: WorkloadInfo, scoped: ScopedState) -> int | None:
    item = info.item
    if item is None or item.position is None:
        return None
    poll = scoped.view.polls.get(item.listed_by) if item.listed_by else None
    return poll.read_at if poll else scoped.now


def _evicted_reason(info: WorkloadInfo, _: ScopedState) -> str | None:
    evicted = info.workload.evictions != 0 and info.workload.true_condition("Evicted")
    return evicted.reason if evicted else None


def _preemption(info: WorkloadInfo) -> Preemption | None:
    return None if info.workload.evictions == 0 else info.workload.preemption


def _preemptor(info: WorkloadInfo, scoped: ScopedState) -> Workload | None:
    preemption = _preemption(info)
    preemptor = preemption and scoped.cluster.preemptors.get(preemption.preemptor_uid or "")
    return preemptor.workload if preemptor else None


def _never_starts(info: WorkloadInfo, scoped: ScopedState) -> bool | None:
    return never_starts(scoped.cluster.findings(info))


def _if_evicted(*columns: Column[WorkloadInfo]) -> Iterator[Column[WorkloadInfo]]:
    """Columns that are null for a Workload that was never evicted, as in most replies all are."""

    def many(column: Column[WorkloadInfo], infos: Sequence[WorkloadInfo], scoped: ScopedState) -> list[object]:
        return [None if info.workload.evictions == 0 else column.get(info, scoped) for info in infos]

    return (replace(column, many=partial(many, column)) for column in columns)


def flavors_held(info: WorkloadInfo, _: ScopedState) -> str | None:
    if info.after_quota is None or info.demand is None:
        return None
    return ", ".join(sorted({flavor for each in info.demand.pod_sets for flavor in each.flavors.values()})) or None


_STATUS_TONES: dict[str, Tone] = {"pending": "waiting", "quota_reserved": "waiting", "admitted": "ok", "finished": "ok"}
_column = Columns[WorkloadInfo]()
COLUMNS: tuple[Column[WorkloadInfo], ...] = (
    stored("namespace", "string", "The Workload's namespace.", "workload.namespace", searched=True),
    stored("name", "string", "The Workload's name.", "workload.name", searched=True, link=Link("workload")),
    stored(
        "job", "string", "The name that was submitted: its owner's, or a Pod group's.", "workload.job", searched=True
    ),
    stored("job_kind", "string", "The owner's kind, or `PodGroup`.", "workload.job_kind"),
    stored(
        "status",
        "string",
        "`pending`, `quota_reserved`, `admitted` or `finished`.",
        "workload.status",
        tones=_STATUS_TONES,
    ),
    _column.text(
        "stage", "The stage that its reason belongs to.", lambda e, scoped: scoped.cluster.reason(e).info.stage
    ),
    _column.text(
        "reason",
        "Why it waits, or that it does not, as a stable code.",
        lambda e, scoped: scoped.cluster.reason(e),
        tones=REASON_TONES,
    ),
    _column.time(
        "reason_since",
        "Since when that reason has held, where the objects tell.",
        lambda e, scoped: reason_since(scoped.cluster, e, scoped.cluster.findings(e)[0]),
    ),
    stored("local_queue", "string", "The LocalQueue that it names.", "workload.local_queue", searched=True),
    stored("cluster_queue", "string", "The ClusterQueue that it waits or runs in.", "cluster_queue", searched=True),
    _column.name("cohort", "That ClusterQueue's cohort.", lambda e, scoped: cohort_of(e.cluster_queue, scoped)),
    stored("priority", "number", "Higher goes first.", "workload.priority"),
    stored("priority_class", "string", "The class that its priority comes from.", "workload.priority_class"),
    _column.number(
        "position_in_cluster_queue",
        "How many are ahead of it in the ClusterQueue, from Kueue's visibility API.",
        lambda e, _: e.item and e.item.position,
        label="Position",
    ),
    _column.number(
        "position_in_local_queue",
        "How many of those are in its own LocalQueue.",
        lambda e, _: e.item and e.item.local_position,
    ),
    _column.time("position_as_of", "When the positions were read.", _position_as_of),
    stored("created", "time", "When the Workload was made.", "workload.created"),
    _column.time(
        "admitted_at",
        "When it was last admitted.",
        lambda e, _: e.workload.since("Admitted") if e.after_quota else None,
    ),
    _column.time(
        "finished_at", "When it finished.", lambda e, _: e.workload.since("Finished") if e.after_quota else None
    ),
    _column.number(
        "wait_seconds", "From creation or the last eviction, to admission or now.", _wait_seconds, "seconds"
    ),
    _column.number(
        "run_seconds", "From admission to its end or now.", _run_seconds, "seconds", label="Run time", brief=True
    ),
    stored("pods", "number", "How many Pods it asks for, or holds quota for.", "totals.pods"),
    stored("cpu", "number", "CPUs over all Pods.", "totals.cpu", "cores"),
    stored("memory_bytes", "number", "Memory over all Pods.", "totals.memory", "bytes", brief=True),
    stored("gpu", "number", "Whole GPUs of all vendors; null while device claims are unresolved.", "totals.gpu"),
    stored("accelerators", "string", "All extended resources, as `name=total`.", "totals.accelerators"),
    stored(
        "requests_source",
        "string",
        "Where the totals come from: `admission`, `kueue` (its recorded total) or `estimate` (the spec).",
        "totals.source",
    ),
    stored("worker_cluster", "string", "The worker that MultiKueue sent it to.", "workload.remote_cluster"),
    _column.text("flavors", "The flavors that it was given.", flavors_held),
    stored(
        "user", "string", "From the label or annotation that `--user-label` names.", "user", searched=True, brief=True
    ),
    _column.text(
        "kueue_reason",
        "Kueue's own reason for the present status.",
        lambda e, _: e.condition and e.condition.reason,
    ),
    _column.text(
        "message",
        "Kueue's own message, word for word. It may be old.",
        lambda e, scoped: (
            e.condition and (e.condition.message if scoped.sees_all else scoped.quote(e.condition.message))
        ),
    ),
    stored("evictions", "number", "How often it has been evicted.", "workload.evictions"),
    *_if_evicted(
        _column.text("evicted_reason", "The Evicted condition's reason, while that is True.", _evicted_reason),
        _column.name(
            "preempted_by", "The Job that it was last preempted for.", lambda e, s: s.job_name(_preemptor(e, s))
        ),
        _column.name(
            "preempted_by_namespace",
            "That Job's namespace.",
            lambda e, s: s.namespace_of(_preemptor(e, s)),
            link=Link("namespace"),
        ),
        _column.time(
            "preempted_at", "When it was last preempted.", lambda e, _: p.at if (p := _preemption(e)) else None
        ),
        _column.text(
            "preemption_cause",
            "Kueue's cause: `InClusterQueue`, `InCohortReclamation`, `InCohortFairSharing` or "
            "`InCohortReclaimWhileBorrowing`.",
            lambda e, _: p.cause if (p := _preemption(e)) else None,
        ),
    ),
    _column.flag("never_starts", "It cannot start as submitted, however much quota comes free.", _never_starts),
    *estimate_columns(lambda infos, scoped: scoped.estimates(infos)),
)

WORKLOADS = Table(
    "workloads",
    "One row for each Workload.",
    COLUMNS,
    infos_asked,
    NEEDS,
    USES,
    is_visible,
    (COHORT_TREE,),
    brief="namespace,job,status,cluster_queue,priority,wait_seconds,pods,cpu,gpu,reason",
)
PENDING = Table(
    "pending-workloads",
    "The Workloads that are neither admitted nor finished, by ClusterQueue, position, priority and creation. "
    "A Job with concurrent admission has one row.",
    COLUMNS,
    lambda scoped, query: chain.from_iterable(
        queue.members.pending_without_duplicates for queue in queues_asked(scoped, query)
    ),
    NEEDS,
    USES,
    is_visible,
    (COHORT_TREE,),
    brief="namespace,job,cluster_queue,position_in_cluster_queue,priority,wait_seconds,pods,cpu,gpu,reason",
)
ADMITTED = Table(
    "admitted-workloads",
    "The Workloads that are admitted and not finished, by ClusterQueue. A Job with concurrent admission has one row.",
    COLUMNS,
    lambda scoped, query: (
        info
        for queue in queues_asked(scoped, query)
        for info in queue.with_quota
        if info.workload.status == "admitted" and not info.workload.duplicate
    ),
    (kinds.WORKLOADS,),
    USES,
    is_visible,
    (COHORT_TREE,),
    brief="namespace,job,cluster_queue,flavors,priority,run_seconds,pods,cpu,gpu,reason",
)
TABLES = (WORKLOADS, PENDING, ADMITTED)
