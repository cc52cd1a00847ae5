"""What every request must pass, and what every reply carries."""

import ipaddress
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..model.errors import excerpt

LONGEST_QUERY = 32_768
PROBES = ("/healthz", "/readyz")
_POLICY = (
    b"default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_SECURITY_HEADERS = (
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _host_name(host: str) -> str:
    """Return a host in lower case, without its port or brackets.

    In `--allowed-hosts`, an IPv6 address may lack its brackets, so only a lone colon starts a port.
    """
    if host.startswith("["):
        name = host.removeprefix("[").partition("]")[0]
    elif host.count(":") == 1:
        name = host.partition(":")[0]
    else:
        name = host
    return name.lower().removesuffix(".")


def _add_headers(response_start: Message) -> None:
    """Add the security headers, and forbid caching unless the route has its own rule."""
    headers = list(response_start.get("headers", ()))
    if not any(name == b"cache-control" for name, _ in headers):
        headers.append((b"cache-control", b"no-store"))
    headers.extend(_SECURITY_HEADERS)
    response_start["headers"] = headers


class Guard:
    """Middleware that refuses overlong queries and unknown hosts, and adds the security headers to every reply.

    With `allowed_hosts`, only those names and loopback are served: a web page could point its own name at us.
    """

    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str] | None) -> None:
        self._app = app
        self._allowed_hosts: set[str] | None = None
        if allowed_hosts is not None:
            self._allowed_hosts = {_host_name(host) for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_headers(message)
            await send(message)

        responder = self._refusal(scope) or self._app
        await responder(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        """Return the error reply for a request that may not pass, and else None."""
        if len(scope["query_string"]) > LONGEST_QUERY:
            return JSONResponse({"error": f"the query is too long: the limit is {LONGEST_QUERY:,} bytes"}, 414)
        if self._allowed_hosts is None or scope["path"] in PROBES:
            return None
        host = _host_name(Headers(scope=scope).get("host", ""))
        if is_loopback(host) or host in self._allowed_hosts:
            return None
        return JSONResponse({"error": f"the host {excerpt(host)} is not allowed; see --allowed-hosts"}, 403)
