"""`replay`: the waits of the recorded Jobs as they were, and as replayed under today's set-up and changed ones."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from ...diagnosis.admin.changes import new_problems
from ...diagnosis.admin.edited_state import EDITABLE, Edit, edited_state
from ...diagnosis.admin.problems import find_problems
from ...diagnosis.admin.problems.codes import ProblemCode
from ...diagnosis.cache.cluster import ClusterState
from ...diagnosis.cache.totals import is_gpu
from ...forecast.replay.figures import Figures
from ...forecast.replay.from_record import recorded_jobs
from ...forecast.replay.run import FiguresByQueue, replay
from ...history.changes import JOINED_KINDS
from ...history.coverage import FOREVER, TimeRange
from ...model import kinds
from ...model.quantity import base_units
from ...model.queues import ancestry
from ...model.steps import Steps, batches
from ...scope import ScopedState
from ...wording.problems import word_problem
from ...wording.replay import stopped_early, unfinished_jobs, unreadable_jobs
from ...wording.what_if import nothing_changes
from ..declare import Columns, Link, Parameter, Query, Selection, Table
from ..edits import PARAMETERS, QUOTA_FIELDS, Change, change_from, edited_quota
from ..errors import BadQueryError
from ..past import coverage_notes, from_record, gaps_asked
from ..time_range import RANGE_PARAMETERS
from .problems import problems_of

if TYPE_CHECKING:
    from ...history.past import Past

Scenario = Literal["recorded", "unchanged", "changed"]
MOST_VALUES = 12
_LEAST_FOLLOW_UP = 7 * 86_400
"""Later Jobs compete with those of the range, for as long again as it lasts or at least for this long."""
_PARAMETERS = [
    Parameter(parameter.name, f"{parameter.description} Several, joined with commas, give a scenario each.", True)
    if parameter.name in QUOTA_FIELDS
    else parameter
    for parameter in PARAMETERS
]


class _Setup(NamedTuple):
    """One scenario's set-up."""

    scenario: Scenario
    cluster: ClusterState
    quota: float | None = None


class ReplayRow(NamedTuple):
    cluster_queue: str | None
    setup: _Setup
    figures: Figures
    edited: bool


def _select(past: "Past", asked: TimeRange, scoped: ScopedState, query: Query) -> Steps[Selection[ReplayRow]]:
    arguments = {name: value for name, value in query.arguments.items() if name not in ("from", "to")}
    today = scoped.cluster

    # 1. Make the changed set-ups.
    varied, variants = _variants(arguments)
    changes = [change_from(variant, scoped.view) for variant in variants]
    is_changed = bool(changes[0].edits)
    asks_for_a_change = bool(arguments.keys() - {"cluster_queue", "prune"})
    if asks_for_a_change and not is_changed:
        return Selection([], changes[0].notes)  # A dashboard asks before a value has been typed.
    changed = []
    notes: list[str] = []
    for variant, change in zip(variants, changes, strict=True):
        if change.edits:
            cluster, change_notes = yield from _apply(change, scoped)
            changed.append(_Setup("changed", cluster, _quota(cluster, variant, varied)))
            # That one value among several changes nothing is not worth a note.
            if len(changes) == 1 or cluster is not today:
                notes += change_notes

    # 2. Read the Jobs.
    effort = scoped.replay_effort
    follow_up = max(asked.end - asked.start, _LEAST_FOLLOW_UP)
    to_read = TimeRange(asked.start, min(asked.end + follow_up, FOREVER))
    jobs, unreadable, read_until = yield from recorded_jobs(past.keeper, to_read, effort.most_jobs, scoped.view)
    start = max(asked.start, jobs[0].submitted) if jobs else asked.start
    end = min(asked.end, read_until)

    # 3. Play them.
    result = yield from replay(jobs, start, end, today, [setup.cluster for setup in changed], effort)
    quota_today = _quota(today, variants[0], varied)
    setups = [_Setup("recorded", today, quota_today), _Setup("unchanged", today, quota_today), *changed]
    figures = [result.recorded, result.unchanged, *result.changed]
    rows = list(_rows(setups, figures, _edited_queues(today, changes[0].edits)))
    if not is_changed and "cluster_queue" in arguments:
        rows = [row for row in rows if row.cluster_queue in arguments["cluster_queue"].split(",")]

    # 4. Say what the figures lack.
    reached = min(result.reached, end if end < asked.end else math.inf)
    if reached < math.inf:
        notes.insert(0, stopped_early(reached))
    notes += coverage_notes(gaps_asked(past, asked, scoped, query), asked, scoped)
    if unreadable:
        notes.append(unreadable_jobs(unreadable))
    unfinished = 0
    for batch in batches(jobs):
        unfinished += sum(not job.completed and not job.service and job.submitted < end for job in batch)
        yield
    if unfinished:
        notes.append(unfinished_jobs(unfinished))
    return Selection(rows, list(dict.fromkeys(notes)))


def _variants(arguments: Mapping[str, str]) -> tuple[str | None, list[Mapping[str, str]]]:
    """Return the quota field that is varied, and the arguments of a what-if for each of its values."""
    given = [field for field in QUOTA_FIELDS if field in arguments]
    lists = [field for field in given if "," in arguments[field]]
    if len(lists) > 1:
        raise BadQueryError(f"only one of {lists[0]} and {lists[1]} can have several values")
    if not given:
        return None, [arguments]
    varied = (lists or given)[0]
    values = dict.fromkeys(value.strip() for value in arguments[varied].split(","))
    if len(values) > MOST_VALUES:
        raise BadQueryError(f"{varied} takes at most {MOST_VALUES} values")
    return varied, [{**arguments, varied: value} for value in values]


