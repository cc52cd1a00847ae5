"""Faults in how a ClusterQueue and its flavors are set up."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..model import kinds
from ..model.config import KueueConfig
from ..model.queues import AdmissionCheck, ClusterQueue, Flavor, Topology
from ..model.selectors import matches
from ..model.view import View
from .findings import Finding
from .reasons import Reason
from .workload_info import NamespaceContext

NAME_LABEL = "kubernetes.io/metadata.name"


class Setup(NamedTuple):
    """The cluster-wide objects that queues refer to. None stands for a kind that cannot be read."""

    flavors: Mapping[str, Flavor] | None
    topologies: Mapping[str, Topology] | None
    checks: Mapping[str, AdmissionCheck] | None
    queues_known: bool
    config: KueueConfig | None
    under_quota: frozenset[str]
    """The resources that some ClusterQueue covers, and that Kueue therefore counts."""
    room_known: bool
    """Every Pod and placement on the Nodes can be seen. Otherwise a topology may have less room than it seems."""


def setup_of(view: View) -> Setup:
    def whole(kind: kinds.Kind[kinds.Record]) -> Mapping[str, kinds.Record] | None:
        return view.of(kind) if view.knows(kind) and not view.skipped_any(kind) else None

    groups = (group for queue in view.all(kinds.CLUSTER_QUEUES) for group in queue.groups)
    return Setup(
        whole(kinds.FLAVORS),
        whole(kinds.TOPOLOGIES),
        whole(kinds.ADMISSION_CHECKS),
        whole(kinds.CLUSTER_QUEUES) is not None,
        view.config,
        frozenset(resource for group in groups for resource in group.resources),
        view.node_usage is not None and view.knows(kinds.WORKLOADS),
    )


def queue_faults(queue: ClusterQueue, setup: Setup, cyclic: bool) -> tuple[Finding, ...]:
    """Why a ClusterQueue admits nothing."""
    found = [Finding(Reason.CLUSTER_QUEUE_STOPPED, queue.stop_policy)] if queue.stop_policy else []
    broken = dict(_references(queue, setup))
    found += [Finding(Reason.CLUSTER_QUEUE_INACTIVE, cause, names) for cause, names in broken.items() if names]
    if cyclic:
        found.append(Finding(Reason.CLUSTER_QUEUE_INACTIVE, "CohortCycle", (queue.cohort or "",)))
    said = queue.active
    # A cause that was looked for above and not found has been mended since Kueue wrote it.
    if said and said.status is False and said.reason not in (*broken, "Stopped"):
        found.append(Finding(Reason.CLUSTER_QUEUE_INACTIVE, quote=said.message or said.reason))
    return tuple(found)


def _references(queue: ClusterQueue, setup: Setup) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each of the causes that can be checked here, as Kueue names it, with the objects that it applies to."""
    flavors, topologies, checks = setup.flavors, setup.topologies, setup.checks
    if flavors is not None:
        yield "FlavorNotFound", tuple(name for name in queue.flavors if name not in flavors)
        if topologies is not None:
            wanted = (flavors[name].topology for name in queue.flavors if name in flavors)
            yield "TopologyNotFound", tuple(dict.fromkeys(name for name in wanted if name and name not in topologies))
    if checks is not None:
        yield "AdmissionCheckNotFound", tuple(name for name in queue.checks if name not in checks)
        present = (checks[name] for name in queue.checks if name in checks)
        yield "AdmissionCheckInactive", tuple(each.name for each in present if _inactive(each, queue))


def _inactive(check: AdmissionCheck, queue: ClusterQueue) -> bool:
    """Kueue takes a check that no controller has accepted for inactive. Manifests have no status to tell by."""
    if check.active:
        return not check.active.status
    return queue.active is not None and not queue.active.status


def admits_namespace(queue: ClusterQueue, context: NamespaceContext) -> bool | None:
    """None where that depends on labels that cannot be read."""
    selector = queue.namespace_selector
    if not selector:
        return selector is not None
    if context.labels is None and any(requirement.key != NAME_LABEL for requirement in selector):
        return None
    return matches(selector, {**(context.labels or {}), NAME_LABEL: context.name})
