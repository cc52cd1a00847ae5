"""Filling the store from saved files, and recording for each source whether the files held it."""

import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...model import kinds
from ...model.core import event_time
from ...model.errors import MalformedError, one_line
from ...model.fields import Json, child, children, instant, text
from ...model.kinds import Kind
from ...model.pending import PendingItem, QueueKey, read_summary, recount
from ...model.store import Store, key_of
from ...model.view import EVERYWHERE
from ..snapshot_format import HEADER, QUEUE_ANNOTATION, Header, read_header, restore
from .configuration import as_config_map
from .documents import SUMMARY
from .folders import Progress, read_objects
from .idle import read_as_idle
from .manifests import FlawFinder, FolderDefinitions, GeneratedNames
from .pods import SavedPods
from .text import FileError

_SPLIT_KINDS: dict[str, tuple[Kind[Any], ...]] = {
    "Pod": (kinds.PODS, kinds.HELD_PODS, *kinds.UNLABELLED_PODS),
    "Event": (kinds.EVENTS, kinds.EVICTION_EVENTS),
}
"""Each of these fills several sources."""
_log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    now: int | None
    """The snapshot's time, or else the newest in the files."""


class _Loader:
    """Puts objects in the store one by one. `finish` does what needs all of them."""

    def __init__(self, store: Store, namespaces: Collection[str] | None) -> None:
        self._store = store
        self._namespaces = namespaces
        self._versions: dict[Kind[Any], str | None] = {}
        """The kinds that the files hold, each with its API version."""
        self._pending: dict[tuple[str, str], PendingItem] = {}
        self._pods = SavedPods(store)
        self._headers: list[Header] = []
        self._unread_kueue_kinds: set[str] = set()
        self._saw_unread_kind = False
        self._newest_time: int | None = None
        self._names = GeneratedNames()
        self._flaws = FlawFinder()

    @property
    def saw_only_unread_kinds(self) -> bool:
        return self._saw_unread_kind and not self._versions

    def take_path(self, path: Path, progress: Progress | None) -> None:
        """Take the objects of a file or a folder. In a folder, no definition is meant to replace another."""
        definitions = FolderDefinitions()
        is_folder = path.is_dir()

        def take(item: Json, file: Path) -> None:
            item = self._as_created(item)
            if is_folder:
                definitions.see(item, file)
            self.take(item)

        unrendered = read_objects(path, take, progress)
        self._flaws.see_folder(definitions, unrendered)

    def _as_created(self, item: Json) -> Json:
        """Return the object that a manifest becomes in a cluster."""
        return as_config_map(item) or self._names.named(item)

    def take(self, item: Json) -> None:
        """Take an object, a reply of the visibility API, or a List whose items have been taken."""
        if HEADER in item:
            self._headers.append(read_header(item[HEADER]))
            self._flaws.see_snapshot()
        if item["kind"] == SUMMARY:
            self._take_summary(item)
        elif item["kind"].endswith("List") and "items" in item:
            self._take_list(item)
        else:
            self._take_object(self._as_created(item))

    def _take_summary(self, summary: Json) -> None:
        annotations = child(child(summary, "metadata"), "annotations")
        queue_path = text(annotations, QUEUE_ANNOTATION)
        queue = None
        if queue_path:
            namespace, _, name = queue_path.rpartition("/")
            queue = QueueKey(namespace, name)
        for item in read_summary(summary, queue):
            self._pending[item.namespace, item.name] = item
        self._note_version(kinds.VISIBILITY, summary)

    def _take_list(self, item: Json) -> None:
        """Note the kind of a typed list. Even an empty one shows that the kind was saved."""
        kind = kinds.kind_of({**item, "kind": item["kind"].removesuffix("List")})
        self._pods.see_list(item)
        if kind:
            self._note_version(kind, item)

    def _take_object(self, item: Json) -> None:
        self._flaws.see(item)
        kind = kinds.kind_of(item)
        if not kind:
            self._saw_unread_kind = True
            if str(item.get("apiVersion")).lower().startswith(f"{kinds.KUEUE_GROUP}/"):
                self._unread_kueue_kinds.add(item["kind"])
            return
        if not kind.namespaced or self._is_wanted(key_of(kind, item).namespace):
            self._store.apply(kind, item)
        self._pods.see(kind, item)
        # A Lease that was saved later than the rest must not make the rest look overdue.
        if kind not in (kinds.CONFIG, kinds.KUEUE_LEASE):
            self._note_times(kind, item)
        self._note_version(kind, item)

    def _is_wanted(self, namespace: str) -> bool:
        return self._namespaces is None or namespace in self._namespaces

    def _note_version(self, kind: Kind[Any], item: Json) -> None:
        _, _, version = str(item.get("apiVersion") or "").rpartition("/")
        sources = (kind,) if kind is kinds.KUEUE_PODS else _SPLIT_KINDS.get(kind.name, (kind,))
        for source in sources:
            self._versions[source] = version or None

    def _note_times(self, kind: Kind[Any], item: Json) -> None:
        """Keep the newest creation, transition or Event time, which is the clock where there is no snapshot."""
        with suppress(MalformedError):
            created = (
                event_time(item) if kind.name == "Event" else instant(child(item, "metadata"), "creationTimestamp")
            )
            times = [self._newest_time, created]
            for condition in children(child(item, "status"), "conditions"):
                times.append(instant(condition, "lastTransitionTime"))
            self._newest_time = max(filter(None, times), default=None)

    def finish(self) -> Loaded:
        """Store the positions and the Pods, and report the state of every source."""
        if self._unread_kueue_kinds:
            names = ", ".join(sorted(self._unread_kueue_kinds))
            _log.warning("These kinds of Kueue's are not read: %s", one_line(names))
        now = max((header.time for header in self._headers), default=self._newest_time)
        if kinds.KUEUE_PODS in self._versions and not self._headers:
            # Like any other Pod, they show that Pods were saved. A snapshot's header says so by itself.
            self._note_version(kinds.PODS, {"apiVersion": "v1"})
        self._store_positions()
        for header in self._headers:
            restore(header, self._store)
        self._store_bound_pods()
        for kind in kinds.ALL:
            self._report_source(kind, now)
        read_as_idle(self._store)
        self._store.manifest_flaws = self._flaws.flaws(self._namespaces)
        return Loaded(now)

    def _store_positions(self) -> None:
        # A reply does not name its queue, and the same Workload may be in several, so they are counted as one.
        for item in recount(self._pending.values()):
            if self._is_wanted(item.namespace):
                self._store.put(kinds.VISIBILITY, item.namespace, item.name, item)

    def _store_bound_pods(self) -> None:
        """Count the Pods against their Nodes if all seem to be there, or else report why not."""
        # A snapshot brings its own sums, and only Kueue's Pods.
        if kinds.PODS not in self._versions or self._store.source_statuses(kinds.BOUND_PODS):
            return
        why_incomplete = "only some namespaces are read" if self._namespaces else self._pods.why_incomplete()
        if why_incomplete:
            self._store.report(kinds.BOUND_PODS, state="absent", message=why_incomplete)
            return
        self._versions[kinds.BOUND_PODS] = self._versions[kinds.PODS]
        self._pods.add_to_store()

    def _report_source(self, kind: Kind[Any], now: int | None) -> None:
        """Report a kind as loaded if the files hold it, and otherwise as absent, unless a snapshot has said more."""
        store = self._store
        statuses = store.source_statuses(kind)
        in_snapshot = any(status.loaded for status in statuses.values())
        # A snapshot holds only the Pods of the sources that its header names.
        left_out = kind in kinds.UNLABELLED_PODS and bool(self._headers)
        if kind in self._versions and not in_snapshot and not left_out:
            store.forget(kind)
            namespaces: Collection[str] = (EVERYWHERE,)
            if self._namespaces and kind.namespaced and kind is not kinds.VISIBILITY:
                namespaces = self._namespaces
            version = self._versions[kind]
            for namespace in namespaces:
                store.report(
                    kind, namespace, state="ok", loaded=True, api_version=version, last_success=now, assumed_whole=True
                )
        elif not statuses:
            what = "no reply of the visibility API" if kind is kinds.VISIBILITY else "none"
            store.report(kind, state="absent", message=f"the files hold {what}", unsaved=True)


def load_documents(store: Store, documents: Iterable[Json]) -> Loaded:
    """Fill the store from objects that are already parsed."""
    loader = _Loader(store, None)
    for document in documents:
        loader.take(document)
    return loader.finish()


def load_files(
    store: Store, paths: Sequence[Path], namespaces: Collection[str] | None = None, progress: Progress | None = None
) -> Loaded:
    """Fill the store from files, or folders of them. Where an object is in several, the last wins."""
    loader = _Loader(store, namespaces)
    for path in paths:
        loader.take_path(path, progress)
    if loader.saw_only_unread_kinds:
        names = ", ".join(map(str, paths))
        raise FileError(f"{one_line(names)}: there are no objects of a kind that kueue-board reads")
    return loader.finish()
