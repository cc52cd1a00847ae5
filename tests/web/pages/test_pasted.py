"""A pasted manifest, in the whole application."""

import asyncio

import httpx

from kueue_board.cli.manifest.pasted import answer_pasted
from kueue_board.engine import Engine
from kueue_board.model import pacing
from kueue_board.scope import Scope
from kueue_board.web.app import create_app
from kueue_board.web.auth import Open
from kueue_board.web.context import AppContext
from kueue_board.web.slots import Slots
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue
from tests.web.pages.reading import Html

POD = """
apiVersion: v1
kind: Pod
metadata: {name: pasted}
spec: {containers: [{resources: {requests: {cpu: 2}}}]}
"""
QUEUE = local_queue()
NAMESPACE = QUEUE["metadata"]["namespace"]


def post(authority):
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 1}}), QUEUE)
    engine = Engine(lambda: scene.state.view)
    engine.once()
    transport = httpx.ASGITransport(create_app(AppContext(engine, authority, answer_pasted)))
    client = httpx.AsyncClient(transport=transport, base_url="http://localhost")
    posting = client.post("/dry-run", data={"manifest": POD, "namespace": NAMESPACE})
    return Html(asyncio.run(asyncio.wait_for(posting, 30)).text).text


def test_it_is_answered_though_its_work_is_started_over(monkeypatch):
    refused = []
    take = Slots.take

    def refuse_once(slots, caller):
        if refused:
            return take(slots, caller)
        refused.append(caller)
        return False

    monkeypatch.setattr(pacing, "SLICE_SECONDS", 0)
    monkeypatch.setattr(Slots, "take", refuse_once)
    assert "leads to cq" in post(Open())
    assert refused


def test_it_is_answered_within_the_callers_scope():
    class Tenant(Open):
        def __init__(self, namespace):
            self._namespace = namespace

        async def scope(self, *_):
            return Scope(frozenset({self._namespace}))

    assert "leads to cq" in post(Tenant(NAMESPACE))
    assert "cq" not in post(Tenant("another"))
