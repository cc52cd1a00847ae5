"""The kinds of object that are read, each with the source that it fills."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import bound_pods, config, core, kueue_manager, nodes, pod_classes, queues, resource_quota, schemas
from .errors import MalformedError
from .fields import Json, Reading, child
from .multikueue import read_worker_cluster, read_worker_group
from .owner_kinds import OWNER_KINDS, OwnerObject
from .pending import VISIBILITY_GROUP, PendingItem
from .provisioning import read_provisioning_config
from .workload import Workload
from .workload_reader import read_workload

KUEUE_GROUP = "kueue.x-k8s.io"
VERSIONS = ("v1beta2", "v1beta1", "v1alpha1")
"""The versions of Kueue's API that the readers understand, newest first."""

_TITLES = {
    "topologies": "Topologies",
    "workloadpriorityclasses": "WorkloadPriorityClasses",
    "pendingpods": "Pending Pods without Kueue's labels",
    "jobpods": "Jobs' Pods without Kueue's labels",
    "priorityclasses": "PriorityClasses",
    "runtimeclasses": "RuntimeClasses",
    "deviceclasses": "DeviceClasses",
    "boundpods": "Pods on Nodes",
    "configuration": "Kueue's settings",
    "kueuepods": "Kueue's own Pods",
    "kueuelease": "Kueue's leader Leases",
}

_NAMESPACE_PATHS = (("metadata", "name"), ("metadata", "labels"))
_LIMIT_RANGE_PATHS = (("metadata", "name"), ("metadata", "namespace"), ("spec",))
_EVENT_PATHS = (
    ("metadata", "name"),
    ("metadata", "namespace"),
    ("metadata", "creationTimestamp"),
    ("type",),
    ("involvedObject",),
    ("reason",),
    ("message",),
    ("count",),
    ("series",),
    ("lastTimestamp",),
    ("eventTime",),
)

Record = TypeVar("Record")


@dataclass(frozen=True, eq=False)
class Kind(Generic[Record]):
    """One source of records: which objects to ask for, and how to read each. Pods and Events have several."""

    source: str
    """Its name in the status table and in snapshots."""
    name: str
    """The objects' `kind`."""
    group: str
    read: Callable[[Json, Reading], Record | None]
    """Returns None for an object that is of no interest."""
    namespaced: bool = False
    resource: str = ""
    """The API resource, where that is not `source`."""
    label_selector: str | None = None
    field_selector: str | None = None
    metadata_only: bool = False
    add_on: bool = False
    """Many clusters lack it, so that it is absent or forbidden is said in the status table only."""
    saved_paths: tuple[tuple[str, ...], ...] = ()
    """If given, a snapshot keeps only these fields."""
    schema: Any = None
    """If given, only these fields of a list are decoded."""

    @property
    def plural(self) -> str:
        """Return the API resource, as in a URL."""
        return self.resource or self.source

    @property
    def title(self) -> str:
        """Return what a sentence calls these objects."""
        return _TITLES.get(self.source, f"{self.name}s")


