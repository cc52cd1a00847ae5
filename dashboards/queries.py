"""Infinity queries, in the one plain form that all of the dashboards use."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from dashboards import Json
from dashboards.declarations import declared
from kueue_board.tables.catalog import table_named

INFINITY = {"type": "yesoreyeram-infinity-datasource", "uid": "${datasource}"}
PROMETHEUS = {"type": "prometheus", "uid": "${prometheus}"}

_META_TYPES = {"total": "number", "stale": "boolean", "warning": "string"}


def chosen(*variables: str) -> dict[str, str]:
    """Return filters that pass each variable as the parameter of the same name."""
    return {name: f"${{{name}:csv}}" for name in variables}


@dataclass(frozen=True)
class Query:
    """One of the service's tables, filtered. Variables belong in `filters`, where Infinity escapes them."""

    table: str
    filters: dict[str, str] = field(default_factory=dict)
    sort: str | None = None
    limit: int = 200
    top: bool = False
    """Only the top rows are wanted and the panel's title says how many, so a cut needs no notice."""
    refused: str | None = None
    """Where a filter is typed in: what to say when the service refuses it."""

    def where(self, **filters: str) -> "Query":
        """Return a copy with these filters added."""
        return replace(self, filters=self.filters | filters)

    def target(self, columns: Sequence[str], ref_id: str = "A") -> Json:
        """Return the Infinity query for these columns of the rows."""
        # Infinity sends the whole reply on to the browser, so ask for no more than is shown.
        parameters = {"columns": ",".join(columns), "limit": str(self.limit)}
        if self.sort:
            parameters["sort"] = self.sort
        types = {name: declared(self.table, name).infinity_type for name in columns}
        return self._target(ref_id, "rows", types, parameters)

    def meta_target(self, *keys: str) -> Json:
        """Return the Infinity query for these keys of `meta`: how many rows match, and whether to trust them."""
        return self._target("A", "meta", {key: _META_TYPES[key] for key in keys}, {"limit": "0"})

    def _target(self, ref_id: str, root: str, types: dict[str, str], parameters: dict[str, str]) -> Json:
        administrators_only = table_named(self.table).visible is None
        if administrators_only:
            parameters = parameters | {"if_closed": "warn"}
        pairs = [{"key": key, "value": value} for key, value in (self.filters | parameters).items()]
        return {
            "refId": ref_id,
            "datasource": INFINITY,
            "type": "json",
            "source": "url",
            "parser": "backend",
            "format": "table",
            "url": f"/v1/{self.table}",
            "url_options": {"method": "GET", "data": "", "params": pairs},
            "root_selector": root,
            "filters": [],
            "columns": [{"selector": name, "text": name, "type": kind} for name, kind in types.items()],
        }
