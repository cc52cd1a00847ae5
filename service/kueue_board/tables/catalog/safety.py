"""The columns that say how safe a Job is: four for every Workload, and more for the one Job of `why` or `dry-run`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from ...diagnosis.cache.exposure import UNKNOWN_EXPOSURE, Exposure
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import Tone
from ...diagnosis.why.safety import Safety, limit_at
from ...history.similar_runs import DAYS, SimilarRuns, similar_runs
from ...model.steps import Steps
from ...model.workload import Workload
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ..declare import Column, Columns, Link, stored

_TONES: dict[bool, Tone] = {True: "waiting", False: "ok"}
_EXPOSURE: tuple[Column[Exposure], ...] = (
    stored(
        "on_borrowed_quota",
        "boolean",
        "Its ClusterQueue is over its nominal quota in a flavor and resource that it holds.",
        "on_borrowed_quota",
        tones=_TONES,
    ),
    stored(
        "preemptible_in_queue",
        "boolean",
        "As usage and policies stand, a Job of its own ClusterQueue could have it preempted; null without quota.",
        "in_queue",
        tones=_TONES,
    ),
    stored(
        "preemptible_by_cohort",
        "boolean",
        "As usage and policies stand, a Job of another ClusterQueue could have it preempted; null without quota.",
        "by_cohort",
        tones=_TONES,
        brief=True,
    ),
)


def _null_while_pending(column: Column[WorkloadInfo]) -> Column[WorkloadInfo]:
    """Return the column as one that passes over pending Workloads without a call of its getter."""

    def many(infos: Sequence[WorkloadInfo], scoped: ScopedState) -> list[object]:
        return [None if info.after_quota is None else column.get(info, scoped) for info in infos]

    return replace(column, many=many)


def _of_workload(column: Column[Exposure]) -> Column[WorkloadInfo]:
    def get(info: WorkloadInfo, scoped: ScopedState) -> object:
        return column.get(scoped.cluster.exposure(info), scoped)

    return Column(column.name, column.type, column.description, get, tones=column.tones, brief=column.brief)


_LIMIT_AT = Columns[WorkloadInfo]().time(
    "limit_at",
    "When Kueue's time limit or its Job's deadline ends it.",
    lambda info, _: limit_at(info),
    label="Time limit ends it",
)
WORKLOAD_COLUMNS = tuple(map(_null_while_pending, (*map(_of_workload, _EXPOSURE), _LIMIT_AT)))


def read_similar_runs(jobs: Iterable[ScopedExplanation]) -> Steps[None]:
    """Give each Job that has quota, or would get it, the figures of the runs like it."""
    for job in jobs:
        if job.safety and (job.info.submitted or job.safety.exposure.exposed):
            scoped = job.scoped
            info = job.info
            job.similar_runs = yield from similar_runs(scoped.record, scoped.view, info.workload, job.queue_name)


def _exposure_of(job: ScopedExplanation) -> Exposure:
    return job.safety.exposure if job.safety else UNKNOWN_EXPOSURE


def _least_priority(safety: Safety, _: ScopedState) -> int | None:
    if not safety.exposure.exposed or safety.exposure.at_any_priority:
        return None
    return safety.priority


def _preemptor(job: ScopedExplanation) -> Workload | None:
    return job.safety.preemptor.workload if job.safety and job.safety.preemptor else None


_safety = Columns[Safety]()
_OF_SAFETY = (
    _safety.number(
        "preemptible_above_priority",
        "A new Job needs a priority above this to preempt it; null if none can, or any priority will do.",
        _least_priority,
    ),
    _safety.number(
        "earlier_candidates",
        "If it could be preempted: how many Workloads of its queue Kueue would consider first.",
        lambda safety, _: safety.earlier_candidates,
    ),
    _safety.name(
        "safe_priority_class",
        "The lowest class, of those that its namespace uses, at which nothing could preempt it.",
        lambda safety, _: safety.safe_class.name if safety.safe_class else None,
        link=Link("priority_class"),
    ),
)
_similar = Columns[SimilarRuns]()
_OF_SIMILAR_RUNS = (
    _similar.number(
        "similar_runs",
        f"Its namespace's ended runs in this ClusterQueue and at this priority, within {DAYS} days.",
        lambda runs, _: runs.ended,
    ),
    _similar.number("similar_runs_preempted", "How many of those were preempted.", lambda runs, _: runs.preempted),
)
JOB_COLUMNS: tuple[Column[ScopedExplanation], ...] = (
    *(replace(column, brief=False).through(_exposure_of) for column in _EXPOSURE),
    *(column.through(attrgetter("safety")) for column in _OF_SAFETY),
    *(column.through(attrgetter("similar_runs")) for column in _OF_SIMILAR_RUNS),
)
"""For a Job with quota, and for the start that a dry run predicts."""

_job = Columns[ScopedExplanation]()
RUNNING_JOB_COLUMNS = (
    _job.name(
        "next_preemptor",
        "The waiting Job that Kueue is about to preempt it for.",
        lambda job, scoped: scoped.job_name(_preemptor(job)),
        link=Link("job", "next_preemptor_namespace"),
    ),
    _job.name(
        "next_preemptor_namespace",
        "That Job's namespace.",
        lambda job, scoped: scoped.namespace_of(_preemptor(job)),
        link=Link("namespace"),
    ),
    _LIMIT_AT.through(attrgetter("subject.info")),
    _job.time(
        "likely_end",
        "When it will likely finish: the median of its name's recent runs that took longer than it has so far.",
        lambda job, _: job.likely_end,
    ),
)
