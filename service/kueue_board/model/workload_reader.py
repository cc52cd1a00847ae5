"""Reading a Workload of v1beta1 or v1beta2 into its record, and working out which Job it stands for."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .admission import read_admission
from .core import SLICE_ANNOTATION, controlling_reference, read_deletion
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
from .pod_set import read_shape
from .workload import Check, RepeatedEviction, Status, Workload

_WORKER_IN_MESSAGE = re.compile(r'^The workload (?:got reservation|was admitted) on "([^"]+)"')
_GENERATED_NAME = re.compile(r"(?P<kind>[a-z]+)-(?P<name>.+)-[0-9a-f]{5}")
"""How Kueue names the Workload of a Job."""
_JOB_KINDS = ("Job", "Pod", "StatefulSet", *(kind.name for kind in OWNER_KINDS))
_KINDS_BY_LOWER_CASE = {kind.lower(): kind for kind in _JOB_KINDS}
_BOOST = re.compile(r"[+-]?[0-9]{1,10}")
_FEWEST_REPEATS = 5


class Owner(NamedTuple):
    """The object that a Workload was made for."""

    name: str | None
    kind: str | None
    uid: str | None = None
    members: tuple[str, ...] = ()
    """The Pods that own the Workload, where they are a group."""


_NO_OWNER = Owner(name=None, kind=None)


def read_workload(item: Json, reading: Reading) -> Workload:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    status = child(item, "status")
    annotations = child(meta, "annotations")
    labels = child(meta, "labels")
    pod_sets = children(spec, "podSets")
    workload_conditions = conditions(status, integer(meta, "generation"))

    owner = read_owner(meta)
    from_manager = "kueue.x-k8s.io/multikueue-origin" in labels
    if from_manager and not meta.get("ownerReferences"):
        owner = _owner_on_manager(meta) or owner
    elif owner is _NO_OWNER:
        # Deleting a Job with --cascade=orphan removes the reference, and leaves this label.
        owner = Owner(name=None, kind=None, uid=text(labels, "kueue.x-k8s.io/job-uid"))

    checks = tuple(map(_read_check, children(status, "admissionChecks")))
    recorded = _read_recorded_requests(status, reading)
    eviction_counts = children(child(status, "schedulingStats"), "evictions")
    template_metadata = [child(child(pod_set, "template"), "metadata") for pod_set in pod_sets]

    return Workload(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        created=instant(meta, "creationTimestamp"),
        local_queue=word(spec, "queueName"),
        priority=integer(spec, "priority") or 0,
        job=owner.name,
        job_kind=owner.kind,
        status=_status(workload_conditions),
        shape=read_shape(pod_sets, reading),
        uid=text(meta, "uid"),
        job_uid=owner.uid,
        members=owner.members,
        priority_class=word(child(spec, "priorityClassRef"), "name") or word(spec, "priorityClassName"),
        user=reading.user(meta, *template_metadata),
        active=flag(spec, "active") is not False,
        conditions=workload_conditions,
        recorded=share(recorded),
        admission=read_admission(child(status, "admission"), reading),
        reclaimable=tuple(map(_read_reclaimable_pods, children(status, "reclaimablePods"))),
        checks=checks,
        requeue_at=instant(child(status, "requeueState"), "requeueAt"),
        evictions=_total_evictions(eviction_counts, workload_conditions),
        time_limit=integer(spec, "maximumExecutionTimeSeconds"),
        past_run_seconds=_past_run_seconds(status),
        gated_by=word(annotations, "kueue.x-k8s.io/admission-gated-by"),
        replaces=_replaced_slice(annotations),
        has_variants="kueue.x-k8s.io/concurrent-admission-parent" in labels,
        remote_cluster=_worker_cluster(status, checks),
        priority_boost=_priority_boost(annotations),
        was_preempted=any(entry.get("reason") == "Preempted" for entry in eviction_counts),
        first_slice=text(annotations, SLICE_ANNOTATION),
        offered_to=share(words(status, "nominatedClusterNames")),
        from_manager=from_manager,
        deletion=read_deletion(meta),
        repeated_eviction=_repeated_eviction(status, eviction_counts, workload_conditions),
    )


def read_owner(meta: Json) -> Owner:
    """Return the object that was submitted, given a Workload's metadata or the visibility API's reduced copy of it."""
    pods = []
    others = []
    for reference in children(meta, "ownerReferences"):
        if reference.get("kind") == "Pod":
            pods.append(reference)
        else:
            others.append(reference)
    members = tuple(required(pod, "name") for pod in pods)

    # Any other owner comes before Pods, as a StatefulSet does before its own.
    owner = controlling_reference(others)
    if owner is not None:
        return Owner(text(owner, "name"), word(owner, "kind"), text(owner, "uid"), members)

    workload_name = required(meta, "name")
    if _is_pod_group(workload_name, child(meta, "annotations"), pods):
        return Owner(workload_name, "PodGroup", None, members)
    if pods:
        return Owner(members[0], "Pod", text(pods[0], "uid"))
    return _NO_OWNER


def _is_pod_group(workload_name: str, annotations: Json, pod_references: Sequence[Json]) -> bool:
    """Return whether a Workload that only Pods own, if any, stands for a group of them."""
    if text(annotations, "kueue.x-k8s.io/is-group-workload") == "true":
        return True
    if len(pod_references) != 1:
        return len(pod_references) > 1
    # A Pod on its own is the controller of its Workload, which is named after it.
    return not pod_references[0].get("controller") and not workload_name.startswith("pod-")


def _owner_on_manager(meta: Json) -> Owner | None:
    """Return the Job on the MultiKueue manager that a worker's copy of a Workload stands for.

    A worker gets the Job only once it has admitted the copy. Until then, the annotations or the name tell whose it is.
    """
    annotations = child(meta, "annotations")
    name = text(annotations, "kueue.x-k8s.io/job-owner-name")
    if name:
        group_version_kind = text(annotations, "kueue.x-k8s.io/job-owner-gvk") or ""  # As in `batch/v1, Kind=Job`.
        _, _, kind = group_version_kind.rpartition("=")
        return Owner(name, share(kind) or None)

    generated = _GENERATED_NAME.fullmatch(required(meta, "name"))
    if generated is None:
        return None
    kind = _KINDS_BY_LOWER_CASE.get(generated["kind"], generated["kind"])
    return Owner(generated["name"], kind)


def _status(workload_conditions: tuple[Condition, ...]) -> Status:
    """Return the furthest stage whose condition is true."""
    true_types = [condition.type for condition in workload_conditions if condition.status]
    if "Finished" in true_types:
        return "finished"
    if "Admitted" in true_types:
        return "admitted"
    if "QuotaReserved" in true_types:
        return "quota_reserved"
    return "pending"


def _read_check(check: Json) -> Check:
    return Check(
        name=share(required(check, "name")),
        state=word(check, "state"),
        message=word(check, "message"),
        since=instant(check, "lastTransitionTime"),
        retries=count(check, "retryCount"),
        retry_after=count(check, "requeueAfterSeconds"),
    )


def _read_recorded_requests(status: Json, reading: Reading) -> tuple[tuple[str, Quantities], ...]:
    """Return each pod set's name with the total that Kueue recorded for it."""
    requests = []
    for entry in children(status, "resourceRequests"):
        pod_set = text(entry, "name") or "main"
        requests.append((pod_set, reading.quantities(entry, "resources")))
    return tuple(requests)


