"""Limits on the requests that hold much memory: those that take long to work out, or have a long reply.

A request shows that it is long only as it goes. If it gets no slot then, its work is dropped and done again when it
has one. So a waiting request holds nothing, and a short one never waits.
"""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any, TypeVar

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .slots import Slots

Result = TypeVar("Result")


class Activity(Enum):
    """What a slot is for. Each has its own slots, so that slow downloads hold up neither work nor scrapes."""

    WORK = auto()
    DOWNLOAD = auto()
    SCRAPE = auto()


SLOTS = {Activity.WORK: 8, Activity.DOWNLOAD: 6, Activity.SCRAPE: 4}
WAIT_SECONDS = 30
"""How long after its arrival a request stops waiting for a slot."""
_REQUEST = "kueue_board.request"
"""The key of the `_Request` in an ASGI scope."""
_PIECE_BYTES = 64 * 1024
"""A reply is written in such pieces, so that little of it is copied to the connection's buffer."""
_DOWNLOAD_BYTES = 256 * 1024
"""A shorter reply fits in the socket's buffer, and so does not wait for its reader."""


class _NoSlotError(Exception):
    """A request has turned out to be long, and can have no slot now."""

    def __init__(self, activity: Activity) -> None:
        self.activity = activity


class _BusyError(Exception):
    """A request has waited for a slot until its deadline."""


class _Request:
    """One request's caller, and the one slot that it may hold."""

    def __init__(self, slots: Mapping[Activity, Slots], caller: str) -> None:
        self.slots = slots
        self.caller = caller
        self.activity: Activity | None = None
        self._deadline = time.monotonic() + WAIT_SECONDS

    def claim(self, activity: Activity) -> None:
        """Take a slot, unless the present one will do. Raises _NoSlotError."""
        if self._has_slot_for(activity):
            return
        self.release()
        if not self.slots[activity].take(self.caller):
            raise _NoSlotError(activity)
        self.activity = activity

    async def wait(self, activity: Activity) -> None:
        """Take a slot as soon as there is one. Raises _BusyError at the deadline."""
        if self._has_slot_for(activity):
            return
        self.release()
        seconds_left = self._deadline - time.monotonic()
        if not await self.slots[activity].wait_and_take(self.caller, seconds_left):
            raise _BusyError
        self.activity = activity

    def release(self) -> None:
        if self.activity:
            self.slots[self.activity].release(self.caller)
            self.activity = None

    def _has_slot_for(self, activity: Activity) -> bool:
        """Return whether its slot covers the activity. That of a download or a scrape covers all that is left."""
        return self.activity in (activity, Activity.DOWNLOAD, Activity.SCRAPE)


_current_request: ContextVar[_Request | None] = ContextVar("request", default=None)


def name_caller(user: str | None) -> None:
    """Count the present request towards this user's share, and not towards that of its address."""
    request = _current_request.get()
    if request and user and not request.activity:
        request.caller = f"user {user}"


def claim_slot() -> None:
    """Mark the present request's work as long. If it gets no slot, the nearest `restarting` starts the work over."""
    request = _current_request.get()
    if request:
        request.claim(Activity.WORK)


async def wait_for_slot(activity: Activity) -> None:
    """Wait for a slot before any work, for a request that is known to need one."""
    request = _current_request.get()
    if request:
        await request.wait(activity)


async def restarting(work: Callable[[], Awaitable[Result]]) -> Result:
    """Do the work. If it claims a slot and gets none, wait for one and start it over."""
    while True:
        try:
            return await work()
        except _NoSlotError as error:
            needed = error.activity
        # Outside the handler, whose traceback would keep the dropped work in memory.
        await wait_for_slot(needed)


def keeps_scrapes_waiting(scope: Mapping[str, Any]) -> bool:
    """Return whether a request has a slot that a scrape waits for."""
    request = scope.get(_REQUEST)
    if request is None or request.activity is not Activity.SCRAPE:
        return False
    return bool(request.slots[Activity.SCRAPE].waiting)


class LongRequests:
    """Middleware that gives out the slots, and takes each back when its request ends."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._slots = {activity: Slots(count) for activity, count in SLOTS.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address, _port = scope.get("client") or ("", 0)
        request = _Request(self._slots, f"address {address}")
        scope[_REQUEST] = request
        _current_request.set(request)

        async def send_with_slot(message: Message) -> None:
            activity = _activity_started_by(message)
            if activity:
                request.claim(activity)
            await _send_in_pieces(send, message)

        try:
            await restarting(lambda: self._app(scope, receive, send_with_slot))
        except _BusyError:
            response = _busy_response()
            await response(scope, receive, send)
        finally:
            request.release()


def _activity_started_by(message: Message) -> Activity | None:
    """Return the slot that an ASGI message needs: none, unless it is the head of a large or streamed reply."""
    if message["type"] != "http.response.start":
        return None
    length = Headers(scope=message).get("content-length")
    if length is None or int(length) >= _DOWNLOAD_BYTES:
        return Activity.DOWNLOAD
    return Activity.WORK if int(length) >= _PIECE_BYTES else None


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