def _apply(change: Change, scoped: ScopedState) -> Steps[tuple[ClusterState, list[str]]]:
    """Return the state after a change, with notes on what of it has no effect or would be refused."""
    edited = yield from edited_state(scoped.cluster, change.edits)
    if edited.cluster is scoped.cluster:
        return edited.cluster, [*change.notes, nothing_changes(change.left_out)]
    before = yield from problems_of(scoped)
    after = yield from find_problems(edited.cluster)
    refusals = [new.problem for new in new_problems(before, after) if new.problem.code is ProblemCode.INVALID_SPEC]
    return edited.cluster, [*change.notes, *(word_problem(problem, scoped).summary for problem in refusals[:1])]


def _quota(cluster: ClusterState, arguments: Mapping[str, str], field: str | None) -> float | None:
    """Return the value that the varied quota has in a set-up."""
    if field is None:
        return None
    _, holder, pair = edited_quota(arguments, cluster.view)
    return base_units(pair.resource, getattr(holder.quotas[pair], QUOTA_FIELDS[field]))


def _edited_queues(today: ClusterState, edits: Sequence[Edit]) -> set[str]:
    """Return the ClusterQueues that are edited, or are below a Cohort that is."""
    names = {edit.name for edit in edits if edit.kind is kinds.CLUSTER_QUEUES}
    cohorts = {edit.name for edit in edits if edit.kind is kinds.COHORTS}
    for queue in today.view.all(kinds.CLUSTER_QUEUES):
        if queue.cohort:
            above, _ = ancestry(queue.cohort, today.view.of(kinds.COHORTS))
            if cohorts.intersection(above):
                names.add(queue.name)
    return names


def _rows(setups: Sequence[_Setup], figures: Sequence[FiguresByQueue], edited: Collection[str]) -> Iterator[ReplayRow]:
    """Yield a row for each scenario, of each ClusterQueue that has Jobs in any."""
    names = {name for by_queue in figures for name in by_queue}
    for name in sorted(names, key=lambda name: (name is None, name)):
        for setup, by_queue in zip(setups, figures, strict=True):
            yield ReplayRow(name, setup, by_queue.get(name) or Figures(), name in edited)


def _nominal_gpu(row: ReplayRow, scoped: ScopedState) -> int | None:
    queue = row.setup.cluster.view.of(kinds.CLUSTER_QUEUES).get(row.cluster_queue or "")
    if queue is None:
        return None
    quotas = queue.quotas.items()
    return sum(quota.nominal or 0 for pair, quota in quotas if is_gpu(pair.resource, scoped.cluster.gpu_resources))


def _seconds(value: float | None) -> int | None:
    return None if value is None else round(value)


_column = Columns[ReplayRow]()
REPLAY = Table(
    "replay",
    "One row for each ClusterQueue and scenario: how long the Jobs that were submitted in a range of time waited, and "
    "would have waited under a changed set-up. Nothing is changed.",
    (
        _column.name(
            "cluster_queue",
            "The ClusterQueue; null for the Jobs that lead to none.",
            lambda row, _: row.cluster_queue,
            link=Link("cluster_queue"),
        ),
        _column.text(
            "scenario",
            "`recorded` is what happened, `unchanged` the replay on today's set-up, and `changed` that on the changed "
            "one. The gap between the first two shows how far to trust the third.",
            lambda row, _: row.setup.scenario,
            codes=get_args(Scenario),
        ),
        _column.number(
            "quota",
            "The value, in this scenario, of the quota or limit that the parameters change; today's in `recorded`.",
            lambda row, _: row.setup.quota,
            "base units",
        ),
        _column.number("jobs", "The Jobs that were submitted in the range.", lambda row, _: row.figures.jobs),
        _column.number(
            "wait_mean_seconds",
            "The mean time from submission to first admission. One that has not run counts until now or its deletion.",
            lambda row, _: _seconds(row.figures.mean_wait),
            "seconds",
            label="Mean wait",
        ),
        _column.number(
            "wait_p50_seconds",
            "The median wait.",
            lambda row, _: _seconds(row.figures.wait_percentile(50)),
            "seconds",
            label="Median wait",
        ),
        _column.number(
            "wait_p95_seconds",
            "The wait that 95% of them do not exceed.",
            lambda row, _: _seconds(row.figures.wait_percentile(95)),
            "seconds",
            label="95% wait",
        ),
        _column.number(
            "gpu_hours",
            "The GPU-hours of all their runs, also after the range.",
            lambda row, _: round(row.figures.gpu_hours, 3),
            format="hours",
        ),
        _column.number(
            "preempted_gpu_hours",
            "Those of the runs that ended in a preemption.",
            lambda row, _: round(row.figures.preempted_gpu_hours, 3),
            format="hours",
        ),
        _column.number(
            "never_start",
            "The Jobs that would never be admitted. They have no wait, so a smaller quota can shorten the others'.",
            lambda row, _: row.figures.never_start,
        ),
        _column.number(
            "nominal_gpu", "The queue's nominal quota of GPUs in this scenario; today's in `recorded`.", _nominal_gpu
        ),
        _column.flag("edited", "The change is to this queue, or to a Cohort above it.", lambda row, _: row.edited),
    ),
    from_record(_select),
    (kinds.WORKLOADS,),
    tuple(dict.fromkeys((*JOINED_KINDS, *EDITABLE, kinds.CONFIG, kinds.NAMESPACES, kinds.NODES, kinds.HELD_PODS))),
    parameters=(*RANGE_PARAMETERS, *_PARAMETERS),
    brief="cluster_queue,scenario,quota,jobs,wait_mean_seconds,wait_p50_seconds,wait_p95_seconds,gpu_hours,"
    "preempted_gpu_hours,never_start",
)
