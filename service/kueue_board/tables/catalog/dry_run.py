"""`dry-run`: what `why` would say of a Job submitted now."""

from collections.abc import Sequence

from ...diagnosis.cache.namespace import Subject
from ...diagnosis.reasons.codes import Reason
from ...diagnosis.reasons.job import no_local_queue_to_try
from ...diagnosis.why.dry_run import Submission, dry_run
from ...diagnosis.why.hidden_nodes import hide_probed_nodes
from ...diagnosis.why.prediction import MOST_WORK
from ...forecast import Basis, Estimate
from ...model import kinds
from ...model.steps import Steps, sorted_in_steps
from ...scheduler.snapshot import Budget
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from .. import hypothetical
from ..declare import Columns, InSteps, Parameter, Query, Selection, Table
from .estimates import estimate_columns
from .verdict import SUBJECT, VERDICT
from .why import explanation_is_visible
from .workloads import USES


def dry_runs(scoped: ScopedState, query: Query) -> Steps[Selection[ScopedExplanation]]:
    """The best first."""
    cluster, arguments = scoped.cluster, query.arguments
    shape, priority = hypothetical.shape_from(arguments), hypothetical.priority_from(arguments)
    submission, name = Submission(shape, arguments.get("priority_class"), priority), arguments.get("namespace", "")
    context = cluster.namespace(name).context if name and scoped.sees(name) else None
    if context and not scoped.sees_all:
        cluster = hide_probed_nodes(cluster, shape, scoped.queues_behind(scoped.namespaces([name])))
    jobs, budget = [], Budget(MOST_WORK)
    for queue in sorted(query.named("local_queue") or context.local_queues) if context else ():
        info, findings = dry_run(cluster, cluster.namespace(name).context, queue, submission, budget)
        jobs.append(ScopedExplanation(cluster, Subject(name, None, None, info), findings, scoped, budget=budget))
        yield
    finding = no_local_queue_to_try(context)
    jobs = yield from sorted_in_steps(jobs, lambda job: _merit(job, scoped))
    return Selection(jobs or [ScopedExplanation(cluster, Subject(name, None, None), (finding,), scoped)])


def _starts_now(job: ScopedExplanation, _: ScopedState) -> bool | None:
    if job.outcome == "waits" and job.placement_hidden:
        return False
    if job.reason is not Reason.PENDING_EVALUATION:
        return None if job.never_starts is None else False
    return None if job.outcome == "unknown" or (job.checks and job.outcome == "starts") else job.outcome == "starts"


def _estimate(job: ScopedExplanation, scoped: ScopedState) -> Estimate:
    if job.subject.info is None:
        return Estimate(Basis.NOT_WAITING)
    if job.reason in (Reason.NOT_QUEUED, Reason.UNKNOWN, Reason.INVALID_REQUEST):
        return Estimate(Basis.OBSTACLE, obstacle=job.reason)
    if job.reason is Reason.PENDING_EVALUATION or job.outcome == "preempts":
        return Estimate(Basis.NOT_WAITING)
    if job.placement_hidden:
        return Estimate(Basis.OBSTACLE, obstacle=Reason.UNKNOWN)
    return scoped.forecast.dry_run(job.cluster, job.info)


def _estimates(jobs: Sequence[ScopedExplanation], scoped: ScopedState) -> list[Estimate]:
    return [_estimate(job, scoped) for job in jobs]


def _merit(job: ScopedExplanation, scoped: ScopedState) -> tuple[object, ...]:
    window, short = _estimate(job, scoped).window, job.numbers
    return (
        not _starts_now(job, scoped),
        job.reason is not Reason.PENDING_EVALUATION,
        job.outcome != "preempts",
        job.no_node is not None,
        job.reason.info.needs_person or bool(job.never_starts),
        window is None,
        window.median if window else 0,
        len(job.ahead),
        short.lack if short else 0,
    )


PARAMETERS = (
    Parameter("namespace", "Where it would be submitted."),
    Parameter("local_queue", "The queues to try; all of the namespace's unless given.", is_list=True),
    Parameter("priority_class", "Its WorkloadPriorityClass."),
    *hypothetical.PARAMETERS,
)
_column = Columns[ScopedExplanation]()
TABLES = (
    Table(
        "dry-run",
        "What `why` would say of a Job submitted now: one row for each LocalQueue, the best first. Nothing is created.",
        (
            *SUBJECT,
            _column.flag(
                "starts_now",
                "It would be admitted at once; null where a check, a topology or a preemption leaves it open.",
                _starts_now,
                tones={True: "ok", False: "waiting"},
            ),
            *VERDICT,
            _column.number(
                "ahead",
                "How many waiting Workloads Kueue would put before it.",
                lambda c, _: len(c.ahead) if c.subject.info and c.queue.queue and c.queue.all_seen else None,
            ),
            *estimate_columns(_estimates),
        ),
        InSteps(dry_runs),
        (kinds.LOCAL_QUEUES,),
        (*USES, kinds.VISIBILITY),
        explanation_is_visible,
        PARAMETERS,
        brief="namespace,local_queue,outcome,reason,summary",
    ),
)
