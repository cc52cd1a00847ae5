"""`why`, `why-steps`, `fit` and `blockers`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...analysis.blockers import holders
from ...analysis.entry import Entry
from ...analysis.fit import FitRow
from ...analysis.forecast import Basis, Estimate
from ...analysis.owners import Subject, of_workload, resolve
from ...analysis.reasons import Finding, Reason
from ...model import kinds
from ...model.quantity import base_units
from ...model.queues import Pair
from ..declare import Column, Columns, Item, Parameter, Query, Table
from ..lens import Lens
from ..wording.case import Case
from ..wording.quota import rejection_text
from ..wording.trail import STEPS, TrailStep, trail
from .estimates import estimate_columns
from .verdict import FIGURES, SUBJECT, VERDICT, amount_column, from_workload
from .workloads import NEEDS, USES, WORKLOADS

PARAMETERS = (
    Parameter("namespace", "The Job's namespace. Without it, the name must be unique.", is_list=True),
    Parameter("job", "The name that was submitted, or that of a child Job or Pod."),
    Parameter("workload", "A Workload's name, in place of `job`."),
    Parameter("job_kind", "Settles a clash of names, such as a Job and a JobSet."),
)


def find_case(lens: Lens, query: Query) -> Case:
    board, arguments, asked = lens.board, query.arguments, query.named("namespace")
    name = arguments.get("workload") or arguments.get("job")
    namespace = arguments.get("namespace", "")
    states = [board.namespaces[each] for each in lens.namespaces(asked)] if name else []
    if "workload" in arguments:
        candidates = (of_workload(board, state, arguments["workload"]) for state in states)
    else:
        candidates = (resolve(board, state, name or "", arguments.get("job_kind")) for state in states)
    found = [subject for subject in candidates if subject]
    if len(found) == 1:
        subject = found[0]
        return Case(lens, subject, board.findings(subject.entry) if subject.entry else (subject.finding or _UNSEEN,))
    visible = list(filter(lens.sees, asked or lens.scope.namespaces or lens.view.feeds[kinds.WORKLOADS]))
    if found:
        finding = Finding(Reason.UNKNOWN, "ambiguous", tuple(subject.namespace for subject in found))
    elif name and any(_workloads_unseen(lens, each) for each in visible):
        finding = _UNSEEN
    else:
        names = [entry.workload.job or entry.workload.name for state in states for entry in state.entries.values()]
        names += [job for state in states for job in state.inputs.jobs]
        jobs_known = all(lens.view.knows_optional(kinds.JOBS, each) for each in visible)
        finding = Finding(Reason.NOT_FOUND, "" if jobs_known else "jobs", tuple(names))
    return Case(lens, Subject(namespace, name, arguments.get("job_kind")), (finding,))


_UNSEEN = Finding(Reason.UNKNOWN, "workloads")


def _workloads_unseen(lens: Lens, namespace: str) -> bool:
    view = lens.view
    return not view.knows(kinds.WORKLOADS, namespace) or view.skipped_any(kinds.WORKLOADS, namespace)


def case_is_visible(case: Case, lens: Lens) -> bool:
    return lens.sees(case.subject.namespace) or (case.subject.entry is None and case.subject.finding is None)


def _about_a_job(
    name: str,
    description: str,
    columns: tuple[Column[Item], ...],
    expand: Callable[[Case], Iterator[Item] | list[Item]],
    case_of: Callable[[Item], Case],
) -> Table[Item]:
    return Table(
        name,
        description,
        (*(column.through(case_of) for column in SUBJECT), *columns),
        lambda lens, query: expand(find_case(lens, query)),
        NEEDS,
        USES,
        lambda item, lens: case_is_visible(case_of(item), lens),
        PARAMETERS,
    )


def _estimates(cases: Sequence[Case], lens: Lens) -> list[Estimate]:
    none = Estimate(Basis.NOT_WAITING)
    return [lens.forecast.estimate(lens.board, case.entry) if case.subject.entry else none for case in cases]


class Fit(NamedTuple):
    case: Case
    row: FitRow


def _fit_verdict(fit: Fit, _: Lens) -> str:
    row = fit.row
    if row.flavor is None:
        return "not_covered"
    if row.rejection:
        return "excluded"
    return "too_large" if row.exceeds else "unknown" if row.shortfall is None else "short" if row.shortfall else "fits"


class Blocker(NamedTuple):
    case: Case
    relation: str
    entry: Entry | None
    """None stands for all those of other namespaces."""
    workloads: int
    pair: Pair | None = None
    amount: int | None = None


def _blockers(case: Case) -> Iterator[Blocker]:
    if case.subject.entry is None or case.entry.outcome or not case.entry.cluster_queue:
        return
    lens = case.lens
    others: Counter[Pair] = Counter()
    amounts: Counter[Pair] = Counter()
    for entry, pair, amount in holders(lens.board, case.entry.cluster_queue, case.fit):
        if lens.sees(entry.workload.namespace):
            yield Blocker(case, "holding", entry, 1, pair, amount)
        else:
            others[pair] += 1
            amounts[pair] += amount
    yield from (Blocker(case, "holding", None, number, pair, amounts[pair]) for pair, number in others.items())
    own = [entry for entry in case.ahead if lens.sees(entry.workload.namespace)]
    yield from (Blocker(case, "ahead", entry, 1) for entry in own)
    if hidden := len(case.ahead) - len(own):
        yield Blocker(case, "ahead", None, hidden)


def _of_blocker(name: str, renamed: str | None = None) -> Column[Blocker]:
    return WORKLOADS.by_name[name].renamed(renamed or name).through(lambda blocker: blocker.entry)


_step, _fit, _blocker = Columns[TrailStep](), Columns[Fit](), Columns[Blocker]()
TABLES = (
    _about_a_job(
        "why",
        "One row: why a Job waits, what to do about it, and when it may start.",
        (
            *VERDICT,
            *from_workload("status", "position_in_cluster_queue", "position_in_local_queue", "wait_seconds"),
            *from_workload("evicted_reason", "preempted_by", "kueue_reason", "message"),
            *estimate_columns(_estimates),
        ),
        lambda case: [case],
        lambda case: case,
    ),
    _about_a_job(
        "why-steps",
        "The trail from a Job to its Pods, in order, with every obstacle and not only the first.",
        (
            _step.number("order", "Its place in the trail, from 1.", lambda s, _: STEPS.index(s.step) + 1),
            _step.text("step", f"One of {', '.join(f'`{step}`' for step in STEPS)}.", lambda s, _: s.step),
            _step.text("state", "`ok`, `blocked`, `waiting` or `unknown`.", lambda s, _: s.state),
            _step.text("reason", "The first reason that holds at this step.", lambda s, _: s.reason),
            _step.text("detail", "What was found there.", lambda s, _: s.detail),
        ),
        trail,
        lambda step: step.case,
    ),
    _about_a_job(
        "fit",
        "A waiting Job's request against its queue: one row for each pod set, flavor and resource.",
        (
            _fit.name("pod_set", "The pod set.", lambda f, _: f.row.pod_set),
            _fit.name("flavor", "The flavor; null for a resource that the queue lacks.", lambda f, _: f.row.flavor),
            _fit.text("resource", "The resource.", lambda f, _: f.row.resource),
            *(
                column.through(lambda fit: fit.row)
                for column in (
                    amount_column("pod_set_requested", "This pod set's own part.", lambda r: r.own),
                    *FIGURES,
                )
            ),
            _fit.flag(
                "fits",
                "It could have this resource in this flavor now.",
                lambda f, lens: None if (verdict := _fit_verdict(f, lens)) == "unknown" else verdict == "fits",
            ),
            _fit.text("verdict", "`fits`, `short`, `too_large`, `excluded`, `not_covered` or `unknown`.", _fit_verdict),
            _fit.text(
                "detail",
                "Why the flavor is excluded.",
                lambda f, _: f"{f.row.flavor} {rejection_text(f.row.rejection)}" if f.row.rejection else None,
            ),
            _fit.flag("chosen", "This is the flavor that `why` describes.", lambda f, _: f.row.chosen),
        ),
        lambda case: [Fit(case, row) for row in case.fit],
        lambda fit: fit.case,
    ),
    _about_a_job(
        "blockers",
        "The Jobs that hold the quota that a Job needs, and those ahead of it.",
        (
            _blocker.name(
                "blocker",
                "The other Job; null for those of other namespaces, which share one row.",
                lambda b, lens: lens.job_name(b.entry.workload) if b.entry else None,
            ),
            _blocker.text("relation", "`holding` or `ahead`.", lambda b, _: b.relation),
            _blocker.number("count", "How many Workloads the row stands for.", lambda b, _: b.workloads),
            _of_blocker("namespace", "blocker_namespace"),
            _of_blocker("name", "blocker_workload"),
            _of_blocker("reason", "blocker_reason"),
            *map(_of_blocker, ("cluster_queue", "user", "priority", "position_in_cluster_queue", "run_seconds")),
            _blocker.name("flavor", "The flavor that it holds.", lambda b, _: b.pair and b.pair[0]),
            _blocker.text("resource", "The resource that it holds.", lambda b, _: b.pair and b.pair[1]),
            _blocker.number(
                "held", "How much of it.", lambda b, _: b.pair and base_units(b.pair[1], b.amount), "base units"
            ),
        ),
        _blockers,
        lambda blocker: blocker.case,
    ),
)
