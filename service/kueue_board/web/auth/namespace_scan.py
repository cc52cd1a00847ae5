"""Finding a tenant's namespaces. Kubernetes cannot be asked for them, so each namespace is reviewed in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Collection

from .cache import start_shared_task

Review = Callable[[str], Awaitable[bool]]
"""Returns whether one caller may see a namespace."""

_REVIEWS_AT_ONCE = 8
_SHORTEST_RESCAN_SECONDS = 15
_REVIEWS_PER_SECOND = 2
"""The average rate for a dashboard that stays open: the more namespaces a scan reviews, the rarer it is."""


async def allowed_among(namespaces: Collection[str], review: Review) -> set[str]:
    """Return the namespaces that pass the review. A few are reviewed at a time, and no more once a review raises."""
    allowed = set()
    names = sorted(namespaces)
    for start in range(0, len(names), _REVIEWS_AT_ONCE):
        batch = names[start : start + _REVIEWS_AT_ONCE]
        reviews = [review(name) for name in batch]
        answers = await asyncio.gather(*reviews)
        for name, is_allowed in zip(batch, answers, strict=True):
            if is_allowed:
                allowed.add(name)
    return allowed


class NamespaceScan:
    """The namespaces in which one caller had rights at the last scan. That may be minutes ago, so it grants nothing."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.found: set[str] = set()
        self._clock = clock
        self._full_scan_at = clock()
        self._reviewed: frozenset[str] = frozenset()
        self._running: asyncio.Task[None] | None = None

    async def cover(self, namespaces: frozenset[str], review: Review) -> None:
        """Review the namespaces that are new, or all when it is time. Concurrent requests share one scan."""
        if self._running is None:
            rescan_seconds = max(_SHORTEST_RESCAN_SECONDS, len(namespaces) / _REVIEWS_PER_SECOND)
            if self._clock() - self._full_scan_at > rescan_seconds:
                self._full_scan_at = self._clock()
                self._reviewed = frozenset()
            if self._reviewed is namespaces:
                return
            self._running = start_shared_task(self._review_new(namespaces, review))
        await asyncio.shield(self._running)

    async def _review_new(self, namespaces: frozenset[str], review: Review) -> None:
        try:
            unreviewed = namespaces - self._reviewed
            allowed = await allowed_among(unreviewed, review)
            found_earlier = (self.found & namespaces) - unreviewed
            self.found = found_earlier | allowed
            self._reviewed = namespaces
        finally:
            self._running = None
