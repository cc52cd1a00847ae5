"""Replies of Kueue's visibility API, which lists each queue's pending Workloads in order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .fields import Json, child, children, count, instant, integer, required, word
from .workload import Workload
from .workload_reader import read_owner

VISIBILITY_GROUP = "visibility.kueue.x-k8s.io"


class QueueKey(NamedTuple):
    """A LocalQueue, or with an empty namespace a ClusterQueue."""

    namespace: str
    name: str

    def path(self, version: str) -> str:
        """Return the URL path at which the visibility API lists the queue's pending Workloads."""
        queue = f"namespaces/{self.namespace}/localqueues" if self.namespace else "clusterqueues"
        return f"/apis/{VISIBILITY_GROUP}/{version}/{queue}/{self.name}/pendingworkloads"

    def __str__(self) -> str:
        if self.namespace:
            return f"LocalQueue {self.namespace}/{self.name}"
        return f"ClusterQueue {self.name}"


class Poll(NamedTuple):
    """The outcome of the last call for a queue's positions.

    With neither a time nor an error, none has been made yet. With both, an earlier call's positions are still used.
    """

    read_at: int | None = None
    error: str | None = None


class PendingItem(NamedTuple):
    """A Workload as the visibility API lists it, with its positions."""

    namespace: str
    name: str
    created: int | None
    local_queue: str | None
    priority: int | None
    job: str | None
    job_kind: str | None
    position: int | None
    local_position: int | None
    listed_by: QueueKey | None
    """None for a saved reply, which does not name its queue."""

    def as_workload(self) -> Workload:
        """Return a Workload with the little that is known here, for where Workloads cannot be read."""
        return Workload(
            namespace=self.namespace,
            name=self.name,
            created=self.created,
            local_queue=self.local_queue,
            priority=self.priority,
            job=self.job,
            job_kind=self.job_kind,
        )


def read_pending(item: Json, listed_by: QueueKey | None) -> PendingItem:
    """Read one item of a PendingWorkloadsSummary."""
    meta = child(item, "metadata")
    owner = read_owner(meta)
    return PendingItem(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        created=instant(meta, "creationTimestamp"),
        local_queue=word(item, "localQueueName"),
        priority=integer(item, "priority") or 0,
        job=owner.name,
        job_kind=owner.kind,
        position=count(item, "positionInClusterQueue"),
        local_position=count(item, "positionInLocalQueue"),
        listed_by=listed_by,
    )


def read_summary(summary: Json, listed_by: QueueKey | None) -> Iterable[PendingItem]:
    """Read the items of a PendingWorkloadsSummary, one at a time."""
    return (read_pending(item, listed_by) for item in children(summary, "items"))


def recount(items: Iterable[PendingItem]) -> Iterator[PendingItem]:
    """Yield a ClusterQueue's items in order, with their positions in their LocalQueues counted afresh.

    Most releases of Kueue count LocalQueues of one name in different namespaces as one. Where Kueue has more ahead
    than even that explains, the list lacks its front and the position is unknown.
    """
    ahead_in_queue: Counter[tuple[str, str | None]] = Counter()
    ahead_in_queues_named: Counter[str | None] = Counter()
    for item in sorted(items, key=lambda item: item.position or 0):
        local_queue = (item.namespace, item.local_queue)
        front_is_missing = (item.local_position or 0) > ahead_in_queues_named[item.local_queue]
        local_position = None if front_is_missing else ahead_in_queue[local_queue]
        if local_position == item.local_position:
            yield item
        else:
            yield item._replace(local_position=local_position)
        ahead_in_queue[local_queue] += 1
        ahead_in_queues_named[item.local_queue] += 1
