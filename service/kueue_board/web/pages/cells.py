"""One value of a table, as a page shows it: its text, its links, and its badge or bar."""

from typing import NamedTuple

from ...diagnosis.reasons.codes import Tone
from ...tables.catalog import TABLES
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

ESTIMATE = "eta_seconds"
ESTIMATE_PARTS = (ESTIMATE, "eta_low_seconds", "eta_high_seconds", "estimated_start")
"""One column stands for all four: a median on its own would be read as a promise."""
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
    if column.type == "number" and name != ESTIMATE:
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
    if name == ESTIMATE:
        return Cell([Part(range_text(row["eta_low_seconds"], row["eta_high_seconds"]))])
    if column.type == "time":
        return Cell([Part(clock_text(value))])
    if not isinstance(value, str):
        return _figure_cell(table, row, name, answer)
    if column.has_commands:
        return Cell([Part(passage.text, is_command=passage.is_command) for passage in passages(value)], "prose")
    if name == "would_preempt" or (column.link and column.link.many):
        parts = [Part(member, link_for(table, row, name, member)) for member in value.split(", ")]
        return Cell(parts, "list")
    return _text_cell(table, row, name, answer)


def _gauge_text(table: str, row: Row, name: str) -> str:
    if row[name] is not None:
        return _figure_text(table, row, name)
    # Utilization is null where the nominal quota is zero.
    return "all borrowed" if row["reserved"] else "no quota"


def _null_cell(table: str, row: Row, name: str) -> Cell:
    """Return a dash, or words where null has a meaning of its own."""
    if name == "job":
        # Without an owner, the Workload's own name is all that a reader has to go by.
        workload = row["name"] if TABLES[table].lists_workloads else row.get("workload")
        if workload:
            return Cell([Part(workload, link_for(table, row, name, workload))])
    if name == ESTIMATE and row.get("eta_high_seconds") is not None:
        return Cell([Part(bound_text(row["eta_high_seconds"]))])
    if name == "blocker":
        return Cell([Part(f"{row['count']:,} in other namespaces")], "muted")
    if name in ("borrowing_limit", "lending_limit") and row["nominal"] is not None:
        return Cell([Part("no limit")], "number muted null")
    return Cell([Part("–")], f"{style_of(table, name)} muted null")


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
    value = row[name]
    if TABLES[table].by_name[name].is_position:
        return _position_text(value)
    if name.endswith("_hours") and value >= 1:
        return f"{value:,.0f}" if value >= 100 else decimal(value, 1)
    if name.endswith("share") and value >= _INFINITE_SHARE:
        return "infinite"
    return cell_text(row, name, TABLES[table].by_name[name].unit)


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
    tones = TABLES[table].by_name[name].tones
    value = row[name]
    text = value.replace("_", " ") if tones else value
    tone = tones.get(value)
    note = ""
    if name == "reason" and row.get("never_starts"):
        # A topology that is only full and one that is too small have the same reason.
        tone = "blocked"
        note = "never starts"
    would_not_run = row.get("nodes_have_room") is False or row.get("held_back_by")
    if tone == "ok" and name in ("outcome", "effect") and would_not_run:
        tone = "blocked"
        note = "but would not run"
    return Cell([Part(text, _text_href(table, row, name, answer))], style_of(table, name), tone, note=note)


def _text_href(table: str, row: Row, name: str, answer: Answer) -> str | None:
    if table == "summary" and name in ("reason", "user"):
        return group_href(row, answer.pairs)
    if name == "table" and not may_open(row[name], answer.sees_all):
        return None
    return link_for(table, row, name, row[name])
