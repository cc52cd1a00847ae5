"""The forms, in Firefox."""

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from tests.support.waiting import eventually
from tests.web.pages.test_browser import main_text, phone

MANIFEST = """\
apiVersion: batch/v1
kind: Job
metadata: {name: pasted, namespace: racks}
spec:
  parallelism: 3
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-required-topology: rack}
    spec:
      containers:
      - resources: {limits: {nvidia.com/gpu: 8}}
"""


@pytest.fixture(scope="module")
def gpus(recorded_service):
    return recorded_service("gpus-v0.19.2")


def shows(browser, text):
    eventually(lambda: text in main_text(browser), text)


def fill(browser, name, text):
    field = browser.find_element(By.NAME, name)
    field.clear()
    field.send_keys(text, Keys.ENTER)


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/dry-run?namespace=racks&requests=memory=16", "requests"),
        ("/dry-run?namespace=raks&requests=cpu=1", "namespace"),
        ("/what-if?cluster_queue=both&nominal_quota=4", "resource"),
        ("/timeline?from=yesterday", "from"),
    ],
)
def test_on_a_phone_a_message_comes_once_under_its_field_and_before_any_answer(browser, gpus, path, field):
    with phone(browser):
        browser.get(gpus.url + path)
        (message,) = browser.find_elements(By.CSS_SELECTOR, "[role=alert]")
        box = browser.find_element(By.NAME, field).rect
        assert message.is_displayed()
        assert 0 <= message.rect["y"] - box["y"] - box["height"] < 16
        assert all(card.rect["y"] > box["y"] for card in browser.find_elements(By.CSS_SELECTOR, "section.card"))
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_pasted_manifest_is_answered_and_stays_in_its_field(browser, gpus):
    browser.get(f"{gpus.url}/dry-run")
    browser.find_element(By.LINK_TEXT, "Paste a manifest instead").click()
    browser.find_element(By.NAME, "manifest").send_keys(MANIFEST)
    browser.find_element(By.CSS_SELECTOR, "main button").click()
    shows(browser, "can never")
    assert browser.find_element(By.NAME, "manifest").get_property("value") == MANIFEST
    assert browser.current_url == f"{gpus.url}/dry-run"


def test_an_option_opens_a_filled_form_that_can_be_changed(browser, gpus):
    browser.get(f"{gpus.url}/why?namespace=racks&job=whole-rack")
    browser.find_element(By.LINK_TEXT, "Try it").click()
    shows(browser, "Starts now")
    assert browser.find_element(By.NAME, "topology").get_property("value").endswith(":rack")
    fill(browser, "pods", "40")
    shows(browser, "can never")
    assert "It takes the place of job-whole-rack" in main_text(browser)


def test_a_what_if_by_clicks_and_then_a_drain(browser, gpus):
    browser.get(f"{gpus.url}/what-if")
    browser.find_element(By.LINK_TEXT, "both").click()
    browser.find_element(By.PARTIAL_LINK_TEXT, "nvidia.com/gpu in ").click()
    fill(browser, "nominal_quota", "+8")
    shows(browser, "goes from 8 to 16")
    # The quota's fields are still filled, and must not go with the drain.
    fill(browser, "drain", "rack=r1")
    shows(browser, "Drain 2 Nodes: t2 and t3.")
    assert [cell.text for cell in browser.find_elements(By.CSS_SELECTOR, "td[data-label=Job]")] == [
        "crumb-2",
        "crumb-3",
    ]
    fill(browser, "drain", "rak=r1")
    shows(browser, "Did you mean rack?")


def test_fair_share_indents_a_queue_under_its_cohort(browser, gpus):
    child = next(row for row in gpus.rows("fair-share") if row["depth"])
    browser.get(f"{gpus.url}/fair-share")
    indent = browser.execute_script("return getComputedStyle(document.querySelector('td.below a'), '::before').content")
    assert "└" in indent
    assert browser.find_element(By.CSS_SELECTOR, "td.below").text == child["name"]
