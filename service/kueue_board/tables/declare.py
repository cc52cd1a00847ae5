"""How a table is declared: the one source for its JSON, CSV, schema, reference, pages, terminal and dashboards."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any, Generic, Literal, NamedTuple, TypedDict, TypeVar, Unpack, cast, get_args

from ..diagnosis.reasons.codes import REASONS, Tone
from ..model.kinds import Kind
from ..model.steps import Steps
from ..scope import ScopedState

Item = TypeVar("Item")
Inner = TypeVar("Inner")
ColumnType = Literal["string", "number", "boolean", "time"]
Getter = Callable[[Item, ScopedState], Inner | None]
LinkTarget = Literal[
    "job", "workload", "namespace", "local_queue", "cluster_queue", "cohort", "flavor", "topology", "check",
    "priority_class", "user", "pod", "node", "reason", "table",
]  # fmt: skip
_SPELLINGS = {"cluster queue": "ClusterQueue", "local queue": "LocalQueue", "cpu": "CPU", "gpu": "GPU", "api ": "API "}


class Link(NamedTuple):
    """What a column's value is the name of. Each renderer knows its own page for that."""

    to: LinkTarget
    namespace: str = "namespace"
    """The column that holds its namespace, if the table has it."""
    workload: str | None = None
    """The column that says which of a Job's Workloads is meant."""
    many: bool = False
    """The value is several names, joined with commas."""


class Display(TypedDict, total=False):
    """The fields of a `Column` that say how it is shown."""

    label: str
    brief: bool
    link: Link
    tones: Mapping[Any, Tone]
    prose: bool


REASON_TONES: Mapping[str, Tone] = {reason: info.tone for reason, info in REASONS.items()}


def label_of(name: str) -> str:
    label = name.removesuffix("_seconds").removesuffix("_bytes").replace("_", " ").replace("-", " ")
    for words, spelling in _SPELLINGS.items():
        label = label.replace(words, spelling)
    return label[:1].upper() + label[1:]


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
    label: str = ""
    """Its heading; unless given, its name in words."""
    brief: bool = False
    """A page shows it beside the table's `brief` columns, which are all that a terminal has room for."""
    link: Link | None = None
    """Unless given: the `LinkTarget` that it is called after, in the singular or plural; for `*_by`, a Job."""
    tones: Mapping[Any, Tone] = field(default_factory=dict)
    """For a column of codes: how each is coloured."""
    prose: bool = False
    """It is long, and wraps. Some names, such as `message`, imply it."""

    def __post_init__(self) -> None:
        vars(self).update(
            label=self.label or label_of(self.name),
            link=self.link or self._link_by_name(),
            tones=self.tones or ({True: "ok", False: "blocked"} if self.name == "active" else {}),
            prose=self.prose or self.name.endswith(("message", "summary", "action", "detail", "description", "labels")),
        )

    def _link_by_name(self) -> Link | None:
        # A condition, a Pod and an Event have a `reason` too, which is not one of ours.
        if self.type != "string" or (self.name == "reason" and not self.tones):
            return None
        if (singular := self.name.removesuffix("s")) in get_args(LinkTarget):
            return Link(cast("LinkTarget", singular), many=singular != self.name)
        return Link("job", f"{self.name}_namespace") if self.name.endswith("_by") else None

    def values(self, items: Sequence[Item], scoped: ScopedState) -> list[Any]:
        return list(self.many(items, scoped) if self.many else map(self.get, items, repeat(scoped)))

    def through(self, reach: Callable[[Inner], Item | None]) -> "Column[Inner]":
        """The same column for items that lead to this one's, or to none."""
        get = self.get

        def reached(item: Inner, scoped: ScopedState) -> Any:
            inner = reach(item)
            return None if inner is None else get(inner, scoped)

        return replace(cast("Column[Any]", self), get=reached, many=None)

    def renamed(self, name: str, **display: Unpack[Display]) -> "Column[Item]":
        return replace(self, name=name, **(Display(label="") | display))


def stored(
    name: str,
    column_type: ColumnType,
    description: str,
    path: str,
    unit: str | None = None,
    searched: bool = False,
    **display: Unpack[Display],
) -> Column[Any]:
    """A column that is an attribute of the item. Reading it for many takes no Python call each."""
    read = attrgetter(path)
    column: Column[Any] = Column(name, column_type, description, lambda item, _: read(item), unit, searched, **display)
    return replace(column, many=lambda items, _: map(read, items))


class Columns(Generic[Item]):
    """Makes the columns for one type of item, so that the type checker follows each getter."""

    def name(self, name: str, description: str, get: Getter[Item, str], **display: Unpack[Display]) -> Column[Item]:
        return Column(name, "string", description, get, searched=True, **display)

    def text(self, name: str, description: str, get: Getter[Item, str], **display: Unpack[Display]) -> Column[Item]:
        return Column(name, "string", description, get, **display)

    def number(
        self, name: str, description: str, get: Getter[Item, float], unit: str | None = None, **display: Unpack[Display]
    ) -> Column[Item]:
        return Column(name, "number", description, get, unit, **display)

    def flag(self, name: str, description: str, get: Getter[Item, bool], **display: Unpack[Display]) -> Column[Item]:
        return Column(name, "boolean", description, get, **display)

    def time(self, name: str, description: str, get: Getter[Item, float], **display: Unpack[Display]) -> Column[Item]:
        return Column(name, "time", description, get, **display)


@dataclass(frozen=True)
class Parameter:
    """A parameter that says what to compute, where a filter only says which rows to keep."""

    name: str
    description: str
    is_list: bool = False
    if_only_commas: str = ""
    """The error for a list of nothing but commas, where that must not pass for no list."""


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
    warn_if_closed: bool = False

    def named(self, name: str) -> frozenset[str] | None:
        """The names that a filter or an argument asks for. A table may use them to look at fewer items."""
        if name in self.arguments:
            return frozenset(self.arguments[name].split(","))
        wanted = next((values for column, values in self.filters.items() if column.name == name), None)
        return None if wanted is None else frozenset(map(str, wanted))


class Selection(NamedTuple, Generic[Item]):
    items: list[Item]
    notes: Sequence[str] = ()
    """What they lack, a sentence each, for `meta.warning`."""


@dataclass(frozen=True, eq=False)
class InSteps(Generic[Item]):
    """For a table whose items take long to work out: a server answers other requests between the steps."""

    select: Callable[[ScopedState, Query], Steps[Selection[Item]]]


@dataclass(frozen=True, eq=False)
class Table(Generic[Item]):
    name: str
    description: str
    columns: Sequence[Column[Item]]
    items: Callable[[ScopedState, Query], Iterable[Item]] | InSteps[Item]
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
    brief: str = ""
    """The columns to show until more are asked for, in order and joined with commas; unless given, all."""

    @cached_property
    def by_name(self) -> Mapping[str, Column[Item]]:
        return {column.name: column for column in self.columns}

    @cached_property
    def lists_workloads(self) -> bool:
        return "name" in self.by_name and self.by_name["name"].link == Link("workload")

    @cached_property
    def filters(self) -> Mapping[str, Column[Any]]:
        taken = {parameter.name for parameter in self.parameters}
        return {each.name: each for each in (*self.columns, *self.source_columns) if each.name not in taken}


def everyone(_item: object, _scoped: ScopedState) -> bool:
    """For a table whose `items` are already worded for the caller, or hold nothing of anybody's."""
    return True
