"""A limit on the requests that hold much memory: those that take long to work out, or have a long reply.

A request shows that it is long only as it goes. If it finds no free slot then, its work is dropped and done again when
it has one. So a waiting request holds nothing, and a short one never waits.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Result = TypeVar("Result")

SLOTS = 6
WAIT_SECONDS = 30
"""How long after its arrival a request stops waiting for a slot."""
_SLOT = "kueue_board.slot"
"""The key in the ASGI scope of a request that has a slot. Its value is the `LongRequests` that gave it."""
_PIECE_BYTES = 64 * 1024
"""A reply is written in such pieces, so that a slow reader can be told from one that has stopped."""


class _NoSlotError(Exception):
    """A request has turned out to be long, and no slot is free."""


class _BusyError(Exception):
    """A request has waited for a slot until its deadline."""


class _Request(NamedTuple):
    slots: "LongRequests"
    scope: Scope
    deadline: float


_current_request: ContextVar[_Request | None] = ContextVar("request", default=None)


def claim_slot() -> None:
    """Mark the present request as long. If no slot is free, the nearest `restarting` starts its work over."""
    request = _current_request.get()
    if request:
        request.slots.claim(request.scope)


async def restarting(work: Callable[[], Awaitable[Result]]) -> Result:
    """Do the work. If it claims a slot and none is free, wait for one and start it over."""
    with suppress(_NoSlotError):
        return await work()
    request = _current_request.get()
    assert request
    await request.slots.wait_for_slot(request.scope, request.deadline)
    return await work()


def keeps_others_waiting(scope: Mapping[str, Any]) -> bool:
    """Return whether a request has a slot while others wait for one."""
    return _SLOT in scope and bool(scope[_SLOT].waiting)


class LongRequests:
    """Middleware that gives out the slots, and takes each back when its request ends."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._free_slots = SLOTS
        self.waiting: list[asyncio.Future[None]] = []
        """One for each request that waits, the oldest first. It is completed to hand that request a slot."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_slot(message: Message) -> None:
            if _starts_long_reply(message):
                self.claim(scope)
            await _send_in_pieces(send, message)

        deadline = time.monotonic() + WAIT_SECONDS
        _current_request.set(_Request(self, scope, deadline))
        try:
            await restarting(lambda: self._app(scope, receive, send_with_slot))
        except _BusyError:
            response = _busy_response()
            await response(scope, receive, send)
        finally:
            self._release(scope)

    def claim(self, scope: Scope) -> None:
        """Give a request a slot, unless it has one. Raises _NoSlotError."""
        if _SLOT in scope:
            return
        if not self._free_slots:
            raise _NoSlotError
        self._free_slots -= 1
        scope[_SLOT] = self

    async def wait_for_slot(self, scope: Scope, deadline: float) -> None:
        """Give a request a slot as soon as there is one. Raises _BusyError at the deadline."""
        if self._free_slots:
            self.claim(scope)
            return
        handover = asyncio.get_running_loop().create_future()
        self.waiting.append(handover)
        try:
            await asyncio.wait([handover], timeout=deadline - time.monotonic())
        finally:
            # A request that is cancelled just as it is handed a slot takes it too, so that the slot is released.
            if handover.done():
                scope[_SLOT] = self
            else:
                self.waiting.remove(handover)
        if _SLOT not in scope:
            raise _BusyError

    def _release(self, scope: Scope) -> None:
        """Take back a request's slot, if it has one, and hand it to one that waits."""
        if _SLOT not in scope:
            return
        del scope[_SLOT]
        if self.waiting:
            # The newest first, so that a caller is not kept behind a crowd that has stopped reading.
            self.waiting.pop().set_result(None)
        else:
            self._free_slots += 1


def _starts_long_reply(message: Message) -> bool:
    """Return whether an ASGI message is the head of a reply that is large, or is streamed and so may be."""
    if message["type"] != "http.response.start":
        return False
    length = Headers(scope=message).get("content-length")
    return length is None or int(length) >= _PIECE_BYTES


async def _send_in_pieces(send: Send, message: Message) -> None:
    body = message.get("body", b"")
    if len(body) <= _PIECE_BYTES:
        await send(message)
        return
    for start in range(0, len(body), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        more_body = end < len(body) or message.get("more_body", False)
        await send({**message, "body": body[start:end], "more_body": more_body})


def _busy_response() -> JSONResponse:
    error = "too many long replies are under way; try again, or ask for fewer rows"
    return JSONResponse({"error": error}, 503, {"Retry-After": "5", "Connection": "close"})
