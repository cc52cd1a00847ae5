"""`status` and `tables`: the service about itself."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...model import kinds
from ...model.view import State
from ..declare import Column, Columns, Query, Table, everyone
from ..health import Source, describe, fault_notes, poll_notes, sources_of
from ..lens import Lens

_WORST_FIRST: tuple[State, ...] = ("loading", "unavailable", "stale", "forbidden", "absent", "ok")


class SourceStatus(NamedTuple):
    kind: kinds.Kind[Any]
    parts: list[Source]
    """One, or one for each namespace that is read."""

    @property
    def state(self) -> State:
        return min((part.feed.state for part in self.parts), key=_WORST_FIRST.index)

    @property
    def last_success(self) -> int | None:
        return min((part.feed.last_success for part in self.parts if part.feed.last_success), default=None)

    def objects(self, lens: Lens) -> int | None:
        if not any(part.feed.loaded for part in self.parts):
            return None
        records = lens.view.records[self.kind]
        if lens.sees_all or self.kind.namespaced:
            return sum(len(each) for namespace, each in records.items() if lens.sees(namespace))
        return None


def source_statuses(lens: Lens, _: Query | None = None) -> Iterator[SourceStatus]:
    return (SourceStatus(kind, parts) for kind in kinds.ALL if (parts := sources_of([kind], lens)))


def _message(status: SourceStatus, lens: Lens) -> str | None:
    troubled = [part for part in status.parts if part.feed.state != "ok"]
    if status.kind is kinds.VISIBILITY and status.parts[0].feed.loaded:
        notes = poll_notes(lens, Query()) or [*describe([part for part in troubled if part.feed.message], lens)]
    else:
        notes = [*describe(troubled, lens), *fault_notes([status.kind], lens)]
    notes += {part.feed.message for part in status.parts if part.feed.state == "ok" and part.feed.message}
    return " ".join(notes) or None


def _age(status: SourceStatus, lens: Lens) -> int | None:
    return None if status.last_success is None else max(0, lens.now - status.last_success)


_status = Columns[SourceStatus]()
STATUS = Table(
    "status",
    "One row for each source, with how its reading goes. It always answers 200.",
    (
        _status.name("source", "The resource that is read, or `visibility`.", lambda s, _: s.kind.source),
        _status.text(
            "state", "`ok`, `loading`, `stale`, `forbidden`, `unavailable` or `absent`.", lambda s, _: s.state
        ),
        _status.text(
            "api_version",
            "The version that it is read in.",
            lambda s, _: next((part.feed.api_version for part in s.parts if part.feed.api_version), None),
        ),
        _status.number("objects", "How many are held; for a tenant, of its own.", lambda s, lens: s.objects(lens)),
        _status.time("last_success", "When it was last known to be current.", lambda s, _: s.last_success),
        _status.number(
            "age_seconds", "The time since then. A quiet source is confirmed twice a minute.", _age, "seconds"
        ),
        _status.text("message", "What is wrong, and what would mend it.", _message),
    ),
    source_statuses,
    visible=everyone,
)


def table_of_tables(others: Sequence[Table[Any]]) -> Table[Any]:
    column = Columns[tuple[Table[Any], Column[Any]]]()
    table: Table[Any] = Table(
        "tables",
        "One row for each column of each table.",
        (
            column.name("table", "The table.", lambda each, _: each[0].name),
            column.name("column", "The column.", lambda each, _: each[1].name),
            column.text("type", "`string`, `number`, `boolean` or `time` (RFC 3339).", lambda each, _: each[1].type),
            column.text(
                "unit",
                "`cores`, `bytes`, `seconds`, `ratio`, or `base units`: cores, bytes or a count, by the resource.",
                lambda each, _: each[1].unit,
            ),
            column.text("description", "What it holds.", lambda each, _: each[1].description),
        ),
        lambda _lens, _query: [(each, column) for each in (*others, table) for column in each.columns],
        visible=everyone,
    )
    return table
