"""The snapshot file: a Kubernetes List with one more key, which says when it was taken and what could be read.

Every version that was released must stay readable. tests/snapshots keeps a file of each.
"""

from typing import Any, NamedTuple

from ..model import kinds
from ..model.errors import MalformedError, excerpt
from ..model.fields import Json, as_integer, child, children, flag, instant, integer, required, text
from ..model.kinds import Kind
from ..model.nodes import NodeUsage
from ..model.pending import Poll, QueueKey
from ..model.store import Store
from ..model.times import format_time
from ..model.view import EVERYWHERE, STATES, SourceStatus

FORMAT = 2
HEADER = "kueueBoardSnapshot"
QUEUE_ANNOTATION = "kueue-board/queue"
"""On a saved visibility reply: `name` for a ClusterQueue, `namespace/name` for a LocalQueue."""


class Header(NamedTuple):
    time: int
    source_statuses: dict[tuple[Kind[Any], str], SourceStatus]
    polls: dict[QueueKey, Poll]
    node_usage: dict[str, NodeUsage] | None


def write_header(store: Store, now: int, release: str) -> Json:
    sources = [
        {
            "source": kind.source,
            "namespace": namespace,
            "state": status.state,
            "loaded": status.loaded,
            "version": status.api_version,
            "message": status.message,
        }
        for kind in kinds.ALL
        for namespace, status in store.source_statuses(kind).items()
    ]
    queues = [
        {**queue._asdict(), "readAt": format_time(poll.read_at) if poll.read_at else None, "error": poll.error}
        for queue, poll in store.polls.items()
    ]
    header = {"format": FORMAT, "writtenBy": release, "time": format_time(now), "sources": sources, "queues": queues}
    if (usage := store.node_usage()) is not None:
        header["nodeUsage"] = [
            {"node": node, "requested": each.requested, "outsideTopology": each.outside_topology}
            for node, each in sorted(usage.items())
        ]
    return header


def _read_amounts(parent: Json, key: str) -> dict[str, int]:
    amounts = {str(name): as_integer(key, amount) for name, amount in child(parent, key).items()}
    if any(amount < 0 for amount in amounts.values()):
        raise MalformedError(f"{key} has a negative amount")
    return amounts


def _read_node_usage(header: Json) -> dict[str, NodeUsage] | None:
    if header.get("nodeUsage") is None:
        return None
    return {
        required(each, "node"): NodeUsage(_read_amounts(each, "requested"), _read_amounts(each, "outsideTopology"))
        for each in children(header, "nodeUsage")
    }


def read_header(header: object) -> Header:
    if not isinstance(header, dict):
        raise MalformedError(f"{HEADER} must be a mapping")
    if (version := integer(header, "format")) not in range(1, FORMAT + 1):
        raise MalformedError(
            f"it is a snapshot of format {version}, and this release reads up to {FORMAT}; upgrade kueue-board"
        )
    if (time := instant(header, "time")) is None:
        raise MalformedError("the snapshot has no time")
    by_source = {kind.source: kind for kind in kinds.ALL}
    source_statuses = {}
    for source in children(header, "sources"):
        state = next((state for state in STATES if state == source.get("state") and state != "loading"), None)
        if state is None:
            raise MalformedError(f"the snapshot has a source in the unknown state {excerpt(source.get('state'))}")
        if kind := by_source.get(text(source, "source") or ""):
            loaded = bool(flag(source, "loaded"))
            status = SourceStatus(
                state, loaded, text(source, "version"), time if loaded else None, text(source, "message")
            )
            source_statuses[kind, text(source, "namespace") or ""] = status
    polls = {
        QueueKey(text(each, "namespace") or "", text(each, "name") or ""): Poll(
            instant(each, "readAt"), text(each, "error")
        )
        for each in children(header, "queues")
    }
    usage = _read_node_usage(header)
    if version == 1:
        lacks = "a snapshot of format 1 lacks them"
        source_statuses[kinds.CONFIG, EVERYWHERE] = SourceStatus("absent", message=lacks)
        source_statuses[kinds.BOUND_PODS, EVERYWHERE] = SourceStatus(
            "absent", message=f"{lacks}, and Nodes' capacity", format_1=True
        )
    elif usage is None and source_statuses.get((kinds.BOUND_PODS, EVERYWHERE), SourceStatus()).loaded:
        source_statuses[kinds.BOUND_PODS, EVERYWHERE] = SourceStatus("absent", message="some could not be read")
    return Header(time, source_statuses, polls, usage)


def restore(header: Header, store: Store) -> None:
    for (kind, namespace), status in header.source_statuses.items():
        store.report(kind, namespace, **status._asdict())
    store.polls.update(header.polls)
    store.restore_node_usage(header.node_usage or {})
    for item in store.all(kinds.VISIBILITY):
        if item.listed_by in header.polls and header.polls[item.listed_by].read_at is None:
            store.put(kinds.VISIBILITY, item.namespace, item.name, item._replace(position=None, local_position=None))
