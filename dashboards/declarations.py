"""What the service's table declarations say about a column, in Infinity's and Grafana's terms."""

from dataclasses import dataclass

from kueue_board.tables.catalog import table_named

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


def declared(table: str, name: str) -> Declared:
    columns = table_named(table).by_name
    if name not in columns:
        raise LookupError(f"a dashboard shows {name!r}, but {table} declares only: {', '.join(columns)}")
    column = columns[name]
    unit = _GRAFANA_UNITS[column.unit] if column.type == "number" else None
    return Declared(_INFINITY_TYPES[column.type], unit, column.description)
