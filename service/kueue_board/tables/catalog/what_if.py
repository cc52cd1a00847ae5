"""`what-if`: the Jobs that a change to the set-up would affect."""

from typing import get_args

from ...diagnosis.edited_state import edited_state
from ...diagnosis.reasons import Tone
from ...diagnosis.what_if import Affected, Effect, effects
from ...model import kinds
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.what_if import effect_detail
from ..declare import Column, Columns, InSteps, Query, Selection, Table
from ..edits import PARAMETERS, edits_from
from .workloads import USES, WORKLOADS

_TONES: dict[str, Tone] = dict.fromkeys(get_args(Effect), "blocked")
_TONES |= {"starts": "ok", "can_start": "waiting", "unknown": "unknown"}


def _affected(scoped: ScopedState, query: Query) -> Steps[Selection[Affected]]:
    edits, notes = edits_from(query.arguments, scoped.view)
    edited = yield from edited_state(scoped.cluster, edits)
    if edits and edited.cluster is scoped.cluster:
        notes = [*notes, "The change is the same as the present set-up."]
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
