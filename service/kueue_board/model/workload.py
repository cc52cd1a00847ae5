"""Kueue's Workload, in v1beta1 and v1beta2."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from .admission import Admission, read_admission
from .core import SLICE_ANNOTATION, Job, same_uid
from .fields import (
    Condition,
    Json,
    Quantities,
    Reading,
    child,
    children,
    conditions,
    count,
    find_condition,
    flag,
    instant,
    integer,
    required,
    share,
    text,
    word,
    words,
)
from .owner_kinds import OWNER_KINDS
from .pod_set import Shape, read_shape

Status = Literal["pending", "quota_reserved", "admitted", "finished"]

_PREEMPTOR = re.compile(r"\(UID: ([^,)\s]+)")
_PREEMPTION_CAUSE = re.compile(r" due to ([^;]+)")
_PREEMPTION_CAUSES = {
    "prioritization in the clusterqueue": "InClusterQueue",
    "reclamation within the cohort": "InCohortReclamation",
    "fair sharing within the cohort": "InCohortFairSharing",
    "reclamation within the cohort while borrowing": "InCohortReclaimWhileBorrowing",
}
_WORKER = re.compile(r'^The workload (?:got reservation|was admitted) on "([^"]+)"')
_GENERATED_NAME = re.compile(r"([a-z]+)-(.+)-[0-9a-f]{5}")
_KINDS = {name.lower(): name for name in ("Job", "Pod", "StatefulSet", *(kind.name for kind in OWNER_KINDS))}
_BOOST = re.compile(r"[+-]?[0-9]{1,10}")


class Preemption(NamedTuple):
    preemptor_uid: str | None
    cause: str | None
    """The reason of Kueue's Preempted condition, such as InClusterQueue."""
    at: int | None
    """After readmission, when it was requeued. None where Kueue has overwritten the time."""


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
    checks: tuple[Check, ...] = ()
    requeue_at: int | None = None
    evictions: int | None = None
    time_limit: int | None = None
    past_run_seconds: int = 0
    gated_by: str | None = None
    replaces: str | None = None
    """The running slice of an elastic Job that this one would take over from."""
    has_variants: bool = False
    """With concurrent admission, its variants queue and it does not."""
    remote_cluster: str | None = None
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

    def condition(self, condition_type: str) -> Condition | None:
        return find_condition(self.conditions, condition_type)

    def true_condition(self, condition_type: str) -> Condition | None:
        """The condition, if it is True."""
        found = find_condition(self.conditions, condition_type)
        return found if found and found.status else None

    def job_among(self, jobs: Mapping[str, Job]) -> Job | None:
        """Return the batch Job that owns it, and not a newer one that has taken its name."""
        job = jobs.get(self.job or "") if self.job_kind == "Job" else None
        return job if job and same_uid(job.uid, self.job_uid) else None

    def since(self, condition_type: str) -> int | None:
        found = self.true_condition(condition_type)
        return found.since if found else None

    @property
    def waiting(self) -> bool:
        return self.status in ("pending", "quota_reserved")

    @property
    def has_quota(self) -> bool:
        return self.status in ("quota_reserved", "admitted") and self.active and not self.has_variants

    @property
    def preemptor_uid(self) -> str | None:
        evicted = self.true_condition("Evicted")
        match = _PREEMPTOR.search(evicted.message or "") if evicted and evicted.reason == "Preempted" else None
        return match[1] if match else None

    @property
    def preemption(self) -> Preemption | None:
        """Its last preemption. Readmission overwrites the conditions' reasons and times, but keeps their messages."""
        preempted, evicted, requeued = map(self.condition, ("Preempted", "Evicted", "Requeued"))
        told = [each for each in (evicted, requeued) if each and _tells_of_preemption(each)]
        last = preempted or next(iter(told), None)
        if last is None:
            return Preemption(None, None, None) if self.was_preempted else None
        uid, cause, _ = preemption_in(last.message)
        if preempted and preempted.status:
            cause = preempted.reason or cause
        # Requeued keeps the time of the first eviction, so it is of use only if that was the only one.
        timed = last if last.status and last is not requeued else requeued if self.evictions == 1 else None
        return Preemption(uid, cause, timed.since if timed else None)

    @property
    def wait_started(self) -> int | None:
        """The start of its current or last wait: its creation, or its last eviction."""
        evicted = self.condition("Evicted")
        if evicted is None:
            return self.created
        if evicted.status:
            still_running = self.true_condition("Admitted") is not None
            if not still_running:
                return evicted.since or self.created
            # Its wait ended at its admission, so this eviction does not start it.
            if self.evictions in (None, 0, 1) and self.condition("Requeued") is None:
                return self.created
        # The next reservation overwrites the eviction's time.
        admitted = self.condition("Admitted")
        if admitted and admitted.status is False:
            return admitted.since
        # After preemptions, Requeued keeps the time of the first one only.
        requeued = self.condition("Requeued")
        earlier = (self.evictions or 1) - bool(evicted.status)
        if requeued and (earlier <= 1 or requeued.reason != "Preempted"):
            return requeued.since
        return None

    @property
    def queued_at(self) -> int:
        """The time by which Kueue orders Workloads of equal priority."""
        evicted = self.true_condition("Evicted")
        if evicted and evicted.reason in ("PodsReadyTimeout", "AdmissionCheck") and evicted.since:
            return evicted.since
        return self.created or 0


