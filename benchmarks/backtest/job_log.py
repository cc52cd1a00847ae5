"""Replay a job log in the Standard Workload Format through one ClusterQueue, and score the estimates at moments of it.

Sizes, run times, time limits, users and arrivals are the log's. Starts are not: `play` applies Kueue's rule for one
queue without priorities. It shares no code with the forecast.
"""

import gzip
import heapq
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.backtest.manifests import GPU, KUEUE, Manifest
from benchmarks.backtest.recording import to_instant
from benchmarks.backtest.score import Outcome, outcomes_in
from benchmarks.backtest.synthetic import EPOCH
from kueue_board.diagnosis.cache.builder import StateBuilder
from tests.support.states import store_of

HOUR = 3600
RETENTION = 14 * 24 * HOUR
"""How long a finished Workload stays."""
FEWEST_WAITING = 5
_FIELDS = 18
_PROCESSORS = re.compile(r"^;\s*MaxProcs:\s*(\d+)", re.MULTILINE)


class LogError(ValueError):
    pass


class Job(NamedTuple):
    created: int
    seconds: int
    size: int
    limit: int | None
    user: int | None


class Log(NamedTuple):
    jobs: Sequence[Job]
    """In order of creation."""
    quota: int


class Setting(NamedTuple):
    strict: bool
    limits: bool
    """Whether the Workloads declare the log's time limits."""

    def __str__(self) -> str:
        return f"{'StrictFIFO' if self.strict else 'BestEffortFIFO'} {'with' if self.limits else 'without'} limits"


SETTINGS = [Setting(strict, limits) for strict in (False, True) for limits in (True, False)]


def read(path: Path, quota: int | None = None) -> Log:
    """Plain or gzipped. The quota is the machine's size, unless it is given. Jobs that never ran or cannot fit go."""
    try:
        data = path.read_bytes()
        text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")
    except (OSError, EOFError, zlib.error) as error:
        raise LogError(f"{path} cannot be read: {error}") from error
    jobs = []
    for number, line in enumerate(text.splitlines(), 1):
        if fields := line.partition(";")[0].split():
            try:
                values = [int(float(fields[index])) for index in range(_FIELDS)]
            except (ValueError, IndexError, OverflowError):
                raise LogError(f"{path}, line {number}: a job has {_FIELDS} numbers") from None
            _, created, _, seconds, allocated, _, _, requested, limit, _, _, user, *_ = values
            seconds, size = min(seconds, limit) if limit > 0 else seconds, allocated if allocated > 0 else requested
            if created >= 0 and seconds > 0 and size > 0:
                jobs.append(Job(created, seconds, size, limit if limit > 0 else None, user if user >= 0 else None))
    header = _PROCESSORS.search(text)
    quota = quota or (int(header[1]) if header else max((job.size for job in jobs), default=0))
    if not (jobs := sorted((job for job in jobs if job.size <= quota), key=lambda job: job.created)):
        raise LogError(f"{path} has no job that ran and that fits in {quota} processors")
    return Log(jobs, quota)


def play(log: Log, strict: bool) -> list[int]:
    """Each Job's start: in order of arrival, whatever fits. StrictFIFO stops at the first that does not."""
    events = [(job.created, True, index) for index, job in enumerate(log.jobs)]
    starts, free, waiting = [0] * len(log.jobs), log.quota, []
    while events:
        now, arrives, index = heapq.heappop(events)
        if arrives:
            waiting.append(index)
        else:
            free += log.jobs[index].size
        for index in list(waiting):
            if log.jobs[index].size <= free:
                starts[index], free = now, free - log.jobs[index].size
                waiting.remove(index)
                heapq.heappush(events, (now + log.jobs[index].seconds, False, index))
            elif strict:
                break
    return starts


