"""`-w`: what has changed since the last answer. The passing of time alone is no change."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ..tables.catalog import TABLES
from .clients import ESTIMATE_COLUMNS
from .rows import ReplyRow, RowPrinter

Key = tuple[object, ...]
_VERDICT = ("workload", "reason", "outcome", "position_in_cluster_queue", "blocked_by")


@cache
def _moving(table: str) -> set[str]:
    columns = TABLES[table].columns if table in TABLES else ()
    timed = {each.name for each in columns if each.unit == "seconds" or each.name.startswith(ESTIMATE_COLUMNS)}
    return timed | {"last_success"}


def _settled(table: str, row: ReplyRow) -> Key:
    moving = _moving(table)
    return tuple(value for name, value in row.items() if name not in moving)


def on_change(table: str, show: Callable[[dict[str, Any]], None]) -> Callable[[dict[str, Any]], None]:
    """`show` is called for the first reply, and for each that differs from the one before."""
    last: object = None

    def take(reply: dict[str, Any]) -> None:
        nonlocal last
        rows = reply["rows"]
        state = [tuple(map(row.get, _VERDICT)) if table == "why" else _settled(table, row) for row in rows]
        if (state, reply["meta"]["warning"]) != last:
            last = state, reply["meta"]["warning"]
            show(reply)
            sys.stdout.flush()

    return take


class ChangedRows:
    """Prints rows that are new or have changed, and once more those that have left the table."""

    def __init__(self, table: str, printer: RowPrinter) -> None:
        self._table, self._printer = table, printer
        self._names = [column.name for column in TABLES[table].columns if column.searched] if table in TABLES else []
        self._shown: dict[Key, ReplyRow] = {}

    def _name(self, row: ReplyRow) -> Key:
        return tuple(map(row.get, self._names))

    def print(self, rows: Sequence[ReplyRow]) -> None:
        now, names = {_settled(self._table, row): row for row in rows}, set(map(self._name, rows))
        self._printer.print([row for row in self._shown.values() if self._name(row) not in names], "(gone)")
        self._printer.print([row for row in rows if _settled(self._table, row) not in self._shown])
        self._shown = now
