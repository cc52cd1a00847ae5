"""Learns run times from a history, together with how wrong it may be about them.

The logarithm of a run time is an overall level, plus an effect for each of the Job's traits, plus scatter. A Gibbs
sampler draws all of these, and how much each trait matters, from their posterior. So a family with few runs leans on
the Jobs that resemble it, and each draw is one consistent guess whose errors all the Jobs of a queue share.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from random import Random

from ..history.runs import Run, Traits
from ..model.steps import Steps
from .residuals import Residuals, chance, normal_above, normal_survival

WARM_UP_STEPS = 30

_SPREADS = ((0.0, 0.68), (0.1, 0.07), (0.2, 0.08), (0.4, 0.08), (0.8, 0.06), (1.8, 0.03))
"""How far apart the effects of one trait may lie (a standard deviation), and the prior chance of that."""
_PRIOR_VARIANCE, _PRIOR_VARIANCE_RUNS = 0.4**2, 1.5
_LEANINGS = ((5, 0.15), (20, 0.2), (1000, 0.65))
"""A family's scatter leans on everyone's as if on so many runs; and the prior chance of that."""
_OWN_SCATTER_RUNS = 30
_MOST_LOST_PER_RUN = 8
_DRIFT = 0.06
"""The future is never quite the past, however long the history."""
_OVERDUE = 0.4
"""A run that outlasts all others goes on for a share of its age: this is the mean of the logarithm's growth."""
_LONGEST = math.log(10 * 365 * 86400)


def _log(seconds: float) -> float:
    return math.log(max(seconds, 0.5))


class PosteriorDraw:
    """One plausible account of how long every kind of Job runs."""

    def __init__(self, model: "RunTimeModel", rng: Random) -> None:
        self._rng = rng
        self._level = model.level + rng.gauss(0, _DRIFT)
        self._effects = [dict(effects) for effects in model.effects]
        self._spreads = list(model.spreads)
        self._scales, self._pooled_scale = dict(model.scales), model.pooled_scale
        observed = model.standardized()
        self._pooled = Residuals((each for family in observed.values() for each in family), rng)
        self._residuals = {
            family: Residuals(values, rng)
            for family, values in observed.items()
            if len(observed) > 1 and sum(ended for _, ended in values) >= _OWN_SCATTER_RUNS
        }
        self._laws: dict[Traits, tuple[float, float, Residuals]] = {}

    def seconds(self, traits: Traits, elapsed: float = 0) -> float:
        """Draw a whole run time, for a run that has lasted `elapsed` so far."""
        center, scale, residuals = self._laws.get(traits) or self._law(traits)
        floor = (math.log(elapsed) - center) / scale if elapsed > 0 else -math.inf
        value = residuals.draw(floor, self._rng)
        if value is None:
            beyond = center + scale * max(floor, residuals.longest) + self._rng.expovariate(1 / _OVERDUE)
            return math.exp(min(beyond, _LONGEST))
        return math.exp(min(center + scale * value, _LONGEST))

    def _law(self, traits: Traits) -> tuple[float, float, Residuals]:
        center = self._level
        for value, effects, spread in zip(traits, self._effects, self._spreads, strict=True):
            if value not in effects:
                effects[value] = self._rng.gauss(0, spread)
            center += effects[value]
        residuals = self._residuals.get(traits.family, self._pooled)
        law = self._laws[traits] = center, self._scales.get(traits.family, self._pooled_scale), residuals
        return law