def preemption_in(message: str | None) -> Preemption:
    """What the message of a condition or an Event says of a preemption."""
    uid, phrase = _PREEMPTOR.search(message or ""), _PREEMPTION_CAUSE.search(message or "")
    cause = _PREEMPTION_CAUSES.get(phrase[1].lower()) if phrase else None
    return Preemption(uid[1] if uid and uid[1] != "UNKNOWN" else None, cause, None)


def _tells_of_preemption(condition: Condition) -> bool:
    return condition.reason == "Preempted" or (condition.message or "").startswith("Previously: Preempted ")


class Owner(NamedTuple):
    """The object that a Workload was made for."""

    name: str | None
    kind: str | None
    uid: str | None = None
    members: tuple[str, ...] = ()


def read_owner(meta: Json) -> Owner:
    """The object that was submitted. It also reads the reduced metadata of the visibility API."""
    references = children(meta, "ownerReferences")
    pods = [reference for reference in references if reference.get("kind") == "Pod"]
    others = [reference for reference in references if reference.get("kind") != "Pod"]
    members = tuple(required(pod, "name") for pod in pods)
    if others:
        owner = next((reference for reference in others if reference.get("controller")), others[0])
        return Owner(text(owner, "name"), word(owner, "kind"), text(owner, "uid"), members)
    name = required(meta, "name")
    marked = text(child(meta, "annotations"), "kueue.x-k8s.io/is-group-workload") == "true"
    if marked or len(pods) > 1 or (pods and not pods[0].get("controller") and not name.startswith("pod-")):
        return Owner(name, "PodGroup", None, members)
    return Owner(members[0], "Pod", text(pods[0], "uid")) if pods else Owner(None, None)


def _owner_on_manager(meta: Json) -> Owner:
    """A worker gets the Job only once it has admitted the copy. Until then, the copy's name tells whose it is."""
    annotations = child(meta, "annotations")
    if name := text(annotations, "kueue.x-k8s.io/job-owner-name"):
        return Owner(name, share((text(annotations, "kueue.x-k8s.io/job-owner-gvk") or "").rpartition("=")[2]) or None)
    match = _GENERATED_NAME.fullmatch(required(meta, "name"))
    return Owner(match[2], _KINDS.get(match[1], match[1])) if match else Owner(None, None)


def _worker(status: Json, checks: tuple[Check, ...]) -> str | None:
    """Before Kueue 0.13, only the check's message names it."""
    told = (_WORKER.match(check.message or "") for check in checks if check.state == "Ready")
    return word(status, "clusterName") or next((share(match[1]) for match in told if match), None)


