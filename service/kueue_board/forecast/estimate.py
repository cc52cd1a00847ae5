"""What the forecast says about one Workload."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ..diagnosis.reasons.codes import Reason
from ..model.workload import Workload

WorkloadKey = tuple[str, str, int | None]
"""A Workload's namespace, name and creation time."""

_LOW_QUANTILE = 0.1
_HIGH_QUANTILE = 0.9
_QUICKEST_ADMISSION_SECONDS = 2
_MUCH_NARROWER = 0.75
_EARLY_MARGIN = 0.02
_LATE_MARGIN = 0.08
"""These shares of the median widen the range, for what the simulation leaves out. Most of that delays a start."""


class Basis(StrEnum):
    """What an estimate rests on, or why there is none."""

    SIMULATED = "Simulated"
    TIME_LIMITS = "TimeLimits"
    """Too few runs have finished, but time limits give a bound: `Estimate.latest`."""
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
    NO_NODES = "NoNodes"
    """The Nodes could not hold its Pods even if nothing else ran."""
    DISPUTED = "Disputed"
    """Kueue's message contradicts what the simulation starts from."""
    FAILED = "Failed"
    """The forecast raised an exception."""
    NOT_YET = "NotYet"
    """Its queue has not been simulated since it came."""
    KUEUE_NOT_WORKING = "KueueNotWorking"


class Window(NamedTuple):
    """The median start and an 80% range around it, as instants."""

    low: int
    median: int
    high: int


class Estimate(NamedTuple):
    """When a Workload will start, or why that cannot be told."""

    basis: Basis
    window: Window | None = None
    """Set exactly when the basis is SIMULATED."""
    runs: int = 0
    """How many finished runs the run times were learnt from."""
    front: int | None = None
    """How many of the queue's Workloads have an estimate, where the simulation stopped short of its end."""
    obstacle: Reason | None = None
    made_at: int | None = None
    latest: int | None = None
    """The latest start that time limits allow. Set exactly when the basis is TIME_LIMITS."""

    @property
    def far_end(self) -> int | None:
        """The end of its range, or its bound."""
        return self.window.high if self.window else self.latest

    def bounded_by(self, seconds: float) -> "Estimate":
        """Return it with a latest start, so many seconds after it was made."""
        delay = max(math.ceil(seconds), _QUICKEST_ADMISSION_SECONDS)
        return self._replace(basis=Basis.TIME_LIMITS, latest=(self.made_at or 0) + delay)


def key_of(workload: Workload) -> WorkloadKey:
    return workload.namespace, workload.name, workload.created


def window_of(starts: Sequence[float], samples: int, now: int) -> Window | None:
    """Return the window of a Workload's simulated starts, or None if it too often did not start.

    `starts` are in seconds from now, one for each of the samples in which it started at all.
    """
    ordered = sorted(starts)
    # With these ranks the range holds a further draw 80% of the time, however few the samples.
    low_rank = max(math.floor(_LOW_QUANTILE * (samples + 1)) - 1, 0)
    high_rank = min(math.ceil(_HIGH_QUANTILE * (samples + 1)), samples) - 1
    if high_rank >= len(ordered):
        return None
    low, high = _range_between(ordered, low_rank, high_rank)
    median = ordered[samples // 2]
    earliest = max(math.floor(low - _EARLY_MARGIN * median), 0)
    latest = math.ceil(high + _LATE_MARGIN * median)
    return Window(low=now + earliest, median=now + round(median), high=now + latest)


def _range_between(ordered: Sequence[float], low_rank: int, high_rank: int) -> tuple[float, float]:
    """Return the starts at two ranks, unless a long tail makes another range of as many starts much narrower."""
    span = high_rank - low_rank

    def width_from(rank: int) -> float:
        return ordered[rank + span] - ordered[rank]

    narrowest = min(range(len(ordered) - span), key=width_from)
    if width_from(narrowest) < _MUCH_NARROWER * width_from(low_rank):
        low_rank = narrowest
    return ordered[low_rank], ordered[low_rank + span]
