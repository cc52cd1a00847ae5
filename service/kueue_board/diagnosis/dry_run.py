"""A Workload that has not been submitted, diagnosed as if it joined its queue now."""

from typing import NamedTuple

from ..model import kinds
from ..model.pod_set import Shape
from ..model.quantity import NANO, is_extended
from ..model.workload import Workload
from ..scheduler.snapshot import Budget
from .findings import Finding
from .prediction import predict
from .reasons import Reason
from .state import ClusterState
from .workload_info import NamespaceContext, WorkloadInfo, workload_info

DEFAULT_CLASS = "default"


class DryRun(NamedTuple):
    info: WorkloadInfo
    findings: tuple[Finding, ...]


class Submission(NamedTuple):
    shape: Shape
    priority_class: str | None = None
    priority: int = 0
    """For want of a WorkloadPriorityClass."""


def dry_run(cluster: ClusterState, context: NamespaceContext, queue: str, job: Submission, budget: Budget) -> DryRun:
    """A feature gate, on by default after Kueue 0.19, gives the class named `default` to a Job that names none."""
    plain, config = _diagnose(cluster, context, queue, job), cluster.view.config
    gate = dict(config.feature_gates).get("WorkloadPriorityClassDefaulting") if config else None
    if job.priority_class or gate is False or DEFAULT_CLASS not in cluster.view.of(kinds.PRIORITY_CLASSES):
        return plain
    defaulted = _diagnose(cluster, context, queue, job._replace(priority_class=DEFAULT_CLASS))
    if gate:
        return defaulted
    if predict(cluster, *plain, budget).outcome == predict(cluster, *defaulted, budget).outcome:
        return plain
    return DryRun(plain.info, (Finding(Reason.UNKNOWN, "default_class"),))


def _diagnose(cluster: ClusterState, context: NamespaceContext, queue: str, job: Submission) -> DryRun:
    view = cluster.view
    found = view.of(kinds.PRIORITY_CLASSES).get(job.priority_class or "")
    priority = (found.value or 0) if found else job.priority
    info = workload_info(Workload(context.name, "", view.now, queue, priority, None, None, shape=job.shape), context)
    if job.priority_class and not found:
        if view.knows_optional(kinds.PRIORITY_CLASSES):
            return DryRun(info, (Finding(Reason.NOT_QUEUED, "priority_class", (job.priority_class,)),))
        return DryRun(info, (Finding(Reason.UNKNOWN, "workloadpriorityclasses"),))
    if fractions := _fractions(job.shape):
        return DryRun(info, (Finding(Reason.INVALID_REQUEST, "fraction", fractions),))
    return DryRun(info, cluster.findings(info))


def _fractions(shape: Shape) -> tuple[str, ...]:
    """Kubernetes refuses a Pod that asks for part of an extended resource."""
    containers = (container for pod_set in shape.pod_sets for container in pod_set.containers)
    asked = (each for container in containers for each in (*container.requests, *container.limits))
    return tuple(dict.fromkeys(name for name, nanos in asked if nanos and nanos % NANO and is_extended(name)))
