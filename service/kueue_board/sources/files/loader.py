"""Filling the store from saved files."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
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
from .documents import SUMMARY, NotKubernetesError, objects_in
from .idle import read_as_idle
from .pods import SavedPods
from .text import ContentError, FileError, read_text

Progress = Callable[[Path, float], None]

_MENTIONS_KUBERNETES = re.compile(r"""["']?(?:apiVersion|kind)["']?\s*:""")
_DATA_SUFFIXES = (".json", ".yaml", ".yml", ".gz")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", ".py")
_SPLIT_KINDS: dict[str, tuple[Kind[Any], ...]] = {
    "Pod": (kinds.PODS, kinds.HELD_PODS),
    "Event": (kinds.EVENTS, kinds.EVICTION_EVENTS),
}
"""Each of these fills two sources."""
_log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    now: int | None
    """The snapshot's time, or else the newest in the files."""


class _Loader:
    def __init__(self, store: Store, namespaces: Collection[str] | None) -> None:
        self._store, self._namespaces = store, namespaces
        self._versions: dict[Kind[Any], str | None] = {}
        self._items: dict[tuple[str, str], PendingItem] = {}
        self._pods = SavedPods(store)
        self._headers: list[Header] = []
        self._unread_kinds: set[str] = set()
        self._newest: int | None = None
        self.understood = self.others = 0

    def take(self, item: Json) -> None:
        if HEADER in item:
            self._headers.append(read_header(item[HEADER]))
        name = item["kind"]
        if name == SUMMARY:
            self._take_summary(item)
            kind: Kind[Any] | None = kinds.VISIBILITY
        elif name.endswith("List") and "items" in item:
            kind = kinds.kind_of({**item, "kind": name.removesuffix("List")})
            self._pods.see_list(item)
        elif kind := kinds.kind_of(item):
            if not kind.namespaced or self._wanted(key_of(kind, item).namespace):
                self._store.apply(kind, item)
            self._pods.see(kind, item)
            if kind is not kinds.CONFIG:
                self._note_times(kind, item)
        else:
            self.others += 1
            if str(item.get("apiVersion")).lower().startswith(f"{kinds.KUEUE_GROUP}/"):
                self._unread_kinds.add(name)
        if kind:
            self.understood += 1
            version = str(item.get("apiVersion") or "").rpartition("/")[2] or None
            self._versions.update(dict.fromkeys(_SPLIT_KINDS.get(kind.name, (kind,)), version))

    def _wanted(self, namespace: str) -> bool:
        return self._namespaces is None or namespace in self._namespaces

    def _take_summary(self, summary: Json) -> None:
        named = text(child(child(summary, "metadata"), "annotations"), QUEUE_ANNOTATION)
        queue = QueueKey(*named.rpartition("/")[::2]) if named else None
        self._items.update(((item.namespace, item.name), item) for item in read_summary(summary, queue))

    def _note_times(self, kind: Kind[Any], item: Json) -> None:
        with suppress(MalformedError):
            changes = (instant(each, "lastTransitionTime") for each in children(child(item, "status"), "conditions"))
            made = event_time(item) if kind.name == "Event" else instant(child(item, "metadata"), "creationTimestamp")
            self._newest = max(filter(None, (self._newest, made, *changes)), default=None)

    def finish(self) -> Loaded:
        store = self._store
        if self._unread_kinds:
            _log.warning("These kinds of Kueue's are not read: %s", one_line(", ".join(sorted(self._unread_kinds))))
        now = max((header.time for header in self._headers), default=self._newest)
        # A reply does not name its queue, and the same Workload may be in several, so they are counted as one.
        for item in recount(self._items.values()):
            if self._wanted(item.namespace):
                store.put(kinds.VISIBILITY, item.namespace, item.name, item)
        for header in self._headers:
            restore(header, store)
        # A snapshot brings its own sums, and only Kueue's Pods.
        if kinds.PODS in self._versions and not store.source_statuses(kinds.BOUND_PODS):
            if doubt := "only some namespaces are read" if self._namespaces else self._pods.doubt():
                store.report(kinds.BOUND_PODS, state="absent", message=doubt)
            else:
                self._versions[kinds.BOUND_PODS] = self._versions[kinds.PODS]
                self._pods.count()
        for kind in kinds.ALL:
            in_snapshot = any(status.loaded for status in store.source_statuses(kind).values())
            if kind in self._versions and not in_snapshot:
                store.forget(kind)
                limited = self._namespaces if kind.namespaced and kind is not kinds.VISIBILITY else None
                for namespace in limited or (EVERYWHERE,):
                    version = self._versions[kind]
                    store.report(kind, namespace, state="ok", loaded=True, api_version=version, last_success=now)
            elif not store.source_statuses(kind):
                what = "no reply of the visibility API" if kind is kinds.VISIBILITY else "none"
                store.report(kind, state="absent", message=f"the files hold {what}", unsaved=True)
        read_as_idle(store)
        return Loaded(now)


def load_documents(store: Store, documents: Iterable[Json]) -> Loaded:
    loader = _Loader(store, None)
    for document in documents:
        loader.take(document)
    return loader.finish()


def load_files(
    store: Store, paths: Sequence[Path], namespaces: Collection[str] | None = None, progress: Progress | None = None
) -> Loaded:
    """Fill the store from files, or folders of them. Where an object is in several, the last wins."""
    loader = _Loader(store, namespaces)
    for given in paths:
        in_folder = given.is_dir()
        read = [_load_file(loader, path, in_folder, progress) for path in (_walk(given) if in_folder else [given])]
        if not any(read):
            raise FileError(f"{one_line(given)}: the folder holds no Kubernetes objects")
    if loader.others and not loader.understood:
        raise FileError(
            f"{one_line(', '.join(map(str, paths)))}: there are no objects of a kind that kueue-board reads"
        )
    return loader.finish()


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path


def _load_file(loader: _Loader, path: Path, in_folder: bool, progress: Progress | None) -> bool:
    content = ""
    try:
        content = read_text(path)
        if in_folder and (content.startswith("#!") or path.suffix.lower() in _SCRIPT_SUFFIXES):
            _log.warning("Skipped %s: it is a script", one_line(path))
            return False
        for item in objects_in(content, (lambda part: progress(path, part)) if progress else None):
            loader.take(item)
    except (ContentError, MalformedError) as error:
        # A folder may hold notes too, but a broken file of objects must not be passed over.
        foreign = isinstance(error, NotKubernetesError) or path.suffix.lower() not in _DATA_SUFFIXES
        is_notes = path.suffix.lower() == ".md" or not _MENTIONS_KUBERNETES.search(content)
        if not (in_folder and foreign and is_notes):
            raise FileError(f"{one_line(path)}: {one_line(error)}") from None
        _log.warning("Skipped %s: %s", one_line(path), one_line(error))
        return False
    return True
