"""Gathering the signs of whether Kueue works. What a namespace shows is kept for as long as its state is."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...model import kinds
from ...model.core import Event, Job, queued_parent
from ...model.kueue_manager import Lease, names_webhook
from ...model.owner_kinds import OwnerObject
from ...model.steps import Steps, batches
from ...model.view import EVERYWHERE, View
from ..reasons.codes import Cause
from ..reasons.health import KueueHealth, KueueSigns, UndoneWork, judge
from ..reasons.job import JobEvidence, job_without_workload
from .namespace import NamespaceState

_BATCH = 4096


class NamespaceSigns:
    """What one namespace shows of Kueue's work. It is complete once `fill` has run."""

    def __init__(self, state: NamespaceState) -> None:
        self.state = state
        self.webhook_failures: list[Event] = []
        self.unreleased: list[UndoneWork] = []
        self._without_workload: list[Job | OwnerObject] = []
        self._unqueued: list[UndoneWork] = []
        self._unqueued_inputs: object = None
        self._last_work: int | None = None

    def fill(self) -> Steps[None]:
        state = self.state
        self.webhook_failures = [event for event in state.inputs.events.values() if names_webhook(event.message)]
        yield
        self.unreleased = list(self._ended_with_quota())
        yield
        if not state.inputs.jobs and not state.owners:
            return
        with_workload = {workload.job for workload in state.inputs.workloads.values()}
        yield
        jobs = [state.inputs.jobs[name] for name in state.inputs.jobs.keys() - with_workload]
        owners = [owner for owner in state.owners.values() if owner.name not in with_workload]
        without_workload: list[Job | OwnerObject] = [*jobs, *owners]
        for batch in batches(without_workload, _BATCH):
            self._without_workload += filter(self._is_submitted, batch)
            yield

    def _is_submitted(self, job: Job | OwnerObject) -> bool:
        """Return whether a Job was applied and waits for a LocalQueue that exists. Kueue queues no child of a Job."""
        if queued_parent(job.parent) or job.created is None or not job.suspended:
            return False
        return job.local_queue in self.state.context.local_queues

    def _ended_with_quota(self) -> Iterator[UndoneWork]:
        for info in self.state.affecting_others:
            if not info.workload.has_quota or info.workload.remote_cluster:
                continue
            if info.job and info.job.ended and info.job.ended.since:
                yield _undone(info.job, info.job.ended.since)
            elif self.state.owners:
                owner = self.state.owner_of(info.workload)
                if owner and owner.outcome and owner.since:
                    yield _undone(owner, owner.since)

    def unqueued(self, view: View) -> Steps[list[UndoneWork]]:
        """Return the Jobs whose missing Workload nothing explains but Kueue."""
        if not self._without_workload and not self.state.inputs.held_pods:
            return []
        inputs = (
            view.config,
            view.of(kinds.PRIORITY_CLASSES),
            view.skipped_any(kinds.WORKLOADS, self.state.context.name),
        )
        if inputs == self._unqueued_inputs:
            return self._unqueued
        unqueued = list(self._gated_without_workload())
        for batch in batches(self._without_workload, _BATCH):
            unqueued += [_undone(job, job.created or 0) for job in batch if self._is_unexplained(job, view)]
            yield
        self._unqueued = unqueued
        self._unqueued_inputs = inputs
        return unqueued

    def _is_unexplained(self, job: Job | OwnerObject, view: View) -> bool:
        state = self.state
        kind = job.kind if isinstance(job, OwnerObject) else "Job"
        warning = state.latest_event(kind, job.name)
        if warning and not names_webhook(warning.message):
            return False
        evidence = JobEvidence(job, kind, state.context, warning, state.kinds_with_workloads)
        return job_without_workload(view, evidence).finding.cause is Cause.NO_WORKLOAD_YET

    def _gated_without_workload(self) -> Iterator[UndoneWork]:
        for (_, name), pods in self.state.pods_without_workload.items():
            oldest = pods[0]
            # A group of Pods gets no Workload until it is complete.
            if name and oldest.created and not oldest.group and oldest.local_queue in self.state.context.local_queues:
                yield UndoneWork(oldest.created, oldest.namespace, name, series=name)

    def last_work(self) -> Steps[int]:
        """Return when Kueue last made a Workload here or changed a condition of one, or 0."""
        if self._last_work is None:
            latest = 0
            for batch in batches(list(self.state.inputs.workloads.values()), _BATCH):
                # A Workload without an owner was made by someone else.
                times = [workload.created for workload in batch if workload.job]
                times += [condition.since for workload in batch for condition in workload.conditions]
                latest = max([latest, *filter(None, times)])
                yield
            self._last_work = latest
        return self._last_work


