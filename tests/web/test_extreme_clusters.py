"""Every table, page and metric answers for clusters that are valid and far from the usual."""

import asyncio
import csv
import io
import json
import sys

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from kueue_board.engine import Engine
from kueue_board.tables.catalog import TABLES
from kueue_board.web.app import create_app
from kueue_board.web.auth import Open
from kueue_board.web.context import AppContext
from tests.support.scenes import Scene, admitted, cluster_queue, cohort, flavor, local_queue, pick, workload


def borrower_and_owner(depth=1, weights=("1", "1"), suffix=""):
    """A queue at the end of a chain of Cohorts has borrowed all that one at its root owns. Both have a Job waiting."""
    cohorts = [cohort(f"c{level}{suffix}", parent=f"c{level - 1}{suffix}") for level in range(1, depth + 1)]
    cohorts[-1]["spec"]["fairSharing"] = {"weight": weights[0]}
    objects = [flavor(f"f{suffix}"), cohort(f"c0{suffix}"), *cohorts]
    for name, level, nominal, used, weight in (("borrower", depth, 0, 4, weights[0]), ("owner", 0, 4, 0, weights[1])):
        queue = cluster_queue(
            name + suffix,
            {f"f{suffix}": {"cpu": nominal}},
            used={f"f{suffix}": {"cpu": used}},
            cohortName=f"c{level}{suffix}",
            fairSharing={"weight": weight},
            preemption={"reclaimWithinCohort": "Any"},
        )
        queue["status"]["fairSharing"] = {"weightedShare": 0}
        objects.append(queue)
        objects.append(local_queue(name + suffix, name + suffix, f"team{suffix}"))
        objects.append(workload(name + suffix, {"cpu": 2}, namespace=f"team{suffix}", queueName=name + suffix))
    borrower = f"borrower{suffix}"
    where = {"queue": borrower, "in_flavor": f"f{suffix}", "namespace": f"team{suffix}", "queueName": borrower}
    return Scene(*objects, admitted(f"running{suffix}", {"cpu": 4}, **where))


def ask_everything(scene, suffix=""):
    """Return the text of each table, page and the metrics, by path. All must answer 200."""
    job = {"namespace": f"team{suffix}", "job": f"owner{suffix}"}
    questions = {"/": {}, "/metrics": {}, "/search": {"q": "owner"}}
    for table in TABLES.values():
        parameters = {parameter.name for parameter in table.parameters}
        question = job if "job" in parameters else {}
        if table.name == "dry-run":
            question = {"namespace": job["namespace"], "requests": "cpu=1"}
        questions[f"/v1/{table.name}"] = question
        questions[f"/{table.name}"] = question
    questions["/cohort"] = {"name": f"c0{suffix}"}
    questions["/cluster-queue"] = {"name": f"borrower{suffix}"}

    async def ask():
        engine = Engine(lambda: scene.state.view)
        await engine.settle()
        transport = httpx.ASGITransport(create_app(AppContext(engine, Open())))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            replies = {path: await http.get(path, params=question) for path, question in questions.items()}
            replies["csv"] = await http.get("/v1/workloads?format=csv")
        return replies

    replies = asyncio.run(ask())
    assert {path: reply.text[-300:] for path, reply in replies.items() if reply.status_code != 200} == {}
    return {path: reply.text for path, reply in replies.items()}


@pytest.fixture
def frames():
    """Lower the limit of recursion, since the work on a chain grows with the square of its length."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(350)
    yield sys.getrecursionlimit()
    sys.setrecursionlimit(usual)


def test_a_chain_of_cohorts_that_is_deeper_than_the_stack(frames):
    scene = borrower_and_owner(depth=frames)
    texts = ask_everything(scene)
    assert len(json.loads(texts["/v1/cohorts"])["rows"]) == frames + 1
    assert scene.why("owner")["summary"] == borrower_and_owner().why("owner")["summary"]


@pytest.mark.parametrize("weights", [("1e9", "10n"), ("10n", "1e9")], ids=str)
def test_weights_that_are_far_apart(weights):
    scene = borrower_and_owner(weights=weights)
    assert "1e-08" in ask_everything(scene)["/fair-share"]
    row = scene.one("fair-share", name="borrower")
    assert pick(row, "weight share") == ((1e9, 1e-6) if weights[0] == "1e9" else (1e-8, 1e11))


def test_a_nul_in_every_name():
    texts = ask_everything(borrower_and_owner(suffix="\0x"), "\0x")
    assert "owner\0x" in {row["job"] for row in json.loads(texts["/v1/workloads"])["rows"]}
    assert "owner\0x" in {row["job"] for row in csv.DictReader(io.StringIO(texts["csv"]))}
    samples = [sample for family in text_string_to_metric_families(texts["/metrics"]) for sample in family.samples]
    assert "owner\0x" in {sample.labels.get("cluster_queue") for sample in samples}
