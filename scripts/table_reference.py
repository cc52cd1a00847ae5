"""Write docs/tables.md and the command line's layouts.json from the table declarations."""

import json
from pathlib import Path
from typing import Any

from kueue_board.cli import layouts
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.declare import Column, Table
from kueue_board.wording.cells import label_of

TARGET = Path(__file__).resolve().parent.parent / "docs/tables.md"
_HEAD = """\
# Tables

<!-- Written by `python -m scripts.table_reference`. Change the declarations, not this page. -->

Each table is at `GET /v1/<table>` and `kueue-board get <table>`. [The HTTP API](api.md) has the filters and the shape
of a reply. Any column may be null, which means unknown or not applicable. `base units` are cores for `cpu`, bytes for
memory and storage, and a count for everything else.
"""


def _section(table: Table[Any], earlier: list[Table[Any]]) -> list[str]:
    lines = ["", f"## {table.name}", "", table.description, ""]
    if table.parameters:
        twin = next((each for each in earlier if each.parameters is table.parameters), None)
        listed = ["| Parameter | Meaning |", "|---|---|"]
        listed += [f"| `{each.name}` | {each.description} |" for each in table.parameters]
        lines += [f"It takes the parameters of [`{twin.name}`](#{twin.name})."] if twin else listed
        lines.append("")
    if twin := next((each for each in earlier if each.columns is table.columns), None):
        return [*lines, f"It has the columns of [`{twin.name}`](#{twin.name})."]
    lines += ["| Column | Type | Meaning |", "|---|---|---|"]
    for column in table.columns:
        unit = f", {column.unit}" if column.unit else ""
        lines.append(f"| `{column.name}` | {column.type}{unit} | {column.description} |")
    return lines


def render() -> str:
    tables = list(TABLES.values())
    lines = [_HEAD, " · ".join(f"[{name}](#{name})" for name in TABLES)]
    for index, table in enumerate(tables):
        lines += _section(table, tables[:index])
    return "\n".join(lines) + "\n"


def _column_layout(column: Column[Any]) -> str:
    defaults = layouts.ColumnLayout(label_of(column.name))._asdict()
    fields = {name: getattr(column, name) for name, default in defaults.items() if getattr(column, name) != default}
    return f'  "{column.name}": {json.dumps(fields)}'


def render_layouts() -> str:
    """Return JSON with a line for each column."""
    tables = []
    for table in TABLES.values():
        columns = ",\n".join(map(_column_layout, table.columns))
        note = f'"empty_note": {json.dumps(table.empty_note)}, ' if table.empty_note else ""
        tables.append(f'"{table.name}": {{"brief": "{table.brief}", {note}"columns": {{\n{columns}\n}}}}')
    return "{\n" + ",\n".join(tables) + "\n}\n"


if __name__ == "__main__":
    TARGET.write_text(render())
    layouts.FILE.write_text(render_layouts())
