"""Rows aligned as kubectl does it. In a pipe nothing is cut or left out, so that grep and awk work."""

import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ..model.errors import one_line
from ..tables.catalog import TABLES
from ..tables.declare import label_of
from ..wording.cells import UNKNOWN, cell_text

ReplyRow = Mapping[str, Any]
LONGEST_CELL = 2_000
_GAP = "  "
_LEAST_PROSE = 24
_FIRST_TO_GO = ("priority", "cluster_queue", "stage", "borrowed", "pod_set_requested")
_LAST_TO_GO = ("position_in_cluster_queue", "wait_seconds", "resource", "held")
_OF_THE_WORKLOAD = ("workload", "local_queue", "cluster_queue")
_AS_KUBECTL = {
    "pods": "namespace,pod,phase,ready,reason,restarts,node",
    "events": "namespace,job,last_seen,reason,message",
}
"""Their pages have room for all columns."""


def brief_columns(name: str) -> str:
    """Empty for all. The parts of a Job are told apart by its name."""
    if (table := TABLES.get(name)) is None:
        return ""
    if table.brief or not table.by_name.keys() >= {"job", *_OF_THE_WORKLOAD}:
        return table.brief
    return _AS_KUBECTL.get(name) or ",".join(column for column in table.by_name if column not in _OF_THE_WORKLOAD)


class RowPrinter:
    """The first rows settle the columns, and later ones line up with them. `fit` keeps to a terminal's width."""

    def __init__(self, table: str, fit: bool = False) -> None:
        self._declared = TABLES[table].by_name if table in TABLES else {}
        self._room = shutil.get_terminal_size().columns if fit and sys.stdout.isatty() else None
        self._widths: dict[str, int] = {}
        self.left_out: list[str] = []
        """The headings of the columns that had values and no room."""

    def print(self, rows: Sequence[ReplyRow], remark: str = "") -> None:
        lines = [{name: self._cell(row, name) for name in row} for row in rows]
        if lines and not self._widths:
            lines.insert(0, {name: self._heading(name) for name in rows[0]})
            self._widths = {name: max(len(line[name]) for line in lines) for name in rows[0]}
            if self._room:
                self._fit(self._room, [name for name in rows[0] if all(line[name] == UNKNOWN for line in lines[1:])])
        for line in lines:
            cells = (self._aligned(name, line[name], width) for name, width in self._widths.items())
            sys.stdout.write(_GAP.join((*cells, remark)).rstrip() + "\n")

    def _heading(self, name: str) -> str:
        label = self._declared[name].label if name in self._declared else label_of(name)
        return re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", label).upper()

    def _cell(self, row: ReplyRow, name: str) -> str:
        unit = self._declared[name].unit if name in self._declared else None
        return one_line(cell_text(row, name, unit), LONGEST_CELL)

    def _aligned(self, name: str, cell: str, width: int) -> str:
        column = self._declared.get(name)
        if self._room and column and column.prose and len(cell) > width:
            return f"{cell[: width - 3]}..."
        return cell.rjust(width) if column and column.type == "number" else cell.ljust(width)

    def _fit(self, room: int, empty: Sequence[str]) -> None:
        """Prose is cut first. Then empty columns go, and then others; the first two and the codes stay."""
        widths, columns = self._widths, [self._declared[name] for name in self._widths if name in self._declared]
        prose = {each.name: widths[each.name] for each in columns if each.prose}
        widths.update({name: min(width, _LEAST_PROSE) for name, width in prose.items()})

        def spare() -> int:
            return room - sum(widths.values()) - len(_GAP) * (len(widths) - 1)

        optional = [each for each in columns[:1:-1] if not (each.prose or each.tones)]
        optional.sort(key=lambda each: (each.name not in _FIRST_TO_GO, each.name in _LAST_TO_GO))
        for name in dict.fromkeys((*empty, *(each.name for each in optional))):
            if spare() < 0:
                del widths[name]
                self.left_out += [] if name in empty else [self._heading(name)]
        for name in prose.keys() & widths.keys():
            widths[name] = min(prose[name], widths[name] + max(0, spare()))
