"""All that is known to have happened to one Workload: who submitted it, its runs, and its changes of state."""

from collections import deque
from hashlib import blake2b
from itertools import zip_longest
from typing import Literal, NamedTuple

from .holdings import Holding

Ending = Literal["finished", "deleted", "preempted", "evicted"]
TransitionKind = Literal["created", "quota_reserved", "admitted", "pods_ready", Ending]
EVICTIONS = ("preempted", "evicted")
SAME_EVICTION_SECONDS = 2
"""An Event is written just after the condition that it reports."""


class Resize(NamedTuple):
    """From this time on a run holds less, because some of its Pods have finished."""

    time: int
    holding: Holding | None


class AdmittedRun(NamedTuple):
    """The time from an admission until the Workload stopped being admitted."""

    started: int
    ended: int | None
    holding: Holding | None
    cluster_queue: str | None
    cohort: str | None
    waited: int | None
    ending: Ending | None = None
    resizes: tuple[Resize, ...] = ()
    admissions: int = 1
    """More than one where only the total time of several runs is known."""
    estimated: bool = False
    """It was not seen: its length is Kueue's, but its times and its request are inferred."""
    end_known: bool = True
    """If false, `ended` serves only to count its hours, and is never shown as a time."""
    ended_by_deletion: bool = False
    """It was still running when its Workload was last seen."""
    message: str | None = None
    """What a readmitted Workload still said of the eviction that ended it."""

    @property
    def start_known(self) -> bool:
        """Return whether its admission was seen, or follows from its end and its length."""
        return not self.estimated or (self.end_known and self.admissions == 1)

    @property
    def last_holding(self) -> Holding | None:
        return self.resizes[-1].holding if self.resizes else self.holding


class Transition(NamedTuple):
    """One change of a Workload's state."""

    time: int
    kind: TransitionKind
    reason: str | None = None
    message: str | None = None
    run: AdmittedRun | None = None
    """The run that it began or ended."""


class WorkloadLog(NamedTuple):
    """One Workload in the record."""

    id: int
    namespace: str
    workload: str | None
    """None for a finished Job whose Workload was never seen."""
    uid: str | None = None
    job: str | None = None
    job_kind: str | None = None
    job_uid: str | None = None
    user: str | None = None
    local_queue: str | None = None
    cluster_queue: str | None = None
    created: int | None = None
    priority: int | None = None
    priority_class: str | None = None
    pod_sets: int | None = None
    """The id of its pod sets, which equal Workloads share."""
    time_limit: int | None = None
    """The lesser of Kueue's limit and its Job's deadline."""
    service: bool = False
    """It runs until someone stops it."""
    replaces: str | None = None
    """The slice of an elastic Job that it took over from."""
    has_variants: bool = False
    """With concurrent admission, the variant that was admitted has the run."""
    variant_of: str | None = None
    first_seen: int = 0
    gone_at: int | None = None
    """When it was deleted, or else the last time at which it is known to have existed. None while it exists."""
    deletion_seen: bool = False
    past_run_seconds: int = 0
    evictions: int = 0
    """This and `past_run_seconds` are as Kueue had counted them when the runs were last brought up to date."""
    version: tuple[int, ...] = ()
    """Of the newest version of the object that was seen. See `folding.version_of`."""
    observed: tuple[Transition, ...] = ()
    """The transitions that do not follow from the other fields, in order of time."""
    runs: tuple[AdmittedRun, ...] = ()

    @property
    def open_run(self) -> AdmittedRun | None:
        if self.runs and self.runs[-1].ended is None:
            return self.runs[-1]
        return None

    @property
    def finish(self) -> Transition | None:
        """Return the transition by which it finished, if it has."""
        return next((transition for transition in self.observed if transition.kind == "finished"), None)

    @property
    def last_time(self) -> int:
        """Return the time of its latest transition."""
        times = [self.created or 0]
        if self.runs:
            times.append(self.runs[-1].ended or self.runs[-1].started)
        if self.observed:
            times.append(self.observed[-1].time)
        return max(times)

    def transitions(self) -> list[Transition]:
        """Return the transitions whose times are known, in the order in which they can happen."""
        found = [] if self.created is None else [Transition(self.created, "created")]
        remaining = deque(self.observed)
        for run, next_run in zip_longest(self.runs, self.runs[1:]):
            while remaining and _precedes(remaining[0], run):
                found.append(remaining.popleft())
            if run.start_known:
                found.append(Transition(run.started, "admitted", run=run))
            found += _take_until_end(run, next_run, remaining)
        return [*found, *remaining]


def _precedes(transition: Transition, run: AdmittedRun) -> bool:
    if transition.time == run.started:
        return transition.kind == "quota_reserved"
    return transition.time < run.started


def _take_until_end(run: AdmittedRun, next_run: AdmittedRun | None, remaining: deque[Transition]) -> list[Transition]:
    """Remove and return the transitions up to a run's end. If none of them ends it, one is made from the run."""
    if run.ended is None or run.ending is None:
        return []
    latest_end = run.ended + SAME_EVICTION_SECONDS
    if not run.end_known and next_run:
        latest_end = max(latest_end, next_run.started - 1)
    taken = []
    endings = 0
    while remaining and remaining[0].time <= latest_end and endings < run.admissions:
        transition = remaining.popleft()
        if transition.kind == run.ending or (transition.kind in EVICTIONS and run.ending in EVICTIONS):
            transition = transition._replace(run=run)
            endings += 1
        taken.append(transition)

    ending_times = [transition.time for transition in taken if transition.run]
    last_is_told = endings == run.admissions or any(time >= run.ended - SAME_EVICTION_SECONDS for time in ending_times)
    if run.end_known and not last_is_told:
        taken.append(Transition(run.ended, run.ending, None, run.message, run))
    return taken


def digest(text: str) -> int:
    """Return a key for a text that is the same in every process, and fits a column of 64 bits."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def log_id(namespace: str, name: str, uid: str | None) -> int:
    """Return the key of a Workload's log. The name is part of it, since hand-written files may lack or repeat UIDs."""
    return digest(f"{namespace}/{name}/{uid or ''}")


def job_log_id(namespace: str, job: str, uid: str | None) -> int:
    """Return the key of the log of a finished Job whose Workload was never seen."""
    return log_id(namespace, f"Job/{job}", uid)