def _undone(job: Job | OwnerObject, since: int) -> UndoneWork:
    series = job.parent.name if job.parent else job.name
    return UndoneWork(since, job.namespace, job.name, series)


def signs_by_namespace(
    namespaces: Mapping[str, NamespaceState], previous: Mapping[str, NamespaceSigns]
) -> Steps[dict[str, NamespaceSigns]]:
    """Return the signs of each namespace, keeping those whose state has not changed."""
    by_namespace = {}
    for name, state in namespaces.items():
        signs = previous.get(name)
        if signs is None or signs.state is not state:
            signs = NamespaceSigns(state)
            yield from signs.fill()
        by_namespace[name] = signs
    return by_namespace


def kueue_health(view: View, by_namespace: Mapping[str, NamespaceSigns]) -> Steps[KueueHealth]:
    """Return whether Kueue works. It depends on the clock, so it is judged for every view."""
    signs = yield from _signs(view, by_namespace)
    health = judge(signs, last_work=0)
    if health.working:
        return health
    last_work = 0
    for namespace in by_namespace.values():
        in_namespace = yield from namespace.last_work()
        last_work = max(last_work, in_namespace)
    return judge(signs, last_work)


def _signs(view: View, by_namespace: Mapping[str, NamespaceSigns]) -> Steps[KueueSigns]:
    webhook_failures: list[Event] = []
    unqueued: list[UndoneWork] = []
    unreleased: list[UndoneWork] = []
    for name, namespace in by_namespace.items():
        if namespace.webhook_failures and _is_current(view, kinds.EVENTS, name):
            webhook_failures += namespace.webhook_failures
        # A Workload that is not seen to change looks like one that Kueue neglects.
        if _is_current(view, kinds.WORKLOADS, name) and not view.idle:
            unqueued += yield from namespace.unqueued(view)
            unreleased += namespace.unreleased

    visibility = view.source_status(kinds.VISIBILITY)
    pods_known = _is_current(view, kinds.KUEUE_PODS) and not view.skipped_any(kinds.KUEUE_PODS)
    return KueueSigns(
        now=view.now - view.clock_ahead,
        pods=list(view.all(kinds.KUEUE_PODS)) if pods_known else None,
        lease=_lease(view),
        visibility_answers=_visibility_answers(view),
        visibility_silent_since=visibility.silent_since if visibility else None,
        webhook_failures=webhook_failures,
        unqueued=unqueued,
        unreleased=unreleased,
    )


def _is_current(view: View, kind: kinds.Kind[Any], namespace: str = EVERYWHERE) -> bool:
    status = view.source_status(kind, namespace)
    return status is not None and status.loaded and status.state == "ok"


def _lease(view: View) -> Lease | None:
    """Return the Lease, unless Kueue is configured to use another or none."""
    lease = next(view.all(kinds.KUEUE_LEASE), None)
    if lease is None or not _is_current(view, kinds.KUEUE_LEASE):
        return None
    if view.config and view.config.leader_lease != lease.name:
        return None
    return lease


def _visibility_answers(view: View) -> bool | None:
    status = view.source_status(kinds.VISIBILITY)
    if status is None:
        return None
    if status.silent:
        return False
    return True if status.state == "ok" else None
