"""The order of the Workloads that wait in one ClusterQueue.

Higher priority goes first, then the older. Under StrictFIFO only the first is ever tried. Under BestEffortFIFO a head
that does not get in is set aside as inadmissible until something changes, and the next becomes the head.

In Kueue: cache/queue/cluster_queue.go.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count, filterfalse
from typing import Any, NamedTuple

from .flavors import FlavorOptions

MANY_CLASSES = 1_000
"""With more classes in one queue, callers do not keep each one's FlavorOptions, so queueing one takes more work."""


class QueueOrder(NamedTuple):
    """The sort key of a pending Workload. The least goes first."""

    usage: float
    """Its LocalQueue's, under admission fair sharing; else 0."""
    negative_priority: int
    queued_at: float


@dataclass(slots=True, eq=False)
class Request:
    """A Workload as the scheduler sees it."""

    queue: str
    options: FlavorOptions
    order: QueueOrder
    subject: Any
    """Whatever the caller knows it by."""
    searches: bool = True
    """False where Kueue is known to have found no victims for it, which spares the search."""
    valid: bool = True
    """False where Kueue refuses it before it looks at flavors."""

    @property
    def priority(self) -> int:
        return -self.order.negative_priority


class _Entry(NamedTuple):
    """A request in a heap. Those of equal order stay in the order in which they were pushed."""

    order: QueueOrder
    serial: int
    request: Request


EquivalenceClass = tuple[FlavorOptions, int]
"""The same request at the same priority: if the first does not get in, none does."""


class PendingQueue:
    """The pending Workloads of one ClusterQueue, in a heap for each class. Only the first of a class is tried."""

    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self._classes: dict[EquivalenceClass, list[_Entry]] = {}
        self._inadmissible: set[Request] = set()
        self._preemptor: Request | None = None
        self._serial = count()
        self._firsts: list[Request] | None = None
        self._first_entries: list[_Entry] = []
        """The entries of `_firsts`. Both are kept in order from the time that they are first asked for."""

    @property
    def firsts(self) -> list[Request]:
        """The first of each class, in order."""
        if self._firsts is None:
            self._first_entries = sorted(heap[0] for heap in self._classes.values())
            self._firsts = [entry.request for entry in self._first_entries]
        return self._firsts

    @property
    def classes(self) -> int:
        return len(self._classes)

    @property
    def inadmissible(self) -> int:
        return len(self._inadmissible)

    def in_turn(self) -> Iterator[Request]:
        """Yield the heads that Kueue would try, one after another, before anything changes."""
        if self._preemptor:
            return iter([self._preemptor])
        if self.strict:
            return iter(self.firsts[:1])
        # Thousands may be inadmissible, and this passes over them without a step of Python for each.
        return filterfalse(self._inadmissible.__contains__, self.firsts)

    def push(self, request: Request) -> bool:
        """Add a request. Return whether it is the first of its class, and so worth a try."""
        heap = self._classes.setdefault((request.options, request.priority), [])
        old_first = heap[0] if heap else None
        entry = _Entry(request.order, next(self._serial), request)
        heappush(heap, entry)
        if heap[0] is entry:
            self._replace_first(old_first, entry)
        return heap[0].request is request

    def pop(self, head: Request) -> None:
        """Remove a request that `in_turn` gave."""
        if head is self._preemptor:
            self._preemptor = None
            return
        key = (head.options, head.priority)
        heap = self._classes[key]
        old_first = heappop(heap)
        if heap:
            self._replace_first(old_first, heap[0])
        else:
            self._replace_first(old_first, None)
            del self._classes[key]

    def _replace_first(self, old: _Entry | None, new: _Entry | None) -> None:
        if self._firsts is None:
            return
        if old:
            index = bisect_left(self._first_entries, old)
            del self._first_entries[index]
            del self._firsts[index]
        if new:
            index = bisect_left(self._first_entries, new)
            self._first_entries.insert(index, new)
            self._firsts.insert(index, new.request)

    def keep_at_head(self, head: Request) -> None:
        """Have a preemptor tried again before its victims. Under StrictFIFO the order alone decides."""
        if not self.strict:
            self.pop(head)
            self._preemptor = head

    def set_aside(self, head: Request) -> bool:
        """Make a head inadmissible, with its class, until `requeue`. Return whether another can become the head."""
        if self.strict:
            return False
        if head is self._preemptor:
            self.pop(head)
            self.push(head)
        self._inadmissible.add(head)
        return True

    def requeue(self) -> None:
        self._inadmissible.clear()
