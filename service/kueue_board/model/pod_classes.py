"""The cluster-wide classes that a Pod names or falls under: PriorityClasses, RuntimeClasses and DeviceClasses."""

from typing import NamedTuple

from .fields import Json, Quantities, Reading, child, flag, instant, integer, required, text
from .selectors import Selector, Toleration, read_equalities, read_tolerations

BUILT_IN_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
"""Every cluster has these PriorityClasses, though files may lack them."""
PRIORITY_CLASS_PATHS = (("metadata", "name"), ("value",), ("globalDefault",))
RUNTIME_CLASS_PATHS = (("metadata", "name"), ("overhead",), ("scheduling",))
DEVICE_CLASS_PATHS = (("metadata", "name"), ("metadata", "creationTimestamp"), ("spec", "extendedResourceName"))


class PodPriorityClass(NamedTuple):
    """Kubernetes' PriorityClass. It decides a Workload's priority where no WorkloadPriorityClass does."""

    name: str
    value: int
    global_default: bool


class RuntimeClass(NamedTuple):
    """What the API server adds to each Pod that names the class. Of a Pod template, Kueue adds only the overhead."""

    name: str
    overhead: Quantities
    node_selector: Selector
    tolerations: tuple[Toleration, ...]


class DeviceClass(NamedTuple):
    """A class of DRA devices."""

    name: str
    created: int | None
    extended_resource: str | None
    """The name under which a container may ask for its devices without a claim."""


def read_pod_priority_class(item: Json, _: Reading) -> PodPriorityClass:
    name = required(child(item, "metadata"), "name")
    return PodPriorityClass(name, integer(item, "value") or 0, bool(flag(item, "globalDefault")))


def read_runtime_class(item: Json, reading: Reading) -> RuntimeClass:
    scheduling = child(item, "scheduling")
    return RuntimeClass(
        name=required(child(item, "metadata"), "name"),
        overhead=reading.quantities(child(item, "overhead"), "podFixed"),
        node_selector=read_equalities(scheduling, "nodeSelector"),
        tolerations=read_tolerations(scheduling),
    )


def read_device_class(item: Json, _: Reading) -> DeviceClass:
    meta = child(item, "metadata")
    return DeviceClass(
        name=required(meta, "name"),
        created=instant(meta, "creationTimestamp"),
        extended_resource=text(child(item, "spec"), "extendedResourceName"),
    )
