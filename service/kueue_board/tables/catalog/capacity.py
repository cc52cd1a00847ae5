"""`capacity` and `domains`: quota beside what the Nodes have."""

from collections.abc import Callable, Iterator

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
from ...model.quantity import base_units
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.units import listing
from ..declare import Column, Columns, InSteps, Item, Link, Query, Selection, Table

_USES = (kinds.COHORTS, kinds.FLAVORS, kinds.TOPOLOGIES, kinds.NODES, kinds.WORKLOADS, kinds.LOCAL_QUEUES)


def capacities_of(scoped: ScopedState) -> Steps[list[FlavorCapacity]]:
    """Return each flavor's capacity, which the table and the metrics share."""
    return scoped.memo.get("capacities", lambda: flavor_capacities(scoped.cluster))


def _unknowns(scoped: ScopedState) -> Iterator[str]:
    """Yield a note on the first thing that keeps the Nodes' figures from being known."""
    view = scoped.view
    unsaved = [kind.title for kind in (kinds.FLAVORS, kinds.NODES) if view.unsaved(kind)]
    if unsaved:
        yield f"The files hold no {listing(unsaved, last='or')}, so what the Nodes have is not known."
    elif not all(nodes.sized for nodes in scoped.cluster.nodes.values()):
        yield "Only the labels of some Nodes are known, so what their flavors have is not."
    elif view.knows(kinds.NODES) and view.node_usage is None:
        status = view.source_status(kinds.BOUND_PODS)
        cause = f" ({status.message or status.state})" if status else ""
        yield f"What is free is not known without the Pods on the Nodes{cause}."


def _flavors(scoped: ScopedState, _: Query) -> Steps[Selection[FlavorCapacity]]:
    rows = yield from capacities_of(scoped)
    return Selection(rows, list(_unknowns(scoped)))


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


def _amount(name: str, description: str, get: Callable[[FlavorCapacity], int | None]) -> Column[FlavorCapacity]:
    return _flavor.number(
        name, description, lambda row, _: base_units(row.pair.resource, get(row)), "base units", brief=True
    )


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
                "The part of `free` that is asked for by Workloads which wait only for quota, room or their turn.",
                lambda row: row.idle_while_waiting,
            ),
            _flavor.number("unusable_nodes", "Its other Nodes.", lambda row, _: row.unusable_nodes, brief=True),
            _flavor.text(
                "shares_nodes_with",
                "Other flavors with quota for the resource on some of the same Nodes. Never add their rows to this.",
                lambda row, _: ", ".join(row.shares_with) or None,
                link=Link("flavor", many=True),
            ),
        ),
        InSteps(_flavors),
        (kinds.CLUSTER_QUEUES,),
        (*_USES, kinds.NAMESPACES, kinds.BOUND_PODS),
        brief="flavor,resource,nodes,allocatable,free,largest_free,nominal,pending_demand,idle_while_waiting,"
        "shares_nodes_with",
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
)
