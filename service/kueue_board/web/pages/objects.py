"""The page for one object: its own row, and other tables filtered to it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...model.errors import excerpt
from ...tables.catalog import TABLES
from ...tables.catalog.problems import QUEUE_KINDS
from .context import Answer, PageContext
from .grid import SECTION_ROWS, Grid, facts_of, section_of
from .links import href, is_one_name
from .navigation import Tab, may_open
from .render import Page, error_page

SAME_FOR_A_WORKLOAD = ("job", "local_queue", "cluster_queue")
"""The columns that have one value in all the rows about one Workload."""
_NOT_FACTS = ("name", "stage", "position_as_of")
_BUSIEST_FIRST = {"sort": "-pending,name"}


class Related(NamedTuple):
    """A section of an object's page: the rows of another table that name the object."""

    title: str
    table: str
    column: str
    """The column that holds the object's name."""
    parameters: Mapping[str, str] = {}
    """Further filters, or an order."""
    optional: bool = False
    """Most objects have none, so it is left out when empty, and what it lacks is said beside it."""


class ObjectPage(NamedTuple):
    """What the page shows for one kind of object."""

    title: str
    """The kind, as Kubernetes spells it."""
    table: str
    related: Sequence[Related]
    namespaced: bool = False
    has_problems: bool = True
    """The table `problems` has rows about this kind."""
    implied_columns: Sequence[str] = ()
    """Its sections leave these out, because the object decides their values."""


def _pending_and_admitted(column: str) -> tuple[Related, Related]:
    return (
        Related("Pending", "pending-workloads", column),
        Related("Admitted", "admitted-workloads", column),
    )


