"""Whether a queue can run Jobs, for the tables of queues and of quotas. The objects outrank Kueue's conditions."""

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.queue_nodes import queue_has_nodes
from ...diagnosis.reasons.codes import Reason
from ...model import kinds
from ...model.queues import LocalQueue
from ...scope import ScopedState
from ...wording.cluster_queue import queue_fault
from ..declare import Columns, Display

HAS_NODES_DISPLAY = Display(label="Has Nodes", brief=True, tones={True: "ok", False: "blocked"}, uses=(kinds.NODES,))
HAS_NODES = Columns[str]().flag(
    "has_nodes",
    "Each resource group of the ClusterQueue has a flavor with a usable Node; null if that is not known, or an "
    "admission check finds the Nodes.",
    lambda name, scoped: queue_has_nodes(scoped.cluster, scoped.cluster.queues[name]),
    **HAS_NODES_DISPLAY,
)
"""Its item is a ClusterQueue's name."""


def is_active(state: QueueState) -> bool | None:
    """Return whether a ClusterQueue can admit Workloads, or None if that is not known.

    A fault in the objects outranks Kueue's Active condition, which stays True under a cohort cycle.
    """
    if state.members.faults:
        return False
    if state.queue is None or state.queue.active is None:
        return None
    return state.queue.active.status


def is_active_for(state: QueueState, scoped: ScopedState) -> bool | None:
    """Return whether a ClusterQueue can admit the caller's Workloads, or None if that is not known."""
    return False if state.name in scoped.closed_queues else is_active(state)


def local_queue_is_active(queue: LocalQueue, scoped: ScopedState) -> bool | None:
    """Return whether a LocalQueue's Workloads can be admitted. Kueue's condition ignores the namespaceSelector."""
    state = scoped.cluster.queues[queue.cluster_queue]
    if queue.stop_policy or scoped.is_refused(queue) or (state.queue and is_active(state) is False):
        return False
    return queue.active.status if queue.active else None


def cluster_queue_message(state: QueueState, scoped: ScopedState) -> str | None:
    """Return the message of Kueue's Active condition, or our own for a fault that the condition does not show."""
    assert state.queue
    condition = state.queue.active
    if condition and condition.status is False:
        return condition.message
    faults = state.members.faults
    if faults:
        return "It is stopped" if faults[0].reason is Reason.CLUSTER_QUEUE_STOPPED else queue_fault(faults[0])
    if state.queue.namespace_selector is None:
        return "It admits no namespace"
    if state.name in scoped.closed_queues:
        return "It does not admit your namespaces"
    if queue_has_nodes(scoped.cluster, state) is False:
        return "It has quota, but no usable Nodes to run Jobs on"
    return condition.message if condition else None


def local_queue_message(queue: LocalQueue, scoped: ScopedState) -> str | None:
    """Return the message of Kueue's Active condition, or our own for a fault that the condition does not show."""
    state = scoped.cluster.queues[queue.cluster_queue]
    if queue.active and queue.active.status is False:
        return queue.active.message
    if queue.stop_policy:
        return "It is stopped"
    if scoped.is_refused(queue):
        return f"ClusterQueue {state.name} does not admit this namespace"
    if state.queue and is_active(state) is False:
        return f"ClusterQueue {state.name} admits nothing"
    if queue_has_nodes(scoped.cluster, state) is False:
        return f"ClusterQueue {state.name} has quota, but no usable Nodes to run Jobs on"
    return queue.active.message if queue.active else None
