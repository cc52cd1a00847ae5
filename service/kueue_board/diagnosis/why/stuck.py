"""The one meaning of `stuck`: a Job has not finished, waiting will not help, and a person must act.

A Job that only waits behind a stuck one is not stuck itself, since nothing of its own needs mending.
"""

from collections.abc import Sequence

from ...model.core import Job
from ...model.owner_kinds import OwnerObject
from ...model.workload import RepeatedEviction
from ..cache.cluster import ClusterState
from ..cache.namespace import Subject
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Cause, Finding, Reason, Stall
from ..reasons.pods import LASTING_WAITS
from .since import KUEUE_ACTS_WITHIN, overdue, reason_since

_SLOW_START_SECONDS = 3600
"""A large image, or an init container that fetches data, can take this long."""
_SHORT_RUN_SECONDS = 600
_FEWEST_SHORT_RUNS = 10
_EVICTED_BEFORE_RUNNING = ("PodsReadyTimeout", "AdmissionCheck")

_NEED_A_PERSON = frozenset(
    {cause for cause in Cause if cause.reason.info.needs_person}
    | {Cause.TOPOLOGY_TOO_SMALL, Cause.ALL_NODES_LACK_LEVELS, Cause.REJECTED_BY_CHECK}
) - {Cause.RESOURCE_NOT_COVERED_UNLESS_EXCLUDED}
ORDINARY_WAITS = frozenset(cause for cause in Cause if cause.reason is Reason.WAITING_FOR_QUOTA)
_WAITS_FOR_OTHERS = (Reason.WAITING_FOR_PREEMPTED_WORKLOADS, Reason.WAITING_FOR_PODS_READY)
_NEVER_QUEUED = (
    Cause.NO_QUEUE_LABEL,
    Cause.PRIORITY_CLASS_MISSING,
    Cause.INTEGRATION_DISABLED,
    Cause.NAMESPACE_NOT_MANAGED,
)
"""No time is allowed for these, as it is for a Workload that Kueue may be about to make."""
_PODS_UNSEEN = (Cause.PODS_UNREADABLE, Cause.RUNS_ON_WORKER_CLUSTER)
_NO_POD_LEFT = (Cause.PODS_FAILED, Cause.PODS_TERMINATING)


def subject_is_stuck(cluster: ClusterState, subject: Subject) -> bool | None:
    """Return whether a Job is stuck, with a Workload or without, or None if that cannot be told."""
    if subject.info:
        return is_stuck(cluster, subject.info)
    finding = subject.finding
    if finding is None:
        return None
    if finding.reason is Reason.FINISHED or _runs_unqueued(subject.job):
        return False
    if cluster.health.holds_up(finding):
        return True
    if finding.uncertain:
        return None
    if finding.cause in _NEVER_QUEUED or subject.since is None:
        return True
    return cluster.view.now - subject.since > KUEUE_ACTS_WITHIN


def _runs_unqueued(job: Job | OwnerObject | None) -> bool:
    """Return whether nothing holds back a Job that has no Workload."""
    if job is None or job.suspended:
        return False
    if not job.local_queue:
        return True
    return job.active > 0 if isinstance(job, Job) else job.running


def is_stuck(cluster: ClusterState, info: WorkloadInfo) -> bool | None:
    """Return whether a Workload is stuck, or None if that cannot be told."""
    if info.workload.status == "finished":
        return False
    findings = cluster.findings(info)
    if cluster.health.holds_up(findings[0]) or eviction_loop(cluster, info):
        return True
    if info.after_quota:
        return _holder_is_stuck(cluster, info, info.after_quota)
    return _pending_is_stuck(cluster, info, findings)


def _pending_is_stuck(cluster: ClusterState, info: WorkloadInfo, findings: Sequence[Finding]) -> bool | None:
    for finding in findings:
        if finding.cause in _NEED_A_PERSON and not finding.stands_in_for:
            return True
    finding = findings[0]
    if finding.unread:
        return None
    if finding.cause in ORDINARY_WAITS or finding.reason in _WAITS_FOR_OTHERS:
        return False
    if finding.uncertain:
        return None
    if finding.cause is Cause.ON_HOLD:
        return info.workload.job_kind != "StatefulSet"  # That is on hold for having been scaled to zero.
    if finding.reason is Reason.GATED:
        return _is_overdue(cluster, info, finding)
    if finding.reason is Reason.PENDING_EVALUATION and _is_overdue(cluster, info, finding):
        return None  # Kueue may be working through a backlog, or know of an obstacle that is not modelled.
    return False


def _holder_is_stuck(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> bool | None:
    now = cluster.view.now
    if finding.stall:
        return finding.stall.holds_at(now) or _has_lasted_too_long(cluster, info, finding)
    if finding.cause in _PODS_UNSEEN:
        ready, wanted = finding.pods
        said_to_run = info.workload.true_condition("PodsReady") or 0 < wanted <= ready
        return False if said_to_run else None
    return _has_lasted_too_long(cluster, info, finding)


def _has_lasted_too_long(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> bool:
    """Return whether a state that should have passed has lasted so long that it will not."""
    if finding.cause in (Cause.RUNNING, Cause.CHECK_OPEN, Cause.PLACEMENT_DELAYED):
        return False  # A check may rightly wait for days, for Nodes or for quota in a worker cluster.
    since = reason_since(cluster, info, finding) or info.workload.since("QuotaReserved")
    lasted = cluster.view.now - since if since else 0
    if finding.cause in _NO_POD_LEFT:
        return lasted > _SHORT_RUN_SECONDS  # The Job controller waits up to 6 minutes before it makes another.
    may_be_slow = finding.cause in (Cause.POD_AWAITS_KUBELET, Cause.CHILD_JOB_NOT_READY)
    if may_be_slow and finding.stated not in (*LASTING_WAITS, "FailedMount"):
        return lasted > _SLOW_START_SECONDS
    return overdue(finding, since, cluster.view.now) is not None


def _is_overdue(cluster: ClusterState, info: WorkloadInfo, finding: Finding) -> bool:
    return overdue(finding, reason_since(cluster, info, finding), cluster.view.now) is not None


def present_stall(cluster: ClusterState, info: WorkloadInfo) -> Stall | None:
    """Return a Workload's stall once it has lasted too long to pass by itself."""
    stall = info.after_quota.stall if info.after_quota else None
    return stall if stall and stall.holds_at(cluster.view.now) else None


def eviction_loop(cluster: ClusterState, info: WorkloadInfo) -> RepeatedEviction | None:
    """Return a Workload's evictions if it is admitted and evicted over and over, without a useful run between."""
    workload = info.workload
    repeated = workload.repeated_eviction
    if repeated is None or workload.status == "finished" or not workload.active:
        return None
    evicted = workload.true_condition("Evicted")
    if evicted and evicted.reason != repeated.reason:
        return None

    admitted_at = None if evicted else workload.since("Admitted")
    if repeated.reason in _EVICTED_BEFORE_RUNNING:
        has_got_through = admitted_at and (repeated.reason == "AdmissionCheck" or workload.true_condition("PodsReady"))
        return None if has_got_through else repeated

    # Preemptions and lost Nodes are part of a long Job's life. They are a loop only where each run is short.
    mean_run = workload.past_run_seconds / (workload.evictions or repeated.times)
    present_run = cluster.view.now - admitted_at if admitted_at else 0
    if repeated.times >= _FEWEST_SHORT_RUNS and max(mean_run, present_run) < _SHORT_RUN_SECONDS:
        return repeated
    return None
