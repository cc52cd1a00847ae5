"""Filter values that name nothing. Without a word about them, a typing mistake reads as an empty queue."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from ..model import kinds
from ..model.errors import excerpt
from ..scope import ScopedState
from ..wording.units import listing, near_names
from .declare import Column, Query

_MOST_UNKNOWN_VALUES = 3
"""A list with more unknown values than this is not a typing mistake."""
_MOST_CHOICES = 40


class UnknownValue(NamedTuple):
    """A filter's value that is none of its column's codes, or the name of no object that the caller sees."""

    column: str
    value: str
    noun: str
    """What the column holds, such as `ClusterQueue` or `reason`."""
    near: Sequence[str]
    """The known values that resemble it."""
    choices: Sequence[str]
    """The first few of the known values."""
    total: int
    """How many values are known."""
    mistyped: bool
    """It is no code, or is near another name. Any other name may be one that is yet to be made."""

    @property
    def fault(self) -> str:
        return f"No {self.noun} {excerpt(self.value)} is known."

    @property
    def sentence(self) -> str:
        if self.near:
            return f"{self.fault} Did you mean {listing(self.near, last='or')}?"
        return f"{self.fault} Choose from: {', '.join(self.choices)}."


class _Known(NamedTuple):
    """All the values that a column can hold for this caller."""

    noun: str
    values: Collection[str]


def unknown_values(query: Query, scoped: ScopedState, total: int) -> list[UnknownValue]:
    """Return the values of the query's filters that name nothing, given that `total` rows match.

    Codes are always checked. Names are checked only if at most one row matches, since an empty summary has one row.
    """
    unknown = []
    for column, wanted in query.filters.items():
        known = _known_codes(column)
        if known is None and total <= 1:
            known = _known_names(column, scoped)
        if known is not None:
            unknown += _unknown_in_filter(column, wanted, known)
    return unknown


def _unknown_in_filter(column: Column[Any], wanted: Iterable[object], known: _Known) -> list[UnknownValue]:
    # A filter on text also holds its whole list, unsplit, which is not a value to check.
    values = {text for text in map(str, wanted) if text and text == text.strip(" {}") and "," not in text}
    unknown_texts = sorted(values.difference(known.values))
    if len(unknown_texts) > _MOST_UNKNOWN_VALUES:
        return []

    unknown = []
    for value in unknown_texts:
        near = _near_values(value, known.values)
        unknown.append(
            UnknownValue(
                column=column.name,
                value=value,
                noun=known.noun,
                near=near,
                choices=sorted(map(str, known.values))[:_MOST_CHOICES],
                total=len(known.values),
                mistyped=bool(column.codes or near),
            )
        )
    return unknown


def _near_values(value: str, known: Collection[str]) -> list[str]:
    by_lower_case = {name.lower(): str(name) for name in known}
    return [by_lower_case[name] for name in near_names(value, by_lower_case)]


def _known_codes(column: Column[Any]) -> _Known | None:
    if not column.codes:
        return None
    noun = column.link.to if column.link else column.name
    return _Known(noun, column.codes)


def _known_names(column: Column[Any], scoped: ScopedState) -> _Known | None:
    """Return the visible names of what a column links to, or None if they cannot all be read.

    A name that is only referred to counts too, since rows may hold it.
    """
    if column.link is None or column.link.many:
        return None
    cluster = scoped.cluster
    view = scoped.view
    match column.link.to:
        case "namespace" if view.knows(kinds.WORKLOADS):
            namespaces = (*cluster.namespaces, *view.of(kinds.NAMESPACES))
            return _Known("namespace", {name for name in namespaces if scoped.sees(name)})
        case "local_queue" if view.knows(kinds.LOCAL_QUEUES):
            local_queues = view.all(kinds.LOCAL_QUEUES)
            return _Known("LocalQueue", {queue.name for queue in local_queues if scoped.sees(queue.namespace)})
        case "cluster_queue" if view.knows(kinds.CLUSTER_QUEUES):
            return _visible_names("ClusterQueue", [name for name in cluster.queues if name], scoped)
        case "cohort" if view.knows(kinds.CLUSTER_QUEUES) and view.knows_optional(kinds.COHORTS):
            cohorts = [name for state in cluster.trees.values() for name in state.tree.cohorts]
            return _visible_names("Cohort", cohorts, scoped)
        case "flavor" if view.knows(kinds.FLAVORS):
            offered = [name for queue in view.all(kinds.CLUSTER_QUEUES) for name in queue.flavors]
            return _visible_names("ResourceFlavor", [*view.of(kinds.FLAVORS), *offered], scoped)
    return None


def _visible_names(kind: str, names: Iterable[str], scoped: ScopedState) -> _Known:
    return _Known(kind, {name for name in names if scoped.sees_object(kind, name)})