class RunTimeModel:
    def __init__(self, runs: Sequence[tuple[Run, float]], now: int, rng: Random) -> None:
        """Each run comes with the time that it had to last to be in the history at all, which is often 0."""
        self._rng = rng
        self._families = [run.traits.family for run, _ in runs]
        self._complete = [run.complete for run, _ in runs]
        self._known = [_log((now if run.ended is None else run.ended) - run.started) for run, _ in runs]
        self._entries = {index: _log(entry) for index, (_, entry) in enumerate(runs) if entry > 0}
        self._groups: list[dict[Hashable, list[int]]] = [defaultdict(list) for _ in Traits._fields]
        for index, (run, _) in enumerate(runs):
            for groups, value in zip(self._groups, run.traits, strict=True):
                groups[value].append(index)
        self._unfinished = [
            (trait, value)
            for trait, groups in enumerate(self._groups)
            for value, members in groups.items()
            if not any(self._complete[index] for index in members)
        ]
        self._lost: dict[int, list[float]] = {}
        """By run, made-up logarithms for those like it that ended too early to be still known."""

        complete = [known for known, done in zip(self._known, self._complete, strict=True) if done]
        self.level = sum(complete) / len(complete)
        self.effects = [dict.fromkeys(groups, 0.0) for groups in self._groups]
        self.spreads = [0.0] * len(self._groups)
        squares = sum((known - self.level) ** 2 for known in complete) + _PRIOR_VARIANCE * _PRIOR_VARIANCE_RUNS
        self.pooled_scale = math.sqrt(squares / (len(complete) + _PRIOR_VARIANCE_RUNS))
        self.scales = dict.fromkeys(self._families, self.pooled_scale)
        self._centers = [self.level] * len(runs)

    def step(self) -> Steps[None]:
        """One sweep of the sampler."""
        for trait, value in self._unfinished:
            self._metropolis_step(trait, value)
        logs = self._fill_in()
        self._draw_scales(logs)
        weights = [len(each) / self.scales[family] ** 2 for each, family in zip(logs, self._families, strict=True)]
        means = [sum(each) / len(each) for each in logs]
        errors = [mean - center for mean, center in zip(means, self._centers, strict=True)]
        for trait in range(len(self._groups)):
            if len(self._groups[trait]) > 1 or trait == 0:
                self._draw_effects(trait, errors, weights)
                yield
            else:
                # All runs are alike in it, so they tell nothing about a Job that is not.
                [self.spreads[trait]] = self._rng.choices(*zip(*_SPREADS, strict=True))
        self._centers = [mean - error for mean, error in zip(means, errors, strict=True)]

    def standardized(self) -> dict[tuple[str, str], list[tuple[float, bool]]]:
        """By family, how far each run is from its typical time, and whether it ended there."""
        found = defaultdict(list)
        for index, family in enumerate(self._families):
            center, scale = self._centers[index], self.scales[family]
            found[family].append(((self._known[index] - center) / scale, self._complete[index]))
            found[family] += [((lost - center) / scale, True) for lost in self._lost.get(index, ())]
        return found

    def _metropolis_step(self, trait: int, value: Hashable) -> None:
        """Try a fresh effect for a group in which nothing has finished (a Metropolis step).

        Its drawn run times follow its effect and its effect follows them, so on their own the two would barely move.
        """
        members = self._groups[trait][value]
        change = self._rng.gauss(0, self.spreads[trait]) - self.effects[trait][value]
        if change and math.log(chance(self._rng)) < sum(
            self._lasting(i, change) - self._lasting(i, 0) for i in members
        ):
            self.effects[trait][value] += change
            for index in members:
                self._centers[index] += change

    def _lasting(self, index: int, shift: float) -> float:
        """The log likelihood that a run lasts as long as it has."""
        center, scale = self._centers[index] + shift, self.scales[self._families[index]]
        ages = self._known[index], self._entries.get(index, -math.inf)
        so_far, to_be_known = (math.log(normal_survival((age - center) / scale) + 1e-300) for age in ages)
        return so_far - max(to_be_known, -math.log(1 + _MOST_LOST_PER_RUN))

    def _fill_in(self) -> list[list[float]]:
        """For each run, its logarithm (drawn, if it has not ended) and those of its lost fellows."""
        rng, logs = self._rng, []
        for known, complete, center, family in zip(
            self._known, self._complete, self._centers, self._families, strict=True
        ):
            scale = self.scales[family]
            logs.append([known if complete else center + scale * normal_above((known - center) / scale, chance(rng))])
        for index, entry in self._entries.items():
            center, scale = self._centers[index], self.scales[self._families[index]]
            survival = normal_survival((entry - center) / scale)
            lost = self._lost[index] = []
            while len(lost) < _MOST_LOST_PER_RUN and (drawn := chance(rng)) > survival:
                lost.append(center + scale * normal_above(-math.inf, drawn))
            logs[index] += lost
        return logs

    def _draw_scales(self, logs: list[list[float]]) -> None:
        squares, counts = dict.fromkeys(self.scales, 0.0), dict.fromkeys(self.scales, 0)
        for each, center, family in zip(logs, self._centers, self._families, strict=True):
            counts[family] += len(each)
            for value in each:
                squares[family] += (value - center) ** 2

        def draw(sum_of_squares: float, count: float) -> float:
            return min(math.sqrt(sum_of_squares / self._rng.gammavariate(count / 2, 2)), 3.0)

        self.pooled_scale = draw(
            sum(squares.values()) + _PRIOR_VARIANCE * _PRIOR_VARIANCE_RUNS, sum(counts.values()) + _PRIOR_VARIANCE_RUNS
        )
        pooled = self.pooled_scale**2
        fits = [sum(_scatter_fit(squares[f] / pooled, counts[f], runs) for f in counts) for runs, _ in _LEANINGS]
        leaning = _LEANINGS[self._choose(_LEANINGS, fits)][0]
        for family, count in counts.items():
            self.scales[family] = draw(squares[family] + pooled * leaning, count + leaning)

    def _draw_effects(self, trait: int, errors: list[float], weights: list[float]) -> None:
        """Draw how much a trait matters, then the overall level, then the effects, each with the later summed out."""
        rng, groups, effects = self._rng, self._groups[trait], self.effects[trait]
        summaries = []
        for value, members in groups.items():
            weight = total = 0.0
            for index in members:
                weight += weights[index]
                total += weights[index] * errors[index]
            summaries.append((total / weight + effects[value], 1 / weight))
        fits = [_fit(summaries, spread) for spread, _ in _SPREADS]
        chosen = self._choose(_SPREADS, [fit[0] for fit in fits])
        spread = self.spreads[trait] = _SPREADS[chosen][0]
        shift = rng.gauss(*fits[chosen][1:])
        self.level += shift
        for (value, members), (mean, variance) in zip(groups.items(), summaries, strict=True):
            trust = spread**2 / (spread**2 + variance)
            effect = rng.gauss(trust * (mean - shift), math.sqrt(trust * variance)) if spread else 0.0
            change, effects[value] = shift + effect - effects[value], effect
            for index in members:
                errors[index] -= change

    def _choose(self, options: Sequence[tuple[float, float]], log_likelihoods: Sequence[float]) -> int:
        best = max(log_likelihoods)
        odds = [prior * math.exp(fit - best) for (_, prior), fit in zip(options, log_likelihoods, strict=True)]
        return self._rng.choices(range(len(odds)), odds)[0]


def _scatter_fit(squares: float, count: int, leaning: float) -> float:
    """The log likelihood of a family's errors, in units of the pooled variance, with its own variance summed out."""
    half = (leaning + count) / 2
    return (
        math.lgamma(half)
        - math.lgamma(leaning / 2)
        + leaning / 2 * math.log(leaning)
        - half * math.log(leaning + squares)
    )


def _fit(summaries: list[tuple[float, float]], spread: float) -> tuple[float, float, float]:
    """For group means with their variances: the log likelihood of a spread, and their common mean with its error."""
    precision = total = squares = logs = 0.0
    for mean, variance in summaries:
        weight = 1 / (variance + spread * spread)
        precision += weight
        total += weight * mean
        squares += weight * mean * mean
        logs += math.log(weight)
    return (logs - math.log(precision) - squares + total * total / precision) / 2, total / precision, precision**-0.5
