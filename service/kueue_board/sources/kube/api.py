"""Requests to the Kubernetes API, with raw JSON bodies and a deadline on everything."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime

import aiohttp
import orjson

from ... import __version__
from ...model.errors import BoardError, one_line
from ...model.fields import Json
from .access import Access
from .credentials import Credentials
from .decoding import JsonBytes, RawList, decode, decode_page

CONNECT_SECONDS = 10
READ_SECONDS = 65
"""Just over the API server's own limit for a request."""
_QUIET_SECONDS = 1
_CLOCK_NOISE_SECONDS = 3
_LONGEST_EVENT = 32 * 2**20
_LONGEST_PAUSE = 120
_NOT_JSON = "the API server's reply was cut short or is not JSON"
UNEXPECTED = "kueue-board failed to read them; see its log"
_STATUS_CAUSES = {
    401: "the API server does not accept the credentials (401 Unauthorized)",
    403: "forbidden",
    429: "the API server is overloaded (429 Too Many Requests)",
}

Params = Mapping[str, str] | None


class ApiError(BoardError):
    """A failed request. `cause` is ours and safe to show to anybody; `detail` may name anything in the cluster."""

    def __init__(
        self, cause: str, detail: str | None = None, status: int | None = None, retry_after: float = 0, kind: str = ""
    ) -> None:
        super().__init__(f"{cause} ({detail})" if detail else cause)
        self.cause = cause
        self.detail = detail
        self.retry_after = retry_after
        self.status = status
        """None where no answer came."""
        self.kind = kind
        """The kind of object that a 404 is about."""


def error_from(status: int, body: object, retry_after: str | None = None) -> ApiError:
    """Return the error for a failed reply, or for the Status inside a watch."""
    reply: Json = body if isinstance(body, dict) else {}
    details: Json = reply["details"] if isinstance(reply.get("details"), dict) else {}
    pause = str(retry_after or details.get("retryAfterSeconds") or "")
    message = reply.get("message")
    return ApiError(
        cause=_STATUS_CAUSES.get(status, f"the API server answered {status}"),
        detail=one_line(message) if message and status != 401 else None,
        status=status,
        retry_after=min(int(pause), _LONGEST_PAUSE) if pause.isdecimal() else 0,
        kind=str(details.get("kind") or ""),
    )


async def _response_error(response: aiohttp.ClientResponse) -> ApiError:
    try:
        body = orjson.loads(await response.read())
    except orjson.JSONDecodeError:
        body = None
    return error_from(response.status, body, response.headers.get("Retry-After"))


def parse(body: JsonBytes, schema: object = None) -> Json:
    """Return the JSON object in `body`, or raise an ApiError."""
    parsed = decode(body, schema)
    if parsed is None:
        raise ApiError(_NOT_JSON, status=502)
    return parsed


