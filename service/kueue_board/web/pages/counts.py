"""The link from a count to exactly the rows that it counts. Where no filter can select those, there is no link."""

from calendar import monthrange
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

from ...tables.catalog import TABLES
from ...tables.query import split_list
from ...tables.reply import Row
from .links import Pairs, href, is_one_name


class _CountedWorkloads(NamedTuple):
    """The table, and the filters on it, that give the Workloads of one kind of count."""

    table: str
    filters: Mapping[str, str] = {}


class _CountedQueues(NamedTuple):
    """The table that lists the queues of one count, and its column that has the counting row's name."""

    table: str
    column: str


_WORKLOAD_COUNTS = {
    "workloads": _CountedWorkloads("workloads"),
    "pending": _CountedWorkloads("pending-workloads"),
    "never_starting": _CountedWorkloads("pending-workloads", {"never_starts": "true"}),
    "admitted": _CountedWorkloads("admitted-workloads"),
    "admitted_not_running": _CountedWorkloads("admitted-workloads", {"stage": "scheduling"}),
}
"""By the column of the count."""
_QUEUE_COUNTS = {
    ("cohorts", "cluster_queues"): _CountedQueues("cluster-queues", "cohort"),
    ("namespaces", "local_queues"): _CountedQueues("local-queues", "namespace"),
}
"""By the table and the column of the count."""
_ROW_FILTERS: Mapping[str, Mapping[str, str]] = {
    "cluster-queues": {"cluster_queue": "name"},
    "local-queues": {"namespace": "namespace", "local_queue": "name"},
    "cohorts": {"cohort_tree": "name"},
    "namespaces": {"namespace": "name"},
    "worker-clusters": {"worker_cluster": "name"},
}
"""For each table of counts: the filters of `workloads` that stand for a row, and the columns with their values."""
RUN_FILTERS = (*(column.name for column in TABLES["usage"].source_columns), "search", "from", "to")
"""The parameters of `usage` that choose the runs which it sums up."""


def count_href(table: str, row: Row, column: str, query: Pairs = ()) -> str | None:
    """Return the address of the rows that a column counts, if it is a count and not zero.

    `query` is the one that gave the row: a summary counts only what its filters leave.
    """
    if not row[column]:
        return None
    if (table, column) == ("usage", "preemptions"):
        return _preemptions_href(row, query)
    queues = _QUEUE_COUNTS.get((table, column))
    if queues:
        return href(queues.table, [(queues.column, row["name"])])
    workloads = _WORKLOAD_COUNTS.get(column)
    if workloads is None:
        return None
    row_filters = _filters_for_row(table, row, query)
    if row_filters is None:
        return None
    return href(workloads.table, row_filters, **workloads.filters)


def group_href(row: Row, query: Pairs) -> str | None:
    """Return the address of all the Workloads of a summary's row, in the table that shows them best."""
    for column in ("pending", "admitted"):
        if row["workloads"] is None or row["workloads"] == row[column]:
            return count_href("summary", row, column, query)
    return count_href("summary", row, "workloads", query)


def _filters_for_row(table: str, row: Row, query: Pairs) -> list[tuple[str, str]] | None:
    """Return the filters of `workloads` that select those of a row, or None if none can."""
    if table == "summary":
        return _filters_for_group(row, query)
    if table not in _ROW_FILTERS:
        return None
    return _as_filters({name: row[column] for name, column in _ROW_FILTERS[table].items()})


def _filters_for_group(row: Row, query: Pairs) -> list[tuple[str, str]] | None:
    """Return a summary's own filters, and one for each column that it is grouped by."""
    group_by = ",".join(value for key, value in query if key == "group_by")
    grouped_names = [name.strip() for name in group_by.split(",")]
    group = {name: row[name] for name in grouped_names if name in row}
    # A filter on a list also keeps the Workloads of other groups, which have that member among others.
    if any(TABLES["summary"].by_name[name].is_list for name in group):
        return None
    group_filters = _as_filters(group)
    if group_filters is None:
        return None
    inherited_names = {*TABLES["workloads"].by_name, "search"} - group.keys()
    inherited = [(key, value) for key, value in query if key in inherited_names]
    return inherited + group_filters


def _as_filters(values: Mapping[str, object]) -> list[tuple[str, str]] | None:
    """Return filters for exactly these values, or None if no filter can say one, as for the group without a user."""
    filters = []
    for name, value in values.items():
        if value is None or not is_one_name(str(value)):
            return None
        filters.append((name, str(value)))
    return filters


def _preemptions_href(row: Row, query: Pairs) -> str | None:
    """Return the address of the preemptions that a row of `usage` counts, or None if no filter selects them."""
    query = list(query)
    if any(name == "search" for name, _ in query):
        return None  # Each table searches other names.
    grouped = split_list("group_by", [value for name, value in query if name == "group_by"]) or ["namespace"]
    if "local_queue" in grouped:
        grouped.append("namespace")
    group = {name: row[name] for name in grouped if name in RUN_FILTERS}
    if not all(value and is_one_name(value) for value in group.values()):
        return None
    filters = [(name, value) for name, value in query if name in RUN_FILTERS and name not in group]
    filters += group.items()

    names = {name for name, _ in filters}
    period = _period_of(row)
    if period is None and "to" not in names:
        return href("runs", _renamed(filters, {"flavor": "flavors"}), end="preempted")
    # `runs` would add those that were preempted after the range. The timeline knows no flavor or cohort.
    if not names.isdisjoint(("flavor", "cohort")):
        return None
    if period:
        filters = _renamed(filters, {"from": "time__gte", "to": "time__lte"}) + period
    return href("timeline", filters, event="preempted")


def _renamed(filters: Pairs, new_names: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(new_names.get(name, name), value) for name, value in filters]


def _period_of(row: Row) -> list[tuple[str, str]] | None:
    """Return the `from` and `to` of the day or month that a row of `usage` is for."""
    if row["day"]:
        start = date.fromisoformat(row["day"])
        days = 1
    elif row["month"]:
        start = date.fromisoformat(f"{row['month']}-01")
        _, days = monthrange(start.year, start.month)
    else:
        return None
    return [("from", f"{start}T00:00:00Z"), ("to", f"{start + timedelta(days=days)}T00:00:00Z")]
