"""What a table lacks, and why. "Could not read" must never look like "empty".

A table whose sources have not been read at all is an error. Any lesser gap becomes a sentence of `meta.warning`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..model import kinds
from ..model.kinds import Kind
from ..model.pending import VISIBILITY_GROUP, QueueKey
from ..model.times import format_time
from ..model.view import EVERYWHERE, SourceStatus
from ..scope import ScopedState
from ..wording.health import NOTICE
from ..wording.release import beyond_the_model
from ..wording.units import duration, listing
from .declare import Query, Table
from .errors import ForbiddenError, NotLoadedError
from .file_notes import file_notes
from .open_verdicts import open_verdict_notes
from .select import reachable_queues

_ESSENTIAL = (kinds.WORKLOADS, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.VISIBILITY)
"""That one of these is absent is always worth a word; the others are absent from many clusters and most files."""
_WRONG_CLOCK_SECONDS = 30
_MOST_FAULTS_NAMED = 3


class Source(NamedTuple):
    """One kind as it is read in one namespace, or everywhere."""

    kind: Kind[Any]
    namespace: str
    source_status: SourceStatus

    @property
    def unused_add_on(self) -> bool:
        """Whether it is an add-on that is not installed or not granted, which is no trouble."""
        return self.kind.add_on and self.source_status.withheld


class Health(NamedTuple):
    """How complete and how current one answer is."""

    as_of: int
    stale: bool
    troubled: Sequence[Source]
    """The sources that are missing or old. `describe` puts them into words."""
    other_notes: Sequence[str]
    """What else is missing or old, a sentence each."""


def sources_of(
    wanted: Iterable[Kind[Any]], scoped: ScopedState, namespaces: frozenset[str] | None = None
) -> list[Source]:
    """Return the sources of these kinds, without those of namespaces that the caller may not see or did not ask for."""
    sources = []
    for kind in wanted:
        for namespace, status in scoped.view.source_statuses[kind].items():
            if namespace == EVERYWHERE or _is_asked(namespace, namespaces, scoped):
                sources.append(Source(kind, namespace, status))
    return sources


def _is_asked(namespace: str, asked: frozenset[str] | None, scoped: ScopedState) -> bool:
    """Return whether the caller sees a namespace and has asked for it. None asks for all."""
    return scoped.sees(namespace) and (asked is None or namespace in asked)


def require_sources(table: Table[Any], query: Query, scoped: ScopedState) -> None:
    """Raise if nothing at all is known for the table."""
    needed = sources_of(table.needs, scoped, query.named("namespace"))
    if needed and not scoped.view.from_files:
        _raise_if_unread(needed, scoped)


def assess(table: Table[Any], query: Query, scoped: ScopedState, needless: Collection[Kind[Any]]) -> Health:
    """Return what the answer to a query lacks and how old it is. The `needless` sources have no bearing on it."""
    namespaces = query.named("namespace")
    needed = sources_of(table.needs, scoped, namespaces)
    bearing = [kind for kind in table.sources if kind not in needless]
    sources = sources_of(bearing, scoped, namespaces)
    troubled = [source for source in sources if _is_troubled(source, table)]
    other_notes = _other_notes(table, query, scoped, bearing, troubled)

    stale = _stale_statuses(needed, troubled)
    as_of = min((status.last_success or scoped.now for status in stale), default=scoped.now)
    return Health(as_of=as_of, stale=bool(stale), troubled=troubled, other_notes=other_notes)


def _raise_if_unread(needed: list[Source], scoped: ScopedState) -> None:
    """Raise unless the main source has been read, or has failed and another can stand in for it."""
    first = needed[0]
    statuses = [source.source_status for source in needed]
    main_statuses = [source.source_status for source in needed if source.kind is first.kind]
    if any(status.loaded for status in main_statuses):
        return

    # Until the main source has been tried, a stand-in's rows would pass for the whole.
    if any(status.state == "loading" for status in main_statuses):
        raise NotLoadedError(" ".join(describe([first], scoped)))
    if any(status.loaded or status.last_success for status in statuses):
        return

    message = " ".join(describe(needed, scoped))
    stand_in_loading = any(status.state == "loading" for status in statuses)
    if first.source_status.state == "forbidden" and not stand_in_loading:
        raise ForbiddenError(message)
    raise NotLoadedError(message)


def _is_troubled(source: Source, table: Table[Any]) -> bool:
    """Return whether a source's state is worth a warning on this table."""
    status = source.source_status
    if status.state == "ok":
        return False
    if status.state == "absent" and source.kind not in _ESSENTIAL and source.kind not in table.needs[:1]:
        return False
    # `poll_notes` and `file_notes` speak of these two, and only where they matter.
    if status.loaded and (source.kind is kinds.VISIBILITY or status.unsaved):
        return False
    return source.kind in table.needs or not source.unused_add_on


