"""Whether there are Nodes behind a ClusterQueue's quota. Kueue calls a queue active without any."""

from ...model import kinds
from .cluster import ClusterState
from .cluster_queue import QueueState


def flavor_has_nodes(cluster: ClusterState, state: QueueState, flavor: str) -> bool | None:
    """Return whether a flavor has a usable Node. It is None if unknown, or if an admission check finds the Nodes."""
    layout = state.members.layout
    nodes = cluster.nodes.get(flavor)
    if layout is None or nodes is None or flavor in layout.delayed:
        return None
    if nodes.usable:
        return True
    return None if cluster.view.skipped_any(kinds.NODES) else False


def queue_has_nodes(cluster: ClusterState, state: QueueState) -> bool | None:
    """Return whether each resource group of a ClusterQueue has a flavor with a usable Node, or None if unknown."""
    if state.queue is None or not state.queue.groups:
        return None
    groups = [{flavor_has_nodes(cluster, state, flavor) for flavor in group.flavors} for group in state.queue.groups]
    if {False} in groups:
        return False
    return True if all(True in answers for answers in groups) else None
