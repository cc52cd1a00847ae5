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
_HEADERS = (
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


def _host_name(header: str) -> str:
    """Without its port. In `--allowed-hosts`, an IPv6 address may lack its brackets."""
    if header.startswith("["):
        name = header[1:].partition("]")[0]
    else:
        name = header.partition(":")[0] if header.count(":") == 1 else header
    return name.lower().removesuffix(".")


class Guard:
    """With `allowed_hosts`, other names than loopback are refused: a web page could point its own name at us."""

    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str] | None) -> None:
        self._app = app
        self._allowed = None if allowed_hosts is None else {_host_name(host) for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = list(message.get("headers", ()))
                if not any(name == b"cache-control" for name, _ in own):
                    own.append((b"cache-control", b"no-store"))
                message["headers"] = [*own, *_HEADERS]
            await send(message)

        return await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        if len(scope["query_string"]) > LONGEST_QUERY:
            return JSONResponse({"error": f"the query is too long: the limit is {LONGEST_QUERY:,} bytes"}, 414)
        if self._allowed is not None and scope["path"] not in PROBES:
            host = _host_name(Headers(scope=scope).get("host", ""))
            if not (is_loopback(host) or host in self._allowed):
                return JSONResponse({"error": f"the host {excerpt(host)} is not allowed; see --allowed-hosts"}, 403)
        return None
