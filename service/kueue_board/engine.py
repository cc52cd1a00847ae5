"""One cluster's state and forecast.

A command works them out once. A server keeps them current, in short slices between requests: it publishes a new state
every second, and a second task brings the forecast up to date on a share of one core.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from dataclasses import replace

from .diagnosis.cache.builder import StateBuilder
from .diagnosis.cache.cluster import ClusterState
from .diagnosis.cache.totals import DEFAULT_GPU_RESOURCES
from .diagnosis.reasons.health import KueueHealth
from .forecast import Forecast, Forecaster
from .history.record import Record
from .model.memo import Memo
from .model.pacing import finish_paced, let_others_run, let_others_run_briefly
from .model.steps import Steps
from .model.view import SourceStatus, View
from .scope import EVERYTHING, Scope, ScopedState

PUBLISH_SECONDS = 1.0
FORECAST_SHARE = 0.15
"""The part of one core that start estimates may use."""
_SHORTEST_REST_SECONDS = 0.05
_RETRY_SECONDS = 5
_FIRST_FORECAST_SECONDS = 5.0
"""Work that runs without rests, so that a small cluster has its estimates at once."""
_LOADING_WAIT_FACTOR = 5
_LONGEST_LOADING_WAIT_SECONDS = 20
_SMALL_CLUSTER_WORKLOADS = 5_000

_log = logging.getLogger(__name__)


class Engine:
    """Turns views of the store into the state and the forecast that tables read."""

    def __init__(
        self,
        take_view: Callable[[], View],
        gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES,
        record: Record | None = None,
    ) -> None:
        self._take_view = take_view
        self._builder = StateBuilder(gpu_resources)
        self._forecaster = Forecaster()
        self._record = record or Record()
        self._memo = Memo()
        self._published = asyncio.Event()
        self._forecast_share = _ShareOfCore()
        self.cluster: ClusterState = self._builder.analyse(take_view())
        self.ready = False
        """Every source has been tried and one has answered. It stays true through later outages."""

    @property
    def forecast(self) -> Forecast:
        return self._forecaster.forecast

    def scoped(self, scope: Scope) -> ScopedState:
        """Return the present state, as a caller with this scope may see it."""
        return ScopedState(self.cluster, self.forecast, scope, self._record, self._memo)

    def once(self, cluster_queues: Collection[str] | None = None) -> ScopedState:
        """Return the state for a command, with the estimates of these ClusterQueues, or of all."""
        self._record.learn_once(self.cluster.view)
        self._forecaster.complete(self.cluster, cluster_queues, self._record.run_times)
        self._forget_results()
        return self.scoped(EVERYTHING)

    async def settle(self) -> None:
        """Make every estimate once, and then be ready. This is for a view that will never change."""
        await finish_paced(self._forecaster.observe(self.cluster))
        previous = None
        while self.forecast is not previous:
            previous = self.forecast
            await finish_paced(self._forecaster.refresh(self.cluster))
            self._forget_results()
            await asyncio.sleep(0)
        self.ready = True

    async def run(self, on_loaded: Callable[[ScopedState], None]) -> None:
        """Follow the cluster until cancelled. `on_loaded` is given each state in which no source is still loading."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_forecasting())
            while True:
                started = time.monotonic()
                await self.publish(on_loaded)
                publish_seconds = time.monotonic() - started
                await asyncio.sleep(max(_SHORTEST_REST_SECONDS, PUBLISH_SECONDS - publish_seconds))
                if not self.ready:
                    await self._wait_while_loading(publish_seconds)

    async def publish(self, on_loaded: Callable[[ScopedState], None]) -> None:
        """Analyse a new view, and make it the present state. If that fails, the last state is marked as stale."""
        try:
            await finish_paced(self._builder.steps(self._take_view()), let_others_run_briefly)
            await finish_paced(self._record.observe(self._builder.cluster.view), let_others_run_briefly)
        except Exception:
            _log.exception("The analysis failed; the last rows are kept.")
            self._replace_cluster(_marked_stale(self.cluster))
            await asyncio.sleep(_RETRY_SECONDS)
            return
        self._replace_cluster(self._builder.cluster)
        await finish_paced(self._forecaster.observe(self.cluster, self._record.run_times), let_others_run_briefly)

        statuses = _source_statuses(self.cluster.view)
        if statuses and not _any_loading(statuses):
            if any(status.loaded for status in statuses):
                self.ready = True
            on_loaded(self.scoped(EVERYTHING))
        self._published.set()

    def _replace_cluster(self, cluster: ClusterState) -> None:
        self.cluster = cluster
        self._forget_results()

    def _forget_results(self) -> None:
        self._memo.close()
        self._memo = Memo()

    async def _wait_while_loading(self, publish_seconds: float) -> None:
        """Put off the next analysis while sources are loading, for longer if the last analysis was slow.

        Each kind that arrives would cost a large cluster much of its analysis again.
        """
        periods_taken = int(publish_seconds / PUBLISH_SECONDS)
        most_seconds = min(periods_taken * _LOADING_WAIT_FACTOR, _LONGEST_LOADING_WAIT_SECONDS)
        for _ in range(most_seconds):
            if not _any_loading(_source_statuses(self._take_view())):
                return
            await asyncio.sleep(1)

    async def _keep_forecasting(self) -> None:
        """After each new state, refresh the forecast until nothing in it is due."""
        while True:
            await self._published.wait()
            self._published.clear()
            workloads = sum(len(namespace.infos) for namespace in self.cluster.namespaces.values())
            may_hurry = workloads <= _SMALL_CLUSTER_WORKLOADS
            previous = None
            while self.ready and self.forecast is not previous:
                previous = self.forecast
                await self._forecast_share.finish(self._forecaster.refresh(self.cluster), may_hurry)


class _ShareOfCore:
    """Keeps work to `FORECAST_SHARE` of a core, by resting after each slice in proportion to its length."""

    def __init__(self) -> None:
        self._worked_seconds = 0.0

    async def finish(self, steps: Steps[object], may_hurry: bool) -> None:
        """Do the work. With `may_hurry`, there are no rests in the first seconds that were ever worked."""
        slice_started = time.perf_counter()

        async def rest() -> None:
            nonlocal slice_started
            slice_seconds = time.perf_counter() - slice_started
            self._worked_seconds += slice_seconds
            if may_hurry and self._worked_seconds < _FIRST_FORECAST_SECONDS:
                await let_others_run()
            else:
                await asyncio.sleep(slice_seconds / FORECAST_SHARE - slice_seconds)
            slice_started = time.perf_counter()

        await finish_paced(steps, rest)
        # Otherwise many pieces of work, each shorter than a slice, would take the whole core.
        await rest()


def _source_statuses(view: View) -> list[SourceStatus]:
    return [status for by_namespace in view.source_statuses.values() for status in by_namespace.values()]


def _any_loading(statuses: Collection[SourceStatus]) -> bool:
    return any(status.state == "loading" for status in statuses)


def _marked_stale(cluster: ClusterState) -> ClusterState:
    """Return the state with every source marked as failing, so that its rows do not pass for current ones."""
    source_statuses = {}
    for kind, by_namespace in cluster.view.source_statuses.items():
        source_statuses[kind] = {namespace: _as_failed(status) for namespace, status in by_namespace.items()}
    view = replace(cluster.view, source_statuses=source_statuses)
    return replace(cluster, view=view, health=KueueHealth())


def _as_failed(status: SourceStatus) -> SourceStatus:
    return status._replace(
        state="stale" if status.loaded else "unavailable",
        message="kueue-board failed to analyse them; see its log",
        detail=None,
    )
