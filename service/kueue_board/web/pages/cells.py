"""One value of a table, as a page shows it."""

from typing import NamedTuple

from ...diagnosis.reasons import Tone
from ...tables.catalog import TABLES
from ...tables.reply import Row
from ...wording.cells import cell_text
from ...wording.estimates import range_text
from .links import link_for

ESTIMATE = "eta_seconds"
ESTIMATE_PARTS = (ESTIMATE, "eta_low_seconds", "eta_high_seconds", "estimated_start")
"""One column stands for all four: a median on its own would be read as a promise."""


class Part(NamedTuple):
    text: str
    href: str | None = None


class Bar(NamedTuple):
    """Percentages of the bar's length."""

    own: float
    borrowed: float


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
    numeric = column.type == "number" and name not in (ESTIMATE, "utilization")
    return "number" if numeric else "prose" if column.prose else ""


def _bar(row: Row) -> Bar | None:
    reserved, nominal = row["reserved"], row["nominal"]
    if reserved is None or nominal is None:
        return None
    whole = max(reserved, nominal) or 1
    return Bar(round(100 * min(reserved, nominal) / whole, 1), round(100 * max(0, reserved - nominal) / whole, 1))


def cell_for(table: str, row: Row, name: str) -> Cell:
    column, value, style = TABLES[table].by_name[name], row[name], style_of(table, name)
    if name == "utilization":
        return Cell([Part("" if value is None else cell_text(row, name, column.unit))], "gauge", bar=_bar(row))
    if value is None:
        if name == "job" and TABLES[table].lists_workloads:
            # Without an owner, its own name is all that a reader has to go by.
            return Cell([Part(row["name"], link_for(table, row, name, row["name"]))])
        if name == "blocker":
            return Cell([Part(f"{row['count']:,} in other namespaces")], "muted")
        unlimited = name in ("borrowing_limit", "lending_limit") and row["nominal"] is not None
        return Cell([Part("no limit" if unlimited else "–")], f"{style} muted")
    if name == ESTIMATE:
        return Cell([Part(range_text(row["eta_low_seconds"], row["eta_high_seconds"]))])
    if column.type == "time":
        return Cell([Part(clock_text(value))])
    if not isinstance(value, str):
        text = cell_text(row, name, column.unit)
        return Cell([Part(text)], f"{style} muted" if text == "0" else style, column.tones.get(value))
    if column.link and column.link.many:
        return Cell([Part(each, link_for(table, row, name, each)) for each in value.split(", ")], "list")
    text = value.replace("_", " ") if column.tones else value
    return Cell([Part(text, link_for(table, row, name, value))], style, column.tones.get(value))
