"""The way from a request to a table's reply. The API and the pages both go through it."""

import asyncio
import time
from collections.abc import Collection

from starlette.requests import Request

from ..tables.errors import BadQueryError
from ..tables.lens import Lens
from ..tables.query import split_list
from .auth import Authority
from .pacing import make_way
from .publisher import Publisher

CHALLENGE = {"WWW-Authenticate": 'Basic realm="kueue-board", charset="UTF-8"'}
"""Basic, so that a browser asks for the token. Programs send a bearer without being asked."""


class Desk:
    def __init__(self, publisher: Publisher, authority: Authority) -> None:
        self.publisher, self.authority = publisher, authority
        self._turn = asyncio.Lock()
        self._last_turn = 0.0

    async def lens(self, request: Request, namespaces: Collection[str] | None = None) -> Lens:
        """The caller's lens. Naming the `namespaces` of interest may spare a review of all the others."""
        scope = await self.authority.scope(request.headers, self.publisher.board, namespaces)
        return self.publisher.lens(scope)

    async def take_turn(self) -> None:
        """Let one waiting request through at a time, so that probes get in between."""
        crowded = self._turn.locked()
        async with self._turn:
            after_slow_work = crowded and time.monotonic() - self._last_turn > 0.005
            await (make_way() if after_slow_work else asyncio.sleep(0))
            self._last_turn = time.monotonic()


def named_namespaces(request: Request) -> list[str] | None:
    try:
        return split_list("namespace", request.query_params.getlist("namespace")) or None
    except BadQueryError:
        return None  # Said again when the query is read, once the caller is known.
