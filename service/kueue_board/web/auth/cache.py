"""A bounded cache of answers that expire, in which callers who ask at the same time share one question."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class AnswerCache(Generic[Value]):
    def __init__(
        self, size: int, lifetime: Callable[[Value], float], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._size, self._lifetime, self._clock = size, lifetime, clock
        self._answers: OrderedDict[Hashable, tuple[float, Value]] = OrderedDict()
        self._asking: dict[Hashable, asyncio.Task[Value]] = {}

    def __len__(self) -> int:
        return len(self._answers)

    async def get(self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, Value]]) -> Value:
        """The kept answer, or else a new one from `ask`. A failure is never kept."""
        if key in self._answers:
            expires, value = self._answers[key]
            if self._clock() < expires:
                self._answers.move_to_end(key)
                return value
        if key not in self._asking:
            task = self._asking[key] = asyncio.create_task(self._ask(key, ask))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        # One caller who hangs up must not cancel the question for the others.
        return await asyncio.shield(self._asking[key])

    async def _ask(self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, Value]]) -> Value:
        asked_at = self._clock()
        try:
            value = await ask()
        finally:
            del self._asking[key]
        self._answers[key] = asked_at + self._lifetime(value), value
        self._answers.move_to_end(key)
        while len(self._answers) > self._size:
            self._answers.popitem(last=False)
        return value
