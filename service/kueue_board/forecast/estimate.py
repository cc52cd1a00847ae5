"""What the forecast says about one Workload."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ..diagnosis.reasons.codes import Reason
from ..model.workload import Workload

WorkloadKey = tuple[str, str, int | None]

_LOW, _HIGH, _MUCH_NARROWER = 0.1, 0.9, 0.75
_EARLY_MARGIN, _LATE_MARGIN = 0.02, 0.08
"""These shares of the median widen the range, for what the simulation leaves out. Most of that delays a start."""


class Basis(StrEnum):
    """What an estimate rests on, or why there is none."""

    SIMULATED = "Simulated"
    NOT_WAITING = "NotWaiting"
    OBSTACLE = "Obstacle"
    """Something other than quota stands in its way: `Estimate.obstacle`."""
    PARTIAL_VIEW = "PartialView"
    """Some queues or Workloads of its cohort tree cannot be seen."""
    NO_HISTORY = "NoHistory"
    BEYOND_FRONT = "BeyondFront"
    """Only the front of the queue was simulated: `Estimate.front` Workloads."""
    NO_END_IN_SIGHT = "NoEndInSight"
    """It waits for Workloads that do not end by themselves, or behind one that has no foreseeable start."""
    FAILED = "Failed"
    """The forecast raised an exception."""
    NOT_YET = "NotYet"
    """Its queue has not been simulated since it came."""


class Window(NamedTuple):
    """Instants: the median start, within an 80% range."""

    low: int
    median: int
    high: int


class Estimate(NamedTuple):
    basis: Basis
    window: Window | None = None
    """Set exactly when the basis is SIMULATED."""
    runs: int = 0
    """How many finished runs the run times were learnt from."""
    front: int | None = None
    """How many of the queue's Workloads have an estimate, where the simulation stopped short of its end."""
    obstacle: Reason | None = None
    made_at: int | None = None


def key_of(workload: Workload) -> WorkloadKey:
    return workload.namespace, workload.name, workload.created


def window_of(starts: Sequence[float], samples: int, now: int) -> Window | None:
    """From its starts, in seconds from now, in those of the samples in which it started at all."""
    ordered = sorted(starts)
    # With these ranks the range holds a further draw 80% of the time, however few the samples.
    low, high = max(math.floor(_LOW * (samples + 1)) - 1, 0), min(math.ceil(_HIGH * (samples + 1)), samples) - 1
    if high >= len(ordered):
        return None
    # Where the starts have a long tail, another range holds as many of them and is much narrower.
    median, span = ordered[samples // 2], high - low
    first = min(range(len(ordered) - span), key=lambda rank: ordered[rank + span] - ordered[rank])
    if ordered[first + span] - ordered[first] < _MUCH_NARROWER * (ordered[high] - ordered[low]):
        low, high = first, first + span
    earliest, latest = ordered[low] - _EARLY_MARGIN * median, ordered[high] + _LATE_MARGIN * median
    return Window(now + max(math.floor(earliest), 0), now + round(median), now + math.ceil(latest))
