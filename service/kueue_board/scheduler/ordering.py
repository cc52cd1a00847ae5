"""The order of the Workloads that wait in one ClusterQueue (cache/queue/cluster_queue.go)."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count, filterfalse
from typing import Any, NamedTuple

from .flavors import FlavorOptions

MANY_CLASSES = 1_000
"""In one queue. Beyond so many, callers do not keep each one's FlavorOptions, so queueing one takes more work."""


class QueueOrder(NamedTuple):
    """The least goes first."""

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


class _Place(NamedTuple):
    order: QueueOrder
    serial: int
    request: Request


EquivalenceClass = tuple[FlavorOptions, int]
"""The same request at the same priority: if the first does not get in, none does."""


class PendingQueue:
    """Under BestEffortFIFO, a head that does not get in is inadmissible, with its class, until `requeue`."""

    def __init__(self, strict: bool, requests: Iterable[Request] = ()) -> None:
        self.strict = strict
        self._classes: dict[EquivalenceClass, list[_Place]] = {}
        self._inadmissible: set[Request] = set()
        self._preemptor: Request | None = None
        self._serial = count()
        self._firsts: list[Request] | None = None
        self._places: list[_Place] = []
        """Those of `_firsts`. Both are kept in order from the time that they are first asked for."""
        for request in requests:
            self.push(request)

    @property
    def firsts(self) -> list[Request]:
        """The first of each class, in order."""
        if self._firsts is None:
            self._places = sorted(heap[0] for heap in self._classes.values())
            self._firsts = [place.request for place in self._places]
        return self._firsts

    def eligible(self) -> list[Request]:
        return list(self.in_turn())

    def in_turn(self) -> Iterator[Request]:
        """Those that Kueue would try before anything changes."""
        if self._preemptor:
            return iter([self._preemptor])
        return iter(self.firsts[:1]) if self.strict else filterfalse(self._inadmissible.__contains__, self.firsts)

    @property
    def classes(self) -> int:
        return len(self._classes)

    @property
    def inadmissible(self) -> int:
        return len(self._inadmissible)

    def _replace_first(self, old: _Place | None, new: _Place | None) -> None:
        if self._firsts is not None and old:
            at = bisect_left(self._places, old)
            del self._places[at], self._firsts[at]
        if self._firsts is not None and new:
            at = bisect_left(self._places, new)
            self._places.insert(at, new)
            self._firsts.insert(at, new.request)

    def push(self, request: Request) -> bool:
        """Returns whether it is the first of its class, and so worth a try."""
        heap = self._classes.setdefault((request.options, request.priority), [])
        first, place = heap[0] if heap else None, _Place(request.order, next(self._serial), request)
        heappush(heap, place)
        if heap[0] is place:
            self._replace_first(first, place)
        return heap[0].request is request

    def pop(self, head: Request) -> None:
        if head is self._preemptor:
            self._preemptor = None
            return
        key = head.options, head.priority
        heap = self._classes[key]
        self._replace_first(heappop(heap), heap[0] if heap else None)
        if not heap:
            del self._classes[key]

    def keep_at_head(self, head: Request) -> None:
        """A preemptor is tried again before its victims."""
        if not self.strict:
            self.pop(head)
            self._preemptor = head

    def set_aside(self, head: Request) -> bool:
        """Returns whether another Workload becomes the head."""
        if head is self._preemptor:
            self.pop(head)
            self.push(head)
        if not self.strict:
            self._inadmissible.add(head)
        return not self.strict

    def requeue(self) -> None:
        self._inadmissible.clear()
