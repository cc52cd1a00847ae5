"""`what-if` and `what-if-problems`: the Jobs that a change to the set-up would affect, and the faults it would add."""

from dataclasses import replace
from typing import NamedTuple, get_args

from ...diagnosis.admin.edited_state import EditedState, edited_state
from ...diagnosis.admin.problems import find_problems
from ...diagnosis.admin.problems.codes import Problem, ProblemCode
from ...diagnosis.admin.what_if import Affected, Effect, effects
from ...diagnosis.reasons.codes import Tone
from ...model import kinds
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.problems import word_problem
from ...wording.what_if import effect_detail
from ..declare import Column, Columns, InSteps, Link, Query, Selection, Table
from ..edits import PARAMETERS, edits_from
from .problems import PROBLEMS, problems_of
from .workloads import USES, WORKLOADS

_TONES: dict[str, Tone] = dict.fromkeys(get_args(Effect), "blocked")
_TONES |= {"starts": "ok", "can_start": "waiting", "unknown": "unknown"}
_MOST_REFUSALS = 3


class _Tried(NamedTuple):
    """A change, applied."""

    state: EditedState
    added_problems: list[Problem]
    notes: list[str]


def _tried(scoped: ScopedState, query: Query) -> Steps[_Tried]:
    """Return the change that the query describes, applied once for both tables."""
    key = "what-if", tuple(sorted(query.arguments.items()))
    return scoped.memo.get(key, lambda: _try(scoped, query))


def _try(scoped: ScopedState, query: Query) -> Steps[_Tried]:
    edits = edits_from(query.arguments, scoped.view)
    notes = list(edits.notes)
    edited = yield from edited_state(scoped.cluster, edits.items)
    if edited.cluster is scoped.cluster:
        if edits.items:
            notes.append("The change is the same as the present set-up.")
        return _Tried(edited, [], notes)
    before = yield from problems_of(scoped)
    after = yield from find_problems(edited.cluster)
    known = {(problem.key, problem.names) for problem in before}
    added = [problem for problem in after if (problem.key, problem.names) not in known]
    return _Tried(edited, added, notes)


def _added(scoped: ScopedState, query: Query) -> Steps[Selection[Problem]]:
    tried = yield from _tried(scoped, query)
    return Selection(tried.added_problems, tried.notes)


def _affected(scoped: ScopedState, query: Query) -> Steps[Selection[Affected]]:
    tried = yield from _tried(scoped, query)
    refusals = [problem for problem in tried.added_problems if problem.code is ProblemCode.INVALID_SPEC]
    notes = tried.notes + [word_problem(problem, scoped)[0] for problem in refusals[:_MOST_REFUSALS]]
    by_effect: dict[Effect, list[Affected]] = {effect: [] for effect in get_args(Effect)}
    for affected in (yield from effects(scoped.cluster, tried.state)):
        by_effect[affected.effect].append(affected)
    return Selection([affected for rows in by_effect.values() for affected in rows], notes)


def _of_workload(*names: str) -> list[Column[Affected]]:
    return [WORKLOADS.by_name[name].through(lambda row: row.info) for name in names]


_column = Columns[Affected]()
WHAT_IF = Table(
    "what-if",
    "One row for each Job that a change to the set-up would affect, the worst effects first. Nothing is changed.",
    (
        *_of_workload("namespace", "job"),
        _column.text(
            "effect",
            "A running Job is `preempted` or `evicted`. A waiting one `starts`, `never_starts`, is `blocked` until an "
            "administrator acts, or at last `can_start` in its turn. `unknown` without a `job` is for a whole cohort.",
            lambda row, _: row.effect,
            tones=_TONES,
        ),
        _column.text("detail", "The effect in plain words.", lambda row, _: effect_detail(row), prose=True),
        _column.name(
            "cluster_queue",
            "Its ClusterQueue after the change.",
            lambda row, _: row.cluster_queue,
            link=Link("cluster_queue"),
        ),
        _column.name(
            "workload",
            "Its Workload.",
            lambda row, _: row.info.workload.name if row.info else None,
            link=Link("workload"),
        ),
        *_of_workload("local_queue", "user", "priority", "gpu"),
    ),
    InSteps(_affected),
    (kinds.WORKLOADS,),
    USES,
    parameters=PARAMETERS,
    brief="namespace,job,effect,detail",
    predicts=True,
)
WHAT_IF_PROBLEMS = replace(
    PROBLEMS,
    name="what-if-problems",
    description="The rows that a change would add to `problems`. It takes the parameters of `what-if`.",
    items=InSteps(_added),
    visible=None,
    parameters=PARAMETERS,
)
