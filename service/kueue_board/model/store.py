"""The mutable store that the sources fill and that views are taken from."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import kinds
from .core import Event
from .errors import MalformedError
from .fields import Json, Reading, share
from .kinds import Kind, Record
from .nodes import BoundPods, NodeUsage, read_deleted_pod
from .pending import Poll, QueueKey
from .view import EVERYWHERE, Fault, SourceStatus, View
from .workload import Workload

MOST_EVENTS = 10_000

_EVENT_SUBJECTS: dict[str, tuple[Kind[Any], ...]] = {"Job": (kinds.JOBS,), "Pod": (kinds.PODS, kinds.HELD_PODS)}


class ObjectKey(NamedTuple):
    namespace: str
    name: str


class Parsed(NamedTuple):
    """One object after reading. Its record is None if it is malformed or of no interest."""

    namespace: str
    name: str
    record: Any
    fault: Fault | None


class Store:
    """The current records, by kind, namespace and name.

    A namespace is copied on its first change after a view was taken, so a view costs only what changed.
    """

    def __init__(self, user_labels: tuple[str, ...] = (), from_files: bool = False) -> None:
        self.user_labels = user_labels
        self.from_files = from_files
        self.clock_ahead = 0
        self.polls: dict[QueueKey, Poll] = {}
        self.waiting: Counter[QueueKey] = Counter()
        """Workloads without quota, by LocalQueue."""
        self.touched: set[QueueKey] = set()
        """LocalQueues whose order may have changed. The reader of positions empties it."""
        self._records: dict[Kind[Any], dict[str, dict[str, Any]]] = {kind: {} for kind in kinds.ALL}
        self._source_statuses: dict[Kind[Any], dict[str, SourceStatus]] = {kind: {} for kind in kinds.ALL}
        self._faults: dict[tuple[Kind[Any], str, str], Fault] = {}
        self._unshared: set[tuple[Kind[Any], str]] = set()
        self._event_counts: Counter[Kind[Any]] = Counter()
        self._bound_pods = BoundPods()
        self._node_usage: Mapping[str, NodeUsage] = {}
        self._current: Store | None = None
        """For a draft, the store that it is for."""

    def view(self, now: int) -> View:
        self._unshared.clear()
        return View(
            now,
            {kind: dict(namespaces) for kind, namespaces in self._records.items()},
            {kind: dict(source_statuses) for kind, source_statuses in self._source_statuses.items()},
            dict(self.polls),
            dict(self._faults),
            self.from_files,
            self.node_usage(),
            self.clock_ahead,
        )

    def node_usage(self) -> Mapping[str, NodeUsage] | None:
        """None unless every bound Pod is counted."""
        self._node_usage = self._bound_pods.update(self._node_usage)
        whole = self.knows(kinds.BOUND_PODS) and not any(kind is kinds.BOUND_PODS for kind, _, _ in self._faults)
        return self._node_usage if whole else None

    def restore_node_usage(self, usage: Mapping[str, NodeUsage]) -> None:
        self._bound_pods, self._node_usage = BoundPods(), usage

    def of(self, kind: Kind[Record], namespace: str = EVERYWHERE) -> Mapping[str, Record]:
        return self._records[kind].get(namespace, {})

    def all(self, kind: Kind[Record]) -> list[Record]:
        return [record for records in self._records[kind].values() for record in records.values()]

    def source_statuses(self, kind: Kind[Any]) -> Mapping[str, SourceStatus]:
        return self._source_statuses[kind]

    def has(self, kind: Kind[Any], namespace: str, name: str) -> bool:
        """Whether the object was read, if only as malformed."""
        return name in self.of(kind, namespace) or (kind, namespace, name) in self._faults

    def knows(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        source_status = self._source_statuses[kind].get(namespace) or self._source_statuses[kind].get(EVERYWHERE)
        return source_status is not None and source_status.loaded

    def has_tried(self, *wanted: Kind[Any]) -> bool:
        return all(
            source_status.state != "loading"
            for kind in wanted
            for source_status in self._source_statuses[kind].values()
        )

    def report(self, kind: Kind[Any], namespace: str = EVERYWHERE, **changes: Any) -> None:
        """Change some fields of a `SourceStatus`."""
        self._source_statuses[kind][namespace] = (
            self._source_statuses[kind].get(namespace, SourceStatus())._replace(**changes)
        )

    def forget(self, kind: Kind[Any]) -> None:
        """Drop the source statuses of a kind that will be read another way."""
        self._source_statuses[kind].clear()

    def parse(self, kind: Kind[Any], item: Json) -> Parsed:
        namespace, name = key_of(kind, item)
        reading = Reading(self.user_labels)
        try:
            record = kind.read(item, reading)
        except MalformedError as error:
            return Parsed(namespace, name, None, Fault(str(error), skipped=True))
        except (TypeError, AttributeError, LookupError, ValueError, OverflowError, RecursionError):
            return Parsed(namespace, name, None, Fault("a field has the wrong type", skipped=True))
        # An unchanged record is kept, so that a relist holds no second copy and analysis sees no change.
        if record is not None and (known := (self._current or self).of(kind, namespace).get(name)) == record:
            record = known
        fault = Fault(reading.faults[0], skipped=False) if reading.faults else None
        return Parsed(namespace, name if record is None else record.name, record, fault)

    def apply(self, kind: Kind[Any], item: Json) -> None:
        self.take(kind, self.parse(kind, item))
        # A draft is trimmed less often, since its Events come all at once.
        self._bound_events(kind, 1.25 if self._current is None else 2)

    def _bound_events(self, kind: Kind[Any], slack: float) -> None:
        if self._event_counts.get(kind, 0) > MOST_EVENTS * slack:
            events = self.all(kind)
            kept = set(map(id, self._events_worth_keeping(kind, events)))
            for event in events:
                if id(event) not in kept:
                    self.put(kind, event.namespace, event.name, None)

    def draft(self) -> "Store":
        """An empty store to gather a list in, so that only a whole list ever shows. See `replace`."""
        draft = Store(self.user_labels)
        draft._current = self
        return draft

    def replace(self, kind: Kind[Any], namespace: str, listed: "Store | None" = None) -> None:
        """Swap in a draft's objects of this kind, or none, for one namespace or for all."""
        listed = listed or self.draft()
        listed._bound_events(kind, 1.25)
        if kind is kinds.BOUND_PODS:
            self._bound_pods = listed._bound_pods
            self._bound_pods.mark_changed(self._node_usage)
        old, new = self._records[kind], listed._records[kind]
        changed = {ns for ns in (*old, *new) if namespace in (EVERYWHERE, ns) and old.get(ns) != new.get(ns)}
        self._records[kind] = {ns: each for ns, each in old.items() if ns not in changed}
        self._records[kind] |= {ns: each for ns, each in new.items() if ns in changed}
        self._faults = {
            key: fault
            for key, fault in self._faults.items()
            if key[0] is not kind or namespace not in (EVERYWHERE, key[1])
        } | listed._faults
        if kind.plural == "events":
            self._event_counts[kind] = sum(map(len, self._records[kind].values()))
            self._bound_events(kind, 1.25)
        elif kind is kinds.WORKLOADS:
            for queue in {queue for queue in (*self.waiting, *listed.waiting) if queue.namespace in changed}:
                self._count_waiting(queue, listed.waiting[queue] - self.waiting[queue])

    def delete(self, kind: Kind[Any], item: Json) -> None:
        """Take out an object, given as a watch last saw it."""
        self.take(kind, Parsed(*key_of(kind, item), read_deleted_pod(item) if kind is kinds.BOUND_PODS else None, None))

    def remove(self, kind: Kind[Any], namespace: str, name: str) -> None:
        self.take(kind, Parsed(namespace, name, None, None))

    def put(self, kind: Kind[Record], namespace: str, name: str, record: Record | None) -> None:
        namespaces = self._records[kind]
        old = namespaces[namespace].get(name) if namespace in namespaces else None
        if old is record or old == record:
            return
        if (kind, namespace) not in self._unshared or namespace not in namespaces:
            namespaces[namespace] = dict(namespaces.get(namespace, ()))
            self._unshared.add((kind, namespace))
        if record is None:
            del namespaces[namespace][name]
            if not namespaces[namespace]:
                del namespaces[namespace]
        else:
            namespaces[namespace][name] = record
        if kind.plural == "events":
            self._event_counts[kind] += (record is not None) - (old is not None)
        for each, step in ((old, -1), (record, 1)):
            if isinstance(each, Workload) and each.status == "pending" and each.local_queue:
                self._count_waiting(QueueKey(namespace, each.local_queue), step)

    def _events_worth_keeping(self, of_kind: Kind[Any], events: list[Event]) -> list[Event]:
        """The newest per object and at most MOST_EVENTS, by preference those that say what no condition does."""

        current = self._current or self

        def worth(event: Event) -> tuple[int, int]:
            sources = _EVENT_SUBJECTS.get(event.subject.kind)
            if sources is None:
                return 1, event.time or 0
            ours = any(event.subject.name in current.of(kind, event.namespace) for kind in sources)
            return 2 if ours else 0, event.time or 0

        by_age = sorted(events, key=lambda event: (event.time or 0, event.name))
        if of_kind is kinds.EVICTION_EVENTS:
            return by_age[-MOST_EVENTS:]  # Each tells of another eviction.
        newest = {(event.namespace, event.subject): event for event in by_age}
        return sorted(newest.values(), key=worth, reverse=True)[:MOST_EVENTS]

    def take(self, kind: Kind[Any], parsed: Parsed) -> None:
        if kind is not kinds.BOUND_PODS:
            self.put(kind, parsed.namespace, parsed.name, parsed.record)
        elif parsed.record:
            self._bound_pods.put(parsed.namespace, parsed.record)
        if parsed.fault:
            self._faults[kind, parsed.namespace, parsed.name] = parsed.fault
        elif self._faults:
            self._faults.pop((kind, parsed.namespace, parsed.name), None)

    def _count_waiting(self, queue: QueueKey, step: int) -> None:
        self.touched.add(queue)
        self.waiting[queue] += step
        if not self.waiting[queue]:
            del self.waiting[queue]


def key_of(kind: Kind[Any], item: Json) -> ObjectKey:
    """The namespace and name of an object, however malformed the rest is."""
    meta = item.get("metadata")
    if not isinstance(meta, dict):
        meta = {}
    namespace = share(str(meta.get("namespace") or "default")) if kind.namespaced else EVERYWHERE
    return ObjectKey(namespace, str(meta.get("name") or "(unnamed)"))
