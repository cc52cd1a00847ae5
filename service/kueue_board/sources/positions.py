"""One call to Kueue's visibility API, and what it leaves in the store."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable
from itertools import islice

from ..model import kinds
from ..model.errors import MalformedError
from ..model.fields import Json
from ..model.pending import PendingItem, Poll, QueueKey, read_summary, recount
from ..model.store import Store
from .api import Api, ApiError

MOST_ITEMS = 100_000
"""Kueue's own cap."""
_CALL_SECONDS = 30
_SLICE = 2_000

ReplyObserver = Callable[[QueueKey, Json], None]


class Positions:
    def __init__(
        self, api: Api, store: Store, namespaces: Collection[str] | None, observer: ReplyObserver | None = None
    ) -> None:
        self._api, self._store, self._namespaces, self._observer = api, store, namespaces, observer
        self._held: dict[QueueKey, list[PendingItem]] = {}

    async def fetch(self, queue: QueueKey, version: str, expected: int) -> list[PendingItem]:
        """A whole queue in one reply: pages are separate snapshots, and would skip and repeat rows."""
        # Older releases allocate by the limit, so it is no larger than it need be.
        limit = min(MOST_ITEMS, (expected * 5 // 4 // 1000 + 2) * 1000)
        while True:
            reply = await self._api.get(queue.path(version), {"limit": str(limit)}, seconds=_CALL_SECONDS)
            if len(reply.get("items") or ()) < limit or limit == MOST_ITEMS:
                break
            limit = min(MOST_ITEMS, limit * 8)
        if self._observer:
            self._observer(queue, reply)
        items: list[PendingItem] = []
        unread = iter(read_summary(reply, queue))
        try:
            while batch := list(islice(unread, _SLICE)):
                items += batch
                await asyncio.sleep(0)
        except MalformedError as error:
            raise ApiError("the visibility API's reply is malformed", str(error), status=502) from None
        # Older releases answer for a LocalQueue with other namespaces' Workloads too.
        return [item for item in recount(items) if queue.namespace in ("", item.namespace)]

    def accept(self, queue: QueueKey, items: list[PendingItem]) -> None:
        wanted = (item for item in items if self._namespaces is None or item.namespace in self._namespaces)
        self._replace(queue, map(self._compact, wanted))
        cut = f"Kueue lists only the first {MOST_ITEMS:,}" if len(items) >= MOST_ITEMS else None
        self._store.polls[queue] = Poll(int(time.time()), cut)

    def distrust(self, queue: QueueKey, cause: str, items: list[PendingItem] | None = None) -> None:
        """Drop a queue's positions. Its items stay, since they are the rows where Workloads cannot be read."""
        kept = self._held.get(queue) or [self._compact(item) for item in items or ()]
        wanted = (item for item in kept if self._namespaces is None or item.namespace in self._namespaces)
        self._replace(queue, (item._replace(position=None, local_position=None) for item in wanted))
        self._store.polls[queue] = Poll(None, cause)

    def forget(self, queue: QueueKey) -> None:
        self._replace(queue, ())
        del self._held[queue]
        self._store.polls.pop(queue, None)

    def _compact(self, item: PendingItem) -> PendingItem:
        """The record already held if it is equal, else one that shares its text with the Workload."""
        if (held := self._store.of(kinds.VISIBILITY, item.namespace).get(item.name)) == item:
            return held
        known = self._store.of(kinds.WORKLOADS, item.namespace).get(item.name)
        return PendingItem(*known[:7], *item[7:]) if known and known[:7] == item[:7] else item

    def _replace(self, queue: QueueKey, items: Iterable[PendingItem]) -> None:
        store, new = self._store, list(items)
        names = {item[:2] for item in new}
        for old in self._held.get(queue, ()):
            # It may have moved to a queue that was read since.
            held = store.of(kinds.VISIBILITY, old.namespace).get(old.name)
            if old[:2] not in names and held and held.listed_by == queue:
                store.put(kinds.VISIBILITY, old.namespace, old.name, None)
        for item in new:
            store.put(kinds.VISIBILITY, item.namespace, item.name, item)
        self._held[queue] = new
