"""How a table is declared: the one source for its JSON, CSV, schema, reference, pages, terminal and dashboards.

A table selects *items*, such as Workloads, and each column reads one value from an item. Filters and sorting work on
the items, so a row is built only if it is returned.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter, ge, le
from typing import Any, Generic, Literal, NamedTuple, TypedDict, TypeVar, Unpack, cast

from ..diagnosis.reasons.codes import REASONS, Reason, Tone
from ..model.kinds import Kind
from ..model.steps import Steps
from ..scope import ScopedState
from ..wording.cells import label_of

Item = TypeVar("Item")
Outer = TypeVar("Outer")
Value = TypeVar("Value")
ColumnType = Literal["string", "number", "boolean", "time"]
Getter = Callable[[Item, ScopedState], Value | None]
LinkTarget = Literal[
    "job", "workload", "namespace", "local_queue", "cluster_queue", "cohort", "flavor", "topology", "check",
    "priority_class", "user", "pod", "node", "reason", "table", "object", "parent", "qualified_job", "namesake",
]  # fmt: skip
"""An `object` is of the row's `kind`, and a `parent` is the queue or Cohort above such an object. A `qualified_job` is
written `namespace/job`. A `namesake` is a namespace in which a Job has the name of the row's."""
Place = Literal["first", "last", "always", "never"]
Format = Literal["hours", "share", "estimate"]
RowValues = Mapping[str, Any]
Basis = Literal["forecast", "node_sizes"]
OPERATORS: Mapping[str, Callable[[Any, Any], bool]] = {"gte": ge, "lte": le}
"""The comparisons that a number or time column takes, as `NAME__gte`."""


class Link(NamedTuple):
    """What a column's value is the name of. Each renderer knows its own page for that."""

    to: LinkTarget
    namespace: str = "namespace"
    """The column that holds its namespace, if the table has it."""
    workload: str | None = None
    """The column that says which of a Job's Workloads is meant."""
    many: bool = False
    """The value is several names, joined with commas."""


OWN_JOB = Link("job")
"""The link of the column that names a row's own Job. Another Job has its namespace in another column."""
OWN_WORKLOAD = Link("workload")


class Display(TypedDict, total=False):
    """The optional fields of a `Column`, for the functions that pass them on."""

    label: str
    brief: bool
    link: Link
    tones: Mapping[Any, Tone]
    prose: bool
    has_commands: bool
    is_list: bool
    codes: Collection[str]
    rests_on: Basis
    uses: Sequence[Kind[Any]]
    own_part: bool
    all_teams: bool
    is_position: bool
    format: Format
    if_null: Callable[[RowValues], str | None]
    bad_news: Callable[[Tone | None, RowValues], str | None]
    place: Place
    part_of: str
    smallest_first: bool
    sorted_after: Sequence[str]


def _never_starts(_tone: Tone | None, row: RowValues) -> str | None:
    # A topology that is only full and one that is too small have the same reason.
    return "never starts" if row.get("never_starts") else None


def held_back(tone: Tone | None, row: RowValues) -> str | None:
    """Return the bad news of a good outcome, if the Job would get quota and yet not run."""
    would_not_run = row.get("nodes_have_room") is False or row.get("held_back_by")
    return "but would not run" if tone == "ok" and would_not_run else None


REASON_DISPLAY = Display(
    link=Link("reason"),
    tones={reason: info.tone for reason, info in REASONS.items()},
    codes=tuple(Reason),
    bad_news=_never_starts,
)
"""For a column of our own reason codes. A condition, a Pod and an Event have other reasons."""
ACTIVE_TONES: Mapping[bool, Tone] = {True: "ok", False: "blocked"}


def joined(parts: Iterable[object]) -> str | None:
    """Return the value of a column that holds a list: its parts joined with commas, or None if it has none."""
    return ", ".join(map(str, parts)) or None


