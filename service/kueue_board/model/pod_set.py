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

ContainerRole = Literal["app", "init", "sidecar", "pod"]

MOST_PODS = 1_000_000
"""The largest count of Pods that a dry run takes."""
_ANNOTATION_PREFIX = "kueue.x-k8s.io/podset-"
REQUIRED_TOPOLOGY = f"{_ANNOTATION_PREFIX}required-topology"
PREFERRED_TOPOLOGY = f"{_ANNOTATION_PREFIX}preferred-topology"
UNCONSTRAINED_TOPOLOGY = f"{_ANNOTATION_PREFIX}unconstrained-topology"
SLICE_TOPOLOGY = f"{_ANNOTATION_PREFIX}slice-required-topology"
SLICE_CONSTRAINTS = f"{_ANNOTATION_PREFIX}slice-required-topology-constraints"
SLICE_SIZE = f"{_ANNOTATION_PREFIX}slice-size"
GROUP_NAME = f"{_ANNOTATION_PREFIX}group-name"
_TOPOLOGY_ANNOTATIONS = frozenset(
    {REQUIRED_TOPOLOGY, PREFERRED_TOPOLOGY, UNCONSTRAINED_TOPOLOGY, SLICE_TOPOLOGY, SLICE_CONSTRAINTS}
)
"""Kueue takes a Pod with any of these for one whose room its Workload's topology assignment holds."""
_TOPOLOGY_LABEL = "kueue.x-k8s.io/tas"
"""Before Kueue 0.14, the only mark on a Pod that is placed without having asked for it."""

_MOST_RECENT_SHAPES = 4096
_recent_shapes: "WeakValueDictionary[int | None, Shape]" = WeakValueDictionary()
"""The Shapes that were read lately, by the hash of their JSON."""


class Container(NamedTuple):
    """The requests and limits of one container, in nanos."""

    role: ContainerRole
    """`pod` stands for the Pod's own `resources`."""
    requests: Quantities
    limits: Quantities = ()


class SliceLayer(NamedTuple):
    """A division of a pod set into groups of `size` Pods, each within one domain of `level`."""

    level: str
    size: int


class TopologyRequest(NamedTuple):
    """How close together a pod set's Pods must be, or would like to be."""

    mode: Literal["required", "preferred", "unconstrained"]
    level: str | None
    slices: tuple[SliceLayer, ...]
    """The outermost first."""
    group: str | None
    """The name of a group of pod sets that are placed together."""


class PodSet(NamedTuple):
    """A number of Pods that are made from one template."""

    name: str
    pods: int
    containers: tuple[Container, ...]
    min_pods: int | None = None
    """The fewest Pods with which it accepts partial admission."""
    overhead: Quantities = ()
    node_selector: Selector = ()
    affinity: tuple[Selector, ...] = ()
    """The terms of its required node affinity, of which a Node must meet one."""
    tolerations: tuple[Toleration, ...] = ()
    topology: TopologyRequest | None = None
    claims: tuple[str, ...] = ()
    """The ResourceClaimTemplates or ResourceClaims that each Pod names."""
    runtime_class: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Shape(WithMemo):
    """Pod sets that many Workloads share."""

    pod_sets: tuple[PodSet, ...]


@interned
def shape_of(pod_sets: tuple[PodSet, ...]) -> Shape:
    """Return the one Shape that stands for these pod sets."""
    return Shape(pod_sets)


def is_marked_as_placed(meta: Json) -> bool:
    """Return whether a Pod's metadata says that Kueue has placed it in a topology."""
    annotated = not _TOPOLOGY_ANNOTATIONS.isdisjoint(child(meta, "annotations"))
    return annotated or _TOPOLOGY_LABEL in child(meta, "labels")


def read_shape(pod_sets: Sequence[Json], reading: Reading) -> Shape:
    """Read pod sets as a Shape.

    Most objects repeat the pod sets of another, and a hash of their JSON finds its Shape quicker than reading them.
    """
    json_hash = _hash_pod_sets(pod_sets)
    shape = _recent_shapes.get(json_hash)
    if shape is not None:
        return shape

    faults_before = len(reading.faults)
    shape = shape_of(tuple(read_pod_set(pod_set, reading) for pod_set in pod_sets))
    if len(_recent_shapes) >= _MOST_RECENT_SHAPES:
        _recent_shapes.clear()
    # Pod sets with a fault are read each time, so that each object reports it.
    if json_hash is not None and len(reading.faults) == faults_before:
        _recent_shapes[json_hash] = shape
    return shape


