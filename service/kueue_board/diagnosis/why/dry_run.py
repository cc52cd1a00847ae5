"""A Workload that has not been submitted, diagnosed as if it joined its queue now."""

from typing import NamedTuple

from ...model import kinds
from ...model.pod_set import Shape
from ...model.workload import Workload
from ...scheduler.snapshot import Budget
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo, workload_info
from ..reasons.codes import Finding
from ..reasons.evidence import NamespaceContext
from ..reasons.job import DEPENDS_ON_DEFAULT_CLASS, refused_submission
from .prediction import predict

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
    return DryRun(plain.info, (DEPENDS_ON_DEFAULT_CLASS,))


def _diagnose(cluster: ClusterState, context: NamespaceContext, queue: str, job: Submission) -> DryRun:
    view = cluster.view
    found = view.of(kinds.PRIORITY_CLASSES).get(job.priority_class or "")
    priority = (found.value or 0) if found else job.priority
    info = workload_info(Workload(context.name, "", view.now, queue, priority, None, None, shape=job.shape), context)
    refusal = refused_submission(view, job.shape, job.priority_class)
    return DryRun(info, (refusal,) if refusal else cluster.findings(info))
