"""Verdicts for a terminal. Every value is printed as text, never as markup or escape codes."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..diagnosis.reasons.codes import NEVER_STARTS, Reason, Tone
from ..model.errors import one_line
from ..tables.catalog import TABLES
from ..wording.cells import cell_text
from ..wording.estimates import range_text
from ..wording.units import counted
from .rows import LONGEST_CELL, ReplyRow

STYLES: Mapping[Tone, str] = {"ok": "green", "waiting": "yellow", "blocked": "red", "unknown": "dim"}


def _console() -> Console:
    # Prose stays readable on a wide terminal, and a pipe gets 80 columns.
    console = Console(highlight=False, markup=False, emoji=False)
    console.width = min(console.width, 100) if console.is_terminal else 80
    return console


def _plain(value: object, style: str = "") -> Text:
    return Text(one_line(value, LONGEST_CELL), style)


def _coded(table: str, row: ReplyRow, name: str, weight: str = "") -> Text:
    """A code in the colour of its tone. A newer service may send one that has none here."""
    tone = TABLES[table].by_name[name].tones.get(row[name], "unknown")
    return _plain(row[name].replace("_", " "), f"{weight} {STYLES[tone]}")


def print_notes(meta: ReplyRow) -> None:
    if meta.get("truncated"):
        print(f"More rows follow, of {meta['total']:,} in all; see --limit.", file=sys.stderr)
    if meta.get("warning"):
        print(f"Warning: {one_line(meta['warning'], LONGEST_CELL)}", file=sys.stderr)


def _grid(*headings: str) -> Table:
    grid = Table(box=None, pad_edge=False, show_header=any(headings), header_style="dim")
    for heading in headings:
        grid.add_column(heading.strip(), overflow="fold", justify="right" if heading.startswith(" ") else "left")
    return grid


def _show(console: Console, *parts: Any) -> None:
    """Without the spaces that pad each line to the full width."""
    with console.capture() as capture:
        for part in parts:
            console.print(part)
    sys.stdout.writelines(line.rstrip() + "\n" for line in capture.get().splitlines())


def _advice(row: ReplyRow) -> Table:
    advice = _grid("", "")
    if row.get("eta_low_seconds") is not None:
        start = f"{range_text(row['eta_low_seconds'], row['eta_high_seconds'])} (80% range). {row['eta_basis']}"
        advice.add_row(Text("Start", "bold"), _plain(start[0].upper() + start[1:]))
    elif row.get("eta_basis") and row["reason"] not in NEVER_STARTS:  # The summary says that, and how certain it is.
        advice.add_row(Text("Start", "bold"), _plain(row["eta_basis"]))
    advice.add_row(Text("Next", "bold"), _plain(row["action"]))
    return advice


def print_why(row: ReplyRow, steps: Sequence[ReplyRow], fit: Sequence[ReplyRow]) -> None:
    name = f"{row['job_kind'] or ''} {'/'.join(filter(None, (row['namespace'], row['job'] or row['workload'])))}:"
    parts: list[Any] = [Text.assemble(_plain(name, "bold"), " ", _coded("why", row, "reason", "bold"))]
    parts += ["", _plain(row["summary"]), "", _advice(row)]
    if len(steps) > 1:
        trail = _grid("", "", "")
        trail.columns[0].no_wrap = trail.columns[1].no_wrap = True
        for step in steps:
            detail = f"{step['reason']}: see above." if row["summary"].startswith(step["detail"]) else step["detail"]
            trail.add_row(_coded("why-steps", step, "state"), _plain(step["step"]), _plain(detail))
        parts += ["", trail]
    if fit:
        details = dict.fromkeys(each["detail"] for each in fit if each["detail"])
        parts += ["", _fit_table(fit), *(_plain(f"{detail}.") for detail in details)]
    _show(_console(), *parts)


def _fit_table(fit: Sequence[ReplyRow]) -> Table:
    names = ["pod_set", "flavor", "resource"] if len({row["pod_set"] for row in fit}) > 1 else ["flavor", "resource"]
    table = _grid(*(name.upper().replace("_", " ") for name in names), " NEEDS", " FREE", " MAX", "VERDICT")
    for row in fit:
        amounts = (_plain(cell_text(row, name, "base units")) for name in ("requested", "available", "max_available"))
        table.add_row(*(_plain(row[name] or "-") for name in names), *amounts, _coded("fit", row, "verdict"))
    return table


def print_problems(rows: Sequence[ReplyRow], complete: bool) -> None:
    parts: list[Any] = []
    for row in rows:
        name = "/".join(filter(None, (row["namespace"], row["name"])))
        heading = _plain(f"{row['code']}: {row['kind']} {name}", "bold")
        parts += [Text.assemble(_coded("problems", row, "severity", "bold"), " ", heading)]
        parts += [Padding(_plain(row[column]), (0, 0, 0, 2)) for column in ("summary", "action")] + [""]
    errors = sum(row["severity"] == "error" for row in rows)
    found = f"{counted(errors, 'error')} and {counted(len(rows) - errors, 'warning')}" if rows else "No problems"
    _show(_console(), *parts, Text(f"{found}{'' if complete else ' in what could be checked'}."))


def print_dry_run(rows: Sequence[ReplyRow], several: bool) -> None:
    """Where the rows are of `several` Jobs, each says of which."""
    parts: list[Any] = []
    for row in rows:
        if row.get("outcome") == "preempts":
            verdict = Text("starts by preempting", "bold green")
        elif row["reason"] == Reason.PENDING_EVALUATION and row["starts_now"] is not False:
            verdict = Text("starts now" if row["starts_now"] else "quota is free now", "bold green")
        else:
            verdict = _coded("why", row, "reason", "bold")
        name = "/".join(filter(None, (row["namespace"], row["local_queue"])))
        if several:
            name = " ".join(filter(None, (row["job_kind"], row["job"], "in", name)))
        parts += [Text.assemble(_plain(f"{name}:", "bold"), " ", verdict)]
        parts += [Padding(part, (0, 0, 0, 2)) for part in (_plain(row["summary"]), _advice(row))] + [""]
    _show(_console(), *parts[:-1])
