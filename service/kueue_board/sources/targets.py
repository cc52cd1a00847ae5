"""Which queues are worth a call to the visibility API."""

from collections.abc import Container
from dataclasses import dataclass, field

from ..model import kinds
from ..model.pending import QueueKey
from ..model.store import Store


@dataclass(slots=True)
class Target:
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
        """Kueue's count lags, and ours includes Workloads that it does not list."""
        return (self.counted or 0) if self.seen is None else min(self.counted or 0, self.seen)


def find_targets(store: Store, denied: Container[str]) -> dict[QueueKey, Target]:
    """The queues that are not empty: ClusterQueues, or the LocalQueues of those whose endpoint is `denied`."""
    cluster_queues = store.of(kinds.CLUSTER_QUEUES)
    targets: dict[QueueKey, Target] = {}
    for queue in store.all(kinds.LOCAL_QUEUES):
        key, name = QueueKey(queue.namespace, queue.name), queue.cluster_queue
        seen = store.waiting.get(key, 0) if store.knows(kinds.WORKLOADS, queue.namespace) else None
        missing = not name or (name not in cluster_queues and store.knows(kinds.CLUSTER_QUEUES))
        if queue.stop_policy or missing or (queue.kueue_pending if seen is None else seen) == 0:
            continue
        if name is None or name in denied:
            targets[key] = Target(queue.kueue_pending, seen, [key])
            continue
        target = targets.setdefault(QueueKey("", name), Target(0, None if seen is None else 0))
        target.local_queues.append(key)
        target.counted = (target.counted or 0) + (queue.kueue_pending or 0)
        target.seen = None if seen is None or target.seen is None else target.seen + seen
    routes_known = any(feed.loaded for feed in store.feeds(kinds.LOCAL_QUEUES).values())
    for name, cluster_queue in cluster_queues.items():
        key = QueueKey("", name)
        if key in targets:
            targets[key].counted = cluster_queue.kueue_pending
        elif not routes_known and cluster_queue.kueue_pending != 0 and name not in denied:
            targets[key] = Target(cluster_queue.kueue_pending)
    if not routes_known and not targets and store.has_tried(kinds.LOCAL_QUEUES):
        targets = {key: Target(None, seen, [key]) for key, seen in store.waiting.items()}
    return targets
