"""`what-if` and its two companions: the Jobs that a change would affect, the faults it would add, and what it sets."""

from hashlib import sha256
from typing import NamedTuple, get_args

from ...diagnosis.admin.changes import FieldChange, NewProblem, field_changes, new_problems, overdrafts
from ...diagnosis.admin.drain import drain_effects
from ...diagnosis.admin.drain_edits import Drain
from ...diagnosis.admin.edited_state import EDITABLE, EditedState, edited_state
from ...diagnosis.admin.problems import find_problems
from ...diagnosis.admin.problems.codes import ProblemCode
from ...diagnosis.admin.release_doubts import topics_in_doubt
from ...diagnosis.admin.what_if import Affected, Effect, effects
from ...diagnosis.cache.tally import add_up
from ...diagnosis.reasons.codes import Tone
from ...model import kinds
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.problems import word_problem
from ...wording.release import new_value_notes, release_range_notes
from ...wording.what_if import effect_detail, nobody_affected, nothing_changes, overdraft_notes, priority_class_notes
from ..declare import Column, Columns, InSteps, Link, Query, Selection, Table, held_back, joined
from ..drain import DRAIN, drain_from, drain_notes
from ..edits import PARAMETERS, change_from
from .nodes import occupancies_of
from .problems import PROBLEMS, problems_of
from .verdict import room_column
from .workloads import USES, WORKLOADS

_TONES: dict[str, Tone] = dict.fromkeys(get_args(Effect), "blocked")
_TONES |= {"starts": "ok", "can_start": "waiting", "unknown": "unknown"}
_MOST_REFUSALS = 3


class _Tried(NamedTuple):
    """A change, applied."""

    state: EditedState
    changes: list[FieldChange]
    new_problems: list[NewProblem]
    notes: list[str]
    drain: Drain | None = None


def _tried(scoped: ScopedState, query: Query) -> Steps[_Tried]:
    """Return the change that the query describes, applied once for all three tables."""
    return scoped.memo.get(("what-if", _digest(query)), lambda: _try(scoped, query))


def _digest(query: Query) -> bytes:
    """Return a short key for the arguments, which may hold a whole repository's objects."""
    return sha256(repr(sorted(query.arguments.items())).encode()).digest()


def _try(scoped: ScopedState, query: Query) -> Steps[_Tried]:
    if DRAIN.name in query.arguments:
        return (yield from _try_drain(scoped, query))
    change = change_from(query.arguments, scoped.view)
    notes = list(change.notes)
    edited = yield from edited_state(scoped.cluster, change.edits)
    changes = list(field_changes(scoped.view, change.edits))
    if edited.cluster is scoped.cluster:
        if change.edits:
            notes.append(nothing_changes(change.left_out))
        return _Tried(edited, changes, [], notes)
    before = yield from problems_of(scoped)
    after = yield from find_problems(edited.cluster)
    return _Tried(edited, changes, new_problems(before, after), notes)


def _try_drain(scoped: ScopedState, query: Query) -> Steps[_Tried]:
    drain = yield from drain_from(query.arguments, scoped.cluster)
    changes = [FieldChange(kinds.NODES.name, "", node.name, "drained") for node in drain.nodes]
    before = yield from problems_of(scoped)
    after = yield from find_problems(drain.state.cluster)
    return _Tried(drain.state, changes, new_problems(before, after), [], drain)


def _changes(scoped: ScopedState, query: Query) -> Steps[Selection[FieldChange]]:
    tried = yield from _tried(scoped, query)
    return Selection(tried.changes, tried.notes)


def _new_problems(scoped: ScopedState, query: Query) -> Steps[Selection[NewProblem]]:
    tried = yield from _tried(scoped, query)
    return Selection(tried.new_problems, tried.notes)


def _affected(scoped: ScopedState, query: Query) -> Steps[Selection[Affected]]:
    return scoped.memo.get(("what-if effects", _digest(query)), lambda: _find_affected(scoped, query))


