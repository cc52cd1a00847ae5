"""What became of the recent runs that resemble one Job's: how many were preempted, and how long they took."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import median_high
from typing import NamedTuple

from ..model import kinds
from ..model.steps import Steps
from ..model.view import View
from ..model.workload import Workload
from .coverage import TimeRange
from .questions import Filter, ListedRun, RecordError
from .record import Record
from .runs import stem

DAYS = 7
_MOST_RUNS = 1_000
_FEWEST_FOR_A_MEDIAN = 5


class SimilarRuns(NamedTuple):
    """Figures of the ended runs of one namespace in one ClusterQueue."""

    ended: int
    """Those of the same priority."""
    preempted: int
    likely_end: int | None
    """By the finished runs of the same name, serial numbers aside, that took longer than this one has so far."""


def similar_runs(record: Record, view: View, workload: Workload, cluster_queue: str) -> Steps[SimilarRuns | None]:
    """Return the figures for a Workload, or None where nothing tells of past runs or the record cannot be read."""
    lately = TimeRange(view.now - DAYS * 86_400, view.now + 1)
    wanted = Filter([workload.namespace], {"cluster_queue": [cluster_queue]})
    neighbours = view.of(kinds.WORKLOADS, workload.namespace).values()
    some_have_finished = any(neighbour.status == "finished" for neighbour in neighbours)
    with suppress(RecordError):
        # Making a record from the view takes a while, and tells nothing unless it holds finished Workloads.
        past = yield from (record.past(view) if some_have_finished else record.past_if_kept(view))
        if past:
            runs = yield from past.newest_runs(lately, wanted, _MOST_RUNS)
            return summarize(runs, workload, view.now)
    return None


def summarize(runs: Sequence[ListedRun], workload: Workload, now: int) -> SimilarRuns:
    priority = workload.priority or 0
    ended = [listed.run for listed in runs if listed.run.ended is not None and (listed.priority or 0) == priority]
    return SimilarRuns(
        ended=sum(run.admissions for run in ended),
        preempted=sum(run.admissions for run in ended if run.ending == "preempted"),
        likely_end=_likely_end(runs, workload, now),
    )


def _likely_end(runs: Sequence[ListedRun], workload: Workload, now: int) -> int | None:
    started = workload.since("Admitted")
    if started is None:
        return None
    name = stem(workload.job or workload.name)
    ends = []
    for listed in runs:
        run = listed.run
        if run.ending != "finished" or run.ended is None or stem(listed.job or listed.workload or "") != name:
            continue
        end = started + run.ended - run.started
        if end > now:
            ends.append(end)
    return median_high(ends) if len(ends) >= _FEWEST_FOR_A_MEDIAN else None
