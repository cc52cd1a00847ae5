"""Pauses between attempts."""

import random


def jittered(seconds: float) -> float:
    """Return a little less at random, so that replicas and sources do not all come back at the same moment."""
    return seconds * random.uniform(0.7, 1.0)


class Backoff:
    """Pauses that double with each failure, from `first` up to `longest` seconds."""

    def __init__(self, first: float = 0.5, longest: float = 10) -> None:
        self._first = first
        self._longest = longest
        self.failures = 0

    def next_pause(self, at_least: float = 0) -> float:
        """Count a failure, and return the seconds to wait after it."""
        pause = min(self._longest, self._first * 2 ** min(self.failures, 16))
        self.failures += 1
        return at_least + jittered(pause)

    def reset(self) -> None:
        self.failures = 0
