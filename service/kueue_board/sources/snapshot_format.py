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
from ..model.release_evidence import FoundRelease, parse_release
from ..model.store import Store
from ..model.times import format_time
from ..model.view import EVERYWHERE, STATES, SourceStatus, State

FORMAT = 2
HEADER = "kueueBoardSnapshot"
QUEUE_ANNOTATION = "kueue-board/queue"
"""On a saved visibility reply: `name` for a ClusterQueue, `namespace/name` for a LocalQueue."""


class Header(NamedTuple):
    """What a snapshot records beside its objects."""

    time: int
    source_statuses: dict[tuple[Kind[Any], str], SourceStatus]
    polls: dict[QueueKey, Poll]
    node_usage: dict[str, NodeUsage] | None
    kueue: FoundRelease | None = None
    kueue_was_stated: bool = False
    """`--kueue-version` gave the release, so it outranks what the objects show."""


def write_header(store: Store, now: int, release: str) -> Json:
    """Return the header of a snapshot of the store."""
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
    found = store.view(now).found_release
    if not found.release.assumed:
        stated = store.stated_release is not None
        header["kueue"] = {"release": str(found.release), "evidence": found.evidence, "stated": stated}
    node_usage = store.node_usage()
    if node_usage is not None:
        header["nodeUsage"] = [_usage_entry(node, usage) for node, usage in sorted(node_usage.items())]
    return header


def _usage_entry(node: str, usage: NodeUsage) -> Json:
    entry: dict[str, Any] = {"node": node, "requested": usage.requested, "outsideTopology": usage.outside_topology}
    if usage.unlabelled is not None:
        entry["unlabelled"] = {}
        for namespace, resource, amount in usage.unlabelled:
            entry["unlabelled"].setdefault(namespace, {})[resource] = amount
    return entry


def _read_unlabelled(entry: Json) -> tuple[tuple[str, str, int], ...] | None:
    if entry.get("unlabelled") is None:
        return None
    by_namespace = child(entry, "unlabelled")
    return tuple(
        (str(namespace), resource, amount)
        for namespace in by_namespace
        for resource, amount in _read_amounts(by_namespace, namespace).items()
    )


def _read_amounts(parent: Json, key: str) -> dict[str, int]:
    amounts = {str(name): as_integer(key, amount) for name, amount in child(parent, key).items()}
    if any(amount < 0 for amount in amounts.values()):
        raise MalformedError(f"{key} has a negative amount")
    return amounts


def _read_node_usage(header: Json) -> dict[str, NodeUsage] | None:
    if header.get("nodeUsage") is None:
        return None
    node_usage = {}
    for entry in children(header, "nodeUsage"):
        node = required(entry, "node")
        node_usage[node] = NodeUsage(
            _read_amounts(entry, "requested"), _read_amounts(entry, "outsideTopology"), _read_unlabelled(entry)
        )
    return node_usage


def _read_state(source: Json) -> State:
    for state in STATES:
        if state == source.get("state") and state != "loading":
            return state
    raise MalformedError(f"the snapshot has a source in the unknown state {excerpt(source.get('state'))}")


def _read_source_statuses(header: Json, time: int) -> dict[tuple[Kind[Any], str], SourceStatus]:
    """Return each source's status by kind and namespace. Sources that this release does not know are left out."""
    kinds_by_source = {kind.source: kind for kind in kinds.ALL}
    statuses = {}
    for source in children(header, "sources"):
        state = _read_state(source)
        kind = kinds_by_source.get(text(source, "source") or "")
        if not kind:
            continue
        loaded = bool(flag(source, "loaded"))
        namespace = text(source, "namespace") or EVERYWHERE
        statuses[kind, namespace] = SourceStatus(
            state=state,
            loaded=loaded,
            api_version=text(source, "version"),
            last_success=time if loaded else None,
            message=text(source, "message"),
        )
    return statuses


def _read_polls(header: Json) -> dict[QueueKey, Poll]:
    polls = {}
    for entry in children(header, "queues"):
        queue = QueueKey(text(entry, "namespace") or "", text(entry, "name") or "")
        polls[queue] = Poll(instant(entry, "readAt"), text(entry, "error"))
    return polls


def read_header(header: object) -> Header:
    """Read a header of any released format. What its format lacks is marked as absent."""
    if not isinstance(header, dict):
        raise MalformedError(f"{HEADER} must be a mapping")
    version = integer(header, "format")
    if version not in range(1, FORMAT + 1):
        raise MalformedError(
            f"it is a snapshot of format {version}, and this release reads up to {FORMAT}; upgrade kueue-board"
        )
    time = instant(header, "time")
    if time is None:
        raise MalformedError("the snapshot has no time")
    statuses = _read_source_statuses(header, time)
    polls = _read_polls(header)
    node_usage = _read_node_usage(header)
    bound_pods = (kinds.BOUND_PODS, EVERYWHERE)
    if version == 1:
        lacks = "a snapshot of format 1 lacks them"
        statuses[kinds.CONFIG, EVERYWHERE] = SourceStatus("absent", message=lacks)
        statuses[bound_pods] = SourceStatus("absent", message=f"{lacks}, and Nodes' capacity", format_1=True)
    elif node_usage is None and bound_pods in statuses and statuses[bound_pods].loaded:
        statuses[bound_pods] = SourceStatus("absent", message="some could not be read")
    kueue = child(header, "kueue")
    found = FoundRelease(parse_release(required(kueue, "release")), required(kueue, "evidence")) if kueue else None
    return Header(time, statuses, polls, node_usage, found, bool(flag(kueue, "stated")))


def restore(header: Header, store: Store) -> None:
    """Put what the header records in the store, and drop the positions of queues whose last call had failed."""
    for (kind, namespace), status in header.source_statuses.items():
        store.report(kind, namespace, **status._asdict())
    if header.kueue:
        store.served_release = header.kueue
        if header.kueue_was_stated and store.stated_release is None:
            store.stated_release = header.kueue.release
    store.polls.update(header.polls)
    store.restore_node_usage(header.node_usage or {})
    unread_queues = {queue for queue, poll in header.polls.items() if poll.read_at is None}
    for item in store.all(kinds.VISIBILITY):
        if item.listed_by in unread_queues:
            store.put(kinds.VISIBILITY, item.namespace, item.name, item._replace(position=None, local_position=None))
