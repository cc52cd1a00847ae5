import csv

import pytest

from kueue_board.wording.ranges import range_text
from tests.support import scenes
from tests.web.pages.reading import Html, page


def test_overview_shows_the_totals_and_the_borrowed_share(demo):
    (totals,) = demo.rows("summary")
    reply = demo.get("/")
    text = Html(reply.text).text
    assert f"Pending {totals['pending']} Can never start {totals['never_starting']}" in text
    assert "team-a 2 pending · 1 admitted nvidia.com/gpu in h100 6 of 4" in text
    assert '<rect class="borrowed" x="66.7%" width="33.3%"' in reply.text


def test_why_gives_the_verdict_the_trail_the_fit_and_the_blockers(demo):
    asked = {"namespace": "vision", "job": "waiter"}
    (verdict,) = demo.rows("why", **asked)
    html = page(demo, "/why", **asked)
    assert verdict["summary"] in html.text
    assert verdict["action"] in html.text
    assert "Quota blocked WaitingForQuota: see above." in html.text
    assert ["general", "cpu", "short", "3", "2", "1", "8"] in html.rows
    for blocker in demo.rows("blockers", **asked):
        assert blocker["blocker_workload"] in html.link(blocker["blocker"])


def test_an_estimate_is_only_ever_a_range(demo):
    row = demo.rows("pending-workloads", cluster_queue="east", limit=1)[0]
    span = range_text(row["eta_low_seconds"], row["eta_high_seconds"])
    assert f"Likely start {span} (80% range)" in page(demo, "/why", namespace="east", job=row["job"]).text
    median_only = page(demo, "/workloads", name=row["name"], columns="eta_seconds,estimated_start")
    assert median_only.rows == [["Likely start"], [span]]


def test_search_finds_a_job_by_its_name_a_part_of_it_or_a_child(demo):
    assert "It can never start as submitted" in page(demo, "/search", q="giant").text
    assert page(demo, "/search", q="GIAN").column("Job") == ["giant"]
    assert "JobSet never-together in train" in page(demo, "/search", q="never-together-a-0").text
    assert page(demo, "/search", q="speech/waiter").column("Job") == ["waiter"]
    assert page(demo, "/search", q="team-b").link("team-b")


def test_a_mistyped_or_ambiguous_name_offers_links(demo):
    assert "job=giant" in page(demo, "/why", 404, namespace="vision", job="gaint").link("giant")
    assert "job=giant" in page(demo, "/search", q="gaint").link("giant")
    assert page(demo, "/why", job="waiter").column("Namespace") == ["speech", "vision"]


def test_pages_of_a_sorted_table_hold_each_row_once_and_csv_holds_all(demo):
    expected = [row["job"] for row in demo.rows("jobs", namespace="east,west", sort="job")]
    html = page(demo, page(demo, "/jobs", namespace="east,west", limit=20).link("Job"))
    shown = html.column("Job")
    while len(shown) < len(expected):
        html = page(demo, html.link("Next"))
        shown += html.column("Job")
    assert shown == expected
    assert len(expected) > 40
    assert "Next" not in html.text
    assert [row["job"] for row in csv.DictReader(demo.get(html.link("CSV")).text.splitlines())] == expected
    assert page(demo, html.link("Job")).column("Job")[0] == expected[-1]


def test_a_page_past_the_end_says_so_and_leads_back(demo):
    html = page(demo, "/cohorts", offset=900)
    assert "past the last row" in html.text
    assert page(demo, html.link("Previous")).column("Name") == ["research", "shared"]


def test_dry_run_answers_for_each_queue_and_keeps_the_form_after_a_mistake(demo):
    asked = {"namespace": "vision", "pods": "1", "local_queue": ""}
    assert "Starts now" in page(demo, "/dry-run", **asked, requests="cpu=1", priority_class="").text
    assert "It can never start" in page(demo, "/dry-run", **asked, requests="cpu=1000").text
    mistake = demo.get("/dry-run", **asked, requests="cpu")
    assert mistake.status_code == 400
    assert "requests takes pairs such as cpu=1" in mistake.text
    assert 'name="requests" value="cpu"' in mistake.text


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/jobs?colour=red", 400, "jobs has no parameter"),
        ("/jobs?limit=201", 400, "limit must be a whole number from 1 to 200"),
        ("/jobs?offset=-1", 400, "offset must be"),
        ("/jobs?columns=colour", 400, "columns cannot be"),
        ("/workload?name=x", 400, "must give a namespace"),
        ("/cluster-queue?name=absent", 404, "No ClusterQueue named"),
        ("/cluster-queue?name=*", 404, "No ClusterQueue named"),
        ("/cluster-queue?name=east,west", 404, "No ClusterQueue named"),
        ("/?refresh=1", 400, "refresh must be a whole number from 5 to 3600"),
        ("/nothing", 404, "There is no such page"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(demo, path, status, said):
    assert said in page(demo, path, status, headers={"Accept": "text/html"}).text


def test_a_program_that_asks_for_an_unknown_path_is_told_of_the_tables(demo):
    assert "/v1/<table>" in demo.get("/nothing").json()["error"]


def test_a_missing_queue_has_a_page_that_shows_who_names_it(demo):
    html = page(demo, "/cluster-queue", name="nowhere")
    assert "What follows refers to that name" in html.text
    assert html.link("no-cluster-queue").startswith("/why?")


def test_a_workload_without_an_owner_is_listed_by_its_own_name(serve_objects):
    bare = scenes.workload("bare", {"cpu": "1"})
    del bare["metadata"]["ownerReferences"]
    service = serve_objects(bare, scenes.local_queue(), scenes.cluster_queue("other"))
    assert "wl-bare: ClusterQueueMissing" in page(service, page(service, "/pending-workloads").link("wl-bare")).text


def test_characters_that_reverse_a_line_are_not_passed_on(serve_objects):
    service = serve_objects(scenes.workload("a", {"cpu": "1"}, message="left\u202eright"))
    assert page(service, "/conditions").column("Message") == ["left right"]


def test_only_a_page_that_is_asked_to_refreshes_and_an_error_page_does_too(demo):
    assert "refresh" not in demo.get("/").headers
    assert demo.get(page(demo, "/").link("Refresh every 30 s")).headers["refresh"] == "30"
    assert demo.get("/cohort", name="absent", refresh=10).headers["refresh"] == "10"
    assert page(demo, "/jobs", namespace="east", refresh=10).link("Stop") == "/jobs?namespace=east"
