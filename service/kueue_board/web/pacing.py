"""Sharing the event loop between slow work and quick requests."""

import asyncio

_PASSES = 64


async def make_way() -> None:
    """Call it after slow work.

    A pass of the loop accepts one connection and moves each request on by one step. With slow work in every pass, a
    probe behind a hundred new connections would wait for seconds.
    """
    for _ in range(_PASSES):
        await asyncio.sleep(0)
