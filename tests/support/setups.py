"""Short ways to write Nodes, their Pods, and the rest of a set-up."""

import yaml

from tests.support.scenes import condition, core, flavor

GPU = "nvidia.com/gpu"


def kueue_object(kind, name, **spec):
    return {**flavor(name, **spec), "kind": kind}


def topology(name="hall", *levels):
    levels = levels or ("rack", "kubernetes.io/hostname")
    return kueue_object("Topology", name, levels=[{"nodeLabel": level} for level in levels])


def node(name, gpus=8, cordoned=False, ready=True, **labels):
    status = {"allocatable": {GPU: gpus, "cpu": 64, "pods": 110}, "conditions": [condition("Ready", ready)]}
    labels = {"kubernetes.io/hostname": name, **labels}
    return core("Node", name, labels=labels, spec={"unschedulable": cordoned}, status=status)


def bound_pod(name, on, gpus):
    spec = {"nodeName": on, "containers": [{"resources": {"requests": {GPU: gpus}}}]}
    return core("Pod", name, "other", spec=spec, status={"phase": "Running"})


def configuration(**settings):
    document = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **settings}
    data = {"controller_manager_config.yaml": yaml.safe_dump(document)}
    return core("ConfigMap", "kueue-manager-config", "kueue-system", data=data)


def unapplied(item):
    """As it stands in a repository."""
    return {key: value for key, value in item.items() if key != "status"}
