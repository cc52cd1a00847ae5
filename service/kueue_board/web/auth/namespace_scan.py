"""Finding a tenant's namespaces. Kubernetes cannot be asked for them, so each namespace is reviewed in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Collection

Review = Callable[[str], Awaitable[bool]]

_AT_ONCE = 8
_LEAST_SECONDS = 15
_REVIEWS_PER_SECOND = 2
"""The average rate for a dashboard that stays open: the more namespaces a scan reviews, the rarer it is."""


async def allowed_among(namespaces: Collection[str], review: Review) -> set[str]:
    """The namespaces that pass the review. A few are reviewed at a time, and no more after one has failed."""
    allowed, names = set(), sorted(namespaces)
    for start in range(0, len(names), _AT_ONCE):
        batch = names[start : start + _AT_ONCE]
        answers = await asyncio.gather(*map(review, batch))
        allowed |= {name for name, answer in zip(batch, answers, strict=True) if answer}
    return allowed


class NamespaceScan:
    """The namespaces in which one caller had rights at the last scan. That may be minutes ago, so it grants nothing."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.found: set[str] = set()
        self._clock, self._started = clock, clock()
        self._reviewed: frozenset[str] = frozenset()
        self._running: asyncio.Task[None] | None = None

    async def cover(self, namespaces: frozenset[str], review: Review) -> None:
        """Review those that are new, or all when it is time. Concurrent requests share the work and its result."""
        if self._running is None:
            if self._clock() - self._started > max(_LEAST_SECONDS, len(namespaces) / _REVIEWS_PER_SECOND):
                self._started, self._reviewed = self._clock(), frozenset()
            if self._reviewed is namespaces:
                return
            self._running = asyncio.create_task(self._run(namespaces, review))
            self._running.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(self._running)

    async def _run(self, namespaces: frozenset[str], review: Review) -> None:
        try:
            new = namespaces - self._reviewed
            allowed = await allowed_among(new, review)
            self.found = (self.found & namespaces) - new | allowed
            self._reviewed = namespaces
        finally:
            self._running = None
