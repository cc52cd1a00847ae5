"""Long work as a generator that pauses every few milliseconds, so that its caller can do something else.

A pause is cheap, and the caller looks at the clock. So work yields after each item whose cost depends on the cluster.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import islice
from time import perf_counter
from typing import Any, TypeVar

Result = TypeVar("Result")
Item = TypeVar("Item")
Steps = Generator[None, None, Result]

_BATCH_SECONDS = 0.008
_FASTEST_GROWTH = 16
_SORTED_AT_ONCE = 16_384


def finish(steps: Steps[Result]) -> Result:
    """Do all of the work at once."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def batches(items: Iterable[Item], most: int = 256, first: int = 1) -> Iterator[list[Item]]:
    """Each is sized to take a few milliseconds, by the time that making and using the last one took."""
    rest, size, started = iter(items), first, perf_counter()
    while batch := list(islice(rest, size)):
        yield batch
        took = max(perf_counter() - started, _BATCH_SECONDS / _FASTEST_GROWTH)
        size, started = max(1, min(most, int(size * _BATCH_SECONDS / took))), perf_counter()


def collect(items: Iterable[Item]) -> Steps[list[Item]]:
    """The list of an iterator that takes long."""
    found: list[Item] = []
    for batch in batches(items, 4096):
        found += batch
        yield
    return found


def sorted_indexes(indexes: Sequence[int], keys: Sequence[Any], reverse: bool = False) -> Steps[list[int]]:
    """A stable merge sort. Python's own merges two sorted runs in linear time."""
    order, width = list(indexes), _SORTED_AT_ONCE
    while True:
        for start in range(0, len(order), width):
            order[start : start + width] = sorted(order[start : start + width], key=keys.__getitem__, reverse=reverse)
            yield
        if width >= len(order):
            return order
        width *= 2


def sorted_in_steps(items: Sequence[Item], key: Callable[[Item], Any]) -> Steps[list[Item]]:
    keys = yield from collect(map(key, items))
    return list(map(items.__getitem__, (yield from sorted_indexes(range(len(items)), keys))))