@dataclass(frozen=True, eq=False)
class Column(Generic[Item]):
    """One column: how its value is read from an item, and how it is shown."""

    name: str
    type: ColumnType
    description: str
    get: Callable[[Item, ScopedState], Any]
    """Returns its value. Times are seconds since the epoch until they are written out."""
    unit: str | None = None
    """`cores`, `bytes`, `seconds`, `ratio`, or `base units` where it depends on the row's resource."""
    searched: bool = False
    """It holds a name, so `search=` looks in it."""
    many: Callable[[Sequence[Item], ScopedState], Iterable[Any]] | None = None
    """Returns the same values as `get` for many items, but more quickly."""
    label: str = ""
    """Its heading; unless given, its name in words."""
    brief: bool = False
    """A page shows it beside the table's `brief` columns, which are all that a terminal has room for."""
    link: Link | None = None
    tones: Mapping[Any, Tone] = field(default_factory=dict)
    """For a column of codes: how each is coloured."""
    prose: bool = False
    """It is long, and wraps."""
    has_commands: bool = False
    """Its sentences may lead to commands, which a page sets apart. It quotes nobody's message."""
    is_list: bool = False
    """Its value is a list joined with commas, and a filter matches any member. A link to `many` implies it."""
    codes: Collection[str] = ()
    """All the values that it can hold. A filter for any other gets a warning."""
    rests_on: Basis | None = None
    """What else its values depend on, so that a reply warns if that is missing."""
    uses: Sequence[Kind[Any]] = ()
    """The kinds that it is worked out from besides its table's. A command lists them only if it is asked for."""
    format: Format | None = None
    """How a page writes a number, where its unit does not say: rounded `hours`, a fair `share`, which may be infinite,
    or the range of a start `estimate`."""
    if_null: Callable[[RowValues], str | None] | None = None
    """Returns the words that a page shows for a null, where that has a meaning of its own."""
    bad_news: Callable[[Tone | None, RowValues], str | None] | None = None
    """Given a value's tone and its row, returns words for what makes it worse than that tone says."""
    place: Place | None = None
    """Among a page's brief columns it is `first`, `last` of the numbers, `always` there though null, or `never`."""
    part_of: str | None = None
    """The column that stands for it on a page."""
    smallest_first: bool = False
    """The smallest value is the one of interest, so a page sorts it ascending at first."""
    sorted_after: Sequence[str] = ()
    """The columns that a page sorts by before it, where the table has them, in the same direction."""
    own_part: bool = False
    """For a tenant it counts or lists only its own, and a page says so."""
    all_teams: bool = False
    """It counts every team's, beside a column that is a tenant's own part. A page says so."""
    is_position: bool = False
    """It is a place in a queue, from 0, which a page says in words."""

    def __post_init__(self) -> None:
        if not self.label:
            object.__setattr__(self, "label", label_of(self.name))
        if self.link and self.link.many:
            object.__setattr__(self, "is_list", True)

    def values(self, items: Sequence[Item], scoped: ScopedState) -> list[Any]:
        """Return its value for each item."""
        if self.many:
            return list(self.many(items, scoped))
        get = self.get
        return [get(item, scoped) for item in items]

    def through(self, reach: Callable[[Outer], Item | None]) -> "Column[Outer]":
        """Return this column for another table, whose items lead to this one's. It is null where `reach` is None."""
        get_inner = self.get

        def get(outer: Outer, scoped: ScopedState) -> Any:
            inner = reach(outer)
            return None if inner is None else get_inner(inner, scoped)

        return replace(cast("Column[Any]", self), get=get, many=None)

    def renamed(self, name: str, **display: Unpack[Display]) -> "Column[Item]":
        """Return this column under another name, with the label that follows from that name unless one is given."""
        display.setdefault("label", label_of(name))
        return replace(self, name=name, **display)


def stored(
    name: str,
    column_type: ColumnType,
    description: str,
    path: str,
    unit: str | None = None,
    searched: bool = False,
    **display: Unpack[Display],
) -> Column[Any]:
    """Return a column that is the item's attribute at a dotted path. Reading it takes no Python call for each item."""
    read = attrgetter(path)
    return Column(
        name,
        column_type,
        description,
        get=lambda item, _: read(item),
        many=lambda items, _: map(read, items),
        unit=unit,
        searched=searched,
        **display,
    )


class Columns(Generic[Item]):
    """Makes the columns for one type of item, so that the type checker follows each getter."""

    def name(self, name: str, description: str, get: Getter[Item, str], **display: Unpack[Display]) -> Column[Item]:
        """Return a text column that `search=` looks in."""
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


class SortKey(NamedTuple):
    column: Column[Any]
    descending: bool


class Comparison(NamedTuple):
    """A filter such as `gpu__gte=8`. A null passes none."""

    column: Column[Any]
    operator: str
    """A key of `OPERATORS`."""
    bound: float | str
    """A number, or a time as it was written, since `now-7d` depends on the cluster's clock."""


