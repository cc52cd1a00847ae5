"""What the rules may look at. The cache gathers it, and None always stands for what cannot be read."""

from collections import Counter
from collections.abc import Container, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...model import kinds
from ...model.config import KueueConfig
from ...model.core import Limit
from ...model.fields import Condition
from ...model.nodes import Node
from ...model.pod_request import PLAIN_DEFAULTS, PodDefaults
from ...model.queues import AdmissionCheck, ClusterQueue, Flavor, FlavorResource, Topology
from ...model.requests import Demand
from ...model.view import View
from ...model.workload import Workload
from ...scheduler.domains import FlavorTopology, checks_each_node, is_usable
from ...scheduler.flavors import FlavorOptions
from ...scheduler.rules import Rules
from ...scheduler.topology import TopologyRoom, empty_room
from .codes import Finding, NodeCount
from .counting import counting_config
from .message import KueueMessage
from .release import flavors_under, rules_in

NAME_LABEL = "kubernetes.io/metadata.name"


class LocalQueueSettings(NamedTuple):
    """The part of a LocalQueue that does not change with its counts."""

    cluster_queue: str | None
    stop_policy: str | None
    inactive: Condition | None
    """Its Active condition, if that is False."""


@dataclass(frozen=True, slots=True)
class NamespaceContext:
    """What a namespace means for all of its Workloads."""

    name: str
    labels: Mapping[str, str] | None
    limits: tuple[Limit, ...] | None
    """Those of all its LimitRanges."""
    local_queues: Mapping[str, LocalQueueSettings]
    all_local_queues_known: bool
    gpu_resources: tuple[str, ...]
    pod_defaults: PodDefaults = PLAIN_DEFAULTS


class Setup(NamedTuple):
    """The cluster-wide objects that queues refer to."""

    flavors: Mapping[str, Flavor] | None
    topologies: Mapping[str, Topology] | None
    checks: Mapping[str, AdmissionCheck] | None
    queues_known: bool
    config: KueueConfig | None
    rules: Rules
    under_quota: frozenset[str]
    """The resources that some ClusterQueue covers, and that Kueue therefore counts."""
    room_known: bool
    """Every Pod and placement on the Nodes can be seen. Otherwise a topology may have less room than it seems."""
    node_sizes_known: bool
    namespaces_known: bool
    limit_ranges_known: bool
    """Those of every namespace that is read. Most clusters have none, so files without any are taken at their word."""
    cohorts_assumed: bool
    """Files that may be only part of a set-up hold no Cohorts. Each is taken to have no parent and no quota."""


def setup_of(view: View) -> Setup:
    def all_of(kind: kinds.Kind[kinds.Record]) -> Mapping[str, kinds.Record] | None:
        return view.of(kind) if view.knows(kind) and not view.skipped_any(kind) else None

    under_quota: set[str] = set()
    for queue in view.all(kinds.CLUSTER_QUEUES):
        for group in queue.groups:
            under_quota.update(group.resources)
    rules = rules_in(view)
    flavors = all_of(kinds.FLAVORS)
    all_sized = all(node.allocatable is not None for node in view.all(kinds.NODES))
    limit_range_sources = view.source_statuses[kinds.LIMIT_RANGES].values()
    is_whole_setup = view.idle and not view.manifest_flaws.unrendered
    return Setup(
        flavors=None if flavors is None else flavors_under(rules, flavors),
        topologies=all_of(kinds.TOPOLOGIES),
        checks=all_of(kinds.ADMISSION_CHECKS),
        queues_known=all_of(kinds.CLUSTER_QUEUES) is not None,
        config=counting_config(view),
        rules=rules,
        under_quota=frozenset(under_quota),
        room_known=view.node_usage is not None and (view.knows(kinds.WORKLOADS) or _all_queues_idle(view)),
        node_sizes_known=view.knows(kinds.NODES) and all_sized,
        namespaces_known=view.knows(kinds.NAMESPACES),
        limit_ranges_known=all(status.loaded or status.unsaved for status in limit_range_sources),
        cohorts_assumed=view.unsaved(kinds.COHORTS) and not view.of(kinds.COHORTS) and not is_whole_setup,
    )


def _all_queues_idle(view: View) -> bool:
    """Return whether every ClusterQueue reports that it has reserved nothing, so that no Workload has a placement."""
    if not view.knows(kinds.CLUSTER_QUEUES) or view.skipped_any(kinds.CLUSTER_QUEUES):
        return False
    for queue in view.all(kinds.CLUSTER_QUEUES):
        if queue.reserved is None or any(amount != 0 for amount in queue.reserved.values()):
            return False
    return True


