"""What the record must be told after each look at the cluster: the objects that changed, and the time watched.

Changes refer to records and never to a view, so they can wait for the database without keeping a cluster in memory.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..model import kinds
from ..model.core import Event, Job, Limit, queued_parent, same_uid
from ..model.kinds import Kind
from ..model.queues import ClusterQueue, FlavorResource, Quota
from ..model.requests import demand_of, estimate
from ..model.steps import Steps, batches
from ..model.view import EVERYWHERE, View
from ..model.workload import Workload
from .coverage import Period
from .holdings import Holding, holding_of, holding_without_admission
from .log import log_id
from .runs import is_service, job_of

JOINED_KINDS: tuple[Kind[Any], ...] = (kinds.JOBS, kinds.LOCAL_QUEUES, kinds.CLUSTER_QUEUES, kinds.LIMIT_RANGES)
"""A log takes its user, queue, flavor or request from these, so the first look waits for them."""
_LONGEST_PAUSE_SECONDS = 30
"""A process that has not looked for longer than this was not watching."""
_CENSUS_EVERY_SECONDS = 600
_OWNING_KINDS: tuple[Kind[Any], ...] = (kinds.JOBS, kinds.PODS, kinds.HELD_PODS, *kinds.OWNERS)
_NOTHING: Mapping[Any, Any] = {}
_PHASES = {"pending": 1, "quota_reserved": 2, "admitted": 3, "finished": 4}


class Sighting(NamedTuple):
    """One version of a Workload, with what other objects said of it at the time."""

    time: int
    workload: Workload
    job: Job | None
    cluster_queue: str | None
    cohort: str | None
    service: bool
    job_created: int | None = None
    """When its owner was made. Where Kueue was slow to make the Workload, the wait began then."""
    admitted: Holding | None = None
    """What its present admission granted."""
    held: Holding | None = None
    """What is left of that, without the Pods that have finished."""
    held_earlier: Holding | None = None
    """What its earlier runs are taken to have held."""


class Deletion(NamedTuple):
    """A Workload that was seen to go."""

    time: int
    workload: Workload


class EndedJob(NamedTuple):
    """A batch Job that has completed or failed."""

    job: Job
    cluster_queue: str | None
    cohort: str | None
    holding: Holding


class EvictionReport(NamedTuple):
    """An Event about an eviction, and the UID of the Workload that it means."""

    event: Event
    uid: str | None


class QuotaSighting(NamedTuple):
    """The quotas of the ClusterQueues or the Cohorts that changed, by name. One that was deleted has none."""

    kind: str
    quotas: Mapping[str, Mapping[FlavorResource, Quota]]
    is_first: bool
    """It is the first look, so these are all that exist."""


class Census(NamedTuple):
    """The Workloads that exist in a namespace, or everywhere. Any other that the record holds is gone."""

    namespace: str
    workloads: Mapping[str, Mapping[str, Workload]]
    """By namespace and name."""
    malformed: frozenset[tuple[str, str]]
    """The namespaces and names of those that exist and could not be read."""
    known_by: int
    """It says nothing of the Workloads that were first seen later, since another replica may be ahead."""


@dataclass
class Changes:
    """The news of one look, in the order in which it is written."""

    time: int
    quotas: list[QuotaSighting] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    evictions: list[EvictionReport] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    missing: list[int] = field(default_factory=list)
    """The ids of the Workloads that went in a gap. A census leaves out those that are new to the record."""
    censuses: list[Census] = field(default_factory=list)
    ended_jobs: list[EndedJob] = field(default_factory=list)
    periods: list[Period] = field(default_factory=list)

    def __len__(self) -> int:
        return 1 + len(self.sightings) + len(self.evictions) + len(self.deletions) + len(self.ended_jobs)

    def supersedes(self, earlier: "Changes") -> bool:
        """Return whether an earlier look only extended periods that this one extends further."""
        if len(earlier) > 1 or earlier.quotas or earlier.censuses:
            return False
        extended = {(period.namespace, period.since) for period in self.periods}
        return all((period.namespace, period.since) in extended for period in earlier.periods)


def id_of(workload: Workload) -> int:
    return log_id(workload.namespace, workload.name, workload.uid)


def version_of(workload: Workload) -> tuple[int, ...]:
    """Return a value that grows as a Workload goes through its life, which tells an old version from a new one."""
    changed_at = 0
    for condition in workload.conditions:
        if condition.type in ("Admitted", "Evicted") or (condition.type == "QuotaReserved" and condition.status):
            changed_at = max(changed_at, condition.since or 0)
    evictions = 1 if workload.evictions is None else workload.evictions
    # Within one second, an eviction that is under way comes before the wait that it leads to.
    being_evicted = workload.status != "pending" and workload.true_condition("Evicted") is not None
    phase = 0 if being_evicted else _PHASES[workload.status]
    finished_pods = sum(pods for _, pods in workload.reclaimable)
    return int(workload.status == "finished"), changed_at, evictions, phase, finished_pods


class ChangeFinder:
    """Compares each view with the one before. A look costs a pass over the namespaces that changed."""

    def __init__(self, started: int) -> None:
        self._seen: dict[Kind[Any], Mapping[str, Mapping[str, Any]]] = {}
        self._periods: dict[str, Period] = {}
        """Those that are still going on, by the namespace of the source."""
        self._lists: dict[str, int] = {}
        self._started = started
        self._looked_at: int | None = None
        self._census_at = started

    def look(self, view: View, deletions: Sequence[Deletion] = ()) -> Steps[Changes]:
        """Return what changed since the last look. `deletions` has the last versions that the watch reported."""
        changes = Changes(view.now)
        if self._looked_at is None and is_loading(view):
            return changes
        was_watching = self._note_periods(view, changes)
        self._note_quotas(kinds.CLUSTER_QUEUES, view, changes)
        self._note_quotas(kinds.COHORTS, view, changes)

        for namespace, before, after in self._changed_namespaces(kinds.WORKLOADS, view):
            yield from _note_workloads(before, after, _Namespace(view, namespace), changes)
            if was_watching & {namespace, EVERYWHERE}:
                yield from _note_vanished(before, after, view, changes)
        for batch in batches(deletions):
            for deletion in batch:
                changes.sightings.append(_Namespace(view, deletion.workload.namespace).sighting(deletion.workload))
            yield
        if was_watching:
            # They go first, since their times are the more exact.
            changes.deletions[:0] = deletions
        else:
            changes.missing = [id_of(deletion.workload) for deletion in deletions]

        for namespace, before, after in self._changed_namespaces(kinds.EVICTION_EVENTS, view):
            yield from _note_evictions(before, after, view.of(kinds.WORKLOADS, namespace), changes)
        for namespace, before, after in self._changed_namespaces(kinds.JOBS, view):
            yield from _note_ended_jobs(before, after, _Namespace(view, namespace), changes)
        return changes

    def _note_periods(self, view: View, changes: Changes) -> set[str]:
        """Begin, extend or end each source's period, and return the sources that were watched since the last look."""
        known_by = self._started if self._looked_at is None else self._looked_at
        if not 0 <= view.now - known_by <= _LONGEST_PAUSE_SECONDS:
            self._periods.clear()
        self._looked_at = view.now
        census_is_due = view.now - self._census_at >= _CENSUS_EVERY_SECONDS
        if census_is_due:
            self._census_at = view.now

        was_watching = set()
        for namespace, status in view.source_statuses[kinds.WORKLOADS].items():
            period = self._periods.pop(namespace, None)
            is_relisted = status.lists != self._lists.get(namespace, status.lists)
            self._lists[namespace] = status.lists
            if period and is_relisted and status.state == "ok":
                period = None  # A list does not tell of the Workloads that came and went before it.
            if status.state != "ok" or view.from_files:
                if period:
                    until = status.last_success or period.until
                    changes.periods.append(period._replace(until=max(period.since, until)))
                continue
            if period is None:
                changes.censuses.append(_census(view, namespace, known_by))
                period = Period(namespace, view.now, view.now)
            else:
                was_watching.add(namespace)
                if census_is_due:
                    changes.censuses.append(_census(view, namespace, view.now - _LONGEST_PAUSE_SECONDS))
            self._periods[namespace] = period._replace(until=view.now)
            changes.periods.append(self._periods[namespace])
        return was_watching

    def _note_quotas(self, kind: Kind[Any], view: View, changes: Changes) -> None:
        if not view.knows(kind):
            return
        is_first = kind not in self._seen
        before = self._seen.get(kind, _NOTHING).get(EVERYWHERE, _NOTHING)
        after = view.of(kind)
        self._seen[kind] = {EVERYWHERE: after}
        if before is after and not is_first:
            return
        quotas = {name: _NOTHING for name in before if view.lacks(kind, name)}
        for name, record in after.items():
            if name not in before or before[name].quotas != record.quotas:
                quotas[name] = record.quotas
        if quotas or is_first:
            changes.quotas.append(QuotaSighting(kind.name, quotas, is_first))

    def _changed_namespaces(
        self, kind: Kind[Any], view: View
    ) -> Iterator[tuple[str, Mapping[str, Any], Mapping[str, Any]]]:
        """Yield each namespace whose records of a kind have changed, with those at the last look and now."""
        seen = self._seen.get(kind, _NOTHING)
        current = {}
        for namespace in sorted(seen.keys() | view.records[kind].keys()):
            before = seen.get(namespace, _NOTHING)
            # A Job or an Event would otherwise pass for all that is left of its Workload.
            is_known = view.knows_optional(kinds.WORKLOADS, namespace)
            if kind is kinds.JOBS and _workloads_are_behind(view, namespace):
                is_known = False
            after = view.of(kind, namespace) if is_known else before
            if after:
                current[namespace] = after
            if before is not after:
                yield namespace, before, after
        self._seen[kind] = current


