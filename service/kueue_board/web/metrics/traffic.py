"""Counts and times requests."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from time import perf_counter

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...tables.catalog import TABLES
from .family import Declaration

REQUESTS = Declaration("http_requests_total", ("route", "code"), "Requests answered.", "counter")
DURATION = Declaration("http_request_duration_seconds", ("route",), "The time to a reply's last byte.", "histogram")
DURATION_BOUNDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, float("inf"))
_NO_REPLY = 499
"""As nginx has it: the request ended before its reply began."""


def _route(scope: Scope) -> str:
    """The pattern that matched, and never the caller's own path."""
    pattern: str = getattr(scope.get("route"), "path", "other")
    if pattern == "/v1/{table}":
        table = scope["path_params"]["table"]
        return f"/v1/{table}" if table in TABLES else "other"
    return pattern


class Traffic(Collector):
    """Plain counts: with one thread there is no need for the locks of prometheus-client's own."""

    def __init__(self) -> None:
        self._requests: dict[tuple[str, int], int] = defaultdict(int)
        self._buckets: dict[str, list[int]] = defaultdict(lambda: [0] * len(DURATION_BOUNDS))
        self._seconds: dict[str, float] = defaultdict(float)

    def measuring(self, app: ASGIApp) -> ASGIApp:
        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            code, started = _NO_REPLY, perf_counter()

            async def noting_code(message: Message) -> None:
                nonlocal code
                code = message.get("status", code)
                await send(message)

            try:
                await app(scope, receive, noting_code)
            finally:
                route, seconds = _route(scope), perf_counter() - started
                self._requests[route, code] += 1
                self._buckets[route][bisect_left(DURATION_BOUNDS, seconds)] += 1
                self._seconds[route] += seconds

        return measured

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(REQUESTS.name, REQUESTS.help, labels=REQUESTS.labels)
        for (route, code), count in self._requests.items():
            requests.add_metric((route, str(code)), count)
        yield requests
        duration = HistogramMetricFamily(DURATION.name, DURATION.help, labels=DURATION.labels)
        for route, counts in self._buckets.items():
            buckets = zip(map(floatToGoString, DURATION_BOUNDS), accumulate(counts), strict=True)
            duration.add_metric((route,), list(buckets), self._seconds[route])
        yield duration
