"""The clock, for Jobs whose submissions and run times are known. Times are seconds since the epoch."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from operator import attrgetter
from typing import NamedTuple

from ..model.steps import Steps
from ..scheduler.cycle import Cycle, run_cycle
from ..scheduler.evaluate import Decision, Mode
from ..scheduler.ordering import Request
from ..scheduler.quota import Quantity
from ..scheduler.snapshot import Admitted, CandidateOrder, CohortSnapshot
from .clock import RETRY_DELAY, Arrival, Clock
from .decisions import DecisionCache
from .reach import Reach
from .usage_order import DecayingUsage, LocalQueueKey

_MOST_PREEMPTIONS_AT_ONCE = 3
"""Evictions take no time here, so two Jobs could preempt each other for ever. This bounds one in an instant."""


class Preemption(NamedTuple):
    preemptor: "PlayedJob"
    cause: str


@dataclass(slots=True)
class PlayedRun:
    """One admission of a Job."""

    started: float
    decision: Decision
    ended: float = math.inf
    preemption: Preemption | None = None


@dataclass(slots=True, eq=False)
class PlayedJob:
    """A Job to play. The playback adds its `runs`, and makes it the subject of its request."""

    request: Request
    submitted: float
    seconds: float
    """How long it has to run."""
    resumes: bool = False
    """After a preemption it goes on from where it was. Otherwise it starts again."""
    check_seconds: float = 0
    """How long its admission checks take, during which it holds quota."""
    deleted_at: float = math.inf
    local_queue: LocalQueueKey = ("", None)
    usage: float = 0
    """What it adds to its LocalQueue's usage while it runs."""
    runs: tuple[PlayedRun, ...] = ()

    @property
    def preempted_seconds(self) -> float:
        return sum(run.ended - run.started for run in self.runs if run.preemption)


class _Deletion(Arrival):
    """The opposite of an arrival: a Job leaves its queue, if it still waits."""


def events_of(jobs: Iterable[PlayedJob]) -> Iterator[Arrival]:
    """Yield the arrivals and deletions of Jobs in order of time. The Jobs must be in order of submission."""
    deletions: list[tuple[float, int, _Deletion]] = []
    for serial, job in enumerate(jobs):
        while deletions and deletions[0][0] <= job.submitted:
            yield heappop(deletions)[-1]
        job.request.subject = job
        yield Arrival(job.submitted, job.request)
        if job.submitted <= job.deleted_at < math.inf:
            heappush(deletions, (job.deleted_at, serial, _Deletion(job.deleted_at, job.request)))
    while deletions:
        yield heappop(deletions)[-1]


