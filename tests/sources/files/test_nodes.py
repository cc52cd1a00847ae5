"""What Nodes have in use, and Kueue's configuration, from saved files."""

import json

import pytest

from kueue_board.model import kinds
from kueue_board.model.config import CONFIG_KEY, KueueConfig, Transformation
from kueue_board.model.nodes import NodeUsage
from kueue_board.model.store import Store
from kueue_board.sources.files import FileError, load_files
from kueue_board.sources.snapshot_format import FORMAT, HEADER
from tests.support import recordings
from tests.support.scenes import Scene

GPU = "nvidia.com/gpu"


@pytest.fixture
def recording():
    return recordings.load("gpus-v0.19.2")


@pytest.fixture
def view_of(tmp_path):
    def load(*documents, namespaces=None):
        (path := tmp_path / "saved.json").write_text("\n".join(map(json.dumps, documents)))
        store = Store(from_files=True)
        load_files(store, [path], namespaces)
        return store.view(0)

    return load


def system_pod(**spec):
    containers = [{"name": "main", "resources": {"requests": {"cpu": "250m"}}}]
    meta = {"name": "network", "namespace": "kube-system"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": meta,
        "spec": {"nodeName": "t0", "containers": containers, **spec},
    }


def test_unfinished_pods_are_summed_by_node(recording, view_of):
    sidecar = {"name": "proxy", "restartPolicy": "Always", "resources": {"limits": {"cpu": "1"}}}
    pod = system_pod(initContainers=[sidecar], overhead={"cpu": "5m"})
    usage = view_of(*recording.objects, pod, pod).node_usage
    unlabelled = (("kube-system", "cpu", 1255), ("kube-system", "pods", 1))
    assert usage["t0"] == NodeUsage({GPU: 1, "cpu": 1255, "pods": 2}, {"cpu": 1255, "pods": 1}, unlabelled)
    assert usage["large0"].outside_topology == {GPU: 4, "cpu": 7000, "pods": 1}
    assert "large9" not in usage


def test_usage_is_unknown_where_pods_are_missing(recording, view_of):
    def doubt(*documents, **options):
        view = view_of(*documents, **options)
        assert view.node_usage is None
        return view.source_status(kinds.BOUND_PODS).message

    pods, others = recording.of_kind("Pod"), [item for item in recording.objects if item["kind"] != "Pod"]
    page = {"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": "more"}, "items": pods}
    assert "hold none" in doubt(*others)
    assert "only some namespaces" in doubt(*recording.objects, namespaces={"racks"})
    assert "running Jobs" in doubt(*others, *(pod for pod in pods if pod["metadata"]["namespace"] == "racks"))
    assert "cut short" in doubt(*others, page)
    assert view_of(*recording.objects, system_pod(overhead={"cpu": "lots"})).node_usage is None
    recording.of_kind("Node")[0]["status"]["images"] = [{"names": ["pause"]}]
    assert "does not use Kueue" in doubt(*recording.objects)
    assert view_of(*recording.objects, system_pod()).node_usage["t0"].requested["pods"] == 2


@pytest.mark.parametrize("amount", [-1, "many"])
def test_a_snapshot_with_a_wrong_sum_is_refused(view_of, amount):
    header = {
        "format": FORMAT,
        "time": "2026-01-01T00:00:00Z",
        "nodeUsage": [{"node": "a", "requested": {"cpu": amount}}],
    }
    with pytest.raises(FileError, match="requested"):
        view_of({"kind": "List", "items": [], HEADER: header})


def test_only_kueues_config_map_is_read_whatever_its_name(recording, view_of):
    ours = recordings.clone(recording.of_kind("ConfigMap")[0], "release-manager-config")
    ours["data"][CONFIG_KEY] = """
        apiVersion: config.kueue.x-k8s.io/v1beta1
        kind: Configuration
        fairSharing: {enable: true, preemptionStrategies: [LessThanInitialShare]}
        resources:
          excludeResourcePrefixes: [example.com/]
          transformations: [{input: slice, strategy: Replace, outputs: {credits: 500m}}]
    """
    other = {**recordings.clone(ours, "jobset"), "data": {CONFIG_KEY: "apiVersion: config.jobset.x-k8s.io/v1alpha1"}}
    view = view_of(ours, other)
    assert view.config._replace(managed_namespaces=None) == KueueConfig(
        fair_sharing=True,
        preemption_strategies=("LessThanInitialShare",),
        excluded_prefixes=("example.com/",),
        transformations=(Transformation("slice", (("credits", 500_000_000),), replaces=True),),
    )
    assert not view.faults


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("fairSharing: [", "is not YAML"),
        ("kind: Other", "is not a Configuration"),
        ("{kind: Configuration, apiVersion: config.kueue.x-k8s.io/v9}", "cannot read"),
        ("{kind: Configuration, apiVersion: config.kueue.x-k8s.io/v1beta2, resources: 3}", "must be a mapping"),
    ],
)
def test_a_configuration_that_does_not_parse_is_unknown_and_reported(recording, content, cause):
    recording.of_kind("ConfigMap")[0]["data"][CONFIG_KEY] = content
    scene = Scene.of(recording)
    assert scene.state.view.config is None
    assert cause in scene.one("status", source="configuration")["message"]
