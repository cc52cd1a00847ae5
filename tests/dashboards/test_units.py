"""A column of Grafana has one unit, so tables of quotas and Nodes keep bytes apart."""

import pytest

from tests.dashboards.test_contract import ZOO, Screen


def unit_of(panel, column):
    for override in panel["fieldConfig"]["overrides"]:
        if override["matcher"]["options"] == column:
            return next(setting["value"] for setting in override["properties"] if setting["id"] == "unit")
    return None


@pytest.mark.parametrize("dashboard", ["overview", "cluster-queue", "local-queue", "capacity"])
def test_memory_is_in_bytes_and_not_among_the_cores(recorded_service, dashboard):
    screen = Screen(dashboard, recorded_service(ZOO).http)
    shown = set()
    for panel in screen.panels:
        # A share's resource is whichever dominates, and its rows must stay in order of rank.
        if panel["type"] != "table" or panel["targets"][0]["url"] == "/v1/fair-share":
            continue
        rows = screen[panel["title"]]
        if "nominal" in rows and "resource" in rows:
            shown |= {(resource, unit_of(panel, "nominal")) for resource in rows["resource"]}
    assert {pair for pair in shown if pair[0] in ("cpu", "memory")} == {("cpu", "sishort"), ("memory", "bytes")}
