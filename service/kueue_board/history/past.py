"""The logs of the Workloads that the cluster holds and has held since start-up, and the edits of quota."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..model import kinds
from ..model.core import Event, Job, Limit
from ..model.kinds import Kind
from ..model.queues import Quota
from ..model.steps import Steps, batches
from ..model.view import View
from ..model.workload import Workload
from .history import job_of
from .workload_log import WorkloadLog, deleted, log_of_job, updated, with_event

MOST_DELETED = 20_000
"""Logs that are kept after their Workloads have gone."""
MOST_QUOTA_CHANGES = 2_000
JOINED_KINDS: tuple[Kind[Any], ...] = (kinds.JOBS, kinds.LOCAL_QUEUES, kinds.CLUSTER_QUEUES, kinds.LIMIT_RANGES)
"""A log takes its user, queue, flavor or request from these, and is not made again when they arrive."""
_LONGEST_GAP = 30
"""Seconds without a look, after which a Workload that has vanished is counted only until the last look."""
_NOTHING: Mapping[Any, Any] = {}


class QuotaChange(NamedTuple):
    time: int
    """When it was seen."""
    kind: str
    name: str
    flavor: str
    resource: str
    before: Quota | None
    after: Quota | None


class Past(NamedTuple):
    """Never changed once it is made."""

    logs: Mapping[str, WorkloadLog]
    """By the Workload's UID."""
    quota_changes: Sequence[QuotaChange]
    complete_since: int | None
    """From this time on, nothing is missing. None until Workloads have been read."""


def known_until(view: View, namespace: str) -> int:
    """Now, or when its Workloads could last be read."""
    status = view.source_status(kinds.WORKLOADS, namespace)
    return min(status.last_success or view.now, view.now) if status and status.state != "ok" else view.now


def _limits(view: View, namespace: str) -> tuple[Limit, ...]:
    ranges = view.of(kinds.LIMIT_RANGES, namespace)
    return tuple(limit for name in sorted(ranges) for limit in ranges[name].limits)


