"""Results worked out from one cluster state, so that the tables and panels which need the same one share it."""

from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakValueDictionary

from .steps import Result, SharedSteps, Steps

_MOST_ENTRIES = 64
_LONGEST_KEY = 2_000


class Memo:
    """Keeps the latest few results. Callers choose the keys, so both their number and their size are bounded."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._under_way: WeakValueDictionary[Hashable, SharedSteps[Any]] = WeakValueDictionary()
        """Work lasts only while some caller takes part in it."""
        self._closed = False

    def get(
        self,
        key: Hashable,
        work: Callable[[], Steps[Result]],
        worth_keeping: Callable[[Result], bool] | None = None,
    ) -> Steps[Result]:
        """Return the result for a key, and do the work only if none is kept or under way. A key is of plain values."""
        result: Result
        if key in self._results:
            result = self._results.pop(key)
            self._results[key] = result
            return result
        shared = self._under_way.get(key)
        if shared is None or shared.is_done:
            shared = SharedSteps(work())
            self._under_way[key] = shared
        result = yield from shared.join()
        if self._closed or len(repr(key)) > _LONGEST_KEY or (worth_keeping and not worth_keeping(result)):
            return result
        if len(self._results) >= _MOST_ENTRIES:
            del self._results[next(iter(self._results))]
        self._results[key] = result
        return result

    def close(self) -> None:
        """Drop the results, and keep no more.

        Results refer back to their state, and the server's garbage collector may not look at that cycle for a day.
        """
        self._closed = True
        self._results.clear()
