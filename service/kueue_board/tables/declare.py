"""How a table is declared. The declaration is the one source for its JSON, CSV, schema, reference and dashboards."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any, Generic, Literal, TypeVar

from ..model.kinds import Kind
from ..scope import ScopedState

Item = TypeVar("Item")
Inner = TypeVar("Inner")
ColumnType = Literal["string", "number", "boolean", "time"]


@dataclass(frozen=True, eq=False)
class Column(Generic[Item]):
    name: str
    type: ColumnType
    description: str
    get: Callable[[Item, ScopedState], Any]
    """Times are seconds since the epoch until they are written out."""
    unit: str | None = None
    """`cores`, `bytes`, `seconds`, `ratio`, or `base units` where it depends on the row's resource."""
    searched: bool = False
    """It holds a name, so `search=` looks in it."""
    many: Callable[[Sequence[Item], ScopedState], Iterable[Any]] | None = None
    """A quicker way to get the same for many items."""

    def values(self, items: Sequence[Item], scoped: ScopedState) -> list[Any]:
        return list(self.many(items, scoped) if self.many else map(self.get, items, repeat(scoped)))

    def through(self, reach: Callable[[Inner], Item | None]) -> "Column[Inner]":
        """The same column for items that lead to this one's, or to none."""
        get = self.get

        def reached(item: Inner, scoped: ScopedState) -> Any:
            inner = reach(item)
            return None if inner is None else get(inner, scoped)

        return Column(self.name, self.type, self.description, reached, self.unit, self.searched)

    def renamed(self, name: str) -> "Column[Item]":
        return replace(self, name=name)


def stored(
    name: str, column_type: ColumnType, description: str, path: str, unit: str | None = None, searched: bool = False
) -> Column[Any]:
    """A column that is an attribute of the item. Reading it for many takes no Python call each."""
    read = attrgetter(path)
    return Column(
        name, column_type, description, lambda item, _: read(item), unit, searched, lambda items, _: map(read, items)
    )


class Columns(Generic[Item]):
    """Makes the columns for one type of item, so that the type checker follows each getter."""

    def name(self, name: str, description: str, get: Callable[[Item, ScopedState], str | None]) -> Column[Item]:
        return Column(name, "string", description, get, searched=True)

    def text(self, name: str, description: str, get: Callable[[Item, ScopedState], str | None]) -> Column[Item]:
        return Column(name, "string", description, get)

    def number(
        self, name: str, description: str, get: Callable[[Item, ScopedState], float | None], unit: str | None = None
    ) -> Column[Item]:
        return Column(name, "number", description, get, unit)

    def flag(self, name: str, description: str, get: Callable[[Item, ScopedState], bool | None]) -> Column[Item]:
        return Column(name, "boolean", description, get)

    def time(self, name: str, description: str, get: Callable[[Item, ScopedState], float | None]) -> Column[Item]:
        return Column(name, "time", description, get)


@dataclass(frozen=True)
class Parameter:
    """A parameter that says what to compute, where a filter only says which rows to keep."""

    name: str
    description: str
    is_list: bool = False


@dataclass(frozen=True)
class Query:
    filters: Mapping[Column[Any], frozenset[object]] = field(default_factory=dict)
    arguments: Mapping[str, str] = field(default_factory=dict)
    search: str | None = None
    sort: Sequence[tuple[Column[Any], bool]] = ()
    """Each column, and whether it descends."""
    columns: Sequence[Column[Any]] = ()
    limit: int = 0
    offset: int = 0
    format: str = "json"

    def named(self, name: str) -> frozenset[str] | None:
        """The names that a filter or an argument asks for. A table may use them to look at fewer items."""
        if name in self.arguments:
            return frozenset(self.arguments[name].split(","))
        wanted = next((values for column, values in self.filters.items() if column.name == name), None)
        return None if wanted is None else frozenset(map(str, wanted))


@dataclass(frozen=True, eq=False)
class Table(Generic[Item]):
    name: str
    description: str
    columns: Sequence[Column[Item]]
    items: Callable[[ScopedState, Query], Iterable[Item]]
    """In the default order. It may give more than the caller may see or has asked for."""
    needs: Sequence[Kind[Any]] = ()
    """Without one of these, nothing is known."""
    uses: Sequence[Kind[Any]] = ()
    """Without these, some columns are null or vaguer."""
    visible: Callable[[Item, ScopedState], bool] | None = None
    """Which items a tenant sees. A table that does not say is closed to tenants."""
    parameters: Sequence[Parameter] = ()
    source_columns: Sequence[Column[Any]] = ()
    """Filters on what the rows are made from. `items` applies them, and `search` too."""

    @cached_property
    def by_name(self) -> Mapping[str, Column[Item]]:
        return {column.name: column for column in self.columns}

    @cached_property
    def filters(self) -> Mapping[str, Column[Any]]:
        taken = {parameter.name for parameter in self.parameters}
        return {each.name: each for each in (*self.columns, *self.source_columns) if each.name not in taken}


def everyone(_item: object, _scoped: ScopedState) -> bool:
    """For a table whose `items` are already worded for the caller, or hold nothing of anybody's."""
    return True