@dataclass(frozen=True)
class Query:
    """A request for one table, with its parameters read and checked."""

    filters: Mapping[Column[Any], frozenset[object]] = field(default_factory=dict)
    """A row is kept if each of these columns has one of its values."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    """The values of the table's own parameters. A list is joined with commas."""
    search: str | None = None
    sort: Sequence[SortKey] = ()
    columns: Sequence[Column[Any]] = ()
    limit: int = 0
    offset: int = 0
    format: str = "json"
    warn_if_closed: bool = False
    """A tenant gets no rows and a warning, where it would get a 403."""
    comparisons: Sequence[Comparison] = ()

    @property
    def filtered(self) -> list[Column[Any]]:
        """The columns that have a filter or a comparison."""
        return [*self.filters, *(comparison.column for comparison in self.comparisons)]

    def named(self, name: str) -> frozenset[str] | None:
        """Return the values that an argument or a filter asks for, or None if the query has none of that name.

        A table may use them to look at fewer items.
        """
        if name in self.arguments:
            return frozenset(self.arguments[name].split(","))
        for column, wanted in self.filters.items():
            if column.name == name:
                return frozenset(map(str, wanted))
        return None


class Selection(NamedTuple, Generic[Item]):
    """The items that a table has selected for a query."""

    items: list[Item]
    notes: Sequence[str] = ()
    """What they lack, a sentence each, for `meta.warning`."""
    needless: Collection[Kind[Any]] = ()
    """The table's sources that have no bearing on these items, so that no warning is given about them."""


@dataclass(frozen=True, eq=False)
class InSteps(Generic[Item]):
    """Wraps a table's `items` that take long to work out, so that a server answers other requests between the steps."""

    select: Callable[[ScopedState, Query], Steps[Selection[Item]]]


@dataclass(frozen=True, eq=False)
class Table(Generic[Item]):
    """One table: its columns, where its items come from, and who may see them."""

    name: str
    description: str
    columns: Sequence[Column[Item]]
    items: Callable[[ScopedState, Query], Iterable[Item]] | InSteps[Item]
    """Returns the items in their default order. It may give more than the caller may see or has asked for.

    Queries that differ only in sort, columns, limit or offset share its result, unless `reads_columns` is set.
    """
    needs: Sequence[Kind[Any]] = ()
    """What the rows are made from. The first is the main source, and the others can stand in for it."""
    uses: Sequence[Kind[Any]] = ()
    """Without these, some columns are null or vaguer."""
    visible: Callable[[Item, ScopedState], bool] | None = None
    """Which items a tenant sees. A table that does not say is closed to tenants."""
    parameters: Sequence[Parameter] = ()
    source_columns: Sequence[Column[Any]] = ()
    """For a table of sums: filters on what is summed. `items` applies them, and `search` too."""
    brief: str = ""
    """The columns to show until more are asked for, in order and joined with commas; unless given, all."""
    lists_workloads: bool = False
    """Each row is a Workload, and the column `name` is its name."""
    lists_jobs: bool = False
    """Each row is a Job."""
    sums_workloads: bool = False
    """Each row is a group of Workloads."""
    keeps_order: bool = False
    """A page shows the brief columns in their declared order, where it would put names before numbers."""
    predicts: bool = False
    """Its rows come from running Kueue's scheduling rules, which depend on the Nodes and on Kueue's configuration."""
    reads_columns: bool = False
    """`items` does the slow work for a column only if the query uses it, so it runs for every query."""
    tenant_note: str | None = "Only yours are listed, and other teams may have more."
    """Tells a tenant what part of the whole its rows are. None if they hide nothing."""
    empty_note: str = ""
    """What a terminal adds when there are no rows, if that alone could mislead."""

    @cached_property
    def by_name(self) -> Mapping[str, Column[Item]]:
        return {column.name: column for column in self.columns}

    @cached_property
    def workload_column(self) -> str | None:
        """The column that names a row's own Workload."""
        return next((column.name for column in self.columns if column.link == OWN_WORKLOAD), None)

    @cached_property
    def filters(self) -> Mapping[str, Column[Any]]:
        """The columns that can be filtered on, by name. A parameter hides a column of the same name."""
        parameter_names = {parameter.name for parameter in self.parameters}
        columns = (*self.columns, *self.source_columns)
        return {column.name: column for column in columns if column.name not in parameter_names}

    @cached_property
    def comparisons(self) -> Mapping[str, tuple[Column[Any], str]]:
        """The column and the operator of each comparison that it takes, by a name such as `gpu__gte`."""
        return {
            f"{name}__{operator}": (column, operator)
            for name, column in self.filters.items()
            if column.type in ("number", "time")
            for operator in OPERATORS
        }

    @cached_property
    def sources(self) -> Sequence[Kind[Any]]:
        """The kinds that it needs or uses, each once."""
        return tuple(dict.fromkeys((*self.needs, *self.uses)))


def own_parts(columns: Iterable[Column[Item]]) -> list[Column[Item]]:
    """Return these columns for rows that teams share, where they count only a tenant's own part."""
    return [replace(column, own_part=True) for column in columns]


def everyone(_item: object, _scoped: ScopedState) -> bool:
    """Show every item. It is the `visible` of a table whose items are made for the caller, or belong to nobody."""
    return True
