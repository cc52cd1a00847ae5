"""How long would the recorded Jobs have waited under other quotas? A form over the `replay` table, and a plot."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...tables.errors import BadQueryError
from ...tables.reply import Row
from ...wording.units import duration
from .context import PageContext
from .forms import messages_for
from .grid import section_of
from .ranges import range_note
from .render import Page
from .table import MOST_PAGE_ROWS, table_page

_FIELDS = (
    *("from", "to", "cluster_queue", "cohort", "resource", "flavor"),
    *("nominal_quota", "borrowing_limit", "lending_limit"),
)
_SUGGESTED_START = "now-30d"
_MOST_PLOTS = 8
_LINES = {"own": "wait_mean_seconds", "borrowed": "wait_p95_seconds"}
"""By its style, the column of each line."""


class Point(NamedTuple):
    """Its place is in percent of the plot's width and height, from the top left."""

    x: float
    y: float
    quota: str
    wait: str
    never_start: int


class Plot(NamedTuple):
    """The waits of one ClusterQueue against the quota."""

    cluster_queue: str
    lines: dict[str, list[Point]]
    """By style."""
    longest_wait: str


async def replay_page(page_context: PageContext) -> Page:
    """Return the form and, once it has been sent, the scenarios. Other parameters lead to the table's plain page."""
    if any(key not in _FIELDS for key, _ in page_context.pairs) or not page_context.sees_all:
        return await table_page("replay", page_context)
    values = {name: page_context.given(name) for name in _FIELDS}
    choices = {
        "cluster_queue": await page_context.names("cluster-queues"),
        "cohort": await page_context.names("cohorts"),
    }
    scenarios = None
    plots = []
    messages = {}
    status = 200
    if values["from"]:
        # With the offset, the link to all the rows leads to the table's own page.
        answer = await page_context.ask_aside("replay", page_context.pairs, limit=MOST_PAGE_ROWS, offset=0)
        if isinstance(answer.error, BadQueryError):
            status = answer.error.status
        else:
            answer.required()
        messages = messages_for(answer.error, _FIELDS, "replay", page_context.pairs)
        if not messages:
            scenarios = section_of("Waits in each scenario", answer, keep=["cluster_queue"])
        plots = plots_of(answer.rows)
    else:
        values["from"] = _SUGGESTED_START
    content = {
        "values": values,
        "choices": choices,
        "scenarios": scenarios,
        "plots": plots,
        "messages": messages,
        "range": range_note("replay", page_context),
    }
    return Page("replay", "Replay under other quotas", content, status)


def plots_of(rows: Sequence[Row]) -> list[Plot]:
    """Return a plot for each edited ClusterQueue that has waits at two quotas or more."""
    by_queue: dict[str, dict[float, Row]] = defaultdict(dict)
    for row in rows:
        has_figures = row["quota"] is not None and row["wait_mean_seconds"] is not None
        if row["edited"] and row["scenario"] != "recorded" and has_figures:
            by_queue[row["cluster_queue"]][row["quota"]] = row
    plots = [_plot(name, by_quota) for name, by_quota in by_queue.items() if len(by_quota) > 1]
    return plots[:_MOST_PLOTS]


def _plot(cluster_queue: str, by_quota: dict[float, Row]) -> Plot:
    least = min(by_quota)
    span = max(by_quota) - least
    longest = max(row[column] for row in by_quota.values() for column in _LINES.values())
    lines: dict[str, list[Point]] = {style: [] for style in _LINES}
    for quota, row in sorted(by_quota.items()):
        x = 8 + 84 * (quota - least) / span
        label = f"{quota:g} (today)" if row["scenario"] == "unchanged" else f"{quota:g}"
        for style, column in _LINES.items():
            y = 80 - 70 * row[column] / max(longest, 1)
            lines[style].append(Point(round(x, 1), round(y, 1), label, duration(row[column]), row["never_start"]))
    return Plot(cluster_queue, lines, duration(longest))
