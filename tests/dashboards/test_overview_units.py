"""A column of Grafana has one unit, so the Overview keeps bytes apart."""

from tests.dashboards.test_contract import ZOO, Screen


def test_memory_is_in_bytes_and_not_among_the_gpus(recorded_service):
    screen = Screen("overview", recorded_service(ZOO).http)
    title = "10 fullest quotas of memory and storage"
    assert "memory" not in screen["10 fullest quotas"]["resource"]
    assert "memory" in screen[title]["resource"]
    (panel,) = (panel for panel in screen.panels if panel["title"] == title)
    units = {
        override["matcher"]["options"]: setting["value"]
        for override in panel["fieldConfig"]["overrides"]
        for setting in override["properties"]
        if setting["id"] == "unit"
    }
    assert (units["reserved"], units["nominal"]) == ("bytes", "bytes")
