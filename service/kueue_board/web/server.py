"""Listening, TLS and shutdown."""

import asyncio
import errno
import logging
import signal
import socket
import ssl
import struct
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..model.errors import BoardError
from .long_requests import WAITING

LONGEST_REQUEST = 128 * 1024
"""Room for the longest query, with a large token and the cookies that a proxy adds."""
REQUEST_SECONDS = 30
STALLED_SECONDS = 15
"""A caller that takes nothing of its reply for this long is dropped."""
_STALLED_SECONDS_IF_OTHERS_WAIT = 2
_STALL_CHECK_SECONDS = 0.5
_SEND_BUFFER = 256 * 1024
"""The kernel's own would grow to megabytes for each stalled reader, and counts towards a container's memory."""
_PIECE = 4096
_DRAIN_SECONDS = 10
_CERTIFICATE_SECONDS = 10
_log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Before anything is loaded, so that a busy port is said at once."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[0]
        both = host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(address[:2], family=family, backlog=2048, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise BoardError(f"port {port} on {host} is already in use; choose another with --port") from None
        raise BoardError(f"cannot listen on {host} port {port}: {getattr(error, 'strerror', error)}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
    return listener


def address_of(listener: socket.socket, secure: bool) -> str:
    host, port = listener.getsockname()[:2]
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


class Certificate:
    def __init__(self, cert: Path, key: Path) -> None:
        self._cert, self._key = cert, key
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._loaded = b""
        self.load()

    def load(self) -> None:
        try:
            contents = self._cert.read_bytes() + self._key.read_bytes()
            if contents != self._loaded or not contents:
                # Tried apart first: a pair that is only half replaced would break the context in use.
                for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.context):
                    context.load_cert_chain(self._cert, self._key, password=lambda: b"")
                self._loaded = contents
        except ssl.SSLError:
            raise BoardError(
                f"{self._cert} and {self._key} are not a PEM certificate and its unencrypted key"
            ) from None
        except OSError as error:
            raise BoardError(f"{error.filename} cannot be read: {error.strerror}") from None

    async def follow(self) -> None:
        """Certificates are renewed under a running service."""
        while True:
            await asyncio.sleep(_CERTIFICATE_SECONDS)
            try:
                self.load()
            except BoardError as error:
                _log.warning("The last certificate stays in use: %s.", error)


class _BoundedProtocol(HttpToolsProtocol):
    """uvicorn's own keeps a request's head in memory however long it grows, and waits for a caller for ever."""

    _received = 0
    _timer: asyncio.TimerHandle | None = None
    _stall_check: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # So that even the last few bytes of a reply pause the writing, and have a deadline.
        transport.set_write_buffer_limits(high=1, low=0)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self.resume_writing()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._check_stall(0)

    def resume_writing(self) -> None:
        if self._stall_check:
            self._stall_check.cancel()
        super().resume_writing()

    def _check_stall(self, seconds: float) -> None:
        """The seconds are counted in checks, so that a pause of our own is not held against the reader."""
        others_wait = self.cycle and self.cycle.scope.get(WAITING)
        if seconds >= (_STALLED_SECONDS_IF_OTHERS_WAIT if others_wait else STALLED_SECONDS):
            # A reset, or the kernel would keep what is unsent.
            if connection := self.transport.get_extra_info("socket"):
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.transport.abort()
        else:
            self._stall_check = self.loop.call_later(
                _STALL_CHECK_SECONDS, self._check_stall, seconds + _STALL_CHECK_SECONDS
            )

    def data_received(self, data: bytes) -> None:
        for start in range(0, len(data), _PIECE):
            if self.transport.is_closing():
                return
            self._start_timer()
            piece = data[start : start + _PIECE]
            self._received += len(piece)
            if self._received > LONGEST_REQUEST:
                self._refuse()
            else:
                super().data_received(piece)

    def on_message_complete(self) -> None:
        self._received = 0
        self._stop_timer()
        super().on_message_complete()

    def _start_timer(self) -> None:
        self._timer = self._timer or self.loop.call_later(REQUEST_SECONDS, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _refuse(self) -> None:
        body = b'{"error":"the request is longer than %d bytes"}' % LONGEST_REQUEST
        head = (
            b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-type: application/json\r\nconnection: close\r\n"
        )
        self.transport.write(b"%scontent-length: %d\r\n\r\n%s" % (head, len(body), body))
        self.transport.close()


async def run_server(app: ASGIApp, listener: socket.socket, certificate: Certificate | None) -> None:
    """Until SIGTERM or SIGINT; requests under way are finished first."""
    config = uvicorn.Config(
        app,
        http=_BoundedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    config.load()
    config.ssl = certificate.context if certificate else None
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has drained, and a stop that was asked for is no failure.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    await server.serve([listener])
