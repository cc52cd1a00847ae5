"""One replay. All scenarios are played in the same stages, so that they have got equally far if the budget runs out."""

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
_MOST_JOBS_PLAYED_ALONE = 1_000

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
    """Play the trees. Return the last stage that all of them together reach within the budget."""
    budget_by_stage = [effort.budget] * len(stages)
    all_jobs = sum(tree.jobs for tree in trees)
    jobs_done = 0
    for group in _groups(trees):
        jobs = sum(tree.jobs for tree in group)
        for number, stage in enumerate(stages):
            has_arrived = yield from _advance(group, stage, budget_by_stage[number])
            if not has_arrived:
                stages = stages[:number]
                break
            budget_by_stage[number] -= sum(tree.cost for tree in group)
            effort.on_progress((jobs_done + jobs * (number + 1) / len(stages)) / all_jobs)
        jobs_done += jobs
        for tree in group:
            yield from tree.stop()
    return stages[-1] if stages else start


def _groups(trees: Sequence[TreePlayback]) -> list[list[TreePlayback]]:
    """Return the groups in which the trees are played. Only one group is in memory at a time.

    Side by side, no work goes into a stage that another tree cannot reach. But a small backlog costs little before the
    last stage and holds nearly all its Jobs until then, so each is played alone.
    """
    side_by_side = []
    alone = []
    for tree in trees:
        if tree.is_backlog and tree.jobs <= _MOST_JOBS_PLAYED_ALONE:
            alone.append([tree])
        else:
            side_by_side.append(tree)
    return [side_by_side, *alone] if side_by_side else alone


def _advance(group: Sequence[TreePlayback], stage: float, budget: float) -> Steps[bool]:
    """Bring some trees to a stage. Return False if their cost since the start exceeds the budget first."""
    budget_left = budget - sum(tree.cost for tree in group)
    for tree in group:
        cost_before = tree.cost
        has_arrived = yield from tree.advance(stage, most_cost=cost_before + budget_left)
        if not has_arrived:
            return False
        budget_left -= tree.cost - cost_before
    return True
