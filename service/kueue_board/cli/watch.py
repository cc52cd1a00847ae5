"""`-w`: what has changed since the last answer. The passing of time alone is no change."""

import sys
from collections.abc import Sequence
from functools import cache

from .clients import ESTIMATE_COLUMNS, JsonReply, OnReply
from .layouts import layout_of
from .rows import ReplyRow, RowPrinter

_Values = tuple[object, ...]
_VERDICT_COLUMNS = ("workload", "reason", "outcome", "position_in_cluster_queue", "blocked_by")
"""Only these count in the `why` table, whose sentences mention times."""


def on_change(table: str, show: OnReply) -> OnReply:
    """Return a function that calls `show` for the first reply, and for each that differs from the one before."""
    last_content: object = None

    def on_reply(reply: JsonReply) -> None:
        nonlocal last_content
        if table == "why":
            rows = [_values(row, _VERDICT_COLUMNS) for row in reply["rows"]]
        else:
            rows = [_stable_values(table, row) for row in reply["rows"]]
        content = (rows, reply["meta"]["warning"])
        if content != last_content:
            last_content = content
            show(reply)
            sys.stdout.flush()

    return on_reply


class ChangedRows:
    """Prints rows that are new or have changed, and once more those that have left the table."""

    def __init__(self, table: str, printer: RowPrinter) -> None:
        self._table = table
        self._printer = printer
        self._name_columns = [name for name, column in layout_of(table).columns.items() if column.searched]
        self._shown: dict[_Values, ReplyRow] = {}
        """The last reply's rows, by their stable values."""

    def print(self, rows: Sequence[ReplyRow]) -> None:
        present_names = {_values(row, self._name_columns) for row in rows}
        gone = [row for row in self._shown.values() if _values(row, self._name_columns) not in present_names]
        changed = [row for row in rows if _stable_values(self._table, row) not in self._shown]
        self._printer.print(gone, remark="(gone)")
        self._printer.print(changed)
        self._shown = {_stable_values(self._table, row): row for row in rows}


def _values(row: ReplyRow, columns: Sequence[str]) -> _Values:
    return tuple(row.get(name) for name in columns)


def _stable_values(table: str, row: ReplyRow) -> _Values:
    """Return the row's values, but for those that change with the clock."""
    clock_columns = _clock_columns(table)
    return tuple(value for name, value in row.items() if name not in clock_columns)


@cache
def _clock_columns(table: str) -> set[str]:
    names = {"last_success"}
    for name, column in layout_of(table).columns.items():
        if column.unit == "seconds" or name.startswith(ESTIMATE_COLUMNS):
            names.add(name)
    return names
