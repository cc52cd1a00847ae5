"""Long work shares the one event loop with requests: it runs for a slice of time, pauses, and runs again.

All work has the same slice. What differs is the pause, which the caller chooses: it may only let the loop run, wait
behind other requests, or rest so that the work keeps to a share of a core.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from time import perf_counter

from .steps import Item, Result, Steps

SLICE_SECONDS = 0.01
_LOOP_PASSES = 64

Pause = Callable[[], Awaitable[None]]


async def let_others_run() -> None:
    """Let the event loop make many passes.

    A pass accepts one connection and moves each request on by one step. With slow work in every pass, a probe behind a
    hundred new connections would wait for seconds, and so would other long work that is in this pause.
    """
    for _ in range(_LOOP_PASSES):
        await asyncio.sleep(0)


async def let_others_run_briefly() -> None:
    """Let the event loop make many passes, or as few as take a slice of time.

    Work that pauses so gets half of a busy loop. Only one task may: two would put slow work in every pass.
    """
    pause_ends = perf_counter() + SLICE_SECONDS
    for _ in range(_LOOP_PASSES):
        await asyncio.sleep(0)
        if perf_counter() >= pause_ends:
            return


async def paced(items: Iterable[Item], pause: Pause = let_others_run) -> AsyncIterator[Item]:
    """Yield the items, and pause whenever making and using them has taken a slice of time."""
    slice_ends = perf_counter() + SLICE_SECONDS
    for item in items:
        yield item
        if perf_counter() >= slice_ends:
            await pause()
            slice_ends = perf_counter() + SLICE_SECONDS


async def finish_paced(steps: Steps[Result], pause: Pause = let_others_run) -> Result:
    """Do all of the work, with a pause after each slice of time, and return its result."""
    results: list[Result] = []

    def keep_result() -> Steps[None]:
        result = yield from steps
        results.append(result)

    async for step in paced(keep_result(), pause):
        if isinstance(step, Future):
            with suppress(Exception):  # It is raised in the work that waits for it.
                await asyncio.wrap_future(step)
    return results[0]
