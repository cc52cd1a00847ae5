"""The part of a Pod template that decides admission."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

import orjson

from .caches import WithMemo, interned
from .errors import MalformedError
from .fields import Json, Quantities, Reading, child, children, count, flag, text
from .selectors import Selector, Toleration, read_equalities, read_selector, read_tolerations

_PREFIX = "kueue.x-k8s.io/podset-"
_MOST_RECENT = 4096
_recent: "WeakValueDictionary[int | None, Shape]" = WeakValueDictionary()


class Container(NamedTuple):
    role: Literal["app", "init", "sidecar", "pod"]
    """`pod` stands for the Pod's own `resources`."""
    requests: Quantities
    limits: Quantities = ()


class SliceLayer(NamedTuple):
    """A division of a pod set into groups of `size` Pods, each within one domain of `level`."""

    level: str
    size: int


class TopologyRequest(NamedTuple):
    mode: Literal["required", "preferred", "unconstrained"]
    level: str | None
    slices: tuple[SliceLayer, ...]
    """The outermost first."""
    group: str | None

    @property
    def slice_level(self) -> str | None:
        return self.slices[0].level if self.slices else None


class PodSet(NamedTuple):
    name: str
    pods: int
    containers: tuple[Container, ...]
    min_pods: int | None = None
    overhead: Quantities = ()
    node_selector: Selector = ()
    affinity: tuple[Selector, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology: TopologyRequest | None = None
    claims: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Shape(WithMemo):
    """Pod sets that many Workloads share."""

    pod_sets: tuple[PodSet, ...]


@interned
def shape_of(pod_sets: tuple[PodSet, ...]) -> Shape:
    return Shape(pod_sets)


def read_shape(pod_sets: Sequence[Json], reading: Reading) -> Shape:
    """Most objects repeat the pod sets of another, and a hash of their JSON finds it quicker than reading them."""
    parts = []
    for pod_set in pod_sets:
        template = child(pod_set, "template")  # Its labels name the Job, and are not read.
        parts.append({**pod_set, "template": (child(template, "metadata").get("annotations"), template.get("spec"))})
    try:
        key = hash(orjson.dumps(parts))
    except orjson.JSONEncodeError:
        key = None
    if (shape := _recent.get(key)) is None:
        faults = len(reading.faults)
        shape = shape_of(tuple(read_pod_set(pod_set, reading) for pod_set in pod_sets))
        if len(_recent) >= _MOST_RECENT:
            _recent.clear()
        if key is not None and len(reading.faults) == faults:
            _recent[key] = shape
    return shape


def read_pod_set(pod_set: Json, reading: Reading) -> PodSet:
    template = child(pod_set, "template")
    spec, annotations = child(template, "spec"), child(child(template, "metadata"), "annotations")
    pods = count(pod_set, "count")
    required_nodes = child(
        child(child(spec, "affinity"), "nodeAffinity"), "requiredDuringSchedulingIgnoredDuringExecution"
    )
    return PodSet(
        name=text(pod_set, "name") or "main",
        pods=1 if pods is None else pods,
        containers=read_containers(spec, reading),
        min_pods=count(pod_set, "minCount"),
        overhead=reading.quantities(spec, "overhead"),
        node_selector=read_equalities(spec, "nodeSelector"),
        affinity=tuple(map(read_selector, children(required_nodes, "nodeSelectorTerms"))),
        tolerations=read_tolerations(spec),
        topology=_read_topology(child(pod_set, "topologyRequest"), annotations, reading),
        claims=tuple(
            text(claim, "resourceClaimTemplateName") or text(claim, "resourceClaimName") or ""
            for claim in children(spec, "resourceClaims")
        ),
    )


def read_containers(spec: Json, reading: Reading) -> tuple[Container, ...]:
    def read(role: Literal["app", "init", "sidecar", "pod"], holder: Json) -> Container:
        resources = child(holder, "resources")
        return Container(role, reading.quantities(resources, "requests"), reading.quantities(resources, "limits"))

    containers = [
        read("sidecar" if item.get("restartPolicy") == "Always" else "init", item)
        for item in children(spec, "initContainers")
    ]
    containers += [read("app", item) for item in children(spec, "containers")]
    if spec.get("resources"):
        containers.append(read("pod", spec))
    return tuple(containers)


def _read_slices(request: Json, annotations: Json, reading: Reading) -> tuple[SliceLayer, ...]:
    """An unreadable size or annotation is a lesser fault: Kubernetes stores any text as an annotation."""
    layers = children(request, "podsetSliceRequiredTopologyConstraints")
    level = text(request, "podSetSliceRequiredTopology") or text(annotations, f"{_PREFIX}slice-required-topology")
    key = f"{_PREFIX}slice-required-topology-constraints"
    try:
        if not layers and not level and (encoded := text(annotations, key)):
            layers = children({key: orjson.loads(encoded)}, key)
        if layers or not level:
            return tuple(SliceLayer(text(each, "topology") or "", count(each, "size") or 1) for each in layers)
        return (
            SliceLayer(level, count(request, "podSetSliceSize") or count(annotations, f"{_PREFIX}slice-size") or 1),
        )
    except orjson.JSONDecodeError:
        reading.faults.append(f"{key} is not JSON")
    except MalformedError as error:
        reading.faults.append(str(error))
    return (SliceLayer(level, 1),) if level else ()


def _read_topology(request: Json, annotations: Json, reading: Reading) -> TopologyRequest | None:
    """The topology request, which a Workload has as a field and a manifest as annotations."""
    if not request and not annotations:
        return None
    slices = _read_slices(request, annotations, reading)
    group = text(request, "podSetGroupName") or text(annotations, f"{_PREFIX}group-name")
    if level := text(request, "required") or text(annotations, f"{_PREFIX}required-topology"):
        return TopologyRequest("required", level, slices, group)
    if level := text(request, "preferred") or text(annotations, f"{_PREFIX}preferred-topology"):
        return TopologyRequest("preferred", level, slices, group)
    if slices or flag(request, "unconstrained") is not None or f"{_PREFIX}unconstrained-topology" in annotations:
        return TopologyRequest("unconstrained", None, slices, group)
    return None
