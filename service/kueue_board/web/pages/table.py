"""The page for any table, and the list of them."""

from dataclasses import replace
from typing import Any, NamedTuple

from ...tables.catalog import TABLES
from ...tables.catalog.cohort_tree import COHORT_TREE
from ...tables.declare import Table
from ...tables.errors import BadQueryError
from ...tables.query import MOST_OFFSET, choose, split_list, whole_number
from ...tables.unknown_values import UnknownValue
from ...wording.cells import label_of
from .context import Answer, PageContext
from .fair_share import as_tree
from .forms import messages_for
from .grid import default_columns, grid_of
from .links import href
from .navigation import Tab, may_open
from .ranges import range_note
from .render import Page
from .shortcuts import shortcuts
from .usage import totals_of

PAGE_ROWS = 50
MOST_PAGE_ROWS = 200
_USUAL_FILTERS = ("namespace", "user", "cluster_queue", "flavor", "resource", "reason", "level", "event", "severity")
_MOST_USUAL_FILTERS = 4
_OWN_FIELDS = {"timeline": ("event", "namespace", "job", "user", "cluster_queue", "local_queue", "from", "to")}
"""By table, the fields of its form where the usual ones will not do."""
_ARRANGEMENT = ("sort", "columns", "limit")
_SET_BY_SHORTCUTS = ("group_by", "is_gpu")


class _Field(NamedTuple):
    name: str
    label: str
    value: str


class _Correction(NamedTuple):
    """A filter's value that is not known, and links to the same page with others in its place."""

    unknown: UnknownValue
    choices: list[Tab]


class _IndexEntry(NamedTuple):
    name: str
    title: str
    description: str


def title_of(table: str) -> str:
    if table == "tables":
        return "Columns of every table"
    return label_of(table).replace("workloads", "Workloads")


async def table_page(table: str, page_context: PageContext) -> Page:
    """Return one page of a table's rows, with a form for its filters."""
    given_limit = page_context.given("limit") or None
    limit = whole_number("limit", given_limit or str(PAGE_ROWS), 1, MOST_PAGE_ROWS)
    # Links and units draw on columns that may not be shown, so all are read.
    answer = await page_context.ask(table, page_context.pairs, limit=limit, columns=None)
    form = _form(TABLES[table], page_context)
    messages = messages_for(answer.error, [field.name for field in form["fields"]], table, page_context.pairs)
    content = {
        "table": table,
        "description": _plain_description(TABLES[table]),
        "shortcuts": shortcuts(table, page_context),
        "messages": messages,
        **form,
    }
    if messages:
        return Page("table", title_of(table), content, BadQueryError.status)
    answer.required()

    given_columns = page_context.given("columns")
    if given_columns:
        columns = _chosen_columns(TABLES[table], given_columns)
        answer = replace(answer, pairs=[*answer.pairs, ("columns", given_columns)])
        other_columns = Tab("Fewer columns", href(table, page_context.pairs, columns=None))
    else:
        columns = default_columns(answer)
        other_columns = Tab("All columns", href(table, page_context.pairs, columns="*"))

    offset = whole_number("offset", page_context.given("offset") or "0", 0, MOST_OFFSET)
    grid = grid_of(title_of(table), answer, columns, given_limit)
    totals = await totals_of(page_context) if table == "usage" and answer.meta["total"] > 1 else []
    content |= {
        "grid": as_tree(grid, columns) if table == "fair-share" else grid,
        "totals": totals,
        "range": range_note(table, page_context),
        "offset": offset,
        "unknown": [_correction(table, page_context, unknown) for unknown in answer.unknown],
        "pager": _pager(page_context, answer, offset, limit),
        "other_columns": other_columns,
    }
    return Page("table", title_of(table), content)


async def index_page(page_context: PageContext) -> Page:
    """Return the list of the tables that the caller may open."""
    entries = []
    for name, table in TABLES.items():
        if may_open(name, page_context.sees_all):
            entries.append(_IndexEntry(name, title_of(name), _plain_description(table)))
    return Page("browse", "All tables", {"tables": entries})


def _plain_description(table: Table[Any]) -> str:
    return table.description.replace("`", "")


def _chosen_columns(table: Table[Any], given_columns: str) -> list[str]:
    """Return the names in `columns=`, or all for `*`. Raises BadQueryError for one that the table lacks."""
    names = split_list("columns", [given_columns])
    if not names:
        return list(table.by_name)
    return [choose(table.by_name, "columns", name).name for name in names]


def _pager(page_context: PageContext, answer: Answer, offset: int, limit: int) -> list[Tab]:
    """Return the links to the other pages of rows."""
    last_row = max(0, answer.meta["total"] - 1)
    last_offset = last_row // limit * limit
    offsets = {}
    if offset:
        offsets["First"] = 0
        offsets["Previous"] = min(last_offset, max(0, offset - limit))
    if answer.meta["truncated"]:
        offsets["Next"] = offset + limit
        offsets["Last"] = last_offset
    return [
        Tab(label, href(answer.table, page_context.pairs, offset=start or None)) for label, start in offsets.items()
    ]


def _correction(table: str, page_context: PageContext, unknown: UnknownValue) -> _Correction:
    given_values = split_list(unknown.column, [page_context.given(unknown.column)])
    other_values = [value for value in given_values if value != unknown.value]
    other_pairs = [(key, value) for key, value in page_context.pairs if key not in (unknown.column, "offset")]
    choices = []
    for choice in unknown.near or unknown.choices:
        corrected = ",".join([*other_values, choice])
        choices.append(Tab(choice, href(table, [*other_pairs, (unknown.column, corrected)])))
    return _Correction(unknown, choices)


def _form(table: Table[Any], page_context: PageContext) -> dict[str, Any]:
    """Return the content of the form. Every filter in force has a field, so that it can be seen and cleared."""
    parameters = [parameter.name for parameter in table.parameters]
    possible = {*table.filters, *table.comparisons, *parameters, "search"}
    in_force = [key for key, _ in page_context.pairs if key in possible]

    # What a shortcut sets needs no field, except that a summary is often grouped by several columns.
    hidden = _ARRANGEMENT if table.name == "summary" else (*_ARRANGEMENT, *_SET_BY_SHORTCUTS)
    fields = []
    for name in dict.fromkeys(_usual_fields(table) + in_force):
        if name not in hidden:
            fields.append(_Field(name, _field_label(name), page_context.given(name)))
    return {
        "fields": fields,
        "kept": [(key, value) for key, value in page_context.pairs if key in hidden],
        "filtered": any(field.value for field in fields),
        "codes": {
            name: list(column.codes or column.tones)
            for name, column in table.filters.items()
            if column.type == "string"
        },
    }


def _field_label(name: str) -> str:
    return label_of(name.replace("__gte", " ≥").replace("__lte", " ≤"))


def _usual_fields(table: Table[Any]) -> list[str]:
    """Return the fields that a table's form always has. A table about one Job has only its parameters."""
    if table.name in _OWN_FIELDS:
        return list(_OWN_FIELDS[table.name])
    parameters = [parameter.name for parameter in table.parameters]
    if "job" in parameters:
        return parameters
    filters = [name for name in _USUAL_FILTERS if name in table.filters]
    usual_parameters = [name for name in parameters if name != COHORT_TREE.name]
    return ["search", *filters[:_MOST_USUAL_FILTERS], *usual_parameters]
