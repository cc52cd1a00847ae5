"""Nodes: what each can hold, and what its Pods take of that."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from .fields import Json, Quantities, Reading, child, children, flag, labels, required, share, text
from .quantity import to_amount
from .requests import Amounts
from .selectors import Taint, read_taints

SAVED_PATHS = (
    ("metadata", "name"),
    ("metadata", "labels"),
    ("spec", "unschedulable"),
    ("spec", "taints"),
    ("status", "allocatable"),
    ("status", "conditions", "type"),
    ("status", "conditions", "status"),
    # Every Node has this, so that one that has never reported is not taken for bare metadata.
    ("status", "nodeInfo", "kubeletVersion"),
)


class Node(NamedTuple):
    """A Node, or as much of it as its metadata tells."""

    name: str
    labels: Mapping[str, str]
    allocatable: Amounts | None = None
    """None where it is unknown. With only the metadata, the fields below keep their defaults."""
    ready: bool = True
    cordoned: bool = False
    taints: tuple[Taint, ...] = ()


class NodeUsage(NamedTuple):
    """The requests of a Node's bound, unfinished Pods, with one `pods` for each."""

    requested: Amounts
    outside_topology: Amounts
    """Of those that Kueue did not place by topology."""
    unlabelled: tuple[tuple[str, str, int], ...] | None = ()
    """Of those without Kueue's labels: each namespace, resource and amount. None if a snapshot did not record it."""


def read_node(item: Json, reading: Reading) -> Node:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    status = child(item, "status")

    # Without a status, only the metadata was read.
    allocatable = None
    ready = True
    if status:
        allocatable = _shared_amounts(reading.quantities(status, "allocatable"))
        ready = _is_ready(status)

    return Node(
        name=share(required(meta, "name")),
        labels=dict(labels(meta, "labels")),
        allocatable=allocatable,
        ready=ready,
        cordoned=bool(flag(spec, "unschedulable")),
        taints=share(read_taints(spec, "taints")),
    )


def _is_ready(status: Json) -> bool:
    for condition in children(status, "conditions"):
        if condition.get("type") == "Ready":
            return text(condition, "status") in ("True", "true")
    return False


@lru_cache(maxsize=1024)
def _shared_amounts(quantities: Quantities) -> Amounts | None:
    """Return the quantities as amounts that Nodes of one size share, or None if any could not be read."""
    amounts = {resource: to_amount(resource, nanos) for resource, nanos in quantities if nanos is not None}
    return amounts if len(amounts) == len(quantities) else None
