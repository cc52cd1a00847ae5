"""Whether Kueue works, judged once for the whole cluster.

Each sign of trouble must outlast a restart, and must not be contradicted by work that Kueue has done since.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.core import Event
from ...model.kueue_manager import KueuePod, Lease, names_webhook
from .codes import Cause, Finding, Reason

RESTART_SECONDS = 90
"""A restart in good order takes less. So does each step that waits for nothing but Kueue."""
_LAST_WRITES_SECONDS = 30
"""A Kueue that is stopping may still write for this long after another sign of it has ended."""
_RECENT_SECONDS = 300
"""Controllers repeat an Event at least this often while its cause lasts."""
_CRASH_LOOP_RESTARTS = 3
_LEAST_WEBHOOK_FAILURES = 3
_NEXT_STEP_IS_KUEUES = (
    Cause.NO_WORKLOAD_YET,
    Cause.PRIORITY_CLASS_MAY_BE_MISSING,
    Cause.POD_PRIORITY_CLASS_MAY_BE_MISSING,
    Cause.INTEGRATION_MAY_BE_DISABLED,
    Cause.INTEGRATION_NOT_RUNNING,
    Cause.WORKLOAD_NOT_IN_FILES,
    Cause.GATED_PODS_WITHOUT_WORKLOAD,
    Cause.OWNER_STILL_SUSPENDED,
    Cause.POD_SCHEDULING_GATED,
    Cause.EVICTING,
    Cause.PODS_ENDED,
)


class UndoneWork(NamedTuple):
    """A Job of any kind for which Kueue should have acted, and since when."""

    since: int
    namespace: str
    name: str
    series: str
    """Its CronJob, or else its own name. Jobs from one template are odd in the same way, so they count once."""


class KueueSigns(NamedTuple):
    """What can be read of Kueue at present. A source that is unreadable or stale gives nothing."""

    now: int
    pods: Sequence[KueuePod] | None
    lease: Lease | None
    visibility_answers: bool | None
    visibility_silent_since: int | None
    """Set only if it answered before, since one that is switched off never does."""
    webhook_failures: Sequence[Event]
    unqueued: Sequence[UndoneWork]
    """Jobs that lack a Workload for no reason of their own."""
    unreleased: Sequence[UndoneWork]
    """Jobs that have ended and still hold quota."""


class KueueHealth(NamedTuple):
    """Whether Kueue works, and if it does not, the evidence."""

    working: bool | None = None
    """None where nothing tells."""
    unready_pods: Sequence[KueuePod] = ()
    """All of its Pods, if none is ready."""
    has_no_pods: bool = False
    expired_lease: Lease | None = None
    foreign_lease: Lease | None = None
    """The Lease, if it is being renewed by something other than Kueue's Pods."""
    visibility_silent: bool = False
    webhook_failure: Event | None = None
    unqueued: Sequence[UndoneWork] = ()
    unreleased: Sequence[UndoneWork] = ()

    @property
    def not_working(self) -> bool:
        return self.working is False

    def holds_up(self, finding: Finding) -> bool:
        """Return whether Kueue is not working, and a Job with this finding cannot get further without it."""
        if not self.not_working:
            return False
        if finding.cause is Cause.POD_CREATION_REFUSED:
            return names_webhook(finding.quote)
        if finding.reason is Reason.UNKNOWN:
            return finding.cause.step != "Job"
        return finding.reason.info.stage in ("admission", "checks") or finding.cause in _NEXT_STEP_IS_KUEUES


def judge(signs: KueueSigns, last_work: int) -> KueueHealth:
    """Return the verdict. `last_work` is when Kueue last wrote to a Workload, or 0.

    A later `last_work` can only speak for Kueue, so a verdict that it works holds without looking that time up.
    """
    unready_pods = _unready_pods(signs)
    expired_lease = _expired_lease(signs, last_work)
    foreign_lease = _foreign_lease(signs)
    has_leader = _is_renewed(signs) and foreign_lease is None
    webhook_failure = _lasting_webhook_failure(signs, last_work)
    unqueued = sorted(work for work in signs.unqueued if work.since > last_work)

    not_working = (
        _have_stayed_unready(unready_pods, signs.now, last_work)
        or expired_lease is not None
        or (not has_leader and _visibility_has_stopped(signs, last_work))
        or webhook_failure is not None
        or _series_overdue(signs, last_work) >= _least_series(has_leader, foreign_lease)
    )
    if not not_working:
        return KueueHealth(working=True if has_leader or _shows_life(signs, last_work) else None)
    return KueueHealth(
        working=False,
        unready_pods=unready_pods,
        has_no_pods=_has_no_pods(signs),
        expired_lease=expired_lease,
        foreign_lease=foreign_lease,
        visibility_silent=signs.visibility_answers is False,
        webhook_failure=webhook_failure,
        unqueued=unqueued,
        unreleased=sorted(signs.unreleased),
    )


