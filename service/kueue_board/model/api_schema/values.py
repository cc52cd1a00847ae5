"""The sorts of value that a field can be declared to hold, and what each refuses."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple, Protocol

from ..errors import MalformedError, excerpt, one_line
from ..fields import Json
from ..quantity import parse_nanos

_MISSPELLING_SIMILARITY = 0.85
_LONGEST_NAME = 60
_TRUE_WORDS = ("y", "yes", "on")
_FALSE_WORDS = ("n", "no", "off")


class Refusal(NamedTuple):
    """One reason for which the API server would refuse an object."""

    field: str
    """Its path, such as `spec.resourceGroups[0].flavors`."""
    fault: str
    """What follows the path in a sentence."""
    action: str
    cause: Literal["misspelt", "unknown_field", "value"] = "value"

    def __str__(self) -> str:
        return f"{self.field} {self.fault}. {self.action}"


class Unquoted(str):
    """Text that kubectl would send as a number or a boolean, since YAML has it without quotes: `0.5`, or `yes`."""

    __slots__ = ()

    def as_sent(self) -> bool | float:
        if self.lower() in (*_TRUE_WORDS, *_FALSE_WORDS):
            return self.lower() in _TRUE_WORDS
        return float(self.replace("_", ""))


class Value(Protocol):
    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        """Yield what is wrong with the value at this path."""


class Rule(NamedTuple):
    """A condition between the parts of a mapping or a list. It is asked only once each part is valid."""

    is_broken_by: Callable[[Any], object]
    fault: str
    action: str


class Syntax(NamedTuple):
    """The form that some text must have."""

    pattern: str
    description: str


def nearest(name: str, among: Collection[str], similarity: float = 0.0) -> str | None:
    """Return the name that is spelled most like this one, whatever the letter case."""
    by_lower_case = {candidate.lower(): candidate for candidate in among}
    matches = get_close_matches(name[:_LONGEST_NAME].lower(), by_lower_case, n=1, cutoff=similarity)
    return by_lower_case[matches[0]] if matches else None


def misspelling_of(name: str, among: Collection[str]) -> str | None:
    """Return the name that is only a slip away from this one, if there is one."""
    return nearest(name, among, _MISSPELLING_SIMILARITY)


def _as_sent(value: Any) -> Any:
    """Return a value as the API server gets it. kubectl sends 2.0 as 2."""
    if isinstance(value, Unquoted):
        value = value.as_sent()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _wrong_type(path: str, expected: str, value: Any, action: str = "Correct it.") -> Refusal:
    if isinstance(value, dict):
        actual = "a mapping"
    elif isinstance(value, list):
        actual = "a list"
    elif value is None:
        actual = "null"
    elif isinstance(_as_sent(value), bool):
        actual = f"the boolean {str(value).lower()}"
    elif isinstance(_as_sent(value), str):
        actual = f"the text {excerpt(value)}"
    else:
        actual = f"the number {one_line(value, _LONGEST_NAME)}"
    return Refusal(path, f"must be {expected}, not {actual}", action)


def _broken_rules(rules: tuple[Rule, ...], value: Any, path: str) -> Iterator[Refusal]:
    return (Refusal(path, rule.fault, rule.action) for rule in rules if rule.is_broken_by(value))


def _member_path(path: str, name: str) -> str:
    shown = one_line(name, _LONGEST_NAME)
    if shown != name or not shown:
        shown = excerpt(name)  # It shows a character that cannot be seen.
    return f"{path}.{shown}" if path else shown


class Anything:
    """A value that is not checked."""

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        return iter(())


@dataclass(frozen=True)
class Text:
    longest: int | None = None
    syntax: Syntax | None = None
    may_be_empty: bool = True

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        if value is None or isinstance(value, dict | list):
            yield _wrong_type(path, "text", value)
        elif not isinstance(_as_sent(value), str):
            yield _wrong_type(path, "text", value, "Put it in quotes.")
        elif not value and not self.may_be_empty:
            yield Refusal(path, "is empty", "Give it a value.")
        elif self.longest is not None and len(value) > self.longest:
            yield Refusal(path, f"has {len(value):,} characters", f"Shorten it to {self.longest:,}.")
        elif self.syntax and not re.fullmatch(self.syntax.pattern, value):
            yield Refusal(path, f"cannot be {excerpt(value)}", f"Use {self.syntax.description}.")


class OneOf:
    """One of a few words."""

    def __init__(self, *choices: str) -> None:
        self._choices = choices

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        if value in self._choices:
            return
        action = f"Use one of: {', '.join(choice for choice in self._choices if choice)}."
        if not isinstance(value, str):
            yield _wrong_type(path, "text", value, action)
            return
        fault = f"cannot be {excerpt(value)}"
        meant = misspelling_of(value, self._choices)
        if meant:
            yield Refusal(path, fault, f"Did you mean {meant}? {action}", "misspelt")
        else:
            yield Refusal(path, fault, action)


@dataclass(frozen=True)
class Integer:
    bits: int = 32

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        number = _as_sent(value)
        bound = 2 ** (self.bits - 1)
        if type(number) is not int:
            yield _wrong_type(path, "a whole number", value, "Write a whole number, without quotes.")
        elif not -bound <= number < bound:
            yield Refusal(path, f"does not fit in {self.bits} bits", f"Keep it from {-bound:,} to {bound - 1:,}.")


class Quantity:
    """A whole number, or any quantity as text. None of Kueue's may be negative."""

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        sent = _as_sent(value)
        if isinstance(sent, float):
            yield _wrong_type(path, "a whole number or text", value, "Put it in quotes.")
        elif isinstance(sent, str) and sent != sent.strip():
            yield Refusal(path, f"cannot be {excerpt(sent)}", "Remove the spaces.")
        else:
            try:
                parse_nanos(sent)
            except MalformedError as error:
                yield Refusal(path, f"is not valid: {error}", "Write a quantity, such as 8, 500m or 16Gi.")


