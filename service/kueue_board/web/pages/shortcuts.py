"""The usual views of a table, one click away."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...wording.cells import label_of
from .context import PageContext
from .links import href
from .navigation import Tab
from .ranges import Range, usual_ranges

_GROUPINGS: Mapping[str, Mapping[str, str | None]] = {
    "usage": {
        "Namespace": None,
        **{label_of(name): name for name in ("user", "cluster_queue", "local_queue", "flavor", "cohort")},
        "Day": "day",
        "Month": "month",
    },
    "summary": {
        "Total": None,
        **{label_of(name): name for name in ("reason", "namespace", "user", "cluster_queue", "priority_class")},
    },
}


class ShortcutRow(NamedTuple):
    """A row of links, each of which gives one parameter another value."""

    title: str
    tabs: list[Tab]


class _Choice(NamedTuple):
    title: str
    parameter: str
    values: Mapping[str, str | None]
    """By label. None leaves the parameter out, which gives the table's default."""


def shortcuts(table: str, page_context: PageContext) -> list[ShortcutRow]:
    """Return a table's rows of shortcuts. Each link keeps the page's other parameters, and leads to the first rows."""
    rows = []
    for choice in _choices(table):
        present_value = page_context.given(choice.parameter) or None
        tabs = []
        for label, value in choice.values.items():
            changes = {choice.parameter: value, "offset": None}
            tabs.append(Tab(label, href(table, page_context.pairs, **changes), current=value == present_value))
        rows.append(ShortcutRow(choice.title, tabs))
    if table in ("usage", "runs", "timeline"):
        rows.append(_range_row(table, page_context))
    return rows


def _range_row(table: str, page_context: PageContext) -> ShortcutRow:
    present = Range(page_context.given("from") or None, page_context.given("to") or None)
    tabs = []
    for label, times in usual_ranges(page_context.now).items():
        changes = {"from": times.start, "to": times.end, "offset": None}
        tabs.append(Tab(label, href(table, page_context.pairs, **changes), current=times == present))
    return ShortcutRow("Range", tabs)


def _choices(table: str) -> Iterator[_Choice]:
    if table in _GROUPINGS:
        yield _Choice("By", "group_by", _GROUPINGS[table])
    if table in ("capacity", "domains"):
        yield _Choice("Show", "is_gpu", {"All resources": None, "GPUs": "true"})
