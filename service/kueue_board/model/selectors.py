"""Label selectors, node affinity, taints and tolerations, with Kubernetes' matching rules."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from .errors import MalformedError, excerpt
from .fields import Json, child, children, required, text, texts

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


def _compare(operator: str, left: str | None, right: str) -> bool:
    if left is None or not _INTEGER.fullmatch(left) or not _INTEGER.fullmatch(right):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, present: Mapping[str, str]) -> bool:
        value = present.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        return len(self.values) == 1 and _compare(self.operator, value, self.values[0])

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        if self.operator in ("Exists", "DoesNotExist"):
            return self.key if self.operator == "Exists" else f"!{self.key}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


Selector = tuple[Requirement, ...]
"""Requirements that must all be met, so an empty selector matches everything."""


def matches(selector: Iterable[Requirement], present: Mapping[str, str]) -> bool:
    return all(requirement.matches(present) for requirement in selector)


def read_equalities(parent: Json, key: str) -> Selector:
    pairs = child(parent, key)
    return tuple(sorted([Requirement(str(name), "In", (text(pairs, name) or "",)) for name in pairs]))


def read_selector(selector: Json) -> Selector:
    expressions = []
    for item in children(selector, "matchExpressions"):
        operator = required(item, "operator")
        if operator not in _OPERATORS:
            raise MalformedError(f"{excerpt(operator)} is not a selector operator")
        expressions.append(Requirement(required(item, "key"), operator, texts(item, "values")))
    return read_equalities(selector, "matchLabels") + tuple(expressions)


def unmet_affinity(
    node_selector: Selector, terms: tuple[Selector, ...], node_labels: Mapping[str, str], keys: Collection[str]
) -> Requirement | None:
    """A requirement that keeps a Pod off nodes with these labels. Like Kueue, it considers only `keys`."""

    def unmet(selector: Selector) -> Requirement | None:
        return next((each for each in selector if each.key in keys and not each.matches(node_labels)), None)

    failures = [unmet(term) for term in terms]
    return unmet(node_selector) or (failures[0] if failures and all(failures) else None)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class Toleration(NamedTuple):
    key: str
    operator: str
    value: str
    effect: str

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return _compare(self.operator, taint.value, self.value)
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)


def read_taints(parent: Json, key: str) -> tuple[Taint, ...]:
    return tuple(Taint(*(text(item, field) or "" for field in Taint._fields)) for item in children(parent, key))


def read_tolerations(parent: Json) -> tuple[Toleration, ...]:
    items = children(parent, "tolerations")
    return tuple(Toleration(*(text(item, field) or "" for field in Toleration._fields)) for item in items)


def untolerated(taints: Iterable[Taint], tolerations: Collection[Toleration]) -> Taint | None:
    for taint in taints:
        if taint.effect in ("NoSchedule", "NoExecute") and not any(each.tolerates(taint) for each in tolerations):
            return taint
    return None
