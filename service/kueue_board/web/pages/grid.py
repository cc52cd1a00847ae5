"""A table's rows, laid out for a page: which columns, in what order, and under what headings."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from ...tables.catalog import TABLES
from ...tables.declare import Column, Table
from ...tables.reply import Row
from .cells import ESTIMATE, ESTIMATE_PARTS, Cell, cell_for, style_of
from .context import Answer
from .links import export_href, href

SECTION_ROWS = 15
"""The most rows of a table that is only a part of a page."""
_LESSER_SIZES = ("pods", "cpu", "memory_bytes")
_TABLES_IN_DECLARED_ORDER = ("timeline", "problems")
_PLACES_IN_QUEUE = ("position", "eta", "rank")
"""How the names begin of the columns in which the smallest value is the one of interest."""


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
    names = _with_one_estimate(columns)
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
    for name in _with_one_estimate(names):
        if _has_value(row, name):
            caption = _caption(table, name, partial)
            facts.append(Fact(caption.label, caption.description, cell_for(table, row, name)))
    return facts


def default_columns(answer: Answer, without: Collection[str] = ()) -> list[str]:
    """Return the table's brief columns, less those that are null in every row."""
    table = TABLES[answer.table]
    # In these, a null is shown as words, or as the Workload's name.
    shown_if_null = ["blocker", "utilization"]
    if table.lists_workloads or any(row.get("workload") for row in answer.rows):
        shown_if_null.append("job")

    names = []
    for column in _brief_columns(table):
        # A summary's `group` only repeats the columns that it is grouped by.
        if column.name in without or column.name == "group":
            continue
        if column.name in shown_if_null or any(_has_value(row, column.name) for row in answer.rows):
            names.append(column.name)
    return names


def _has_value(row: Row, name: str) -> bool:
    """Return whether a cell has something to show. An estimate may be a bound alone."""
    if name == ESTIMATE and row.get("eta_high_seconds") is not None:
        return True
    return row[name] is not None


def _brief_columns(table: Table[Any]) -> list[Column[Any]]:
    """Return the columns that a terminal shows and those that a page adds, in a page's order."""
    if not table.brief:
        return sorted(table.columns, key=lambda column: column.prose)
    columns = [table.by_name[name] for name in table.brief.split(",")]
    for column in table.columns:
        if column.brief and column not in columns:
            columns.append(column)
    if table.name in _TABLES_IN_DECLARED_ORDER:
        return sorted(columns, key=lambda column: column.prose)
    return sorted(columns, key=_column_order)


def _column_order(column: Column[Any]) -> tuple[bool, ...]:
    """Return a sort key for this order: the row's own name, other names, numbers, prose.

    The lesser sizes are the last of the numbers, and so the first to go on a narrow screen.
    """
    is_own_name = column.name in ("name", "job")
    is_figure = column.type != "string"
    return not is_own_name, column.prose, is_figure, column.name in _LESSER_SIZES


def _with_one_estimate(names: Iterable[str]) -> list[str]:
    """Return the names without repeats, and with one in the place of all the parts of the estimate."""
    merged = [ESTIMATE if name in ESTIMATE_PARTS else name for name in names]
    return list(dict.fromkeys(merged))


def _caption(table: str, name: str, partial: bool) -> Caption:
    if name == ESTIMATE:
        return Caption("Likely start", "The range in which it is admitted, 8 times in 10, or a bound from time limits.")
    column = TABLES[table].by_name[name]
    label = column.label
    if partial and column.own_part:
        label += " (yours)"
    elif partial and column.all_teams:
        label += " (all teams)"
    return Caption(label, column.description.replace("`", ""))


def _heading(answer: Answer, name: str, limit: str | None) -> Heading:
    """Return a column's heading. Its link sorts by the column, or reverses that order if it is the present one."""
    columns = TABLES[answer.table].by_name
    sort_keys = [name]
    if name == "utilization" and "borrowed_share" in columns:
        # Utilization is null for a queue that has no quota of its own, however much it borrows.
        sort_keys = ["borrowed_share", name]

    order = _present_order(answer, sort_keys[0])
    if order == "ascending" or (order is None and _starts_descending(columns[name])):
        sort_keys = [f"-{key}" for key in sort_keys]
    caption = _caption(answer.table, name, partial="scope" in answer.meta)
    return Heading(
        label=caption.label,
        description=caption.description,
        style=style_of(answer.table, name),
        href=href(answer.table, answer.pairs, sort=",".join(sort_keys), offset=None, limit=limit),
        order=order,
    )


def _present_order(answer: Answer, name: str) -> str | None:
    """Return `ascending` or `descending` if the rows are sorted first by this column, and else None."""
    sort = dict(answer.pairs).get("sort", "")
    first_key, _, _ = sort.partition(",")
    if first_key == name:
        return "ascending"
    if first_key == f"-{name}":
        return "descending"
    return None


def _starts_descending(column: Column[Any]) -> bool:
    """Return whether the first click descends. It brings the largest amounts to the top, but the head of a queue."""
    return column.type in ("number", "time") and not column.name.startswith(_PLACES_IN_QUEUE)
