"""How each sighting of a Workload, its Job or an Event changes the Workload's log.

A Workload's conditions tell only of its latest run, and Kueue overwrites them. Of the runs that were not seen, Kueue
keeps the number and the total time, from which they are estimated.

Every function here may be applied twice, or to an old version of the object, without harm. That is why a restart, a
relist or a second replica cannot count anything twice.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from ..model.core import Event, Job
from ..model.fields import Condition
from ..model.workload import Workload
from .changes import EndedJob, Sighting, version_of
from .log import EVICTIONS, SAME_EVICTION_SECONDS, AdmittedRun, Ending, Resize, Transition, WorkloadLog, job_log_id
from .runs import time_limit_of

_MOST_TRANSITIONS = 1_000
_MOST_RESIZES = 32
_LONGEST_MESSAGE = 500
_LONGEST_USER = 253
_OPEN_BRACKET = re.compile(r"[({\[][^)}\]]*$")
_REQUEUED_LATER = ("BackoffFinished", "Reactivated", "ClusterQueueRestarted", "LocalQueueRestarted")
"""With these reasons, the time of the Requeued condition is not that of the eviction."""
_LAST_RUN_FROM_JOB = (1,)
"""The version of a log whose last run only its Job told of. Only a finished Workload's version is greater."""


def with_sighting(log: WorkloadLog, sighting: Sighting, pod_sets: int | None, watched_until: int) -> WorkloadLog:
    """Return the log after this version of its Workload. The log is taken to be right up to `watched_until`."""
    workload = sighting.workload
    version = version_of(workload)
    if log.runs and version < log.version:
        return log
    if log.version == _LAST_RUN_FROM_JOB:
        # Another replica saw the Workload finish, and knows that run better.
        log = log._replace(runs=log.runs[:-1])

    user = workload.user or (sighting.job.user if sighting.job else None) or log.user
    updated = _not_deleted(log)._replace(
        job=workload.job,
        job_kind=workload.job_kind,
        job_uid=workload.job_uid,
        user=user and user[:_LONGEST_USER],
        local_queue=workload.local_queue,
        cluster_queue=sighting.cluster_queue or log.cluster_queue,
        created=workload.created,
        priority=workload.priority,
        priority_class=workload.priority_class,
        pod_sets=pod_sets,
        time_limit=time_limit_of(workload, sighting.job) or (None if sighting.job else log.time_limit),
        service=sighting.service or log.service,
        replaces=workload.replaces,
        has_variants=workload.has_variants,
        variant_of=workload.variant_of,
        version=version,
    )
    updated = _observing(updated, _transitions_in_conditions(workload))
    if not workload.has_variants:
        updated = _with_runs(updated, sighting, watched_until)

    # Another replica may have seen the deletion already.
    if log.deletion_seen and log.gone_at is not None:
        return with_deletion(updated, log.gone_at, seen=True)
    return updated


def with_deletion(log: WorkloadLog, time: int, seen: bool) -> WorkloadLog:
    """Return the log of a Workload that is gone. Unless the deletion was `seen`, it was at some time after `time`."""
    if log.deletion_seen or (log.gone_at is not None and not seen):
        return log
    log = _not_deleted(log)
    time = max(time, log.last_time)
    log = log._replace(gone_at=time, deletion_seen=seen)
    if log.finish:
        return log

    run = log.open_run
    if run:
        ending = _first_eviction_after(log, run.started) or "deleted"
        log = _with_last_run(log, run._replace(ended=time, ending=ending, end_known=seen, ended_by_deletion=True))
    return _observing(log, [Transition(time, "deleted")])


def with_job_end(log: WorkloadLog, ended_job: EndedJob) -> WorkloadLog:
    """Return the log of a Workload that was removed as its Job ended, before it was seen as finished."""
    job = ended_job.job
    if _started_in_gap(log, job):
        return _with_run_of_job(log, ended_job)
    end = job.ended
    run = log.runs[-1] if log.runs else None
    if end is None or end.since is None or run is None or not run.ended_by_deletion or end.since < run.started:
        return log
    # The Job went on under another Workload.
    if log.deletion_seen and end.since > (log.gone_at or 0) + SAME_EVICTION_SECONDS:
        return log
    if job.started is not None and job.started > (log.gone_at or 0) + SAME_EVICTION_SECONDS:
        return log
    finished = run._replace(ended=end.since, ending="finished", end_known=True, ended_by_deletion=False)
    updated = _observing(_with_last_run(_not_deleted(log), finished), [_finish_of_job(end, end.since)])
    return with_deletion(updated, log.gone_at or end.since, log.deletion_seen)


