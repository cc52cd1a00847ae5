"""A bounded cache of answers that expire, in which callers who ask at the same time share one question."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

Value = TypeVar("Value")


def start_shared_task(work: Coroutine[Any, Any, Value]) -> asyncio.Task[Value]:
    """Start a task that several requests may wait for. If all have left when it fails, asyncio logs nothing."""
    task = asyncio.create_task(work)
    task.add_done_callback(_retrieve_exception)
    return task


def _retrieve_exception(task: asyncio.Task[Any]) -> None:
    if not task.cancelled():
        task.exception()


class _Answer(NamedTuple, Generic[Value]):
    value: Value
    expires_at: float


class AnswerCache(Generic[Value]):
    """Keeps the `size` answers that were used last, each for the seconds that `lifetime` gives it."""

    def __init__(
        self, size: int, lifetime: Callable[[Value], float], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._size = size
        self._lifetime = lifetime
        self._clock = clock
        self._answers: OrderedDict[Hashable, _Answer[Value]] = OrderedDict()
        self._asking: dict[Hashable, asyncio.Task[Value]] = {}

    async def get(self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, Value]]) -> Value:
        """Return the kept answer, or else a new one from `ask`. A failure is never kept."""
        answer = self._answers.get(key)
        if answer and self._clock() < answer.expires_at:
            self._answers.move_to_end(key)
            return answer.value
        if key not in self._asking:
            self._asking[key] = start_shared_task(self._ask_and_keep(key, ask))
        # One caller who hangs up must not cancel the question for the others.
        return await asyncio.shield(self._asking[key])

    async def _ask_and_keep(self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, Value]]) -> Value:
        asked_at = self._clock()
        try:
            value = await ask()
        finally:
            del self._asking[key]
        self._answers[key] = _Answer(value, expires_at=asked_at + self._lifetime(value))
        self._answers.move_to_end(key)
        while len(self._answers) > self._size:
            self._answers.popitem(last=False)
        return value
