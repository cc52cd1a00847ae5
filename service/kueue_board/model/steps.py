"""Long work as a generator that pauses every few milliseconds, so that its caller can do something else."""

from collections.abc import Generator, Iterable
from itertools import islice
from typing import TypeVar

Result = TypeVar("Result")
Item = TypeVar("Item")
Steps = Generator[None, None, Result]


def finish(steps: Steps[Result]) -> Result:
    """Do all of the work at once."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def batches(items: Iterable[Item], size: int = 256) -> Iterable[list[Item]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
