"""Tenants of a recorded GPU cluster, in Firefox, signed in with real tokens."""

import json
import re

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import alert_is_present

from tests.support import recordings
from tests.support.accounts import Account
from tests.support.waiting import eventually
from tests.web.access import rights
from tests.web.pages.reading import page
from tests.web.pages.test_browser import main_text

PREEMPTOR = "top-secret"


def with_a_victim_of_another_team():
    """Return the recording in which `urgent/victim` was preempted for a Job of `guest`, and not for `hotfix`."""
    recording = recordings.load("gpus-v0.19.2")
    hotfix = recording.workload_of("hotfix", "urgent")["metadata"]["uid"]
    (borrower,) = (item for item in recording.of_kind("Workload") if item["metadata"]["namespace"] == "guest")
    borrower["metadata"]["ownerReferences"][0]["name"] = PREEMPTOR
    victim = recording.workload_of("victim", "urgent")
    victim["status"] = json.loads(json.dumps(victim["status"]).replace(hotfix, borrower["metadata"]["uid"]))
    return recording


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    return new_module_cluster(with_a_victim_of_another_team())


@pytest.fixture(scope="module")
def service(cluster, module_serve):
    service = module_serve("--kubeconfig", cluster.kubeconfig, "--auth", "kubernetes", wait="ready")

    def is_loaded():
        reply = service.get("/v1/status", token=cluster.token)
        return reply.is_success and all(row["state"] != "loading" for row in reply.json()["rows"])

    eventually(is_loaded, "every source")
    return service


@pytest.fixture
def sign_in(browser, cluster, service):
    """`sign_in(*namespaces)` returns a new tenant of those, whose token the browser then sends."""

    def as_tenant_of(*namespaces):
        account = Account(cluster)
        for namespace in namespaces:
            account.grant(rights.LIST_WORKLOADS, rights.LOCAL_POSITIONS, namespace=namespace)
        browser.get(service.url.replace("//", f"//{account.name}:{account.token}@"))
        return account

    return as_tenant_of


@pytest.fixture
def read(browser, service):
    """`read(path)` opens a page, and returns the words of its content."""

    def open_page(path):
        browser.get(service.url + path)
        return " ".join(main_text(browser).split())

    return open_page


def test_what_is_hidden_is_not_called_none(sign_in, read):
    sign_in("racks")
    assert "None of yours" in read("/cohorts")
    assert "None of yours" in read("/pending-workloads?namespace=both")
    sign_in("guest")
    cohort = read("/cohort?name=research")
    assert "ClusterQueues (yours) 1" in cohort and "Pending (yours) 0" in cohort and "None." not in cohort
    assert "Nothing of yours is waiting" in read("/")
    assert "(yours)" not in read("/local-queue?namespace=guest&name=main")


def test_a_tenant_of_several_namespaces_gets_them_all_and_no_other(sign_in, read, browser):
    sign_in("light")
    assert re.search(r"Pending \(yours\) 1 .* Kueue pending \(all teams\) 2", read("/cluster-queue?name=by-usage"))
    sign_in("light", "heavy", "urgent", "again")
    assert "Pending (yours) 2" in read("/cluster-queue?name=by-usage")
    read("/pending-workloads")
    links = browser.find_elements(By.CSS_SELECTOR, "a[href^='./namespace?']")
    assert {link.text for link in links} == {"light", "heavy", "urgent", "again"}
    # Naming one namespace must not hide the tenant's others.
    assert "hog" in read("/why?namespace=light&job=modest")
    read("/why?job=victim")
    assert {"urgent", "again"} <= {link.text for link in browser.find_elements(By.CSS_SELECTOR, "main a")}


def test_a_job_that_another_team_preempted_says_so_and_names_nobody(sign_in, read, cluster, service):
    sign_in("urgent")
    story = read("/why?namespace=urgent&job=victim")
    assert "preempted" in story and "another namespace" in story
    assert PREEMPTOR in page(service, "/why?namespace=urgent&job=victim", token=cluster.token).text
    for path in (
        "/",
        "/why?job=victim",
        "/timeline",
        "/runs",
        "/conditions",
        "/workloads?columns=job,preempted_by,message",
    ):
        text = read(path)
        assert "victim" in text and PREEMPTOR not in text and "guest" not in text, path


def test_a_broken_queue_shows_on_every_page_that_has_it(sign_in, read):
    sign_in("setup")
    for path in ("/", "/problems", "/local-queue?namespace=setup&name=no-nodes", "/cluster-queue?name=no-nodes"):
        assert "misspelt (pool=Large)" in read(path), path
    for path in (
        "/",
        "/namespace?name=setup",
        "/local-queue?namespace=setup&name=nobody",
        "/cluster-queue?name=nobody",
    ):
        assert "namespaceSelector" in read(path), path


def test_a_topology_gets_advice_and_nothing_is_told_by_a_colour_or_a_zero_alone(sign_in, read, browser):
    sign_in("racks")
    advice = read("/why?namespace=racks&job=whole-rack")
    assert "7 GPUs in each Pod" in advice and "crumb-2 and crumb-3" in advice
    assert "first in line" in advice and "Position 0" not in advice
    read("/")
    rows = {row.text.split()[0]: row.text for row in browser.find_elements(By.CSS_SELECTOR, ".pair tbody tr")}
    assert {job for job, text in rows.items() if "never starts" in text} == {"huge-pod", "three-nodes"}
    assert "whole-rack" in rows


def test_a_caller_without_rights_is_told_which_role_to_ask_for(sign_in, read, service):
    account = sign_in()
    assert "kueue-board-user" in read("/")
    assert "kueue-board-metrics" in service.get("/metrics", token=account.token).text
    sign_in("racks")
    assert "kueue-board-admin" in read("/capacity")


def test_a_token_that_ends_is_told_how_to_get_another(sign_in, read, browser, cluster, service):
    """The API server issues no token for under ten minutes, so this one ends with its ServiceAccount."""
    account = sign_in("racks")
    assert "whole-rack" in read("/pending-workloads")
    cluster.delete(f"/api/v1/namespaces/default/serviceaccounts/{account.name}")
    eventually(lambda: service.get("/v1/jobs", token=account.token).status_code == 401, "the token to end")
    assert "expired" in service.get("/v1/jobs", token=account.token).json()["error"]

    # The browser asks for another token, and shows the page once that question is dismissed.
    browser.get(f"{service.url}/pending-workloads")
    eventually(lambda: alert_is_present()(browser), "the browser's question").dismiss()
    eventually(lambda: "may have expired" in main_text(browser), "the refusal")
    assert "kubectl create token" in main_text(browser) and "whole-rack" not in main_text(browser)
    sign_in("racks")
    assert "whole-rack" in read("/pending-workloads")
