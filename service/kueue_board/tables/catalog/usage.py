"""`usage`: who used what, as sums over the runs in a range of time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from operator import attrgetter
from typing import Any, NamedTuple

from ...diagnosis.cache.totals import ComputeTotals, totals_by_flavor, totals_of
from ...history.past import JOINED_KINDS, known_until
from ...history.workload_log import AdmittedRun, WorkloadLog
from ...model import kinds
from ...model.requests import Demand
from ...model.steps import Steps, batches
from ...scope import ScopedState
from ...wording.units import counted
from ..declare import Column, Columns, InSteps, Link, Parameter, Query, Selection, Table, everyone
from ..query import choose
from ..select import keep_found, keep_matching
from ..time_range import RANGE_PARAMETERS, TimeRange, coverage_notes, log_column, logs_asked, range_asked

_TOTAL = "none"


class RunInRange(NamedTuple):
    """What one run held within the range, in one flavor or in all."""

    log: WorkloadLog
    run: AdmittedRun
    flavor: str | None
    gpu_seconds: float | None
    cpu_seconds: float | None


_GROUPS: dict[str, Column[RunInRange]] = {
    column.name: column
    for column in (
        log_column("namespace", "The Workload's namespace.", "log.", link=Link("namespace")),
        log_column("user", "From the label or annotation that `--user-label` names.", "log.", link=Link("user")),
        log_column("cluster_queue", "The ClusterQueue that admitted it.", "run.", link=Link("cluster_queue")),
        log_column("local_queue", "The LocalQueue that it names.", "log.", link=Link("local_queue")),
        log_column("flavor", "The flavor that it was given.", link=Link("flavor")),
    )
}
_SOURCE_COLUMNS = (*_GROUPS.values(), log_column("job", "The name that was submitted.", "log.", link=Link("job")))


@dataclass(slots=True)
class UsageSums:
    names: Sequence[str]
    values: tuple[str | None, ...]
    runs: int = 0
    preemptions: int = 0
    gpu_seconds: float = 0
    cpu_seconds: float = 0
    preempted_gpu_seconds: float = 0
    gpus_unknown: bool = False
    cpus_unknown: bool = False
    waits: list[int] = field(default_factory=list)
    last: AdmittedRun | None = None
    """A run in several flavors counts once."""

    def add(self, item: RunInRange, asked: TimeRange) -> None:
        run, gpu, cpu = item.run, item.gpu_seconds, item.cpu_seconds
        preempted = run.ending == "preempted"
        if gpu is None:
            self.gpus_unknown = True
        else:
            self.gpu_seconds += gpu
            self.preempted_gpu_seconds += gpu * preempted
        if cpu is None:
            self.cpus_unknown = True
        else:
            self.cpu_seconds += cpu
        if run is not self.last:
            self.last = run
            self.runs += run.admissions
            if preempted and run.ended is not None and run.ended < asked.end:
                self.preemptions += run.admissions
            if run.waited is not None and run.started >= asked.start:
                self.waits.append(run.waited)

    def wait(self, share: float) -> int | None:
        """By nearest rank, so it is a wait that someone had."""
        return self.waits[ceil(share * len(self.waits)) - 1] if self.waits else None


def _spans(run: AdmittedRun, start: int, end: int) -> Iterator[tuple[Demand | None, int]]:
    """What it held between these times, and for how many seconds."""
    demand = run.demand
    for resize in run.resizes:
        if resize.time >= end:
            break
        if resize.time > start:
            yield demand, resize.time - start
            start = resize.time
        demand = resize.demand
    yield demand, end - start


def _runs_in(logs: Sequence[WorkloadLog], asked: TimeRange, by_flavor: bool, scoped: ScopedState) -> list[RunInRange]:
    found, gpus = [], scoped.cluster.gpu_resources
    for log in logs:
        for run in log.runs:
            ended = max(run.started, known_until(scoped.view, log.namespace)) if run.ended is None else run.ended
            start, end = max(run.started, asked.start), min(ended, asked.end)
            if start >= end and not asked.start <= run.started < asked.end:
                continue
            for demand, seconds in _spans(run, start, end) if run.resizes else ((run.demand, end - start),):
                if by_flavor:
                    parts: Sequence[ComputeTotals] = totals_by_flavor(demand, gpus)
                else:
                    totals = totals_of(demand, gpus)
                    parts = (ComputeTotals(None, totals.gpu, totals.cpu),)
                for flavor, gpu, cpu in parts:
                    found.append(RunInRange(log, run, flavor, gpu and gpu * seconds, cpu and cpu * seconds))
    return found


def _group_names(query: Query) -> list[str]:
    names = query.arguments.get("group_by", "namespace").split(",")
    if names == [_TOTAL]:
        return []
    names = [choose(_GROUPS, "group_by", name).name for name in names]
    # Its name means something only within a namespace.
    return list(dict.fromkeys(["namespace", *names])) if "local_queue" in names else names


def _select(scoped: ScopedState, query: Query) -> Steps[Selection[UsageSums]]:
    asked, names = range_asked(query), _group_names(query)
    by_flavor = "flavor" in names or query.named("flavor") is not None
    past = yield from scoped.past()
    groups: dict[tuple[str | None, ...], UsageSums] = {}
    if not names and scoped.reads(kinds.WORKLOADS):
        groups[()] = UsageSums(names, ())
    estimated = unknown = 0
    for logs in logs_asked(past, scoped, query, 1024):
        items = keep_matching(_runs_in(logs, asked, by_flavor, scoped), _SOURCE_COLUMNS, query, scoped)
        items = keep_found(items, _SOURCE_COLUMNS, query, scoped)
        keys = (
            zip(*(_GROUPS[name].values(items, scoped) for name in names), strict=True) if names else [()] * len(items)
        )
        for key, item in zip(keys, items, strict=True):
            if (sums := groups.get(key)) is None:
                sums = groups[key] = UsageSums(names, key)
            sums.add(item, asked)
        estimated += sum({id(item.run): item.run.admissions for item in items if item.run.estimated}.values())
        unknown += len({id(item.run) for item in items if item.gpu_seconds is None or item.cpu_seconds is None})
        yield
    rows = list(groups.values())
    for batch in batches(rows, 8192):
        for sums in batch:
            sums.waits.sort()
        yield
    for amount in ("cpu_seconds", "gpu_seconds"):
        rows.sort(key=attrgetter(amount), reverse=True)
        yield
    notes = coverage_notes(past, asked, scoped)
    if estimated:
        notes.append(f"The times of {counted(estimated, 'earlier run')} are estimated.")
    if unknown:
        notes.append(f"The requests of {counted(unknown, 'run')} are not wholly known, so the sums may be low.")
    return Selection(rows, notes)


def _hours(seconds: float, unknown: bool) -> float | None:
    return None if unknown and not seconds else round(seconds / 3600, 6)


def _group_column(column: Column[RunInRange]) -> Column[UsageSums]:
    def value(sums: UsageSums, _: ScopedState) -> str | None:
        return sums.values[sums.names.index(column.name)] if column.name in sums.names else None

    shared: Column[Any] = column
    description = f"The group's `{column.name}`, when grouped by it."
    return replace(shared, description=description, get=value, searched=False, brief=True, many=None)


_column = Columns[UsageSums]()
USAGE = Table(
    "usage",
    "Who used what: sums over the part of each run that lies in a range of time, the most GPU-hours first.",
    (
        _column.text(
            "group", "The values grouped by, joined with `/`.", lambda s, _: "/".join(filter(None, s.values)) or None
        ),
        *map(_group_column, _GROUPS.values()),
        _column.number("runs", "Runs in the range. Each admission begins one.", lambda s, _: s.runs),
        _column.number(
            "gpu_hours",
            "GPUs held while admitted, times hours.",
            lambda s, _: _hours(s.gpu_seconds, s.gpus_unknown),
            label="GPU-hours",
        ),
        _column.number(
            "cpu_hours",
            "CPUs held while admitted, times hours.",
            lambda s, _: _hours(s.cpu_seconds, s.cpus_unknown),
            label="CPU-hours",
        ),
        _column.number(
            "preemptions", "Runs that preemption ended in the range.", lambda s, _: s.preemptions, brief=True
        ),
        _column.number(
            "preempted_gpu_hours",
            "The GPU-hours of runs that ended in preemption. Checkpoints may have saved some of that work.",
            lambda s, _: _hours(s.preempted_gpu_seconds, s.gpus_unknown),
            label="Preempted GPU-hours",
        ),
        _column.number(
            "wait_p50_seconds",
            "The median of the waits that ended in an admission in the range.",
            lambda s, _: s.wait(0.5),
            "seconds",
            label="Median wait",
        ),
        _column.number(
            "wait_p95_seconds", "Their 95th percentile.", lambda s, _: s.wait(0.95), "seconds", label="95% wait"
        ),
    ),
    InSteps(_select),
    (kinds.WORKLOADS,),
    JOINED_KINDS,
    everyone,
    (
        Parameter(
            "group_by",
            f"Columns to group by: {', '.join(f'`{name}`' for name in _GROUPS)}; or `{_TOTAL}` for one total. "
            "Unless given, `namespace`, which `local_queue` implies.",
            is_list=True,
        ),
        *RANGE_PARAMETERS,
    ),
    _SOURCE_COLUMNS,
    brief="group,runs,gpu_hours,cpu_hours,preempted_gpu_hours,wait_p50_seconds,wait_p95_seconds",
)
