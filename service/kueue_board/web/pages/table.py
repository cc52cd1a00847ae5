"""The page for any table, and the list of them."""

from dataclasses import replace
from typing import Any

from ...tables.catalog import TABLES
from ...tables.catalog.cohort_tree import COHORT_TREE
from ...tables.declare import label_of
from ...tables.query import MOST_OFFSET, choose, split_list, whole_number
from ...tables.unknown_values import UnknownValue
from .context import PageContext
from .grid import grid_of, telling_columns
from .links import href
from .navigation import Tab, may_open
from .render import Page
from .shortcuts import shortcuts

PAGE_ROWS = 50
MOST_PAGE_ROWS = 200
_USUAL_FILTERS = ("namespace", "user", "cluster_queue", "flavor", "resource", "reason", "level", "event", "severity")
_MOST_USUAL = 4
_ARRANGEMENT = ("sort", "columns", "limit")


def title_of(table: str) -> str:
    return "Columns of every table" if table == "tables" else label_of(table).replace("workloads", "Workloads")


def _form(table: str, page_context: PageContext) -> dict[str, Any]:
    """Every filter in force has a field, so that it can be seen and cleared."""
    declared = TABLES[table]
    own = [parameter.name for parameter in declared.parameters]
    in_force = (key for key, _ in page_context.pairs if key in (*declared.filters, *own, "search"))
    if "job" in own:
        usual = own
    else:
        filters = [name for name in _USUAL_FILTERS if name in declared.filters]
        usual = [
            "search",
            *filters[:_MOST_USUAL],
            *(name for name in own if name != COHORT_TREE.name),
        ]
    # What a shortcut sets needs no field, except that a summary is often grouped by several columns.
    kept = _ARRANGEMENT if table == "summary" else (*_ARRANGEMENT, "group_by", "is_gpu")
    names = [name for name in dict.fromkeys((*usual, *in_force)) if name not in kept]
    return {
        "fields": [(name, label_of(name), page_context.given(name)) for name in names],
        "kept": [(key, value) for key, value in page_context.pairs if key in kept],
        "filtered": any(map(page_context.given, names)),
        "codes": {name: list(each.tones) for name, each in declared.filters.items() if each.type == "string"},
    }


def _instead(table: str, page_context: PageContext, unknown: UnknownValue) -> list[Tab]:
    """The same page, with each choice in the place of the value that is not known."""
    given = split_list(unknown.column, [page_context.given(unknown.column)])
    pairs = [pair for pair in page_context.pairs if pair[0] not in (unknown.column, "offset")]
    others = [each for each in given if each != unknown.value]
    return [
        Tab(each, href(table, [*pairs, (unknown.column, ",".join((*others, each)))]))
        for each in unknown.near or unknown.choices
    ]


async def table_page(table: str, page_context: PageContext) -> Page:
    declared, given_limit = TABLES[table], page_context.given("limit") or None
    limit = whole_number("limit", given_limit or str(PAGE_ROWS), 1, MOST_PAGE_ROWS)
    # Links and units draw on columns that may not be shown, so all are read.
    answer = (await page_context.ask(table, page_context.pairs, limit=limit, columns=None)).required()
    if chosen := page_context.given("columns"):
        names = split_list("columns", [chosen])
        columns = [choose(declared.by_name, "columns", name).name for name in names] or list(declared.by_name)
        answer = replace(answer, pairs=[*answer.pairs, ("columns", chosen)])
    else:
        columns = telling_columns(answer)
    offset = whole_number("offset", page_context.given("offset") or "0", 0, MOST_OFFSET)
    last = max(0, answer.meta["total"] - 1) // limit * limit

    def page_at(start: int) -> str:
        return href(table, page_context.pairs, offset=start or None)

    content = {
        "table": table,
        "description": declared.description.replace("`", ""),
        "grid": grid_of(title_of(table), answer, columns, given_limit),
        "offset": offset,
        "shortcuts": shortcuts(table, page_context),
        "unknown": [(each, _instead(table, page_context, each)) for each in answer.unknown],
        "earlier": [("First", page_at(0)), ("Previous", page_at(min(last, max(0, offset - limit))))] if offset else [],
        "later": [("Next", page_at(offset + limit)), ("Last", page_at(last))] if answer.meta["truncated"] else [],
        "other_columns": ("Fewer columns", href(table, page_context.pairs, columns=None))
        if chosen
        else ("All columns", href(table, page_context.pairs, columns="*")),
        **_form(table, page_context),
    }
    return Page("table", title_of(table), content)


async def index_page(page_context: PageContext) -> Page:
    tables = [
        (name, title_of(name), table.description.replace("`", ""))
        for name, table in TABLES.items()
        if may_open(name, page_context.sees_all)
    ]
    return Page("browse", "All tables", {"tables": tables})
