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


async def run_server(app: ASGIApp, listener: socket.socket, certificate: Certificate | None) -> None:
    """Until SIGTERM or SIGINT; requests under way are finished first."""
    config = uvicorn.Config(
        app,
        http="httptools",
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
