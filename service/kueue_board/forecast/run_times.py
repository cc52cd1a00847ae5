"""Draws a Job's run time from the runs that resemble it.

Runs are grouped in levels, from the most alike to all of them. A group of n runs gives one of its times with chance
n / (n + concentration), and else backs off to the next level. Each level's concentration is the one that would have
predicted the history best, so a trait that says nothing about run times is passed over.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from random import Random
from typing import NamedTuple

from ..history.runs import Run, Traits
from ..model.steps import Steps


class Level(NamedTuple):
    """One way to group runs."""

    traits: tuple[str, ...]
    """The names of the traits that the runs of a group share."""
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
_FITTING_PASSES = 2
_MOST_PREDICTED = 300
_MOST_COMPARED = 30
_SHORTEST_SECONDS = 0.5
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
    """The runs that share the traits of one level."""

    level: int
    latest: int
    times: list[float] = field(default_factory=list)
    """The run times of the latest that finished, the shortest first."""


class _Unfinished(NamedTuple):
    """A run of which only a lower bound is known: in statistics, a censored one."""

    age: float
    traits: Traits
    groups: list[_Group]
    """Those in which it counts."""


class _Likelihood(NamedTuple):
    """How well the earlier runs of a group foretold one run's time."""

    earlier_runs: int
    density: float


_Prediction = dict[int, _Likelihood]
"""For one run, by level."""


class RunTimeModel:
    """The groups of past run times, and how much each level is trusted. Call `fit` before drawing from it."""

    def __init__(self, now: int) -> None:
        self._now = now
        self._levels: list[Level] = []
        self._groups: dict[Hashable, _Group] = {}
        self._by_traits: dict[Traits, list[_Group]] = {}
        self.concentrations: list[float] = []
        """By level."""
        self.unfinished: list[_Unfinished] = []
        """The oldest first."""

    def fit(self, runs: Sequence[Run], known_since: int, asked: Collection[Traits]) -> Steps[None]:
        """Learn from the runs, for the Jobs that are `asked` about. Those that ended before `known_since` are lost."""
        self._levels = _distinct_levels({*asked, *(run.traits for run in runs)})
        self.concentrations = [level.expected_concentration for level in self._levels]
        by_submission = sorted(runs, key=lambda run: (run.started - run.waited, run.started, run.ended or 0))
        yield from self._fill_groups(by_submission, known_since)
        predictions = yield from self._predictions(by_submission)
        for _ in range(_FITTING_PASSES):
            # The last level has nothing to back off to.
            for level in reversed(range(len(self._levels) - 1)):
                yield from self._choose_concentration(level, predictions)

    def groups(self, traits: Traits) -> list[_Group]:
        """Return a Job's group at each level."""
        groups = self._by_traits.get(traits)
        if groups is None:
            groups = []
            for index, level in enumerate(self._levels):
                key = (index, _shared_traits(traits, level))
                groups.append(self._groups.setdefault(key, _Group(index, level.latest)))
            self._by_traits[traits] = groups
        return groups

    def _fill_groups(self, runs: Sequence[Run], known_since: int) -> Steps[None]:
        """Add the runs, the latest first, to those of their groups that are not full."""
        for run in reversed(runs):
            until = self._now if run.ended is None else run.ended
            age = max(until - run.started, _SHORTEST_SECONDS)
            open_groups = [group for group in self.groups(run.traits) if len(group.times) < group.latest]
            if run.complete:
                for group in open_groups:
                    insort(group.times, age)
            elif open_groups and run.started >= known_since:
                # Of those that began earlier, only the long ones are left, and counting them would bias the times.
                self.unfinished.append(_Unfinished(age, run.traits, open_groups))
            yield
        self.unfinished.sort(key=lambda run: -run.age)

    def _predictions(self, runs: Sequence[Run]) -> Steps[list[_Prediction]]:
        """Return, for each recent run that ended, how well each of its groups foretold its time."""
        ended = [(run.traits, run.ended - run.started) for run in runs if run.ended is not None]
        first_predicted = len(ended) - _MOST_PREDICTED
        log_times: dict[_Group, list[float]] = defaultdict(list)
        predictions = []
        for index, (traits, seconds) in enumerate(ended):
            log_time = math.log(max(seconds, _SHORTEST_SECONDS)) / _BANDWIDTH
            prediction = {}
            for group in self.groups(traits):
                earlier = log_times[group]
                if earlier and index >= first_predicted:
                    count = min(len(earlier), group.latest)
                    compared = min(count, _MOST_COMPARED)
                    prediction[group.level] = _Likelihood(count, _kernel_density(log_time, earlier[-compared:]))
                earlier.append(log_time)
            if prediction:
                predictions.append(prediction)
            yield
        return predictions

    def _choose_concentration(self, level: int, predictions: Iterable[_Prediction]) -> Steps[None]:
        """Give a level its most probable concentration, given those of the others."""
        expected = self._levels[level].expected_concentration
        log_posterior = {candidate: -_PRIOR * abs(math.log(candidate / expected)) for candidate in _CONCENTRATIONS}
        for prediction in predictions:
            if level not in prediction:
                continue
            finer_density, reached = self._mixture(prediction, range(level))
            coarser_density, _ = self._mixture(prediction, range(level + 1, len(self._levels)))
            count, density = prediction[level]
            for candidate in _CONCENTRATIONS:
                from_here_on = reached * (count * density + candidate * coarser_density) / (count + candidate)
                log_posterior[candidate] += math.log(finer_density + from_here_on)
            yield
        self.concentrations[level] = max(_CONCENTRATIONS, key=lambda candidate: log_posterior[candidate])

    def _mixture(self, prediction: _Prediction, levels: range) -> tuple[float, float]:
        """Return the density that these levels give a run's time, and the chance of backing off past them all."""
        mixed = 0.0
        reached = 1.0
        for level in levels:
            if level in prediction:
                count, density = prediction[level]
                chance = count / (count + self.concentrations[level])
                mixed += reached * chance * density
                reached *= 1 - chance
        return mixed, reached