class FlavorNodes:
    """The Nodes that a flavor's labels select."""

    def __init__(self, flavor: Flavor, topology: Topology | None, nodes: list[Node], rules: Rules) -> None:
        self.inputs = (flavor, topology, nodes, rules)
        """The cache keeps it while these stay the same."""
        self.flavor = flavor
        self.nodes = nodes
        self.sized = all(node.allocatable is not None for node in nodes)
        """Whether it is known what each Node has."""
        levels = topology.levels if topology else ()
        labelled = [node for node in nodes if all(level in node.labels for level in levels)]
        missing_levels = tuple(level for level in levels if any(level not in node.labels for node in nodes))
        self.count = NodeCount(len(nodes), len(labelled), missing_levels)
        self.usable = [node for node in labelled if is_usable(node)]
        self.topology = FlavorTopology(flavor, levels, labelled, rules) if levels and self.sized else None
        self.hidden = False
        """Pods must not be matched against the Nodes' labels and taints."""
        self.placement_hidden = False
        """It is hidden, and Kueue does match them, since it places Pods Node by Node."""
        self._checks_each_node = checks_each_node(levels, rules)
        self._same_as: FlavorNodes | None = None

    def for_flavor(self, flavor: Flavor) -> "FlavorNodes":
        """Return those of another flavor with the same Nodes and Topology. The two share all that grows with them."""
        other = copy(self)
        other.inputs = (flavor, *self.inputs[1:])
        other.flavor = flavor
        other.topology = self.topology.for_flavor(flavor) if self.topology else None
        other._same_as = self._same_as or self
        for cached in ("empty", "usable_when_empty"):
            vars(other).pop(cached, None)
        return other

    def as_hidden(self) -> "FlavorNodes":
        """Return a copy that is marked as hidden."""
        hidden = copy(self)
        hidden.hidden = True
        hidden.placement_hidden = self._checks_each_node
        return hidden

    @cached_property
    def empty(self) -> TopologyRoom | None:
        """The room in its topology if nothing ran there.

        It is None where more Nodes must be expected: there are none, or some only lack a label.
        """
        if self.topology is None or not self.nodes or self.count.missing:
            return None
        if self._same_as:
            return self._sharing(self._same_as.empty)
        return empty_room(self.topology)

    @cached_property
    def usable_when_empty(self) -> TopologyRoom | None:
        """The room in its topology if nothing ran there, and the Nodes that are out of service stayed so."""
        if self._same_as:
            return self._sharing(self._same_as.usable_when_empty)
        return TopologyRoom(self.topology, {}, ()) if self.topology else None

    def _sharing(self, empty: TopologyRoom | None) -> TopologyRoom | None:
        """Return another flavor's empty room as this flavor's."""
        return TopologyRoom(empty.topology.for_flavor(self.flavor), {}, (), empty) if empty else None

    def allocatable(self, resource: str) -> int | None:
        """Return how much of a resource its usable Nodes have together."""
        if not self.sized:
            return None
        if self._same_as:
            return self._same_as.allocatable(resource)
        return self._totals[resource]

    @cached_property
    def _totals(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for node in self.usable:
            totals.update(node.allocatable or {})
        return totals


class PendingEvidence(NamedTuple):
    """What is known of one pending Workload."""

    workload: Workload
    context: NamespaceContext
    obstacles: tuple[Finding, ...]
    """What keeps it out of the line."""
    demand: Demand | None
    message: KueueMessage | None
    behind_head: bool


class QueueEvidence(NamedTuple):
    """What is known of a ClusterQueue, whichever Workload asks."""

    name: str | None
    spec: ClusterQueue | None
    setup: Setup
    faults: tuple[Finding, ...]
    """Why it admits nothing."""
    pods_ready_wait: Finding | None
    """Set while Kueue admits nothing anywhere until some Pods are ready."""
    preemptors: frozenset[str] | None
    """The UIDs of its Workloads whose victims have not stopped yet."""


class QuotaLimit(NamedTuple):
    """The part of one quota that does not change with its usage."""

    potential_available: int | None
    """The most that the queue could ever reserve, borrowing included."""
    usage_known: bool


class QuotaEvidence(NamedTuple):
    """What is known of one request to a ClusterQueue that can be read."""

    queue: ClusterQueue
    setup: Setup
    demand: Demand
    message: KueueMessage | None
    options: FlavorOptions
    limits: Mapping[FlavorResource, QuotaLimit]
    nodes: Mapping[str, FlavorNodes]
    """Of the queue's flavors that have a Topology."""
    refused: Container[str | None]
    """The resources for which Kueue has refused a Workload of this queue."""
    submitted: bool
    """It is no dry run."""

    @property
    def quote(self) -> str | None:
        """The text of Kueue's message."""
        return self.message.text if self.message else None

    def potential_available(self, pair: FlavorResource) -> int:
        limit = self.limits.get(pair)
        if limit is None:
            return 0
        return limit.potential_available or 0
