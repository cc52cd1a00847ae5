"""Flavors whose Nodes fall short of their quota. These are warnings, since an autoscaler may add Nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from ....model import kinds
from ....model.quantity import is_extended
from ....model.queues import FlavorResource
from ....model.view import View
from ...cache.cluster import ClusterState
from ...cache.totals import is_gpu
from ...reasons.evidence import FlavorNodes
from ..capacity import flavors_by_node, is_on_nodes, nominal_quotas
from .codes import Problem, ProblemBatches, ProblemCode, QuotaFact

QuotaByFlavor = Mapping[str, Counter[str]]


def node_problems(cluster: ClusterState) -> ProblemBatches:
    if not cluster.nodes:
        return
    quota = _quota_for_present_nodes(cluster)
    flavors = {name: nodes for name, nodes in cluster.nodes.items() if name in quota}
    oversold: set[str] = set()
    for name, nodes in flavors.items():
        problems = list(_of_flavor(cluster, nodes, quota[name]))
        if any(problem.code is ProblemCode.QUOTA_EXCEEDS_NODES for problem in problems):
            oversold.add(name)
        yield problems
    for name, sharing in _flavors_on_the_same_nodes(flavors):
        if oversold.isdisjoint(sharing):
            yield _of_shared_nodes(cluster, flavors[name], sharing, quota)


def _quota_for_present_nodes(cluster: ClusterState) -> QuotaByFlavor:
    """Return each flavor's nominal quota, without that whose Nodes an admission check brings or finds elsewhere."""
    by_flavor: dict[str, Counter[str]] = defaultdict(Counter)
    for state in cluster.queues.values():
        layout = state.members.layout
        if state.queue is None or layout is None:
            continue
        for pair, quota in state.queue.quotas.items():
            if pair.flavor not in layout.delayed:
                by_flavor[pair.flavor][pair.resource] += quota.nominal or 0
    for pair, nominal in nominal_quotas(cluster.view.all(kinds.COHORTS)).items():
        if pair.flavor in by_flavor:
            by_flavor[pair.flavor][pair.resource] += nominal or 0
    return dict(by_flavor)


def _of_flavor(cluster: ClusterState, nodes: FlavorNodes, quota: Counter[str]) -> Iterator[Problem]:
    problem = partial(Problem, "warning", kind="ResourceFlavor", name=nodes.flavor.name)
    if not nodes.nodes:
        if not cluster.view.skipped_any(kinds.NODES):
            labels = tuple(f"{key}={value}" for key, value in nodes.flavor.node_labels)
            yield problem(ProblemCode.FLAVOR_HAS_NO_NODES, names=labels, similar=_other_values(nodes, cluster.view))
        return
    missing = nodes.count.missing
    if missing:
        lacking = sorted(node.name for node in nodes.nodes if any(label not in node.labels for label in missing))
        yield problem(ProblemCode.NODES_LACK_TOPOLOGY_LABEL, names=missing, nodes=tuple(lacking))
    excess = _excess(cluster, nodes, quota) if nodes.count.usable else ()
    if excess:
        unusable = sorted({node.name for node in nodes.nodes} - {node.name for node in nodes.usable})
        yield problem(ProblemCode.QUOTA_EXCEEDS_NODES, quotas=excess, nodes=tuple(unusable))


def _flavors_on_the_same_nodes(flavors: Mapping[str, FlavorNodes]) -> Iterator[tuple[str, list[str]]]:
    """Yield each flavor whose Nodes include all those of another, with every flavor that lies within it."""
    groups = flavors_by_node(flavors)
    enclosing = {
        name: frozenset.intersection(*(group for group in groups if name in group))
        for name, nodes in flavors.items()
        if nodes.usable
    }
    for name in enclosing:
        within = sorted(other for other in enclosing if name in enclosing[other])
        with_the_same_nodes = enclosing[name].intersection(within)
        if len(within) > 1 and name == min(with_the_same_nodes):
            yield name, within


def _of_shared_nodes(
    cluster: ClusterState, nodes: FlavorNodes, sharing: list[str], quota: QuotaByFlavor
) -> Iterator[Problem]:
    together = sum((quota[name] for name in sharing), Counter[str]())
    excess = _excess(cluster, nodes, together)
    if excess:
        code = ProblemCode.QUOTA_EXCEEDS_SHARED_NODES
        yield Problem("warning", code, "ResourceFlavor", nodes.flavor.name, names=tuple(sharing), quotas=excess)


def _other_values(nodes: FlavorNodes, view: View) -> tuple[str, ...]:
    """Return what Nodes have in place of each of the flavor's labels that none has; another letter case first."""
    labels = []
    for key, wanted in nodes.flavor.node_labels:
        values = {node.labels[key] for node in view.all(kinds.NODES) if key in node.labels}
        if wanted not in values:
            in_order = sorted(values, key=lambda value: (value.lower() != wanted.lower(), value))
            labels += [f"{key}={value}" for value in in_order]
    return tuple(labels)


def _excess(cluster: ClusterState, nodes: FlavorNodes, quota: Counter[str]) -> tuple[QuotaFact, ...]:
    """Return the quotas that are larger than what the Nodes have, those of extended resources first."""
    view = cluster.view
    if view.skipped_any(kinds.NODES):
        return ()
    facts = []
    for resource in sorted(quota, key=lambda name: (not is_extended(name), name)):
        allocatable = nodes.allocatable(resource) if is_on_nodes(resource, view.config) else None
        if allocatable is None or quota[resource] <= allocatable:
            continue
        # Without Kueue's configuration, a name that the Nodes lack may be one that it makes up.
        if allocatable or view.config or not is_extended(resource) or is_gpu(resource, cluster.gpu_resources):
            facts.append(QuotaFact(FlavorResource(nodes.flavor.name, resource), quota[resource], allocatable))
    return tuple(facts)