def _shows_life(signs: KueueSigns, last_work: int) -> bool:
    if signs.now - last_work <= _RECENT_SECONDS:
        return True
    # A replica that is not the leader is ready and answers too.
    if signs.lease is not None:
        return False
    return bool(signs.visibility_answers) or any(pod.ready for pod in _live_pods(signs))


# Its Pods


def _live_pods(signs: KueueSigns) -> list[KueuePod]:
    return [pod for pod in signs.pods or () if not pod.terminating and pod.phase not in ("Succeeded", "Failed")]


def _has_no_pods(signs: KueueSigns) -> bool:
    """Return whether Kueue has no Pod. If it shows that it runs, its Pods are only elsewhere or labelled otherwise."""
    runs = signs.visibility_answers or _is_renewed(signs)
    return signs.pods is not None and not _live_pods(signs) and not runs


def _unready_pods(signs: KueueSigns) -> list[KueuePod]:
    """Return Kueue's Pods if each is known not to be ready, and else none."""
    pods = _live_pods(signs)
    if all(pod.ready is False or (pod.ready is None and pod.waiting_reason) for pod in pods):
        return sorted(pods, key=lambda pod: pod.name)
    return []


def _have_stayed_unready(pods: Sequence[KueuePod], now: int, last_work: int) -> bool:
    if not pods:
        return False
    # A Pod in a crash loop may be ready for a moment between its crashes, which resets its time.
    if all(pod.waiting_reason == "CrashLoopBackOff" and pod.restarts >= _CRASH_LOOP_RESTARTS for pod in pods):
        return True
    since = max(pod.since or pod.created or now for pod in pods)
    return now - max(since, last_work) > RESTART_SECONDS


# Its Lease


def _is_renewed(signs: KueueSigns) -> bool:
    lease = signs.lease
    return lease is not None and lease.renewed is not None and signs.now - lease.renewed <= RESTART_SECONDS


def _expired_lease(signs: KueueSigns, last_work: int) -> Lease | None:
    """Return the Lease if no leader has renewed it. Its own duration does not count: a long one wedges Kueue."""
    lease = signs.lease
    if lease is None or lease.renewed is None or _is_renewed(signs):
        return None
    is_left_over = last_work > lease.renewed + _LAST_WRITES_SECONDS
    return None if is_left_over else lease


def _foreign_lease(signs: KueueSigns) -> Lease | None:
    """Return the Lease if its holder is none of Kueue's Pods. That alone proves nothing: the holder may do the work."""
    lease = signs.lease
    if lease is None or not lease.holder or not signs.pods or not _is_renewed(signs):
        return None
    hostname, _, _ = lease.holder.partition("_")
    # A long name is cut to make the hostname.
    is_own = any(pod.hostname is None or pod.hostname.startswith(hostname) for pod in signs.pods)
    return None if is_own else lease


# Its servers


def _visibility_has_stopped(signs: KueueSigns, last_work: int) -> bool:
    since = signs.visibility_silent_since
    if since is None or last_work > since + _LAST_WRITES_SECONDS:
        return False
    return signs.now - since > RESTART_SECONDS


def _lasting_webhook_failure(signs: KueueSigns, last_work: int) -> Event | None:
    """Return the newest Event about Kueue's webhook, if calls have failed for longer than a restart and still do."""
    last_became_ready = max((pod.since or 0 for pod in _live_pods(signs) if pod.ready), default=0)
    last_good = max(last_work, last_became_ready)
    failures = [event for event in signs.webhook_failures if (event.time or 0) > last_good]
    if sum(event.repeats for event in failures) < _LEAST_WEBHOOK_FAILURES:
        return None
    newest = max(failures, key=lambda event: (event.time or 0, event.namespace, event.name))
    last_failed = newest.time or 0
    if signs.now - last_failed > _RECENT_SECONDS:
        return None
    # Failures that ended long before the newest belong to an earlier restart.
    current = [event for event in failures if last_failed - (event.time or 0) <= _RECENT_SECONDS]
    first_failed = min(event.first_time or event.time or 0 for event in current)
    return newest if last_failed - max(first_failed, last_good) > RESTART_SECONDS else None


# Its work


def _series_overdue(signs: KueueSigns, last_work: int) -> int:
    """Count the Jobs that have waited too long for Kueue, while it did nothing for any other."""
    undone = (*signs.unqueued, *signs.unreleased)
    overdue = [work for work in undone if last_work < work.since < signs.now - RESTART_SECONDS]
    return len({(work.namespace, work.series) for work in overdue})


def _least_series(has_leader: bool, foreign_lease: Lease | None) -> int:
    """Return how many overdue Jobs show that the fault is Kueue's and not theirs."""
    if foreign_lease:
        return 1
    return 3 if has_leader else 2