class PastRecorder:
    """Each look at a view costs a pass over the namespaces that changed."""

    def __init__(self, most_deleted: int = MOST_DELETED) -> None:
        self.past: Past | None = None
        self._most_deleted = most_deleted
        self._logs: dict[str, WorkloadLog] = {}
        self._changed = False
        self._without_workload: set[str] = set()
        self._quota_changes: deque[QuotaChange] = deque(maxlen=MOST_QUOTA_CHANGES)
        self._complete_since: int | None = None
        self._seen: dict[tuple[Kind[Any], str], Mapping[str, Any]] = {}
        self._known_until: dict[str, int] = {}

    def observe(self, view: View) -> Steps[Past]:
        for kind in (kinds.CLUSTER_QUEUES, kinds.COHORTS):
            self._note_quotas(kind, view)
        watched = (kinds.WORKLOADS, kinds.JOBS, kinds.EVICTION_EVENTS)
        namespaces = {name for kind in watched for name in view.namespaces(kind)} | self._known_until.keys()
        for namespace in sorted(namespaces):
            # A Job or an Event would otherwise pass for all that is left of its Workload.
            if view.knows_optional(kinds.WORKLOADS, namespace) and not _is_loading(view, namespace):
                yield from self._observe_namespace(namespace, view)
        statuses = view.source_statuses[kinds.WORKLOADS].values()
        if self._complete_since is None and any(status.loaded for status in statuses):
            self._complete_since = view.now
        if len(self._without_workload) > 1.1 * self._most_deleted:
            yield from self._forget_oldest()
        logs = self.past.logs if self.past and not self._changed else dict(self._logs)
        self.past, self._changed = Past(logs, tuple(self._quota_changes), self._complete_since), False
        return self.past

    def _observe_namespace(self, namespace: str, view: View) -> Steps[None]:
        before, after = self._advance(kinds.WORKLOADS, namespace, view)
        looked, until = self._known_until.get(namespace, view.now), known_until(view, namespace)
        if missed := until - looked > _LONGEST_GAP:
            self._forgot(until - 1)
        if before is not after:
            at, limits = looked if missed else view.now, _limits(view, namespace)
            for pairs in batches(before.items(), 4096):
                for name, workload in pairs:
                    successor = after.get(name)
                    if successor is not workload and (successor is None or successor.uid != workload.uid):
                        self._note_deleted(workload, at, view)
                yield
            for batch in _changed(before, after):
                for workload in batch:
                    key = self._key(workload)
                    self._put(key, updated(self._logs.get(key), workload, view, limits))
                    self._without_workload.discard(key)
                yield
        for batch in _changed(*self._advance(kinds.EVICTION_EVENTS, namespace, view)):
            for event in batch:
                self._note_event(event, after)
            yield
        ended: list[Job] = []
        for batch in _changed(*self._advance(kinds.JOBS, namespace, view)):
            ended += [job for job in batch if job.ended and job.local_queue]
            yield
        if ended:
            yield from self._note_jobs(ended, after, view)
        self._known_until[namespace] = until
        if not any((kind, namespace) in self._seen for kind in (kinds.WORKLOADS, kinds.JOBS, kinds.EVICTION_EVENTS)):
            del self._known_until[namespace]

    def _advance(self, kind: Kind[Any], namespace: str, view: View) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        """The records at the last look, and now."""
        before, after = self._seen.pop((kind, namespace), _NOTHING), view.of(kind, namespace) or _NOTHING
        if after:
            self._seen[kind, namespace] = after
        return before, after

    def _key(self, workload: Workload) -> str:
        """Files that were written by hand may lack UIDs, or repeat them."""
        taken = self._logs.get(workload.uid or "")
        own = taken is None or (taken.namespace == workload.namespace and taken.workload == workload.name)
        return workload.uid if workload.uid and own else f"{workload.namespace}/{workload.name}"

    def _put(self, key: str, log: WorkloadLog) -> None:
        if self._logs.get(key) != log:
            self._logs[key], self._changed = log, True

    def _note_deleted(self, workload: Workload, at: int, view: View) -> None:
        key = self._key(workload)
        if log := self._logs.get(key):
            self._put(key, deleted(log, at, job_of(workload, view)))
            self._without_workload.add(key)

    def _note_event(self, event: Event, workloads: Mapping[str, Workload]) -> None:
        name, uid = event.subject.name, event.subject.uid
        workload = workloads.get(name)
        key = self._key(workload) if workload and uid in (None, workload.uid) else uid or f"{event.namespace}/{name}"
        if (log := self._logs.get(key)) is None:
            log = WorkloadLog(event.namespace, name)
            self._without_workload.add(key)
        # Whoever may write an Event can make it name any UID.
        if log.namespace == event.namespace:
            self._put(key, with_event(log, event))

    def _note_jobs(self, ended: list[Job], workloads: Mapping[str, Workload], view: View) -> Steps[None]:
        """Kueue may have removed the Workloads of Jobs that finished before start-up."""
        unlogged = {job.uid or f"{job.namespace}/Job/{job.name}": job for job in ended}
        owners = {workload.job for workload in workloads.values() if workload.job_uid is None}
        for batch in batches(self._logs.values(), 8192):
            for log in batch:
                if log.job_uid in unlogged:
                    del unlogged[log.job_uid]
            yield
        limits = _limits(view, ended[0].namespace)
        for jobs in batches(unlogged.items()):
            for key, job in jobs:
                if not job.prebuilt_workload and job.name not in owners and (made := log_of_job(job, view, limits)):
                    self._put(key, made)
                    self._without_workload.add(key)
            yield

    def _note_quotas(self, kind: Kind[Any], view: View) -> None:
        if not view.knows(kind):
            return
        before, after = self._seen.get((kind, "")), view.of(kind)
        self._seen[kind, ""] = after
        if before is None or before is after:
            return
        for name in sorted(before.keys() | after.keys()):
            old, new = (records[name].quotas if name in records else _NOTHING for records in (before, after))
            if old is new or old == new:
                continue
            for pair in sorted(old.keys() | new.keys()):
                if old.get(pair) != new.get(pair):
                    if len(self._quota_changes) == MOST_QUOTA_CHANGES:
                        self._forgot(self._quota_changes[0].time)
                    self._quota_changes.append(
                        QuotaChange(view.now, kind.name, name, pair.flavor, pair.resource, old.get(pair), new.get(pair))
                    )

    def _forgot(self, time: int) -> None:
        self._complete_since = max(self._complete_since or 0, time + 1)

    def _forget_oldest(self) -> Steps[None]:
        times: list[tuple[int, str]] = []
        for batch in batches(self._without_workload, 4096):
            times += [(self._logs[key].last_time, key) for key in batch]
            yield
        times.sort()
        for time, key in times[: len(times) - self._most_deleted]:
            del self._logs[key]
            self._without_workload.remove(key)
            self._forgot(time)
        self._changed = True


def _is_loading(view: View, namespace: str) -> bool:
    statuses = (view.source_status(kind, namespace) for kind in JOINED_KINDS)
    return any(status and status.state == "loading" for status in statuses)


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[list[Any]]:
    if before is not after:
        for batch in batches(after.items(), 512):
            yield [record for name, record in batch if before.get(name) is not record]
