"""A fixed number of slots, of which no caller can take all."""

import asyncio
from collections import Counter
from typing import NamedTuple


class _Waiter(NamedTuple):
    caller: str
    handover: asyncio.Future[None]
    """It is completed once a slot has been taken for the waiter."""


class Slots:
    """A caller gets a slot only while it holds fewer than are free: of six, one gets three, the next two."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._held: Counter[str] = Counter()
        self.waiting: list[_Waiter] = []
        """The oldest is first."""

    def take(self, caller: str) -> bool:
        """Take a slot if the caller's share allows it, and return whether it did."""
        if self._held[caller] >= self._free:
            return False
        self._held[caller] += 1
        self._free -= 1
        return True

    async def wait_and_take(self, caller: str, seconds: float) -> bool:
        """Take a slot as soon as the caller's share allows it. Return False if that did not happen in time."""
        if self.take(caller):
            return True
        waiter = _Waiter(caller, asyncio.get_running_loop().create_future())
        self.waiting.append(waiter)
        try:
            await asyncio.wait([waiter.handover], timeout=seconds)
        except asyncio.CancelledError:
            if waiter.handover.done():
                self.release(caller)
            raise
        finally:
            if not waiter.handover.done():
                self.waiting.remove(waiter)
        return waiter.handover.done()

    def release(self, caller: str) -> None:
        """Give a slot back, and hand out those that can now be taken."""
        self._free += 1
        self._held[caller] -= 1
        if not self._held[caller]:
            del self._held[caller]
        while self.waiting:
            # Of the caller with the fewest, the newest: it is not kept behind a crowd that has stopped reading.
            waiter = min(reversed(self.waiting), key=lambda waiter: self._held[waiter.caller])
            if not self.take(waiter.caller):
                break
            self.waiting.remove(waiter)
            waiter.handover.set_result(None)
