"""The objects of a what-if. Only the names and specs of Kueue's, and the kinds of the others, may leave the machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from ...model.api_schema import Refusal, refusal_message, refusals, was_stored
from ...model.errors import MalformedError, excerpt, one_line
from ...model.fields import Json, child
from ...model.kinds import KUEUE_GROUP
from ...sources.files import FileError
from ...sources.files.folders import read_objects
from ...sources.files.manifests import FolderDefinitions, GeneratedNames
from ...wording.units import listing

_UNRENDERED = {"kind": "templates and patches that are not rendered"}
"""It stands for the files that were passed over, so that the answer names them among what it has not tried."""


def read_changes(paths: Sequence[Path], default_namespace: str) -> str:
    """Return the objects in the files and folders as JSON, for the parameter `objects`."""
    names = GeneratedNames()
    objects = [item for path in paths for item in _objects_of(path, names, default_namespace)]
    return orjson.dumps(objects, default=str).decode()


def _objects_of(path: Path, names: GeneratedNames, default_namespace: str) -> list[Json]:
    """Return what may be sent of each object. It is checked here too, while it is whole and its file is known."""
    objects: list[Json] = []
    definitions = FolderDefinitions()

    def take(item: Json, file: Path) -> None:
        if item["kind"].endswith("List"):
            return
        item = names.named(item)
        found = [refusal for refusal in refusals(item) if not _depends_on_release(refusal)]
        if found:
            raise MalformedError(refusal_message(item, found))
        definitions.see(item, file)
        objects.append(_reduced(item, default_namespace))

    if read_objects(path, take):
        objects.append(_UNRENDERED)
    conflicts = definitions.conflicts() if path.is_dir() else {}
    if conflicts:
        name, files = next(iter(conflicts.items()))
        raise FileError(
            f"{one_line(path)}: the {name.kind} {excerpt(name.name)} is defined in different ways in {listing(files)}; "
            "give the files of one cluster, rendered"
        )
    return objects


def _depends_on_release(refusal: Refusal) -> bool:
    """Return whether it is of an unknown field that is sent on, for the table to judge by the cluster's release."""
    return refusal.cause == "unknown_field" and refusal.field.startswith("spec.")


def _reduced(item: Json, default_namespace: str) -> Json:
    """Return the part of an object that may be sent. A Workload's spec may not: it holds Pod templates."""
    reduced: dict[str, Any] = {key: item[key] for key in ("apiVersion", "kind") if key in item}
    api_version = str(item.get("apiVersion") or KUEUE_GROUP)
    if api_version.startswith(KUEUE_GROUP) and item["kind"] != "Workload":
        metadata = child(item, "metadata")
        namespace = metadata.get("namespace") or default_namespace
        reduced["metadata"] = {"name": metadata.get("name"), "namespace": namespace}
        if was_stored(item):
            reduced["metadata"]["resourceVersion"] = "0"  # It may have the fields of a newer release.
        # A WorkloadPriorityClass has no spec.
        reduced |= {key: item[key] for key in ("spec", "value", "description") if key in item}
    return reduced
