"""Answering a query: the one place where a caller's scope is applied to rows."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import setitem
from typing import Any

import orjson

from ..diagnosis.cache.workload import WorkloadInfo
from ..model.steps import Steps, batches, finish
from ..model.times import format_time
from ..scope import ScopedState
from .catalog import table_named
from .declare import Column, InSteps, Query, Selection, Table
from .errors import ForbiddenError
from .health import Source, assess, describe
from .query import parse_query
from .select import keep_found, keep_matching, sort
from .unknown_values import UnknownValue, unknown_values

CHUNK = 1_000
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001  (spreadsheets take both widths)

Row = dict[str, Any]
Matches = dict[object, Selection[Any]]
"""Selections made from one cluster state, for queries that differ only in order, columns or limit."""
_MOST_MATCHES, _LONGEST_MATCH, _LONGEST_KEY = 32, 5_000, 1_000


@dataclass(frozen=True)
class Reply:
    meta: Row
    columns: Sequence[Column[Any]]
    items: Sequence[Any]
    scoped: ScopedState
    format: str
    notes: Sequence[str]
    """The sentences of `meta.warning`."""
    troubled: Sequence[Source]
    unknown: Sequence[UnknownValue]
    other_notes: Sequence[str]
    """The notes that are about neither a troubled source nor an unknown value."""

    def _values(self, column: Column[Any], items: Sequence[Any]) -> list[Any]:
        values = column.values(items, self.scoped)
        if column.type != "time":
            return values
        texts = {value: None if value is None else format_time(value) for value in set(values)}
        return list(map(texts.__getitem__, values))

    def _chunks(self) -> Iterator[Sequence[Any]]:
        # A Workload's row is known to be quick. Any other may take a prediction.
        quick = self.items and isinstance(self.items[0], WorkloadInfo)
        return batches(self.items, CHUNK, first=CHUNK // 4 if quick else 1)

    def _rows(self, items: Sequence[Any]) -> list[Row]:
        """Most columns are alike from row to row, so rows start as copies of the first."""
        columns = {column.name: self._values(column, items) for column in self.columns}
        first = {name: values[0] for name, values in columns.items()}
        rows = list(map(dict.copy, repeat(first, len(items))))
        for name, values in columns.items():
            if values[-1] != values[0] or values.count(values[0]) < len(values):
                deque(map(setitem, rows, repeat(name), values), maxlen=0)
        return rows

    def rows(self) -> list[Row]:
        return finish(self.rows_in_steps())

    def rows_in_steps(self) -> Steps[list[Row]]:
        rows: list[Row] = []
        for items in self._chunks():
            rows += self._rows(items)
            yield
        return rows

    def json(self) -> Iterator[bytes]:
        yield b'{"meta":' + orjson.dumps(self.meta) + b',"rows":['
        for index, items in enumerate(self._chunks()):
            yield (b"," if index else b"") + orjson.dumps(self._rows(items))[1:-1]
        yield b"]}\n"

    def csv(self) -> Iterator[bytes]:
        yield _csv_lines([[column.name for column in self.columns]])
        for items in self._chunks():
            yield _csv_lines(
                zip(*(map(_csv_cell, self._values(column, items)) for column in self.columns), strict=True)
            )


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))):
        return f"'{value}"
    return value


def _csv_lines(lines: Iterable[Sequence[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(lines)
    return buffer.getvalue().encode()


def ask(
    scoped: ScopedState, table_name: str, pairs: Iterable[tuple[str, str]], matches: Matches | None = None
) -> Reply:
    return finish(ask_in_steps(scoped, table_name, pairs, matches))


def ask_in_steps(
    scoped: ScopedState, table_name: str, pairs: Iterable[tuple[str, str]], matches: Matches | None = None
) -> Steps[Reply]:
    table = table_named(table_name)
    return _answer(table, parse_query(table, pairs), scoped, matches)


def _matching(table: Table[Any], query: Query, scoped: ScopedState) -> Steps[Selection[Any]]:
    items: Iterable[Any]
    if isinstance(table.items, InSteps):
        items, notes = yield from table.items.select(scoped, query)
    else:
        items, notes = table.items(scoped, query), ()
    kept = []
    for batch in batches(items, 4096):
        if not scoped.sees_all and (visible := table.visible):
            batch = [item for item in batch if visible(item, scoped)]
        batch = keep_matching(batch, table.columns, query, scoped)
        kept += batch if table.source_columns else keep_found(batch, table.columns, query, scoped)
        yield
    return Selection(kept, notes)


def _is_small(selection: Selection[Any], query: Query) -> bool:
    asked = [*query.arguments.values(), *query.filters.values(), query.search]
    return len(selection.items) <= _LONGEST_MATCH and len(repr(asked)) <= _LONGEST_KEY


def answer(table: Table[Any], query: Query, scoped: ScopedState, matches: Matches | None = None) -> Reply:
    return finish(_answer(table, query, scoped, matches))


def _answer(table: Table[Any], query: Query, scoped: ScopedState, matches: Matches | None) -> Steps[Reply]:
    if not scoped.sees_all and table.visible is None:
        if not query.warn_if_closed:
            raise ForbiddenError(f"{table.name} is only for those who may see every namespace")
        note = "This is for administrators only."
        nothing = {"total": 0, "returned": 0, "truncated": False, "as_of": format_time(scoped.now), "stale": False}
        return Reply(nothing | {"warning": note}, query.columns, (), scoped, query.format, [note], (), (), [note])
    health = assess(table, query, scoped)
    key = scoped.scope, table, frozenset(query.filters.items()), frozenset(query.arguments.items()), query.search
    if matches is None or (selection := matches.get(key)) is None:
        selection = yield from _matching(table, query, scoped)
        if matches is not None and len(matches) < _MOST_MATCHES and _is_small(selection, query):
            matches[key] = selection
    unknown = unknown_values(query, scoped, len(selection.items))
    kept = selection.items
    other_notes = [*health.other_notes, *selection.notes]
    notes = [*describe(health.troubled, scoped), *other_notes, *(value.sentence for value in unknown if value.mistyped)]
    page = (yield from sort(kept, query, scoped))[query.offset : query.offset + query.limit] if query.limit else []
    meta = {
        "total": len(kept),
        "returned": len(page),
        "truncated": query.offset + len(page) < len(kept),
        "as_of": format_time(health.as_of),
        "stale": health.stale,
        "warning": " ".join(notes) or None,
    }
    return Reply(meta, query.columns, page, scoped, query.format, notes, health.troubled, unknown, other_notes)
