"""Jobs that have not been submitted yet. They take quota that a large Job waits for, and the urgent ones go first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from ..diagnosis.state import ClusterState
from ..diagnosis.workload_info import WorkloadInfo
from ..model.steps import Steps, batches
from ..scheduler.ordering import Request
from .residuals import chance
from .scenario import Arrival, Queue, obstacle, request_of

_PARTS = 4
_MOST_EXAMPLES = 60


class Stream(NamedTuple):
    """The recent submissions to one ClusterQueue."""

    examples: Sequence[Request]
    number: int
    seconds: float
    """The time in which `number` of them come."""


def streams_of(cluster: ClusterState, queues: Sequence[Queue]) -> Steps[list[Stream]]:
    """Look back as far as the longest wait in the tree, which is about as far as the forecast looks ahead."""
    now = cluster.view.now
    part = (now - min((each.order.queued_at for queue in queues for each in queue.line), default=now)) / _PARTS
    streams = []
    for queue in queues if part > 0 else ():
        state = cluster.queues[queue.name]
        if state.members.faults:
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
        requests = [
            request_of(cluster, info)
            for info in spread_out
            if info.outcome or not obstacle(cluster.findings(info), info)
        ]
        # Behind a line that is too long to simulate, only the more urgent ones matter.
        floor = queue.line[-1].priority if queue.too_long else -math.inf
        if examples := [each for each in requests if each and not each.subject.endless and each.priority > floor]:
            streams.append(Stream(examples, max(count * len(examples) // len(spread_out), 1), part))
    return streams


def draw_arrivals(stream: Stream, now: int, rng: Random) -> Iterator[Arrival]:
    """In order of time. A stream is as likely to go on for longer than it has been watched as for less."""
    rate = rng.gammavariate(2 * stream.number, 0.5) / stream.seconds
    until = _PARTS * stream.seconds * (1 / chance(rng) - 1)
    time = 0.0
    while (time := time + rng.expovariate(rate)) < until:
        example = rng.choice(stream.examples)
        yield Arrival(time, replace(example, order=example.order._replace(queued_at=now + time)))
