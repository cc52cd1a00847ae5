"""Saving a cluster's objects, without what may be secret."""

import gzip
import io
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson
from msgspec import Raw

from .. import __version__
from ..model import kinds
from ..model.errors import BoardError
from ..model.escapes import write_data
from ..model.fields import Json
from ..model.pending import QueueKey
from ..model.store import ObjectKey, Store, key_of
from .kube.api import parse
from .kube.decoding import RawList
from .kube.listing import Collection
from .snapshot_content import ManagedObjects, saved_fields
from .snapshot_format import HEADER, QUEUE_ANNOTATION, write_header


class Recorder:
    """Spools objects to disk as they are listed. Only those that the store ends up holding, or faults, are saved."""

    def __init__(self, spool: IO[bytes], namespaces: frozenset[str] | None) -> None:
        self._spool = spool
        self._namespaces = namespaces
        self._object_offsets: dict[tuple[kinds.Kind[Any], ObjectKey], int] = {}
        self._reply_offsets: dict[QueueKey, int] = {}

    def _append(self, item: Json) -> int:
        """Write an object to the spool, and return its offset there."""
        offset = self._spool.tell()
        self._spool.write(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE))
        return offset

    def see_page(self, collection: Collection, items: list[Raw]) -> None:
        """Spool the objects of one page of a list, redacted."""
        kind = collection.kind
        # Of other people's Pods, the header has the sums by Node and nothing else is saved.
        if kind is kinds.BOUND_PODS:
            return
        for item in map(parse, items):
            saved = {**saved_fields(kind, item), "apiVersion": collection.api_version, "kind": kind.name}
            self._object_offsets[kind, key_of(kind, item)] = self._append(saved)

    def see_reply(self, queue: QueueKey, reply: RawList) -> None:
        """Spool a reply of the visibility API, without the Workloads of namespaces that were not asked for."""
        allowed = {queue.namespace} if queue.namespace else self._namespaces
        items = [parse(item) for item in reply.items or ()]
        kept = [item for item in items if allowed is None or key_of(kinds.VISIBILITY, item).namespace in allowed]
        if len(kept) < len(items):
            kept = _renumbered(kept)
        queue_path = f"{queue.namespace}/{queue.name}" if queue.namespace else queue.name
        summary = {
            "apiVersion": reply.api_version,
            "kind": "PendingWorkloadsSummary",
            "metadata": {"annotations": {QUEUE_ANNOTATION: queue_path}},
            "items": kept,
        }
        self._reply_offsets[queue] = self._append(summary)

    def _read(self, offset: int) -> Json:
        self._spool.seek(offset)
        item: Json = orjson.loads(self._spool.readline())
        return item

    def _saved_items(self, store: Store) -> Iterator[Json]:
        # Whose an object is shows only once everything has been listed.
        managed = ManagedObjects(store)
        for (kind, key), offset in self._object_offsets.items():
            if not store.has(kind, key.namespace, key.name):
                continue
            part = managed.saved_part(kind, key.namespace, key.name, self._read(offset))
            if part:
                yield part
        for offset in self._reply_offsets.values():
            yield self._read(offset)

    def write(self, out: io.BufferedIOBase | IO[bytes], store: Store, now: int) -> int:
        """Write the snapshot, and return how many objects it holds."""
        header = orjson.dumps(write_header(store, now, __version__))
        out.write(b'{"apiVersion":"v1","kind":"List","%s":%s,"items":[' % (HEADER.encode(), header))
        count = 0
        for item in self._saved_items(store):
            separator = b",\n" if count else b"\n"
            out.write(separator + orjson.dumps(item))
            count += 1
        out.write(b"\n]}\n")
        return count


def _renumbered(items: list[Json]) -> list[Json]:
    """Return the items with LocalQueue positions counted afresh.

    Kueue counts same-named LocalQueues as one, which cannot be undone once other namespaces' items are gone.
    """
    ahead: Counter[tuple[str, object]] = Counter()
    renumbered: list[Json] = []
    for item in items:
        local_queue = (key_of(kinds.VISIBILITY, item).namespace, item.get("localQueueName"))
        renumbered.append({**item, "positionInLocalQueue": ahead[local_queue]})
        ahead[local_queue] += 1
    return renumbered


@contextmanager
def safely_written(path: Path) -> Iterator[io.BufferedIOBase | IO[bytes]]:
    """Yield a file to write, private to its owner, that replaces an existing one only when whole.

    `-` is standard output. That, a pipe or a device gets a copy of the whole file at the end.
    """
    if str(path) == "-":
        with tempfile.TemporaryFile() as buffer:
            yield buffer
            buffer.seek(0)
            write_data(sys.stdout.buffer, buffer)
        return
    is_device = path.exists() and not path.is_file()
    try:
        if path.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        # A rename is atomic only within one file system, so the draft lies beside its target.
        draft_parent = None if is_device else path.resolve().parent
        with tempfile.TemporaryDirectory(dir=draft_parent, prefix=".kueue-board-") as folder:
            draft = Path(folder, "snapshot")
            draft.touch(0o600)
            with gzip.open(draft, "wb") if path.suffix == ".gz" else draft.open("wb") as file:
                yield file
            if is_device:
                with draft.open("rb") as written, path.open("wb") as device:
                    write_data(device, written)
            else:
                draft.replace(path.resolve())
    except OSError as error:
        raise BoardError(f"{path} cannot be written: {error.strerror}") from None
