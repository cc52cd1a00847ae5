"""The one driver of long work, on a clock that only the work and its pauses move."""

import asyncio

import pytest

from kueue_board import engine
from kueue_board.model import pacing


class Clock:
    """Counts in slices."""

    def __init__(self):
        self.now = 0.0
        self.paused_at = []

    def work(self, *costs):
        for cost in costs:
            self.now += cost
            yield
        return "done"

    async def pause(self, length=100):
        self.paused_at.append(self.now)
        self.now += length


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(pacing, "SLICE_SECONDS", 1)
    monkeypatch.setattr(pacing, "perf_counter", lambda: clock.now)
    return clock


def test_work_pauses_after_each_slice_and_the_pause_is_not_part_of_the_next(clock):
    work = clock.work(0.5, 0.5, 0.25, 3, 0.5)
    assert asyncio.run(pacing.finish_paced(work, clock.pause)) == "done"
    assert clock.paused_at == [1, 104.25]


def test_the_time_spent_on_an_item_counts_towards_the_slice(clock):
    async def use(items):
        used = []
        async for item in pacing.paced(items, clock.pause):
            used.append(item)
            clock.now += 0.5
        return used

    assert asyncio.run(use("abc")) == ["a", "b", "c"]
    assert clock.paused_at == [1]


def test_the_analysis_gets_its_turn_however_slow_the_passes_of_the_loop_are(clock):
    async def slow_requests():
        while True:
            clock.now += 0.25
            await asyncio.sleep(0)

    async def pause_beside_them():
        requests = asyncio.create_task(slow_requests())
        await pacing.let_others_run_briefly()
        requests.cancel()

    asyncio.run(pause_beside_them())
    assert clock.now == 1


@pytest.mark.parametrize("costs", [[0.5], [0.5] * 41], ids=["under a slice", "many slices"])
def test_the_forecast_keeps_to_its_share_of_a_core(clock, monkeypatch, costs):
    monkeypatch.setattr(engine.time, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(engine.asyncio, "sleep", clock.pause)
    asyncio.run(engine._ShareOfCore().finish(clock.work(*costs), may_hurry=False))
    assert sum(costs) / clock.now == pytest.approx(engine.FORECAST_SHARE)
