"""What would have to be read to tell whether a pending Workload can ever start."""

from collections.abc import Sequence
from typing import Any

from ...model import kinds
from ...model.kinds import Kind
from ...model.queues import ClusterQueue
from .cluster_queue import selects_by_labels
from .codes import Cause, Finding
from .evidence import QueueEvidence, Setup

_KIND_BY_CAUSE: dict[Cause, Kind[Any]] = {
    Cause.WORKLOADS_UNREADABLE: kinds.WORKLOADS,
    Cause.LOCAL_QUEUES_UNREADABLE: kinds.LOCAL_QUEUES,
    Cause.CLUSTER_QUEUES_UNREADABLE: kinds.CLUSTER_QUEUES,
    Cause.NAMESPACES_UNREADABLE: kinds.NAMESPACES,
    Cause.FLAVORS_UNREADABLE: kinds.FLAVORS,
    Cause.QUOTA_UNREADABLE: kinds.COHORTS,
    Cause.COHORTS_NOT_SAVED: kinds.COHORTS,
}
_WITHOUT_A_QUEUE = (Cause.LOCAL_QUEUE_MISSING, Cause.CLUSTER_QUEUE_MISSING)


def unread_title(findings: Sequence[Finding], queue: QueueEvidence) -> str | None:
    """Return the title of a kind that cannot be read, and that decides whether the Workload can ever start."""
    for finding in findings:
        if finding.stands_in_for:
            return finding.stands_in_for
    kind = _unread_kind([finding.cause for finding in findings], queue)
    return kind.title if kind else None


def _unread_kind(causes: Sequence[Cause], queue: QueueEvidence) -> Kind[Any] | None:
    if Cause.COHORT_CYCLE in causes:
        return None  # Its quota cannot be worked out, though all can be read.
    for cause in causes:
        if cause in _KIND_BY_CAUSE:
            return _KIND_BY_CAUSE[cause]
    if queue.spec is None:
        if any(cause in _WITHOUT_A_QUEUE for cause in causes):
            return None  # There is no queue to be too large for.
        return kinds.CLUSTER_QUEUES if queue.name else kinds.LOCAL_QUEUES

    setup = queue.setup
    if setup.flavors is None:
        return kinds.FLAVORS
    if not setup.namespaces_known and selects_by_labels(queue.spec):
        return kinds.NAMESPACES
    if not setup.limit_ranges_known and Cause.BLOCKED_BY_HEAD in causes:
        return kinds.LIMIT_RANGES  # Kueue applies their defaults and bounds only once it tries the Workload.

    # Kueue words a topology that is too small as it does one that is full.
    if Cause.PLACEMENT_REFUSED not in causes and not _must_place_pods(queue.spec, setup):
        return None
    if setup.topologies is None:
        return kinds.TOPOLOGIES
    return None if setup.node_sizes_known else kinds.NODES


def _must_place_pods(queue: ClusterQueue, setup: Setup) -> bool:
    """Return whether the queue offers some resource only in flavors that have a Topology."""
    flavors = setup.flavors or {}
    return any(all(name in flavors and flavors[name].topology for name in group.flavors) for group in queue.groups)
