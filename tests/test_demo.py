"""The demo's cluster has something for every table, and could be a real one."""

import gzip
import json
import time
from collections import Counter

import pytest

from kueue_board.model.quantity import parse_amount
from kueue_board.model.times import format_time, parse_time
from kueue_board.sources.demo import STORED_AT
from kueue_board.tables.catalog import TABLES
from scripts.demo.__main__ import TARGET, render
from tests.support.scenes import Scene

GPU = "nvidia.com/gpu"
ASKED = {
    "job": {"namespace": "recsys", "job": "train-ranker"},
    "requests": {"namespace": "llm", "requests": f"{GPU}=8"},
}
ASKED["nominal_quota"] = {"cluster_queue": "notebooks", "resource": GPU, "nominal_quota": "10"}
"""What to ask of a table that has this parameter."""


@pytest.fixture(scope="module")
def items():
    return json.loads(gzip.decompress(TARGET.read_bytes()))["items"]


@pytest.fixture(scope="module")
def scene(items):
    return Scene(*items, now=format_time(STORED_AT))


@pytest.fixture(scope="module")
def demo(module_serve):
    return module_serve(command="demo")


def of_kind(items, kind):
    return [item for item in items if item["kind"] == kind]


def test_the_file_is_current():
    current = gzip.decompress(TARGET.read_bytes()) == render()
    assert current, "run python -m scripts.demo"


@pytest.mark.parametrize("name", TABLES)
def test_every_table_has_rows(demo, name):
    parameters = {each.name for each in TABLES[name].parameters}
    asked = next((asked for key, asked in ASKED.items() if key in parameters), {})
    reply = demo.table(
        name, **asked | ({"cluster_queue": "llm", "nominal_quota": "96"} if name == "what-if-problems" else {})
    )
    assert reply["rows"]
    assert reply["meta"]["warning"] is None or name in ("usage", "runs", "timeline", "replay")  # Files forget.


def test_it_has_a_week_of_history_up_to_the_present_and_estimates_of_hours(demo):
    assert demo.url in demo.output
    ages = [time.time() - parse_time(row["created"]) for row in demo.rows("workloads", columns="created", limit=5000)]
    assert 0 < min(ages) < 1800
    assert 6.5 < max(ages) / 86400 < 7.1
    assert demo.rows("why", **ASKED["job"])[0]["eta_seconds"] is not None
    waiting = demo.rows("pending-workloads")
    assert sum(min(row["wait_seconds"], row["eta_high_seconds"] or 0) > 3600 for row in waiting) > 10


def test_the_named_jobs_are_in_their_situations(scene):
    reasons = {
        "train-ranker": "WaitingForQuota",
        "finetune-8b": "Running",
        "pretrain-405b": "ExceedsMaxQuota",
        "asr-large": "TopologyPlacementFailed",
        "segmenter": "LocalQueueMissing",
        "video-gen": "NoMatchingFlavor",
        "vocoder": "PodsStarting",
        "retrieval": "PodsNotCreated",
        "distill": "Deactivated",
        "nav-policy": "NotQueued",
    }
    assert {job: scene.one("why", job=job)["reason"] for job in reasons} == reasons
    rows = scene.rows("workloads", limit=5000)
    assert {row["status"] for row in rows if row["preempted_by"]} == {"pending", "admitted", "finished"}
    assert scene.one("why", job="finetune-8b")["preempted_by"]
    assert {"BlockedByHead", "Running"} <= {row["reason"] for row in rows}
    assert not {"Unknown", "PendingEvaluation"} & {row["reason"] for row in rows}


def test_no_waiting_job_would_start_now(scene):
    waiting = scene.rows("pending-workloads")
    assert {scene.why(row["job"], row["namespace"])["outcome"] for row in waiting} == {"waits", "never"}


def test_the_queues_statuses_add_up(items):
    held = Counter()
    for workload in of_kind(items, "Workload"):
        status = workload["status"]
        if "admission" in status and all(each["type"] != "Finished" for each in status["conditions"]):
            local = workload["metadata"]["namespace"], workload["spec"]["queueName"]
            for pod_set in status["admission"]["podSetAssignments"]:
                for name, amount in pod_set["resourceUsage"].items():
                    for queue in (local, (None, status["admission"]["clusterQueue"])):
                        held[*queue, pod_set["flavors"][name], name] += parse_amount(name, amount)
    reported = Counter()
    for queue in of_kind(items, "ClusterQueue") + of_kind(items, "LocalQueue"):
        for flavor in queue["status"].get("flavorsReservation", ()):
            for each in flavor["resources"]:
                key = queue["metadata"].get("namespace"), queue["metadata"]["name"], flavor["name"], each["name"]
                reported[key] = parse_amount(each["name"], each["total"])
    assert held == reported != Counter()


def test_pods_fit_their_nodes(items):
    nodes = {node["metadata"]["name"]: node for node in of_kind(items, "Node")}
    taken = Counter()
    for pod in of_kind(items, "Pod"):
        node = nodes[pod["spec"]["nodeName"]]
        assert not node["spec"].get("unschedulable")
        assert pod["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items()
        for name, amount in pod["spec"]["containers"][0]["resources"]["requests"].items():
            taken[pod["spec"]["nodeName"], name] += parse_amount(name, amount)
    free = [parse_amount(name, nodes[node]["status"]["allocatable"][name]) - n for (node, name), n in taken.items()]
    assert min(free) == 0
