"""The tables with a row for each part of a Workload."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple

from ...diagnosis.cache.namespace import NamespaceState
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import Tone
from ...model import kinds
from ...model.admission import Domain, TopologyAssignment
from ...model.core import Event, Pod
from ...model.fields import Condition
from ...model.quantity import base_units
from ...model.requests import PodSetDemand
from ...model.steps import Steps, batches
from ...model.workload import Check
from ...scope import ScopedState
from ..declare import Column, Columns, InSteps, Item, Query, Selection, Table
from ..select import keep_matching
from .workloads import WORKLOADS, infos_asked, is_visible

_TONES: dict[str, Tone] = {"Pending": "waiting", "Ready": "ok", "Retry": "waiting", "Rejected": "blocked"}
_OWN = (
    WORKLOADS.by_name["namespace"],
    WORKLOADS.by_name["name"].renamed("workload"),
    *(WORKLOADS.by_name[name] for name in ("job", "local_queue", "cluster_queue")),
)


class WorkloadPart(NamedTuple, Generic[Item]):
    info: WorkloadInfo
    part: Item


def _parts(
    name: str,
    description: str,
    parts_of: Callable[[WorkloadInfo, NamespaceState], Iterable[Item]],
    columns: tuple[Column[Item], ...],
    needs: tuple[kinds.Kind[Any], ...] = (kinds.WORKLOADS,),
) -> Table[WorkloadPart[Item]]:
    leading: dict[Column[WorkloadPart[Item]], Column[WorkloadInfo]] = {
        each.through(lambda item: item.info): each for each in _OWN
    }

    def items(scoped: ScopedState, query: Query) -> Steps[Selection[WorkloadPart[Item]]]:
        # Only the Workloads that were asked for are taken apart.
        narrowed = Query({leading[column]: wanted for column, wanted in query.filters.items() if column in leading})
        found: list[WorkloadPart[Item]] = []
        for batch in batches(infos_asked(scoped, query), 4096):
            for info in keep_matching(batch, _OWN, narrowed, scoped):
                parts = parts_of(info, scoped.cluster.namespaces[info.workload.namespace])
                found += [WorkloadPart(info, part) for part in parts]
                yield
            yield
        return Selection(found)

    return Table(
        name,
        description,
        (*leading, *(column.through(lambda item: item.part) for column in columns)),
        InSteps(items),
        needs[:1],
        (*needs, kinds.WORKLOADS),
        lambda item, scoped: is_visible(item.info, scoped),
    )


def _pod_sets(info: WorkloadInfo, _: NamespaceState) -> Iterable[PodSetDemand]:
    return info.demand.pod_sets if info.demand else ()


class ResourceRequest(NamedTuple):
    pod_set: PodSetDemand
    resource: str
    total: int | None
    source: str


def _requests(info: WorkloadInfo, _: NamespaceState) -> Iterator[ResourceRequest]:
    if demand := info.demand:
        for pod_set in demand.pod_sets:
            for resource in sorted({*pod_set.amounts, *demand.unreadable}):
                total = None if resource in demand.unreadable else pod_set.amounts[resource]
                yield ResourceRequest(pod_set, resource, total, demand.source)


def _per_pod(request: ResourceRequest, _: ScopedState) -> float | None:
    pods = request.pod_set.pods
    if request.total is None or not pods:
        return None
    each, rest = divmod(request.total, pods)
    return (base_units(request.resource, request.total) or 0) / pods if rest else base_units(request.resource, each)


class PlacedDomain(NamedTuple):
    assignment: TopologyAssignment
    domain: Domain


def _domains(info: WorkloadInfo, _: NamespaceState) -> Iterator[PlacedDomain]:
    placements = info.workload.admission.placements if info.workload.admission else ()
    return (PlacedDomain(each, domain) for each in placements for domain in each.domains)


def _pod_reason(pod: Pod, _: ScopedState) -> str | None:
    return pod.unscheduled.reason if pod.unscheduled else pod.waiting_reason


def _pod_message(pod: Pod, scoped: ScopedState) -> str | None:
    return scoped.quote(pod.unscheduled.message if pod.unscheduled else pod.waiting_message)


_set, _request, _condition = Columns[PodSetDemand](), Columns[ResourceRequest](), Columns[Condition]()
_check, _domain, _pod, _event = Columns[Check](), Columns[PlacedDomain](), Columns[Pod](), Columns[Event]()
TABLES = (
    _parts(
        "pod-sets",
        "One row for each pod set of a Workload.",
        _pod_sets,
        (
            _set.name("pod_set", "The pod set's name.", lambda s, _: s.spec.name),
            _set.number("count", "The number of Pods in its spec.", lambda s, _: s.spec.pods),
            _set.number("min_count", "The fewest that it would start with.", lambda s, _: s.spec.min_pods),
            _set.number("pods", "How many it needs quota for, or holds it for, now.", lambda s, _: s.pods),
            _set.text(
                "flavors",
                "The flavors that it was given.",
                lambda s, _: ", ".join(sorted({*s.flavors.values()})) or None,
            ),
            _set.text(
                "node_selector", "Its node selector.", lambda s, _: ", ".join(map(str, s.spec.node_selector)) or None
            ),
            _set.text(
                "topology_mode",
                "`required`, `preferred` or `unconstrained`.",
                lambda s, _: s.spec.topology and s.spec.topology.mode,
            ),
            _set.text(
                "topology_level", "The level that it asks for.", lambda s, _: s.spec.topology and s.spec.topology.level
            ),
        ),
    ),
    _parts(
        "requests",
        "One row for each pod set and resource of a Workload.",
        _requests,
        (
            _request.name("pod_set", "The pod set.", lambda r, _: r.pod_set.spec.name),
            _request.name("resource", "The resource.", lambda r, _: r.resource),
            _request.number("pods", "How many Pods.", lambda r, _: r.pod_set.pods),
            _request.number("per_pod", "What each Pod asks for.", _per_pod, "base units"),
            _request.number(
                "total", "What they ask for together.", lambda r, _: base_units(r.resource, r.total), "base units"
            ),
            _request.name("flavor", "The flavor that it was given.", lambda r, _: r.pod_set.flavors.get(r.resource)),
            _request.text("requests_source", WORKLOADS.by_name["requests_source"].description, lambda r, _: r.source),
        ),
        (kinds.WORKLOADS, kinds.LIMIT_RANGES),
    ),
    _parts(
        "conditions",
        "One row for each condition of a Workload.",
        lambda info, _: sorted(info.workload.conditions, key=lambda each: (each.since or 0, each.type)),
        (
            _condition.text("type", "The condition's type.", lambda c, _: c.type),
            _condition.text(
                "status", "`True`, `False` or `Unknown`.", lambda c, _: "Unknown" if c.status is None else str(c.status)
            ),
            _condition.text("reason", "Kueue's reason.", lambda c, _: c.reason),
            _condition.text("message", "Kueue's message.", lambda c, scoped: scoped.quote(c.message)),
            _condition.time("since", "When its status last changed.", lambda c, _: c.since),
        ),
    ),
    _parts(
        "workload-checks",
        "One row for each admission check of a Workload.",
        lambda info, _: info.workload.checks,
        (
            _check.name("check", "The AdmissionCheck.", lambda c, _: c.name),
            _check.text("state", "`Pending`, `Ready`, `Retry` or `Rejected`.", lambda c, _: c.state, tones=_TONES),
            _check.text("message", "Its controller's message.", lambda c, scoped: scoped.quote(c.message)),
            _check.number("retries", "How often it has said Retry.", lambda c, _: c.retries),
            _check.time("since", "When its state last changed.", lambda c, _: c.since),
        ),
    ),
    _parts(
        "placements",
        "One row for each topology domain that a Workload's Pods were placed in.",
        _domains,
        (
            _domain.name("pod_set", "The pod set.", lambda d, _: d.assignment.pod_set),
            _domain.text(
                "levels",
                "The Node labels that name the domain, joined with commas.",
                lambda d, _: ", ".join(d.assignment.levels) or None,
            ),
            _domain.name("domain", "Their values, joined with `/`.", lambda d, _: "/".join(d.domain.values) or None),
            _domain.number("pods", "How many Pods are placed there.", lambda d, _: d.domain.pods),
        ),
    ),
    _parts(
        "pods",
        "One row for each Pod of a Workload that carries Kueue's labels.",
        lambda info, namespace: namespace.pods_of(info.workload),
        (
            _pod.name("pod", "The Pod's name.", lambda p, _: p.name),
            _pod.name("pod_set", "Its pod set.", lambda p, _: p.pod_set),
            _pod.text("phase", "Its phase.", lambda p, _: p.phase),
            _pod.flag("ready", "It is ready.", lambda p, _: p.ready),
            _pod.flag("terminating", "It is being deleted.", lambda p, _: p.terminating),
            _pod.name("node", "The Node that it is bound to.", lambda p, _: p.node),
            _pod.number("restarts", "Restarts of its containers.", lambda p, _: p.restarts),
            _pod.text("reason", "The scheduler's or the kubelet's reason for its wait.", _pod_reason),
            _pod.text("message", "Their message.", _pod_message),
            _pod.time("created", "When it was made.", lambda p, _: p.created),
        ),
        (kinds.PODS, kinds.HELD_PODS),
    ),
    _parts(
        "events",
        "The newest Warning Event about a Workload, its owner and each of its Pods.",
        lambda info, namespace: namespace.events_of(info.workload),
        (
            _event.text("object_kind", "The kind of object that it is about.", lambda e, _: e.subject.kind),
            _event.name("object", "That object's name.", lambda e, _: e.subject.name),
            _event.text("reason", "The Event's reason.", lambda e, _: e.reason),
            _event.text("message", "Its message.", lambda e, scoped: scoped.quote(e.message)),
            _event.number("count", "How often it was repeated.", lambda e, _: e.repeats),
            _event.time("last_seen", "When it last happened.", lambda e, _: e.time),
        ),
        (kinds.EVENTS,),
    ),
)