def is_loading(view: View) -> bool:
    """Return whether Workloads, or a kind that their logs draw on, have yet to be tried."""
    for kind in (kinds.WORKLOADS, *JOINED_KINDS):
        if any(status.state == "loading" for status in view.source_statuses[kind].values()):
            return True
    return False


def _workloads_are_behind(view: View, namespace: str) -> bool:
    """Return whether a namespace's Workloads may have changed since they were last read."""
    status = view.source_status(kinds.WORKLOADS, namespace)
    return not view.from_files and status is not None and status.state not in ("ok", "absent")


def limits_in(view: View, namespace: str) -> tuple[Limit, ...]:
    """Return the items of a namespace's LimitRanges."""
    ranges = view.of(kinds.LIMIT_RANGES, namespace)
    return tuple(limit for name in sorted(ranges) for limit in ranges[name].limits)


class _Namespace:
    """Looks up what the other objects of one view say of a Workload or a Job."""

    def __init__(self, view: View, name: str) -> None:
        self.view = view
        self.name = name
        self._limits = limits_in(view, name)

    def sighting(self, workload: Workload) -> Sighting:
        view = self.view
        queue_name = workload.admission.cluster_queue if workload.admission else self._route(workload.local_queue)
        queue = self._cluster_queue(queue_name)
        cohort = queue.cohort if queue else None
        sighting = Sighting(view.now, workload, job_of(workload, view), queue_name, cohort, is_service(workload, view))
        if workload.status == "pending" and not workload.past_run_seconds:
            return sighting

        sighting = sighting._replace(job_created=self._job_created(workload))
        whole = demand_of(workload._replace(reclaimable=()), self._limits)
        present = demand_of(workload, self._limits) if workload.reclaimable else whole
        if whole is None or present is None:
            return sighting
        earlier = holding_without_admission(whole, queue) if workload.past_run_seconds else None
        admitted = holding_of(whole)
        held = admitted if present is whole else holding_of(present)
        return sighting._replace(admitted=admitted, held=held, held_earlier=earlier)

    def ended_job(self, job: Job) -> EndedJob | None:
        """Return the news of a Job's end, or None if it has none or its parent has the Workload."""
        if not job.ended or not job.local_queue or not job.shape or queued_parent(job.parent):
            return None
        queue_name = self._route(job.local_queue)
        queue = self._cluster_queue(queue_name)
        holding = holding_without_admission(estimate(job.shape, self._limits), queue)
        return EndedJob(job, queue_name, queue.cohort if queue else None, holding)

    def _job_created(self, workload: Workload) -> int | None:
        """Return when the Job of any kind, or the Pod, that owns a Workload was made."""
        for kind in _OWNING_KINDS:
            job = self.view.of(kind, self.name).get(workload.job or "") if kind.name == workload.job_kind else None
            if job and same_uid(job.uid, workload.job_uid):
                created: int | None = job.created
                return created
        return None

    def _route(self, local_queue: str | None) -> str | None:
        route = self.view.of(kinds.LOCAL_QUEUES, self.name).get(local_queue or "")
        return route.cluster_queue if route else None

    def _cluster_queue(self, name: str | None) -> ClusterQueue | None:
        return self.view.of(kinds.CLUSTER_QUEUES).get(name or "")


