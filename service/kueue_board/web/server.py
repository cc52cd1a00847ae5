"""Listening, TLS and shutdown."""

import asyncio
import errno
import logging
import signal
import socket
import ssl
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from ..model.errors import BoardError
from .connection import BoundedProtocol

_BACKLOG = 2048
_SEND_BUFFER_BYTES = 256 * 1024
"""The kernel's own would grow to megabytes for each stalled reader, and counts towards a container's memory."""
_KEEP_ALIVE_SECONDS = 75
_DRAIN_SECONDS = 10
_CERTIFICATE_CHECK_SECONDS = 10

_log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. Call it before anything is loaded, so that a busy port is reported at once."""
    try:
        listener = _bind(host, port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BoardError(f"port {port} on {host} is already in use; choose another with --port") from None
        raise BoardError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    except UnicodeError as error:
        raise BoardError(f"cannot listen on {host} port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
    return listener


def _bind(host: str, port: int) -> socket.socket:
    addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    family, _, _, _, address = addresses[0]
    ip_and_port = address[:2]
    dual_stack = host == "::" and socket.has_dualstack_ipv6()
    return socket.create_server(ip_and_port, family=family, backlog=_BACKLOG, dualstack_ipv6=dual_stack)


def address_of(listener: socket.socket, secure: bool) -> str:
    """Return the URL that a socket listens at."""
    host, port, *_ = listener.getsockname()
    if ":" in host:
        host = f"[{host}]"
    scheme = "https" if secure else "http"
    return f"{scheme}://{host}:{port}"


class Certificate:
    """The serving certificate and its key, in a TLS `context` that follows their files."""

    def __init__(self, cert: Path, key: Path) -> None:
        self._cert = cert
        self._key = key
        self._loaded_contents: bytes | None = None
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.load()

    def load(self) -> None:
        """Load the files, if they have changed. Raises BoardError, and then the last pair stays in use."""
        try:
            contents = self._cert.read_bytes() + self._key.read_bytes()
            if contents == self._loaded_contents:
                return
            # Tried apart first: a pair that is only half replaced would break the context in use.
            self._load_into(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            self._load_into(self.context)
        except ssl.SSLError:
            message = f"{self._cert} and {self._key} are not a PEM certificate and its unencrypted key"
            raise BoardError(message) from None
        except OSError as error:
            raise BoardError(f"{error.filename} cannot be read: {error.strerror}") from None
        self._loaded_contents = contents

    def _load_into(self, context: ssl.SSLContext) -> None:
        # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
        context.load_cert_chain(self._cert, self._key, password=lambda: b"")

    async def follow(self) -> None:
        """Load the files again every few seconds, because certificates are renewed under a running service."""
        while True:
            await asyncio.sleep(_CERTIFICATE_CHECK_SECONDS)
            try:
                self.load()
            except BoardError as error:
                _log.warning("The last certificate stays in use: %s.", error)


async def run_server(app: ASGIApp, listener: socket.socket, certificate: Certificate | None) -> None:
    """Serve until SIGTERM or SIGINT. Requests under way are finished first."""
    config = uvicorn.Config(
        app,
        http=BoundedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    config.load()
    config.ssl = certificate.context if certificate else None
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has drained, and a stop that was asked for is no failure.
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, server.handle_exit)
    await server.serve([listener])
