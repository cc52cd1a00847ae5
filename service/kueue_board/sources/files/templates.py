"""The files of a repository that are the input of Helm, kustomize or the like, and so no manifests yet."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...model.api_schema import is_setup_object, was_stored
from ...model.errors import MalformedError
from ...model.fields import Json, child
from .documents import objects_in
from .text import ContentError, read_text
from .yaml_stream import YamlStream

CHART = "it is part of a Helm chart; render that first, with `helm template`"
KUSTOMIZATION = "it is a Kustomization; render its folder first, with `kustomize build`"
PATCH = "it is a patch or a setting of a Kustomization; render that first, with `kustomize build`"
TEMPLATE = "it is a template; render it first, with `helm template` or the tool that it is for"

_CHART_FILE = "Chart.yaml"
_KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_KUSTOMIZE_GROUP = "kustomize.config.k8s.io/"
_KUSTOMIZE_INPUTS = ("patches", "patchesStrategicMerge", "patchesJson6902", "configurations", "replacements")
_LARGEST_TEMPLATE = 2**20
_PLACEHOLDER = re.compile(r"\{\{|\{%|%\{|\$\{|\$\(")
_UNQUOTED_PLACEHOLDER = re.compile(rf"""^[^#"'\n]*?(?:{_PLACEHOLDER.pattern})""", re.MULTILINE)


def why_unrendered(path: Path, content: str) -> str | None:
    """Return what a file is and how to render it, or None if it can be read as it stands."""
    if path.name in _KUSTOMIZATION_FILES:
        return KUSTOMIZATION
    if _is_of_a_chart(path, content):
        return CHART
    if len(content) > _LARGEST_TEMPLATE:
        return None
    if not _PLACEHOLDER.search(content) and _KUSTOMIZE_GROUP not in content:
        return None
    try:
        objects = list(objects_in(content))
        if all(str(item.get("apiVersion")).startswith(_KUSTOMIZE_GROUP) for item in objects):
            return KUSTOMIZATION
        return TEMPLATE if any(map(_has_placeholder, objects)) else None
    except (ContentError, MalformedError):
        return TEMPLATE if _UNQUOTED_PLACEHOLDER.search(content) else None


def _is_of_a_chart(path: Path, content: str) -> bool:
    """Return whether a file is a chart's description, its values, or one of its templates that has actions."""
    if path.name == _CHART_FILE:
        return True
    if path.name.startswith("values") and (path.parent / _CHART_FILE).is_file():
        return True
    template_folders = (folder for folder in path.absolute().parents if folder.name == "templates")
    return "{{" in content and any((folder.parent / _CHART_FILE).is_file() for folder in template_folders)


def _has_placeholder(item: Json) -> bool:
    """Return whether a set-up object is valid YAML that still waits for a value. A Job's command may look the same."""
    if not is_setup_object(item) or was_stored(item):
        return False
    metadata = child(item, "metadata")
    parts = [metadata.get("name"), metadata.get("namespace"), item.get("spec"), item.get("value")]
    return any(_PLACEHOLDER.search(text) for text in _texts_in(parts))


def _texts_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list):
            pending += value


def kustomize_inputs(files: Iterable[Path]) -> set[Path]:
    """Return the resolved paths of the patches and settings that the Kustomizations among these files name."""
    inputs: set[Path] = set()
    for path in files:
        if path.name not in _KUSTOMIZATION_FILES:
            continue
        try:
            for document in YamlStream(read_text(path)):
                inputs.update((path.parent / name).resolve() for name in _inputs_named(document))
        except (ContentError, OSError, ValueError):
            continue  # That is for kustomize to report. Its patches are then read as objects.
    return inputs


def _inputs_named(kustomization: Any) -> Iterator[str]:
    for field in _KUSTOMIZE_INPUTS:
        entries = kustomization.get(field) if isinstance(kustomization, dict) else None
        for entry in entries if isinstance(entries, list) else ():
            name = entry.get("path") if isinstance(entry, dict) else entry
            if isinstance(name, str) and "\n" not in name:
                yield name
