"""A cluster state for the dry run of a caller who may not read Nodes.

A selector or toleration that goes beyond what a flavor declares would test the names, labels and taints of its Nodes.
In this state nothing is matched against those Nodes, so one that exists answers as one that does not.
"""

from collections.abc import Iterable, Set
from copy import copy
from dataclasses import replace
from itertools import chain

from ...model.pod_set import Shape
from ...model.queues import Flavor
from ...model.selectors import Taint, Toleration
from ...scheduler.snapshot import CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import QueueState


def hide_probed_nodes(cluster: ClusterState, shape: Shape, queues: Iterable[str | None]) -> ClusterState:
    """Return a state in which these ClusterQueues do not match the shape against Nodes that it would probe."""
    states = [cluster.queues[name] for name in queues]
    offered = {name for state in states if state.queue for name in state.queue.flavors if name in cluster.nodes}
    probed = {name for name in offered if _probes(shape, cluster.nodes[name].flavor)}
    if not probed:
        return cluster

    hidden = replace(cluster, queues=dict(cluster.queues))
    hidden.nodes = {name: nodes.as_hidden() if name in probed else nodes for name, nodes in cluster.nodes.items()}
    # Where Kueue itself places the Pods, the scheduler must not see the Nodes either.
    placing = {name for name in probed if hidden.nodes[name].placement_hidden}
    hidden.rooms = {name: room for name, room in cluster.rooms.items() if name not in placing}
    hidden.next_cycles = {
        tree: cycle._replace(snapshot=_without_rooms(cycle.snapshot, placing))
        for tree, cycle in cluster.next_cycles.items()
    }
    hidden._snapshots = {tree: _without_rooms(snapshot, placing) for tree, snapshot in cluster._snapshots.items()}
    for state in states:
        hidden.queues[state.name] = _without_nodes(state, placing)
    return hidden


def _probes(shape: Shape, flavor: Flavor) -> bool:
    """Return whether the flavor's own labels and taints leave it open which of its Nodes take the Pods."""
    declared_labels = dict(flavor.node_labels)
    for pod_set in shape.pod_sets:
        requirements = chain(pod_set.node_selector, *pod_set.affinity)
        if any(requirement.key not in declared_labels for requirement in requirements):
            return True
        if not all(_is_declared(toleration, flavor) for toleration in pod_set.tolerations):
            return True
    return False


def _is_declared(toleration: Toleration, flavor: Flavor) -> bool:
    """Return whether a toleration is about a taint that the ResourceFlavor itself declares or tolerates."""
    if toleration in flavor.tolerations:
        return True
    # No key tolerates every taint, and a comparison would find a taint's value by bisection.
    if not toleration.key or toleration.operator in ("Gt", "Lt"):
        return False
    if any(toleration.tolerates(taint) for taint in flavor.taints):
        return True
    if toleration.operator == "Exists":
        return any(added.key == toleration.key for added in flavor.tolerations)
    named = Taint(toleration.key, toleration.value, toleration.effect or "NoSchedule")
    return any(added.tolerates(named) for added in flavor.tolerations)


def _without_rooms(snapshot: CohortSnapshot, flavors: Set[str]) -> CohortSnapshot:
    """Return the snapshot without what is free in these flavors' topology domains."""
    if flavors.isdisjoint(snapshot.rooms):
        return snapshot
    return snapshot.with_rooms({name: room for name, room in snapshot.rooms.items() if name not in flavors})


def _without_nodes(state: QueueState, flavors: Set[str]) -> QueueState:
    """Return the queue's state as it would be if these flavors' Nodes could not be read."""
    inputs = state.members.inputs
    if flavors.isdisjoint(inputs.nodes):
        return state
    kept = {name: nodes for name, nodes in inputs.nodes.items() if name not in flavors}
    changed = copy(state)
    changed.members = copy(state.members)
    changed.members.inputs = inputs._replace(nodes=kept)
    return changed