def _census(view: View, namespace: str, known_by: int) -> Census:
    malformed = frozenset((key[1], key[2]) for key in view.faults if key[0] is kinds.WORKLOADS)
    return Census(namespace, view.records[kinds.WORKLOADS], malformed, known_by)


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[list[Any]]:
    """Yield, in batches, the records that are new or have changed."""
    for batch in batches(after.items(), 512):
        yield [record for name, record in batch if before.get(name) is not record]


def _note_workloads(
    before: Mapping[str, Workload], after: Mapping[str, Workload], namespace: _Namespace, changes: Changes
) -> Steps[None]:
    for batch in _changed(before, after):
        for workload in batch:
            if not _only_message_changed(before.get(workload.name), workload):
                changes.sightings.append(namespace.sighting(workload))
        yield


def _only_message_changed(old: Workload | None, new: Workload) -> bool:
    """Return whether a Workload has still never had quota, and differs only in what Kueue says of its wait."""
    if old is None or new.status != "pending" or new.evictions != 0:
        return False
    return old._replace(conditions=new.conditions, recorded=new.recorded) == new


def _note_vanished(
    before: Mapping[str, Workload], after: Mapping[str, Workload], view: View, changes: Changes
) -> Steps[None]:
    for batch in batches(before.items(), 4096):
        for name, workload in batch:
            successor = after.get(name)
            if successor is workload:
                continue
            is_gone = (
                successor.uid != workload.uid if successor else view.lacks(kinds.WORKLOADS, name, workload.namespace)
            )
            if is_gone:
                changes.deletions.append(Deletion(view.now, workload))
        yield


def _note_evictions(
    before: Mapping[str, Event], after: Mapping[str, Event], workloads: Mapping[str, Workload], changes: Changes
) -> Steps[None]:
    for batch in _changed(before, after):
        for event in batch:
            workload = workloads.get(event.subject.name)
            uid = event.subject.uid or (workload.uid if workload else None)
            changes.evictions.append(EvictionReport(event, uid))
        yield


def _note_ended_jobs(
    before: Mapping[str, Job], after: Mapping[str, Job], namespace: _Namespace, changes: Changes
) -> Steps[None]:
    for batch in _changed(before, after):
        changes.ended_jobs += filter(None, map(namespace.ended_job, batch))
        yield
