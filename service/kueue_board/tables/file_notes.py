"""What saved files leave out, said only in the answers that it may have changed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..diagnosis.reasons.codes import NOT_RUNNING, Reason
from ..model import kinds
from ..model.view import View
from ..scope import ScopedState
from ..wording.units import listing
from .declare import Link, Query, Table


class _Evidence(NamedTuple):
    """A kind without which some reasons cannot be found."""

    kind: kinds.Kind[Any]
    reasons: set[Reason]
    effect_if_missing: str


_EVIDENCE = (
    _Evidence(kinds.PODS, {*NOT_RUNNING, Reason.RUNNING}, "whether admitted Jobs run is mostly not known"),
    _Evidence(kinds.JOBS, {Reason.NOT_QUEUED}, "those without a Workload are not known"),
    _Evidence(kinds.FLAVORS, {Reason.NO_MATCHING_FLAVOR}, "taints and labels are not known"),
    _Evidence(kinds.NAMESPACES, {Reason.NAMESPACE_NOT_ALLOWED}, "their labels are not known"),
)


def file_notes(table: Table[Any], query: Query, scoped: ScopedState) -> Iterator[str]:
    """Yield a sentence for each gap in the files that bears on this query."""
    view = scoped.view
    if _is_format_1(view) and _needs_more_than_format_1(table, query, view):
        yield (
            "A snapshot of format 1 lacks the Nodes' capacity, their Pods' requests and Kueue's configuration, "
            "so what depends on them is not known; take a new one."
        )

    unrendered = view.manifest_flaws.unrendered
    if unrendered and scoped.sees_all:
        yield (
            f"What {listing(unrendered, most=3)} would add or change is left out; "
            "render the files first, as with `helm template` or `kustomize build`."
        )

    if view.idle:
        if kinds.WORKLOADS in table.sources or kinds.COHORTS in table.sources:
            yield "The queues in the files have no status, so they are read as an idle cluster."
        return

    reasons = _reasons_asked(table, query)
    for evidence in _EVIDENCE:
        if reasons & evidence.reasons and view.unsaved(evidence.kind):
            yield f"The files hold no {evidence.kind.title}, so {evidence.effect_if_missing}."


def _is_format_1(view: View) -> bool:
    status = view.source_status(kinds.BOUND_PODS)
    return status is not None and status.format_1


def _needs_more_than_format_1(table: Table[Any], query: Query, view: View) -> bool:
    if table.predicts or kinds.BOUND_PODS in table.sources or kinds.CONFIG in table.sources:
        return True
    if not any(column.rests_on == "node_sizes" for column in (*query.columns, *query.filtered)):
        return False
    # Only under a topology does the size of Nodes decide whether a Workload can start.
    return any(flavor.topology for flavor in view.all(kinds.FLAVORS))


def _reasons_asked(table: Table[Any], query: Query) -> set[Reason]:
    """Return the reasons that the query filters for, by their code or by their stage."""
    column = table.filters.get("reason")
    if column is None or column.link != Link("reason"):
        return set()
    codes = query.named("reason") or ()
    stages = query.named("stage") or ()
    return {reason for reason in Reason if reason in codes or reason.info.stage in stages}
