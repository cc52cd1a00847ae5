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
"""Keys with their values, sorted by key."""
Quantities = tuple[tuple[str, int | None], ...]
"""Resource names with their values, sorted by name. None stands for a value that could not be read."""

_EMPTY: Json = {}
_DIGITS = re.compile(r"-?[0-9]{1,19}")

share = recent_values(16_384, 4_000_000)
"""Return an equal value that was seen lately, so that thousands of records hold one copy.

It keeps the value, so it is not for pod sets: a dry run reads those from its caller.
"""


def _wrong_type(key: str, expected: str, value: object) -> MalformedError:
    if isinstance(value, dict):
        actual = "a mapping"
    elif isinstance(value, list):
        actual = "a list"
    else:
        actual = excerpt(value)
    return MalformedError(f"{key} must be {expected}, not {actual}")


def child(parent: Json, key: str) -> Json:
    """Return the mapping under a key. A missing one is empty."""
    value = parent.get(key)
    if value is None:
        return _EMPTY
    if not isinstance(value, dict):
        raise _wrong_type(key, "a mapping", value)
    return value


def children(parent: Json, key: str) -> Sequence[Json]:
    """Return the list of mappings under a key. A missing one is empty."""
    value = parent.get(key)
    if value is None:
        return ()
    if type(value) is not list:
        raise _wrong_type(key, "a list", value)
    for item in value:
        if not isinstance(item, dict):
            raise _wrong_type(f"each of {key}", "a mapping", item)
    return value


def _as_text(key: str, value: object) -> str:
    """Return a scalar as text, since YAML that was edited by hand leaves numbers and booleans unquoted."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    raise _wrong_type(key, "text", value)


def text(parent: Json, key: str) -> str | None:
    """Return the text under a key, or None if it is missing or empty."""
    value = parent.get(key)
    if value is None:
        return None
    if type(value) is not str:
        value = _as_text(key, value)
    return value or None


def word(parent: Json, key: str) -> str | None:
    """Return text that many objects have in common, such as a queue's name, as a copy that they share."""
    return share(text(parent, key))


def required(parent: Json, key: str) -> str:
    """Return the text under a key. It is an error if it is missing or empty."""
    value = text(parent, key)
    if value is None:
        raise MalformedError(f"{key} is missing")
    return value


def texts(parent: Json, key: str) -> tuple[str, ...]:
    """Return the list of text under a key. A missing one is empty."""
    value = parent.get(key)
    if value is None:
        return ()
    if type(value) is not list:
        raise _wrong_type(key, "a list", value)
    return tuple(_as_text(key, item) for item in value)


def words(parent: Json, key: str) -> tuple[str, ...]:
    """Return the list of text under a key, as copies that many objects share."""
    return tuple(map(share, texts(parent, key)))


def as_integer(key: str, value: object) -> int:
    """Return a value as a 64-bit integer. It may be written as `3`, `3.0` or `'3'`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str) and _DIGITS.fullmatch(value):
        value = int(value)
    if type(value) is not int or abs(value) >= 2**63:
        raise _wrong_type(key, "a whole number", value)
    return value


def integer(parent: Json, key: str) -> int | None:
    value = parent.get(key)
    return None if value is None else as_integer(key, value)


def count(parent: Json, key: str) -> int | None:
    """Return a 32-bit integer that is not negative, or None if it is missing."""
    value = integer(parent, key)
    if value is not None and not 0 <= value < 2**31:
        raise _wrong_type(key, "a count", value)
    return value


def flag(parent: Json, key: str) -> bool | None:
    value = parent.get(key)
    if value is None or isinstance(value, bool):
        return value
    raise _wrong_type(key, "true or false", value)


def instant(parent: Json, key: str) -> int | None:
    """Return a time in seconds since the epoch, or None if it is missing."""
    value = text(parent, key)
    if value is None:
        return None
    try:
        return parse_time(value)
    except MalformedError as error:
        raise MalformedError(f"{key}: {error}") from None


def labels(parent: Json, key: str) -> Labels:
    """Return a mapping of text as sorted pairs, which can be hashed and shared."""
    mapping = child(parent, key)
    if not mapping:
        return ()
    pairs = [(share(str(name)), share(text(mapping, name) or "")) for name in mapping]
    return tuple(sorted(pairs))


class Condition(NamedTuple):
    """One of an object's `status.conditions`."""

    type: str
    status: bool | None
    """None stands for Unknown."""
    reason: str | None
    message: str | None
    since: int | None
    outdated: bool = False
    """The object's spec has changed since this was written."""


_CONDITION_STATUSES = {"True": True, "true": True, "False": False, "false": False}


def conditions(status: Json, generation: int | None = None) -> tuple[Condition, ...]:
    """Read the conditions of a status. Given the object's `generation`, those of an earlier one are outdated."""
    records = []
    for item in children(status, "conditions"):
        observed_generation = integer(item, "observedGeneration")
        condition_type = share(required(item, "type"))
        condition_status = _CONDITION_STATUSES.get(text(item, "status") or "")
        reason = word(item, "reason")
        message = word(item, "message")
        since = instant(item, "lastTransitionTime")
        outdated = observed_generation is not None and generation is not None and observed_generation < generation
        condition = Condition(condition_type, condition_status, reason, message, since, outdated)
        records.append(share(condition))
    return tuple(records)


def find_condition(among: tuple[Condition, ...], condition_type: str) -> Condition | None:
    for condition in among:
        if condition.type == condition_type:
            return condition
    return None


class Reading:
    """The reading of one object: the settings that it needs, and the lesser faults that it has met.

    A `MalformedError` costs the whole object. A lesser fault costs one value, which becomes unknown.
    """

    __slots__ = ("faults", "user_labels")

    def __init__(self, user_labels: tuple[str, ...] = ()) -> None:
        self.user_labels = user_labels
        self.faults: list[str] = []

    def nanos(self, what: str, value: object) -> int | None:
        """Return a quantity in nanos. If it cannot be read, note a fault about `what` and return None."""
        try:
            return parse_nanos(value)
        except MalformedError as error:
            self.faults.append(f"{what}: {error}")
            return None

    def quantities(self, parent: Json, key: str) -> Quantities:
        """Return a resource list, in nanos."""
        resources = child(parent, key)
        if not resources:
            return ()
        pairs = [(str(resource), self.nanos(resource, value)) for resource, value in resources.items()]
        return tuple(sorted(pairs))

    def user(self, *metadata: Json) -> str | None:
        """Return who submitted an object: the value of the first of `user_labels` in the first metadata with one."""
        for meta in metadata:
            for labels_or_annotations in (child(meta, "labels"), child(meta, "annotations")):
                for key in self.user_labels:
                    if key in labels_or_annotations:
                        return word(labels_or_annotations, key)
        return None
