"""Chooses the runs that one cohort tree's estimates rest on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..history.history import History
from ..history.runs import Family, LocalQueueKey, Run
from ..model.steps import Steps, batches

FEWEST_RUNS = 3
_ENOUGH_OF_ITS_OWN = 40
_MOST_FROM_ELSEWHERE = 150
_PER_FAMILY = (4, 150)


class RunSample(NamedTuple):
    runs: Sequence[tuple[Run, float]]
    """Each with the time that it had to last to be still known."""
    finished: int


def gather(
    history: History, queues: Collection[LocalQueueKey], wanted: Collection[Family], most: int
) -> Steps[RunSample | None]:
    """None if too little is known. `wanted` are the families that run or wait, the most urgent first."""
    own = [run for queue in sorted(queues, key=str) for run in history.runs.get(queue, {}).values()]
    finished = sum(run.complete for run in own)
    runs = yield from _sample(own, wanted, most)
    if finished < _ENOUGH_OF_ITS_OWN:
        # Other queues show how much run times scatter, but only namesakes say anything about how long they are here.
        stems = {stem for _, stem in wanted}
        others = [
            run
            for queue, known in history.runs.items()
            if queue not in queues
            for run in known.values()
            if finished or run.traits.family[1] in stems
        ]
        namesakes = sorted({run.traits.family for run in others if run.traits.family[1] in stems})
        runs += yield from _sample(others, namesakes, _MOST_FROM_ELSEWHERE)
    finished = sum(run.complete for run, _ in runs)
    return RunSample(runs, finished) if finished >= FEWEST_RUNS else None


def _sample(runs: list[Run], wanted: Iterable[Family], most: int) -> Steps[list[tuple[Run, float]]]:
    """The latest runs of each family, whether they have ended or not."""
    families: dict[Family, list[Run]] = defaultdict(list)
    for batch in batches(runs, 4096):
        for run in batch:
            families[run.traits.family].append(run)
        yield
    known_since = _known_since(runs)
    first = dict.fromkeys(family for family in wanted if family in families)
    share = min(max(most // max(len(first), 1), _PER_FAMILY[0]), _PER_FAMILY[1])
    rest = sorted(families.keys() - first, key=lambda family: (-max(run.started for run in families[family]), family))
    chosen: list[Run] = []
    for family in [*first, *rest]:
        if len(chosen) >= most:
            break
        members = sorted(families[family], key=lambda run: (-run.started, run.waited, run.ended or 0))
        # The very latest may all be still running, so reach further back and thin out evenly.
        recent = members[: share + 3 * sum(run.ended is None for run in members)]
        chosen += recent if len(recent) <= share else [recent[i * len(recent) // share] for i in range(share)]
        yield
    return [(run, max(known_since - run.started, 0)) for run in chosen]


def _known_since(runs: list[Run]) -> int:
    """The time before which ended runs have been cleaned away, or 0 if there is no sign of that.

    The sign is a run that had to wait and yet started before any known run ended: whatever made room for it is gone.
    """
    first_end = min((run.ended for run in runs if run.ended is not None), default=0)
    cleaned = any(2 * run.waited > first_end - run.started > run.waited / 20 + 2 for run in runs)
    return first_end if cleaned else 0
