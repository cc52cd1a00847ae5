"""Panels on the service's tables. Types, units, labels, links and tones come from the declarations."""

from collections.abc import Sequence

from dashboards import Json, styles
from dashboards.columns import Shown
from dashboards.declarations import declared
from dashboards.layout import Panel
from dashboards.notices import caption, unanswered
from dashboards.queries import INFINITY, Query

_PIXELS_PER_LETTER, _CELL_PADDING = 8, 15


def table(
    title: str,
    about: str,
    query: Query,
    columns: Sequence[Shown],
    *,
    width: int,
    empty: str,
    only_positive: str | None = None,
    captioned: bool = True,
) -> Panel:
    """`only_positive` names a column; rows where it is not above zero are dropped in the browser.

    A table needs no caption where another on the dashboard would say the same.
    """
    shown = [each.column for each in columns]
    links = (each.link or declared(query.table, each.column).link for each in columns)
    linked = [
        name
        for column, link in zip(shown, links, strict=True)
        if link
        for name in link.variables.values()
        if name and name != column
    ]
    hidden = [name for name in dict.fromkeys(linked) if name not in shown]
    cells = {each.column: _cell(query, each) for each in columns}
    cells.update({name: dict(styles.HIDDEN) for name in hidden})
    for name in linked:
        # A link gets another column's text as it is displayed, so a null there must display as nothing.
        cells[name]["noValue"] = ""
    # Grafana 11.6 fits a row's height to its last wrapped column only, so there the others do not wrap.
    for cell in [cell for cell in cells.values() if cell.get("custom.wrapText")][:-1]:
        cell.update(styles.WRAPPED_FROM_12)
    overrides = [styles.override("byName", name, cell) for name, cell in cells.items()]
    custom = {"align": "auto", "cellOptions": {"type": "auto"}, "minWidth": 90}
    body = _body("table", title, about, query, columns, hidden)
    body["fieldConfig"] = {"defaults": {"noValue": empty, "custom": custom}, "overrides": overrides}
    body["options"] = {"showHeader": len(columns) > 1, "cellHeight": "sm"}
    if only_positive:
        positive = {"fieldName": only_positive, "config": {"id": "greater", "options": {"value": 0}}}
        options = {"type": "include", "match": "all", "filters": [positive]}
        body["transformations"].append({"id": "filterByValue", "options": options})
    return Panel(body, width, caption(query, width) if captioned else None)


def figures(title: str, about: str, query: Query, columns: Sequence[Shown], *, width: int, size: int = 32) -> Panel:
    """The values of a query's only row, side by side."""
    overrides = [styles.override("byName", each.column, _figure(query, each)) for each in columns]
    body = _body("stat", title, about, query, columns, [])
    body["fieldConfig"] = {
        "defaults": {"noValue": unanswered(query), **styles.steps(styles.PLAIN)},
        "overrides": overrides,
    }
    body["options"] = styles.stat_options(size, named=True)
    return Panel(body, width)


def tiles(title: str, about: str, query: Query, name: str, amount: Shown, *, width: int, empty: str) -> Panel:
    """One tile for each row, in the colour of its amount."""
    body = _body("stat", title, about, query, [Shown(name), amount], [])
    # A field with a display name would give it to every tile, in place of the row's name.
    heat = {"noValue": "–", "unit": declared(query.table, amount.column).grafana_unit, **amount.style}
    nothing = {"noValue": empty, "color": styles.fixed("transparent")}
    body["fieldConfig"] = {"defaults": nothing, "overrides": [styles.override("byName", amount.column, heat)]}
    body["options"] = styles.stat_options(18, named=True) | {
        "reduceOptions": {"values": True, "calcs": [], "fields": "", "limit": query.limit},
        "orientation": "auto",
        "colorMode": "background_solid",
        "text": {"titleSize": 11, "valueSize": 18},
    }
    return Panel(body, width, caption(query, width))


def _body(kind: str, title: str, about: str, query: Query, columns: Sequence[Shown], hidden: list[str]) -> Json:
    names = [each.column for each in columns] + hidden
    declarations = ((each, declared(query.table, each.column)) for each in columns)
    glossary = [f"- **{each.label or column.label}**: {column.description}" for each, column in declarations]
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
    column = declared(query.table, shown.column)
    label = shown.label or column.label
    # Grafana has one setting for "no rows" and for "null", so each column takes back the second meaning.
    properties: Json = {"displayName": label, "noValue": "–"}
    if column.grafana_unit:
        properties["unit"] = column.grafana_unit
    if link := shown.link or column.link:
        properties["links"] = [link.to_json(shown.column)]
    if shown.width:
        properties["custom.width"] = max(shown.width, _PIXELS_PER_LETTER * len(label) + _CELL_PADDING)
    style = column.style | shown.style
    return properties | (styles.COLOURED if "thresholds" in style else {}) | style


def _figure(query: Query, shown: Shown) -> Json:
    return {name: value for name, value in _cell(query, shown).items() if not name.startswith("custom.")}
