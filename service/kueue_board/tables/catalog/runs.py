"""`runs`: one row for each admission in a range of time, the latest first."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, get_args

from ...diagnosis.reasons.codes import Tone
from ...history.changes import JOINED_KINDS
from ...history.coverage import TimeRange
from ...history.holdings import compute_of, spans_of
from ...history.log import Ending
from ...history.questions import ListedRun
from ...model import kinds
from ...model.steps import Steps, collect
from ...model.times import format_time
from ...scope import ScopedState
from ..declare import Columns, Link, Query, Selection, Table, everyone, joined, stored
from ..past import COMPLETE_TONES, coverage_notes, filter_of, from_record, gaps_asked, gpu_test, name_column
from ..query import MOST_ROWS
from ..time_range import RANGE_PARAMETERS

if TYPE_CHECKING:
    from ...history.past import Past

_FILTERED_BY_THE_RECORD = ("job", "user", "cluster_queue", "local_queue", "cohort")
_END_TONES: dict[str, Tone] = {"finished": "ok", "preempted": "blocked", "evicted": "blocked"}


class Admission(NamedTuple):
    """A row of `runs`."""

    listed: ListedRun
    within: TimeRange
    """The part of the run that lies in the range."""
    is_last: bool
    """It is the last of the admissions that the run stands for. Most runs stand for one."""
    complete: bool


def _select(past: "Past", asked: TimeRange, scoped: ScopedState, query: Query) -> Steps[Selection[Admission]]:
    wanted = filter_of(scoped, query, _FILTERED_BY_THE_RECORD)
    runs = yield from past.newest_runs(asked, wanted, MOST_ROWS + 1)
    gaps = gaps_asked(past, asked, scoped, query)
    notes = coverage_notes(gaps, asked, scoped)
    complete = not gaps and len(runs) <= MOST_ROWS
    admissions = yield from collect(islice(_admissions(runs, past, asked, complete), MOST_ROWS + 1))
    if len(admissions) > MOST_ROWS:
        reach = format_time(admissions.pop().listed.run.started)
        notes.insert(0, f"Only the latest {MOST_ROWS:,} runs are given, back to {reach}. Narrow the range, or filter.")
    return Selection(admissions, notes)


def _admissions(runs: list[ListedRun], past: "Past", asked: TimeRange, complete: bool) -> Iterator[Admission]:
    for listed in runs:
        run = listed.run
        ended = max(run.started, past.known_until(listed.namespace)) if run.ended is None else run.ended
        if ended <= asked.start and run.started < asked.start:
            continue
        within = TimeRange(max(run.started, asked.start), min(ended, asked.end))
        for earlier in range(run.admissions):
            yield Admission(listed, within, is_last=earlier == 0, complete=complete)


def _admitted_at(admission: Admission, _: ScopedState) -> int | None:
    run = admission.listed.run
    return run.started if run.start_known else None


def _ended_at(admission: Admission, _: ScopedState) -> int | None:
    run = admission.listed.run
    return run.ended if run.end_known and admission.is_last else None


def _flavors(admission: Admission, _: ScopedState) -> str | None:
    holding = admission.listed.run.holding
    return joined(sorted({share.flavor for share in holding.shares if share.flavor})) if holding else None


def _hours(admission: Admission, scoped: ScopedState, resource: str) -> float | None:
    """Return the `gpu` or `cpu` hours within the range. Admissions whose total alone is known share it equally."""
    run = admission.listed.run
    seconds = 0.0
    for holding, start, end in spans_of(run.holding, run.resizes, *admission.within):
        amount = getattr(compute_of(holding, gpu_test(scoped)), resource)
        if amount is None:
            return None
        seconds += amount * (end - start)
    return round(seconds / run.admissions / 3600, 6)


_column = Columns[Admission]()
RUNS = Table(
    name="runs",
    description="One row for each admission that overlaps a range of time, the latest first.",
    columns=(
        name_column("namespace", "The Workload's namespace.", "listed.", link=Link("namespace")),
        name_column("job", "The name that was submitted.", "listed.", link=Link("job")),
        stored("job_kind", "string", "The owner's kind, or `PodGroup`.", "listed.job_kind"),
        name_column("workload", "The Workload's name.", "listed.", link=Link("workload")),
        name_column("user", "From the label or annotation that `--user-label` names.", "listed.", link=Link("user")),
        name_column("local_queue", "The LocalQueue that it names.", "listed.", link=Link("local_queue")),
        name_column("cluster_queue", "The ClusterQueue that admitted it.", "listed.run.", link=Link("cluster_queue")),
        name_column("cohort", "The cohort that its ClusterQueue was in.", "listed.run.", link=Link("cohort")),
        _column.text("flavors", "The flavors that it was given.", _flavors, link=Link("flavor", many=True)),
        stored("priority", "number", "The Workload's priority.", "listed.priority"),
        stored("submitted_at", "time", "When the Workload was created.", "listed.created"),
        _column.time("admitted_at", "When the run began; null if Kueue has overwritten that.", _admitted_at),
        _column.time("ended_at", "When it ended; null while it runs, and if that time is unknown.", _ended_at),
        stored(
            "end",
            "string",
            "`finished`, `preempted`, `evicted` (for any other reason) or `deleted`; null while it runs.",
            "listed.run.ending",
            tones=_END_TONES,
            codes=get_args(Ending),
        ),
        _column.text(
            "end_reason",
            "Kueue's reason for that, such as `Succeeded`, `Failed` or `PodsReadyTimeout`.",
            lambda admission, _: admission.listed.reason if admission.is_last else None,
        ),
        _column.number(
            "gpu",
            "The GPUs that it was admitted with.",
            lambda admission, scoped: compute_of(admission.listed.run.holding, gpu_test(scoped)).gpu,
        ),
        _column.number(
            "gpu_hours",
            "GPUs held, times the hours within the range. They add up to those of `usage`.",
            lambda admission, scoped: _hours(admission, scoped, "gpu"),
            label="GPU-hours",
            format="hours",
        ),
        _column.number(
            "cpu_hours",
            "The same for CPUs.",
            lambda admission, scoped: _hours(admission, scoped, "cpu"),
            label="CPU-hours",
            format="hours",
        ),
        stored(
            "wait_seconds",
            "number",
            "From its creation, or the end of its previous run, to this admission.",
            "listed.run.waited",
            "seconds",
        ),
        stored(
            "estimated",
            "boolean",
            "The run was not seen, and is worked out from Kueue's count and total time of earlier runs.",
            "listed.run.estimated",
        ),
        stored("complete", "boolean", "The record covers the whole range.", "complete", tones=COMPLETE_TONES),
    ),
    items=from_record(_select),
    needs=(kinds.WORKLOADS,),
    uses=JOINED_KINDS,
    visible=everyone,
    parameters=RANGE_PARAMETERS,
    brief="namespace,job,user,cluster_queue,admitted_at,ended_at,end,gpu,gpu_hours,wait_seconds",
)
