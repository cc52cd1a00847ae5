"""Sums over the runs in a range of time.

The range is read a window at a time, so memory does not grow with it. Within a window, runs that are alike are first
tallied, and only the tallies are multiplied by what they hold.
"""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

from ..model.steps import Steps, batches
from .borrowing import Borrower, NominalQuotas, Pool, borrowed_seconds, extent_of
from .coverage import FOREVER, TimeRange
from .holdings import Compute, Holding, compute_by_flavor, compute_of, decode_holding, spans_of
from .questions import Alike, Filter

if TYPE_CHECKING:
    from .past import Past

_WINDOW_SECONDS = 8 * 86_400
_LAST_DATE = 253_370_764_800  # The start of the year 9999.


class UsageQuestion(NamedTuple):
    """What to sum, and how to group it."""

    asked: TimeRange
    wanted: Filter
    group_by: Sequence[str]
    is_gpu: Callable[[str], bool]
    with_borrowing: bool
    """It takes the runs of every namespace, so it is only for those who see them all."""


@dataclass(slots=True, eq=False)
class Sums:
    """The usage of one group."""

    values: tuple[str | None, ...]
    """One for each name in `group_by`."""
    period: TimeRange
    """The range, or its part in the group's day or month."""
    runs: int = 0
    preemptions: int = 0
    gpu_seconds: float = 0
    cpu_seconds: float = 0
    preempted_gpu_seconds: float = 0
    borrowed_gpu_seconds: float = 0
    gpus_unknown: bool = False
    cpus_unknown: bool = False
    borrowing_unknown: bool = False
    waits: "array[int]" = field(default_factory=lambda: array("q"))

    def wait(self, share: float) -> int | None:
        """Return a percentile of the sorted waits. It is by nearest rank, so it is a wait that someone had."""
        return self.waits[ceil(share * len(self.waits)) - 1] if self.waits else None


@dataclass
class Usage:
    """The groups' sums, and how many of their runs are in doubt."""

    groups: dict[tuple[str | None, ...], Sums] = field(default_factory=dict)
    estimated_runs: int = 0
    runs_of_unknown_size: int = 0


@dataclass(slots=True)
class _Tally:
    """The parts of some runs that lie in one window."""

    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    preempted_seconds: int = 0
    runs: int = 0
    estimated_runs: int = 0
    preemptions: int = 0
    waits: list[int] = field(default_factory=list)


def sum_usage(past: "Past", question: UsageQuestion, now: int) -> Steps[Usage]:
    """Return the usage in a range, with each group's waits sorted."""
    summing = _Summing(past, question)
    if question.with_borrowing:
        changes = yield from past.cluster_queue_quotas()
        for batch in batches(changes, 4096):
            summing.quotas.add(batch)
            yield

    names = _names_needed(question)
    asked = question.asked
    start: int | None = asked.start
    if asked.start == -FOREVER:
        start = yield from past.next_start(asked.start)
    while start is not None and start < asked.end:
        period = _period_at(start, question)
        # Nothing much lies in the future, so it is one window.
        window = TimeRange(start, period.end if start > now else min(period.end, start + _WINDOW_SECONDS))
        rows = yield from past.usage_rows(window, question.wanted, names, question.with_borrowing)
        had_runs = yield from summing.add(rows, window, period)
        start = window.end if had_runs else (yield from past.next_start(window.end))

    for sums in summing.usage.groups.values():
        sums.waits = array("q", sorted(sums.waits))
        yield
    return summing.usage


def _names_needed(question: UsageQuestion) -> set[str]:
    """Return the names by which runs must be told apart. The fewer they are, the fewer are the tallies."""
    if question.wanted.search is not None:
        return set(Alike._fields)
    names = {*question.group_by, *question.wanted.values}
    if question.wanted.namespaces is not None:
        names.add("namespace")
    if question.with_borrowing:
        names |= {"cluster_queue", "cohort"}
    return names


