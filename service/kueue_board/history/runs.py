"""What one Workload or Job tells about run times."""

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ..model import kinds
from ..model.core import Job
from ..model.pod_set import PodSet
from ..model.view import View
from ..model.workload import Workload
from .log import AdmittedRun, WorkloadLog

_GENERATED_SUFFIX = re.compile(r"(?<=.)[bcdfghjklmnpqrstvwxz2456789]{5}$")
_WORD = re.compile(r"[^-._]+")
_HASH = re.compile(r"\d+[a-z]")
_SERVICES = frozenset({"Deployment", "LeaderWorkerSet", "RayService", "StatefulSet"})
NOT_AN_END = frozenset({"WorkloadSliceReplaced", "OutOfSync"})
OUT_OF_TIME = "DeactivatedDueToMaximumExecutionTimeExceeded"
_CLOCK_SLACK = 2

LocalQueueKey = tuple[str, str | None]
Family = tuple[str, str]


class Traits(NamedTuple):
    """The ways in which Jobs can be alike. The history shows which of them matter."""

    queue: LocalQueueKey
    first_word: str
    family: Family
    """The namespace, and the name without its serial numbers."""
    size: Hashable
    limit: int | None
    """The binary logarithm of its time limit, so that near limits are alike."""
    priority_class: str | None
    user: str | None


class Run(NamedTuple):
    """A spell of holding quota."""

    traits: Traits
    started: int
    ended: int | None
    cut_short: bool = False
    """Its time limit ended it, so the work would have taken longer."""
    waited: int = 0

    @property
    def complete(self) -> bool:
        return self.ended is not None and not self.cut_short


RecordedRuns = Mapping[str, Mapping[str, Run]]
"""By namespace, and by `identity_of`."""
NO_RECORDED_RUNS: RecordedRuns = {}


def identity_of(job_kind: str | None, job_uid: str | None, uid: str | None, name: str) -> str:
    """Return a key that is the same for a batch Job and its Workload, so that their run counts once."""
    if job_kind == "Job" and job_uid:
        return job_uid
    return uid or name


def job_of(workload: Workload, view: View) -> Job | None:
    return workload.job_among(view.of(kinds.JOBS, workload.namespace))


def stem(name: str) -> str:
    """Return a name without its serial numbers: `nightly-etl` for `nightly-etl-29401920` and `nightly-etl-x7k2p`."""
    words = _WORD.findall(_GENERATED_SUFFIX.sub("", name))
    kept = words[:1] + [word for word in words[1:] if not _HASH.search(word)]
    return "-".join(filter(None, (word.rstrip("0123456789") for word in kept)))


def size_of(pod_sets: tuple[PodSet, ...]) -> Hashable:
    """Return a value that equal requests share. It leaves out the selectors and tolerations that Kueue adds."""
    return hash(tuple((pod_set.pods, pod_set.containers) for pod_set in pod_sets))


@lru_cache(maxsize=4096)
def shared_traits(
    queue: LocalQueueKey,
    name_stem: str,
    size: Hashable,
    time_limit: int | None,
    priority_class: str | None,
    user: str | None,
) -> Traits:
    """Return the traits with these values, as one object for the Jobs that share them."""
    namespace, _ = queue
    first_word, _, _ = name_stem.partition("-")
    limit = time_limit and time_limit.bit_length()
    return Traits(queue, first_word, (namespace, name_stem), size, limit, priority_class, user)


def _traits(record: Workload | Job, name: str, time_limit: int | None) -> Traits:
    queue = (record.namespace, record.local_queue)
    size = size_of(record.shape.pod_sets) if record.shape else None
    return shared_traits(queue, stem(name), size, time_limit, record.priority_class, record.user)


def traits_of(workload: Workload, job: Job | None) -> Traits:
    return _traits(workload, workload.job or workload.name, time_limit_of(workload, job))


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def time_limit_of(workload: Workload, job: Job | None) -> int | None:
    """Return the lesser of Kueue's limit and the Job's deadline."""
    return _least(workload.time_limit, job.deadline if job else None)


def time_allowed(workload: Workload, job: Job | None) -> int | None:
    """Return the longest that one run may last. Kueue's limit counts earlier runs too, and a deadline does not."""
    left = None if workload.time_limit is None else max(workload.time_limit - workload.past_run_seconds, 0)
    return _least(left, job.deadline if job else None)


def is_cut_short(seconds: int, allowed: int | None) -> bool:
    """Return whether a run lasted until its time limit."""
    return allowed is not None and seconds >= allowed - _CLOCK_SLACK


def is_service(workload: Workload, view: View) -> bool:
    """Return whether a Workload runs until someone stops it."""
    if workload.job_kind == "Pod":
        pods = (view.of(kind, workload.namespace).get(workload.job or "") for kind in (kinds.PODS, kinds.HELD_PODS))
        return any(pod and pod.deployment for pod in pods)
    return workload.job_kind in _SERVICES


def tells_run_time(log: WorkloadLog, run: AdmittedRun, reason: str | None) -> bool:
    """Return whether a recorded run shows how long its Job takes. One that is deleted as it ends does too."""
    if log.service or log.replaces or not run.end_known:
        return False
    if run.ending in ("finished", "deleted"):
        return reason not in NOT_AN_END
    return reason == OUT_OF_TIME


def run_of_workload(workload: Workload, job: Job | None) -> Run | None:
    """Return a Workload's present or last run, or None if that says nothing of how long its Job takes."""
    evicted = workload.true_condition("Evicted")
    if evicted and evicted.reason == OUT_OF_TIME and evicted.since and workload.time_limit:
        return Run(traits_of(workload, job), evicted.since - workload.time_limit, evicted.since, cut_short=True)

    started = workload.since("Admitted")
    if started is None or workload.has_variants or workload.replaces:
        return None
    waited = started - (workload.created or started)
    finished = workload.true_condition("Finished")
    if finished is None:
        is_stopping = evicted is not None or not workload.active
        return None if is_stopping else Run(traits_of(workload, job), started, None, waited=waited)
    if finished.since is None or finished.since < started or finished.reason in NOT_AN_END:
        return None
    cut_short = is_cut_short(finished.since - started, time_allowed(workload, job))
    return Run(traits_of(workload, job), started, finished.since, cut_short, waited)


def run_of_job(job: Job) -> Run | None:
    """Return the run of a finished Job. Resuming a Job resets its start time, so that is its admission."""
    end = job.ended
    if end is None or end.since is None or job.started is None or end.since < job.started:
        return None
    waited = job.started - (job.created or job.started)
    return Run(_traits(job, job.name, job.deadline), job.started, end.since, end.reason == "DeadlineExceeded", waited)
