"""All that is known to have happened to one Workload.

A Workload's conditions tell only of its latest run, and Kueue overwrites them. So each version of the object is folded
into a log. Of the runs that were not seen, Kueue keeps the number and the total time, from which they are estimated.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from ..model import kinds
from ..model.caches import interned
from ..model.core import Event, Job, Limit, same_uid
from ..model.requests import Demand, demand_of, estimate
from ..model.view import View
from ..model.workload import Workload
from .history import job_of

MOST_RUNS = 50
"""For one Workload. Older ones are merged, which keeps their total time."""
_MOST_TRANSITIONS = 100
_MOST_RESIZES = 32
_SAME_EVICTION_SECONDS = 2
"""An Event is written just after the condition that it reports."""

_OWNING_KINDS: tuple[kinds.Kind[Any], ...] = (kinds.JOBS, kinds.PODS, kinds.HELD_PODS, *kinds.OWNERS)

Ending = Literal["finished", "deleted", "preempted", "evicted"]
TransitionKind = Literal["created", "quota_reserved", "admitted", "pods_ready", Ending]
EVICTIONS = ("preempted", "evicted")


class Resize(NamedTuple):
    """From this time a run holds less, because some of its Pods have finished."""

    time: int
    demand: Demand | None


class AdmittedRun(NamedTuple):
    """The time from an admission until the Workload stopped being admitted."""

    started: int
    ended: int | None
    demand: Demand | None
    cluster_queue: str | None
    waited: int | None
    ending: Ending | None = None
    resizes: tuple[Resize, ...] = ()
    admissions: int = 1
    """More than one where only the total time of several runs is known."""
    estimated: bool = False
    """It was not seen: its length is Kueue's, but its times and its request are inferred."""
    message: str | None = None
    """What a readmitted Workload still said of the eviction that ended it."""

    @property
    def last_demand(self) -> Demand | None:
        return self.resizes[-1].demand if self.resizes else self.demand


class Transition(NamedTuple):
    time: int
    kind: TransitionKind
    reason: str | None = None
    message: str | None = None
    run: AdmittedRun | None = None
    """The run that it began or ended."""


class WorkloadLog(NamedTuple):
    namespace: str
    workload: str | None
    """None for a finished Job whose Workload was never seen."""
    job: str | None = None
    job_kind: str | None = None
    job_uid: str | None = None
    user: str | None = None
    local_queue: str | None = None
    cluster_queue: str | None = None
    created: int | None = None
    runs: tuple[AdmittedRun, ...] = ()
    recorded: tuple[Transition, ...] = ()
    """The transitions that do not follow from the other fields."""
    past_run_seconds: int = 0
    evictions: int = 0
    """Both as Kueue had counted them when the runs were last brought up to date."""

    @property
    def open_run(self) -> AdmittedRun | None:
        return self.runs[-1] if self.runs and self.runs[-1].ended is None else None

    @property
    def last_time(self) -> int:
        """No transition is later."""
        latest = self.created or 0
        if self.runs:
            latest = max(latest, self.runs[-1].ended or self.runs[-1].started)
        return max(latest, self.recorded[-1].time) if self.recorded else latest

    def transitions(self) -> list[Transition]:
        """In the order in which they can happen, which a stable sort by time keeps within a second."""
        found = [] if self.created is None else [Transition(self.created, "created")]
        rest = list(self.recorded)
        for run in self.runs:
            while rest and (
                rest[0].time < run.started or (rest[0].time, rest[0].kind) == (run.started, "quota_reserved")
            ):
                found.append(rest.pop(0))
            single = run if run.admissions == 1 else None
            if single:
                found.append(Transition(run.started, "admitted", run=run))
            if run.ended is None or run.ending is None:
                break
            told = False
            while rest and rest[0].time <= run.ended + _SAME_EVICTION_SECONDS and not (told and single):
                each = rest.pop(0)
                ends = each.kind == run.ending or (each.kind in EVICTIONS and run.ending in EVICTIONS)
                found.append(Transition(each.time, each.kind, each.reason, each.message, single) if ends else each)
                told |= ends
            if not told:
                found.append(Transition(run.ended, run.ending, None, run.message, single))
        return found + rest