WORKLOADS: Kind[Workload] = Kind(
    "workloads", "Workload", KUEUE_GROUP, read_workload, namespaced=True, schema=schemas.WORKLOAD
)
CLUSTER_QUEUES = Kind("clusterqueues", "ClusterQueue", KUEUE_GROUP, queues.read_cluster_queue)
LOCAL_QUEUES = Kind("localqueues", "LocalQueue", KUEUE_GROUP, queues.read_local_queue, namespaced=True)
COHORTS = Kind("cohorts", "Cohort", KUEUE_GROUP, queues.read_cohort)
FLAVORS = Kind("resourceflavors", "ResourceFlavor", KUEUE_GROUP, queues.read_flavor)
TOPOLOGIES = Kind("topologies", "Topology", KUEUE_GROUP, queues.read_topology)
ADMISSION_CHECKS = Kind("admissionchecks", "AdmissionCheck", KUEUE_GROUP, queues.read_admission_check)
PRIORITY_CLASSES = Kind("workloadpriorityclasses", "WorkloadPriorityClass", KUEUE_GROUP, queues.read_priority_class)
NAMESPACES = Kind("namespaces", "Namespace", "", core.read_namespace, metadata_only=True, saved_paths=_NAMESPACE_PATHS)
LIMIT_RANGES = Kind(
    "limitranges", "LimitRange", "", core.read_limit_range, namespaced=True, saved_paths=_LIMIT_RANGE_PATHS
)
RESOURCE_QUOTAS = Kind(
    "resourcequotas",
    "ResourceQuota",
    "",
    resource_quota.read_resource_quota,
    namespaced=True,
    add_on=True,
    saved_paths=resource_quota.SAVED_PATHS,
)
JOBS = Kind("jobs", "Job", "batch", core.read_job, namespaced=True, schema=schemas.JOB)
PODS: Kind[core.Pod] = Kind(
    "pods", "Pod", "", core.read_pod, namespaced=True, label_selector=core.POD_SET_LABEL, schema=schemas.POD
)
# Selectors have no "or", so the plain Pods that Kueue still holds back need a watch of their own.
HELD_PODS: Kind[core.Pod] = Kind(
    "heldpods",
    "Pod",
    "",
    core.read_pod,
    namespaced=True,
    resource="pods",
    label_selector=f"{core.MANAGED_LABEL},!{core.POD_SET_LABEL}",
    schema=schemas.POD,
)
# An owner may make a Pod without Kueue's labels, as the MPI operator does its launcher. No selector finds Pods by
# owner, and to watch them all would cost too much, so these two watch the ones that may keep a Workload from running.
_NO_KUEUE_LABELS = f"!{core.MANAGED_LABEL},!{core.POD_SET_LABEL}"
PENDING_PODS: Kind[core.Pod] = Kind(
    "pendingpods",
    "Pod",
    "",
    core.read_unlabelled_pod,
    namespaced=True,
    resource="pods",
    label_selector=_NO_KUEUE_LABELS,
    field_selector="status.phase=Pending",
    add_on=True,
    schema=schemas.POD,
)
JOB_PODS: Kind[core.Pod] = Kind(
    "jobpods",
    "Pod",
    "",
    core.read_unlabelled_pod,
    namespaced=True,
    resource="pods",
    label_selector=f"job-name,{_NO_KUEUE_LABELS}",
    field_selector="status.phase=Running",
    add_on=True,
    schema=schemas.POD,
)
UNLABELLED_PODS = (PENDING_PODS, JOB_PODS)
EVENTS: Kind[core.Event] = Kind(
    "events", "Event", "", core.read_event, namespaced=True, field_selector="type=Warning", saved_paths=_EVENT_PATHS
)
EVICTION_EVENTS: Kind[core.Event] = Kind(
    "evictionevents",
    "Event",
    "",
    core.read_eviction_event,
    namespaced=True,
    resource="events",
    field_selector="type=Normal,involvedObject.kind=Workload,reason!=QuotaReserved,reason!=Admitted",
    saved_paths=_EVENT_PATHS,
)
NODES = Kind("nodes", "Node", "", nodes.read_node, saved_paths=nodes.SAVED_PATHS)
BOUND_PODS: Kind[bound_pods.BoundPod] = Kind(
    "boundpods",
    "Pod",
    "",
    bound_pods.read_bound_pod,
    namespaced=True,
    resource="pods",
    field_selector="spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
    schema=schemas.BOUND_POD,
    add_on=True,
)
"""Everyone's Pods. The store keeps no records of them, only `View.node_usage`."""
CONFIG = Kind(
    "configuration",
    "ConfigMap",
    "",
    config.read_config_map,
    resource="configmaps",
    add_on=True,
    saved_paths=config.SAVED_PATHS,
)
"""One ConfigMap, which bears on the whole cluster whatever namespace it is in."""
KUEUE_PODS: Kind[kueue_manager.KueuePod] = Kind(
    "kueuepods",
    "Pod",
    "",
    kueue_manager.read_kueue_pod,
    resource="pods",
    label_selector=kueue_manager.POD_SELECTOR,
    add_on=True,
    saved_paths=kueue_manager.POD_PATHS,
)
"""Like `CONFIG`, these and the Lease are read in Kueue's namespace and stored under none."""
KUEUE_LEASE = Kind(
    "kueuelease",
    "Lease",
    kueue_manager.LEASE_GROUP,
    kueue_manager.read_lease,
    resource="leases",
    add_on=True,
    saved_paths=kueue_manager.LEASE_PATHS,
)
PROVISIONING_CONFIGS = Kind(
    "provisioningrequestconfigs",
    "ProvisioningRequestConfig",
    KUEUE_GROUP,
    read_provisioning_config,
    add_on=True,
    saved_paths=(("metadata", "name"),),
)
POD_PRIORITY_CLASSES = Kind(
    "priorityclasses",
    "PriorityClass",
    "scheduling.k8s.io",
    pod_classes.read_pod_priority_class,
    add_on=True,
    saved_paths=pod_classes.PRIORITY_CLASS_PATHS,
)
RUNTIME_CLASSES = Kind(
    "runtimeclasses",
    "RuntimeClass",
    "node.k8s.io",
    pod_classes.read_runtime_class,
    add_on=True,
    saved_paths=pod_classes.RUNTIME_CLASS_PATHS,
)
DEVICE_CLASSES = Kind(
    "deviceclasses",
    "DeviceClass",
    "resource.k8s.io",
    pod_classes.read_device_class,
    add_on=True,
    saved_paths=pod_classes.DEVICE_CLASS_PATHS,
)
WORKER_CLUSTERS = Kind("multikueueclusters", "MultiKueueCluster", KUEUE_GROUP, read_worker_cluster, add_on=True)
WORKER_GROUPS = Kind("multikueueconfigs", "MultiKueueConfig", KUEUE_GROUP, read_worker_group, add_on=True)
# A snapshot keeps only what is read of these: their specs hold commands, environments and whole objects,
# in too many forms to take out one by one.
OWNERS: tuple[Kind[OwnerObject], ...] = tuple(
    Kind(
        source=f"{owner.name.lower()}s",
        name=owner.name,
        group=owner.group,
        read=owner.read,
        namespaced=True,
        add_on=True,
        saved_paths=owner.paths,
    )
    for owner in OWNER_KINDS
)
VISIBILITY: Kind[PendingItem] = Kind("visibility", "Position", VISIBILITY_GROUP, lambda *_: None, namespaced=True)
"""Positions in queues. They are polled and not watched, and `pending.py` reads them."""

