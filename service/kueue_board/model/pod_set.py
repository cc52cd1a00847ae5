"""The part of a Pod template that decides admission."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from .fields import Json, Quantities, Reading, child, children, count, flag, text
from .selectors import Selector, Toleration, read_equalities, read_selector, read_tolerations

_PREFIX = "kueue.x-k8s.io/podset-"


class Container(NamedTuple):
    role: Literal["app", "init", "sidecar", "pod"]
    """`pod` stands for the Pod's own `resources`."""
    requests: Quantities
    limits: Quantities = ()


class TopologyRequest(NamedTuple):
    mode: Literal["required", "preferred", "unconstrained"]
    level: str | None
    slice_level: str | None
    group: str | None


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
class Shape:
    """Pod sets that many Workloads share. It compares by identity, which makes it a cheap cache key."""

    pod_sets: tuple[PodSet, ...]


@lru_cache(maxsize=8192)
def shape_of(pod_sets: tuple[PodSet, ...]) -> Shape:
    return Shape(pod_sets)


def read_pod_set(pod_set: Json, reading: Reading) -> PodSet:
    template = child(pod_set, "template")
    spec = child(template, "spec")
    pods = count(pod_set, "count")
    required_nodes = child(
        child(child(spec, "affinity"), "nodeAffinity"), "requiredDuringSchedulingIgnoredDuringExecution"
    )
    return PodSet(
        name=text(pod_set, "name") or "main",
        pods=1 if pods is None else pods,
        containers=_read_containers(spec, reading),
        min_pods=count(pod_set, "minCount"),
        overhead=reading.quantities(spec, "overhead"),
        node_selector=read_equalities(spec, "nodeSelector"),
        affinity=tuple(map(read_selector, children(required_nodes, "nodeSelectorTerms"))),
        tolerations=read_tolerations(spec),
        topology=_read_topology(child(pod_set, "topologyRequest"), child(child(template, "metadata"), "annotations")),
        claims=tuple(
            text(claim, "resourceClaimTemplateName") or text(claim, "resourceClaimName") or ""
            for claim in children(spec, "resourceClaims")
        ),
    )


def _read_containers(spec: Json, reading: Reading) -> tuple[Container, ...]:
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


def _read_topology(request: Json, annotations: Json) -> TopologyRequest | None:
    """A Workload has the request as a field; a manifest still has it as annotations."""
    slice_level = text(request, "podSetSliceRequiredTopology") or text(annotations, f"{_PREFIX}slice-required-topology")
    for layer in children(request, "podsetSliceRequiredTopologyConstraints")[:1]:
        slice_level = text(layer, "topology")
    group = text(request, "podSetGroupName") or text(annotations, f"{_PREFIX}group-name")
    if level := text(request, "required") or text(annotations, f"{_PREFIX}required-topology"):
        return TopologyRequest("required", level, slice_level, group)
    if level := text(request, "preferred") or text(annotations, f"{_PREFIX}preferred-topology"):
        return TopologyRequest("preferred", level, slice_level, group)
    if slice_level or flag(request, "unconstrained") is not None or f"{_PREFIX}unconstrained-topology" in annotations:
        return TopologyRequest("unconstrained", None, slice_level, group)
    return None