def moments(log: Log, starts: Sequence[int], count: int, tuning: bool) -> list[int]:
    """Spread evenly over the hours at which a few Jobs wait. Every other two weeks are held out from tuning."""
    first = log.jobs[0].created
    waiting = [0] * ((max(starts) - first) // HOUR + 1)
    for job, start in zip(log.jobs, starts, strict=True):
        for hour in range(-((first - job.created) // HOUR), -((first - start) // HOUR)):
            waiting[hour] += 1
    busy = [
        first + hour * HOUR
        for hour, jobs in enumerate(waiting[: (log.jobs[-1].created - first) // HOUR])
        if jobs >= FEWEST_WAITING and hour * HOUR >= RETENTION and (hour * HOUR // RETENTION % 2 == 0) == tuning
    ]
    count = min(count, len(busy))
    return [busy[(2 * index + 1) * len(busy) // (2 * count)] for index in range(count)]


def _condition(condition_type: str, since: int, reason: str) -> dict[str, str]:
    return {"type": condition_type, "status": "True", "reason": reason, "lastTransitionTime": to_instant(EPOCH + since)}


def _object(kind: str, name: str, spec: Any, status: Any = None, **meta: Any) -> Manifest:
    meta = {"name": name, "uid": f"{kind}/{name}", **meta}
    return {"apiVersion": KUEUE, "kind": kind, "metadata": meta, "spec": spec, "status": status or {}}


def _workload(name: str, job: Job, start: int, now: int, limits: bool) -> Manifest:
    template = {"spec": {"containers": [{"name": "main", "resources": {"requests": {GPU: 1}}}]}}
    spec: Manifest = {"queueName": "main", "priority": 0}
    spec["podSets"] = [{"name": "main", "count": job.size, "template": template}]
    if limits and job.limit:
        spec["maximumExecutionTimeSeconds"] = job.limit
    status: Manifest = {}
    if start <= now:
        assignment = {"name": "main", "count": job.size, "flavors": {GPU: "gpu"}, "resourceUsage": {GPU: job.size}}
        status["admission"] = {"clusterQueue": "main", "podSetAssignments": [assignment]}
        status["conditions"] = [_condition(each, start, each) for each in ("QuotaReserved", "Admitted")]
    if start + job.seconds <= now:
        status["conditions"].append(_condition("Finished", start + job.seconds, "Succeeded"))
    return _object(
        *("Workload", f"job-{name}", spec, status),
        namespace="lab",
        labels={} if job.user is None else {"user": f"u{job.user}"},
        creationTimestamp=to_instant(EPOCH + job.created),
        ownerReferences=[{"kind": "Job", "name": name, "uid": name, "controller": True}],
    )


def outcomes_at(log: Log, starts: Sequence[int], setting: Setting, now: int) -> list[Outcome]:
    present = {
        f"run-{index:07}": (job, start)
        for index, (job, start) in enumerate(zip(log.jobs, starts, strict=True))
        if job.created <= now <= start + job.seconds + RETENTION
    }
    held = sum(job.size for job, start in present.values() if start <= now < start + job.seconds)
    usage = [{"name": "gpu", "resources": [{"name": GPU, "total": held}]}]
    flavors = [{"name": "gpu", "resources": [{"name": GPU, "nominalQuota": log.quota}]}]
    spec = {
        "namespaceSelector": {},
        "queueingStrategy": "StrictFIFO" if setting.strict else "BestEffortFIFO",
        "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}],
    }
    status = {"conditions": [_condition("Active", 0, "Ready")], "flavorsReservation": usage, "flavorsUsage": usage}
    objects = [
        _object("ResourceFlavor", "gpu", {}),
        _object("ClusterQueue", "main", spec, status),
        _object("LocalQueue", "main", {"clusterQueue": "main"}, namespace="lab"),
        *(_workload(name, job, start, now, setting.limits) for name, (job, start) in present.items()),
    ]
    waits = {("lab", name): start - now for name, (_, start) in present.items() if start > now}
    return outcomes_in(StateBuilder().analyse(store_of(objects, user_labels=("user",)).view(EPOCH + now)), waits)


def replayed(log: Log, count: int, tuning: bool) -> Iterator[tuple[str, list[list[Outcome]]]]:
    for setting in SETTINGS:
        starts = play(log, setting.strict)
        chosen = moments(log, starts, count, tuning)
        yield f"{setting}, {len(chosen)} moments", [outcomes_at(log, starts, setting, now) for now in chosen]
