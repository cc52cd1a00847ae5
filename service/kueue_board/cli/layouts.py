"""What a terminal needs to know of each table's declaration.

Importing the declarations imports the whole analysis, which a question to a service does not need. So
`python -m scripts.table_reference` copies these parts of them to `layouts.json`.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from ..wording.cells import label_of

if TYPE_CHECKING:
    from ..diagnosis.reasons.codes import Tone

FILE = Path(__file__).with_suffix(".json")


class ColumnLayout(NamedTuple):
    """Some fields of a `Column`. The file leaves out those that have their default."""

    label: str
    type: str = "string"
    unit: str | None = None
    searched: bool = False
    prose: bool = False
    tones: Mapping[str, "Tone"] = {}


class Layout(NamedTuple):
    """A table's brief columns, joined with commas, all its columns by name, and its `empty_note`."""

    brief: str
    columns: Mapping[str, ColumnLayout]
    empty_note: str = ""


@cache
def _tables() -> Any:
    return orjson.loads(FILE.read_bytes())


def table_names() -> list[str]:
    return list(_tables())


@cache
def layout_of(table: str) -> Layout:
    """Return a table's layout. It is empty for a table that only a newer service has."""
    stored = _tables().get(table)
    if stored is None:
        return Layout("", {})
    columns = {}
    for name, fields in stored["columns"].items():
        columns[name] = ColumnLayout(**{"label": label_of(name), **fields})
    return Layout(stored["brief"], columns, stored.get("empty_note", ""))
