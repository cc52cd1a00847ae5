"""Printing a table in the format that `-o` names, once or whenever it changes. Notes go to standard error."""

import sys
from collections.abc import Mapping
from typing import Any

import click
import orjson

from ..model.errors import one_line
from ..model.escapes import write_data
from ..wording.units import listing
from .clients import Client, JsonReply, OnReply, QueryPairs, reply_of
from .layouts import layout_of
from .rows import LONGEST_CELL, RowPrinter, brief_columns
from .watch import ChangedRows, on_change


def print_table(client: Client, table: str, pairs: QueryPairs, output: str, watch: bool = False) -> None:
    """Ask for a table and print it. `output` is table, wide, json or csv."""
    if output in ("json", "csv") and not watch:
        _print_body(client, table, pairs, output)
        return
    brief = output == "table" and "columns" not in dict(pairs)
    pairs = [(name, value) for name, value in pairs if name != "format"]
    if brief:
        pairs.append(("columns", brief_columns(table)))
    show = print_json if output == "json" else _AlignedTable(table, fit=brief).show
    show_replies(client, table, pairs, show, watch)


def show_replies(client: Client, table: str, pairs: QueryPairs, show: OnReply, watch: bool) -> None:
    """Call `show` with the table's reply, and with `watch` again for each change, until interrupted."""
    if watch:
        client.watch(table, pairs, on_change(table, show))
    else:
        show(reply_of(client, table, pairs))


def print_json(reply: JsonReply) -> None:
    write_data(sys.stdout.buffer, [orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE)])


def print_notes(meta: Mapping[str, Any]) -> None:
    """Say that a table is cut or only the caller's part, and print its warning."""
    if meta.get("truncated"):
        print(f"More rows follow, of {meta['total']:,} in all; see --limit.", file=sys.stderr)
    if meta.get("scope"):
        print(one_line(meta["scope"], LONGEST_CELL), file=sys.stderr)
    if meta.get("warning"):
        print(f"Warning: {one_line(meta['warning'], LONGEST_CELL)}", file=sys.stderr)


def _print_body(client: Client, table: str, pairs: QueryPairs, output: str) -> None:
    """Print JSON or CSV as the service sends it, without parsing it."""
    body = client.body(table, [*pairs, ("format", output)])
    write_data(sys.stdout.buffer, body.chunks)
    if output == "csv":
        print_notes(body.meta)


class _AlignedTable:
    """Prints the replies of one table as aligned rows. A row or a note is printed again only if it has changed."""

    def __init__(self, table: str, fit: bool) -> None:
        self._empty_note = layout_of(table).empty_note
        self._printer = RowPrinter(table, fit)
        self._changed_rows = ChangedRows(table, self._printer)
        self._last_notes: tuple[str | None, bool] | None = None

    def show(self, reply: JsonReply) -> None:
        self._changed_rows.print(reply["rows"])
        sys.stdout.flush()

        is_first_reply = self._last_notes is None
        if is_first_reply and not reply["rows"]:
            click.echo(f"No rows. {self._empty_note}".rstrip(), err=True)
        if self._printer.left_out:
            headings = listing(self._printer.left_out, most=20)
            click.echo(f"No room for {headings}; see -o wide or --columns.", err=True)
            self._printer.left_out.clear()
        notes = (reply["meta"]["warning"], reply["meta"]["truncated"])
        if notes != self._last_notes:
            self._last_notes = notes
            print_notes(reply["meta"])
