"""Chooses the runs that one cohort tree's estimates rest on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..history.history import History
from ..history.runs import Family, LocalQueueKey, Run, Traits
from ..model.steps import Steps

FEWEST_RUNS = 3
_ENOUGH_OF_ITS_OWN = 40
_MOST_FROM_ELSEWHERE = 150
_FEWEST_PER_FAMILY = 4
_MOST_UNFINISHED = 200
"""Each costs a draw in every future."""


class RunSample(NamedTuple):
    runs: Sequence[Run]
    finished: int
    known_since: int
    """The time before which ended runs have been cleaned away, or 0 if there is no sign of that."""


def gather(
    history: History, queues: Collection[LocalQueueKey], asked: Collection[Traits], most: int
) -> Steps[RunSample | None]:
    """None if too little is known. `asked` are the Jobs that run or wait, the most urgent first."""
    wanted = [traits.family for traits in asked]
    own = [run for queue in sorted(queues, key=str) for run in history.runs.get(queue, {}).values()]
    runs = yield from _sample(own, wanted, most)
    if sum(run.complete for run in runs) < _ENOUGH_OF_ITS_OWN:
        stems, namesakes = {stem for _, stem in wanted}, []
        for queue in history.runs.keys() - queues:
            namesakes += [run for run in history.runs.get(queue, {}).values() if run.traits.family[1] in stems]
            yield
        runs += yield from _sample(namesakes, sorted({run.traits.family for run in namesakes}), _MOST_FROM_ELSEWHERE)
    finished = sum(run.complete for run in runs)
    return RunSample(runs, finished, _known_since(own)) if finished >= FEWEST_RUNS else None


def _sample(runs: list[Run], wanted: Iterable[Family], most: int) -> Steps[list[Run]]:
    """The latest runs of each family, whether they have ended or not."""
    families: dict[Family, list[Run]] = defaultdict(list)
    for run in runs:
        families[run.traits.family].append(run)
        yield
    first = dict.fromkeys(family for family in wanted if family in families)
    share = max(most // max(len(first), 1), _FEWEST_PER_FAMILY)
    every = sum(not run.complete for run in runs) // _MOST_UNFINISHED + 1
    rest = sorted(families.keys() - first, key=lambda family: (-max(run.started for run in families[family]), family))
    chosen: list[Run] = []
    for family in [*first, *rest]:
        if len(chosen) >= most:
            break
        members = sorted(families[family], key=lambda run: (-run.started, run.waited, run.ended or 0))
        # The very latest may all be still running, so reach further back and thin out evenly.
        recent = members[: share * every + 3 * sum(run.ended is None for run in members)]
        count = min(share, max(len(recent) // every, _FEWEST_PER_FAMILY), len(recent))
        chosen += [recent[index * len(recent) // count] for index in range(count)]
        yield
    return chosen


def _known_since(runs: list[Run]) -> int:
    """The sign is a run that had to wait and yet started before any known run ended: what made room for it is gone."""
    first_end = min((run.ended for run in runs if run.ended is not None), default=0)
    cleaned = any(2 * run.waited > first_end - run.started > run.waited / 20 + 2 for run in runs)
    return first_end if cleaned else 0