def updated(log: WorkloadLog | None, workload: Workload, view: View, limits: tuple[Limit, ...]) -> WorkloadLog:
    """The log after this version of its Workload."""
    job = job_of(workload, view)
    route = view.of(kinds.LOCAL_QUEUES, workload.namespace).get(workload.local_queue or "")
    queue = workload.admission.cluster_queue if workload.admission else route and route.cluster_queue
    log = log or WorkloadLog(workload.namespace, workload.name)
    runs, recorded = log.runs, log.recorded
    past_run_seconds, evictions = log.past_run_seconds, log.evictions
    if runs or workload.status != "pending" or workload.evictions != 0:
        recorded = _with(recorded, _from_conditions(workload))
        # With concurrent admission, the variant that was admitted has the run.
        if not workload.has_variants:
            runs = _runs(log._replace(recorded=recorded, cluster_queue=queue), workload, view, limits)
        past_run_seconds, evictions = workload.past_run_seconds, _completed_evictions(workload)
    return WorkloadLog(
        workload.namespace,
        workload.name,
        workload.job,
        workload.job_kind,
        workload.job_uid,
        workload.user or (job and job.user) or log.user,
        workload.local_queue,
        queue,
        workload.created,
        runs,
        recorded,
        past_run_seconds,
        evictions,
    )


def deleted(log: WorkloadLog, at: int, job: Job | None) -> WorkloadLog:
    """A Workload may be removed as its Job ends, before it is seen as finished."""
    if any(each.kind == "finished" for each in log.recorded):
        return log
    run, end = log.open_run, job.ended if job else None
    last = Transition(max(at, log.last_time), "deleted")
    if run and end and end.since and end.since >= run.started:
        last = Transition(end.since, "finished", end.reason or end.type, end.message)
    runs = log.runs
    if run:
        evicted = _eviction_since(log, run.started)
        ending: Ending = evicted or ("finished" if last.kind == "finished" else "deleted")
        runs = (*runs[:-1], run._replace(ended=last.time, ending=ending))
    return log._replace(runs=runs, recorded=_with(log.recorded, [last]))


def with_event(log: WorkloadLog, event: Event) -> WorkloadLog:
    if event.time is None:
        return log
    reason = (event.reason or "").removeprefix("EvictedDueTo")
    return log._replace(recorded=_with(log.recorded, [_eviction(event.time, reason, event.message)]))


def log_of_job(job: Job, view: View, limits: tuple[Limit, ...]) -> WorkloadLog | None:
    """For a finished Job whose Workload is gone. Resuming a Job resets its start time, so that is its admission."""
    end, is_child = job.ended, job.parent is not None and job.parent.kind != "CronJob"
    if is_child or not job.shape or not end or end.since is None or job.started is None or end.since < job.started:
        return None
    route = view.of(kinds.LOCAL_QUEUES, job.namespace).get(job.local_queue or "")
    queue = route.cluster_queue if route else None
    demand = _with_only_flavors(estimate(job.shape, limits), queue, view)
    waited = None if job.created is None else max(0, job.started - job.created)
    return WorkloadLog(
        *(job.namespace, None, job.name, "Job", job.uid, job.user, job.local_queue, queue, job.created),
        runs=(AdmittedRun(job.started, end.since, demand, queue, waited, "finished"),),
        recorded=(Transition(end.since, "finished", end.reason or end.type, end.message),),
    )


def _eviction(time: int, reason: str | None, message: str | None) -> Transition:
    return Transition(time, "preempted" if reason == "Preempted" else "evicted", reason, message)


