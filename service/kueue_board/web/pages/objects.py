"""The page for one object: its own row, and other tables filtered to it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...model.errors import excerpt
from ...tables.catalog import TABLES
from ...tables.query import split_list
from .context import PageContext
from .grid import facts_of, section_of
from .links import href
from .render import Page, error_page

SECTION_ROWS = 15


class Related(NamedTuple):
    title: str
    table: str
    column: str
    """The column that holds the object's name."""
    narrowed: Mapping[str, str] = {}
    optional: bool = False
    """Most objects have none, so it is left out when empty."""


class Shortcut(NamedTuple):
    label: str
    href: str


class ObjectPage(NamedTuple):
    title: str
    table: str
    related: Sequence[Related]
    namespaced: bool = False


def _workloads(column: str) -> tuple[Related, Related]:
    return (
        Related("Pending", "pending-workloads", column),
        Related("Admitted", "workloads", column, {"status": "admitted"}),
    )


_BUSIEST = {"sort": "-pending,name"}
KINDS = {
    "cohort": ObjectPage(
        "Cohort",
        "cohorts",
        (
            Related("Quota", "cohort-quotas", "cohort"),
            Related("Cohorts below it", "cohorts", "parent", _BUSIEST, optional=True),
            Related("ClusterQueues", "cluster-queues", "cohort", _BUSIEST),
            Related("Pending in those ClusterQueues", "pending-workloads", "cohort", optional=True),
        ),
    ),
    "cluster-queue": ObjectPage(
        "ClusterQueue",
        "cluster-queues",
        (
            Related("Quota", "quotas", "cluster_queue"),
            *_workloads("cluster_queue"),
            Related("LocalQueues", "local-queues", "cluster_queue", _BUSIEST),
        ),
    ),
    "local-queue": ObjectPage(
        "LocalQueue",
        "local-queues",
        (Related("Its share of the quota", "local-queue-usage", "local_queue"), *_workloads("local_queue")),
        namespaced=True,
    ),
    "namespace": ObjectPage(
        "Namespace",
        "namespaces",
        (
            Related("LocalQueues", "local-queues", "namespace", _BUSIEST),
            Related("Pending", "pending-workloads", "namespace"),
            Related("Newest Jobs", "jobs", "namespace", {"sort": "-created"}),
        ),
    ),
    "resource-flavor": ObjectPage(
        "ResourceFlavor",
        "resource-flavors",
        (
            Related("Quota in ClusterQueues", "quotas", "flavor", {"sort": "-utilization"}),
            Related("Quota in Cohorts", "cohort-quotas", "flavor", optional=True),
        ),
    ),
    "workload": ObjectPage(
        "Workload",
        "workloads",
        (
            Related("Requests", "requests", "workload"),
            Related("Pod sets", "pod-sets", "workload"),
            Related("Conditions", "conditions", "workload"),
            Related("Admission checks", "workload-checks", "workload", optional=True),
            Related("Placements", "placements", "workload", optional=True),
            Related("Pods", "pods", "workload", optional=True),
            Related("Warning events", "events", "workload", optional=True),
        ),
        namespaced=True,
    ),
}
_NOT_FACTS = ("name", "stage", "position_as_of")
OF_THE_WORKLOAD = ("job", "local_queue", "cluster_queue")


async def object_page(page: str, page_context: PageContext) -> Page:
    kind, name = KINDS[page], page_context.named("name")
    where = {"namespace": page_context.named("namespace")} if kind.namespaced else {}
    missing = f"no {kind.title} named {excerpt(name)} is known"
    missing += f" in namespace {excerpt(where['namespace'])}" if where else ""
    if not all(map(_is_one_name, (name, *where.values()))):
        return error_page(404, missing)
    own = await page_context.ask(kind.table, where.items(), name=name, limit=1)
    sections = []
    for related in kind.related:
        filters = {**where, related.column: name, **related.narrowed}
        answer = await page_context.ask(related.table, filters.items(), limit=SECTION_ROWS)
        if answer.rows or answer.error or not related.optional:
            implied = {"workload": OF_THE_WORKLOAD, "local-queue": ("cluster_queue",)}.get(page, ())
            sections.append(section_of(related.title, answer, implied))
    # A name that is only referred to still has a page: it shows who refers to it.
    if not own.rows and not any(section.rows for section in sections):
        own.required()
        return error_page(404, missing)
    columns = [column for column in TABLES[kind.table].by_name if column not in _NOT_FACTS]
    content = {
        "kind": kind,
        "name": name,
        "own": own,
        "missing": missing,
        "facts": facts_of(kind.table, own.rows[0], columns) if own.rows else [],
        "sections": sections,
        "shortcut": _shortcut(page, name, where.get("namespace")) if own.rows else None,
    }
    return Page("object", f"{kind.title} {name}", content)


def _is_one_name(text: str) -> bool:
    """A filter would read `*` or `a,b` as several."""
    return split_list("name", [text]) == [text]


def _shortcut(page: str, name: str, namespace: str | None) -> Shortcut | None:
    return {
        "workload": Shortcut("Diagnose it", href("why", namespace=namespace, workload=name)),
        "local-queue": Shortcut("Would a Job start here?", href("dry-run", namespace=namespace, local_queue=name)),
        "namespace": Shortcut("Would a Job start here?", href("dry-run", namespace=name)),
    }.get(page)
