"""A cluster's state as it would be once some of Kueue's objects are applied: the same Workloads and the same usage."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...model import kinds
from ...model.kinds import Kind
from ...model.nodes import NodeUsage
from ...model.queues import AdmissionCheck, ClusterQueue, Cohort, LocalQueue, Topology
from ...model.steps import Steps
from ...model.view import EVERYWHERE, View
from ...scheduler.quota import group_into_trees
from ...scheduler.rules import Rule, rules_of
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
    kinds.PRIORITY_CLASSES,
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
    Topology: {"reconciled": False},
}
"""The fields of each record that applying an object does not set, as they are on a new object."""
_QUOTA_AND_POLICIES: dict[str, Any] = dict.fromkeys(
    (
        "quotas",
        "cohort",
        "weight",
        "preempts_within",
        "reclaims",
        "preempts_while_borrowing",
        "max_priority_threshold",
        "avoids_borrowing",
        "avoids_preemption",
        "preference",
        "stop_policy",
        "active",
    )
)
"""The fields of a ClusterQueue that bear on neither the order of its Workloads nor the flavors that suit them."""


class Edit(NamedTuple):
    """An object to apply, or to delete."""

    kind: Kind[Any]
    namespace: str
    name: str
    record: Any
    """None deletes it."""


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
        self._old = old.members if old else None
        self._old_members = None
        if old and old.queue and inputs.setup.config is None:
            self._old_members = old.members  # What the messages proved about Kueue's configuration still holds.

    def fill(self, previous: QueueMembers | None) -> Steps[None]:
        """Fill it, without sorting and grouping the Workloads again if only quota or policies differ."""
        old = self._old
        if old and _without_quota(old.inputs) == _without_quota(self.inputs):
            return self.fill_under_other_limits(old)
        return super().fill(previous)

    def effective_request(self, info: WorkloadInfo) -> EffectiveRequest:
        request = self._old_members.effective_request(info) if self._old_members else super().effective_request(info)
        return EffectiveRequest(request.demand, message=None)


def _without_quota(inputs: MemberInputs) -> MemberInputs:
    queue = inputs.queue._replace(**_QUOTA_AND_POLICIES) if inputs.queue else None
    return inputs._replace(queue=queue, limits={})


def edited_state(before: ClusterState, edits: Collection[Edit]) -> Steps[EditedState]:
    """Return the state after the edits. Its `cluster` is `before` itself if they change nothing."""
    view = before.view
    changes = list(_changes(view, edits))
    if not changes:
        return EditedState(before, ())
    edited_view = with_records(view, changes)
    reprioritised = list(_reprioritised_workloads(before, changes))
    requeued = _affected_queues(edited_view, changes, {info.cluster_queue for info, _ in reprioritised})
    # The old view adds the trees that something has left.
    affected = requeued | _affected_queues(view, changes)
    edited_view = with_records(edited_view, list(_resumed_workloads(before, affected)))
    edited_view = with_records(edited_view, list(_priority_edits(edited_view, reprioritised)))
    cluster = yield from _analysed(before, edited_view, affected)
    return EditedState(cluster, affected, requeued)


def state_after_events(
    before: ClusterState, edits: Collection[Edit], node_usage: Mapping[str, NodeUsage] | None
) -> Steps[EditedState]:
    """Return the state after changes to Nodes, Workloads and usage. Unlike an applied object, each sets its status."""
    view = replace(with_records(before.view, edits), node_usage=node_usage)
    nodes = {edit.name for edit in edits if edit.kind is kinds.NODES}
    flavors = [
        Edit(kinds.FLAVORS, EVERYWHERE, name, of_flavor.flavor)
        for name, of_flavor in before.nodes.items()
        if any(node.name in nodes for node in of_flavor.nodes)
    ]
    affected = _affected_queues(view, [*edits, *flavors])
    cluster = yield from _analysed(before, view, affected)
    return EditedState(cluster, affected, affected)


def _analysed(before: ClusterState, view: View, affected: Collection[str | None]) -> Steps[ClusterState]:
    """Return the state of an edited view, in which the affected queues are diagnosed afresh."""

    def new_members(inputs: MemberInputs) -> QueueMembers:
        if inputs.name in affected:
            return _RequeuedMembers(inputs, before)
        return QueueMembers(inputs)

    unaffected = {name: state for name, state in before.queues.items() if name not in affected}
    builder = StateBuilder(before.gpu_resources, replace(before, queues=unaffected), new_members)
    yield from builder.steps(view)
    return builder.cluster


def _present(view: View, edit: Edit) -> Any:
    return view.of(edit.kind, edit.namespace).get(edit.name)


def _changes(view: View, edits: Collection[Edit]) -> Iterator[Edit]:
    """Yield the edits that change anything, each with the status that its object would have."""
    for edit in edits:
        old = _present(view, edit)
        new = _with_status_of(old, edit.record) if edit.record else None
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


def with_records(view: View, edits: Collection[Edit]) -> View:
    """Return a copy of the view with the edits' records in it."""
    new_records: dict[tuple[Kind[Any], str], dict[str, Any]] = {}
    for kind, namespace, name, record in edits:
        new_records.setdefault((kind, namespace), {})[name] = record
    records = {kind: dict(by_namespace) for kind, by_namespace in view.records.items()}
    for (kind, namespace), by_name in new_records.items():
        merged = {**view.of(kind, namespace), **by_name}
        records[kind][namespace] = {name: record for name, record in merged.items() if record is not None}
    replaced = {(edit.kind, edit.namespace, edit.name) for edit in edits}
    faults = {key: fault for key, fault in view.faults.items() if key not in replaced}
    return replace(view, records=records, faults=faults)


