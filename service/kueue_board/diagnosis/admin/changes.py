"""What an edit changes in the set-up itself: its fields, its problems, and the queues that it leaves over quota."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ...model import kinds
from ...model.kinds import Kind
from ...model.quantity import quantity_text
from ...model.queues import (
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    Flavor,
    FlavorResource,
    LocalQueue,
    PriorityClass,
    Quota,
    Topology,
)
from ...model.selectors import Taint
from ...model.view import View
from ..cache.cluster import ClusterState
from .edited_state import Edit, EditedState
from .problems.codes import Problem, ProblemCode

Operation = Literal["created", "changed", "deleted", "drained"]
_Fields = dict[str, object]
"""Values by the name of the field in the spec. None, or an empty text, is unset."""


class FieldChange(NamedTuple):
    """One field of one object. A deleted object has a single change, without a field."""

    kind: str
    namespace: str
    name: str
    operation: Operation
    field: str | None = None
    before: str | None = None
    after: str | None = None


class NewProblem(NamedTuple):
    problem: Problem
    existed: bool
    """It is a problem already, and would get worse."""


class Overdraft(NamedTuple):
    """A quota of which a ClusterQueue has reserved more than it could after the change."""

    cluster_queue: str
    pair: FlavorResource
    reserved: int
    potential_available: int


def field_changes(view: View, edits: Iterable[Edit]) -> Iterator[FieldChange]:
    """Yield the differences between the edits' objects and the present ones."""
    for edit in edits:
        identity = edit.kind.name, edit.namespace, edit.name
        if edit.record is None:
            yield FieldChange(*identity, "deleted")
            continue
        old = view.of(edit.kind, edit.namespace).get(edit.name)
        operation: Operation = "changed" if old else "created"
        before = _texts(edit.kind, old) if old else {}
        after = _texts(edit.kind, edit.record)
        if not old and not after:
            yield FieldChange(*identity, operation)
        for field in before | after:
            if before.get(field) != after.get(field):
                yield FieldChange(*identity, operation, field, before.get(field), after.get(field))


def new_problems(before: Iterable[Problem], after: Iterable[Problem]) -> list[NewProblem]:
    """Return the problems that are new, or worse than they were."""
    by_key = {problem.key: problem for problem in before}
    found = []
    for problem in after:
        if problem.code is ProblemCode.KUEUE_NOT_WORKING:
            continue  # Kueue has had no chance to act on a change that is only tried.
        old = by_key.get(problem.key)
        if old is None or _is_worse(problem, old):
            found.append(NewProblem(problem, existed=old is not None))
    return found


def _is_worse(problem: Problem, old: Problem) -> bool:
    """Return whether a problem is about something more than before, or about a larger amount."""
    if not set(problem.names) <= set(old.names):
        return True
    old_excess = {fact.pair: fact.amount - fact.bound for fact in old.quotas}
    return any(fact.amount - fact.bound > old_excess.get(fact.pair, 0) for fact in problem.quotas)


def overdrafts(before: ClusterState, edited: EditedState) -> Iterator[Overdraft]:
    """Yield the quotas whose maximum the change takes below what is reserved. Kueue evicts nothing for that."""
    for name in sorted(name for name in edited.queues if name):
        old = before.queues.get(name)
        new = edited.cluster.queues.get(name)
        if old is None or new is None or new.queue is None:
            continue
        for pair, status in old.quota.items():
            most = new.quota[pair].potential_available if pair in new.quota else 0
            if most is not None and most != status.potential_available and (status.reserved or 0) > most:
                yield Overdraft(name, pair, status.reserved or 0, most)


def _texts(kind: Kind[Any], record: Any) -> dict[str, str]:
    return {field: str(value) for field, value in _FIELDS_OF[kind](record).items() if value not in (None, "")}


def _joined(values: Iterable[object]) -> str:
    return ", ".join(str(value) for value in values)


