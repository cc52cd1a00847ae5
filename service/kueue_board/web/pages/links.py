"""The site's addresses, and its page for each kind of link that a column declares."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from ...tables.catalog import TABLES
from ...tables.declare import OWN_JOB, Link
from ...tables.query import MOST_ROWS, split_list
from ...tables.reply import Row

Pairs = Iterable[tuple[str, str]]

_NAMESPACED_PAGES = {"workload": "workload", "local_queue": "local-queue"}
"""By a link's target, the page that takes `namespace=` and `name=`."""
_PAGES_BY_NAME = {
    "namespace": "namespace",
    "cohort": "cohort",
    "cluster_queue": "cluster-queue",
    "flavor": "resource-flavor",
    "topology": "topologies",
    "check": "admission-checks",
    "priority_class": "priority-classes",
    "workload": "workloads",
    "local_queue": "local-queues",
}
"""By a link's target, the page that takes only `name=`. The last two are for a row without a namespace."""
_PAGES_BY_KIND = {
    "ClusterQueue": "cluster-queue",
    "LocalQueue": "local-queue",
    "Cohort": "cohort",
    "ResourceFlavor": "resource-flavor",
    "Topology": "topologies",
    "AdmissionCheck": "admission-checks",
    "MultiKueueCluster": "worker-clusters",
}


def is_one_name(text: str) -> bool:
    """Return whether a filter would read the text as one name. It reads `*` or `a,b` as several."""
    return "," not in text and split_list("name", [text]) == [text]


def with_changes(pairs: Pairs, changes: Mapping[str, object]) -> list[tuple[str, str]]:
    """Return a query's pairs, where each change replaces those of its name. A change to None removes them."""
    kept = [(key, value) for key, value in pairs if key not in changes]
    added = [(key, str(value)) for key, value in changes.items() if value is not None]
    return kept + added


def href(page: str, pairs: Pairs = (), /, **changes: object) -> str:
    """Return the relative address of a page, with a query of the pairs and the changes to them."""
    query = urlencode(with_changes(pairs, changes), safe=",*", errors="replace")
    return f"./{page}?{query}" if query else f"./{page}"


def export_href(table: str, pairs: Pairs, output: str) -> str:
    """Return the API's address for all the rows that match, and not only those on the page."""
    return href(f"v1/{table}", pairs, format=output, limit=MOST_ROWS, offset=None)


def link_for(table: str, row: Row, column: str, name: str) -> str | None:
    """Return where a name in a row's column leads, if anywhere."""
    declared = TABLES[table]
    link = declared.by_name[column].link
    if link is None:
        return None
    namespace = row.get(link.namespace)
    if declared.lists_workloads and (link == OWN_JOB or link.to == "reason"):
        # An owner may have several Workloads, and the row is about this one.
        return href("why", namespace=namespace, workload=row["name"])

    match link.to:
        case "job" if link.workload:
            return href("why", namespace=namespace, workload=row[link.workload])
        case "job":
            return href("why", namespace=namespace, job=name, job_kind=row.get("job_kind") if link == OWN_JOB else None)
        case "reason" if declared.lists_jobs:
            return href("why", namespace=namespace, job=row["job"], job_kind=row["job_kind"])
        case "namesake":
            return href("why", namespace=name, job=row["job"], job_kind=row["job_kind"])
        case "qualified_job":
            return _link_to_qualified_job(name)
        case "object":
            page = _PAGES_BY_KIND.get(row["kind"])
            return href(page, namespace=namespace, name=name) if page else None
        case "parent":
            return href("cluster-queue" if row["kind"] == "LocalQueue" else "cohort", name=name)
    return _link_to(link, namespace, name)


def _link_to(link: Link, namespace: str | None, name: str) -> str:
    """Return the address for a link that needs nothing of its row but the namespace."""
    if link.to in ("reason", "user"):
        return href("jobs", [(link.to, name)])
    if link.to == "pod":
        return href("pods", pod=name, namespace=namespace)
    if link.to == "node":
        return href("pods", node=name)
    if link.to == "table":
        return href(name)
    if namespace and link.to in _NAMESPACED_PAGES:
        return href(_NAMESPACED_PAGES[link.to], namespace=namespace, name=name)
    return href(_PAGES_BY_NAME[link.to], name=name)


def _link_to_qualified_job(name: str) -> str | None:
    """Return the address for `namespace/job`, or None for any other text in such a list."""
    if name.count("/") != 1:
        return None
    namespace, job = name.split("/")
    return href("why", namespace=namespace, job=job)
