"""The measurements. Each yields lines of the report."""

import random
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from kueue_board.model.pending import QueueKey
from tests.support import recordings, tools
from tests.support.cluster import Cluster
from tests.support.service import Service

from .churn import CHANGES_PER_SECOND, REFRESH_SECONDS, VIEWERS, churn
from .nodes import add_nodes
from .probes import Timer, cpu_seconds, peak_mib, percentile, serve_everything, wait_until
from .realistic import COHORT_SIZE, Realistic
from .stalled import READERS, stall

STATED_VISIBILITY_SECONDS = 0.110
"""The quickest that Kueue 0.19.2 gave the first 1,000 of 10,000 on two cores. Used where no Kueue runs."""
_CHURN_SECONDS = 60
_READY_CPU_SECONDS = 21.5


class Measurement(NamedTuple):
    work: str
    result: str
    target: str = ""
    met: bool | None = None


def ratio(work: str, ours: float, baseline: float, name: str, most: float, unit: str = "ms") -> Measurement:
    scale = 1000 if unit == "ms" else 1
    result = f"{ours * scale:.3g} {unit}; {name} {baseline * scale:.3g} {unit}; {ours / baseline:.2f} ×"
    return Measurement(work, result, f"{most} ×", ours <= most * baseline)


@contextmanager
def _loaded(home: Path, kubeconfig: Path) -> Iterator[tuple[Service, float]]:
    started = time.monotonic()
    service = Service(home, "--kubeconfig", kubeconfig)
    try:
        service.wait("alive")
        wait_until(lambda: service.get("/readyz").is_success, "the service to load")
        yield service, time.monotonic() - started
    finally:
        service.stop()


def _wait_for_positions(service: Service) -> None:
    wait_until(lambda: not service.table("pending-workloads", limit=0)["meta"]["warning"], "every queue's positions")


def _relist(cluster: Cluster, service: Service) -> None:
    cluster.api_server.kill()
    wait_until(lambda: service.states()["workloads"] != "ok", "the outage to show")
    cluster.api_server.start()
    wait_until(lambda: {*service.states(add_ons=True).values()} <= {"ok", "absent"}, "everything to be listed again")


