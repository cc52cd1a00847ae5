"""The past runs that one cohort tree's estimates rest on.

They are a bounded sample of the tree's own runs, spread over its families of Jobs. A tree with few runs of its own also
learns from Jobs of the same name elsewhere.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..history.runs import Family, LocalQueueKey, Run, Traits
from ..model.steps import Steps
from .known_runs import KnownRuns

FEWEST_RUNS = 3
_ENOUGH_OF_ITS_OWN = 40
_MOST_FROM_ELSEWHERE = 150
_FEWEST_PER_FAMILY = 4
_MOST_UNFINISHED = 200
"""Each unfinished run costs a draw in every future."""


class RunSample(NamedTuple):
    """The runs to learn from, and how many of them have finished."""

    runs: Sequence[Run]
    finished: int
    known_since: int
    """The time before which ended runs have been cleaned away, or 0 if there is no sign of that."""


def gather(
    known: KnownRuns, queues: Collection[LocalQueueKey], asked: Collection[Traits], most: int
) -> Steps[RunSample | None]:
    """Return about `most` runs of these LocalQueues, or None if too few have finished.

    `asked` are the Jobs that run or wait, the most urgent first. Their families are sampled first.
    """
    families = [traits.family for traits in asked]
    own_runs: list[Run] = []
    for queue in sorted(queues, key=str):
        own_runs += known.runs.get(queue, {}).values()
    runs = yield from _sample(own_runs, families, most)
    if _count_finished(runs) < _ENOUGH_OF_ITS_OWN:
        runs += yield from _sample_elsewhere(known, queues, families)
    finished = _count_finished(runs)
    if finished < FEWEST_RUNS:
        return None
    return RunSample(runs, finished, _known_since(own_runs))


def _count_finished(runs: Iterable[Run]) -> int:
    return sum(run.complete for run in runs)


def _sample_elsewhere(
    known: KnownRuns, own_queues: Collection[LocalQueueKey], families: Iterable[Family]
) -> Steps[list[Run]]:
    """Return a sample of the runs in other LocalQueues whose names have the same stems."""
    stems = {stem for _, stem in families}
    namesakes = []
    for queue in known.runs.keys() - own_queues:
        for run in known.runs.get(queue, {}).values():
            _, stem = run.traits.family
            if stem in stems:
                namesakes.append(run)
        yield
    their_families = sorted({run.traits.family for run in namesakes})
    return (yield from _sample(namesakes, their_families, _MOST_FROM_ELSEWHERE))


def _sample(runs: list[Run], wanted: Iterable[Family], most: int) -> Steps[list[Run]]:
    """Return the latest runs of each family, ended or not: first of those `wanted`, then of the latest to start."""
    by_family: dict[Family, list[Run]] = defaultdict(list)
    for run in runs:
        by_family[run.traits.family].append(run)
        yield

    def latest_first(family: Family) -> tuple[int, Family]:
        return -max(run.started for run in by_family[family]), family

    first = dict.fromkeys(family for family in wanted if family in by_family)
    rest = sorted(by_family.keys() - first, key=latest_first)
    per_family = max(most // max(len(first), 1), _FEWEST_PER_FAMILY)
    unfinished = len(runs) - _count_finished(runs)
    stride = unfinished // _MOST_UNFINISHED + 1
    chosen: list[Run] = []
    for family in [*first, *rest]:
        if len(chosen) >= most:
            break
        chosen += _sample_family(by_family[family], per_family, stride)
        yield
    return chosen


def _sample_family(runs: list[Run], most: int, stride: int) -> list[Run]:
    """Return at most so many of a family's recent runs, and about one in `stride` of them at the most."""
    latest_first = sorted(runs, key=lambda run: (-run.started, run.waited, run.ended or 0))
    running = sum(run.ended is None for run in runs)
    # The very latest may all be still running, so reach further back and thin out evenly.
    recent = latest_first[: most * stride + 3 * running]
    count = min(most, max(len(recent) // stride, _FEWEST_PER_FAMILY), len(recent))
    return [recent[index * len(recent) // count] for index in range(count)]


def _known_since(runs: list[Run]) -> int:
    """Return the first known end if earlier runs seem to have been cleaned away, and else 0.

    The sign is a run that had to wait and yet started before any known run ended: what made room for it is gone.
    """
    first_end = min((run.ended for run in runs if run.ended is not None), default=0)
    for run in runs:
        lead = first_end - run.started
        if run.waited / 20 + 2 < lead < 2 * run.waited:
            return first_end
    return 0
