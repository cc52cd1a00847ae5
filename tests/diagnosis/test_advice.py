"""Advice is safe to follow literally, and an option names what it costs."""

import copy
import json

import pytest

from tests.diagnosis.test_options import GPU, HOST, RACK, SPOT, busy, in_one_rack, kueue, options, racks
from tests.support import recordings
from tests.support.checks import assert_check, case_scene
from tests.support.scenes import Scene, admitted, cluster_queue, flavor, local_queue, pick, pod_set, workload

PREEMPTS = {"withinClusterQueue": "LowerPriority"}


def test_a_taint_that_only_nodes_have_is_in_no_option():
    rows = case_scene("tainted-rack").rows("options", namespace="llm", job="small")
    assert "toleration" not in {row["change"] for row in rows}


def test_pods_that_no_node_takes_are_not_told_to_tolerate_its_taints():
    scene = Scene.of("zoo-v0.19.2")
    stuck = [info.workload for state in scene.state.namespaces.values() for info in state.infos.values()]
    answers = [scene.one("why", namespace=found.namespace, workload=found.name) for found in stuck]
    actions = [row["action"] for row in answers if row["reason"] == "PodsUnschedulable"]
    assert actions
    assert not [action for action in actions if "tolerat" in action]


def test_a_taint_that_the_flavor_declares_is_still_offered():
    scene = busy(flavor("g", nodeTaints=[SPOT]), groups=[{"f": {GPU: 8}, "g": {GPU: 8}}])
    assert "tolerate spot=true:NoSchedule" in scene.why("waits")["action"]


@pytest.mark.parametrize(
    ("used", "namespace", "advised", "for_administrators"),
    [
        ([], "team", set(), {"p20"}),
        ([30], "other", set(), {"p20"}),
        ([10], "team", set(), {"p20"}),
        ([10, 30, 40], "team", {"p30"}, {"p20", "p30"}),
        ([20, 30], "team", {"p20"}, {"p20"}),
    ],
)
def test_only_a_priority_class_that_the_namespace_uses_is_advised(used, namespace, advised, for_administrators):
    classes = [kueue("WorkloadPriorityClass", f"p{value}", value=value) for value in (10, 20, 30, 40)]
    users = [
        workload(f"uses-{value}", {GPU: 1}, namespace=namespace, active=False, priorityClassRef={"name": f"p{value}"})
        for value in used
    ]
    scene = busy(*classes, *users, preemption=PREEMPTS)
    for tenant, listed in ((None, for_administrators), ("team", advised)):
        rows = scene.rows("options", tenant=tenant, namespace="team", job="waits", change="priority_class")
        assert {row["value"] for row in rows} == listed
        action = scene.why("waits", tenant=tenant)["action"]
        assert {name for name in ("p10", "p20", "p30", "p40") if name in action} == advised


@pytest.mark.parametrize(("pods", "offered"), [(3, {"2"}), (4, {"2"}), (5, set()), (8, set())])
def test_no_fewer_than_half_of_the_pods_are_offered(pods, offered):
    scene = busy(waits=workload("waits", pod_set({GPU: 1}, pods)))
    assert {value for _, value, _ in options(scene, change="pods")} == offered


def test_a_gang_of_16_is_not_told_to_ask_for_one_pod():
    scene = busy(waits=workload("waits", pod_set({GPU: 2}, 16)))
    assert "ask for" not in scene.why("waits")["action"]


def test_a_job_of_one_pod_is_not_told_to_use_fewer():
    huge = workload("waits", pod_set({GPU: 12}, fields={"topologyRequest": {"required": RACK}}))
    row = racks(huge).why("waits")
    assert row["reason"] == "TopologyPlacementFailed"
    assert row["action"].startswith("It needs a smaller Pod, of at most 8 GPUs, or other Nodes.")


@pytest.mark.parametrize(
    ("level", "pods", "annotation"),
    [(HOST, 2, f'podset-required-topology: "{RACK}"'), (RACK, 3, f'podset-preferred-topology: "{RACK}"')],
)
def test_an_annotation_comes_with_its_value_and_its_place(level, pods, annotation):
    waits = workload("waits", pod_set({GPU: 8}, pods, fields={"topologyRequest": {"required": level}}))
    assert f"kueue.x-k8s.io/{annotation} on its Pod template" in racks(waits).why("waits")["action"]


def test_the_remedy_for_a_flavor_that_needs_a_topology_is_the_whole_annotation():
    reason_advice = case_scene("topology-annotation").why("next", "llm")["action"].partition("To start now")[0]
    assert 'podset-unconstrained-topology: "true" to its Pod template' in reason_advice