KINDS = {
    "cohort": ObjectPage(
        "Cohort",
        "cohorts",
        (
            Related("Quota", "cohort-quotas", "cohort"),
            Related("Cohorts below it", "cohorts", "parent", _BUSIEST_FIRST, optional=True),
            Related(
                "Fair share", "fair-share", "parent", {"kind": "Cohort,ClusterQueue", "sort": "rank"}, optional=True
            ),
            Related("ClusterQueues in it or below", "cluster-queues", "cohort_tree", _BUSIEST_FIRST),
            *_pending_and_admitted("cohort_tree"),
        ),
    ),
    "cluster-queue": ObjectPage(
        "ClusterQueue",
        "cluster-queues",
        (
            Related("Quota", "quotas", "cluster_queue"),
            *_pending_and_admitted("cluster_queue"),
            Related("Order by usage", "fair-share", "parent", {"kind": "LocalQueue"}, optional=True),
            Related("LocalQueues", "local-queues", "cluster_queue", _BUSIEST_FIRST),
        ),
    ),
    "local-queue": ObjectPage(
        "LocalQueue",
        "local-queues",
        (Related("Its share of the quota", "local-queue-usage", "local_queue"), *_pending_and_admitted("local_queue")),
        namespaced=True,
        implied_columns=("cluster_queue",),
    ),
    "namespace": ObjectPage(
        "Namespace",
        "namespaces",
        (
            Related("LocalQueues", "local-queues", "namespace", _BUSIEST_FIRST),
            *_pending_and_admitted("namespace"),
            Related("Newest Jobs", "jobs", "namespace", {"sort": "-created"}),
        ),
        has_problems=False,
    ),
    "resource-flavor": ObjectPage(
        "ResourceFlavor",
        "resource-flavors",
        (
            Related("On its Nodes", "capacity", "flavor", optional=True),
            Related("Outside Kueue", "outside-kueue", "flavor", {"sort": "-is_gpu"}, optional=True),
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
        has_problems=False,
        implied_columns=SAME_FOR_A_WORKLOAD,
    ),
}
"""By path."""


async def object_page(page: str, page_context: PageContext) -> Page:
    """Return the page of the object in `name=`. A name that is only referred to has one too, which shows by whom."""
    kind = KINDS[page]
    name = page_context.required("name")
    namespace = page_context.required("namespace") if kind.namespaced else None
    not_found = _not_found_message(kind, namespace, name, page_context.sees_all)
    if not is_one_name(name) or (namespace and not is_one_name(namespace)):
        return error_page(404, not_found)

    own = await page_context.ask(kind.table, namespace=namespace, name=name, limit=1)
    sections = await _related_sections(page_context, kind, namespace, name)
    # The table `namespaces` leaves out one in which nothing uses Kueue.
    is_known_namespace = page == "namespace" and page_context.knows_namespace(name)
    is_referred_to = any(section.rows for section in sections)
    if not (own.rows or is_known_namespace or is_referred_to):
        own.required()
        similar = [] if kind.namespaced else _similar_names(page, own)
        return error_page(404, not_found, similar)

    problems = await _problems(page_context, kind, namespace, name)
    facts = []
    buttons = []
    if own.rows:
        columns = [column for column in TABLES[kind.table].by_name if column not in _NOT_FACTS]
        facts = facts_of(kind.table, own.rows[0], columns, partial="scope" in own.meta)
        buttons = _buttons(page, namespace, name, page_context.sees_all)
    content = {
        "kind": kind,
        "name": name,
        "own": own,
        "missing": None if is_known_namespace else not_found,
        "problems": problems,
        "facts": facts,
        "sections": sections,
        "shortcuts": buttons,
    }
    return Page("object", f"{kind.title} {name}", content)


async def _problems(page_context: PageContext, kind: ObjectPage, namespace: str | None, name: str) -> Answer | None:
    """Return an object's problems. A queue's include those behind it, and a namespace's are its LocalQueues'."""
    if kind.table == "namespaces":
        return await page_context.ask_aside("problems", namespace=name, on="LocalQueue", limit=SECTION_ROWS)
    if not kind.has_problems:
        return None
    on = kind.title if kind.title in QUEUE_KINDS else None
    return await page_context.ask_aside("problems", namespace=namespace, kind=kind.title, name=name, on=on)


def _not_found_message(kind: ObjectPage, namespace: str | None, name: str, sees_all: bool) -> str:
    message = f"no {kind.title} named {excerpt(name)} is known"
    if not sees_all:
        message += " among yours"
    if namespace:
        message += f" in namespace {excerpt(namespace)}"
    return message


async def _related_sections(
    page_context: PageContext, kind: ObjectPage, namespace: str | None, name: str
) -> list[Grid]:
    sections = []
    for related in kind.related:
        if not may_open(related.table, page_context.sees_all):
            continue
        query = {"namespace": namespace} if namespace else {}
        query[related.column] = name
        query.update(related.parameters)
        ask = page_context.ask_aside if related.optional else page_context.ask
        answer = await ask(related.table, query.items(), limit=SECTION_ROWS)
        if answer.rows or answer.error or not related.optional:
            sections.append(section_of(related.title, answer, without=kind.implied_columns))
    return sections


def _similar_names(page: str, own: Answer) -> list[Tab]:
    """Return links to the objects whose names are near the one that was not found."""
    tabs = []
    for unknown in own.unknown:
        if unknown.column == "name":
            tabs += [Tab(name, href(page, name=name)) for name in unknown.near]
    return tabs


def _buttons(page: str, namespace: str | None, name: str, sees_all: bool) -> list[Tab]:
    """Return the links beside an object's title, to what else can be asked about it."""
    if page == "workload":
        return [Tab("Diagnose it", href("why", namespace=namespace, workload=name))]
    filters = {"namespace": namespace}
    filters[page.replace("-", "_")] = name
    tabs = []
    if page in ("namespace", "local-queue"):
        tabs.append(Tab("Would a Job start here?", href("dry-run", **filters)))
    if page in ("namespace", "local-queue", "cluster-queue"):
        tabs.append(Tab("Usage", href("usage", **filters)))
        tabs.append(Tab("Timeline", href("timeline", **filters)))
    if page == "cluster-queue" and may_open("what-if", sees_all):
        tabs.append(Tab("What if its quota changed?", href("what-if", cluster_queue=name)))
    return tabs
