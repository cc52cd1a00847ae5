"""Replies of Kueue's visibility API."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .fields import Json, child, children, count, instant, integer, required, word
from .workload import Workload, read_owner

VISIBILITY_GROUP = "visibility.kueue.x-k8s.io"


class QueueKey(NamedTuple):
    """A LocalQueue, or with an empty namespace a ClusterQueue."""

    namespace: str
    name: str

    def path(self, version: str) -> str:
        queue = f"namespaces/{self.namespace}/localqueues" if self.namespace else "clusterqueues"
        return f"/apis/{VISIBILITY_GROUP}/{version}/{queue}/{self.name}/pendingworkloads"

    def __str__(self) -> str:
        return f"LocalQueue {self.namespace}/{self.name}" if self.namespace else f"ClusterQueue {self.name}"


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
    return (read_pending(item, listed_by) for item in children(summary, "items"))


def recount(items: Iterable[PendingItem]) -> Iterator[PendingItem]:
    """Count LocalQueue positions afresh: most releases count same-named queues of different namespaces as one.

    Where Kueue has more ahead than even that explains, the list lacks its front and the position is unknown.
    """
    own: Counter[tuple[str, str | None]] = Counter()
    same_named: Counter[str | None] = Counter()
    for item in sorted(items, key=lambda each: each.position or 0):
        queue = (item.namespace, item.local_queue)
        position = own[queue] if (item.local_position or 0) <= same_named[item.local_queue] else None
        yield item if position == item.local_position else item._replace(local_position=position)
        own[queue] += 1
        same_named[item.local_queue] += 1
