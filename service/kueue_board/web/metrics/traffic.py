"""The count and the duration of the service's own HTTP requests."""

from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...tables.catalog import TABLES
from .family import Declaration

REQUESTS = Declaration("http_requests_total", ("route", "code"), "Requests answered.", "counter")
DURATION = Declaration("http_request_duration_seconds", ("route",), "The time to a reply's last byte.", "histogram")
DURATION_BOUNDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10)
_NO_REPLY = 499
"""As nginx has it: the request ended before its reply began."""


def _route(scope: Scope) -> str:
    """Return the pattern that matched, and never the caller's own path."""
    pattern: str = getattr(scope.get("route"), "path", "other")
    if pattern == "/v1/{table}":
        table = scope["path_params"]["table"]
        return f"/v1/{table}" if table in TABLES else "other"
    return pattern


def measured(app: ASGIApp, registry: CollectorRegistry) -> ASGIApp:
    """Return the same application, with its requests counted and timed in the registry."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    requests = Counter(REQUESTS.name, REQUESTS.help, REQUESTS.labels, registry=registry)
    duration = Histogram(DURATION.name, DURATION.help, DURATION.labels, registry=registry, buckets=DURATION_BOUNDS)

    async def measure(scope: Scope, receive: Receive, send: Send) -> None:
        code = _NO_REPLY
        started = perf_counter()

        async def noting_code(message: Message) -> None:
            nonlocal code
            code = message.get("status", code)
            await send(message)

        try:
            await app(scope, receive, noting_code)
        finally:
            route = _route(scope)
            requests.labels(route, code).inc()
            duration.labels(route).observe(perf_counter() - started)

    return measure
