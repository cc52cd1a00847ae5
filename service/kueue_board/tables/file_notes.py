"""What saved files leave out, said only in the answers that it may have changed."""

from collections.abc import Iterator
from typing import Any

from ..diagnosis.reasons import NOT_RUNNING, Reason
from ..model import kinds
from ..scope import ScopedState
from .declare import Query, Table

_TOLD_BY: tuple[tuple[kinds.Kind[Any], set[Reason], str], ...] = (
    (kinds.PODS, {*NOT_RUNNING, Reason.RUNNING}, "whether admitted Jobs run is mostly not known"),
    (kinds.JOBS, {Reason.NOT_QUEUED}, "those without a Workload are not known"),
    (kinds.FLAVORS, {Reason.NO_MATCHING_FLAVOR}, "taints and labels are not known"),
    (kinds.NAMESPACES, {Reason.NAMESPACE_NOT_ALLOWED}, "their labels are not known"),
)


def file_notes(table: Table[Any], query: Query, scoped: ScopedState) -> Iterator[str]:
    view, relevant = scoped.view, {*table.needs, *table.uses}
    if view.idle and relevant & {kinds.WORKLOADS, kinds.COHORTS}:
        yield "The queues in the files have no status, so they are read as an idle cluster."
    if view.idle or "reason" not in table.filters or not table.filters["reason"].tones:
        return
    reasons, stages = query.named("reason") or (), query.named("stage") or ()
    asked = {reason for reason in Reason if reason in reasons or reason.info.stage in stages}
    for kind, told, effect in _TOLD_BY:
        if asked & told and view.unsaved(kind):
            yield f"The files hold no {kind.title}, so {effect}."
