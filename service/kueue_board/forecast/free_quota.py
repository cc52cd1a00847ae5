"""When there would be room for a Job that is not in the queue, so that a dry run needs no simulation of its own."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from operator import ge

from ..diagnosis.fit import assign
from ..model.queues import FlavorResource
from ..scheduler.flavors import FlavorOptions
from .pending_queue import PendingQueue, Running
from .scenario import Queue, Task

_MOST_STEPS = 16
_MOST_PRIORITIES = 4

Offer = tuple[int, ...]


class FreeQuotaTimeline:
    """For one queue: by priority and by sample, each time that a newcomer would be offered more than before."""

    def __init__(self, queue: Queue) -> None:
        self._pairs = tuple(queue.node.quotas)
        waiting = sorted({task.priority for task in queue.line})
        # A level stands for every priority above the level below it, up to its own.
        levels: list[float] = [*waiting[:: len(waiting) // _MOST_PRIORITIES + 1], math.inf]
        self._samples: dict[float, list[list[tuple[float, Offer]]]] = {level: [] for level in levels}
        self._blocked_at = queue.blocked_at
        self._unsimulated = queue.line[-1].priority if queue.too_long else None
        self._shared: dict[Offer, Offer] = {}

    def begin_sample(self) -> None:
        for samples in self._samples.values():
            samples.append([])

    def note(
        self, time: float, line: PendingQueue, admitted: Sequence[Running], lent: Mapping[FlavorResource, int]
    ) -> None:
        """After a round of admissions. A newcomer would have come before some of those that the queue `admitted`, and
        if it is first in line and within the queue's own quota, before the borrowers that were `lent` something.
        """
        room = line.room()
        for level, samples in self._samples.items():
            is_first = not (line.order and _is_ahead(line.order[0][0][2], level))
            if line.queue.strict and not is_first:
                continue
            offer = []
            for pair in self._pairs:
                own = min(line.unborrowed(pair), room[pair] + lent[pair]) if is_first and pair in lent else 0
                passed = (
                    sum(each.usage.get(pair, 0) for each in admitted if not _is_ahead(each.task, level))
                    if admitted
                    else 0
                )
                offer.append(max(room[pair], own) + passed)
            steps = samples[-1]
            if not any(all(map(ge, earlier, offer)) for _, earlier in reversed(steps)):
                if len(steps) == _MOST_STEPS:
                    del steps[min(range(1, _MOST_STEPS - 1), key=lambda index: steps[index + 1][0] - steps[index][0])]
                amounts = tuple(offer)
                steps.append((time, self._shared.setdefault(amounts, amounts)))

    def starts(self, options: FlavorOptions, priority: int) -> list[float]:
        """In seconds, for those samples in which it starts."""
        if any(limit is not None and priority <= limit for limit in (self._blocked_at, self._unsimulated)):
            return []

        @cache
        def fits(amounts: Offer) -> bool:
            offer = dict(zip(self._pairs, amounts, strict=True))
            return assign(options, lambda pair: offer.get(pair, 0)) is not None

        samples = self._samples[min(level for level in self._samples if level >= priority)]
        starts = (next((time for time, amounts in steps if fits(amounts)), None) for steps in samples)
        return [start for start in starts if start is not None]


def _is_ahead(task: Task, level: float) -> bool:
    """Jobs that the simulation made up come after the newcomer."""
    return task.priority >= level if task.key else task.priority > level
