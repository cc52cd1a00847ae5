"""Runs a dashboard's queries, and returns what the preview page needs to draw it."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import httpx

from dashboards import Json
from tests.support.infinity import QueryFailedError
from tests.support.viewer import Viewer

_POINTS = 240


def collect(
    dashboard: Json,
    service: httpx.Client,
    prometheus: httpx.Client | None,
    choices: Mapping[str, Sequence[str]],
    seconds: float,
) -> Json:
    """Return the dashboard with each panel's data frames or error, over the last `seconds`."""
    end = time.time()
    start = end - seconds
    viewer = Viewer(dashboard, service, choices, (start, end))
    panels = []
    for panel in dashboard["panels"]:
        panels += [panel, *panel.get("panels", ())]  # A collapsed row holds its panels.
    frames: dict[int, list[Json]] = {panel["id"]: [] for panel in panels}
    errors: dict[int, str] = {}
    for panel in panels:
        for target in panel.get("targets", []):
            try:
                if "expr" not in target:
                    fields = [asdict(field) for field in viewer.run(target)]
                    frames[panel["id"]].append({"refId": target["refId"], "fields": fields})
                elif prometheus:
                    frames[panel["id"]] += _series(prometheus, target, viewer, start, end)
            except QueryFailedError as error:
                errors[panel["id"]] = str(error)
    span = [start * 1000, end * 1000]
    return {"dashboard": dashboard, "values": viewer.values, "frames": frames, "errors": errors, "range": span}


def _series(prometheus: httpx.Client, target: Json, viewer: Viewer, start: float, end: float) -> list[Json]:
    """Run a PromQL target, and return a data frame for each series."""
    query = {"query": viewer.interpolate(target["expr"])}
    if target.get("instant"):
        reply = prometheus.post("/api/v1/query", data=query | {"time": end})
    else:
        span = {"start": start, "end": end, "step": (end - start) / _POINTS}
        reply = prometheus.post("/api/v1/query_range", data=query | span)
    if reply.is_error:
        raise QueryFailedError(f"{reply.status_code} from Prometheus: {reply.text}")
    return [_frame(target, series) for series in reply.json()["data"]["result"]]


def _frame(target: Json, series: Json) -> Json:
    """Return one series of Prometheus' reply as a Grafana data frame."""
    labels = series["metric"]
    legend = re.sub(r"\{\{(\w+)\}\}", lambda placeholder: labels.get(placeholder[1], ""), target["legendFormat"])
    samples = series.get("values") or [series["value"]]
    times = [seconds * 1000 for seconds, _ in samples]
    values = [None if value == "NaN" else float(value) for _, value in samples]
    config = {"displayNameFromDS": legend}
    return {
        "refId": target["refId"],
        "fields": [
            {"name": "Time", "type": "time", "values": times},
            {"name": "Value", "type": "number", "values": values, "labels": labels, "config": config},
        ],
    }
