"""On a real API server: what cannot be read never looks empty."""

from tests.support.accounts import Account, rule
from tests.support.waiting import eventually
from tests.web.pages.reading import page


def test_a_forbidden_table_gives_the_access_message_and_the_rest_still_shows(recorded_cluster, serve):
    account = Account(recorded_cluster("zoo-v0.19.2"))
    account.grant(rule("kueue.x-k8s.io", "workloads localqueues", "list watch"))
    service = serve("--kubeconfig", account.kubeconfig)
    refusal = "ClusterQueues cannot be read: forbidden; grant list and watch on clusterqueues"
    assert refusal in page(service, "/quotas", 403).text
    assert refusal in page(service, "/cluster-queue", 403, name="absent").text
    overview = page(service, "/")
    assert f"Quota, by cohort {refusal}" in overview.text
    assert "Not everything is known" in overview.text
    queue = page(service, "/cluster-queue", name="basic")
    assert f"Quota {refusal}" in queue.text
    assert queue.link("giant").startswith("/why?")


def test_an_outage_marks_pages_stale_and_a_service_that_never_loaded_says_so(new_cluster, serve):
    cluster = new_cluster("single-queue-v0.19.2")
    service = serve("--kubeconfig", cluster.kubeconfig)
    assert "Stale" not in page(service, "/workloads").text
    cluster.api_server.kill()
    eventually(lambda: "Stale: some of this is as of" in page(service, "/workloads").text, "the stale notice")
    assert len(page(service, "/workloads").column("Job")) == 6
    for path in ("/", f"/namespace?name={service.rows('namespaces')[0]['name']}", "/search?q=a"):
        eventually(lambda path=path: page(service, path).text.count("cannot be reached") == 1, f"one cause on {path}")
    late = serve("--kubeconfig", cluster.kubeconfig, wait="alive")
    assert "Not available right now" in page(late, "/", 503).text
    assert page(late, "/status").column("Source")
