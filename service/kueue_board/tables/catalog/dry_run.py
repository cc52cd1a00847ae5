"""`dry-run`: what `why` would say of a Job submitted now."""

from collections.abc import Sequence

from ...analysis.forecast import Basis, Estimate
from ...analysis.newcomer import newcomer
from ...analysis.owners import Subject
from ...analysis.reasons import NEEDS_A_PERSON, Finding, Reason
from ...model import kinds
from .. import hypothetical
from ..declare import Columns, Parameter, Query, Table
from ..lens import Lens
from ..wording.case import Case
from .estimates import estimate_columns
from .verdict import SUBJECT, VERDICT
from .why import case_is_visible
from .workloads import USES


def _cases(lens: Lens, query: Query) -> list[Case]:
    arguments = query.arguments
    shape = hypothetical.shape_from(arguments)
    name = arguments.get("namespace", "")
    nothing = Subject(name, None, None)
    if not name or not lens.sees(name):
        return [Case(lens, nothing, (Finding(Reason.NOT_FOUND, "queues"),), submitted=False)]
    namespace = lens.board.namespace(name)
    queues = sorted(query.named("local_queue") or namespace.home.routes)
    if not queues:
        known = namespace.home.all_routes_known
        finding = Finding(Reason.NOT_FOUND, "queues") if known else Finding(Reason.UNKNOWN, "localqueues")
        return [Case(lens, nothing, (finding,), submitted=False)]
    priority, refusal = _priority(lens, arguments.get("priority_class"))
    cases = []
    for queue in queues:
        entry, findings = newcomer(lens.board, namespace, queue, shape, priority)
        cases.append(Case(lens, Subject(name, None, None, entry), (refusal,) if refusal else findings, submitted=False))
    return sorted(cases, key=lambda case: _merit(case, lens))


def _priority(lens: Lens, class_name: str | None) -> tuple[int, Finding | None]:
    if class_name is None:
        return 0, None
    if found := lens.view.of(kinds.PRIORITY_CLASSES).get(class_name):
        return found.value or 0, None
    if lens.view.knows_optional(kinds.PRIORITY_CLASSES):
        return 0, Finding(Reason.NOT_QUEUED, "priority_class", (class_name,))
    return 0, Finding(Reason.UNKNOWN, "workloadpriorityclasses")


def _starts_now(case: Case, _: Lens) -> bool | None:
    if case.reason is not Reason.PENDING_EVALUATION:
        return None if case.reason in (Reason.UNKNOWN, Reason.NOT_FOUND) else False
    # Quota is there, but others have the last word on checks and on a required placement.
    shape, queue = case.entry.workload.shape, case.queue.queue
    topologies = (pod_set.topology for pod_set in (shape.pod_sets if shape else ()) if pod_set.topology)
    placed = any(each.mode == "required" or each.slice_level for each in topologies)
    return None if placed or (queue and queue.checks) or case.behind_preemptor else True


def _estimate(case: Case, lens: Lens) -> Estimate:
    if case.subject.entry is None:
        return Estimate(Basis.NOT_WAITING)
    if case.reason in (Reason.NOT_QUEUED, Reason.UNKNOWN):
        return Estimate(Basis.OBSTACLE, obstacle=case.reason)
    if case.reason is Reason.PENDING_EVALUATION:
        return Estimate(Basis.NOT_WAITING)
    return lens.forecast.newcomer(lens.board, case.entry)


def _estimates(cases: Sequence[Case], lens: Lens) -> list[Estimate]:
    return [_estimate(case, lens) for case in cases]


def _merit(case: Case, lens: Lens) -> tuple[object, ...]:
    window, short = _estimate(case, lens).window, case.numbers
    return (
        not _starts_now(case, lens),
        case.reason is not Reason.PENDING_EVALUATION,
        case.reason in NEEDS_A_PERSON,
        window is None,
        window.median if window else 0,
        len(case.ahead),
        short.severity[1] if short else 0,
    )


_column = Columns[Case]()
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
                lambda c, _: len(c.ahead) if c.subject.entry and c.queue.queue and c.queue.inputs.whole else None,
            ),
            *estimate_columns(_estimates),
        ),
        _cases,
        (kinds.LOCAL_QUEUES,),
        (*USES, kinds.VISIBILITY),
        case_is_visible,
        (
            Parameter("namespace", "Where it would be submitted."),
            Parameter("local_queue", "The queues to try; all of the namespace's unless given.", is_list=True),
            Parameter("priority_class", "Its WorkloadPriorityClass."),
            *hypothetical.PARAMETERS,
        ),
    ),
)