def network_cause(error: Exception) -> str:
    """Return why a request got no reply. aiohttp's own text may hold a proxy's address, and so its password."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", None) or error.certificate_error
        return f"certificate verify failed: {one_line(reason)}"
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the proxy cannot be reached"
    if isinstance(error, aiohttp.InvalidURL):
        return "its address, or its proxy's, is not valid"
    # The errno of a TLS error is OpenSSL's, and a negative one is the resolver's.
    if isinstance(error, OSError) and not isinstance(error, aiohttp.ClientSSLError) and error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return one_line(getattr(error, "os_error", error)) or type(error).__name__


def _transport_error(error: Exception, server: str) -> ApiError:
    if isinstance(error, aiohttp.ClientPayloadError):
        return ApiError("the API server's reply was cut short", status=502)
    detail = f"{server}: {network_cause(error)}"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return ApiError("the API server's TLS certificate cannot be verified", detail)
    if isinstance(error, TimeoutError):
        return ApiError("the API server does not answer", detail)
    return ApiError("the API server cannot be reached", detail)


class Api:
    """A session with the API server. Every failure is an ApiError."""

    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self.clock_ahead = 0
        """The seconds by which our clock is ahead of the API server's."""

    async def __aenter__(self) -> "Api":
        # No pool limit: each watch keeps a connection, and they must not starve the other requests.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"User-Agent": f"kueue-board/{__version__}"},
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=2**18,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def get(self, path: str, seconds: float = READ_SECONDS) -> Json:
        """Return the object at a path, and compare our clock with the reply's date."""
        asked_at = time.time()
        async with self._open(path, seconds) as response:
            self._compare_clocks(asked_at, response.headers.get("Date"))
            return parse(await response.read())

    async def page(
        self, path: str, params: Params, accept: str | None = None, seconds: float = READ_SECONDS
    ) -> RawList:
        """Return one page of a list, with its items not yet parsed."""
        body = bytearray()  # `read` would hold it twice.
        async with self._open(path, seconds, params, accept) as response:
            async for chunk in response.content.iter_any():
                body += chunk
        page = decode_page(body)
        if page is None:
            raise ApiError(_NOT_JSON, status=502)
        return page

    async def post(self, path: str, body: Json) -> Json:
        async with self._open(path, CONNECT_SECONDS, body=orjson.dumps(body)) as response:
            return parse(await response.read())

    async def watch(self, path: str, params: Params, accept: str | None, seconds: float) -> AsyncGenerator[list[Json]]:
        """Yield batches of events. An empty one says that the watch is open and quiet. `seconds` of silence end it."""
        async with self._open(path, seconds, params, accept) as response:
            chunk = b""
            partial_line = b""
            # A watch that fails usually opens first, so opening alone does not show that nothing has changed.
            with suppress(TimeoutError):
                chunk = await asyncio.wait_for(response.content.readany(), _QUIET_SECONDS)
            while True:
                lines = (partial_line + chunk).split(b"\n")
                partial_line = lines.pop()
                if len(partial_line) > _LONGEST_EVENT:
                    raise ApiError("a watch event is too large", status=502)
                if lines or not partial_line:
                    yield [parse(line) for line in lines if line.strip()]
                chunk = await response.content.readany()
                if not chunk:
                    break
            if partial_line.strip():
                yield [parse(partial_line)]

    def _compare_clocks(self, asked_at: float, date: str | None) -> None:
        """Update `clock_ahead` from a reply's Date header."""
        with suppress(ValueError):
            server_time = parsedate_to_datetime(date or "").timestamp()
            # The reply was dated between `asked_at` and now, so a slow one is not taken for a wrong clock.
            nearest_own_time = min(max(server_time, asked_at), time.time())
            ahead = round(nearest_own_time - server_time)
            # Dates are whole seconds. The figure holds still, so that it is logged once.
            if abs(ahead - self.clock_ahead) > _CLOCK_NOISE_SECONDS:
                self.clock_ahead = ahead

    async def _access(self, refused: Access | None = None) -> Access:
        try:
            return await self.credentials.access(refused)
        except BoardError as error:
            raise ApiError("there are no usable credentials", str(error)) from None

    @asynccontextmanager
    async def _open(
        self, path: str, seconds: float, params: Params = None, accept: str | None = None, body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yield the successful response to a GET, or to the POST of a body.

        A 401 is tried again with renewed credentials.
        """
        headers = {"Accept": accept or "application/json"}
        if body:
            headers["Content-Type"] = "application/json"

        async def send(access: Access) -> aiohttp.ClientResponse:
            return await self._session.request(
                "POST" if body else "GET",
                access.server + path,
                params=params,
                data=body,
                headers=[*access.headers, *headers.items()],
                ssl=access.tls,
                server_hostname=access.server_name,
                proxy=access.proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS, sock_read=seconds),
            )

        access = await self._access()
        try:
            response = await send(access)
            if response.status == 401:
                response.close()
                renewed = await self._access(refused=access)
                if renewed is access:
                    raise error_from(401, None)
                response = await send(renewed)
            async with response:
                if response.status >= 300:
                    raise await _response_error(response)
                yield response
        except (aiohttp.ClientError, OSError) as error:
            raise _transport_error(error, access.server) from None
