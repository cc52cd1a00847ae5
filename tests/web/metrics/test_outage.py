from tests.support.waiting import eventually
from tests.web.metrics.scrapes import Scrape


def test_a_replica_keeps_its_figures_through_an_outage_and_says_that_they_are_stale(new_cluster, serve):
    cluster = new_cluster("single-queue-v0.19.2")
    service = serve("--kubeconfig", cluster.kubeconfig)

    def scrape_with(stale, state):
        metrics = Scrape(service.get("/metrics").text)
        assert (metrics.total("stale"), metrics.total("source_state", source="workloads", state=state)) == (stale, 1)
        return metrics

    before = eventually(lambda: scrape_with(0, "ok"))
    cluster.api_server.kill()
    during = eventually(lambda: scrape_with(1, "stale"))
    assert (before.total("pending_workloads"), during.total("pending_workloads")) == (3, 3)
    assert during.total("watch_restarts_total") > before.total("watch_restarts_total")
