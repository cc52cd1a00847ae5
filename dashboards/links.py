"""The dashboards' uids, and the links that lead from one dashboard to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from dashboards import Json
from kueue_board.tables.declare import Column, Table


class Page(StrEnum):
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
        return self.page.link(self.title, {name: _cell(column, clicked) for name, column in self.variables.items()})


def link_for(table: Table[Any], column: Column[Any]) -> DataLink | None:
    """The dashboard for what the column is declared to link to, if there is one."""
    if (link := column.link) is None or link.many:
        return None
    name, kind = column.name, f"{column.name}_kind"
    namespace = next((each for each in (link.namespace, "namespace") if each in table.by_name), None)
    job = {"namespace": namespace, "job": name, "job_kind": kind if kind in table.by_name else None}
    return {
        "job": DataLink("Why is it pending?", Page.WHY, job),
        "workload": DataLink("Why is it pending?", Page.WHY, job),
        "namespace": DataLink("Open its queues", Page.LOCAL_QUEUE, {"namespace": name}),
        "local_queue": DataLink("Open this LocalQueue", Page.LOCAL_QUEUE, {"namespace": namespace, link.to: name}),
        "cluster_queue": DataLink("Open this ClusterQueue", Page.CLUSTER_QUEUE, {link.to: name}),
        "cohort": DataLink("Open its capacity", Page.CAPACITY, {link.to: name}),
        "flavor": DataLink("Open its capacity", Page.CAPACITY, {link.to: name}),
    }.get(link.to)


def _cell(column: str | None, clicked: str) -> str:
    if column is None:
        return ""
    return "${__value.raw}" if column == clicked else f"${{__data.fields.{column}}}"


def navigation(current: Page) -> list[Json]:
    """Buttons for the other dashboards. They carry no filters: "All" means nothing to a single-choice variable."""
    off = dict.fromkeys(("asDropdown", "includeVars", "keepTime", "targetBlank"), False)
    button = {"type": "link", "icon": "dashboard", "tags": [], "tooltip": "", **off}
    return [button | page.link(page.heading, {}) for page in Page if page != current]
