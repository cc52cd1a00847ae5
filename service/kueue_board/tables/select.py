"""Filtering and sorting, on items and not on rows, so that only the rows returned are ever built."""

import heapq
from collections.abc import Iterable, Sequence, Set
from typing import Any

from ..model.steps import Steps, batches, sorted_indexes
from ..scope import ScopedState
from .declare import OPERATORS, Column, Comparison, Item, Query, SortKey
from .time_range import instant_of

_SHORT_PAGE_FACTOR = 50
"""With this many times the items of a page, it pays to drop most of them before sorting."""


def reachable_queues(
    named: frozenset[str] | None, namespaces: frozenset[str] | None, scoped: ScopedState
) -> Set[str | None] | None:
    """Return those of the named ClusterQueues that the visible ones of these namespaces lead to.

    In both arguments and in the result, None is all. A None in the set stands for Workloads without a ClusterQueue.
    """
    if namespaces is None and scoped.sees_all:
        return named
    reachable = scoped.queues_behind(scoped.namespaces(namespaces))
    return reachable if named is None else reachable & named


def keep_matching(
    items: Iterable[Item], columns: Sequence[Column[Any]], query: Query, scoped: ScopedState
) -> list[Item]:
    """Return the items that pass the query's filters and comparisons on these columns."""
    kept = list(items)
    for column, wanted in query.filters.items():
        if column in columns:
            values = column.values(kept, scoped)
            passing = _lists_with_any(values, wanted) if column.is_list else wanted
            kept = [item for item, value in zip(kept, values, strict=True) if value in passing]
    for comparison in query.comparisons:
        if comparison.column in columns:
            kept = _keep_within(kept, comparison, scoped)
    return kept


def _lists_with_any(values: Iterable[str | None], wanted: Set[object]) -> set[str]:
    """Return those of a list column's values that have a wanted member."""
    return {value for value in set(values) if value and not wanted.isdisjoint(map(str.strip, value.split(",")))}


def _keep_within(items: list[Item], comparison: Comparison, scoped: ScopedState) -> list[Item]:
    column, operator, bound = comparison
    if isinstance(bound, str):
        bound = instant_of(column.name, bound, scoped.now)
    holds = OPERATORS[operator]
    values = column.values(items, scoped)
    return [item for item, value in zip(items, values, strict=True) if value is not None and holds(value, bound)]


def keep_found(items: list[Item], columns: Sequence[Column[Any]], query: Query, scoped: ScopedState) -> list[Item]:
    """Return the items that have the query's search text in one of these columns' names."""
    text = query.search
    if not text:
        return items
    matching_indexes: set[int] = set()
    for column in columns:
        if column.searched:
            names = column.values(items, scoped)
            matching_indexes.update(index for index, name in enumerate(names) if name and text in name.casefold())
    return [items[index] for index in sorted(matching_indexes)]


def page_of(items: list[Item], query: Query, scoped: ScopedState) -> Steps[list[Item]]:
    """Return the items that the query's order, offset and limit pick. The list that is given stays as it is."""
    end = query.offset + query.limit
    if query.sort and end * _SHORT_PAGE_FACTOR < len(items):
        items = yield from _leading(items, query.sort[0], end, scoped)
    # The sort is stable, so the least important key goes first.
    for key in reversed(query.sort):
        items = yield from _sort_by(items, key, scoped)
    return items[query.offset : end]


def _leading(items: list[Item], key: SortKey, count: int, scoped: ScopedState) -> Steps[list[Item]]:
    """Return the items that could be among the first `count` by one column, with all their ties, in the given order."""
    first_of = heapq.nlargest if key.descending else heapq.nsmallest
    values: list[Any] = []
    first: list[Any] = []
    for batch in batches(items, 4096):
        batch_values = key.column.values(batch, scoped)
        first = first_of(count, first + [value for value in batch_values if value is not None])
        values += batch_values
        yield
    if len(first) < count:
        return items
    reaches = OPERATORS["gte" if key.descending else "lte"]
    last = first[-1]
    return [item for item, value in zip(items, values, strict=True) if value is not None and reaches(value, last)]


def _sort_by(items: list[Item], key: SortKey, scoped: ScopedState) -> Steps[list[Item]]:
    """Return the items sorted by one column, with its nulls last in either direction."""
    values: list[Any] = []
    known_indexes: list[int] = []
    null_indexes: list[int] = []
    for batch in batches(items, 4096):
        batch_values = key.column.values(batch, scoped)
        for index, value in enumerate(batch_values, start=len(values)):
            if value is None:
                null_indexes.append(index)
            else:
                known_indexes.append(index)
        values += batch_values
        yield

    if all_equal(values):
        return items
    order = yield from sorted_indexes(known_indexes, values, key.descending)
    return [items[index] for index in order + null_indexes]


def all_equal(values: list[Any]) -> bool:
    if not values:
        return True
    # Most lists that vary do so between their ends, which saves the count.
    return values[0] == values[-1] and values.count(values[0]) == len(values)
