"""Manifests as they are read: the names that they would get, and the flaws in those of the set-up."""

from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from ...model import kinds
from ...model.api_schema import is_setup_object, refusals, was_stored
from ...model.errors import one_line
from ...model.fields import Json
from ...model.manifests import ManifestFlaws, ObjectName, Refused
from ...model.store import key_of
from ...model.view import EVERYWHERE
from .folders import Unrendered
from .text import MOST_DEPTH

_DEFINING_FIELDS = ("spec", "value", "data")


def object_name(item: Json) -> ObjectName:
    """Return the kind, namespace and name of a set-up object, however malformed it is."""
    scope: kinds.Kind[Any] = kinds.LOCAL_QUEUES if item["kind"] == kinds.LOCAL_QUEUES.name else kinds.CLUSTER_QUEUES
    namespace, name = key_of(scope, item)
    return ObjectName(item["kind"], namespace, name)


class GeneratedNames:
    """Gives an object with a `generateName` a name of its own, as the API server does."""

    def __init__(self) -> None:
        self._serials = count(1)

    def named(self, item: Json) -> Json:
        metadata = item.get("metadata")
        if not isinstance(metadata, dict) or metadata.get("name") or not metadata.get("generateName"):
            return item
        name = f"{metadata['generateName']}{next(self._serials):05}"
        return {**item, "metadata": {**metadata, "name": name}}


class FolderDefinitions:
    """The definitions that one folder has of each set-up object."""

    def __init__(self) -> None:
        self._definitions: dict[ObjectName, list[tuple[Path, Any]]] = {}

    def see(self, item: Json, path: Path) -> None:
        is_of_the_setup = is_setup_object(item) or (item["kind"] == "ConfigMap" and kinds.kind_of(item))
        # Two dumps of one object differ because it has changed, and not because somebody was of two minds.
        if is_of_the_setup and not was_stored(item):
            definition = [_comparable(item.get(field) or None) for field in _DEFINING_FIELDS]
            self._definitions.setdefault(object_name(item), []).append((path, definition))

    def conflicts(self) -> dict[ObjectName, tuple[str, ...]]:
        """Return the files of each object whose definitions differ, in the order that they were read."""
        conflicts = {}
        for name, definitions in self._definitions.items():
            _, last = definitions[-1]
            if any(definition != last for _, definition in definitions):
                conflicts[name] = tuple(dict.fromkeys(one_line(path) for path, _ in definitions))
        return conflicts


def _comparable(value: Any, depth: int = 0) -> Any:
    """Return a value without what makes no difference to it: null fields, and the quotes around a number."""
    if depth > MOST_DEPTH:
        return None
    if isinstance(value, dict):
        return {key: _comparable(member, depth + 1) for key, member in value.items() if member is not None}
    if isinstance(value, list):
        return [_comparable(entry, depth + 1) for entry in value]
    return str(value)


class FlawFinder:
    """Sees the objects of all files. As in the store, the last definition of an object counts."""

    def __init__(self) -> None:
        self._refused: dict[ObjectName, Refused] = {}
        self._defined_twice: dict[ObjectName, tuple[str, ...]] = {}
        self._patched: dict[ObjectName, tuple[str, ...]] = {}
        self._unrendered: list[str] = []

    def see(self, item: Json) -> None:
        if not is_setup_object(item):
            return
        name = object_name(item)
        found = refusals(item)
        if found:
            self._refused[name] = Refused(tuple(found), was_stored(item))
        else:
            self._refused.pop(name, None)

    def see_snapshot(self) -> None:
        """Drop the refusals of the saved objects so far. They are a cluster's own, and nobody has edited them."""
        self._refused = {name: refused for name, refused in self._refused.items() if not refused.was_stored}

    def see_folder(self, definitions: FolderDefinitions, unrendered: Iterable[Unrendered]) -> None:
        self._defined_twice |= definitions.conflicts()
        for path, patched in unrendered:
            self._unrendered.append(one_line(path))
            for name in map(object_name, filter(is_setup_object, patched)):
                self._patched[name] = (*self._patched.get(name, ()), one_line(path))

    def flaws(self, namespaces: Collection[str] | None) -> ManifestFlaws:
        """Return the flaws of the cluster-scoped objects, and of those in these namespaces. None is all."""

        def wanted(flaws: dict[ObjectName, Any]) -> dict[ObjectName, Any]:
            if namespaces is None:
                return flaws
            return {name: flaw for name, flaw in flaws.items() if name.namespace in (EVERYWHERE, *namespaces)}

        return ManifestFlaws(
            wanted(self._refused), wanted(self._defined_twice), wanted(self._patched), tuple(self._unrendered)
        )
