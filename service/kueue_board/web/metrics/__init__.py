"""`/metrics`. A large cluster has tens of thousands of series, so a scrape is counted and sent in short slices."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ...model.pacing import paced
from ...model.steps import Steps
from ...scope import EVERYTHING, ScopedState
from ..context import AppContext
from ..long_requests import Activity, name_caller, wait_for_slot
from .health import OF_THE_SERVICE
from .held import OF_RUNS, HeldCounter, HeldSums
from .queues import OF_CLUSTER_QUEUES, OF_LOCAL_QUEUES
from .samples import QueueSamples, SampleCollector
from .setup import OF_THE_SETUP, SetupSamples, sample_setup
from .stuck import STUCK_JOBS, StuckCounts, count_stuck

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_CHUNK_BYTES = 64 * 1024


@dataclass
class _ClusterSamples:
    """What a scrape has counted of the cluster. An empty list gives families without series."""

    queues: QueueSamples = field(default_factory=QueueSamples)
    held: list[HeldSums] = field(default_factory=list)
    stuck: list[StuckCounts] = field(default_factory=list)
    setup: list[SetupSamples] = field(default_factory=list)

    def text(self) -> Iterator[bytes]:
        for local_queue_family in OF_LOCAL_QUEUES:
            yield from local_queue_family.text(self.queues.local_queues)
        for cluster_queue_family in OF_CLUSTER_QUEUES:
            yield from cluster_queue_family.text(self.queues.queues)
        for runs_family in OF_RUNS:
            yield from runs_family.text(self.held)
        yield from STUCK_JOBS.text(self.stuck)
        for setup_family in OF_THE_SETUP:
            yield from setup_family.text(self.setup)


class Metrics:
    """The route. The large families have a writer of their own; the small ones are in the `registry`."""

    def __init__(self, app_context: AppContext, by_user: bool = False) -> None:
        self._app_context = app_context
        self._collector = SampleCollector()
        self._held = HeldCounter(by_user)
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

    async def respond(self, request: Request) -> Response:
        authority = self._app_context.authority
        await authority.allow_metrics(request.headers)
        name_caller(await authority.user(request.headers))
        await wait_for_slot(Activity.SCRAPE)
        engine = self._app_context.engine
        pieces = self._pieces(engine.scoped(EVERYTHING), engine.ready)
        return StreamingResponse(self._chunks(pieces), media_type=_CONTENT_TYPE)

    def _pieces(self, scoped: ScopedState, ready: bool) -> Iterator[bytes]:
        """Yield the text of a scrape. An empty piece is a chance to pause."""
        health = [text for family in OF_THE_SERVICE for text in family.text([scoped])]
        samples = _ClusterSamples()
        # Half loaded, it would count Workloads under other labels than its peers do, and sums would double.
        if ready:
            for _ in self._count(samples, scoped):
                yield b""
        del scoped  # A slow reader must not keep an old state in memory.
        yield from health
        yield generate_latest(self.registry)
        yield from samples.text()

    def _count(self, samples: _ClusterSamples, scoped: ScopedState) -> Steps[None]:
        yield from self._collector.fill(samples.queues, scoped)
        held = yield from self._held.count(scoped.view)
        samples.held.append(held)
        stuck = yield from count_stuck(scoped.cluster)
        samples.stuck.append(stuck)
        samples.setup = yield from sample_setup(scoped)

    async def _chunks(self, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
        """Join the pieces into chunks that are worth compressing and sending, and take turns with other requests."""
        chunk = bytearray()
        async for piece in paced(pieces, self._app_context.take_turn):
            chunk += piece
            if len(chunk) >= _CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
        yield bytes(chunk)
