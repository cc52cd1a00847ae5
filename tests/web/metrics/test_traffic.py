from tests.support.scenes import Scene
from tests.web.metrics.scrapes import Replica, Scrape


def test_requests_are_counted_by_route_and_never_by_the_callers_path():
    replica = Replica(Scene.of("single-queue-v0.19.2"))
    for path in ("/healthz", "/v1/workloads", "/v1/workloads?job=invented", "/v1/workloads?limit=-1", "/v1/invented"):
        replica.get(path)
    for path in ("/invented", "/invented/a/b"):
        assert replica.get(path).status_code == 404
    metrics = replica.scrape()
    assert "invented" not in metrics.text
    assert metrics.sums("http_requests_total", "code") == {"200": 3, "400": 1, "404": 3}
    assert metrics.sums("http_requests_total", "code", route="/v1/workloads") == {"200": 2, "400": 1}
    by_route = metrics.sums("http_requests_total", "route")
    assert metrics.sums("http_request_duration_seconds_bucket", "route", le="+Inf") == by_route
    assert metrics.total("http_request_duration_seconds_sum") > 0
    assert "_created" not in metrics.text
    bounds = metrics.sums("http_request_duration_seconds_bucket", "le")
    assert set(bounds) == {"0.005", "0.025", "0.1", "0.25", "1.0", "2.5", "10.0", "+Inf"}


def test_a_scrape_is_compressed_only_on_request():
    replica = Replica(Scene.of("zoo-v0.19.2"))
    packed, plain = (replica.get("/metrics", **{"accept-encoding": each}) for each in ("br, gzip", "identity"))
    assert (packed.headers["content-encoding"], plain.headers.get("content-encoding")) == ("gzip", None)
    assert (
        Scrape(packed.text).sums("quota_nominal", "flavor") == Scrape(plain.text).sums("quota_nominal", "flavor") != {}
    )
