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
    """Whether an item names its own kind, and so need not wait for that of its List."""
    return isinstance(value, dict) and isinstance(value.get("kind"), str)


class JsonStream:
    def __init__(self, text: str) -> None:
        self._text = text
        self.offset = 0

    def __iter__(self) -> Iterator[Any]:
        while self._skip(_BETWEEN_VALUES):
            if self._take("{"):
                yield (yield from self._members())
            elif self._take("["):
                yield {"kind": "List", "items": (yield from self._items())}
            else:
                raise self._error("expected an object")

    def _error(self, problem: str, offset: int | None = None) -> ContentError:
        at = self.offset if offset is None else offset
        line, column = self._text.count("\n", 0, at) + 1, at - self._text.rfind("\n", 0, at)
        cut = _SPACE.fullmatch(self._text, at) or problem.startswith("unterminated")
        return ContentError(f"line {line}, column {column}: {'the JSON is cut short' if cut else problem}")

    def _skip(self, pattern: re.Pattern[str] = _SPACE) -> bool:
        """Move past the pattern, and return whether anything is left."""
        match = pattern.match(self._text, self.offset)
        self.offset = match.end() if match else self.offset
        return self.offset < len(self._text)

    def _take(self, symbol: str) -> bool:
        found = self._skip() and self._text[self.offset] == symbol
        self.offset += found
        return found

    def _value(self) -> Any:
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
            raise self._error(error.msg[0].lower() + error.msg[1:].removesuffix(" at"), error.pos) from None
        except RecursionError:
            raise self._error("it is nested too deeply", start) from None
        except ValueError as error:
            raise self._error(str(error).partition(";")[0], start) from None
        return value

    def _more(self, closer: str, first: bool) -> bool:
        if self._take(closer):
            return False
        if not first and not self._take(","):
            raise self._error(f"expected ',' or '{closer}'")
        return True

    def _members(self) -> Generator[Any, None, dict[str, Any]]:
        members: dict[str, Any] = {}
        while self._more("}", first=not members):
            key = self._value()
            if not isinstance(key, str) or not self._take(":"):
                raise self._error("expected a name in double quotes and ':'")
            members[key] = (yield from self._items()) if key == "items" and self._take("[") else self._value()
        return members

    def _items(self) -> Generator[Any, None, list[Any]]:
        waiting, first = [], True
        while self._more("]", first):
            item, first = self._value(), False
            if is_complete_object(item):
                yield item
            else:
                waiting.append(item)
        return waiting
