"""Whether the Nodes and the ResourceQuotas would take the Pods of a Job that Kueue admits."""

import pytest

from kueue_board.forecast import Basis, Estimate, Forecast
from kueue_board.forecast.estimate import Window, key_of
from kueue_board.forecast.queue_forecast import QueueForecast
from kueue_board.model.core import POD_SET_LABEL
from tests.support.checks import case_scene
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    condition,
    core,
    flavor,
    local_queue,
    pick,
    pod_set,
    workload,
)

GPU, HOST = "nvidia.com/gpu", "kubernetes.io/hostname"
GPU_TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}


def node(name, gpus=8, ready=True, labels=None, **spec):
    status = {"allocatable": {GPU: gpus, "cpu": 64, "pods": 110}, "conditions": [condition("Ready", ready)]}
    return core("Node", name, labels={HOST: name, "pool": "gpu", **(labels or {})}, spec=spec, status=status)


def pod(name, on, gpus, job=None, namespace="team"):
    spec = {"nodeName": on, "containers": [{"resources": {"requests": {GPU: gpus}}}]}
    status = {"phase": "Running" if on else "Pending", "conditions": [condition("Ready", bool(on))]}
    made = core("Pod", name, namespace, labels={POD_SET_LABEL: "main"} if job else {}, spec=spec, status=status)
    if job:
        made["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": f"wl-{job}"}
    return made


def cluster(*objects, used=0, quota=64, of_flavor=None, **queue):
    return Scene(
        flavor(nodeLabels={"pool": "gpu"}, **(of_flavor or {})),
        cluster_queue("cq", {"f": {GPU: quota, "cpu": 999}}, used={"f": {GPU: used}}, **queue),
        local_queue(),
        pod("dns", "a", 0, namespace="kube-system"),
        *objects,
    )


def dry_run(scene, pods=1, gpus=8, **parameters):
    parameters.setdefault("requests", f"{GPU}={gpus}")
    return scene.one("dry-run", namespace="team", pods=pods, **parameters)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (
            [node("b", unschedulable=True)],
            "1 Node is cordoned. Back in service, it would hold the Pods that do not fit",
        ),
        ([node("b", ready=False)], "1 Node is not ready"),
        ([node("b", taints=[GPU_TAINT])], "hold only 1 of its 2 Pods"),
        ([node("b", labels={"pool": "other"})], "hold only 1 of its 2 Pods"),
        ([node("b", gpus=4), node("c", gpus=4)], "hold only 1 of its 2 Pods"),
        ([node("b"), pod("notebook", "b", 1, namespace="other")], "have room for only 1 of its 2 Pods now"),
    ],
)
def test_a_start_is_not_promised_without_room(second, said):
    scene = cluster(node("a"), *second)
    assert pick(dry_run(scene), "starts_now nodes_have_room action") == (True, True, "Submit it.")
    for tenant in (None, "team"):
        row = dry_run(scene, pods=2, tenant=tenant)
        assert pick(row, "outcome starts_now nodes_have_room") == ("starts", None, False)
        assert said in row["summary"]
        assert "Submit it" not in row["action"]


def test_room_is_unknown_without_the_pods_unless_the_sizes_decide():
    scene = Scene(flavor(), cluster_queue("cq", {"f": {GPU: 64}}), local_queue(), node("a"))
    assert pick(dry_run(scene), "starts_now nodes_have_room") == (True, None)
    assert pick(dry_run(scene, pods=2), "starts_now nodes_have_room") == (None, False)
    assert pick(dry_run(cluster()), "starts_now nodes_have_room") == (True, None)


@pytest.mark.parametrize("pods", [[], [pod("p", None, 8, job="first")], [pod("p", "a", 8, job="first")]])
def test_an_admitted_pod_counts_once_whether_it_is_missing_unbound_or_bound(pods):
    scene = cluster(node("a"), node("b"), admitted("first", {GPU: 8}), *pods, used=8)
    assert [dry_run(scene, pods=count)["nodes_have_room"] for count in (1, 2)] == [True, False]


