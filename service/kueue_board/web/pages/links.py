"""The site's addresses, and its page for each kind of link."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from ...tables.catalog import TABLES
from ...tables.query import MOST_ROWS, split_list
from ...tables.reply import Row

Pairs = Iterable[tuple[str, str]]

_PAGES = {
    "workload": "workloads", "local_queue": "local-queues", "flavor": "resource-flavor", "topology": "topologies",
    "check": "admission-checks", "priority_class": "priority-classes",
}  # fmt: skip
_KIND_PAGES = {
    "ClusterQueue": "cluster-queue", "LocalQueue": "local-queue", "Cohort": "cohort",
    "ResourceFlavor": "resource-flavor", "Topology": "topologies", "AdmissionCheck": "admission-checks",
    "MultiKueueCluster": "worker-clusters",
}  # fmt: skip


def is_one_name(text: str) -> bool:
    """A filter would read `*` or `a,b` as several."""
    return "," not in text and split_list("name", [text]) == [text]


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


def _undeclared_link(row: Row, column: str, name: str) -> str | None:
    """For the columns whose target depends on the row."""
    kind = row.get("kind")
    if column == "would_preempt" and name.count("/") == 1:
        namespace, _, job = name.partition("/")
        return href("why", namespace=namespace, job=job)
    if column == "name" and kind in _KIND_PAGES:
        return href(_KIND_PAGES[kind], namespace=row["namespace"], name=name)
    if column == "parent" and kind:
        return href("cluster-queue" if kind == "LocalQueue" else "cohort", name=name)
    return None


def link_for(table: str, row: Row, column: str, name: str) -> str | None:
    if (link := TABLES[table].by_name[column].link) is None:
        return _undeclared_link(row, column, name)
    if column == "found_in":
        return href("why", namespace=name, job=row["job"], job_kind=row["job_kind"])
    namespace = row.get(link.namespace)
    match link.to:
        case "job" | "reason" if column == link.to and TABLES[table].lists_workloads:
            # An owner may have several Workloads, and the row is about this one.
            return href("why", namespace=namespace, workload=row["name"])
        case "job" if link.workload:
            return href("why", namespace=namespace, workload=row[link.workload])
        case "job":
            return href("why", namespace=namespace, job=name, job_kind=row.get(f"{column}_kind"))
        case "reason" if table == "jobs":
            return link_for(table, row, "job", row["job"])
        case "reason" | "user":
            return href("jobs", [(link.to, name)])
        case "workload" | "local_queue" if namespace:
            return href(link.to.replace("_", "-"), namespace=namespace, name=name)
        case "namespace" | "cohort" | "cluster_queue":
            return href(link.to.replace("_", "-"), name=name)
        case "pod" | "node":
            return href("pods", [(link.to, name)], namespace=namespace if link.to == "pod" else None)
        case "table":
            return href(name)
    return href(_PAGES[link.to], name=name)
