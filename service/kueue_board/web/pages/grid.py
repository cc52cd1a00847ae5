"""A table's rows, laid out for a page."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from ...tables.catalog import TABLES
from ...tables.declare import Column
from ...tables.reply import Row
from .cells import ESTIMATE, ESTIMATE_PARTS, Cell, cell_for, style_of
from .context import Answer
from .links import export_href, href

_LESSER = ("pods", "cpu", "memory_bytes")
_AS_DECLARED = ("timeline", "problems")


class Heading(NamedTuple):
    label: str
    description: str
    style: str
    href: str
    """The whole table, sorted by this column."""
    order: str | None


class Grid(NamedTuple):
    title: str
    answer: Answer
    headings: list[Heading]
    rows: list[list[Cell]]

    def export(self, output: str) -> str:
        return export_href(self.answer.table, self.answer.pairs, output)


class Fact(NamedTuple):
    label: str
    description: str
    cell: Cell


def _with_one_estimate(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(ESTIMATE if name in ESTIMATE_PARTS else name for name in names))


def _caption(table: str, name: str) -> tuple[str, str]:
    """A column's label, and its description as plain text."""
    if name == ESTIMATE:
        return "Likely start", "The range in which it is admitted, 8 times in 10."
    column = TABLES[table].by_name[name]
    return column.label, column.description.replace("`", "")


def _heading(answer: Answer, name: str, limit: str | None) -> Heading:
    table, first = answer.table, dict(answer.pairs).get("sort", "").partition(",")[0]
    # Utilization is null for a queue that has no quota of its own, however much it borrows.
    keys = ["borrowed_share", name] if name == "utilization" and "borrowed_share" in TABLES[table].by_name else [name]
    order = {keys[0]: "ascending", f"-{keys[0]}": "descending"}.get(first)
    # The first click brings the largest amounts to the top, and the head of a queue.
    amount = TABLES[table].by_name[name].type in ("number", "time") and not name.startswith(("position", "eta", "rank"))
    descend = order == "ascending" if order else amount
    target = href(
        table, answer.pairs, sort=",".join(f"-{key}" if descend else key for key in keys), offset=None, limit=limit
    )
    return Heading(*_caption(table, name), style_of(table, name), target, order)


def _place(column: Column[Any]) -> tuple[bool, ...]:
    """The row's own name, other names, numbers, prose. On a narrow screen, the lesser sizes are the first to go."""
    return column.name not in ("name", "job"), column.prose, column.type != "string", column.name in _LESSER


def telling_columns(answer: Answer, without: Collection[str] = ()) -> list[str]:
    """The brief columns, less those that are null in every row."""
    table = TABLES[answer.table]
    brief = [table.by_name[name] for name in table.brief.split(",")] if table.brief else table.columns
    columns = sorted(
        dict.fromkeys((*brief, *(column for column in table.columns if column.brief))),
        key=lambda each: _place(each) if table.brief and answer.table not in _AS_DECLARED else each.prose,
    )
    ownerless = table.lists_workloads or any(row.get("workload") for row in answer.rows)
    always = ("blocker", "utilization", *(["job"] if ownerless else []))
    # A summary's `group` only repeats the columns that it is grouped by.
    names = (column.name for column in columns if column.name not in (*without, "group"))
    return [name for name in names if name in always or any(row[name] is not None for row in answer.rows)]


def grid_of(title: str, answer: Answer, columns: Sequence[str], limit: str | None = None) -> Grid:
    names = _with_one_estimate(columns)
    rows = [[cell_for(answer.table, row, name, answer) for name in names] for row in answer.rows]
    return Grid(title, answer, [_heading(answer, name, limit) for name in names], rows)


def section_of(title: str, answer: Answer, without: Collection[str] = (), keep: Collection[str] = ()) -> Grid:
    """For part of a page: a column that a filter has fixed would only repeat the page's subject."""
    fixed = [key for key, value in answer.pairs if "," not in value and key not in keep]
    return grid_of(title, answer, telling_columns(answer, (*without, *fixed)))


def facts_of(table: str, row: Row, names: Iterable[str]) -> list[Fact]:
    known = (name for name in _with_one_estimate(names) if row[name] is not None)
    return [Fact(*_caption(table, name), cell_for(table, row, name)) for name in known]
