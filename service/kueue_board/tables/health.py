"""What a table lacks, and why. "Could not read" must never look like "empty"."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..model import kinds
from ..model.kinds import Kind
from ..model.pending import VISIBILITY_GROUP, QueueKey
from ..model.times import format_time
from ..model.view import EVERYWHERE, Feed
from .declare import Query, Table
from .errors import ForbiddenError, NotLoadedError
from .lens import Lens
from .wording.units import listing

_ESSENTIAL = (kinds.WORKLOADS, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.VISIBILITY)
"""That one of these is absent is always worth a word; the others are absent from many clusters and most files."""


class Health(NamedTuple):
    as_of: int
    stale: bool
    warning: str | None


class Source(NamedTuple):
    kind: Kind[Any]
    namespace: str
    feed: Feed


def sources_of(wanted: Iterable[Kind[Any]], lens: Lens, namespaces: frozenset[str] | None = None) -> list[Source]:
    return [
        Source(kind, namespace, feed)
        for kind in wanted
        for namespace, feed in lens.view.feeds[kind].items()
        if namespace == EVERYWHERE or (lens.sees(namespace) and (namespaces is None or namespace in namespaces))
    ]


def assess(table: Table[Any], query: Query, lens: Lens) -> Health:
    """Raises where nothing at all is known for the table."""
    namespaces = query.named("namespace")
    relevant = dict.fromkeys((*table.needs, *table.uses))
    needed = sources_of(table.needs, lens, namespaces)
    _insist(needed, lens)
    troubled = [
        source
        for source in sources_of(relevant, lens, namespaces)
        if source.feed.state != "ok"
        and (source.feed.state != "absent" or source.kind in _ESSENTIAL or source.kind is table.needs[0])
        and not (source.kind is kinds.VISIBILITY and source.feed.loaded)
    ]
    notes = [*describe(troubled, lens), *_unwatched(table, namespaces, lens), *fault_notes(relevant, lens, namespaces)]
    if kinds.VISIBILITY in relevant and not any(source.kind is kinds.VISIBILITY for source in troubled):
        notes += poll_notes(lens, query)
    old = [source.feed for source in troubled if source.feed.loaded and source.feed.state != "absent"]
    if not any(source.feed.loaded for source in needed if source.kind is not kinds.VISIBILITY):
        # The rows are the visibility API's own, and are kept through its failures.
        old += [source.feed for source in needed if source.feed.state != "ok" and source.feed.last_success]
    as_of = min((feed.last_success or lens.now for feed in old), default=lens.now)
    return Health(as_of, bool(old), " ".join(notes) or None)


def _insist(needed: list[Source], lens: Lens) -> None:
    if (
        not needed
        or lens.view.from_files
        or any(source.feed.loaded for source in needed if source.kind is needed[0].kind)
    ):
        return
    # Until the first choice has been tried, a stand-in's rows would pass for the whole.
    loading = any(source.feed.state == "loading" for source in needed if source.kind is needed[0].kind)
    if not loading and any(source.feed.loaded or source.feed.last_success for source in needed):
        return
    forbidden = needed[0].feed.state == "forbidden" and all(source.feed.state != "loading" for source in needed)
    raise (ForbiddenError if forbidden else NotLoadedError)(" ".join(describe(needed[:1] if loading else needed, lens)))


def right_for(kind: Kind[Any]) -> str:
    if kind is kinds.VISIBILITY:
        return f"clusterqueues/pendingworkloads or localqueues/pendingworkloads in {VISIBILITY_GROUP}"
    return f"{kind.plural}.{kind.group}" if kind.group else kind.plural


def describe(sources: Sequence[Source], lens: Lens) -> Iterator[str]:
    """One sentence for each cause, naming all the kinds that it affects."""
    alike: dict[tuple[object, ...], list[Source]] = {}
    for source in sources:
        feed = source.feed
        detail = feed.detail if lens.sees_all and feed.state != "forbidden" else None
        key = (
            feed.state,
            feed.loaded,
            feed.message,
            detail,
            feed.state == "forbidden" and source.kind is kinds.VISIBILITY,
        )
        alike.setdefault(key, []).append(source)
    for group in alike.values():
        yield _describe(group, lens)


def _describe(group: list[Source], lens: Lens) -> str:
    kind, _, feed = group[0]
    what = listing(dict.fromkeys(source.kind.title for source in group), most=20 if feed.state == "forbidden" else 3)
    if all(source.namespace for source in group):
        what += f" in {listing(dict.fromkeys(source.namespace for source in group))}"
    cause = f"{feed.message} ({feed.detail})" if feed.detail and lens.sees_all else feed.message
    if feed.state == "loading":
        return f"{what} are still loading."
    if feed.state == "forbidden":
        verbs = "get" if kind is kinds.VISIBILITY else "list and watch"
        rights = ", ".join(dict.fromkeys(right_for(source.kind) for source in group))
        cause = f"forbidden; grant {verbs} on {rights}"
    elif feed.state == "absent":
        return f"No {what}: {cause}."
    if feed.loaded and feed.last_success and kind is not kinds.VISIBILITY:
        since = min(source.feed.last_success or lens.now for source in group)
        return f"{what} are as of {format_time(since)}: {cause}."
    return f"{what} cannot be read: {cause}."


def _unwatched(table: Table[Any], namespaces: frozenset[str] | None, lens: Lens) -> Iterator[str]:
    kind = next((kind for kind in (*table.needs[:1], *table.uses) if kind.namespaced), None)
    if kind and (feeds := lens.view.feeds[kind]) and EVERYWHERE not in feeds:
        asked = lens.scope.namespaces if namespaces is None else frozenset(filter(lens.sees, namespaces))
        if asked is None:
            yield f"Only these namespaces are read: {listing(sorted(feeds))}."
        elif unread := sorted(asked - feeds.keys()):
            yield f"These namespaces are not read: {listing(unread)}."


def fault_notes(wanted: Iterable[Kind[Any]], lens: Lens, namespaces: frozenset[str] | None = None) -> Iterator[str]:
    found = sorted(
        (kind.name, f"{namespace}/{name}" if namespace else name, fault)
        for (kind, namespace, name), fault in lens.view.faults.items()
        if kind in wanted
        and (lens.sees(namespace) if namespace else lens.sees_object(kind.name, name))
        and (not namespace or namespaces is None or namespace in namespaces)
    )
    for kind_name, name, fault in found[:3]:
        effect = "is malformed and left out" if fault.skipped else "has a value that cannot be read"
        yield f"{kind_name} {name} {effect}: {fault.message}."
    if len(found) > 3:
        yield f"{len(found) - 3} more objects have faults."


def poll_notes(lens: Lens, query: Query) -> list[str]:
    """The queues without positions, among those that the query is about."""
    queues: set[str | None] | None = None if (named := query.named("cluster_queue")) is None else {*named}
    if (namespaces := query.named("namespace")) is not None or not lens.sees_all:
        behind = lens.queues_behind(lens.namespaces(namespaces))
        queues = behind if queues is None else queues & behind

    def concerns(key: QueueKey) -> bool:
        if not key.namespace:
            return queues is None or key.name in queues
        local = lens.view.of(kinds.LOCAL_QUEUES, key.namespace).get(key.name)
        asked = lens.sees(key.namespace) and (namespaces is None or key.namespace in namespaces)
        return asked and (queues is None or local is None or local.cluster_queue in queues)

    by_cause: dict[tuple[str, str], list[str]] = {}
    for key, poll in lens.view.unread_polls.items():
        if concerns(key):
            effect = "No positions" if poll.read_at is None else "Old or incomplete positions"
            by_cause.setdefault((effect, poll.error or "not read yet"), []).append(str(key))
    return [f"{effect} for {listing(sorted(names))}: {cause}." for (effect, cause), names in by_cause.items()]
