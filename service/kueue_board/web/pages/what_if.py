"""Whom would a change of quota, or a drain, affect? A form over the `what-if` table."""

from collections.abc import Mapping
from typing import NamedTuple

from ...tables.edits import PARAMETERS
from ...tables.errors import BadQueryError
from .context import PageContext
from .grid import Grid, grid_of, section_of
from .links import is_one_name
from .render import Page
from .table import MOST_PAGE_ROWS, PAGE_ROWS, table_page


class _QuotaOwner(NamedTuple):
    """Where to read the present quota of a ClusterQueue or a Cohort."""

    field: str
    table: str
    nominal_column: str


_QUOTA_OWNERS = (
    _QuotaOwner(field="cluster_queue", table="quotas", nominal_column="nominal"),
    _QuotaOwner(field="cohort", table="cohort-quotas", nominal_column="own_nominal"),
)
_FIELDS = [parameter.name for parameter in PARAMETERS if parameter.name not in ("objects", "prune")] + ["drain"]
_NEW_VALUE_FIELDS = ("nominal_quota", "borrowing_limit", "lending_limit", "drain")


async def what_if_page(page_context: PageContext) -> Page:
    """Return the form, the present quota and a change's effects. Other parameters lead to the table's plain page."""
    if any(key not in _FIELDS for key, _ in page_context.pairs):
        return await table_page("what-if", page_context)
    values = {name: page_context.given(name) for name in _FIELDS}

    # With the offset, the link to all the rows leads to the table's own page.
    answer = await page_context.ask_aside("what-if", page_context.pairs, limit=PAGE_ROWS, offset=0)
    if not isinstance(answer.error, BadQueryError):
        # A bad value is shown beside the form, where it can be corrected. Any other error replaces the page.
        answer.required()
    effects = None
    if any(values[name] for name in _NEW_VALUE_FIELDS):
        effects = section_of("Jobs that it would affect", answer)

    present = await _present_quota(page_context, values)
    quotas = present.answer.rows if present else ()
    choices = {
        "cluster_queue": await page_context.names("cluster-queues"),
        "cohort": await page_context.names("cohorts"),
        "flavor": sorted({row["flavor"] for row in quotas}),
        "resource": sorted({row["resource"] for row in quotas}),
    }
    added_problems = await page_context.ask_aside("what-if-problems", page_context.pairs, limit=PAGE_ROWS)
    content = {
        "added": added_problems.rows,
        "values": values,
        "choices": choices,
        "effects": effects,
        "unknown": present.answer.unknown if present else (),
        "present": present if quotas else None,
    }
    status = answer.error.status if answer.error else 200
    return Page("what-if", "What if a quota changed?", content, status)


async def _present_quota(page_context: PageContext, values: Mapping[str, str]) -> Grid | None:
    """Return the quota of the ClusterQueue or Cohort that the form names. If it names both, that is the Cohort's."""
    present = None
    for owner in _QUOTA_OWNERS:
        name = values[owner.field]
        if name and is_one_name(name):
            quotas = await page_context.ask(owner.table, [(owner.field, name)], limit=MOST_PAGE_ROWS)
            columns = ("flavor", "resource", owner.nominal_column, "borrowing_limit", "lending_limit", "reserved")
            present = grid_of(f"The quota of {name} now", quotas, columns)
    return present