@pytest.mark.parametrize("annotations", [{}, {"kueue.x-k8s.io/podset-unconstrained-topology": "true"}])
def test_a_placed_pod_counts_once_whatever_its_annotations(annotations):
    topology = {**flavor("hosts", levels=[{"nodeLabel": HOST}]), "kind": "Topology"}
    placed = admitted("first", {GPU: 4})
    assignment = placed["status"]["admission"]["podSetAssignments"][0]
    assignment["topologyAssignment"] = {"levels": [HOST], "domains": [{"values": ["a"], "count": 1}]}
    its_pod = pod("p", "a", 4, job="first")
    its_pod["metadata"]["annotations"] |= annotations
    scene = cluster(node("a"), topology, placed, its_pod, used=4, of_flavor={"topologyName": "hosts"})
    assert pick(dry_run(scene, gpus=4), "outcome nodes_have_room") == ("starts", True)
    assert pick(dry_run(scene, gpus=5), "outcome nodes_have_room") == ("waits", False)


@pytest.mark.parametrize(("outsider", "room"), [(0, True), (1, False)])
def test_the_victims_are_gone_and_other_pods_stay(outsider, room):
    running = admitted("low", {GPU: 7}, priority=-1), pod("p", "a", 7, job="low"), pod("notebook", "a", outsider)
    scene = cluster(node("a"), *running, used=7, quota=8, preemption={"withinClusterQueue": "LowerPriority"})
    assert pick(dry_run(scene), "outcome nodes_have_room") == ("preempts", room)


def test_a_job_that_kueue_admits_first_takes_its_room_first():
    scene = cluster(node("a"), workload("earlier", {GPU: 8}))
    assert scene.why("earlier")["nodes_have_room"] is True
    assert pick(dry_run(scene), "outcome nodes_have_room") == ("starts", False)


def test_an_option_and_a_what_if_row_say_that_there_is_no_room():
    running = admitted("runs", {GPU: 8}), pod("p", "a", 8, job="runs")
    waiting = workload("second", {GPU: 8}), workload("third", {GPU: 8})
    scene = cluster(node("a"), node("b"), *running, *waiting, used=8, quota=8)
    options = [scene.one("options", job=job, change="quota") for job in ("second", "third")]
    rows = scene.rows("what-if", cluster_queue="cq", flavor="f", resource=GPU, nominal_quota=24)
    for with_room, without in (options, rows):
        assert (with_room["nodes_have_room"], without["nodes_have_room"]) == (True, False)
        assert "have room for none of its 1 Pod now" in without["detail"]
    assert "raise the nominal quota" in scene.why("second")["action"]
    assert "raise the nominal quota" not in scene.why("third")["action"]


@pytest.mark.parametrize(("labels", "waits"), [({}, False), ({"karpenter.sh/nodepool": "gpu"}, True)])
def test_no_wait_and_no_estimate_for_a_pod_that_no_node_holds_unless_nodes_may_come(labels, waits):
    scene = cluster(node("a", labels=labels), workload("huge", {GPU: 12}), used=60)
    row = scene.why("huge")
    assert pick(row, "reason nodes_have_room") == ("WaitingForQuota", False)
    assert ("wait" in row["action"].lower()) is waits

    info = scene.state.namespaces["team"].infos["wl-huge"]
    simulated = Estimate(Basis.SIMULATED, Window(*[scene.state.view.now + 60] * 3))
    forecast = Forecast({"cq": QueueForecast(simulated, {key_of(info.workload): simulated})})
    assert forecast.estimate(scene.state, info).basis is (Basis.SIMULATED if waits else Basis.NO_NODES)


def test_cordons_that_no_finishing_job_makes_up_for_end_the_wait():
    row = case_scene("larger-than-uncordoned-nodes").why("wide", namespace="llm")
    assert "No Job that finishes can help it" in row["summary"]
    assert row["action"].startswith("Ask an administrator when the Nodes will be uncordoned")


