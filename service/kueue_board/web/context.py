"""What the API and the pages share: the engine, the caller's scope, and the order in which requests are served."""

import asyncio
import time
from collections.abc import Collection

from starlette.requests import Request

from ..engine import Engine, make_way
from ..model.steps import Result, Steps
from ..scope import ScopedState
from ..tables.errors import BadQueryError
from ..tables.query import split_list
from .auth import Authority
from .long_requests import claim_slot

CHALLENGE = {"WWW-Authenticate": 'Basic realm="kueue-board", charset="UTF-8"'}
"""Basic, so that a browser asks for the token. Programs send a bearer without being asked."""
_SLICE_SECONDS = 0.01


class AppContext:
    def __init__(self, engine: Engine, authority: Authority) -> None:
        self.engine, self.authority = engine, authority
        self._turn = asyncio.Lock()
        self._last_turn = 0.0

    async def scoped(self, request: Request, namespaces: Collection[str] | None = None) -> ScopedState:
        """What the caller may see. Naming the `namespaces` of interest may spare a review of all the others."""
        scope = await self.authority.scope(request.headers, self.engine.cluster, namespaces)
        return self.engine.scoped(scope)

    async def take_turn(self) -> None:
        """Let one waiting request through at a time, so that probes get in between."""
        crowded = self._turn.locked()
        async with self._turn:
            after_slow_work = crowded and time.monotonic() - self._last_turn > 0.005
            await (make_way() if after_slow_work else asyncio.sleep(0))
            self._last_turn = time.monotonic()

    async def in_turns(self, steps: Steps[Result]) -> Result:
        """Finish long work, and let other requests through as it goes."""
        ends = time.perf_counter() + _SLICE_SECONDS
        while True:
            try:
                next(steps)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            if time.perf_counter() >= ends:
                claim_slot()
                await make_way()
                await self.take_turn()
                ends = time.perf_counter() + _SLICE_SECONDS


def named_namespaces(request: Request) -> list[str] | None:
    try:
        return split_list("namespace", request.query_params.getlist("namespace")) or None
    except BadQueryError:
        return None  # Said again when the query is read, once the caller is known.
