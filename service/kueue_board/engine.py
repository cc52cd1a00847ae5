"""One cluster's state and forecast. For a server they are kept current in short slices between requests."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from .diagnosis.cache.builder import StateBuilder
from .diagnosis.cache.cluster import ClusterState
from .diagnosis.cache.totals import DEFAULT_GPU_RESOURCES
from .forecast import Forecast, Forecaster
from .history.past import PastRecorder
from .model.memo import Memo
from .model.view import View
from .scope import EVERYTHING, Scope, ScopedState

PUBLISH_SECONDS = 1.0
FORECAST_SHARE = 0.15
"""The part of one core that start estimates may use."""
_SLICE_SECONDS = 0.02
_FORECAST_SLICE_SECONDS = 0.003
_FIRST_FORECAST_SECONDS = 5
"""Work that runs unpaced, so that a small cluster has its estimates at once."""
_LONGEST_LOADING_PAUSE = 20
_SMALL_CLUSTER = 5_000
_LOOP_PASSES = 64

_log = logging.getLogger(__name__)


class Engine:
    def __init__(self, take_view: Callable[[], View], gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES) -> None:
        self._take_view = take_view
        self._builder, self._forecaster = StateBuilder(gpu_resources), Forecaster()
        self._recorder = PastRecorder()
        self._memo = Memo()
        self._published = asyncio.Event()
        self._unpaced_seconds = float(_FIRST_FORECAST_SECONDS)
        self.cluster: ClusterState = self._builder.analyse(take_view())
        self.ready = False
        """Every source has been tried and one has answered. It stays true through later outages."""

    @property
    def forecast(self) -> Forecast:
        return self._forecaster.forecast

    def scoped(self, scope: Scope) -> ScopedState:
        return ScopedState(self.cluster, self._forecaster.forecast, scope, self._recorder.past, self._memo)

    def _forget_results(self) -> None:
        self._memo.close()
        self._memo = Memo()

    def once(self, cluster_queues: Collection[str] | None = None) -> ScopedState:
        """For a command: with the estimates of these queues, or of all."""
        self._forecaster.complete(self.cluster, cluster_queues)
        self._forget_results()
        return self.scoped(EVERYTHING)

    async def settle(self) -> None:
        """For a view that will never change: make every estimate once, and be ready then."""
        await _in_slices(self._recorder.observe(self.cluster.view))
        await _in_slices(self._forecaster.observe(self.cluster))
        before = None
        while before is not self._forecaster.forecast:
            before = self._forecaster.forecast
            await _in_slices(self._forecaster.refresh(self.cluster))
            self._forget_results()
            await asyncio.sleep(0)
        self.ready = True

    async def run(self, on_loaded: Callable[[ScopedState], None]) -> None:
        """`on_loaded` is told of each state in which no source is still loading."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_forecasting())
            while True:
                started = time.monotonic()
                await self.publish(on_loaded)
                took = time.monotonic() - started
                await asyncio.sleep(max(0.05, PUBLISH_SECONDS - took))
                # Each kind that arrives would cost a large cluster much of its analysis again.
                for _ in range(0 if self.ready else min(int(took / PUBLISH_SECONDS) * 5, _LONGEST_LOADING_PAUSE)):
                    if "loading" in _states(self._take_view()):
                        await asyncio.sleep(1)

    async def publish(self, on_loaded: Callable[[ScopedState], None]) -> None:
        try:
            await _in_slices(self._builder.steps(self._take_view()))
            await _in_slices(self._recorder.observe(self._builder.cluster.view))
            self.cluster = self._builder.cluster
            self._forget_results()
        except Exception:
            _log.exception("The analysis failed; the last rows are kept.")
            self.cluster = _marked_stale(self.cluster)
            self._forget_results()
            await asyncio.sleep(5)
            return
        await _in_slices(self._forecaster.observe(self.cluster))
        if (states := _states(self.cluster.view)) and "loading" not in states:
            statuses = self.cluster.view.source_statuses.values()
            self.ready |= any(source_status.loaded for each in statuses for source_status in each.values())
            on_loaded(self.scoped(EVERYTHING))
        self._published.set()

    async def _keep_forecasting(self) -> None:
        while True:
            await self._published.wait()
            self._published.clear()
            small = sum(len(state.infos) for state in self.cluster.namespaces.values()) <= _SMALL_CLUSTER
            while self.ready:
                before = self._forecaster.forecast
                await self._in_paced_slices(self._forecaster.refresh(self.cluster), may_hurry=small)
                if self._forecaster.forecast is before:
                    break

    async def _in_paced_slices(self, steps: Iterator[None], may_hurry: bool) -> None:
        """Rest after every slice, the last one too, so that the work keeps to its share of a core."""
        unfinished = True
        while unfinished:
            started = time.perf_counter()
            unfinished = _one_slice(steps, _FORECAST_SLICE_SECONDS)
            spent = time.perf_counter() - started
            self._unpaced_seconds -= spent
            hurry = may_hurry and self._unpaced_seconds > 0
            await (make_way() if hurry else asyncio.sleep(spent * (1 / FORECAST_SHARE - 1)))


async def make_way() -> None:
    """Call it after slow work.

    A pass of the loop accepts one connection and moves each request on by one step. With slow work in every pass, a
    probe behind a hundred new connections would wait for seconds.
    """
    for _ in range(_LOOP_PASSES):
        await asyncio.sleep(0)


def _states(view: View) -> set[str]:
    return {source_status.state for each in view.source_statuses.values() for source_status in each.values()}


def _one_slice(steps: Iterator[None], seconds: float) -> bool:
    """Work for about this long. Returns whether work is left."""
    ends = time.perf_counter() + seconds
    return any(time.perf_counter() >= ends for _ in steps)


async def _in_slices(steps: Iterator[None]) -> None:
    while _one_slice(steps, _SLICE_SECONDS):
        await make_way()


def _marked_stale(cluster: ClusterState) -> ClusterState:
    message = "kueue-board failed to analyse them; see its log"
    source_statuses = {
        kind: {
            namespace: source_status._replace(
                state="stale" if source_status.loaded else "unavailable", message=message, detail=None
            )
            for namespace, source_status in each.items()
        }
        for kind, each in cluster.view.source_statuses.items()
    }
    return replace(cluster, view=replace(cluster.view, source_statuses=source_statuses))