def _other_notes(
    table: Table[Any], query: Query, scoped: ScopedState, bearing: list[Kind[Any]], troubled: list[Source]
) -> list[str]:
    """Return a sentence for each gap in the answer that is not a troubled source."""
    namespaces = query.named("namespace")
    notes = [
        *_kueue_notes(table, scoped),
        *file_notes(table, query, scoped),
        *_unread_namespace_notes(table, namespaces, scoped),
        *fault_notes(table.sources, scoped, namespaces),
        *clock_notes(scoped),
    ]
    notes += open_verdict_notes(query, scoped, already_told={source.kind.title for source in troubled})
    if table.predicts:
        notes += beyond_the_model(scoped.view)
    visibility_troubled = any(source.kind is kinds.VISIBILITY for source in troubled)
    if kinds.VISIBILITY in bearing and not visibility_troubled:
        notes += poll_notes(scoped, query)
    if any(column.rests_on == "forecast" for column in table.columns):
        notes += _forecast_notes(scoped)
    return notes


def _kueue_notes(table: Table[Any], scoped: ScopedState) -> Iterator[str]:
    """Yield that Kueue is not working, for every table that shows the cluster."""
    if table.sources and scoped.cluster.health.not_working:
        yield NOTICE


def _stale_statuses(needed: list[Source], troubled: list[Source]) -> list[SourceStatus]:
    """Return the statuses of the sources that are failing now, and whose older data the answer shows."""
    stale = []
    for source in troubled:
        status = source.source_status
        if status.loaded and status.state != "absent":
            stale.append(status)

    if any(source.source_status.loaded for source in needed if source.kind is not kinds.VISIBILITY):
        return stale

    # The rows are the visibility API's own, and are kept through its failures.
    for source in needed:
        status = source.source_status
        if status.state != "ok" and status.last_success:
            stale.append(status)
    return stale


def describe(sources: Sequence[Source], scoped: ScopedState) -> Iterator[str]:
    """Yield one sentence for each cause of trouble, naming all the kinds that it affects."""
    previous_cause = None
    for group in _group_by_cause(sources, scoped):
        effect = _effect(group, scoped)
        cause = _cause(group, scoped)
        if not cause:
            yield f"{effect}."
        elif cause == previous_cause and group[0].source_status.state != "absent":
            yield f"{effect}, for the same reason."
        else:
            yield f"{effect}: {cause}."
        previous_cause = cause


def _group_by_cause(sources: Sequence[Source], scoped: ScopedState) -> Iterable[list[Source]]:
    groups: dict[tuple[object, ...], list[Source]] = {}
    for source in sources:
        status = source.source_status
        forbidden = status.state == "forbidden"
        shown_detail = status.detail if scoped.sees_all and not forbidden else None
        # The visibility API takes another verb, so its missing right gets a sentence of its own.
        lacks_get = forbidden and source.kind is kinds.VISIBILITY
        key = (status.state, status.loaded, status.message, shown_detail, lacks_get)
        groups.setdefault(key, []).append(source)
    return groups.values()


def _effect(group: list[Source], scoped: ScopedState) -> str:
    """Return what is wrong with sources that share a cause, such as "Pods in vision cannot be read"."""
    status = group[0].source_status
    titles = dict.fromkeys(source.kind.title for source in group)
    subject = listing(titles, most=20 if status.state == "forbidden" else 3)
    namespaces = dict.fromkeys(source.namespace for source in group)
    if EVERYWHERE not in namespaces:
        subject += f" in {listing(namespaces)}"

    if status.state == "loading":
        return f"{subject} are still loading"
    if status.state == "absent":
        return f"No {subject}"
    if status.loaded and status.last_success and group[0].kind is not kinds.VISIBILITY:
        oldest = min(source.source_status.last_success or scoped.now for source in group)
        return f"{subject} are as of {format_time(oldest)}"
    return f"{subject} cannot be read"


def _cause(group: list[Source], scoped: ScopedState) -> str | None:
    """Return the cause that the sources share. The API server's own words may name anything, so tenants get none."""
    status = group[0].source_status
    if status.state == "loading":
        return None
    if status.state == "forbidden":
        verbs = "get" if group[0].kind is kinds.VISIBILITY else "list and watch"
        resources = dict.fromkeys(_rbac_resource(source.kind) for source in group)
        return f"forbidden; grant {verbs} on {', '.join(resources)}"
    if status.detail and scoped.sees_all:
        return f"{status.message} ({status.detail})"
    return status.message


