"""`placements`: the topology domains that Kueue put each Workload's Pods in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...diagnosis.cache.locations import nodes_in, topology_of
from ...diagnosis.cache.namespace import NamespaceState
from ...diagnosis.cache.workload import WorkloadInfo
from ...model import kinds
from ...model.admission import Domain, TopologyAssignment
from ...model.errors import excerpt
from ...model.steps import Steps, batches
from ...scheduler.domains import HOSTNAME
from ...scope import ScopedState
from ...wording.units import listing, near_names
from ..declare import Columns, InSteps, Link, Parameter, Query, Selection, joined
from .parts import WorkloadPart, table_of_parts
from .workloads import WORKLOADS


class PlacedDomain(NamedTuple):
    """One topology domain of a pod set's assignment."""

    info: WorkloadInfo
    assignment: TopologyAssignment
    domain: Domain


def _placed_domains(info: WorkloadInfo, _: NamespaceState) -> Iterator[PlacedDomain]:
    admission = info.workload.admission
    if not admission:
        return
    for assignment in admission.placements:
        for domain in assignment.domains:
            yield PlacedDomain(info, assignment, domain)


def _path(placed: PlacedDomain, scoped: ScopedState) -> Sequence[str]:
    """Return the domain's value at each level. Kueue may record only the hostname, and a tenant is told no more."""
    topology = topology_of(scoped.cluster, placed.info, placed.assignment.pod_set) if scoped.sees_all else None
    nodes = nodes_in(topology, placed.domain)
    if topology and nodes:
        return [nodes[0].labels[level] for level in topology.levels]
    return placed.domain.values


def _node(placed: PlacedDomain, scoped: ScopedState) -> str | None:
    """Return the Node's name, for which its hostname stands in where the caller cannot see Nodes."""
    if placed.assignment.levels[-1:] != (HOSTNAME,) or not placed.domain.values:
        return None
    topology = topology_of(scoped.cluster, placed.info, placed.assignment.pod_set) if scoped.sees_all else None
    nodes = nodes_in(topology, placed.domain)
    return nodes[0].name if nodes else placed.domain.values[-1] or None


def _is_within(placed: PlacedDomain, domains: frozenset[str], scoped: ScopedState) -> bool:
    """Return whether it lies in one of the domains, each a level's value or several in a row, joined with slashes."""
    path = _path(placed, scoped)
    spans = (path[first:end] for first in range(len(path)) for end in range(first + 1, len(path) + 1))
    return not domains.isdisjoint(map("/".join, spans))


_placed = Columns[PlacedDomain]()
_EVERY_PLACEMENT = table_of_parts(
    "placements",
    "One row for each topology domain that a Workload's Pods were placed in.",
    _placed_domains,
    columns=(
        _placed.name("pod_set", "The pod set.", lambda placed, _: placed.assignment.pod_set),
        _placed.text(
            "levels",
            "The Node labels that name the domain, joined with commas.",
            lambda placed, _: joined(placed.assignment.levels),
            is_list=True,
        ),
        _placed.name(
            "domain", "Their values, joined with `/`.", lambda placed, _: "/".join(placed.domain.values) or None
        ),
        _placed.number("pods", "How many Pods are placed there.", lambda placed, _: placed.domain.pods),
        _placed.name("node", "The Node, where the domain is one.", _node, link=Link("node")),
        _placed.name(
            "path",
            "The domain's value at every level, joined with `/`. For a tenant it is the same as `domain`.",
            lambda placed, scoped: "/".join(_path(placed, scoped)) or None,
        ),
        WORKLOADS.by_name["status"].through(lambda placed: placed.info),
        _placed.flag(
            "live",
            "The Workload still holds this room. A finished one keeps its placement on record.",
            lambda placed, _: placed.info.workload.has_quota,
        ),
    ),
    uses=(kinds.NODES, kinds.FLAVORS, kinds.TOPOLOGIES),
)


def _unknown_domains(
    domains: frozenset[str], kept: Sequence[WorkloadPart[PlacedDomain]], scoped: ScopedState
) -> Iterator[str]:
    """Yield a sentence for the first domain asked for that neither a Node nor a placement is in."""
    levels = {level for topology in scoped.view.all(kinds.TOPOLOGIES) for level in topology.levels}
    known = {node.labels[level] for node in scoped.view.all(kinds.NODES) for level in levels if level in node.labels}
    known.update(value for item in kept for value in item.part.domain.values)
    unknown = {value for domain in domains for value in domain.split("/")} - known
    if unknown:
        near = near_names(min(unknown), known)
        suggestion = f" Did you mean {listing(near, last='or')}?" if near else ""
        yield f"No domain {excerpt(min(unknown))} is known.{suggestion}"


def _in_domains(scoped: ScopedState, query: Query) -> Steps[Selection[WorkloadPart[PlacedDomain]]]:
    assert isinstance(_EVERY_PLACEMENT.items, InSteps)
    every = yield from _EVERY_PLACEMENT.items.select(scoped, query)
    domains = query.named("domain")
    if not domains:
        return every
    kept = []
    for batch in batches(every.items):
        kept += [item for item in batch if _is_within(item.part, domains, scoped)]
        yield
    if scoped.sees_all and scoped.view.knows(kinds.NODES):
        return Selection(kept, list(_unknown_domains(domains, kept, scoped)))
    return Selection(kept, ["Without the Nodes' labels, `domain` matches only the levels that `levels` names."])


PLACEMENTS = replace(
    _EVERY_PLACEMENT,
    items=InSteps(_in_domains),
    parameters=(Parameter("domain", "Only those in these domains, of any level: `r1`, or `b1/r1`.", is_list=True),),
)
