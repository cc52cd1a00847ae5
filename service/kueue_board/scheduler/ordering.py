"""The order of the Workloads that wait in one ClusterQueue (cache/queue/cluster_queue.go)."""

from collections.abc import Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple

from .flavors import FlavorOptions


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
        for request in requests:
            self.push(request)

    @property
    def firsts(self) -> list[Request]:
        """The first of each class, in order."""
        if self._firsts is None:
            self._firsts = [place.request for place in sorted(heap[0] for heap in self._classes.values())]
        return self._firsts

    def eligible(self) -> list[Request]:
        """Those that Kueue would try, in turn, before anything changes."""
        if self._preemptor:
            return [self._preemptor]
        return self.firsts[:1] if self.strict else [each for each in self.firsts if each not in self._inadmissible]

    def push(self, request: Request) -> bool:
        """Returns whether it is the first of its class, and so worth a try."""
        heap = self._classes.setdefault((request.options, request.priority), [])
        heappush(heap, _Place(request.order, next(self._serial), request))
        if heap[0].request is request:
            self._firsts = None
        return heap[0].request is request

    def pop(self, head: Request) -> None:
        if head is self._preemptor:
            self._preemptor = None
            return
        key = head.options, head.priority
        heappop(self._classes[key])
        if not self._classes[key]:
            del self._classes[key]
        self._firsts = None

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
