"""The snapshot file: a Kubernetes List with one more key, which says when it was taken and what could be read.

Every version that was released must stay readable. tests/snapshots keeps a file of each.
"""

from typing import Any, NamedTuple

from ..model import kinds
from ..model.errors import MalformedError, excerpt
from ..model.fields import Json, children, flag, instant, integer, text
from ..model.kinds import Kind
from ..model.pending import Poll, QueueKey
from ..model.store import Store
from ..model.times import format_time
from ..model.view import STATES, SourceStatus

FORMAT = 1
HEADER = "kueueBoardSnapshot"
QUEUE_ANNOTATION = "kueue-board/queue"
"""On a saved visibility reply: `name` for a ClusterQueue, `namespace/name` for a LocalQueue."""


class Header(NamedTuple):
    time: int
    source_statuses: dict[tuple[Kind[Any], str], SourceStatus]
    polls: dict[QueueKey, Poll]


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
    return {"format": FORMAT, "writtenBy": release, "time": format_time(now), "sources": sources, "queues": queues}


def read_header(header: object) -> Header:
    if not isinstance(header, dict):
        raise MalformedError(f"{HEADER} must be a mapping")
    if (version := integer(header, "format")) != FORMAT:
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
    return Header(time, source_statuses, polls)


def restore(header: Header, store: Store) -> None:
    for (kind, namespace), status in header.source_statuses.items():
        store.report(kind, namespace, **status._asdict())
    store.polls.update(header.polls)
    for item in store.all(kinds.VISIBILITY):
        if item.listed_by in header.polls and header.polls[item.listed_by].read_at is None:
            store.put(kinds.VISIBILITY, item.namespace, item.name, item._replace(position=None, local_position=None))