def with_event(log: WorkloadLog, event: Event) -> WorkloadLog:
    """Return the log with the eviction that an Event reports."""
    if event.time is None:
        return log
    reason = (event.reason or "").removeprefix("EvictedDueTo")
    return _observing(log, [_eviction(event.time, reason, event.message)])


def log_of_job(ended_job: EndedJob, pod_sets: int | None, now: int) -> WorkloadLog | None:
    """Return a log for a finished Job whose Workload was never seen, or None if its times are unknown."""
    job = ended_job.job
    run = _run_of_job(ended_job, job.created)
    if run is None or run.ended is None or job.ended is None:
        return None
    return WorkloadLog(
        id=job_log_id(job.namespace, job.name, job.uid),
        namespace=job.namespace,
        workload=None,
        job=job.name,
        job_kind="Job",
        job_uid=job.uid,
        user=job.user and job.user[:_LONGEST_USER],
        local_queue=job.local_queue,
        cluster_queue=ended_job.cluster_queue,
        created=job.created,
        priority_class=job.priority_class,
        pod_sets=pod_sets,
        time_limit=job.deadline,
        first_seen=now,
        gone_at=run.ended,
        observed=(_finish_of_job(job.ended, run.ended),),
        runs=(run,),
    )


def _run_of_job(ended_job: EndedJob, wait_started: int | None) -> AdmittedRun | None:
    """Return the last run of a finished Job, or None if its times are unknown."""
    job = ended_job.job
    end = job.ended
    # Resuming a Job resets its start time, so that is the time of its admission.
    if end is None or end.since is None or job.started is None or end.since < job.started:
        return None
    waited = None if wait_started is None else max(0, job.started - wait_started)
    return AdmittedRun(
        job.started, end.since, ended_job.holding, ended_job.cluster_queue, ended_job.cohort, waited, "finished"
    )


def _started_in_gap(log: WorkloadLog, job: Job) -> bool:
    """Return whether a Job's last run began after its Workload, which went unseen and unfinished, was last seen."""
    if log.gone_at is None or log.deletion_seen or log.finish or job.started is None:
        return False
    if log.runs and log.runs[-1].ended_by_deletion:
        # A Job starts just after its admission, so this may be the run that was seen.
        return job.started > log.gone_at + SAME_EVICTION_SECONDS
    return job.started >= log.gone_at


def _with_run_of_job(log: WorkloadLog, ended_job: EndedJob) -> WorkloadLog:
    """Return the log of a Workload that is gone, with its Job's last run added and finished."""
    job = ended_job.job
    last = log.runs[-1] if log.runs else None
    wait_started = job.created or log.created
    if last:
        wait_started = last.ended if last.end_known else None
    run = _run_of_job(ended_job, wait_started)
    if run is None or run.ended is None or job.ended is None:
        return log
    if last and last.ending == "deleted":
        log = _with_last_run(log, last._replace(ending="evicted"))
    log = log._replace(runs=(*log.runs, run), version=_LAST_RUN_FROM_JOB)
    log = _observing(_not_deleted(log), [_finish_of_job(job.ended, run.ended)])
    return with_deletion(log, run.ended, seen=False)


def _not_deleted(log: WorkloadLog) -> WorkloadLog:
    """Return the log as it was before `with_deletion`."""
    if log.gone_at is None:
        return log
    if log.runs and log.runs[-1].ended_by_deletion:
        running = log.runs[-1]._replace(ended=None, ending=None, end_known=True, ended_by_deletion=False)
        log = _with_last_run(log, running)
    observed = tuple(transition for transition in log.observed if transition.kind != "deleted")
    return log._replace(gone_at=None, deletion_seen=False, observed=observed)


def _with_last_run(log: WorkloadLog, run: AdmittedRun) -> WorkloadLog:
    return log._replace(runs=(*log.runs[:-1], run))


# Transitions


def _shortened(message: str | None) -> str | None:
    """Return the start of a long message. It ends outside brackets, since tenants' copies are redacted by them."""
    if message is None or len(message) <= _LONGEST_MESSAGE:
        return message
    whole_words, _, _ = message[:_LONGEST_MESSAGE].rpartition(" ")
    return _OPEN_BRACKET.sub("", whole_words) + "…"


def _eviction(time: int, reason: str | None, message: str | None) -> Transition:
    kind: Ending = "preempted" if reason == "Preempted" else "evicted"
    return Transition(time, kind, _shortened(reason), _shortened(message))


def _finish_of_job(end: Condition, time: int) -> Transition:
    return Transition(time, "finished", _shortened(end.reason or end.type), _shortened(end.message))


