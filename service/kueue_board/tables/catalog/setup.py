"""`resource-flavors`, `topologies`, `admission-checks` and `priority-classes`."""

from collections.abc import Callable, Iterable
from typing import Any

from ...model import kinds
from ...model.queues import AdmissionCheck, ClusterQueue, Flavor, PriorityClass, Topology
from ...scope import ScopedState
from ..declare import Column, Columns, Item, Link, Table


def _objects(
    name: str,
    kind: kinds.Kind[Item],
    link: Link,
    columns: tuple[Column[Item], ...],
    uses: tuple[kinds.Kind[Any], ...] = (),
) -> Table[Item]:
    def name_of(record: Any, _: ScopedState) -> str:
        return str(record.name)

    return Table(
        name,
        f"One row for each {kind.name}.",
        (Columns[Item]().name("name", "Its name.", name_of, link=link), *columns),
        lambda scoped, _: [record for _, record in sorted(scoped.view.of(kind).items())],
        (kind,),
        uses,
        lambda record, scoped: kind is kinds.PRIORITY_CLASSES or scoped.sees_object(kind.name, name_of(record, scoped)),
    )


def _joined(parts: Iterable[object]) -> str | None:
    return ", ".join(map(str, parts)) or None


def _queues_with(scoped: ScopedState, has: Callable[[ClusterQueue], bool]) -> int | None:
    queues = [
        queue for queue in scoped.view.all(kinds.CLUSTER_QUEUES) if scoped.sees_object("ClusterQueue", queue.name)
    ]
    return sum(map(has, queues)) if scoped.view.knows(kinds.CLUSTER_QUEUES) else None


def _flavors_of(topology: Topology, scoped: ScopedState) -> list[str]:
    flavors = (each.name for each in scoped.view.all(kinds.FLAVORS) if each.topology == topology.name)
    return sorted(name for name in flavors if scoped.sees_object("ResourceFlavor", name))


def _missing_labels(flavors: Iterable[str], scoped: ScopedState) -> str | None:
    nodes = scoped.cluster.nodes
    return _joined(dict.fromkeys(label for name in flavors if name in nodes for label in nodes[name].count.missing))


_MISSING = "Topology labels that some of the selected Nodes lack. Kueue ignores those Nodes."
_flavor, _topology = Columns[Flavor](), Columns[Topology]()
_check, _priority = Columns[AdmissionCheck](), Columns[PriorityClass]()
TABLES = (
    _objects(
        "resource-flavors",
        kinds.FLAVORS,
        Link("flavor"),
        (
            _flavor.text("node_labels", "The labels of its Nodes.", lambda f, _: _joined(map("=".join, f.node_labels))),
            _flavor.text("taints", "Taints that a Workload must tolerate.", lambda f, _: _joined(f.taints), prose=True),
            _flavor.text(
                "tolerations",
                "Taints that it adds a toleration for.",
                lambda f, _: _joined(t.key or "*" for t in f.tolerations),
            ),
            _flavor.name("topology", "Its Topology.", lambda f, _: f.topology),
            _flavor.number(
                "nodes",
                "How many Nodes have its labels.",
                lambda f, scoped: nodes.count.selected if (nodes := scoped.cluster.nodes.get(f.name)) else None,
            ),
            _flavor.text("missing_labels", _MISSING, lambda f, scoped: _missing_labels([f.name], scoped)),
            _flavor.number(
                "cluster_queues",
                "How many ClusterQueues offer it.",
                lambda f, scoped: _queues_with(scoped, lambda q: f.name in q.flavors),
            ),
        ),
        (kinds.NODES, kinds.CLUSTER_QUEUES),
    ),
    _objects(
        "topologies",
        kinds.TOPOLOGIES,
        Link("topology"),
        (
            _topology.text(
                "levels",
                "Its Node labels, from the widest to the narrowest.",
                lambda t, _: _joined(t.levels),
                prose=True,
            ),
            _topology.text("flavors", "The flavors that use it.", lambda t, scoped: _joined(_flavors_of(t, scoped))),
            _topology.text(
                "missing_labels", _MISSING, lambda t, scoped: _missing_labels(_flavors_of(t, scoped), scoped)
            ),
        ),
        (kinds.FLAVORS, kinds.NODES),
    ),
    _objects(
        "admission-checks",
        kinds.ADMISSION_CHECKS,
        Link("check"),
        (
            _check.text("controller", "The controller that answers it.", lambda c, _: c.controller),
            _check.text("parameters", "The object that configures it.", lambda c, _: c.parameters),
            _check.flag("active", "Its controller has accepted it.", lambda c, _: c.active and c.active.status),
            _check.text("message", "Why it is active or not.", lambda c, _: c.active and c.active.message),
            _check.number(
                "cluster_queues",
                "How many ClusterQueues use it.",
                lambda c, scoped: _queues_with(scoped, lambda q: c.name in q.checks),
            ),
        ),
        (kinds.CLUSTER_QUEUES,),
    ),
    _objects(
        "priority-classes",
        kinds.PRIORITY_CLASSES,
        Link("priority_class"),
        (
            _priority.number("value", "The priority that it gives.", lambda p, _: p.value),
            _priority.text("description", "What it is for.", lambda p, _: p.description),
        ),
    ),
)
