"""A table's rows, laid out for a page: which columns, in what order, and under what headings."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from ...tables.catalog import TABLES
from ...tables.declare import OWN_JOB, Column, Table
from ...tables.reply import Row
from .cells import Cell, cell_for, is_bound_alone, style_of, workload_of
from .context import Answer
from .links import export_href, href

SECTION_ROWS = 15
"""The most rows of a table that is only a part of a page."""


class Caption(NamedTuple):
    """A column's label, and its description as plain text."""

    label: str
    description: str


class Heading(NamedTuple):
    """The top of a column."""

    label: str
    description: str
    style: str
    href: str
    """The whole table, sorted by this column."""
    order: str | None
    """Its `aria-sort`, if the rows are sorted by it."""


class Grid(NamedTuple):
    """An answer, as headings and cells."""

    title: str
    answer: Answer
    headings: list[Heading]
    rows: list[list[Cell]]

    def export(self, output: str) -> str:
        """Return the address of all the rows that match, as `csv` or `json`."""
        return export_href(self.answer.table, self.answer.pairs, output)


class Fact(NamedTuple):
    """One column of a single row, for a list of labels and values."""

    label: str
    description: str
    cell: Cell


def grid_of(title: str, answer: Answer, columns: Sequence[str], limit: str | None = None) -> Grid:
    """Return an answer with these columns. The links in the headings keep the `limit`."""
    names = _without_parts(answer.table, columns)
    headings = [_heading(answer, name, limit) for name in names]
    rows = []
    for row in answer.rows:
        rows.append([cell_for(answer.table, row, name, answer) for name in names])
    return Grid(title, answer, headings, rows)


def section_of(title: str, answer: Answer, without: Collection[str] = (), keep: Collection[str] = ()) -> Grid:
    """Return an answer as a part of a page.

    A column that a filter has fixed would only repeat the page's subject, so it is left out unless it is in `keep`.
    """
    fixed = [key for key, value in answer.pairs if "," not in value and key not in keep]
    columns = default_columns(answer, without=(*without, *fixed))
    return grid_of(title, answer, columns)


def facts_of(table: str, row: Row, names: Iterable[str], partial: bool = False) -> list[Fact]:
    """Return the facts for those of these columns that are not null. A `partial` row has only a tenant's counts."""
    facts = []
    for name in _without_parts(table, names):
        if _has_value(table, row, name):
            caption = _caption(table, name, partial)
            facts.append(Fact(caption.label, caption.description, cell_for(table, row, name)))
    return facts


def default_columns(answer: Answer, without: Collection[str] = ()) -> list[str]:
    """Return the table's brief columns, less those that are null in every row."""
    table = TABLES[answer.table]
    names = []
    for column in _brief_columns(table):
        if column.name in without or column.place == "never":
            continue
        if _is_shown_if_null(answer, column) or any(_has_value(table.name, row, column.name) for row in answer.rows):
            names.append(column.name)
    return names


def _is_shown_if_null(answer: Answer, column: Column[Any]) -> bool:
    """Return whether a null in the column is shown as words, or as the Workload's name."""
    if column.link != OWN_JOB:
        return column.place == "always"
    return TABLES[answer.table].lists_workloads or any(workload_of(answer.table, row) for row in answer.rows)


def _has_value(table: str, row: Row, name: str) -> bool:
    return row[name] is not None or is_bound_alone(table, row, name)


def _brief_columns(table: Table[Any]) -> list[Column[Any]]:
    """Return the columns that a terminal shows and those that a page adds, in a page's order."""
    if not table.brief:
        return sorted(table.columns, key=lambda column: column.prose)
    columns = [table.by_name[name] for name in table.brief.split(",")]
    for column in table.columns:
        if column.brief and column not in columns:
            columns.append(column)
    if table.keeps_order:
        return sorted(columns, key=lambda column: column.prose)
    return sorted(columns, key=_column_order)


def _column_order(column: Column[Any]) -> tuple[bool, ...]:
    """Return a sort key for this order: the row's own name, other names, numbers, prose.

    The lesser sizes are the last of the numbers, and so the first to go on a narrow screen.
    """
    is_own_name = column.place == "first" or column.link == OWN_JOB
    is_figure = column.type != "string"
    return not is_own_name, column.prose, is_figure, column.place == "last"


def _without_parts(table: str, names: Iterable[str]) -> list[str]:
    """Return the names without repeats, and with each column that is part of another replaced by that."""
    columns = TABLES[table].by_name
    return list(dict.fromkeys(columns[name].part_of or name for name in names))


def _caption(table: str, name: str, partial: bool) -> Caption:
    column = TABLES[table].by_name[name]
    if column.format == "estimate":
        return Caption("Likely start", "The range in which it is admitted, 8 times in 10, or a bound from time limits.")
    label = column.label
    if partial and column.own_part:
        label += " (yours)"
    elif partial and column.all_teams:
        label += " (all teams)"
    return Caption(label, column.description.replace("`", ""))


def _heading(answer: Answer, name: str, limit: str | None) -> Heading:
    """Return a column's heading. Its link sorts by the column, or reverses that order if it is the present one."""
    table = TABLES[answer.table]
    column = table.by_name[name]
    order = _present_order(answer, column)
    descending = order == "ascending" or (order is None and _starts_descending(column))
    caption = _caption(answer.table, name, partial="scope" in answer.meta)
    return Heading(
        label=caption.label,
        description=caption.description,
        style=style_of(answer.table, name),
        href=href(answer.table, answer.pairs, sort=_sort_by(table, column, descending), offset=None, limit=limit),
        order=order,
    )


def _sort_by(table: Table[Any], column: Column[Any], descending: bool) -> str:
    """Return the value of `sort` for a column's heading."""
    names = [name for name in (*column.sorted_after, column.name) if name in table.by_name]
    keys = [f"-{name}" if descending else name for name in names]
    if column.unit == "base units":
        # Bytes do not compare with GPUs, so each resource is sorted by itself.
        keys = [key for key in ("-is_gpu", "resource") if key.removeprefix("-") in table.by_name] + keys
    return ",".join(keys)


def _present_order(answer: Answer, column: Column[Any]) -> str | None:
    """Return `ascending` or `descending` if the rows are sorted by this column, and else None."""
    sort = dict(answer.pairs).get("sort", "")
    for order, descending in (("ascending", False), ("descending", True)):
        by_heading = _sort_by(TABLES[answer.table], column, descending)
        by_itself = f"-{column.name}" if descending else column.name
        if f"{sort},".startswith((f"{by_heading},", f"{by_itself},")):
            return order
    return None


def _starts_descending(column: Column[Any]) -> bool:
    """Return whether the first click descends. It brings the largest amounts to the top, but the head of a queue."""
    return column.type in ("number", "time") and not column.smallest_first