class Playback(Clock):
    """Plays Jobs through one cohort tree, from the time `start`.

    With `local_usage`, the queues that ask for admission fair sharing are ordered by it.
    """

    def __init__(
        self,
        snapshot: CohortSnapshot,
        start: float,
        local_usage: DecayingUsage | None = None,
        retry_delay: float = RETRY_DELAY,
        decisions: DecisionCache | None = None,
    ) -> None:
        super().__init__(snapshot, decisions=decisions)
        self.time = start
        self.running: dict[PlayedJob, Admitted] = {}
        self.waiting: dict[str, dict[PlayedJob, None]] = {name: {} for name in self._names}
        """By ClusterQueue, each as an ordered set."""

        self._retry_delay = retry_delay
        self._reach = Reach(self.snapshot)
        self._until = math.inf
        self._quota_came_free = False
        self._deleted: dict[str, set[Request]] = defaultdict(set)
        """By ClusterQueue, the deleted Jobs that are still in its pending queue."""
        self._preemptions: Counter[Request] = Counter()
        """How often each Job has preempted in this instant."""

        self._local_usage = local_usage
        members = snapshot.tree.members
        self._ranks: dict[str, dict[LocalQueueKey, int]] = {}
        """For each queue that is ordered by usage, the rank of each of its LocalQueues."""
        if local_usage:
            self._ranks = {name: {} for name in self._names if members[name].orders_by_usage}

    def add_running(self, job: PlayedJob, usage: Quantity, since: float) -> None:
        """Add a Job that has held this quota since before the start."""
        job.request.subject = job
        order = CandidateOrder(running=True, priority=job.request.priority, negative_reserved_at=-since, uid="")
        workload = Admitted(job.request, usage, order)
        self.snapshot.add(workload)
        self._begin_run(workload, PlayedRun(since, Decision(Mode.FIT, usage=usage)))

    def play(self, jobs: Iterable[PlayedJob], until: float = math.inf) -> Steps[None]:
        """Submit the Jobs, and run the clock until no event is left before `until`."""
        self._until = until
        return self._run(events_of(sorted(jobs, key=attrgetter("submitted"))))

    def _is_over(self) -> bool:
        if super()._is_over():
            return True
        next_end = self._ends[0].time if self._ends else math.inf
        next_arrival = self._next_arrival.time if self._next_arrival else math.inf
        return min(next_end, next_arrival) > self._until

    # What happens to a Job

    def _arrive(self, arrival: Arrival) -> bool:
        if isinstance(arrival, _Deletion):
            return self._delete(arrival.request)
        job = arrival.request.subject
        self._wait(job)
        is_first_of_class = super()._arrive(arrival)
        return is_first_of_class or job.request.queue in self._ranks

    def _wait(self, job: PlayedJob) -> None:
        self.waiting[job.request.queue][job] = None
        ranks = self._ranks.get(job.request.queue)
        if ranks is not None:
            # A LocalQueue that is new has no rank yet, and so causes a reordering.
            job.request.order = job.request.order._replace(usage=ranks.setdefault(job.local_queue, -1))

    def _delete(self, request: Request) -> bool:
        job = request.subject
        queue = request.queue
        if job not in self.waiting[queue]:
            return False
        del self.waiting[queue][job]
        self._deleted[queue].add(request)
        self._drop_deleted(queue)
        self._leave(job)
        return True

    def _drop_deleted(self, queue: str) -> None:
        """Take out the deleted Jobs that are the first of their class. The others are not tried until they are."""
        deleted = self._deleted[queue]
        pending = self.snapshot.pending[queue]
        while deleted:
            firsts = [request for request in pending.firsts if request in deleted]
            if not firsts:
                return
            for request in firsts:
                pending.pop(request)
                deleted.remove(request)

    def _start(self, workload: Admitted, decision: Decision) -> None:
        job = workload.request.subject
        del self.waiting[job.request.queue][job]
        self._drop_deleted(job.request.queue)
        self._begin_run(workload, PlayedRun(self.time + job.check_seconds, decision))
        self._budget.spend(4)

    def _begin_run(self, workload: Admitted, run: PlayedRun) -> None:
        job = workload.request.subject
        seconds = job.seconds - job.preempted_seconds if job.resumes else job.seconds
        job.runs += (run,)
        self.running[job] = workload
        self._reach.count(workload, 1)
        self._schedule_end(min(run.started + seconds, job.deleted_at), workload)
        if self._local_usage:
            self._local_usage.add(job.local_queue, job.usage, self.time)

    def _finish(self, workload: Admitted) -> None:
        job = workload.request.subject
        if self.running.get(job) is workload:
            super()._finish(workload)
            self._end_run(job)
            self._leave(job)

    def _end_run(self, job: PlayedJob) -> None:
        run = job.runs[-1]
        run.ended = max(self.time, run.started)
        self._reach.count(self.running.pop(job), -1)
        self._quota_came_free = True
        if self._local_usage:
            self._local_usage.add(job.local_queue, -job.usage, self.time)

    def _leave(self, job: PlayedJob) -> None:
        """Note that a Job has finished or has been deleted. The playback needs it no longer."""

    # The cycles

    def _settle(self, may_admit: bool) -> Steps[None]:
        for name in self._ranks:
            self._order_by_usage(name)
        yield from super()._settle(may_admit)
        for request in self._preemptions:
            request.searches = True
        self._preemptions.clear()

    def _requeue(self) -> None:
        """Retry the inadmissible Workloads only after quota has come free, as Kueue does."""
        if self._quota_came_free:
            super()._requeue()
            self._quota_came_free = False

    def _worth_a_cycle(self, names: list[str]) -> list[str]:
        """Return the queues with a head that may start, and with them the StrictFIFO heads that may reserve quota.

        Other heads are set aside at once, where Kueue spends a cycle on each.
        """
        may_start = []
        blocked = []
        for name in names:
            pending = self.snapshot.pending[name]
            for request in pending.in_turn():
                self._budget.spend(1)
                if self._reach.may_start(request):
                    may_start.append(name)
                    break
                if pending.strict:
                    blocked.append(name)
                else:
                    pending.set_aside(request)
        return may_start + blocked if may_start else []

    def _note_cycle(self, cycle: Cycle) -> None:
        for request, decision in cycle.preemptors:
            self._preemptions[request] += 1
            request.searches = self._preemptions[request] < _MOST_PREEMPTIONS_AT_ONCE
            for target in decision.targets:
                victim = target.workload.request.subject
                victim.runs[-1].preemption = Preemption(request.subject, target.cause)
                self._end_run(victim)
                self._wait(victim)
            self._drop_deleted(request.queue)
        super()._note_cycle(cycle)
        if cycle.preemptors:
            self._requeue()
            # Victims take a while to stop, so a preemptor is tried again before they are.
            self._note_cycle(run_cycle(self.snapshot, self.time, [head.request.queue for head in cycle.preemptors]))

    def _order_by_usage(self, name: str) -> None:
        """Queue a ClusterQueue's waiting Jobs afresh, if the order of its LocalQueues has changed."""
        assert self._local_usage
        usages = {key: self._local_usage.weighted(key, self.time) for key in self._ranks[name]}
        rank_of = {usage: rank for rank, usage in enumerate(sorted(set(usages.values())))}
        ranks = {key: rank_of[usage] for key, usage in usages.items()}
        self._budget.spend(len(ranks) // 4)
        if ranks == self._ranks[name]:
            return
        self._ranks[name] = ranks
        self.snapshot.pending.pop(name, None)
        self._deleted[name].clear()
        self._budget.spend(len(self.waiting[name]) // 2)
        for job in self.waiting[name]:
            job.request.order = job.request.order._replace(usage=ranks[job.local_queue])
            self.snapshot.enqueue(job.request)
