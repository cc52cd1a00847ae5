"""Verdicts, dry runs and problems for a terminal. Every value is printed as text, never as markup or escape codes."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text

from ..diagnosis.reasons.codes import NEVER_STARTS, Tone
from ..model.errors import one_line
from ..wording.cells import cell_text
from ..wording.commands import passages
from ..wording.dry_run_verdict import dry_run_verdict
from ..wording.ranges import bound_text, range_text
from ..wording.units import counted
from .layouts import layout_of
from .rows import LONGEST_CELL, ReplyRow

STYLES: Mapping[Tone, str] = {"ok": "green", "waiting": "yellow", "blocked": "red", "unknown": "dim"}
_WIDEST_PROSE = 100
_PIPE_WIDTH = 80
_BLANK_LINE = ""
_INDENT = 2
_FIT_AMOUNTS = {"requested": "NEEDS", "available": "FREE", "max_available": "MAX"}
"""The headings, by column of the `fit` table."""


def print_why(row: ReplyRow, steps: Sequence[ReplyRow], fit: Sequence[ReplyRow]) -> None:
    """Print a Job's verdict and what to do, then its steps and its fit in each flavor."""
    name = _qualified(row["namespace"], row["job"] or row["workload"])
    title = _plain(f"{row['job_kind'] or ''} {name}:", "bold")
    heading = Text.assemble(title, " ", _coded("why", row, "reason", "bold"))
    parts: list[RenderableType] = [heading, _BLANK_LINE, _plain(row["summary"]), _BLANK_LINE, *_advice(row)]
    if len(steps) > 1:
        parts += [_BLANK_LINE, _steps_table(steps, row["summary"])]
    if fit:
        parts += [_BLANK_LINE, _fit_table(fit)]
        distinct_details = dict.fromkeys(fit_row["detail"] for fit_row in fit if fit_row["detail"])
        parts += [_plain(f"{detail}.") for detail in distinct_details]
    _print(parts)


def print_problems(rows: Sequence[ReplyRow], complete: bool) -> None:
    """Print each problem and its remedy, then their number. `complete` says that everything could be checked."""
    parts: list[RenderableType] = []
    for row in rows:
        name = _qualified(row["namespace"], row["name"])
        title = _plain(f"{row['code']}: {row['kind']} {name}", "bold")
        heading = Text.assemble(_coded("problems", row, "severity", "bold"), " ", title)
        parts += [heading, _indented(_plain(row["summary"])), *_sentences(row["action"], _INDENT), _BLANK_LINE]

    errors = sum(row["severity"] == "error" for row in rows)
    warnings = len(rows) - errors
    total = f"{counted(errors, 'error')} and {counted(warnings, 'warning')}" if rows else "No problems"
    caveat = "" if complete else " in what could be checked"
    parts.append(Text(f"{total}{caveat}."))
    _print(parts)


def print_changes(rows: Sequence[ReplyRow], total: int) -> None:
    """Print each object that a what-if changes, with its fields before and after. `total` counts unsent rows too."""
    parts: list[RenderableType] = []
    for (kind, namespace, name, operation), fields in groupby(
        rows, itemgetter("kind", "namespace", "name", "operation")
    ):
        parts.append(_plain(f"{kind} {_qualified(namespace, name)} would be {operation}", "bold"))
        for row in fields:
            if row["field"] is None:
                continue
            before = f"{row['before'] or 'not set'} -> " if operation == "changed" else ""
            parts.append(_indented(_plain(f"{row['field']}: {before}{row['after'] or 'not set'}")))
    if total > len(rows):
        parts.append(Text(f"There are {total:,} changes in all."))
    if parts:
        _print([*parts, _BLANK_LINE])


def print_dry_run(rows: Sequence[ReplyRow], several: bool) -> None:
    """Print the verdict for each LocalQueue. Where the rows are of `several` Jobs, each says of which."""
    parts: list[RenderableType] = []
    for row in rows:
        name = _qualified(row["namespace"], row["local_queue"])
        if several:
            words = (row["job_kind"], row["job"], "in", name)
            name = " ".join(word for word in words if word)
        heading = Text.assemble(_plain(f"{name}:", "bold"), " ", _dry_run_verdict(row))
        if parts:
            parts.append(_BLANK_LINE)
        parts += [heading, _indented(_plain(row["summary"])), *_advice(row, _INDENT)]
    _print(parts)


def _dry_run_verdict(row: ReplyRow) -> Text:
    verdict = dry_run_verdict(row)
    if verdict is None:
        return _coded("why", row, "reason", "bold")
    return Text(verdict.text, f"bold {STYLES[verdict.tone]}")


