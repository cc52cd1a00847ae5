"""What the API and the pages share: the engine, the caller's scope, and the order in which requests are served."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from starlette.requests import Request

from ..engine import Engine
from ..model.pacing import finish_paced, let_others_run
from ..model.steps import Result, Steps
from ..scope import ScopedState
from ..tables.errors import BadQueryError
from ..tables.query import split_list
from .auth import Authority
from .long_requests import claim_slot, name_caller

CHALLENGE = {"WWW-Authenticate": 'Basic realm="kueue-board", charset="UTF-8"'}
"""Basic, so that a browser asks for the token. Programs send a bearer without being asked."""
_SLOW_TURN_SECONDS = 0.005

AskTable = Callable[[str, Sequence[tuple[str, str]]], dict[str, Any]]
"""Returns a table's reply to a query, with `meta` and `rows`."""
AnswerPasted = Callable[[str, Mapping[str, str], AskTable], dict[str, Any]]
"""Returns the dry run of a manifest's text, with parameters that outrank it. The command line reads manifests."""


class AppContext:
    """The one object that every route is given."""

    def __init__(self, engine: Engine, authority: Authority, answer_pasted: AnswerPasted | None = None) -> None:
        self.engine = engine
        self.authority = authority
        self.answer_pasted = answer_pasted
        self._turn = asyncio.Lock()
        self._last_turn_at = 0.0

    async def scoped(self, request: Request, namespaces: Collection[str] | None = None) -> ScopedState:
        """Return what the caller may see. Naming the `namespaces` of interest may spare a review of all the others."""
        scope = await self.authority.scope(request.headers, self.engine.cluster, namespaces)
        name_caller(await self.authority.user(request.headers))
        return self.engine.scoped(scope)

    async def take_turn(self) -> None:
        """Wait behind the other requests. One is let through at a time, so that probes get in between."""
        had_to_wait = self._turn.locked()
        async with self._turn:
            last_turn_was_slow = time.monotonic() - self._last_turn_at > _SLOW_TURN_SECONDS
            if had_to_wait and last_turn_was_slow:
                await let_others_run()
            else:
                await asyncio.sleep(0)
            self._last_turn_at = time.monotonic()

    async def in_turns(self, steps: Steps[Result]) -> Result:
        """Do a request's work, and let other requests through after each slice of it."""
        return await finish_paced(steps, self._pause_long_request)

    async def _pause_long_request(self) -> None:
        claim_slot()
        await let_others_run()
        await self.take_turn()


def named_namespaces(request: Request) -> list[str] | None:
    """Return the namespaces in a request's `namespace=`, or None if it names none."""
    try:
        return split_list("namespace", request.query_params.getlist("namespace")) or None
    except BadQueryError:
        return None  # It is raised again when the query is read, once the caller is known.
