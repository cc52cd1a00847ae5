"""`dry-run`: what `why` would say of a Job submitted now."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...diagnosis.cache.namespace import Subject
from ...diagnosis.reasons.codes import Reason
from ...diagnosis.reasons.evidence import LocalQueueSettings, NamespaceContext
from ...diagnosis.reasons.job import no_local_queue_to_try
from ...diagnosis.reasons.submission import shape_as_queued
from ...diagnosis.reasons.webhooks import Submission
from ...diagnosis.why.dry_run import dry_run
from ...diagnosis.why.hidden_nodes import hide_probed_nodes
from ...diagnosis.why.option_search import search_options
from ...diagnosis.why.prediction import MOST_WORK
from ...diagnosis.why.preparation import prepare
from ...forecast import Basis, Estimate
from ...model import kinds
from ...model.errors import excerpt
from ...model.steps import Steps, sorted_in_steps
from ...model.workload import Workload
from ...scheduler.snapshot import Budget
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.units import listing
from .. import hypothetical
from ..declare import Columns, InSteps, Parameter, Query, Selection, Table
from . import safety
from .estimates import estimate_columns
from .verdict import SUBJECT, VERDICT, held_back_column, needs_options
from .why import explanation_is_visible
from .workloads import USES

PARAMETERS = (
    Parameter("namespace", "Where it would be submitted."),
    Parameter("local_queue", "The queues to try; all of the namespace's unless given.", is_list=True),
    Parameter("priority_class", "Its WorkloadPriorityClass."),
    *hypothetical.PARAMETERS,
    Parameter("instead_of", "A waiting Workload of the namespace that would be deleted first."),
)
_MOST_QUEUES_KEPT = 100
"""The memo bounds the number of its results and not their size."""


def dry_runs(scoped: ScopedState, query: Query) -> Steps[Selection[ScopedExplanation]]:
    """Return an explanation for each LocalQueue, the best first. They are made once for each state and scope."""
    arguments = tuple(query.arguments.get(parameter.name) for parameter in PARAMETERS)
    jobs = yield from scoped.memo.get(
        ("dry run", scoped.scope, arguments),
        lambda: _explain(scoped, query),
        worth_keeping=lambda jobs: len(jobs) <= _MOST_QUEUES_KEPT,
    )
    if needs_options(query):
        yield from search_options(jobs)
    notes = []
    if _assumes_local_queues(scoped):
        names = listing(sorted(scoped.view.of(kinds.CLUSTER_QUEUES)))
        notes.append(f"A LocalQueue of the same name is assumed to lead to each ClusterQueue: {names}.")
    if "instead_of" in query.arguments and not _replaced(scoped, query):
        name = excerpt(query.arguments["instead_of"])
        notes.append(f"No Workload {name} is known to wait in the namespace, so this Job is tried beside all others.")
    return Selection(list(jobs), notes)


def _replaced(scoped: ScopedState, query: Query) -> Workload | None:
    """Return the Workload that `instead_of` names, if it waits and the caller may see it."""
    namespace = query.arguments.get("namespace", "")
    if not scoped.sees(namespace):
        return None
    info = scoped.cluster.namespace(namespace).infos.get(query.arguments.get("instead_of", ""))
    return info.workload if info and info.workload.status == "pending" else None


def _assumes_local_queues(scoped: ScopedState) -> bool:
    """Return whether the files are manifests without a LocalQueue, as where a script or a policy makes those."""
    view = scoped.view
    return scoped.sees_all and view.idle and view.unsaved(kinds.LOCAL_QUEUES)


def _with_assumed_local_queues(context: NamespaceContext, scoped: ScopedState) -> NamespaceContext:
    """Return the context with a LocalQueue for each ClusterQueue, of the same name."""
    names = scoped.view.of(kinds.CLUSTER_QUEUES)
    local_queues = {name: LocalQueueSettings(cluster_queue=name, stop_policy=None, inactive=None) for name in names}
    return replace(context, local_queues=local_queues)


def _explain(scoped: ScopedState, query: Query) -> Steps[list[ScopedExplanation]]:
    submission = hypothetical.submission_from(query.arguments)
    namespace = query.arguments.get("namespace", "")
    context = None
    if namespace and scoped.sees(namespace):
        context = scoped.cluster.namespace(namespace).context
        if _assumes_local_queues(scoped):
            context = _with_assumed_local_queues(context, scoped)
        local_queues = sorted(query.named("local_queue") or context.local_queues)
        if local_queues:
            return (yield from _try_queues(scoped, context, local_queues, submission, _replaced(scoped, query)))
    finding = no_local_queue_to_try(context)
    return [ScopedExplanation(scoped.cluster, Subject(namespace, None, None), (finding,), scoped)]


def _try_queues(
    scoped: ScopedState,
    context: NamespaceContext,
    local_queues: Sequence[str],
    submission: Submission,
    instead_of: Workload | None,
) -> Steps[list[ScopedExplanation]]:
    """Return the explanation of a submission to each of these LocalQueues, the best first."""
    cluster = scoped.cluster
    if not scoped.sees_all:
        cluster_queues = scoped.queues_behind(scoped.namespaces([context.name]))
        cluster = hide_probed_nodes(cluster, shape_as_queued(cluster.view, submission), cluster_queues)

    budget = Budget(MOST_WORK)
    jobs = []
    for local_queue in local_queues:
        info, findings = dry_run(cluster, context, local_queue, submission, budget, instead_of)
        subject = Subject(context.name, None, submission.kind, info)
        jobs.append(ScopedExplanation(cluster, subject, findings, scoped, budget=budget))
        yield
    # The predictions spend the budget in this order, whatever is asked later.
    for job in jobs:
        yield from prepare(job)
    ranked = yield from sorted_in_steps(jobs, lambda job: _rank(job, scoped))
    yield from safety.read_similar_runs(ranked)
    return ranked


class _Rank(NamedTuple):
    """The sort key of a LocalQueue. The least is the best."""

    does_not_start_now: bool
    waiting_will_not_help: bool
    does_not_fit: bool
    does_not_preempt: bool
    lacks_room: bool
    has_no_estimate: bool
    estimated_start: float
    workloads_ahead: int
    shortage: float


def _rank(job: ScopedExplanation, scoped: ScopedState) -> _Rank:
    estimate = _estimate(job, scoped)
    start = estimate.window.median if estimate.window else estimate.latest
    return _Rank(
        does_not_start_now=not _starts_now(job, scoped),
        waiting_will_not_help=job.lacks_nodes or bool(job.never_starts) or job.reason.info.needs_person,
        does_not_fit=job.reason is not Reason.PENDING_EVALUATION,
        does_not_preempt=job.outcome != "preempts",
        lacks_room=job.node_fit.fits is False,
        has_no_estimate=start is None,
        estimated_start=start or 0,
        workloads_ahead=len(job.ahead),
        shortage=job.numbers.lack if job.numbers else 0,
    )


def _starts_now(job: ScopedExplanation, _: ScopedState) -> bool | None:
    """Return whether it would be admitted at once and get its Pods, or None where that is open."""
    if job.cluster.health.not_working:
        return False
    if job.outcome == "waits" and job.placement_hidden:
        return False
    if job.reason is not Reason.PENDING_EVALUATION:
        finding = job.findings[0]
        surely_waits = finding.unread and not finding.uncertain and not finding.from_message
        return None if job.never_starts is None and not surely_waits else False
    if job.outcome == "unknown":
        return None
    if job.outcome == "starts" and (job.checks or job.node_fit.fits is False or job.quota_refusal):
        return None
    return job.outcome == "starts"


def _lacks_room(job: ScopedExplanation) -> bool:
    """Return whether the Nodes lack room once it is admitted. While it waits, only a lasting lack counts."""
    if job.outcome in ("starts", "preempts"):
        return job.node_fit.fits is False
    return job.lacks_nodes


def _estimate(job: ScopedExplanation, scoped: ScopedState) -> Estimate:
    if job.subject.info is None:
        return Estimate(Basis.NOT_WAITING)
    if job.reason in (Reason.NOT_QUEUED, Reason.UNKNOWN, Reason.INVALID_REQUEST):
        return Estimate(Basis.OBSTACLE, obstacle=job.reason)
    if job.reason is Reason.PENDING_EVALUATION or job.outcome == "preempts":
        return Estimate(Basis.NOT_WAITING)
    if job.placement_hidden:
        return Estimate(Basis.OBSTACLE, obstacle=Reason.UNKNOWN)
    if job.lacks_nodes:
        return Estimate(Basis.NO_NODES)
    return scoped.forecast.dry_run(job.cluster, job.info)


def _estimates(jobs: Sequence[ScopedExplanation], scoped: ScopedState) -> list[Estimate]:
    return [_estimate(job, scoped) for job in jobs]


def _ahead(job: ScopedExplanation, _: ScopedState) -> int | None:
    if job.subject.info and job.queue.queue and job.queue.all_seen:
        return len(job.ahead)
    return None


_column = Columns[ScopedExplanation]()
TABLES = (
    Table(
        name="dry-run",
        description="What `why` would say of a Job submitted now: one row for each LocalQueue, the best first. "
        "Nothing is created.",
        columns=(
            *SUBJECT,
            _column.flag(
                "starts_now",
                "It would be admitted at once; null where a check, a topology or a preemption leaves that open, or "
                "where the Nodes or a ResourceQuota would not take its Pods.",
                _starts_now,
                tones={True: "ok", False: "waiting"},
            ),
            *VERDICT,
            held_back_column(_lacks_room, lambda job: job.quota_refusal),
            _column.number("ahead", "How many waiting Workloads Kueue would put before it.", _ahead),
            *safety.JOB_COLUMNS,
            *estimate_columns(_estimates),
        ),
        items=InSteps(dry_runs),
        needs=(kinds.LOCAL_QUEUES,),
        uses=(*USES, kinds.VISIBILITY),
        visible=explanation_is_visible,
        parameters=PARAMETERS,
        brief="namespace,local_queue,outcome,reason,summary",
        predicts=True,
        tenant_note=None,
        reads_columns=True,
    ),
)
