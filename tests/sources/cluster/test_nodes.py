"""Nodes, the Pods on them and Kueue's configuration, through a real API server."""

import asyncio
import gzip
import json

import pytest

from kueue_board.model import kinds
from kueue_board.model.config import CONFIG_KEY
from kueue_board.model.store import Store
from kueue_board.sources.cluster import Cluster, OptionalSources
from kueue_board.sources.files import load_documents, load_files
from kueue_board.sources.kube.api import Api
from kueue_board.sources.kube.credentials import Credentials
from tests.sources.cluster import checks
from tests.support import recordings
from tests.support.accounts import Account, rule
from tests.support.proxy import error_event
from tests.support.service import eventually, eventually_equal, run_cli

GPU = "nvidia.com/gpu"
PRIVATE = "private-matter"
JOB_IN = {"racks": "whole-rack", "urgent": "victim"}


def other_pod(name, node="t0"):
    container = {"name": PRIVATE, "image": PRIVATE, "resources": {"requests": {"cpu": "2"}}}
    meta = {"name": f"{PRIVATE}-{name}", "namespace": "default", "uid": name}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": {"nodeName": node, "containers": [container]}}


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    recording = recordings.load("gpus-v0.19.2")
    (ours,) = recording.of_kind("ConfigMap")
    other = {**recordings.clone(ours, PRIVATE), "data": {"key": PRIVATE}}
    ours["data"]["other"] = PRIVATE
    node = recording.find("Node", "t1")
    node["metadata"]["annotations"] = {"note": PRIVATE}
    node["spec"] = {"unschedulable": True, "taints": [{"key": "repair", "effect": "NoSchedule"}]}
    recording.find("Node", "t2")["status"]["conditions"][0]["status"] = "Unknown"
    recording.objects += [other, other_pod("first")]
    cluster = new_module_cluster(recording)
    cluster.ensure_namespace("kueue-system")
    return cluster


@pytest.fixture
def old_rights(cluster):
    account = Account(cluster)
    account.grant(*checks.OTHER_RIGHTS, checks.QUEUE_RIGHTS, checks.WORKLOAD_RIGHTS, checks.CLUSTER_QUEUE_POSITIONS)
    return account


def loaded(kubeconfig, namespaces=None, **optional):
    async def load():
        async with Api(Credentials(str(kubeconfig), None)) as api:
            await Cluster(api, store, namespaces, optional=OptionalSources(**optional)).load(kinds.ALL)

    store = Store()
    asyncio.run(load())
    return store.view(0)


def essence(view):
    return view.of(kinds.NODES), view.node_usage, view.config


def source(service, name):
    return service.rows("status", source=name)[0]


def test_the_cluster_its_files_and_its_snapshot_agree(cluster, tmp_path):
    files, saved, path = Store(), Store(), tmp_path / "saved.json.gz"
    load_documents(files, cluster.recording.objects)
    assert run_cli("snapshot", path, "--kubeconfig", cluster.kubeconfig).returncode == 0
    load_files(saved, [path])
    nodes, usage, config = live = essence(loaded(cluster.kubeconfig))
    assert live == essence(files.view(0)) == essence(saved.view(0))
    assert (nodes["t0"].allocatable[GPU], nodes["t0"].ready, nodes["t2"].ready) == (8, True, False)
    assert (nodes["t1"].cordoned, nodes["t1"].taints[0].key) == (True, "repair")
    assert usage["t0"].requested == {GPU: 1, "cpu": 2000, "pods": 2}
    assert usage["t0"].outside_topology == {"cpu": 2000, "pods": 1}
    assert usage["t0"].unlabelled == (("default", "cpu", 2000), ("default", "pods", 1))
    assert config.admission_fair_sharing
    assert PRIVATE not in gzip.decompress(path.read_bytes()).decode()


def test_usage_is_unknown_unless_all_pods_are_read(cluster):
    off = loaded(cluster.kubeconfig, node_capacity="never")
    assert (off.node_usage, off.of(kinds.NODES)["t0"].allocatable) == (None, None)
    assert loaded(cluster.kubeconfig, {"racks"}, node_capacity="always").node_usage is None
    account = Account(cluster)
    account.grant(checks.QUEUE_RIGHTS, rule("", "nodes"))
    account.grant(rule("", "pods"), namespace="racks")
    view = loaded(account.kubeconfig)
    assert (view.node_usage, view.source_status(kinds.BOUND_PODS).state) == (None, "forbidden")


