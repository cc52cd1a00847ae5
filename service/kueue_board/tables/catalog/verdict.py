"""The columns that `why` and `dry-run` share."""

from collections.abc import Callable

from ...diagnosis.reasons.codes import Tone
from ...diagnosis.reasons.fit import FitRow
from ...diagnosis.why.prediction import Prediction
from ...model.quantity import base_units
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.preemption import victim_names, victims_of
from ...wording.sentences import action_of, summary_of
from ..declare import REASON_TONES, Column, Columns, Item, Link
from .workloads import WORKLOADS, flavors_held

_fit = Columns[FitRow]()


def amount_column(name: str, description: str, amount: Callable[[FitRow], int | None]) -> Column[FitRow]:
    return _fit.number(name, description, lambda row, _: base_units(row.resource, amount(row)), "base units")


FIGURES = (
    amount_column("requested", "The request, with all pod sets that would share the flavor.", lambda r: r.requested),
    amount_column("available", "What the queue could reserve now, borrowing included.", lambda r: r.available),
    amount_column("shortfall", "How much more must come free.", lambda r: r.shortfall),
    amount_column("max_available", "The most that the queue could ever reserve.", lambda r: r.potential_available),
)


def from_workload(*names: str) -> list[Column[ScopedExplanation]]:
    return [WORKLOADS.by_name[name].through(lambda job: job.subject.info) for name in names]


def _blocked_by(job: ScopedExplanation, scoped: ScopedState) -> str | None:
    return scoped.job_name(job.findings[0].other)


def _flavors(job: ScopedExplanation, scoped: ScopedState) -> str | None:
    if job.prediction and job.prediction.decision:
        return ", ".join(sorted(set(job.prediction.decision.flavors))) or None
    return flavors_held(job.info, scoped) if job.subject.info else None


def victim_columns(
    job_of: Callable[[Item], ScopedExplanation], prediction_of: Callable[[Item], Prediction | None]
) -> tuple[Column[Item], ...]:
    def count(item: Item, _: ScopedState) -> int | None:
        prediction = prediction_of(item)
        return len(victims_of(prediction)) if prediction and prediction.outcome != "unknown" else None

    column = Columns[Item]()
    return (
        column.text(
            "would_preempt",
            "The victims as `namespace/job`, joined with commas; only those that the caller may see.",
            lambda item, _: ", ".join(victim_names(job_of(item), prediction_of(item))) or None,
            prose=True,
        ),
        column.number(
            "would_preempt_count", "How many Workloads Kueue would preempt for it, in all namespaces.", count
        ),
    )


OUTCOME_TONES: dict[str, Tone] = {
    "starts": "ok", "preempts": "ok", "waits": "waiting", "never": "blocked", "unknown": "unknown"
}  # fmt: skip
_column = Columns[ScopedExplanation]()
SUBJECT = (
    _column.name("namespace", "The namespace asked about.", lambda c, _: c.subject.namespace or None),
    _column.name("job", "The name that was submitted; for a child, its owner's.", lambda c, _: c.subject.name),
    _column.name(
        "workload",
        "The Workload that the answer is about.",
        lambda c, _: (c.info.workload.name or None) if c.subject.info else None,
    ),
)
VERDICT = (
    _column.text("job_kind", "Its kind.", lambda c, _: c.subject.kind),
    _column.text(
        "stage",
        "`submission`, `admission`, `checks`, `scheduling`, `running` or `finished`.",
        lambda c, _: c.stage,
    ),
    _column.text(
        "reason", "Why it waits, or that it does not, as a stable code.", lambda c, _: c.reason, tones=REASON_TONES
    ),
    _column.text("summary", "The reason in plain words, with the numbers.", lambda c, _: summary_of(c)),
    _column.text("action", "What to do next, and who can do it.", lambda c, _: action_of(c)),
    _column.flag(
        "never_starts",
        "It cannot start as submitted, however much quota comes free.",
        lambda c, _: c.never_starts,
    ),
    _column.text(
        "outcome",
        "What Kueue would do with it now: `starts`, `preempts`, `waits`, `never` or `unknown`; null once it has quota.",
        lambda c, _: c.outcome,
        tones=OUTCOME_TONES,
    ),
    _column.text("flavors", "The flavors that it would get, or has, joined with commas.", _flavors),
    *victim_columns(lambda job: job, lambda job: job.prediction),
    _column.number(
        "pods_that_fit",
        "How many of its Pods the best topology domain holds now, or partial admission would let in.",
        lambda c, _: c.pods_that_fit,
    ),
    _column.text("resource", "The resource that it is shortest of.", lambda c, _: c.numbers and c.numbers.resource),
    _column.name("flavor", "The flavor that the figures are about.", lambda c, _: c.numbers and c.numbers.flavor),
    *(column.through(lambda job: job.numbers) for column in FIGURES),
    _column.name("blocked_by", "The Job at the head of the queue, or whose Pods Kueue waits for.", _blocked_by),
    _column.name(
        "blocked_by_namespace",
        "That Job's namespace.",
        lambda c, s: s.namespace_of(c.findings[0].other),
        link=Link("namespace"),
    ),
    *from_workload("local_queue", "cluster_queue", "priority", "pods", "cpu", "memory_bytes", "gpu"),
)
