"""A small cluster of GPU Nodes in racks, with Jobs on them."""

from kueue_board.model.core import POD_SET_LABEL
from tests.support.scenes import Scene, admitted, cluster_queue, condition, core, flavor, local_queue, pod_set

GPU, HOST = "nvidia.com/gpu", "kubernetes.io/hostname"
IN_ONE_RACK = {"topologyRequest": {"required": "rack"}}


def node(name, ready=True, **spec):
    """Its rack is the first letter of its name."""
    status = {"allocatable": {GPU: 8, "pods": 110}, "conditions": [condition("Ready", ready)]}
    return core("Node", name, labels={HOST: name, "pool": "gpu", "rack": name[0]}, spec=spec, status=status)


def pod(name, on, gpus, namespace="other", labels=None):
    spec = {"nodeName": on, "containers": [{"resources": {"requests": {GPU: gpus}}}]}
    status = {"phase": "Running", "conditions": [condition("Ready", True)]}
    return core("Pod", name, namespace, labels=labels, spec=spec, status=status)


def running(job, *nodes, gpus=8, placed=False, **options):
    """A Workload and its Pods, one on each of the Nodes."""
    spec = pod_set({GPU: gpus}, len(nodes), fields=IN_ONE_RACK if placed else None)
    made = admitted(job, {GPU: gpus * len(nodes)}, len(nodes), spec=spec, **options)
    pods = [pod(f"{job}-{on}", on, gpus, "team", {POD_SET_LABEL: "main"}) for on in nodes]
    for one in pods:
        one["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": f"wl-{job}"}
    if placed:
        domains = [{"values": [on], "count": 1} for on in nodes]
        (assignment,) = made["status"]["admission"]["podSetAssignments"]
        assignment["topologyAssignment"] = {"levels": [HOST], "domains": domains}
    return [made, *pods]


def cluster(nodes, *objects, used=0, quota=64, topology=False, **options):
    """`nodes` names plain Nodes."""
    levels = {"levels": [{"nodeLabel": "rack"}, {"nodeLabel": HOST}]}
    return Scene(
        flavor(nodeLabels={"pool": "gpu"}, topologyName="t" if topology else None),
        {**flavor("t", **levels), "kind": "Topology"},
        cluster_queue("cq", {"f": {GPU: quota}}, used={"f": {GPU: used}}),
        local_queue(),
        pod("dns", "a1", 0, "kube-system"),
        *map(node, nodes.split()),
        *objects,
        **options,
    )
