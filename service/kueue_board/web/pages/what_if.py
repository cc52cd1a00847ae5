"""Whom would a change of quota, or a drain, affect? A form over the `what-if` table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...tables.edits import PARAMETERS
from ...tables.errors import BadQueryError
from ...tables.reply import Row
from ...wording.units import counted, listing
from .context import PageContext
from .forms import Message, choices_for, messages_for
from .grid import Grid, grid_of, section_of
from .links import href, is_one_name
from .navigation import Tab
from .render import Page
from .shortcuts import ShortcutRow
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
_MOST_OFFERED = 40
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
    messages = messages_for(answer.error, _FIELDS, "what-if", page_context.pairs)
    if answer.error and not messages and values["drain"]:
        messages = {"drain": Message(str(answer.error).removeprefix("drain: "))}
    effects = None
    restated = None
    if not messages and any(values[name] for name in _NEW_VALUE_FIELDS):
        effects = section_of("Jobs that it would affect", answer)
        changes = await page_context.ask_aside("what-if-changes", page_context.pairs)
        restated = _restated(changes.rows)

    present = await _present_quota(page_context, values)
    quotas = present.answer.rows if present else ()
    choices = {
        "cluster_queue": await page_context.names("cluster-queues"),
        "cohort": await page_context.names("cohorts"),
        "flavor": sorted({row["flavor"] for row in quotas}),
        "resource": sorted({row["resource"] for row in quotas}),
    }
    if present and not messages:
        for unknown in present.answer.unknown:
            near = choices_for("what-if", page_context.pairs, unknown.column, unknown.near)
            messages[unknown.column] = Message(unknown.sentence if near else unknown.fault, near, is_error=False)
    added_problems = await page_context.ask_aside("what-if-problems", page_context.pairs, limit=PAGE_ROWS)
    content = {
        "added": added_problems.rows,
        "values": values,
        "choices": choices,
        "effects": effects,
        "restated": restated,
        "messages": messages,
        "offered": None if effects or messages else _offered(page_context, choices["cluster_queue"], quotas),
        "present": present if quotas else None,
    }
    status = answer.error.status if answer.error else 200
    return Page("what-if", "What if a quota changed?", content, status)


def _restated(changes: Sequence[Row]) -> str | None:
    """Return the rows of `what-if-changes` in words. The form changes one object, or drains Nodes."""
    if not changes:
        return None
    first = changes[0]
    if first["operation"] == "drained":
        return f"Drain {counted(len(changes), 'Node')}: {listing(change['name'] for change in changes)}."
    clauses = [
        f"{change['field']} goes from {change['before'] or 'no limit'} to {change['after'] or 'no limit'}"
        for change in changes
    ]
    return f"In the {first['kind']} {first['name']}, {listing(clauses)}."


def _offered(page_context: PageContext, cluster_queues: Sequence[str], quotas: Sequence[Row]) -> ShortcutRow | None:
    """Return the next thing to choose, as links: first a ClusterQueue, and then one of its quotas."""
    if not page_context.pairs and cluster_queues:
        return ShortcutRow("ClusterQueue", choices_for("what-if", (), "cluster_queue", cluster_queues[:_MOST_OFFERED]))
    if len(quotas) <= 1:
        return None
    tabs = []
    for row in quotas[:_MOST_OFFERED]:
        pair = {"resource": row["resource"], "flavor": row["flavor"]}
        is_chosen = all(page_context.given(name) == value for name, value in pair.items())
        target = href("what-if", page_context.pairs, **pair)
        tabs.append(Tab(f"{row['resource']} in {row['flavor']}", target, is_chosen))
    return ShortcutRow("Quota to change", tabs)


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
