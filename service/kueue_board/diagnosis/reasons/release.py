"""Which rules hold in a cluster, and the answers that depend on a rule that is not known."""

from collections.abc import Mapping

from ...model import kinds
from ...model.queues import Flavor
from ...model.view import View
from ...scheduler.flavors import FlavorOptions
from ...scheduler.rules import Rule, Rules, rules_of
from ...scheduler.topology import TopologyRoom


def rules_in(view: View) -> Rules:
    """Return the cluster's rules.

    Older releases need a feature gate for topology. That is often on Kueue's command line, which we may not see.
    """
    rules = rules_of(view.release, view.config)
    by_default = rules.get(Rule.TOPOLOGY)
    if by_default is None or (not by_default and _may_use_topology(view)):
        return rules_of(view.release, view.config, seen_on=(Rule.TOPOLOGY,))
    return rules


def _may_use_topology(view: View) -> bool:
    if not any(flavor.topology for flavor in view.all(kinds.FLAVORS)):
        return False
    if not view.knows(kinds.TOPOLOGIES) or any(topology.reconciled for topology in view.all(kinds.TOPOLOGIES)):
        return True
    return any(workload.admission and workload.admission.placements for workload in view.all(kinds.WORKLOADS))


def flavors_under(rules: Rules, flavors: Mapping[str, Flavor]) -> Mapping[str, Flavor]:
    """Return the flavors as Kueue takes them. With topology off, it ignores their topologyName."""
    if Rule.TOPOLOGY in rules:
        return flavors
    return {name: flavor._replace(topology=None) for name, flavor in flavors.items()}


def older_release_may_place(options: FlavorOptions, room: TopologyRoom | None = None) -> bool:
    """Return whether Pods that find no room by the newest possible rules might find some by older ones."""
    unknown = options.layout.rules.unknown
    if not unknown:
        return False
    if Rule.FLAVORS_SHARE_NODES in unknown and room and room.counts_other_flavors:
        return True
    for pod_set in options.pod_sets:
        spec = pod_set.spec
        constraints = {
            Rule.TOPOLOGY_NODE_SELECTOR: spec.node_selector,
            Rule.TOPOLOGY_NODE_AFFINITY: spec.affinity,
            Rule.TOPOLOGY_SLICES_AND_GROUPS: spec.topology and (spec.topology.slices or spec.topology.group),
            Rule.TOPOLOGY_CHECKS_EACH_NODE: room and not room.topology.by_node,
        }
        if any(constraint for rule, constraint in constraints.items() if rule in unknown):
            return True
    return False
