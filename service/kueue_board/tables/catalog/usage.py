"""`usage`: who used what, as sums over the runs in a range of time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ...history.changes import JOINED_KINDS
from ...history.coverage import TimeRange
from ...history.usage import Sums, UsageQuestion, sum_usage
from ...model import kinds
from ...model.steps import Steps, collect, sorted_in_steps
from ...model.view import EVERYWHERE
from ...scope import ScopedState
from ...wording.units import counted
from ..declare import Column, Columns, Link, Parameter, Query, Selection, Table, everyone
from ..past import COMPLETE_TONES, coverage_notes, filter_of, from_record, gaps_asked, gpu_test, name_column
from ..query import choose
from ..time_range import RANGE_PARAMETERS

if TYPE_CHECKING:
    from ...history.past import Past

_TOTAL = "none"
_OF_RUNS: tuple[Column[Any], ...] = (
    name_column("namespace", "The Workload's namespace.", link=Link("namespace")),
    name_column("user", "From the label or annotation that `--user-label` names.", link=Link("user")),
    name_column("cluster_queue", "The ClusterQueue that admitted it.", link=Link("cluster_queue")),
    name_column("local_queue", "The LocalQueue that it names.", link=Link("local_queue")),
    name_column("flavor", "The flavor that it was given.", link=Link("flavor")),
    name_column("cohort", "The cohort that its ClusterQueue was in.", link=Link("cohort")),
)
_SOURCE_COLUMNS = (*_OF_RUNS, name_column("job", "The name that was submitted.", link=Link("job")))
_DATES = (name_column("day", "Such as `2026-01-31`, in UTC."), name_column("month", "Such as `2026-01`, in UTC."))
_GROUPS = {column.name: column for column in (*_OF_RUNS, *_DATES)}


class Group(NamedTuple):
    """A row of `usage`."""

    names: Mapping[str, str | None]
    """The values that are grouped by."""
    sums: Sums
    complete: bool
    with_borrowing: bool


def _group_names(query: Query) -> list[str]:
    names = query.arguments.get("group_by", "namespace").split(",")
    if names == [_TOTAL]:
        return []
    names = [choose(_GROUPS, "group_by", name).name for name in names]
    # A LocalQueue's name means something only within a namespace.
    if "local_queue" in names:
        return list(dict.fromkeys(["namespace", *names]))
    return names


def _select(past: "Past", asked: TimeRange, scoped: ScopedState, query: Query) -> Steps[Selection[Group]]:
    group_by = _group_names(query)
    wanted = filter_of(scoped, query, [column.name for column in _SOURCE_COLUMNS if column.name != "namespace"])
    with_borrowing = scoped.sees_all and scoped.view.knows(kinds.WORKLOADS, EVERYWHERE)
    usage = yield from sum_usage(
        past, UsageQuestion(asked, wanted, group_by, gpu_test(scoped), with_borrowing), scoped.now
    )
    if not group_by and scoped.reads(kinds.WORKLOADS):
        usage.groups.setdefault((), Sums((), asked))

    gaps = gaps_asked(past, asked, scoped, query)

    def group(sums: Sums) -> Group:
        has_gap = any(gap.start < sums.period.end and sums.period.start < gap.end for gap in gaps)
        return Group(dict(zip(group_by, sums.values, strict=True)), sums, not has_gap, with_borrowing)

    in_order = yield from sorted_in_steps(list(usage.groups.values()), _order)
    groups = yield from collect(map(group, in_order))
    notes = coverage_notes(gaps, asked, scoped)
    if usage.estimated_runs:
        notes.append(f"The times of {counted(usage.estimated_runs, 'earlier run')} are estimated.")
    if usage.runs_of_unknown_size:
        runs = counted(usage.runs_of_unknown_size, "run")
        notes.append(f"The requests of {runs} are not wholly known, so the sums may be low.")
    return Selection(groups, notes)


def _order(sums: Sums) -> tuple[int, float, float, list[str]]:
    return sums.period.start, -sums.gpu_seconds, -sums.cpu_seconds, [value or "" for value in sums.values]


def _hours(seconds: float, unknown: bool) -> float | None:
    return None if unknown and not seconds else round(seconds / 3600, 6)


def _borrowed_hours(group: Group, _: ScopedState) -> float | None:
    if not group.with_borrowing:
        return None
    return _hours(group.sums.borrowed_gpu_seconds, group.sums.gpus_unknown or group.sums.borrowing_unknown)


def _group_column(column: Column[Any]) -> Column[Group]:
    """Return the column that shows a value when it is grouped by."""
    description = f"The group's `{column.name}`, when grouped by it."
    if column in _DATES:
        description += f" {column.description}"
    return replace(
        column,
        description=description,
        get=lambda group, _: group.names.get(column.name),
        searched=False,
        brief=True,
        many=None,
    )


_column = Columns[Group]()
USAGE = Table(
    name="usage",
    description="Who used what: sums over the part of each run that lies in a range of time, the most GPU-hours first.",
    columns=(
        _column.text(
            "group",
            "The values grouped by, joined with `/`.",
            lambda group, _: "/".join(filter(None, group.sums.values)) or None,
            place="never",
        ),
        *map(_group_column, _OF_RUNS[:-1]),
        _column.number("runs", "Runs in the range. Each admission begins one.", lambda group, _: group.sums.runs),
        _column.number(
            "gpu_hours",
            "GPUs held while admitted, times hours.",
            lambda group, _: _hours(group.sums.gpu_seconds, group.sums.gpus_unknown),
            label="GPU-hours",
            format="hours",
        ),
        _column.number(
            "cpu_hours",
            "CPUs held while admitted, times hours.",
            lambda group, _: _hours(group.sums.cpu_seconds, group.sums.cpus_unknown),
            label="CPU-hours",
            format="hours",
        ),
        _column.number(
            "preemptions",
            "Runs that preemption ended in the range.",
            lambda group, _: group.sums.preemptions,
            brief=True,
        ),
        _column.number(
            "preempted_gpu_hours",
            "The GPU-hours of runs that ended in preemption. Checkpoints may have saved some of that work.",
            lambda group, _: _hours(group.sums.preempted_gpu_seconds, group.sums.gpus_unknown),
            label="Preempted GPU-hours",
            format="hours",
        ),
        _column.number(
            "wait_p50_seconds",
            "The median of the waits that ended in an admission in the range.",
            lambda group, _: group.sums.wait(0.5),
            "seconds",
            label="Median wait",
        ),
        _column.number(
            "wait_p95_seconds",
            "Their 95th percentile.",
            lambda group, _: group.sums.wait(0.95),
            "seconds",
            label="95% wait",
        ),
        # These come last, so that the columns before them keep their places in CSV.
        *map(_group_column, (_OF_RUNS[-1], *_DATES)),
        _column.number(
            "borrowed_gpu_hours",
            "The part of `gpu_hours` above the ClusterQueue's nominal quota. Null unless all namespaces are seen.",
            _borrowed_hours,
            label="Borrowed GPU-hours",
            brief=True,
            format="hours",
        ),
        _column.flag(
            "complete",
            "The record covers the whole range, or the group's day or month of it.",
            lambda group, _: group.complete,
            tones=COMPLETE_TONES,
        ),
    ),
    items=from_record(_select),
    needs=(kinds.WORKLOADS,),
    uses=JOINED_KINDS,
    visible=everyone,
    parameters=(
        Parameter(
            "group_by",
            f"Columns to group by: {', '.join(f'`{name}`' for name in _GROUPS)}; or `{_TOTAL}` for one total. "
            "Unless given, `namespace`, which `local_queue` implies. Days and months come in order of time.",
            is_list=True,
        ),
        *RANGE_PARAMETERS,
    ),
    source_columns=_SOURCE_COLUMNS,
    brief="group,runs,gpu_hours,cpu_hours,preempted_gpu_hours,wait_p50_seconds,wait_p95_seconds,complete",
)
