"""The dashboards' uids, and the links that lead from one dashboard to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from dashboards import Json
from kueue_board.tables.declare import Column, Table


class Page(StrEnum):
    """A dashboard, by the name of its file."""

    OVERVIEW = "overview"
    CLUSTER_QUEUE = "cluster-queue"
    LOCAL_QUEUE = "local-queue"
    WHY = "why"
    CAPACITY = "capacity"
    USAGE = "usage"
    HISTORY = "history"

    @property
    def uid(self) -> str:
        return f"kueue-board-{self}"

    @property
    def heading(self) -> str:
        return _HEADINGS[self]

    def link(self, title: str, variables: dict[str, str]) -> Json:
        """Return a link that opens this dashboard with these variables set."""
        # Without the data source, a link would land on the default one, which may be another cluster's.
        parameters = ["${datasource:queryparam}", *(f"var-{name}={value}" for name, value in variables.items())]
        return {"title": title, "url": f"/d/{self.uid}?{'&'.join(parameters)}"}


_HEADINGS = {
    Page.OVERVIEW: "Overview",
    Page.CLUSTER_QUEUE: "ClusterQueue",
    Page.LOCAL_QUEUE: "LocalQueue",
    Page.WHY: "Why is my Job pending?",
    Page.CAPACITY: "Capacity",
    Page.USAGE: "Usage",
    Page.HISTORY: "History",
}


@dataclass(frozen=True)
class DataLink:
    """Opens `page` with its variables set from the columns of the clicked row (variable -> column).

    None empties a variable, which would otherwise keep its value when the link stays on the same dashboard.
    Grafana does not escape what it puts in a link, so the columns must hold Kubernetes names, never free text.
    """

    title: str
    page: Page
    variables: Mapping[str, str | None]

    def to_json(self, clicked: str) -> Json:
        """Return the link as it is written for the column `clicked`."""
        return self.page.link(self.title, {name: _cell(column, clicked) for name, column in self.variables.items()})


def link_for(table: Table[Any], column: Column[Any]) -> DataLink | None:
    """Return the link to the dashboard for what the column is declared to name, if there is one."""
    link = column.link
    if link is None or link.many:
        return None
    name = column.name
    namespace = _first_declared(table, link.namespace, "namespace")
    match link.to:
        case "job" | "workload":
            kind = _first_declared(table, f"{name}_kind")
            return DataLink("Why is it pending?", Page.WHY, {"namespace": namespace, "job": name, "job_kind": kind})
        case "namespace":
            return DataLink("Open its queues", Page.LOCAL_QUEUE, {"namespace": name})
        case "local_queue":
            return DataLink("Open this LocalQueue", Page.LOCAL_QUEUE, {"namespace": namespace, "local_queue": name})
        case "cluster_queue":
            return DataLink("Open this ClusterQueue", Page.CLUSTER_QUEUE, {"cluster_queue": name})
        case "cohort" | "flavor":
            return DataLink("Open its capacity", Page.CAPACITY, {link.to: name})
    return None


def _first_declared(table: Table[Any], *names: str | None) -> str | None:
    """Return the first of these names that is a column of the table."""
    return next((name for name in names if name in table.by_name), None)


def _cell(column: str | None, clicked: str) -> str:
    """Return Grafana's placeholder for a column's value in the clicked row."""
    if column is None:
        return ""
    return "${__value.raw}" if column == clicked else f"${{__data.fields.{column}}}"


def navigation(current: Page) -> list[Json]:
    """Return buttons for the other dashboards.

    They carry no filters: "All" means nothing to a single-choice variable.
    """
    off = dict.fromkeys(("asDropdown", "includeVars", "keepTime", "targetBlank"), False)
    button = {"type": "link", "icon": "dashboard", "tags": [], "tooltip": "", **off}
    return [button | page.link(page.heading, {}) for page in Page if page != current]
