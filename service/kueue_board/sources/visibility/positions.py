"""One call to Kueue's visibility API, and what it leaves in the store."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from ...model import kinds
from ...model.errors import MalformedError
from ...model.pacing import paced
from ...model.pending import VISIBILITY_GROUP, PendingItem, Poll, QueueKey, read_pending, recount
from ...model.store import Store
from ..kube.api import Api, ApiError, parse
from ..kube.decoding import RawList

MOST_ITEMS = 100_000
"""Kueue's own cap."""
_CALL_SECONDS = 30
_PROBE_SECONDS = 5

ReplyObserver = Callable[[QueueKey, RawList], None]


class Listed(NamedTuple):
    """The pending Workloads in one reply."""

    items: list[PendingItem]
    length: int
    """The reply's own length. Older releases answer for a LocalQueue with other namespaces' Workloads too."""


class Positions:
    """The pending Workloads in the store, by the queue whose reply listed them."""

    def __init__(
        self, api: Api, store: Store, namespaces: Collection[str] | None, observer: ReplyObserver | None = None
    ) -> None:
        self._api = api
        self._store = store
        self._namespaces = namespaces
        self._observer = observer
        self._items_by_queue: dict[QueueKey, list[PendingItem]] = {}

    async def fetch(self, queue: QueueKey, version: str, limit: int) -> Listed:
        """Return a queue's front, from one reply: pages are separate snapshots, and would skip and repeat rows."""
        reply = await self._api.page(queue.path(version), {"limit": str(limit)}, seconds=_CALL_SECONDS)
        try:
            items = [self._compact(read_pending(parse(item), queue)) async for item in paced(reply.items or ())]
        except MalformedError as error:
            raise ApiError("the visibility API's reply is malformed", str(error), status=502) from None
        if self._observer:
            self._observer(queue, reply)
        own_items = [item async for item in paced(recount(items)) if queue.namespace in ("", item.namespace)]
        return Listed(own_items, length=len(items))

    async def probe(self, version: str) -> None:
        """Raise unless Kueue itself answers. The API server passes this request on, and it needs no right."""
        await self._api.get(f"/apis/{VISIBILITY_GROUP}/{version}", seconds=_PROBE_SECONDS)

    def accept(self, queue: QueueKey, listed: Listed, warning: str | None = None) -> None:
        """Store a reply as the queue's current positions."""
        self._replace(queue, self._wanted(listed.items))
        if listed.length >= MOST_ITEMS:
            warning = f"Kueue lists only the first {MOST_ITEMS:,}"
        self._store.polls[queue] = Poll(int(time.time()), warning)

    def invalidate(self, queue: QueueKey, cause: str, items: Iterable[PendingItem] = ()) -> None:
        """Drop a queue's positions. Its items stay, since they are the rows where Workloads cannot be read."""
        kept = self._stored_items(queue) or self._wanted(items)
        self._replace(queue, [_without_position(item) for item in kept])
        self._store.polls[queue] = Poll(None, cause)

    def remove(self, queue: QueueKey, callers: Mapping[QueueKey, QueueKey]) -> None:
        """Stop reading a queue. Items whose LocalQueue is now read through another of the `callers` pass to that."""
        store = self._store
        poll = store.polls.pop(queue, None)
        for item in self._stored_items(queue):
            successor = callers.get(QueueKey(item.namespace, item.local_queue or ""))
            if successor is None:
                store.put(kinds.VISIBILITY, item.namespace, item.name, None)
                continue
            moved = item._replace(listed_by=successor)
            store.put(kinds.VISIBILITY, item.namespace, item.name, moved)
            if poll:
                self._items_by_queue.setdefault(successor, []).append(moved)
                store.polls.setdefault(successor, poll)
        self._items_by_queue.pop(queue, None)

    def _stored_items(self, queue: QueueKey) -> list[PendingItem]:
        """Return the stored items that this queue listed last. A Workload may have moved to a queue read since."""
        items = []
        for listed in self._items_by_queue.get(queue, ()):
            stored = self._store.of(kinds.VISIBILITY, listed.namespace).get(listed.name)
            if stored and stored.listed_by == queue:
                items.append(stored)
        return items

    def _wanted(self, items: Iterable[PendingItem]) -> list[PendingItem]:
        return [item for item in items if self._namespaces is None or item.namespace in self._namespaces]

    def _compact(self, item: PendingItem) -> PendingItem:
        """Return an equal item that shares memory: the stored one, or one with its or its Workload's strings."""
        stored = self._store.of(kinds.VISIBILITY, item.namespace).get(item.name)
        if stored == item:
            return stored
        known = self._store.of(kinds.WORKLOADS, item.namespace).get(item.name) or stored
        if known and known.job == item.job:
            return item._replace(name=known.name, job=known.job)
        return item

    def _replace(self, queue: QueueKey, items: list[PendingItem]) -> None:
        """Store these as the queue's items, and remove those that it no longer lists."""
        names = {(item.namespace, item.name) for item in items}
        for old in self._stored_items(queue):
            if (old.namespace, old.name) not in names:
                self._store.put(kinds.VISIBILITY, old.namespace, old.name, None)
        for item in items:
            self._store.put(kinds.VISIBILITY, item.namespace, item.name, item)
        self._items_by_queue[queue] = items


def _without_position(item: PendingItem) -> PendingItem:
    return item if item.position is None else item._replace(position=None, local_position=None)
