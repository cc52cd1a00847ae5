"""`status` and `tables`: the service about itself."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...diagnosis.reasons.codes import Tone
from ...model import kinds
from ...model.view import State
from ...scope import ScopedState
from ..declare import Column, Columns, Query, Table, everyone
from ..health import Source, clock_notes, describe, fault_notes, poll_notes, sources_of

_WORST_FIRST: tuple[State, ...] = ("loading", "unavailable", "stale", "forbidden", "absent", "ok")
_TONES: dict[State, Tone] = {
    "ok": "ok", "loading": "waiting", "stale": "waiting", "forbidden": "blocked", "unavailable": "blocked",
    "absent": "unknown",
}  # fmt: skip


class TableColumn(NamedTuple):
    table: Table[Any]
    column: Column[Any]


class SourceSummary(NamedTuple):
    kind: kinds.Kind[Any]
    parts: list[Source]
    """One, or one for each namespace that is read."""

    @property
    def state(self) -> State:
        return min((part.source_status.state for part in self.parts), key=_WORST_FIRST.index)

    @property
    def last_success(self) -> int | None:
        return min(
            (part.source_status.last_success for part in self.parts if part.source_status.last_success), default=None
        )

    def objects(self, scoped: ScopedState) -> int | None:
        if not any(part.source_status.loaded for part in self.parts):
            return None
        if self.kind is kinds.BOUND_PODS:
            usage = scoped.view.node_usage if scoped.sees_all else None
            return None if usage is None else sum(each.requested.get("pods", 0) for each in usage.values())
        records = scoped.view.records[self.kind]
        if scoped.sees_all or self.kind.namespaced:
            return sum(len(each) for namespace, each in records.items() if scoped.sees(namespace))
        return None


def source_summaries(scoped: ScopedState, _: Query | None = None) -> Iterator[SourceSummary]:
    return (SourceSummary(kind, parts) for kind in kinds.ALL if (parts := sources_of([kind], scoped)))


def _message(status: SourceSummary, scoped: ScopedState) -> str | None:
    troubled = [part for part in status.parts if part.source_status.state != "ok"]
    if status.kind is kinds.VISIBILITY and status.parts[0].source_status.loaded:
        notes = poll_notes(scoped, Query()) or [
            *describe([part for part in troubled if part.source_status.message], scoped)
        ]
    else:
        notes = [*describe(troubled, scoped), *fault_notes([status.kind], scoped)]
    notes += {
        part.source_status.message
        for part in status.parts
        if part.source_status.state == "ok" and part.source_status.message
    }
    if status.kind is kinds.WORKLOADS:
        notes += clock_notes(scoped)
    return " ".join(notes) or None


def _age(status: SourceSummary, scoped: ScopedState) -> int | None:
    return None if status.last_success is None else max(0, scoped.now - status.last_success)


_status = Columns[SourceSummary]()
STATUS = Table(
    "status",
    "One row for each source, with how its reading goes. It always answers 200.",
    (
        _status.name("source", "The resource that is read, or `visibility`.", lambda s, _: s.kind.source),
        _status.text(
            "state",
            "`ok`, `loading`, `stale`, `forbidden`, `unavailable` or `absent`.",
            lambda s, _: s.state,
            tones=_TONES,
        ),
        _status.text(
            "api_version",
            "The version that it is read in.",
            lambda s, _: next(
                (part.source_status.api_version for part in s.parts if part.source_status.api_version), None
            ),
        ),
        _status.number("objects", "How many are held; for a tenant, of its own.", lambda s, scoped: s.objects(scoped)),
        _status.time("last_success", "When it was last known to be current.", lambda s, _: s.last_success),
        _status.number(
            "age_seconds", "The time since then. A quiet source is confirmed twice a minute.", _age, "seconds"
        ),
        _status.text("message", "What is wrong, and what would mend it.", _message),
    ),
    source_summaries,
    visible=everyone,
)


def table_of_tables(others: Sequence[Table[Any]]) -> Table[Any]:
    column = Columns[TableColumn]()
    table: Table[Any] = Table(
        "tables",
        "One row for each column of each table.",
        (
            column.name("table", "The table.", lambda each, _: each.table.name),
            column.name("column", "The column.", lambda each, _: each.column.name),
            column.text(
                "type", "`string`, `number`, `boolean` or `time` (RFC 3339).", lambda each, _: each.column.type
            ),
            column.text(
                "unit",
                "`cores`, `bytes`, `seconds`, `ratio`, or `base units`: cores, bytes or a count, by the resource.",
                lambda each, _: each.column.unit,
            ),
            column.text("description", "What it holds.", lambda each, _: each.column.description),
        ),
        lambda _scoped, _query: [TableColumn(each, column) for each in (*others, table) for column in each.columns],
        visible=everyone,
    )
    return table
