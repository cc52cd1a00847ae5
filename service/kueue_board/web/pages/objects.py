"""The page for one object: its own row, and other tables filtered to it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...model.errors import excerpt
from ...tables.catalog import TABLES
from .context import PageContext
from .grid import facts_of, section_of
from .links import href, is_one_name
from .navigation import Tab, may_open
from .render import Page, error_page

SECTION_ROWS = 15


class Related(NamedTuple):
    title: str
    table: str
    column: str
    """The column that holds the object's name."""
    narrowed: Mapping[str, str] = {}
    optional: bool = False
    """Most objects have none, so it is left out when empty, and what it lacks is said beside it."""


class ObjectPage(NamedTuple):
    title: str
    table: str
    related: Sequence[Related]
    namespaced: bool = False


def _workloads(column: str) -> tuple[Related, Related]:
    return (
        Related("Pending", "pending-workloads", column),
        Related("Admitted", "admitted-workloads", column),
    )


_BUSIEST = {"sort": "-pending,name"}
KINDS = {
    "cohort": ObjectPage(
        "Cohort",
        "cohorts",
        (
            Related("Quota", "cohort-quotas", "cohort"),
            Related("Cohorts below it", "cohorts", "parent", _BUSIEST, optional=True),
            Related(
                "Fair share", "fair-share", "parent", {"kind": "Cohort,ClusterQueue", "sort": "rank"}, optional=True
            ),
            Related("ClusterQueues in it or below", "cluster-queues", "cohort_tree", _BUSIEST),
            *_workloads("cohort_tree"),
        ),
    ),
    "cluster-queue": ObjectPage(
        "ClusterQueue",
        "cluster-queues",
        (
            Related("Quota", "quotas", "cluster_queue"),
            *_workloads("cluster_queue"),
            Related("Order by usage", "fair-share", "parent", {"kind": "LocalQueue"}, optional=True),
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
            *_workloads("namespace"),
            Related("Newest Jobs", "jobs", "namespace", {"sort": "-created"}),
        ),
    ),
    "resource-flavor": ObjectPage(
        "ResourceFlavor",
        "resource-flavors",
        (
            Related("On its Nodes", "capacity", "flavor", optional=True),
            Related("Topology", "domains", "flavor", {"sort": "depth,-is_gpu"}, optional=True),
            Related("Quota in ClusterQueues", "quotas", "flavor", {"sort": "-borrowed_share,-utilization"}),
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
    if not all(map(is_one_name, (name, *where.values()))):
        return error_page(404, missing)
    own = await page_context.ask(kind.table, where.items(), name=name, limit=1)
    sections = []
    for related in (each for each in kind.related if may_open(each.table, page_context.sees_all)):
        filters = {**where, related.column: name, **related.narrowed}
        ask = page_context.ask_aside if related.optional else page_context.ask
        answer = await ask(related.table, filters.items(), limit=SECTION_ROWS)
        if answer.rows or answer.error or not related.optional:
            implied = {"workload": OF_THE_WORKLOAD, "local-queue": ("cluster_queue",)}.get(page, ())
            sections.append(section_of(related.title, answer, implied))
    # A name that is only referred to still has a page: it shows who refers to it.
    unqueued = page == "namespace" and page_context.knows_namespace(name)
    if not (own.rows or unqueued or any(section.rows for section in sections)):
        near = [each for unknown in own.required().unknown if unknown.column == "name" for each in unknown.near]
        return error_page(404, missing, [Tab(each, href(page, where.items(), name=each)) for each in near if not where])
    problems = None
    if page not in ("namespace", "workload"):
        problems = await page_context.ask_aside("problems", where.items(), kind=kind.title, name=name)
    columns = [column for column in TABLES[kind.table].by_name if column not in _NOT_FACTS]
    content = {
        "kind": kind,
        "name": name,
        "own": own,
        "missing": None if unqueued else missing,
        "problems": problems,
        "facts": facts_of(kind.table, own.rows[0], columns) if own.rows else [],
        "sections": sections,
        "shortcuts": _shortcuts(page, name, where.get("namespace"), page_context.sees_all) if own.rows else [],
    }
    return Page("object", f"{kind.title} {name}", content)


def _shortcuts(page: str, name: str, namespace: str | None, sees_all: bool) -> list[Tab]:
    if page == "workload":
        return [Tab("Diagnose it", href("why", namespace=namespace, workload=name))]
    filters = {"namespace": namespace, page.replace("-", "_"): name}
    tabs = []
    if page in ("namespace", "local-queue"):
        tabs.append(Tab("Would a Job start here?", href("dry-run", **filters)))
    if page in ("namespace", "local-queue", "cluster-queue"):
        tabs += [Tab("Usage", href("usage", **filters)), Tab("Timeline", href("timeline", **filters))]
    if page == "cluster-queue" and may_open("what-if", sees_all):
        tabs.append(Tab("What if its quota changed?", href("what-if", cluster_queue=name)))
    return tabs
