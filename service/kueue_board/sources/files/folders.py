"""The objects in a file, or in a folder as people keep one: with scripts, notes and templates among the manifests."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...model.errors import MalformedError, one_line
from ...model.fields import Json
from ...model.kinds import KUEUE_GROUP
from . import templates
from .documents import EmptyError, NotKubernetesError, objects_in
from .text import ContentError, FileError, read_text, within_memory

Progress = Callable[[Path, float], None]
TakeObject = Callable[[Json, Path], None]
"""It is given each object with its file."""

_MENTIONS_KUBERNETES = re.compile(r"""["']?(?:apiVersion|kind)["']?\s*:""")
_DATA_SUFFIXES = (".json", ".yaml", ".yml", ".gz")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", ".py")
_log = logging.getLogger(__name__)


class Unrendered(NamedTuple):
    """A template or a patch that was passed over, and that may hold Kueue's objects."""

    path: Path
    patched: list[Json]
    """For a patch, the parts of objects that it holds."""


class _Reader:
    def __init__(self, take: TakeObject, progress: Progress | None) -> None:
        self._take = take
        self._progress = progress
        self.unrendered: list[Unrendered] = []

    def read_file(self, path: Path) -> None:
        """Read a file that was named by itself, so that it is an error if it cannot be read."""
        try:
            content = read_text(path)
            why = templates.why_unrendered(path, content)
            if why and why != templates.KUSTOMIZATION:
                raise ContentError(why)
            if why:
                _note_skipped(path, why)
            self._read(path, content)
        except (ContentError, MalformedError) as error:
            raise FileError(f"{one_line(path)}: {one_line(error)}") from None

    def read_folder(self, folder: Path) -> None:
        files = list(_visible_files(folder))
        patches = templates.kustomize_inputs(files)
        were_read = []
        for path in files:
            with within_memory(path):
                were_read.append(self._read_in_folder(path, is_patch=path.resolve() in patches))
        if not any(were_read):
            advice = " until it is rendered, as with `helm template` or `kustomize build`" if self.unrendered else ""
            raise FileError(f"{one_line(folder)}: the folder holds no Kubernetes objects{advice}")

    def _read_in_folder(self, path: Path, is_patch: bool) -> bool:
        """Read a file unless it is no manifest, and return whether it was read."""
        content = ""
        try:
            content = read_text(path)
            if content.startswith("#!") or path.suffix.lower() in _SCRIPT_SUFFIXES:
                _note_skipped(path, "it is a script")
                return False
            why = templates.PATCH if is_patch else templates.why_unrendered(path, content)
            if why:
                self._pass_over(path, content, why)
                return False
            self._read(path, content)
        except (ContentError, MalformedError) as error:
            if not _is_notes(path, content, error):
                raise FileError(f"{one_line(path)}: {one_line(error)}") from None
            _note_skipped(path, error)
            return False
        return True

    def _read(self, path: Path, content: str) -> None:
        progress = partial(self._progress, path) if self._progress else None
        for item in objects_in(content, progress):
            self._take(item, path)

    def _pass_over(self, path: Path, content: str, why: str) -> None:
        _note_skipped(path, why)
        # A JSON patch does not name the group of its target, but its Kustomization does.
        if KUEUE_GROUP not in content or path.suffix.lower() == ".md":
            return
        patched: list[Json] = []
        if why == templates.PATCH:
            with suppress(ContentError):
                patched += objects_in(content)
        self.unrendered.append(Unrendered(path, patched))


def read_objects(path: Path, take: TakeObject, progress: Progress | None = None) -> list[Unrendered]:
    """Pass on each object of a file, or of a folder and its subfolders. Return what must be rendered first."""
    reader = _Reader(take, progress)
    if path.is_dir():
        reader.read_folder(path)
    else:
        with within_memory(path):
            reader.read_file(path)
    return reader.unrendered


def _note_skipped(path: Path, why: object) -> None:
    _log.warning("Skipped %s: %s", one_line(path), one_line(why))


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not hidden and path.is_file():
            yield path


def _is_notes(path: Path, content: str, error: Exception) -> bool:
    """Return whether a file that failed to load was never meant to hold objects. A broken one must not be skipped."""
    suffix = path.suffix.lower()
    if isinstance(error, EmptyError):
        return True  # Its objects may have been commented out.
    if isinstance(error, NotKubernetesError) and "values" in path.name:
        return True  # A chart's values often have a `kind` somewhere inside.
    if suffix in _DATA_SUFFIXES and not isinstance(error, NotKubernetesError):
        return False
    return suffix == ".md" or not _MENTIONS_KUBERNETES.search(content)
