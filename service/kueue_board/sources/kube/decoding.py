"""The API server's JSON. A list is decoded an object at a time: a whole page would take ten times its size."""

import re
from functools import cache
from typing import Any

import msgspec
import orjson

from ...model.fields import Json

_DEEPEST = 100
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[][{}]')

JsonBytes = bytes | bytearray | msgspec.Raw


class RawList(msgspec.Struct, rename="camel"):
    """A list, with its objects still as bytes."""

    api_version: str | None = None
    metadata: dict[str, Any] | None = None
    items: list[msgspec.Raw] | msgspec.UnsetType | None = msgspec.UNSET


@cache
def _decoder(schema: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(schema)


def decode_page(body: bytes | bytearray) -> RawList | None:
    """Return one page of a list, or None if the body is not the JSON of a list."""
    try:
        page: RawList = _decoder(RawList).decode(body)
    except RecursionError:
        return decode_page(_without_deep_values(bytes(body)))
    except ValueError:
        return None
    return page


def decode(body: JsonBytes, schema: Any = None) -> Json | None:
    """Return a JSON object, or None for anything else. Fields that a `schema` does not name may be left out."""
    if schema:
        try:
            fields: Json = _decoder(schema).decode(body)
        except (ValueError, RecursionError):
            pass  # The object's reader is given all of it, and names the fault.
        else:
            return fields
    try:
        parsed = orjson.loads(memoryview(body))
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            return decode(_without_deep_values(bytes(body)))
        return None
    return parsed if isinstance(parsed, dict) else None


def _without_deep_values(body: bytes) -> bytes:
    """Return the JSON with null for what is nested too deeply to parse, so that one object cannot hide the others.

    The result is empty, and so not JSON, if nothing is that deep or the brackets do not balance.
    """
    kept = []
    keep_from = 0
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(body):
        token = match.group()
        if token in (b"{", b"["):
            depth += 1
            if depth == _DEEPEST:
                kept.append(body[keep_from : match.start()])
                kept.append(b"null")
        elif token in (b"}", b"]"):
            if depth == _DEEPEST:
                keep_from = match.end()
            depth -= 1
    if not kept or depth != 0:
        return b""
    kept.append(body[keep_from:])
    return b"".join(kept)
