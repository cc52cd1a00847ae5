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
    """All that one dashboard's file holds."""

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
    """Return the panels, each with an id and a place on the grid. Those of a collapsed row go inside its heading."""
    ids = count(1)

    def place(panel: Json, *, x: int, y: int, width: int, height: int) -> Json:
        return {"id": next(ids), **panel, "gridPos": {"x": x, "y": y, "w": width, "h": height}}

    top_level: list[Json] = []
    y = 0
    for row in rows:
        collapsed: list[Json] = []
        if row.heading:
            heading = {"type": "row", "title": row.heading, "collapsed": row.collapsed, "panels": collapsed}
            top_level.append(place(heading, x=0, y=y, width=GRID_WIDTH, height=1))
            y += 1
        destination = collapsed if row.collapsed else top_level
        x = 0
        for panel in row.panels:
            body_height = row.height - 1 if panel.caption else row.height
            destination.append(place(panel.body, x=x, y=y, width=panel.width, height=body_height))
            if panel.caption:
                destination.append(place(panel.caption, x=x, y=y + body_height, width=panel.width, height=1))
            x += panel.width
        y += row.height
    return top_level
