"""Keeps short the pauses that the interpreter imposes on requests.

A full garbage collection over 50,000 Workloads would stall them for a second, and a busy thread delays each of their
reads and writes.
"""

import gc
import sys
import time

_LONGEST_PAUSE = 0.015
_SWITCH_SECONDS = 0.0005
_THAW_SECONDS = 24 * 3600
_OLDEST_GENERATION = 2


class _Freezer:
    """A callback of the collector that leaves the survivors of a slow collection out of later ones.

    Records hold no cycles, so they are still freed. Cycles that were in use at the time are freed once a day.
    """

    def __init__(self) -> None:
        self._started_at = 0.0
        self._thawed_at = time.monotonic()
        self._awaits_full_collection = False

    def __call__(self, phase: str, details: dict[str, int]) -> None:
        if phase == "start":
            self._started_at = time.thread_time()
            return
        if self._awaits_full_collection and details["generation"] < _OLDEST_GENERATION:
            return
        self._awaits_full_collection = time.monotonic() - self._thawed_at > _THAW_SECONDS
        if self._awaits_full_collection:
            self._thawed_at = time.monotonic()
            gc.unfreeze()
        elif time.thread_time() - self._started_at > _LONGEST_PAUSE:
            gc.freeze()


def limit_pauses() -> None:
    """Make full collections frequent and small, and threads' turns brief, for the rest of the process."""
    # While the record is being written, the event loop would wait 5 ms for the interpreter after each system call.
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    gc.set_threshold(20_000, 0, 1)
    gc.callbacks.append(_Freezer())
