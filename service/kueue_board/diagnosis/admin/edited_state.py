"""A cluster's state as it would be once some of Kueue's objects are applied: the same Workloads and the same usage."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...model import kinds
from ...model.kinds import Kind
from ...model.queues import AdmissionCheck, ClusterQueue, Cohort, LocalQueue
from ...model.steps import Steps
from ...model.view import View
from ...scheduler.quota import group_into_trees
from ..cache.builder import StateBuilder
from ..cache.cluster import ClusterState
from ..cache.members import MemberInputs, QueueMembers
from ..cache.requests import EffectiveRequest
from ..cache.workload import WorkloadInfo

EDITABLE: tuple[Kind[Any], ...] = (
    kinds.CLUSTER_QUEUES,
    kinds.COHORTS,
    kinds.FLAVORS,
    kinds.LOCAL_QUEUES,
    kinds.TOPOLOGIES,
    kinds.ADMISSION_CHECKS,
)
_EVICTIONS_BY_STOP_POLICY = ("ClusterQueueStopped", "LocalQueueStopped")
_EMPTY_QUEUE_STATUS: dict[str, Any] = {
    "created": None,
    "active": None,
    "kueue_pending": None,
    "kueue_admitted": None,
    "reserved": {},
    "used": {},
}
_EMPTY_STATUS: dict[type, dict[str, Any]] = {
    ClusterQueue: {**_EMPTY_QUEUE_STATUS, "weighted_share": None},
    LocalQueue: {**_EMPTY_QUEUE_STATUS, "consumed": None},
    Cohort: {"weighted_share": None},
    AdmissionCheck: {"active": None},
}
"""The fields of each record that applying an object does not set, as they are on a new object."""


class Edit(NamedTuple):
    """An object to apply."""

    kind: Kind[Any]
    namespace: str
    record: Any


class EditedState(NamedTuple):
    cluster: ClusterState
    queues: Collection[str | None]
    """The ClusterQueues in which something may come out differently."""
    requeued: Collection[str | None] = ()
    """Those of them whose Workloads Kueue tries again at once: not those of a tree that a queue has left."""


class _RequeuedMembers(QueueMembers):
    """The members of an edited queue. Kueue's messages are about the old set-up, so they are left out."""

    def __init__(self, inputs: MemberInputs, before: ClusterState) -> None:
        super().__init__(inputs)
        old = before.queues.get(inputs.name)
        self._old_members = None
        if old and old.queue and inputs.setup.config is None:
            self._old_members = old.members  # What the messages proved about Kueue's configuration still holds.

    def effective_request(self, info: WorkloadInfo) -> EffectiveRequest:
        if self._old_members:
            return self._old_members.effective_request(info)._replace(message=None)
        return super().effective_request(info)._replace(message=None)


def edited_state(before: ClusterState, edits: Collection[Edit]) -> Steps[EditedState]:
    """Return the state after the edits. Its `cluster` is `before` itself if they change nothing."""
    view = before.view
    changes = list(_changes(view, edits))
    if not changes:
        return EditedState(before, ())
    edited_view = _with_records(view, changes)
    requeued = _affected_queues(edited_view, changes)
    affected = requeued | _affected_queues(view, changes)
    edited_view = _with_records(edited_view, list(_resumed_workloads(before, affected)))

    def new_members(inputs: MemberInputs) -> QueueMembers:
        if inputs.name in affected:
            return _RequeuedMembers(inputs, before)
        return QueueMembers(inputs)

    unaffected = {name: state for name, state in before.queues.items() if name not in affected}
    builder = StateBuilder(before.gpu_resources, replace(before, queues=unaffected), new_members)
    yield from builder.steps(edited_view)
    return EditedState(builder.cluster, affected, requeued)


def _present(view: View, edit: Edit) -> Any:
    return view.of(edit.kind, edit.namespace).get(edit.record.name)


def _changes(view: View, edits: Collection[Edit]) -> Iterator[Edit]:
    """Yield the edits that change anything, each with the status that its object would have."""
    for edit in edits:
        old = _present(view, edit)
        new = _with_status_of(old, edit.record)
        if new == old:
            continue
        if isinstance(new, ClusterQueue) and old and not _stays_inactive(old, new):
            new = new._replace(active=None)
        yield edit._replace(record=new)


def _with_status_of(old: Any, new: Any) -> Any:
    status = _EMPTY_STATUS.get(type(new), {})
    if old:
        status = {field: getattr(old, field) for field in status}
    return new._replace(**status)


def _stays_inactive(old: ClusterQueue, new: ClusterQueue) -> bool:
    """Return whether Kueue's word on the old queue holds for the new one. That it was in order proves nothing."""
    was_inactive = old.active is not None and not old.active.status
    return was_inactive and new.flavors == old.flavors and new.checks == old.checks


def _with_records(view: View, edits: Collection[Edit]) -> View:
    """Return a copy of the view with the edits' records in it."""
    new_records: dict[tuple[Kind[Any], str], dict[str, Any]] = {}
    for kind, namespace, record in edits:
        new_records.setdefault((kind, namespace), {})[record.name] = record
    records = {kind: dict(by_namespace) for kind, by_namespace in view.records.items()}
    for (kind, namespace), by_name in new_records.items():
        records[kind][namespace] = {**view.of(kind, namespace), **by_name}
    replaced = {(kind, namespace, record.name) for kind, namespace, record in edits}
    faults = {key: fault for key, fault in view.faults.items() if key not in replaced}
    return replace(view, records=records, faults=faults)


def _affected_queues(view: View, edits: Collection[Edit]) -> set[str | None]:
    """Return the ClusterQueues of each tree that holds or refers to an edited object."""
    edited = {(edit.kind, edit.record.name) for edit in edits}
    for flavor in view.all(kinds.FLAVORS):
        if (kinds.TOPOLOGIES, flavor.topology) in edited:
            edited.add((kinds.FLAVORS, flavor.name))

    affected: set[str | None] = set()
    for edit in edits:
        if edit.kind is kinds.LOCAL_QUEUES:
            local_queue = _present(view, edit)
            target = local_queue.cluster_queue if local_queue else None
            affected.add(target)
            edited.add((kinds.CLUSTER_QUEUES, target))

    for queues, cohorts in group_into_trees(view.of(kinds.CLUSTER_QUEUES), view.of(kinds.COHORTS)).values():
        referred_to: Mapping[Kind[Any], Collection[str]] = {
            kinds.CLUSTER_QUEUES: [queue.name for queue in queues],
            kinds.COHORTS: cohorts,
            kinds.FLAVORS: [name for queue in queues for name in queue.flavors],
            kinds.ADMISSION_CHECKS: [name for queue in queues for name in queue.checks],
        }
        if any((kind, name) in edited for kind, names in referred_to.items() for name in names):
            affected.update(queue.name for queue in queues)
    return affected


def _resumed_workloads(before: ClusterState, queues: Collection[str | None]) -> Iterator[Edit]:
    """Yield as requeued the Workloads that a stop policy evicted, as Kueue does once their queue runs again."""
    for name in queues:
        if name not in before.queues:
            continue
        for info in before.queues[name].pending:
            workload = info.workload
            requeued = workload.condition("Requeued") if info.obstacles else None
            if requeued and requeued.reason in _EVICTIONS_BY_STOP_POLICY:
                conditions = tuple(condition for condition in workload.conditions if condition is not requeued)
                yield Edit(kinds.WORKLOADS, workload.namespace, workload._replace(conditions=conditions))
