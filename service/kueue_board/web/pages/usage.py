"""The total on the page of `usage`."""

from .cells import cell_for
from .context import PageContext
from .counts import RUN_FILTERS
from .grid import Fact, facts_of

_SUMS = ("runs", "gpu_hours", "borrowed_gpu_hours", "cpu_hours", "preemptions", "preempted_gpu_hours")
_ARRANGEMENT = ("group_by", "sort", "columns", "limit", "offset")


async def totals_of(page_context: PageContext) -> list[Fact]:
    """Return the sums over the rows of all pages, or nothing where a filter on the sums drops some rows."""
    if any(name not in (*RUN_FILTERS, *_ARRANGEMENT) for name, _ in page_context.pairs):
        return []
    filters = [(name, value) for name, value in page_context.pairs if name in RUN_FILTERS]
    total = await page_context.ask_aside("usage", filters, group_by="none")
    if not total.rows:
        return []
    row = total.rows[0]
    known_sums = [name for name in _SUMS if row[name] is not None]
    facts = []
    for name, fact in zip(known_sums, facts_of("usage", row, known_sums), strict=True):
        # With the answer, a link keeps the filters. A bar of the whole would always be full.
        cell = cell_for("usage", row, name, total)._replace(bar=None)
        facts.append(fact._replace(cell=cell))
    return facts
