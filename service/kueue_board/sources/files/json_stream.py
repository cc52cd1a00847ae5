"""JSON values in a row. The items of a List come out one by one, so that a large one is never held whole."""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any, NoReturn

import orjson

from .text import ContentError

_SPACE = re.compile(r"[ \t\r\n]*")
_BETWEEN_VALUES = re.compile(r"(?:[ \t\r\n\ufeff]+|---)*+")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def is_complete_object(value: object) -> bool:
    """Return whether an item names its own kind, and so need not wait for that of its List."""
    return isinstance(value, dict) and isinstance(value.get("kind"), str)


class JsonStream:
    """The documents of a JSON text. Only the outer object and its `items` are parsed here; `json` does the rest."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.offset = 0

    def __iter__(self) -> Iterator[Any]:
        while self._skip(_BETWEEN_VALUES):
            if self._take("{"):
                document = yield from self._members()
            elif self._take("["):
                items = yield from self._items()
                document = {"kind": "List", "items": items}
            else:
                raise self._error("expected an object")
            yield document

    def _error(self, problem: str, offset: int | None = None) -> ContentError:
        """Return an error that names the line and column of `offset`, by default the present one."""
        if offset is None:
            offset = self.offset
        line = self._text.count("\n", 0, offset) + 1
        column = offset - self._text.rfind("\n", 0, offset)
        if _SPACE.fullmatch(self._text, offset) or problem.startswith("unterminated"):
            problem = "the JSON is cut short"
        return ContentError(f"line {line}, column {column}: {problem}")

    def _skip(self, pattern: re.Pattern[str] = _SPACE) -> bool:
        """Move past the pattern, and return whether anything is left."""
        match = pattern.match(self._text, self.offset)
        if match:
            self.offset = match.end()
        return self.offset < len(self._text)

    def _take(self, symbol: str) -> bool:
        """Move past the symbol if it comes next, and return whether it did."""
        if self._skip() and self._text[self.offset] == symbol:
            self.offset += 1
            return True
        return False

    def _value(self) -> Any:
        """Parse the next value whole, and move past it."""
        self._skip()
        start = self.offset
        try:
            value, self.offset = _DECODER.raw_decode(self._text, start)
            if _SURROGATE.search(self._text, start, self.offset):
                # Half a surrogate pair would get past the standard decoder, and could never be written out.
                orjson.loads(self._text[start : self.offset])
        except orjson.JSONDecodeError:
            raise self._error("a string has half of a Unicode surrogate pair", start) from None
        except json.JSONDecodeError as error:
            problem = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
            raise self._error(problem, error.pos) from None
        except RecursionError:
            raise self._error("it is nested too deeply", start) from None
        except ValueError as error:
            raise self._error(str(error).partition(";")[0], start) from None
        return value

    def _has_next(self, closer: str, first: bool) -> bool:
        """Move past a comma or the closing bracket, and return whether another element follows."""
        if self._take(closer):
            return False
        if not first and not self._take(","):
            raise self._error(f"expected ',' or '{closer}'")
        return True

    def _members(self) -> Generator[Any, None, dict[str, Any]]:
        """Yield the complete objects among an object's `items`, and return the rest of the object."""
        members: dict[str, Any] = {}
        while self._has_next("}", first=not members):
            key = self._value()
            if not isinstance(key, str) or not self._take(":"):
                raise self._error("expected a name in double quotes and ':'")
            if key == "items" and self._take("["):
                members[key] = yield from self._items()
            else:
                members[key] = self._value()
        return members

    def _items(self) -> Generator[Any, None, list[Any]]:
        """Yield the items that name their kind, and return those that need the kind of their List."""
        incomplete = []
        first = True
        while self._has_next("]", first):
            first = False
            item = self._value()
            if is_complete_object(item):
                yield item
            else:
                incomplete.append(item)
        return incomplete
