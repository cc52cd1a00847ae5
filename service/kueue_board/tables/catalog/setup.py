"""`resource-flavors`, `topologies`, `admission-checks` and `priority-classes`: Kueue's other cluster-wide objects."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...model import kinds
from ...model.queues import AdmissionCheck, ClusterQueue, Flavor, PriorityClass, Topology
from ...scope import ScopedState
from ..declare import ACTIVE_TONES, Column, Columns, Item, Link, Query, Table, everyone, joined, stored

_MISSING_LABELS = "Topology labels that some of the selected Nodes lack. Kueue ignores those Nodes."


def _table_of_objects(
    name: str,
    kind: kinds.Kind[Item],
    link: Link,
    columns: Sequence[Column[Item]],
    uses: Sequence[kinds.Kind[Any]] = (),
    public: bool = False,
) -> Table[Item]:
    """Return a table of a kind's objects, by name. Unless they are public, a tenant sees those that its queues use."""

    def records(scoped: ScopedState, _: Query) -> list[Item]:
        by_name = scoped.view.of(kind)
        return [by_name[record_name] for record_name in sorted(by_name)]

    def is_visible(record: Any, scoped: ScopedState) -> bool:
        return scoped.sees_object(kind.name, record.name)

    return Table(
        name,
        f"One row for each {kind.name}.",
        columns=(stored("name", "string", "Its name.", "name", searched=True, link=link), *columns),
        items=records,
        needs=(kind,),
        uses=uses,
        visible=everyone if public else is_visible,
        tenant_note=None if public else "Only those that your queues use are listed, and only your queues are counted.",
    )


def _count_queues(scoped: ScopedState, matches: Callable[[ClusterQueue], bool]) -> int | None:
    """Return how many of the ClusterQueues that the caller sees match, or None if they cannot be read."""
    if not scoped.view.knows(kinds.CLUSTER_QUEUES):
        return None
    queues = scoped.view.all(kinds.CLUSTER_QUEUES)
    return sum(matches(queue) for queue in queues if scoped.sees_object("ClusterQueue", queue.name))


def _count_nodes(flavor: Flavor, scoped: ScopedState) -> int | None:
    nodes = scoped.cluster.nodes.get(flavor.name)
    return nodes.count.selected if nodes else None


def _flavors_using(topology: Topology, scoped: ScopedState) -> list[str]:
    names = [flavor.name for flavor in scoped.view.all(kinds.FLAVORS) if flavor.topology == topology.name]
    return sorted(name for name in names if scoped.sees_object("ResourceFlavor", name))


def _missing_labels(flavors: Iterable[str], scoped: ScopedState) -> str | None:
    """Return the topology labels that some of these flavors' Nodes lack, each once."""
    labels: list[str] = []
    for flavor in flavors:
        if flavor in scoped.cluster.nodes:
            labels += scoped.cluster.nodes[flavor].count.missing
    return joined(dict.fromkeys(labels))


_flavor = Columns[Flavor]()
_FLAVORS = _table_of_objects(
    "resource-flavors",
    kinds.FLAVORS,
    Link("flavor"),
    columns=(
        _flavor.text(
            "node_labels",
            "The labels of its Nodes.",
            lambda flavor, _: joined(f"{key}={value}" for key, value in flavor.node_labels),
            is_list=True,
            prose=True,
        ),
        _flavor.text(
            "taints",
            "Taints that a Workload must tolerate.",
            lambda flavor, _: joined(flavor.taints),
            prose=True,
            is_list=True,
        ),
        _flavor.text(
            "tolerations",
            "Taints that it adds a toleration for.",
            lambda flavor, _: joined(toleration.key or "*" for toleration in flavor.tolerations),
            is_list=True,
        ),
        _flavor.name("topology", "Its Topology.", lambda flavor, _: flavor.topology, link=Link("topology")),
        _flavor.number("nodes", "How many Nodes have its labels.", _count_nodes),
        _flavor.text(
            "missing_labels",
            _MISSING_LABELS,
            lambda flavor, scoped: _missing_labels([flavor.name], scoped),
            prose=True,
            is_list=True,
        ),
        _flavor.number(
            "cluster_queues",
            "How many ClusterQueues offer it.",
            lambda flavor, scoped: _count_queues(scoped, lambda queue: flavor.name in queue.flavors),
            own_part=True,
        ),
    ),
    uses=(kinds.NODES, kinds.CLUSTER_QUEUES),
)

_topology = Columns[Topology]()
_TOPOLOGIES = _table_of_objects(
    "topologies",
    kinds.TOPOLOGIES,
    Link("topology"),
    columns=(
        _topology.text(
            "levels",
            "Its Node labels, from the widest to the narrowest.",
            lambda topology, _: joined(topology.levels),
            is_list=True,
            prose=True,
        ),
        _topology.text(
            "flavors",
            "The flavors that use it.",
            lambda topology, scoped: joined(_flavors_using(topology, scoped)),
            link=Link("flavor", many=True),
            own_part=True,
        ),
        _topology.text(
            "missing_labels",
            _MISSING_LABELS,
            lambda topology, scoped: _missing_labels(_flavors_using(topology, scoped), scoped),
            is_list=True,
            prose=True,
        ),
    ),
    uses=(kinds.FLAVORS, kinds.NODES),
)

_check = Columns[AdmissionCheck]()
_ADMISSION_CHECKS = _table_of_objects(
    "admission-checks",
    kinds.ADMISSION_CHECKS,
    Link("check"),
    columns=(
        _check.text("controller", "The controller that answers it.", lambda check, _: check.controller),
        _check.text("parameters", "The object that configures it.", lambda check, _: check.parameters),
        _check.flag(
            "active",
            "Its controller has accepted it.",
            lambda check, _: check.active.status if check.active else None,
            tones=ACTIVE_TONES,
        ),
        _check.text(
            "message",
            "Why it is active or not.",
            lambda check, _: check.active.message if check.active else None,
            prose=True,
        ),
        _check.number(
            "cluster_queues",
            "How many ClusterQueues use it.",
            lambda check, scoped: _count_queues(scoped, lambda queue: check.name in queue.checks),
            own_part=True,
        ),
    ),
    uses=(kinds.CLUSTER_QUEUES,),
)

_priority = Columns[PriorityClass]()
_PRIORITY_CLASSES = _table_of_objects(
    "priority-classes",
    kinds.PRIORITY_CLASSES,
    Link("priority_class"),
    columns=(
        _priority.number("value", "The priority that it gives.", lambda priority_class, _: priority_class.value),
        _priority.text(
            "description", "What it is for.", lambda priority_class, _: priority_class.description, prose=True
        ),
    ),
    public=True,
)

TABLES = (_FLAVORS, _TOPOLOGIES, _ADMISSION_CHECKS, _PRIORITY_CLASSES)
