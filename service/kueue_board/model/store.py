"""The mutable store that the sources fill and that views are taken from."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import kinds
from .bound_pods import BoundPods, read_deleted_pod
from .errors import MalformedError
from .event_retention import evictions_to_keep, warnings_to_keep
from .fields import Json, Reading, share
from .kinds import Kind, Record
from .manifests import ManifestFlaws
from .nodes import NodeUsage
from .pending import Poll, QueueKey
from .release import Release
from .release_evidence import FoundRelease
from .view import EVERYWHERE, Fault, FaultKey, SourceStatus, View
from .workload import Workload

MOST_EVENTS = 10_000
"""The Events of one kind that are left after trimming."""
_EVENT_SLACK = 1.25
"""Trimming sorts all Events, so it waits until there are this many times `MOST_EVENTS`."""
_DRAFT_EVENT_SLACK = 2
"""A draft is trimmed less often, since its Events come all at once."""


class ObjectKey(NamedTuple):
    """An object's namespace, which is `EVERYWHERE` for a cluster-scoped one, and its name."""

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

    def __init__(
        self, user_labels: tuple[str, ...] = (), from_files: bool = False, stated_release: Release | None = None
    ) -> None:
        self.user_labels = user_labels
        self.from_files = from_files
        self.clock_ahead = 0
        self.manifest_flaws = ManifestFlaws()
        self.stated_release = stated_release
        self.served_release: FoundRelease | None = None
        self.polls: dict[QueueKey, Poll] = {}
        self.waiting: Counter[QueueKey] = Counter()
        """Workloads without quota, by LocalQueue."""
        self.touched: set[QueueKey] = set()
        """LocalQueues whose order may have changed. The reader of positions empties it."""
        self.on_workload_deleted: Callable[[Workload], None] | None = None
        """It is given the last version of each Workload that a watch reports as deleted."""
        self._records: dict[Kind[Any], dict[str, dict[str, Any]]] = {kind: {} for kind in kinds.ALL}
        self._source_statuses: dict[Kind[Any], dict[str, SourceStatus]] = {kind: {} for kind in kinds.ALL}
        self._faults: dict[FaultKey, Fault] = {}
        self._unshared: set[tuple[Kind[Any], str]] = set()
        """The kinds and namespaces whose records no view refers to, so that they may be changed in place."""
        self._event_counts: Counter[Kind[Any]] = Counter()
        self._bound_pods = BoundPods()
        self._node_usage: Mapping[str, NodeUsage] = {}
        self._draft_of: Store | None = None
        """For a draft, the store whose objects it will replace."""

    def view(self, now: int) -> View:
        """Return the contents as they are now. Later changes to the store do not show in the view."""
        self._unshared.clear()
        return View(
            now=now,
            records={kind: dict(namespaces) for kind, namespaces in self._records.items()},
            source_statuses={kind: dict(statuses) for kind, statuses in self._source_statuses.items()},
            polls=dict(self.polls),
            faults=dict(self._faults),
            from_files=self.from_files,
            node_usage=self.node_usage(),
            clock_ahead=self.clock_ahead,
            manifest_flaws=self.manifest_flaws,
            stated_release=self.stated_release,
            served_release=self.served_release,
        )

    def node_usage(self) -> Mapping[str, NodeUsage] | None:
        """Return what each Node's Pods request, or None unless every bound Pod is counted."""
        self._node_usage = self._bound_pods.updated_usage(self._node_usage)
        if not self.knows(kinds.BOUND_PODS):
            return None
        if any(kind is kinds.BOUND_PODS for kind, _, _ in self._faults):
            return None
        return self._node_usage

    def restore_node_usage(self, usage: Mapping[str, NodeUsage]) -> None:
        """Use the sums that a snapshot saved, in place of any Pods that were counted."""
        self._bound_pods = BoundPods()
        self._node_usage = usage

    def of(self, kind: Kind[Record], namespace: str = EVERYWHERE) -> Mapping[str, Record]:
        """Return the records of a kind in one namespace, by name."""
        return self._records[kind].get(namespace, {})

    def all(self, kind: Kind[Record]) -> list[Record]:
        """Return the records of a kind in every namespace."""
        return [record for records in self._records[kind].values() for record in records.values()]

    def has(self, kind: Kind[Any], namespace: str, name: str) -> bool:
        """Return whether an object was read, if only as malformed."""
        return name in self.of(kind, namespace) or (kind, namespace, name) in self._faults

    # The state of the sources

    def source_statuses(self, kind: Kind[Any]) -> Mapping[str, SourceStatus]:
        """Return the state of reading a kind, by namespace."""
        return self._source_statuses[kind]

    def knows(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        """Return whether a kind was listed whole, so that an object that is not here does not exist."""
        statuses = self._source_statuses[kind]
        status = statuses.get(namespace) or statuses.get(EVERYWHERE)
        return status is not None and status.loaded

    def has_tried(self, *wanted: Kind[Any]) -> bool:
        """Return whether none of these kinds is still loading. Some may have failed."""
        for kind in wanted:
            if any(status.state == "loading" for status in self._source_statuses[kind].values()):
                return False
        return True

    def report(self, kind: Kind[Any], namespace: str = EVERYWHERE, **changes: Any) -> None:
        """Change some fields of a `SourceStatus`."""
        statuses = self._source_statuses[kind]
        status = statuses.get(namespace, SourceStatus())
        statuses[namespace] = status._replace(**changes)

    def forget(self, kind: Kind[Any]) -> None:
        """Drop the source statuses of a kind that will be read another way."""
        self._source_statuses[kind].clear()

    # One object at a time

    def apply(self, kind: Kind[Any], item: Json) -> None:
        """Read an object that is new or has changed, and store it."""
        self.take(kind, self.parse(kind, item))
        self._trim_events(kind, _EVENT_SLACK if self._draft_of is None else _DRAFT_EVENT_SLACK)

    def delete(self, kind: Kind[Any], item: Json) -> None:
        """Take out an object, given as a watch last saw it."""
        namespace, name = key_of(kind, item)
        if kind is kinds.WORKLOADS and self.on_workload_deleted:
            last_version = self.parse(kind, item).record
            if last_version:
                self.on_workload_deleted(last_version)
        # A bound Pod is found by its Node, which only its record names.
        record = read_deleted_pod(item) if kind is kinds.BOUND_PODS else None
        self.take(kind, Parsed(namespace, name, record, fault=None))

    def parse(self, kind: Kind[Any], item: Json) -> Parsed:
        """Read an object without storing it. What is wrong with it is returned as a fault, and never raised."""
        namespace, name = key_of(kind, item)
        reading = Reading(self.user_labels)
        try:
            record = kind.read(item, reading)
        except MalformedError as error:
            return Parsed(namespace, name, None, Fault(str(error), skipped=True))
        except (TypeError, AttributeError, LookupError, ValueError, OverflowError, RecursionError):
            return Parsed(namespace, name, None, Fault("a field has the wrong type", skipped=True))

        fault = Fault(reading.faults[0], skipped=False) if reading.faults else None
        if record is None:
            return Parsed(namespace, name, None, fault)

        # An unchanged record is kept, so that a relist holds no second copy and analysis sees no change.
        live_store = self._draft_of or self
        stored = live_store.of(kind, namespace).get(name)
        if stored == record:
            record = stored
        return Parsed(namespace, record.name, record, fault)

    def take(self, kind: Kind[Any], parsed: Parsed) -> None:
        """Store an object's record and fault, in place of those that it had."""
        if kind is not kinds.BOUND_PODS:
            self.put(kind, parsed.namespace, parsed.name, parsed.record)
        elif parsed.record:
            self._bound_pods.put(parsed.namespace, parsed.record)

        if parsed.fault:
            self._faults[kind, parsed.namespace, parsed.name] = parsed.fault
        elif self._faults:
            self._faults.pop((kind, parsed.namespace, parsed.name), None)

    def put(self, kind: Kind[Record], namespace: str, name: str, record: Record | None) -> None:
        """Store a record, or with None take it out."""
        namespaces = self._records[kind]
        old = namespaces[namespace].get(name) if namespace in namespaces else None
        if old is record or old == record:
            return

        if (kind, namespace) not in self._unshared or namespace not in namespaces:
            namespaces[namespace] = dict(namespaces.get(namespace, ()))
            self._unshared.add((kind, namespace))
        records = namespaces[namespace]
        if record is None:
            del records[name]
        else:
            records[name] = record
        if not records:
            del namespaces[namespace]

        if kind.plural == "events":
            if old is None:
                self._event_counts[kind] += 1
            elif record is None:
                self._event_counts[kind] -= 1
        if isinstance(old, Workload):
            self._count_if_waiting(namespace, old, -1)
        if isinstance(record, Workload):
            self._count_if_waiting(namespace, record, 1)

    # A whole list at a time

    def draft(self) -> "Store":
        """Return an empty store to gather a list in, so that only a whole list ever shows. See `replace`."""
        draft = Store(self.user_labels)
        draft._draft_of = self
        return draft

    def replace(self, kind: Kind[Any], namespace: str, listed: "Store | None" = None) -> None:
        """Swap in a draft's objects of this kind, or none, for one namespace or for all."""
        listed = listed or self.draft()
        listed._trim_events(kind, _EVENT_SLACK)
        changed_namespaces = self._replace_records(kind, namespace, listed)
        self._replace_faults(kind, namespace, listed)

        if kind is kinds.BOUND_PODS:
            self._bound_pods = listed._bound_pods
            self._bound_pods.mark_changed(self._node_usage)  # Some of these Nodes may have no Pods left.
        elif kind.plural == "events":
            self._event_counts[kind] = sum(len(events) for events in self._records[kind].values())
            self._trim_events(kind, _EVENT_SLACK)
        elif kind is kinds.WORKLOADS:
            for queue in self.waiting.keys() | listed.waiting.keys():
                if queue.namespace in changed_namespaces:
                    self._count_waiting(queue, listed.waiting[queue] - self.waiting[queue])

    def _replace_records(self, kind: Kind[Any], listed_namespace: str, listed: "Store") -> set[str]:
        """Swap in the records of the namespaces that have changed, and return those. The rest keep their mappings."""
        old = self._records[kind]
        new = listed._records[kind]
        covered = old.keys() | new.keys() if listed_namespace == EVERYWHERE else {listed_namespace}
        changed = {namespace for namespace in covered if old.get(namespace) != new.get(namespace)}

        kept = {namespace: records for namespace, records in old.items() if namespace not in changed}
        swapped_in = {namespace: records for namespace, records in new.items() if namespace in changed}
        self._records[kind] = kept | swapped_in
        return changed

    def _replace_faults(self, kind: Kind[Any], listed_namespace: str, listed: "Store") -> None:
        kept = {}
        for key, fault in self._faults.items():
            fault_kind, namespace, _ = key
            was_listed = fault_kind is kind and listed_namespace in (EVERYWHERE, namespace)
            if not was_listed:
                kept[key] = fault
        self._faults = kept | listed._faults

    # Counts and bounds

    def _count_if_waiting(self, namespace: str, workload: Workload, change: int) -> None:
        if workload.status == "pending" and workload.local_queue:
            self._count_waiting(QueueKey(namespace, workload.local_queue), change)

    def _count_waiting(self, queue: QueueKey, change: int) -> None:
        self.touched.add(queue)
        self.waiting[queue] += change
        if not self.waiting[queue]:
            del self.waiting[queue]

    def _trim_events(self, kind: Kind[Any], slack: float) -> None:
        """Cut a kind's Events down to `MOST_EVENTS` if they are over `slack` times that. Other kinds have none."""
        if self._event_counts.get(kind, 0) <= MOST_EVENTS * slack:
            return
        events = self.all(kind)
        if kind is kinds.EVICTION_EVENTS:
            kept = evictions_to_keep(events, MOST_EVENTS)
        else:
            live_store = self._draft_of or self
            kept = warnings_to_keep(events, MOST_EVENTS, live_store.of)

        kept_ids = {id(event) for event in kept}
        for event in events:
            if id(event) not in kept_ids:
                self.put(kind, event.namespace, event.name, None)


def key_of(kind: Kind[Any], item: Json) -> ObjectKey:
    """Return the namespace and name of an object, however malformed the rest is."""
    meta = item.get("metadata")
    if not isinstance(meta, dict):
        meta = {}
    name = str(meta.get("name") or "(unnamed)")
    if not kind.namespaced:
        return ObjectKey(EVERYWHERE, name)
    namespace = str(meta.get("namespace") or "default")
    return ObjectKey(share(namespace), name)
