"""YAML documents, built from the parser's events.

PyYAML's own builder recurses without a limit, expands aliases without a limit, holds a whole List, and lets a
repeated key drop what came before it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from ...model.api_schema import Unquoted
from ...model.errors import excerpt
from .json_stream import is_complete_object
from .text import MOST_DEPTH, ContentError

MOST_ALIASED_VALUES = 1_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_OTHER_NUMBER = re.compile(r"[-+]?(?:[0-9][0-9_]*+\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]{1,2})?")
_OLD_BOOLEANS = ("y", "yes", "on", "n", "no", "off")
# Everything else stays text, so that times and decimal quantities keep their exact spelling.
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{form: Unquoted(form) for word in _OLD_BOOLEANS for form in (word, word.title(), word.upper())},
}


@dataclass(slots=True)
class _OpenCollection:
    """A mapping or a sequence that is being read."""

    value: Any
    anchor: str | None
    values_before: int
    """How many values had been read when it began."""
    key: str | None = None
    """The key whose value comes next."""
    inherited: dict[str, Any] | None = None
    """What was merged in with `<<`."""


class _Anchored(NamedTuple):
    value: Any
    size: int
    """How many values an alias of it expands to."""


class YamlStream:
    """The documents of a YAML text. The items of a List come out one by one, before the List itself."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._stack: list[_OpenCollection] = []
        self._anchors: dict[str, _Anchored] = {}
        self._value_count = 0
        self._aliased_count = 0
        self._line = 0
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
        event_type = type(event)
        if event_type is yaml.ScalarEvent:
            self._add(self._scalar(event))
        elif event_type is yaml.MappingStartEvent:
            self._open({}, event.anchor)
        elif event_type is yaml.SequenceStartEvent:
            self._open([], event.anchor)
        elif event_type is yaml.MappingEndEvent or event_type is yaml.SequenceEndEvent:
            self._add(self._close())
        elif event_type is yaml.AliasEvent:
            self._add(self._resolve_alias(event.anchor))

    def _scalar(self, event: Any) -> Any:
        """Return a scalar's value. A key or a quoted scalar is always text."""
        self._value_count += 1
        value = event.value
        parent = self._stack[-1] if self._stack else None
        is_key = parent is not None and parent.key is None and type(parent.value) is dict
        is_plain = event.implicit[0]
        if is_plain and not is_key:
            if value in _WORDS:
                value = _WORDS[value]
            elif _INTEGER.fullmatch(value):
                value = int(value)
            elif _OTHER_NUMBER.fullmatch(value):
                value = Unquoted(value)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, size=1)
        return value

    def _open(self, empty: dict[str, Any] | list[Any], anchor: str | None) -> None:
        if len(self._stack) >= MOST_DEPTH:
            raise self._error(f"it is nested too deeply: the limit is {MOST_DEPTH} levels")
        self._stack.append(_OpenCollection(empty, anchor, self._value_count))
        self._value_count += 1

    def _close(self) -> Any:
        """End the innermost collection, and return its value."""
        collection = self._stack.pop()
        value = collection.value
        if collection.inherited:
            value = collection.inherited | value
        if collection.anchor:
            self._anchors[collection.anchor] = _Anchored(value, size=self._value_count - collection.values_before)
        return value

    def _resolve_alias(self, anchor: str) -> Any:
        """Return the anchored value, and count its size against the limit on aliases."""
        if anchor not in self._anchors:
            raise self._error(f"the alias {excerpt(anchor)} has no anchor before it")
        anchored = self._anchors[anchor]
        self._value_count += anchored.size
        self._aliased_count += anchored.size
        if self._aliased_count > MOST_ALIASED_VALUES:
            raise self._error(f"its aliases expand too far: the limit is {MOST_ALIASED_VALUES:,} values")
        return anchored.value

    def _add(self, value: Any) -> None:
        """Put a whole value where it belongs: in the innermost collection, or among the finished documents."""
        if not self._stack:
            self._finish_document(value)
            return
        parent = self._stack[-1]
        if type(parent.value) is list:
            is_list_item = len(self._stack) == 2 and self._stack[0].key == "items"
            if is_list_item and is_complete_object(value):
                self._finished.append(value)
            else:
                parent.value.append(value)
        elif parent.key is None:
            self._start_member(parent, value)
        elif parent.key == "<<":
            self._merge(parent, value)
            parent.key = None
        else:
            parent.value[parent.key] = value
            parent.key = None

    def _finish_document(self, document: Any) -> None:
        if isinstance(document, list):
            self._finished.append({"kind": "List", "items": document})
        elif document is not None:
            self._finished.append(document)

    def _merge(self, mapping: _OpenCollection, value: Any) -> None:
        """Take in the value of a `<<` key: one mapping, or several of which the first wins."""
        sources = value if isinstance(value, list) else [value]
        for source in sources:
            if not isinstance(source, dict):
                raise self._error("only mappings can be merged with <<")
            mapping.inherited = source | (mapping.inherited or {})

    def _start_member(self, mapping: _OpenCollection, key: object) -> None:
        """Take a mapping's next key. Where a document repeats its first key, a new document begins."""
        if not isinstance(key, str):
            raise self._error("a key must be text")
        if key in mapping.value:
            first_key = next(iter(mapping.value))
            if len(self._stack) > 1 or key != first_key:
                raise self._error(f"the key {excerpt(key)} is given twice")
            # Outputs of kubectl were appended to one file without `---` between them.
            self._finished.append(mapping.value)
            mapping.value = {}
        mapping.key = key