def _transitions_in_conditions(workload: Workload) -> list[Transition]:
    found = []
    reserved_at = workload.since("QuotaReserved")
    if reserved_at is not None and reserved_at != workload.since("Admitted"):
        found.append(Transition(reserved_at, "quota_reserved"))
    ready_at = workload.since("PodsReady")
    if ready_at is not None:
        found.append(Transition(ready_at, "pods_ready"))
    evicted = workload.true_condition("Evicted")
    if evicted and evicted.since is not None:
        found.append(_eviction(evicted.since, evicted.reason, evicted.message))
    finished = workload.true_condition("Finished")
    if finished and finished.since is not None:
        found.append(Transition(finished.since, "finished", _shortened(finished.reason), _shortened(finished.message)))
    return found


def _observing(log: WorkloadLog, transitions: Iterable[Transition]) -> WorkloadLog:
    """Return the log with those of the transitions that it lacks."""
    new = [transition for transition in transitions if not any(_same(transition, old) for old in log.observed)]
    if not new:
        return log
    in_order = sorted((*log.observed, *new), key=lambda transition: transition.time)
    return log._replace(observed=tuple(in_order[-_MOST_TRANSITIONS:]))


def _same(one: Transition, other: Transition) -> bool:
    if one.kind != other.kind:
        return False
    if one.kind in EVICTIONS:
        return abs(one.time - other.time) <= SAME_EVICTION_SECONDS
    return one.kind == "finished" or one.time == other.time


def _eviction_times(log: WorkloadLog) -> list[int]:
    return [transition.time for transition in log.observed if transition.kind in EVICTIONS]


def _first_eviction_after(log: WorkloadLog, time: int) -> Ending | None:
    for transition in log.observed:
        if transition.time > time and transition.kind in EVICTIONS:
            return "preempted" if transition.kind == "preempted" else "evicted"
    return None


# Runs


def _with_runs(log: WorkloadLog, sighting: Sighting, watched_until: int) -> WorkloadLog:
    """Return the log with its last run ended if it is over, the runs that were missed, and the present one."""
    workload = sighting.workload
    admitted_at = workload.since("Admitted")
    completed_evictions = _completed_evictions(workload)
    new_seconds = max(0, workload.past_run_seconds - log.past_run_seconds)
    new_evictions = completed_evictions - log.evictions

    run = log.open_run
    if run and run.started != admitted_at:
        run = _ended(run, log, sighting, new_seconds, new_evictions, watched_until)
        log = _with_last_run(log, run)
        new_evictions -= 1
        new_seconds -= (run.ended or run.started) - run.started
        # Kueue rounds each run down to whole seconds, so a difference of one is no further run.
        if new_seconds <= 1:
            new_seconds = 0
    if new_seconds:
        missed = _missed_runs(log, sighting, new_seconds, new_evictions, watched_until)
        log = log._replace(runs=(*log.runs, missed))
    if admitted_at is not None:
        log = _with_present_run(log, sighting, admitted_at)
    return log._replace(past_run_seconds=workload.past_run_seconds, evictions=completed_evictions)


def _completed_evictions(workload: Workload) -> int:
    """Return the evictions that are over. Kueue counts one at once, and the run lasts until the Pods are gone."""
    under_way = workload.true_condition("Evicted") is not None and workload.true_condition("Admitted") is not None
    return max(0, (workload.evictions or 0) - under_way)


def _ended(
    run: AdmittedRun, log: WorkloadLog, sighting: Sighting, seconds: int, evictions: int, watched_until: int
) -> AdmittedRun:
    """Return a run that is over. Since the last sighting, Kueue has counted these `seconds` and `evictions`."""
    workload = sighting.workload
    latest = max(run.started, _admitted_changed_at(sighting))
    message = _eviction_message(workload)
    if evictions > 1:
        # It was evicted again before this sighting, so only the total time is known.
        possible = [time for time in _eviction_times(log) if run.started < time < run.started + seconds]
        ended = possible[0] if possible else run.started + seconds // evictions
        # It outlasted the watching, unless that leaves no time for the later runs: then the watch lagged.
        if watched_until + 1 < run.started + seconds - 1:
            ended = max(ended, watched_until + 1)
        end_known = possible == [ended]
        message = None
    elif workload.since("Admitted") is None:
        ended = latest
        end_known = True
    else:
        evicted_at = _last_eviction_time(workload)
        ended = run.started + seconds if seconds else max(run.started, evicted_at or latest)
        end_known = bool(seconds or evicted_at)

    ending: Ending
    if workload.status == "finished" and workload.condition("Evicted") is None:
        ending = "finished"
    else:
        ending = _first_eviction_after(log, run.started) or _last_eviction_kind(workload)
    return run._replace(ended=min(ended, latest), ending=ending, end_known=end_known, message=message)


