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

_DEFAULT_CLASS = "default"
_DEFAULTING_GATE = "WorkloadPriorityClassDefaulting"


class Submission(NamedTuple):
    """The Job that a dry run asks about."""

    shape: Shape
    priority_class: str | None = None
    priority: int = 0
    """It counts only without a WorkloadPriorityClass."""


class DryRun(NamedTuple):
    """The Workload that Kueue would make of a submission, and what would stand in its way."""

    info: WorkloadInfo
    findings: tuple[Finding, ...]


def dry_run(cluster: ClusterState, context: NamespaceContext, queue: str, job: Submission, budget: Budget) -> DryRun:
    """Return the diagnosis of a Job submitted to this LocalQueue now.

    A feature gate, on by default after Kueue 0.19, gives the class named `default` to a Job that names none. Where the
    configuration does not set that gate, both cases are tried, and the answer is unknown if their outcomes differ.
    """
    as_given = _diagnose(cluster, context, queue, job)
    config = cluster.view.config
    defaulting = dict(config.feature_gates).get(_DEFAULTING_GATE) if config else None
    if job.priority_class or defaulting is False or _DEFAULT_CLASS not in cluster.view.of(kinds.PRIORITY_CLASSES):
        return as_given

    defaulted = _diagnose(cluster, context, queue, job._replace(priority_class=_DEFAULT_CLASS))
    if defaulting:
        return defaulted
    outcome_as_given = predict(cluster, as_given.info, as_given.findings, budget).outcome
    outcome_if_defaulted = predict(cluster, defaulted.info, defaulted.findings, budget).outcome
    if outcome_as_given == outcome_if_defaulted:
        return as_given
    return DryRun(as_given.info, (DEPENDS_ON_DEFAULT_CLASS,))


def _diagnose(cluster: ClusterState, context: NamespaceContext, queue: str, job: Submission) -> DryRun:
    view = cluster.view
    priority_class = view.of(kinds.PRIORITY_CLASSES).get(job.priority_class or "")
    workload = Workload(
        namespace=context.name,
        name="",
        created=view.now,
        local_queue=queue,
        priority=(priority_class.value or 0) if priority_class else job.priority,
        job=None,
        job_kind=None,
        shape=job.shape,
    )
    info = workload_info(workload, context)
    refusal = refused_submission(view, job.shape, job.priority_class)
    if refusal:
        return DryRun(info, (refusal,))
    return DryRun(info, cluster.findings(info))
