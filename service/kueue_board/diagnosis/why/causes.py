"""The objects behind a finding, where they are not the ones that it is about. Looked for on request, for one Job."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...model import kinds
from ...model.requests import Violation
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason
from .blockers import holders
from .explanation import Explanation
from .since import overdue, reason_since

HOSTNAME = "kubernetes.io/hostname"


class Default(NamedTuple):
    """A request that a LimitRange makes for a container that has none."""

    limit_range: str
    resource: str
    alone: bool
    """No container asks for the resource itself."""


class StuckHolder(NamedTuple):
    info: WorkloadInfo
    seconds: int


def defaulted(job: Explanation, resources: Iterable[str]) -> Iterator[Default]:
    info = job.info
    shape = (info.job and info.job.shape) or info.workload.shape
    containers = [each for pod_set in (shape.pod_sets if shape else ()) for each in pod_set.containers]
    asked = [dict((*each.requests, *each.limits)) for each in containers if each.role != "pod"]
    ranges = sorted(job.cluster.view.of(kinds.LIMIT_RANGES, info.workload.namespace).items())
    for resource in resources:
        sources = (
            name
            for name, found in ranges
            for limit in found.limits
            if limit.type == "Container" and resource in dict((*limit.default_request, *limit.default))
        )
        if not all(resource in each for each in asked) and (source := next(sources, None)):
            yield Default(source, resource, not any(resource in each for each in asked))


def bounding_limit_ranges(job: Explanation, broken: Violation) -> list[str]:
    """Those that set the kind of bound that is broken."""
    ranges = job.cluster.view.of(kinds.LIMIT_RANGES, job.subject.namespace)
    return sorted(
        name
        for name, found in ranges.items()
        if any(
            limit.type == broken.scope and broken.resource in dict(limit.max if broken.rule == "max" else limit.min)
            for limit in found.limits
        )
    )


def coarse_topology(job: Explanation) -> tuple[str | None, str] | None:
    """The Topology that it was placed in and its last level, if Kueue then looks at no single Node."""
    admission, flavors = job.info.workload.admission, job.cluster.view.of(kinds.FLAVORS)
    if admission is None:
        return None
    topologies = (flavors[pair.flavor].topology for pair in job.info.usage if pair.flavor in flavors)
    levels = (each.levels[-1] for each in admission.placements if each.levels and each.levels[-1] != HOSTNAME)
    level = next(levels, None)
    return (next(filter(None, topologies), None), level) if level else None


def stuck_holders(job: Explanation) -> list[StuckHolder]:
    """Those that hold what it waits for, and have not been running for longer than is normal; the longest first."""
    if not job.info.cluster_queue:
        return []
    # Few are stuck, and finding out who is in the way takes long in a large cohort.
    if not job.cluster.not_running:
        return []
    in_the_way = job.queue.with_quota if job.reason is Reason.BLOCKED_BY_HEAD else [each.info for each in holders(job)]
    found = [
        StuckHolder(info, overdue(finding, reason_since(job.cluster, info, finding), job.cluster.view.now) or 0)
        for info in in_the_way
        if info in job.cluster.not_running and (finding := info.after_quota)
    ]
    return sorted((each for each in found if each.seconds), key=lambda each: -each.seconds)
