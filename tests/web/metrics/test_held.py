"""The held resources, and the hours that a real Prometheus makes of them."""

import re
import time

import httpx
import pytest
import yaml

from kueue_board.model import kinds
from kueue_board.model.steps import finish
from kueue_board.web.metrics.held import ZERO_SECONDS, HeldCounter
from tests.dashboards.reading import DASHBOARDS, panels_of
from tests.history.following import Followed
from tests.support import tools
from tests.support.job_log import GPU, START, LoggedJob, LoggedRun, workload_at
from tests.support.processes import Process, clean_environment, free_port
from tests.support.scenes import Scene
from tests.support.viewer import Viewer
from tests.support.waiting import eventually, eventually_equal
from tests.web.metrics.queries import ROOT
from tests.web.metrics.scrapes import Scrape, scrape

(DOCUMENTED,) = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/usage.md").read_text(), re.DOTALL)
USAGE = DASHBOARDS["usage"]
(ON_THE_DASHBOARD,) = (panel["targets"][0]["expr"] for panel in panels_of(USAGE) if panel["type"] == "bargauge")


def test_what_is_held_is_what_the_admitted_workloads_have():
    scene = Scene.of("gpus-v0.19.2")
    scraped = scrape(scene)
    expected = {row["namespace"]: row["admitted_gpu"] for row in scene.rows("summary", group_by="namespace")}
    assert scraped.sums("held_resources", "namespace", resource=GPU) == {k: v for k, v in expected.items() if v}
    assert scraped.total("user_held_resources") is None


def test_a_series_ends_with_zeros_and_a_stale_replica_has_none():
    labels = ("cq", "vision", "lq", "a100", GPU)
    followed = Followed()
    counter = HeldCounter(by_user=False)

    def held(followed):
        return finish(counter.count(followed.scoped().view)).by_queue

    followed.play([LoggedJob("train", "vision", "ada", 8, 0, [LoggedRun(10, 100, "a100")])], 50)
    assert held(followed)[labels] == 8
    followed.store.report(kinds.WORKLOADS, state="stale")
    assert held(followed) == {}
    followed.store.report(kinds.WORKLOADS, state="ok")
    followed.apply(99)
    assert held(followed)[labels] == 8
    followed.play([LoggedJob("train", "vision", "ada", 8, 0, [LoggedRun(10, 100, "a100")])], 99 + ZERO_SECONDS)
    assert dict(held(followed))[labels] == 0
    followed.apply(100 + ZERO_SECONDS)
    assert held(followed) == {}


def test_prometheus_gives_the_hours_of_usage_with_two_replicas_and_through_a_restart(new_cluster, serve, tmp_path):
    cluster, port = new_cluster(), free_port()
    flags = "--kubeconfig", cluster.kubeconfig, "--metrics-by-user"
    witness, *replicas = [each.wait("loaded") for each in [serve(*flags, wait=None) for _ in range(3)]]

    def aim_at(services):
        (tmp_path / "next").write_text(yaml.safe_dump([{"targets": [f"127.0.0.1:{each.port}" for each in services]}]))
        (tmp_path / "next").replace(tmp_path / "targets.yaml")

    def ask(query, **more):
        reply = httpx.get(f"http://127.0.0.1:{port}/api/v1/query", params={"query": query, **more}, trust_env=False)
        return reply.json()["data"]["result"] if reply.is_success else []

    def scraped():
        try:
            return len(ask("up == 1"))
        except httpx.TransportError:
            return 0

    def store(job, end=None):
        now = int(time.time()) - START
        job.runs = [LoggedRun(job.runs[0].start if end else now, now if end else now + 9999, "a100")]
        item = workload_at(job, now)
        item["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["name"] = "main"
        cluster.ensure_namespace(job.namespace)
        cluster.store([item])

    aim_at(replicas)
    job = {"job_name": "kueue-board", "honor_labels": True, "file_sd_configs": [{"files": ["targets.yaml"]}]}
    (tmp_path / "config.yaml").write_text(
        yaml.safe_dump({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
    )
    command = [tools.program("prometheus"), "--config.file=config.yaml", f"--web.listen-address=127.0.0.1:{port}"]
    prometheus = Process(command, tmp_path / "prometheus.log", clean_environment(tmp_path))
    try:
        eventually_equal(scraped, 2)
        short, long = LoggedJob("short", "speech", "a", 2, 0), LoggedJob("long", "vision", "b", 8, 0)
        store(short)
        store(long)
        time.sleep(8)
        store(short, end=True)
        time.sleep(4)
        assert Scrape(witness.get("/metrics").text).sums("user_held_resources", "user", resource=GPU) == {
            "a": 0,
            "b": 8,
        }
        for each in replicas:
            each.stop()
        time.sleep(6)
        aim_at([serve(*flags)])
        eventually_equal(scraped, 1)
        time.sleep(2)
        end = int(time.time())
        query = DOCUMENTED.replace("[7d:1m]", "[10m:1s]").replace("/ 60", "/ 3600")
        unbridged = ask(query.replace("[5m]", "[1ms]"), time=end)
        hours, shown = (
            {each["metric"]["namespace"]: float(each["value"][1]) for each in ask(expr, time=end)}
            for expr in (query, Viewer(USAGE, witness.http, {}, (end - 600, end)).interpolate(ON_THE_DASHBOARD))
        )
    finally:
        prometheus.terminate()
    table = {row["namespace"]: row["gpu_hours"] for row in eventually(lambda: witness.rows("usage", to=end * 1000))}
    assert shown == pytest.approx(hours)
    # A second each for whole-second times, the service's look, the scrape and the step.
    assert hours == {
        each.namespace: pytest.approx(table[each.namespace], abs=4 * each.gpus / 3600) for each in (short, long)
    }
    assert sum(float(each["value"][1]) for each in unbridged) < sum(hours.values()) - 4 * long.gpus / 3600
