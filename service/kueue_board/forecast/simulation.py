"""One possible future of a cohort tree: the clock, with run times that are drawn. Times are seconds from now."""

import math
from collections.abc import Iterable, Sequence
from random import Random

from ..model.steps import Steps
from ..scheduler.evaluate import Decision
from ..scheduler.snapshot import Admitted, CohortSnapshot
from .clock import Arrival, Batching, Clock
from .decisions import DecisionCache
from .estimate import WorkloadKey
from .free_quota import FreeQuotaTimeline, note_free_quota
from .run_times import RunTimeDraws
from .scenario import Queue, Task

_QUEUES_PER_BATCHED_END = 4
"""A cycle costs more with each queue, so a batch may hold one more end for every so many queues."""
_RUNNING_PER_BATCHED_END = 30
"""But only one more for every so many Workloads that run, so that a batch frees little of the quota."""
_BATCH_LATENESS = 1.05
"""A batch delays an end by at most 5% of its time from now."""


class Simulation(Clock):
    """One future, to be played once. The usage of `snapshot` must be that of the queues' holders.

    It gives two results: when each waiting Workload `starts`, and a sample for each of the `timelines`, which record
    how much quota is free at each moment and so answer dry runs.
    """

    def __init__(
        self,
        snapshot: CohortSnapshot,
        queues: Sequence[Queue],
        now: int,
        run_times: RunTimeDraws,
        rng: Random,
        timelines: dict[str, FreeQuotaTimeline],
        decisions: DecisionCache | None = None,
    ) -> None:
        super().__init__(snapshot, now, decisions)
        self.starts: dict[WorkloadKey, float] = {}
        """When each of the Workloads that wait today first starts."""
        self.exhausted = False
        """Whether the starts or the timelines used up their budget."""
        self.cost = 0
        """The computation that the starts took, in the units of a Budget. The timelines add nothing to it."""

        self._queues = {queue.name: queue for queue in queues}
        self._run_times = run_times
        self._rng = rng
        self._timelines = timelines
        self._timeline_cost = 0
        self._unstarted = sum(len(queue.line) + len(queue.returning) for queue in queues)
        self._just_admitted: dict[Admitted, Decision] = {}
        """Those admitted since the timelines last took note."""

    def play(self, arrivals: Iterable[Arrival], budget: int) -> Steps[None]:
        """Run the clock until all that wait have started. With timelines to fill, go on until all have ended.

        It stops sooner if no event is left, or if the computation exceeds `budget`, in the units of a Budget. The
        `arrivals` must be in order of time.
        """
        self._budget_limit = budget
        yield from self._set_up()
        self._batching = _batching_for(len(self._queues), running=len(self._ends))
        yield from self._run(arrivals)

    def _set_up(self) -> Steps[None]:
        """Draw an end for each Workload that holds quota, and queue those that wait."""
        for timeline in self._timelines.values():
            timeline.begin_sample()
        for queue in self._queues.values():
            for workload, elapsed, stuck in queue.holders:
                if stuck:
                    continue
                remaining = 0.0
                if workload.order.running:
                    remaining = self._run_time(workload.request.subject, elapsed) - elapsed
                self._schedule_end(remaining, workload)
                yield
            for request in queue.line:
                self.snapshot.enqueue(request)
            yield

    def _settle(self, may_admit: bool) -> Steps[None]:
        had_unstarted = self._unstarted > 0
        yield from super()._settle(may_admit)
        if may_admit:
            yield from self._note_free_quota()
        if had_unstarted:
            self.cost = self._budget.spent
        if not self._unstarted:
            self._next_arrival = None  # The timelines go on without later arrivals.

    def _is_over(self) -> bool:
        has_nothing_to_learn = not self._unstarted and not self._timelines
        if has_nothing_to_learn or super()._is_over():
            return True
        if self._has_budget_left():
            return False
        self.exhausted = True
        return True

    def _arrive(self, arrival: Arrival) -> bool:
        blocked_at = self._queues[arrival.request.queue].blocked_at
        if blocked_at is not None and arrival.request.priority <= blocked_at:
            return False
        return super()._arrive(arrival)

    def _note_free_quota(self) -> Steps[None]:
        """Add this moment to the timelines. They have a budget of their own, so that no start depends on them."""
        if self._timelines:
            spent_before = self._budget.spent
            yield from note_free_quota(self._timelines, self.time, self.snapshot, self._just_admitted)
            self._timeline_cost += self._budget.spent - spent_before
            self._budget.spent = spent_before
            if self._timeline_cost > self._budget_limit:
                self._timelines = {}
                self.exhausted = True
        self._just_admitted.clear()

    def _start(self, workload: Admitted, decision: Decision) -> None:
        """Record the start of a Workload that has got quota, and draw its end. Its admission checks come first."""
        task = workload.request.subject
        check_delays = self._queues[workload.request.queue].check_delays
        start = self.time
        if check_delays:
            start += self._rng.choice(check_delays)
        self._schedule_end(start + self._run_time(task), workload)
        self._just_admitted[workload] = decision
        self._budget.spend(2 + len(workload.usage) // 4)
        if task.key and task.key not in self.starts:
            self.starts[task.key] = start
            self._unstarted -= 1

    def _run_time(self, task: Task, elapsed: float = 0) -> float:
        """Draw the whole run time of a Workload that has run for `elapsed`, within its time limit."""
        if task.endless:
            seconds = math.inf
        elif task.seconds:
            seconds = task.seconds
        else:
            seconds = self._run_times.seconds(task.traits, elapsed)
        if task.time_limit is None:
            return seconds
        return max(min(seconds, task.time_limit), elapsed)


def _batching_for(queues: int, running: int) -> Batching:
    """Return how many ends share a round of cycles: one, unless the tree has many queues and much is running."""
    further_ends = min(queues // _QUEUES_PER_BATCHED_END, running // _RUNNING_PER_BATCHED_END)
    if not further_ends:
        return Batching()
    return Batching(1 + further_ends, _BATCH_LATENESS)
