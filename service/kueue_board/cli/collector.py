"""Short pauses of the garbage collector. A full collection over 50,000 Workloads would stall requests for a second."""

import gc
import time

_LONGEST_PAUSE = 0.015
_THAW_SECONDS = 24 * 3600


class _Freezer:
    """After a slow full collection, the survivors are left out of later ones.

    Records hold no cycles, so they are still freed. Cycles that were in use at the time are, once a day.
    """

    def __init__(self) -> None:
        self._started, self._thawed = 0.0, time.monotonic()

    def __call__(self, phase: str, details: dict[str, int]) -> None:
        if details["generation"] < 2:
            return
        if phase == "start":
            self._started = time.thread_time()
        elif time.monotonic() - self._thawed > _THAW_SECONDS:
            self._thawed = time.monotonic()
            gc.unfreeze()
        elif time.thread_time() - self._started > _LONGEST_PAUSE:
            gc.freeze()


def limit_pauses() -> None:
    gc.freeze()
    gc.set_threshold(20_000, 0, 1)
    gc.callbacks.append(_Freezer())