def one_queue(home: Path, kubeconfig: Path | None, queue: str) -> Iterator[Measurement]:
    """With a kubeconfig, against that cluster's own Kueue; `queue` must hold some 10,000 pending Workloads."""
    if kubeconfig is None:
        with Cluster(home / "queue", recordings.backlog(10_000)) as cluster:
            yield from _one_queue(home, cluster.kubeconfig, "team-0000", STATED_VISIBILITY_SECONDS, "stated for Kueue")
        return
    path = QueueKey("", queue).path("v1beta2")
    command = [tools.program("kubectl"), "--kubeconfig", kubeconfig, "get", "--raw"]

    def seconds(target: str) -> float:
        started = time.perf_counter()
        subprocess.run([*command, target], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    # What kubectl itself takes to start and connect is taken off.
    baseline = statistics.median(seconds(path) - seconds("/livez/ping") for _ in range(30))
    yield from _one_queue(home, kubeconfig, queue, baseline, "Kueue's call")


def _one_queue(home: Path, kubeconfig: Path, queue: str, baseline: float, name: str) -> Iterator[Measurement]:
    with _loaded(home, kubeconfig) as (service, _):
        time.sleep(10)
        # No two requests are alike, so none is answered from the cache.
        paths = (f"/v1/pending-workloads?cluster_queue={queue}&limit=1000&offset={89 * step}" for step in range(100))
        yield ratio(
            "1,000 rows of a queue of 10,000, never asked before", Timer(service).median(paths), baseline, name, 0.1
        )


def backlog(home: Path, workloads: int) -> Iterator[Measurement]:
    queues = workloads // 50
    with Cluster(home / "backlog", recordings.backlog(workloads, queues)) as cluster:
        started = time.monotonic()
        command = [tools.program("kubectl"), "--kubeconfig", cluster.kubeconfig, "get", "workloads", "-A", "-o", "json"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        baseline = time.monotonic() - started
        with _loaded(home, cluster.kubeconfig) as (service, seconds):
            yield ratio(f"Start to fully loaded, {workloads:,} Workloads", seconds, baseline, "kubectl", 0.5, "s")
            yield from _visibility_calls(cluster, queues)
            timer = Timer(service)
            paths = (f"/v1/pending-workloads?cluster_queue=team-{index:04}" for index in range(queues))
            yield ratio("One queue's 50 rows", timer.median(paths), timer.median(["/healthz"] * 1000), "/healthz", 10)
            yield _through_a_relist(cluster, service, "Peak memory", 150)
        # Anew, so that they cannot reuse memory that other requests have freed.
        with _loaded(home, cluster.kubeconfig) as (service, _):
            _wait_for_positions(service)
            yield from _stalled_readers(service)


def _stalled_readers(service: Service) -> Iterator[Measurement]:
    seen, work = stall(service), f"{READERS} readers of tables, pages and `/metrics` that have stopped"
    yield Measurement(work, f"{seen.more_mib:.0f} MiB more", "25 MiB", seen.more_mib <= 25)
    yield Measurement("The last of them is dropped", f"after {seen.seconds:.0f} s", "60 s", seen.seconds <= 60)


def _through_a_relist(cluster: Cluster, service: Service, work: str, most: int) -> Measurement:
    _wait_for_positions(service)
    serve_everything(service)
    _relist(cluster, service)
    serve_everything(service)
    peak = peak_mib(service)
    return Measurement(f"{work}, everything served, through a relist", f"{peak:.0f} MiB", f"{most} MiB", peak <= most)


def distinct(home: Path, workloads: int) -> Iterator[Measurement]:
    """A sweep in one queue, which Kueue has not tried yet."""
    recording = recordings.backlog(workloads)
    for index, workload in enumerate(recording.of_kind("Workload")):
        spec = workload["spec"]["podSets"][0]["template"]["spec"]
        spec["containers"][0]["resources"]["requests"]["memory"] = f"{1000 + index}Ki"
        spec["nodeSelector"], workload["status"] = {"step": f"v{index}"}, {}
    with Cluster(home / "distinct", recording) as cluster, _loaded(home, cluster.kubeconfig) as (service, _):
        yield _through_a_relist(cluster, service, f"{workloads:,} Workloads, no two alike: peak memory", 250)


def _visibility_calls(cluster: Cluster, queues: int, seconds: int = 130) -> Iterator[Measurement]:
    calls, times = cluster.visibility.calls, defaultdict(list)
    per_second: Counter[int] = Counter()
    started, seen = time.monotonic(), len(calls)
    while (now := time.monotonic() - started) < seconds:
        for call in calls[seen:]:
            seen += 1
            per_second[int(now)] += 1
            times[call.path].append(now)
        time.sleep(0.01)
    most, longest = max(per_second.values()), max(b - a for each in times.values() for a, b in pairwise(each))
    yield Measurement(f"Visibility calls, {queues:,} queues", f"at most {most} in a second", "20", most <= 20)
    met = longest <= 65 and len(times) == queues
    yield Measurement("Longest time between two reads of a queue", f"{longest:.0f} s", "about 60 s", met)


def realistic(home: Path, workloads: int) -> Iterator[Measurement]:
    costs = []
    for size in (workloads // 10, workloads):
        world = Realistic(size, time.time(), unrelated=2 * size)
        with Cluster(home / f"realistic-{size}", world.recording) as cluster:
            world.recording.objects.clear()
            with _loaded(home, cluster.kubeconfig) as (service, seconds):
                costs.append((seconds, cpu_seconds(service), peak_mib(service)))
                yield Measurement(
                    f"Realistic, {size:,}: loaded and diagnosed",
                    "{:.0f} s; {:.1f} s of CPU; {:.0f} MiB".format(*costs[-1]),
                )
                if size == workloads:
                    cpu = costs[-1][1]
                    yield Measurement(
                        "CPU to be ready", f"{cpu:.1f} s", f"{_READY_CPU_SECONDS} s", cpu <= _READY_CPU_SECONDS
                    )
                    churn(world, cluster, service, _CHURN_SECONDS)
                    yield _through_a_relist(cluster, service, f"Realistic, {size:,}: peak memory", 400)
    growth = [large / small for small, large in zip(*costs, strict=True)]
    result = "{:.1f} × the time; {:.1f} × the CPU; {:.1f} × the memory".format(*growth)
    yield Measurement("Ten times the Workloads", result, "about 10 ×", max(growth) <= 12)


def with_nodes(home: Path, workloads: int) -> Iterator[Measurement]:
    world = Realistic(workloads, time.time(), unrelated=2 * workloads)
    nodes, pods = workloads // 10, 2 * workloads
    add_nodes(world, nodes, pods)
    teams = [team for team in world.teams[:COHORT_SIZE] if world.waiting[team]]
    owners = (random.choice(world.waiting[team])["metadata"]["ownerReferences"][0]["name"] for team in teams)
    jobs = [f"namespace={team}&job={job}" for team, job in zip(teams, owners, strict=True)]
    with Cluster(home / "nodes", world.recording) as cluster:
        world.recording.objects.clear()
        with _loaded(home, cluster.kubeconfig) as (service, seconds):
            (counted,) = service.rows("status", source="boundpods")
            if (counted["objects"] or 0) < pods:
                raise RuntimeError(f"the Pods were not counted: {counted}")
            yield Measurement(
                f"With {nodes:,} Nodes and {pods:,} more Pods: loaded and diagnosed",
                f"{seconds:.0f} s; {cpu_seconds(service):.1f} s of CPU; {peak_mib(service):.0f} MiB",
            )
            # No two requests are alike, so none is answered from the cache.
            timer = Timer(service)
            dry_runs = (
                f"/v1/dry-run?namespace={team}&local_queue=main&pods={1 + index % 16}&requests=nvidia.com/gpu=4"
                for index, team in enumerate(teams)
            )
            yield _quick("`dry-run`", [*map(timer.seconds, dry_runs)])
            whys = [timer.seconds(f"/v1/why?{job}") + timer.seconds(f"/v1/options?{job}") for job in jobs]
            yield _quick("`why` and `options`", whys)
            yield _through_a_relist(cluster, service, "Peak memory there", 400)


def _quick(what: str, seconds: list[float]) -> Measurement:
    result = (
        f"median {statistics.median(seconds) * 1000:.0f} ms; longest {max(seconds) * 1000:.0f} ms of {len(seconds)}"
    )
    return Measurement(f"{what} in the cohort of {COHORT_SIZE} queues", result, "100 ms", max(seconds) <= 0.1)


def under_churn(home: Path, workloads: int) -> Iterator[Measurement]:
    """Without the unrelated Pods and Events, which take most of the time to load and never change."""
    world = Realistic(workloads, time.time(), unrelated=0)
    with Cluster(home / "churn", world.recording) as cluster, _loaded(home, cluster.kubeconfig) as (service, _):
        before, started = cpu_seconds(service), time.monotonic()
        seen = churn(world, cluster, service, _CHURN_SECONDS)
        rate, cores = seen.changes / _CHURN_SECONDS, (cpu_seconds(service) - before) / (time.monotonic() - started)
    result = f"median {percentile(seen.delays, 0.5):.2f} s; longest {max(seen.delays):.2f} s of {len(seen.delays)}"
    met = max(seen.delays) <= 1.5 and rate >= 0.95 * CHANGES_PER_SECOND
    yield Measurement(f"A change shows, among {rate:.0f} a second", result, "1.5 s", met)
    slow_reply = percentile(seen.replies, 0.95)
    result = f"{seen.errors} errors in {len(seen.replies):,}; 95th percentile {slow_reply * 1000:.0f} ms"
    work = f"{VIEWERS} viewers refresh the Overview every {REFRESH_SECONDS} s"
    yield Measurement(work, result, "no errors; 250 ms", not seen.errors and slow_reply <= 0.25)
    yield Measurement(
        "Longest wait of `/healthz` meanwhile", f"{max(seen.probes) * 1000:.0f} ms", "1 s", max(seen.probes) < 1
    )
    yield Measurement("CPU meanwhile", f"{cores:.2f} cores")
