"""`capacity`, `domains` and `outside-kueue`: quota beside what the Nodes have."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...diagnosis.admin.capacity import (
    DomainCapacity,
    FlavorCapacity,
    NodeAmounts,
    domain_capacities,
    flavor_capacities,
    topology_pairs,
)
from ...diagnosis.cache.totals import is_gpu
from ...model import kinds
from ...model.quantity import base_units, is_bytes
from ...model.queues import FlavorResource
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.units import listing
from ..declare import Column, Columns, InSteps, Item, Link, Query, Selection, Table
from .nodes import NODES, occupancies_of, unknown_usage_notes
from .placements import PLACEMENTS

_USES = (kinds.COHORTS, kinds.FLAVORS, kinds.TOPOLOGIES, kinds.NODES, kinds.WORKLOADS, kinds.LOCAL_QUEUES)


def capacities_of(scoped: ScopedState) -> Steps[list[FlavorCapacity]]:
    """Return each flavor's capacity, which the table and the metrics share."""
    return scoped.memo.get("capacities", lambda: _find_capacities(scoped))


def _find_capacities(scoped: ScopedState) -> Steps[list[FlavorCapacity]]:
    occupancies = yield from occupancies_of(scoped)
    return (yield from flavor_capacities(scoped.cluster, occupancies))


def _unknowns(scoped: ScopedState) -> Iterator[str]:
    """Yield a note on the first thing that keeps the Nodes' figures from being known."""
    view = scoped.view
    unsaved = [kind.title for kind in (kinds.FLAVORS, kinds.NODES) if view.unsaved(kind)]
    if unsaved:
        yield f"The files hold no {listing(unsaved, last='or')}, so what the Nodes have is not known."
    elif not all(nodes.sized for nodes in scoped.cluster.nodes.values()):
        yield "Only the labels of some Nodes are known, so what their flavors have is not."
    elif view.unsaved(kinds.TOPOLOGIES) and any(flavor.topology for flavor in view.all(kinds.FLAVORS)):
        yield "The files hold no Topologies, so Nodes that Kueue ignores and Jobs that can never start may be counted."
        yield from unknown_usage_notes(scoped)
    else:
        yield from unknown_usage_notes(scoped)


def _flavors(scoped: ScopedState, _: Query) -> Steps[Selection[FlavorCapacity]]:
    rows = yield from capacities_of(scoped)
    return Selection(rows, list(_unknowns(scoped)))


class OutsideKueue(NamedTuple):
    """A row of `outside-kueue`."""

    pair: FlavorResource
    namespace: str | None
    amount: int | None


def _outside_kueue(scoped: ScopedState, _: Query) -> Steps[Selection[OutsideKueue]]:
    rows: list[OutsideKueue] = []
    for capacity in (yield from capacities_of(scoped)):
        by_namespace = capacity.outside_by_namespace or {}
        of_pair = (OutsideKueue(capacity.pair, namespace, amount) for namespace, amount in by_namespace.items())
        rows += sorted(of_pair, key=lambda row: (-(row.amount or 0), row.namespace or ""))
    notes = list(_unknowns(scoped))
    if any(row.amount is None for row in rows):
        notes.append("The Pods of some admitted Jobs cannot be seen, so they cannot be told from those outside Kueue.")
    if any(row.namespace is None for row in rows):
        notes.append("This snapshot does not record the namespaces; take a new one.")
    return Selection(rows, notes)


def _domains(scoped: ScopedState, query: Query) -> Steps[Selection[DomainCapacity]]:
    flavors = query.named("flavor")
    resources = query.named("resource")
    rows: list[DomainCapacity] = []
    for pair in topology_pairs(scoped.cluster):
        if (flavors is None or pair.flavor in flavors) and (resources is None or pair.resource in resources):
            rows += domain_capacities(scoped.cluster, pair)
            yield
    notes = list(_unknowns(scoped))
    if scoped.view.unsaved(kinds.TOPOLOGIES) and any(flavor.topology for flavor in scoped.view.all(kinds.FLAVORS)):
        notes.append("The files hold no Topologies, so the domains are not known.")
    return Selection(rows, notes)


def _node_columns(resource: Callable[[Item], str], amounts: Callable[[Item], NodeAmounts]) -> list[Column[Item]]:
    """Return the columns on Nodes that both tables have."""
    column = Columns[Item]()

    def amount(name: str, description: str, get: Callable[[NodeAmounts], int | None]) -> Column[Item]:
        return column.number(
            name, description, lambda row, _: base_units(resource(row), get(amounts(row))), "base units"
        )

    return [
        column.name("resource", "The resource.", lambda row, _: resource(row)),
        column.flag(
            "is_gpu",
            "`--gpu-resources` names the resource.",
            lambda row, scoped: is_gpu(resource(row), scoped.cluster.gpu_resources),
        ),
        column.number(
            "nodes",
            "Usable Nodes: ready, not cordoned, and with every topology label.",
            lambda row, _: amounts(row).nodes,
        ),
        amount("allocatable", "What they have.", lambda nodes: nodes.allocatable),
        amount(
            "free",
            "What no Pod requests, and Kueue has not placed one on. It is not measured.",
            lambda nodes: nodes.free,
        ),
        amount("largest_free", "The most that is free on one Node.", lambda nodes: nodes.largest_free),
    ]


