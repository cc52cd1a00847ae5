"""The runs that the estimates can learn from: those that the cluster's objects tell of, and the record's."""

from collections.abc import Mapping
from typing import NamedTuple

from ..history.runs import (
    LocalQueueKey,
    RecordedRuns,
    Run,
    identity_of,
    is_service,
    job_of,
    run_of_job,
    run_of_workload,
)
from ..model import kinds
from ..model.core import Job, queued_parent
from ..model.steps import Steps, batches
from ..model.view import View
from ..model.workload import Workload

_NO_RUNS: Mapping[str, Run] = {}


class _Namespace(NamedTuple):
    """What one namespace's runs were made from."""

    workloads: Mapping[str, Workload]
    jobs: Mapping[str, Job]
    recorded: Mapping[str, Run]
    by_workload: Mapping[str, Run]
    by_job: Mapping[str, Run]
    by_queue: Mapping[LocalQueueKey, Mapping[str, Run]]


_EMPTY = _Namespace({}, {}, {}, {}, {}, {})


class KnownRuns:
    """The runs by LocalQueue. It remembers none of its own, and an update costs a pass over the changed namespaces."""

    def __init__(self) -> None:
        self.runs: Mapping[LocalQueueKey, Mapping[str, Run]] = {}
        self._namespaces: dict[str, _Namespace] = {}

    def update(self, view: View, recorded: RecordedRuns) -> Steps[None]:
        namespaces = {}
        for name in sorted({*view.namespaces(kinds.WORKLOADS), *view.namespaces(kinds.JOBS), *recorded}):
            last = self._namespaces.get(name, _EMPTY)
            namespaces[name] = yield from _updated(last, view, name, recorded.get(name, _NO_RUNS))
        self._namespaces = namespaces
        self.runs = {queue: runs for namespace in namespaces.values() for queue, runs in namespace.by_queue.items()}


def _updated(last: _Namespace, view: View, name: str, recorded: Mapping[str, Run]) -> Steps[_Namespace]:
    workloads = view.of(kinds.WORKLOADS, name)
    jobs = view.of(kinds.JOBS, name)
    if workloads is last.workloads and jobs is last.jobs and recorded is last.recorded:
        return last
    by_workload = last.by_workload if workloads is last.workloads else (yield from _of_workloads(last, workloads, view))
    by_job = last.by_job if jobs is last.jobs else (yield from _of_jobs(last, jobs))

    # Of two accounts of one run, the later one here is the better.
    by_identity = {jobs[job].uid or job: run for job, run in by_job.items()} | dict(recorded)
    for names in batches(by_workload, 4096):
        for workload in map(workloads.__getitem__, names):
            identity = identity_of(workload.job_kind, workload.job_uid, workload.uid, workload.name)
            by_identity[identity] = by_workload[workload.name]
        yield
    by_queue: dict[LocalQueueKey, dict[str, Run]] = {}
    for batch in batches(by_identity.items(), 8192):
        for identity, run in batch:
            by_queue.setdefault(run.traits.queue, {})[identity] = run
        yield
    return _Namespace(workloads, jobs, recorded, by_workload, by_job, by_queue)


def _of_workloads(last: _Namespace, workloads: Mapping[str, Workload], view: View) -> Steps[dict[str, Run]]:
    found = {}
    for batch in batches(workloads.items(), 4096):
        for name, workload in batch:
            if last.workloads.get(name) is workload:
                run = last.by_workload.get(name)
            else:
                run = None if is_service(workload, view) else run_of_workload(workload, job_of(workload, view))
            if run:
                found[name] = run
        yield
    return found


def _of_jobs(last: _Namespace, jobs: Mapping[str, Job]) -> Steps[dict[str, Run]]:
    found = {}
    for batch in batches(jobs.items(), 4096):
        for name, job in batch:
            if job.ended and job.local_queue and not queued_parent(job.parent):
                run = last.by_job.get(name) if last.jobs.get(name) is job else run_of_job(job)
                if run:
                    found[name] = run
        yield
    return found
