"""Finding things by name, and recovering from a wrong one."""

import pytest

from tests.support import scenes
from tests.web.pages.reading import page


@pytest.fixture(scope="module")
def service(module_serve_objects):
    bare = scenes.workload("bare", {"cpu": "1"})
    del bare["metadata"]["ownerReferences"]
    return module_serve_objects(
        scenes.flavor(),
        scenes.cluster_queue("cq", {"f": {"cpu": 8}}),
        scenes.cluster_queue("held", {"f": {"cpu": 8}}, stopPolicy="Hold"),
        *(scenes.local_queue(namespace=name) for name in ("team", "vision", "jobs")),
        *(scenes.workload(f"pre-train-{index}", {"cpu": "1"}) for index in range(20)),
        scenes.workload("train", {"cpu": "1"}, namespace="vision"),
        scenes.workload("sweep", {"cpu": "1"}, namespace="jobs", kind="RayJob"),
        bare,
        scenes.core("Job", "forgotten", "lonely", spec={"suspend": True}),
        scenes.core("Job", "backup", "system", spec={}),
    )


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [
        ("job.batch/train", "Job train in vision"),
        ("vision/job.batch/train", "Job train in vision"),
        ("workload.kueue.x-k8s.io/wl-train", "Job train in vision"),
        ("jobs/sweep", "RayJob sweep in jobs"),
        ("wl-bare", "Workload wl-bare in team"),
    ],
)
def test_a_name_is_found_as_kubectl_prints_it(service, typed, verdict):
    html = page(service, "/search", q=typed)
    assert verdict in html.text
    assert f"{verdict.split()[1]}: PendingEvaluation" in page(service, html.link("The whole diagnosis")).text


def test_a_queue_is_found_as_kubectl_prints_it(service):
    assert page(service, "/search", q="clusterqueue.kueue.x-k8s.io/held").link("held") == "/cluster-queue?name=held"


def test_an_exact_match_comes_first_however_many_contain_it(service):
    html = page(service, "/search", q="Train")
    assert html.column("Job")[:2] == ["train", "pre-train-0"]
    assert "15 of 21" in html.text


def test_a_job_of_another_namespace_is_offered(service):
    for html in (page(service, "/search", q="team/train"), page(service, "/why", 404, namespace="team", job="train")):
        assert "That name exists in vision." in html.text
        assert html.link("vision") == "/why?namespace=vision&job=train"


def test_a_workload_without_an_owner_goes_by_its_own_name(service):
    assert page(service, "/search", q="bar").column("Job") == ["wl-bare"]
    assert page(service, "/timeline", workload="wl-bare").column("Job") == ["wl-bare"]


def test_a_mistyped_filter_offers_links_that_keep_the_other_filters(service):
    html = page(service, "/pending-workloads", namespace="vison", reason="PendingEvaluation")
    assert html.text.count("No namespace 'vison' is known.") == 1
    assert html.link("vision") == "/pending-workloads?reason=PendingEvaluation&namespace=vision"
    assert "Choose from: jobs , lonely , system , team , vision" in page(service, "/jobs", namespace="qqq").text
    html = page(service, "/jobs", reason="NotQueued,PendingEvaluaton")
    assert len(page(service, html.link("PendingEvaluation")).column("Job")) == 23
    assert page(service, "/cluster-queue", 404, name="hled").link("held") == "/cluster-queue?name=held"


def test_a_namespace_without_a_queue_has_a_page(service):
    html = page(service, "/namespace", name="lonely")
    assert (html.column("Job"), "No Namespace" in html.text) == (["forgotten"], False)
    assert "Nothing in it uses Kueue" in page(service, page(service, "/why", job="backup").link("system")).text
    page(service, "/namespace", 404, name="absent")


def test_a_stopped_queue_has_nothing_free(service):
    assert page(service, "/quotas").column("Free now") == ["8", "0"]