@pytest.mark.parametrize("verbs", ["list watch", "get"])
def test_a_right_to_the_one_config_map_is_enough(cluster, verbs):
    account = Account(cluster)
    account.grant(
        {**rule("", "configmaps", verbs), "resourceNames": ["kueue-manager-config"]}, namespace="kueue-system"
    )
    assert loaded(account.kubeconfig).config.admission_fair_sharing


def test_the_old_rights_give_no_warning_and_no_failing_source(old_rights, serve):
    service = serve("--kubeconfig", old_rights.kubeconfig)
    for table in ("workloads", "jobs", "quotas", "cluster-queues", "resource-flavors"):
        assert checks.sound(service, table)
    assert source(service, "configuration")["state"] == "forbidden"
    metrics = service.get("/metrics").text.splitlines()
    assert {
        line.split('state="')[1][:2] for line in metrics if "source_state{" in line and float(line.split()[-1])
    } == {"ok"}
    assert "ConfigMap" not in service.output


def test_the_named_config_map_is_watched_and_no_other_is_asked_for(cluster, proxy, serve):
    service = serve(
        "--kubeconfig", proxy.kubeconfig(), "--kueue-namespace", "racks", env={"KUEUE_BOARD_KUEUE_CONFIG_MAP": "mine"}
    )

    def shows(state, objects, message):
        def check():
            row = source(service, "configuration")
            return (row["state"], row["objects"]) == (state, objects) and message in (row["message"] or "")

        eventually(check, f"the configuration to be {state}")

    shows("absent", None, "there is no ConfigMap racks/mine")
    made = cluster.create(
        recordings.clone(cluster.recording.find("ConfigMap", "kueue-manager-config"), "mine", "racks")
    )
    shows("ok", 1, "")
    cluster.patch(made, {"data": {CONFIG_KEY: "fairSharing: ["}})
    shows("ok", 0, "is not YAML")
    cluster.delete(made)
    shows("absent", None, "racks/mine")
    asked = {(each.path, each.query.get("fieldSelector")) for each in proxy.seen if "configmaps" in each.path}
    assert asked == {("/api/v1/namespaces/racks/configmaps", "metadata.name=mine")}


def test_pods_are_subtracted_when_they_finish_go_or_are_missed(cluster, proxy, serve):
    service = serve("--kubeconfig", proxy.kubeconfig())

    def counted(pods):
        eventually_equal(lambda: source(service, "boundpods")["objects"], 13 + pods)

    def watch(request):
        return request.watches("pods") and "fieldSelector" in request.query

    counted(0)
    cluster.store(pods := [other_pod("finishes"), other_pod("goes"), other_pod("missed", "large9")])
    counted(3)
    cluster.patch_status(pods[0], {"phase": "Succeeded"})
    counted(2)
    cluster.delete(pods[1])
    counted(1)
    fault = proxy.spoil(watch, error_event(410))
    eventually(lambda: proxy.end_watches() or fault.hits)
    cluster.delete(pods[2])
    counted(0)


def test_pods_are_read_while_a_queue_depends_on_nodes(new_cluster, serve):
    cluster = new_cluster("single-queue-v0.19.2")
    service = serve("--kubeconfig", cluster.kubeconfig)
    assert "no ClusterQueue has a topology" in source(service, "boundpods")["message"]
    always = run_cli(
        "get",
        "status",
        "source=boundpods",
        "-o",
        "json",
        "--node-capacity",
        "always",
        "--kubeconfig",
        cluster.kubeconfig,
    )
    assert json.loads(always.stdout)["rows"][0]["objects"] == 9
    cluster.patch(cluster.recording.of_kind("ResourceFlavor")[0], {"spec": {"topologyName": "racks"}})
    eventually_equal(lambda: source(service, "boundpods")["objects"], 9)
    cluster.patch(cluster.recording.of_kind("ResourceFlavor")[0], {"spec": {"topologyName": None}})
    eventually_equal(lambda: source(service, "boundpods")["state"], "absent")


@pytest.mark.parametrize(
    ("namespace", "columns", "listed"),
    [("racks", "reason", True), ("urgent", "reason", False), ("urgent", "reason,nodes_have_room", True)],
)
def test_all_pods_are_listed_only_under_a_topology_or_for_the_room_on_nodes(proxy, namespace, columns, listed):
    question = ("get", "why", f"namespace={namespace}", f"job={JOB_IN[namespace]}", f"columns={columns}")
    assert run_cli(*question, "--kubeconfig", proxy.kubeconfig()).returncode == 0
    assert any(each.path == "/api/v1/pods" for each in proxy.seen) == listed
    assert any(each.lists("configmaps") for each in proxy.seen)
