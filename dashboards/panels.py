"""Panels on the service's tables. Types, units and the words on each column come from the declarations."""

from collections.abc import Sequence

from dashboards import Json, styles
from dashboards.board import Panel
from dashboards.columns import Shown
from dashboards.declarations import declared
from dashboards.notices import UNREADABLE, caption
from dashboards.queries import INFINITY, Query


def table(
    title: str,
    about: str,
    query: Query,
    columns: Sequence[Shown],
    *,
    width: int,
    empty: str,
    only_positive: str | None = None,
) -> Panel:
    """`only_positive` names a column; rows where it is not above zero are dropped in the browser."""
    shown = [each.column for each in columns]
    linked = (name for each in columns if each.link for name in each.link.variables.values())
    hidden = [name for name in dict.fromkeys(linked) if name and name not in shown]
    overrides = [styles.override("byName", each.column, _cell(query, each)) for each in columns]
    overrides += [styles.override("byName", name, styles.HIDDEN | {"noValue": ""}) for name in hidden]
    custom = {"align": "auto", "cellOptions": {"type": "auto"}, "minWidth": 90}
    body = _body("table", title, about, query, columns, hidden)
    body["fieldConfig"] = {"defaults": {"noValue": empty, "custom": custom}, "overrides": overrides}
    body["options"] = {"showHeader": True, "cellHeight": "sm"}
    if only_positive:
        positive = {"fieldName": only_positive, "config": {"id": "greater", "options": {"value": 0}}}
        options = {"type": "include", "match": "all", "filters": [positive]}
        body["transformations"].append({"id": "filterByValue", "options": options})
    return Panel(body, width, caption(query, width))


def figures(title: str, about: str, query: Query, columns: Sequence[Shown], *, width: int, size: int = 32) -> Panel:
    """The values of a query's only row, side by side."""
    overrides = [styles.override("byName", each.column, _figure(query, each)) for each in columns]
    body = _body("stat", title, about, query, columns, [])
    body["fieldConfig"] = {"defaults": {"noValue": UNREADABLE, **styles.steps(styles.PLAIN)}, "overrides": overrides}
    body["options"] = styles.stat_options(size, named=True)
    return Panel(body, width)


def _body(kind: str, title: str, about: str, query: Query, columns: Sequence[Shown], hidden: list[str]) -> Json:
    names = [each.column for each in columns] + hidden
    glossary = [f"- **{each.label}**: {declared(query.table, each.column).description}" for each in columns]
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
    # Grafana has one setting for "no rows" and for "null", so each column takes back the second meaning.
    properties: Json = {"displayName": shown.label, "noValue": "–"}
    if unit := declared(query.table, shown.column).grafana_unit:
        properties["unit"] = unit
    if shown.link:
        properties["links"] = [shown.link.to_json(shown.column)]
    if shown.width:
        properties["custom.width"] = shown.width
    if "thresholds" in shown.style:
        properties |= styles.COLOURED
    return properties | shown.style


def _figure(query: Query, shown: Shown) -> Json:
    return {name: value for name, value in _cell(query, shown).items() if not name.startswith("custom.")}
