"""Where each name leads."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from ...tables.query import MOST_ROWS
from ...tables.reply import Row

Pairs = Iterable[tuple[str, str]]

WORKLOAD_TABLES = ("workloads", "pending-workloads")
_NAME_STANDS_FOR = {
    **dict.fromkeys(WORKLOAD_TABLES, "workload"),
    "cluster-queues": "cluster_queue",
    "local-queues": "local_queue",
    "cohorts": "cohort",
    "namespaces": "namespace",
    "resource-flavors": "flavor",
    "topologies": "topology",
    "admission-checks": "check",
    "priority-classes": "priority_class",
}
_PAGE_OF = {
    **dict.fromkeys(("namespace", "blocker_namespace"), "namespace"),
    **dict.fromkeys(("cohort", "parent", "root"), "cohort"),
    **dict.fromkeys(("flavor", "flavors"), "resource-flavor"),
    **dict.fromkeys(("check", "admission_checks"), "admission-checks"),
    "cluster_queue": "cluster-queue",
    "topology": "topologies",
    "priority_class": "priority-classes",
}


def changed(pairs: Pairs, changes: Mapping[str, object]) -> list[tuple[str, str]]:
    """A change replaces the pairs of its name, and None removes them."""
    kept = [(key, value) for key, value in pairs if key not in changes]
    return kept + [(key, str(value)) for key, value in changes.items() if value is not None]


def href(page: str, pairs: Pairs = (), /, **changes: object) -> str:
    query = urlencode(changed(pairs, changes), safe=",*", errors="replace")
    return f"./{page}?{query}" if query else f"./{page}"


def export_href(table: str, pairs: Pairs, output: str) -> str:
    """All the rows that match, and not only those on the page."""
    return href(f"v1/{table}", pairs, format=output, limit=MOST_ROWS, offset=None)


def link_for(table: str, row: Row, column: str, name: str) -> str | None:
    namespace = row.get("namespace")
    if column == "name":
        column = _NAME_STANDS_FOR.get(table, column)
    if column in _PAGE_OF:
        return href(_PAGE_OF[column], name=name)
    match column:
        case "job" | "reason" if table in WORKLOAD_TABLES:
            # An owner may have several Workloads, and the row is about this one.
            return href("why", namespace=namespace, workload=row["name"])
        case "reason" if table == "jobs":
            return link_for(table, row, "job", row["job"])
        case "job":
            return href("why", namespace=namespace, job=name, job_kind=row.get("job_kind"))
        case "blocker":
            return href("why", namespace=row["blocker_namespace"], workload=row["blocker_workload"])
        case "blocked_by" | "preempted_by":
            return href("why", job=name)
        case "blocker_workload":
            return href("workload", namespace=row["blocker_namespace"], name=name)
        case "workload" | "local_queue" if namespace:
            return href(column.replace("_", "-"), namespace=namespace, name=name)
        case "local_queue":
            return href("local-queues", name=name)
        case "user":
            return href("jobs", user=name)
        case "pod":
            return href("pods", namespace=namespace, workload=row["workload"], pod=name)
        case "node":
            return href("pods", node=name)
        case "table":
            return href(name)
        case "reason" if table in ("summary", "why", "why-steps"):
            return href("jobs", reason=name)
    return None
