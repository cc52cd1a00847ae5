import json

import pytest

from kueue_board.model import kinds
from kueue_board.model.store import Store
from kueue_board.model.times import parse_time
from tests.support.scenes import Scene, admitted, condition, core, local_queue, pick, workload

CPU = {"cpu": "1"}


def at(minute):
    return f"2026-01-01T00:{minute:02}:00Z"


def row_with(*conditions, **status):
    made = workload("a", CPU, status={"conditions": list(conditions), **status})
    made["metadata"]["creationTimestamp"] = at(0)
    return Scene(made).one("workloads")


def test_no_status_is_pending_and_finished_wins_in_any_order():
    bare = workload("a", CPU)
    del bare["status"]
    assert Scene(bare).one("workloads")["status"] == "pending"
    conditions = [condition(kind, True) for kind in ("Finished", "Admitted", "QuotaReserved")]
    assert row_with(*conditions)["status"] == row_with(*reversed(conditions))["status"] == "finished"


def evictions(number):
    return {"schedulingStats": {"evictions": [{"reason": "Preempted", "count": number}]}}


EVICTED = condition("Evicted", True, "Preempted", at=at(40))
READMITTED = (condition("Admitted", True, at=at(50)), condition("Evicted", False, at=at(50)))
REQUEUED = condition("Requeued", True, "Preempted", at=at(40))


@pytest.mark.parametrize(
    ("conditions", "status", "minutes"),
    [
        ((), {}, 60),
        ((condition("Admitted", True, at=at(10)),), {}, 10),
        ((condition("Finished", True, at=at(5)),), {}, 5),
        ((EVICTED,), evictions(1), 20),
        ((condition("Admitted", True, at=at(10)), EVICTED), evictions(1), 10),
        ((*READMITTED, REQUEUED), evictions(1), 10),
        # Kueue keeps only the time of the first preemption, so the last wait cannot be told.
        ((*READMITTED, REQUEUED), evictions(2), None),
    ],
)
def test_the_wait_runs_from_creation_or_the_last_eviction_to_admission(conditions, status, minutes):
    assert row_with(*conditions, **status)["wait_seconds"] == (minutes and minutes * 60)


def test_evictions_are_unknown_where_kueue_keeps_no_count():
    assert [
        row_with()["evictions"],
        row_with(EVICTED)["evictions"],
        row_with(EVICTED, **evictions(3))["evictions"],
    ] == [0, None, 3]


def test_a_pending_workload_is_found_by_its_cluster_queue():
    scene = Scene(local_queue("big"), workload("a", CPU), admitted("b", CPU, queue="other"))
    assert [row["job"] for row in scene.rows("workloads", cluster_queue="big")] == ["a"]


def test_the_priority_class_of_both_versions():
    new, old = workload("a", CPU, priorityClassRef={"name": "high"}), workload("b", CPU, priorityClassName="low")
    assert [row["priority_class"] for row in Scene(new, old).rows("workloads")] == ["high", "low"]


def test_the_user_comes_from_the_workload_its_template_or_its_job():
    own, templated, plain = (workload(name, CPU) for name in "abc")
    own["metadata"]["annotations"] = {"user": "u1"}
    templated["spec"]["podSets"][0]["template"]["metadata"] = {"labels": {"user": "u2"}}
    scene = Scene(own, templated, plain, workload("d", CPU), core("Job", "c", "team", {"user": "u3"}))
    assert [row["user"] for row in scene.rows("workloads")] == ["u1", "u2", "u3", None]


def test_a_stateful_sets_pods_do_not_hide_it():
    made = workload("db", CPU)
    made["metadata"]["annotations"] = {"kueue.x-k8s.io/is-group-workload": "true"}
    made["metadata"]["ownerReferences"] = [{"kind": "Pod", "name": "db-0"}, {"kind": "StatefulSet", "name": "db"}]
    scene = Scene(made)
    assert pick(scene.one("workloads"), "job job_kind") == ("db", "StatefulSet")
    assert scene.why("db-0")["job"] == "db"


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda made: made["spec"].update(priority="high"), "priority must be a whole number, not 'high'"),
        (lambda made: made["spec"].update(podSets={"a": 1}), "podSets must be a list, not a mapping"),
        (lambda made: made["spec"]["podSets"][0].update(count=-1), "count must be a count"),
        (lambda made: made["metadata"].update(creationTimestamp="noon"), "creationTimestamp: 'noon' is not a time"),
        (lambda made: made.update(status=[]), "status must be a mapping"),
    ],
)
def test_a_malformed_workload_is_reported_and_the_others_are_served(damage, named):
    damage(broken := workload("broken", CPU))
    scene = Scene(broken, workload("sound", CPU))
    reply = scene.table("workloads")
    assert [row["job"] for row in reply["rows"]] == ["sound"]
    assert f"Workload team/wl-broken is malformed and left out: {named}" in reply["meta"]["warning"]
    assert scene.why("broken")["reason"] == "Unknown"


