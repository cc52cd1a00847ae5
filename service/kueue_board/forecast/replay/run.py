"""One replay: the scenarios are played side by side, so that all have got equally far if the budget runs out."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...diagnosis.cache.cluster import ClusterState
from ...model.steps import Steps
from .effort import Effort
from .figures import Figures, recorded_figures, replayed_figures
from .jobs import RecordedJob, run_times, submitted_before
from .scenario import TreePlayback, scenario_of
from .tree import ReplayInput

_STAGES = 200

FiguresByQueue = Mapping[str | None, Figures]


class Replay(NamedTuple):
    recorded: FiguresByQueue
    unchanged: FiguresByQueue
    changed: Sequence[FiguresByQueue]
    reached: float
    """The time up to which all scenarios were played. It is infinite unless the budget ran out."""


def replay(
    jobs: Sequence[RecordedJob],
    start: int,
    end: int,
    today: ClusterState,
    changed: Sequence[ClusterState] = (),
    effort: Effort | None = None,
) -> Steps[Replay]:
    """Return the figures of the Jobs submitted from `start` until `end`, under today's set-up and each changed one.

    `jobs` are in order of submission. They must include those that ran or waited at the start, and may include later
    ones, which compete.
    """
    # 1. Work out what each Job asks for and how long it runs.
    times = yield from run_times(jobs, start, today.view.now)
    given = ReplayInput(today, jobs, times, start, end)
    unchanged = yield from scenario_of(given, today)
    scenarios = [unchanged]
    for cluster in changed:
        scenarios.append((yield from scenario_of(given, cluster, unchanged)))

    trees = list(dict.fromkeys(tree for scenario in scenarios for tree in scenario.trees.values()))
    try:
        # 2. Play.
        reached = yield from _play(trees, _stages(given), start, effort or Effort())
        for tree in trees:
            yield from tree.stop()

        # 3. Sum up.
        recorded = yield from recorded_figures(given, unchanged, reached)
        replayed = []
        for scenario in scenarios:
            replayed.append((yield from replayed_figures(given, scenario, reached)))
    finally:
        for tree in trees:
            tree.close()
    return Replay(recorded, replayed[0], replayed[1:], reached)


def _stages(given: ReplayInput) -> list[float]:
    """Return times that split the submissions into equal parts, and last of all infinity."""
    indexes = range(submitted_before(given.jobs, given.start + 1), len(given.jobs))
    step = max(len(indexes) // _STAGES, 1)
    return [*(given.jobs[index].submitted for index in indexes[step::step]), math.inf]


def _play(trees: Sequence[TreePlayback], stages: Sequence[float], start: int, effort: Effort) -> Steps[float]:
    """Bring all trees to each stage in turn. Return the last stage that all reached within the budget."""
    reached: float = start
    budget_left = effort.budget
    for number, stage in enumerate(stages, 1):
        for tree in trees:
            cost_before = tree.cost
            has_arrived = yield from tree.advance(stage, most_cost=cost_before + budget_left)
            if not has_arrived:
                return reached
            budget_left -= tree.cost - cost_before
        reached = stage
        effort.on_progress(number / len(stages))
    return reached