WATCHED: tuple[Kind[Any], ...] = (
    WORKLOADS,
    CLUSTER_QUEUES,
    LOCAL_QUEUES,
    COHORTS,
    FLAVORS,
    TOPOLOGIES,
    ADMISSION_CHECKS,
    PRIORITY_CLASSES,
    NAMESPACES,
    LIMIT_RANGES,
    RESOURCE_QUOTAS,
    JOBS,
    PODS,
    HELD_PODS,
    *UNLABELLED_PODS,
    EVENTS,
    EVICTION_EVENTS,
    NODES,
    PROVISIONING_CONFIGS,
    POD_PRIORITY_CLASSES,
    RUNTIME_CLASSES,
    DEVICE_CLASSES,
    WORKER_CLUSTERS,
    WORKER_GROUPS,
    *OWNERS,
)
SETUP: tuple[Kind[Any], ...] = (
    CLUSTER_QUEUES,
    LOCAL_QUEUES,
    COHORTS,
    FLAVORS,
    TOPOLOGIES,
    ADMISSION_CHECKS,
    PROVISIONING_CONFIGS,
    WORKER_GROUPS,
    WORKER_CLUSTERS,
)
"""The queues, and the objects of Kueue's that they refer to."""
OPTIONAL: tuple[Kind[Any], ...] = (BOUND_PODS, CONFIG, KUEUE_PODS, KUEUE_LEASE)
"""They make predictions surer. An answer that lacks one says so itself."""
ALL: tuple[Kind[Any], ...] = (*WATCHED, VISIBILITY, *OPTIONAL)

_BY_GROUP_AND_NAME = {
    (kind.group, kind.name): kind for kind in WATCHED if kind not in (HELD_PODS, *UNLABELLED_PODS, EVICTION_EVENTS)
}
_BY_GROUP_AND_NAME["events.k8s.io", "Event"] = EVENTS


def kind_of(item: Json) -> Kind[Any] | None:
    """Return the kind of a saved object, or None if it is not one that is read."""
    name = str(item.get("kind"))
    api_version = item.get("apiVersion")
    if name == CONFIG.name and api_version in (None, "v1"):
        return CONFIG if config.holds_config(item) else None
    if name == KUEUE_LEASE.name:
        return KUEUE_LEASE if kueue_manager.is_kueue_lease(item) else None

    kind = _watched_kind(name, api_version)
    if kind is PODS and kueue_manager.is_kueue_pod(item):
        return KUEUE_PODS
    if kind is EVENTS and item.get("type") == "Normal":
        return EVICTION_EVENTS
    if kind is PODS:
        return _source_of_pod(item)
    return kind


def _watched_kind(name: str, api_version: object) -> Kind[Any] | None:
    """Return the watched kind of a name. The group counts if given, since Volcano, for one, has a Job too."""
    if api_version is None:
        return next((kind for kind in WATCHED if kind.name == name), None)
    group, _, _ = str(api_version).rpartition("/")
    return _BY_GROUP_AND_NAME.get((group, name))


def _source_of_pod(pod: Json) -> Kind[core.Pod]:
    """Return the watch that a saved Pod belongs to. That of a malformed one is `PODS`, whose reader reports it."""
    try:
        labels = child(child(pod, "metadata"), "labels")
        phase = child(pod, "status").get("phase")
    except MalformedError:
        return PODS
    if core.POD_SET_LABEL in labels:
        return PODS
    if core.MANAGED_LABEL in labels:
        return HELD_PODS
    return JOB_PODS if phase == "Running" else PENDING_PODS
