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
_LOOKS_LIKE_JSON = re.compile(r'\s*+(?:\[\s*+)?(?:\{\s*+["}]|[\[\]])')


class NotKubernetesError(ContentError):
    """The text is well-formed, but is not Kubernetes objects."""


def objects_in(text: str, progress: Callable[[float], None] | None = None) -> Iterator[Json]:
    """Each object in the text. A List comes out too, after its items and without them."""
    stream = JsonStream(text) if _LOOKS_LIKE_JSON.match(text) else YamlStream(text)
    count = 0
    for count, document in enumerate(stream, 1):
        yield from _objects(document, None, 0)
        if progress and count % 200 == 0:
            progress(stream.offset / len(text))
    if not count:
        raise NotKubernetesError("it is empty")


def _objects(document: Any, within: Json | None, depth: int) -> Iterator[Json]:
    if not isinstance(document, dict):
        hint = "; save it with -o yaml or -o json" if isinstance(document, str) else ""
        raise NotKubernetesError(f"{excerpt(document, 40)} is not a Kubernetes object{hint}")
    kind = document.get("kind")
    if kind is None and within and within["kind"] != "List":
        # The API server leaves the kind off the items of a typed list.
        kind = within["kind"].removesuffix("List")
        document = {"kind": kind, "apiVersion": within.get("apiVersion"), **document}
    if kind is None and document and all(VISIBILITY_GROUP in path for path in document):
        yield from (reply for reply in document.values() if isinstance(reply, dict) and reply.get("kind") == SUMMARY)
    elif not isinstance(kind, str):
        meta = document.get("metadata")
        which = f"the object {excerpt(meta['name'])}" if isinstance(meta, dict) and "name" in meta else "an object"
        raise NotKubernetesError(f"{which} has no kind; is the file cut short, or not from Kubernetes?")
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
