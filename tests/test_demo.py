"""The demo's cluster has something for every table, and could be a real one."""

import copy
import gzip
import json
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from kueue_board.model.quantity import parse_amount
from kueue_board.model.times import format_time, parse_time
from kueue_board.sources.demo import STORED_AT
from kueue_board.tables.catalog import TABLES
from scripts.demo.__main__ import TARGET, render
from scripts.demo.cluster import MODEL, RACK
from tests.support.scenes import Scene
from tests.support.service import run_cli
from tests.web.pages.reading import page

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


def with_pod_annotations(items, keep):
    changed = [copy.deepcopy(item) if item["kind"] == "Pod" else item for item in items]
    for pod in of_kind(changed, "Pod"):
        annotations = pod["metadata"].get("annotations", {})
        pod["metadata"]["annotations"] = {key: value for key, value in annotations.items() if keep in key}
    return Scene(*changed, now=format_time(STORED_AT))


def free_gpus_by_rack(items):
    """Add up the Nodes of the flavors with a Topology, less what Kueue has placed on them."""
    free = Counter()
    racks = {}
    for node in of_kind(items, "Node"):
        labels = node["metadata"]["labels"]
        if labels.get(MODEL) in ("a100", "h100") and not node["spec"].get("unschedulable"):
            racks[node["metadata"]["name"]] = labels[RACK]
            free[labels[RACK]] += int(node["status"]["allocatable"][GPU])
    for workload in of_kind(items, "Workload"):
        status = workload["status"]
        if "admission" in status and all(condition["type"] != "Finished" for condition in status["conditions"]):
            for pod_set in status["admission"]["podSetAssignments"]:
                per_pod = int(pod_set["resourceUsage"].get(GPU, 0)) // pod_set["count"]
                for placed in pod_set.get("topologyAssignment", {}).get("slices", ()):
                    free[racks[placed["valuesPerLevel"][0]["universal"]]] -= per_pod * placed["podCounts"]["universal"]
    return free


@pytest.mark.parametrize("keep", ["kueue", "/workload", "topology", "none of them"])
def test_a_placed_pod_counts_once_whatever_its_annotations(items, keep):
    scene = with_pod_annotations(items, keep)
    free = free_gpus_by_rack(items)
    assert {row["domain"]: row["free"] for row in scene.rows("domains", level=RACK, resource=GPU)} == dict(free)
    assert f"{free['a100-r1']} of 32 GPUs" in scene.why("asr-large", "speech")["summary"]
    urgent = {"local_queue": "main", "pods": 2, "requests": f"{GPU}=4", "priority_class": "urgent"}
    assert scene.one("dry-run", namespace="llm", **urgent)["outcome"] == "preempts"


def test_the_readmes_example_is_what_the_demo_says(demo):
    readme = (Path(__file__).parents[1] / "README.md").read_text()
    command, example = re.search(r"```console\n\$ kubectl board (why .*?)\n(.*?)```", readme, re.DOTALL).groups()
    said = " ".join(run_cli(*command.split(), "--url", demo.url).stdout.split())
    # The estimate may change with the clock, so only its form is compared.
    said, example = (re.sub(r"Start +In [^.]+ \(80% range\)", "Start In a range", text) for text in (said, example))
    # It leaves some sentences out.
    sentences = [" ".join(text.split()) for text in re.split(r"(?<=\.)\s|\n\n", example) if text.strip()]
    assert len(sentences) > 3
    assert [sentence for sentence in sentences if sentence not in said] == []


def test_a_dry_run_whose_quota_others_take_first_is_told_no(demo):
    html = page(demo, "/dry-run", namespace="llm", local_queue="sweeps", requests="cpu=1")
    assert "Does not start now It fits in the free quota" in html.text
    asked = ("dry-run", "-n", "llm", "-q", "sweeps", "--requests", "cpu=1", "--url", demo.url)
    assert "llm/sweeps: does not start now" in run_cli(*asked).stdout


def test_a_job_that_preempts_nothing_is_told_at_which_priority(scene):
    asked = {"namespace": "llm", "local_queue": "main", "pods": 12, "requests": f"{GPU}=8"}
    assert "assumes priority 0, as for a Job without a priority class." in scene.one("dry-run", **asked)["summary"]
    assert "The dry run assumes priority 100." in scene.one("dry-run", priority_class="low", **asked)["summary"]
    (quota,) = scene.rows("why-steps", namespace="llm", job="distill", step="Quota")
    assert f"This Job's priority is {scene.one('workloads', job='distill')['priority']:,}." in quota["detail"]


def test_a_job_that_runs_after_a_preemption_is_said_to_be_admitted_again(scene):
    summary = scene.why("finetune-8b", "llm")["summary"]
    assert re.match(r"It is running in ClusterQueue llm, with 1 Pod. It was admitted again [^.]+ ago, after", summary)
    waiting = next(row for row in scene.rows("pending-workloads") if row["preempted_at"])
    assert "admitted again" not in scene.why(waiting["job"], waiting["namespace"])["summary"]


@pytest.mark.parametrize(
    ("namespace", "job", "state"), [("speech", "vocoder", "blocked"), ("recsys", "batch-scoring-8pcww", "ok")]
)
def test_the_pods_step_agrees_with_the_verdict(scene, namespace, job, state):
    assert scene.one("why-steps", namespace=namespace, job=job, step="Pods")["state"] == state


def test_get_lists_stuck_jobs_with_their_age_and_not_among_the_running(demo):
    stuck = run_cli("get", "jobs", "-n", "speech", "stuck=true", "--url", demo.url).stdout
    assert re.search(r"AGE +STUCK\n.* vocoder .* 9 h \d+ min +yes", stuck)
    running = json.loads(run_cli("get", "running", "-n", "speech", "-o", "json", "--url", demo.url).stdout)
    assert {row["reason"] for row in running["rows"]} == {"Running"}


def test_no_options_point_to_why(demo):
    done = run_cli("get", "options", "-n", "robotics", "job=nav-policy", "--url", demo.url)
    assert done.stdout == ""
    assert re.match(r"No rows\. .*`kueue-board why`", done.stderr)


def test_a_flavor_finds_every_queue_that_lists_it(scene):
    names = [row["name"] for row in scene.rows("cluster-queues", flavors="h100")]
    assert names == ["llm", "recsys", "sweeps", "vision"]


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


def test_each_preemption_that_usage_counts_is_in_the_timeline_or_in_its_note(scene):
    timeline = scene.table("timeline", event="preempted")
    untimed = re.search(r"(\d+) preemptions that usage counts", timeline["meta"]["warning"])
    assert len(timeline["rows"]) + int(untimed[1]) == sum(row["preemptions"] for row in scene.rows("usage"))


def test_the_finished_jobs_in_files_tell_when_a_running_one_will_likely_end(scene):
    running = scene.rows("admitted-workloads", reason="Running", namespace="llm")
    ends = [scene.why(row["job"], "llm")["likely_end"] for row in running]
    assert any(ends)
    assert all(end > format_time(STORED_AT) for end in ends if end)