def _rbac_resource(kind: Kind[Any]) -> str:
    """Return what a role must name for the kind to be read."""
    if kind is kinds.VISIBILITY:
        return f"clusterqueues/pendingworkloads or localqueues/pendingworkloads in {VISIBILITY_GROUP}"
    if kind is kinds.CONFIG:
        return "Kueue's ConfigMap, by its name"
    if kind is kinds.KUEUE_LEASE:
        return "Kueue's Lease, by its name"
    if kind is kinds.KUEUE_PODS:
        return "pods in Kueue's namespace"
    return f"{kind.plural}.{kind.group}" if kind.group else kind.plural


def _unread_namespace_notes(table: Table[Any], namespaces: frozenset[str] | None, scoped: ScopedState) -> Iterator[str]:
    """Yield a sentence if the service reads only some namespaces, and the query reaches beyond them."""
    namespaced_kinds = [kind for kind in (*table.needs[:1], *table.uses) if kind.namespaced]
    if not namespaced_kinds:
        return
    read = scoped.view.source_statuses[namespaced_kinds[0]].keys()
    if not read or EVERYWHERE in read:
        return

    asked = scoped.scope.namespaces if namespaces is None else namespaces
    if asked is None:
        yield f"Only these namespaces are read: {listing(sorted(read))}."
        return
    unread = sorted(namespace for namespace in asked if scoped.sees(namespace) and namespace not in read)
    if unread:
        yield f"These namespaces are not read: {listing(unread)}."


def _forecast_notes(scoped: ScopedState) -> Iterator[str]:
    failed = sorted(name for name in scoped.forecast.failed() if scoped.sees_object("ClusterQueue", name))
    if failed:
        yield f"No start estimates for {listing(failed)}: kueue-board failed to make them; see its log."


def clock_notes(scoped: ScopedState) -> Iterator[str]:
    """Yield a sentence if our clock is far from the API server's."""
    seconds_ahead = scoped.view.clock_ahead
    if abs(seconds_ahead) < _WRONG_CLOCK_SECONDS:
        return
    direction = "ahead of" if seconds_ahead > 0 else "behind"
    yield (
        f"kueue-board's clock is {duration(abs(seconds_ahead))} {direction} the API server's, "
        "so waits, run times and estimates are wrong; synchronise the clocks."
    )


def fault_notes(
    wanted: Collection[Kind[Any]], scoped: ScopedState, namespaces: frozenset[str] | None = None
) -> Iterator[str]:
    """Yield a sentence for each of the first few objects of these kinds that could not be wholly read."""
    faults = []
    for (kind, namespace, name), fault in scoped.view.faults.items():
        if kind not in wanted:
            continue
        if namespace and _is_asked(namespace, namespaces, scoped):
            faults.append((kind.name, f"{namespace}/{name}", fault))
        elif not namespace and scoped.sees_object(kind.name, name):
            faults.append((kind.name, name, fault))

    for kind_name, name, fault in sorted(faults)[:_MOST_FAULTS_NAMED]:
        effect = "is malformed and left out" if fault.skipped else "has a value that cannot be read"
        yield f"{kind_name} {name} {effect}: {fault.message}."
    if len(faults) > _MOST_FAULTS_NAMED:
        yield f"{len(faults) - _MOST_FAULTS_NAMED} more objects have faults."


def poll_notes(scoped: ScopedState, query: Query) -> list[str]:
    """Return a sentence for each cause of missing or old positions in the queues that the query is about."""
    namespaces = query.named("namespace")
    cluster_queues = reachable_queues(query.named("cluster_queue"), namespaces, scoped)

    def is_about(key: QueueKey) -> bool:
        if not key.namespace:
            return cluster_queues is None or key.name in cluster_queues
        if not _is_asked(key.namespace, namespaces, scoped):
            return False
        local_queue = scoped.view.of(kinds.LOCAL_QUEUES, key.namespace).get(key.name)
        return cluster_queues is None or local_queue is None or local_queue.cluster_queue in cluster_queues

    queues_by_trouble: dict[tuple[str, str], list[str]] = {}
    for key, poll in scoped.view.unread_polls.items():
        if is_about(key):
            effect = "No positions" if poll.read_at is None else "Old or incomplete positions"
            cause = poll.error or "not read yet"
            queues_by_trouble.setdefault((effect, cause), []).append(str(key))
    return [f"{effect} for {listing(sorted(names))}: {cause}." for (effect, cause), names in queues_by_trouble.items()]