def test_an_unschedulable_pod_is_told_of_the_cordon():
    refused = pod("p", None, 8, job="first")
    refused["status"]["conditions"] = [condition("PodScheduled", False, "Unschedulable")]
    row = cluster(node("a", unschedulable=True), admitted("first", {GPU: 8}), refused, used=8).why("first")
    assert pick(row, "reason nodes_have_room") == ("PodsUnschedulable", False)
    assert "uncordoned" in row["action"]


def test_a_device_taint_is_tolerated_where_running_pods_show_that_the_api_server_sees_to_it():
    nodes = node("a", taints=[GPU_TAINT]), node("b", taints=[GPU_TAINT])
    assert dry_run(cluster(*nodes))["nodes_have_room"] is False
    running = admitted("runs", {GPU: 8}), pod("p", "a", 8, job="runs")
    assert dry_run(cluster(*nodes, *running, used=8))["nodes_have_room"] is True


def test_a_tenants_selector_tests_no_node():
    scene = cluster(node("a"), node("b", unschedulable=True))
    answers = [dry_run(scene, tenant="team", node_selector=f"{HOST}={name}") for name in ("a", "b", "absent")]
    assert answers[0] == answers[1] == answers[2]
    assert answers[0]["nodes_have_room"] is None
    assert [dry_run(scene, node_selector=f"{HOST}={name}")["nodes_have_room"] for name in "ab"] == [True, False]


def resource_quota(hard, used=None, namespace="team", **spec):
    return core("ResourceQuota", "cap", namespace, spec={"hard": hard, **spec}, status={"used": used or {}})


@pytest.mark.parametrize(
    ("quota", "said"),
    [
        (resource_quota({f"requests.{GPU}": 4}, {f"requests.{GPU}": 3}), "and 3 of 4 is used"),
        (resource_quota({"cpu": "1500m"}), "they need 2 of cpu"),
        (resource_quota({"pods": 1}), "they need 2 of pods"),
        (resource_quota({"count/pods": 1}), "they need 2 of count/pods"),
        (resource_quota({"limits.memory": "1Ti"}), "every container must state"),
        (resource_quota({"pods": 1}, scopes=["Terminating"]), "that are in its scopes"),
        (resource_quota({"pods": 1}, scopes=["BestEffort"]), None),
        (resource_quota({"pods": 2, "requests.cpu": 2, "services": 0}), None),
        (resource_quota({"pods": 1}, namespace="other"), None),
    ],
)
def test_a_resource_quota_that_would_refuse_the_pods_is_named(quota, said):
    row = dry_run(cluster(node("a"), quota), pods=2, requests=f"{GPU}=1,cpu=1", tenant="team")
    assert pick(row, "outcome starts_now") == ("starts", None if said else True)
    assert ("ResourceQuota cap" in row["action"]) is bool(said)
    assert (said or "It fits") in row["summary"]


def test_a_victim_of_the_same_namespace_frees_the_resource_quota():
    quota = resource_quota({f"requests.{GPU}": 8}, {f"requests.{GPU}": 8})
    running = admitted("low", {GPU: 8}, priority=-1), pod("p", "a", 8, job="low")
    scene = cluster(node("a"), quota, *running, used=8, quota=8, preemption={"withinClusterQueue": "LowerPriority"})
    assert "ResourceQuota" not in dry_run(scene)["summary"]


def test_pod_sets_of_one_job_compete_for_the_nodes():
    both = workload("pair", pod_set({GPU: 8}, name="master"), pod_set({GPU: 8}, 2, name="worker"))
    assert cluster(node("a"), node("b"), both).why("pair")["nodes_have_room"] is False
    assert cluster(node("a"), node("b"), node("c"), both).why("pair")["nodes_have_room"] is True


