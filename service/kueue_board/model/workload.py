"""The record of a Workload, and what its conditions tell of its waits and preemptions."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from .admission import Admission
from .core import Deletion, Job, same_uid
from .fields import Condition, Quantities, find_condition
from .pod_set import Shape

Status = Literal["pending", "quota_reserved", "admitted", "finished"]

_PREEMPTOR = re.compile(r"\(UID: ([^,)\s]+)")
_PREEMPTION_CAUSE = re.compile(r" due to ([^;]+)")
_PREEMPTION_CAUSES = {
    "prioritization in the clusterqueue": "InClusterQueue",
    "reclamation within the cohort": "InCohortReclamation",
    "fair sharing within the cohort": "InCohortFairSharing",
    "reclamation within the cohort while borrowing": "InCohortReclaimWhileBorrowing",
}


class Preemption(NamedTuple):
    """What is known of one preemption of a Workload."""

    preemptor_uid: str | None
    cause: str | None
    """The reason of Kueue's Preempted condition, such as InClusterQueue."""
    at: int | None
    """After readmission, when it was requeued. None where Kueue has overwritten the time."""


_UNKNOWN_PREEMPTION = Preemption(preemptor_uid=None, cause=None, at=None)


class RepeatedEviction(NamedTuple):
    """The reason for which a Workload was evicted most often, and how often."""

    reason: str
    times: int


class Check(NamedTuple):
    """The state of one admission check on a Workload."""

    name: str
    state: str | None
    message: str | None
    since: int | None
    retries: int | None
    retry_after: int | None = None
    """In seconds from `since`."""


