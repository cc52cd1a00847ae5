"""The demo's set-up: Nodes, flavors, queues and Kueue's configuration. A few faults in it are on purpose."""

import uuid
from typing import Any

import yaml

from kueue_board.model.fields import Json
from kueue_board.model.times import format_time
from kueue_board.sources.demo import STORED_AT

NOW = STORED_AT
HOUR, DAY = 3600, 86400
KUEUE = "kueue.x-k8s.io/v1beta2"
GPU, MODEL, RACK, HOST = "nvidia.com/gpu", "example.com/gpu-model", "example.com/rack", "kubernetes.io/hostname"
PRIORITIES = {"low": 100, "normal": 1000, "urgent": 10000}
HALF_LIFE = 24 * HOUR
WORKER, OTHER_WORKER = "cloud-east", "cloud-west"
_SET_UP = NOW - 90 * DAY
_CORDONED = "h100-r4-n4"

LOCAL_QUEUES = {
    ("llm", "main"): "llm",
    ("vision", "main"): "vision",
    ("speech", "main"): "speech",
    ("recsys", "main"): "recsys",
    ("llm", "sweeps"): "sweeps",
    ("vision", "sweeps"): "sweeps",
    ("llm", "notebooks"): "notebooks",
    ("vision", "notebooks"): "notebooks",
    ("speech", "notebooks"): "notebooks",
    ("recsys", "burst"): "burst",
    ("robotics", "main"): "robotics",
    ("speech", "legacy"): "speech-v100",
}


def item(api: str, kind: str, path: str, created: int = _SET_UP, meta: Json | None = None, **body: Any) -> Any:
    namespace, _, name = path.rpartition("/")
    uid = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{kind}/{path}"))
    metadata = {"name": name, "uid": uid, "creationTimestamp": format_time(created), **(meta or {})}
    if namespace:
        metadata["namespace"] = namespace
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def condition(name: str, holds: bool, reason: str, message: str, since: int = _SET_UP) -> Json:
    time = format_time(since)
    return {"type": name, "status": str(holds), "reason": reason, "message": message, "lastTransitionTime": time}


def _active(holds: bool, reason: str, message: str, since: int = _SET_UP) -> Json:
    return {"conditions": [condition("Active", holds, reason, message, since)]}


def _share_of_node(gpus: int) -> dict[str, str]:
    return {"cpu": str(12 * gpus), "memory": f"{120 * gpus}Gi", GPU: str(gpus)}


def _nodes(model: str, racks: int, per_rack: int, gpus: int) -> list[Json]:
    status = {
        "allocatable": _share_of_node(gpus) | {"pods": "110"},
        "conditions": [condition("Ready", True, "KubeletReady", "kubelet is posting ready status")],
    }
    cordon = {"unschedulable": True, "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]}
    racked = {f"{model}-r{r + 1}-n{n + 1}": f"{model}-r{r + 1}" for r in range(racks) for n in range(per_rack)}
    return [
        item(
            "v1",
            "Node",
            name,
            meta={"labels": {MODEL: model, RACK: rack, HOST: name}},
            spec=cordon if name == _CORDONED else {},
            status=status,
        )
        for name, rack in racked.items()
    ]


def _queue(name: str, gpus: dict[str, int], limits: Json | None = None, weight: float = 1, **spec: Any) -> Json:
    """`limits` are on GPUs, by flavor."""
    flavors = [
        {
            "name": flavor,
            "resources": [
                {"name": resource, "nominalQuota": amount} | ((limits or {}).get(flavor, {}) if resource == GPU else {})
                for resource, amount in _share_of_node(nominal).items()
            ],
        }
        for flavor, nominal in gpus.items()
    ]
    spec = {
        "namespaceSelector": {},
        "queueingStrategy": "BestEffortFIFO",
        "fairSharing": {"weight": str(weight)},
        "resourceGroups": [{"coveredResources": ["cpu", "memory", GPU], "flavors": flavors}],
    } | spec
    status = _active(True, "Ready", "Can admit new workloads")
    if "stopPolicy" in spec:
        status = _active(False, "Stopped", "Can't admit new workloads: is stopped.", NOW - 20 * DAY)
    return dict(item(KUEUE, "ClusterQueue", name, spec=spec, status=status))


def _queues() -> list[Json]:
    preempts = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    research: Json = {"cohortName": "research", "preemption": preempts}
    return [
        item(KUEUE, "Cohort", "company", spec={}),
        item(KUEUE, "Cohort", "research", spec={"parentName": "company", "fairSharing": {"weight": "3"}}),
        _queue("llm", {"h100": 72}, {"h100": {"borrowingLimit": "24"}}, 2, **research),
        _queue("vision", {"a100": 16, "h100": 32}, **research),
        _queue("speech", {"a100": 24}, {"a100": {"lendingLimit": "4"}}, cohortName="research"),
        _queue("recsys", {"a100": 24, "h100": 16}, cohortName="company", queueingStrategy="StrictFIFO"),
        _queue("sweeps", {"a100": 0, "h100": 0}, weight=0.5, cohortName="company"),
        _queue("notebooks", {"l4": 8}, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}),
        _queue("robotics", {"l4": 4}, cohortName="reserach"),
        _queue("workshop", {"l4": 4}, stopPolicy="Hold"),
        _queue("burst", {"cloud": 16}, admissionChecksStrategy={"admissionChecks": [{"name": "dispatch"}]}),
    ]


