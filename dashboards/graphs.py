"""Panels on Prometheus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

from dashboards import Json
from dashboards.layout import Panel
from dashboards.links import Page
from dashboards.queries import PROMETHEUS
from dashboards.styles import fixed, override

DASHED = {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}, "custom.fillOpacity": 0, "custom.lineWidth": 2}


@dataclass(frozen=True)
class Series:
    """A PromQL expression, with the legend and the style of its lines."""

    expression: str
    legend: str
    style: Json = field(default_factory=dict)


def graph(
    title: str,
    description: str,
    series: Sequence[Series],
    *,
    width: int,
    unit: str = "short",
    stacked: bool = False,
    empty: str = "No samples in this time range",
    colours: Mapping[str, str] | None = None,
    link: tuple[Page, str] | None = None,
) -> Panel:
    """Return a graph over time.

    `colours` go by legend text. `link` is a dashboard, and the label that sets its variable of that name.
    """
    targets = []
    overrides = []
    for ref_id, line in zip(ascii_uppercase, series, strict=False):
        targets.append(_target(ref_id, line) | {"range": True})
        if line.style:
            overrides.append(override("byFrameRefID", ref_id, line.style))
    for legend, colour in (colours or {}).items():
        overrides.append(override("byName", legend, {"color": fixed(colour)}))

    defaults: Json = {
        "unit": unit,
        "min": 0,
        "noValue": empty,
        "color": {"mode": "palette-classic"},
        "custom": {
            "drawStyle": "line",
            "lineInterpolation": "stepAfter",
            "lineWidth": 1 if stacked else 2,
            "fillOpacity": 35 if stacked else 0,
            "showPoints": "never",
            "stacking": {"mode": "normal" if stacked else "none", "group": "A"},
        },
    }
    if link:
        page, label = link
        defaults["links"] = [page.link(f"Open {page.heading}", {label: f"${{__field.labels.{label}}}"})]
    body = {
        "type": "timeseries",
        "title": title,
        "description": description,
        "datasource": PROMETHEUS,
        "targets": targets,
        "fieldConfig": {"defaults": defaults, "overrides": overrides},
        "options": {
            "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
            "tooltip": {"mode": "multi", "sort": "desc"},
        },
    }
    return Panel(body, width)


def bars(title: str, description: str, series: Series, *, width: int, colour: str, empty: str) -> Panel:
    """Return a panel with one bar for each series of an instant query, in the query's order."""
    body = {
        "type": "bargauge",
        "title": title,
        "description": description,
        "datasource": PROMETHEUS,
        # These set $__interval, the step of a subquery.
        "interval": "1m",
        "maxDataPoints": 2000,
        "targets": [_target("A", series) | {"instant": True, "range": False}],
        "fieldConfig": {
            "defaults": {"unit": "short", "min": 0, "noValue": empty, "color": fixed(colour)},
            "overrides": [],
        },
        "options": {
            "reduceOptions": {"values": False, "calcs": ["last"], "fields": ""},
            "orientation": "horizontal",
            "displayMode": "basic",
            "valueMode": "text",
            "namePlacement": "left",
            "showUnfilled": True,
            "sizing": "manual",
            "minVizHeight": 16,
            "maxVizHeight": 28,
            "text": {"titleSize": 13, "valueSize": 13},
        },
    }
    return Panel(body, width)


def _target(ref_id: str, series: Series) -> Json:
    return {"refId": ref_id, "datasource": PROMETHEUS, "expr": series.expression, "legendFormat": series.legend}
