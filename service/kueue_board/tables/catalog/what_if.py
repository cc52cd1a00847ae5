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
from ..declare import Column, Columns, InSteps, Query, Selection, Table
from ..edits import PARAMETERS, edits_from
from .problems import PROBLEMS
from .workloads import USES, WORKLOADS

_TONES: dict[str, Tone] = dict.fromkeys(get_args(Effect), "blocked")
_TONES |= {"starts": "ok", "can_start": "waiting", "unknown": "unknown"}


class _Tried(NamedTuple):
    state: EditedState
    added: list[Problem]
    notes: list[str]


def _try(scoped: ScopedState, query: Query) -> Steps[_Tried]:
    edits, notes = edits_from(query.arguments, scoped.view)
    edited = yield from edited_state(scoped.cluster, edits)
    if edited.cluster is scoped.cluster:
        return _Tried(edited, [], [*notes, *(["The change is the same as the present set-up."] if edits else [])])
    known = {(each.key, each.names) for each in (yield from find_problems(scoped.cluster))}
    added = [each for each in (yield from find_problems(edited.cluster)) if (each.key, each.names) not in known]
    return _Tried(edited, added, [*notes])


def _added(scoped: ScopedState, query: Query) -> Steps[Selection[Problem]]:
    tried = yield from _try(scoped, query)
    return Selection(tried.added, tried.notes)


def _affected(scoped: ScopedState, query: Query) -> Steps[Selection[Affected]]:
    edited, added, notes = yield from _try(scoped, query)
    notes += [word_problem(each, scoped)[0] for each in added if each.code is ProblemCode.INVALID_SPEC][:3]
    by_effect: dict[Effect, list[Affected]] = {effect: [] for effect in get_args(Effect)}
    for each in (yield from effects(scoped.cluster, edited)):
        by_effect[each.effect].append(each)
    return Selection([each for rows in by_effect.values() for each in rows], notes)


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
        _column.text("detail", "The effect in plain words.", lambda row, _: effect_detail(row)),
        _column.name("cluster_queue", "Its ClusterQueue after the change.", lambda row, _: row.cluster_queue),
        _column.name("workload", "Its Workload.", lambda row, _: row.info.workload.name if row.info else None),
        *_of_workload("local_queue", "user", "priority", "gpu"),
    ),
    InSteps(_affected),
    (kinds.WORKLOADS,),
    USES,
    parameters=PARAMETERS,
    brief="namespace,job,effect,detail",
)
WHAT_IF_PROBLEMS = replace(
    PROBLEMS,
    name="what-if-problems",
    description="The rows that a change would add to `problems`. It takes the parameters of `what-if`.",
    items=InSteps(_added),
    visible=None,
    parameters=PARAMETERS,
)
