"""`/metrics`. A large cluster has tens of thousands of series, so a scrape is counted and sent in short slices."""

from collections.abc import AsyncIterator, Iterator
from itertools import chain
from time import perf_counter

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ...model.steps import Steps
from ...scope import EVERYTHING, ScopedState
from ..context import AppContext
from ..long_requests import claim_slot
from .health import OF_THE_SERVICE
from .held import OF_RUNS, HeldSums, count_held
from .queues import OF_CLUSTER_QUEUES, OF_LOCAL_QUEUES
from .samples import QueueSamples, SampleCollector
from .setup import OF_THE_SETUP, SetupSamples, sample_setup

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SLICE_SECONDS = 0.005


class Metrics:
    """The route. The large families have a writer of their own; the small ones are in the `registry`."""

    def __init__(self, app_context: AppContext, by_user: bool = False) -> None:
        self._app_context, self._collector = app_context, SampleCollector()
        self._by_user = by_user
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

    async def respond(self, request: Request) -> Response:
        await self._app_context.authority.allow_metrics(request.headers)
        claim_slot()
        engine = self._app_context.engine
        pieces = self._pieces(engine.scoped(EVERYTHING), engine.ready)
        return StreamingResponse(self._in_slices(pieces), media_type=_CONTENT_TYPE)

    def _pieces(self, scoped: ScopedState, ready: bool) -> Iterator[bytes]:
        """The text of a scrape. An empty piece is a chance to pause."""
        samples = QueueSamples()
        held: list[HeldSums] = []
        setup: list[SetupSamples] = []
        health = [text for family in OF_THE_SERVICE for text in family.text([scoped])]
        # Half loaded, it would count Workloads under other labels than its peers do, and sums would double.
        if ready:
            yield from (b"" for _ in chain(self._collector.fill(samples, scoped), self._count_held(held, scoped)))
            yield from (b"" for _ in sample_setup(setup, scoped.cluster))
        del scoped
        yield from health
        yield generate_latest(self.registry)
        for of_local in OF_LOCAL_QUEUES:
            yield from of_local.text(samples.local_queues)
        for of_cluster in OF_CLUSTER_QUEUES:
            yield from of_cluster.text(samples.queues)
        for of_runs in OF_RUNS:
            yield from of_runs.text(held)
        for of_setup in OF_THE_SETUP:
            yield from of_setup.text(setup)

    def _count_held(self, held: list[HeldSums], scoped: ScopedState) -> Steps[None]:
        past = yield from scoped.past()
        held.append((yield from count_held(past, scoped.view, self._by_user)))

    async def _in_slices(self, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
        held, started = [], perf_counter()
        for piece in pieces:
            held.append(piece)
            if perf_counter() - started >= _SLICE_SECONDS:
                if body := b"".join(held):
                    yield body
                await self._app_context.take_turn()
                held, started = [], perf_counter()
        yield b"".join(held)
