"""Many viewers ask for the same table while the cluster changes. Every request here is a long one."""

import asyncio
from dataclasses import replace

import httpx
import pytest

from kueue_board.engine import Engine
from kueue_board.model import pacing
from kueue_board.web import api, context, long_requests
from kueue_board.web.app import create_app
from kueue_board.web.auth import Open
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue, workload

JOBS = [f"j{number}" for number in range(5)]


@pytest.fixture
def made(monkeypatch):
    """The tables that were worked out to the end."""
    tables, ask_in_steps = [], api.ask_in_steps

    def counted(scoped, name, *rest):
        yield
        reply = yield from ask_in_steps(scoped, name, *rest)
        tables.append(name)
        return reply

    monkeypatch.setattr(api, "ask_in_steps", counted)
    monkeypatch.setattr(pacing, "SLICE_SECONDS", 0)
    monkeypatch.setattr(long_requests, "SLOTS", dict.fromkeys(long_requests.Activity, 4))
    return tables


def while_changing(scenario):
    scene = Scene(
        flavor(), cluster_queue("cq", {"f": {"cpu": 1}}), local_queue(), *(workload(job, {"cpu": 1}) for job in JOBS)
    )
    engine = Engine(lambda: scene.state.view)
    transport = httpx.ASGITransport(create_app(context.AppContext(engine, Open())))

    async def change():
        while True:
            engine.cluster = replace(engine.cluster)
            await asyncio.sleep(0)

    async def main():
        changing = asyncio.create_task(change())
        async with asyncio.timeout(30), httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            try:
                return await scenario(http)
            finally:
                changing.cancel()

    return asyncio.run(main())


def jobs_in(reply):
    return sorted(row["job"] for row in reply.raise_for_status().json()["rows"])


def test_equal_requests_share_the_work_and_different_ones_do_not(made):
    paths = ["/v1/jobs", "/v1/workloads?job=j1"] * 20
    replies = while_changing(lambda http: asyncio.gather(*map(http.get, paths)))
    assert list(map(jobs_in, replies)) == [JOBS, ["j1"]] * 20
    assert sorted(made) == ["jobs", "workloads"]


@pytest.mark.usefixtures("made")
def test_each_gets_its_own_error_or_stream_and_more_tables_than_slots_are_all_answered(monkeypatch):
    monkeypatch.setattr(api, "CHUNK", 2)
    paths = ["/v1/jobs?limit=many", "/v1/jobs", *(f"/v1/jobs?job={job}" for job in JOBS)] * 4
    replies = while_changing(lambda http: asyncio.gather(*map(http.get, paths)))
    seen = [jobs_in(reply) if reply.is_success else reply.status_code for reply in replies]
    assert seen == [400, JOBS, *([job] for job in JOBS)] * 4


def test_requests_that_wait_for_an_equal_one_neither_start_work_nor_take_a_slot(made, monkeypatch):
    started, counted = [], api.ask_in_steps
    monkeypatch.setattr(api, "ask_in_steps", lambda *arguments: started.append(arguments) or counted(*arguments))
    paths = [f"/v1/jobs?job={job}" for job in JOBS] * 10
    replies = while_changing(lambda http: asyncio.gather(*map(http.get, paths)))
    assert list(map(jobs_in, replies)) == [[job] for job in JOBS] * 10
    assert len(made) == len(JOBS)
    assert len(started) <= 2 * len(JOBS)


@pytest.mark.parametrize(("leaving", "times"), [(0, 2), (1, 1)], ids=["the first", "one that waits"])
def test_the_others_are_answered_when_a_caller_leaves(made, leaving, times):
    async def scenario(http):
        calls = [asyncio.create_task(http.get("/v1/jobs")) for _ in range(3)]
        for _ in range(50):
            await asyncio.sleep(0)
        assert not made
        calls.pop(leaving).cancel()
        return await asyncio.gather(*calls)

    assert list(map(jobs_in, while_changing(scenario))) == [JOBS, JOBS]
    assert made == ["jobs"] * times
