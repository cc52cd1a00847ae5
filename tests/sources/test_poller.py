"""The poller's bookkeeping between calls. Kueue is left out, since these moments cannot be hit with a real one."""

import asyncio

from kueue_board.model import kinds
from kueue_board.model.pending import Poll, QueueKey
from kueue_board.sources.visibility import poller as poller_module
from kueue_board.sources.visibility.poller import VisibilityPoller
from kueue_board.sources.visibility.positions import Positions
from tests.support.scenes import cluster_queue, local_queue, workload
from tests.support.states import store_of


def test_a_queue_stays_unread_while_its_endpoint_changes():
    """After a grant, one ClusterQueue has answered already when the denial of the next one ends."""
    store = store_of([cluster_queue("cq", {"f": {"cpu": 1}}, pending=1), local_queue(), workload("a", {"cpu": 1})])
    poller = VisibilityPoller(None, store, Positions(None, store, None))
    store.report(kinds.VISIBILITY, state="ok", loaded=True)
    poller._version = "v1beta2"
    poller._denied["cq"] = float("inf")
    poller._sync_targets()
    store.polls[QueueKey("team", "lq")] = Poll(None, "forbidden")

    poller._denied.clear()
    poller._sync_targets()
    assert list(store.view(0).unread_polls) == [QueueKey("", "cq")]


def test_the_queues_are_not_gone_through_at_every_tick_while_workloads_load(monkeypatch):
    store = store_of([local_queue()])
    store.report(kinds.WORKLOADS, state="loading", loaded=False)
    poller = VisibilityPoller(None, store, Positions(None, store, None))
    syncs = []
    monkeypatch.setattr(poller, "_sync_targets", lambda: syncs.append(1))
    monkeypatch.setattr(poller_module, "_SYNC_SECONDS", float("inf"))
    done_at_each_tick = iter([False, False, True])
    asyncio.run(poller._call_until(done_at_each_tick.__next__))
    assert len(syncs) == 1