def _affected_queues(
    view: View, edits: Collection[Edit], reprioritised_queues: Collection[str | None] = ()
) -> set[str | None]:
    """Return the ClusterQueues to diagnose again: all of each tree that holds or refers to an edited object.

    An edited queue, or the target of an edited LocalQueue, is among them even if it is missing. None is no queue.
    """
    touched: set[tuple[Kind[Any], str | None]] = {(edit.kind, edit.name) for edit in edits}
    touched.update((kinds.CLUSTER_QUEUES, name) for name in reprioritised_queues)
    for flavor in view.all(kinds.FLAVORS):
        if (kinds.TOPOLOGIES, flavor.topology) in touched:
            touched.add((kinds.FLAVORS, flavor.name))

    affected: set[str | None] = {edit.name for edit in edits if edit.kind is kinds.CLUSTER_QUEUES}
    for edit in edits:
        if edit.kind is kinds.LOCAL_QUEUES:
            local_queue = _present(view, edit)
            target = local_queue.cluster_queue if local_queue else None
            affected.add(target)
            touched.add((kinds.CLUSTER_QUEUES, target))

    for queues, cohorts in group_into_trees(view.of(kinds.CLUSTER_QUEUES), view.of(kinds.COHORTS)).values():
        referred_to: Mapping[Kind[Any], Collection[str]] = {
            kinds.CLUSTER_QUEUES: [queue.name for queue in queues],
            kinds.COHORTS: cohorts,
            kinds.FLAVORS: [name for queue in queues for name in queue.flavors],
            kinds.ADMISSION_CHECKS: [name for queue in queues for name in queue.checks],
        }
        if any((kind, name) in touched for kind, names in referred_to.items() for name in names):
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
                resumed = workload._replace(conditions=conditions)
                yield Edit(kinds.WORKLOADS, workload.namespace, workload.name, resumed)


def _reprioritised_workloads(before: ClusterState, edits: Collection[Edit]) -> Iterator[tuple[WorkloadInfo, int]]:
    """Yield the unfinished Workloads of each edited WorkloadPriorityClass, with the priority that Kueue gives them."""
    if Rule.PRIORITY_CLASS_VALUE_REACHES_WORKLOADS not in rules_of(before.view.release, before.view.config):
        return
    new_priorities: dict[tuple[str | None, int | None], int] = {}
    for edit in edits:
        old = _present(before.view, edit)
        if edit.kind is kinds.PRIORITY_CLASSES and old and edit.record and old.value != edit.record.value:
            # A Workload with another value has a Pod's PriorityClass of the same name.
            new_priorities[old.name, old.value] = edit.record.value or 0
    if not new_priorities:
        return
    for info in before.infos():
        priority = new_priorities.get((info.workload.priority_class, info.workload.priority))
        if priority is not None and info.workload.status != "finished":
            yield info, priority


def _priority_edits(view: View, reprioritised: Iterable[tuple[WorkloadInfo, int]]) -> Iterator[Edit]:
    """Yield each Workload with its new priority, and without its position, which no longer holds."""
    for info, priority in reprioritised:
        namespace = info.workload.namespace
        name = info.workload.name
        workload = view.of(kinds.WORKLOADS, namespace).get(name)
        if workload:
            yield Edit(kinds.WORKLOADS, namespace, name, workload._replace(priority=priority))
            yield Edit(kinds.VISIBILITY, namespace, name, None)
