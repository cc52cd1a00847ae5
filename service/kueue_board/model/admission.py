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


class Domain(NamedTuple):
    """A topology domain, by its label value at each level, and the Pods placed in it."""

    values: tuple[str, ...]
    pods: int | None


class PodSetAssignment(NamedTuple):
    pod_set: str
    pods: int | None
    flavors: Labels
    """Resource names, each with its flavor."""
    usage: Quantities


class TopologyAssignment(NamedTuple):
    pod_set: str
    levels: tuple[str, ...]
    domains: tuple[Domain, ...]


class Admission(NamedTuple):
    cluster_queue: str
    assignments: tuple[PodSetAssignment, ...]
    placements: tuple[TopologyAssignment, ...]
    awaits_topology: bool


def read_admission(admission: Json, reading: Reading) -> Admission | None:
    if not admission:
        return None
    assignments, placements, awaits_topology = [], [], False
    for item in children(admission, "podSetAssignments"):
        name = text(item, "name") or "main"
        usage = reading.quantities(item, "resourceUsage")
        assignments.append(PodSetAssignment(name, count(item, "count"), labels(item, "flavors"), usage))
        if topology := child(item, "topologyAssignment"):
            placements.append(TopologyAssignment(name, words(topology, "levels"), tuple(_read_domains(topology))))
        awaits_topology |= item.get("delayedTopologyRequest") == "Pending"
    queue = share(required(admission, "clusterQueue"))
    return share(Admission(queue, share(tuple(assignments)), tuple(placements), awaits_topology))


def _read_domains(topology: Json) -> Iterator[Domain]:
    for domain in children(topology, "domains"):
        yield Domain(words(domain, "values"), count(domain, "count"))
    # v1beta2 packs the domains into slices, column by column.
    remaining = _MOST_DOMAINS
    for packed in children(topology, "slices"):
        size = count(packed, "domainCount") or 0
        if (remaining := remaining - size) < 0:
            raise MalformedError(f"topologyAssignment has more than {_MOST_DOMAINS:,} domains")
        columns = [_unpack_values(level, size) for level in children(packed, "valuesPerLevel")]
        counts = child(packed, "podCounts")
        pods: list[int | None] = [as_integer("podCounts", each) for each in counts.get("individual") or ()]
        pods = pods or [count(counts, "universal")] * size
        if len(pods) != size or any(len(column) != size for column in columns):
            raise MalformedError("a topologyAssignment slice does not have domainCount values")
        for index in range(size):
            yield Domain(tuple(column[index] for column in columns), pods[index])


def _unpack_values(level: Json, size: int) -> list[str]:
    individual = child(level, "individual")
    if not individual:
        return [text(level, "universal") or ""] * size
    prefix, suffix = text(individual, "prefix") or "", text(individual, "suffix") or ""
    return [share(f"{prefix}{root}{suffix}") for root in words(individual, "roots")]
