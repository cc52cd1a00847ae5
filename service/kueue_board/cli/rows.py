"""Rows aligned as kubectl does it. In a pipe nothing is cut or left out, so that grep and awk work."""

import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ..model.errors import one_line
from ..wording.cells import UNKNOWN, cell_text, label_of
from .layouts import layout_of

ReplyRow = Mapping[str, Any]
_Line = dict[str, str]
"""The texts of one printed line, by column."""

LONGEST_CELL = 2_000
_GAP = "  "
_ELLIPSIS = "..."
_WORD_BOUNDARY = re.compile(r"\W+|(?<=[a-z])(?=[A-Z])")
_LEAST_PROSE_WIDTH = 24
_LEADING_COLUMNS_KEPT = 2
_DROPPED_FIRST = ("priority", "cluster_queue", "stage", "borrowed", "pod_set_requested")
_DROPPED_LAST = ("position_in_cluster_queue", "wait_seconds", "resource", "held")
_WORKLOAD_COLUMNS = ("workload", "local_queue", "cluster_queue")
_KUBECTL_COLUMNS = {
    "pods": "namespace,pod,phase,ready,reason,restarts,node",
    "events": "namespace,job,last_seen,reason,message",
}
"""These tables declare no brief columns, since their pages have room for all."""


def brief_columns(table_name: str) -> str:
    """Return the columns that `-o table` shows, separated by commas. An empty string means all."""
    table = layout_of(table_name)
    lists_parts_of_jobs = all(name in table.columns for name in ("job", *_WORKLOAD_COLUMNS))
    if table.brief or not lists_parts_of_jobs:
        return table.brief
    if table_name in _KUBECTL_COLUMNS:
        return _KUBECTL_COLUMNS[table_name]
    # The Job's name is enough to tell whose part a row is.
    return ",".join(name for name in table.columns if name not in _WORKLOAD_COLUMNS)


class RowPrinter:
    """Prints rows in columns. The first rows settle the widths, and later ones line up with them.

    With `fit`, it keeps to the width of a terminal. A newer service may send columns that are not declared here.
    """

    def __init__(self, table: str, fit: bool = False) -> None:
        self._declared = layout_of(table).columns
        self._terminal_width = shutil.get_terminal_size().columns if fit and sys.stdout.isatty() else None
        self._widths: dict[str, int] = {}
        self.left_out: list[str] = []
        """The headings of the columns that had values and no room."""

    def print(self, rows: Sequence[ReplyRow], remark: str = "") -> None:
        """Print the rows, each followed by the remark. The first ones get the headings above them."""
        lines = [{name: self._cell(row, name) for name in row} for row in rows]
        if lines and not self._widths:
            headings = {name: self._heading(name) for name in rows[0]}
            self._settle_widths(headings, lines)
            lines.insert(0, headings)
        for line in lines:
            cells = [self._aligned(name, line[name], width) for name, width in self._widths.items()]
            sys.stdout.write(_GAP.join([*cells, remark]).rstrip() + "\n")

    def _heading(self, name: str) -> str:
        column = self._declared.get(name)
        label = column.label if column else label_of(name)
        return _WORD_BOUNDARY.sub("_", label).upper()

    def _cell(self, row: ReplyRow, name: str) -> str:
        column = self._declared.get(name)
        unit = column.unit if column else None
        return one_line(cell_text(row, name, unit), LONGEST_CELL)

    def _aligned(self, name: str, cell: str, width: int) -> str:
        """Pad a cell to its column's width. Prose that is too long for a terminal is cut."""
        column = self._declared.get(name)
        if column is None:
            return cell.ljust(width)
        if self._terminal_width and column.prose and len(cell) > width:
            return cell[: width - len(_ELLIPSIS)] + _ELLIPSIS
        return cell.rjust(width) if column.type == "number" else cell.ljust(width)

    def _settle_widths(self, headings: _Line, lines: Sequence[_Line]) -> None:
        for name, heading in headings.items():
            longest_cell = max(len(line[name]) for line in lines)
            self._widths[name] = max(len(heading), longest_cell)
        if self._terminal_width:
            empty = [name for name in headings if all(line[name] == UNKNOWN for line in lines)]
            self._fit(self._terminal_width, empty)

    def _fit(self, terminal_width: int, empty: Sequence[str]) -> None:
        """Narrow the table to the terminal: cut prose, drop columns, then give prose the room that is left."""
        full_prose_widths = {
            name: width for name, width in self._widths.items() if name in self._declared and self._declared[name].prose
        }
        for name, width in full_prose_widths.items():
            self._widths[name] = min(width, _LEAST_PROSE_WIDTH)

        droppable = [name for name in self._droppable() if name not in empty]
        for name in (*empty, *droppable):
            if self._table_width() <= terminal_width:
                break
            del self._widths[name]
            if name not in empty:
                self.left_out.append(self._heading(name))

        for name, full_width in full_prose_widths.items():
            if name in self._widths:
                spare = max(0, terminal_width - self._table_width())
                self._widths[name] = min(full_width, self._widths[name] + spare)

    def _droppable(self) -> list[str]:
        """Return the columns that may be left out, the first to go first. The leading ones, prose and codes stay."""
        columns = [(name, self._declared[name]) for name in self._widths if name in self._declared]
        from_the_right = reversed(columns[_LEADING_COLUMNS_KEPT:])
        names = [name for name, column in from_the_right if not (column.prose or column.tones)]
        return sorted(names, key=lambda name: (name not in _DROPPED_FIRST, name in _DROPPED_LAST))

    def _table_width(self) -> int:
        gaps = len(self._widths) - 1
        return sum(self._widths.values()) + gaps * len(_GAP)
