"""What Kueue granted a Workload: flavors, totals and topology domains."""

from collections.abc import Iterator
from typing import NamedTuple

from .errors import MalformedError
from .fields import (
    Json,
    Labels,
    Quantities,
    Reading,
    as_integer,
    child,
    children,
    count,
    labels,
    required,
    share,
    text,
    words,
)

_MOST_DOMAINS = 200_000
"""A few bytes of a packed assignment can stand for any number of domains, so their number is bounded."""


class Domain(NamedTuple):
    """A topology domain, by its label value at each level, and the Pods placed in it."""

    values: tuple[str, ...]
    pods: int | None


class PodSetAssignment(NamedTuple):
    """The quota that one pod set was granted."""

    pod_set: str
    pods: int | None
    flavors: Labels
    """Resource names, each with its flavor."""
    usage: Quantities


class TopologyAssignment(NamedTuple):
    """The topology domains in which one pod set's Pods were placed."""

    pod_set: str
    levels: tuple[str, ...]
    domains: tuple[Domain, ...]


class Admission(NamedTuple):
    """A Workload's `status.admission`."""

    cluster_queue: str
    assignments: tuple[PodSetAssignment, ...]
    placements: tuple[TopologyAssignment, ...]
    awaits_topology: bool
    """Kueue has put off the placement of some pod set, as it does until Nodes are provisioned."""


def read_admission(admission: Json, reading: Reading) -> Admission | None:
    """Read a Workload's `status.admission`, or return None if it is empty."""
    if not admission:
        return None

    assignments = []
    placements = []
    awaits_topology = False
    for item in children(admission, "podSetAssignments"):
        pod_set = text(item, "name") or "main"
        usage = reading.quantities(item, "resourceUsage")
        pods = count(item, "count")
        flavors = labels(item, "flavors")
        assignments.append(PodSetAssignment(pod_set, pods, flavors, usage))

        topology = child(item, "topologyAssignment")
        if topology:
            levels = words(topology, "levels")
            domains = tuple(_read_domains(topology))
            placements.append(TopologyAssignment(pod_set, levels, domains))
        if item.get("delayedTopologyRequest") == "Pending":
            awaits_topology = True

    cluster_queue = share(required(admission, "clusterQueue"))
    return share(Admission(cluster_queue, share(tuple(assignments)), tuple(placements), awaits_topology))


def _read_domains(topology: Json) -> Iterator[Domain]:
    """Yield the domains of a topology assignment. v1beta1 lists them, and v1beta2 packs them into slices."""
    for domain in children(topology, "domains"):
        yield Domain(words(domain, "values"), count(domain, "count"))

    packed_domains = 0
    for packed in children(topology, "slices"):
        domain_count = count(packed, "domainCount") or 0
        packed_domains += domain_count
        if packed_domains > _MOST_DOMAINS:
            raise MalformedError(f"topologyAssignment has more than {_MOST_DOMAINS:,} domains")
        yield from _unpack_slice(packed, domain_count)


def _unpack_slice(packed: Json, domain_count: int) -> Iterator[Domain]:
    """Yield the domains of a slice, which has a column of label values for each level, and one of Pod counts."""
    columns = [_unpack_values(level, domain_count) for level in children(packed, "valuesPerLevel")]
    pod_counts = _unpack_pod_counts(child(packed, "podCounts"), domain_count)
    if len(pod_counts) != domain_count or any(len(column) != domain_count for column in columns):
        raise MalformedError("a topologyAssignment slice does not have domainCount values")
    for index, pods in enumerate(pod_counts):
        values = tuple(column[index] for column in columns)
        yield Domain(values, pods)


def _unpack_values(level: Json, domain_count: int) -> list[str]:
    """Return each domain's label value at one level."""
    individual = child(level, "individual")
    if not individual:
        return [text(level, "universal") or ""] * domain_count
    prefix = text(individual, "prefix") or ""
    suffix = text(individual, "suffix") or ""
    return [share(f"{prefix}{root}{suffix}") for root in words(individual, "roots")]


def _unpack_pod_counts(pod_counts: Json, domain_count: int) -> list[int | None]:
    """Return the number of Pods in each domain."""
    individual = pod_counts.get("individual")
    if not individual:
        return [count(pod_counts, "universal")] * domain_count
    return [as_integer("podCounts", pods) for pods in individual]
