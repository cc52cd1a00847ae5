"""The objects behind a finding, where they are not the ones that it is about. Looked for on request, for one Job."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...model import kinds
from ...model.requests import Violation
from ...scheduler.rules import Rule
from ..cache.workload import WorkloadInfo
from .explanation import Explanation

HOSTNAME = "kubernetes.io/hostname"


class Default(NamedTuple):
    """A request that a LimitRange makes for a container that has none."""

    limit_range: str
    resource: str
    alone: bool
    """No container asks for the resource itself."""


class CoarseTopology(NamedTuple):
    """A Topology whose last level is wider than a Node."""

    name: str | None
    last_level: str


def defaulted(job: Explanation, resources: Iterable[str]) -> Iterator[Default]:
    """Yield those of the resources that a LimitRange requests for some container of the Job."""
    named_by_container = _resources_by_container(job.info)
    for resource in resources:
        is_named = [resource in named for named in named_by_container]
        if all(is_named):
            continue
        limit_range = _defaulting_limit_range(job, resource)
        if limit_range:
            yield Default(limit_range, resource, alone=not any(is_named))


def _resources_by_container(info: WorkloadInfo) -> list[set[str]]:
    """Return the resources that each container names, preferring the Job's template, which has no defaults yet."""
    shape = info.job.shape if info.job and info.job.shape else info.workload.shape
    if shape is None:
        return []
    return [
        {resource for resource, _ in (*container.requests, *container.limits)}
        for pod_set in shape.pod_sets
        for container in pod_set.containers
        if container.role != "pod"
    ]


def _defaulting_limit_range(job: Explanation, resource: str) -> str | None:
    """Return the name of the first LimitRange that gives containers a default for the resource."""
    limit_ranges = job.cluster.view.of(kinds.LIMIT_RANGES, job.info.workload.namespace)
    for name in sorted(limit_ranges):
        for limit in limit_ranges[name].limits:
            defaults = dict((*limit.default_request, *limit.default))
            if limit.type == "Container" and resource in defaults:
                return name
    return None


def bounding_limit_ranges(job: Explanation, broken: Violation) -> list[str]:
    """Return the names of the LimitRanges that set the kind of bound that is broken."""
    names = set()
    for name, limit_range in job.cluster.view.of(kinds.LIMIT_RANGES, job.subject.namespace).items():
        for limit in limit_range.limits:
            bounds = limit.max if broken.rule == "max" else limit.min
            if limit.type == broken.scope and broken.resource in dict(bounds):
                names.add(name)
    return sorted(names)


def coarse_topology(job: Explanation) -> CoarseTopology | None:
    """Return the Topology that the Job was placed in, if Kueue looks at no single Node there."""
    admission = job.info.workload.admission
    if admission is None or job.cluster.setup.rules.get(Rule.TOPOLOGY_CHECKS_EACH_NODE):
        return None
    last_levels = [placement.levels[-1] for placement in admission.placements if placement.levels]
    level = next((level for level in last_levels if level != HOSTNAME), None)
    if not level:
        return None
    flavors = job.cluster.view.of(kinds.FLAVORS)
    held = [flavors[pair.flavor] for pair in job.info.usage if pair.flavor in flavors]
    topology = next((flavor.topology for flavor in held if flavor.topology), None)
    return CoarseTopology(topology, level)
