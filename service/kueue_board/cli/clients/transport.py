"""One GET request to a service. No redirect is followed, since it would carry the token to wherever it points."""

import gzip
import http.client
import ssl
import urllib.parse
import zlib
from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from ...model.errors import one_line
from ...sources.kube.access import proxy_from_environment
from ..process import run

_TIMEOUT_SECONDS = 60
_LONGEST_HEADER = 2**16
"""A CSV reply has its whole warning in a header. `http.client` allows as much."""


class NoReplyError(Exception):
    """A request got no whole reply. The message is the cause."""


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """By their names in lower case."""
    content: bytes


def get(url: str, headers: Mapping[str, str], tls: ssl.SSLContext | None) -> Response:
    """Send the request. `tls` is for an https:// URL."""
    proxy = proxy_from_environment(url)
    if proxy:
        return run(_get_through_proxy(url, headers, tls, proxy))
    try:
        return _get_directly(url, headers, tls)
    except (OSError, http.client.HTTPException, ValueError, EOFError, zlib.error) as error:
        raise NoReplyError(_cause(error)) from None


def _get_directly(url: str, headers: Mapping[str, str], tls: ssl.SSLContext | None) -> Response:
    parts = urllib.parse.urlsplit(url)
    connection: http.client.HTTPConnection
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=_TIMEOUT_SECONDS, context=tls)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=_TIMEOUT_SECONDS)
    path = urllib.parse.quote(parts.path, safe="/%:@!$&'()*+,;=")
    target = f"{path}?{parts.query}" if parts.query else path
    with closing(connection):
        connection.request("GET", target, headers={**headers, "Accept-Encoding": "gzip"})
        with connection.getresponse() as response:
            content = response.read()
    if response.headers["Content-Encoding"] == "gzip":
        content = gzip.decompress(content)
    return Response(response.status, {name.lower(): value for name, value in response.getheaders()}, content)


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"certificate verify failed: {one_line(error.verify_message)}"
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, http.client.IncompleteRead):
        return "its reply was not completed"
    if isinstance(error, OSError) and error.strerror:
        return one_line(error.strerror)
    return one_line(error) or type(error).__name__


async def _get_through_proxy(url: str, headers: Mapping[str, str], tls: ssl.SSLContext | None, proxy: str) -> Response:
    """Use aiohttp, which is slow to import. The standard library cannot tunnel through an https:// proxy."""
    import aiohttp

    from ...sources.kube.api import network_cause

    timeout = aiohttp.ClientTimeout(connect=_TIMEOUT_SECONDS, sock_read=_TIMEOUT_SECONDS)
    try:
        async with aiohttp.ClientSession(timeout=timeout, max_field_size=_LONGEST_HEADER) as session:
            response = await session.get(url, headers=headers, ssl=tls or True, proxy=proxy, allow_redirects=False)
            content = await response.read()
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise NoReplyError(network_cause(error)) from None
    return Response(response.status, {name.lower(): value for name, value in response.headers.items()}, content)
