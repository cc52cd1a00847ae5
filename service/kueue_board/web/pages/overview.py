"""The first page: how much waits and why, and the quota of each queue in its cohort tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...diagnosis.reasons import NOT_RUNNING
from ...tables.reply import Row
from .context import Answer, PageContext
from .grid import grid_of
from .render import Page

MOST_QUEUES = 24
_MOST_BARS = 6
_MOST_COHORTS = 5_000
_DEEPEST = 8
_LONGEST_WAITS = 10
_QUOTA_COLUMNS = "flavor,resource,nominal,reserved,utilization"


@dataclass
class Branch:
    name: str | None
    """None is for the queues in no cohort."""
    cohort: Row | None = None
    queues: list[Row] = field(default_factory=list)
    below: list["Branch"] = field(default_factory=list)


def cohort_trees(queues: Sequence[Row], cohorts: Sequence[Row]) -> list[Branch]:
    """The cohorts above these queues, in the order of the queues. A cycle, or a very deep tree, is cut."""
    known = {row["name"]: row for row in cohorts}
    branches: dict[str | None, Branch] = {}
    roots = []

    def branch_of(name: str | None, path: tuple[str | None, ...]) -> Branch:
        if name not in branches:
            branch = branches[name] = Branch(name, known.get(name))
            parent = branch.cohort["parent"] if branch.cohort else None
            if parent is None or parent in (*path, name) or len(path) >= _DEEPEST:
                roots.append(branch)
            else:
                branch_of(parent, (*path, name)).below.append(branch)
        return branches[name]

    for queue in queues:
        branch_of(queue["cohort"], ()).queues.append(queue)
    return sorted(roots, key=lambda branch: branch.name is None)


async def overview_page(page_context: PageContext) -> Page:
    totals = await page_context.ask("summary")
    reasons = await page_context.ask("summary", group_by="reason", status="pending,quota_reserved", sort="-pending")
    longest = await page_context.ask("pending-workloads", sort="-wait_seconds", limit=_LONGEST_WAITS)
    queues = await page_context.ask("cluster-queues", sort="-pending,-admitted,name", limit=MOST_QUEUES)
    if queues.error:
        totals.required()
    trees: list[Branch] = []
    quotas: dict[str, Answer] = {}
    if queues.rows:
        cohorts = await page_context.ask("cohorts", columns="name,parent,pending,admitted", limit=_MOST_COHORTS)
        trees = cohort_trees(queues.rows, cohorts.rows)
    for name in (row["name"] for row in queues.rows):
        quotas[name] = await page_context.ask(
            "quotas", cluster_queue=name, columns=_QUOTA_COLUMNS, sort="-utilization,-reserved", limit=_MOST_BARS
        )
    estimated = ["eta_seconds"] if any(row["eta_seconds"] is not None for row in longest.rows) else []
    content = {
        "totals": totals,
        "reasons": reasons,
        "longest": grid_of("Waiting longest", longest, ["job", "namespace", "reason", "wait_seconds", *estimated]),
        "queues": queues,
        "trees": trees,
        "quotas": quotas,
        "not_running": ",".join(sorted(NOT_RUNNING)),
    }
    return Page("overview", "Overview", content)
