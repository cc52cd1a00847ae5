"""The usage of LocalQueues over time, by which admission fair sharing orders a ClusterQueue."""

import math
from collections.abc import Mapping
from typing import NamedTuple

LocalQueueKey = tuple[str, str | None]


class _Average(NamedTuple):
    value: float = 0.0
    time: float = -math.inf
    """When it had that value."""
    held: float = 0.0
    """What the LocalQueue has held since then."""


class DecayingUsage:
    """What each LocalQueue holds, as an average in which the past counts half after each `half_life` seconds."""

    def __init__(self, half_life: float, weights: Mapping[LocalQueueKey, float]) -> None:
        self._half_life = half_life
        self._weights = weights
        self._averages: dict[LocalQueueKey, _Average] = {}

    def add(self, local_queue: LocalQueueKey, amount: float, time: float) -> None:
        """Note that from this time on a LocalQueue holds so much more, or less."""
        held = self._averages.get(local_queue, _Average()).held
        self._averages[local_queue] = _Average(self.consumed(local_queue, time), time, held + amount)

    def consumed(self, local_queue: LocalQueueKey, time: float) -> float:
        average = self._averages.get(local_queue, _Average())
        if not self._half_life:
            return average.held
        kept: float = 0.5 ** ((time - average.time) / self._half_life)
        return kept * average.value + (1 - kept) * average.held

    def weighted(self, local_queue: LocalQueueKey, time: float) -> float:
        """Return the figure by which a LocalQueue is ordered. The least goes first."""
        weight = self._weights.get(local_queue, 1)
        return self.consumed(local_queue, time) / weight if weight else math.inf