def _from_conditions(workload: Workload) -> list[Transition]:
    found = []
    reserved, admitted = workload.since("QuotaReserved"), workload.since("Admitted")
    if reserved is not None and reserved != admitted:
        found.append(Transition(reserved, "quota_reserved"))
    if (ready := workload.since("PodsReady")) is not None:
        found.append(Transition(ready, "pods_ready"))
    if (evicted := workload.true_condition("Evicted")) and evicted.since is not None:
        found.append(_eviction(evicted.since, evicted.reason, evicted.message))
    if (finished := workload.true_condition("Finished")) and finished.since is not None:
        found.append(Transition(finished.since, "finished", finished.reason, finished.message))
    return found


def _with(recorded: tuple[Transition, ...], more: list[Transition]) -> tuple[Transition, ...]:
    def same(one: Transition, other: Transition) -> bool:
        slack = _SAME_EVICTION_SECONDS if one.kind in EVICTIONS else 0
        return one.kind == other.kind and abs(one.time - other.time) <= slack

    new = [each for each in more if not any(same(each, known) for known in recorded)]
    return tuple(sorted((*recorded, *new), key=lambda each: each.time))[-_MOST_TRANSITIONS:] if new else recorded


def _completed_evictions(workload: Workload) -> int:
    """Kueue counts an eviction when it begins, and the run goes on until the Pods are gone."""
    under_way = workload.true_condition("Evicted") is not None and workload.true_condition("Admitted") is not None
    return max(0, (workload.evictions or 0) - under_way)


def _eviction_since(log: WorkloadLog, started: int) -> Ending | None:
    seen = next((each.kind for each in log.recorded if each.time > started and each.kind in EVICTIONS), None)
    return seen and ("preempted" if seen == "preempted" else "evicted")


def _eviction_message(workload: Workload) -> str | None:
    evicted = workload.condition("Evicted")
    return evicted and evicted.message and evicted.message.removeprefix("Previously: ")


def _last_eviction(workload: Workload) -> Ending:
    """Readmission overwrites the reason, and keeps the message."""
    evicted = workload.condition("Evicted")
    if evicted is None:
        return "preempted" if workload.was_preempted else "evicted"
    preempted = evicted.reason == "Preempted" or (evicted.message or "").startswith("Previously: Preempted ")
    return "preempted" if preempted else "evicted"


