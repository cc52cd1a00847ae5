"""The Kubernetes objects in a text, with Lists taken apart."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ...model.errors import excerpt, one_line
from ...model.fields import Json
from ...model.pending import VISIBILITY_GROUP
from .json_stream import JsonStream
from .text import MOST_DEPTH, ContentError
from .yaml_stream import YamlStream

SUMMARY = "PendingWorkloadsSummary"
_PROGRESS_EVERY = 200
_LOOKS_LIKE_JSON = re.compile(r'\s*+(?:\[\s*+)?(?:\{\s*+["}]|[\[\]])')

_SLIPS = (
    (r"(?: *|[ -]*[\w./-]+:)\u00a0", "a no-break space (U+00A0), where a plain one is needed"),
    (r"[ \t]*(?://|/\*)", "a comment of a sort that neither JSON nor YAML allows"),
)
"""How a line begins that is hard to see as wrong, and that the parsers stumble over only later."""


class NotKubernetesError(ContentError):
    """The text is well-formed, but is not Kubernetes objects."""


class EmptyError(NotKubernetesError):
    """The text holds nothing, or only comments."""


def objects_in(text: str, progress: Callable[[float], None] | None = None) -> Iterator[Json]:
    """Yield each object in a JSON or YAML text. A List comes out too, after its items and without them.

    `progress` is told now and then what share of the text has been read.
    """
    try:
        yield from _objects_in(text, progress)
    except ContentError as error:
        for pattern, slip in _SLIPS:
            found = re.search(f"^{pattern}", text, re.MULTILINE)
            if found:
                line = text.count("\n", 0, found.start()) + 1
                raise type(error)(f"line {line} has {slip} ({error})") from None
        raise


def _objects_in(text: str, progress: Callable[[float], None] | None) -> Iterator[Json]:
    stream = JsonStream(text) if _LOOKS_LIKE_JSON.match(text) else YamlStream(text)
    count = 0
    for count, document in enumerate(stream, 1):
        yield from _objects(document, parent_list=None, depth=0)
        if progress and count % _PROGRESS_EVERY == 0:
            progress(stream.offset / len(text))
    if not count:
        raise EmptyError("it is empty")


def _objects(document: Any, parent_list: Json | None, depth: int) -> Iterator[Json]:
    """Yield the objects in one document, or in one item of `parent_list`."""
    if not isinstance(document, dict):
        hint = "; save it with -o yaml or -o json" if isinstance(document, str) else ""
        raise NotKubernetesError(f"{excerpt(document, 40)} is not a Kubernetes object{hint}")
    kind = document.get("kind")
    if kind is None and parent_list and parent_list["kind"] != "List":
        # The API server leaves the kind off the items of a typed list.
        kind = parent_list["kind"].removesuffix("List")
        document = {"kind": kind, "apiVersion": parent_list.get("apiVersion"), **document}
    if kind is None and _is_replies_by_path(document):
        yield from (reply for reply in document.values() if isinstance(reply, dict) and reply.get("kind") == SUMMARY)
    elif not isinstance(kind, str):
        raise NotKubernetesError(f"{_title(document)} has no kind; is the file cut short, or not from Kubernetes?")
    elif kind == "Status" and document.get("status") == "Failure":
        raise ContentError(f"it holds an error from the API server: {one_line(document.get('message'))}")
    elif kind.endswith("List") and "items" in document:
        items = document["items"] or []
        if not isinstance(items, list) or depth > MOST_DEPTH:
            raise ContentError(f"the items of a {excerpt(kind)} are not a plain list")
        for item in items:
            yield from _objects(item, document, depth + 1)
        yield {**document, "items": []}
    else:
        yield document


def _is_replies_by_path(document: Json) -> bool:
    """Return whether a document maps paths of the visibility API to their replies."""
    return bool(document) and all(VISIBILITY_GROUP in path for path in document)


def _title(document: Json) -> str:
    metadata = document.get("metadata")
    if isinstance(metadata, dict) and "name" in metadata:
        return f"the object {excerpt(metadata['name'])}"
    return "an object"