def _weight(weight: float | None) -> str | None:
    return None if weight in (None, 1) else f"{weight:g}"


def _quota_fields(quotas: Mapping[FlavorResource, Quota]) -> _Fields:
    fields: _Fields = {}
    for pair, quota in quotas.items():
        amounts = {
            "nominalQuota": quota.nominal,
            "borrowingLimit": quota.borrowing_limit,
            "lendingLimit": quota.lending_limit,
        }
        for field, amount in amounts.items():
            if amount is not None:
                fields[f"{field} of {pair.resource} in {pair.flavor}"] = quantity_text(pair.resource, amount)
    return fields


def _cluster_queue_fields(queue: ClusterQueue) -> _Fields:
    selector = None
    if queue.namespace_selector is not None:
        selector = _joined(queue.namespace_selector) or "{}"
    return {
        "cohortName": queue.cohort,
        "namespaceSelector": selector,
        "queueingStrategy": queue.strategy,
        "stopPolicy": queue.stop_policy,
        **{f"flavors of {_joined(group.resources)}": _joined(group.flavors) for group in queue.groups},
        **_quota_fields(queue.quotas),
        "preemption.withinClusterQueue": queue.preempts_within,
        "preemption.reclaimWithinCohort": queue.reclaims,
        "preemption.borrowWithinCohort.policy": "LowerPriority" if queue.preempts_while_borrowing else "Never",
        "preemption.borrowWithinCohort.maxPriorityThreshold": queue.max_priority_threshold,
        "flavorFungibility.whenCanBorrow": "TryNextFlavor" if queue.avoids_borrowing else "MayStopSearch",
        "flavorFungibility.whenCanPreempt": "TryNextFlavor" if queue.avoids_preemption else "MayStopSearch",
        "flavorFungibility.preference": "PreemptionOverBorrowing" if queue.prefers_preemption else None,
        "fairSharing.weight": _weight(queue.weight),
        "admissionScope.admissionMode": "UsageBasedAdmissionFairSharing" if queue.orders_by_usage else None,
        "admissionChecks": _joined(queue.checks),
        **{f"onFlavors of {check}": _joined(flavors) for check, flavors in queue.check_flavors.items()},
    }


def _cohort_fields(cohort: Cohort) -> _Fields:
    return {"parentName": cohort.parent, **_quota_fields(cohort.quotas), "fairSharing.weight": _weight(cohort.weight)}


def _local_queue_fields(queue: LocalQueue) -> _Fields:
    return {
        "clusterQueue": queue.cluster_queue,
        "stopPolicy": queue.stop_policy,
        "fairSharing.weight": _weight(queue.weight),
    }


def _flavor_fields(flavor: Flavor) -> _Fields:
    tolerations = (f"{Taint(key, value, effect)} ({operator})" for key, operator, value, effect in flavor.tolerations)
    return {
        "nodeLabels": _joined(f"{key}={value}" for key, value in flavor.node_labels),
        "nodeTaints": _joined(flavor.taints),
        "tolerations": _joined(tolerations),
        "topologyName": flavor.topology,
    }


def _topology_fields(topology: Topology) -> _Fields:
    return {"levels": _joined(topology.levels)}


def _check_fields(check: AdmissionCheck) -> _Fields:
    return {"controllerName": check.controller, "parameters": check.parameters}


def _priority_class_fields(priority_class: PriorityClass) -> _Fields:
    return {"value": priority_class.value, "description": priority_class.description}


_FIELDS_OF: dict[Kind[Any], Callable[[Any], _Fields]] = {
    kinds.CLUSTER_QUEUES: _cluster_queue_fields,
    kinds.COHORTS: _cohort_fields,
    kinds.LOCAL_QUEUES: _local_queue_fields,
    kinds.FLAVORS: _flavor_fields,
    kinds.TOPOLOGIES: _topology_fields,
    kinds.ADMISSION_CHECKS: _check_fields,
    kinds.PRIORITY_CLASSES: _priority_class_fields,
}