def record_of(made):
    return Store().parse(kinds.WORKLOADS, made).record


def preempted(phrase):
    return f"Preempted to accommodate a workload (UID: u1, JobUID: j1) due to {phrase}; preemptor path: /a"


BORROWING = preempted("reclamation within the cohort while borrowing")
PREVIOUSLY = [
    condition(kind, False, "QuotaReserved", f"Previously: {BORROWING}", at=at(50)) for kind in ("Evicted", "Preempted")
]


@pytest.mark.parametrize(
    ("conditions", "status", "expected"),
    [
        ([], {}, None),
        ([condition("Evicted", True, "PodsReadyTimeout")], {}, None),
        ([], evictions(1), (None, None, None)),
        ([condition("Preempted", True, "InClusterQueue", "(UID: u1)", at=at(40))], {}, ("u1", "InClusterQueue", 40)),
        (
            [condition("Evicted", True, "Preempted", preempted("Fair Sharing within the cohort"), at=at(40))],
            evictions(2),
            ("u1", "InCohortFairSharing", 40),
        ),
        ([*PREVIOUSLY, REQUEUED], evictions(1), ("u1", "InCohortReclaimWhileBorrowing", 40)),
        ([*PREVIOUSLY, REQUEUED], evictions(2), ("u1", "InCohortReclaimWhileBorrowing", None)),
    ],
)
def test_the_last_preemption_is_known_after_readmission(conditions, status, expected):
    found = record_of(workload("a", CPU, status={"conditions": conditions, **status})).preemption
    assert found == (expected and (*expected[:2], expected[2] and parse_time(at(expected[2]))))


@pytest.mark.parametrize(("value", "boost"), [("-5", -5), ("+7", 7), (3, 3), ("much", 0), ("2147483648", 0)])
def test_the_priority_boost_is_zero_unless_it_is_a_32_bit_integer(value, boost):
    made = workload("a", CPU)
    made["metadata"]["annotations"] = {"kueue.x-k8s.io/priority-boost": value}
    assert record_of(made).priority_boost == boost


LAYERS = [{"topology": "rack", "size": 4}, {"topology": "host", "size": 2}]


@pytest.mark.parametrize(
    ("request_", "annotations", "layers"),
    [
        ({"podSetSliceRequiredTopology": "rack", "podSetSliceSize": 4}, {}, 1),
        ({"podsetSliceRequiredTopologyConstraints": LAYERS}, {}, 2),
        ({}, {"slice-required-topology": "rack", "slice-size": "4"}, 1),
        ({}, {"slice-required-topology-constraints": json.dumps(LAYERS)}, 2),
    ],
)
def test_slices_are_read_from_fields_or_annotations(request_, annotations, layers):
    made = workload("a", CPU)
    pod_set = made["spec"]["podSets"][0]
    pod_set["topologyRequest"] = request_
    pod_set["template"]["metadata"] = {"annotations": {f"kueue.x-k8s.io/podset-{k}": v for k, v in annotations.items()}}
    topology = record_of(made).shape.pod_sets[0].topology
    assert topology.slices == (("rack", 4), ("host", 2))[:layers]


@pytest.mark.parametrize(
    ("annotations", "fault"),
    [
        ({"slice-required-topology": "rack", "slice-size": "four"}, "slice-size must be a whole number"),
        ({"slice-required-topology-constraints": "["}, "constraints is not JSON"),
        ({"slice-required-topology-constraints": "[1]"}, "constraints must be a mapping"),
    ],
)
def test_an_unreadable_slice_annotation_does_not_cost_the_workload(annotations, fault):
    made = workload("a", CPU)
    own = {f"kueue.x-k8s.io/podset-{key}": value for key, value in annotations.items()}
    made["spec"]["podSets"][0]["template"]["metadata"] = {"annotations": own}
    parsed = Store().parse(kinds.WORKLOADS, made)
    assert (parsed.record.name, parsed.fault.skipped) == ("wl-a", False)
    assert fault in parsed.fault.message
