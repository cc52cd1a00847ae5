"""Downloads that are never read, in the whole application, beside other callers and scrapes."""

import asyncio
import tracemalloc
from contextlib import asynccontextmanager

import httpx
import pytest

from kueue_board.engine import Engine
from kueue_board.forecast import Forecast
from kueue_board.model import pacing
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables.reply import ask
from kueue_board.web import api, context, long_requests
from kueue_board.web.app import create_app
from kueue_board.web.auth import Open
from kueue_board.web.auth.kubernetes import KubernetesAuthority
from kueue_board.web.auth.reviews import Identity, Reviews
from kueue_board.web.slots import Slots
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue, workload


def backlog(count):
    jobs = (workload(f"j{number}", {"cpu": 1}) for number in range(count))
    return Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 1}}), local_queue(), *jobs)


@pytest.fixture(autouse=True)
def _every_table_is_long(monkeypatch):
    monkeypatch.setattr(api, "CHUNK", 2)
    monkeypatch.setattr(pacing, "SLICE_SECONDS", 0)
    monkeypatch.setattr(long_requests, "WAIT_SECONDS", 5)


def application(authority):
    scene = backlog(5)
    return create_app(context.AppContext(Engine(lambda: scene.state.view), authority))


def client(app, token="token", address="127.0.0.1"):
    transport = httpx.ASGITransport(app, client=(address, 1))
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers)


@asynccontextmanager
async def unread_downloads(app, tokens):
    """Ask for a table with each token, and read no reply. Yields the statuses of the replies that have begun."""
    begun = []

    async def unread(scope, receive, _send):
        async def block(message):
            begun.append(message["status"])
            await asyncio.Event().wait()

        await app(scope, receive, block)

    calls = [asyncio.create_task(client(unread, token).get("/v1/workloads")) for token in tokens]
    for _ in range(20_000):
        await asyncio.sleep(0)
    try:
        yield begun
    finally:
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)


def test_one_address_leaves_room_for_another_for_scrapes_and_for_its_own_small_tables():
    async def scenario(app):
        async with unread_downloads(app, ["token"] * 8) as begun:
            assert (await client(app, address="127.0.0.2").get("/v1/workloads")).status_code == 200
            assert (await client(app).get("/metrics")).status_code == 200
            assert (await client(app).get("/v1/workloads?limit=1")).status_code == 200
            assert begun == [200] * 3

    asyncio.run(scenario(application(Open())))


def test_a_user_has_one_share_for_all_its_tokens_and_scrapes_pass_when_every_share_is_taken(monkeypatch):
    async def identify(_, token):
        user, _, serial = token.partition("-")
        return Identity(user, serial, (), ())

    async def allows(*_):
        return True

    monkeypatch.setattr(Reviews, "identify", identify)
    monkeypatch.setattr(Reviews, "allows", allows)

    async def scenario(app):
        async with unread_downloads(app, [f"first-{serial}" for serial in range(6)]) as of_first:
            assert (await client(app, "second").get("/v1/workloads")).status_code == 200
            async with unread_downloads(app, ["second", "second", "third", "fourth"]) as of_others:
                assert (of_first, of_others) == ([200] * 3, [200] * 3)
                assert (await client(app, "prometheus").get("/metrics")).status_code == 200

    asyncio.run(scenario(application(KubernetesAuthority(post=None))))


def test_requests_that_waited_for_a_stream_select_no_rows_until_they_can_send_them(monkeypatch):
    started = []
    ask_in_steps = api.ask_in_steps
    monkeypatch.setattr(api, "ask_in_steps", lambda *arguments: started.append(1) or ask_in_steps(*arguments))

    async def scenario(app):
        async with unread_downloads(app, ["token"] * 20) as begun:
            # The first may find the slots taken by those that waited for it.
            assert len(begun) == 3
            assert len(started) <= 4

    asyncio.run(scenario(application(Open())))


@pytest.mark.parametrize("output", ["json", "csv"])
def test_a_paused_reply_holds_no_copy_of_its_chunk(output):
    reply = ask(ScopedState(backlog(250).state, Forecast(), EVERYTHING), "workloads", [])
    list(getattr(reply, output)())
    chunks = getattr(reply, output)()
    next(chunks)
    tracemalloc.start()
    chunk = next(chunks)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2 * len(chunk)


def test_a_slot_goes_to_the_caller_with_the_fewest_and_is_not_lost_if_that_one_leaves():
    async def scenario():
        slots = Slots(3)
        assert [slots.take(caller) for caller in "aaab"] == [True, True, False, True]
        newcomer = asyncio.create_task(slots.wait_and_take("c", 30))
        holder = asyncio.create_task(slots.wait_and_take("a", 30))
        await asyncio.sleep(0)
        slots.release("b")
        assert [waiter.caller for waiter in slots.waiting] == ["a"]
        newcomer.cancel()
        holder.cancel()
        await asyncio.wait([newcomer, holder])
        assert slots.take("d")

    asyncio.run(scenario())
