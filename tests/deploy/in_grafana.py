"""Opens every dashboard in the Grafana of `docker compose up --wait`, and saves pictures in build/grafana.

It needs a Docker engine, so it runs only when named: make test WORKERS=0 ARGS=tests/deploy/in_grafana.py
"""

import os

import pytest
from selenium.webdriver.common.by import By

from dashboards.notices import UNREADABLE
from tests.dashboards.reading import DASHBOARDS, panels_of
from tests.support.manifests import ROOT
from tests.support.waiting import eventually

GRAFANA = f"http://127.0.0.1:{os.environ.get('GRAFANA_PORT', '3000')}"
PICTURES = ROOT / "build" / "grafana"
PIXELS_PER_GRID_ROW = 38


def test_grafana_opens_at_the_overview(browser):
    browser.get(GRAFANA)
    eventually(lambda: DASHBOARDS["overview"]["title"] in browser.title, "the Overview")


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_panel_is_drawn_without_an_error(browser, name):
    def count(selector):
        return len(browser.find_elements(By.CSS_SELECTOR, selector))

    def drawn():
        assert count('[data-testid^="data-testid Panel header "]') >= sum(bool(each["title"]) for each in panels)
        assert count('[aria-label="Panel loading bar"]') == 0
        assert count('[data-testid="data-testid Panel status error"]') == 0
        assert UNREADABLE not in browser.find_element(By.TAG_NAME, "body").text
        return count('[role="gridcell"], .uplot')

    panels = [each for each in panels_of(DASHBOARDS[name]) if each in DASHBOARDS[name]["panels"]]
    # Grafana loads only the panels that are in view.
    rows = max(each["gridPos"]["y"] + each["gridPos"]["h"] for each in panels)
    browser.set_window_size(1800, rows * PIXELS_PER_GRID_ROW + 500)
    browser.get(f"{GRAFANA}/d/{DASHBOARDS[name]['uid']}?from=now-5m&to=now&refresh=10s")
    PICTURES.mkdir(parents=True, exist_ok=True)
    try:
        eventually(drawn, "every panel")
    finally:
        browser.save_screenshot(PICTURES / f"{name}.png")
