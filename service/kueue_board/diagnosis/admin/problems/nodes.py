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
    quota = _local_quota(cluster)
    flavors = {name: nodes for name, nodes in cluster.nodes.items() if name in quota}
    groups = flavors_by_node(flavors)
    # For each flavor, those that have all of its Nodes.
    around = {
        name: frozenset.intersection(*(each for each in groups if name in each))
        for name, nodes in flavors.items()
        if nodes.usable
    }
    oversold: set[str] = set()
    for name, nodes in flavors.items():
        found = list(_of_flavor(cluster, nodes, quota[name]))
        oversold.update(each.name for each in found if each.quotas)
        yield found
    for name, outer in around.items():
        within = sorted(other for other in around if name in around[other])
        # Of flavors with the same Nodes, the first stands for all.
        if len(within) > 1 and name == min(outer.intersection(within)) and oversold.isdisjoint(within):
            together = sum((quota[other] for other in within), Counter[str]())
            if excess := _excess(cluster, flavors[name], together):
                code = ProblemCode.QUOTA_EXCEEDS_SHARED_NODES
                yield [Problem("warning", code, "ResourceFlavor", name, names=tuple(within), quotas=excess)]


def _local_quota(cluster: ClusterState) -> QuotaByFlavor:
    """Without that whose Nodes an admission check brings, or finds in another cluster."""
    quota: dict[str, Counter[str]] = defaultdict(Counter)
    for state in cluster.queues.values():
        if state.queue and (layout := state.members.layout):
            for pair, each in state.queue.quotas.items():
                if pair.flavor not in layout.delayed:
                    quota[pair.flavor][pair.resource] += each.nominal or 0
    for pair, nominal in nominal_quotas(cluster.view.all(kinds.COHORTS)).items():
        if pair.flavor in quota:
            quota[pair.flavor][pair.resource] += nominal or 0
    return dict(quota)


def _of_flavor(cluster: ClusterState, nodes: FlavorNodes, quota: Counter[str]) -> Iterator[Problem]:
    problem = partial(Problem, "warning", kind="ResourceFlavor", name=nodes.flavor.name)
    if not nodes.nodes:
        if not cluster.view.skipped_any(kinds.NODES):
            labels = tuple(map("=".join, nodes.flavor.node_labels))
            yield problem(ProblemCode.FLAVOR_HAS_NO_NODES, names=labels, similar=_other_values(nodes, cluster.view))
        return
    if missing := nodes.count.missing:
        lacking = sorted(node.name for node in nodes.nodes if any(label not in node.labels for label in missing))
        yield problem(ProblemCode.NODES_LACK_TOPOLOGY_LABEL, names=missing, nodes=tuple(lacking))
    if nodes.count.usable and (excess := _excess(cluster, nodes, quota)):
        unusable = sorted({node.name for node in nodes.nodes} - {node.name for node in nodes.usable})
        yield problem(ProblemCode.QUOTA_EXCEEDS_NODES, quotas=excess, nodes=tuple(unusable))


def _other_values(nodes: FlavorNodes, view: View) -> tuple[str, ...]:
    """What Nodes have in place of each label that none has."""
    found = []
    for key, wanted in nodes.flavor.node_labels:
        values = {node.labels[key] for node in view.all(kinds.NODES) if key in node.labels}
        if wanted not in values:
            found += [f"{key}={value}" for value in sorted(values, key=lambda v: (v.lower() != wanted.lower(), v))]
    return tuple(found)


def _excess(cluster: ClusterState, nodes: FlavorNodes, quota: Counter[str]) -> tuple[QuotaFact, ...]:
    view, found = cluster.view, []
    for resource in sorted(quota, key=lambda name: (not is_extended(name), name)):
        allocatable = nodes.allocatable(resource) if is_on_nodes(resource, view.config) else None
        if allocatable is None or quota[resource] <= allocatable or view.skipped_any(kinds.NODES):
            continue
        # Without Kueue's configuration, a name that the Nodes lack may be one that it makes up.
        if allocatable or view.config or not is_extended(resource) or is_gpu(resource, cluster.gpu_resources):
            found.append(QuotaFact(FlavorResource(nodes.flavor.name, resource), quota[resource], allocatable))
    return tuple(found)
