from urllib.parse import urlsplit

from kueue_board.web.pages import PAGES
from tests.web.pages.markup import MARKUP
from tests.web.pages.reading import crawl, page


def test_every_link_of_the_demo_leads_somewhere_and_every_page_and_job_is_reached(demo):
    pages = crawl(demo)
    assert {urlsplit(path).path for path in pages} == {f"/{name}" for name in PAGES} - {"/search"}
    diagnoses = " ".join(html.text for path, html in pages.items() if path.startswith("/why?"))
    assert not [row["job"] for row in demo.rows("workloads") if f"{row['job']}: {row['reason']}" not in diagnoses]


def test_markup_is_text_on_every_page_and_breaks_no_link(marked_up):
    pages = crawl(marked_up)
    for path, status in (("/search", 200), ("/why", 404), ("/dry-run", 400), ("/cohort", 404), ("/jobs", 400)):
        asked = dict.fromkeys(("q", "job", "namespace", "requests", "name"), MARKUP)
        pages[f"{path}?typed"] = page(marked_up, path, status, **asked)
    pages["/dry-run?answered"] = page(marked_up, "/dry-run", namespace=f"vision{MARKUP}", requests="cpu=1")
    change = {"cluster_queue": f"basic{MARKUP}", "resource": "cpu", "nominal_quota": 20}
    for path in ("/what-if", "/what-if-changes"):
        pages[f"{path}?answered"] = page(marked_up, path, **change)
    pages["/replay?answered"] = page(marked_up, "/replay", **change, **{"from": "now-7d"})
    pages["/timeline?typed"] = page(marked_up, "/timeline", 400, to=MARKUP)
    assert not [path for path, html in pages.items() if html.names & {"blink", "onblink", "script", "style"}]
    showing = {urlsplit(path).path for path, html in pages.items() if MARKUP in html.text}
    assert {f"/{name}" for name in PAGES} - showing == {
        "/browse",
        "/status",
        "/tables",
        "/why-steps",
        "/options",
        "/what-if-problems",
        "/outside-kueue",
    }
