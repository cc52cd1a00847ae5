"""Answering a query: the one place where a caller's scope is applied to rows.

An answer has four phases: select the items, assess their sources, sort them, and cut out the page. Its rows are built
only as they are written out.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from ..diagnosis.cache.workload import WorkloadInfo
from ..model.steps import Steps, batches, finish
from ..model.times import format_time
from ..scope import ScopedState
from ..wording.health import NOTICE as KUEUE_NOTICE
from ..wording.roles import role_name
from .catalog import table_named
from .declare import Column, InSteps, Query, Selection, Table
from .errors import ForbiddenError
from .health import Source, assess, describe, require_sources
from .query import parse_query
from .select import all_equal, keep_found, keep_matching, page_of
from .unknown_values import UnknownValue, unknown_values

CHUNK = 1_000
"""The most rows that are built at once. A reply of more is streamed."""
_STREAMED_CHUNK = 250
"""A streamed reply holds a chunk for as long as its reader keeps it waiting."""
_MOST_ITEMS_MEMOIZED = 5_000
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001  (spreadsheets take both widths)
_CONTROL_STARTS = ("\t", "\r", "\n")

Row = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """One page of a table's items, which can be written out as rows, JSON or CSV."""

    meta: Row
    columns: Sequence[Column[Any]]
    items: Sequence[Any]
    scoped: ScopedState
    format: str
    notes: Sequence[str]
    """All the sentences of `meta.warning`."""
    troubled: Sequence[Source]
    """The sources that are missing or old."""
    unknown: Sequence[UnknownValue]
    """The filter values that name nothing. Only those that look mistyped have a note."""
    other_notes: Sequence[str]
    """The notes that are about neither a troubled source nor an unknown value."""

    def rows(self) -> list[Row]:
        return finish(self.rows_in_steps())

    def rows_in_steps(self) -> Steps[list[Row]]:
        rows: list[Row] = []
        for items in self._chunks():
            rows += self._rows(items)
            yield
        return rows

    def json(self) -> Iterator[bytes]:
        """Yield the JSON document, a chunk of rows at a time."""
        yield b'{"meta":' + orjson.dumps(self.meta) + b',"rows":['
        separator = b""
        for items in self._chunks():
            yield separator + self._json_rows(items)
            separator = b","
        yield b"]}\n"

    def csv(self) -> Iterator[bytes]:
        """Yield the CSV file: its header, then a chunk of rows at a time."""
        header = [column.name for column in self.columns]
        yield _csv_lines([header])
        for items in self._chunks():
            yield self._csv_rows(items)

    def _json_rows(self, items: Sequence[Any]) -> bytes:
        """Return the rows without brackets. In the generator, these copies would stay while a slow reader reads."""
        array = orjson.dumps(self._rows(items))
        return array[1:-1]

    def _csv_rows(self, items: Sequence[Any]) -> bytes:
        cells_by_column = [map(_csv_cell, self._values(column, items)) for column in self.columns]
        return _csv_lines(zip(*cells_by_column, strict=True))

    def _chunks(self) -> Iterator[Sequence[Any]]:
        most = _STREAMED_CHUNK if len(self.items) > CHUNK else CHUNK
        # A Workload's row is known to be quick. Any other may take a prediction, so its chunks start small.
        if self.items and isinstance(self.items[0], WorkloadInfo):
            return batches(self.items, most, first=CHUNK // 4)
        return batches(self.items, most)

    def _values(self, column: Column[Any], items: Sequence[Any]) -> list[Any]:
        """Return a column's values as they are written out, which for times is as text."""
        values = column.values(items, self.scoped)
        if column.type != "time":
            return values
        texts = {time: format_time(time) for time in set(values) if time is not None}
        return [texts.get(time) for time in values]

    def _rows(self, items: Sequence[Any]) -> list[Row]:
        """Return the items' rows. Most columns are alike from row to row, so all rows start as copies of the first."""
        values_by_name = {column.name: self._values(column, items) for column in self.columns}
        first_row = {name: values[0] for name, values in values_by_name.items()}
        rows = [first_row.copy() for _ in items]
        for name, values in values_by_name.items():
            if not all_equal(values):
                for row, value in zip(rows, values, strict=True):
                    row[name] = value
        return rows


def _csv_cell(value: object) -> object:
    """Return a value as a CSV cell. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(_CONTROL_STARTS)):
        return f"'{value}"
    return value


def _csv_lines(lines: Iterable[Sequence[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(lines)
    return buffer.getvalue().encode()


def ask(scoped: ScopedState, table_name: str, pairs: Iterable[tuple[str, str]]) -> Reply:
    """Return the reply to a request for a table, all at once."""
    return finish(ask_in_steps(scoped, table_name, pairs))


def ask_in_steps(scoped: ScopedState, table_name: str, pairs: Iterable[tuple[str, str]]) -> Steps[Reply]:
    """Return the steps that answer a request. An unknown table or a bad parameter raises before the first step."""
    table = table_named(table_name)
    return answer_in_steps(table, parse_query(table, pairs), scoped)


def answer_in_steps(table: Table[Any], query: Query, scoped: ScopedState) -> Steps[Reply]:
    """Return the page of a table that a query asks for and the caller may see, with what it lacks."""
    if table.visible is None and not scoped.sees_all:
        return _closed_reply(table, query, scoped)

    require_sources(table, query, scoped)
    selection = yield from _memoized_selection(table, query, scoped)
    health = assess(table, query, scoped, selection.needless)
    total = len(selection.items)

    page = []
    if query.limit:
        page = yield from page_of(selection.items, query, scoped)

    unknown = yield from unknown_values(
        table, query, scoped, selection.items, select=lambda other: _memoized_selection(table, other, scoped)
    )
    other_notes = [*health.other_notes, *selection.notes]
    if table.tenant_note is None and _names_another_namespace(query, scoped):
        other_notes.append("You asked about a namespace that is not one of yours, so nothing in it is known here.")
    mistyped_notes = [value.sentence for value in unknown if value.mistyped]
    notes = [*describe(health.troubled, scoped), *other_notes, *mistyped_notes]
    notes.sort(key=lambda note: note != KUEUE_NOTICE)  # It comes first, where the dashboards look for it.
    meta = {
        "total": total,
        "returned": len(page),
        "truncated": query.offset + len(page) < total,
        "as_of": format_time(health.as_of),
        "stale": health.stale,
        "warning": " ".join(notes) or None,
    }
    if table.tenant_note and _is_partial(query, scoped):
        meta["scope"] = table.tenant_note
    return Reply(
        meta=meta,
        columns=query.columns,
        items=page,
        scoped=scoped,
        format=query.format,
        notes=notes,
        troubled=health.troubled,
        unknown=unknown,
        other_notes=other_notes,
    )


def _is_partial(query: Query, scoped: ScopedState) -> bool:
    """Return whether a query may match more than the caller sees. A tenant sees all of its own namespaces."""
    if scoped.sees_all:
        return False
    return query.named("namespace") is None or _names_another_namespace(query, scoped)


def _names_another_namespace(query: Query, scoped: ScopedState) -> bool:
    return not all(map(scoped.sees, query.named("namespace") or ()))


def _closed_reply(table: Table[Any], query: Query, scoped: ScopedState) -> Reply:
    """Refuse a tenant a table that is for administrators: with an error, or if it asks so, with a warning."""
    if not query.warn_if_closed:
        closed = f"{table.name} is only for those who may see every namespace"
        raise ForbiddenError(f"{closed}. That takes {role_name('admin')}")
    note = "This is for administrators only."
    meta = {
        "total": 0,
        "returned": 0,
        "truncated": False,
        "as_of": format_time(scoped.now),
        "stale": False,
        "warning": note,
    }
    return Reply(
        meta=meta,
        columns=query.columns,
        items=(),
        scoped=scoped,
        format=query.format,
        notes=[note],
        troubled=(),
        unknown=(),
        other_notes=[note],
    )


def _memoized_selection(table: Table[Any], query: Query, scoped: ScopedState) -> Steps[Selection[Any]]:
    """Return the selection, which queries share if they differ only in their order, columns or page."""
    if table.reads_columns:
        return _select(table, query, scoped)
    filters = frozenset((column.name, wanted) for column, wanted in query.filters.items())
    arguments = frozenset(query.arguments.items())
    return scoped.memo.get(
        ("selection", scoped.scope, table.name, filters, tuple(query.comparisons), arguments, query.search),
        lambda: _select(table, query, scoped),
        worth_keeping=lambda selection: len(selection.items) <= _MOST_ITEMS_MEMOIZED,
    )


def _select(table: Table[Any], query: Query, scoped: ScopedState) -> Steps[Selection[Any]]:
    """Return the table's items that the caller may see and that pass the filters and the search."""
    items: Iterable[Any]
    selection: Selection[Any] = Selection([])
    if isinstance(table.items, InSteps):
        selection = yield from table.items.select(scoped, query)
        items = selection.items
    else:
        items = table.items(scoped, query)

    is_visible = table.visible
    kept = []
    for batch in batches(items, 4096):
        if is_visible and not scoped.sees_all:
            batch = [item for item in batch if is_visible(item, scoped)]
        batch = keep_matching(batch, table.columns, query, scoped)
        # A table of sums has already searched in what it sums.
        if not table.source_columns:
            batch = keep_found(batch, table.columns, query, scoped)
        kept += batch
        yield
    return selection._replace(items=kept)