def test_a_preempting_dry_run_is_held_back_by_a_resource_quota():
    running = admitted("low", {GPU: 8}, priority=-1), pod("p", "a", 8, job="low")
    preemption = {"withinClusterQueue": "LowerPriority"}
    scene = cluster(node("a"), *running, resource_quota({f"requests.{GPU}": 4}), used=8, quota=8, preemption=preemption)
    assert pick(dry_run(scene), "outcome held_back_by") == ("preempts", "resource_quota")
    assert pick(dry_run(scene, gpus=4), "outcome held_back_by") == ("preempts", None)


@pytest.mark.parametrize(("hard", "held_back_by"), [(2, "resource_quota"), (3, None)])
def test_an_option_that_a_resource_quota_refuses_is_not_offered(hard, held_back_by):
    scene = cluster(node("a"), resource_quota({"pods": hard}), quota=3)
    option = scene.one("options", namespace="team", pods=4, requests=f"{GPU}=1", change="pods")
    assert pick(option, "value held_back_by") == ("3", held_back_by)
    assert ("ResourceQuota cap" in option["detail"]) is bool(held_back_by)
    assert ("ask for 3 Pods" in dry_run(scene, pods=4, gpus=1)["action"]) is not bool(held_back_by)


def test_a_runtime_class_selects_and_tolerates_nodes():
    scheduling = {"nodeSelector": {"sandbox": "yes"}, "tolerations": [{"key": GPU, "operator": "Exists"}]}
    runtime = {**core("RuntimeClass", "vm", scheduling=scheduling), "apiVersion": "node.k8s.io/v1"}
    scene = cluster(node("a"), node("b"), node("c", labels={"sandbox": "yes"}, taints=[GPU_TAINT]), runtime)
    assert [dry_run(scene, pods=pods, runtime_class="vm")["nodes_have_room"] for pods in (1, 2)] == [True, False]


@pytest.mark.parametrize(("listed", "requests", "room"), [(0, "", None), (0, ",cpu=65", False), (8, "", True)])
def test_devices_that_dra_gives_are_not_asked_of_the_node(listed, requests, room):
    devices = {**core("DeviceClass", "gpu", spec={"extendedResourceName": GPU}), "apiVersion": "resource.k8s.io/v1"}
    scene = cluster(node("a", gpus=listed), devices)
    assert dry_run(scene, requests=f"{GPU}=1{requests}")["nodes_have_room"] is room


def only_a_limit(cpus):
    """A Job whose container states only a limit, in a namespace whose default request is 1 CPU."""
    limits = core("LimitRange", "r", "team", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]})
    return limits, workload("job", pod_set({}, containers=[{"resources": {"limits": {"cpu": cpus}}}]))


def test_a_pod_asks_its_node_for_its_own_limit_and_not_for_a_limit_ranges_default_request():
    assert cluster(node("a"), *only_a_limit(64)).why("job")["nodes_have_room"] is True
    assert cluster(node("a"), *only_a_limit(96)).why("job")["nodes_have_room"] is False


def test_a_resource_quota_charges_a_pods_own_limit_and_not_a_limit_ranges_default_request():
    scene = cluster(node("a"), resource_quota({"requests.cpu": 8}), *only_a_limit(16))
    assert "they need 16 of requests.cpu" in scene.why("job")["summary"]


def test_a_victim_frees_a_resource_quota_only_of_the_pods_that_it_has():
    full = resource_quota({f"requests.{GPU}": 8}, {f"requests.{GPU}": 8})
    low = admitted("low", {GPU: 8}, 2, spec=pod_set({GPU: 4}, 2), priority=-1)
    pods = pod("p", "a", 4, job="low"), pod("notebook", "b", 4)  # The ResourceQuota refused the second Pod of low.
    preemption = {"withinClusterQueue": "LowerPriority"}
    scene = cluster(node("a"), node("b"), full, low, *pods, used=8, quota=8, preemption=preemption)
    assert pick(dry_run(scene), "outcome held_back_by") == ("preempts", "resource_quota")
    assert pick(dry_run(scene, gpus=4), "outcome held_back_by") == ("preempts", None)
