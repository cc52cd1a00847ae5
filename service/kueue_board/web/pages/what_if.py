"""Whom would a change of quota affect? A form over the `what-if` table."""

from ...tables.edits import PARAMETERS
from ...tables.errors import BadQueryError
from .context import PageContext
from .grid import grid_of, section_of
from .links import is_one_name
from .render import Page
from .table import MOST_PAGE_ROWS, PAGE_ROWS, table_page

_NEW_VALUES = ("nominal_quota", "borrowing_limit", "lending_limit")
_PRESENT = ("flavor", "resource", "borrowing_limit", "lending_limit", "reserved")


async def what_if_page(page_context: PageContext) -> Page:
    values = {each.name: page_context.given(each.name) for each in PARAMETERS if each.name != "objects"}
    if any(key not in values for key, _ in page_context.pairs):
        return await table_page("what-if", page_context)
    # With the offset, the link to all the rows leads to the table's own page.
    answer = await page_context.ask_aside("what-if", page_context.pairs, limit=PAGE_ROWS, offset=0)
    if not isinstance(answer.error, BadQueryError):
        answer.required()
    present = None
    for key, table, nominal in (("cluster_queue", "quotas", "nominal"), ("cohort", "cohort-quotas", "own_nominal")):
        if values[key] and is_one_name(values[key]):
            quotas = await page_context.ask(table, [(key, values[key])], limit=MOST_PAGE_ROWS)
            present = grid_of(f"The quota of {values[key]} now", quotas, (*_PRESENT[:2], nominal, *_PRESENT[2:]))
    rows = present.answer.rows if present else ()
    choices = {
        "cluster_queue": await page_context.names("cluster-queues"),
        "cohort": await page_context.names("cohorts"),
        **{key: sorted({row[key] for row in rows}) for key in ("flavor", "resource")},
    }
    added = await page_context.ask_aside("what-if-problems", page_context.pairs, limit=PAGE_ROWS)
    content = {
        "added": added.rows,
        "values": values,
        "choices": choices,
        "effects": section_of("Jobs that it would affect", answer) if any(map(values.get, _NEW_VALUES)) else None,
        "unknown": present.answer.unknown if present else (),
        "present": present if rows else None,
    }
    return Page("what-if", "What if a quota changed?", content, answer.error.status if answer.error else 200)