def _missed_runs(log: WorkloadLog, sighting: Sighting, seconds: int, evictions: int, watched_until: int) -> AdmittedRun:
    """Return one run that stands for those that were not seen. It ends at the last known eviction."""
    workload = sighting.workload
    earliest = (log.runs[-1].ended if log.runs else workload.created) or 0
    latest = _admitted_changed_at(sighting)
    if workload.since("Admitted") is None:
        evicted_at: int | None = latest
        ended = latest
    else:
        evicted_at = _last_eviction_time(workload)
        clues = [*_eviction_times(log), workload.wait_started, workload.since("Requeued")]
        ended = max((time for time in clues if time and earliest < time <= latest), default=earliest)
    # They began after the watching, unless they do not fit there: then the watch lagged.
    if watched_until + seconds <= latest:
        ended = max(ended, watched_until + seconds)
    ended = min(max(ended, earliest + seconds), latest)

    known_times = [evicted_at] if evicted_at and workload.condition("Admitted") else []
    if evictions <= 1:
        known_times += _eviction_times(log)
    end_known = any(abs(ended - time) <= SAME_EVICTION_SECONDS for time in known_times)
    is_first_run = not log.runs and evictions <= 1 and workload.created is not None
    return AdmittedRun(
        started=ended - seconds,
        ended=ended,
        holding=sighting.held_earlier,
        cluster_queue=log.cluster_queue,
        cohort=sighting.cohort,
        waited=max(0, ended - seconds - earliest) if is_first_run and end_known else None,
        ending=_last_eviction_kind(workload),
        admissions=max(1, evictions),
        estimated=True,
        end_known=end_known,
        message=_eviction_message(workload),
    )


def _with_present_run(log: WorkloadLog, sighting: Sighting, admitted_at: int) -> WorkloadLog:
    """Return the log with the run of the Workload's present admission begun, resized or finished."""
    workload = sighting.workload
    last = log.runs[-1] if log.runs else None
    is_new = last is None or last.started != admitted_at or last.estimated
    # A Workload can be admitted, evicted and admitted again within one second.
    is_readmitted = last is not None and last.ending in EVICTIONS and not workload.true_condition("Evicted")
    if is_new or is_readmitted:
        was_seen_to_end = last is not None and not last.estimated and last.end_known
        wait_started = last.ended if last and was_seen_to_end else workload.wait_started_for(sighting.job_created)
        waited = None if wait_started is None or workload.replaces else max(0, admitted_at - wait_started)
        run = AdmittedRun(admitted_at, None, sighting.admitted, log.cluster_queue, sighting.cohort, waited)
        log = log._replace(runs=(*log.runs, run))

    run = log.runs[-1]
    if run.ended is not None:
        return log
    if workload.status == "finished":
        ended = max(run.started, workload.since("Finished") or run.started)
        return _with_last_run(log, run._replace(ended=ended, ending="finished"))
    return _with_last_run(log, _resized(run, sighting))


def _resized(run: AdmittedRun, sighting: Sighting) -> AdmittedRun:
    """Return the run with what it holds now. Of too many resizes, the one that lasted the shortest is dropped."""
    if sighting.held is None or run.last_holding in (None, sighting.held):
        return run
    previous_time = run.resizes[-1].time if run.resizes else run.started
    resizes = [*run.resizes, Resize(max(sighting.time, previous_time), sighting.held)]
    if len(resizes) > _MOST_RESIZES:
        lengths = [later.time - earlier.time for earlier, later in pairwise(resizes)]
        del resizes[lengths.index(min(lengths))]
    return run._replace(resizes=tuple(resizes))


def _admitted_changed_at(sighting: Sighting) -> int:
    """Return when the Workload was last admitted or stopped being so, or else the time of the sighting."""
    admitted = sighting.workload.condition("Admitted")
    return (admitted.since if admitted else None) or sighting.time


def _last_eviction_time(workload: Workload) -> int | None:
    """Return when a readmitted Workload was evicted, or None if Kueue has overwritten that time."""
    requeued = workload.condition("Requeued")
    if requeued is None or requeued.reason in _REQUEUED_LATER or _completed_evictions(workload) > 1:
        return None
    return requeued.since


def _eviction_message(workload: Workload) -> str | None:
    evicted = workload.condition("Evicted")
    if evicted is None or evicted.message is None:
        return None
    return _shortened(evicted.message.removeprefix("Previously: "))


def _last_eviction_kind(workload: Workload) -> Ending:
    """Return whether the last eviction was a preemption. Readmission overwrites its reason, and keeps its message."""
    evicted = workload.condition("Evicted")
    if evicted is None:
        preempted = workload.was_preempted
    else:
        preempted = evicted.reason == "Preempted" or (evicted.message or "").startswith("Previously: Preempted ")
    return "preempted" if preempted else "evicted"
