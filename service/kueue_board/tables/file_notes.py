"""What saved files leave out, said only in the answers that it may have changed."""

from collections.abc import Iterator
from typing import Any

from ..diagnosis.reasons.codes import NOT_RUNNING, Reason
from ..model import kinds
from ..model.view import View
from ..scope import ScopedState
from .declare import Query, Table

_TOLD_BY: tuple[tuple[kinds.Kind[Any], set[Reason], str], ...] = (
    (kinds.PODS, {*NOT_RUNNING, Reason.RUNNING}, "whether admitted Jobs run is mostly not known"),
    (kinds.JOBS, {Reason.NOT_QUEUED}, "those without a Workload are not known"),
    (kinds.FLAVORS, {Reason.NO_MATCHING_FLAVOR}, "taints and labels are not known"),
    (kinds.NAMESPACES, {Reason.NAMESPACE_NOT_ALLOWED}, "their labels are not known"),
)
_PREDICTIONS = {"why", "why-steps", "fit", "blockers", "dry-run", "options", "what-if"}
_NEVER = {"never_starts", "never_starting"}


def _changed_by_format_1(table: Table[Any], query: Query, view: View) -> bool:
    if not ((status := view.source_status(kinds.BOUND_PODS)) and status.format_1):
        return False
    if table.name in _PREDICTIONS or {kinds.BOUND_PODS, kinds.CONFIG} & {*table.needs, *table.uses}:
        return True
    # Only under a topology does the size of Nodes decide whether a Workload can start.
    asked = {column.name for column in (*query.columns, *query.filters)}
    return bool(asked & _NEVER) and any(flavor.topology for flavor in view.all(kinds.FLAVORS))


def file_notes(table: Table[Any], query: Query, scoped: ScopedState) -> Iterator[str]:
    view, relevant = scoped.view, {*table.needs, *table.uses}
    if _changed_by_format_1(table, query, view):
        yield (
            "A snapshot of format 1 lacks the Nodes' capacity, their Pods' requests and Kueue's configuration, "
            "so what depends on them is not known; take a new one."
        )
    if view.idle and relevant & {kinds.WORKLOADS, kinds.COHORTS}:
        yield "The queues in the files have no status, so they are read as an idle cluster."
    if view.idle or "reason" not in table.filters or not table.filters["reason"].tones:
        return
    reasons, stages = query.named("reason") or (), query.named("stage") or ()
    asked = {reason for reason in Reason if reason in reasons or reason.info.stage in stages}
    for kind, told, effect in _TOLD_BY:
        if asked & told and view.unsaved(kind):
            yield f"The files hold no {kind.title}, so {effect}."