def _hash_pod_sets(pod_sets: Sequence[Json]) -> int | None:
    """Return a hash of the pod sets' JSON, or None if they hold something that JSON cannot, as YAML may."""
    comparable = []
    for pod_set in pod_sets:
        # The template's labels are left out: they name the Job, and are not read.
        template = child(pod_set, "template")
        annotations = child(template, "metadata").get("annotations")
        comparable.append({**pod_set, "template": (annotations, template.get("spec"))})
    try:
        return hash(orjson.dumps(comparable))
    except orjson.JSONEncodeError:
        return None


def read_pod_set(pod_set: Json, reading: Reading) -> PodSet:
    template = child(pod_set, "template")
    spec = child(template, "spec")
    annotations = child(child(template, "metadata"), "annotations")
    pods = count(pod_set, "count")
    node_affinity = child(child(spec, "affinity"), "nodeAffinity")
    required_affinity = child(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution")
    return PodSet(
        name=text(pod_set, "name") or "main",
        pods=1 if pods is None else pods,
        containers=read_containers(spec, reading),
        min_pods=count(pod_set, "minCount"),
        overhead=reading.quantities(spec, "overhead"),
        node_selector=read_equalities(spec, "nodeSelector"),
        affinity=tuple(map(read_selector, children(required_affinity, "nodeSelectorTerms"))),
        tolerations=read_tolerations(spec),
        topology=_read_topology(child(pod_set, "topologyRequest"), annotations, reading),
        claims=tuple(map(_claim_name, children(spec, "resourceClaims"))),
        runtime_class=text(spec, "runtimeClassName"),
    )


def _claim_name(claim: Json) -> str:
    return text(claim, "resourceClaimTemplateName") or text(claim, "resourceClaimName") or ""


def read_containers(spec: Json, reading: Reading) -> tuple[Container, ...]:
    """Read the containers of a Pod's spec in the order in which they start, and last the Pod's own `resources`."""
    containers = []
    for item in children(spec, "initContainers"):
        role: ContainerRole = "sidecar" if item.get("restartPolicy") == "Always" else "init"
        containers.append(_read_container(role, item, reading))
    for item in children(spec, "containers"):
        containers.append(_read_container("app", item, reading))
    if spec.get("resources"):
        containers.append(_read_container("pod", spec, reading))
    return tuple(containers)


def _read_container(role: ContainerRole, item: Json, reading: Reading) -> Container:
    resources = child(item, "resources")
    requests = reading.quantities(resources, "requests")
    limits = reading.quantities(resources, "limits")
    return Container(role, requests, limits)


def _read_topology(request: Json, annotations: Json, reading: Reading) -> TopologyRequest | None:
    """Read the topology request, which a Workload has as a field and a manifest as annotations."""
    if not request and not annotations:
        return None
    slices = _read_slices(request, annotations, reading)
    group = text(request, "podSetGroupName") or text(annotations, GROUP_NAME)

    required_level = text(request, "required") or text(annotations, REQUIRED_TOPOLOGY)
    if required_level:
        return TopologyRequest("required", required_level, slices, group)
    preferred_level = text(request, "preferred") or text(annotations, PREFERRED_TOPOLOGY)
    if preferred_level:
        return TopologyRequest("preferred", preferred_level, slices, group)
    if slices or flag(request, "unconstrained") is not None or UNCONSTRAINED_TOPOLOGY in annotations:
        return TopologyRequest("unconstrained", None, slices, group)
    return None


def _read_slices(request: Json, annotations: Json, reading: Reading) -> tuple[SliceLayer, ...]:
    """Read the layers of slices, which are given as a list, or as one level and its size.

    An unreadable size or annotation is a lesser fault, since Kubernetes stores any text as an annotation.
    """
    layers = children(request, "podsetSliceRequiredTopologyConstraints")
    level = text(request, "podSetSliceRequiredTopology") or text(annotations, SLICE_TOPOLOGY)
    try:
        if layers:
            return _read_layers(layers)
        if level:
            size = count(request, "podSetSliceSize") or count(annotations, SLICE_SIZE) or 1
            return (SliceLayer(level, size),)
        return _read_layers(_annotated_layers(annotations))
    except MalformedError as error:
        reading.faults.append(str(error))
        return (SliceLayer(level, 1),) if level else ()


def _read_layers(layers: Sequence[Json]) -> tuple[SliceLayer, ...]:
    return tuple(SliceLayer(text(layer, "topology") or "", count(layer, "size") or 1) for layer in layers)


def _annotated_layers(annotations: Json) -> Sequence[Json]:
    """Return the list of layers that an annotation holds as JSON."""
    encoded = text(annotations, SLICE_CONSTRAINTS)
    if not encoded:
        return ()
    try:
        decoded = orjson.loads(encoded)
    except orjson.JSONDecodeError:
        raise MalformedError(f"{SLICE_CONSTRAINTS} is not JSON") from None
    return children({SLICE_CONSTRAINTS: decoded}, SLICE_CONSTRAINTS)
