"""`dry-run`: what `why` would say of a Job submitted now."""

from collections.abc import Sequence

from ...diagnosis.dry_run import dry_run
from ...diagnosis.owners import Subject
from ...diagnosis.reasons import NEEDS_A_PERSON, Finding, Reason
from ...forecast import Basis, Estimate
from ...model import kinds
from ...scope import ScopedState
from ...wording.explanation import Explanation
from .. import hypothetical
from ..declare import Columns, Parameter, Query, Table
from .estimates import estimate_columns
from .verdict import SUBJECT, VERDICT
from .why import explanation_is_visible
from .workloads import USES


def _explanations(scoped: ScopedState, query: Query) -> list[Explanation]:
    arguments = query.arguments
    shape = hypothetical.shape_from(arguments)
    name = arguments.get("namespace", "")
    nothing = Subject(name, None, None)
    if not name or not scoped.sees(name):
        return [Explanation(scoped, nothing, (Finding(Reason.NOT_FOUND, "queues"),), submitted=False)]
    namespace = scoped.cluster.namespace(name)
    queues = sorted(query.named("local_queue") or namespace.context.routes)
    if not queues:
        known = namespace.context.all_routes_known
        finding = Finding(Reason.NOT_FOUND, "queues") if known else Finding(Reason.UNKNOWN, "localqueues")
        return [Explanation(scoped, nothing, (finding,), submitted=False)]
    priority, refusal = _priority(scoped, arguments.get("priority_class"))
    explanations = []
    for queue in queues:
        info, findings = dry_run(scoped.cluster, namespace, queue, shape, priority)
        explanations.append(
            Explanation(scoped, Subject(name, None, None, info), (refusal,) if refusal else findings, submitted=False)
        )
    return sorted(explanations, key=lambda explanation: _merit(explanation, scoped))


def _priority(scoped: ScopedState, class_name: str | None) -> tuple[int, Finding | None]:
    if class_name is None:
        return 0, None
    if found := scoped.view.of(kinds.PRIORITY_CLASSES).get(class_name):
        return found.value or 0, None
    if scoped.view.knows_optional(kinds.PRIORITY_CLASSES):
        return 0, Finding(Reason.NOT_QUEUED, "priority_class", (class_name,))
    return 0, Finding(Reason.UNKNOWN, "workloadpriorityclasses")


def _starts_now(explanation: Explanation, _: ScopedState) -> bool | None:
    if explanation.reason is not Reason.PENDING_EVALUATION:
        return None if explanation.reason in (Reason.UNKNOWN, Reason.NOT_FOUND) else False
    # Quota is there, but others have the last word on checks and on a required placement.
    shape, queue = explanation.info.workload.shape, explanation.queue.queue
    topologies = (pod_set.topology for pod_set in (shape.pod_sets if shape else ()) if pod_set.topology)
    placed = any(each.mode == "required" or each.slice_level for each in topologies)
    return None if placed or (queue and queue.checks) or explanation.behind_preemptor else True


def _estimate(explanation: Explanation, scoped: ScopedState) -> Estimate:
    if explanation.subject.info is None:
        return Estimate(Basis.NOT_WAITING)
    if explanation.reason in (Reason.NOT_QUEUED, Reason.UNKNOWN):
        return Estimate(Basis.OBSTACLE, obstacle=explanation.reason)
    if explanation.reason is Reason.PENDING_EVALUATION:
        return Estimate(Basis.NOT_WAITING)
    return scoped.forecast.dry_run(scoped.cluster, explanation.info)


def _estimates(explanations: Sequence[Explanation], scoped: ScopedState) -> list[Estimate]:
    return [_estimate(explanation, scoped) for explanation in explanations]


def _merit(explanation: Explanation, scoped: ScopedState) -> tuple[object, ...]:
    window, short = _estimate(explanation, scoped).window, explanation.numbers
    return (
        not _starts_now(explanation, scoped),
        explanation.reason is not Reason.PENDING_EVALUATION,
        explanation.reason in NEEDS_A_PERSON,
        window is None,
        window.median if window else 0,
        len(explanation.ahead),
        short.severity[1] if short else 0,
    )


_column = Columns[Explanation]()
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
                lambda c, _: len(c.ahead) if c.subject.info and c.queue.queue and c.queue.inputs.whole else None,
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
    ),
)
