"""The service with a million runs on record, against the same service with none."""

import json
import random
import statistics
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from kueue_board.history import schema
from kueue_board.history.changes import QuotaSighting
from kueue_board.history.database import Database
from kueue_board.history.holdings import Holding, Share
from kueue_board.history.location import ClusterIdentity
from kueue_board.history.log import AdmittedRun, Transition, WorkloadLog, log_id
from kueue_board.history.quotas import write_quotas
from kueue_board.history.rows import save_logs
from kueue_board.model.queues import FlavorResource, Quota
from tests.support import recordings
from tests.support.cluster import Cluster
from tests.support.service import Service

from .probes import Timer, cpu_seconds, peak_mib, resident_mib, wait_until
from .scenarios import Measurement

_DAY = 86_400
_DAYS = 390
_QUEUES = 20
_GPU = "nvidia.com/gpu"
_CHUNK = 5_000


def _log(number: int, created: int, draw: random.Random) -> WorkloadLog:
    """Return a deleted Job of one of 100 namespaces and 500 users. A tenth are preempted once, and 3% run for days."""
    user = draw.randrange(500)
    namespace = f"team-{user % 100:04}"
    queue = f"queue-{user % _QUEUES}"
    gpus = draw.choice((1, 1, 2, 4, 8))
    holding = Holding(
        (Share("h100", "cpu", 4000 * gpus), Share("h100", "memory", gpus << 35), Share("h100", _GPU, gpus))
    )
    runs = []
    observed = []
    now = created
    for ending in ("preempted", "finished") if draw.random() < 0.1 else ("finished",):
        waited = int(draw.expovariate(1 / 600))
        ended = now + waited + min(int(draw.lognormvariate(8, 1.8)), 4 * _DAY)
        runs.append(AdmittedRun(now + waited, ended, holding, queue, "all", waited, ending))
        observed.append(
            Transition(ended, ending, "Succeeded" if ending == "finished" else "Preempted", "As Kueue says.")
        )
        now = ended
    name = f"{draw.choice(('train', 'eval', 'sweep'))}-{number}"
    uid = f"{draw.getrandbits(128):032x}"
    return WorkloadLog(
        id=log_id(namespace, f"job-{name}", uid),
        namespace=namespace,
        workload=f"job-{name}",
        uid=uid,
        job=name,
        job_kind="Job",
        user=f"user-{user}",
        local_queue="main",
        cluster_queue=queue,
        created=created,
        first_seen=created,
        gone_at=now,
        deletion_seen=True,
        observed=tuple(observed),
        runs=tuple(runs),
    )


def write_record(path: Path, cluster: ClusterIdentity, runs: int, until: int, days: int = _DAYS) -> None:
    """Write about so many runs, spread evenly over some days, in queues that all borrow."""
    draw = random.Random(1)
    since = until - days * _DAY
    jobs = int(runs / 1.1)
    database = Database(str(path), cluster)
    with database.writing() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -500000")
        quotas = {f"queue-{number}": {FlavorResource("h100", _GPU): Quota(48)} for number in range(_QUEUES)}
        write_quotas(connection, QuotaSighting("ClusterQueue", quotas, is_first=True), since)
        connection.execute(schema.watched.insert().values(writer="benchmark", namespace="", since=since, until=until))
        for first in range(0, jobs, _CHUNK):
            numbers = range(first, min(first + _CHUNK, jobs))
            save_logs(connection, [_log(number, since + number * days * _DAY // jobs, draw) for number in numbers], {})
    database.close()


def _started(home: Path, cluster: Cluster, record: Path) -> tuple[Service, float, float]:
    """Return a service whose record is open, the CPU seconds that it took, and its memory ten seconds later."""
    service = Service(home, "--kubeconfig", cluster.kubeconfig, "--history", record).wait("loaded")
    wait_until(lambda: service.rows("status", source="history")[0]["state"] == "ok", "the record to open")
    seconds = cpu_seconds(service)
    time.sleep(10)
    return service, seconds, resident_mib(service)


def _timed(service: Service, work: str, path: str) -> Measurement:
    """Return the median time of a request that is never in a cache, and the longest that a probe took beside it."""
    probes = []
    done = threading.Event()

    def probe() -> None:
        timer = Timer(service)
        while not done.wait(0.02):
            probes.append(timer.seconds("/healthz"))

    thread = threading.Thread(target=probe)
    thread.start()
    timer = Timer(service)
    now = int(time.time())
    try:
        seconds = statistics.median(timer.seconds(f"{path}&to={(now - turn) * 1000}") for turn in range(5))
    finally:
        done.set()
        thread.join()
    rows = json.loads(timer.body)["meta"]["total"]
    longest = max(probes, default=0)
    result = f"{seconds * 1000:.0f} ms for {rows:,} rows; `/healthz` within {longest * 1000:.0f} ms"
    return Measurement(work, result, "1 s; 250 ms", rows > 0 and seconds < 1 and longest < 0.25)


def with_record(home: Path, runs: int) -> Iterator[Measurement]:
    with Cluster(home / "record", recordings.backlog(1_000, 20)) as cluster:
        uid = cluster.http.get("/api/v1/namespaces/kube-system").json()["metadata"]["uid"]
        until = int(time.time()) - 5 * _DAY
        write_record(home / "full.db", ClusterIdentity("", uid), runs, until)
        yield Measurement(f"A record of {runs:,} runs", f"{(home / 'full.db').stat().st_size / 2**20:,.0f} MiB")

        service, empty_seconds, empty_mib = _started(home, cluster, home / "empty.db")
        service.stop()
        service, seconds, mib = _started(home, cluster, home / "full.db")
        try:
            result = f"{seconds:.1f} s; {empty_seconds:.1f} s with an empty record"
            yield Measurement("CPU until ready", result, "1 s more", seconds <= empty_seconds + 1)
            result = f"{mib:.0f} MiB; {empty_mib:.0f} MiB with an empty record"
            yield Measurement("Memory", result, "25 MiB more", mib <= empty_mib + 25)
            month = f"from={(until - 30 * _DAY) * 1000}"
            yield _timed(service, "A month's usage by namespace", f"/v1/usage?{month}")
            yield _timed(service, "A month's usage by day", f"/v1/usage?{month}&group_by=day")
            yield _timed(service, "A page of the timeline", "/v1/timeline?limit=100")
            yield _timed(service, "A page of one namespace's timeline", "/v1/timeline?limit=100&namespace=team-0007")
            yield _timed(service, "One Job's timeline", "/v1/timeline?job=train-7,eval-7,sweep-7")
            yield Measurement("The whole record's usage", f"{Timer(service).seconds('/v1/usage'):.1f} s")
            yield Measurement("Peak memory after all that", f"{peak_mib(service):.0f} MiB")
        finally:
            service.stop()
