"""The columns that `why` and `dry-run` share."""

from collections.abc import Callable

from ...diagnosis.fit import FitRow
from ...diagnosis.reasons import Reason
from ...model.quantity import base_units
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.sentences import words_for
from ..declare import REASON_TONES, Column, Columns, Link
from .workloads import WORKLOADS

_fit = Columns[FitRow]()


def amount_column(name: str, description: str, amount: Callable[[FitRow], int | None]) -> Column[FitRow]:
    return _fit.number(name, description, lambda row, _: base_units(row.resource, amount(row)), "base units")


FIGURES = (
    amount_column("requested", "The request, with all pod sets that would share the flavor.", lambda r: r.requested),
    amount_column("available", "What the queue could reserve now, borrowing included.", lambda r: r.available),
    amount_column("shortfall", "How much more must come free.", lambda r: r.shortfall),
    amount_column("max_available", "The most that the queue could ever reserve.", lambda r: r.ceiling),
)


def from_workload(*names: str) -> list[Column[ScopedExplanation]]:
    return [WORKLOADS.by_name[name].through(lambda job: job.subject.info) for name in names]


def _blocked_by(job: ScopedExplanation, scoped: ScopedState) -> str | None:
    return scoped.job_name(job.findings[0].other)


def _blocker_namespace(job: ScopedExplanation, scoped: ScopedState) -> str | None:
    other = job.findings[0].other
    return other.namespace if other and scoped.sees(other.namespace) else None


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
    _column.text("summary", "The reason in plain words, with the numbers.", lambda c, _: words_for(c).summary),
    _column.text("action", "What to do next, and who can do it.", lambda c, _: words_for(c).action),
    _column.flag(
        "never_starts",
        "It cannot start as submitted, however much quota comes free.",
        lambda c, _: (
            None
            if c.reason in (Reason.UNKNOWN, Reason.NOT_FOUND)
            else any(finding.never_starts for finding in c.findings)
        ),
    ),
    _column.text(
        "outcome",
        "What Kueue would do with it now: `starts`, `preempts`, `waits`, `never` or `unknown`; null once it has quota.",
        lambda c, _: c.outcome,
        tones={"starts": "ok", "preempts": "ok", "waits": "waiting", "never": "blocked", "unknown": "unknown"},
    ),
    _column.text("resource", "The resource that it is shortest of.", lambda c, _: c.numbers and c.numbers.resource),
    _column.name("flavor", "The flavor that the figures are about.", lambda c, _: c.numbers and c.numbers.flavor),
    *(column.through(lambda job: job.numbers) for column in FIGURES),
    _column.name("blocked_by", "The Job at the head of the queue, or whose Pods Kueue waits for.", _blocked_by),
    _column.name("blocked_by_namespace", "That Job's namespace.", _blocker_namespace, link=Link("namespace")),
    *from_workload("local_queue", "cluster_queue", "priority", "pods", "cpu", "memory_bytes", "gpu"),
)
