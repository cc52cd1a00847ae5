"""Saving a cluster's objects, without what may be secret."""

import gzip
import io
import sys
import tempfile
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
from ..model.store import Store, key_of
from .kube.api import parse
from .kube.decoding import RawList
from .kube.listing import Collection
from .snapshot_content import ManagedObjects, only, redacted
from .snapshot_format import HEADER, QUEUE_ANNOTATION, write_header


class Recorder:
    """Spools objects to disk as they are listed. Only those that the store ends up holding, or faults, are saved."""

    def __init__(self, spool: IO[bytes], namespaces: frozenset[str] | None) -> None:
        self._spool, self._namespaces = spool, namespaces
        self._offsets: dict[tuple[kinds.Kind[Any], str, str], int] = {}
        self._replies: dict[QueueKey, int] = {}

    def _keep(self, item: Json) -> int:
        offset = self._spool.tell()
        self._spool.write(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE))
        return offset

    def see_page(self, collection: Collection, items: list[Raw]) -> None:
        # Of other people's Pods, the header has the sums by Node and nothing else is saved.
        for item in () if collection.kind is kinds.BOUND_PODS else map(parse, items):
            kept = only(item, paths) if (paths := collection.kind.saved_paths) else item
            whole = {**redacted(kept), "apiVersion": collection.api_version, "kind": collection.kind.name}
            self._offsets[collection.kind, *key_of(collection.kind, item)] = self._keep(whole)

    def see_reply(self, queue: QueueKey, reply: RawList) -> None:
        allowed = {queue.namespace} if queue.namespace else self._namespaces
        items = [parse(item) for item in reply.items or ()]
        own = [item for item in items if allowed is None or key_of(kinds.VISIBILITY, item).namespace in allowed]
        if len(own) < len(items):
            own = renumbered(own)
        metadata = {"annotations": {QUEUE_ANNOTATION: "/".join(filter(None, queue))}}
        self._replies[queue] = self._keep(
            {"apiVersion": reply.api_version, "kind": "PendingWorkloadsSummary", "metadata": metadata, "items": own}
        )

    def _read(self, offset: int) -> Json:
        self._spool.seek(offset)
        item: Json = orjson.loads(self._spool.readline())
        return item

    def _saved_items(self, store: Store) -> Iterator[Json]:
        # Whose an object is shows only once everything has been listed.
        managed = ManagedObjects(store)
        for key, offset in self._offsets.items():
            part = managed.saved_part(*key, self._read(offset)) if store.has(*key) else None
            if part:
                yield part
        yield from map(self._read, self._replies.values())

    def write(self, out: io.BufferedIOBase | IO[bytes], store: Store, now: int) -> int:
        """Write the snapshot, and return how many objects it holds."""
        header = orjson.dumps(write_header(store, now, __version__))
        out.write(b'{"apiVersion":"v1","kind":"List","%s":%s,"items":[' % (HEADER.encode(), header))
        count = 0
        for item in self._saved_items(store):
            out.write((b",\n" if count else b"\n") + orjson.dumps(item))
            count += 1
        out.write(b"\n]}\n")
        return count


def renumbered(items: list[Json]) -> list[Json]:
    """The items with LocalQueue positions counted afresh. Without the others, Kueue's miscount cannot be undone."""
    counts: dict[object, int] = {}
    result: list[Json] = []
    for item in items:
        queue = key_of(kinds.VISIBILITY, item).namespace, item.get("localQueueName")
        counts[queue] = counts.get(queue, -1) + 1
        result.append({**item, "positionInLocalQueue": counts[queue]})
    return result


@contextmanager
def safely_written(path: Path) -> Iterator[io.BufferedIOBase | IO[bytes]]:
    """A file to write, private to its owner, that replaces an existing one only when whole. `-` is standard output."""
    if str(path) == "-":
        with tempfile.TemporaryFile() as whole:
            yield whole
            whole.seek(0)
            write_data(sys.stdout.buffer, whole)
        return
    special = path.exists() and not path.is_file()
    try:
        if path.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        target = path if special else path.resolve()
        with tempfile.TemporaryDirectory(dir=None if special else target.parent, prefix=".kueue-board-") as folder:
            draft = Path(folder, "snapshot")
            draft.touch(0o600)
            with gzip.open(draft, "wb") if path.suffix == ".gz" else draft.open("wb") as file:
                yield file
            if special:
                with draft.open("rb") as written, target.open("wb") as device:
                    write_data(device, written)
            else:
                draft.replace(target)
    except OSError as error:
        raise BoardError(f"{path} cannot be written: {error.strerror}") from None