class Workload(NamedTuple):
    """Kueue's Workload, in the same form for every API version."""

    namespace: str
    name: str
    created: int | None
    local_queue: str | None
    priority: int | None
    job: str | None
    job_kind: str | None
    status: Status = "pending"
    shape: Shape | None = None
    """None where the Workload is known only from the visibility API."""
    uid: str | None = None
    job_uid: str | None = None
    members: tuple[str, ...] = ()
    """The Pods of a Pod group."""
    priority_class: str | None = None
    user: str | None = None
    active: bool = True
    conditions: tuple[Condition, ...] = ()
    recorded: tuple[tuple[str, Quantities], ...] = ()
    """Kueue's totals by pod set, from its last failed attempt."""
    admission: Admission | None = None
    reclaimable: tuple[tuple[str, int], ...] = ()
    """By pod set, the number of Pods whose quota is no longer needed."""
    checks: tuple[Check, ...] = ()
    requeue_at: int | None = None
    evictions: int | None = None
    """None where it was evicted, and Kueue keeps no count."""
    time_limit: int | None = None
    """Its `maximumExecutionTimeSeconds`, of which earlier admissions have used `past_run_seconds`."""
    past_run_seconds: int = 0
    gated_by: str | None = None
    replaces: str | None = None
    """The running slice of an elastic Job that this one would take over from."""
    has_variants: bool = False
    """With concurrent admission, its variants queue and it does not."""
    remote_cluster: str | None = None
    """The MultiKueue worker that runs it."""
    priority_boost: int = 0
    """Kueue adds it to the priority only with the PriorityBoost feature gate."""
    was_preempted: bool = False
    """Kueue's count of its evictions includes a preemption."""
    first_slice: str | None = None
    """The name that the Pods of an elastic Job carry through every resize."""
    offered_to: tuple[str, ...] = ()
    """The MultiKueue workers that are asked to admit it."""
    from_manager: bool = False
    """It is a MultiKueue manager's copy on a worker."""
    variant_of: str | None = None
    duplicate: bool = False
    """With concurrent admission, another Workload of the same Job is the one that is counted."""
    deletion: Deletion | None = None
    repeated_eviction: RepeatedEviction | None = None
    """None unless it was evicted several times for one reason."""

    def condition(self, condition_type: str) -> Condition | None:
        return find_condition(self.conditions, condition_type)

    def true_condition(self, condition_type: str) -> Condition | None:
        """Return the condition of this type if it is true, and else None."""
        condition = find_condition(self.conditions, condition_type)
        return condition if condition and condition.status else None

    def since(self, condition_type: str) -> int | None:
        """Return when the condition of this type became true, or None if it is not true."""
        condition = self.true_condition(condition_type)
        return condition.since if condition else None

    def job_among(self, jobs: Mapping[str, Job]) -> Job | None:
        """Return the batch Job that owns it, and not a newer one that has taken its name."""
        if self.job_kind != "Job":
            return None
        job = jobs.get(self.job or "")
        return job if job and same_uid(job.uid, self.job_uid) else None

    @property
    def waiting(self) -> bool:
        """Return whether it has yet to be admitted, with quota or without."""
        return self.status in ("pending", "quota_reserved")

    @property
    def has_quota(self) -> bool:
        """Return whether it counts as using quota. One that is deactivated, or whose variants hold it, does not."""
        return self.status in ("quota_reserved", "admitted") and self.active and not self.has_variants

    @property
    def preemptor_uid(self) -> str | None:
        """Return the UID of the Workload that preempted it, for as long as its Evicted condition is true."""
        evicted = self.true_condition("Evicted")
        if evicted is None or evicted.reason != "Preempted":
            return None
        match = _PREEMPTOR.search(evicted.message or "")
        return match[1] if match else None

    @property
    def preemption(self) -> Preemption | None:
        """Return its last preemption, or None if it had none.

        Readmission overwrites the conditions' reasons and times, but keeps their messages.
        """
        condition = self._preemption_condition()
        if condition is None:
            return _UNKNOWN_PREEMPTION if self.was_preempted else None

        in_message = preemption_in(condition.message)
        cause = in_message.cause
        if condition.type == "Preempted" and condition.status:
            cause = condition.reason or cause
        return Preemption(in_message.preemptor_uid, cause, self._preemption_time(condition))

    def _preemption_condition(self) -> Condition | None:
        """Return the condition that says most about its last preemption."""
        preempted = self.condition("Preempted")
        if preempted:
            return preempted
        for condition_type in ("Evicted", "Requeued"):
            condition = self.condition(condition_type)
            if condition and _is_about_preemption(condition):
                return condition
        return None

    def _preemption_time(self, condition: Condition) -> int | None:
        """Return the time of the preemption that a condition is about, or None if Kueue has overwritten it."""
        if condition.status and condition.type != "Requeued":
            return condition.since
        # Requeued keeps the time of the first eviction, so it is of use only if that was the only one.
        requeued = self.condition("Requeued")
        if requeued and self.evictions == 1:
            return requeued.since
        return None

    @property
    def wait_started(self) -> int | None:
        """Return the start of its current or last wait: its creation, or the eviction before that wait.

        It is None where Kueue has overwritten that time.
        """
        evicted = self.condition("Evicted")
        if evicted is None:
            return self.created

        if evicted.status:
            still_admitted = self.true_condition("Admitted") is not None
            if not still_admitted:
                return evicted.since or self.created
            # Its last wait ended at its admission, so the eviction that is under way did not start it.
            is_first_eviction = self.evictions in (None, 0, 1) and self.condition("Requeued") is None
            if is_first_eviction:
                return self.created
        return self._earlier_eviction_time(evicted)

    def wait_started_for(self, job_created: int | None) -> int | None:
        """Return `wait_started`, but count a first wait from the Job's creation. Kueue may have queued it late."""
        started = self.wait_started
        is_first_wait = started is not None and started == self.created
        # These Jobs get further Workloads as they grow.
        is_later_workload = self.replaces is not None or self.job_kind in ("LeaderWorkerSet", "RayService")
        if started and job_created and is_first_wait and not is_later_workload:
            return min(started, job_created)
        return started

    def _earlier_eviction_time(self, evicted: Condition) -> int | None:
        """Return the time of the eviction before its last reservation, which has overwritten it in `evicted`."""
        admitted = self.condition("Admitted")
        if admitted and admitted.status is False:
            return admitted.since

        requeued = self.condition("Requeued")
        if requeued is None:
            return None
        earlier_evictions = self.evictions or 1
        if evicted.status:
            earlier_evictions -= 1
        if earlier_evictions > 1 and requeued.reason == "Preempted":
            return None  # After several preemptions, Requeued keeps the time of the first one only.
        return requeued.since

    @property
    def queued_at(self) -> int:
        """Return the time by which Kueue orders Workloads of equal priority."""
        evicted = self.true_condition("Evicted")
        if evicted and evicted.reason in ("PodsReadyTimeout", "AdmissionCheck") and evicted.since:
            return evicted.since
        return self.created or 0


def preemption_in(message: str | None) -> Preemption:
    """Return what the message of a condition or an Event says of a preemption. It never gives the time."""
    preemptor_uid = None
    uid_match = _PREEMPTOR.search(message or "")
    if uid_match and uid_match[1] != "UNKNOWN":
        preemptor_uid = uid_match[1]

    cause = None
    cause_match = _PREEMPTION_CAUSE.search(message or "")
    if cause_match:
        cause = _PREEMPTION_CAUSES.get(cause_match[1].lower())
    return Preemption(preemptor_uid, cause, at=None)


def _is_about_preemption(condition: Condition) -> bool:
    return condition.reason == "Preempted" or (condition.message or "").startswith("Previously: Preempted ")
