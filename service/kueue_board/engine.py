"""Keeps the board that requests read. All analysis happens here, in short slices between requests."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from .diagnosis.state import ClusterState, StateBuilder
from .forecast import Forecast, Forecaster
from .model import kinds
from .model.errors import one_line
from .model.view import View
from .scope import EVERYTHING, Scope, ScopedState
from .tables.health import describe, fault_notes, sources_of
from .web.pacing import make_way

PUBLISH_SECONDS = 1.0
FORECAST_SHARE = 0.15
"""The part of one core that start estimates may use."""
_SLICE_SECONDS = 0.04
_FORECAST_SLICE_SECONDS = 0.003
_FIRST_FORECAST_SECONDS = 5
"""Work that runs unpaced, so that a small cluster has its estimates at once."""
_SMALL_CLUSTER = 5_000

_log = logging.getLogger(__name__)


class Engine:
    def __init__(self, take_view: Callable[[], View], gpu_resources: tuple[str, ...]) -> None:
        self._take_view = take_view
        self._builder, self._forecaster = StateBuilder(gpu_resources), Forecaster()
        self._logged: set[object] = set()
        self._published = asyncio.Event()
        self._unpaced_seconds = float(_FIRST_FORECAST_SECONDS)
        self.cluster: ClusterState = self._builder.analyse(take_view())
        self.ready = False
        """Every source has been tried and one has answered. It stays true through later outages."""

    @property
    def forecast(self) -> Forecast:
        return self._forecaster.forecast

    def scoped(self, scope: Scope) -> ScopedState:
        return ScopedState(self.cluster, self._forecaster.forecast, scope)

    async def settle(self) -> None:
        """For a view that will never change: make every estimate once, and be ready then."""
        self._log_troubles(only_faults=True)
        await _in_slices(self._forecaster.observe(self.cluster))
        before = None
        while before is not self._forecaster.forecast:
            before = self._forecaster.forecast
            await _in_slices(self._forecaster.refresh(self.cluster))
            await asyncio.sleep(0)
        self.ready = True

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_forecasting())
            while True:
                started = time.monotonic()
                await self.publish()
                await asyncio.sleep(max(0.05, PUBLISH_SECONDS - (time.monotonic() - started)))

    async def publish(self) -> None:
        try:
            await _in_slices(self._builder.steps(self._take_view()))
            self.cluster = self._builder.cluster
        except Exception:
            _log.exception("The analysis failed; the last rows are kept.")
            self.cluster = _marked_stale(self.cluster)
            await asyncio.sleep(5)
            return
        try:
            await _in_slices(self._forecaster.observe(self.cluster))
        except Exception:
            _log.exception("Noting finished runs failed.")
        source_statuses = [
            source_status for each in self.cluster.view.source_statuses.values() for source_status in each.values()
        ]
        if source_statuses and all(source_status.state != "loading" for source_status in source_statuses):
            self.ready |= any(source_status.loaded for source_status in source_statuses)
            self._log_troubles()
        self._published.set()

    async def _keep_forecasting(self) -> None:
        while True:
            await self._published.wait()
            self._published.clear()
            small = sum(len(state.infos) for state in self.cluster.namespaces.values()) <= _SMALL_CLUSTER
            try:
                while self.ready:
                    before = self._forecaster.forecast
                    await self._in_paced_slices(self._forecaster.refresh(self.cluster), may_hurry=small)
                    if self._forecaster.forecast is before:
                        break
            except Exception:
                _log.exception("A start estimate failed.")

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

    def _log_troubles(self, only_faults: bool = False) -> None:
        """Each trouble is logged when it begins, and not on every retry."""
        scoped = self.scoped(EVERYTHING)
        troubled = [source for source in sources_of(kinds.ALL, scoped) if source.source_status.state != "ok"]
        # That positions are missing for some queues changes too often to log; the status table has it.
        troubled = [each for each in troubled if not (each.kind is kinds.VISIBILITY and each.source_status.loaded)]
        causes = {
            (*each[:2], each.source_status.state, each.source_status.message): each
            for each in troubled
            if not only_faults
        }
        faults = list(fault_notes(kinds.ALL, scoped))
        new = [source for cause, source in causes.items() if cause not in self._logged]
        for note in (*describe(new, scoped), *(note for note in faults if note not in self._logged)):
            _log.warning("%s", one_line(note, 1000))
        if self._logged and not causes and not faults:
            _log.info("Every source is read again.")
        self._logged = {*causes, *faults}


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
