"""`/metrics`. A large cluster has tens of thousands of series, so a scrape is counted and sent in short slices."""

import zlib
from collections.abc import AsyncIterator, Iterator
from time import perf_counter

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import ASGIApp

from ...scope import EVERYTHING, ScopedState
from ..context import AppContext
from .health import OF_THE_SERVICE
from .queues import OF_CLUSTER_QUEUES, OF_LOCAL_QUEUES
from .samples import QueueSamples, SampleCollector
from .traffic import Traffic

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SLICE_SECONDS = 0.005


class Metrics:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context, self._collector = app_context, SampleCollector()
        self._registry, self._traffic = CollectorRegistry(), Traffic()
        self._registry.register(self._traffic)
        ProcessCollector(registry=self._registry)

    async def respond(self, request: Request) -> Response:
        await self._app_context.authority.allow_metrics(request.headers)
        engine = self._app_context.engine
        pieces = self._pieces(engine.scoped(EVERYTHING), engine.ready)
        headers = {"Content-Type": _CONTENT_TYPE, "Vary": "Accept-Encoding"}
        if "gzip" in map(str.strip, request.headers.get("accept-encoding", "").lower().split(",")):
            pieces, headers["Content-Encoding"] = _gzipped(pieces), "gzip"
        return StreamingResponse(self._in_turns(pieces), headers=headers)

    def measuring(self, app: ASGIApp) -> ASGIApp:
        return self._traffic.measuring(app)

    def _pieces(self, scoped: ScopedState, ready: bool) -> Iterator[bytes]:
        """An empty piece is a chance to pause."""
        samples = QueueSamples()
        health = [text for family in OF_THE_SERVICE for text in family.text([scoped])]
        # Half loaded, it would count Workloads under other labels than its peers do, and sums would double.
        if ready:
            yield from (b"" for _ in self._collector.fill(samples, scoped))
        del scoped
        yield from health
        yield generate_latest(self._registry)
        for of_local in OF_LOCAL_QUEUES:
            yield from of_local.text(samples.local_queues)
        for of_cluster in OF_CLUSTER_QUEUES:
            yield from of_cluster.text(samples.queues)

    async def _in_turns(self, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
        held, started = [], perf_counter()
        for piece in pieces:
            held.append(piece)
            if perf_counter() - started >= _SLICE_SECONDS:
                if body := b"".join(held):
                    yield body
                await self._app_context.take_turn()
                held, started = [], perf_counter()
        yield b"".join(held)


def _gzipped(pieces: Iterator[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=31)
    yield from map(packer.compress, pieces)
    yield packer.flush()
