"""The objects of a what-if. Only the names and specs of Kueue's, and the kinds of the others, may leave the machine."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from ...model.errors import MalformedError, one_line
from ...model.fields import Json, child
from ...model.kinds import KUEUE_GROUP
from ...sources.files import FileError
from ...sources.files.documents import objects_in
from ...sources.files.text import ContentError, read_text

_SUFFIXES = (".yaml", ".yml", ".json")
"""Of the files that are read in a folder, as for kubectl."""


def read_changes(paths: Sequence[Path], default_namespace: str) -> str:
    """Return the objects in the files and folders as JSON, for the parameter `objects`."""
    objects = []
    for path in _files(paths):
        try:
            for item in objects_in(read_text(path)):
                reduced = _reduced(item, default_namespace)
                if not item["kind"].endswith("List"):
                    objects.append(reduced)
        except (ContentError, MalformedError) as error:
            raise FileError(f"{one_line(path)}: {one_line(error)}") from None
    return orjson.dumps(objects, default=str).decode()


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from (file for file in sorted(path.iterdir()) if file.suffix in _SUFFIXES)
        else:
            yield path


def _reduced(item: Json, default_namespace: str) -> Json:
    """Return the part of an object that may be sent. A Workload's spec may not: it holds Pod templates."""
    reduced: dict[str, Any] = {key: item[key] for key in ("apiVersion", "kind") if key in item}
    api_version = str(item.get("apiVersion") or KUEUE_GROUP)
    if api_version.startswith(KUEUE_GROUP) and item["kind"] != "Workload":
        metadata = child(item, "metadata")
        namespace = metadata.get("namespace") or default_namespace
        reduced["metadata"] = {"name": metadata.get("name"), "namespace": namespace}
        # A WorkloadPriorityClass has no spec.
        reduced |= {key: item[key] for key in ("spec", "value", "description") if key in item}
    return reduced
