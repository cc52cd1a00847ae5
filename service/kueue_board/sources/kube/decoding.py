"""The API server's JSON. A list is decoded an object at a time: a whole page would take ten times its size."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterable
from functools import cache
from typing import Any, TypeVar

import msgspec
import orjson

from ...model.fields import Json

_DEEPEST = 100
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[][{}]')
_SLICE_SECONDS = 0.008
_LOOP_PASSES = 32
"""Other long work gives way for a number of passes of the loop, and would starve if each held a slice of ours."""

JsonBytes = bytes | bytearray | msgspec.Raw
Item = TypeVar("Item")


class RawList(msgspec.Struct, rename="camel"):
    """A list, with its objects still as bytes."""

    api_version: str | None = None
    metadata: dict[str, Any] | None = None
    items: list[msgspec.Raw] | msgspec.UnsetType | None = msgspec.UNSET


@cache
def _decoder(schema: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(schema)


def decode_page(body: bytes | bytearray) -> RawList | None:
    """None if it is not the JSON of a list."""
    try:
        page: RawList = _decoder(RawList).decode(body)
    except RecursionError:
        return decode_page(_without_depths(bytes(body)))
    except ValueError:
        return None
    return page


def decode(body: JsonBytes, schema: Any = None) -> Json | None:
    """An object, or None for anything else. Given a `schema`, fields that it does not name may be left out."""
    if schema:
        try:
            fields: Json = _decoder(schema).decode(body)
        except (ValueError, RecursionError):
            pass  # Its reader is given all of it, and names the fault.
        else:
            return fields
    try:
        parsed = orjson.loads(memoryview(body))
    except orjson.JSONDecodeError as error:
        too_deep = any(word in error.msg for word in ("depth", "recursion"))
        return decode(_without_depths(bytes(body))) if too_deep else None
    return parsed if isinstance(parsed, dict) else None


def _without_depths(body: bytes) -> bytes:
    """The JSON with null for what is nested too deeply to parse, so that one object cannot hide all the others."""
    kept, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(body):
        if token[0] in (b"{", b"["):
            depth += 1
            if depth == _DEEPEST:
                kept += [body[start : token.start()], b"null"]
        elif token[0] in (b"}", b"]"):
            if depth == _DEEPEST:
                start = token.end()
            depth -= 1
    return b"".join([*kept, body[start:]]) if kept and depth == 0 else b""


async def paced(items: Iterable[Item]) -> AsyncIterator[Item]:
    """The items, with a pause for requests whenever the work on them has taken a few milliseconds."""
    ends = time.process_time() + _SLICE_SECONDS
    for item in items:
        yield item
        if time.process_time() >= ends:
            for _ in range(_LOOP_PASSES):
                await asyncio.sleep(0)
            ends = time.process_time() + _SLICE_SECONDS
