"""How run times scatter about their typical value, in standard deviations of the logarithm."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from random import Random
from statistics import NormalDist

_NORMAL = NormalDist()
_PRIOR_RUNS = 3
"""How many runs' worth of weight the bell-shaped default has against the history."""
_PRIOR_POINTS = 24
_FAR = 8.0


def normal_above(floor: float, chance: float) -> float:
    """The value that a standard normal variable, known to exceed `floor`, exceeds with that chance."""
    if floor > _FAR:
        return floor - math.log(chance) / floor
    return -_NORMAL.inv_cdf(min(chance * normal_survival(floor), 1 - 1e-12))


def normal_survival(value: float) -> float:
    return math.erfc(value / math.sqrt(2)) / 2


def chance(rng: Random) -> float:
    """Uniform, and never 0."""
    return 1 - rng.random()


class Residuals:
    """One plausible distribution: a Kaplan–Meier curve under random weights (a Bayesian bootstrap).

    It keeps whatever shape the history has, such as two humps or a long tail. A run that has not ended hands its weight
    on to the longer ones, which undoes the bias that short runs finish first.
    """

    def __init__(self, observed: Iterable[tuple[float, bool]], rng: Random) -> None:
        """Each observation is a value, and whether the run ended there."""
        points = [(value, ended, rng.expovariate(1)) for value, ended in observed]
        prior_weight = rng.gammavariate(_PRIOR_RUNS, 1) / _PRIOR_POINTS
        points += [
            (normal_above(-math.inf, (step + chance(rng)) / _PRIOR_POINTS), True, prior_weight)
            for step in range(_PRIOR_POINTS)
        ]
        points.sort()
        self._values: list[float] = []
        self._cumulative = [0.0]
        at_risk, survival = sum(point[2] for point in points) + prior_weight / 2, 1.0
        for value, ended, weight in points:
            if ended:
                survival *= 1 - weight / at_risk
                self._values.append(value)
                self._cumulative.append(1 - survival)
            at_risk -= weight
        self.longest = points[-1][0]

    def draw(self, floor: float, rng: Random) -> float | None:
        """A value above `floor`, or None for one beyond everything seen."""
        passed = self._cumulative[bisect_right(self._values, floor)]
        index = bisect_right(self._cumulative, passed + (1 - passed) * rng.random()) - 1
        return self._values[index] if index < len(self._values) else None
