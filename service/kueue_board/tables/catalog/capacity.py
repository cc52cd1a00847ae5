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


def _unknowns(scoped: ScopedState) -> Iterator[str]:
    view = scoped.view
    if unsaved := [kind.title for kind in (kinds.FLAVORS, kinds.NODES) if view.unsaved(kind)]:
        yield f"The files hold no {listing(unsaved, last='or')}, so what the Nodes have is not known."
    elif not all(each.sized for each in scoped.cluster.nodes.values()):
        yield "Only the labels of some Nodes are known, so what their flavors have is not."
    elif view.knows(kinds.NODES) and view.node_usage is None:
        status = view.source_status(kinds.BOUND_PODS)
        cause = f" ({status.message or status.state})" if status else ""
        yield f"What is free is not known without the Pods on the Nodes{cause}."


def _flavors(scoped: ScopedState, _: Query) -> Steps[Selection[FlavorCapacity]]:
    rows = yield from flavor_capacities(scoped.cluster)
    return Selection(rows, [*_unknowns(scoped)])


def _domains(scoped: ScopedState, query: Query) -> Steps[Selection[DomainCapacity]]:
    flavors, resources = query.named("flavor"), query.named("resource")
    rows: list[DomainCapacity] = []
    for pair in topology_pairs(scoped.cluster):
        if (flavors is None or pair.flavor in flavors) and (resources is None or pair.resource in resources):
            rows += domain_capacities(scoped.cluster, pair)
            yield
    notes = [*_unknowns(scoped)]
    if scoped.view.unsaved(kinds.TOPOLOGIES) and any(each.topology for each in scoped.view.all(kinds.FLAVORS)):
        notes.append("The files hold no Topologies, so the domains are not known.")
    return Selection(rows, notes)


def _node_columns(resource: Callable[[Item], str], amounts: Callable[[Item], NodeAmounts]) -> list[Column[Item]]:
    column = Columns[Item]()

    def amount(name: str, description: str, get: Callable[[NodeAmounts], int | None]) -> Column[Item]:
        return column.number(name, description, lambda r, _: base_units(resource(r), get(amounts(r))), "base units")

    return [
        column.name("resource", "The resource.", lambda r, _: resource(r)),
        column.flag(
            "is_gpu",
            "`--gpu-resources` names the resource.",
            lambda r, scoped: is_gpu(resource(r), scoped.cluster.gpu_resources),
        ),
        column.number(
            "nodes", "Usable Nodes: ready, not cordoned, and with every topology label.", lambda r, _: amounts(r).nodes
        ),
        amount("allocatable", "What they have.", lambda a: a.allocatable),
        amount("free", "What no Pod requests, and Kueue has not placed one on. It is not measured.", lambda a: a.free),
        amount("largest_free", "The most that is free on one Node.", lambda a: a.largest_free),
    ]


_flavor, _domain = Columns[FlavorCapacity](), Columns[DomainCapacity]()


def _amount(name: str, description: str, get: Callable[[FlavorCapacity], int | None]) -> Column[FlavorCapacity]:
    return _flavor.number(name, description, lambda r, _: base_units(r.pair.resource, get(r)), "base units", brief=True)


TABLES = (
    Table(
        "capacity",
        "One row for each flavor and resource under quota, beside what the flavor's Nodes have. A Node or a Workload "
        "that matches several flavors counts in each.",
        (
            _flavor.name("flavor", "The flavor.", lambda r, _: r.pair.flavor),
            *_node_columns(lambda r: r.pair.resource, lambda r: r.on_nodes),
            _amount("nominal", "The quota of all ClusterQueues and Cohorts.", lambda r: r.nominal),
            _amount("reserved", "The part of it that Workloads hold.", lambda r: r.reserved),
            _amount("pending_demand", "What pending Workloads that may use the flavor ask for.", lambda r: r.pending),
            _amount(
                "idle_while_waiting",
                "The part of `free` that is asked for by Workloads which wait only for quota, room or their turn.",
                lambda r: r.idle_while_waiting,
            ),
            _flavor.number("unusable_nodes", "Its other Nodes.", lambda r, _: r.unusable_nodes, brief=True),
            _flavor.text(
                "shares_nodes_with",
                "Other flavors with quota for the resource on some of the same Nodes. Never add their rows to this.",
                lambda r, _: ", ".join(r.shares_with) or None,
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
            _domain.name("flavor", "The flavor.", lambda r, _: r.flavor),
            _domain.name("level", "The level's Node label.", lambda r, _: r.level),
            _domain.number("depth", "The level's number; 1 is the widest.", lambda r, _: len(r.path)),
            _domain.name("domain", "The label's value.", lambda r, _: r.path[-1] or None),
            _domain.name(
                "parent",
                "The domains above it, joined by slashes. A name may recur under several.",
                lambda r, _: "/".join(r.path[:-1]) or None,
            ),
            *_node_columns(lambda r: r.resource, lambda r: r.on_nodes),
        ),
        InSteps(_domains),
        (kinds.CLUSTER_QUEUES,),
        (*_USES, kinds.BOUND_PODS),
        brief="flavor,level,parent,domain,resource,nodes,allocatable,free,largest_free",
    ),
)
