"""Long work as a generator that yields every few milliseconds, so that its caller can do something else.

To yield is cheap, and the caller looks at the clock (see `pacing`). So work yields after each item whose cost depends
on the cluster. Work that waits for another thread yields its future (see `wait_for`).
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice
from time import perf_counter
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
Item = TypeVar("Item")
Steps = Generator[Any, None, Result]

_BATCH_SECONDS = 0.008
_FASTEST_GROWTH = 16
"""A batch is at most this many times the size of the one before."""
_SORTED_AT_ONCE = 16_384


def finish(steps: Steps[Result]) -> Result:
    """Do all of the work at once, and return its result."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def wait_for(future: Future[Result]) -> Steps[Result]:
    """Return the result of work in another thread. A server does other things meanwhile, and `finish` just waits."""
    yield future
    return future.result()


class SharedSteps(Generic[Result]):
    """Work that several callers need at once. Whichever of them has its turn takes the next step."""

    def __init__(self, steps: Steps[Result]) -> None:
        self._steps = steps
        self._last_step: object = None
        self._outcome: Future[Result] = Future()
        self.is_done = False

    def join(self) -> Steps[Result]:
        """Take part in the work until it is done, and return its result or raise its error."""
        while not self.is_done:
            step = self._last_step
            yield step
            # Meanwhile another caller may have come to a future, which this one must wait for too.
            if step is self._last_step and not self.is_done:
                self._advance()
        return self._outcome.result()

    def _advance(self) -> None:
        try:
            self._last_step = next(self._steps)
        except StopIteration as stop:
            self._outcome.set_result(stop.value)
            self.is_done = True
        except Exception as error:
            self._outcome.set_exception(error)
            self.is_done = True


def batches(items: Iterable[Item], most: int = 256, first: int = 1) -> Iterator[list[Item]]:
    """Yield the items in lists that each take a few milliseconds to make and use.

    The first list has `first` items. Each later one is sized by the time that the last took, up to `most` items.
    """
    remaining = iter(items)
    size = first
    while True:
        started = perf_counter()
        batch = list(islice(remaining, size))
        if not batch:
            return
        yield batch
        seconds = max(perf_counter() - started, _BATCH_SECONDS / _FASTEST_GROWTH)
        ideal_size = int(size * _BATCH_SECONDS / seconds)
        size = max(1, min(most, ideal_size))


def collect(items: Iterable[Item]) -> Steps[list[Item]]:
    """Return the items of a slow iterator as a list."""
    collected: list[Item] = []
    for batch in batches(items, 4096):
        collected += batch
        yield
    return collected


def sorted_indexes(indexes: Sequence[int], keys: Sequence[Any], reverse: bool = False) -> Steps[list[int]]:
    """Return the indexes in the order of their keys. The sort is stable.

    It is a merge sort: each round sorts runs of twice the width, and Python merges two sorted halves in linear time.
    """
    order = list(indexes)
    width = _SORTED_AT_ONCE
    while True:
        for start in range(0, len(order), width):
            run = slice(start, start + width)
            order[run] = sorted(order[run], key=keys.__getitem__, reverse=reverse)
            yield
        if width >= len(order):
            return order
        width *= 2


def sorted_in_steps(items: Sequence[Item], key: Callable[[Item], Any]) -> Steps[list[Item]]:
    """Return what `sorted` would."""
    keys = yield from collect(map(key, items))
    order = yield from sorted_indexes(range(len(items)), keys)
    return [items[index] for index in order]
