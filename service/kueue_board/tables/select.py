"""Filtering and sorting, on items and not on rows, so that only the rows returned are ever built."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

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


def sort(items: list[Item], query: Query, scoped: ScopedState) -> list[Item]:
    # The sort is stable, so the least important key goes first.
    for column, descending in reversed(query.sort):
        values = column.values(items, scoped)
        order, nulls = list(range(len(items))), []
        if None in values:
            order, nulls = [i for i in order if values[i] is not None], [i for i in order if values[i] is None]
        order.sort(key=values.__getitem__, reverse=descending)
        items = list(map(items.__getitem__, order + nulls))
    return items
