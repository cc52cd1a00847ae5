"""A cluster's state as it would be once some of Kueue's objects are applied: the same Workloads and the same usage."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...model import kinds
from ...model.kinds import Kind
from ...model.queues import AdmissionCheck, ClusterQueue, Cohort, LocalQueue
from ...model.steps import Steps
from ...model.view import View
from ...model.workload import Workload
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
_STOPPED = ("ClusterQueueStopped", "LocalQueueStopped")


class Edit(NamedTuple):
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
    """Kueue's messages are about the old set-up. What they proved about its configuration still holds."""

    def __init__(self, inputs: MemberInputs, before: ClusterState) -> None:
        super().__init__(inputs)
        old = before.queues.get(inputs.name)
        self._before = old.members if old and old.queue and not inputs.setup.config else None

    def effective_request(self, info: WorkloadInfo) -> EffectiveRequest:
        return EffectiveRequest(
            (self._before.effective_request(info) if self._before else super().effective_request(info)).demand, None
        )


def edited_state(before: ClusterState, edits: Collection[Edit]) -> Steps[EditedState]:
    view = before.view
    applied = (edit._replace(record=_with_status(edit.record, _present(view, edit))) for edit in edits)
    changed = [_not_yet_accepted(edit) for edit in applied if edit.record != _present(view, edit)]
    if not changed:
        return EditedState(before, ())
    after = _with_records(view, changed)
    requeued = _affected(after, changed)
    queues = requeued | _affected(view, changed)
    after = _with_records(after, list(_resumed(before, queues)))
    kept = replace(before, queues={name: state for name, state in before.queues.items() if name not in queues})
    builder = StateBuilder(
        before.gpu_resources,
        kept,
        lambda inputs: _RequeuedMembers(inputs, before) if inputs.name in queues else QueueMembers(inputs),
    )
    yield from builder.steps(after)
    return EditedState(builder.cluster, queues, requeued)


def _present(view: View, edit: Edit) -> Any:
    return view.of(edit.kind, edit.namespace).get(edit.record.name)


def _with_status(new: Any, old: Any) -> Any:
    """Applying an object changes only its spec. A new queue holds nothing."""
    if isinstance(new, ClusterQueue | LocalQueue):
        status: dict[str, Any] = dict.fromkeys(("created", "active", "kueue_pending", "kueue_admitted"))
        status |= {"reserved": {}, "used": {}, "weighted_share" if isinstance(new, ClusterQueue) else "consumed": None}
        new = new._replace(**({name: getattr(old, name) for name in status} if old else status))
    if isinstance(new, ClusterQueue) and old and (new.flavors, new.checks) != (old.flavors, old.checks):
        return new._replace(active=None)
    if isinstance(new, Cohort):
        return new._replace(weighted_share=old and old.weighted_share)
    return new._replace(active=old and old.active) if isinstance(new, AdmissionCheck) else new


def _not_yet_accepted(edit: Edit) -> Edit:
    """That Kueue found the old ClusterQueue in order says nothing of the new one."""
    accepted = edit.kind is kinds.CLUSTER_QUEUES and edit.record.active and edit.record.active.status
    return edit._replace(record=edit.record._replace(active=None)) if accepted else edit


def _with_records(view: View, edits: Collection[Edit]) -> View:
    records = {kind: dict(by_namespace) for kind, by_namespace in view.records.items()}
    new: dict[tuple[Kind[Any], str], dict[str, Any]] = {}
    for kind, namespace, record in edits:
        new.setdefault((kind, namespace), {})[record.name] = record
    for (kind, namespace), by_name in new.items():
        records[kind][namespace] = {**view.of(kind, namespace), **by_name}
    replaced = {(kind, namespace, record.name) for kind, namespace, record in edits}
    return replace(
        view, records=records, faults={key: each for key, each in view.faults.items() if key not in replaced}
    )


def _affected(view: View, edits: Collection[Edit]) -> set[str | None]:
    """Each tree that holds or refers to an edited object."""
    named = {(edit.kind, edit.record.name) for edit in edits}
    named |= {(kinds.FLAVORS, f.name) for f in view.all(kinds.FLAVORS) if (kinds.TOPOLOGIES, f.topology) in named}
    local = (_present(view, edit) for edit in edits if edit.kind is kinds.LOCAL_QUEUES)
    found: set[str | None] = {each.cluster_queue if each else None for each in local}
    named |= {(kinds.CLUSTER_QUEUES, name) for name in found}
    for members, cohorts in group_into_trees(view.of(kinds.CLUSTER_QUEUES), view.of(kinds.COHORTS)).values():
        parts: Mapping[Kind[Any], Collection[str]] = {
            kinds.CLUSTER_QUEUES: [queue.name for queue in members],
            kinds.COHORTS: cohorts,
            kinds.FLAVORS: [name for queue in members for name in queue.flavors],
            kinds.ADMISSION_CHECKS: [name for queue in members for name in queue.checks],
        }
        if any((kind, name) in named for kind, names in parts.items() for name in names):
            found.update(queue.name for queue in members)
    return found


def _resumed(before: ClusterState, queues: Collection[str | None]) -> Iterator[Edit]:
    """Kueue requeues what a stopped queue had evicted as soon as the queue runs again."""
    for info in (info for name in queues if name in before.queues for info in before.queues[name].pending):
        workload: Workload = info.workload
        if info.obstacles and (requeued := workload.condition("Requeued")) and requeued.reason in _STOPPED:
            conditions = tuple(each for each in workload.conditions if each is not requeued)
            yield Edit(kinds.WORKLOADS, workload.namespace, workload._replace(conditions=conditions))
