"""What one Workload or Job tells about run times."""

import re
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from ..model import kinds
from ..model.core import Job
from ..model.pod_set import Shape
from ..model.view import View
from ..model.workload import Workload

_GENERATED_SUFFIX = re.compile(r"(?<=.)[bcdfghjklmnpqrstvwxz2456789]{5}$")
_WORD = re.compile(r"[^-._]+")
_HASH = re.compile(r"\d+[a-z]")
_SERVICES = frozenset({"Deployment", "LeaderWorkerSet", "RayService", "StatefulSet"})
_NOT_AN_END = frozenset({"WorkloadSliceReplaced", "OutOfSync"})
_OUT_OF_TIME = "DeactivatedDueToMaximumExecutionTimeExceeded"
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


def stem(name: str) -> str:
    """`nightly-etl-29401920`, `nightly-etl-x7k2p` and `nightly-etl3` are all `nightly-etl`."""
    words = _WORD.findall(_GENERATED_SUFFIX.sub("", name))
    kept = words[:1] + [word for word in words[1:] if not _HASH.search(word)]
    return "-".join(filter(None, (word.rstrip("0123456789") for word in kept)))


def _size(shape: Shape | None) -> Hashable:
    """Without node selectors and tolerations, which Kueue adds to a Job that it starts."""
    return shape and hash(tuple((pod_set.pods, pod_set.containers) for pod_set in shape.pod_sets))


def _traits(record: Workload | Job, name: str, limit: int | None) -> Traits:
    queue = (record.namespace, record.local_queue)
    return _shared_traits(
        queue, stem(name), _size(record.shape), limit and limit.bit_length(), record.priority_class, record.user
    )


@lru_cache(maxsize=4096)
def _shared_traits(
    queue: LocalQueueKey,
    name_stem: str,
    size: Hashable,
    limit: int | None,
    priority_class: str | None,
    user: str | None,
) -> Traits:
    family = (queue[0], name_stem)
    return Traits(queue, name_stem.partition("-")[0], family, size, limit, priority_class, user)


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def traits_of(workload: Workload, job: Job | None) -> Traits:
    return _traits(workload, workload.job or workload.name, _least(workload.time_limit, job and job.deadline))


def time_allowed(workload: Workload, job: Job | None) -> int | None:
    """For one run. Kueue's limit counts earlier runs too; a Job's deadline starts afresh."""
    left = None if workload.time_limit is None else max(workload.time_limit - workload.past_run_seconds, 0)
    return _least(left, job and job.deadline)


def is_service(workload: Workload, view: View) -> bool:
    """It runs until someone stops it."""
    if workload.job_kind == "Pod":
        pods = (view.of(kind, workload.namespace).get(workload.job or "") for kind in (kinds.PODS, kinds.HELD_PODS))
        return any(pod and pod.deployment for pod in pods)
    return workload.job_kind in _SERVICES


def run_of_workload(workload: Workload, job: Job | None, ended: int | None = None) -> Run | None:
    """`ended` is for a Workload that was seen to vanish while it ran."""
    started = workload.since("Admitted")
    finished, evicted = workload.true_condition("Finished"), workload.true_condition("Evicted")
    if evicted and evicted.reason == _OUT_OF_TIME and evicted.since and workload.time_limit:
        return Run(traits_of(workload, job), evicted.since - workload.time_limit, evicted.since, cut_short=True)
    if started is None or workload.has_variants or workload.replaces:
        return None
    if finished:
        if finished.since is None or finished.reason in _NOT_AN_END:
            return None
        ended = finished.since
    elif evicted or not workload.active:
        return None
    if ended is not None and ended < started:
        return None
    allowed = time_allowed(workload, job)
    cut_short = ended is not None and allowed is not None and ended - started >= allowed - _CLOCK_SLACK
    return Run(traits_of(workload, job), started, ended, cut_short, started - (workload.created or started))


def run_of_job(job: Job) -> Run | None:
    """For a finished Job whose Workload is gone. Resuming a Job resets its start time, so that is its admission."""
    ended = job.ended.since if job.ended else None
    if job.ended is None or ended is None or job.started is None or ended < job.started:
        return None
    traits = _traits(job, job.name, job.deadline)
    return Run(
        traits, job.started, ended, job.ended.reason == "DeadlineExceeded", job.started - (job.created or job.started)
    )
