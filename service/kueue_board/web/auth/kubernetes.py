"""`--auth kubernetes`: each caller sees what its own RBAC allows."""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from starlette.datastructures import Headers

from ...analysis.board import Board
from ...model.kinds import KUEUE_GROUP
from ...model.pending import VISIBILITY_GROUP
from ...model.view import EVERYWHERE
from ...tables.lens import EVERYTHING, Scope
from .base import AccessError, token_from
from .cache import AnswerCache
from .reviews import Identity, Post, Reviews

ALLOWED_SECONDS = 30
DENIED_SECONDS = 15
_AT_ONCE = 8
_MOST_UNLISTED = 5
_LONGEST_TOKEN = 32_768
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NO_RIGHTS = (
    f"{{user}} may see nothing here. In a namespace it needs get on localqueues/pendingworkloads ({VISIBILITY_GROUP}) "
    f"and list on workloads ({KUEUE_GROUP}); to see everything, get on clusterqueues/pendingworkloads and list on "
    "workloads, cluster-wide"
)


@dataclass
class _Sweep:
    """One identity's review of every namespace. Only `found` is reviewed again while it lasts."""

    reviewed: frozenset[str] = frozenset()
    found: set[str] = field(default_factory=set)
    started: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class KubernetesAuthority:
    def __init__(
        self,
        post: Post,
        audiences: Sequence[str] = (),
        token_header: str | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._reviews, self._token_header, self._clock = Reviews(post, audiences), token_header, clock
        self._identities: AnswerCache[Identity | None] = AnswerCache(4096, _lifetime, clock)
        self._rights: AnswerCache[bool] = AnswerCache(16_384, _lifetime, clock)
        self._sweeps: AnswerCache[_Sweep] = AnswerCache(1024, lambda _: 3600, clock)
        self._listed: tuple[Board | None, frozenset[str]] = None, frozenset()

    async def scope(self, headers: Headers, board: Board, named: Collection[str] | None) -> Scope:
        identity = await self._identify(headers)
        if await self._may_see(identity, "clusterqueues", EVERYWHERE):
            return EVERYTHING
        listed = self._namespaces_of(board)
        asked = [name for name in sorted(named or ()) if _NAMESPACE.fullmatch(name)]
        if await self._may_see(identity, "localqueues", EVERYWHERE):
            return Scope(frozenset((*board.namespaces, *asked)))
        # A caller must not be able to cause thousands of reviews with names that it makes up.
        unlisted = [name for name in asked if name not in listed][:_MOST_UNLISTED]
        allowed = await self._allowed_among(identity, [name for name in asked if name in listed] + unlisted)
        if allowed := allowed or await self._sweep(identity, listed):
            return Scope(frozenset(allowed))
        raise AccessError(403, _NO_RIGHTS.format(user=identity.user))

    async def allow_metrics(self, headers: Headers) -> None:
        identity = await self._identify(headers)
        scrape = partial(self._reviews.allows, identity, {"nonResourceAttributes": {"path": "/metrics", "verb": "get"}})
        if not (
            await self._rights.get((identity, "/metrics"), scrape)
            or await self._may_see(identity, "clusterqueues", EVERYWHERE)
        ):
            raise AccessError(403, f"{identity.user} needs get on the non-resource URL /metrics")

    async def _identify(self, headers: Headers) -> Identity:
        token = token_from(headers, self._token_header)
        identity = None
        if len(token) <= _LONGEST_TOKEN:
            key = hashlib.sha256(token.encode()).digest()
            identity = await self._identities.get(key, partial(self._reviews.identify, token))
        if identity is None:
            raise AccessError(401, "the token is not valid")
        return identity

    def _namespaces_of(self, board: Board) -> frozenset[str]:
        """The same set while it is equal, so that all sweeps share it."""
        if self._listed[0] is not board:
            names = frozenset(name for name, state in board.namespaces.items() if state.home.routes or state.entries)
            self._listed = board, self._listed[1] if names == self._listed[1] else names
        return self._listed[1]

    async def _review(self, identity: Identity, queues: str, namespace: str) -> bool:
        positions = {"group": VISIBILITY_GROUP, "resource": queues, "subresource": "pendingworkloads", "verb": "get"}
        for right in (positions, {"group": KUEUE_GROUP, "resource": "workloads", "verb": "list"}):
            if not await self._reviews.allows(identity, {"resourceAttributes": {**right, "namespace": namespace}}):
                return False
        return True

    async def _may_see(self, identity: Identity, queues: str, namespace: str) -> bool:
        return await self._rights.get((identity, queues, namespace), partial(self._review, identity, queues, namespace))

    async def _allowed_among(self, identity: Identity, namespaces: Iterable[str], keep: bool = True) -> set[str]:
        """A few at a time. A sweep's many refusals are not worth a place in the cache."""
        review, waiting = self._may_see if keep else self._review, list(namespaces)
        allowed = set()
        while waiting:
            batch, waiting = waiting[:_AT_ONCE], waiting[_AT_ONCE:]
            answers = await asyncio.gather(*(review(identity, "localqueues", name) for name in batch))
            allowed |= {name for name, answer in zip(batch, answers, strict=True) if answer}
        return allowed

    async def _sweep(self, identity: Identity, listed: frozenset[str]) -> set[str]:
        sweep = await self._sweeps.get(identity, _new_sweep)
        async with sweep.lock:
            # Sweeps grow rarer as they grow dearer: on average, two reviews a second for an open dashboard.
            if self._clock() - sweep.started > max(DENIED_SECONDS, len(listed) / 2):
                sweep.reviewed, sweep.found, sweep.started = frozenset(), set(), self._clock()
            if sweep.reviewed is not listed:
                sweep.found |= await self._allowed_among(identity, sorted(listed - sweep.reviewed), keep=False)
                sweep.reviewed = listed
            found = sorted(sweep.found)
        return await self._allowed_among(identity, found)


def _lifetime(answer: object) -> float:
    return ALLOWED_SECONDS if answer else DENIED_SECONDS


async def _new_sweep() -> _Sweep:
    return _Sweep()