def _read_reclaimable_pods(entry: Json) -> tuple[str, int]:
    return required(entry, "name"), count(entry, "count") or 0


def _total_evictions(eviction_counts: Sequence[Json], workload_conditions: tuple[Condition, ...]) -> int | None:
    """Return how often a Workload was evicted, or None if that is unknown."""
    if eviction_counts:
        return sum(count(entry, "count") or 0 for entry in eviction_counts)
    # Kueue 0.11 keeps no count, so only "never" can be told.
    return None if find_condition(workload_conditions, "Evicted") else 0


def _repeated_eviction(
    status: Json, eviction_counts: Sequence[Json], workload_conditions: tuple[Condition, ...]
) -> RepeatedEviction | None:
    """Return the commonest reason of a Workload's evictions, if there were several for that reason."""
    evicted = find_condition(workload_conditions, "Evicted")
    if evicted is None and not eviction_counts:
        return None
    times_by_reason: Counter[str] = Counter()
    for entry in eviction_counts:
        times_by_reason[word(entry, "reason") or ""] += count(entry, "count") or 0
    if not times_by_reason:
        # Kueue 0.11 counts only the requeues after a backoff.
        by_check = evicted is not None and evicted.reason == "AdmissionCheck"
        backoff_reason = "AdmissionCheck" if by_check else "PodsReadyTimeout"
        times_by_reason[backoff_reason] = count(child(status, "requeueState"), "count") or 0
    ((reason, times),) = times_by_reason.most_common(1)
    return RepeatedEviction(reason, times) if times >= _FEWEST_REPEATS else None


def _past_run_seconds(status: Json) -> int:
    return (
        integer(status, "accumulatedPastExecutionTimeSeconds")
        or integer(status, "accumulatedPastExexcutionTimeSeconds")  # So spelled in v1beta1.
        or 0
    )


def _replaced_slice(annotations: Json) -> str | None:
    """Return the name of the Workload slice that this one would replace, without its namespace."""
    reference = text(annotations, "kueue.x-k8s.io/workload-slice-replacement-for")
    if reference is None:
        return None
    _, _, name = reference.rpartition("/")
    return name


def _worker_cluster(status: Json, checks: tuple[Check, ...]) -> str | None:
    """Return the MultiKueue worker that runs a Workload. Before Kueue 0.13, only the check's message names it."""
    cluster = word(status, "clusterName")
    if cluster:
        return cluster
    for check in checks:
        if check.state != "Ready":
            continue
        match = _WORKER_IN_MESSAGE.match(check.message or "")
        if match:
            return share(match[1])
    return None


def _priority_boost(annotations: Json) -> int:
    """Return the annotated priority boost, or 0 unless it is a 32-bit integer."""
    digits = text(annotations, "kueue.x-k8s.io/priority-boost")
    if digits is None or not _BOOST.fullmatch(digits):
        return 0
    boost = int(digits)
    return boost if -(2**31) <= boost < 2**31 else 0
