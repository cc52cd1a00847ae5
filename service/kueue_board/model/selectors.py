"""Label selectors, node affinity, taints and tolerations, with Kubernetes' matching rules."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from .errors import MalformedError, excerpt
from .fields import Json, child, children, required, text, texts

NODE_NAME_FIELD = "metadata.name"
"""The key under which a node affinity's `matchFields` are kept beside its `matchExpressions`."""
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


def _compare(operator: str, left: str | None, right: str) -> bool:
    """Apply `Gt` or `Lt`. Text that is not an integer is neither greater nor less."""
    if left is None or not _INTEGER.fullmatch(left) or not _INTEGER.fullmatch(right):
        return False
    if operator == "Gt":
        return int(left) > int(right)
    return int(left) < int(right)


class Requirement(NamedTuple):
    """What a selector or a node affinity asks of one label."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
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
        if self.operator == "Exists":
            return self.key
        if self.operator == "DoesNotExist":
            return f"!{self.key}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


Selector = tuple[Requirement, ...]
"""Requirements that must all be met, so an empty selector matches everything."""


def matches(selector: Iterable[Requirement], labels: Mapping[str, str]) -> bool:
    return all(requirement.matches(labels) for requirement in selector)


class LabelIndex:
    """The labels of many objects, which tells whether a selector matches any without trying each."""

    def __init__(self, labels_of_each: Iterable[Mapping[str, str]]) -> None:
        self._all = list(labels_of_each)
        self._by_key: dict[str, list[Mapping[str, str]]] = {}
        self._by_label: dict[tuple[str, str], list[Mapping[str, str]]] = {}
        for labels in self._all:
            for key, value in labels.items():
                self._by_key.setdefault(key, []).append(labels)
                self._by_label.setdefault((key, value), []).append(labels)

    def any_matches(self, selector: Selector) -> bool:
        """Return whether it matches an object. Only those that meet its rarest requirement are tried."""
        if not selector:
            return bool(self._all)
        rarest = min(map(self._meeting, selector), key=lambda groups: sum(map(len, groups)))
        return any(matches(selector, labels) for group in rarest for labels in group)

    def _meeting(self, requirement: Requirement) -> list[list[Mapping[str, str]]]:
        """Return groups of objects among which are all that meet the requirement."""
        if requirement.operator == "In":
            return [self._by_label.get((requirement.key, value), []) for value in requirement.values]
        if requirement.operator in ("NotIn", "DoesNotExist"):
            return [self._all]
        return [self._by_key.get(requirement.key, [])]


def read_equalities(parent: Json, key: str) -> Selector:
    """Read a mapping of labels, such as a `nodeSelector`, as a selector that asks for each of them."""
    labels = child(parent, key)
    requirements = []
    for name in labels:
        value = text(labels, name) or ""
        requirements.append(Requirement(str(name), "In", (value,)))
    return tuple(sorted(requirements))


def read_selector(selector: Json) -> Selector:
    """Read a label selector, or one term of a node affinity."""
    expressions = []
    for item in (*children(selector, "matchExpressions"), *children(selector, "matchFields")):
        operator = required(item, "operator")
        if operator not in _OPERATORS:
            raise MalformedError(f"{excerpt(operator)} is not a selector operator")
        expressions.append(Requirement(required(item, "key"), operator, texts(item, "values")))
    return read_equalities(selector, "matchLabels") + tuple(expressions)


def unmet_affinity(
    node_selector: Selector, terms: tuple[Selector, ...], node_labels: Mapping[str, str], keys: Collection[str]
) -> Requirement | None:
    """Return a requirement that keeps a Pod off Nodes with these labels, or None if there is none.

    The Pod needs all of its `node_selector`, and one of its affinity's `terms`. Like Kueue, this looks only at `keys`.
    """
    unmet = _first_unmet(node_selector, node_labels, keys)
    if unmet or not terms:
        return unmet
    unmet_by_term = [_first_unmet(term, node_labels, keys) for term in terms]
    return unmet_by_term[0] if all(unmet_by_term) else None


def _first_unmet(selector: Selector, labels: Mapping[str, str], keys: Collection[str]) -> Requirement | None:
    for requirement in selector:
        if requirement.key in keys and not requirement.matches(labels):
            return requirement
    return None


class Taint(NamedTuple):
    """A taint of a Node or a ResourceFlavor."""

    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class Toleration(NamedTuple):
    """A toleration of a Pod or a ResourceFlavor. An empty key or effect matches any."""

    key: str
    operator: str
    value: str
    effect: str

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return _compare(self.operator, taint.value, self.value)
        if self.operator in ("", "Equal"):
            return self.value == taint.value
        return self.operator == "Exists"


def read_taints(parent: Json, key: str) -> tuple[Taint, ...]:
    return tuple(map(_read_taint, children(parent, key)))


def _read_taint(item: Json) -> Taint:
    return Taint(
        key=text(item, "key") or "",
        value=text(item, "value") or "",
        effect=text(item, "effect") or "",
    )


def read_tolerations(parent: Json) -> tuple[Toleration, ...]:
    return tuple(map(_read_toleration, children(parent, "tolerations")))


def _read_toleration(item: Json) -> Toleration:
    return Toleration(
        key=text(item, "key") or "",
        operator=text(item, "operator") or "",
        value=text(item, "value") or "",
        effect=text(item, "effect") or "",
    )


def untolerated(taints: Iterable[Taint], tolerations: Collection[Toleration]) -> Taint | None:
    """Return the first taint that keeps out a Pod with these tolerations, or None if none does."""
    for taint in taints:
        if taint.effect not in ("NoSchedule", "NoExecute"):
            continue
        if not any(toleration.tolerates(taint) for toleration in tolerations):
            return taint
    return None
