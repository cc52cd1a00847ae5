"""The clock of one cohort tree in a replay. It holds a Job only from its submission until it leaves."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from struct import Struct
from typing import NamedTuple

from ...diagnosis.cache.cluster import ClusterState, TreeState
from ...diagnosis.cache.totals import is_gpu
from ...model import kinds
from ...model.fields import share
from ...model.quantity import base_units
from ...model.queues import FlavorResource
from ...model.steps import Steps, batches
from ...scheduler.flavors import FlavorOptions
from ...scheduler.ordering import QueueOrder, Request
from ...scheduler.quota import Quantity
from ..decisions import DecisionCache
from ..playback import Playback, PlayedJob, events_of
from ..usage_order import DecayingUsage, LocalQueueKey
from .jobs import RecordedJob, RecordedRun, RunTimes
from .routing import Route

ASSUMED_HALF_LIFE = 7 * 86_400
"""Of a LocalQueue's usage under admission fair sharing, where Kueue's configuration cannot be read."""


class ReplayInput(NamedTuple):
    """What all scenarios share."""

    today: ClusterState
    jobs: Sequence[RecordedJob]
    """In order of submission."""
    run_times: RunTimes
    start: int
    end: int
    """The Jobs that were submitted from `start` until `end` are counted. The others only compete with them."""

    def gpus_in(self, held: Iterable[tuple[tuple[str | None, str], int]]) -> int:
        return sum(amount for (_, resource), amount in held if is_gpu(resource, self.today.gpu_resources))


class TreeInput(NamedTuple):
    """The part of a scenario that is in one tree."""

    cluster: ClusterState
    state: TreeState
    indexes: Sequence[int]
    """Of its Jobs in the input, in order."""
    routes: Sequence[Route]
    """One for each Job of the input."""


class Run(NamedTuple):
    """What the figures need of one admission."""

    started: float
    ended: float
    gpus: float
    preempted: bool


_PACKED_RUN = Struct("ddd?")


class RunLog:
    """The runs of some Jobs, packed into a tenth of the memory that objects would take."""

    def __init__(self, indexes: Sequence[int]) -> None:
        self._indexes = indexes
        self._packed = bytearray()
        self._starts = array("Q", [0]) * len(indexes)
        self._ends = array("Q", [0]) * len(indexes)

    def add(self, index: int, runs: Iterable[Run]) -> None:
        position = bisect_left(self._indexes, index)
        self._starts[position] = len(self._packed)
        for run in runs:
            self._packed += _PACKED_RUN.pack(*run)
        self._ends[position] = len(self._packed)

    def of(self, index: int) -> list[Run]:
        """Return the runs of the Job with this index, which must be one of those that the log was made for."""
        position = bisect_left(self._indexes, index)
        packed = self._packed[self._starts[position] : self._ends[position]]
        return list(map(Run._make, _PACKED_RUN.iter_unpack(packed)))


@dataclass(slots=True, eq=False)
class _ReplayedJob(PlayedJob):
    index: int = 0
    """Its place in the input."""


class TreeClock(Playback):
    """Plays a tree's Jobs until all that are counted have left, and writes their runs to `log`."""

    def __init__(self, given: ReplayInput, tree: TreeInput, log: RunLog, decisions: DecisionCache) -> None:
        config = tree.state.snapshot.config
        weights = local_weights(tree)
        local_usage = None
        if any(tree.cluster.queues[name].members.inputs.usage_order for name in tree.state.quota):
            half_life = ASSUMED_HALF_LIFE if config.usage_half_life is None else config.usage_half_life
            local_usage = DecayingUsage(half_life, weights)
        super().__init__(tree.state.snapshot.recounted(()), given.start, local_usage, decisions=decisions)

        self._given = given
        self._tree = tree
        self._log = log
        self._counts_usage = bool(weights)
        self._resource_weights = dict(config.usage_weights)
        self._awaited = 0
        """How many of the counted Jobs that could start have not left."""

    def replay(self) -> Steps[None]:
        to_submit = array("I")
        for batch in batches(self._tree.indexes):
            for index in batch:
                recorded = self._given.jobs[index]
                self._awaited += self._is_awaited(index, recorded.submitted)
                run = recorded.run_at(self._given.start)
                if run:
                    job = self._to_play(index)
                    self.add_running(job, self._held(run, job.request), run.started)
                else:
                    to_submit.append(index)
            yield
        yield from self._run(events_of(map(self._to_play, to_submit)))

    def remaining(self) -> Iterator[PlayedJob]:
        """Yield the Jobs that have been submitted and have not left."""
        yield from self.running
        for jobs in self.waiting.values():
            yield from jobs
        if self._next_arrival and self._next_arrival.request.subject:
            yield self._next_arrival.request.subject

    def log_runs(self, job: PlayedJob) -> None:
        assert isinstance(job, _ReplayedJob)
        runs = []
        for run in job.runs:
            gpus = self._given.gpus_in(run.decision.usage.items())
            runs.append(Run(run.started, run.ended, gpus, run.preemption is not None))
        self._log.add(job.index, runs)

    def close(self) -> None:
        """Break the cycles of references, which the server's garbage collector may not look at for a day."""
        for job in self.remaining():
            _release(job)
        self._arrivals = iter(())

    def _is_over(self) -> bool:
        return not self._awaited or super()._is_over()

    def _leave(self, job: PlayedJob) -> None:
        assert isinstance(job, _ReplayedJob)
        self._awaited -= self._is_awaited(job.index, job.submitted)
        self.log_runs(job)
        _release(job)

    def _is_awaited(self, index: int, submitted: float) -> bool:
        return self._tree.routes[index].fits and self._given.start <= submitted < self._given.end

    def _to_play(self, index: int) -> PlayedJob:
        job = self._given.jobs[index]
        route = self._tree.routes[index]
        assert route.cluster_queue
        assert route.options
        run_time = self._given.run_times.of(job)
        order = QueueOrder(usage=0, negative_priority=-route.priority, queued_at=job.submitted)
        return _ReplayedJob(
            request=Request(route.cluster_queue, route.options, order, subject=None),
            submitted=job.submitted,
            seconds=run_time.seconds,
            resumes=run_time.resumes,
            check_seconds=job.check_seconds,
            deleted_at=math.inf if job.deleted_at is None else job.deleted_at,
            local_queue=share((job.namespace, job.local_queue)),
            usage=self._weighted_request(route.options) if self._counts_usage else 0,
            index=index,
        )

    def _weighted_request(self, options: FlavorOptions) -> float:
        total = 0.0
        for pod_set in options.pod_sets:
            for resource, amount in pod_set.amounts.items():
                total += self._resource_weights.get(resource, 1) * (base_units(resource, amount) or 0)
        return total

    def _held(self, run: RecordedRun, request: Request) -> Quantity:
        """Return the quota of a run under way at the start: in its own flavors, or else the first that it may use."""
        quotas = self.snapshot.tree.members[request.queue].quotas
        held = {FlavorResource(flavor or "", resource): amount for (flavor, resource), amount in run.held.items()}
        if held and all(pair in quotas for pair in held):
            return held
        steps = request.options.steps
        if not all(step.flavors for step in steps):
            return {pair: amount for pair, amount in held.items() if pair in quotas}
        return request.options.usage(tuple(next(iter(step.flavors)) for step in steps))


def _release(job: PlayedJob) -> None:
    """Drop the references that lead back to a Job, from its request and from the Jobs that preempted it."""
    job.request.subject = None
    job.runs = ()


def local_weights(tree: TreeInput) -> Mapping[LocalQueueKey, float]:
    """Return the weight of each LocalQueue that feeds a queue of the tree which is ordered by usage."""
    by_usage = {name for name, spec in tree.state.tree.members.items() if spec.orders_by_usage}
    weights: dict[LocalQueueKey, float] = {}
    for local in tree.cluster.view.all(kinds.LOCAL_QUEUES) if by_usage else ():
        if local.cluster_queue in by_usage:
            weights[local.namespace, local.name] = 1 if local.weight is None else local.weight
    return weights
