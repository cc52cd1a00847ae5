"""One shape at one size, in a process of its own: the engine and the application on one loop, without sockets."""

import asyncio
import importlib
import resource
import time
from collections.abc import Awaitable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson

from kueue_board.cli.collector import limit_pauses
from kueue_board.engine import Engine
from kueue_board.model import kinds
from kueue_board.model.store import Store
from kueue_board.model.times import parse_time
from kueue_board.sources.files import load_documents
from kueue_board.tables.catalog import TABLES
from kueue_board.web.app import create_app
from kueue_board.web.auth import Open
from kueue_board.web.context import AppContext
from tests.support import scenes

from .shapes_clusters import SHAPES, many_pod_sets

_FORECAST_SECONDS = 1.5
_ONE_POD = orjson.dumps([scenes.pod_set({"cpu": 2, "memory": "1Gi"})]).decode()
_JOB = {"namespace": "t0", "job": "waiting-0"}


class Cost(NamedTuple):
    """Of one piece of work, in seconds of CPU."""

    work: str
    cpu: float
    stall: float


class Outcome(NamedTuple):
    costs: list[Cost]
    forecast: Cost
    mebibytes: float


def _peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


class Probe:
    def __init__(self, shape: str, size: int) -> None:
        limit_pauses()
        importlib.import_module("kueue_board.history.keeper")  # Imported once, at the server's first view.
        importlib.import_module("kueue_board.history.database")
        self.bare_mib, self.store, now = _peak_mib(), Store(from_files=True), parse_time(scenes.NOW)
        self.engine = Engine(lambda: self.store.view(now))
        self._app = create_app(AppContext(self.engine, Open()))
        load_documents(self.store, SHAPES[shape].objects(size))

    async def get(self, path: str, query: dict[str, Any] | None = None) -> None:
        async def receive() -> Any:
            await asyncio.Event().wait()

        async def send(message: Any) -> None:
            if message.get("status", 200) != 200:
                raise RuntimeError(f"{path} {query}: {message['status']}")

        scope = {"type": "http", "method": "GET", "path": path, "query_string": urlencode(query or {}).encode()}
        await self._app(scope | {"headers": [], "scheme": "http", "server": ("localhost", 80)}, receive, send)

    async def cost(self, name: str, work: Awaitable[object]) -> Cost:
        """The stall is the most CPU time between two replies of `/healthz`. The probe's own is not counted."""
        task, cpu, stall = asyncio.ensure_future(work), 0.0, 0.0
        while not task.done():
            started = time.process_time()
            await asyncio.wait([task], timeout=0.002)
            cpu += (waited := time.process_time() - started)
            await self.get("/healthz")
            stall = max(stall, waited)
        task.result()
        return Cost(name, cpu, stall)

    async def publish(self) -> None:
        await self.engine.publish(lambda _: None)

    async def submit(self) -> None:
        self.store.apply(kinds.WORKLOADS, scenes.workload("new", {"cpu": 1}, namespace="t0"))
        await self.publish()

    async def free_quota(self) -> None:
        queue = self.store.of(kinds.CLUSTER_QUEUES)["t0"]
        less = {pair: (amount or 0) * 999 // 1000 for pair, amount in (queue.reserved or {}).items()}
        self.store.put(kinds.CLUSTER_QUEUES, "", "t0", queue._replace(reserved=less, used=less))
        await self.publish()

    async def forecast(self) -> None:
        running = asyncio.ensure_future(self.engine.run(lambda _: None))
        ends = time.process_time() + _FORECAST_SECONDS
        for _ in range(100):
            await asyncio.sleep(0.03)
            if time.process_time() > ends or "t0" in self.engine.forecast.queues:
                break
        running.cancel()


def _requests(shape: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Every table, and then what is hardest: each with a name."""
    pod_sets = many_pod_sets(0) if shape == "pod-sets" else [scenes.pod_set({"cpu": 2, "memory": "1Gi"}, count=50)]
    dry_run = {"namespace": "t0", "pod_sets": orjson.dumps(pod_sets).decode(), "priority_value": 10}
    edit = {"objects": orjson.dumps([scenes.cluster_queue("t0", {"f0": {"cpu": 40, "memory": "1Ti"}})]).decode()}
    for name, table in TABLES.items():
        takes = {each.name for each in table.parameters}
        query = next((each for each in (_JOB, dry_run, edit) if takes.issuperset(each)), {})
        yield name, f"/v1/{name}", query
    yield "dry run of one Pod", "/v1/dry-run", {"namespace": "t0", "pod_sets": _ONE_POD}
    yield "options of a dry run", "/v1/options", dry_run
    yield "why, not found", "/v1/why", {"job": "waitng-1"}
    yield "sort by all", "/v1/workloads", {"sort": ",".join(TABLES["workloads"].by_name), "limit": 10}
    yield "search", "/v1/workloads", {"search": "nothing", "cluster_queue": "t0"}
    yield "summary by flavors", "/v1/summary", {"group_by": "flavors"}
    yield "metrics", "/metrics", {}
    yield "overview page", "/", {}
    yield "why page", "/why", _JOB


async def measure(shape: str, size: int) -> Outcome:
    probe = Probe(shape, size)
    changes = (
        ("first state", probe.publish),
        ("a new Workload", probe.submit),
        ("a change of usage", probe.free_quota),
    )
    costs = [await probe.cost(name, work()) for name, work in changes]
    forecast = await probe.cost("forecast", probe.forecast())
    for name, path, query in _requests(shape):
        costs.append(await probe.cost(name, probe.get(path, query)))
    return Outcome(costs, forecast, _peak_mib() - probe.bare_mib)


async def growth_by_dry_runs(count: int) -> float:
    """In MiB, for dry runs of 32 kB that share no text."""
    probe = Probe("cohorts", 2)
    await probe.publish()
    before = _peak_mib()
    for number in range(count):
        texts = [f"{number}-{part}".ljust(7_500, "x") for part in range(4)]
        fields = {"name": texts[0], "nodeSelector": {texts[1]: texts[2]}, "tolerations": [{"key": texts[3]}]}
        pod_set = scenes.pod_set({"cpu": f"{number + 1}m"}, **fields)
        await probe.get("/v1/dry-run", {"namespace": "t0", "pod_sets": orjson.dumps([pod_set]).decode()})
    return _peak_mib() - before
