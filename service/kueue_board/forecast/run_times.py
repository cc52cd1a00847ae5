"""Draws a Job's run time from the runs that resemble it.

Runs are grouped in levels, from the most alike to all of them. A group of n runs gives one of its times with chance
n / (n + concentration), and else backs off to the next level. Each level's concentration is the one that would have
predicted the history best, so a trait that says nothing about run times is passed over.
"""

import math
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from ..history.runs import Run, Traits
from ..model.steps import Steps


class Level(NamedTuple):
    traits: tuple[str, ...]
    """Those that its runs share."""
    expected_concentration: float
    latest: int = 100
    """How many finished runs a group keeps."""


_LEVELS = (
    Level(("family", "user", "size", "limit", "queue", "priority_class"), 30),
    Level(("family", "user", "limit"), 30),
    Level(("family", "limit"), 30),
    Level(("first_word", "limit"), 0.5),
    Level(("family", "user", "size"), 30),
    Level(("family", "user"), 30),
    Level(("family",), 30),
    Level(("first_word",), 0.5),
    Level(("user",), 10),
    Level(("limit",), 10),
    Level(("size",), 30),
    Level(("queue",), 10),
    Level((), 0, latest=1000),
)
_CONCENTRATIONS = (0.1, 0.3, 0.5, 1, 2, 5, 10, 30, 100, 1000)
_PRIOR = 0.5
"""How strongly a concentration is drawn to the expected one."""
_MOST_PREDICTED, _MOST_COMPARED = 300, 30
_BANDWIDTH = 0.25
"""Run times whose logarithms differ by about this much count as near."""
_DRIFT = 0.08
"""The future is never quite the past: each is faster or slower as a whole, by this standard deviation."""
_OVERDUE = 0.4
"""A run that outlasts its group goes on for a share of its age: this is the mean of the logarithm's growth."""
_OVERDUE_WEIGHT = 0.03
"""The chance that a run outlasts its group, as a number of runs."""


@dataclass(slots=True, eq=False)
class _Group:
    level: int
    latest: int
    times: list[float] = field(default_factory=list)


class RunTimeModel:
    def __init__(self, now: int) -> None:
        self._now = now
        self._levels: list[Level] = []
        self._groups: dict[Hashable, _Group] = {}
        self._by_traits: dict[Traits, list[_Group]] = {}
        self.concentrations: list[float] = []
        self.unfinished: list[tuple[float, Traits, list[_Group]]] = []
        """The age of each, the oldest first, and the groups in which it counts."""

    def fit(self, runs: Sequence[Run], known_since: int, asked: Collection[Traits]) -> Steps[None]:
        """Runs that ended before `known_since` have been cleaned away. `asked` are the Jobs that it is for."""
        self._levels = _distinct_levels({*asked, *(run.traits for run in runs)})
        self.concentrations = [level.expected_concentration for level in self._levels]
        runs = sorted(runs, key=lambda run: (run.started - run.waited, run.started, run.ended or 0))
        for run in reversed(runs):
            age = max((self._now if run.ended is None else run.ended) - run.started, 0.5)
            roomy = [each for each in self.groups(run.traits) if len(each.times) < each.latest]
            if run.complete:
                for group in roomy:
                    insort(group.times, age)
            elif roomy and run.started >= known_since:
                # Of those that began earlier, only the long ones are left, and counting them would bias the times.
                self.unfinished.append((age, run.traits, roomy))
            yield
        self.unfinished.sort(key=lambda each: -each[0])
        predictions = yield from self._predictions(runs)
        for level in [*reversed(range(len(self._levels) - 1))] * 2:
            yield from self._choose_concentration(level, predictions)

    def groups(self, traits: Traits) -> list[_Group]:
        """One for each level."""
        if (found := self._by_traits.get(traits)) is None:
            found = self._by_traits[traits] = []
            for index, level in enumerate(self._levels):
                key = index, *(getattr(traits, name) for name in level.traits)
                found.append(self._groups.setdefault(key, _Group(index, level.latest)))
        return found

    def _predictions(self, runs: Sequence[Run]) -> Steps[list[dict[int, tuple[int, float]]]]:
        """For each recent run, by level: how many came before it, and their kernel density at its time."""
        earlier: dict[_Group, list[float]] = defaultdict(list)
        ended = [(run.traits, max(run.ended - run.started, 0.5)) for run in runs if run.ended is not None]
        predictions = []
        for index, (traits, seconds) in enumerate(ended):
            prediction = {}
            for group in self.groups(traits):
                value, values = math.log(seconds) / _BANDWIDTH, earlier[group]
                if values and index >= len(ended) - _MOST_PREDICTED:
                    count = min(len(values), group.latest)
                    near = [1 / (1 + (value - other) ** 2) ** 2 for other in values[-min(count, _MOST_COMPARED) :]]
                    prediction[group.level] = count, sum(near) / len(near) + 1e-3
                values.append(value)
            if prediction:
                predictions.append(prediction)
            yield
        return predictions

    def _choose_concentration(self, level: int, predictions: Iterable[dict[int, tuple[int, float]]]) -> Steps[None]:
        """The most probable one, given the other levels'."""
        expected = self._levels[level].expected_concentration
        scores = {each: -_PRIOR * abs(math.log(each / expected)) for each in _CONCENTRATIONS}
        for prediction in (each for each in predictions if level in each):
            before = after = 0.0
            reaches = rest = 1.0
            for other, (count, density) in prediction.items():
                share = count / (count + self.concentrations[other])
                if other < level:
                    before, reaches = before + reaches * share * density, reaches * (1 - share)
                elif other > level:
                    after, rest = after + rest * share * density, rest * (1 - share)
            count, density = prediction[level]
            for each in scores:
                scores[each] += math.log(before + reaches * (count * density + each * after) / (count + each))
            yield
        self.concentrations[level] = max(scores, key=scores.__getitem__)


