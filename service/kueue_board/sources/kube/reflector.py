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
from ...model.pacing import paced
from ...model.store import ObjectKey, Store
from ...model.view import SourceStatus
from .api import UNEXPECTED, Api, ApiError, error_from, parse
from .backoff import Backoff, jittered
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
_LOAD_ATTEMPTS = 3
_UNWATCHED = "They may be listed but not watched, so changes show late. Grant watch as well."

_log = logging.getLogger(__name__)

Observer = Callable[[Collection, list[Raw]], None]
"""A callback for each page of a list."""


class Reflector:
    """Mirrors one kind in one namespace, or everywhere, into the store.

    With `only`, it mirrors the object of that name, or for an empty name those of that namespace.
    """

    def __init__(
        self,
        api: Api,
        discovery: Discovery,
        store: Store,
        kind: Kind[Any],
        namespace: str,
        list_slots: asyncio.Semaphore,
        observer: Observer | None = None,
        only: ObjectKey | None = None,
        metadata_only: bool = False,
    ) -> None:
        self.kind = kind
        self.namespace = namespace
        self._api = api
        self._discovery = discovery
        self._store = store
        self._list_slots = list_slots
        self._observer = observer
        self._only = only
        self._metadata_only = metadata_only
        self._collection: Collection | None = None
        """What was last listed, and so what is watched."""
        self._preferred_version: str | None = None
        self._resume_at: str | None = None
        """The resource version to watch from. None if a list must come first."""
        self._backoff = Backoff()
        self._absent_since: float | None = None
        self._list_seconds = 0.0
        self._has_listed = False
        self._watch_refused = False
        self._report(state="loading", message=None)

    @property
    def _status(self) -> SourceStatus:
        return self._store.source_statuses(self.kind)[self.namespace]

    def _report(self, **changes: Any) -> None:
        self._store.report(self.kind, self.namespace, **changes)

    def _report_current(self) -> None:
        """Report that the store equals the cluster as of now."""
        self._store.clock_ahead = self._api.clock_ahead
        note = _UNWATCHED if self._watch_refused else None
        self._report(state="ok", loaded=True, last_success=int(time.time()), message=note, detail=None)
        if self._only and self._only.name and not self._store.has(self.kind, self.namespace, self._only.name):
            message = f"there is no {self.kind.name} {self._only.namespace}/{self._only.name}"
            self._report(state="absent", loaded=False, message=message)

    async def load(self) -> None:
        """List once, trying again after a failure that may pass. A failure is reported in the store."""
        for attempt in range(1, _LOAD_ATTEMPTS + 1):
            try:
                await self._list(await self._discovery.versions(self.kind))
                return
            except ApiError as error:
                self._take_failure(error)
                if error.status not in (410, 429, 502) or attempt == _LOAD_ATTEMPTS:
                    return
                await asyncio.sleep(self._backoff.next_pause(error.retry_after))

    async def follow(self) -> None:
        """List and watch until cancelled. Every failure is reported in the store, and followed by another try."""
        while True:
            self._list_seconds = 0
            try:
                pause = await self._list_and_watch()
            except ApiError as error:
                self._take_failure(error)
                pause = self._pause_after(error)
            except Exception:
                _log.exception("Reading %s failed unexpectedly.", self.kind.title)
                self._take_failure(ApiError(UNEXPECTED))
                pause = self._backoff.next_pause()
            await asyncio.sleep(pause)

    def _pause_after(self, error: ApiError) -> float:
        at_least = error.retry_after
        if not self._resume_at:
            # Where lists work and watches do not, at most half the time goes to listing.
            at_least = max(at_least, self._list_seconds)
        pause = self._backoff.next_pause(at_least)
        if self.kind.add_on and self._status.withheld:
            return _ADD_ON_SECONDS
        return pause

    async def _list_and_watch(self) -> float:
        """List if need be, watch until the watch ends, and return how long to pause."""
        versions = await self._discovery.versions(self.kind)
        needs_list = self._resume_at is None or versions[0] != self._preferred_version
        if needs_list:
            await self._list_or_mark_stale(versions)
        started = time.monotonic()
        try:
            await self._watch()
        except ApiError as error:
            if error.status == 410 and not needs_list and self._status.state in ("ok", "absent"):
                # Events have no bookmarks, so this is how a quiet watch of them ends. The rows were current just now.
                self._resume_at = None
                return self._backoff.next_pause()
            if needs_list and error.status in (403, 405):
                return self._poll_instead()
            raise
        finally:
            healthy = time.monotonic() - started >= _HEALTHY_SECONDS
            if healthy:
                self._backoff.reset()
                self._list_seconds = 0
        return 0 if healthy else self._backoff.next_pause()

    def _poll_instead(self) -> float:
        """Settle for repeated lists where a watch is refused, and return the pause before the next."""
        self._resume_at = None
        self._watch_refused = True
        self._report_current()
        self._backoff.reset()
        pause = max(_POLL_SECONDS, 10 * self._list_seconds)
        return jittered(min(pause, _LONGEST_POLL_SECONDS))

    async def _list_or_mark_stale(self, versions: list[str]) -> None:
        """List, and mark the old rows as stale if that takes longer than a watch may stay silent."""

        def mark_stale() -> None:
            if self._status.state == "ok" and not self._watch_refused:
                self._report(state="stale", message="they are being listed again", detail=None)

        timer = asyncio.get_running_loop().call_later(_SLOW_LIST_SECONDS, mark_stale)
        try:
            await self._list(versions)
        finally:
            timer.cancel()

    async def _list(self, versions: list[str]) -> None:
        """List in the first of these API versions that can be read."""
        self._resume_at = None
        self._preferred_version = versions[0]
        namespace = self._only.namespace if self._only else self.namespace
        name = self._only.name if self._only else None
        async with self._list_slots:
            started = time.monotonic()
            for version in versions:
                try:
                    await self._list_collection(Collection(self.kind, version, namespace, name, self._metadata_only))
                    break
                except ApiError as error:
                    # While Kueue's webhook is down, objects can be read only in the version that they are stored in.
                    if version == versions[-1] or "conversion webhook" not in (error.detail or ""):
                        raise
            self._list_seconds = time.monotonic() - started

    async def _list_collection(self, collection: Collection) -> None:
        """Read every page into a draft, and only then replace what the store holds."""
        draft = self._store.draft()
        resume_at = ""
        # Only the first list may lag: a later one must not go back behind what has been shown.
        cached = not self._has_listed
        self._has_listed = True
        async with aclosing(pages(self._api, collection, cached)) as stream:
            async for page in stream:
                resume_at = page.resource_version
                if self._observer:
                    self._observer(collection, page.items)
                async for item in paced(page.items):
                    draft.apply(self.kind, parse(item, self.kind.schema))
        self._store.replace(self.kind, self.namespace, draft)
        self._collection = collection
        self._resume_at = resume_at
        self._absent_since = None
        # Where a watch is refused, lists are how the kind is followed, and no interruption.
        self._report(api_version=collection.version, lists=self._status.lists + (not self._watch_refused))
        self._report_current()

    async def _watch(self) -> None:
        """Apply events to the store until the API server ends the watch."""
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
                self._watch_refused = False
                self._report_current()
                await asyncio.sleep(0)
        self._report_current()

    def _apply(self, event: Json) -> None:
        """Apply one watch event, and move the point to resume from past it."""
        item = event.get("object")
        if not isinstance(item, dict):
            raise ApiError("a watch event has no object", status=502)
        event_type = event.get("type")
        if event_type == "ERROR":
            code = item.get("code")
            raise error_from(code if isinstance(code, int) else 500, item)
        if event_type == "DELETED":
            self._store.delete(self.kind, item)
        elif event_type != "BOOKMARK":
            self._store.apply(self.kind, item)
        self._resume_at = item.get("metadata", {}).get("resourceVersion") or self._resume_at
        self._backoff.reset()

    def _take_failure(self, error: ApiError) -> None:
        """Decide whether the watch can be resumed, and report what the failure means for the stored records."""
        if self._resume_at is not None:
            self._report(restarts=self._status.restarts + 1)
        # After anything worse than a few pauses or cut streams, the server may no longer be the one that we followed.
        if error.status not in (429, 502) or self._backoff.failures >= _MOST_RESUMES:
            self._resume_at = None
        if not isinstance(error, AbsentError):
            self._absent_since = None
        elif self._absent_since is None:
            self._absent_since = time.monotonic()
        if self._is_surely_absent():
            self._report_absent(error)
        else:
            self._report_unreadable(error)

    def _is_surely_absent(self) -> bool:
        if self._absent_since is None:
            return False
        return self._collection is None or time.monotonic() - self._absent_since >= _ABSENT_SECONDS

    def _report_absent(self, error: ApiError) -> None:
        """Drop the records of a kind that the cluster does not serve."""
        self._store.replace(self.kind, self.namespace)
        self._collection = None
        known_empty = error.cause != NO_KUEUE and self.kind is not kinds.WORKLOADS
        self._report(state="absent", loaded=known_empty, message=error.cause, detail=None)
        self._report(api_version=None, last_success=None)

    def _report_unreadable(self, error: ApiError) -> None:
        outdated_state = "stale" if self._status.loaded else "unavailable"
        if error.status == 403 and self.kind.add_on:
            # No table warns of it, so old records would pass for current ones.
            self._store.replace(self.kind, self.namespace)
            self._report(state="forbidden", loaded=False, message=error.cause, detail=error.detail)
        elif error.status == 403:
            self._report(state="forbidden", message=error.cause, detail=error.detail)
        elif error.status == 410:
            message = "the API server no longer has their changes, so they are listed again"
            self._report(state=outdated_state, message=message, detail=None)
        else:
            self._report(state=outdated_state, message=error.cause, detail=error.detail)