def _status(found: tuple[Condition, ...]) -> Status:
    true = [condition.type for condition in found if condition.status]
    if "Finished" in true:
        return "finished"
    if "Admitted" in true:
        return "admitted"
    return "quota_reserved" if "QuotaReserved" in true else "pending"


def _evictions(status: Json, found: tuple[Condition, ...]) -> int | None:
    if counted := children(child(status, "schedulingStats"), "evictions"):
        return sum(count(item, "count") or 0 for item in counted)
    # Kueue 0.11 keeps no count, so only "never" can be told.
    return None if find_condition(found, "Evicted") else 0


def _read_check(check: Json) -> Check:
    return Check(
        share(required(check, "name")),
        word(check, "state"),
        word(check, "message"),
        instant(check, "lastTransitionTime"),
        count(check, "retryCount"),
        count(check, "requeueAfterSeconds"),
    )


def read_workload(item: Json, reading: Reading) -> Workload:
    meta, spec, status = child(item, "metadata"), child(item, "spec"), child(item, "status")
    annotations = child(meta, "annotations")
    pod_sets = children(spec, "podSets")
    found = conditions(status, integer(meta, "generation"))
    owner = read_owner(meta)
    from_manager = "kueue.x-k8s.io/multikueue-origin" in child(meta, "labels")
    if from_manager and not meta.get("ownerReferences"):
        owner = named if (named := _owner_on_manager(meta)).name else owner
    checks = tuple(map(_read_check, children(status, "admissionChecks")))
    recorded = tuple(
        (text(each, "name") or "main", reading.quantities(each, "resources"))
        for each in children(status, "resourceRequests")
    )
    replaces = text(annotations, "kueue.x-k8s.io/workload-slice-replacement-for")
    boost = text(annotations, "kueue.x-k8s.io/priority-boost") or ""
    evictions = children(child(status, "schedulingStats"), "evictions")
    return Workload(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        created=instant(meta, "creationTimestamp"),
        local_queue=word(spec, "queueName"),
        priority=integer(spec, "priority") or 0,
        job=owner.name,
        job_kind=owner.kind,
        status=_status(found),
        shape=read_shape(pod_sets, reading),
        uid=text(meta, "uid"),
        job_uid=owner.uid,
        members=owner.members,
        priority_class=word(child(spec, "priorityClassRef"), "name") or word(spec, "priorityClassName"),
        user=reading.user(meta, *(child(child(pod_set, "template"), "metadata") for pod_set in pod_sets)),
        active=flag(spec, "active") is not False,
        conditions=found,
        recorded=share(recorded),
        admission=read_admission(child(status, "admission"), reading),
        reclaimable=tuple(
            (required(each, "name"), count(each, "count") or 0) for each in children(status, "reclaimablePods")
        ),
        checks=checks,
        requeue_at=instant(child(status, "requeueState"), "requeueAt"),
        evictions=_evictions(status, found),
        time_limit=integer(spec, "maximumExecutionTimeSeconds"),
        past_run_seconds=integer(status, "accumulatedPastExecutionTimeSeconds")
        or integer(status, "accumulatedPastExexcutionTimeSeconds")  # So spelled in v1beta1.
        or 0,
        gated_by=word(annotations, "kueue.x-k8s.io/admission-gated-by"),
        replaces=replaces.rpartition("/")[2] if replaces else None,
        has_variants="kueue.x-k8s.io/concurrent-admission-parent" in child(meta, "labels"),
        remote_cluster=_worker(status, checks),
        priority_boost=int(boost) if _BOOST.fullmatch(boost) and -(2**31) <= int(boost) < 2**31 else 0,
        was_preempted=any(each.get("reason") == "Preempted" for each in evictions),
        first_slice=text(annotations, SLICE_ANNOTATION),
        offered_to=share(words(status, "nominatedClusterNames")),
        from_manager=from_manager,
    )
