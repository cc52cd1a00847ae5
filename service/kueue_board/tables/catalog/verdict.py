"""The columns that `why` and `dry-run` share."""

from collections.abc import Callable

from ...diagnosis.reasons.codes import STAGES, Tone
from ...diagnosis.reasons.fit import FitRow
from ...diagnosis.reasons.resource_quota import QuotaRefusal
from ...diagnosis.why.prediction import Prediction
from ...diagnosis.why.room import NodeFit
from ...model.quantity import base_units
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.health import action_with_health, summary_with_health
from ...wording.preemption import victim_names, victims_of
from ...wording.sentences import action_of, summary_of
from ..declare import REASON_DISPLAY, Column, Columns, Item, Link, Query, held_back
from .workloads import WORKLOADS, flavors_held

OUTCOME_TONES: dict[str, Tone] = {
    "starts": "ok",
    "preempts": "ok",
    "waits": "waiting",
    "never": "blocked",
    "unknown": "unknown",
}
_column = Columns[ScopedExplanation]()
ACTION = _column.text(
    "action",
    "What to do next, and who can do it. A command is between backticks.",
    lambda job, _: action_with_health(job, action_of(job)),
    prose=True,
    has_commands=True,
)


def needs_options(query: Query) -> bool:
    """Return whether a query shows, filters or sorts on `action`, which words the Job's options."""
    sorted_on = [key.column for key in query.sort]
    return ACTION in (*query.columns, *query.filters, *sorted_on)


def from_workload(*names: str) -> list[Column[ScopedExplanation]]:
    """Return these columns of `workloads`, for the Workload that answers for a Job."""
    return [WORKLOADS.by_name[name].through(lambda job: job.subject.info) for name in names]


def amount_column(name: str, description: str, amount: Callable[[FitRow], int | None]) -> Column[FitRow]:
    """Return a column for an amount of the row's resource, in that resource's base units."""
    return Columns[FitRow]().number(
        name, description, lambda row, _: base_units(row.resource, amount(row)), "base units"
    )


def room_column(fit_of: Callable[[Item], NodeFit]) -> Column[Item]:
    """Return `nodes_have_room`, for items that lead to a packing of their Pods."""
    return Columns[Item]().flag(
        "nodes_have_room",
        "The present Nodes could hold all its Pods, once its victims are gone; null if that is not known.",
        lambda item, _: fit_of(item).fits,
        label="Room on Nodes",
        tones={True: "ok", False: "blocked"},
    )


def held_back_column(
    lacks_room: Callable[[Item], bool], refusal_of: Callable[[Item], QuotaRefusal | None]
) -> Column[Item]:
    """Return `held_back_by`, which tells where an outcome is no promise that the Job runs."""

    def held_back_by(item: Item, scoped: ScopedState) -> str | None:
        if scoped.cluster.health.not_working:
            return "kueue"
        if lacks_room(item):
            return "nodes"
        return "resource_quota" if refusal_of(item) else None

    return Columns[Item]().text(
        "held_back_by",
        "What would keep it from running whatever the quota: `kueue` is not working, the `nodes` lack room, or a "
        "`resource_quota` refuses its Pods; null if nothing is known to.",
        held_back_by,
        tones=dict.fromkeys(("kueue", "nodes", "resource_quota"), "blocked"),
    )


def victim_columns(
    job_of: Callable[[Item], ScopedExplanation], prediction_of: Callable[[Item], Prediction | None]
) -> tuple[Column[Item], ...]:
    """Return `would_preempt` and `would_preempt_count`, for items that lead to a prediction."""

    def names(item: Item, _: ScopedState) -> str | None:
        return ", ".join(victim_names(job_of(item), prediction_of(item))) or None

    def count(item: Item, _: ScopedState) -> int | None:
        prediction = prediction_of(item)
        if prediction is None or prediction.outcome == "unknown":
            return None
        return len(victims_of(prediction))

    column = Columns[Item]()
    return (
        column.text(
            "would_preempt",
            "The victims as `namespace/job`, joined with commas; only those that the caller may see.",
            names,
            is_list=True,
            prose=True,
            link=Link("qualified_job", many=True),
        ),
        column.number(
            "would_preempt_count", "How many Workloads Kueue would preempt for it, in all namespaces.", count
        ),
    )


