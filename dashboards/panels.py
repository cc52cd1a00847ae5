"""Panels on the service's tables. Types, units, labels, links and tones come from the declarations."""

from collections.abc import Sequence

from dashboards import Json, styles
from dashboards.columns import Shown
from dashboards.declarations import declared
from dashboards.layout import Panel
from dashboards.notices import caption, unanswered
from dashboards.queries import INFINITY, Query

_PIXELS_PER_LETTER = 8
_CELL_PADDING = 15


def table(
    title: str,
    about: str,
    query: Query,
    columns: Sequence[Shown],
    *,
    width: int,
    empty: str,
    captioned: bool = True,
) -> Panel:
    """Return a table of the query's rows.

    A table needs no caption where another on the dashboard would say the same.
    """
    shown_names = [shown.column for shown in columns]
    linked = _read_by_links(query, columns)
    hidden = [name for name in linked if name not in shown_names]

    cells = {shown.column: _cell(query, shown) for shown in columns}
    for name in hidden:
        cells[name] = dict(styles.HIDDEN)
    for name in linked:
        # A link gets another column's text as it is displayed, so a null there must display as nothing.
        cells[name]["noValue"] = ""
    # Grafana 11.6 fits a row's height to its last wrapped column only, so there the others do not wrap.
    wrapped = [cell for cell in cells.values() if cell.get("custom.wrapText")]
    for cell in wrapped[:-1]:
        cell.update(styles.WRAPPED_FROM_12)

    overrides = [styles.override("byName", name, cell) for name, cell in cells.items()]
    custom = {"align": "auto", "cellOptions": {"type": "auto"}, "minWidth": 90}
    body = _body("table", title, about, query, columns, hidden)
    body["fieldConfig"] = {"defaults": {"noValue": empty, "custom": custom}, "overrides": overrides}
    body["options"] = {"showHeader": len(columns) > 1, "cellHeight": "sm"}
    return Panel(body, width, caption(query, width) if captioned else None)


def figures(title: str, about: str, query: Query, columns: Sequence[Shown], *, width: int, size: int = 32) -> Panel:
    """Return a panel with the values of a query's only row, side by side."""
    overrides = [styles.override("byName", shown.column, _figure(query, shown)) for shown in columns]
    body = _body("stat", title, about, query, columns, [])
    body["fieldConfig"] = {
        "defaults": {"noValue": unanswered(query), **styles.steps(styles.PLAIN)},
        "overrides": overrides,
    }
    body["options"] = styles.stat_options(size, named=True)
    return Panel(body, width)


def tiles(title: str, about: str, query: Query, name: str, amount: Shown, *, width: int, empty: str) -> Panel:
    """Return a panel with one tile for each row, in the colour of its amount."""
    body = _body("stat", title, about, query, [Shown(name), amount], [])
    # A field with a display name would give it to every tile, in place of the row's name.
    tile = {"noValue": "–", "unit": declared(query.table, amount.column).grafana_unit, **amount.style}
    nothing = {"noValue": empty, "color": styles.fixed("transparent")}
    body["fieldConfig"] = {"defaults": nothing, "overrides": [styles.override("byName", amount.column, tile)]}
    body["options"] = styles.stat_options(18, named=True) | {
        "reduceOptions": {"values": True, "calcs": [], "fields": "", "limit": query.limit},
        "orientation": "auto",
        "colorMode": "background_solid",
        "text": {"titleSize": 11, "valueSize": 18},
    }
    return Panel(body, width, caption(query, width))


def _read_by_links(query: Query, columns: Sequence[Shown]) -> list[str]:
    """Return the columns whose values the links of other columns pass on, each once."""
    names = []
    for shown in columns:
        link = shown.link or declared(query.table, shown.column).link
        if link is None:
            continue
        for name in link.variables.values():
            if name and name != shown.column and name not in names:
                names.append(name)
    return names


def _body(kind: str, title: str, about: str, query: Query, columns: Sequence[Shown], hidden: list[str]) -> Json:
    """Return what all these panels have: the query, the columns' order, and a description that explains each."""
    names = [shown.column for shown in columns] + hidden
    glossary = []
    for shown in columns:
        column = declared(query.table, shown.column)
        glossary.append(f"- **{shown.label or column.label}**: {column.description}")
    # Infinity returns the fields in alphabetical order.
    order = {"id": "organize", "options": {"indexByName": {name: index for index, name in enumerate(names)}}}
    return {
        "type": kind,
        "title": title,
        "description": "\n".join([about, "", *glossary]),
        "datasource": INFINITY,
        "targets": [query.target(names)],
        "transformations": [order],
    }


def _cell(query: Query, shown: Shown) -> Json:
    """Return a column's properties in a table: the declared ones, overridden by the panel's."""
    column = declared(query.table, shown.column, in_bytes=query.filters.get("in_bytes") == "true")
    label = shown.label or column.label
    # Grafana has one setting for "no rows" and for "null", so each column takes back the second meaning.
    properties: Json = {"displayName": label, "noValue": "–"}
    if column.grafana_unit:
        properties["unit"] = column.grafana_unit
    link = shown.link or column.link
    if link:
        properties["links"] = [link.to_json(shown.column)]
    if shown.width:
        properties["custom.width"] = max(shown.width, _PIXELS_PER_LETTER * len(label) + _CELL_PADDING)
    style = column.style | shown.style
    if "thresholds" in style:
        properties |= styles.COLOURED
    return properties | style


def _figure(query: Query, shown: Shown) -> Json:
    """Return a column's properties without those that only a table understands."""
    return {name: value for name, value in _cell(query, shown).items() if not name.startswith("custom.")}
