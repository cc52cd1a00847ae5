"""Plays the week through the scheduler."""

from collections import deque
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.diagnosis.cache.cluster import ClusterState
from kueue_board.model.store import Store
from kueue_board.scheduler.cycle import run_cycle
from kueue_board.scheduler.evaluate import Decision
from kueue_board.scheduler.ordering import Request
from kueue_board.scheduler.snapshot import Admitted, CohortSnapshot
from kueue_board.sources.files import load_documents

from .arrivals import Submission, submissions
from .cluster import HALF_LIFE, HOUR, LOCAL_QUEUES, NOW, set_up
from .manifests import manifests

_MOST_CYCLES = 1000


class Eviction(NamedTuple):
    time: int
    preemptor: "Job"
    cause: str


@dataclass(eq=False)
class Job:
    submission: Submission
    owner: Any
    workload: Any
    request: Request | None = None
    decision: Decision | None = None
    """What it holds, or held when it finished."""
    admitted: int = 0
    ran: int = 0
    """Seconds, before its evictions. It resumes from a checkpoint."""
    evictions: list[Eviction] = field(default_factory=list)

    @property
    def local_queue(self) -> tuple[str, str]:
        namespace, name, _ = self.submission.path.split("/")
        return namespace, name

    @property
    def queue(self) -> str | None:
        return LOCAL_QUEUES.get(self.local_queue)

    @property
    def ends(self) -> int:
        return self.admitted + round(self.submission.hours * HOUR) - self.ran

    @property
    def finished(self) -> bool:
        return self.decision is not None and self.ends <= NOW


class Week:
    def __init__(self, seed: int) -> None:
        drawn = sorted(submissions(Random(seed)), key=lambda each: each.created)
        self.jobs = [Job(each, *manifests(each)) for each in drawn]
        self.state = self._idle_state()
        trees = {tree: self.state.snapshot(next(iter(tree.quota))) for tree in self.state.trees.values()}
        copies = {tree: snapshot.copy() for tree, snapshot in trees.items() if snapshot}
        self.snapshots = {name: copies[tree] for name, tree in self.state.tree_of.items()}
        self.waiting: list[Job] = []
        self.running: dict[Job, Admitted] = {}
        self.consumed = dict.fromkeys(LOCAL_QUEUES, 0.0)
        """The GPUs of each LocalQueue, as a decaying average."""
        self._now = drawn[0].created
        self._play(deque(job for job in self.jobs if job.request))

    def _idle_state(self) -> ClusterState:
        store, workloads = Store((), from_files=True), {job.workload["metadata"]["uid"]: job for job in self.jobs}
        load_documents(store, [*set_up(), *(job.workload for job in self.jobs)])
        state = StateBuilder().analyse(store.view(NOW))
        for info in state.infos():
            job = workloads[info.workload.uid]
            if job.queue and info.workload.active and (request := state.queues[job.queue].members.request(info)):
                job.request, request.subject = request, job
        return state

    def _play(self, coming: deque[Job]) -> None:
        while self._now < NOW:
            times = [job.ends for job in self.running] + ([coming[0].submission.created] if coming else [])
            self._advance(min(NOW, *times))
            changed = [job for job in self.running if job.ends <= self._now]
            for job in changed:
                self.snapshots[job.queue or ""].remove(self.running.pop(job))
            while coming and coming[0].submission.created <= self._now:
                changed.append(coming[0])
                self.waiting.append(coming.popleft())
            for snapshot in dict.fromkeys(self.snapshots[job.queue or ""] for job in changed):
                self._schedule(snapshot)

    def _advance(self, now: int) -> None:
        kept, self._now = 0.5 ** ((now - self._now) / HALF_LIFE), now
        self.consumed = {key: amount * kept for key, amount in self.consumed.items()}
        for job in self.running:
            self.consumed[job.local_queue] += (1 - kept) * job.submission.pods * job.submission.gpus
        for job in self.waiting:
            self._rank(job)

    def _rank(self, job: Job) -> Request:
        assert job.request
        if self.snapshots[job.request.queue].tree.members[job.request.queue].orders_by_usage:
            job.request.order = job.request.order._replace(usage=self.consumed[job.local_queue])
        return job.request

    def line(self, queue: str) -> list[Job]:
        return sorted((job for job in self.waiting if job.queue == queue), key=lambda job: self._rank(job).order)

    def _schedule(self, snapshot: CohortSnapshot) -> None:
        snapshot.pending.clear()
        for job in self.waiting:
            if job.queue in snapshot.tree.members:
                snapshot.enqueue(self._rank(job))
        preempting: list[str] = []
        for _ in range(_MOST_CYCLES):
            # Victims take a while to stop, so a preemptor is tried again before they are.
            cycle = run_cycle(snapshot, self._now, preempting)
            for request, decision in cycle.preemptors:
                for target in decision.targets:
                    victim = target.workload.request.subject
                    del self.running[victim]
                    victim.evictions.append(Eviction(self._now, request.subject, target.cause))
                    victim.decision, victim.ran = None, victim.ran + self._now - victim.admitted
                    self.waiting.append(victim)
                snapshot.requeue()
            for admitted, decision in cycle.admitted.items():
                job = admitted.request.subject
                job.decision, job.admitted, self.running[job] = decision, self._now, admitted
                self.waiting.remove(job)
            if not (cycle.changed or preempting):
                return
            preempting = [head.request.queue for head in cycle.preemptors]
        raise RuntimeError("the scheduler does not come to rest")
