"""A hundred changes a second, with viewers of the Overview dashboard and probes of our own."""

import asyncio
import json
import random
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

import aiohttp

from tests.support.cluster import Cluster
from tests.support.service import Service

from .realistic import Json, Realistic

CHANGES_PER_SECOND = 100
VIEWERS = 50
REFRESH_SECONDS = 10
_OVERVIEW = Path(__file__).resolve().parents[2] / "dashboards/json/overview.json"


@dataclass
class Churned:
    changes: int = 0
    delays: list[float] = field(default_factory=list)
    replies: list[float] = field(default_factory=list)
    probes: list[float] = field(default_factory=list)
    errors: int = 0


def overview_paths() -> list[str]:
    """Every query of the dashboard, with All selected."""

    def targets(node: object) -> Iterator[Json]:
        if isinstance(node, dict) and "url_options" in node:
            yield node
        elif isinstance(node, dict | list):
            for inner in node.values() if isinstance(node, dict) else node:
                yield from targets(inner)

    return [
        f"{target['url']}?{urlencode([(p['key'], re.sub(r'[$][{].*?[}]', '*', p['value'])) for p in params])}"
        for target in targets(json.loads(_OVERVIEW.read_text()))
        for params in [target["url_options"].get("params", [])]
    ]


def _turnover(world: Realistic, cluster: Cluster) -> tuple[list[Json], Json]:
    """In one queue a Job ends, the next is admitted, and another is submitted, which is also returned."""
    now, team = time.time(), world.any_team()
    job, submitted = world.submit(team, now)
    changed = [job, submitted, *([world.finish(team, now)] if world.running[team] else [])]
    changed += [world.waiting[team][0], *world.admit(team, now), world.cluster_queue(team)]
    cluster.visibility.replies.update(world.positions(team))
    return changed, submitted


def churn(world: Realistic, cluster: Cluster, service: Service, seconds: float) -> Churned:
    result, newest, ends = Churned(), [], time.monotonic() + seconds

    def change() -> None:
        started = time.monotonic()
        while time.monotonic() < ends:
            changed, submitted = _turnover(world, cluster)
            cluster.store(changed)
            newest[:] = [(time.monotonic(), submitted["metadata"])]
            result.changes += len(changed)
            time.sleep(max(0, started + result.changes / CHANGES_PER_SECOND - time.monotonic()))

    async def timed(session: aiohttp.ClientSession, path: str, into: list[float]) -> bytes:
        started = time.perf_counter()
        async with session.get(service.url + path) as response:
            body = await response.read()
        into.append(time.perf_counter() - started)
        result.errors += response.status != 200
        return body

    async def view(session: aiohttp.ClientSession, paths: list[str]) -> None:
        await asyncio.sleep(random.uniform(0, REFRESH_SECONDS))
        while time.monotonic() < ends:
            await asyncio.gather(
                asyncio.sleep(REFRESH_SECONDS), *(timed(session, path, result.replies) for path in paths)
            )

    async def probe(session: aiohttp.ClientSession) -> None:
        while time.monotonic() < ends:
            await asyncio.gather(asyncio.sleep(0.05), timed(session, "/healthz", result.probes))

    async def follow_changes(session: aiohttp.ClientSession) -> None:
        while time.monotonic() < ends:
            await asyncio.sleep(random.uniform(0.1, 1))
            written, meta = newest[0]
            path = f"/v1/workloads?namespace={meta['namespace']}&name={meta['name']}&columns=name"
            while meta["name"].encode() not in await timed(session, path, []) and time.monotonic() < written + 60:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            result.delays.append(time.monotonic() - written)

    async def watch() -> None:
        paths = overview_paths()
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.sleep(1)
            await asyncio.gather(
                probe(session), follow_changes(session), *(view(session, paths) for _ in range(VIEWERS))
            )

    changer = threading.Thread(target=change)
    changer.start()
    asyncio.run(watch())
    changer.join()
    return result