def _advice(row: ReplyRow, indent: int = 0) -> Iterator[RenderableType]:
    """Yield the lines that say when the Job may start, and what to do next."""
    start = _start_text(row)
    label_width = len("Start  " if start else "Next  ")
    if start:
        yield from _sentences(start, indent, "Start".ljust(label_width))
    yield from _sentences(row["action"], indent, "Next".ljust(label_width))


def _sentences(text: str, indent: int, label: str = "") -> Iterator[RenderableType]:
    """Yield sentences beside their label. A command has its own line and is never wrapped, so it can be copied."""
    margin = indent + len(label)
    for index, passage in enumerate(passages(text)):
        words = _plain(passage.text)
        if passage.is_command:
            yield Segments([Segment(" " * (margin + _INDENT) + words.plain), Segment.line()])
        elif label and index == 0:
            labelled = Table.grid(Column(width=len(label)), Column(overflow="fold"))
            labelled.add_row(Text(label, "bold"), words)
            yield _indented(labelled, indent)
        else:
            yield _indented(words, margin)


def _start_text(row: ReplyRow) -> str | None:
    """Return the start estimate, or why there is none."""
    if row.get("eta_low_seconds") is not None:
        start = f"{range_text(row['eta_low_seconds'], row['eta_high_seconds'])} (80% range). {row['eta_basis']}"
        return start[0].upper() + start[1:]
    if row.get("eta_high_seconds") is not None:
        return f"{bound_text(row['eta_high_seconds']).capitalize()}. {row['eta_basis']}"
    if row["reason"] in NEVER_STARTS:
        return None  # The summary says that, and how certain it is.
    return row.get("eta_basis")


def _steps_table(steps: Sequence[ReplyRow], summary: str) -> Table:
    table = _borderless_table()
    table.add_column(overflow="fold", no_wrap=True)
    table.add_column(overflow="fold", no_wrap=True)
    table.add_column(overflow="fold")
    for step in steps:
        detail = step["detail"]
        if summary.startswith(detail):
            detail = f"{step['reason']}: see above."
        table.add_row(_coded("why-steps", step, "state"), _plain(step["step"]), _plain(detail))
    return table


def _fit_table(fit: Sequence[ReplyRow]) -> Table:
    name_columns = ["flavor", "resource"]
    pod_sets = {row["pod_set"] for row in fit}
    if len(pod_sets) > 1:
        name_columns.insert(0, "pod_set")

    table = _borderless_table(show_header=True)
    for column in name_columns:
        table.add_column(column.upper().replace("_", " "), overflow="fold")
    for heading in _FIT_AMOUNTS.values():
        table.add_column(heading, overflow="fold", justify="right")
    table.add_column("VERDICT", overflow="fold")

    for row in fit:
        names = [_plain(row[column] or "-") for column in name_columns]
        amounts = [_plain(cell_text(row, column, "base units")) for column in _FIT_AMOUNTS]
        table.add_row(*names, *amounts, _coded("fit", row, "verdict"))
    return table


def _borderless_table(show_header: bool = False) -> Table:
    return Table(box=None, pad_edge=False, show_header=show_header, header_style="dim")


def _qualified(namespace: str | None, name: str | None) -> str:
    """Return `namespace/name`, or whichever of the two there is."""
    return "/".join(part for part in (namespace, name) if part)


def _plain(value: object, style: str = "") -> Text:
    """Return the value as one line of text without control characters."""
    return Text(one_line(value, LONGEST_CELL), style)


def _coded(table: str, row: ReplyRow, column: str, weight: str = "") -> Text:
    """Return a code in the colour of its tone. A newer service may send one that has none here."""
    code = row[column]
    tone = layout_of(table).columns[column].tones.get(code, "unknown")
    return _plain(code.replace("_", " "), f"{weight} {STYLES[tone]}")


def _indented(part: RenderableType, indent: int = _INDENT) -> Padding:
    return Padding(part, (0, 0, 0, indent))


def _print(parts: Sequence[RenderableType]) -> None:
    """Print the parts one below the other, without the spaces with which rich pads each line to the full width."""
    console = Console(highlight=False, markup=False, emoji=False)
    console.width = min(console.width, _WIDEST_PROSE) if console.is_terminal else _PIPE_WIDTH
    with console.capture() as capture:
        for part in parts:
            console.print(part, crop=False)
    for line in capture.get().splitlines():
        sys.stdout.write(line.rstrip() + "\n")
