"""One value of a table, as a page shows it: its text, its links, and its badge or bar."""

from typing import NamedTuple

from ...diagnosis.reasons.codes import Tone
from ...tables.catalog import TABLES
from ...tables.declare import OWN_JOB
from ...tables.reply import Row
from ...wording.cells import cell_text
from ...wording.commands import passages
from ...wording.ranges import bound_text, range_text
from ...wording.units import decimal
from .bars import GAUGES, Bar, gauge
from .context import Answer
from .counts import count_href, group_href
from .links import link_for
from .navigation import may_open

_INFINITE_SHARE = 2**62
_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


class Part(NamedTuple):
    """Some of a cell's text, and where it leads."""

    text: str
    href: str | None = None
    is_command: bool = False


class Cell(NamedTuple):
    """What the template `show` draws."""

    parts: list[Part]
    """Several for a list of names, and for sentences with commands."""
    style: str = ""
    """Its CSS classes."""
    tone: Tone | None = None
    """It is drawn as a badge of this colour."""
    bar: Bar | None = None
    note: str = ""
    """Words after a badge, for what only its colour would tell."""


def clock_text(time: str) -> str:
    """Return an RFC 3339 time as people write it."""
    return time.replace("T", " ").replace("Z", " UTC")


def style_of(table: str, name: str) -> str:
    """Return the CSS class of a column."""
    column = TABLES[table].by_name[name]
    if GAUGES.get(table) == name:
        return "gauge"
    if column.type == "number" and column.format != "estimate":
        return "number"
    return "prose" if column.prose else ""


def cell_for(table: str, row: Row, name: str, answer: Answer | None = None) -> Cell:
    """Return the cell for a row's column. Given the `answer`, links keep its filters and bars scale to its rows."""
    column = TABLES[table].by_name[name]
    value = row[name]
    answer = answer or Answer(table, ())
    if GAUGES.get(table) == name:
        bar = gauge(table, row, answer.rows)
        if bar is not None:
            return Cell([Part(_gauge_text(table, row, name))], "gauge", bar=bar)
    if value is None:
        return _null_cell(table, row, name)
    if column.format == "estimate":
        return Cell([Part(range_text(row["eta_low_seconds"], row["eta_high_seconds"]))])
    if column.type == "time":
        return Cell([Part(clock_text(value))])
    if not isinstance(value, str):
        return _figure_cell(table, row, name, answer)
    if column.has_commands:
        return Cell([Part(passage.text, is_command=passage.is_command) for passage in passages(value)], "prose")
    if column.link and column.link.many:
        parts = [Part(member, link_for(table, row, name, member)) for member in value.split(", ")]
        return Cell(parts, "list")
    return _text_cell(table, row, name, answer)


def _gauge_text(table: str, row: Row, name: str) -> str:
    if row[name] is not None:
        return _figure_text(table, row, name)
    return _null_text(table, row, name) or "–"


def _null_text(table: str, row: Row, name: str) -> str | None:
    if_null = TABLES[table].by_name[name].if_null
    return if_null(row) if if_null else None


def _null_cell(table: str, row: Row, name: str) -> Cell:
    """Return a dash, or words where null has a meaning of its own."""
    column = TABLES[table].by_name[name]
    # Without an owner, the Workload's own name is all that a reader has to go by.
    workload = workload_of(table, row) if column.link == OWN_JOB else None
    if workload:
        return Cell([Part(workload, link_for(table, row, name, workload))])
    if is_bound_alone(table, row, name):
        return Cell([Part(bound_text(row["eta_high_seconds"]))])
    # A bar's words are for figures that are known, and without a bar they are not.
    words = None if GAUGES.get(table) == name else _null_text(table, row, name)
    if words and column.type == "string":
        return Cell([Part(words)], "muted")
    return Cell([Part(words or "–")], f"{style_of(table, name)} muted null")


def workload_of(table: str, row: Row) -> str | None:
    """Return the name of a row's own Workload, if it has one."""
    return row.get(TABLES[table].workload_column or "")


def is_bound_alone(table: str, row: Row, name: str) -> bool:
    """Return whether a column is a start estimate of which only the latest time is known."""
    is_estimate = TABLES[table].by_name[name].format == "estimate"
    return is_estimate and row[name] is None and row.get("eta_high_seconds") is not None


def _figure_cell(table: str, row: Row, name: str, answer: Answer) -> Cell:
    """Return the cell of a number or a boolean. A count leads to the rows that it counts."""
    text = _figure_text(table, row, name)
    target = count_href(table, row, name, answer.pairs)
    style = style_of(table, name)
    if text == "0":
        style += " muted"
    tone = TABLES[table].by_name[name].tones.get(row[name])
    return Cell([Part(text, target)], style, tone)


def _figure_text(table: str, row: Row, name: str) -> str:
    column = TABLES[table].by_name[name]
    value = row[name]
    if column.is_position:
        return _position_text(value)
    if column.format == "hours" and value >= 1:
        return f"{value:,.0f}" if value >= 100 else decimal(value, 1)
    if column.format == "share" and value >= _INFINITE_SHARE:
        return "infinite"
    return cell_text(row, name, column.unit)


def _position_text(position: int) -> str:
    """Return a position, which counts from 0, as `first in line` or `2nd in line`."""
    if position == 0:
        return "first in line"
    place = position + 1
    is_teen = 11 <= place % 100 <= 13
    suffix = "th" if is_teen else _ORDINAL_SUFFIXES.get(place % 10, "th")
    return f"{place:,}{suffix} in line"


def _text_cell(table: str, row: Row, name: str, answer: Answer) -> Cell:
    """Return the cell of a name, a code or prose."""
    column = TABLES[table].by_name[name]
    value = row[name]
    text = value.replace("_", " ") if column.tones else value
    tone = column.tones.get(value)
    note = ""
    if column.bad_news:
        note = column.bad_news(tone, row) or ""
    if note:
        tone = "blocked"
    return Cell([Part(text, _text_href(table, row, name, answer))], style_of(table, name), tone, note=note)


def _text_href(table: str, row: Row, name: str, answer: Answer) -> str | None:
    link = TABLES[table].by_name[name].link
    if link is None:
        return None
    if TABLES[table].sums_workloads and link.to in ("reason", "user"):
        return group_href(row, answer.pairs)
    if link.to == "table" and not may_open(row[name], answer.sees_all):
        return None
    return link_for(table, row, name, row[name])
