"""The selectors at the top of a dashboard."""

from dataclasses import replace

from dashboards import Json
from dashboards.queries import INFINITY, PROMETHEUS, Query

_ALL = {"text": ["All"], "value": ["$__all"]}
_ON_LOAD = 1
_ON_TIME_RANGE_CHANGE = 2
_ALPHABETICAL = 1
_MOST_OPTIONS = 10_000
_SHOWN = 0
_HIDDEN = 2


def infinity_source(*, hidden: bool = False) -> Json:
    """Return the choice among Infinity data sources, that is, among clusters."""
    return {
        "type": "datasource",
        "name": "datasource",
        "label": "Data source",
        "query": INFINITY["type"],
        # The chart's data source. Where it is absent, Grafana takes the first of this type.
        "current": {"text": "Kueue", "value": "kueue"},
        "hide": _HIDDEN if hidden else _SHOWN,
    }


def prometheus_source() -> Json:
    return {"type": "datasource", "name": "prometheus", "label": "Prometheus", "query": PROMETHEUS["type"]}


def names(
    name: str, label: str, query: Query, column: str = "name", *, many: bool = True, all_value: str = "*"
) -> Json:
    """Return a choice among the values of one column. If PromQL uses it too, `all_value` must be `.*`."""
    target = replace(query, limit=_MOST_OPTIONS).target([column], ref_id="variable")
    # Infinity throws on the field-less frame of an empty list. A computed column is there even then.
    target["computed_columns"] = [{"selector": column, "text": "__value", "type": "string"}]
    wrapped = {"refId": "variable", "queryType": "infinity", "query": "", "infinityQuery": target}
    return _choice(name, label, INFINITY, wrapped, all_value=all_value if many else None)


def label_values(name: str, label: str, series: str, *, only: str | None = None) -> Json:
    """Return a choice among the values of the Prometheus label `name`: of any number, or of one, at first `only`."""
    query = {"refId": "variable", "query": f"label_values({series}, {name})"}
    variable = _choice(name, label, PROMETHEUS, query, all_value=None if only else ".*")
    if only:
        variable["current"] = {"text": only, "value": only}
    return variable


def series_names(name: str, label: str, series: str, pattern: str) -> Json:
    """Return a choice of any number among what `pattern` captures from each series.

    The pattern sees a series as `metric{label="value",…}`.
    """
    query = {"refId": "variable", "query": series}
    return _choice(name, label, PROMETHEUS, query, all_value=".*") | {"regex": f"/{pattern}/"}


def text(name: str, label: str, description: str, default: str = "") -> Json:
    """Return a box to type in."""
    return {
        "type": "textbox",
        "name": name,
        "label": label,
        "description": description,
        "query": default,
        "current": {"text": default, "value": default},
    }


def _choice(name: str, label: str, datasource: Json, query: Json, *, all_value: str | None) -> Json:
    """Return a choice among a query's results: of any number if there is an `all_value`, and else of one."""
    selection: Json = {"multi": False, "includeAll": False}
    if all_value:
        selection = {"multi": True, "includeAll": True, "allValue": all_value, "current": _ALL}
    return {
        "type": "query",
        "name": name,
        "label": label,
        "datasource": datasource,
        "query": query,
        # Each refresh moves the time range, and a variable that reloads drops a value that is not among its options.
        "refresh": _ON_LOAD if datasource == INFINITY else _ON_TIME_RANGE_CHANGE,
        "sort": _ALPHABETICAL,
        "options": [],
        **selection,
    }
