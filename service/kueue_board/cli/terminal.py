"""Tables and verdicts for a terminal. Every value is printed as text, never as markup or escape codes."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..diagnosis.reasons import NEEDS_A_PERSON, Reason
from ..model.errors import one_line
from ..tables.catalog import TABLES
from ..wording.cells import cell_text
from ..wording.estimates import range_text

ReplyRow = Mapping[str, Any]

_WAITING = "namespace,job,cluster_queue,position_in_cluster_queue,priority,wait_seconds,pods,cpu,gpu,reason"
BRIEF_COLUMNS = {
    "workloads": "namespace,job,status,cluster_queue,priority,wait_seconds,pods,cpu,gpu,reason",
    "pending-workloads": _WAITING,
    "jobs": "namespace,job,job_kind,stage,reason,local_queue,wait_seconds",
    "cluster-queues": "name,cohort,strategy,active,pending,admitted,oldest_wait_seconds",
    "local-queues": "namespace,name,cluster_queue,active,pending,admitted,oldest_wait_seconds",
    "cohorts": "name,parent,root,cluster_queues,pending,admitted",
    "namespaces": "name,local_queues,pending,admitted,oldest_wait_seconds",
    "quotas": "cluster_queue,flavor,resource,nominal,reserved,borrowed,available,max_available,utilization",
    "cohort-quotas": "cohort,flavor,resource,nominal,reserved,available,max_available,utilization",
    "local-queue-usage": "namespace,local_queue,flavor,resource,reserved,used,available",
    "summary": "group,pending,admitted,never_starting,pending_cpu,pending_gpu,oldest_wait_seconds",
    "why": "namespace,job,stage,reason,summary",
}
"""What `get` shows unless asked for more."""
_HEADINGS = {"position_in_cluster_queue": "position", "oldest_wait_seconds": "oldest wait"}
_MARKS = {"ok": "green", "blocked": "red", "waiting": "yellow", "unknown": "dim"}
_VERDICTS = {"fits": "green", "short": "yellow", "too_large": "red", "not_covered": "red"}
_LONGEST_CELL = 2_000


def _console() -> Console:
    # Prose stays readable on a wide terminal, and a pipe gets 80 columns.
    console = Console(highlight=False, markup=False, emoji=False)
    console.width = min(console.width, 100) if console.is_terminal else 80
    return console


def _plain(value: object, style: str = "") -> Text:
    return Text(one_line(value, _LONGEST_CELL), style)


def print_rows(table: str, rows: Sequence[ReplyRow]) -> None:
    """Aligned as kubectl does it: never wrapped or cut, so that grep and awk work."""
    if not rows:
        print("No rows.", file=sys.stderr)
        return
    declared = TABLES[table].by_name if table in TABLES else {}
    columns = []
    for name in rows[0]:
        unit = declared[name].unit if name in declared else None
        heading = _HEADINGS.get(name) or name.removesuffix("_seconds").removesuffix("_bytes")
        cells = [
            heading.upper().replace(" ", "_"),
            *(one_line(cell_text(row, name, unit), _LONGEST_CELL) for row in rows),
        ]
        width = max(map(len, cells))
        numeric = name in declared and declared[name].type == "number"
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    sys.stdout.writelines("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def print_notes(meta: ReplyRow) -> None:
    if meta.get("truncated"):
        print(f"More rows follow, of {meta['total']:,} in all; see --limit.", file=sys.stderr)
    if meta.get("warning"):
        print(f"Warning: {one_line(meta['warning'], _LONGEST_CELL)}", file=sys.stderr)


def _reason_style(reason: str) -> str:
    if reason in (Reason.RUNNING, Reason.FINISHED, Reason.ADMITTED):
        return "bold green"
    return "bold red" if reason in NEEDS_A_PERSON or reason == Reason.NOT_FOUND else "bold yellow"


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
    elif row.get("eta_basis"):
        advice.add_row(Text("Start", "bold"), _plain(row["eta_basis"]))
    advice.add_row(Text("Next", "bold"), _plain(row["action"]))
    return advice


def print_why(row: ReplyRow, steps: Sequence[ReplyRow], fit: Sequence[ReplyRow]) -> None:
    name = f"{row['job_kind'] or ''} {'/'.join(filter(None, (row['namespace'], row['job'] or row['workload'])))}:"
    parts: list[Any] = [Text.assemble(_plain(name, "bold"), " ", _plain(row["reason"], _reason_style(row["reason"])))]
    parts += ["", _plain(row["summary"]), "", _advice(row)]
    if len(steps) > 1:
        trail = _grid("", "", "")
        trail.columns[0].no_wrap = trail.columns[1].no_wrap = True
        for step in steps:
            repeated = step["detail"] == row["summary"]
            state = _plain(step["state"], _MARKS.get(step["state"], ""))
            trail.add_row(
                state, _plain(step["step"]), _plain(f"{step['reason']}: see above." if repeated else step["detail"])
            )
        parts += ["", trail]
    if fit:
        parts += [
            "",
            _fit_table(fit),
            *(_plain(f"{detail}.") for detail in dict.fromkeys(r["detail"] for r in fit) if detail),
        ]
    _show(_console(), *parts)


def _fit_table(fit: Sequence[ReplyRow]) -> Table:
    names = ["pod_set", "flavor", "resource"] if len({row["pod_set"] for row in fit}) > 1 else ["flavor", "resource"]
    table = _grid(*(name.upper().replace("_", " ") for name in names), " NEEDS", " FREE", " MAX", "VERDICT")
    for row in fit:
        figures = (_plain(cell_text(row, name, "base units")) for name in ("requested", "available", "max_available"))
        verdict = _plain(row["verdict"].replace("_", " "), _VERDICTS.get(row["verdict"], "dim"))
        table.add_row(*(_plain(row[name] or "-") for name in names), *figures, verdict)
    return table


def print_dry_run(rows: Sequence[ReplyRow]) -> None:
    parts: list[Any] = []
    for row in rows:
        if row["reason"] == Reason.PENDING_EVALUATION:
            verdict = Text("starts now" if row["starts_now"] else "quota is free now", "bold green")
        else:
            verdict = _plain(row["reason"], _reason_style(row["reason"]))
        name = "/".join(filter(None, (row["namespace"], row["local_queue"])))
        parts += [Text.assemble(_plain(f"{name}:", "bold"), " ", verdict)]
        parts += [Padding(part, (0, 0, 0, 2)) for part in (_plain(row["summary"]), _advice(row))] + [""]
    _show(_console(), *parts[:-1])
