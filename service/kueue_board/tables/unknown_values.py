"""Filter values that name nothing. Without a word about them, a typing mistake reads as an empty queue.

A value is checked against its column's codes, else against the objects that the column names, else against what the
table's other rows hold.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..model import kinds
from ..model.errors import excerpt
from ..model.steps import Steps, batches
from ..scope import ScopedState
from ..wording.units import listing, near_names
from .catalog.cohort_tree import COHORT_TREE
from .declare import Column, LinkTarget, Query, Selection, Table
from .time_range import RANGE_PARAMETERS

_MOST_UNKNOWN_VALUES = 3
"""The most of one list that are told of."""
_MOST_CHOICES = 40
_COME_AND_GO: tuple[LinkTarget, ...] = ("job", "qualified_job", "namesake", "workload", "pod")
"""It is no mistake to ask for one of these that has no rows, however like another's its name is."""
_SET_UP: tuple[LinkTarget, ...] = ("cluster_queue", "cohort", "flavor", "local_queue", "namespace")

Select = Callable[[Query], Steps[Selection[Any]]]


class UnknownValue(NamedTuple):
    """A filter's value that is none of its column's codes, or the name of nothing that the caller sees."""

    column: str
    value: str
    fault: str
    """The sentence that says so."""
    near: Sequence[str]
    """The known values that resemble it."""
    choices: Sequence[str]
    """The first few of the known values."""
    total: int
    """How many values are known."""
    mistyped: bool
    """There can be no such value, or it is near another. Any other name may be one that is yet to be made."""

    @property
    def sentence(self) -> str:
        if self.near:
            return f"{self.fault} Did you mean {listing(self.near, last='or')}?"
        if not self.choices:
            return self.fault
        return f"{self.fault} Choose from: {', '.join(self.choices)}."


class _Known(NamedTuple):
    """All the values that a column can hold for this caller."""

    noun: str
    """What the column holds, such as `ClusterQueue` or `reason`."""
    values: Collection[str]
    closed: bool = False
    """Any other value is a mistake, even if it is near none of these."""
    from_rows: bool = False
    """They are only those that the table's rows hold."""


def unknown_values(
    table: Table[Any], query: Query, scoped: ScopedState, matching: Sequence[Any], select: Select
) -> Steps[list[UnknownValue]]:
    """Return the values of a query that name nothing. `matching` are its items, and `select` gives another query's."""
    unknown = list(_unknown_cohort_tree(query, scoped))
    for column, wanted in query.filters.items():
        if column.type != "string" or (column.link and column.link.to in _COME_AND_GO):
            continue
        known = _known_codes(column) or _known_names(column.link.to if column.link else None, scoped)
        values = _listed_values(wanted).difference(known.values if known else ())
        # The record may name what no longer exists.
        may_hold_others = known is None or RANGE_PARAMETERS[0] in table.parameters
        if values and may_hold_others and column in table.columns:
            values -= yield from _values_in(column, matching, scoped)
        if values and known is None and _is_checked_against_rows(column):
            if column.link and column.link.to in ("object", "parent"):
                values -= _names_in_the_set_up(scoped)
            known = yield from _known_from_rows(table, column, query, scoped, select)
        if known:
            unknown += _described(column.name, values, known)
    return unknown


def _listed_values(wanted: Iterable[object]) -> set[str]:
    # A filter on text also holds its whole list, unsplit, which is not a value to check.
    return {text for text in map(str, wanted) if text and text == text.strip(" {}") and "," not in text}


def _described(column: str, values: Iterable[str], known: _Known) -> Iterator[UnknownValue]:
    for value in sorted(set(values).difference(known.values))[:_MOST_UNKNOWN_VALUES]:
        near = _near_values(value, known.values)
        subject = f"{known.noun} {excerpt(value)}"
        yield UnknownValue(
            column=column,
            value=value,
            fault=f"No row has the {subject}." if known.from_rows else f"No {subject} is known.",
            near=near,
            choices=sorted(map(str, known.values))[:_MOST_CHOICES],
            total=len(known.values),
            mistyped=known.closed or bool(near),
        )


def _near_values(value: str, known: Collection[str]) -> list[str]:
    by_lower_case = {name.lower(): str(name) for name in known}
    if value.lower() in by_lower_case:
        return [by_lower_case[value.lower()]]
    return [by_lower_case[name] for name in near_names(value, by_lower_case)]


def _unknown_cohort_tree(query: Query, scoped: ScopedState) -> Iterator[UnknownValue]:
    cohort = query.arguments.get(COHORT_TREE.name)
    known = _known_names("cohort", scoped) if cohort else None
    if cohort and known:
        yield from _described(COHORT_TREE.name, [cohort], known._replace(closed=True))


def _known_codes(column: Column[Any]) -> _Known | None:
    codes = column.codes or column.tones
    if not codes:
        return None
    noun = column.link.to if column.link else column.name
    return _Known(noun, codes, closed=True)


def _known_names(target: LinkTarget | None, scoped: ScopedState) -> _Known | None:
    """Return the visible names of what a column links to, or None if they cannot all be read.

    A name that is only referred to counts too, since rows may hold it.
    """
    cluster = scoped.cluster
    view = scoped.view
    match target:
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


def _names_in_the_set_up(scoped: ScopedState) -> set[str]:
    """Return the names that are right whatever the rows hold, as a sound queue's is in `problems`."""
    of_each_kind = (_known_names(target, scoped) for target in _SET_UP)
    return {name for known in of_each_kind if known for name in known.values}


def _is_checked_against_rows(column: Column[Any]) -> bool:
    """Return whether the rows can stand for what a column holds. They cannot for objects that could not be read."""
    return column.link is None or column.link.to not in _SET_UP


def _known_from_rows(
    table: Table[Any], column: Column[Any], query: Query, scoped: ScopedState, select: Select
) -> Steps[_Known | None]:
    """Return what a column holds without the query's filters, but for its namespaces; None if that is nothing."""
    namespaces = {other: wanted for other, wanted in query.filters.items() if other.name == "namespace"}
    unfiltered = replace(query, filters=namespaces, comparisons=(), search=None)
    if column in table.source_columns:
        # A table of sums shows the values only of what it is grouped by.
        if column.name not in table.by_name:
            return None
        unfiltered = replace(unfiltered, arguments={**query.arguments, "group_by": column.name})
        column = table.by_name[column.name]
    selection = yield from select(replace(unfiltered, columns=[column]))
    values = yield from _values_in(column, selection.items, scoped)
    if not values:
        return None
    return _Known(column.name.replace("_", " "), values, from_rows=True)


def _values_in(column: Column[Any], items: Sequence[Any], scoped: ScopedState) -> Steps[set[str]]:
    """Return a column's distinct values, or for a list, their members."""
    values: set[str] = set()
    for batch in batches(items, 4096):
        values.update(filter(None, column.values(batch, scoped)))
        yield
    if not column.is_list:
        return values
    return {member.strip() for value in values for member in value.split(",")}
