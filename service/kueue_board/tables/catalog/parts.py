"""The tables with a row for each part of a Workload: a pod set, request, condition, check, Pod or Event.

Each begins with the same five columns, which say whose part it is.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple

from ...diagnosis.cache.namespace import NamespaceState
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import Tone
from ...model import kinds
from ...model.core import Event, Pod
from ...model.fields import Condition
from ...model.quantity import base_units
from ...model.requests import PodSetDemand
from ...model.steps import Steps, batches
from ...model.workload import Check
from ...scope import ScopedState
from ..declare import Column, Columns, InSteps, Item, Link, Query, Selection, Table, joined
from ..select import keep_matching
from .workloads import WORKLOADS, infos_asked, is_visible

_WORKLOAD_COLUMNS = (
    WORKLOADS.by_name["namespace"],
    WORKLOADS.by_name["name"].renamed("workload"),
    WORKLOADS.by_name["job"],
    WORKLOADS.by_name["local_queue"],
    WORKLOADS.by_name["cluster_queue"],
)


class WorkloadPart(NamedTuple, Generic[Item]):
    info: WorkloadInfo
    part: Item


def table_of_parts(
    name: str,
    description: str,
    parts_of: Callable[[WorkloadInfo, NamespaceState], Iterable[Item]],
    columns: Sequence[Column[Item]],
    needs: kinds.Kind[Any] = kinds.WORKLOADS,
    uses: Sequence[kinds.Kind[Any]] = (),
) -> Table[WorkloadPart[Item]]:
    """Return a table with a row for each of the parts that `parts_of` gives for a Workload."""
    # Each leading column of this table, with the column of the Workload that it is made from.
    originals: dict[Column[WorkloadPart[Item]], Column[WorkloadInfo]] = {
        column.through(lambda item: item.info): column for column in _WORKLOAD_COLUMNS
    }

    def select(scoped: ScopedState, query: Query) -> Steps[Selection[WorkloadPart[Item]]]:
        # Only the Workloads that were asked for are taken apart.
        filters = {originals[column]: wanted for column, wanted in query.filters.items() if column in originals}
        workload_query = Query(filters)
        items: list[WorkloadPart[Item]] = []
        for batch in batches(infos_asked(scoped, query), 4096):
            for info in keep_matching(batch, _WORKLOAD_COLUMNS, workload_query, scoped):
                namespace = scoped.cluster.namespaces[info.workload.namespace]
                items += [WorkloadPart(info, part) for part in parts_of(info, namespace)]
                yield
            yield
        return Selection(items)

    return Table(
        name,
        description,
        columns=(*originals, *(column.through(lambda item: item.part) for column in columns)),
        items=InSteps(select),
        needs=(needs,),
        uses=(needs, *uses, kinds.WORKLOADS),
        visible=lambda item, scoped: is_visible(item.info, scoped),
    )


def _pod_sets(info: WorkloadInfo, _: NamespaceState) -> Iterable[PodSetDemand]:
    return info.demand.pod_sets if info.demand else ()


_pod_set = Columns[PodSetDemand]()
_POD_SETS = table_of_parts(
    "pod-sets",
    "One row for each pod set of a Workload.",
    _pod_sets,
    columns=(
        _pod_set.name("pod_set", "The pod set's name.", lambda pod_set, _: pod_set.spec.name),
        _pod_set.number("count", "The number of Pods in its spec.", lambda pod_set, _: pod_set.spec.pods),
        _pod_set.number("min_count", "The fewest that it would start with.", lambda pod_set, _: pod_set.spec.min_pods),
        _pod_set.number("pods", "How many it needs quota for, or holds it for, now.", lambda pod_set, _: pod_set.pods),
        _pod_set.text(
            "flavors",
            "The flavors that it was given.",
            lambda pod_set, _: joined(sorted(set(pod_set.flavors.values()))),
            link=Link("flavor", many=True),
        ),
        _pod_set.text("node_selector", "Its node selector.", lambda pod_set, _: joined(pod_set.spec.node_selector)),
        _pod_set.text(
            "topology_mode",
            "`required`, `preferred` or `unconstrained`.",
            lambda pod_set, _: pod_set.spec.topology.mode if pod_set.spec.topology else None,
        ),
        _pod_set.text(
            "topology_level",
            "The level that it asks for.",
            lambda pod_set, _: pod_set.spec.topology.level if pod_set.spec.topology else None,
        ),
    ),
)


class ResourceRequest(NamedTuple):
    """What one pod set asks for of one resource."""

    pod_set: PodSetDemand
    resource: str
    total: int | None
    """Over all of its Pods; None if the quantity cannot be read."""
    source: str


def _requests(info: WorkloadInfo, _: NamespaceState) -> Iterator[ResourceRequest]:
    demand = info.demand
    if not demand:
        return
    for pod_set in demand.pod_sets:
        for resource in sorted({*pod_set.amounts, *demand.unreadable}):
            total = None if resource in demand.unreadable else pod_set.amounts[resource]
            yield ResourceRequest(pod_set, resource, total, demand.source)


def _per_pod(request: ResourceRequest, _: ScopedState) -> float | None:
    pods = request.pod_set.pods
    if request.total is None or not pods:
        return None
    # Where it divides evenly, divide first, so that a whole number stays one.
    if request.total % pods == 0:
        return base_units(request.resource, request.total // pods)
    total = base_units(request.resource, request.total) or 0
    return total / pods


_request = Columns[ResourceRequest]()
_REQUESTS = table_of_parts(
    "requests",
    "One row for each pod set and resource of a Workload.",
    _requests,
    columns=(
        _request.name("pod_set", "The pod set.", lambda request, _: request.pod_set.spec.name),
        _request.name("resource", "The resource.", lambda request, _: request.resource),
        _request.number("pods", "How many Pods.", lambda request, _: request.pod_set.pods),
        _request.number("per_pod", "What each Pod asks for.", _per_pod, "base units"),
        _request.number(
            "total",
            "What they ask for together.",
            lambda request, _: base_units(request.resource, request.total),
            "base units",
        ),
        _request.name(
            "flavor",
            "The flavor that it was given.",
            lambda request, _: request.pod_set.flavors.get(request.resource),
            link=Link("flavor"),
        ),
        _request.text(
            "requests_source", WORKLOADS.by_name["requests_source"].description, lambda request, _: request.source
        ),
    ),
    uses=(kinds.LIMIT_RANGES,),
)


def _conditions_oldest_first(info: WorkloadInfo, _: NamespaceState) -> list[Condition]:
    return sorted(info.workload.conditions, key=lambda condition: (condition.since or 0, condition.type))


_condition = Columns[Condition]()
_CONDITIONS = table_of_parts(
    "conditions",
    "One row for each condition of a Workload.",
    _conditions_oldest_first,
    columns=(
        _condition.text("type", "The condition's type.", lambda condition, _: condition.type),
        _condition.text(
            "status",
            "`True`, `False` or `Unknown`.",
            lambda condition, _: "Unknown" if condition.status is None else str(condition.status),
        ),
        _condition.text("reason", "Kueue's reason.", lambda condition, _: condition.reason),
        _condition.text(
            "message", "Kueue's message.", lambda condition, scoped: scoped.quote(condition.message), prose=True
        ),
        _condition.time("since", "When its status last changed.", lambda condition, _: condition.since),
    ),
)

_CHECK_TONES: dict[str, Tone] = {"Pending": "waiting", "Ready": "ok", "Retry": "waiting", "Rejected": "blocked"}
_check = Columns[Check]()
_CHECKS = table_of_parts(
    "workload-checks",
    "One row for each admission check of a Workload.",
    lambda info, _: info.workload.checks,
    columns=(
        _check.name("check", "The AdmissionCheck.", lambda check, _: check.name, link=Link("check")),
        _check.text(
            "state", "`Pending`, `Ready`, `Retry` or `Rejected`.", lambda check, _: check.state, tones=_CHECK_TONES
        ),
        _check.text(
            "message", "Its controller's message.", lambda check, scoped: scoped.quote(check.message), prose=True
        ),
        _check.number("retries", "How often it has said Retry.", lambda check, _: check.retries),
        _check.time("since", "When its state last changed.", lambda check, _: check.since),
    ),
)


def _pod_reason(pod: Pod, _: ScopedState) -> str | None:
    return pod.unscheduled.reason if pod.unscheduled else pod.waiting_reason


def _pod_message(pod: Pod, scoped: ScopedState) -> str | None:
    message = pod.unscheduled.message if pod.unscheduled else pod.waiting_message
    return scoped.quote(message)


_pod = Columns[Pod]()
_PODS = table_of_parts(
    "pods",
    "One row for each Pod of a Workload that carries Kueue's labels.",
    lambda info, namespace: namespace.pods_of(info.workload),
    columns=(
        _pod.name("pod", "The Pod's name.", lambda pod, _: pod.name, link=Link("pod")),
        _pod.name("pod_set", "Its pod set.", lambda pod, _: pod.pod_set),
        _pod.text("phase", "Its phase.", lambda pod, _: pod.phase),
        _pod.flag("ready", "It is ready.", lambda pod, _: pod.ready),
        _pod.flag("terminating", "It is being deleted.", lambda pod, _: pod.terminating),
        _pod.name("node", "The Node that it is bound to.", lambda pod, _: pod.node, link=Link("node")),
        _pod.number("restarts", "Restarts of its containers.", lambda pod, _: pod.restarts),
        _pod.text("reason", "The scheduler's or the kubelet's reason for its wait.", _pod_reason),
        _pod.text("message", "Their message.", _pod_message, prose=True),
        _pod.time("created", "When it was made.", lambda pod, _: pod.created),
    ),
    needs=kinds.PODS,
    uses=(kinds.HELD_PODS, *kinds.UNLABELLED_PODS),
)

_event = Columns[Event]()
_EVENTS = table_of_parts(
    "events",
    "The newest Warning Event about a Workload, its owner and each of its Pods.",
    lambda info, namespace: namespace.events_of(info.workload),
    columns=(
        _event.text("object_kind", "The kind of object that it is about.", lambda event, _: event.subject.kind),
        _event.name("object", "That object's name.", lambda event, _: event.subject.name),
        _event.text("reason", "The Event's reason.", lambda event, _: event.reason),
        _event.text("message", "Its message.", lambda event, scoped: scoped.quote(event.message), prose=True),
        _event.number("count", "How often it was repeated.", lambda event, _: event.repeats),
        _event.time("last_seen", "When it last happened.", lambda event, _: event.time),
    ),
    needs=kinds.EVENTS,
)

TABLES = (_POD_SETS, _REQUESTS, _CONDITIONS, _CHECKS, _PODS, _EVENTS)
