"""An exception in the forecast costs only the estimates. The exceptions are put in by the tests."""

import asyncio

import pytest

from kueue_board.engine import Engine
from kueue_board.forecast import queue_forecast
from kueue_board.forecast.known_runs import KnownRuns
from kueue_board.scope import EVERYTHING, Scope
from kueue_board.tables.reply import ask
from tests.forecast.clusters import NOW

WARNING = "No start estimates for broken: kueue-board failed to make them; see its log."


@pytest.fixture
def store(cluster):
    for name in ("broken", "sound"):
        cluster.queue(name)
        cluster.history("train", 1000, runs=3, queue=name)
        cluster.running("train-0", since=-400, queue=name)
        cluster.waiting("train-1", queue=name)
    return cluster.store()


@pytest.fixture
def one_tree_fails(monkeypatch):
    describe = queue_forecast.describe
    monkeypatch.setattr(
        queue_forecast,
        "describe",
        lambda cluster, tree, front: 1 / 0 if "broken" in tree.quota else describe(cluster, tree, front),
    )


def why(engine, namespace, scope=EVERYTHING):
    reply = ask(engine.scoped(scope), "why", [("namespace", namespace), ("job", "train-1")])
    [row] = reply.rows()
    return row, reply.notes


async def follow(engine):
    running = asyncio.create_task(engine.run(lambda scoped: None))
    async with asyncio.timeout(30):
        while len(engine.forecast.queues) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert not running.done()
    running.cancel()


@pytest.mark.usefixtures("one_tree_fails")
@pytest.mark.parametrize(
    "drive",
    [Engine.once, lambda engine: asyncio.run(engine.settle()), lambda engine: asyncio.run(follow(engine))],
    ids=["command", "files", "live"],
)
def test_a_failure_costs_the_estimates_of_its_tree_and_is_told(store, drive, caplog):
    engine = Engine(lambda: store.view(NOW))
    drive(engine)
    row, notes = why(engine, "broken")
    assert (row["reason"], row["eta_seconds"]) == ("WaitingForQuota", None)
    assert "failed" in row["eta_basis"]
    assert WARNING in notes
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]
    row, notes = why(engine, "sound", Scope(frozenset({"sound"})))
    assert row["eta_seconds"] == pytest.approx(600, rel=0.1)
    assert "broken" not in " ".join(notes)


def test_estimates_are_withheld_while_runs_cannot_be_noted(store, monkeypatch, caplog):
    engine = Engine(lambda: store.view(NOW))
    with monkeypatch.context() as patch:
        patch.setattr(KnownRuns, "update", lambda *_: 1 / 0)
        engine.once()
        engine.once()
    assert (engine.forecast.failed(), len(caplog.records)) == (["broken", "sound"], 1)
    engine.once()
    assert why(engine, "broken")[0]["eta_seconds"] == pytest.approx(600, rel=0.1)


def test_a_failure_in_a_dry_runs_estimate_costs_only_that(store, monkeypatch, caplog):
    scoped = Engine(lambda: store.view(NOW)).once()
    monkeypatch.setattr("kueue_board.forecast.answers.window_of", lambda *_: 1 / 0)
    [row] = ask(scoped, "dry-run", [("namespace", "sound"), ("requests", "cpu=1")]).rows()
    assert (row["reason"], "failed" in row["eta_basis"]) == ("WaitingForQuota", True)
    assert {record.exc_info[0] for record in caplog.records} == {ZeroDivisionError}
