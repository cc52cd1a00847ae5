"""Which queues are worth a call to the visibility API."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ...model import kinds
from ...model.pending import QueueKey
from ...model.queues import LocalQueue
from ...model.store import Store


@dataclass(slots=True)
class Target:
    """A queue to read, with how many Workloads to expect in the reply."""

    cluster_queue: str | None
    counted: int | None = None
    """How many wait there by Kueue's own count."""
    seen: int | None = None
    """How many wait there among the Workloads that were read."""
    local_queues: list[QueueKey] = field(default_factory=list)

    @property
    def most(self) -> int:
        """The most to expect."""
        return max(self.counted or 0, self.seen or 0)

    @property
    def least(self) -> int:
        """The fewest to expect: Kueue's count lags, and ours includes Workloads that it does not list."""
        counted = self.counted or 0
        return counted if self.seen is None else min(counted, self.seen)


def find_targets(store: Store, denied: Collection[str]) -> dict[QueueKey, Target]:
    """Return the queues that are not empty: ClusterQueues, or the LocalQueues of those whose endpoint is `denied`."""
    if not any(status.loaded for status in store.source_statuses(kinds.LOCAL_QUEUES).values()):
        return _without_local_queues(store, denied)
    cluster_queues = store.of(kinds.CLUSTER_QUEUES)
    targets: dict[QueueKey, Target] = {}
    for local_queue in store.all(kinds.LOCAL_QUEUES):
        key = QueueKey(local_queue.namespace, local_queue.name)
        name = local_queue.cluster_queue
        seen = store.waiting.get(key, 0) if store.knows(kinds.WORKLOADS, local_queue.namespace) else None
        waiting = local_queue.kueue_pending if seen is None else seen
        if not name or waiting == 0 or local_queue.stop_policy or _lacks_cluster_queue(store, local_queue):
            continue
        if name in denied:
            targets[key] = Target(name, counted=local_queue.kueue_pending, seen=seen, local_queues=[key])
            continue
        target = targets.setdefault(QueueKey("", name), Target(name, counted=0, seen=0))
        target.local_queues.append(key)
        if seen is None or target.seen is None:
            target.seen = None
        else:
            target.seen += seen
        if name in cluster_queues:
            target.counted = cluster_queues[name].kueue_pending
        else:
            target.counted = (target.counted or 0) + (local_queue.kueue_pending or 0)
    return targets


def _lacks_cluster_queue(store: Store, local_queue: LocalQueue) -> bool:
    """Return whether its ClusterQueue does not exist. Where those cannot be listed, its own status tells."""
    if store.knows(kinds.CLUSTER_QUEUES):
        return local_queue.cluster_queue not in store.of(kinds.CLUSTER_QUEUES)
    return local_queue.active is not None and local_queue.active.reason == "ClusterQueueDoesNotExist"


def _without_local_queues(store: Store, denied: Collection[str]) -> dict[QueueKey, Target]:
    """Return the targets where LocalQueues cannot be listed: the ClusterQueues, or else those that Workloads name."""
    if store.knows(kinds.CLUSTER_QUEUES) and not (denied and store.waiting):
        return {
            QueueKey("", queue.name): Target(queue.name, counted=queue.kueue_pending)
            for queue in store.of(kinds.CLUSTER_QUEUES).values()
            if queue.kueue_pending != 0
        }
    return {key: Target(None, seen=seen, local_queues=[key]) for key, seen in store.waiting.items()}