def _multikueue() -> list[Json]:
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "cloud"}
    fault = f'load client config failed: Secret "{OTHER_WORKER}" not found'
    statuses = {
        WORKER: _active(True, "Active", "Connected"),
        OTHER_WORKER: _active(False, "BadKubeConfig", fault, NOW - 9 * DAY),
    }
    return [
        item(
            KUEUE,
            "AdmissionCheck",
            "dispatch",
            spec={"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters},
            status=_active(True, "SomeActiveClusters", f"Inactive clusters: [{OTHER_WORKER}]"),
        ),
        item(KUEUE, "MultiKueueConfig", "cloud", spec={"clusters": [*statuses]}),
        *(
            item(
                KUEUE,
                "MultiKueueCluster",
                name,
                spec={"clusterSource": {"kubeConfig": {"location": name, "locationType": "Secret"}}},
                status=status,
            )
            for name, status in statuses.items()
        ),
    ]


def _configuration() -> Any:
    settings = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]},
        "admissionFairSharing": {
            "usageHalfLifeTime": f"{HALF_LIFE}s",
            "usageSamplingInterval": "5m",
            "resourceWeights": {"cpu": 0, "memory": 0, GPU: 1},
        },
        "waitForPodsReady": {"timeout": "12h", "blockAdmission": False},
        "integrations": {
            "frameworks": ["batch/job", "jobset.x-k8s.io/jobset", "kubeflow.org/pytorchjob", "ray.io/rayjob"]
        },
    }
    data = {"controller_manager_config.yaml": yaml.safe_dump(settings)}
    return item("v1", "ConfigMap", "kueue-system/kueue-manager-config", data=data)


def set_up() -> list[Any]:
    ready = _active(True, "Ready", "Can submit new workloads to localQueue")
    dangling = _active(False, "ClusterQueueDoesNotExist", "Can't submit new workloads to clusterQueue", NOW - 12 * DAY)
    known = {queue["metadata"]["name"] for queue in _queues()}
    namespaces = sorted({namespace for namespace, _ in LOCAL_QUEUES})
    limits = {"limits": [{"type": "Container", "max": {"cpu": "96", "memory": "960Gi"}}]}
    return [
        _configuration(),
        *_nodes("h100", racks=4, per_rack=4, gpus=8),
        *_nodes("a100", racks=2, per_rack=4, gpus=8),
        *_nodes("l4", racks=1, per_rack=3, gpus=4),
        item(KUEUE, "Topology", "racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]}),
        item(KUEUE, "ResourceFlavor", "h100", spec={"nodeLabels": {MODEL: "h100"}, "topologyName": "racks"}),
        item(KUEUE, "ResourceFlavor", "a100", spec={"nodeLabels": {MODEL: "a100"}, "topologyName": "racks"}),
        item(KUEUE, "ResourceFlavor", "l4", spec={"nodeLabels": {MODEL: "l4"}}),
        item(KUEUE, "ResourceFlavor", "cloud", spec={"nodeLabels": {MODEL: "cloud"}}),
        *(item(KUEUE, "WorkloadPriorityClass", name, value=value) for name, value in PRIORITIES.items()),
        *(item("v1", "Namespace", name, meta={"labels": {"kubernetes.io/metadata.name": name}}) for name in namespaces),
        item("v1", "LimitRange", "vision/one-node", spec=limits),
        *_queues(),
        *_multikueue(),
        *(
            item(
                KUEUE,
                "LocalQueue",
                "/".join(key),
                spec={"clusterQueue": name},
                status=ready if name in known else dangling,
            )
            for key, name in LOCAL_QUEUES.items()
        ),
    ]
