"""Plays the week through the scheduler."""

from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.diagnosis.cache.cluster import ClusterState
from kueue_board.forecast.playback import Playback, PlayedJob
from kueue_board.forecast.usage_order import DecayingUsage
from kueue_board.model.steps import finish
from kueue_board.model.store import Store
from kueue_board.scheduler.evaluate import Decision
from kueue_board.scheduler.ordering import QueueOrder, Request
from kueue_board.scheduler.snapshot import Admitted, CohortSnapshot
from kueue_board.sources.files import load_documents

from .arrivals import Submission, submissions
from .cluster import HALF_LIFE, HOUR, LOCAL_QUEUES, NOW, set_up
from .manifests import manifests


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


class _EveryCycle(Playback):
    """Spares no cycle, so that each Job which waits at the end has been tried as Kueue would have tried it."""

    def _worth_a_cycle(self, names: list[str]) -> list[str]:
        return names

    def _requeue(self) -> None:
        self.snapshot.requeue()


class Week:
    """The Jobs and the queues as they stand at the end of the week."""

    def __init__(self, seed: int) -> None:
        drawn = sorted(submissions(Random(seed)), key=lambda submission: submission.created)
        self.jobs = [Job(submission, *manifests(submission)) for submission in drawn]
        self.state = self._idle_state()
        self.snapshots: dict[str, CohortSnapshot] = {}
        self.waiting: list[Job] = []
        self.running: dict[Job, Admitted] = {}
        usage = DecayingUsage(HALF_LIFE, weights={})
        for tree in self.state.trees.values():
            self._play(list(tree.quota), usage)
        self.consumed = {key: usage.consumed(key, NOW) for key in LOCAL_QUEUES}
        """The GPUs of each LocalQueue, as a decaying average."""

    def _idle_state(self) -> ClusterState:
        """Return the cluster with every Job pending, and give each Job that can be queued its request."""
        store = Store((), from_files=True)
        load_documents(store, [*set_up(), *(job.workload for job in self.jobs)])
        state = StateBuilder().analyse(store.view(NOW))
        jobs_by_uid = {job.workload["metadata"]["uid"]: job for job in self.jobs}
        for info in state.infos():
            job = jobs_by_uid[info.workload.uid]
            if job.queue and info.workload.active:
                job.request = state.queues[job.queue].members.request(info)
        return state

    def _play(self, queues: list[str], usage: DecayingUsage) -> None:
        """Play the week in the queues of one cohort tree."""
        snapshot = self.state.snapshot(queues[0])
        assert snapshot
        jobs = {_to_play(job, job.request): job for job in self.jobs if job.request and job.queue in queues}
        playback = _EveryCycle(snapshot, self.jobs[0].submission.created, usage, retry_delay=0)
        finish(playback.play(jobs, until=NOW))

        self.snapshots |= dict.fromkeys(queues, playback.snapshot)
        self.running |= {jobs[played]: admitted for played, admitted in playback.running.items()}
        self.waiting += [jobs[played] for waiting in playback.waiting.values() for played in waiting]
        for played, job in jobs.items():
            job.ran = round(played.preempted_seconds)
            for run in played.runs:
                job.admitted = round(run.started)
                if run.preemption:
                    preemptor, cause = run.preemption
                    job.evictions.append(Eviction(round(run.ended), jobs[preemptor], cause))
                else:
                    job.decision = run.decision

    def line(self, queue: str) -> list[Job]:
        """Return the Jobs that wait in a ClusterQueue, in Kueue's order."""
        by_usage = self.snapshots[queue].tree.members[queue].orders_by_usage

        def order(job: Job) -> QueueOrder:
            assert job.request
            return job.request.order._replace(usage=self.consumed[job.local_queue] if by_usage else 0)

        return sorted((job for job in self.waiting if job.queue == queue), key=order)


def _to_play(job: Job, request: Request) -> PlayedJob:
    submission = job.submission
    return PlayedJob(
        request=request,
        submitted=submission.created,
        seconds=round(submission.hours * HOUR),
        resumes=True,
        local_queue=job.local_queue,
        usage=submission.pods * submission.gpus,
    )
