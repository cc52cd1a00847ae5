"""GPU Nodes in racks, and other people's Pods, for the realistic cluster."""

import random

from tests.support import recordings

from .realistic import SHAPES, Json, Realistic

_HOST = "kubernetes.io/hostname"
_NODES_IN_A_RACK, _RACKS_IN_A_BLOCK, _IMAGES = 20, 10, 30


def add_nodes(world: Realistic, nodes: int, pods: int) -> None:
    """The flavor gets a topology, every Pod a random Node, and every Job of two Pods needs them in one rack."""
    source, objects = recordings.load("gpus-v0.19.2"), world.recording.objects
    names = [f"node-{index:05}" for index in range(nodes)]
    topology = recordings.clone(source.of_kind("Topology")[0], "racks")
    topology["spec"]["levels"] = [{"nodeLabel": label} for label in ("block", "rack", _HOST)]
    world.recording.of_kind("ResourceFlavor")[0]["spec"] = {"nodeLabels": {"pool": "h100"}, "topologyName": "racks"}
    node_of = {}
    for workload in world.recording.of_kind("Workload"):
        pod_set = workload["spec"]["podSets"][0]
        pod_set["topologyRequest"] = {"required": "rack"} if pod_set["count"] > 1 else {"unconstrained": True}
        if admission := workload["status"].get("admission"):
            node = node_of[workload["metadata"]["name"]] = random.choice(names)
            admission["podSetAssignments"][0]["topologyAssignment"] = _assignment(node, pod_set["count"])
    for pod in world.recording.of_kind("Pod"):
        annotations = pod["metadata"]["annotations"]
        if node := node_of.get(annotations.get("kueue.x-k8s.io/workload")):
            annotations["kueue.x-k8s.io/podset-unconstrained-topology"] = "true"
        pod["spec"] = {**pod["spec"], "nodeName": node or random.choice(names)}
    pod, node = source.of_kind("Pod")[1], source.of_kind("Node")[0]
    objects += [topology, *source.of_kind("ConfigMap")]
    objects += (_node(node, name, index) for index, name in enumerate(names))
    objects += (_other_pod(pod, index, names[index % nodes]) for index in range(pods))


def _assignment(node: str, pods: int) -> Json:
    only = {"domainCount": 1, "valuesPerLevel": [{"universal": node}], "podCounts": {"universal": pods}}
    return {"levels": [_HOST], "slices": [only]}


def _node(template: Json, name: str, index: int) -> Json:
    node, rack = recordings.clone(template, name), index // _NODES_IN_A_RACK
    place = {"block": f"block-{rack // _RACKS_IN_A_BLOCK}", "rack": f"rack-{rack}", _HOST: name, "pool": "h100"}
    node["metadata"]["labels"] = {**place, **{f"feature.example.com/f{number}": "true" for number in range(30)}}
    node["status"]["allocatable"].update(cpu="224", memory=f"{2_000_000_000 + index}Ki")
    node["status"]["images"] = [
        {"names": [f"registry.example.com/image-{number}@sha256:{number:064}"], "sizeBytes": 10**9}
        for number in range(_IMAGES)
    ]
    return node


def _other_pod(template: Json, index: int, node: str) -> Json:
    name, shape = f"service-{index:06}", random.randrange(SHAPES)
    requests = {"cpu": f"{10 + shape}m", "memory": f"{64 + shape}Mi"}
    containers = [{**template["spec"]["containers"][0], "resources": {"requests": requests}}]
    return {
        **template,
        "metadata": {"name": name, "namespace": "default", "uid": name, "labels": {"app": f"service-{shape}"}},
        "spec": {**template["spec"], "nodeName": node, "containers": containers},
    }