def test_an_annotation_names_the_pod_set_that_needs_it():
    waits = in_one_rack(3)
    waits["spec"]["podSets"].append(pod_set({GPU: 1}, name="launcher"))
    assert racks(waits).one("options", job="waits", change="topology")["detail"].endswith("the Pod template of main.")


def test_a_policy_names_the_running_job_that_is_lost_and_no_waiting_one():
    row = Scene.of("gpus-v0.19.2").one("options", namespace="heavy", job="important", change="policy")
    assert pick(row, "would_preempt would_preempt_count") == ("heavy/hog", 1)
    assert "(the Job then preempts heavy/hog)" in row["detail"]


def test_a_policy_names_the_victims_of_other_waiting_jobs_too():
    running = [admitted(f"low-{number}", {GPU: 1}, namespace="other") for number in range(7)]
    scene = Scene(
        cluster_queue("cq", {"f": {GPU: 7}}, used={"f": {GPU: 7}}),
        flavor(),
        local_queue(),
        local_queue(namespace="other"),
        *running,
        workload("waits", {GPU: 1}, priority=20),
        workload("behind", {GPU: 6}, namespace="other", priority=10),
    )
    detail = scene.one("options", job="waits", change="policy")["detail"]
    assert [number for number in range(7) if f"other/low-{number}" in detail] == list(range(7))
    own = scene.one("options", tenant="team", job="waits", change="policy")
    assert pick(own, "would_preempt would_preempt_count") == (None, 7)
    assert "(the Job then preempts 7 Workloads of other namespaces)" in own["detail"]


def edited_queue(scene, recording, info, row):
    """Return the ClusterQueue as an administrator would apply it to follow the option."""
    queue = copy.deepcopy(recording.find("ClusterQueue", info.cluster_queue))
    spec = queue["spec"]
    if row["change"] == "policy":
        field, value = row["value"].split("=")
        holder = spec if field == "queueingStrategy" else spec.setdefault("preemption", {})
        holder[field] = value
        return queue
    fit = scene.rows("fit", namespace=row["namespace"], workload=row["workload"])
    chosen = {(line["flavor"], line["resource"]) for line in fit if line["chosen"]}
    short = [line["resource"] for line in fit if line["chosen"] and line["shortfall"]]
    pairs = row["value"] if "=" in row["value"] else f"{short[0]}={row['value']}"
    amounts = dict(pair.split("=") for pair in pairs.split(","))
    for group in spec["resourceGroups"]:
        for quotas in group["flavors"]:
            for quota in quotas["resources"]:
                amount = amounts.get(f"{quotas['name']}:{quota['name']}") or amounts.get(quota["name"])
                if amount and (quotas["name"], quota["name"]) in chosen:
                    quota["nominalQuota"] = amount
    return queue


@pytest.mark.parametrize("name", [name for name in recordings.NAMES if name != "pods-ready-v0.19.2"])
def test_an_administrators_option_does_what_what_if_says(name):
    recording = recordings.load(name)
    scene = Scene.of(recording, shares=True)
    waiting = [
        info for state in scene.state.namespaces.values() for info in state.infos.values() if not info.after_quota
    ]
    compared = 0
    # Each what-if analyses the cluster anew, so a long backlog is sampled.
    for info in waiting[:: 1 + len(waiting) // 64]:
        asked = {"namespace": info.workload.namespace, "workload": info.workload.name}
        for row in scene.rows("options", **asked, who="administrator"):
            if row["outcome"] == "unknown":
                continue
            effects = scene.rows("what-if", objects=json.dumps([edited_queue(scene, recording, info, row)]))
            lost = {f"{line['namespace']}/{line['job']}" for line in effects if line["effect"] == "preempted"}
            named = set(row["would_preempt"].split(", ")) if row["would_preempt"] else set()
            assert named == lost, row
            assert [line["effect"] for line in effects if asked.items() <= line.items()] == ["starts"], row
            compared += 1
    assert compared


def test_a_quota_that_is_raised_in_two_flavors_gives_both_amounts():
    row = Scene.of("edges-v0.19.2").one("options", namespace="sets-two", job="will-split", change="quota")
    assert row["value"] == "small:cpu=10,large:cpu=8"


def test_at_most_fails_above_its_bound_and_on_null():
    scene = busy()
    check = {"table": "why", "params": {"namespace": "team", "job": "waits"}}
    assert_check(scene, {**check, "at_most": {"pods": 4}})
    for bounds in ({"pods": 3}, {"pods_that_fit": 9}):
        with pytest.raises(AssertionError):
            assert_check(scene, {**check, "at_most": bounds})
