"""What the service's table declarations say about a column, in Infinity's and Grafana's terms."""

from dataclasses import dataclass
from typing import Any

from dashboards import Json, styles
from dashboards.links import DataLink, link_for
from kueue_board.tables.catalog import table_named
from kueue_board.tables.declare import Column
from kueue_board.wording.cells import label_of

_INFINITY_TYPES = {"string": "string", "number": "number", "boolean": "boolean", "time": "timestamp"}
# Grafana has one unit for a column. Where cores and bytes share one, SI prefixes read as Kubernetes' do: 500 m, 4 G.
_GRAFANA_UNITS = {
    None: "locale",
    "cores": "locale",
    "bytes": "bytes",
    "seconds": "s",
    "ratio": "percentunit",
    "base units": "sishort",
}


@dataclass(frozen=True)
class Declared:
    """How a column is parsed and shown, unless a panel says otherwise."""

    infinity_type: str
    grafana_unit: str | None
    description: str
    label: str
    link: DataLink | None
    style: Json


def declared(table_name: str, name: str, *, in_bytes: bool = False) -> Declared:
    """Return what a table declares about a column, for rows that may all be `in_bytes`. Raise if it has no such."""
    table = table_named(table_name)
    if name not in table.by_name:
        raise LookupError(f"a dashboard shows {name!r}, but {table_name} declares only: {', '.join(table.by_name)}")
    column = table.by_name[name]
    # A panel mixes names of several kinds, so "Name" alone would not say of what.
    label = label_of(column.link.to) if name == "name" and column.link and column.link.to != "object" else column.label
    return Declared(
        infinity_type=_INFINITY_TYPES[column.type],
        grafana_unit=_grafana_unit(column, in_bytes),
        description=column.description,
        label=label,
        link=link_for(table, column),
        style=_style(column),
    )


def _grafana_unit(column: Column[Any], in_bytes: bool) -> str | None:
    if in_bytes and column.unit == "base units":
        return _GRAFANA_UNITS["bytes"]
    if column.type == "number":
        return _GRAFANA_UNITS[column.unit]
    if column.type == "time":
        # Left to itself, Grafana adds milliseconds to times that lie close together.
        return "dateTimeAsIso"
    return None


def _style(column: Column[Any]) -> Json:
    """Return the properties that colour a code by its tone, or that wrap prose."""
    if not column.tones:
        return styles.WRAPPED if column.prose else {}
    colours = {value: styles.TONE_COLOURS[tone] for value, tone in column.tones.items()}
    if column.type == "boolean":
        return styles.yes_no(colours[True], colours[False])
    return styles.by_value(colours)
