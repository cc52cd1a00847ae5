"""The runs that the cluster holds, and those that it has held since start-up."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..model import kinds
from ..model.core import Job
from ..model.kinds import Kind
from ..model.steps import Steps, batches
from ..model.view import View
from ..model.workload import Workload
from .runs import Family, LocalQueueKey, Run, is_service, run_of_job, run_of_workload

MOST_ENDED_RUNS = 10_000
_LONGEST_GAP = 30
"""Seconds without a look, after which the time when a running Workload vanished is unknown."""


def job_of(workload: Workload, view: View) -> Job | None:
    return workload.job_among(view.of(kinds.JOBS, workload.namespace))


def _identity(workload: Workload) -> str:
    """The same for a batch Job and its Workload, so that their run counts once."""
    return (workload.job_kind == "Job" and workload.job_uid) or workload.uid or workload.name


class History:
    """Each look at a view costs a pass over the namespaces that changed."""

    def __init__(self, most_ended_runs: int = MOST_ENDED_RUNS) -> None:
        self.runs: dict[LocalQueueKey, dict[str, Run]] = {}
        self._most_ended = most_ended_runs
        self._ended = 0
        self._seen: dict[Kind[Any], Mapping[str, Mapping[str, Any]]] = {kinds.WORKLOADS: {}, kinds.JOBS: {}}
        self._looked_at: dict[str, int] = {}

    def observe(self, view: View) -> Steps[None]:
        for kind, before in self._seen.items():
            after = view.records[kind]
            for namespace in sorted(before.keys() | after.keys()):
                old, new = before.get(namespace, {}), after.get(namespace, {})
                if old is not new:
                    yield from self._compare(old, new, view)
            self._seen[kind] = after
        for namespace in list(self._looked_at.keys() - self._seen[kinds.WORKLOADS].keys()):
            del self._looked_at[namespace]
        for namespace in self._seen[kinds.WORKLOADS]:
            if (source_status := view.source_status(kinds.WORKLOADS, namespace)) and source_status.state == "ok":
                self._looked_at[namespace] = view.now

    def _compare(self, old: Mapping[str, Any], new: Mapping[str, Any], view: View) -> Steps[None]:
        for batch in batches(old.items(), 4096):
            for name, record in batch:
                successor = new.get(name)
                if (
                    successor is not record
                    and isinstance(record, Workload)
                    and (not successor or successor.uid != record.uid)
                ):
                    self._note_vanished(record, view)
            yield
        for batch in batches(new.items()):
            for name, record in batch:
                if old.get(name) is record:
                    continue
                if isinstance(record, Workload):
                    self._note_workload(record, view)
                else:
                    self._note_job(record)
            if self._ended > 1.25 * self._most_ended:
                yield from self._forget_oldest()
            yield

    def _note_workload(self, workload: Workload, view: View) -> None:
        run = None if is_service(workload, view) else run_of_workload(workload, job_of(workload, view))
        self._put((workload.namespace, workload.local_queue), _identity(workload), run)

    def _note_vanished(self, workload: Workload, view: View) -> None:
        """A Job that is deleted as it ends, or to end it, is never seen as finished."""
        queue, identity = (workload.namespace, workload.local_queue), _identity(workload)
        run = self.runs.get(queue, {}).get(identity)
        if run and run.ended is None:
            job = job_of(workload, view)
            watched = view.now - self._looked_at.get(workload.namespace, 0) <= _LONGEST_GAP
            seen = run_of_workload(workload, job, view.now) if watched else None
            self._put(queue, identity, (run_of_job(job) if job else None) or seen)

    def _note_job(self, job: Job) -> None:
        queue, identity = (job.namespace, job.local_queue), job.uid or job.name
        is_child = job.parent is not None and job.parent.kind != "CronJob"
        if job.local_queue and not is_child and identity not in self.runs.get(queue, ()) and (run := run_of_job(job)):
            self._put(queue, identity, run)

    def _put(self, queue: LocalQueueKey, identity: str, run: Run | None) -> None:
        runs = self.runs.setdefault(queue, {})
        if (old := runs.pop(identity, None)) and old.ended is not None:
            self._ended -= 1
        if run:
            runs[identity] = run
            self._ended += run.ended is not None
        elif not runs:
            del self.runs[queue]

    def _forget_oldest(self) -> Steps[None]:
        """Take from the largest families first. Going by start, and not by end, favours no run time."""
        families: dict[Family, list[tuple[int, str, LocalQueueKey, bool]]] = defaultdict(list)
        for queue, runs in self.runs.items():
            for batch in batches(runs.items(), 2048):
                for identity, run in batch:
                    families[run.traits.family].append((-run.started, identity, queue, run.ended is not None))
                yield
        ranked = []
        for members in families.values():
            newer_ended = 0
            for age, identity, queue, ended in sorted(members):
                ranked.append((newer_ended, age, identity, queue, ended))
                newer_ended += ended
            yield
        ranked.sort()
        while self._ended > self._most_ended:
            _, _, identity, queue, _ = ranked.pop()
            self._put(queue, identity, None)
            if len(ranked) % 1024 == 0:
                yield
