"""A real Prometheus scrapes two replicas of one cluster, with authentication on, and runs the History dashboard."""

import math
import re
from collections import Counter

import httpx
import pytest
import yaml

from tests.support import tools
from tests.support.accounts import Account
from tests.support.processes import Process, clean_environment, free_port
from tests.support.waiting import eventually, eventually_equal
from tests.web.metrics.queries import alert_queries, panel_queries, variable_queries


class Prometheus:
    def __init__(self, process, http):
        self._process, self._http = process, http

    def ask(self, expr):
        """Each series' labels and value, with the dashboard's variables at their defaults."""
        expr = re.sub(r"\$[a-z]\w*", ".*", expr.replace("$resource", "cpu"))
        self._process.require_running()
        try:
            reply = self._http.get("/api/v1/query", params={"query": expr})
        except httpx.TransportError as error:
            raise AssertionError(error) from None
        assert reply.status_code == 200, reply.text
        return [(each["metric"], float(each["value"][1])) for each in reply.json()["data"]["result"]]

    def panel(self, title, label, index=0):
        expr = [query.expr for query in panel_queries() if query.owner.startswith(title)][index]
        return {labels.get(label): value for labels, value in self.ask(expr) if value}


@pytest.fixture(scope="module")
def cluster(recorded_cluster):
    return recorded_cluster("zoo-v0.19.2")


@pytest.fixture(scope="module")
def replicas(cluster, module_serve):
    flags = "--kubeconfig", cluster.kubeconfig, "--auth", "kubernetes"
    return [each.wait("loaded") for each in [module_serve(*flags, token=cluster.token, wait=None) for _ in range(2)]]


@pytest.fixture(scope="module")
def prometheus(cluster, replicas, tmp_path_factory):
    folder, port, account = tmp_path_factory.mktemp("prometheus"), free_port(), Account(cluster)
    account.grant({"nonResourceURLs": ["/metrics"], "verbs": ["get"]})
    # The labels that the Prometheus operator gives to a target.
    targets = [
        {"targets": [f"127.0.0.1:{each.port}"], "labels": {"namespace": "kueue-board", "pod": f"pod-{each.port}"}}
        for each in replicas
    ]
    job = {"honor_labels": True, "static_configs": targets}
    jobs = [
        {**job, "job_name": "kueue-board", "authorization": {"credentials": account.token}},
        {**job, "job_name": "no-token"},
    ]
    (folder / "config.yaml").write_text(yaml.safe_dump({"global": {"scrape_interval": "3s"}, "scrape_configs": jobs}))
    command = [tools.program("prometheus"), "--config.file=config.yaml", f"--web.listen-address=127.0.0.1:{port}"]
    process = Process(command, folder / "prometheus.log", clean_environment(folder))
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http:
            server = Prometheus(process, http)
            scraped = "count(count by (instance) (kueue_board_pending_workloads))"
            eventually_equal(lambda: server.ask(scraped), [({}, 2)])
            yield server
    finally:
        process.terminate()


def test_only_the_job_with_a_token_is_let_in(prometheus):
    eventually_equal(lambda: [value for _, value in prometheus.ask('up{job="no-token"}')], [0, 0])
    refused = 'sum(kueue_board_http_requests_total{route="/metrics", code="401"}) > 0'
    assert eventually(lambda: prometheus.ask(refused))


@pytest.mark.parametrize(
    ("title", "label"),
    [
        ("Pending Workloads by reason", "reason"),
        ("Pending by ClusterQueue", "cluster_queue"),
        ("Pending by n", "namespace"),
    ],
)
def test_two_replicas_do_not_double_a_count(prometheus, replicas, title, label):
    def agrees():
        rows = replicas[0].rows("pending-workloads")
        assert rows and prometheus.panel(title, label) == Counter(row[label] for row in rows)
        return True

    eventually(agrees)


def test_two_replicas_do_not_double_quota_or_demand(prometheus, replicas):
    quotas, (summary,) = replicas[0].rows("quotas", resource="cpu"), replicas[0].rows("summary")
    reserved, nominal = (sum(row[column] or 0 for row in quotas) for column in ("reserved", "nominal"))
    eventually_equal(
        lambda: [prometheus.panel("Demand against quota", None, index).get(None) for index in range(3)],
        pytest.approx([reserved, summary["pending_cpu"], nominal]),
    )


@pytest.mark.parametrize("query", [*panel_queries(), *variable_queries()], ids=lambda query: query.owner)
def test_each_query_of_the_dashboard_has_an_answer(prometheus, query):
    if "source_state" in query.expr:
        eventually_equal(lambda: prometheus.ask(query.expr), [])
    else:
        answer = eventually(lambda: prometheus.ask(query.expr))
        assert all(math.isfinite(value) for _, value in answer)
        assert all(any(label in labels for labels, _ in answer) for label in query.shown if label != "cluster")


def test_the_alerts_find_what_is_wrong_in_the_recording_once(prometheus, replicas):
    exprs = {query.owner: query.expr for query in alert_queries()}
    never = [
        row for row in replicas[0].rows("summary", group_by="namespace,local_queue,reason") if row["never_starting"]
    ]
    eventually_equal(
        lambda: sorted(
            (each["namespace"], each["reason"], n) for each, n in prometheus.ask(exprs["KueueWorkloadNeverStarts"])
        ),
        sorted((row["namespace"], row["reason"], row["never_starting"]) for row in never),
    )
    for alert, expr in exprs.items():
        # Whether a wait is long depends on the day that the test runs.
        if alert != "KueueWorkloadWaitsLong":
            expected = not alert.startswith(("KueueBoard", "KueueNotWorking"))
            eventually(lambda expr=expr, expected=expected: bool(prometheus.ask(expr)) == expected, alert)
