import json

import pytest

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.model import kinds
from kueue_board.tables.errors import BadQueryError
from tests.support import recordings
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue, pick

# What a Job owes to its own past, or to Kueue's word on it, does not hold for a newcomer.
FOR_A_NEWCOMER = {
    ("vision", "paused"): "WaitingForQuota",
    ("serve", "preemptor"): "WaitingForQuota",
    ("default", "timed-out"): "WaitingForPodsReady",
    ("default", "held-up"): "PendingEvaluation",
    ("held", "gated"): "PendingEvaluation",
    ("devices", "wants-them"): "Unknown",
    ("transformed", "tried"): "Unknown",
}
BEHIND_THE_OTHERS = ("WaitingForQuota", "PendingEvaluation", "BlockedByHead")


@pytest.mark.parametrize("name", recordings.NAMES)
def test_each_waiting_job_taken_out_gets_a_newcomers_reason(name):
    recording = recordings.load(name)
    whole = Scene.of(recording)
    recording.objects = [item for item in recording.objects if item["kind"] not in ("Event", "Pod", "Job")]
    without = Scene.of(recording)
    strict = {row["name"] for row in whole.rows("cluster-queues", strategy="StrictFIFO")}
    waiting = whole.rows("pending-workloads", status="pending")
    assert waiting
    # The large recordings repeat themselves.
    for row in waiting[:: 1 if len(waiting) < 70 else 12]:
        taken = recording.find("Workload", row["name"], row["namespace"])
        without.store.delete(kinds.WORKLOADS, taken)
        without.state = StateBuilder().analyse(without.store.view(whole.state.view.now))
        without.store.apply(kinds.WORKLOADS, taken)
        answer = without.one(
            "dry-run",
            namespace=row["namespace"],
            local_queue=row["local_queue"],
            priority_class=row["priority_class"] or "",
            pod_sets=json.dumps(taken["spec"]["podSets"]),
            columns="reason,starts_now",
        )
        expected = FOR_A_NEWCOMER.get(pick(row, "namespace job"), row["reason"])
        if row["cluster_queue"] in strict and expected in BEHIND_THE_OTHERS:
            others = [each for each in waiting if each is not row and each["cluster_queue"] == row["cluster_queue"]]
            if any(each["priority"] >= row["priority"] for each in others):
                expected = "BlockedByHead"
        assert answer["reason"] == expected, (row["namespace"], row["job"])
        assert answer["starts_now"] is not True or expected == "PendingEvaluation"


@pytest.fixture(scope="module")
def zoo():
    return Scene.of("zoo-v0.19.2")


def test_the_numbers_and_the_verdict(zoo):
    ask = {"namespace": "vision", "local_queue": "main", "requests": "cpu=1,memory=200Mi"}
    assert pick(zoo.one("dry-run", pods=2, **ask), "starts_now reason cpu") == (True, "PendingEvaluation", 2)
    assert pick(zoo.one("dry-run", pods=3, **ask), "starts_now reason shortfall ahead") == (
        False,
        "WaitingForQuota",
        1,
        4,
    )
    assert pick(zoo.one("dry-run", pods=9, **ask), "starts_now reason max_available") == (False, "ExceedsMaxQuota", 8)


def test_a_higher_priority_goes_before_a_strict_head(zoo):
    ask = {"namespace": "etl", "requests": "cpu=1"}
    assert pick(zoo.one("dry-run", **ask), "reason blocked_by") == ("BlockedByHead", "backfill")
    assert zoo.one("dry-run", priority_class="high", **ask)["starts_now"] is True
    assert zoo.one("dry-run", priority_class="platinum", **ask)["reason"] == "NotQueued"


def test_tolerations_open_a_flavor(zoo):
    rows = [zoo.rows("dry-run", namespace="config", requests="cpu=1", tolerations=each)[0] for each in ("", "spot")]
    assert [row["starts_now"] for row in rows] == [False, True]


@pytest.mark.parametrize(("namespace", "queue"), [("finance", ""), ("serve", "draining")])
def test_a_check_or_a_preemptor_ahead_leaves_it_open(zoo, namespace, queue):
    row = zoo.one("dry-run", namespace=namespace, local_queue=queue, requests="cpu=1")
    assert pick(row, "reason starts_now") == ("PendingEvaluation", None)


def test_all_queues_are_tried_and_the_best_comes_first():
    queues = {"a-tiny": (1, 0), "b-full": (8, 8), "c-nearly": (8, 5), "d-free": (8, 0)}
    objects = [
        cluster_queue(name, {"f": {"cpu": size}}, used={"f": {"cpu": used}}) for name, (size, used) in queues.items()
    ]
    rows = Scene(flavor(), *objects, *(local_queue(name, name) for name in queues)).rows(
        "dry-run", namespace="team", requests="cpu=4"
    )
    assert [row["local_queue"] for row in rows] == ["d-free", "c-nearly", "b-full", "a-tiny"]


@pytest.mark.parametrize(("typed", "meant"), [("gpu=4", "nvidia.com/gpu"), ("CPU=1", "cpu")])
def test_a_mistyped_resource_gets_the_near_one_and_those_of_the_queue(typed, meant):
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 8, "memory": "8Gi", "nvidia.com/gpu": 8}}), local_queue())
    summary = scene.one("dry-run", namespace="team", requests=typed)["summary"]
    assert f"Did you mean {meant}? It has quota for cpu, memory and nvidia.com/gpu." in summary


def test_only_a_resource_with_a_near_name_is_called_mistyped():
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 8}}), local_queue())
    actions = [scene.one("dry-run", namespace="team", requests=each)["action"] for each in ("cpus=1", "a.io/fpga=1")]
    assert [action.split(",")[0] for action in actions] == ["Correct the name", "Use a queue that has a.io/fpga"]


def test_a_tenant_learns_nothing_of_another_namespace(zoo):
    hidden, missing = (
        zoo.one("dry-run", tenant="vision", namespace=name, local_queue="main") for name in ("etl", "xyz")
    )
    assert json.dumps(hidden).replace("etl", "xyz") == json.dumps(missing)
    assert hidden["reason"] == "NotFound"


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"requests": "cpu"}, "pairs such as cpu=1"),
        ({"requests": "memory=2GB"}, "memory: '2GB' is not a quantity; did you mean 2Gi"),
        ({"requests": " , "}, "names no resource"),
        ({"tolerations": "gpu=yes:Never"}, "with the effect NoSchedule"),
        ({"priority_value": "high"}, "priority_value must be a whole number"),
        ({"requests": "cpu=-1"}, "negative"),
        ({"requests": "cpu=1,cpu=2"}, "twice"),
        ({"requests": "pods=2"}, "give their number as pods="),
        ({"pods": "0"}, "pods must be a whole number from 1"),
        ({"pod_sets": "{"}, "not JSON"),
        ({"pod_sets": "[1]"}, "must be a mapping"),
        ({"pod_sets": "[{}]", "pods": "2"}, "not both"),
    ],
)
def test_a_bad_request_names_its_fault(zoo, parameters, said):
    with pytest.raises(BadQueryError, match=said):
        zoo.rows("dry-run", namespace="vision", **parameters)
