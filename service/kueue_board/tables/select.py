"""Filtering and sorting, on items and not on rows, so that only the rows returned are ever built."""

from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from operator import is_, is_not
from typing import Any

from ..model.steps import Steps, batches, sorted_indexes
from ..scope import ScopedState
from .declare import Column, Item, Query


def keep_matching(
    items: Iterable[Item], columns: Sequence[Column[Any]], query: Query, scoped: ScopedState
) -> list[Item]:
    """Apply the query's filters on these columns."""
    kept = list(items)
    for column, wanted in query.filters.items():
        if column in columns:
            kept = list(compress(kept, map(wanted.__contains__, column.values(kept, scoped))))
    return kept


def keep_found(items: list[Item], columns: Sequence[Column[Any]], query: Query, scoped: ScopedState) -> list[Item]:
    if not (text := query.search):
        return items
    found: set[int] = set()
    for column in columns:
        if column.searched:
            names = enumerate(column.values(items, scoped))
            found.update(index for index, name in names if name and text in name.casefold())
    return [items[index] for index in sorted(found)]


def sort(items: list[Item], query: Query, scoped: ScopedState) -> Steps[list[Item]]:
    # The sort is stable, so the least important key goes first.
    for column, descending in reversed(query.sort):
        values: list[Any] = []
        order: list[int] = []
        nulls: list[int] = []
        for batch in batches(items, 4096):
            found = column.values(batch, scoped)
            indexes = range(len(values), len(values) + len(found))
            order += compress(indexes, map(is_not, found, repeat(None)))
            nulls += compress(indexes, map(is_, found, repeat(None)))
            values += found
            yield
        if values and values.count(values[0]) < len(values):
            order = yield from sorted_indexes(order, values, descending)
            items = list(map(items.__getitem__, order + nulls))
    return items
