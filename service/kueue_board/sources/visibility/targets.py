"""Which queues are worth a call to the visibility API."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ...model import kinds
from ...model.pending import QueueKey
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
        return max(self.counted or 0, self.seen or 0)

    @property
    def least(self) -> int:
        """The fewest to expect: Kueue's count lags, and ours includes Workloads that it does not list."""
        return (self.counted or 0) if self.seen is None else min(self.counted or 0, self.seen)


def find_targets(store: Store, denied: Collection[str]) -> dict[QueueKey, Target]:
    """The queues that are not empty: ClusterQueues, or the LocalQueues of those whose endpoint is `denied`."""
    if not any(status.loaded for status in store.source_statuses(kinds.LOCAL_QUEUES).values()):
        return _without_local_queues(store, denied)
    cluster_queues = store.of(kinds.CLUSTER_QUEUES)
    targets: dict[QueueKey, Target] = {}
    for queue in store.all(kinds.LOCAL_QUEUES):
        key, name = QueueKey(queue.namespace, queue.name), queue.cluster_queue
        seen = store.waiting.get(key, 0) if store.knows(kinds.WORKLOADS, queue.namespace) else None
        said_missing = queue.active is not None and queue.active.reason == "ClusterQueueDoesNotExist"
        missing = name not in cluster_queues if store.knows(kinds.CLUSTER_QUEUES) else said_missing
        if not name or missing or queue.stop_policy or (queue.kueue_pending if seen is None else seen) == 0:
            continue
        if name in denied:
            targets[key] = Target(name, queue.kueue_pending, seen, [key])
            continue
        target = targets.setdefault(QueueKey("", name), Target(name, 0, 0))
        target.local_queues.append(key)
        target.seen = None if seen is None or target.seen is None else target.seen + seen
        if name in cluster_queues:
            target.counted = cluster_queues[name].kueue_pending
        else:
            target.counted = (target.counted or 0) + (queue.kueue_pending or 0)
    return targets


def _without_local_queues(store: Store, denied: Collection[str]) -> dict[QueueKey, Target]:
    """Where LocalQueues cannot be listed: the ClusterQueues, or else the LocalQueues that Workloads name."""
    if store.knows(kinds.CLUSTER_QUEUES) and not (denied and store.waiting):
        queues = store.of(kinds.CLUSTER_QUEUES).values()
        return {
            QueueKey("", each.name): Target(each.name, each.kueue_pending) for each in queues if each.kueue_pending != 0
        }
    return {key: Target(None, None, seen, [key]) for key, seen in store.waiting.items()}