def _period_at(time: int, question: UsageQuestion) -> TimeRange:
    """Return the part of the range that is in the same day or month as a time, or all of it if it is not so grouped."""
    asked = question.asked
    day = _date_of(time)
    if time >= _LAST_DATE:
        return asked
    if "day" in question.group_by:
        first = day
        following = day + timedelta(days=1)
    elif "month" in question.group_by:
        first = day.replace(day=1)
        following = (first + timedelta(days=31)).replace(day=1)
    else:
        return asked
    start = min(time, int(first.timestamp()))
    return TimeRange(max(asked.start, start), min(asked.end, int(following.timestamp())))


def _date_of(time: int) -> datetime:
    return datetime.fromtimestamp(min(max(time, 0), _LAST_DATE), UTC).replace(hour=0, minute=0, second=0)


class _Summing:
    """Adds window after window to a Usage."""

    def __init__(self, past: "Past", question: UsageQuestion) -> None:
        self.usage = Usage()
        self.quotas = NominalQuotas()
        self._past = past
        self._question = question
        self._by_flavor = "flavor" in question.group_by or "flavor" in question.wanted.values
        self._period: TimeRange | None = None
        self._dates: dict[str, str] = {}
        self._compute = lru_cache(maxsize=4096)(self._compute_in)

    def add(self, rows: Sequence[Any], window: TimeRange, period: TimeRange) -> Steps[bool]:
        """Add the runs' parts in a window, and return whether there were any."""
        # A run that began earlier was counted then, unless this is its group's first window.
        counted_since = window.start if period == self._period else -FOREVER
        self._period = period
        day = _date_of(window.start).date().isoformat()
        self._dates = {"day": day, "month": day[:7]}

        tallies: dict[Any, _Tally] = defaultdict(_Tally)
        for batch in batches(rows, 4096):
            self._tally(batch, window, counted_since, tallies)
            yield

        pools: dict[Pool, list[tuple[Borrower, Sums | None]]] = defaultdict(list)
        without_cohort: dict[str | None, list[tuple[Alike, _Tally, dict[str | None, Sums]]]] = defaultdict(list)
        for items in batches(tallies.items(), 1024):
            for key, tally in items:
                alike = Alike._make(key)
                by_flavor = self._add_tally(alike, tally, period)
                if alike.cohort and self._question.with_borrowing:
                    self._join_pools(alike, tally, by_flavor, pools)
                elif self._question.with_borrowing:
                    without_cohort[alike.cluster_queue].append((alike, tally, by_flavor))
            yield

        # A run has the cohort of its admission, and fills the quota just the same if its queue joins one later.
        others: dict[Pool, list[tuple[Borrower, Sums | None]]] = defaultdict(list)
        for queue in {pool.cluster_queue for pool in pools}:
            for entries in batches(without_cohort[queue], 1024):
                for alike, tally, by_flavor in entries:
                    self._join_pools(alike, tally, by_flavor, others)
                yield
        for pool, members in pools.items():
            if pool in others:
                # At other times the queue may have had no cohort to borrow from.
                in_cohort = extent_of([borrower for borrower, _ in members])
                members += [(borrower.within(in_cohort), sums) for borrower, sums in others[pool]]
            self._add_borrowing(pool, members)
            yield
        return bool(tallies)

    def _tally(self, rows: list[Any], window: TimeRange, counted_since: int, tallies: dict[Any, _Tally]) -> None:
        window_start, window_end = window
        for row in rows:
            started, ended, waited, ending, admissions, estimated, resizes = row[:7]
            key = row[7:]
            if ended is None:
                ended = max(started, self._past.known_until(key[0]))
                if started < window_start and ended <= window_start:
                    continue
            # This runs for every run on record, and `min` and `max` would double its time.
            start = started if started > window_start else window_start
            end = ended if ended < window_end else window_end
            preempted = ending == "preempted"

            tally = tallies[key]
            if started >= counted_since:
                tally.runs += admissions
                if estimated:
                    tally.estimated_runs += admissions
            if waited is not None and started >= window_start:
                tally.waits.append(waited)
            if preempted and ended <= window_end:
                tally.preemptions += admissions

            spans = spans_of(key[-1], json.loads(resizes), start, end) if resizes else ((None, start, end),)
            for holding, span_start, span_end in spans:
                if holding:
                    tally = tallies[(*key[:-1], holding)]
                tally.starts.append(span_start)
                tally.ends.append(span_end)
                if preempted:
                    tally.preempted_seconds += span_end - span_start

    def _compute_in(self, encoded_holding: str) -> Sequence[Compute]:
        holding = decode_holding(encoded_holding)
        if self._by_flavor:
            return compute_by_flavor(holding, self._question.is_gpu)
        return (compute_of(holding, self._question.is_gpu),)

    def _add_tally(self, alike: Alike, tally: _Tally, period: TimeRange) -> dict[str | None, Sums]:
        """Add a tally to the groups that it is wanted in, and return them by flavor."""
        seconds = sum(tally.ends) - sum(tally.starts)
        names: dict[str, str | None] = alike._asdict() | self._dates
        del names["holding"]
        by_flavor = {}
        size_is_unknown = False
        for compute in self._compute(alike.holding):
            names["flavor"] = compute.flavor
            if not _is_wanted(names, self._question.wanted):
                continue
            values = tuple(names[name] for name in self._question.group_by)
            sums = self.usage.groups.get(values) or self.usage.groups.setdefault(values, Sums(values, period))
            sums.gpu_seconds += (compute.gpu or 0) * seconds
            sums.preempted_gpu_seconds += (compute.gpu or 0) * tally.preempted_seconds
            sums.cpu_seconds += (compute.cpu or 0) * seconds
            sums.gpus_unknown |= compute.gpu is None
            sums.cpus_unknown |= compute.cpu is None
            size_is_unknown |= compute.gpu is None or compute.cpu is None
            by_flavor[compute.flavor] = sums

        # A run in several flavors counts once in a group.
        for sums in set(by_flavor.values()):
            sums.runs += tally.runs
            sums.preemptions += tally.preemptions
            sums.waits.extend(tally.waits)
        if by_flavor:
            self.usage.estimated_runs += tally.estimated_runs
            self.usage.runs_of_unknown_size += tally.runs if size_is_unknown else 0
        return by_flavor

    def _join_pools(
        self,
        alike: Alike,
        tally: _Tally,
        by_flavor: dict[str | None, Sums],
        pools: dict[Pool, list[tuple[Borrower, Sums | None]]],
    ) -> None:
        """Add a tally to the pool of each kind of GPU that it holds, with the group that its borrowing counts for."""
        holding = decode_holding(alike.holding) or Holding(())
        for share in holding.shares:
            if self._question.is_gpu(share.resource):
                sums = by_flavor.get(share.flavor if self._by_flavor else None)
                pool = Pool(alike.cluster_queue, share.flavor, share.resource)
                pools[pool].append((Borrower(share.amount, tally.starts, tally.ends), sums))

    def _add_borrowing(self, pool: Pool, members: list[tuple[Borrower, Sums | None]]) -> None:
        if not any(sums for _, sums in members):
            return
        borrowed = borrowed_seconds([borrower for borrower, _ in members], self.quotas.of(pool))
        for index, (_, sums) in enumerate(members):
            if sums and borrowed is None:
                sums.borrowing_unknown = True
            elif sums and borrowed:
                sums.borrowed_gpu_seconds += borrowed[index]


def _is_wanted(names: dict[str, str | None], wanted: Filter) -> bool:
    if wanted.namespaces is not None and names["namespace"] not in wanted.namespaces:
        return False
    for name, allowed in wanted.values.items():
        if names[name] not in allowed:
            return False
    if wanted.search is None:
        return True
    searched = (value for name, value in names.items() if value and name not in ("day", "month"))
    return any(wanted.search in value.casefold() for value in searched)