@dataclass(frozen=True)
class ListOf:
    entry: Value
    most: int | None = None
    may_be_empty: bool = True
    identity: Callable[[Any], str] | None = None
    """If given, it returns what no two entries may share."""
    rules: tuple[Rule, ...] = ()

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        if not isinstance(value, list):
            yield _wrong_type(path, "a list", value)
            return
        if not value and not self.may_be_empty:
            yield Refusal(path, "is empty", "Give it at least one entry.")
        if self.most is not None and len(value) > self.most:
            yield Refusal(path, f"has {len(value):,} entries", f"Keep at most {self.most}.")
            return
        of_entries: list[Refusal] = []
        for index, entry in enumerate(value):
            of_entries += self.entry.refusals(entry, f"{path}[{index}]")
        yield from of_entries
        if not of_entries:
            yield from self._repetitions(value, path)
            yield from _broken_rules(self.rules, value, path)

    def _repetitions(self, entries: list[Any], path: str) -> Iterator[Refusal]:
        if self.identity is None:
            return
        for identity, count in Counter(map(self.identity, entries)).items():
            if count > 1:
                yield Refusal(path, f"lists {one_line(identity, _LONGEST_NAME)} more than once", "List each once.")


@dataclass(frozen=True)
class MapOf:
    """A mapping whose keys are the user's own, such as labels."""

    key: Value
    entry: Value
    most: int | None = None

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        if not isinstance(value, dict):
            yield _wrong_type(path, "a mapping", value)
            return
        if self.most is not None and len(value) > self.most:
            yield Refusal(path, f"has {len(value):,} entries", f"Keep at most {self.most}.")
            return
        for key, entry in value.items():
            yield from self.key.refusals(key, f"a key of {path}")
            if entry is not None:
                yield from self.entry.refusals(entry, _member_path(path, key))


@dataclass(frozen=True)
class Required:
    """A field that must be given."""

    value: Value

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        return self.value.refusals(value, path)


@dataclass(frozen=True)
class Elsewhere:
    """A field that only another version of the API has."""

    action: str

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        yield Refusal(path, "is not a field in this apiVersion", self.action, "misspelt")


class Fields:
    """A mapping with these fields and no others. As for the API server, a field that is null is not given."""

    def __init__(self, *rules: Rule, **fields: Value) -> None:
        self._rules = rules
        self._fields: Mapping[str, Value] = fields

    def but(self, **fields: Value) -> "Fields":
        """Return a copy with some fields added or replaced."""
        return Fields(*self._rules, **{**self._fields, **fields})

    def refusals(self, value: Any, path: str) -> Iterator[Refusal]:
        if not isinstance(value, dict):
            yield _wrong_type(path, "a mapping", value)
            return
        given = {name: member for name, member in value.items() if member is not None}
        unknown = [name for name in value if name not in self._fields]
        for name in unknown:
            yield self._unknown_field(name, value, path)

        of_fields: list[Refusal] = []
        meant = {misspelling_of(name, self._fields) for name in unknown}
        is_complete = True
        for name, field in self._fields.items():
            if name in given:
                of_fields += field.refusals(given[name], _member_path(path, name))
            elif isinstance(field, Required):
                is_complete = False
                if name not in meant:
                    of_fields.append(Refusal(_member_path(path, name), "is missing", "Add it."))
        yield from of_fields
        if is_complete and not of_fields and not any(meant):
            yield from _broken_rules(self._rules, given, path)

    def _unknown_field(self, name: str, siblings: Json, path: str) -> Refusal:
        """Return the refusal of a field that does not exist, with the nearest that does."""
        field_path = _member_path(path, name)
        existing = [known for known, field in self._fields.items() if not isinstance(field, Elsewhere)]
        meant = misspelling_of(name, [known for known in existing if known not in siblings])
        if meant:
            return Refusal(field_path, "is not a field", f"Did you mean {meant}?", "misspelt")
        for known in existing:
            field = self._fields[known]
            inner = field.value if isinstance(field, Required) else field
            if isinstance(inner, Fields) and name in inner._fields:
                return Refusal(field_path, "is not a field", f"Move it under {known}.", "misspelt")
        action = f"Correct, move or remove it; the nearest field there is {nearest(name, existing)}."
        return Refusal(field_path, "is not a field", action, "unknown_field")
