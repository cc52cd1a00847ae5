"""The usual views of a table, one click away."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...model.times import format_time
from ...tables.declare import label_of
from .context import PageContext
from .links import href
from .navigation import Tab

_DAY_SECONDS = 86_400
_RANGE_DAYS = {"Today": 1, "7 days": 7, "30 days": 30}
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
    for choice in _choices(table, page_context.now):
        present_value = page_context.given(choice.parameter) or None
        tabs = []
        for label, value in choice.values.items():
            changes = {choice.parameter: value, "offset": None}
            if choice.parameter == "from":
                changes["to"] = None
            tabs.append(Tab(label, href(table, page_context.pairs, **changes), current=value == present_value))
        rows.append(ShortcutRow(choice.title, tabs))
    return rows


def _choices(table: str, now: int) -> Iterator[_Choice]:
    if table in _GROUPINGS:
        yield _Choice("By", "group_by", _GROUPINGS[table])
    if table in ("usage", "runs", "timeline"):
        next_midnight = (now // _DAY_SECONDS + 1) * _DAY_SECONDS
        starts = {label: format_time(next_midnight - days * _DAY_SECONDS) for label, days in _RANGE_DAYS.items()}
        yield _Choice("Range", "from", {"All": None, **starts})
    if table in ("capacity", "domains"):
        yield _Choice("Show", "is_gpu", {"All resources": None, "GPUs": "true"})
