"""What the service's table declarations say about a column, in Infinity's and Grafana's terms."""

from dataclasses import dataclass

from dashboards import Json, styles
from dashboards.links import DataLink, link_for
from kueue_board.tables.catalog import table_named
from kueue_board.tables.declare import label_of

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
    infinity_type: str
    grafana_unit: str | None
    description: str
    label: str
    link: DataLink | None
    style: Json


def declared(table: str, name: str) -> Declared:
    columns = table_named(table).by_name
    if name not in columns:
        raise LookupError(f"a dashboard shows {name!r}, but {table} declares only: {', '.join(columns)}")
    column = columns[name]
    # Left to itself, Grafana adds milliseconds to times that lie close together.
    unit = {"number": _GRAFANA_UNITS[column.unit], "time": "dateTimeAsIso"}.get(column.type)
    # A panel mixes names of several kinds, so "Name" alone would not say of what.
    label = label_of(column.link.to) if name == "name" and column.link else column.label
    colours = {value: styles.TONE_COLOURS[tone] for value, tone in column.tones.items()}
    style = styles.WRAPPED if column.prose else {}
    if colours:
        style = styles.yes_no(colours[True], colours[False]) if column.type == "boolean" else styles.by_value(colours)
    link = link_for(table_named(table), column)
    return Declared(_INFINITY_TYPES[column.type], unit, column.description, label, link, style)
