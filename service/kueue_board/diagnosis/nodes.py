"""Each flavor's Nodes, and the room that is left in its topology."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property

from ..model import kinds
from ..model.nodes import Node
from ..model.queues import Flavor, Topology
from ..model.steps import Steps
from ..model.view import View
from ..scheduler.domains import HOSTNAME, FlavorTopology, Placement, is_usable, nodes_of
from ..scheduler.topology import TopologyRoom, empty_room
from .findings import NodeCount
from .workload_info import WorkloadInfo


class FlavorNodes:
    """The Nodes that a flavor's labels select. It is kept while they, the flavor and its Topology stay the same."""

    def __init__(self, flavor: Flavor, topology: Topology | None, nodes: list[Node]) -> None:
        self.inputs, self.flavor, self.nodes = (flavor, topology, nodes), flavor, nodes
        self.sized = all(node.allocatable is not None for node in nodes)
        """Whether it is known what each Node has."""
        levels = topology.levels if topology else ()
        labelled = [node for node in nodes if all(level in node.labels for level in levels)]
        missing = tuple(level for level in levels if any(level not in node.labels for node in nodes))
        self.count = NodeCount(len(nodes), len(labelled), missing)
        self.usable = list(filter(is_usable, labelled))
        self.topology = FlavorTopology(flavor, levels, labelled) if levels and self.sized else None
        self.hidden = False
        """Pods must not be matched against the Nodes' labels and taints."""
        self.placement_hidden = False
        """It is hidden, and Kueue does match them, since the Topology ends at single Nodes."""
        self._by_node = levels[-1:] == (HOSTNAME,)

    def as_hidden(self) -> "FlavorNodes":
        """Return a copy that is marked as hidden."""
        hidden = copy(self)
        hidden.hidden = True
        hidden.placement_hidden = self._by_node
        return hidden

    @cached_property
    def empty(self) -> TopologyRoom | None:
        """None where more Nodes must be expected: there are none, or some only lack a label."""
        return empty_room(self.topology) if self.topology and self.nodes and not self.count.missing else None

    def allocatable(self, resource: str) -> int | None:
        return sum((node.allocatable or {}).get(resource, 0) for node in self.usable) if self.sized else None


def nodes_by_flavor(view: View, last: View, known: Mapping[str, FlavorNodes]) -> Steps[Mapping[str, FlavorNodes]]:
    """Empty where Nodes cannot be read. `known` is the result for the last view."""
    if not view.knows(kinds.NODES):
        return {}
    if known and all(
        view.records[kind] == last.records[kind] for kind in (kinds.FLAVORS, kinds.TOPOLOGIES, kinds.NODES)
    ):
        return known
    found = {}
    for name, flavor in view.of(kinds.FLAVORS).items():
        topology = view.of(kinds.TOPOLOGIES).get(flavor.topology or "")
        inputs = flavor, topology, nodes_of(flavor, view.of(kinds.NODES).values())
        found[name] = known[name] if name in known and known[name].inputs == inputs else FlavorNodes(*inputs)
        yield
    return found


def placements_of(info: WorkloadInfo, flavors: Mapping[str, Flavor]) -> Iterable[Placement]:
    """Where Kueue has put an admitted Workload's Pods."""
    pod_sets = {each.spec.name: each for each in info.demand.pod_sets} if info.demand else {}
    for assigned in info.workload.admission.placements if info.workload.admission else ():
        if pod_set := pod_sets.get(assigned.pod_set):
            flavor = next((name for name in pod_set.flavors.values() if name in flavors and flavors[name].topology), "")
            yield Placement(flavor, pod_set.per_pod, assigned.levels[-1:] == (HOSTNAME,), assigned.domains)
