"""From a count to exactly the rows that it counts."""

from collections.abc import Mapping

from ...tables.catalog import TABLES
from ...tables.reply import Row
from .links import Pairs, href, is_one_name

_OF_WORKLOADS: Mapping[str, tuple[str, Mapping[str, str]]] = {
    "workloads": ("workloads", {}),
    "pending": ("pending-workloads", {}),
    "never_starting": ("pending-workloads", {"never_starts": "true"}),
    "admitted": ("admitted-workloads", {}),
    "admitted_not_running": ("admitted-workloads", {"stage": "scheduling"}),
}
_FILTERS: Mapping[str, Mapping[str, str]] = {
    "cluster-queues": {"cluster_queue": "name"},
    "local-queues": {"namespace": "namespace", "local_queue": "name"},
    "cohorts": {"cohort_tree": "name"},
    "namespaces": {"namespace": "name"},
    "worker-clusters": {"worker_cluster": "name"},
}
"""For each table of counts: the filters of `workloads` that stand for a row, and the columns with their values."""
_OF_QUEUES = {
    ("cohorts", "cluster_queues"): ("cluster-queues", "cohort"),
    ("namespaces", "local_queues"): ("local-queues", "namespace"),
}


def _filters(table: str, row: Row, asked: Pairs) -> list[tuple[str, str]] | None:
    """None where no filter can say it, as for the group without a user."""
    kept = []
    if table == "summary":
        grouped = (name.strip() for key, value in asked if key == "group_by" for name in value.split(","))
        own = {name: row[name] for name in grouped if name in row}
        filters = {*TABLES["workloads"].by_name, "search"} - own.keys()
        kept = [(key, value) for key, value in asked if key in filters]
    else:
        own = {key: row[column] for key, column in _FILTERS[table].items()}
    exact = all(value is not None and is_one_name(str(value)) for value in own.values())
    return [*kept, *((key, str(value)) for key, value in own.items())] if exact else None


def count_href(table: str, row: Row, column: str, asked: Pairs = ()) -> str | None:
    """`asked` is the query that gave the row: a summary counts only what its filters leave."""
    if not row[column]:
        return None
    if (table, column) in _OF_QUEUES:
        page, key = _OF_QUEUES[table, column]
        return href(page, [(key, row["name"])])
    if column not in _OF_WORKLOADS or not (table == "summary" or table in _FILTERS):
        return None
    page, narrowed = _OF_WORKLOADS[column]
    filters = _filters(table, row, asked)
    return None if filters is None else href(page, filters, **narrowed)


def group_href(row: Row, asked: Pairs) -> str | None:
    """All the Workloads of a summary's row, in the table that shows them best."""
    column = next((name for name in ("pending", "admitted") if row["workloads"] in (None, row[name])), "workloads")
    return count_href("summary", row, column, asked)
