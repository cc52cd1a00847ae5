"""Which sources bear on one Job's answer. A missing source is worth a warning only where it would have changed that."""

from collections.abc import Iterator
from typing import Any

from ...model import kinds
from ...model.kinds import Kind
from ..reasons.codes import Reason
from .explanation import Explanation

_SITUATIONAL: frozenset[Kind[Any]] = frozenset(
    {
        kinds.VISIBILITY,
        kinds.CLUSTER_QUEUES,
        kinds.LOCAL_QUEUES,
        kinds.COHORTS,
        kinds.FLAVORS,
        kinds.TOPOLOGIES,
        kinds.ADMISSION_CHECKS,
        kinds.PRIORITY_CLASSES,
        kinds.NAMESPACES,
        kinds.LIMIT_RANGES,
        kinds.JOBS,
        kinds.PODS,
        kinds.HELD_PODS,
        kinds.EVENTS,
        kinds.EVICTION_EVENTS,
        kinds.NODES,
    }
)
"""The kinds that the rules below speak of. Any other is taken to bear on every answer."""


def needless_kinds(job: Explanation) -> frozenset[Kind[Any]]:
    """Return the kinds that would not change the answer, as far as what can be read shows."""
    return _SITUATIONAL.difference(_bearing_kinds(job))


def _bearing_kinds(job: Explanation) -> Iterator[Kind[Any]]:
    if job.reason is Reason.FINISHED:
        return
    if job.subject.info is None:
        yield from _without_workload(job)
        return
    if job.info.workload.true_condition("Evicted") or job.info.workload.past_run_seconds:
        yield kinds.EVICTION_EVENTS
    if job.waits_for_quota:
        yield from _without_quota(job)
    else:
        yield from _with_quota(job)


def _without_workload(job: Explanation) -> Iterator[Kind[Any]]:
    yield from (kinds.JOBS, kinds.HELD_PODS, kinds.PODS)
    if job.reason is not Reason.NOT_FOUND:
        yield from (kinds.LOCAL_QUEUES, kinds.PRIORITY_CLASSES, kinds.NAMESPACES, kinds.EVENTS)


def _without_quota(job: Explanation) -> Iterator[Kind[Any]]:
    if job.reason is Reason.DEACTIVATED:
        return
    yield from (kinds.VISIBILITY, kinds.LOCAL_QUEUES)
    if job.reason in (Reason.LOCAL_QUEUE_MISSING, Reason.LOCAL_QUEUE_STOPPED):
        return
    yield from (kinds.CLUSTER_QUEUES, kinds.FLAVORS)
    if job.info.totals.source == "estimate" or job.reason is Reason.INVALID_REQUEST:
        yield kinds.LIMIT_RANGES

    # The rest is reached only through the ClusterQueue.
    queue = job.queue.queue
    if queue is None:
        return
    yield from (kinds.PRIORITY_CLASSES, kinds.NODES)
    if queue.cohort:
        yield kinds.COHORTS
    if queue.checks:
        yield kinds.ADMISSION_CHECKS
    if queue.namespace_selector:
        yield kinds.NAMESPACES
    flavors = job.cluster.view.of(kinds.FLAVORS)
    if any(flavors[name].topology for name in queue.flavors if name in flavors):
        yield kinds.TOPOLOGIES


def _with_quota(job: Explanation) -> Iterator[Kind[Any]]:
    # Its queue and cohort say who could preempt it.
    yield kinds.CLUSTER_QUEUES
    queue = job.queue.queue
    if queue and queue.cohort:
        yield kinds.COHORTS
    if job.stage == "checks" or job.info.workload.remote_cluster:
        yield kinds.ADMISSION_CHECKS
    if job.stage == "checks":
        return
    yield kinds.PODS
    if job.info.workload.job_kind != "Pod":
        yield kinds.JOBS
    if job.stage == "scheduling":
        yield from (kinds.EVENTS, kinds.NODES, kinds.FLAVORS)
