"""Limits on one HTTP connection: the size of a request, the time to send it, and the time to read the reply."""

import asyncio
import socket
import struct
import sys

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .long_requests import keeps_scrapes_waiting

if sys.platform == "linux":
    import fcntl
    import termios

LONGEST_REQUEST = 128 * 1024
"""Room for the longest query, with a large token and the cookies that a proxy adds."""
REQUEST_SECONDS = 30
"""A caller that has not sent a whole request in this time is dropped."""
STALLED_SECONDS = 25
"""A caller that takes nothing of its reply for this long is dropped.

TCP shows a reader's progress only in steps of up to its receive buffer, by default 128 KiB: 16 s at 8 kB/s.
"""
_STALLED_SECONDS_IF_SCRAPES_WAIT = 2
_STALL_CHECK_SECONDS = 0.5
_PARSED_AT_ONCE = 4096
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
"""The value of SO_LINGER that is on, with a time of zero."""


class BoundedProtocol(HttpToolsProtocol):
    """uvicorn's HTTP protocol, with limits.

    uvicorn's own keeps a request's head in memory however long it grows, and waits for a caller for ever.
    """

    _request_bytes = 0
    _request_timer: asyncio.TimerHandle | None = None
    _stall_check: asyncio.TimerHandle | None = None
    _unsent_at_last_check = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # So that even the last few bytes of a reply pause the writing, and have a deadline.
        transport.set_write_buffer_limits(high=1, low=0)
        self._start_request_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_request_timer()
        self.resume_writing()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """Parse the data a piece at a time, so that the bytes of each request in it are counted apart."""
        for start in range(0, len(data), _PARSED_AT_ONCE):
            if self.transport.is_closing():
                return
            self._start_request_timer()
            piece = data[start : start + _PARSED_AT_ONCE]
            self._request_bytes += len(piece)
            if self._request_bytes > LONGEST_REQUEST:
                self._refuse_as_too_long()
            else:
                super().data_received(piece)

    def on_message_complete(self) -> None:
        self._request_bytes = 0
        self._stop_request_timer()
        super().on_message_complete()

    def _start_request_timer(self) -> None:
        if self._request_timer is None:
            self._request_timer = self.loop.call_later(REQUEST_SECONDS, self.transport.close)

    def _stop_request_timer(self) -> None:
        if self._request_timer:
            self._request_timer.cancel()
            self._request_timer = None

    def _refuse_as_too_long(self) -> None:
        body = b'{"error":"the request is longer than %d bytes"}' % LONGEST_REQUEST
        lines = [
            b"HTTP/1.1 431 Request Header Fields Too Large",
            b"content-type: application/json",
            b"connection: close",
            b"content-length: %d" % len(body),
            b"",
            body,
        ]
        self.transport.write(b"\r\n".join(lines))
        self.transport.close()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._check_stall(0)

    def resume_writing(self) -> None:
        if self._stall_check:
            self._stall_check.cancel()
        super().resume_writing()

    def _check_stall(self, stalled_seconds: float) -> None:
        """Drop a reader that has stalled for too long, or else look again soon.

        The seconds are counted in checks, so that a pause of our own is not held against the reader.
        """
        unsent = self._unsent_bytes()
        if unsent != self._unsent_at_last_check:
            stalled_seconds = 0
        self._unsent_at_last_check = unsent

        scrapes_wait = self.cycle is not None and keeps_scrapes_waiting(self.cycle.scope)
        allowed_seconds = _STALLED_SECONDS_IF_SCRAPES_WAIT if scrapes_wait else STALLED_SECONDS
        if stalled_seconds >= allowed_seconds:
            self._reset()
            return
        at_next_check = stalled_seconds + _STALL_CHECK_SECONDS
        self._stall_check = self.loop.call_later(_STALL_CHECK_SECONDS, self._check_stall, at_next_check)

    def _unsent_bytes(self) -> int:
        """Return how much is written and not yet taken by the reader.

        The kernel's part counts too, since it asks for more only once much of its buffer is free.
        """
        unsent = self.transport.get_write_buffer_size()
        connection = self.transport.get_extra_info("socket")
        if sys.platform == "linux" and connection and connection.fileno() >= 0:
            answer = fcntl.ioctl(connection.fileno(), termios.TIOCOUTQ, bytes(4))
            unsent += int.from_bytes(answer, sys.byteorder)
        return unsent

    def _reset(self) -> None:
        """End the connection with a reset. After an ordinary close, the kernel would keep what is unsent."""
        connection = self.transport.get_extra_info("socket")
        if connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        self.transport.abort()