def _find_affected(scoped: ScopedState, query: Query) -> Steps[Selection[Affected]]:
    tried = yield from _tried(scoped, query)
    by_effect: dict[Effect, list[Affected]] = {effect: [] for effect in get_args(Effect)}
    finding = drain_effects(scoped.cluster, tried.drain) if tried.drain else effects(scoped.cluster, tried.state)
    for affected in (yield from finding):
        by_effect[affected.effect].append(affected)
    rows = [affected for of_one_effect in by_effect.values() for affected in of_one_effect]
    if tried.drain:
        occupancies = yield from occupancies_of(scoped)
        return Selection(rows, list(drain_notes(scoped.cluster, tried.drain, occupancies)))

    refusals = [new.problem for new in tried.new_problems if new.problem.code is ProblemCode.INVALID_SPEC]
    notes = tried.notes + [word_problem(problem, scoped).summary for problem in refusals[:_MOST_REFUSALS]]
    notes += overdraft_notes(list(overdrafts(scoped.cluster, tried.state)))
    notes += priority_class_notes(tried.changes)
    notes += new_value_notes(scoped.view, tried.changes)
    notes += release_range_notes(scoped.view, topics_in_doubt(tried.state.cluster.view, tried.state.queues))
    if tried.changes and not rows and not refusals:
        queues = (scoped.cluster.queues.get(name) for name in tried.state.queues)
        notes.append(nobody_affected(add_up(tally for queue in queues if queue for tally in queue.tallies)))
    return Selection(rows, notes)


def _of_workload(*names: str) -> list[Column[Affected]]:
    return [WORKLOADS.by_name[name].through(lambda row: row.info) for name in names]


_column = Columns[Affected]()
WHAT_IF = Table(
    "what-if",
    "One row for each Job that a change to the set-up, or a drain, would affect, the worst effects first. "
    "Nothing is changed.",
    (
        *_of_workload("namespace", "job"),
        _column.text(
            "effect",
            "A running Job is `preempted` or `evicted`. A waiting one `starts`, `never_starts`, is `blocked` until an "
            "administrator acts, or at last `can_start` in its turn. `unknown` without a `job` is for a whole cohort.",
            lambda row, _: row.effect,
            tones=_TONES,
            bad_news=held_back,
        ),
        room_column(lambda row: row.node_fit),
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
        _column.flag(
            "starts_again",
            "For `preempted` and `evicted`: it would run again at once; null if that is not known.",
            lambda row, _: row.restarts if row.effect in ("preempted", "evicted") else None,
            tones={True: "ok", False: "blocked"},
        ),
        _column.text(
            "nodes",
            "The drained Nodes that it is on.",
            lambda row, _: joined(row.displaced.nodes) if row.displaced else None,
            link=Link("node", many=True),
        ),
    ),
    InSteps(_affected),
    (kinds.WORKLOADS,),
    USES,
    parameters=(*PARAMETERS, DRAIN),
    brief="namespace,job,effect,detail",
    predicts=True,
)

_problem = Columns[NewProblem]()
WHAT_IF_PROBLEMS = Table(
    "what-if-problems",
    "The rows that a change would add to `problems`, or make worse. It takes the parameters of `what-if`.",
    (
        *(column.through(lambda new: new.problem) for column in PROBLEMS.columns),
        _problem.flag("existed", "It is a problem already, and would get worse.", lambda new, _: new.existed),
    ),
    InSteps(_new_problems),
    PROBLEMS.needs,
    PROBLEMS.uses,
    parameters=(*PARAMETERS, DRAIN),
    brief=PROBLEMS.brief,
    keeps_order=True,
)

_change = Columns[FieldChange]()
WHAT_IF_CHANGES = Table(
    "what-if-changes",
    "One row for each field that a change would set, and each object that it would delete. It takes the parameters of "
    "`what-if`.",
    (
        _change.text("kind", "The object's kind.", lambda change, _: change.kind),
        _change.name("namespace", "Its namespace, for a LocalQueue.", lambda change, _: change.namespace or None),
        _change.name("name", "Its name.", lambda change, _: change.name, link=Link("object"), place="first"),
        _change.text(
            "operation", "`created`, `changed` or `deleted`; for a Node, `drained`.", lambda change, _: change.operation
        ),
        _change.text("field", "The field of its spec.", lambda change, _: change.field, prose=True),
        _change.text("before", "The present value; null if it is not set.", lambda change, _: change.before),
        _change.text("after", "The new value; null if it is not set.", lambda change, _: change.after),
    ),
    InSteps(_changes),
    (kinds.CLUSTER_QUEUES,),
    [kind for kind in (*EDITABLE, kinds.NODES) if kind is not kinds.CLUSTER_QUEUES],
    parameters=(*PARAMETERS, DRAIN),
)
TABLES = (WHAT_IF, WHAT_IF_PROBLEMS, WHAT_IF_CHANGES)
