"""The service on a real API server, killed at random moments, against a ledger of Jobs that are deleted as they end."""

import json
import random
import stat
import threading
import time
from contextlib import contextmanager

import pytest

from kueue_board.model.times import parse_time
from tests.support.job_log import START, LoggedJob, LoggedRun, workload_at
from tests.support.postgres import PASSWORD
from tests.support.service import run_cli
from tests.support.waiting import eventually

KILLS = 3


def store(cluster, job, now):
    item = workload_at(job, now)
    item["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["name"] = "main"
    cluster.store([item])


def delete(cluster, job):
    path = f"/apis/kueue.x-k8s.io/{cluster.api_version}/namespaces/{job.namespace}/workloads/wl-{job.name}"
    cluster.http.delete(path).raise_for_status()


@contextmanager
def jobs_coming_and_going(cluster):
    """Yield the ledger, which is whole once the block has ended. Some Jobs live for less than a look."""
    draw, ledger, stop = random.Random(1), [], threading.Event()

    def work():
        running = []
        while running or not stop.is_set():
            now = int(time.time()) - START
            if not stop.is_set():
                job = LoggedJob(
                    f"job-{len(ledger)}", draw.choice(("speech", "vision")), "ada", draw.choice((1, 8)), now
                )
                job.runs = [LoggedRun(now, now + 10**6, "a100")]
                ledger.append(job)
                running.append((now + draw.choice((0, 2, 5)), job))
                store(cluster, job, now)
            for due, job in [entry for entry in running if entry[0] <= now]:
                running.remove((due, job))
                job.runs[0].end = int(time.time()) - START
                store(cluster, job, job.runs[0].end)
                delete(cluster, job)
            time.sleep(0.6)

    for namespace in ("speech", "vision"):
        cluster.ensure_namespace(namespace)
    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield ledger
    finally:
        stop.set()
        thread.join()


def gpu_seconds(job):
    return job.gpus * (job.runs[0].end - job.runs[0].start)


def recorded(service):
    """Each Job's GPU-seconds, once no run is open."""
    eventually(lambda: all(row["end"] for row in service.rows("runs")), "every run to end")
    rows = service.rows("runs")
    assert len({row["job"] for row in rows}) == len(rows)
    return {row["job"]: round(row["gpu_hours"] * 3600) for row in rows}


def written_until(service):
    return parse_time(eventually(lambda: service.rows("status", source="history")[0]["last_success"], "a first write"))


def watch_for(service, seconds):
    until = written_until(service) + seconds
    eventually(lambda: written_until(service) >= until, "the record to be written")


def test_on_sqlite_only_what_ended_unwatched_is_short_and_the_rows_say_so(new_cluster, serve, tmp_path):
    cluster, draw, environment = new_cluster(), random.Random(2), {"XDG_STATE_HOME": str(tmp_path)}
    service = serve("--kubeconfig", cluster.kubeconfig, env=environment)
    watched, since = [], written_until(service)
    with jobs_coming_and_going(cluster) as ledger:
        for _ in range(KILLS):
            watch_for(service, 4)
            time.sleep(draw.random())
            watched.append((since, written_until(service)))
            service.process.kill()
            service = serve("--kubeconfig", cluster.kubeconfig, env=environment)
            since = written_until(service)
    watch_for(service, 2)
    watched.append((since, written_until(service)))

    found = recorded(service)
    seen_to_end = [job for job in ledger if any(a < START + job.runs[0].end < b for a, b in watched)]
    assert len(seen_to_end) > 10
    assert {job.name: found[job.name] for job in seen_to_end} == {job.name: gpu_seconds(job) for job in seen_to_end}
    assert all(found.get(job.name, 0) <= gpu_seconds(job) + job.gpus for job in ledger)
    (total,) = service.rows("usage", group_by="none", **{"from": watched[0][0] * 1000})
    assert (round(total["gpu_hours"] * 3600), total["complete"]) == (sum(found.values()), False)
    assert service.rows("usage", group_by="none", **{"from": since * 1000})[0]["complete"]

    files = list((tmp_path / "kueue-board").iterdir())
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert service.stop() == 0
    ask = ["--kubeconfig", cluster.kubeconfig, "-o", "json"]
    reply = json.loads(run_cli("get", "usage", "group_by=none", *ask, env=environment).stdout)
    assert reply["rows"][0]["gpu_hours"] == total["gpu_hours"]
    job = seen_to_end[0]
    assert '"Finished"' in run_cli("why", job.name, "-n", job.namespace, *ask, env=environment).stdout


def test_two_replicas_on_postgresql_give_the_ledger_through_kills(new_cluster, serve, postgres):
    cluster, draw, environment = new_cluster(), random.Random(3), {"KUEUE_BOARD_HISTORY": postgres.new_database()}
    replicas = [serve("--kubeconfig", cluster.kubeconfig, env=environment, wait=None) for _ in range(2)]
    since = max(written_until(replica.wait("loaded")) for replica in replicas)
    with jobs_coming_and_going(cluster) as ledger:
        for turn in range(KILLS):
            watch_for(replicas[turn % 2 - 1], 2)
            time.sleep(draw.random())
            replicas[turn % 2].process.kill()
            replicas[turn % 2] = serve("--kubeconfig", cluster.kubeconfig, env=environment)

    for replica in replicas:
        watch_for(replica, 2)
        assert recorded(replica) == {job.name: gpu_seconds(job) for job in ledger}
        (total,) = replica.rows("usage", group_by="none", **{"from": since * 1000})
        assert total["gpu_hours"] == pytest.approx(sum(map(gpu_seconds, ledger)) / 3600, abs=1e-6)
        assert (total["runs"], total["complete"]) == (len(ledger), True)
        assert PASSWORD not in replica.output + replica.get("/v1/status").text
