"""YAML documents, built from the parser's events.

PyYAML's own builder recurses without a limit, expands aliases without a limit, holds a whole List, and lets a
repeated key drop what came before it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from ...model.errors import excerpt
from .json_stream import is_complete_object
from .text import MOST_DEPTH, ContentError

MOST_ALIASED_VALUES = 1_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
# Everything else stays text, so that times and decimal quantities keep their exact spelling.
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}


@dataclass(slots=True)
class _Open:
    """A mapping or a sequence that is being read."""

    value: Any
    anchor: str | None
    values_before: int
    key: str | None = None
    inherited: dict[str, Any] | None = None


class YamlStream:
    def __init__(self, text: str) -> None:
        self._text = text
        self._stack: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._aliased = self._line = 0
        self._finished: list[Any] = []
        self.offset = 0

    def __iter__(self) -> Iterator[Any]:
        try:
            events: Iterator[Any] = yaml.parse(self._text, Loader=_LOADER)
            for event in events:
                self._line = event.start_mark.line + 1
                self._read(event)
                if self._finished:
                    self.offset = event.end_mark.index
                    yield from self._finished
                    self._finished.clear()
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
            raise ContentError(f"{place}not valid YAML: {error.problem}") from None
        except yaml.YAMLError:
            raise ContentError(f"after line {self._line}: there is a character that YAML does not allow") from None

    def _error(self, problem: str) -> ContentError:
        return ContentError(f"line {self._line}: {problem}")

    def _read(self, event: Any) -> None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            self._values += 1
            value = event.value
            top = self._stack[-1] if self._stack else None
            is_key = top is not None and top.key is None and type(top.value) is dict
            if event.implicit[0] and not is_key:
                value = _WORDS[value] if value in _WORDS else int(value) if _INTEGER.fullmatch(value) else value
            if event.anchor:
                self._anchors[event.anchor] = value, 1
            self._add(value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(self._stack) >= MOST_DEPTH:
                raise self._error(f"it is nested too deeply: the limit is {MOST_DEPTH} levels")
            self._stack.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor, self._values))
            self._values += 1
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            closed = self._stack.pop()
            value = closed.inherited | closed.value if closed.inherited else closed.value
            if closed.anchor:
                self._anchors[closed.anchor] = value, self._values - closed.values_before
            self._add(value)
        elif kind is yaml.AliasEvent:
            self._add(self._follow(event.anchor))

    def _follow(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise self._error(f"the alias {excerpt(anchor)} has no anchor before it")
        value, size = self._anchors[anchor]
        self._values += size
        self._aliased += size
        if self._aliased > MOST_ALIASED_VALUES:
            raise self._error(f"its aliases expand too far: the limit is {MOST_ALIASED_VALUES:,} values")
        return value

    def _add(self, value: Any) -> None:
        if not self._stack:
            if value is not None:
                self._finished.append({"kind": "List", "items": value} if isinstance(value, list) else value)
            return
        top = self._stack[-1]
        if type(top.value) is list:
            in_list = len(self._stack) == 2 and self._stack[0].key == "items" and is_complete_object(value)
            (self._finished if in_list else top.value).append(value)
        elif top.key is None:
            self._start_member(top, value)
        elif top.key == "<<":
            for merged in value if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise self._error("only mappings can be merged with <<")
                top.inherited = merged | (top.inherited or {})
            top.key = None
        else:
            top.value[top.key], top.key = value, None

    def _start_member(self, top: _Open, key: object) -> None:
        if not isinstance(key, str):
            raise self._error("a key must be text")
        if key in top.value:
            if len(self._stack) > 1 or key != next(iter(top.value)):
                raise self._error(f"the key {excerpt(key)} is given twice")
            # Outputs of kubectl were appended to one file without `---` between them.
            self._finished.append(top.value)
            top.value = {}
        top.key = key
