"""`dry-run`: what `why` would say of a Job submitted now."""

from collections.abc import Sequence

from ...diagnosis.dry_run import dry_run
from ...diagnosis.findings import Finding
from ...diagnosis.namespace import Subject
from ...diagnosis.prediction import MOST_WORK
from ...diagnosis.reasons import Reason
from ...forecast import Basis, Estimate
from ...model import kinds
from ...scheduler.snapshot import Budget
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from .. import hypothetical
from ..declare import Columns, Parameter, Query, Table
from .estimates import estimate_columns
from .verdict import SUBJECT, VERDICT
from .why import explanation_is_visible
from .workloads import USES


def _explanations(scoped: ScopedState, query: Query) -> list[ScopedExplanation]:
    cluster, shape = scoped.cluster, hypothetical.shape_from(query.arguments)
    name = query.arguments.get("namespace", "")
    context = cluster.namespace(name).context if name and scoped.sees(name) else None
    jobs, budget = [], Budget(MOST_WORK)
    for queue in sorted(query.named("local_queue") or context.routes) if context else ():
        info, findings = dry_run(
            cluster,
            cluster.namespace(name).context,
            queue,
            shape,
            query.arguments.get("priority_class"),
            hypothetical.priority_from(query.arguments),
        )
        jobs.append(ScopedExplanation(cluster, Subject(name, None, None, info), findings, scoped, budget=budget))
    unseen = context and not context.all_routes_known
    finding = Finding(Reason.UNKNOWN, "localqueues") if unseen else Finding(Reason.NOT_FOUND, "queues")
    return sorted(jobs, key=lambda job: _merit(job, scoped)) or [
        ScopedExplanation(cluster, Subject(name, None, None), (finding,), scoped)
    ]


def _starts_now(job: ScopedExplanation, _: ScopedState) -> bool | None:
    if job.reason is not Reason.PENDING_EVALUATION:
        return None if job.reason in (Reason.UNKNOWN, Reason.NOT_FOUND) else False
    # Quota is there, but others have the last word on checks and on a required placement.
    shape = job.info.workload.shape
    topologies = (pod_set.topology for pod_set in (shape.pod_sets if shape else ()) if pod_set.topology)
    placed = any(each.mode == "required" or each.slice_level for each in topologies)
    if job.outcome == "waits":
        return False
    return None if placed or job.checks or job.outcome != "starts" else True


def _estimate(job: ScopedExplanation, scoped: ScopedState) -> Estimate:
    if job.subject.info is None:
        return Estimate(Basis.NOT_WAITING)
    if job.reason in (Reason.NOT_QUEUED, Reason.UNKNOWN):
        return Estimate(Basis.OBSTACLE, obstacle=job.reason)
    if job.reason is Reason.PENDING_EVALUATION or job.outcome == "preempts":
        return Estimate(Basis.NOT_WAITING)
    return scoped.forecast.dry_run(scoped.cluster, job.info)


def _estimates(jobs: Sequence[ScopedExplanation], scoped: ScopedState) -> list[Estimate]:
    return [_estimate(job, scoped) for job in jobs]


def _merit(job: ScopedExplanation, scoped: ScopedState) -> tuple[object, ...]:
    window, short = _estimate(job, scoped).window, job.numbers
    return (
        not _starts_now(job, scoped),
        job.reason is not Reason.PENDING_EVALUATION,
        job.outcome != "preempts",
        job.reason.info.needs_person,
        window is None,
        window.median if window else 0,
        len(job.ahead),
        short.lack if short else 0,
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
            ),
            *VERDICT,
            _column.number(
                "ahead",
                "How many waiting Workloads have at least its priority.",
                lambda c, _: len(c.ahead) if c.subject.info and c.queue.queue and c.queue.whole else None,
            ),
            *estimate_columns(_estimates),
        ),
        _explanations,
        (kinds.LOCAL_QUEUES,),
        (*USES, kinds.VISIBILITY),
        explanation_is_visible,
        (
            Parameter("namespace", "Where it would be submitted."),
            Parameter("local_queue", "The queues to try; all of the namespace's unless given.", is_list=True),
            Parameter("priority_class", "Its WorkloadPriorityClass."),
            *hypothetical.PARAMETERS,
        ),
        brief="namespace,local_queue,outcome,reason,summary",
    ),
)