def _runs(log: WorkloadLog, workload: Workload, view: View, limits: tuple[Limit, ...]) -> tuple[AdmittedRun, ...]:
    runs, started = list(log.runs), workload.since("Admitted")
    seconds = max(0, workload.past_run_seconds - log.past_run_seconds)
    evictions = _completed_evictions(workload) - log.evictions
    if (run := log.open_run) and run.started != started:
        admitted = workload.condition("Admitted")
        latest = max(run.started, (admitted and admitted.since) or view.now)
        if evictions > 1:  # It was evicted again before this look, so only the total time is known.
            times = (each.time for each in log.recorded if each.kind in EVICTIONS)
            possible = (time for time in times if run.started < time < run.started + seconds)
            ended = min(next(possible, run.started + seconds // evictions), latest)
        else:
            ended = min(run.started + seconds, latest) if seconds and started is not None else latest
        finished = workload.status == "finished" and workload.condition("Evicted") is None
        ending = "finished" if finished else _eviction_since(log, run.started) or _last_eviction(workload)
        runs[-1] = run._replace(
            ended=ended, ending=ending, message=_eviction_message(workload) if evictions < 2 else None
        )
        # Kueue rounds each run down to whole seconds, so a difference of one is no further run.
        seconds, evictions = seconds - (ended - run.started), evictions - 1
        seconds = seconds if seconds > 1 else 0
    if seconds > 0:
        runs.append(_unseen_runs(log._replace(runs=tuple(runs)), workload, seconds, evictions, view, limits))
    if started is not None:
        if not runs or runs[-1].started != started or runs[-1].estimated:
            began = workload.wait_started_for(_job_created(workload, view))
            if runs and not runs[-1].estimated:
                began = runs[-1].ended
            whole = demand_of(workload._replace(reclaimable=()) if workload.reclaimable else workload, limits)
            waited = None if began is None or workload.replaces else max(0, started - began)
            runs.append(AdmittedRun(started, None, whole, log.cluster_queue, waited))
        runs[-1] = _continued(runs[-1], workload, view.now, limits)
    while len(runs) > MOST_RUNS:
        runs[:2] = [_merged(*runs[:2])]
    return tuple(runs)


def _job_created(workload: Workload, view: View) -> int | None:
    """Return when the Job of any kind, or the Pod, that owns a Workload was made."""
    for kind in _OWNING_KINDS:
        if kind.name != workload.job_kind:
            continue
        job = view.of(kind, workload.namespace).get(workload.job or "")
        if job and same_uid(job.uid, workload.job_uid):
            created: int | None = job.created
            return created
    return None


def _continued(run: AdmittedRun, workload: Workload, now: int, limits: tuple[Limit, ...]) -> AdmittedRun:
    if run.ended is not None:
        return run
    if workload.status == "finished":
        return run._replace(ended=max(run.started, workload.since("Finished") or run.started), ending="finished")
    demand, last = demand_of(workload, limits), run.last_demand
    if demand is None or last is None or demand.totals == last.totals:
        return run
    resizes = [*run.resizes, Resize(max(now, run.started), demand)]
    if len(resizes) > _MOST_RESIZES:
        lengths = [later.time - earlier.time for earlier, later in pairwise(resizes)]
        del resizes[lengths.index(min(lengths))]
    return run._replace(resizes=tuple(resizes))


def _unseen_runs(
    log: WorkloadLog, workload: Workload, seconds: int, evictions: int, view: View, limits: tuple[Limit, ...]
) -> AdmittedRun:
    """As one run that ends at the last known eviction, and begins no earlier than it can have."""
    earliest = (log.runs[-1].ended if log.runs else workload.created) or 0
    admitted = workload.condition("Admitted")
    latest = (admitted and admitted.since) or view.now
    ended = latest
    if admitted and admitted.status:
        known = [each.time for each in log.recorded if each.kind in EVICTIONS and earliest <= each.time < latest]
        known += filter(None, [workload.wait_started, workload.since("Requeued")])
        ended = max((time for time in known if earliest < time <= latest), default=earliest)
    ended = min(max(ended, earliest + seconds), latest)
    first = not log.runs and evictions <= 1 and workload.created is not None
    return AdmittedRun(
        ended - seconds,
        ended,
        _with_only_flavors(demand_of(workload._replace(reclaimable=()), limits), log.cluster_queue, view),
        log.cluster_queue,
        max(0, ended - seconds - earliest) if first else None,
        _last_eviction(workload),
        admissions=max(1, evictions),
        estimated=True,
        message=_eviction_message(workload),
    )


def _with_only_flavors(demand: Demand | None, cluster_queue: str | None, view: View) -> Demand | None:
    """For a run whose admission is gone. Its flavor is known only where the queue offers no choice."""
    if demand is None:
        return None
    queue = view.of(kinds.CLUSTER_QUEUES).get(cluster_queue or "")
    groups = (group for group in (queue.groups if queue else ()) if len(group.flavors) == 1)
    return _in_flavors(demand, tuple((name, group.flavors[0]) for group in groups for name in group.resources))


@interned
def _in_flavors(demand: Demand, flavors: tuple[tuple[str, str], ...]) -> Demand:
    return replace(demand, pod_sets=tuple(each._replace(flavors=dict(flavors)) for each in demand.pod_sets))


def _merged(first: AdmittedRun, second: AdmittedRun) -> AdmittedRun:
    return second._replace(
        started=second.started - ((first.ended or first.started) - first.started),
        waited=None,
        admissions=first.admissions + second.admissions,
        estimated=True,
    )
