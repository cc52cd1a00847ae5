"""Jobs that have not been submitted yet. They take quota that a large Job waits for, and the urgent ones go first."""

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from ..diagnosis.state import ClusterState
from ..diagnosis.workload_info import WorkloadInfo
from ..model.steps import Steps, batches
from .residuals import chance
from .scenario import Queue, Task, obstacle, task_of

_PARTS = 4
_MOST_EXAMPLES = 60


class Stream(NamedTuple):
    """The recent submissions to one ClusterQueue."""

    examples: Sequence[Task]
    number: int
    seconds: float
    """The time in which `number` of them come."""


def streams_of(cluster: ClusterState, queues: Sequence[Queue]) -> Steps[dict[Queue, Stream]]:
    """Look back as far as the longest wait in the tree, which is about as far as the forecast looks ahead."""
    now = cluster.view.now
    part = (now - min((task.queued_at for queue in queues for task in queue.line), default=now)) / _PARTS
    streams = {}
    for queue in queues if part > 0 else ():
        state = cluster.queues[queue.spec.name]
        if state.diagnosis is None or state.diagnosis.faults:
            continue
        parts: list[list[WorkloadInfo]] = [[] for _ in range(_PARTS - 1)]
        for batch in batches(state.infos, 4096):
            for info in batch:
                if 0 <= (index := int((now - (info.workload.created or 0)) // part)) < len(parts):
                    parts[index].append(info)
            yield
        # The middle count of three ignores a single burst, which says nothing about what comes next.
        count = sorted(map(len, parts))[1] if parts[0] else 0
        recent = [info for infos in parts for info in infos] if count else []
        spread_out = recent[:: len(recent) // _MOST_EXAMPLES + 1]
        tasks = [
            task_of(cluster, state, info)
            for info in spread_out
            if info.outcome or not obstacle(cluster.findings(info), info)
        ]
        # Behind a line that is too long to simulate, only the more urgent ones matter.
        floor = queue.line[-1].priority if queue.too_long else -math.inf
        if examples := [task for task in tasks if task and not task.endless and task.priority > floor]:
            streams[queue] = Stream(examples, max(count * len(examples) // len(spread_out), 1), part)
    return streams


def draw_arrivals(stream: Stream, queue: Queue, now: int, rng: Random) -> Iterator[tuple[float, Queue, Task]]:
    """In order of time. A stream is as likely to go on for longer than it has been watched as for less."""
    rate = rng.gammavariate(2 * stream.number, 0.5) / stream.seconds
    until = _PARTS * stream.seconds * (1 / chance(rng) - 1)
    time = 0.0
    while (time := time + rng.expovariate(rate)) < until:
        yield time, queue, rng.choice(stream.examples)._replace(queued_at=now + time)