def _distinct_levels(everyone: Collection[Traits]) -> list[Level]:
    """Without those that group these Jobs just as a later level does."""
    levels: dict[Hashable, Level] = {}
    columns = dict(zip(Traits._fields, zip(*everyone, strict=True), strict=True))
    for level in reversed(_LEVELS):
        numbers: dict[Hashable, int] = {}
        keys = zip([0] * len(everyone), *(columns[name] for name in level.traits), strict=True)
        later = levels.setdefault(partition := tuple(numbers.setdefault(key, len(numbers)) for key in keys), level)
        least = min(later.expected_concentration, level.expected_concentration)
        levels[partition] = later._replace(expected_concentration=least)
    return [*reversed(levels.values())]


class RunTimeDraws:
    """The run times of one future. Each joins its groups (a Pólya urn), so that similar Jobs err together."""

    def __init__(self, model: RunTimeModel, rng: Random) -> None:
        self._model, self._rng = model, rng
        self._pace = rng.lognormvariate(0, _DRIFT)
        self._times: dict[_Group, list[float]] = {}

    def complete_history(self) -> Steps[None]:
        """Give each unfinished run a time from among the longer ones, as the Kaplan–Meier estimator does."""
        for age, traits, counts_in in self._model.unfinished:
            self._add(self._draw_above(traits, age), counts_in)
            yield

    def seconds(self, traits: Traits, elapsed: float = 0) -> float:
        """A whole run time, for a run that has lasted `elapsed` so far."""
        if elapsed:
            return self._pace * self._draw_above(traits, elapsed / self._pace)
        groups, random = self._model.groups(traits), self._rng.random
        for group in groups:
            times = self._times.get(group) or group.times
            if (index := int(random() * (len(times) + self._model.concentrations[group.level]))) < len(times):
                break
        seconds = times[index]
        self._add(seconds, groups)
        return self._pace * seconds

    def _draw_above(self, traits: Traits, floor: float) -> float:
        total, reaches, choices = 0.0, 1.0, []
        for group in self._model.groups(traits):
            if times := self._times.get(group) or group.times:
                concentration = self._model.concentrations[group.level]
                longer = len(times) - bisect_right(times, floor)
                weight = longer + _OVERDUE_WEIGHT * min(times[-1] / floor, 1) ** (1 / _OVERDUE)
                total += reaches * weight / (len(times) + concentration)
                reaches *= concentration / (len(times) + concentration)
                choices.append((total, times, longer, weight))
        drawn = self._rng.random() * total
        _, times, longer, weight = next(choice for choice in choices if choice[0] >= drawn)
        if (index := int(self._rng.random() * weight)) < longer:
            return times[-1 - index]
        return max(floor, times[-1]) * math.exp(self._rng.expovariate(1 / _OVERDUE))

    def _add(self, seconds: float, groups: Iterable[_Group]) -> None:
        for group in groups:
            if (times := self._times.get(group)) is None:
                times = self._times[group] = group.times.copy()
            insort(times, seconds)
