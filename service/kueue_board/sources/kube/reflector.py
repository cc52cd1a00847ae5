"""Keeping the store equal to one collection of the cluster: list, watch, and recover."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from msgspec import Raw

from ...model import kinds
from ...model.fields import Json
from ...model.kinds import Kind
from ...model.store import ObjectKey, Store
from ...model.view import SourceStatus
from .api import UNEXPECTED, Api, ApiError, error_from, parse
from .backoff import Backoff, jittered
from .decoding import paced
from .discovery import NO_KUEUE, AbsentError, Discovery
from .listing import Collection, pages

WATCH_SECONDS = 25
"""A watch is ended and resumed this often. Only that tells a quiet cluster from a silent connection."""
_GRACE_SECONDS = 5
_SLOW_LIST_SECONDS = WATCH_SECONDS + _GRACE_SECONDS
_POLL_SECONDS = 10
_LONGEST_POLL_SECONDS = 60
_ABSENT_SECONDS = 10
"""An API server that has just started may not know its CRDs yet, so what was read is kept for this long."""
_ADD_ON_SECONDS = 30
"""Between looks at an add-on that is absent or forbidden. Without jitter, so that all share one discovery request."""
_HEALTHY_SECONDS = 5
"""A watch that brings an event, or lasts this long, shows that earlier failures are over."""
_MOST_RESUMES = 4
_UNWATCHED = "They may be listed but not watched, so changes show late. Grant watch as well."

_log = logging.getLogger(__name__)

Observer = Callable[[Collection, list[Raw]], None]
"""A callback for each page of a list."""


class Reflector:
    def __init__(
        self,
        api: Api,
        discovery: Discovery,
        store: Store,
        kind: Kind[Any],
        namespace: str,
        lists: asyncio.Semaphore,
        observer: Observer | None = None,
        only: ObjectKey | None = None,
        metadata_only: bool = False,
    ) -> None:
        self._only, self._metadata_only = only, metadata_only
        self._api, self._discovery, self._store, self._lists, self._observer = api, discovery, store, lists, observer
        self.kind, self.namespace = kind, namespace
        self._collection: Collection | None = None
        self._preferred: str | None = None
        self._resume_at: str | None = None
        self._backoff = Backoff()
        self._absent_since: float | None = None
        self._list_seconds = 0.0
        self._has_listed = False
        self._note: str | None = None
        self._report(state="loading", message=None)

    @property
    def _status(self) -> SourceStatus:
        return self._store.source_statuses(self.kind)[self.namespace]

    def _report(self, **changes: Any) -> None:
        self._store.report(self.kind, self.namespace, **changes)

    def _confirm(self) -> None:
        self._store.clock_ahead = self._api.clock_ahead
        self._report(state="ok", loaded=True, last_success=int(time.time()), message=self._note, detail=None)
        if self._only and not self._store.has(self.kind, self.namespace, self._only.name):
            message = f"there is no {self.kind.name} {self._only.namespace}/{self._only.name}"
            self._report(state="absent", loaded=False, message=message)

    async def load(self) -> None:
        """List once. A failure is reported in the store."""
        for tries_left in (2, 1, 0):
            try:
                await self._list(await self._discovery.versions(self.kind))
                return
            except ApiError as error:
                self._fail(error)
                if error.status not in (410, 429, 502) or not tries_left:
                    return
                await asyncio.sleep(self._backoff.next_pause(error.retry_after))

    async def follow(self) -> None:
        while True:
            self._list_seconds = 0
            try:
                pause = await self.step()
            except ApiError as error:
                self._fail(error)
                # Where lists work and watches do not, at most half the time goes to listing.
                pause = self._backoff.next_pause(max(error.retry_after, 0 if self._resume_at else self._list_seconds))
                if self.kind.add_on and self._status.withheld:
                    pause = _ADD_ON_SECONDS
            except Exception:
                _log.exception("Reading %s failed unexpectedly.", self.kind.title)
                self._fail(ApiError(UNEXPECTED))
                pause = self._backoff.next_pause()
            await asyncio.sleep(pause)

    async def step(self) -> float:
        """List if need be, and watch until the watch ends. Returns how long to pause."""
        versions = await self._discovery.versions(self.kind)
        if listed := (self._resume_at is None or versions[0] != self._preferred):
            await self._list_or_mark_stale(versions)
        started = time.monotonic()
        try:
            await self._watch()
        except ApiError as error:
            if error.status == 410 and not listed and self._status.state in ("ok", "absent"):
                # Events have no bookmarks, so this is how a quiet watch of them ends. The rows were current just now.
                self._resume_at = None
                return self._backoff.next_pause()
            if not (listed and error.status in (403, 405)):
                raise
            self._resume_at, self._note = None, _UNWATCHED
            self._confirm()
            self._backoff.reset()
            return jittered(min(max(_POLL_SECONDS, 10 * self._list_seconds), _LONGEST_POLL_SECONDS))
        finally:
            if healthy := time.monotonic() - started >= _HEALTHY_SECONDS:
                self._backoff.reset()
                self._list_seconds = 0
        return 0 if healthy else self._backoff.next_pause()

    async def _list_or_mark_stale(self, versions: list[str]) -> None:
        """Rows that are taken for current stay so only as long as they would under a silent watch."""

        def mark_stale() -> None:
            if self._status.state == "ok" and not self._note:
                self._report(state="stale", message="they are being listed again", detail=None)

        late = asyncio.get_running_loop().call_later(_SLOW_LIST_SECONDS, mark_stale)
        try:
            await self._list(versions)
        finally:
            late.cancel()

    async def _list(self, versions: list[str]) -> None:
        self._resume_at, self._preferred = None, versions[0]
        async with self._lists:
            started = time.monotonic()
            namespace, name = self._only or (self.namespace, None)
            for version in versions:
                try:
                    await self._list_in(Collection(self.kind, version, namespace, name, self._metadata_only))
                    break
                except ApiError as error:
                    # While Kueue's webhook is down, objects can be read only in the version that they are stored in.
                    if version == versions[-1] or "conversion webhook" not in (error.detail or ""):
                        raise
            self._list_seconds = time.monotonic() - started

    async def _list_in(self, collection: Collection) -> None:
        listed, resume_at = self._store.draft(), ""
        # Only the first list may lag: a later one must not go back behind what has been shown.
        cached, self._has_listed = not self._has_listed, True
        async with aclosing(pages(self._api, collection, cached)) as stream:
            async for items, resource_version in stream:
                resume_at = resource_version
                if self._observer:
                    self._observer(collection, items)
                async for item in paced(items):
                    listed.apply(self.kind, parse(item, self.kind.schema))
        self._store.replace(self.kind, self.namespace, listed)
        self._collection, self._resume_at, self._absent_since = collection, resume_at, None
        self._report(api_version=collection.version)
        self._confirm()

    async def _watch(self) -> None:
        collection = self._collection
        assert collection is not None
        seconds = round(jittered(WATCH_SECONDS))
        params = {
            **collection.selectors,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._resume_at or "",
            "timeoutSeconds": str(seconds),
        }
        batches = self._api.watch(collection.path, params, collection.accept(as_list=False), seconds + _GRACE_SECONDS)
        async with aclosing(batches):
            async for events in batches:
                async for event in paced(events):
                    self._apply(event)
                self._note = None
                self._confirm()
                await asyncio.sleep(0)
        self._confirm()

    def _apply(self, event: Json) -> None:
        item = event.get("object")
        if not isinstance(item, dict):
            raise ApiError("a watch event has no object", status=502)
        if event.get("type") == "ERROR":
            raise error_from(item["code"] if isinstance(item.get("code"), int) else 500, item)
        if event.get("type") == "DELETED":
            self._store.delete(self.kind, item)
        elif event.get("type") != "BOOKMARK":
            self._store.apply(self.kind, item)
        self._resume_at = item.get("metadata", {}).get("resourceVersion") or self._resume_at
        self._backoff.reset()

    def _fail(self, error: ApiError) -> None:
        status = self._status
        if self._resume_at is not None:
            self._report(restarts=status.restarts + 1)
        # After anything worse than a few pauses or cut streams, the server may no longer be the one that we followed.
        if error.status not in (429, 502) or self._backoff.failures >= _MOST_RESUMES:
            self._resume_at = None
        now = time.monotonic()
        self._absent_since = (self._absent_since or now) if isinstance(error, AbsentError) else None
        if self._absent_since and (now - self._absent_since >= _ABSENT_SECONDS or self._collection is None):
            self._store.replace(self.kind, self.namespace)
            self._collection = None
            known_empty = error.cause != NO_KUEUE and self.kind is not kinds.WORKLOADS
            self._report(state="absent", loaded=known_empty, message=error.cause, detail=None)
            self._report(api_version=None, last_success=None)
        elif error.status == 403 and self.kind.add_on:
            # No table warns of it, so old records would pass for current ones.
            self._store.replace(self.kind, self.namespace)
            self._report(state="forbidden", loaded=False, message=error.cause, detail=error.detail)
        elif error.status == 410:
            message = "the API server no longer has their changes, so they are listed again"
            self._report(state="stale" if status.loaded else "unavailable", message=message, detail=None)
        else:
            state = "forbidden" if error.status == 403 else "stale" if status.loaded else "unavailable"
            self._report(state=state, message=error.cause, detail=error.detail)