_flavor = Columns[FlavorCapacity]()
_domain = Columns[DomainCapacity]()
_outside = Columns[OutsideKueue]()


def _amount(name: str, description: str, get: Callable[[FlavorCapacity], int | None]) -> Column[FlavorCapacity]:
    return _flavor.number(
        name, description, lambda row, _: base_units(row.pair.resource, get(row)), "base units", brief=True
    )


def _quota_exceeds_nodes(row: FlavorCapacity, _: ScopedState) -> bool | None:
    if row.nominal is None or row.on_nodes.allocatable is None:
        return None
    return row.nominal > row.on_nodes.allocatable


TABLES = (
    Table(
        "capacity",
        "One row for each flavor and resource under quota, beside what the flavor's Nodes have. A Node or a Workload "
        "that matches several flavors counts in each.",
        (
            _flavor.name("flavor", "The flavor.", lambda row, _: row.pair.flavor, link=Link("flavor")),
            *_node_columns(lambda row: row.pair.resource, lambda row: row.on_nodes),
            _amount("nominal", "The quota of all ClusterQueues and Cohorts.", lambda row: row.nominal),
            _amount("reserved", "The part of it that Workloads hold.", lambda row: row.reserved),
            _amount(
                "pending_demand", "What pending Workloads that may use the flavor ask for.", lambda row: row.pending
            ),
            _amount(
                "idle_while_waiting",
                "The part of `free` that is asked for by Workloads which tolerate its Nodes' taints, and wait only "
                "for quota, room or their turn.",
                lambda row: row.idle_while_waiting,
            ),
            _flavor.number(
                "outside_kueue",
                "What Pods that Kueue did not admit request on the usable Nodes. `outside-kueue` has it by namespace.",
                lambda row, _: base_units(row.pair.resource, row.outside_kueue),
                "base units",
                label="Outside Kueue",
            ),
            _flavor.number("unusable_nodes", "Its other Nodes.", lambda row, _: row.unusable_nodes, brief=True),
            _flavor.text(
                "shares_nodes_with",
                "Other flavors with quota for the resource on some of the same Nodes. Never add their rows to this.",
                lambda row, _: ", ".join(row.shares_with) or None,
                link=Link("flavor", many=True),
            ),
            _flavor.flag(
                "quota_exceeds_nodes",
                "`nominal` is more than `allocatable`, so Kueue may admit Pods that need Nodes which are not there.",
                _quota_exceeds_nodes,
                label="Quota exceeds Nodes",
                tones={True: "waiting", False: "unknown"},
                brief=True,
            ),
            _flavor.flag(
                "in_bytes",
                "The resource is counted in bytes: memory, storage or huge pages.",
                lambda row, _: is_bytes(row.pair.resource),
            ),
        ),
        InSteps(_flavors),
        (kinds.CLUSTER_QUEUES,),
        (*_USES, kinds.NAMESPACES, kinds.PODS, kinds.BOUND_PODS),
        brief="flavor,resource,nodes,allocatable,free,largest_free,nominal,pending_demand,idle_while_waiting,"
        "outside_kueue,shares_nodes_with",
    ),
    Table(
        "domains",
        "One row for each flavor with a Topology, resource under quota, level and domain. The levels overlap, and so "
        "do flavors that share Nodes.",
        (
            _domain.name("flavor", "The flavor.", lambda row, _: row.flavor, link=Link("flavor")),
            _domain.name("level", "The level's Node label.", lambda row, _: row.level),
            _domain.number("depth", "The level's number; 1 is the widest.", lambda row, _: len(row.path)),
            _domain.name("domain", "The label's value.", lambda row, _: row.path[-1] or None),
            _domain.name(
                "parent",
                "The domains above it, joined by slashes. A name may recur under several.",
                lambda row, _: "/".join(row.path[:-1]) or None,
            ),
            *_node_columns(lambda row: row.resource, lambda row: row.on_nodes),
        ),
        InSteps(_domains),
        (kinds.CLUSTER_QUEUES,),
        (*_USES, kinds.BOUND_PODS),
        brief="flavor,level,parent,domain,resource,nodes,allocatable,free,largest_free",
    ),
    NODES,
    PLACEMENTS,
    Table(
        "outside-kueue",
        "One row for each flavor, resource under quota and namespace with Pods on the flavor's usable Nodes that Kueue "
        "did not admit. A Node that matches several flavors counts in each.",
        (
            _outside.name("flavor", "The flavor.", lambda row, _: row.pair.flavor, link=Link("flavor")),
            _outside.name("resource", "The resource.", lambda row, _: row.pair.resource),
            _outside.flag(
                "is_gpu",
                "`--gpu-resources` names the resource.",
                lambda row, scoped: is_gpu(row.pair.resource, scoped.cluster.gpu_resources),
            ),
            _outside.name("namespace", "The Pods' namespace.", lambda row, _: row.namespace, link=Link("namespace")),
            _outside.number(
                "requested",
                "What they request.",
                lambda row, _: base_units(row.pair.resource, row.amount),
                "base units",
            ),
        ),
        InSteps(_outside_kueue),
        (kinds.CLUSTER_QUEUES,),
        (*_USES, kinds.PODS, kinds.BOUND_PODS),
        brief="flavor,resource,namespace,requested",
    ),
)
