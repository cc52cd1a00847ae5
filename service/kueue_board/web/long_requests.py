"""A limit on the requests that hold much memory: those that take long to work out, or have a long reply.

A request shows that it is long only as it goes. If it finds no free slot then, its work is dropped and done again when
it has one. So a waiting request holds nothing, and a short one never waits.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Result = TypeVar("Result")

SLOTS = 6
WAIT_SECONDS = 30
"""From a request's arrival."""
WAITING = "kueue_board.waiting"
"""In the scope of a request that has a slot: those that wait for one. The server then drops a stalled reader sooner."""
_PIECE = 64 * 1024
"""A reply is written in such pieces, so that a slow reader can be told from one that has stopped."""


class _NoSlotError(Exception):
    pass


class _BusyError(Exception):
    pass


class _Request(NamedTuple):
    slots: "LongRequests"
    scope: Scope
    deadline: float


_request: ContextVar[_Request | None] = ContextVar("request", default=None)


def claim_slot() -> None:
    """Mark the present request as long. It may be started over from here."""
    if request := _request.get():
        request.slots.claim(request.scope)


async def restarting(work: Callable[[], Awaitable[Result]]) -> Result:
    """If the work claims a slot and none is free, wait for one and start it over."""
    with suppress(_NoSlotError):
        return await work()
    request = _request.get()
    assert request
    await request.slots.wait_for_slot(request.scope, request.deadline)
    return await work()


class LongRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._free = app, SLOTS
        self._waiting: list[asyncio.Future[None]] = []

    def claim(self, scope: Scope) -> None:
        if WAITING not in scope:
            if not self._free:
                raise _NoSlotError
            self._free -= 1
            scope[WAITING] = self._waiting

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_pieces(message: Message) -> None:
            if "status" in message and int(Headers(scope=message).get("content-length", _PIECE)) >= _PIECE:
                self.claim(scope)
            if len(body := message.get("body", b"")) <= _PIECE:
                await send(message)
                return
            for start in range(0, len(body), _PIECE):
                more = start + _PIECE < len(body) or message.get("more_body", False)
                await send({**message, "body": body[start : start + _PIECE], "more_body": more})

        _request.set(_Request(self, scope, time.monotonic() + WAIT_SECONDS))
        try:
            await restarting(lambda: self._app(scope, receive, send_in_pieces))
        except _BusyError:
            await _busy()(scope, receive, send)
        finally:
            if scope.pop(WAITING, None) is not None:
                self._release()

    async def wait_for_slot(self, scope: Scope, deadline: float) -> None:
        if self._free:
            self.claim(scope)
            return
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        try:
            await asyncio.wait([turn], timeout=deadline - time.monotonic())
        finally:
            if turn.done():
                scope[WAITING] = self._waiting
            else:
                self._waiting.remove(turn)
        if WAITING not in scope:
            raise _BusyError

    def _release(self) -> None:
        if self._waiting:
            # The newest first, so that a caller is not kept behind a crowd that has stopped reading.
            self._waiting.pop().set_result(None)
        else:
            self._free += 1


def _busy() -> JSONResponse:
    error = "too many long replies are under way; try again, or ask for fewer rows"
    return JSONResponse({"error": error}, 503, {"Retry-After": "5", "Connection": "close"})
