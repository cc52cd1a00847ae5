"""One value of a table, as a page shows it."""

from typing import NamedTuple

from ...diagnosis.reasons.codes import Tone
from ...tables.catalog import TABLES
from ...tables.reply import Row
from ...wording.cells import cell_text
from ...wording.estimates import range_text
from ...wording.units import decimal
from .bars import GAUGES, Bar, gauge
from .context import Answer
from .counts import count_href, group_href
from .links import link_for
from .navigation import may_open

ESTIMATE = "eta_seconds"
ESTIMATE_PARTS = (ESTIMATE, "eta_low_seconds", "eta_high_seconds", "estimated_start")
"""One column stands for all four: a median on its own would be read as a promise."""
_INFINITE_SHARE = 2**62


class Part(NamedTuple):
    text: str
    href: str | None = None


class Cell(NamedTuple):
    parts: list[Part]
    style: str = ""
    tone: Tone | None = None
    """It is drawn as a badge of this colour."""
    bar: Bar | None = None


def clock_text(time: str) -> str:
    return time.replace("T", " ").replace("Z", " UTC")


def style_of(table: str, name: str) -> str:
    column = TABLES[table].by_name[name]
    if GAUGES.get(table) == name:
        return "gauge"
    return "number" if column.type == "number" and name != ESTIMATE else "prose" if column.prose else ""


def _missing(table: str, row: Row, name: str) -> Cell:
    if name == "job" and (workload := row["name"] if TABLES[table].lists_workloads else row.get("workload")):
        # Without an owner, its own name is all that a reader has to go by.
        return Cell([Part(workload, link_for(table, row, name, workload))])
    if name == "blocker":
        return Cell([Part(f"{row['count']:,} in other namespaces")], "muted")
    if name in ("borrowing_limit", "lending_limit") and row["nominal"] is not None:
        return Cell([Part("no limit")], "number muted null")
    return Cell([Part("–")], f"{style_of(table, name)} muted null")


def _figure(table: str, row: Row, name: str) -> str:
    if name.endswith("_hours") and row[name] >= 1:
        return f"{row[name]:,.0f}" if row[name] >= 100 else decimal(row[name], 1)
    if name.endswith("share") and row[name] >= _INFINITE_SHARE:
        return "infinite"
    return cell_text(row, name, TABLES[table].by_name[name].unit)


def cell_for(table: str, row: Row, name: str, answer: Answer | None = None) -> Cell:
    """With the row's `answer`, a link keeps its filters and a bar is scaled to its rows."""
    column, value, style = TABLES[table].by_name[name], row[name], style_of(table, name)
    answer = answer or Answer(table, ())
    if style == "gauge" and (bar := gauge(table, row, answer.rows)) is not None:
        text = _figure(table, row, name) if value is not None else "all borrowed" if row["reserved"] else "no quota"
        return Cell([Part(text)], style, bar=bar)
    if value is None:
        return _missing(table, row, name)
    if name == ESTIMATE:
        return Cell([Part(range_text(row["eta_low_seconds"], row["eta_high_seconds"]))])
    if column.type == "time":
        return Cell([Part(clock_text(value))])
    if not isinstance(value, str):
        part = Part(_figure(table, row, name), count_href(table, row, name, answer.pairs))
        return Cell([part], f"{style} muted" if part.text == "0" else style, column.tones.get(value))
    if name == "would_preempt" or (column.link and column.link.many):
        return Cell([Part(each, link_for(table, row, name, each)) for each in value.split(", ")], "list")
    if table == "summary" and name in ("reason", "user"):
        target = group_href(row, answer.pairs)
    else:
        target = link_for(table, row, name, value) if name != "table" or may_open(value, answer.sees_all) else None
    # A topology that is only full and one that is too small have the same reason.
    tone = "blocked" if name == "reason" and row.get("never_starts") else column.tones.get(value)
    return Cell([Part(value.replace("_", " ") if column.tones else value, target)], style, tone)
