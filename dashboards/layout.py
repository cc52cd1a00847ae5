"""A whole dashboard: its variables, and its panels laid out on Grafana's grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from dashboards import Json
from dashboards.links import Page, navigation

GRID_WIDTH = 24
SCHEMA_VERSION = 41


@dataclass(frozen=True)
class Panel:
    """A panel without its place. The caption, if any, is a second panel that takes the last line of that place."""

    body: Json
    width: int
    caption: Json | None = None


@dataclass(frozen=True)
class PanelRow:
    """Panels side by side, under an optional heading."""

    height: int
    panels: Sequence[Panel]
    heading: str | None = None
    collapsed: bool = False
    """Grafana asks for its data only once the heading is clicked. Only for the last row."""


@dataclass(frozen=True)
class Dashboard:
    page: Page
    description: str
    variables: Sequence[Json]
    rows: Sequence[PanelRow]
    time_range: str | None = None
    refresh: str = "1m"

    def to_json(self) -> Json:
        return {
            "uid": self.page.uid,
            "title": f"Kueue / {self.page.heading}",
            "description": self.description,
            "tags": ["kueue", "kueue-board"],
            "schemaVersion": SCHEMA_VERSION,
            "editable": False,
            "graphTooltip": 1,
            "refresh": self.refresh,
            "time": {"from": f"now-{self.time_range or '1h'}", "to": "now"},
            # Shown even where the time range does nothing: hiding it would hide the refresh button too.
            "timepicker": {"hidden": False},
            "timezone": "browser",
            "links": navigation(self.page),
            "templating": {"list": list(self.variables)},
            "panels": _lay_out(self.rows),
        }


def _lay_out(rows: Sequence[PanelRow]) -> list[Json]:
    ids = count(1)

    def at(panel: Json, x: int, y: int, width: int, height: int) -> Json:
        return {"id": next(ids), **panel, "gridPos": {"x": x, "y": y, "w": width, "h": height}}

    placed: list[Json] = []
    y = 0
    for row in rows:
        hidden: list[Json] = []
        if row.heading:
            heading = {"type": "row", "title": row.heading, "collapsed": row.collapsed, "panels": hidden}
            placed.append(at(heading, 0, y, GRID_WIDTH, 1))
            y += 1
        x, into = 0, hidden if row.collapsed else placed
        for panel in row.panels:
            into.append(at(panel.body, x, y, panel.width, row.height - (1 if panel.caption else 0)))
            if panel.caption:
                into.append(at(panel.caption, x, y + row.height - 1, panel.width, 1))
            x += panel.width
        y += row.height
    return placed
