"""Typed access to the fields of a Kubernetes object. A value of the wrong type is an error that names the field."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .caches import recent_values
from .errors import MalformedError, excerpt
from .quantity import parse_nanos
from .times import parse_time

Json = Mapping[str, Any]
Labels = tuple[tuple[str, str], ...]
Quantities = tuple[tuple[str, int | None], ...]
"""Resource names with their values, sorted by name. None stands for a value that could not be read."""

_EMPTY: Json = {}
_DIGITS = re.compile(r"-?[0-9]{1,19}")

share = recent_values(16_384, 4_000_000)
"""Return an equal value that was seen lately, so that thousands of records hold one copy.

It keeps the value, so it is not for pod sets: a dry run reads those from its caller.
"""


def _wrong(key: str, wanted: str, value: object) -> MalformedError:
    found = "a mapping" if isinstance(value, dict) else "a list" if isinstance(value, list) else excerpt(value)
    return MalformedError(f"{key} must be {wanted}, not {found}")


def child(parent: Json, key: str) -> Json:
    value = parent.get(key)
    if value is None:
        return _EMPTY
    if not isinstance(value, dict):
        raise _wrong(key, "a mapping", value)
    return value


def children(parent: Json, key: str) -> Sequence[Json]:
    value = parent.get(key)
    if value is None:
        return ()
    if type(value) is not list:
        raise _wrong(key, "a list", value)
    for item in value:
        if not isinstance(item, dict):
            raise _wrong(f"each of {key}", "a mapping", item)
    return value


def _as_text(key: str, value: object) -> str:
    # YAML that was edited by hand leaves numbers and booleans unquoted.
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    raise _wrong(key, "text", value)


def text(parent: Json, key: str) -> str | None:
    value = parent.get(key)
    if value is None:
        return None
    return (value if type(value) is str else _as_text(key, value)) or None


def word(parent: Json, key: str) -> str | None:
    """Text that many objects have in common."""
    return share(text(parent, key))


def required(parent: Json, key: str) -> str:
    value = text(parent, key)
    if value is None:
        raise MalformedError(f"{key} is missing")
    return value


def texts(parent: Json, key: str) -> tuple[str, ...]:
    value = parent.get(key)
    if value is None:
        return ()
    if type(value) is not list:
        raise _wrong(key, "a list", value)
    return tuple(_as_text(key, item) for item in value)


def words(parent: Json, key: str) -> tuple[str, ...]:
    return tuple(map(share, texts(parent, key)))


def as_integer(key: str, value: object) -> int:
    if (isinstance(value, float) and value.is_integer()) or (isinstance(value, str) and _DIGITS.fullmatch(value)):
        value = int(value)
    if type(value) is not int or abs(value) >= 2**63:
        raise _wrong(key, "a whole number", value)
    return value


def integer(parent: Json, key: str) -> int | None:
    value = parent.get(key)
    return None if value is None else as_integer(key, value)


def count(parent: Json, key: str) -> int | None:
    value = integer(parent, key)
    if value is not None and not 0 <= value < 2**31:
        raise _wrong(key, "a count", value)
    return value


def flag(parent: Json, key: str) -> bool | None:
    value = parent.get(key)
    if value is None or isinstance(value, bool):
        return value
    raise _wrong(key, "true or false", value)


def instant(parent: Json, key: str) -> int | None:
    value = text(parent, key)
    try:
        return None if value is None else parse_time(value)
    except MalformedError as error:
        raise MalformedError(f"{key}: {error}") from None


def labels(parent: Json, key: str) -> Labels:
    pairs = child(parent, key)
    return tuple(sorted([(share(str(name)), share(text(pairs, name) or "")) for name in pairs])) if pairs else ()


class Condition(NamedTuple):
    type: str
    status: bool | None
    reason: str | None
    message: str | None
    since: int | None
    outdated: bool = False
    """The object's spec has changed since this was written."""


_STATUS = {"True": True, "true": True, "False": False, "false": False}


def conditions(status: Json, generation: int | None = None) -> tuple[Condition, ...]:
    found = []
    for item in children(status, "conditions"):
        observed = integer(item, "observedGeneration")
        condition = Condition(
            share(required(item, "type")),
            _STATUS.get(text(item, "status") or ""),
            word(item, "reason"),
            word(item, "message"),
            instant(item, "lastTransitionTime"),
            observed is not None and generation is not None and observed < generation,
        )
        found.append(share(condition))
    return tuple(found)


def find_condition(among: tuple[Condition, ...], condition_type: str) -> Condition | None:
    for condition in among:
        if condition.type == condition_type:
            return condition
    return None


class Reading:
    """What reading one object needs, and the lesser faults that were found in it."""

    __slots__ = ("faults", "user_labels")

    def __init__(self, user_labels: tuple[str, ...] = ()) -> None:
        self.user_labels = user_labels
        self.faults: list[str] = []

    def nanos(self, what: str, value: object) -> int | None:
        try:
            return parse_nanos(value)
        except MalformedError as error:
            self.faults.append(f"{what}: {error}")
            return None

    def quantities(self, parent: Json, key: str) -> Quantities:
        """A resource list, in nanos."""
        values = child(parent, key)
        if not values:
            return ()
        return tuple(sorted([(str(name), self.nanos(name, value)) for name, value in values.items()]))

    def user(self, *metadata: Json) -> str | None:
        for meta in metadata:
            for holder in (child(meta, "labels"), child(meta, "annotations")):
                for key in self.user_labels:
                    if key in holder:
                        return word(holder, key)
        return None
