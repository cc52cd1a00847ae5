"""What a table lacks, and why. "Could not read" must never look like "empty"."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..model import kinds
from ..model.kinds import Kind
from ..model.pending import VISIBILITY_GROUP, QueueKey
from ..model.times import format_time
from ..model.view import EVERYWHERE, SourceStatus
from ..scope import ScopedState
from ..wording.units import duration, listing
from .declare import Query, Table
from .errors import ForbiddenError, NotLoadedError
from .file_notes import file_notes

_ESSENTIAL = (kinds.WORKLOADS, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.VISIBILITY)
"""That one of these is absent is always worth a word; the others are absent from many clusters and most files."""
_WRONG_CLOCK_SECONDS = 30


class Health(NamedTuple):
    as_of: int
    stale: bool
    troubled: Sequence["Source"]
    """The sources that are missing or old. `describe` puts them into words."""
    other_notes: Sequence[str]
    """What else is missing or old, a sentence each."""


class Source(NamedTuple):
    kind: Kind[Any]
    namespace: str
    source_status: SourceStatus

    @property
    def unused_add_on(self) -> bool:
        """It has its row in the status table, and is no trouble."""
        return self.kind.add_on and self.source_status.withheld


def sources_of(
    wanted: Iterable[Kind[Any]], scoped: ScopedState, namespaces: frozenset[str] | None = None
) -> list[Source]:
    return [
        Source(kind, namespace, source_status)
        for kind in wanted
        for namespace, source_status in scoped.view.source_statuses[kind].items()
        if namespace == EVERYWHERE or (scoped.sees(namespace) and (namespaces is None or namespace in namespaces))
    ]


def assess(table: Table[Any], query: Query, scoped: ScopedState) -> Health:
    """Raises where nothing at all is known for the table."""
    namespaces = query.named("namespace")
    relevant = dict.fromkeys((*table.needs, *table.uses))
    needed = sources_of(table.needs, scoped, namespaces)
    _insist(needed, scoped)
    troubled = [
        source
        for source in sources_of(relevant, scoped, namespaces)
        if source.source_status.state != "ok"
        and (source.source_status.state != "absent" or source.kind in _ESSENTIAL or source.kind is table.needs[0])
        and not (source.source_status.loaded and (source.kind is kinds.VISIBILITY or source.source_status.unsaved))
        and not (source.unused_add_on and source.kind not in table.needs)
    ]
    notes = [
        *file_notes(table, query, scoped),
        *_unwatched(table, namespaces, scoped),
        *fault_notes(relevant, scoped, namespaces),
        *clock_notes(scoped),
    ]
    if kinds.VISIBILITY in relevant and not any(source.kind is kinds.VISIBILITY for source in troubled):
        notes += poll_notes(scoped, query)
    if any(column.name == "eta_basis" for column in table.columns):
        notes += _forecast_notes(scoped)
    old = [
        source.source_status
        for source in troubled
        if source.source_status.loaded and source.source_status.state != "absent"
    ]
    if not any(source.source_status.loaded for source in needed if source.kind is not kinds.VISIBILITY):
        # The rows are the visibility API's own, and are kept through its failures.
        old += [
            source.source_status
            for source in needed
            if source.source_status.state != "ok" and source.source_status.last_success
        ]
    as_of = min((source_status.last_success or scoped.now for source_status in old), default=scoped.now)
    return Health(as_of, bool(old), troubled, notes)


def _insist(needed: list[Source], scoped: ScopedState) -> None:
    if (
        not needed
        or scoped.view.from_files
        or any(source.source_status.loaded for source in needed if source.kind is needed[0].kind)
    ):
        return
    # Until the first choice has been tried, a stand-in's rows would pass for the whole.
    loading = any(source.source_status.state == "loading" for source in needed if source.kind is needed[0].kind)
    if not loading and any(source.source_status.loaded or source.source_status.last_success for source in needed):
        return
    forbidden = needed[0].source_status.state == "forbidden" and all(
        source.source_status.state != "loading" for source in needed
    )
    raise (ForbiddenError if forbidden else NotLoadedError)(
        " ".join(describe(needed[:1] if loading else needed, scoped))
    )


def right_for(kind: Kind[Any]) -> str:
    if kind is kinds.VISIBILITY:
        return f"clusterqueues/pendingworkloads or localqueues/pendingworkloads in {VISIBILITY_GROUP}"
    if kind is kinds.CONFIG:
        return "Kueue's ConfigMap, by its name"
    return f"{kind.plural}.{kind.group}" if kind.group else kind.plural


def describe(sources: Sequence[Source], scoped: ScopedState) -> Iterator[str]:
    """One sentence for each cause, naming all the kinds that it affects."""
    alike: dict[tuple[object, ...], list[Source]] = {}
    for source in sources:
        source_status = source.source_status
        detail = source_status.detail if scoped.sees_all and source_status.state != "forbidden" else None
        key = (
            source_status.state,
            source_status.loaded,
            source_status.message,
            detail,
            source_status.state == "forbidden" and source.kind is kinds.VISIBILITY,
        )
        alike.setdefault(key, []).append(source)
    last_cause = None
    for group in alike.values():
        effect, cause = _describe(group, scoped)
        if cause and cause == last_cause and group[0].source_status.state != "absent":
            yield f"{effect}, for the same reason."
        else:
            yield f"{effect}: {cause}." if cause else f"{effect}."
        last_cause = cause


def _describe(group: list[Source], scoped: ScopedState) -> tuple[str, str | None]:
    """The effect, and its cause."""
    kind, _, source_status = group[0]
    what = listing(
        dict.fromkeys(source.kind.title for source in group), most=20 if source_status.state == "forbidden" else 3
    )
    if all(source.namespace for source in group):
        what += f" in {listing(dict.fromkeys(source.namespace for source in group))}"
    cause = (
        f"{source_status.message} ({source_status.detail})"
        if source_status.detail and scoped.sees_all
        else source_status.message
    )
    if source_status.state == "loading":
        return f"{what} are still loading", None
    if source_status.state == "forbidden":
        verbs = "get" if kind is kinds.VISIBILITY else "list and watch"
        rights = ", ".join(dict.fromkeys(right_for(source.kind) for source in group))
        cause = f"forbidden; grant {verbs} on {rights}"
    elif source_status.state == "absent":
        return f"No {what}", cause
    if source_status.loaded and source_status.last_success and kind is not kinds.VISIBILITY:
        since = min(source.source_status.last_success or scoped.now for source in group)
        return f"{what} are as of {format_time(since)}", cause
    return f"{what} cannot be read", cause


def _unwatched(table: Table[Any], namespaces: frozenset[str] | None, scoped: ScopedState) -> Iterator[str]:
    kind = next((kind for kind in (*table.needs[:1], *table.uses) if kind.namespaced), None)
    if kind and (source_statuses := scoped.view.source_statuses[kind]) and EVERYWHERE not in source_statuses:
        asked = scoped.scope.namespaces if namespaces is None else frozenset(filter(scoped.sees, namespaces))
        if asked is None:
            yield f"Only these namespaces are read: {listing(sorted(source_statuses))}."
        elif unread := sorted(asked - source_statuses.keys()):
            yield f"These namespaces are not read: {listing(unread)}."


def _forecast_notes(scoped: ScopedState) -> Iterator[str]:
    if failed := sorted(name for name in scoped.forecast.failed() if scoped.sees_object("ClusterQueue", name)):
        yield f"No start estimates for {listing(failed)}: kueue-board failed to make them; see its log."


def clock_notes(scoped: ScopedState) -> Iterator[str]:
    if abs(ahead := scoped.view.clock_ahead) >= _WRONG_CLOCK_SECONDS:
        yield (
            f"kueue-board's clock is {duration(abs(ahead))} {'ahead of' if ahead > 0 else 'behind'} the API server's, "
            "so waits, run times and estimates are wrong; synchronise the clocks."
        )


def fault_notes(
    wanted: Iterable[Kind[Any]], scoped: ScopedState, namespaces: frozenset[str] | None = None
) -> Iterator[str]:
    found = sorted(
        (kind.name, f"{namespace}/{name}" if namespace else name, fault)
        for (kind, namespace, name), fault in scoped.view.faults.items()
        if kind in wanted
        and (scoped.sees(namespace) if namespace else scoped.sees_object(kind.name, name))
        and (not namespace or namespaces is None or namespace in namespaces)
    )
    for kind_name, name, fault in found[:3]:
        effect = "is malformed and left out" if fault.skipped else "has a value that cannot be read"
        yield f"{kind_name} {name} {effect}: {fault.message}."
    if len(found) > 3:
        yield f"{len(found) - 3} more objects have faults."


def poll_notes(scoped: ScopedState, query: Query) -> list[str]:
    """The queues without positions, among those that the query is about."""
    queues: set[str | None] | None = None if (named := query.named("cluster_queue")) is None else {*named}
    if (namespaces := query.named("namespace")) is not None or not scoped.sees_all:
        behind = scoped.queues_behind(scoped.namespaces(namespaces))
        queues = behind if queues is None else queues & behind

    def concerns(key: QueueKey) -> bool:
        if not key.namespace:
            return queues is None or key.name in queues
        local = scoped.view.of(kinds.LOCAL_QUEUES, key.namespace).get(key.name)
        asked = scoped.sees(key.namespace) and (namespaces is None or key.namespace in namespaces)
        return asked and (queues is None or local is None or local.cluster_queue in queues)

    by_cause: dict[tuple[str, str], list[str]] = {}
    for key, poll in scoped.view.unread_polls.items():
        if concerns(key):
            effect = "No positions" if poll.read_at is None else "Old or incomplete positions"
            by_cause.setdefault((effect, poll.error or "not read yet"), []).append(str(key))
    return [f"{effect} for {listing(sorted(names))}: {cause}." for (effect, cause), names in by_cause.items()]