def present_outcome(outcome: str | None, scoped: ScopedState) -> str | None:
    """Return a predicted outcome as things stand. While Kueue is not working, nothing starts."""
    if outcome in ("starts", "preempts") and scoped.cluster.health.not_working:
        return "waits"
    return outcome


def _workload_name(job: ScopedExplanation, _: ScopedState) -> str | None:
    if job.subject.info is None:
        return None
    # The Workload of a dry run has an empty name.
    return job.info.workload.name or None


def _flavors(job: ScopedExplanation, scoped: ScopedState) -> str | None:
    if job.prediction and job.prediction.decision:
        return ", ".join(sorted(set(job.prediction.decision.flavors))) or None
    return flavors_held(job.info, scoped) if job.subject.info else None


FIGURES = (
    amount_column(
        "requested", "The request, with all pod sets that would share the flavor.", lambda row: row.requested
    ),
    amount_column("available", "What the queue could reserve now, borrowing included.", lambda row: row.available),
    amount_column("shortfall", "How much more must come free.", lambda row: row.shortfall),
    amount_column("max_available", "The most that the queue could ever reserve.", lambda row: row.potential_available),
)
_shortage = Columns[FitRow]()
_SHORTAGE = (
    _shortage.text("resource", "The resource that it is shortest of.", lambda row, _: row.resource),
    _shortage.name("flavor", "The flavor that the figures are about.", lambda row, _: row.flavor, link=Link("flavor")),
    *FIGURES,
)
SUBJECT = (
    _column.name(
        "namespace", "The namespace asked about.", lambda job, _: job.subject.namespace or None, link=Link("namespace")
    ),
    _column.name(
        "job",
        "The name that was submitted; for a child, its owner's.",
        lambda job, _: job.subject.name,
        link=Link("job"),
    ),
    _column.name("workload", "The Workload that the answer is about.", _workload_name, link=Link("workload")),
)
VERDICT = (
    _column.text("job_kind", "Its kind.", lambda job, _: job.subject.kind),
    _column.text(
        "stage",
        "`submission`, `admission`, `checks`, `scheduling`, `running` or `finished`.",
        lambda job, _: job.stage,
        codes=STAGES,
    ),
    _column.text(
        "reason", "Why it waits, or that it does not, as a stable code.", lambda job, _: job.reason, **REASON_DISPLAY
    ),
    _column.text(
        "summary",
        "The reason in plain words, with the numbers.",
        lambda job, _: summary_with_health(job, summary_of(job)),
        prose=True,
    ),
    ACTION,
    _column.flag(
        "never_starts",
        "It cannot start as submitted, however much quota comes free.",
        lambda job, _: job.never_starts,
        rests_on="node_sizes",
    ),
    _column.text(
        "outcome",
        "What Kueue would do with it now: `starts`, `preempts`, `waits`, `never` or `unknown`; null once it has quota.",
        lambda job, scoped: present_outcome(job.outcome, scoped),
        tones=OUTCOME_TONES,
        bad_news=held_back,
    ),
    _column.text(
        "flavors",
        "The flavors that it would get, or has, joined with commas.",
        _flavors,
        link=Link("flavor", many=True),
    ),
    room_column(lambda job: job.node_fit),
    *victim_columns(lambda job: job, lambda job: job.prediction),
    _column.number(
        "pods_that_fit",
        "How many of its Pods the best topology domain holds now, or partial admission would let in.",
        lambda job, _: job.pods_that_fit,
    ),
    *(column.through(lambda job: job.numbers) for column in _SHORTAGE),
    _column.name(
        "blocked_by",
        "The Job at the head of the queue, or whose Pods Kueue waits for.",
        lambda job, scoped: scoped.job_name(job.findings[0].other),
        link=Link("job", "blocked_by_namespace"),
    ),
    _column.name(
        "blocked_by_namespace",
        "That Job's namespace.",
        lambda job, scoped: scoped.namespace_of(job.findings[0].other),
        link=Link("namespace"),
    ),
    *from_workload("local_queue", "cluster_queue", "priority", "pods", "cpu", "memory_bytes", "gpu"),
)
