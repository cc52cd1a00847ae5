"""A Workload that has not been submitted, diagnosed as if it joined its queue now."""

from dataclasses import replace
from typing import NamedTuple

from ...model import kinds
from ...model.view import View
from ...model.workload import Workload
from ...scheduler.rules import Rule, rules_of
from ...scheduler.snapshot import Budget
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo, workload_info
from ..reasons.codes import Finding
from ..reasons.counting import pod_defaults
from ..reasons.evidence import NamespaceContext
from ..reasons.submission import (
    DEPENDS_ON_DEFAULT_CLASS,
    REQUEST_DEPENDS_ON_RELEASE,
    pod_priority,
    refused_submission,
    runtime_class_against_flavors,
    shape_as_queued,
)
from ..reasons.webhooks import Submission
from .prediction import predict

_DEFAULT_CLASS = "default"


class DryRun(NamedTuple):
    """The Workload that Kueue would make of a submission, and what would stand in its way."""

    info: WorkloadInfo
    findings: tuple[Finding, ...]


def dry_run(
    cluster: ClusterState,
    context: NamespaceContext,
    queue: str,
    job: Submission,
    budget: Budget,
    instead_of: Workload | None = None,
) -> DryRun:
    """Return the diagnosis of a Job submitted to this LocalQueue now, perhaps in the place of one that waits.

    Where the Workload depends on which release runs, each case is tried, and the answer is unknown if they differ.
    """
    view = cluster.view
    gets_default_class = _gets_default_class(view, job)
    defaulted = job._replace(priority_class=_DEFAULT_CLASS)
    if gets_default_class:
        job = defaulted
    result = _diagnose(cluster, context, queue, job, instead_of)

    def comes_out_otherwise(other: DryRun) -> bool:
        outcome = predict(cluster, result.info, result.findings, budget).outcome
        return outcome != predict(cluster, other.info, other.findings, budget).outcome

    if gets_default_class is None and comes_out_otherwise(_diagnose(cluster, context, queue, defaulted, instead_of)):
        return DryRun(result.info, (DEPENDS_ON_DEFAULT_CLASS,))

    rules = rules_of(view.release, view.config)
    newest_defaults = pod_defaults(view, replace(rules, unknown=frozenset()))
    if newest_defaults != context.pod_defaults:
        in_newest = _diagnose(cluster, replace(context, pod_defaults=newest_defaults), queue, job, instead_of)
        if _totals(in_newest) != _totals(result) and comes_out_otherwise(in_newest):
            return DryRun(result.info, (REQUEST_DEPENDS_ON_RELEASE,))

    conflict = _runtime_class_conflict(cluster, result, job, budget)
    return DryRun(result.info, (conflict,)) if conflict else result


def _totals(result: DryRun) -> dict[str, int]:
    return dict(result.info.demand.totals) if result.info.demand else {}


def _gets_default_class(view: View, job: Submission) -> bool | None:
    """Return whether Kueue gives the Job the WorkloadPriorityClass named `default`, or None if that is not known."""
    if job.priority_class or job.kind == "Workload" or _DEFAULT_CLASS not in view.of(kinds.PRIORITY_CLASSES):
        return False
    rule = Rule.DEFAULT_WORKLOAD_PRIORITY_CLASS
    if view.release.assumed and rule.gate not in view.feature_gates:
        return None
    return rules_of(view.release, view.config).get(rule)


def _priority(view: View, job: Submission) -> int:
    """Return the value of its WorkloadPriorityClass, else the one given, else that of its Pods' PriorityClass."""
    workload_class = view.of(kinds.PRIORITY_CLASSES).get(job.priority_class or "")
    if workload_class:
        return workload_class.value or 0
    if job.priority is not None or job.kind == "Workload":
        return job.priority or 0
    return pod_priority(view, job.pod_priority_class) or 0


def _diagnose(
    cluster: ClusterState, context: NamespaceContext, queue: str, job: Submission, instead_of: Workload | None
) -> DryRun:
    view = cluster.view
    workload = Workload(
        namespace=context.name,
        name="",
        created=view.now,
        local_queue=queue,
        priority=_priority(view, job),
        job=None,
        job_kind=job.kind,
        shape=shape_as_queued(view, job),
    )
    if instead_of:
        workload = workload._replace(uid=instead_of.uid or instead_of.name, priority_boost=instead_of.priority_boost)
    info = workload_info(workload, context)
    refusal = refused_submission(view, context, job)
    if refusal:
        return DryRun(info, (refusal,))
    return DryRun(info, cluster.findings(info))


def _runtime_class_conflict(cluster: ClusterState, result: DryRun, job: Submission, budget: Budget) -> Finding | None:
    """Return a finding if the Job would be admitted on a flavor that the RuntimeClass of all its Pods rules out."""
    first, *others = job.shape.pod_sets
    runtime = cluster.view.of(kinds.RUNTIME_CLASSES).get(first.runtime_class or "")
    if not runtime or not runtime.node_selector or any(other.runtime_class != runtime.name for other in others):
        return None
    decision = predict(cluster, result.info, result.findings, budget).decision
    flavors = sorted({pair.flavor for pair in decision.usage}) if decision else []
    return runtime_class_against_flavors(cluster.view, first, flavors)