def _kernel_density(value: float, others: Sequence[float]) -> float:
    """Return how near a value is to the others. The kernel has heavy tails and a floor, so no outlier decides a fit."""
    nearness = [1 / (1 + (value - other) ** 2) ** 2 for other in others]
    return sum(nearness) / len(nearness) + 1e-3


def _shared_traits(traits: Traits, level: Level) -> tuple[Hashable, ...]:
    return tuple([getattr(traits, name) for name in level.traits])


def _distinct_levels(jobs: Collection[Traits]) -> list[Level]:
    """Return the levels, without those that group these Jobs just as a later level does.

    The level that stays takes the least of their expected concentrations.
    """
    by_partition: dict[Hashable, Level] = {}
    for level in reversed(_LEVELS):
        partition = _partition(jobs, level)
        kept = by_partition.get(partition, level)
        least = min(kept.expected_concentration, level.expected_concentration)
        by_partition[partition] = kept._replace(expected_concentration=least)
    return list(reversed(by_partition.values()))


def _partition(jobs: Collection[Traits], level: Level) -> tuple[int, ...]:
    """Return the number of each Job's group. Two levels that group the Jobs alike give the same numbers."""
    if not level.traits:
        return (0,) * len(jobs)
    numbers: dict[Hashable, int] = {}
    keys = map(attrgetter(*level.traits), jobs)
    return tuple(numbers.setdefault(key, len(numbers)) for key in keys)


class RunTimeDraws:
    """The run times of one future. Each joins its groups (a Pólya urn), so that similar Jobs err together."""

    def __init__(self, model: RunTimeModel, rng: Random) -> None:
        self._model = model
        self._rng = rng
        self._pace = rng.lognormvariate(0, _DRIFT)
        self._times: dict[_Group, list[float]] = {}
        """The times of the groups that have had a draw. The others still have the model's."""

    def complete_history(self) -> Steps[None]:
        """Give each unfinished run a time from among the longer ones, as the Kaplan–Meier estimator does."""
        for run in self._model.unfinished:
            self._add(self._draw_above(run.traits, run.age), run.groups)
            yield

    def seconds(self, traits: Traits, elapsed: float = 0) -> float:
        """Draw the whole run time of a Job that has run for `elapsed` so far."""
        if elapsed:
            return self._pace * self._draw_above(traits, elapsed / self._pace)
        groups = self._model.groups(traits)
        for group in groups:
            times = self._times.get(group) or group.times
            # An index past the end means backing off. The last level's concentration is 0, so it never does.
            index = int(self._rng.random() * (len(times) + self._model.concentrations[group.level]))
            if index < len(times):
                break
        seconds = times[index]
        self._add(seconds, groups)
        return self._pace * seconds

    def _draw_above(self, traits: Traits, floor: float) -> float:
        """Draw a run time that is longer than `floor`: one of a group's longer times, or one beyond them all."""
        times, longer, weight = self._draw_group_above(traits, floor)
        index = int(self._rng.random() * weight)
        if index < longer:
            return times[-1 - index]
        return max(floor, times[-1]) * math.exp(self._rng.expovariate(1 / _OVERDUE))

    def _draw_group_above(self, traits: Traits, floor: float) -> tuple[list[float], int, float]:
        """Draw a group, by the chance that it is reached and gives a time above `floor`.

        Return its times, how many of them are longer, and that number plus the weight of outlasting them all.
        """
        total = 0.0
        reached = 1.0
        running_totals = []
        choices = []
        for group in self._model.groups(traits):
            times = self._times.get(group) or group.times
            if not times:
                continue
            concentration = self._model.concentrations[group.level]
            longer = len(times) - bisect_right(times, floor)
            weight = longer + _OVERDUE_WEIGHT * min(times[-1] / floor, 1) ** (1 / _OVERDUE)
            total += reached * weight / (len(times) + concentration)
            reached *= concentration / (len(times) + concentration)
            running_totals.append(total)
            choices.append((times, longer, weight))
        return choices[bisect_left(running_totals, self._rng.random() * total)]

    def _add(self, seconds: float, groups: Iterable[_Group]) -> None:
        for group in groups:
            if group not in self._times:
                self._times[group] = group.times.copy()
            insort(self._times[group], seconds)
